//! Suspects a launch's shape, from its counts. Timing then decides, or for another GPU only the plain cases are named.

use super::Traced;
use super::counting::Row;
use base::units::Bytes;
use itertools::Itertools;
use model::gpu::FULL_UNIT;
use model::profile::{LaunchDiagnosis, Place, Sign, Space, Stride, Untimed};
use source::syntax::Node;

/// Larger work-groups seldom gain any more.
pub const USUAL_GROUP_SIZE: u64 = 256;
/// A launch has few work-items only if each has this many accesses and iterations, and so could be split.
const LEAST_STEPS_EACH: f64 = 16.0;
const NARROW: Bytes = Bytes(2);
/// A work-item that moves no more than this may gain from several elements, even if they are words.
const LITTLE_EACH: Bytes = Bytes(16);
/// With more `__local` memory for each work-item, some GPUs hold fewer work-items than they could.
const MUCH_LOCAL_EACH: Bytes = Bytes(32);
const MUCH_LOCAL: Bytes = Bytes::kib(4);
/// A work-item with so many times the mean iterations, and at least so many, holds up others.
const BUSY: f64 = 8.0;
const FEWEST_BUSY_ITERATIONS: f64 = 32.0;

fn suspect(sign: Sign, is_plain: bool) -> LaunchDiagnosis {
    LaunchDiagnosis { sign, place: None, variable: None, is_plain, cost: Err(Untimed::OtherDevice) }
}

