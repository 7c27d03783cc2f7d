//! Launch shapes: the choices that change how fast a case runs, and not what it does.

use super::Target;
use base::units::Bytes;
use itertools::Itertools;
use model::case::{Case, Element, Operation, Pattern, STOOD_IN_FOR};

/// Up to this size, resident work-groups go round and round a table. Above it they would catch up
/// with each other and share cache lines, so a stream of short groups sweeps it instead.
pub const LARGEST_CIRCLED: Bytes = Bytes::mib(1);

/// Enough work-items to fill a compute unit of any GPU.
const LANES_PER_GPU_UNIT: u32 = 2048;
/// The resident work-groups for each of a CPU's threads.
const GROUPS_PER_CPU_UNIT: u32 = 8;
/// Small enough that few work-items spread over many compute units, and large enough to fill any of them.
const SMALL_LAUNCH_GROUP: u32 = 128;

/// The work-items that a case has in flight, unless it sets their number.
pub fn full_work_items(target: &Target) -> u64 {
    let for_each_unit =
        if target.device.is_cpu() { GROUPS_PER_CPU_UNIT * STOOD_IN_FOR } else { LANES_PER_GPU_UNIT };
    u64::from(target.compute_units()) * u64::from(for_each_unit)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// With 1, a work-item reads adjacent elements by itself, as CPUs prefer.
    pub group_size: u32,
    pub unroll: u32,
    /// How many far-apart parts of the table a group of 1 reads at once.
    pub streams: u32,
    /// Each compute unit gets this many resident groups. In a sweep, each group makes this many iterations.
    pub depth: u32,
}

/// The kinds of case whose shape is found by measurement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Regime {
    Cached,
    Stream,
    Store,
}

impl Regime {
    /// `None` for the cases whose pattern decides the shape.
    pub fn of(case: &Case, target: &Target) -> Option<Self> {
        match (case.operation, case.pattern) {
            _ if case.work_items.is_some() => None,
            (
                _,
                Pattern::Random
                | Pattern::Hot(_)
                | Pattern::GroupStride(_)
                | Pattern::Rows(..)
                | Pattern::Chase
                | Pattern::OneElement(_),
            ) => None,
            (Operation::Read, Pattern::Consecutive)
                if target.device.is_cpu() && case.size <= LARGEST_CIRCLED =>
            {
                None
            }
            // One shape serves a sweep's every size and path. A GPU's shapes tie in DRAM and differ by up
            // to 1.9x in its caches, so measuring for the best would leave the curve to chance.
            (Operation::Read, Pattern::Sweep) => target.device.is_cpu().then_some(Self::Stream),
            (Operation::Read, _) if case.size <= LARGEST_CIRCLED => Some(Self::Cached),
            (Operation::Read, Pattern::Consecutive) => Some(Self::Stream),
            (Operation::Write | Operation::KernelCopy, Pattern::Consecutive) => Some(Self::Store),
            _ => None,
        }
    }

    /// The shapes to try, likeliest first. Each unroll costs a build, so a quick run tries fewer.
    pub fn choices(self, element: Element, target: &Target, quick: bool) -> Vec<Shape> {
        let (width, wave) = (element.width, target.wave_lanes());
        let shape = |group_size, unroll, streams, depth| Shape {
            group_size: target.device.group_size(group_size),
            unroll,
            streams,
            depth,
        };
        let some = |unrolls: &[u32]| unrolls[..if quick { 1 } else { unrolls.len() }].to_vec();
        // The first unroll is tried with every layout, and the others with the likeliest three.
        let layouts = |unroll, first| if unroll == first { usize::MAX } else { 3 };
        let mut shapes = Vec::new();
        match (self, target.device.is_cpu()) {
            (Self::Cached, cpu) => {
                let first = (16 / width).clamp(2, 8);
                for unroll in some(&[first, first * 2]) {
                    let sizes: &[u32] = match (cpu, quick) {
                        // A CPU's driver compiles the kernel again for each size.
                        (true, true) => &[wave],
                        (true, false) => &[wave, 64],
                        (false, _) => &[512, 1024, 256, wave],
                    };
                    shapes.extend(
                        sizes
                            .iter()
                            .take(layouts(unroll, first))
                            .map(|&size| Shape::resident(size, unroll, target)),
                    );
                }
            }
            (Self::Stream, false) => {
                let first = (16 / width).max(1);
                for unroll in some(&[first, (first / 2).max(1), first * 2]) {
                    shapes.extend(
                        [(512, 1), (1024, 1), (256, 1), (256, 4), (wave, 16)]
                            .map(|(size, rounds)| shape(size, unroll, 1, rounds))
                            .into_iter()
                            .take(layouts(unroll, first)),
                    );
                }
            }
            (Self::Store, false) => {
                for unroll in some(&[1, 4]) {
                    let rounds = (4 / (width * unroll)).max(1);
                    shapes.extend(
                        [
                            (256, rounds),
                            (512, rounds),
                            (1024, rounds),
                            (256, rounds * 4),
                            (wave, rounds * 16),
                        ]
                        .map(|(size, rounds)| shape(size, unroll, 1, rounds))
                        .into_iter()
                        .take(layouts(unroll, 1)),
                    );
                }
            }
            (Self::Stream | Self::Store, true) => {
                // Several streams keep more of a CPU's prefetchers busy, and each gets whole lines. But a compiler may
                // join the narrow loads of only one stream into vectors, so a quick run tries that too.
                let all: &[u32] = if self == Self::Stream { &[4, 1, 8, 2] } else { &[1, 4] };
                for &streams in &all[..if quick { all.len() / 2 } else { all.len() }] {
                    let unroll = (16 * streams.max(4) / width).clamp(streams, 64);
                    shapes.push(shape(1, unroll, streams, (1 << 15) / (unroll * width)));
                }
                // Some compilers vectorise across work-items, and want a GPU's layout.
                shapes.extend((!quick).then(|| shape(256, sweep_unroll(element), 1, 1)));
            }
        }
        shapes.into_iter().unique().collect()
    }
}

