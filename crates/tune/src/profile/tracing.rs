//! Runs the instrumented kernel to survey the whole launch, and again to record a sample of it.

use super::instrument::{Control, TouchMap, instrumented};
use super::sample::{MOST_SURVEYED, MOST_TRACED, Plan, Sample};
use super::subject::Subject;
use crate::launch::run::{Reference, Runner};
use crate::launch::{Content, Launch};
use base::units::Bytes;
use device::driver::{Access, Argument, DriverError, MemoryId};
use device::engine::Failure;
use itertools::Itertools;
use model::profile::SECTOR_BYTES;
use std::collections::HashMap;
use std::ops::Range;

/// A trace is planned to have at most so many events, and has room for twice as many.
const MOST_EVENTS: u64 = 1 << 20;
const EVENT_WORDS: usize = 5;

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
    /// The key is the position of an input.
    pub footprints: HashMap<usize, Footprint>,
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

struct Tracer<'a> {
    runner: &'a mut Runner,
    /// What each run's output is held to.
    reference: &'a Reference,
    launch: Launch,
    control: Control,
}

pub fn trace(runner: &mut Runner, reference: &Reference, subject: &Subject) -> Result<Trace, Failure> {
    let control = Control::of(subject);
    let map = TouchMap::of(subject.launch);
    let launch = instrumented(subject, &control, &map);
    runner.compile(&launch)?;
    let mut tracer = Tracer { runner, reference, launch, control };
    let group_size = tracer.group_size()?;
    let global = padded(&subject.launch.global.0);
    let surveyed = Sample::of([0, 1, 2].map(|dimension| global[dimension].div_ceil(group_size[dimension])));
    let (survey, touched) = tracer.survey(&surveyed, &map)?;
    let Control { sites, sizes, counts, .. } = tracer.control;
    let counts = (0..surveyed.groups.len())
        .map(|slot| survey[counts + slot * sites..][..sites].to_vec())
        .collect_vec();
    let slots = surveyed.slots();
    let executions =
        |site: usize| counts.iter().zip(&slots).map(|(each, slot)| f64::from(each[site]) * slot.2).sum();
    let plan = |groups| Plan::within(groups, MOST_EVENTS, &surveyed, &counts, group_size.iter().product());
    let sample = tracer.record(plan(MOST_TRACED))?;
    let close_up = sample.plan.is_thinned().then(|| tracer.record(plan(1))).transpose()?;
    Ok(Trace {
        group_size,
        sizes: survey[sizes..][..sites].into(),
        executions: (0..sites).map(executions).collect(),
        footprints: footprints(&map, &touched),
        sample,
        close_up,
    })
}

fn padded(extent: &[u64]) -> [u64; 3] {
    [0, 1, 2].map(|dimension| extent.get(dimension).copied().unwrap_or(1))
}

fn long(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

impl Tracer<'_> {
    /// The one that is given, or else the one that the driver chooses.
    fn group_size(&mut self) -> Result<[u64; 3], Failure> {
        if let Some(local) = &self.launch.local {
            return Ok(padded(&local.0));
        }
        let control = self.run(self.settings(&Sample::empty()), None, None)?;
        Ok([0, 1, 2].map(|dimension| control[Control::GROUP_SIZE + dimension].max(1).into()))
    }

    fn settings(&self, sample: &Sample) -> Vec<u32> {
        let mut words = vec![0; self.control.words];
        let groups = sample.slots().into_iter().map(|(group, ..)| group as u32);
        let groups = groups.pad_using(MOST_SURVEYED, |_| u32::MAX);
        words.splice(Control::GROUPS..Control::GROUPS + MOST_SURVEYED, groups);
        words
    }

    /// Gives `control` and the maps.
    fn survey(&mut self, sample: &Sample, map: &TouchMap) -> Result<(Vec<u32>, Vec<u32>), Failure> {
        let mut settings = self.settings(sample);
        settings[Control::IS_SURVEY] = 1;
        let touched = self.zeroed(2 * map.words)?;
        let control = self.run(settings, None, Some(touched))?;
        Ok((control, self.take(touched, 2 * map.words)?))
    }

    fn record(&mut self, plan: Plan) -> Result<Recorded, Failure> {
        let capacity = 2 * MOST_EVENTS as usize;
        let mut settings = self.settings(&plan.sample);
        settings[Control::CAPACITY] = capacity as u32;
        settings[self.control.masks..][..plan.masks.len()].copy_from_slice(&plan.masks);
        let events = self.zeroed(EVENT_WORDS * capacity)?;
        let control = self.run(settings, Some(events), None)?;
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
        self.reference.check_once(self.runner, &self.launch)?;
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
    let bits_per_sector = (SECTOR_BYTES / map.grain).max(1) as u32;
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
