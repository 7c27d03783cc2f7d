//! A kernel with its source, options, sizes and arguments.

mod binding;
mod bundle;
mod captured;
mod data_files;
mod declared;
pub mod file;
mod generated;
pub mod images;
mod inputs;
mod inspector;
mod original;
mod params;
mod request;
pub mod run;
mod scale;
mod sizes;
mod spec;
mod tables;

pub use bundle::{BUNDLE_ENTRIES, Mirror, data_names, file_word};
#[cfg(test)]
pub use inputs::note_accesses;
pub use inputs::{Content, Data, Input};
pub use inspector::learn_conditions;
pub use original::{Original, group_size};
pub use params::Params;
pub use request::TuneRequest;
pub use scale::Scale;
pub use sizes::Extent;
pub use tables::Table;

use base::units::Bytes;
use device::driver::Argument;
use device::engine::ProgramText;
use model::device::Device;
use model::qualifiers::AddressSpace;
use model::refusal::Refusal;
use model::tuning::{BoundArgument, LaunchOutline};
use protocol::plan::Axis;
use source::Source;
use source::preprocess::arithmetic;
use source::syntax::{Node, Numeric, Polynomial, Syntax};
use std::cell::OnceCell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

/// Without the optimizer, nothing is inlined, so a function that is only `inline` would be missing.
const UNOPTIMIZED: &str = "-cl-opt-disable -Dinline=";

#[derive(Clone, Copy, Hash)]
pub enum Optimizer {
    AsAsked,
    Off,
}

#[derive(Clone)]
pub struct Launch {
    pub source: Source,
    pub kernel: String,
    /// Rewrites only ever add to the end of these.
    pub inputs: Vec<Input>,
    pub global: Extent,
    pub local: Option<Extent>,
    pub offset: Option<Extent>,
    /// A twin is the same launch with a program of its own, and its own small buffers.
    pub is_twin: bool,
    pub optimizer: Optimizer,
    /// Each dimension follows from the user's own sizes in this way.
    pub axes: Vec<Axis>,
    /// The kernel's own variables in `__local` memory, if their sizes are known.
    pub local_arrays: Option<Vec<(String, Bytes)>>,
    /// [`Self::with_source`] forgets it.
    parsed: OnceCell<Rc<Syntax>>,
}

impl Launch {
    pub fn new(source: Source, kernel: String, inputs: Vec<Input>, global: Extent) -> Self {
        let axes = (0..global.0.len()).map(Axis::unchanged).collect();
        Self {
            source,
            kernel,
            inputs,
            global,
            local: None,
            offset: None,
            is_twin: false,
            optimizer: Optimizer::AsAsked,
            axes,
            local_arrays: Some(Vec::new()),
            parsed: OnceCell::new(),
        }
    }

    pub fn syntax(&self) -> Result<Rc<Syntax>, Refusal> {
        if let Some(known) = self.parsed.get() {
            return Ok(known.clone());
        }
        let syntax = Rc::new(Syntax::of(&self.source, &self.kernel)?);
        Ok(self.parsed.get_or_init(|| syntax).clone())
    }

    pub fn with_source(self, source: Source) -> Self {
        Self { source, parsed: OnceCell::new(), ..self }
    }

    pub fn is_patched(&self) -> bool {
        self.source.files.iter().any(|file| file.text != file.saved)
    }

    /// The launch that the user's program would make for other sizes of its own, if it follows the axes.
    pub fn for_problem(&self, global: &Extent, offset: Option<&Extent>) -> Self {
        let mut launch = self.clone();
        for (dimension, axis) in self.axes.iter().enumerate() {
            let count = global.0[axis.from];
            launch.global.0[dimension] =
                count.next_multiple_of(axis.multiple) / axis.elements * axis.work_items;
            if let Some(guard) = axis.guard {
                launch.inputs[guard].content = Content::Argument(Argument::ulong(count));
            }
        }
        launch.offset =
            offset.map(|offset| Extent(self.axes.iter().map(|axis| offset.0[axis.from]).collect()));
        launch
    }

    /// Gives the inputs at these positions what the others hold.
    pub fn with_contents(&self, others: &[(usize, Input)]) -> Self {
        let mut launch = self.clone();
        others.iter().for_each(|(index, other)| launch.inputs[*index].content = other.content.clone());
        launch
    }

