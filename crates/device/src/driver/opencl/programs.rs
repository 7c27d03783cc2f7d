//! Builds programs, and asks about them and their kernels.

use super::{DriverError, OpenDevice, refused, unknown};
use crate::driver::protocol::{self, Access, Built, KernelId, Parameter, ProgramId};
use base::units::Bytes;
use itertools::Itertools;
use model::qualifiers::{AddressSpace, Qualifiers, written_name};
use opencl3::error_codes::CL_BUILD_PROGRAM_FAILURE;
use opencl3::kernel::{self, Kernel};
use opencl3::program::{Program, build_program};
use opencl3::types::cl_kernel;
use std::collections::hash_map::Entry;
use std::ffi::CString;
use std::ptr;

impl OpenDevice {
    pub fn build(&mut self, source: &str, options: &str) -> Result<Built, DriverError> {
        // One string only: opencl3 passes several wrongly, and the driver crashes.
        let program = Program::create_from_source(&self.context, source)
            .map_err(refused("clCreateProgramWithSource"))?;
        let options = CString::new(options)
            .map_err(|_| DriverError::Worker("the build options hold a NUL character".into()))?;
        let result = build_program(program.get(), self.context.devices(), &options, None, ptr::null_mut());
        let log = program.get_build_log(self.context.default_device()).unwrap_or_default();
        match result {
            Ok(()) => {
                self.programs.push(program);
                Ok(Built { id: ProgramId(self.programs.len() - 1), log })
            }
            Err(code) if code == CL_BUILD_PROGRAM_FAILURE || !log.trim().is_empty() => {
                Err(DriverError::BuildFailed { log })
            }
            Err(code) => Err(refused("clBuildProgram")(code)),
        }
    }

    fn program(&self, id: ProgramId) -> Result<&Program, DriverError> {
        self.programs.get(id.0).ok_or_else(|| unknown("program"))
    }

    pub fn kernel(&mut self, program: ProgramId, name: &str) -> Result<protocol::Kernel, DriverError> {
        let kernel = Kernel::create(self.program(program)?, name).map_err(refused("clCreateKernel"))?;
        let device = self.context.default_device();
        let largest = kernel.get_work_group_size(device).map_err(refused("clGetKernelWorkGroupInfo"))?;
        let required = kernel.get_compile_work_group_size(device).unwrap_or_default();
        let required = required.into_iter().map(|size| size as u64).collect_array();
        let facts = protocol::Kernel {
            id: KernelId(self.kernels.len()),
            max_group_size: largest as u64,
            preferred_group_multiple: kernel.get_work_group_size_multiple(device).unwrap_or(1) as u64,
            required_group_size: required.filter(|sizes| sizes[0] > 0),
            private_bytes: Bytes(kernel.get_private_mem_size(device).unwrap_or(0)),
        };
        self.kernels.push(kernel);
        Ok(facts)
    }

    /// The kernel to launch when the arguments at these positions are shared virtual memory.
    pub(super) fn kernel_for(
        &mut self,
        id: KernelId,
        svm_positions: Vec<usize>,
    ) -> Result<cl_kernel, DriverError> {
        let kernel = self.kernels.get(id.0).ok_or_else(|| unknown("kernel"))?;
        if svm_positions.is_empty() {
            return Ok(kernel.get());
        }
        let copy = match self.svm_kernels.entry((id, svm_positions)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let handle = kernel.program().map_err(refused("clGetKernelInfo"))?;
                let name = kernel.function_name().map_err(refused("clGetKernelInfo"))?;
                let program = self.programs.iter().find(|program| program.get() == handle);
                let copy = Kernel::create(program.ok_or_else(|| unknown("program"))?, &name);
                entry.insert(copy.map_err(refused("clCreateKernel"))?)
            }
        };
        Ok(copy.get())
    }

    pub fn kernel_names(&self, program: ProgramId) -> Result<Vec<String>, DriverError> {
        let names = self.program(program)?.get_kernel_names().map_err(refused("clGetProgramInfo"))?;
        Ok(names.split([';', '\0']).filter(|name| !name.is_empty()).map(String::from).collect())
    }

    pub fn binary(&self, program: ProgramId) -> Result<Vec<u8>, DriverError> {
        let binaries = self.program(program)?.get_binaries().map_err(refused("clGetProgramInfo"))?;
        Ok(binaries.into_iter().next().unwrap_or_default())
    }

    pub fn parameters(&self, kernel: KernelId) -> Result<Vec<Parameter>, DriverError> {
        let kernel = self.kernels.get(kernel.0).ok_or_else(|| unknown("kernel"))?;
        let count = kernel.num_args().map_err(refused("clGetKernelInfo"))?;
        (0..count).map(|index| parameter(kernel, index).map_err(refused("clGetKernelArgInfo"))).collect()
    }
}

fn parameter(kernel: &Kernel, index: u32) -> opencl3::Result<Parameter> {
    let bits = kernel.get_arg_type_qualifier(index)?;
    let space = match kernel.get_arg_address_qualifier(index)? {
        kernel::CL_KERNEL_ARG_ADDRESS_GLOBAL => AddressSpace::Global,
        kernel::CL_KERNEL_ARG_ADDRESS_CONSTANT => AddressSpace::Constant,
        kernel::CL_KERNEL_ARG_ADDRESS_LOCAL => AddressSpace::Local,
        _ => AddressSpace::Private,
    };
    let qualifiers = Qualifiers {
        space,
        is_const: bits & u64::from(kernel::CL_KERNEL_ARG_TYPE_CONST) != 0 || space == AddressSpace::Constant,
        is_restrict: bits & u64::from(kernel::CL_KERNEL_ARG_TYPE_RESTRICT) != 0,
        is_volatile: bits & u64::from(kernel::CL_KERNEL_ARG_TYPE_VOLATILE) != 0,
    };
    Ok(Parameter {
        name: written_name(&kernel.get_arg_name(index)?).into(),
        type_name: kernel.get_arg_type_name(index)?,
        qualifiers,
        access: match kernel.get_arg_access_qualifier(index)? {
            kernel::CL_KERNEL_ARG_ACCESS_READ_ONLY => Some(Access::ReadOnly),
            kernel::CL_KERNEL_ARG_ACCESS_WRITE_ONLY => Some(Access::WriteOnly),
            kernel::CL_KERNEL_ARG_ACCESS_READ_WRITE => Some(Access::ReadWrite),
            _ => None,
        },
    })
}
