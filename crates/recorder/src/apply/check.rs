//! Checks a replacement: the program's own launch is made as it asked, and the replacement runs on copies.
//!
//! The program's memory is only read, so nothing has to be put back. The launch waits for the verdict.

use super::fit::reaches_another;
use super::{Ready, callbacks, compare, nudge};
use crate::arguments::{Kept, Memory, Value, places};
use crate::chain::{Chain, Extent};
use crate::cl::{Enqueue, OwnEvent, Waits};
use crate::guard::{contained, guarded};
use crate::launches::Launch;
use crate::owned::{OwnKernel, OwnMemory};
use crate::sizes::Sizes;
use crate::state;
use opencl_sys::{CL_FLOAT, CL_HALF_FLOAT};
use protocol::outputs::{Element, Expected, NUDGED_RUNS};
use protocol::plan::{Number, Takes, TunedKernel, check_ns};
use protocol::refusal::Passed;
use std::cell::Cell;

/// After a difference, the original runs so many more times, to show whether it matches itself.
const REPEATED_RUNS: usize = 3;
/// An output that differs in some bit is read, which costs so many times what the rest of a check does.
const COST_OF_READING: u64 = 8;

pub enum Verdict {
    Same,
    Differs(String),
    Unknown(Passed),
}

/// Some of the program's memory, with the positions of the arguments that reach it and where each starts in it.
struct Region {
    memory: Memory,
    arguments: Vec<(usize, usize)>,
}

struct Check<'a> {
    launch: &'a Launch<'a>,
    tuned: &'a TunedKernel,
    values: &'a [Value],
    written: Vec<Region>,
    only_read: Vec<Region>,
    /// Each written region has a copy here, from before the launch.
    saved: Vec<OwnMemory>,
    /// What it has cost beyond [`check_ns`], because some bits differed.
    extra_ns: Cell<u64>,
}

type Outputs = Vec<Vec<u8>>;

/// Gives the event of the program's launch, which `enqueue` makes. After an error, that is still to be made.
pub fn launch(launch: &Launch, ready: &Ready, enqueue: impl Enqueue) -> Result<(OwnEvent, Verdict), Passed> {
    let mut chain = Chain::new(launch.queue);
    let started = guarded(|| {
        let check = Check::start(launch, ready.loan.twins.tuned, ready.loan.values(), &mut chain)?;
        let trial =
            check.run_on_copies(&mut chain, ready.loan.kernel(), ready.fit.sizes(), &[], launch.waits)?;
        Some((check, trial))
    });
    let (check, trial) = started.ok_or(Passed::NotCompared)?;
    chain.push(launch.waits, enqueue).map_err(|_| Passed::NotCompared)?;
    let event = chain.last().cloned().expect("a launch has been added");
    let verdict = contained(|| check.verdict(chain, &trial, ready));
    ready.loan.twins.schedule.lock().note_extra_cost(check.extra_ns.get());
    Ok((event, verdict.unwrap_or(Verdict::Unknown(Passed::NotCompared))))
}

impl<'a> Check<'a> {
    /// `None` if the device has no room, or if copies would not share memory as the arguments do.
    fn start(
        launch: &'a Launch,
        tuned: &'a TunedKernel,
        values: &'a [Value],
        chain: &mut Chain,
    ) -> Option<Self> {
        let is_written =
            |region: &Region| region.arguments.iter().any(|&(at, _)| tuned.parameters[at].takes.is_written());
        let (written, only_read): (Vec<_>, _) = regions(values).partition(is_written);
        let mut saved = Vec::new();
        for region in &written {
            if matches!(region.arguments[..], [(only, _)] if reaches_another(values, only)) {
                return None;
            }
            let (own, start) = chain.whole(region.memory);
            let copy = saved.push_mut(region.new_like(chain)?);
            chain.copy(own, copy.0, [start, 0], region.extent(), launch.waits).ok()?;
        }
        Some(Self { launch, tuned, values, written, only_read, saved, extra_ns: Cell::new(0) })
    }

    /// Launches a kernel on new copies of the written regions, and gives those. `others` hold some regions' data, by the
    /// position of their first argument.
    fn run_on_copies(
        &self,
        chain: &mut Chain,
        kernel: &OwnKernel,
        sizes: Sizes,
        others: &[(usize, OwnMemory)],
        waits: Waits,
    ) -> Option<Vec<OwnMemory>> {
        let other =
            |region: &Region| others.iter().find(|(at, _)| *at == region.arguments[0].0).map(|(_, own)| own);
        let mut copies = Vec::new();
        let mut parts = Vec::new();
        for (region, saved) in self.written.iter().zip(&self.saved) {
            let copy = copies.push_mut(region.new_like(chain)?);
            chain.copy(other(region).unwrap_or(saved).0, copy.0, [0, 0], region.extent(), waits).ok()?;
            parts.extend(region.pass(copy, kernel, self.values)?);
        }
        for (region, other) in self.only_read.iter().filter_map(|region| Some((region, other(region)?))) {
            parts.extend(region.pass(other, kernel, self.values)?);
        }
        chain.push(waits, self.launch.queue.launch_of(kernel.0, sizes)).ok()?;
        Some(copies)
    }

