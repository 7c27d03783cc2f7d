//! Runs the instrumented kernel for a census of the whole launch, a survey of a sample, and a trace of a part of that.

use super::census::{BIN_WORDS, BINS, Census};
use super::instrument::{Control, Pass, Savings, TouchMap, instrumented};
use super::sample::{MOST_SURVEYED, MOST_TRACED, Plan, Sample};
use super::subject::Subject;
use crate::launch::run::{Reference, Runner};
use crate::launch::{Content, Launch, Optimizer};
use base::units::Bytes;
use device::driver::{Access, Argument, DriverError, MemoryId};
use device::engine::Failure;
use itertools::Itertools;
use model::gpu::SECTOR;
use model::profile::MemoryOperation;
use model::tuning::Requirement;
use std::collections::HashMap;
use std::ops::Range;

/// A trace is planned to have at most so many events, and has room for twice as many.
const MOST_EVENTS: u64 = 1 << 20;
const EVENT_WORDS: usize = 5;
/// On a GPU, a longer launch is traced with [`Savings`]. It is far from any bandwidth that its marks could show.
const LONG_LAUNCH_NS: u64 = 30_000_000;

/// One work-item making one access.
#[derive(Clone, Copy)]
pub struct Event {
    pub site: u16,
    pub caller: u16,
    pub slot: u16,
    pub lane: u32,
    pub turn: u32,
    pub address: u64,
}

/// The whole launch touches this much of one buffer.
#[derive(Clone, Copy, Default)]
pub struct Footprint {
    pub touched: Bytes,
    /// What is read, and what is written.
    pub moved: Bytes,
    /// The whole of each sector that is touched.
    pub fetched: Bytes,
}

pub struct Trace {
    pub group_size: [u64; 3],
    /// Each access has its size here, or 0 if no work-item of the launch made it.
    pub sizes: Vec<u32>,
    /// The whole launch makes each access this often.
    pub executions: Vec<f64>,
    pub census: Census,
    /// Each surveyed work-item has its loop iterations here, with how many work-items it stands for.
    pub iterations: Vec<(u32, f64)>,
    /// The key is the position of an input. A long launch has none.
    pub footprints: Option<HashMap<usize, Footprint>>,
    pub sample: Recorded,
    /// If the sample's loops are thinned, one work-group with more of its rounds. It shows what a group uses again.
    pub close_up: Option<Recorded>,
}

pub struct Recorded {
    pub plan: Plan,
    /// Each slot has the addresses of each region.
    pub ranges: Vec<Vec<Range<u64>>>,
    pub events: Vec<Event>,
}

impl Trace {
    pub fn work_items_per_group(&self) -> u64 {
        self.group_size.iter().product()
    }

    pub fn groups(&self) -> u64 {
        self.sample.plan.sample.all_groups
    }

    pub fn region_bytes(&self, region: usize) -> Option<u64> {
        let range = self.sample.ranges.iter().map(|slot| &slot[region]).find(|range| !range.is_empty())?;
        Some(range.end - range.start)
    }

    /// Whether some iterations of the long loops are in no trace.
    pub fn is_thinned(&self) -> bool {
        self.close_up.as_ref().unwrap_or(&self.sample).plan.is_thinned()
    }
}

struct Tracer<'a> {
    runner: &'a mut Runner,
    launch: Launch,
    control: Control,
}

