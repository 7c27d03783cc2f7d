//! Times what each problem costs: the kernel as written against the kernel with those accesses made ideal.
//!
//! The heaviest problems are timed alone, together, and each with the others cured. An ideal kernel's time is held to
//! that of a plain read of the bytes that the real one touches.

use super::counting::Row;
use super::ideal::{self, Ideal};
use super::steering::Steering;
use super::subject::Subject;
use super::tracing::Trace;
use crate::launch::run::{Reference, Runner, timing};
use anyhow::{Result, bail};
use base::stats::Estimate;
use base::units::Bytes;
use device::engine::rounds::{Rounds, Times};
use itertools::{Itertools, chain};
use model::profile::{Cost, LEAST_GAIN, Problem, Untimed};
use model::results::Pair;
use std::collections::{BTreeSet, HashMap, HashSet};

/// Each experiment costs a build, so only the heaviest problems and lines get one.
const MOST_PROBLEMS: usize = 4;
const MOST_LINES: usize = 4;
/// A longer launch gets few rounds, and no experiments for single lines.
const LONG_LAUNCH_NS: u64 = 10_000_000;
const FEW_ROUNDS: Rounds = Rounds { least: 3, most: None, most_ns: 0 };
const ORIGINAL: usize = 0;

/// The rows that are made ideal together, each with the problem that is taken from it.
type Change = BTreeSet<(usize, Problem)>;

pub struct Costs {
    pub ns: f64,
    pub plain_read_ns: Option<f64>,
    /// The costs are in the order of the suspects.
    pub each: Vec<Result<Cost, Untimed>>,
    pub together: Option<f64>,
    /// Each row has the speed-up with its line alone cured.
    pub lines: HashMap<usize, f64>,
}

pub struct Experiments<'a> {
    pub subject: &'a Subject<'a>,
    pub trace: &'a Trace,
    pub rows: &'a [Row],
    /// Each problem with its rows, the heaviest first.
    pub suspects: &'a [(Problem, Vec<usize>)],
}

