//! The experiments that bound a launch from below: an empty kernel in its shape, and the kernel with its loads made free.

use super::Traced;
use super::counting::Row;
use super::experiments::{Experiments, Results, Variant};
use super::ideal::{self, Changes, Ideal};
use super::instrument::added_input;
use super::steering::{Guarded, Steering};
use crate::launch::{Content, Extent, Launch};
use device::driver::Argument;
use itertools::Itertools;
use model::gpu::SECTOR;
use model::profile::{CLEAR_GAIN, MemoryOperation, Space, Times};

/// Any GPU's nearest cache holds this much of each buffer. Its values are ordinary ones, since they may steer the time
/// of `sin` or a division.
const CACHED_BYTES: u64 = 2048;
/// A load that has to stay is taken to be hidden if its work-item makes so many iterations for it.
const HIDING_ITERATIONS: f64 = 50.0;

pub struct Bounds {
    one_group: Variant,
    all_groups: Variant,
    /// It comes with the bytes that it still moves. It is missing if loads that matter had to stay.
    arithmetic: Option<(Variant, f64)>,
}

impl Bounds {
    pub fn add_to(experiments: &mut Experiments, traced: &Traced, steering: &Steering) -> Self {
        let launch = traced.subject.launch;
        let group = Extent(traced.trace.group_size[..launch.global.0.len()].into());
        Self {
            one_group: experiments.add(empty(launch, group.clone(), &group)),
            all_groups: experiments.add(empty(launch, launch.global.rounded_up_to(&group), &group)),
            arithmetic: with_free_loads(traced, steering)
                .map(|(launch, left)| (experiments.add(launch), left)),
        }
    }

    pub fn times(&self, results: &Results, plain_read_ns: Option<f64>, moved_bytes: f64) -> Times {
        let arithmetic_ns = self.arithmetic.and_then(|(variant, left_bytes)| {
            let left_ns = plain_read_ns.map_or(0.0, |ns| ns * left_bytes / moved_bytes);
            // A stand-in that is clearly slower than the kernel has a cost of its own, and so shows nothing.
            results.ns(variant).ok().filter(|&ns| 2.0 * left_ns < ns && ns < CLEAR_GAIN * results.launch_ns)
        });
        Times {
            launch_ns: results.launch_ns,
            empty_ns: results.ns(self.one_group).ok(),
            starts_ns: results.ns(self.all_groups).ok(),
            plain_read_ns,
            arithmetic_ns,
        }
    }
}

fn empty(like: &Launch, global: Extent, group: &Extent) -> Launch {
    let mut source = like.source.clone();
    source.files[0].text = "__kernel void clm_empty(uint clm_unused) {}".into();
    let inputs = vec![added_input("clm_unused", Content::Argument(Argument::uint(0)))];
    let mut launch = Launch::new(source, "clm_empty".into(), inputs, global);
    launch.local = Some(group.clone());
    launch
}

/// Stores stay, since no work-item waits for one. So do loads whose values steer the kernel.
fn with_free_loads(traced: &Traced, steering: &Steering) -> Option<(Launch, f64)> {
    let Traced { subject, trace, rows, .. } = traced;
    let operations = |row: &Row| subject.sites[row.site].operations;
    let ideal = |row: &Row| {
        let region = row.region.filter(|_| {
            operations(row) == [MemoryOperation::Load] && subject.sites[row.site].space.is_some()
        })?;
        steering.require_free([row], Guarded::AddressesAndWork).ok()?;
        let bytes = if row.is_serial_table { 0 } else { trace.region_bytes(region)?.min(CACHED_BYTES) };
        Some(Ideal::Adjacent(region, bytes))
    };
    let off_chip =
        rows.iter().filter(|row| matches!(row.space, Space::Global | Space::Constant | Space::Image));
    let (accesses, left): (Vec<_>, Vec<_>) =
        off_chip.map(|row| ideal(row).map(|ideal| (row, ideal)).ok_or(row)).partition_result();
    let waits: f64 = left
        .iter()
        .filter(|row| operations(row) != [MemoryOperation::Store])
        .map(|row| row.counts.totals.lanes)
        .sum();
    if !traced.not_covered.is_empty() || HIDING_ITERATIONS * waits > trace.census.iterations {
        return None;
    }
    let bytes = |row: &&Row| {
        (row.counts.totals.sectors * SECTOR.0 as f64)
            .max(row.counts.totals.addresses * row.counts.size.0 as f64)
    };
    let launch = match accesses.is_empty() {
        true => subject.launch.clone(),
        false => ideal::launch(subject, &Changes { accesses, ..Changes::default() }),
    };
    Some((launch, left.iter().map(bytes).sum()))
}
