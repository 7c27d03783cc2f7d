//! What each problem of an access costs: the kernel is timed against a stand-in without it.

use super::Traced;
use super::counting::Row;
use super::experiments::{Experiments, Results, Variant};
use super::ideal::{self, Changes, Ideal};
use super::steering::{Guarded, Steering};
use itertools::{Itertools, chain};
use model::profile::{Cost, Experiment, Problem, Untimed};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Each experiment costs a build, so only the heaviest problems and lines get one.
const MOST_PROBLEMS: usize = 4;
const MOST_LINES: usize = 4;

/// The rows that are made ideal together, each with the problem that is taken from it.
type Change = BTreeSet<(usize, Problem)>;

pub struct Costs {
    /// The costs are in the order of the suspects.
    pub each: Vec<Result<Cost, Untimed>>,
    pub together: Option<f64>,
    /// Each row has the speed-up with its line alone cured.
    pub lines: HashMap<usize, f64>,
}

pub struct StandIns<'a> {
    traced: &'a Traced<'a>,
    each: Vec<Result<Change, Untimed>>,
    variants: BTreeMap<Change, Variant>,
}

impl<'a> StandIns<'a> {
    /// A long launch gets no experiments for single lines.
    pub fn add_to(
        experiments: &mut Experiments,
        traced: &'a Traced<'a>,
        steering: &Steering,
        is_long: bool,
    ) -> Self {
        let mut this = Self { traced, each: Vec::new(), variants: BTreeMap::new() };
        for (rank, suspect) in traced.suspects.iter().enumerate() {
            let change = if rank < MOST_PROBLEMS { this.change_for(suspect) } else { Err(Untimed::TooMany) };
            let added = change.and_then(|change| this.add(experiments, &change, steering).map(|()| change));
            this.each.push(added);
        }
        let all = this.all();
        let others = this.each.iter().flatten().map(|own| &all - own);
        let lines = this.each.iter().flatten().flat_map(|change| this.by_line(change)).filter(|_| !is_long);
        for change in chain!([all.clone()], others, lines.take(MOST_LINES)).collect_vec() {
            // Without one of these, only a detail is missing.
            drop(this.add(experiments, &change, steering));
        }
        this
    }

    /// An ideal access also touches fewer bytes than any cure can, so no gain is put above `most`.
    pub fn costs(&self, results: &Results, most: f64) -> Costs {
        let speedup = |change: &Change| {
            Ok::<_, Untimed>(
                results.speedup(*self.variants.get(change).ok_or(Untimed::TooMany)?)?.clamp(1.0, most),
            )
        };
        let all = self.all();
        let together = speedup(&all).ok().filter(|_| self.each.iter().flatten().count() > 1);
        let cost = |change: &Result<Change, Untimed>| {
            let change = change.as_ref().map_err(Clone::clone)?;
            let after_others =
                together.zip(speedup(&(&all - change)).ok()).map(|(all, others)| (all / others).max(1.0));
            Ok(Cost {
                speedup_after_others: after_others,
                ..Cost::new(speedup(change)?, Experiment::StandIn)
            })
        };
        let lines = self.each.iter().flatten().flat_map(|change| self.by_line(change));
        let lines = lines.filter_map(|line| Some((speedup(&line).ok()?, line)));
        Costs {
            each: self.each.iter().map(cost).collect(),
            together,
            lines: lines
                .flat_map(|(speedup, line)| line.into_iter().map(move |(row, _)| (row, speedup)))
                .collect(),
        }
    }

    fn all(&self) -> Change {
        self.each.iter().flatten().flatten().copied().collect()
    }

    fn ideal(&self, &(row, problem): &(usize, Problem)) -> Option<(&'a Row, Ideal)> {
        let Traced { rows, subject, gpu, .. } = self.traced;
        let row = &rows[row];
        let bytes = row.region.and_then(|region| self.traced.trace.region_bytes(region));
        Some((row, Ideal::of(problem, row, &subject.sites[row.site], bytes, gpu)?))
    }

    fn change_for(&self, (problem, rows): &(Problem, Vec<usize>)) -> Result<Change, Untimed> {
        let all = &self.traced.rows;
        // A compare-and-swap has to meet the word that was loaded for it.
        let all_of_variable = all.iter().positions(|row| row.variable == all[rows[0]].variable).collect_vec();
        let rows = if *problem == Problem::HotAtomic { &all_of_variable } else { rows };
        let change: Change = rows.iter().map(|&row| (row, *problem)).collect();
        change.iter().all(|each| self.ideal(each).is_some()).then_some(change).ok_or(Untimed::NoIdealForm)
    }

    fn add(
        &mut self,
        experiments: &mut Experiments,
        change: &Change,
        steering: &Steering,
    ) -> Result<(), Untimed> {
        if change.is_empty() || self.variants.contains_key(change) {
            return Ok(());
        }
        let accesses = change.iter().filter_map(|each| self.ideal(each)).collect_vec();
        let spoiled = accesses.iter().filter(|(_, ideal)| *ideal != Ideal::Unaliased);
        let (in_registers, others): (Vec<_>, Vec<_>) =
            spoiled.partition(|(_, ideal)| *ideal == Ideal::InRegister);
        let rows = |accesses: &[&(&'a Row, Ideal)]| accesses.iter().map(|(row, _)| *row).collect_vec();
        steering.require_free(rows(&others), Guarded::AddressesAndWork)?;
        // An array is in scratch because data picks its elements, so its values nearly always steer some work. That
        // is allowed, with no work-item going on for longer than the busiest one did.
        steering.require_free(rows(&in_registers), Guarded::Addresses)?;
        let steers_work = steering.require_free(rows(&in_registers), Guarded::AddressesAndWork).is_err();
        let most_iterations = steers_work.then_some(self.traced.trace.census.most_iterations as u32);
        let launch =
            ideal::launch(&self.traced.subject, &Changes { accesses, most_iterations, period: None });
        self.variants.insert(change.clone(), experiments.add(launch));
        Ok(())
    }

    /// The heaviest first. Only problems that a line can be cured of by itself are taken apart.
    fn by_line(&self, change: &Change) -> Vec<Change> {
        let Traced { rows, subject, .. } = self.traced;
        let line = |row: &Row| (subject.whereabouts(subject.sites[row.site].node, 0).place, row.caller);
        let is_of_variable =
            |problem| matches!(problem, Problem::HotAtomic | Problem::Scratch | Problem::Reloaded);
        let parts = change.iter().copied().filter(|&(_, problem)| !is_of_variable(problem));
        let lines =
            parts.into_group_map_by(|&(row, _)| line(&rows[row])).into_values().map(Change::from_iter);
        let weight = |change: &Change| {
            let totals = change.iter().map(|&(row, _)| &rows[row].counts.totals);
            -totals.map(|totals| totals.sectors + totals.passes).sum::<f64>() as i64
        };
        lines.sorted_by_key(|line| (weight(line), line.clone())).collect()
    }
}