impl Experiments<'_> {
    /// `moved` is what the kernel has to read and write, however it is cured.
    pub fn time(&self, runner: &mut Runner, reference: &Reference, moved: Bytes) -> Result<Costs> {
        let steering = Steering::new(self.subject, self.rows);
        let is_long = reference.first_ns > LONG_LAUNCH_NS;
        let each = self.suspects.iter().enumerate().map(|(rank, suspect)| match rank < MOST_PROBLEMS {
            true => self.change_for(suspect).and_then(|change| self.checked(change, &steering)),
            false => Err(Untimed::TooMany),
        });
        let each = each.collect_vec();
        let all: Change = each.iter().flatten().flatten().copied().collect();
        let others = each.iter().flatten().map(|own| &all - own);
        let lines = each.iter().flatten().flat_map(|change| self.by_line(change)).filter(|_| !is_long);
        let extras =
            chain(others, lines.take(MOST_LINES)).filter_map(|change| self.checked(change, &steering).ok());
        let changes = chain!([Change::new()], each.iter().flatten().cloned(), [all.clone()], extras);
        let changes = changes.unique().collect_vec();
        let times =
            self.run(runner, reference, &changes, if is_long { FEW_ROUNDS } else { Rounds::QUICK })?;
        let Some(ns) = times.samples.get(&ORIGINAL).and_then(|samples| samples.ns()) else {
            let why =
                times.failures.get(&ORIGINAL).map_or("its timer gave no time", |failure| &failure.reason);
            bail!("the kernel as written could not be timed: {why}");
        };
        let plain_read_ns = timing::plain_read_ns(runner, moved)?;
        // An ideal access also touches fewer bytes than any cure can.
        let most = plain_read_ns.map_or(f64::MAX, |floor_ns| (ns.median / floor_ns).max(1.0));
        let speedup = |change: &Change| {
            let subject = changes.iter().position(|each| each == change).ok_or(Untimed::TooMany)?;
            match times.failures.get(&subject) {
                Some(failure) => Err(Untimed::Failed(failure.reason.clone())),
                None => held_to(most, times.speedup(Pair { subject, control: ORIGINAL })),
            }
        };
        let together = speedup(&all).ok().filter(|_| each.iter().flatten().count() > 1);
        let cost = |change: &Result<Change, Untimed>| {
            let change = change.as_ref().map_err(Clone::clone)?;
            let after_others = together.zip(speedup(&(&all - change)).ok()).map(|(all, others)| all / others);
            Ok(Cost { speedup: speedup(change)?, speedup_after_others: after_others })
        };
        let lines = each.iter().flatten().flat_map(|change| self.by_line(change));
        let lines = lines.filter_map(|line| Some((speedup(&line).ok()?, line)));
        Ok(Costs {
            ns: ns.median,
            plain_read_ns,
            each: each.iter().map(cost).collect(),
            together,
            lines: lines
                .flat_map(|(speedup, line)| line.into_iter().map(move |(row, _)| (row, speedup)))
                .collect(),
        })
    }

    fn ideal(&self, &(row, problem): &(usize, Problem)) -> Option<(&Row, Ideal)> {
        let row = &self.rows[row];
        let range = row.region.and_then(|region| {
            self.trace.sample.ranges.iter().map(|slot| &slot[region]).find(|range| !range.is_empty())
        });
        Some((
            row,
            Ideal::of(
                problem,
                row,
                &self.subject.sites[row.site],
                range.map(|range| range.end - range.start),
            )?,
        ))
    }

    fn change_for(&self, (problem, rows): &(Problem, Vec<usize>)) -> Result<Change, Untimed> {
        let variable = &self.rows[rows[0]].variable;
        // A compare-and-swap has to meet the word that was loaded for it.
        let all_of_variable = self.rows.iter().positions(|row| row.variable == *variable).collect_vec();
        let rows = if *problem == Problem::HotAtomic { &all_of_variable } else { rows };
        let change: Change = rows.iter().map(|&row| (row, *problem)).collect();
        change.iter().all(|each| self.ideal(each).is_some()).then_some(change).ok_or(Untimed::NoIdealForm)
    }

    fn checked<'a>(&'a self, change: Change, steering: &Steering<'a>) -> Result<Change, Untimed> {
        let nodes: HashSet<_> =
            change.iter().map(|&(row, _)| self.subject.sites[self.rows[row].site].node).collect();
        match steering.steered_by(&nodes) {
            Some(node) => Err(Untimed::Steers(self.subject.whereabouts(node, 0).place)),
            None => Ok(change),
        }
    }

    /// The heaviest first. Atomics are not taken apart.
    fn by_line(&self, change: &Change) -> Vec<Change> {
        let line =
            |row: &Row| (self.subject.whereabouts(self.subject.sites[row.site].node, 0).place, row.caller);
        let parts = change.iter().copied().filter(|&(_, problem)| problem != Problem::HotAtomic);
        let lines =
            parts.into_group_map_by(|&(row, _)| line(&self.rows[row])).into_values().map(Change::from_iter);
        let weight = |change: &Change| {
            let totals = change.iter().map(|&(row, _)| &self.rows[row].counts.totals);
            -totals.map(|totals| totals.sectors + totals.passes).sum::<f64>() as i64
        };
        lines.sorted_by_key(|line| (weight(line), line.clone())).collect()
    }

    fn run(
        &self,
        runner: &mut Runner,
        reference: &Reference,
        changes: &[Change],
        rounds: Rounds,
    ) -> Result<Times> {
        let spare = ideal::spare();
        let launch = |change: &Change| match change.iter().filter_map(|each| self.ideal(each)).collect_vec() {
            none if none.is_empty() => self.subject.launch.clone(),
            ideals => ideal::launch(self.subject, &ideals, &spare),
        };
        let launches = changes.iter().map(launch).collect_vec();
        let pairs = (1..launches.len()).map(|subject| Pair { subject, control: ORIGINAL }).collect_vec();
        timing::time(runner, &reference.without_outputs(), &launches.iter().collect_vec(), &pairs, rounds)
    }
}

fn held_to(most: f64, speedup: Option<Estimate>) -> Result<f64, Untimed> {
    let is_clear = |speedup: &Estimate| speedup.low > 1.0 || speedup.median.min(most) < LEAST_GAIN;
    speedup.filter(is_clear).map(|speedup| speedup.median.min(most)).ok_or(Untimed::TooNoisy)
}
