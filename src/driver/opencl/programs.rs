//! Builds programs, and asks about them and their kernels.

use super::{DriverError, OpenDevice, refused, unknown};
use crate::driver::protocol::{self, AddressSpace, Built, KernelId, Parameter, ProgramId};
use opencl3::error_codes::CL_BUILD_PROGRAM_FAILURE;
use opencl3::kernel::{self, Kernel};
use opencl3::program::Program;
use std::ptr;

impl OpenDevice {
    pub fn build(&mut self, source: &str, options: &str) -> Result<Built, DriverError> {
        // One string only: opencl3 passes several wrongly, and the driver crashes.
        let program = Program::create_from_source(&self.context, source)
            .map_err(refused("clCreateProgramWithSource"))?;
        let result = opencl3::program::build_program(
            program.get(),
            &[self.device.id()],
            &c_string(options)?,
            None,
            ptr::null_mut(),
        );
        let log = program.get_build_log(self.device.id()).unwrap_or_default();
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
        let device = self.device.id();
        let required = kernel
            .get_compile_work_group_size(device)
            .ok()
            .and_then(|sizes| <[usize; 3]>::try_from(sizes).ok());
        let facts = protocol::Kernel {
            id: KernelId(self.kernels.len()),
            max_group_size: kernel.get_work_group_size(device).map_err(refused("clGetKernelWorkGroupInfo"))?
                as u64,
            preferred_group_multiple: kernel.get_work_group_size_multiple(device).unwrap_or(1) as u64,
            required_group_size: required
                .filter(|sizes| sizes[0] > 0)
                .map(|sizes| sizes.map(|size| size as u64)),
        };
        self.kernels.push(kernel);
        Ok(facts)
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
    let qualifiers = kernel.get_arg_type_qualifier(index)?;
    Ok(Parameter {
        name: kernel.get_arg_name(index)?,
        type_name: kernel.get_arg_type_name(index)?,
        space: match kernel.get_arg_address_qualifier(index)? {
            kernel::CL_KERNEL_ARG_ADDRESS_GLOBAL => AddressSpace::Global,
            kernel::CL_KERNEL_ARG_ADDRESS_CONSTANT => AddressSpace::Constant,
            kernel::CL_KERNEL_ARG_ADDRESS_LOCAL => AddressSpace::Local,
            _ => AddressSpace::Private,
        },
        is_const: qualifiers & u64::from(kernel::CL_KERNEL_ARG_TYPE_CONST) != 0,
        is_restrict: qualifiers & u64::from(kernel::CL_KERNEL_ARG_TYPE_RESTRICT) != 0,
        is_volatile: qualifiers & u64::from(kernel::CL_KERNEL_ARG_TYPE_VOLATILE) != 0,
    })
}

fn c_string(text: &str) -> Result<std::ffi::CString, DriverError> {
    std::ffi::CString::new(text)
        .map_err(|_| DriverError::Worker("the build options hold a NUL character".into()))
}
