//! The commands of one sample of a pointer chase.

use super::trial::{Conditions, step};
use crate::workload::data::SLOT_WORDS;
use crate::workload::shape::LARGEST_CIRCLED;
use crate::workload::walk::Walk;
use base::units::Bytes;
use device::driver::{Argument, Kernel, Trial};
use model::device::MOST_LOOP_ROUNDS;

const SLOTS_IN_PAGE: u32 = 64;

/// Reads all the slots, or of a cold table one in each page. That fills the caches and those of the page tables
/// as a long chase would. Then it chases once for each of the walk's groups.
pub fn trial(
    kernel: Kernel,
    first: &[Argument],
    walk: Walk,
    start_slot: u32,
    slots: u32,
    conditions: &Conditions,
) -> Trial {
    let (target, size) = (&conditions.target, Bytes(u64::from(slots) * SLOT_WORDS * 4));
    let skipped = if conditions.is_cold(size) { SLOTS_IN_PAGE } else { 1 };
    let launch = |groups: u32, warm_slots: u32, warm_parts: u32, chasers: u32| {
        let values = [
            warm_slots / skipped,
            skipped * SLOT_WORDS as u32,
            warm_parts,
            chasers,
            start_slot * SLOT_WORDS as u32,
            walk.rounds as u32,
            0,
        ];
        step(kernel, [first, &values.map(Argument::uint)].concat(), groups.into(), walk.group_size)
    };
    let units = target.compute_units();
    // A line may stay in the part of a cache that is near its reader. So on a GPU as few groups warm
    // as can, and on a CPU, where any core may get the chase, every core reads all of the table.
    let parts = slots.div_ceil(walk.group_size * MOST_LOOP_ROUNDS);
    let (parts, readers) = match conditions.is_cold(size) {
        true => (parts.max(units * 8), 1),
        false => (parts, if target.device.is_cpu() { units } else { 1 }),
    };
    let chasing = launch(1, if size <= LARGEST_CIRCLED { slots } else { 0 }, 1, 1);
    Trial {
        before: vec![launch(parts * readers, slots, parts, 0)],
        timed: vec![chasing; walk.groups as usize],
        after: vec![],
    }
}