    /// `chain` has both launches in it.
    fn verdict(&self, mut chain: Chain, trial: &[OwnMemory], ready: &Ready) -> Option<Verdict> {
        let own = self.written.iter().map(|region| region.memory);
        let pairs = Vec::from_iter(own.zip(self.copies(trial)));
        let enqueued = ready
            .loan
            .new_comparing_kernel()
            .and_then(|kernel| compare::enqueue(&mut chain, &kernel, &pairs));
        let differs = self.read(chain, [].into_iter())?.pop().filter(|_| enqueued.is_some())?;
        let mut expected = vec![Vec::new(); pairs.len()];
        let mut actual = expected.clone();
        for (at, &(own, copy)) in pairs.iter().enumerate().filter(|&(at, _)| differs[at] != 0) {
            self.add_cost(COST_OF_READING * check_ns(own.bytes));
            [expected[at], actual[at]] =
                self.read(Chain::new(self.launch.queue), [own, copy].into_iter())?.try_into().ok()?;
        }
        let mut floors = vec![Vec::new(); self.values.len()];
        if self.differences(&expected, &actual, &floors).is_empty() {
            return Some(Verdict::Same);
        }
        let actual = self.read(Chain::new(self.launch.queue), self.copies(trial))?;
        // Another kernel may have stored to the program's buffers meanwhile, so the original runs on copies too.
        let before = self.read(Chain::new(self.launch.queue), self.copies(&self.saved))?;
        let expected = self.original_on_copies()?;
        for run in 0.. {
            let Some((_, how)) = self.differences(&expected, &actual, &floors).into_iter().next() else {
                break;
            };
            let may_be_rounding =
                self.arguments([&before, &expected, &actual]).all(|(_, element, [before, after, actual])| {
                    element.may_be_rounding(Expected { before, after }, actual, self.tuned.tolerance)
                });
            let may_nudge = run < NUDGED_RUNS && may_be_rounding;
            let Some(moved) = may_nudge.then(|| self.original_on_nudged_inputs(ready, run)).flatten() else {
                let varies = self.varies_wherever_it_differs(&expected, &actual, &floors)?;
                return Some(if varies { Verdict::Unknown(Passed::Varies) } else { Verdict::Differs(how) });
            };
            for (at, element, [before, after, moved]) in self.arguments([&before, &expected, &moved]) {
                element.raise_floors(&mut floors[at], Expected { before, after }, moved);
            }
        }
        Some(Verdict::Same)
    }

    /// Whether the original's own runs differ in each argument in which the replacement does. Atomics leave an order open.
    fn varies_wherever_it_differs(
        &self,
        expected: &Outputs,
        actual: &Outputs,
        floors: &[Vec<u8>],
    ) -> Option<bool> {
        let mut unexplained = self.differences(expected, actual, floors);
        for _ in 0..REPEATED_RUNS {
            let again = self.original_on_copies()?;
            for (varying, _) in self.differences(expected, &again, floors) {
                unexplained.retain(|(at, _)| *at != varying);
            }
        }
        Some(unexplained.is_empty())
    }

    /// The program's own kernel may be in use on another thread, so this makes one more. `chain` fills the `others`.
    fn original_with(&self, mut chain: Chain, others: &[(usize, OwnMemory)]) -> Option<Outputs> {
        let program = state::lock().kernels.get(&self.launch.kernel.handle)?.program.clone()?;
        let original = program.0.new_kernel(&self.tuned.name)?;
        self.values.iter().enumerate().try_for_each(|(at, value)| original.set(at, value))?;
        let copies = self.run_on_copies(&mut chain, &original, self.launch.sizes, others, Waits::NONE)?;
        self.read(chain, self.copies(&copies))
    }

    fn original_on_copies(&self) -> Option<Outputs> {
        self.original_with(Chain::new(self.launch.queue), &[])
    }

    fn original_on_nudged_inputs(&self, ready: &Ready, seed: u64) -> Option<Outputs> {
        let kernel = ready.loan.new_nudging_kernel()?;
        let mut chain = Chain::new(self.launch.queue);
        let mut buffers = Vec::new();
        let before = self.written.iter().zip(self.copies(&self.saved));
        for (region, memory) in before.chain(self.only_read.iter().map(|region| (region, region.memory))) {
            let (at, _) = region.arguments[0];
            let element = element_of(&self.tuned.parameters[at].takes, &memory);
            if memory.image.is_none() && element.has_floats() {
                self.add_cost(check_ns(memory.bytes));
                buffers.push((at, nudge::enqueue(&mut chain, &kernel, memory, &element, seed)?));
            }
        }
        self.original_with(chain, &buffers)
    }

