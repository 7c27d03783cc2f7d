//! A device's measured cases, found by what they are and not by how a file labels them.

use super::findings::Evidence;
use base::log_ratio::LogRatio;
use base::stats::Estimate;
use model::case::Case;
use model::device::Device;
use model::results::{CaseLog, Pair};
use std::collections::HashMap;

pub struct Facts<'a> {
    pub device: &'a Device,
    experiments: Vec<Experiment<'a>>,
    is_chosen: fn(&Case) -> bool,
}

struct Experiment<'a> {
    evidence: Evidence<'a>,
    /// The cases are in the order of the file, and leave out twins.
    cases: Vec<Case>,
    positions: HashMap<Case, usize>,
}

/// Two cases that were timed in the same rounds.
#[derive(Clone, Copy, Debug)]
pub struct Contrast {
    pub subject: Case,
    pub control: Case,
    pub is_in_dram: bool,
    /// How many times faster the subject is; in a [cost](Facts::costs), how many times slower.
    pub figure: Estimate,
    /// This form of the ratio can be pooled and corrected. It decides, and is never shown.
    pub ratio: LogRatio,
    /// The subject's and the control's, from the experiment that timed them together.
    pub gb_per_s: [Estimate; 2],
    /// The quotient of those two, the same way round as the figure. It is the gap between their curves in a chart.
    pub gap: f64,
    /// The factor by which two identical cases of about this size differed, or 1.
    pub twin_gap: f64,
}

impl Contrast {
    pub fn times(&self) -> f64 {
        self.figure.median
    }

    pub fn largest(contrasts: &[Self]) -> Option<Self> {
        contrasts.iter().copied().max_by(|a, b| a.times().total_cmp(&b.times()))
    }

    /// The gain of the control over the subject.
    pub fn swapped(self) -> Self {
        let [subject, control] = self.gb_per_s;
        Self { subject: self.control, control: self.subject, gb_per_s: [control, subject], ..self.inverse() }
    }

    pub fn inverse(self) -> Self {
        Self { figure: self.figure.inverse(1.0), ratio: self.ratio.inverse(), gap: 1.0 / self.gap, ..self }
    }
}

impl<'a> Facts<'a> {
    /// The cases that fill the device.
    pub fn new(device: &'a Device, evidence: &[Evidence<'a>]) -> Self {
        Self::of(device, evidence, |case| case.work_items.is_none())
    }

    /// The cases of the same experiments that have a given number of work-items.
    pub fn by_work_items(&self) -> Self {
        let evidence: Vec<_> = self.experiments.iter().map(|experiment| experiment.evidence).collect();
        Self::of(self.device, &evidence, |case| case.work_items.is_some())
    }

    /// Keeps only the experiment that a contrast comes from. Another may have timed the same case at a slower moment.
    pub fn beside(&self, contrast: &Contrast) -> Self {
        let has_timed = |experiment: &&Experiment| {
            let log = experiment.positions.get(&contrast.subject).and_then(|&at| experiment.evidence.log(at));
            log.and_then(CaseLog::gb_per_s) == Some(contrast.gb_per_s[0])
        };
        let evidence = self.experiments.iter().find(has_timed).map(|experiment| experiment.evidence);
        Self::of(self.device, evidence.as_slice(), self.is_chosen)
    }

    /// Keeps only the first experiment that timed a case.
    pub fn with_case(&self, case: Case) -> Self {
        Self::of(self.device, self.find(case).map(|(evidence, _)| evidence).as_slice(), self.is_chosen)
    }

    fn of(device: &'a Device, evidence: &[Evidence<'a>], is_chosen: fn(&Case) -> bool) -> Self {
        let index = |&evidence: &Evidence<'a>| {
            let measured = evidence.outline.cases.iter().enumerate().filter_map(|(position, facts)| {
                evidence.log(position)?.launch()?;
                Some((facts.case().filter(|case| !case.twin && is_chosen(case))?, position))
            });
            let (cases, positions) = measured.map(|(case, position)| (case, (case, position))).unzip();
            Experiment { evidence, cases, positions }
        };
        Self { device, experiments: evidence.iter().map(index).collect(), is_chosen }
    }

    pub fn has_experiment(&self, name: &str) -> bool {
        self.experiments.iter().any(|experiment| experiment.evidence.outline.name == name)
    }

    /// A case that two experiments timed comes twice.
    pub fn cases(&self) -> impl Iterator<Item = Case> + Clone {
        self.experiments.iter().flat_map(|experiment| experiment.cases.iter().copied())
    }

    fn find(&self, case: Case) -> Option<(Evidence<'a>, usize)> {
        self.experiments.iter().find_map(|each| Some((each.evidence, *each.positions.get(&case)?)))
    }

    pub fn log(&self, case: Case) -> Option<&'a CaseLog> {
        self.find(case).and_then(|(evidence, position)| evidence.log(position))
    }

    pub fn gb_per_s(&self, case: Case) -> Option<Estimate> {
        self.log(case)?.gb_per_s()
    }

    pub fn is_in_dram(&self, case: Case) -> bool {
        self.find(case).is_some_and(|(evidence, position)| evidence.outline.cases[position].beyond_cache)
    }

    /// The speedup of every case to which `control_of` gives a control.
    pub fn gains(&self, control_of: impl Fn(Case) -> Option<Case>) -> Vec<Contrast> {
        let mut gains = Vec::new();
        for Experiment { evidence, cases, positions } in &self.experiments {
            gains.extend(cases.iter().filter_map(|&subject| {
                let control = control_of(subject).filter(|&control| control != subject)?;
                let pair = Pair { subject: positions[&subject], control: *positions.get(&control)? };
                let gb_per_s =
                    [evidence.log(pair.subject)?.gb_per_s()?, evidence.log(pair.control)?.gb_per_s()?];
                Some(Contrast {
                    subject,
                    control,
                    is_in_dram: evidence.outline.cases[pair.subject].beyond_cache,
                    figure: evidence.speedup(pair)?,
                    gb_per_s,
                    gap: gb_per_s[0].median / gb_per_s[1].median,
                    ratio: LogRatio::of(evidence.speedups_by_round(pair)?)?,
                    twin_gap: evidence.twin_gap_near(pair),
                })
            }));
        }
        gains
    }

    /// Gives the contrasts as slowdowns.
    pub fn costs(&self, control_of: impl Fn(Case) -> Option<Case>) -> Vec<Contrast> {
        self.gains(control_of).into_iter().map(Contrast::inverse).collect()
    }

    /// The speedup of one case over another: within rounds if they shared any, and else between their medians.
    pub fn speedup(&self, subject: Case, control: Case) -> Option<Estimate> {
        let paired = self.experiments.iter().find_map(|Experiment { evidence, positions, .. }| {
            evidence.speedup(Pair { subject: *positions.get(&subject)?, control: *positions.get(&control)? })
        });
        paired.or_else(|| Some(self.gb_per_s(subject)?.over(self.gb_per_s(control)?)))
    }
}
