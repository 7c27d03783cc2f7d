//! Names the problem of an access, from its counts. docs/profile.md gives these rules in outline.

use super::counting::Row;
use super::request::WIDEST_LOAD_BYTES;
use super::subject::Subject;
use super::tracing::Footprint;
use itertools::Itertools;
use model::gpu::{Gpu, OneAddress};
use model::profile::{Counts, MemoryOperation, Problem, Space, Stride, Totals};
use source::syntax::{AccessSite, Node};
use std::collections::HashMap;

/// Twice the lines or passes that would do, with room for the edges of a launch.
const DOUBLE: f64 = 1.9;
/// A request is not called strided for the sake of fewer bytes for each lane of the wave.
const FEWEST_WASTED_BYTES: f64 = 3.5;
/// No GPU is known to have a longer line, so this stride wastes most of one even where its length is unknown.
const LONGEST_LINE_BYTES: u64 = 128;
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
    pub footprints: &'a HashMap<usize, Footprint>,
    pub gpu: &'a Gpu,
    pub rows: &'a [Row],
}

impl Rules<'_> {
    /// Gives each row's problem, if it has one.
    pub fn problems(&self) -> Vec<Option<Problem>> {
        let loads = self.rows.iter().filter(|row| self.site(row).operations[0] == MemoryOperation::Load);
        let loaded_bytes = |row: &Row| row.counts.totals.lanes * row.counts.size.0 as f64;
        let loaded = loads.map(|row| (&row.variable, loaded_bytes(row))).into_grouping_map().sum();
        let moved: u64 = self.footprints.values().map(|footprint| footprint.moved.0).sum();
        // Few lanes' widest reads are served together, so there one pair in a bank is the layout's doing too.
        let is_crowding = |row: &&Row| {
            let Counts { totals, size, stride, .. } = &row.counts;
            totals.words >= DOUBLE * totals.banks.max(1.0)
                || (size.0 == WIDEST_LOAD_BYTES && *stride != Stride::Scattered)
        };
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
            _ if self.is_reloaded(row) => Some(Problem::Reloaded),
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

    /// Whether it is the store or a load of an element that a work-item keeps loading and storing.
    fn is_reloaded(&self, row: &Row) -> bool {
        let is_stored_again = |row: &Row| row.counts.stores_per_element >= FEWEST_USES;
        let is_loaded_again = |row: &Row| {
            self.site(row).operations[0] == MemoryOperation::Load
                && row.counts.uses_per_element >= FEWEST_USES * row.counts.users_per_element
        };
        let own = || {
            self.rows.iter().filter(|other| other.variable == row.variable && other.space == Space::Global)
        };
        (is_stored_again(row) || is_loaded_again(row))
            && !self.site(row).is_volatile
            && own().any(is_stored_again)
            && own().any(is_loaded_again)
    }

    /// `is_heavy` if the variable's loads outweigh all that the launch has to move.
    fn of_buffer(&self, row: &Row, is_heavy: bool) -> Option<Problem> {
        let Counts { totals, stride, uses_per_element, channel_load, .. } = &row.counts;
        let is_load = self.site(row).operations[0] == MemoryOperation::Load;
        let is_reused = is_load && *uses_per_element >= FEWEST_USES;
        if row.is_serial_table {
            let diverges = totals.addresses >= 2.0 * DOUBLE * totals.requests;
            return diverges.then_some(if is_reused { Problem::Repeated } else { Problem::Strided });
        }
        if is_load && row.space == Space::Global && self.conflicts_at_one_address(row) {
            Some(Problem::OneAddress)
        } else if self.is_strided(row) {
            Some(if is_reused && *stride == Stride::Scattered { Problem::Repeated } else { Problem::Strided })
        } else if is_reused && is_heavy {
            Some(Problem::Repeated)
        } else {
            (*channel_load >= CHANNEL_OVERLOAD || row.counts.is_wave_in_one_channel())
                .then_some(Problem::ChannelConflict)
        }
    }

    fn is_strided(&self, row: &Row) -> bool {
        let Counts { totals, stride, size, .. } = &row.counts;
        let Totals { requests, aligned_lines, fewest_lines, .. } = *totals;
        let step = match stride {
            Stride::Bytes(step) => step.unsigned_abs(),
            _ => 0,
        };
        let Some(line) = self.gpu.line_in_use() else { return step >= LONGEST_LINE_BYTES.max(2 * size.0) };
        let buffer = row.region.and_then(|region| self.subject.regions[region].buffer);
        let footprint = buffer.map(|buffer| self.footprints[&buffer]).unwrap_or_default();
        // Neighbouring fields become one vector load.
        let is_merged = (size.0 + 1..=WIDEST_LOAD_BYTES).contains(&step)
            && footprint.touched.0 as f64 >= MOSTLY_USED * footprint.fetched.0 as f64;
        let wasted_bytes = (aligned_lines - fewest_lines) * line.0 as f64;
        aligned_lines >= DOUBLE * fewest_lines
            && wasted_bytes >= FEWEST_WASTED_BYTES * f64::from(self.gpu.wave_lanes) * requests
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
                OneAddress::AfterStore => {
                    !is_restrict && is_provably_uniform(site) && self.may_follow_store(row)
                }
            }
    }

    fn is_restrict(&self, region: usize) -> bool {
        let position = self.subject.regions[region].variable.parameter_index();
        position.is_some_and(|position| self.subject.launch.inputs[position].parameter.qualifiers.is_restrict)
    }

    /// Whether this load may come after a store that the compiler has to take for one to the same memory.
    fn may_follow_store(&self, load: &Row) -> bool {
        let ends =
            |row: &Row| [Some(self.site(row).node), self.subject.call(row.caller)].into_iter().flatten();
        let may_alias = |row: &&Row| {
            row.space == Space::Global
                && self.site(row).operations != [MemoryOperation::Load]
                && !row.region.is_some_and(|region| self.is_restrict(region))
        };
        let mut stores = self.rows.iter().filter(may_alias);
        let loops = ends(load).flat_map(Node::ancestors).filter(|outer| outer.is_loop()).collect_vec();
        // The places in the kernel itself decide the order, or within one call the places in the helper. A store is made
        // once its value has been worked out.
        let position = |row: &Row| {
            let in_text = ends(row).map(|node| node.changer().unwrap_or(node).tokens().end).collect_vec();
            Vec::from_iter(in_text.into_iter().rev())
        };
        let comes_first = |store: &Row| {
            position(store) < position(load) && !ends(load).any(|part| self.site(store).node.contains(part))
        };
        stores.any(|store| {
            comes_first(store) || ends(store).any(|end| loops.iter().any(|each| each.contains(end)))
        })
    }
}

fn takes_extra_passes(row: &Row) -> bool {
    let Totals { passes, fewest_passes, .. } = row.counts.totals;
    passes > 0.0 && passes >= DOUBLE * fewest_passes
}

fn is_provably_uniform(site: &AccessSite) -> bool {
    let is_own_id = |node: &Node| matches!(node.built_in(), Some("get_global_id" | "get_local_id"));
    !Node::ingredients(site.address()).iter().any(is_own_id)
}
