//! Sorts a trace into requests, and adds those up for each access.

use super::merging::merged_bytes;
use super::request::{self, Lane, Move};
use super::sample::{RUN_LENGTH, Role};
use super::subject::Subject;
use super::tracing::{Event, Footprint, Recorded, Trace};
use crate::launch::Data;
use base::units::Bytes;
use itertools::Itertools;
use model::gpu::{Channels, Gpu};
use model::profile::{Counts, MemoryOperation, Space, Stride, Totals};
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

/// A stride is named if this share of all neighbours have it.
const USUAL_SHARE: f64 = 0.45;

/// One access, as reached through one of the kernel's calls and for one variable.
pub struct Row {
    pub site: usize,
    pub caller: usize,
    /// `None` for a variable that is known from the source alone.
    pub region: Option<usize>,
    pub variable: String,
    pub space: Space,
    pub counts: Counts,
    /// The traced work-groups reach this far into the variable.
    pub reach: Bytes,
    /// Whether it is a `__constant` array that the GPU reads one address at a time.
    pub is_serial_table: bool,
}

/// An event, sorted by its fields.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Visit {
    row: (u16, u16, Option<u16>),
    slot: u16,
    wave: u32,
    turn: u32,
    lane: u32,
    offset: u64,
}

/// Gives the rows, and the accesses that went outside every variable.
pub fn rows(subject: &Subject, trace: &Trace, gpu: &Gpu) -> (Vec<Row>, BTreeSet<usize>) {
    let (mut visits, strays) = located(subject, &trace.sample, gpu);
    visits.sort_unstable();
    let slots = trace.sample.plan.sample.slots();
    let mut recorded = vec![0.0; subject.sites.len()];
    for event in &trace.sample.events {
        recorded[usize::from(event.site)] += slots[usize::from(event.slot)].2;
    }
    let mut rows = Vec::new();
    for visits in visits.chunk_by(|a, b| a.row == b.row) {
        let (site, caller, region) = visits[0].row;
        let site = usize::from(site);
        let region = region.map(usize::from);
        let found = region.map(|region| &subject.regions[region]);
        let space = found.map(|region| region.space).or(subject.sites[site].space).unwrap_or(Space::Private);
        let size = Bytes(trace.sizes[site].max(1).into());
        let stores =
            space == Space::Global && subject.sites[site].operations.contains(&MemoryOperation::Store);
        let is_store = subject.sites[site].operations == [MemoryOperation::Store];
        let merged = match space {
            Space::Local => merged_bytes(&subject.sites[site], &subject.sites, size.0),
            _ => size.0,
        };
        let tally = Tally { visits, slots: &slots, gpu, space, size, merged, is_store };
        rows.push(Row {
            site,
            caller: caller.into(),
            region,
            variable: found.map_or(subject.name_in_source(&subject.sites[site], caller.into()), |region| {
                region.variable.name().into()
            }),
            space,
            counts: tally.counts(trace.executions[site] / recorded[site], stores),
            reach: Bytes(visits.iter().map(|visit| visit.offset).max().unwrap_or(0).saturating_add(size.0)),
            is_serial_table: gpu.has_serial_tables
                && space == Space::Constant
                && found.is_none_or(|region| region.buffer.is_none()),
        });
    }
    note_reuse(subject, &visits, &mut rows);
    if let Some(close_up) = &trace.close_up {
        note_reuse(subject, &located(subject, close_up, gpu).0, &mut rows);
    }
    (rows, strays)
}

/// Where the touched bytes were not marked, a buffer counts as touched as far as its requests could go.
pub fn footprints(subject: &Subject, trace: &Trace, rows: &[Row]) -> HashMap<usize, Footprint> {
    let at_most = |(input, data): (usize, &Data)| {
        let own = rows
            .iter()
            .filter(|row| row.region.and_then(|region| subject.regions[region].buffer) == Some(input));
        let bytes = |is_load: bool| {
            let does_it = |row: &&Row| {
                subject.sites[row.site]
                    .operations
                    .iter()
                    .any(|&each| (each == MemoryOperation::Load) == is_load)
            };
            (own.clone().filter(does_it).map(|row| row.counts.totals.used_bytes).sum::<f64>() as u64)
                .min(data.size().0)
        };
        let [read, written] = [true, false].map(bytes);
        let touched = Bytes((read + written).min(data.size().0));
        (input, Footprint { touched, moved: Bytes(read + written), fetched: touched })
    };
    let buffers = subject.launch.memories().filter(|&(input, _)| subject.launch.inputs[input].is_buffer());
    trace.footprints.clone().unwrap_or_else(|| buffers.map(at_most).collect())
}