impl Traced<'_> {
    /// `spills` says who reports how much, if anyone does.
    pub fn signs(&self, spills: Option<String>) -> Vec<LaunchDiagnosis> {
        let all = [
            self.uneven(),
            self.small_groups(),
            self.few_work_items(),
            self.local_memory(),
            self.registers(spills),
            self.narrow(),
        ];
        all.into_iter().flatten().collect()
    }

    pub fn work_items(&self) -> u64 {
        self.subject.launch.global.work_items()
    }

    pub fn mean_iterations(&self) -> f64 {
        self.trace.census.iterations / self.work_items() as f64
    }

    fn units(&self) -> u64 {
        self.gpu.compute_units.into()
    }

    fn place(&self, node: Node) -> Place {
        self.subject.whereabouts(node, 0).place
    }

    fn small_groups(&self) -> Option<LaunchDiagnosis> {
        let group_size = self.trace.work_items_per_group();
        let moved_each = self.traffic.requested.0 / self.trace.groups();
        let is_mostly_start = self.mean_iterations() < 1.0
            && self.gpu.group_start.is_some_and(|start| 2 * moved_each < start.worth.0);
        let is_plain = group_size < self.gpu.wave_lanes.into() || is_mostly_start;
        (group_size < USUAL_GROUP_SIZE && self.trace.groups() > self.units())
            .then(|| suspect(Sign::SmallGroups, is_plain))
    }

    fn few_work_items(&self) -> Option<LaunchDiagnosis> {
        let accesses: f64 = self.rows.iter().map(|row| row.counts.totals.lanes).sum();
        let steps_each = accesses.max(self.trace.census.iterations) / self.work_items() as f64;
        // Only a part of them may have been traced.
        let launched = self.original.launch.global.work_items();
        (3 * launched <= 2 * self.units() * FULL_UNIT && steps_each >= LEAST_STEPS_EACH)
            .then(|| suspect(Sign::FewWorkItems, launched < self.gpu.fewest_work_items()))
    }

    fn narrow(&self) -> Option<LaunchDiagnosis> {
        let in_buffers = self.rows.iter().filter(|row| row.space == Space::Global).collect_vec();
        let lanes = |rows: &[&Row]| rows.iter().map(|row| row.counts.totals.lanes).sum::<f64>();
        let adjacent = |most: Bytes| {
            let is_narrow = |row: &&Row| {
                row.counts.size <= most && row.counts.stride == Stride::Bytes(row.counts.size.0 as i64)
            };
            let rows = in_buffers.iter().copied().filter(is_narrow).collect_vec();
            let busiest =
                rows.iter().rev().max_by(|a, b| a.counts.totals.lanes.total_cmp(&b.counts.totals.lanes));
            busiest.copied().filter(|_| 2.0 * lanes(&rows) >= lanes(&in_buffers))
        };
        let moves_little = self.traffic.requested.0 <= LITTLE_EACH.0 * self.work_items();
        let row = adjacent(NARROW).or_else(|| adjacent(Bytes(4)).filter(|_| moves_little))?;
        Some(LaunchDiagnosis {
            place: Some(self.place(self.subject.sites[row.site].node)),
            variable: Some(row.variable.clone()),
            ..suspect(Sign::Narrow(row.counts.size), row.counts.size <= NARROW)
        })
    }

    /// Gives each variable in `__local` memory that is used, with its size and the part that the traced groups reach.
    pub fn local_regions(&self) -> Vec<(usize, Bytes, Bytes)> {
        let rows = self.rows.iter().filter(|row| row.space == Space::Local);
        let reaches = rows.filter_map(|row| Some((row.region?, row.reach))).into_grouping_map().max();
        let sized = reaches
            .into_iter()
            .filter_map(|(region, reach)| Some((region, Bytes(self.trace.region_bytes(region)?), reach)));
        sized.sorted().collect()
    }

    fn local_memory(&self) -> Option<LaunchDiagnosis> {
        let regions = self.local_regions();
        let &(largest, reserved, used) = regions.iter().max_by_key(|(_, bytes, _)| *bytes)?;
        let total = Bytes(regions.iter().map(|(_, bytes, _)| bytes.0).sum());
        let group_size = self.trace.work_items_per_group();
        let variable = self.subject.regions[largest].variable;
        let is_suspect = total >= MUCH_LOCAL && total.0 > MUCH_LOCAL_EACH.0 * group_size;
        (is_suspect && self.trace.groups() > self.units()).then(|| LaunchDiagnosis {
            place: Some(self.place(variable.name_node())),
            variable: Some(variable.name().into()),
            ..suspect(Sign::LocalMemory { reserved, used }, self.gpu.has_too_few_resident(total, group_size))
        })
    }

    fn registers(&self, spills: Option<String>) -> Option<LaunchDiagnosis> {
        let syntax = self.subject.syntax;
        let unrolled =
            syntax.kernel_nodes().find(|node| node.is_loop() && syntax.asks_to_unroll(node.tokens().start));
        let found = match spills {
            Some(report) => suspect(Sign::Spills(report), true),
            None => unrolled.map(|_| suspect(Sign::Unrolled, false))?,
        };
        Some(LaunchDiagnosis { place: unrolled.map(|each| self.place(each)), ..found })
    }

    /// The share of the iterations that are left if no work-item makes more than `most`. Its other code counts as one.
    pub fn share_within(&self, most: f64) -> f64 {
        let sum = |most: f64| {
            let each =
                self.trace.iterations.iter().map(|&(own, weight)| weight * (1.0 + f64::from(own).min(most)));
            each.sum::<f64>()
        };
        sum(most) / sum(f64::MAX)
    }

    fn uneven(&self) -> Option<LaunchDiagnosis> {
        let most = self.trace.census.most_iterations;
        let mean = self.mean_iterations();
        let busy = FEWEST_BUSY_ITERATIONS.max(BUSY * mean);
        let in_loop = |row: &&Row| self.subject.sites[row.site].node.ancestors().any(Node::is_loop);
        let busiest = self
            .rows
            .iter()
            .filter(in_loop)
            .max_by(|a, b| a.counts.totals.lanes.total_cmp(&b.counts.totals.lanes));
        let around = busiest.and_then(|row| {
            self.subject.sites[row.site].node.ancestors().filter(|outer| outer.is_loop()).last()
        });
        let the_loop = around.or_else(|| self.subject.syntax.kernel_nodes().find(|node| node.is_loop()));
        (most >= busy).then(|| LaunchDiagnosis {
            place: the_loop.map(|each| self.place(each)),
            ..suspect(Sign::Uneven { most, mean }, self.share_within(busy) <= 0.5)
        })
    }
}
