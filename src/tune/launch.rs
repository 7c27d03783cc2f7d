//! The kernel, its inputs and its launch, checked against the driver's view of them.

use super::compiler::Compiler;
use super::inputs::{self, Content, Input};
use super::probe::Probe;
use super::source::Source;
use crate::base::Usage;
use crate::base::names;
use crate::base::text;
use crate::base::units::Bytes;
use crate::driver::{DriverError, Kernel, Parameter, ProgramId, Worker};
use crate::engine::Connection;
use crate::model::device::Device;
use anyhow::{Context, Result, bail};
use std::fmt;

/// How much of a build log is shown.
const LOG_LINES: usize = 20;
/// `CL_INVALID_KERNEL_NAME`.
const NO_SUCH_KERNEL: i32 = -46;

/// Work-items in one to three dimensions, at least one in each.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Extent(pub Vec<u64>);

impl Extent {
    pub fn work_items(&self) -> u64 {
        self.0.iter().fold(1, |product, &count| product.saturating_mul(count))
    }
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.iter().map(u64::to_string).collect::<Vec<_>>().join(","))
    }
}

/// What the user says of the launch.
pub struct TuneRequest<'a> {
    pub kernel: Option<&'a str>,
    pub global: Extent,
    pub local: Option<Extent>,
    pub arguments: &'a [String],
    pub vary: &'a [String],
    pub tolerance: f64,
}

pub struct Launch {
    pub source: Source,
    pub compiler: Compiler,
    pub kernel: String,
    pub inputs: Vec<Input>,
    pub global: Extent,
    pub local: Option<Extent>,
    /// The sizes of the program-scope `__constant` arrays, which share the device's constant memory.
    pub constant_arrays: Vec<Bytes>,
    /// The inputs that `--vary` names.
    pub chosen: Vec<usize>,
    pub tolerance: f64,
}

impl Launch {
    pub fn new(
        request: TuneRequest,
        source: Source,
        compiler: Compiler,
        connection: &mut Connection,
    ) -> Result<Self> {
        let device = &connection.found.device.clone();
        let worker = connection.worker()?;
        let program = match compiler.build(worker, &source.text) {
            Err(DriverError::BuildFailed { log }) => {
                let lines = log.trim().lines().take(LOG_LINES).map(|line| text::shorten(line, 300));
                bail!(
                    "{} does not build on {}. Fix it, or give the -D, -I and --build-options that it \
                     needs:\n{}",
                    source.name,
                    device.label(),
                    lines.collect::<Vec<_>>().join("\n")
                )
            }
            built => built.context("cannot build the file; check any --build-options")?.id,
        };
        let name = choose_kernel(kernel_names(worker, program)?, request.kernel, &source.name)?;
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
        let chosen = request.vary.iter().map(|typed| inputs::position(typed, &names));
        let chosen = chosen.collect::<Result<_, _>>().map_err(|why| Usage(format!("--vary: {why}")))?;

        let mut probe = Probe::new(worker, &compiler, &source.text);
        let mut typed = Vec::new();
        for parameter in parameters {
            let element = probe.element(inputs::element_name(&parameter))?;
            typed.push((parameter, element));
        }
        let inputs = inputs::bind(request.arguments, &typed, device, request.global.work_items())?;
        check_local_memory(&inputs, device)?;
        let constant_arrays = probe.constant_arrays()?;
        let (global, tolerance) = (request.global.clone(), request.tolerance);
        Ok(Self { source, compiler, kernel: name, inputs, global, local, constant_arrays, chosen, tolerance })
    }

    pub fn parameters(&self) -> Vec<Parameter> {
        self.inputs.iter().map(|input| input.parameter.clone()).collect()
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
        (Some(typed), _) if names.iter().any(|name| name == typed) => Ok(typed.into()),
        (Some(typed), _) => {
            names::find("kernel", typed, names.iter().map(|name| (name.as_str(), name.clone())))
                .map_err(Usage)
        }
        (None, [only]) => Ok(only.clone()),
        (None, _) => {
            Err(Usage(format!("{file} has the kernels {}. Pick one with --kernel", text::list(&names))))
        }
    }
}

/// The kernel's own largest group is left for the launch to judge, since drivers understate it.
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
    let size = |input: &Input| if let Content::Local(size) = input.content { size.0 } else { 0 };
    let (total, limit) = (Bytes(inputs.iter().map(size).sum()), device.local_bytes);
    if total > limit {
        return Err(Usage(format!(
            "{total} of local memory is over the device's limit of {limit}. Give less"
        )));
    }
    Ok(())
}
