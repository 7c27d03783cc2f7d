//! Makes the original launch from its description, checked against what the driver reports about the kernel.

use super::declared::{self, Declared, LacksExtension};
use super::file::LaunchFile;
use super::inspector::{Inspector, learn_conditions};
use super::request::TuneRequest;
use super::tables::{Table, local_arrays, tables};
use super::{Extent, Launch, Params, binding, captured, inputs};
use anyhow::{Result, bail};
use base::Usage;
use base::units::Bytes;
use device::driver::Parameter;
use device::engine::Connection;
use itertools::Itertools;
use model::data_type::DataType;
use model::device::Device;
use model::qualifiers::AddressSpace;
use model::refusal::Refusal;
use source::preprocess::{Preprocessed, arithmetic};
use source::syntax::{Flow, Syntax, Variable};
use source::{OtherBuild, Source};
use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

/// The user's launch, with all that rewrites need to know about it.
pub struct Original {
    pub launch: Launch,
    pub syntax: Result<Rc<Syntax>, Refusal>,
    pub tables: Vec<Table>,
    pub params: Params,
    pub device: Device,
    /// The most work-items in a group of this kernel.
    pub group_limit: u64,
    /// By the driver's word, each work-item keeps this much outside registers.
    pub private_bytes: Bytes,
    pub build_time: Duration,
    pub described: LaunchFile,
    pub recorded_outputs: Option<captured::Outputs>,
}

impl Original {
    pub fn syntax(&self) -> Result<&Syntax, Refusal> {
        self.syntax.as_deref().map_err(Clone::clone)
    }

    pub fn new(request: TuneRequest, connection: &mut Connection) -> Result<Self> {
        Self::made(request, connection, false)
    }

    /// Also takes a kernel that needs an extension which the device lacks, since nothing will be launched.
    pub fn for_dry_run(request: TuneRequest, connection: &mut Connection) -> Result<Self> {
        Self::made(request, connection, true)
    }

    fn made(request: TuneRequest, connection: &mut Connection, is_dry_run: bool) -> Result<Self> {
        let TuneRequest { mut source, params, described } = request;
        let device = connection.found.device.clone();
        let worker = connection.worker()?;
        source.defines = params.first();
        learn_conditions(worker, &mut source)?;
        if let Ok(text) = Preprocessed::of(&source) {
            source = adopt_params(text, &params)?;
        }
        if let Some(syntax) = described.kernel.as_ref().and_then(|name| Syntax::of(&source, name).ok()) {
            source.other_kernels = syntax.other_kernels().into();
        }
        let start = Instant::now();
        let Declared { name, limits, parameters } =
            match declared::by_driver(worker, &source, &device, &described) {
                Err(error) if is_dry_run && error.is::<LacksExtension>() => {
                    declared::by_source(&source, &described).ok_or(error)?
                }
                declared => declared?,
            };
        let build_time = start.elapsed();
        let (global, local, offset) = params.sizes(&params.first()).map_err(Usage)?;
        let local = group_size(&global, local, limits.required_group_size).map_err(Usage)?;
        let syntax = parse(&source, &name, &parameters);
        let mut inspector = Inspector::new(worker, &source, syntax.as_deref().ok());
        let mut typed: Vec<_> =
            parameters.into_iter().map(|parameter| with_element(parameter, &mut inspector)).try_collect()?;
        for ((parameter, element), variable) in
            typed.iter_mut().zip(syntax.iter().flat_map(|it| it.kernel().parameters()))
        {
            if inputs::is_untyped(parameter)
                && let Some(float) = Flow::of(variable).only_float()
            {
                *element = DataType::vector(float, 1);
            }
        }
        let group_limit = limits.most_in_group(&device);
        if let Some(local) = &local {
            // The last groups of a program's launch may be smaller. Only a driver knows whether it allows that.
            let is_as_run = described.capture.as_ref().is_some_and(|capture| capture.checks_output);
            let whole = if is_as_run { global.rounded_up_to(local) } else { global.clone() };
            local.check_group(&whole, group_limit).map_err(Usage)?;
        }
        let mut inputs = binding::bind(&described, &typed, &device, global.work_items(), &params.first())?;
        inputs::note_accesses(&mut inputs, syntax.as_deref().ok());
        captured::note_other_launches(&mut inputs, &described);
        let recorded_outputs = captured::recorded_outputs(&inputs, &described)?;
        let tables = syntax.as_ref().map_or(Ok(Vec::new()), |syntax| tables(syntax, &mut inspector))?;
        let local_arrays = syntax.as_ref().map_or(Ok(None), |syntax| local_arrays(syntax, &mut inspector))?;
        let mut launch = Launch { local, offset, ..Launch::new(source, name, inputs, global) };
        launch.check_local_memory(&device).map_err(|why| Usage(format!("{why}. Give less")))?;
        launch.local_arrays = local_arrays;
        launch.parsed = syntax.iter().next().cloned().map_or_else(OnceCell::new, OnceCell::from);
        Ok(Self {
            launch,
            syntax,
            tables,
            params,
            device,
            group_limit,
            private_bytes: limits.private_bytes,
            build_time,
            described,
            recorded_outputs,
        })
    }

