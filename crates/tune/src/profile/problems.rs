//! Names the problem of an access, from its counts. docs/profile.md gives these rules in outline.

use super::counting::Row;
use super::subject::Subject;
use super::tracing::Trace;
use itertools::Itertools;
use model::gpu::{Gpu, OneAddress};
use model::profile::{Counts, MemoryOperation, Problem, Space, Stride, Totals};
use source::syntax::{AccessSite, Node};

/// Twice the sectors or passes that would do, with room for the edges of a launch.
const DOUBLE: f64 = 1.9;
/// A request is not called strided for the sake of fewer sectors.
const FEWEST_WASTED_SECTORS: f64 = 3.5;
/// Neighbouring fields within so many bytes become one vector load.
const WIDEST_LOAD_BYTES: i64 = 16;
const MOSTLY_USED: f64 = 0.7;
/// A cache serves about so many times the bytes that main memory does, so less repeating bounds nothing.
const CACHE_ADVANTAGE: f64 = 4.0;
const FEWEST_USES: f64 = 3.0;
/// Work-items that meet at an element. Those of `__local` memory are the usual cure, and may take many more.
const CROWD: f64 = 1.25;
const LOCAL_CROWD: f64 = 8.0;
const CHANNEL_OVERLOAD: f64 = 3.9;

pub struct Rules<'a> {
    pub subject: &'a Subject<'a>,
    pub trace: &'a Trace,
    pub gpu: &'a Gpu,
    pub rows: &'a [Row],
}

