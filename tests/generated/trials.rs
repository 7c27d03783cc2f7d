//! Runs a kernel and a candidate in Oclgrind, in launches that keep the candidate's promises, and compares what they leave.

use crate::template::Kernel;
use device::driver::{Access, Argument, KernelId, QueueCommand, Worker};
use model::scalar::{Kind, Number};
use model::tuning::{Quantity, Step};
use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use tune::launch::{Content, Data, Extent, Input, Launch};

/// So far may a sum move whose terms are added in another order, as a share of its size or of 1.
const REORDERED: f64 = 1e-3;

pub struct Simulator<'a> {
    worker: &'a mut Worker,
    /// Oclgrind writes each race and each access out of bounds here.
    log: File,
    kernels: HashMap<u64, KernelId>,
}

type Outputs = Vec<Vec<u8>>;

impl<'a> Simulator<'a> {
    pub fn new(worker: &'a mut Worker, log: File) -> Self {
        Self { worker, log, kernels: HashMap::new() }
    }

    /// Says in how many launches both were compared. One in which the original is not sound does not count.
    pub fn compare(&mut self, kernel: &Kernel, pair: [&Launch; 2], steps: &[&Step]) -> Result<usize, String> {
        let tolerance = if steps.iter().any(|step| step.reorders_sums()) { REORDERED } else { 0.0 };
        let arguments = (0..pair[0].inputs.len()).map(Quantity::Argument);
        let is_promised =
            |&part: &Quantity| steps.iter().flat_map(|step| &step.promises).any(|it| it.reads(part));
        let promised =
            Vec::from_iter(arguments.chain([Quantity::Range, Quantity::Offset]).filter(is_promised));
        let launches = [
            ("as tuned", pair.map(Launch::clone)),
            (
                "on other data and sizes",
                resized(with_inputs(pair, |_, input| other_data(input, kernel)), &promised),
            ),
            ("with other values", with_other_values(kernel, pair, &promised)),
        ];
        let mut compared = 0;
        for (place, [original, candidate]) in launches {
            let Ok(expected) = self.run(&original) else { continue };
            let actual = self.run(&candidate).map_err(|why| format!("{place}: {why}"))?;
            for ((index, _), (expected, actual)) in original.memories().zip(expected.iter().zip(&actual)) {
                let input = &original.inputs[index];
                let mut pairs =
                    input.element.numbers(expected).zip(input.element.numbers(actual)).enumerate();
                if let Some((at, (expected, actual))) = pairs.find(|&(_, pair)| !is_alike(pair, tolerance)) {
                    return Err(format!(
                        "{place}: number {at} of {} is {actual} and not {expected}",
                        input.name()
                    ));
                }
            }
            compared += 1;
        }
        Ok(compared)
    }

    fn run(&mut self, launch: &Launch) -> Result<Outputs, String> {
        let ran = self.launch(launch).map_err(|error| format!("{error:?}"));
        let mut said = String::new();
        self.log.read_to_string(&mut said).unwrap();
        if said.trim().is_empty() { ran } else { Err(said.chars().take(600).collect()) }
    }

    fn launch(&mut self, launch: &Launch) -> anyhow::Result<Outputs> {
        if !self.kernels.contains_key(&launch.program_key()) {
            let program = launch.program();
            let built = self.worker.build(&program.source, &program.options)?;
            self.kernels.insert(launch.program_key(), self.worker.kernel(built.id, &program.kernel)?.id);
        }
        let mut arguments = Vec::new();
        for input in &launch.inputs {
            arguments.push(match &input.content {
                Content::Argument(argument) => argument.clone(),
                Content::Same(..) => Argument::Null,
                _ => {
                    let bytes = &input.data().unwrap().bytes;
                    let stored = input.layout().map_or(bytes.to_vec(), |layout| layout.planes_of(bytes));
                    Argument::Memory(self.worker.buffer_with(&stored, Access::ReadWrite)?)
                }
            });
        }
        let own = arguments.clone();
        for (input, argument) in launch.inputs.iter().zip(&mut arguments) {
            if let Content::Same(first, _) = input.content {
                *argument = own[first].clone();
            }
        }
        self.worker.run_steps(vec![QueueCommand::Launch {
            kernel: self.kernels[&launch.program_key()],
            arguments,
            global: launch.global.0.clone(),
            offset: launch.offset.clone().map(|offset| offset.0),
            local: Some(launch.local.clone().map_or_else(|| some_group(&launch.global), |local| local.0)),
        }])?;
        let mut outputs = Vec::new();
        for (input, argument) in launch.inputs.iter().zip(own) {
            let Argument::Memory(buffer) = argument else { continue };
            let bytes = self.worker.read(buffer, input.bytes())?;
            outputs.push(input.layout().map(|layout| layout.rows_of(&bytes)).unwrap_or(bytes));
            self.worker.release(buffer)?;
        }
        Ok(outputs)
    }
}