    /// Takes over the source and the declarations of a drop-in candidate for another launch of its kernel.
    pub fn rewritten_like(&self, candidate: &Self) -> Self {
        let pairs = self.inputs.iter().zip(&candidate.inputs);
        let inputs =
            pairs.map(|(own, like)| Input { content: own.content.clone(), ..like.clone() }).collect();
        Self { inputs, ..self.clone().with_source(candidate.source.clone()) }
    }

    pub fn arguments(&self) -> impl Iterator<Item = BoundArgument> {
        self.inputs.iter().enumerate().map(|(position, input)| BoundArgument {
            position,
            name: input.name().into(),
            declaration: input.declaration(),
            holds: input.summary.clone(),
            scalar: input.element.scalar().map(|scalar| scalar.name),
        })
    }

    pub fn outline(&self) -> LaunchOutline {
        LaunchOutline {
            global: self.global.0.clone(),
            local: self.local.clone().map(|local| local.0),
            offset: self.offset.clone().map(|offset| offset.0),
            defines: self.source.defines.clone(),
            axes: self.axes.clone(),
            new_arguments: self.arguments().filter(|each| self.inputs[each.position].is_added).collect(),
            local_bytes: self.local_arguments().map(|(name, size)| (name.into(), size.0)).collect(),
            layouts: self.inputs.iter().filter_map(|input| input.rearranged.clone()).collect(),
        }
    }

    /// The kernel's file, any headers that changed, and the data of new arguments.
    pub fn changed_files(&self) -> Vec<(String, Vec<u8>)> {
        let sources =
            self.source.files.iter().enumerate().filter(|(at, file)| *at == 0 || file.text != file.saved);
        let sources = sources.map(|(_, file)| (file.name.clone(), file.encode(&file.text).into()));
        let added = self.inputs.iter().filter(|input| input.is_added);
        let tables =
            added.filter_map(|input| Some((format!("{}.bin", input.name()), input.data()?.bytes.to_vec())));
        sources.chain(tables).collect()
    }

    /// What an expression in the kernel's integer arguments, macros and sizes comes to in this launch.
    pub fn value_of(&self, expression: &Polynomial) -> Option<i64> {
        expression.value(|node| self.value_of_node(node))
    }

    fn value_of_node(&self, node: Node) -> Option<i64> {
        let sizes = [("get_global_size", Some(&self.global)), ("get_local_size", self.local.as_ref())];
        if let Some((dimension, extent)) =
            sizes.into_iter().find_map(|(name, extent)| node.dimension_of(name).zip(extent))
        {
            return extent.0.get(dimension).map(|&count| count as i64);
        }
        let named = |name: &str| {
            let variable = node.descendants().filter_map(Node::variable).find(|each| each.name() == name)?;
            match variable.parameter_index().filter(|_| variable.is_kernel_parameter()) {
                Some(position) => self.inputs[position].integer()?.try_into().ok(),
                None => self.value_of_node(
                    variable.only_value().filter(|_| variable.number().is_some_and(Numeric::is_index))?,
                ),
            }
        };
        arithmetic::evaluate_tokens(&node.syntax.text.tokens[node.tokens()], &named).ok()
    }

    pub fn twin(&self) -> Self {
        Self { is_twin: true, ..self.clone() }
    }

    pub fn program(&self) -> ProgramText {
        ProgramText {
            source: self.source.driver_text(),
            options: match self.optimizer {
                Optimizer::AsAsked => self.source.compiler.options.clone(),
                Optimizer::Off => format!("{} {UNOPTIMIZED}", self.source.compiler.options),
            },
            kernel: self.kernel.clone(),
        }
    }

    /// Launches that build the same text have the same key.
    pub fn program_key(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        let edited = self.source.files.iter().filter(|file| file.text != file.saved);
        edited.for_each(|file| (&file.name, &file.text).hash(&mut hasher));
        (&self.source.defines, &self.source.build, self.is_twin, self.optimizer).hash(&mut hasher);
        // rusticl on Vulkan holds a program to the `__local` arguments of its first launch.
        self.local_arguments().for_each(|(_, size)| size.hash(&mut hasher));
        hasher.finish()
    }

