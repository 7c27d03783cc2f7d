//! What the kernel as written does to its buffers. Every candidate has to do the same.

use super::difference::{self, Output, difference};
use super::runner::{Launches, Ran, Runner};
use crate::launch::{Content, Data, Launch};
use anyhow::anyhow;
use base::Usage;
use base::units::duration;
use device::driver::{DriverError, Timing};
use device::engine::Failure;
use itertools::Itertools;
use model::device::Device;
use model::tuning::Weakness;
use protocol::outputs::{Expected, NUDGED_RUNS};
use protocol::plan::Leeway;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

/// Another order of the same sums may stray further than the few runs that were seen.
const SLACK_FOR_SPREAD: u64 = 4;

pub struct Reference {
    pub launch: Launch,
    /// Each input that is not declared read-only has its output here, by its position.
    outputs: BTreeMap<usize, Output>,
    floors: RefCell<Floors>,
    pub tolerance: f64,
    /// Each input has an entry, by its position.
    pub leeways: Vec<Leeway>,
    /// Whether the original's output has varied, though only within the tolerance.
    pub is_noisy: bool,
    /// About how long its first launch took.
    pub first_ns: u64,
}

/// What the runs on nudged inputs have shown so far.
#[derive(Default)]
struct Floors {
    runs: u64,
    by_input: BTreeMap<usize, Data>,
}

/// What is wrong with the kernel as written, so that nothing can be compared with it.
#[derive(Clone, Debug)]
pub enum Fault {
    /// How a run differed from the first.
    Race(String),
    /// The argument outside whose buffer it wrote.
    Overrun(String),
    Driver(DriverError),
}

impl From<DriverError> for Fault {
    fn from(error: DriverError) -> Self {
        Self::Driver(error)
    }
}

impl Reference {
    pub fn take(runner: &mut Runner, launch: &Launch, tolerance: f64) -> Result<Self, Fault> {
        let ran = runner.run(launch, Launches::ONE, &BTreeMap::new())?;
        if let Some(&input) = ran.overrun.first() {
            return Err(Fault::Overrun(launch.inputs[input].name().into()));
        }
        let mut outputs = BTreeMap::new();
        for (index, before) in launch.memories().filter(|&(index, _)| launch.is_compared(index)) {
            let after = runner.read(launch, index)?;
            let element = &launch.inputs[index].element;
            let data = if after == *before.bytes { before.clone() } else { Data::new(after) };
            let is_float = element.scalar().is_some_and(|scalar| scalar.name == "float");
            // The device's arithmetic is coarser than the host's.
            let device_tolerance = if is_float { tolerance as f32 * 0.99 } else { 0.0 };
            outputs.insert(index, Output { data, device_tolerance, floors: None });
        }
        Ok(Self {
            launch: launch.clone(),
            outputs,
            floors: RefCell::default(),
            tolerance,
            leeways: launch
                .inputs
                .iter()
                .map(|input| Leeway { is_unordered: input.is_appended_to, integer_slack: 0 })
                .collect(),
            is_noisy: false,
            first_ns: runner.connection.clock.rough_ns(ran.timing),
        })
    }

    /// Gives a reference that compares no output. Launches are still held to their buffers' bounds.
    pub fn without_outputs(&self) -> Self {
        Self {
            launch: self.launch.clone(),
            outputs: BTreeMap::new(),
            floors: RefCell::default(),
            leeways: self.leeways.clone(),
            ..*self
        }
    }

    /// Allows the integers that atomics add up to differ slightly, as they do where they hold floats that another build
    /// rounds otherwise. It gives `None` if there are none so large.
    pub fn with_rounded_sums(&self) -> Option<Self> {
        let mut leeways = self.leeways.clone();
        for (index, expected) in self.changed() {
            let input = &self.launch.inputs[index];
            if input.is_summed_atomically {
                let slack = input.element.layout().most_slack(expected, self.tolerance);
                leeways[index].integer_slack = slack.unwrap_or(0);
            }
        }
        (leeways != self.leeways).then(|| Self {
            outputs: self.outputs.clone(),
            leeways,
            ..self.without_outputs()
        })
    }

    /// Fails if a slower launch, which may take as long as `longest`, could have the GPU reset.
    pub fn require_time(
        &self,
        device: &Device,
        watchdog: Option<Duration>,
        longest: Duration,
        slower: &str,
    ) -> Result<(), Usage> {
        let Some(watchdog) = watchdog.filter(|&watchdog| longest > watchdog && !device.is_cpu()) else {
            return Ok(());
        };
        Err(Usage(format!(
            "a launch takes {}, so {slower} could run into the display's watchdog, which resets the GPU after {}. \
             Give a smaller --global, or --watchdog 0 if this GPU has none",
            duration(self.first_ns as f64),
            duration(watchdog.as_nanos() as f64)
        )))
    }