fn located(subject: &Subject, recorded: &Recorded, gpu: &Gpu) -> (Vec<Visit>, BTreeSet<usize>) {
    let own_regions = subject.sites.iter().map(|site| subject.region_of(site.roots.only()?)).collect_vec();
    let mut strays = BTreeSet::new();
    let mut visits = Vec::with_capacity(recorded.events.len());
    for event in &recorded.events {
        let site = usize::from(event.site);
        match locate(subject, &recorded.ranges[usize::from(event.slot)], event, own_regions[site]) {
            Some((region, offset)) => visits.push(Visit {
                row: (event.site, event.caller, region.map(|region| region as u16)),
                slot: event.slot,
                wave: event.lane / gpu.wave_lanes,
                turn: event.turn,
                lane: event.lane % gpu.wave_lanes,
                offset,
            }),
            None => drop(strays.insert(site)),
        }
    }
    (visits, strays)
}

/// The region that an event is in, and its offset there. `None` if it should be in one, and is not.
fn locate(
    subject: &Subject,
    ranges: &[Range<u64>],
    event: &Event,
    own: Option<usize>,
) -> Option<(Option<usize>, u64)> {
    let site = &subject.sites[usize::from(event.site)];
    let holds_it = |&region: &usize| {
        site.space.is_none_or(|space| space == subject.regions[region].space)
            && ranges[region].contains(&event.address)
    };
    let found = if own.is_some() { own.filter(holds_it) } else { (0..ranges.len()).find(holds_it) };
    let needs_region = match site.space {
        Some(Space::Global | Space::Constant | Space::Local) => own.is_some() || site.roots.only().is_none(),
        _ => false,
    };
    match found {
        Some(region) => Some((Some(region), event.address - ranges[region].start)),
        None => (!needs_region).then_some((None, event.address)),
    }
}

struct Tally<'a> {
    visits: &'a [Visit],
    slots: &'a [(u64, Role, f64)],
    gpu: &'a Gpu,
    space: Space,
    size: Bytes,
    /// A compiler may make it as a part of an access of so many bytes.
    merged: u64,
    is_store: bool,
}

impl Tally<'_> {
    /// An access that is merged with others pays its share of the wide one.
    fn cost(&self, lanes: &[Lane]) -> Totals {
        let each = Move { bytes: self.size.0, space: self.space, is_store: self.is_store };
        let own = request::cost(lanes, each, self.gpu);
        if self.merged == self.size.0 || !lanes.iter().map(|(_, offset)| offset % self.merged).all_equal() {
            return own;
        }
        let aligned = lanes.iter().map(|&(lane, offset)| (lane, offset - offset % self.merged)).collect_vec();
        let wide = request::cost(&aligned, Move { bytes: self.merged, ..each }, self.gpu);
        let share = self.size.0 as f64 / self.merged as f64;
        Totals {
            passes: (share * wide.passes).max(1.0),
            fewest_passes: (share * wide.fewest_passes).max(1.0),
            words: share * wide.words,
            banks: share * wide.banks,
            ..own
        }
    }

    fn stores_per_element(&self) -> f64 {
        let places = self.visits.iter().map(|visit| (visit.slot, visit.wave, visit.lane, visit.offset));
        self.visits.len() as f64 / places.sorted_unstable().dedup().count() as f64
    }

    fn counts(&self, scale: f64, stores: bool) -> Counts {
        let mut totals = Totals::default();
        let mut steps: HashMap<i64, u32> = HashMap::new();
        let mut example = (Vec::new(), (0.0, 0.0));
        self.for_each_request(|slot, lanes| {
            let cost = self.cost(lanes);
            add(&mut totals, &cost, scale * self.slots[slot].2);
            let each_step = lanes.windows(2).map(|pair| pair[1].1.wrapping_sub(pair[0].1) as i64);
            each_step
                .dedup_with_count()
                .for_each(|(count, step)| *steps.entry(step).or_default() += count as u32);
            let interest = (cost.lanes, (cost.sectors + cost.passes).max(cost.addresses / cost.lanes));
            if interest > example.1 {
                example = (lanes.to_vec(), interest);
            }
        });
        let group_starts = self.group_starts();
        Counts {
            totals,
            size: self.size,
            stride: self.stride(&steps),
            example: example.0,
            is_shared_by_groups: totals.addresses < 1.01 * totals.requests && self.is_shared_by_groups(),
            channel_load: self
                .gpu
                .channels
                .map_or(1.0, |channels| self.channel_load(channels, &group_starts)),
            group_starts,
            uses_per_element: 1.0,
            users_per_element: 1.0,
            stores_per_element: if stores { self.stores_per_element() } else { 0.0 },
        }
    }

    fn for_each_request(&self, mut take: impl FnMut(usize, &[Lane])) {
        // Each work-item has private memory of its own, which is taken to start at the lowest address that it uses.
        let private = self.visits.iter().filter(|_| self.space == Space::Private);
        let starts = private
            .map(|visit| ((visit.slot, visit.wave, visit.lane), visit.offset))
            .into_grouping_map()
            .min();
        let lane = |visit: &Visit| {
            let start = starts.get(&(visit.slot, visit.wave, visit.lane)).unwrap_or(&0);
            (visit.lane, visit.offset - start)
        };
        for at_one_turn in self.visits.chunk_by(|a, b| (a.slot, a.wave, a.turn) == (b.slot, b.wave, b.turn)) {
            // In a loop made of `goto`, a lane comes by several times at one turn.
            let by_lane = at_one_turn.chunk_by(|a, b| a.lane == b.lane).collect_vec();
            for round in 0..by_lane.iter().map(|visits| visits.len()).max().unwrap_or(0) {
                let lanes = by_lane.iter().filter_map(|visits| visits.get(round)).map(lane).collect_vec();
                take(at_one_turn[0].slot.into(), &lanes);
            }
        }
    }

    fn stride(&self, steps: &HashMap<i64, u32>) -> Stride {
        let all: u32 = steps.values().sum();
        match steps.iter().max_by_key(|&(step, count)| (count, step)) {
            None => Stride::Alone,
            Some((_, &count)) if f64::from(count) < USUAL_SHARE * f64::from(all) => Stride::Scattered,
            Some((&step, _)) if self.space == Space::Image => {
                let across = step as i32;
                Stride::Texels([across, ((step - i64::from(across)) >> 32) as i32])
            }
            Some((&step, _)) => Stride::Bytes(step),
        }
    }

    fn is_shared_by_groups(&self) -> bool {
        let groups = self.visits.iter().map(|visit| visit.slot).dedup().count();
        let places = self.visits.iter().map(|visit| (visit.turn, visit.offset, visit.slot)).dedup();
        let places = places.sorted_unstable().dedup().collect_vec();
        let different = places.iter().map(|&(turn, offset, _)| (turn, offset)).dedup().count();
        groups > 1 && 2 * places.len() > groups * different
    }

    fn in_run(&self) -> impl Iterator<Item = &[Visit]> {
        let by_group = self.visits.chunk_by(|a, b| a.slot == b.slot);
        by_group.filter(|visits| {
            self.space == Space::Global && self.slots[usize::from(visits[0].slot)].1 == Role::InRun
        })
    }

    fn group_starts(&self) -> Vec<u64> {
        self.in_run().filter_map(|visits| visits.iter().map(|visit| visit.offset).min()).collect()
    }

    /// It counts all that the work-groups do, since those that walk through the channels soon drift apart.
    fn channel_load(&self, Channels { count, interleave }: Channels, starts: &[u64]) -> f64 {
        let far_apart =
            starts.windows(2).filter(|pair| pair[0].abs_diff(pair[1]) >= 2 * interleave.0).count();
        if far_apart < RUN_LENGTH as usize / 2 {
            return 1.0;
        }
        let pieces =
            self.in_run().flatten().map(|visit| visit.offset / interleave.0).dedup().unique().collect_vec();
        let busiest = pieces.iter().counts_by(|piece| piece % count).into_values().max().unwrap_or(0);
        (busiest as u64 * count) as f64 / pieces.len() as f64
    }
}

