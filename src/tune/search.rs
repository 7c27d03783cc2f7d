//! Tries each way for each argument alone, and then the winners together.

use super::bench::Bench;
use super::candidate::{Candidate, Measurement, Setback, winner};
use super::inputs;
use super::job::Job;
use super::reference::Reference;
use super::syntax::{Qualifiers, Rewriter};
use super::timing::{self, Control};
use super::variant::{Change, Variant, Way};
use crate::console::{self, Usage};
use crate::driver::Parameter;
use crate::driver::clock::Clock;
use crate::results::Status;
use crate::stats::Verdict;
use crate::text;
use anyhow::Result;

/// The reason of a candidate that would be the original under another name.
pub const AS_WRITTEN: &str = "this is the kernel as written";

pub struct Search<'a> {
    pub bench: Bench<'a>,
    pub clock: Clock,
    /// How the driver cut a long loop short, if it did.
    pub loop_limit: Option<String>,
    pub reference: Reference,
    pub candidates: Vec<Candidate>,
    /// From the rounds in which each variant was timed alone.
    pub control: Control,
    pub conclusion: Conclusion,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Conclusion {
    /// The original's output is not repeatable. This says how it differed.
    Race(String),
    LeaveAsItIs,
    /// The position of the candidate.
    Adopt(usize),
}

impl<'a> Search<'a> {
    pub fn run(mut bench: Bench<'a>, clock: Clock, loop_limit: Option<String>) -> Result<Self> {
        let reference = Reference::take(&mut bench)?;
        let varied = varied_inputs(&bench)?;
        let (candidates, control) = (Vec::new(), Control::default());
        let mut search = Self {
            bench,
            clock,
            loop_limit,
            reference,
            candidates,
            control,
            conclusion: Conclusion::LeaveAsItIs,
        };
        let mut race = search.reference.find_race(&mut search.bench)?;
        if race.is_none() {
            search.try_alone(&varied)?;
            search.try_together(&varied)?;
            // A rare race would make a sound variant look wrong, so it gets a second chance to show.
            race = search.reference.find_race(&mut search.bench)?;
        }
        if let Some(difference) = race {
            search.candidates.clear();
            search.conclusion = Conclusion::Race(difference);
        }
        Ok(search)
    }

    fn try_alone(&mut self, varied: &[usize]) -> Result<()> {
        let job = self.bench.job;
        let parameters = job.parameters();
        let rewriter = Rewriter::new(&job.compiler.prelude, &job.source.text, &job.kernel, &parameters);
        let mut candidates = Vec::new();
        for &input in varied {
            console::say(&format!("building and checking the variants of {}", job.inputs[input].name()));
            for way in Way::ALL {
                let mut changes = vec![Change { input, way, edits: Vec::new() }];
                let ready = self.rewrite(&rewriter, &mut changes[0]).and_then(|()| self.verify(&changes));
                candidates.push(Candidate { changes, result: ready.map(|()| Measurement::empty()) });
            }
        }
        self.control = self.measure(&mut candidates)?;
        self.conclusion =
            winner(&candidates, &self.control, |_| true).map_or(Conclusion::LeaveAsItIs, Conclusion::Adopt);
        self.candidates = candidates;
        Ok(())
    }

    /// Several changes are recommended only if they beat the best single one, in rounds of their own.
    fn try_together(&mut self, varied: &[usize]) -> Result<()> {
        let changes = self.winners(varied);
        let (&Conclusion::Adopt(single), 2..) = (&self.conclusion, changes.len()) else { return Ok(()) };
        let ready = self.confirm(&changes).and_then(|()| self.verify(&changes));
        let together = Candidate { changes, result: ready.map(|()| Measurement::empty()) };
        let mut pair = [together, self.candidates[single].clone()];
        let control = self.measure(&mut pair)?;
        let [together, alone] = pair;
        let is_better = match (&together.result, &alone.result) {
            (Ok(together), Ok(alone)) => {
                control.verdict(&together.samples, &alone.samples) == Verdict::Faster
            }
            _ => true,
        };
        if alone.result.is_err() {
            self.candidates[single] = alone;
            let next = winner(&self.candidates, &self.control, |_| true);
            self.conclusion = next.map_or(Conclusion::LeaveAsItIs, Conclusion::Adopt);
        }
        if is_better && together.verdict() == Verdict::Faster {
            self.conclusion = Conclusion::Adopt(self.candidates.len());
        }
        self.candidates.push(together);
        Ok(())
    }

    /// The winning change for each input. Those with most to gain get the constant memory first.
    fn winners(&self, varied: &[usize]) -> Vec<Change> {
        let best_gain = |input: usize| {
            let own = self.candidates.iter().filter(|candidate| candidate.changes[0].input == input);
            own.map(Candidate::gain).fold(0.0, f64::max)
        };
        let mut inputs = varied.to_vec();
        inputs.sort_by(|&a, &b| best_gain(b).total_cmp(&best_gain(a)));
        let mut changes: Vec<Change> = Vec::new();
        for input in inputs {
            let fits = |candidate: &Candidate| {
                candidate.changes[0].input == input
                    && self.check_limits(&[&changes[..], &candidate.changes].concat()).is_ok()
            };
            if let Some(index) = winner(&self.candidates, &self.control, fits) {
                changes.extend(self.candidates[index].changes.clone());
            }
        }
        changes.sort_by_key(|change| change.input);
        changes
    }

