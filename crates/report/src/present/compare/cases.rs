//! Matches the cases of two sides by name, and judges each pair.

use crate::analysis::findings::Evidence;
use crate::present::fleet::Member;
use base::stats::{Estimate, FEWEST_ROUNDS, Verdict};
use base::text::count;
use model::results::{CaseFacts, CaseLog, Status, Timer};

use std::collections::BTreeMap;

/// Between two runs on a quiet machine, a change smaller than this share does not count.
pub const LEAST_ALLOWANCE: f64 = 0.10;
/// On a noisy machine the allowance grows up to this.
const MOST_ALLOWANCE: f64 = 0.30;
/// This allowance is for times that are partly the host's, whose load and memory layout change from run to run.
const HOST_ALLOWANCE: f64 = 1.0;
/// A case is too noisy to judge if it may have lost this factor on top of its allowance.
const MOST_UNSEEN_LOSS: f64 = 1.5;
/// A copy on the device that is shorter than this is timed mostly by its submission.
const LONGEST_SUBMISSION_NS: f64 = 100_000.0;

type Side<'a> = BTreeMap<&'a str, (&'a CaseFacts, &'a CaseLog)>;

/// A case that both sides measured.
pub struct CasePair<'a> {
    pub case: &'a str,
    pub gb_per_s: [f64; 2],
    /// Above 1, the new side is faster.
    pub speedup: Estimate,
    /// The share by which it must change, beyond its own intervals, to have moved.
    pub allowance: f64,
    pub verdict: Verdict,
}

/// A case that only one side measured, with its status on the other, if it has one there.
pub struct OneSided<'a> {
    pub case: &'a str,
    pub other: Option<Status>,
}

pub struct Cases<'a> {
    /// The largest change comes first.
    pub changes: Vec<CasePair<'a>>,
    pub only_old: Vec<OneSided<'a>>,
    pub only_new: Vec<OneSided<'a>>,
}

impl<'a> Cases<'a> {
    pub fn new(old: &'a Member, new: &'a Member) -> Self {
        let mut allowances = BTreeMap::new();
        let [old, new] = [old, new].map(|side| {
            let mut logs = Side::new();
            for &evidence in &side.evidence {
                let unsteadiness = unsteadiness(evidence);
                for (facts, log) in evidence.cases() {
                    logs.insert(&facts.id, (facts, log));
                    let allowance = allowances.entry(facts.id.as_str()).or_insert(LEAST_ALLOWANCE);
                    *allowance = unsteadiness.clamp(*allowance, MOST_ALLOWANCE);
                }
            }
            logs
        });
        let change = |&(facts, then): &(&'a CaseFacts, &CaseLog)| {
            let case = facts.id.as_str();
            let logs = [then, new.get(case)?.1];
            let (before, after) = (logs[0].gb_per_s()?, logs[1].gb_per_s()?);
            let is_host_bound = logs.into_iter().any(is_host_bound);
            let launches = [logs[0].launch()?, logs[1].launch()?];
            let least =
                if is_host_bound || launches[0].timer != launches[1].timer { HOST_ALLOWANCE } else { 0.0 };
            let (speedup, allowance) = (after.over(before), allowances[case].max(least));
            Some(CasePair {
                case,
                gb_per_s: [before.median, after.median],
                speedup,
                allowance,
                verdict: judge(speedup, allowance),
            })
        };
        let mut changes: Vec<CasePair> = old.values().filter_map(change).collect();
        changes.sort_by(|a, b| b.speedup.distance().total_cmp(&a.speedup.distance()));
        Self { changes, only_old: one_sided(&old, &new), only_new: one_sided(&new, &old) }
    }

    pub fn moved(&self) -> impl Iterator<Item = &CasePair<'a>> {
        self.changes.iter().filter(|change| matches!(change.verdict, Verdict::Faster | Verdict::Slower))
    }

    /// The cases in which noise could hide a large loss.
    pub fn too_noisy(&self) -> impl Iterator<Item = &CasePair<'a>> {
        self.changes.iter().filter(|CasePair { speedup, allowance, verdict, .. }| {
            *verdict == Verdict::Unclear
                && (speedup.rounds < FEWEST_ROUNDS
                    || speedup.low * (1.0 + allowance) * MOST_UNSEEN_LOSS < 1.0)
        })
    }

    pub fn allowance(&self) -> f64 {
        Estimate::of(self.changes.iter().map(|change| change.allowance))
            .map_or(LEAST_ALLOWANCE, |all| all.median)
    }

    /// The change of the typical case, which shows through noise that hides any single one's.
    pub fn overall(&self) -> Option<(Estimate, Verdict)> {
        let speedup = Estimate::of(self.changes.iter().map(|change| change.speedup.median))?;
        Some((speedup, judge(speedup, LEAST_ALLOWANCE)))
    }

    pub fn regressions(&self) -> Vec<String> {
        let slower = self.moved().filter(|change| change.verdict == Verdict::Slower).count();
        let noisy = self.too_noisy().count();
        let reasons = [
            (slower > 0, format!("{} got slower", count(slower, "case"))),
            (matches!(self.overall(), Some((_, Verdict::Slower))), "the typical case got slower".into()),
            (
                !self.only_old.is_empty(),
                format!("the new run lost {} that the old one measured", count(self.only_old.len(), "case")),
            ),
            (
                noisy > 0,
                format!(
                    "the runs are too noisy to judge {} (measure again on an idle machine, or with more --rounds)",
                    count(noisy, "case")
                ),
            ),
            // A gate that has nothing to look at must not pass.
            (self.changes.is_empty(), "no case was measured on both sides".into()),
        ];
        reasons.into_iter().filter_map(|(holds, reason)| holds.then_some(reason)).collect()
    }
}

fn is_host_bound(log: &CaseLog) -> bool {
    let is_short = log.access_ns().is_some_and(|ns| ns.median < LONGEST_SUBMISSION_NS);
    log.launch().is_some_and(|launch| launch.is_buffer_copy() && (launch.timer == Timer::Host || is_short))
}

fn judge(speedup: Estimate, allowance: f64) -> Verdict {
    let beyond = speedup.least_distance() > 1.0 + allowance;
    match speedup.rounds >= FEWEST_ROUNDS {
        true if beyond && speedup.median > 1.0 => Verdict::Faster,
        true if beyond => Verdict::Slower,
        true if speedup.most_distance() <= 1.0 + allowance => Verdict::Same,
        _ => Verdict::Unclear,
    }
}

/// How wide the interval is that nine in ten of an experiment's cases stay within. A machine whose
/// speed changes meanwhile changes at least as much between two runs, also for cases that look steady.
fn unsteadiness(evidence: Evidence) -> f64 {
    let times = evidence.cases().filter_map(|(_, log)| log.launch_ns());
    let mut widths: Vec<f64> = times.map(|ns| ns.high / ns.low - 1.0).collect();
    widths.sort_by(f64::total_cmp);
    widths.get(widths.len() * 9 / 10).copied().unwrap_or(0.0)
}

fn one_sided<'a>(ours: &Side<'a>, theirs: &Side) -> Vec<OneSided<'a>> {
    let measured = ours.iter().filter(|(_, (_, log))| log.launch().is_some());
    let cases = measured
        .map(|(&case, _)| OneSided { case, other: theirs.get(case).map(|(_, log)| log.state.status) });
    cases.filter(|case| case.other != Some(Status::Measured)).collect()
}