fn add(sum: &mut Totals, cost: &Totals, weight: f64) {
    sum.requests += weight * cost.requests;
    sum.lanes += weight * cost.lanes;
    sum.addresses += weight * cost.addresses;
    sum.used_bytes += weight * cost.used_bytes;
    sum.sectors += weight * cost.sectors;
    sum.lines += weight * cost.lines;
    sum.aligned_lines += weight * cost.aligned_lines;
    sum.fewest_lines += weight * cost.fewest_lines;
    sum.in_one_channel += weight * cost.in_one_channel;
    sum.passes += weight * cost.passes;
    sum.fewest_passes += weight * cost.fewest_passes;
    sum.words += weight * cost.words;
    sum.banks += weight * cost.banks;
}

/// Counts the reuse over all the loads of a variable, or all its atomics. Thinning hides some, so the larger figure counts.
fn note_reuse(subject: &Subject, visits: &[Visit], rows: &mut [Row]) {
    let kind = |site: usize, region: Option<usize>| {
        let operation = subject.sites[site].operations[0];
        region.filter(|_| operation != MemoryOperation::Store).map(|region| (region, operation as u8))
    };
    let one_use = |visit: &Visit| {
        let kind = kind(visit.row.0.into(), visit.row.2.map(usize::from))?;
        Some((kind, visit.slot, visit.offset, visit.wave, visit.lane))
    };
    let mut uses = visits.iter().filter_map(one_use).collect_vec();
    uses.sort_unstable();
    for alike in uses.chunk_by(|a, b| a.0 == b.0) {
        let elements = alike.iter().map(|&(_, slot, offset, ..)| (slot, offset)).dedup().count() as f64;
        let users = alike.iter().dedup().count() as f64;
        for row in rows.iter_mut().filter(|row| kind(row.site, row.region) == Some(alike[0].0)) {
            row.counts.uses_per_element = row.counts.uses_per_element.max(alike.len() as f64 / elements);
            row.counts.users_per_element = row.counts.users_per_element.max(users / elements);
        }
    }
}