    fn add_cost(&self, ns: u64) {
        self.extra_ns.set(self.extra_ns.get() + ns);
    }

    /// Describes copies of the written regions as arguments.
    fn copies(&self, copies: &[OwnMemory]) -> impl Iterator<Item = Memory> {
        self.written.iter().zip(copies).map(|(region, copy)| Memory {
            handle: copy.0.handle,
            root: copy.0.handle,
            start: 0,
            ..region.memory
        })
    }

    fn read(&self, mut chain: Chain, mut memories: impl Iterator<Item = Memory>) -> Option<Outputs> {
        let enqueued = memories.try_for_each(|memory| chain.read_argument(memory, Waits::NONE));
        chain.queue.flush();
        let ended = callbacks::wait_for(chain.last()?)?;
        chain.finish(ended).ok().filter(|_| enqueued.is_ok())
    }

    /// Gives each written argument's position and element, and its part of each of these outputs.
    fn arguments<'o, const N: usize>(
        &self,
        outputs: [&'o Outputs; N],
    ) -> impl Iterator<Item = (usize, Element, [&'o [u8]; N])> {
        let all = self
            .written
            .iter()
            .enumerate()
            .flat_map(|(index, region)| region.arguments.iter().map(move |&own| (index, own)));
        all.filter_map(move |(index, (at, start))| {
            let takes = &self.tuned.parameters[at].takes;
            let was_read = outputs.iter().all(|all| !all[index].is_empty());
            let memory = self.values[at].memory().filter(|_| takes.is_written() && was_read)?;
            Some((at, element_of(takes, memory), outputs.map(|all| &all[index][start..][..memory.bytes])))
        })
    }

    /// Gives the position of each argument that differs, and how. Each argument has its floors at its position.
    fn differences(&self, expected: &Outputs, actual: &Outputs, floors: &[Vec<u8>]) -> Vec<(usize, String)> {
        let all = self.arguments([expected, actual]).filter_map(|(at, element, [expected, actual])| {
            let first = element.mismatches(expected, actual, &floors[at], self.tuned.tolerance).next()?;
            let place = format!("{}[{}]", self.tuned.parameters[at].name, first.element);
            let number = element.numbers()[first.number];
            let show = |value: f64| {
                if number.bytes < 8 { format!("{:?}", value as f32) } else { format!("{value:?}") }
            };
            let how = match number.float(first.actual).zip(number.float(first.expected)) {
                Some((actual, expected)) => format!("{place} is {} and not {}", show(actual), show(expected)),
                None => format!("{place} differs"),
            };
            Some((at, how))
        });
        all.collect()
    }
}

/// An image's elements are its channels.
fn element_of(takes: &Takes, memory: &Memory) -> Element {
    let float = |bytes| Element::new(bytes, vec![Number { offset: 0, bytes, is_float: true }]);
    match (takes, memory.image.map(|image| image.format[1])) {
        (_, Some(CL_HALF_FLOAT)) => float(2),
        (_, Some(CL_FLOAT)) => float(4),
        (Takes::Buffer { element_bytes, numbers, leeway, .. }, None) if !numbers.is_empty() => {
            Element::new(*element_bytes, numbers.clone()).with_leeway(*leeway)
        }
        _ => Element::new(1, Vec::new()),
    }
}

fn regions(values: &[Value]) -> impl Iterator<Item = Region> {
    let places = places(values);
    let region = |(owner, place): &(usize, Kept)| {
        let Kept::Own(memory) = *place else { return None };
        let within = places.iter().filter_map(|(at, place)| match *place {
            Kept::Within(other, start) if other == *owner => Some((*at, start)),
            _ => None,
        });
        Some(Region { memory, arguments: [(*owner, 0)].into_iter().chain(within).collect() })
    };
    Vec::from_iter(places.iter().filter_map(region)).into_iter()
}

impl Region {
    fn extent(&self) -> Extent {
        self.memory.image.map_or(Extent::Bytes(self.memory.bytes), |image| Extent::Texels(image.size))
    }

    fn new_like(&self, chain: &Chain) -> Option<OwnMemory> {
        match self.memory.image {
            Some(image) => chain.queue.new_image(chain.whole(self.memory).0, image),
            None => chain.queue.new_buffer(self.memory.bytes),
        }
    }

    /// Passes a copy for each of its arguments. The sub-buffers that it gives have to live until the launch is made.
    fn pass(&self, copy: &OwnMemory, kernel: &OwnKernel, values: &[Value]) -> Option<Vec<OwnMemory>> {
        let mut parts = Vec::new();
        for &(at, start) in &self.arguments {
            let own =
                if start == 0 { copy } else { parts.push_mut(copy.part(start, values[at].memory()?.bytes)?) };
            kernel.set_memory(at, own)?;
        }
        Some(parts)
    }
}