    /// A launch keeps its key if a rewrite has not made it any different.
    pub fn key(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.program_key(), &self.global, &self.local, &self.offset).hash(&mut hasher);
        self.inputs.iter().for_each(|input| (input.fill, &input.summary, input.layout()).hash(&mut hasher));
        hasher.finish()
    }

    /// Each buffer's or image's position among the inputs, and what it holds before a launch.
    pub fn memories(&self) -> impl Iterator<Item = (usize, &Data)> {
        self.inputs.iter().enumerate().filter_map(|(index, input)| Some((index, input.data()?)))
    }

    /// Whether an input's memory is compared after a launch. Only a declaration excuses one, and no reading of the source.
    pub fn is_compared(&self, input: usize) -> bool {
        let is_alias = |other: &Input| matches!(other.content, Content::Same(first, _) if first == input);
        let mut names = self.inputs.iter().filter(|other| is_alias(other)).chain([&self.inputs[input]]);
        names.any(|each| each.may_be_written || !inputs::is_declared_read_only(&each.parameter))
    }

    pub fn buffers(&self) -> impl Iterator<Item = (usize, &Input)> {
        self.inputs.iter().enumerate().filter(|(_, input)| input.is_buffer())
    }

    /// Gives the buffers that the kernel reads and never writes.
    pub fn read_only_buffers(&self) -> impl Iterator<Item = (usize, &Input)> {
        self.buffers().filter(|(_, input)| input.may_be_read && !input.may_be_written)
    }

    /// Whether an input's buffer is passed for another argument too, in this launch or another.
    pub fn is_shared(&self, input: usize) -> bool {
        self.inputs[input].is_aliased
            || matches!(self.inputs[input].content, Content::Same(..))
            || self
                .inputs
                .iter()
                .any(|other| matches!(other.content, Content::Same(first, _) if first == input))
    }

    pub fn local_arguments(&self) -> impl Iterator<Item = (&str, Bytes)> {
        self.inputs.iter().filter_map(|input| match input.content {
            Content::Argument(Argument::Local(size)) => Some((input.name(), size)),
            _ => None,
        })
    }

    /// Adds up the kernel's `__local` arguments and its own `__local` arrays.
    pub fn local_bytes(&self) -> Bytes {
        let arrays = self.local_arrays.iter().flatten().map(|(_, size)| size.0);
        Bytes(self.local_arguments().map(|(_, size)| size.0).chain(arrays).sum())
    }

    pub fn check_local_memory(&self, device: &Device) -> Result<(), String> {
        match self.local_bytes() {
            total if total > device.local_bytes => {
                Err(format!("{total} of local memory is over the device's limit of {}", device.local_bytes))
            }
            _ => Ok(()),
        }
    }

    /// Checks all the kernel's constant data against the device's stated limits. Drivers often run a kernel
    /// that is past them, and the next driver may not.
    pub fn check_constant_limits(&self, tables: &[Table], device: &Device) -> Result<(), String> {
        let arguments =
            self.inputs.iter().filter(|input| input.parameter.qualifiers.space == AddressSpace::Constant);
        let sizes = arguments.map(Input::bytes).chain(tables.iter().map(|table| table.bytes));
        check_constants(&Vec::from_iter(sizes), device)
    }
}

fn check_constants(sizes: &[Bytes], device: &Device) -> Result<(), String> {
    let total = Bytes(sizes.iter().map(|size| size.0).sum());
    let count = sizes.len();
    let most = device.max_constant_arguments as usize;
    let limit = device.constant_bytes;
    if total > limit {
        Err(format!("{total} of constant data in all is over the device's limit of {limit}"))
    } else if count > most {
        Err(format!("{count} __constant arguments and arrays are over the device's limit of {most}"))
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constant_limits_hold_over_the_whole_kernel() {
        let check = |sizes: &[Bytes]| check_constants(sizes, &fixtures::simulated_gpu());
        assert_eq!(check(&[Bytes::kib(8); 8]), Ok(()));
        assert!(check(&[Bytes::kib(40); 2]).unwrap_err().contains("80 KiB"));
        assert!(check(&[Bytes(4); 9]).unwrap_err().contains("limit of 8"));
    }
}