impl Rules<'_> {
    /// Gives each row's problem, if it has one.
    pub fn problems(&self) -> Vec<Option<Problem>> {
        let loads = self.rows.iter().filter(|row| self.site(row).operations[0] == MemoryOperation::Load);
        let loaded_bytes = |row: &Row| row.counts.totals.lanes * row.counts.size.0 as f64;
        let loaded = loads.map(|row| (&row.variable, loaded_bytes(row))).into_grouping_map().sum();
        let moved: u64 = self.trace.footprints.values().map(|footprint| footprint.moved.0).sum();
        let is_crowding = |row: &&Row| row.counts.totals.words >= DOUBLE * row.counts.totals.banks.max(1.0);
        let crowded = self.rows.iter().filter(is_crowding).filter(|row| takes_extra_passes(row));
        let crowded = crowded.map(|row| &row.variable).unique().collect_vec();
        let problem = |row: &Row| match row.space {
            Space::Image => None,
            Space::Private => self
                .site(row)
                .roots
                .variables
                .iter()
                .any(|root| self.subject.scratch.contains(root))
                .then_some(Problem::Scratch),
            _ if self.is_hot(row) => Some(Problem::HotAtomic),
            // Lanes that pick banks by chance conflict a little. That counts only where the layout is at fault.
            Space::Local => {
                (takes_extra_passes(row) && crowded.contains(&&row.variable)).then_some(Problem::BankConflict)
            }
            _ => self.of_buffer(
                row,
                loaded.get(&row.variable).is_some_and(|&bytes| bytes >= CACHE_ADVANTAGE * moved as f64),
            ),
        };
        self.rows.iter().map(problem).collect()
    }

    fn site(&self, row: &Row) -> &AccessSite<'_> {
        &self.subject.sites[row.site]
    }

    fn is_hot(&self, row: &Row) -> bool {
        let Counts { totals, users_per_element, .. } = &row.counts;
        let each_work_item = totals.lanes / self.subject.launch.global.work_items() as f64;
        self.site(row).operations == [MemoryOperation::Atomic]
            && match row.space {
                Space::Local => {
                    totals.lanes >= LOCAL_CROWD * totals.addresses && each_work_item >= LOCAL_CROWD
                }
                _ => *users_per_element >= CROWD,
            }
    }

    /// `is_heavy` if the variable's loads outweigh all that the launch has to move.
    fn of_buffer(&self, row: &Row, is_heavy: bool) -> Option<Problem> {
        let Counts { totals, stride, uses_per_element, channel_load, .. } = &row.counts;
        let is_load = self.site(row).operations[0] == MemoryOperation::Load;
        let is_reused = is_load && *uses_per_element >= FEWEST_USES;
        if row.space == Space::Constant {
            // The constant cache serves one address at a time.
            let diverges = totals.addresses >= 2.0 * DOUBLE * totals.requests;
            return diverges.then_some(if is_reused { Problem::Repeated } else { Problem::Strided });
        }
        if is_load && self.conflicts_at_one_address(row) {
            Some(Problem::OneAddress)
        } else if self.is_strided(row) {
            Some(if is_reused && *stride == Stride::Scattered { Problem::Repeated } else { Problem::Strided })
        } else if is_reused && is_heavy {
            Some(Problem::Repeated)
        } else {
            (*channel_load >= CHANNEL_OVERLOAD).then_some(Problem::ChannelConflict)
        }
    }

    fn is_strided(&self, row: &Row) -> bool {
        let Totals { requests, sectors, fewest_sectors, .. } = row.counts.totals;
        let buffer = row.region.and_then(|region| self.subject.regions[region].buffer);
        let footprint = buffer.map(|buffer| self.trace.footprints[&buffer]).unwrap_or_default();
        let is_merged = matches!(row.counts.stride, Stride::Bytes(step) if (1..=WIDEST_LOAD_BYTES).contains(&step.abs()))
            && footprint.touched.0 as f64 >= MOSTLY_USED * footprint.fetched.0 as f64;
        sectors >= DOUBLE * fewest_sectors
            && sectors - fewest_sectors >= FEWEST_WASTED_SECTORS * requests
            && !is_merged
    }

    fn conflicts_at_one_address(&self, row: &Row) -> bool {
        let site = self.site(row);
        let Counts { totals, is_shared_by_groups, .. } = &row.counts;
        let is_uniform = totals.addresses < 1.01 * totals.requests && totals.lanes >= 2.0 * totals.requests;
        let is_restrict = row.region.is_some_and(|region| self.is_restrict(region));
        is_uniform
            && match self.gpu.one_address {
                _ if site.is_volatile => *is_shared_by_groups,
                OneAddress::ThroughVolatile => false,
                OneAddress::Always => *is_shared_by_groups && !is_restrict,
                OneAddress::BesideStore => {
                    !is_restrict && is_provably_uniform(site) && self.is_beside_store(row)
                }
            }
    }

    fn is_restrict(&self, region: usize) -> bool {
        let position = self.subject.regions[region].variable.parameter_index();
        position.is_some_and(|position| self.subject.launch.inputs[position].parameter.qualifiers.is_restrict)
    }

    /// Whether a loop holds both this load and a store that the compiler has to take for one to the same memory.
    fn is_beside_store(&self, load: &Row) -> bool {
        let ends =
            |row: &Row| [Some(self.site(row).node), self.subject.call(row.caller)].into_iter().flatten();
        let may_alias = |row: &&Row| {
            row.space == Space::Global
                && self.site(row).operations != [MemoryOperation::Load]
                && !row.region.is_some_and(|region| self.is_restrict(region))
        };
        let stores = self.rows.iter().filter(may_alias).flat_map(ends).collect_vec();
        let mut loops = ends(load).flat_map(Node::ancestors).filter(|outer| outer.is_loop());
        loops.any(|the_loop| stores.iter().any(|&store| the_loop.contains(store)))
    }
}

fn takes_extra_passes(row: &Row) -> bool {
    row.space == Space::Local && row.counts.totals.passes >= DOUBLE * row.counts.totals.fewest_passes
}

fn is_provably_uniform(site: &AccessSite) -> bool {
    let is_own_id = |node: &Node| matches!(node.built_in(), Some("get_global_id" | "get_local_id"));
    !Node::ingredients(site.address()).iter().any(is_own_id)
}