/// Each run in which all work-groups take part is held to the reference's output.
pub fn trace(
    runner: &mut Runner,
    reference: &Reference,
    subject: &Subject,
    optimizer: Optimizer,
) -> Result<Trace, Failure> {
    let control = Control::of(subject);
    let map = TouchMap::of(subject.launch);
    let is_long = reference.first_ns > LONG_LAUNCH_NS && !runner.connection.found.device.is_cpu();
    let savings = Savings { skips_marks: is_long, skips_groups: is_long && has_separate_groups(subject) };
    let mut launch = instrumented(subject, &control, &map, savings);
    launch.optimizer = optimizer;
    runner.compile(&launch)?;
    let Control { sites, sizes, witnesses, counts, .. } = control;
    let mut tracer = Tracer { runner, launch, control };

    let bins = tracer.zeroed(BIN_WORDS * BINS)?;
    let touched = (!savings.skips_marks).then(|| tracer.zeroed(2 * map.words)).transpose()?;
    let settings = tracer.settings(Pass::Census, &Sample::default());
    let found = tracer.run(reference, settings, Some(bins), touched)?;
    let touched = touched.map(|touched| tracer.take(touched, 2 * map.words)).transpose()?;
    let group_size = [0, 1, 2].map(|dimension| u64::from(found[Control::GROUP_SIZE + dimension].max(1)));
    let lanes: u64 = group_size.iter().product();
    let global = padded(&subject.launch.global.0);
    let groups = [0, 1, 2].map(|dimension| global[dimension].div_ceil(group_size[dimension]));
    let census = Census::of(&tracer.take(bins, BIN_WORDS * BINS)?, groups.iter().product(), lanes);
    let sizes = found[sizes..][..sites].to_vec();
    let witnesses = found[witnesses..][..sites].iter().map(|&group| group.into()).collect_vec();

    let unchecked = reference.without_outputs();
    let reference = if savings.skips_groups { &unchecked } else { reference };
    let surveyed = Sample::of(groups, &census.heavy_groups, &witnesses);
    let slots = surveyed.slots();
    let mut settings = tracer.settings(Pass::Survey, &surveyed);
    settings[Control::CAPACITY] = lanes as u32;
    let iterations = tracer.zeroed(slots.len() * lanes as usize)?;
    let survey = tracer.run(reference, settings, Some(iterations), None)?;
    let iterations = tracer.take(iterations, slots.len() * lanes as usize)?;
    let weights = slots.iter().flat_map(|slot| std::iter::repeat_n(slot.2, lanes as usize));
    let counts = (0..slots.len()).map(|slot| survey[counts + slot * sites..][..sites].to_vec()).collect_vec();
    let executions =
        |site: usize| counts.iter().zip(&slots).map(|(each, slot)| f64::from(each[site]) * slot.2).sum();

    let plan = |groups| Plan::within(groups, MOST_EVENTS, &surveyed, &counts, lanes);
    let sample = tracer.record(reference, plan(MOST_TRACED))?;
    let wants_close_up = sample.plan.is_thinned() && sample.plan.sample.groups.len() > 1;
    let close_up = wants_close_up.then(|| tracer.record(reference, plan(1))).transpose()?;
    Ok(Trace {
        group_size,
        sizes,
        executions: (0..sites).map(executions).collect(),
        census,
        iterations: iterations.into_iter().zip(weights).collect(),
        footprints: touched.map(|touched| footprints(&map, &touched)),
        sample,
        close_up,
    })
}

/// Whether a work-group does the same when the others do not run.
pub fn has_separate_groups(subject: &Subject) -> bool {
    let mut atomics = subject.sites.iter().filter(|site| site.operations == [MemoryOperation::Atomic]);
    subject.syntax.require(Requirement::NoWaiting).is_ok() && !atomics.any(|site| site.node.is_used())
}

fn padded(extent: &[u64]) -> [u64; 3] {
    [0, 1, 2].map(|dimension| extent.get(dimension).copied().unwrap_or(1))
}