/// Left to itself, Oclgrind would use groups of one. In a plane, it then takes minutes to stage a table for each.
fn some_group(global: &Extent) -> Vec<u64> {
    let divisor = |count: &u64| (1..=8).rfind(|size| count.is_multiple_of(*size)).unwrap();
    let group = Vec::from_iter(global.0.iter().map(divisor));
    if group == [1, 1] { vec![global.0[0], 1] } else { group }
}

fn is_alike((expected, actual): (Number, Number), tolerance: f64) -> bool {
    match (expected, actual) {
        (Number::Real(expected), Number::Real(actual)) => {
            (expected.is_nan() && actual.is_nan())
                || expected == actual
                || (expected - actual).abs() <= tolerance * expected.abs().max(1.0)
        }
        _ => expected == actual,
    }
}

fn with_inputs(pair: [&Launch; 2], other: impl Fn(usize, &Input) -> Option<Input>) -> [Launch; 2] {
    let mut changed = pair.map(Launch::clone);
    for (at, input) in pair[0].inputs.iter().enumerate() {
        if let Some(other) = other(at, input) {
            changed.iter_mut().for_each(|launch| launch.inputs[at].content = other.content.clone());
        }
    }
    changed
}

/// In a buffer of floats, some become negative and some NaN. OpenCL leaves `min` and `max` undefined for a NaN.
fn other_data(input: &Input, kernel: &Kernel) -> Option<Input> {
    let takes_nan = !kernel.text.contains(" min(") && !kernel.text.contains(" max(");
    let mut other = input.with_other_data()?;
    if input.element.scalar().is_some_and(|scalar| scalar.kind == Kind::Float) {
        let floats =
            other.data()?.bytes.chunks_exact(4).map(|bytes| f32::from_ne_bytes(bytes.try_into().unwrap()));
        let spoiled = floats.enumerate().map(|(at, value)| match (at % 37, at % 3) {
            (2, _) if takes_nan => f32::NAN,
            (_, 0) => -value,
            _ => value,
        });
        other.content =
            Content::Memory { data: Data::new(spoiled.flat_map(f32::to_ne_bytes).collect()), image: None };
    }
    Some(other)
}

fn with_other_values(kernel: &Kernel, pair: [&Launch; 2], promised: &[Quantity]) -> [Launch; 2] {
    // The host has stored a transposed matrix for one length of its rows.
    let is_rearranged = pair[1].inputs.iter().any(|input| input.rearranged.is_some());
    with_inputs(pair, |at, input| {
        let (name, value) = kernel.other_values().find(|(name, _)| *name == input.name())?;
        let is_kept = promised.contains(&Quantity::Argument(at))
            || (is_rearranged && ["pitch", "each"].contains(&name));
        input.with_integer(value).filter(|_| !is_kept)
    })
}

/// Leaves out the first group of each dimension that has several, by an offset.
fn resized([original, candidate]: [Launch; 2], promised: &[Quantity]) -> [Launch; 2] {
    let mut global = original.global.clone();
    let mut offset = Extent(vec![0; global.0.len()]);
    let is_free = !promised.contains(&Quantity::Range) && !promised.contains(&Quantity::Offset);
    for axis in candidate.axes.iter().filter(|_| is_free) {
        let group = original.local.as_ref().map_or(1, |local| local.0[axis.from]);
        let mut units = (group..global.0[axis.from]).step_by(group as usize);
        offset.0[axis.from] =
            units.find(|unit| axis.guard.is_some() || unit.is_multiple_of(axis.multiple)).unwrap_or(0);
        global.0[axis.from] -= offset.0[axis.from];
    }
    [original, candidate].map(|launch| launch.for_problem(&global, Some(&offset)))
}