    /// Gives the launch with the source as another build sees it. It fails if the kernel takes other arguments there.
    pub fn in_build(&self, build: &OtherBuild) -> Result<Self, Refusal> {
        let launch = self.launch.clone().with_source(self.launch.source.in_build(build));
        let syntax = launch.syntax()?;
        let outline = |each: Variable| {
            (
                each.name().to_owned(),
                each.levels(),
                each.space().map(|(space, _)| space),
                each.specifier("volatile").is_some(),
            )
        };
        let [own, other] =
            [self.syntax()?, &syntax].map(|syntax| syntax.kernel().parameters().into_iter().map(outline));
        match own.eq(other) {
            true => Ok(self.with_syntax(launch, Ok(syntax))),
            false => Err(Refusal::OtherArguments),
        }
    }

    /// The new launch may have other values of the `--param` macros.
    pub fn with_launch(&self, launch: Launch) -> Self {
        let syntax = self.syntax().and_then(|_| launch.syntax());
        self.with_syntax(launch, syntax)
    }

    /// Keeps only what the declarations of the arguments show.
    pub fn without_syntax(&self, why: Refusal) -> Self {
        Self {
            recorded_outputs: self.recorded_outputs.clone(),
            ..self.with_syntax(self.launch.clone(), Err(why))
        }
    }

    fn with_syntax(&self, mut launch: Launch, syntax: Result<Rc<Syntax>, Refusal>) -> Self {
        inputs::note_accesses(&mut launch.inputs, syntax.as_deref().ok());
        Self {
            launch,
            tables: if syntax.is_ok() { self.tables.clone() } else { Vec::new() },
            syntax,
            params: self.params.clone(),
            device: self.device.clone(),
            group_limit: self.group_limit,
            private_bytes: self.private_bytes,
            build_time: self.build_time,
            described: self.described.clone(),
            recorded_outputs: None,
        }
    }

    /// Fails unless the work-group of a launch of this kernel fits its range and the device.
    pub fn check_group(&self, launch: &Launch) -> Result<(), String> {
        let has_own_sizes = launch.global == self.launch.global && launch.local == self.launch.local;
        let Some(local) = launch.local.as_ref().filter(|_| !has_own_sizes) else { return Ok(()) };
        local.check_group(&launch.global, self.group_limit)
    }

    /// Fails if a rewritten launch is past a limit of the device that the user's own is not.
    pub fn check_limits(&self, launch: &Launch) -> Result<(), String> {
        self.check_group(launch)?;
        if launch.local_bytes() > self.launch.local_bytes() {
            launch.check_local_memory(&self.device)?;
        }
        let is_constant = |launch: &Launch, input: usize| {
            launch.inputs[input].parameter.qualifiers.space == AddressSpace::Constant
        };
        let adds_constants = (0..self.launch.inputs.len())
            .any(|input| is_constant(launch, input) && !is_constant(&self.launch, input));
        if adds_constants { launch.check_constant_limits(&self.tables, &self.device) } else { Ok(()) }
    }

    /// An argument or array in `__local` memory that is sized for a work-group, if the launch leaves that to the driver.
    pub fn local_memory_of_unknown_size(&self) -> Option<&str> {
        let sized_by_group = self.syntax.iter().filter(|syntax| syntax.sizes_local_memory_by_group());
        let declared = sized_by_group.flat_map(|syntax| syntax.local_variables()).map(|tile| tile.name());
        let name = self.launch.local_arguments().map(|(name, _)| name).chain(declared).next();
        name.filter(|_| self.launch.local.is_none())
    }

