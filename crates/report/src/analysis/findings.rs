//! From samples to findings: one case against another, with a verdict.

use base::stats::{Estimate, Verdict, first_of_best, twin_gap};
use model::results::{CaseFacts, CaseLog, Outline, Pair, Run, Status, Topic};

/// One experiment of one run. Cases are named by their position in its outline.
#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    pub run: &'a Run,
    pub outline: &'a Outline,
    first_case: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Finding<'a> {
    pub pair: Pair,
    pub condition: &'a str,
    pub speedup: Option<Estimate>,
    pub verdict: Verdict,
}

impl<'a> Evidence<'a> {
    /// The experiments that the run got as far as.
    pub fn of(run: &'a Run) -> impl Iterator<Item = Self> {
        let all = run.experiments().map(move |(outline, first_case)| Self { run, outline, first_case });
        all.filter(|evidence| evidence.cases().next().is_some())
    }

    pub fn kernel_hash(&self) -> &'a str {
        if self.outline.kernel_hash.is_empty() {
            &self.run.header.kernel_hash
        } else {
            &self.outline.kernel_hash
        }
    }

    pub fn log(&self, case: usize) -> Option<&'a CaseLog> {
        self.run.log.case(self.first_case + case)
    }

    pub fn cases(self) -> impl Iterator<Item = (&'a CaseFacts, &'a CaseLog)> {
        self.outline.cases.iter().enumerate().filter_map(move |(case, facts)| Some((facts, self.log(case)?)))
    }

    /// Whether every case has failed, is unsupported, or has all its rounds.
    pub fn is_finished(&self) -> bool {
        (0..self.outline.cases.len()).all(|case| self.run.is_finished(self.first_case + case))
    }

    pub fn speedup(&self, pair: Pair) -> Option<Estimate> {
        let first = self.log(pair.subject)?.speedup_over(self.log(pair.control)?)?;
        Some(self.retimed(pair).unwrap_or(first))
    }

    /// The speedup in fresh rounds, which only a winner has.
    pub fn retimed(&self, pair: Pair) -> Option<Estimate> {
        let (control, speedups) = self.log(pair.subject)?.retimed.as_ref()?;
        Estimate::after(self.run.header.settings.stopping(), speedups.iter().copied())
            .filter(|_| *control == self.first_case + pair.control)
    }

    /// The speedup in each round: the fresh ones, for a winner.
    pub fn speedups_by_round(&self, pair: Pair) -> Option<Vec<f64>> {
        let (subject, control) = (self.log(pair.subject)?, self.log(pair.control)?);
        subject.speedup_over(control)?;
        Some(match &subject.retimed {
            Some((against, speedups)) if *against == self.first_case + pair.control => speedups.clone(),
            _ => subject.samples.speedups_over(&control.samples).collect(),
        })
    }

    /// The twins whose table is nearest in size: where a buffer lands in memory matters more to a
    /// large table than to a cached one.
    fn twins_near(&self, pair: Pair) -> Option<Estimate> {
        let magnitude = |pair: Pair| self.outline.cases[pair.control].size_bytes.0.max(1).ilog2();
        Some(self.twins().min_by_key(|&(twins, _)| magnitude(twins).abs_diff(magnitude(pair)))?.1)
    }

    /// The factor by which those twins differ, or 1.
    pub fn twin_gap_near(&self, pair: Pair) -> f64 {
        self.twins_near(pair).and_then(twin_gap).unwrap_or(1.0)
    }

    pub fn finding(&self, pair: Pair, condition: &'a str) -> Finding<'a> {
        let speedup = self.speedup(pair);
        Finding { pair, condition, speedup, verdict: Verdict::of(speedup, self.twins_near(pair)) }
    }

    pub fn findings(&self, topic: &'a Topic) -> Vec<Finding<'a>> {
        topic
            .comparisons
            .iter()
            .map(|comparison| self.finding(comparison.pair, &comparison.condition))
            .collect()
    }

    /// The position of the rival that won: the one that was confirmed in fresh rounds, if any was.
    pub fn winner(&self, rivals: &[Finding], margin: f64) -> Option<usize> {
        let gains: Vec<_> =
            rivals.iter().map(|rival| rival.speedup.filter(|_| rival.verdict == Verdict::Faster)).collect();
        let is_confirmed = |&at: &usize| gains[at].is_some() && self.retimed(rivals[at].pair).is_some();
        (0..rivals.len()).find(is_confirmed).or_else(|| first_of_best(&gains, margin))
    }

    pub fn twins(&self) -> impl Iterator<Item = (Pair, Estimate)> {
        self.outline.twins.iter().filter_map(|&pair| Some((pair, self.speedup(pair)?)))
    }

    /// A sentence for each case that differs from its own twin.
    pub fn noise_warnings(&self) -> Vec<String> {
        let differing = self.twins().filter(|&(_, twins)| twin_gap(twins).is_some());
        let warning = |(pair, twins): (Pair, Estimate)| {
            format!(
                "{} and its identical twin differ ({twins}), so findings that small are unclear for tables of about that size.",
                self.outline.cases[pair.control].id
            )
        };
        differing.map(warning).collect()
    }

    pub fn why_not_measured(&self, pair: Pair) -> String {
        let mut states =
            [pair.subject, pair.control].into_iter().filter_map(|case| Some(&self.log(case)?.state));
        match states.find(|state| state.status != Status::Measured) {
            Some(state) if state.status == Status::Unsupported => state.reason.clone(),
            Some(state) => format!("a case failed ({})", state.status.name()),
            None => "the run did not time both sides".into(),
        }
    }
}