    fn check_limits(&self, changes: &[Change]) -> Result<(), Setback> {
        if changes.iter().all(|change| change.way != Way::Constant) {
            return Ok(());
        }
        let Bench { job, found, .. } = self.bench;
        Variant::with(job, changes).check_constant_limits(job, &found.device).map_err(Setback::unsupported)
    }

    /// Gives a change the edits that the driver confirms.
    fn rewrite(&mut self, rewriter: &Rewriter, change: &mut Change) -> Result<(), Setback> {
        let (job, alone) = (self.bench.job, std::slice::from_ref(change));
        let variant = Variant::with(job, alone);
        if variant.is_original(job) {
            return Err(Setback::unsupported(AS_WRITTEN));
        }
        self.check_limits(alone)?;
        let mut setbacks = Vec::new();
        for edits in rewriter
            .proposals(change.input, variant.qualifiers[change.input])
            .map_err(Setback::unsupported)?
        {
            let proposal = Change { edits, ..*change };
            match self.confirm(std::slice::from_ref(&proposal)) {
                Ok(()) => {
                    *change = proposal;
                    return Ok(());
                }
                Err(setback) => setbacks.push(setback),
            }
        }
        // An edit that has no effect was made in a branch that is not compiled, and says least.
        setbacks.into_iter().max_by_key(|setback| setback.status.is_failure()).map_or(Ok(()), Err)
    }

    /// Builds a variant, and asks the driver whether it has the intended parameters and no other change.
    fn confirm(&mut self, changes: &[Change]) -> Result<(), Setback> {
        let job = self.bench.job;
        let variant = Variant::with(job, changes);
        let seen = self.bench.parameters(&variant)?;
        if seen.len() != job.inputs.len() {
            return Err(Setback::unsupported("the rewrite changed the number of arguments"));
        }
        // C only warns where a `const` pointer goes to a helper that may write through it.
        if let Some(warning) = self.bench.discarded_const(&variant)
            && self.bench.discarded_const(&Variant::original(job)).is_none()
        {
            return Err(Setback::unsupported(format!(
                "the kernel passes it on without const, so it may be written: {warning}"
            )));
        }
        let identity = |p: &Parameter| (p.name.clone(), inputs::element_name(p).to_owned());
        for ((seen, input), &wanted) in seen.iter().zip(&job.inputs).zip(&variant.qualifiers) {
            if Qualifiers::of(seen) != wanted || identity(seen) != identity(&input.parameter) {
                return Err(Setback::unsupported(format!(
                    "the rewrite cannot be confirmed: after it the driver reports `{}`",
                    inputs::declaration(seen)
                )));
            }
        }
        Ok(())
    }

    fn verify(&mut self, changes: &[Change]) -> Result<(), Setback> {
        let variant = Variant::with(self.bench.job, changes);
        self.reference.check(&mut self.bench, &variant)?.map_or(Ok(()), |difference| {
            Err(Setback { status: Status::WrongResult, reason: format!("its output differs: {difference}") })
        })
    }

    /// Times the candidates that have come this far, and checks their output once more.
    fn measure(&mut self, candidates: &mut [Candidate]) -> Result<Control> {
        let ready: Vec<&mut Candidate> = candidates.iter_mut().filter(|one| one.result.is_ok()).collect();
        let variants: Vec<Variant> =
            ready.iter().map(|one| Variant::with(self.bench.job, &one.changes)).collect();
        console::say(&format!(
            "timing the original, its twin and {}",
            text::count(variants.len(), "variant")
        ));
        let (control, results) = timing::time(&mut self.bench, &mut self.clock, &variants)?;
        for (candidate, samples) in ready.into_iter().zip(results) {
            candidate.result = samples.map_err(Setback::from).and_then(|samples| {
                self.verify(&candidate.changes)?;
                Ok(Measurement::new(samples, &control))
            });
        }
        Ok(control)
    }
}

/// The inputs that `--vary` names, or else every buffer that the kernel does not write.
fn varied_inputs(bench: &Bench) -> Result<Vec<usize>, Usage> {
    let Job { inputs, chosen, .. } = bench.job;
    let only_read: Vec<usize> =
        bench.job.buffers().map(|(index, _)| index).filter(|index| !bench.written.contains(index)).collect();
    if let Some(&bad) = chosen.iter().find(|index| !only_read.contains(index)) {
        let names: Vec<&str> = only_read.iter().map(|&index| inputs[index].name()).collect();
        return Err(Usage(format!(
            "--vary {}: {}. Only a buffer that the kernel just reads can be varied: {}",
            inputs[bad].name(),
            if inputs[bad].data().is_some() { "the kernel writes it" } else { "it is not a buffer" },
            if names.is_empty() { "it has none".into() } else { text::list(&names) },
        )));
    }
    Ok(only_read.into_iter().filter(|index| chosen.is_empty() || chosen.contains(index)).collect())
}