    pub fn is_on_captured_device(&self) -> bool {
        self.described.capture.as_ref().is_some_and(|capture| capture.device == self.device.name)
    }

    pub fn other_launches(&self) -> &[PathBuf] {
        self.described.capture.as_ref().map_or(&[], |capture| &capture.other_launches)
    }

    /// This kernel with the sizes and arguments of another launch file.
    pub fn other_launch(&self, path: &Path) -> Result<Launch, Usage> {
        let described = LaunchFile::read(path)?;
        let defines = self.params.first();
        let (global, local, offset) = Params::of(&described)?.sizes(&defines).map_err(Usage)?;
        let typed = self.launch.inputs.iter().map(|input| (input.parameter.clone(), input.element.clone()));
        let mut inputs =
            binding::bind(&described, &typed.collect_vec(), &self.device, global.work_items(), &defines)?;
        inputs::note_accesses(&mut inputs, self.syntax.as_deref().ok());
        captured::note_other_launches(&mut inputs, &described);
        Ok(Launch { inputs, global, local, offset, ..self.launch.clone() })
    }
}

fn parse(source: &Source, kernel: &str, reported: &[Parameter]) -> Result<Rc<Syntax>, Refusal> {
    let syntax = Rc::new(Syntax::of(source, kernel)?);
    let names = syntax.kernel().parameters().into_iter().map(|each| each.name());
    match names.eq(reported.iter().map(|each| &each.name)) {
        true => Ok(syntax),
        false => Err(Refusal::OtherParameters(kernel.to_string())),
    }
}

/// A `--param` that a file defines whatever the options say is changed there, and the others through the options.
fn adopt_params(text: Preprocessed, params: &Params) -> Result<Source, Usage> {
    let sizes = [&params.global].into_iter().chain(&params.local).chain(&params.offset).join(" ");
    let mut source = text.source.clone();
    for (name, &first) in &text.source.defines {
        let mentions =
            |text: &str| text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name);
        if mentions(&source.compiler.prelude)
            || mentions(&scan::options::option_macros(&source.compiler.options))
        {
            return Err(Usage(format!(
                "{name} has both -D and --param. Leave out the -D, and put its value first"
            )));
        }
        if !source.files.iter().any(|file| mentions(&file.text)) && !mentions(&sizes) {
            return Err(Usage(format!(
                "--param {name}: neither the source nor a size uses that macro. Check its spelling"
            )));
        }
        let Some(place) = text.definitions.get(name) else { continue };
        let written = &source.files[place.file].text[place.bytes.clone()];
        if arithmetic::evaluate(written, &|_| None) != Ok(first) {
            return Err(Usage(format!(
                "the source defines {name} as {written}. Put that value first in --param {name}"
            )));
        }
        source.defines.remove(name);
    }
    Ok(source)
}

fn with_element(parameter: Parameter, inspector: &mut Inspector) -> Result<(Parameter, DataType)> {
    let name = inputs::element_name(&parameter);
    let is_other_image =
        name.starts_with("image") && name.ends_with("_t") && !parameter.type_name.contains('*');
    let element = match name {
        _ if inputs::is_handle(&parameter) => DataType::opaque(1),
        _ if is_other_image || name == "queue_t" => bail!(Usage(format!(
            "`{}` has the type {name}, which tune cannot make. It takes buffers, images, samplers, __local memory and values",
            parameter.name
        ))),
        _ => inspector.element(name)?,
    };
    Ok((parameter, element))
}

/// The work-group size to use.
pub fn group_size(
    global: &Extent,
    given: Option<Extent>,
    required: Option<[u64; 3]>,
) -> Result<Option<Extent>, String> {
    let required = required.map(|sizes| {
        let dimensions = sizes.iter().rposition(|&size| size > 1).map_or(0, |last| last + 1);
        Extent(sizes[..dimensions.max(global.0.len())].into())
    });
    match (given, required) {
        (Some(given), Some(required)) if given != required && given.0.len() == global.0.len() => {
            Err(format!("the kernel requires the work-group size {required}. Leave out --local"))
        }
        (given, required) => Ok(given.or(required)),
    }
}