    /// The inputs that the original changes, with what it leaves in them.
    pub fn changed(&self) -> impl Iterator<Item = (usize, Expected<'_>)> {
        self.outputs.iter().filter_map(|(&index, output)| {
            let before = self.launch.inputs[index].data().filter(|before| before.id != output.data.id)?;
            Some((index, Expected { before: &before.bytes, after: &output.data.bytes }))
        })
    }

    /// An input that the original changes, though its source seemed not to write it.
    pub fn unforeseen_change(&self) -> Option<usize> {
        self.changed().map(|(index, _)| index).find(|&index| !self.launch.inputs[index].may_be_written)
    }

    /// How the original's output differs from that of the program's own launch, which changed the `recorded` inputs.
    pub fn difference_from(&self, runner: &mut Runner, recorded: &[(usize, Vec<u8>)]) -> Option<String> {
        self.launch.memories().find_map(|(index, before)| {
            let before = &before.bytes[..];
            let after =
                recorded.iter().find(|(changed, _)| *changed == index).map_or(before, |(_, after)| after);
            let replayed = self.outputs.get(&index).map_or(before, |output| &output.data.bytes);
            self.difference_in(runner, index, Expected { before, after }, replayed)
        })
    }

    fn outputs_with_floors(&self) -> BTreeMap<usize, Output> {
        let floors = self.floors.borrow();
        let with_floors = |(&index, output): (&usize, &Output)| {
            (index, Output { floors: floors.by_input.get(&index).cloned(), ..output.clone() })
        };
        self.outputs.iter().map(with_floors).collect()
    }

    /// It runs the original on nudged inputs for as long as that may explain the difference.
    fn difference_in(
        &self,
        runner: &mut Runner,
        index: usize,
        expected: Expected,
        actual: &[u8],
    ) -> Option<String> {
        let input = &self.launch.inputs[index];
        loop {
            let outputs = self.outputs_with_floors();
            let floors = outputs.get(&index).map_or(&[][..], Output::floors);
            let element = (&input.element, self.leeways[index]);
            let with = |floors: &[u8]| {
                difference(input.name(), element, expected.after, actual, floors, self.tolerance)
            };
            let found = with(floors)?;
            let layout = input.element.layout();
            if !layout.may_be_rounding(expected, actual, self.tolerance) {
                // The first difference may be mere rounding, so one that cannot be is named.
                return with(&layout.highest_floors(expected)).or(Some(found));
            } else if self.floors.borrow().runs >= NUDGED_RUNS {
                return Some(found);
            }
            // A run that fails shows nothing, and the difference stands.
            drop(self.raise_floors(runner));
            runner.release_buffers();
        }
    }

    fn raise_floors(&self, runner: &mut Runner) -> Result<(), DriverError> {
        let mut floors = self.floors.borrow_mut();
        floors.runs += 1;
        let mut random = fastrand::Rng::with_seed(floors.runs);
        let mut launch = self.launch.clone();
        for input in launch.inputs.iter_mut().filter(|input| input.may_be_read && !input.is_out()) {
            if let Content::Memory { data, .. } = &mut input.content
                && let Some(nudged) = input.element.layout().nudged(&data.bytes, &mut random)
            {
                *data = Data::new(nudged);
            }
        }
        runner.release_buffers();
        runner.run(&launch, Launches::ONE, &BTreeMap::new())?;
        for (index, expected) in self.changed() {
            let mut own = floors.by_input.get(&index).map(|floors| floors.bytes.to_vec()).unwrap_or_default();
            launch.inputs[index].element.layout().raise_floors(
                &mut own,
                expected,
                &runner.read(&launch, index)?,
            );
            floors.by_input.insert(index, Data::new(own));
        }
        Ok(())
    }

    /// Launches a candidate, and fails unless its buffers end as the original's do and nothing beside them is written.
    pub fn check(&self, runner: &mut Runner, launch: &Launch, launches: Launches) -> Result<Timing, Failure> {
        let ran = runner.run(launch, launches, &self.outputs_with_floors())?;
        let problem = match ran.overrun.first() {
            Some(&input) => Some(format!("it writes outside {}", launch.inputs[input].name())),
            None => self.difference(runner, launch, &ran)?,
        };
        problem.map_or(Ok(ran.timing), |problem| {
            // A kernel that went wrong may also have overwritten other buffers.
            runner.release_buffers();
            Err(Failure::wrong_result(problem))
        })
    }