/// Enough loads in flight to cover DRAM's latency.
fn sweep_unroll(element: Element) -> u32 {
    (16 / element.width).max(4)
}

impl Shape {
    /// Takes as many groups as stay on the device together.
    fn resident(group_size: u32, unroll: u32, target: &Target) -> Self {
        let group_size = target.device.group_size(group_size);
        let depth = if target.device.is_cpu() {
            GROUPS_PER_CPU_UNIT
        } else {
            (LANES_PER_GPU_UNIT / group_size).max(1)
        };
        Self { group_size, unroll, streams: 1, depth }
    }

    /// The likeliest shape, where none has been measured.
    pub fn first(case: &Case, target: &Target) -> Self {
        match Regime::of(case, target) {
            Some(regime) => regime.choices(case.element, target, true)[0],
            None => Self::fixed(case, target),
        }
    }

    /// Takes the shape of a full launch, in groups that a small one can have.
    fn with_work_items(case: &Case, items: u32, target: &Target) -> Self {
        let full = Self::first(&Case { work_items: None, ..*case }, target);
        let largest = if target.device.is_cpu() {
            full.group_size
        } else {
            SMALL_LAUNCH_GROUP.max(target.wave_lanes())
        };
        let group_size = target.device.group_size(largest.min(items));
        // A CPU's compiler joins narrow loads into vectors only within one stream.
        Self { group_size, unroll: case.loads_in_flight.unwrap_or(full.unroll), streams: 1, ..full }
    }

    pub fn fixed(case: &Case, target: &Target) -> Self {
        if let Some(items) = case.work_items {
            return Self::with_work_items(case, items, target);
        }
        if let Some(group_size) = case.group_size {
            return Self { group_size, unroll: 1, streams: 1, depth: 1 };
        }
        let cpu = target.device.is_cpu();
        let group_size = target.device.group_size(if cpu { target.wave_lanes() } else { 256 });
        let sweep = sweep_unroll(case.element);
        match case.pattern {
            _ if case.operation.is_atomic() => Self::resident(256, 1, target),
            // A CPU's compiler cannot see that our lanes are adjacent, and would fetch their words with gathers.
            // Those are ten times slower than the plain loads that it makes for one work-item's adjacent words.
            Pattern::Consecutive if cpu => {
                let depth = if case.size <= LARGEST_CIRCLED { 8 } else { 512 };
                Self { group_size: 1, unroll: (64 / case.element.width).max(16), streams: 1, depth }
            }
            Pattern::Random => Self::resident(group_size, (8 / case.element.width).max(2), target),
            Pattern::Hot(_) => Self::resident(group_size, sweep, target),
            // A compiler that vectorises across work-items would make each hop a masked gather, several times slower.
            Pattern::Chase if target.device.is_cpu() => {
                Self { group_size: 1, unroll: 32, streams: 1, depth: 1 }
            }
            Pattern::Chase => Self { group_size, unroll: 32, streams: 1, depth: 1 },
            // Few rounds, so that the groups that run together seldom wrap round the table into another
            // channel; an odd number, so that padded groups in step still take every channel.
            Pattern::GroupStride(_) | Pattern::Rows(..) => {
                Self { group_size, unroll: 4, streams: 1, depth: 7 }
            }
            // A group that reads few addresses in a round needs more rounds to be worth starting.
            Pattern::Same | Pattern::PerWave | Pattern::Distinct(_) if !cpu => {
                Self { group_size, unroll: sweep, streams: 1, depth: 16 }
            }
            _ => Self { group_size, unroll: sweep, streams: 1, depth: if cpu { 64 } else { 1 } },
        }
    }

    pub fn resident_groups(self, target: &Target) -> u64 {
        u64::from(target.compute_units()) * u64::from(self.depth)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workload::simulated_target;
    use fixtures::simulated_cpu;

    #[test]
    fn a_quick_run_tries_one_stream_and_several_on_a_cpu() {
        let element = Case::read(model::path::GLOBAL_CONST, Pattern::Consecutive, Bytes::gib(1)).element;
        let shapes = Regime::Stream.choices(element, &simulated_target(simulated_cpu()), true);
        assert_eq!(shapes.iter().map(|shape| shape.streams).collect_vec(), [4, 1]);
    }

    #[test]
    fn a_cpu_chases_with_no_other_work_item_to_be_vectorised_with() {
        let chase = Case::read(model::path::GLOBAL_CONST, Pattern::Chase, Bytes::kib(4));
        assert_eq!(Shape::fixed(&chase, &simulated_target(simulated_cpu())).group_size, 1);
    }
}