fn long(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

impl Tracer<'_> {
    fn settings(&self, pass: Pass, sample: &Sample) -> Vec<u32> {
        let mut words = vec![0; self.control.words];
        words[Control::PASS] = pass as u32;
        let groups = sample.slots().into_iter().map(|(group, ..)| group as u32);
        let groups = groups.pad_using(MOST_SURVEYED, |_| u32::MAX);
        words.splice(Control::GROUPS..Control::GROUPS + MOST_SURVEYED, groups);
        words
    }

    fn record(&mut self, reference: &Reference, plan: Plan) -> Result<Recorded, Failure> {
        let capacity = 2 * MOST_EVENTS as usize;
        let mut settings = self.settings(Pass::Trace, &plan.sample);
        settings[Control::CAPACITY] = capacity as u32;
        settings[self.control.masks..][..plan.masks.len()].copy_from_slice(&plan.masks);
        let events = self.zeroed(EVENT_WORDS * capacity)?;
        let control = self.run(reference, settings, Some(events), None)?;
        let count = control[Control::CURSOR] as usize;
        if count > capacity {
            return Err(Failure::unsupported(format!(
                "even a sample has over {capacity} accesses that no loop repeats. Give a smaller --local"
            )));
        }
        let event = |&[site, item, turn, low, high]: &[u32; EVENT_WORDS]| Event {
            site: (site >> 16) as u16,
            caller: site as u16,
            slot: (item >> 24) as u16,
            lane: item & 0xff_ffff,
            turn,
            address: long(low, high),
        };
        let events = self.take(events, EVENT_WORDS * count)?.as_chunks().0.iter().map(event).collect();
        let Control { variables, ranges, .. } = self.control;
        let range = |slot: usize, variable: usize| {
            let words = &control[ranges + 4 * (slot * variables + variable)..];
            let start = long(words[0], words[1]);
            start..start.saturating_add(long(words[2], words[3]))
        };
        let of_slot = |slot| (0..variables).map(|variable| range(slot, variable)).collect();
        Ok(Recorded { ranges: (0..plan.sample.groups.len()).map(of_slot).collect(), plan, events })
    }

    fn run(
        &mut self,
        reference: &Reference,
        settings: Vec<u32>,
        events: Option<MemoryId>,
        touched: Option<MemoryId>,
    ) -> Result<Vec<u32>, Failure> {
        let bytes = settings.iter().flat_map(|word| word.to_ne_bytes()).collect_vec();
        let control = self.runner.connection.ask(|worker| worker.buffer_with(&bytes, Access::ReadWrite))?;
        let first = self.launch.inputs.len() - 3;
        for (input, buffer) in self.launch.inputs[first..].iter_mut().zip([Some(control), events, touched]) {
            // What a run does not use still needs a buffer, since some drivers take no null.
            input.content = Content::Argument(Argument::Memory(buffer.unwrap_or(control)));
        }
        reference.check_once(self.runner, &self.launch)?;
        Ok(self.take(control, settings.len())?)
    }

    fn zeroed(&mut self, words: usize) -> Result<MemoryId, DriverError> {
        let bytes = Bytes(4 * words.max(1) as u64);
        self.runner.connection.ask(|worker| worker.zeroed_buffer(bytes))
    }

    fn take(&mut self, buffer: MemoryId, words: usize) -> Result<Vec<u32>, DriverError> {
        self.runner.connection.ask(|worker| {
            let read = worker.read_words(buffer, words as u64)?;
            worker.release(buffer).map(|()| read)
        })
    }
}

fn footprints(map: &TouchMap, touched: &[u32]) -> HashMap<usize, Footprint> {
    let (read, written) = touched.split_at(map.words);
    let bits_per_sector = (SECTOR.0 / map.grain).max(1) as u32;
    let sector_mask = u32::MAX >> (32 - bits_per_sector);
    let footprint = |words: &Range<usize>| {
        let mut footprint = Footprint::default();
        for (read, written) in read[words.clone()].iter().zip(&written[words.clone()]) {
            let either = read | written;
            let sectors =
                (0..32).step_by(bits_per_sector as usize).filter(|bit| either >> bit & sector_mask != 0);
            footprint.touched.0 += map.grain * u64::from(either.count_ones());
            footprint.moved.0 += map.grain * u64::from(read.count_ones() + written.count_ones());
            footprint.fetched.0 += map.grain * u64::from(bits_per_sector) * sectors.count() as u64;
        }
        footprint
    };
    map.buffers.iter().map(|(input, words)| (*input, footprint(words))).collect()
}
