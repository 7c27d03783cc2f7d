//! Finds a kernel's name, parameters and limits: from the driver, or from the source if the device cannot build it.

use super::file::LaunchFile;
use super::inspector::is_defined;
use anyhow::{Context, Result, bail};
use base::units::Bytes;
use base::{Usage, names, text};
use device::driver::{DriverError, Parameter, ProgramId, Worker};
use itertools::Itertools;
use model::device::Device;
use model::qualifiers::{AddressSpace, Qualifiers};
use source::Source;
use source::preprocess::Preprocessed;
use source::syntax::{Syntax, Variable};

/// How much of a build log is shown.
const LOG_LINES: usize = 20;
/// `CL_INVALID_KERNEL_NAME`.
const NO_SUCH_KERNEL: i32 = -46;

pub struct Declared {
    pub name: String,
    pub parameters: Vec<Parameter>,
    pub limits: Limits,
}

#[derive(Default)]
pub struct Limits {
    max_group_size: u64,
    pub required_group_size: Option<[u64; 3]>,
    pub private_bytes: Bytes,
}

#[derive(Debug, derive_more::Display)]
#[display(
    "{file} needs the extension {extension}, which {device} lacks. Choose another --device. Without one, \
     `clmembench explain {file} --target gfx1100` shows the kernel's loads on a GPU, and `tune --dry-run` lists its diffs"
)]
pub struct LacksExtension {
    extension: String,
    device: String,
    file: String,
}

impl std::error::Error for LacksExtension {}

impl Limits {
    /// AMD's drivers state 256 for the device and allow a kernel its own limit. NVIDIA's understates the kernel's.
    pub fn most_in_group(&self, device: &Device) -> u64 {
        let required = self.required_group_size.map_or(0, |sizes| sizes.iter().product());
        self.max_group_size.max(required).max(device.max_group_size.into())
    }
}

pub fn by_driver(
    worker: &mut Worker,
    source: &Source,
    device: &Device,
    described: &LaunchFile,
) -> Result<Declared> {
    let program = build(worker, source, device)?;
    let name = choose_kernel(kernel_names(worker, program)?, described.kernel.as_deref(), source.name())?;
    let kernel = worker.kernel(program, &name)?;
    let parameters = worker
        .parameters(kernel.id)
        .context("this driver does not describe a kernel's arguments; try another --device")?;
    let limits = Limits {
        max_group_size: kernel.max_group_size,
        required_group_size: kernel.required_group_size,
        private_bytes: kernel.private_bytes,
    };
    Ok(Declared { name, parameters, limits })
}

pub fn by_source(source: &Source, described: &LaunchFile) -> Option<Declared> {
    let name = described.kernel.clone().or_else(|| only_kernel(&Preprocessed::of(source).ok()?))?;
    let parameters =
        Syntax::of(source, &name).ok()?.kernel().parameters().into_iter().map(parameter).collect();
    Some(Declared { name, parameters, limits: Limits::default() })
}

pub fn only_kernel(text: &Preprocessed) -> Option<String> {
    let starts = text.tokens.iter().positions(|word| word.is("kernel") || word.is("__kernel"));
    let names =
        starts.filter_map(|start| text.tokens[start..].iter().skip_while(|word| !word.is("void")).nth(1));
    Some(names.exactly_one().ok()?.text.to_string())
}

fn parameter(variable: Variable) -> Parameter {
    let is_pointer = variable.levels() > 0;
    let element = variable.declared_type().innermost();
    let qualifiers = Qualifiers {
        space: element.space.filter(|_| is_pointer).unwrap_or(AddressSpace::Private),
        is_const: is_pointer && variable.specifier("const").is_some(),
        is_restrict: variable.declarator.written().contains("restrict"),
        is_volatile: element.is_volatile,
    };
    let type_name = variable.element_number().map_or(variable.type_name(), |number| number.to_string());
    let type_name = if is_pointer { type_name + "*" } else { type_name };
    Parameter { name: variable.name().into(), type_name, qualifiers, access: None }
}

/// An extension that the source turns on, and that the device's compiler does not know.
fn missing_extension(worker: &mut Worker, source: &Source) -> Result<Option<String>, DriverError> {
    let pragmas = Preprocessed::of(source).map(|text| text.pragmas).unwrap_or_default();
    let enabled =
        pragmas.values().flatten().filter(|pragma| pragma.contains("EXTENSION") && pragma.contains("enable"));
    let words = enabled.flat_map(|pragma| pragma.split(|c: char| !c.is_alphanumeric() && c != '_'));
    for extension in words.filter(|word| word.starts_with("cl_")).unique() {
        if is_defined(worker, source, extension)? == Some(false) {
            return Ok(Some(extension.into()));
        }
    }
    Ok(None)
}

fn build(worker: &mut Worker, source: &Source, device: &Device) -> Result<ProgramId> {
    match worker.build(&source.driver_text(), &source.compiler.options) {
        Err(DriverError::BuildFailed { log }) => {
            if let Some(extension) = missing_extension(worker, source)? {
                bail!(LacksExtension { extension, device: device.label(), file: source.name().into() });
            }
            let mut lines = log.trim().lines().take(LOG_LINES).map(|line| text::shorten(line, 300));
            bail!(
                "{} does not build on {}. Fix it, or give the -D, -I and --build-options that it needs:\n{}",
                source.name(),
                device.label(),
                lines.join("\n")
            )
        }
        built => Ok(built.context("cannot build the file; check any --build-options")?.id),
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
        (Some(typed), _) => Ok(names[names::position("kernel", typed, &names).map_err(Usage)?].clone()),
        (None, [only]) => Ok(only.clone()),
        (None, _) => {
            Err(Usage(format!("{file} has the kernels {}. Pick one with --kernel", text::list(&names))))
        }
    }
}
