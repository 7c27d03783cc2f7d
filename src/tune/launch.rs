//! The user's kernel with its inputs and sizes, checked against what the driver reports about it.

use super::compiler::Compiler;
use super::inputs::{self, Content, Input};
use super::inspector::Inspector;
use super::kernel_file::KernelFile;
use crate::base::units::Bytes;
use crate::base::{Usage, text};
use crate::driver::{Argument, DriverError, Kernel, Parameter, ProgramId, Worker};
use crate::engine::Connection;
use crate::model::device::Device;
use anyhow::{Context, Result, bail};
use itertools::Itertools;

/// How much of a build log is shown.
const LOG_LINES: usize = 20;
/// `CL_INVALID_KERNEL_NAME`.
const NO_SUCH_KERNEL: i32 = -46;

/// Work-items in one to three dimensions, at least one in each.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, derive_more::Display)]
#[display("{}", _0.iter().join(","))]
pub struct Extent(pub Vec<u64>);

impl Extent {
    pub fn work_items(&self) -> u64 {
        self.0.iter().fold(1, |product, &count| product.saturating_mul(count))
    }
}

/// The launch as the command line describes it.
pub struct TuneRequest<'a> {
    pub kernel: Option<&'a str>,
    pub global: Extent,
    pub local: Option<Extent>,
    pub arguments: &'a [String],
    pub vary: &'a [String],
    pub tolerance: f64,
}

pub struct Launch {
    pub file: KernelFile,
    pub compiler: Compiler,
    pub kernel: String,
    pub inputs: Vec<Input>,
    pub global: Extent,
    pub local: Option<Extent>,
    /// The sizes of the program-scope `__constant` arrays, which share the device's constant memory.
    pub constant_arrays: Vec<Bytes>,
    /// The inputs that `--vary` names.
    pub vary: Vec<usize>,
    pub tolerance: f64,
}

impl Launch {
    pub fn new(
        request: TuneRequest,
        file: KernelFile,
        compiler: Compiler,
        connection: &mut Connection,
    ) -> Result<Self> {
        let device = &connection.found.device.clone();
        let worker = connection.worker()?;
        let program = match compiler.build(worker, &file.text) {
            Err(DriverError::BuildFailed { log }) => {
                let mut lines = log.trim().lines().take(LOG_LINES).map(|line| text::shorten(line, 300));
                bail!(
                    "{} does not build on {}. Fix it, or give the -D, -I and --build-options that it \
                     needs:\n{}",
                    file.name,
                    device.label(),
                    lines.join("\n")
                )
            }
            built => built.context("cannot build the file; check any --build-options")?.id,
        };
        let name = choose_kernel(kernel_names(worker, program)?, request.kernel, &file.name)?;
        let kernel = worker.kernel(program, &name)?;
        let local = group_size(&request, &kernel, device)?;
        let parameters = worker
            .parameters(kernel.id)
            .context("this driver does not describe a kernel's arguments; try another --device")?;
        if let Some(Parameter { name, type_name, .. }) = parameters.iter().find(|p| inputs::is_handle(p)) {
            bail!(Usage(format!(
                "`{name}` has the type {type_name}, which tune cannot make. It takes kernels whose arguments \
                 are buffers, __local memory and values"
            )));
        }
        let names: Vec<&str> = parameters.iter().map(|parameter| parameter.name.as_str()).collect();
        let vary = request.vary.iter().map(|typed| inputs::position("argument", typed, &names));
        let vary = vary.collect::<Result<_, _>>().map_err(|why| Usage(format!("--vary: {why}")))?;

        let mut inspector = Inspector::new(worker, &compiler, &file.text);
        let elements = parameters.iter().map(|parameter| inspector.element(inputs::element_name(parameter)));
        let elements: Vec<_> = elements.try_collect()?;
        let typed = parameters.into_iter().zip(elements).collect_vec();
        let inputs = inputs::bind(request.arguments, &typed, device, request.global.work_items())?;
        check_local_memory(&inputs, device)?;
        let constant_arrays = inspector.constant_arrays()?;
        let (global, tolerance) = (request.global.clone(), request.tolerance);
        Ok(Self { file, compiler, kernel: name, inputs, global, local, constant_arrays, vary, tolerance })
    }

    /// Each buffer's position among the inputs, and what it holds before a launch.
    pub fn buffers(&self) -> impl Iterator<Item = (usize, &[u8])> {
        self.inputs.iter().enumerate().filter_map(|(index, input)| Some((index, input.data()?)))
    }
}

/// For a program with no kernel, PoCL gives one stray byte as a name.
fn kernel_names(worker: &mut Worker, program: ProgramId) -> Result<Vec<String>, DriverError> {
    let mut names = worker.kernel_names(program)?;
    names.retain(|name| {
        !worker.kernel(program, name).is_err_and(|error| error.code() == Some(NO_SUCH_KERNEL))
    });
    Ok(names)
}

fn choose_kernel(names: Vec<String>, typed: Option<&str>, file: &str) -> Result<String, Usage> {
    match (typed, &names[..]) {
        (_, []) => {
            Err(Usage(format!("{file} has no __kernel function. If a macro turns it on, give that with -D")))
        }
        (Some(typed), _) => Ok(names[inputs::position("kernel", typed, &names).map_err(Usage)?].clone()),
        (None, [only]) => Ok(only.clone()),
        (None, _) => {
            Err(Usage(format!("{file} has the kernels {}. Pick one with --kernel", text::list(&names))))
        }
    }
}

/// The work-group size to use. CL_KERNEL_WORK_GROUP_SIZE is not checked, since drivers understate it.
fn group_size(request: &TuneRequest, kernel: &Kernel, device: &Device) -> Result<Option<Extent>, Usage> {
    let global = &request.global;
    let required = kernel.required_group_size.map(|sizes| {
        let dimensions = sizes.iter().rposition(|&size| size > 1).map_or(0, |last| last + 1);
        Extent(sizes[..dimensions.max(global.0.len())].into())
    });
    let Some(local) = request.local.clone().or(required.clone()) else { return Ok(None) };
    let problem = if local.0.len() != global.0.len() {
        format!("the work-group size {local} and --global {global} need the same number of dimensions")
    } else if let Some(required) = required.filter(|required| *required != local) {
        format!("the kernel requires the work-group size {required}. Leave out --local")
    } else if local.work_items() > device.max_group_size.into() {
        format!("a work-group of {local} is over the device's limit of {} work-items", device.max_group_size)
    } else if global.0.iter().zip(&local.0).any(|(global, local)| global % local != 0) {
        let rounded = global.0.iter().zip(&local.0).map(|(global, &local)| global.next_multiple_of(local));
        format!(
            "--global {global} is not a multiple of the work-group size {local}. The next that is: {}",
            Extent(rounded.collect())
        )
    } else {
        return Ok(Some(local));
    };
    Err(Usage(problem))
}

fn check_local_memory(inputs: &[Input], device: &Device) -> Result<(), Usage> {
    let size = |input: &Input| match input.content {
        Content::Argument(Argument::Local(size)) => size.0,
        _ => 0,
    };
    let (total, limit) = (Bytes(inputs.iter().map(size).sum()), device.local_bytes);
    if total > limit {
        return Err(Usage(format!(
            "{total} of local memory is over the device's limit of {limit}. Give less"
        )));
    }
    Ok(())
}