    pub fn check_once(&self, runner: &mut Runner, launch: &Launch) -> Result<(), Failure> {
        self.check(runner, launch, Launches::ONE).map(drop)
    }

    fn difference(
        &self,
        runner: &mut Runner,
        launch: &Launch,
        ran: &Ran,
    ) -> Result<Option<String>, DriverError> {
        // All are read first, since a run on nudged inputs lets go of the buffers.
        let actual: Vec<_> = ran.differing.iter().map(|&index| runner.read(launch, index)).try_collect()?;
        let found = ran.differing.iter().zip(actual).find_map(|(&index, actual)| {
            let before = &self.launch.inputs[index].data()?.bytes;
            self.difference_in(
                runner,
                index,
                Expected { before, after: &self.outputs[&index].data.bytes },
                &actual,
            )
        });
        Ok(found.map(|found| format!("its output differs: {found}")))
    }

    /// Runs the original and its twin again, and fails if the output differs from the first time.
    pub fn require_repeatable(&mut self, runner: &mut Runner, runs: usize) -> Result<(), Fault> {
        for launch in [self.launch.clone(), self.launch.twin()].iter().cycle().take(runs) {
            let mut expected = self.outputs_with_floors();
            expected.values_mut().filter(|_| !self.is_noisy).for_each(|output| output.device_tolerance = 0.0);
            let ran = runner.run(launch, Launches::ONE, &expected)?;
            self.allow_for_spread(runner, launch, &ran)?;
            self.difference(runner, launch, &ran)?
                .map_or(Ok(()), |difference| Err(Fault::Race(difference)))?;
            // Padding may hold anything.
            self.is_noisy |= ran.differing.iter().any(|&index| {
                !(launch.inputs[index].element.has_padding() || self.leeways[index].is_unordered)
            });
        }
        Ok(())
    }

    /// Atomics lose no update, so integers that only they change, and that differ slightly, hold sums of rounded floats.
    fn allow_for_spread(
        &mut self,
        runner: &mut Runner,
        launch: &Launch,
        ran: &Ran,
    ) -> Result<(), DriverError> {
        for &index in ran.differing.iter().filter(|&&index| launch.inputs[index].is_summed_atomically) {
            let again = runner.read(launch, index)?;
            let layout = launch.inputs[index].element.layout();
            let expected = self.changed().find(|&(own, _)| own == index);
            let spread =
                expected.and_then(|(_, expected)| layout.slight_spread(expected, &again, self.tolerance));
            let slack = &mut self.leeways[index].integer_slack;
            *slack = (*slack).max(SLACK_FOR_SPREAD * spread.unwrap_or(0));
        }
        Ok(())
    }

    /// Why the output in an input would match almost any mistake, if it would.
    pub fn weakness(&self, input: usize) -> Option<Weakness> {
        let (_, output) = self.changed().find(|&(index, _)| index == input)?;
        difference::weakness(&self.launch.inputs[input].element, output)
    }
}

/// Explains a driver error that the original kernel ran into, with its most likely cause.
pub fn original_failed(error: DriverError) -> anyhow::Error {
    const OUT_OF_BOUNDS: &str = "It probably reads or writes outside a buffer: check each SIZE (in \
                                 bytes) against --global, and give indices as random:SIZE:LO..HI";
    match &error {
        DriverError::TimedOut { phase, seconds } if phase == "launch" => anyhow!(
            "the kernel as written did not end in {seconds} s. Check its loops and the arguments that bound \
             them; if it is only slow, raise --timeout"
        ),
        // On a CPU, a kernel that writes out of bounds may crash a later build, so any phase counts.
        DriverError::Crashed { .. } => anyhow!("the kernel as written crashed: {error}. {OUT_OF_BOUNDS}"),
        DriverError::Refused { call, .. } if call == "clEnqueueNDRangeKernel" => anyhow!(
            "the driver would not launch the kernel as written: {error}. Try a smaller --local or --global, or \
             less local memory"
        ),
        DriverError::Refused { call, .. } if call == "clSetKernelArg" || call == "clCreateBuffer" => {
            anyhow!("the driver would not take an argument: {error}. Check the size of each --arg")
        }
        DriverError::Refused { .. } => anyhow!("the kernel as written failed: {error}. {OUT_OF_BOUNDS}"),
        _ => anyhow!("the kernel as written could not be run: {error}"),
    }
}
