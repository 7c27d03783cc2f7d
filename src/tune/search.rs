//! Tries each way for each argument alone, and then the winners together.

use super::candidate::{Candidate, simplest_first};
use super::inputs;
use super::launch::Launch;
use super::reference::Reference;
use super::runner::Runner;
use super::syntax::{Qualifiers, Rewriter};
use super::timing::{self, Measurement};
use super::variant::{Rewrite, TRIED_PATHS, Variant};
use crate::base::stats::{MARGIN, first_of_best};
use crate::base::text;
use crate::base::{Usage, stderr};
use crate::driver::Parameter;
use crate::engine::{Connection, Failure, rounds::confirmed_winner};
use crate::model::path::CONSTANT;
use anyhow::Result;

/// The reason of a candidate that would be the original under another name.
pub const AS_WRITTEN: &str = "this is the kernel as written";

pub struct Search<'a> {
    pub runner: Runner<'a>,

    /// How the driver cut a long loop short, if it did.
    pub loop_limit: Option<String>,
    pub reference: Reference,
    pub candidates: Vec<Candidate>,
    /// From the last rounds, which are those of the winner if there is one.
    pub original: Measurement,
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
    pub fn run(launch: &'a Launch, connection: Connection, loop_limit: Option<String>) -> Result<Self> {
        let mut runner = Runner::new(launch, connection);
        let reference = Reference::take(&mut runner)?;
        let varied = varied_inputs(&runner)?;
        let mut search = Self {
            runner,
            loop_limit,
            reference,
            candidates: Vec::new(),
            original: Measurement::default(),
            conclusion: Conclusion::LeaveAsItIs,
        };
        let mut race = search.reference.find_race(&mut search.runner)?;
        if race.is_none() {
            search.try_alone(&varied)?;
            search.try_together(&varied)?;
            search.confirm_winner()?;
            // A rare race would make a sound variant look wrong, so it gets a second chance to show.
            race = search.reference.find_race(&mut search.runner)?;
        }
        if let Some(difference) = race {
            search.candidates.clear();
            search.conclusion = Conclusion::Race(difference);
        }
        Ok(search)
    }

    fn try_alone(&mut self, varied: &[usize]) -> Result<()> {
        let launch = self.runner.launch;
        let parameters = launch.parameters();
        let rewriter =
            Rewriter::new(&launch.compiler.prelude, &launch.source.text, &launch.kernel, &parameters);

        for &input in varied {
            stderr::say(&format!("building and checking the variants of {}", launch.inputs[input].name()));
            for path in TRIED_PATHS {
                let mut changes = vec![Rewrite { input, path, edits: Vec::new() }];
                let ready = self.rewrite(&rewriter, &mut changes[0]).and_then(|()| self.verify(&changes));
                self.candidates.push(Candidate { changes, result: ready.map(|()| Measurement::default()) });
            }
        }
        self.measure(0..self.candidates.len())
    }

    fn try_together(&mut self, varied: &[usize]) -> Result<()> {
        let changes = self.winners(varied);
        if changes.len() < 2 {
            return Ok(());
        }
        let ready = self.confirm(&changes).and_then(|()| self.verify(&changes));
        self.candidates.push(Candidate { changes, result: ready.map(|()| Measurement::default()) });
        self.measure(self.candidates.len() - 1..self.candidates.len())
    }

    fn confirm_winner(&mut self) -> Result<()> {
        let order = simplest_first(&self.candidates);
        let gains = order.iter().map(|&at| self.candidates[at].gain()).collect();
        let winner = confirmed_winner(gains, MARGIN, |winner| {
            self.measure(order[winner]..order[winner] + 1)?;
            Ok(self.candidates[order[winner]].gain().is_some())
        })?;
        self.conclusion = winner.map_or(Conclusion::LeaveAsItIs, |winner| Conclusion::Adopt(order[winner]));
        Ok(())
    }

    /// The winning change for each input. Those with most to gain get the constant memory first.
    fn winners(&self, varied: &[usize]) -> Vec<Rewrite> {
        let order = simplest_first(&self.candidates);
        let own = |input: usize| {
            order.iter().map(|&at| &self.candidates[at]).filter(move |one| one.changes[0].input == input)
        };
        let best_gain =
            |input| own(input).filter_map(Candidate::gain).map(|gain| gain.median).fold(0.0, f64::max);
        let mut inputs = varied.to_vec();
        inputs.sort_by(|&a, &b| best_gain(b).total_cmp(&best_gain(a)));
        let mut changes: Vec<Rewrite> = Vec::new();
        for input in inputs {
            let fitting: Vec<_> = own(input)
                .filter(|one| self.check_limits(&[&changes[..], &one.changes].concat()).is_ok())
                .collect();
            let winner = first_of_best(&Vec::from_iter(fitting.iter().map(|one| one.gain())), MARGIN);
            changes.extend(winner.map(|winner| fitting[winner].changes[0].clone()));
        }
        changes.sort_by_key(|change| change.input);
        changes
    }

    fn check_limits(&self, changes: &[Rewrite]) -> Result<(), Failure> {
        if changes.iter().all(|change| change.path != CONSTANT) {
            return Ok(());
        }
        let (launch, found) = (self.runner.launch, &self.runner.connection.found);
        Variant::with(launch, changes)
            .check_constant_limits(launch, &found.device)
            .map_err(Failure::unsupported)
    }

    /// Gives a change the edits that the driver confirms.
    fn rewrite(&mut self, rewriter: &Rewriter, change: &mut Rewrite) -> Result<(), Failure> {
        let (launch, alone) = (self.runner.launch, std::slice::from_ref(change));
        let variant = Variant::with(launch, alone);
        if variant.is_original(launch) {
            return Err(Failure::unsupported(AS_WRITTEN));
        }
        self.check_limits(alone)?;
        let mut failures = Vec::new();
        for edits in rewriter
            .proposals(change.input, variant.qualifiers[change.input])
            .map_err(Failure::unsupported)?
        {
            let proposal = Rewrite { edits, ..*change };
            match self.confirm(std::slice::from_ref(&proposal)) {
                Ok(()) => {
                    *change = proposal;
                    return Ok(());
                }
                Err(failure) => failures.push(failure),
            }
        }
        // An edit that has no effect was made in a branch that is not compiled, and says least.
        failures.into_iter().max_by_key(|failure| failure.status.is_failure()).map_or(Ok(()), Err)
    }

    /// Builds a variant, and asks the driver whether it has the intended parameters and no other change.
    fn confirm(&mut self, changes: &[Rewrite]) -> Result<(), Failure> {
        let launch = self.runner.launch;
        let variant = Variant::with(launch, changes);
        let seen = self.runner.parameters(&variant)?;
        if seen.len() != launch.inputs.len() {
            return Err(Failure::unsupported("the rewrite changed the number of arguments"));
        }
        // C only warns where a `const` pointer goes to a helper that may write through it.
        if let Some(warning) = self.runner.discarded_const(&variant)
            && self.runner.discarded_const(&Variant::original(launch)).is_none()
        {
            return Err(Failure::unsupported(format!(
                "the kernel passes it on without const, so it may be written: {warning}"
            )));
        }
        let identity = |p: &Parameter| (p.name.clone(), inputs::element_name(p).to_owned());
        for ((seen, input), &wanted) in seen.iter().zip(&launch.inputs).zip(&variant.qualifiers) {
            if Qualifiers::of(seen) != wanted || identity(seen) != identity(&input.parameter) {
                return Err(Failure::unsupported(format!(
                    "the rewrite cannot be confirmed: after it the driver reports `{}`",
                    inputs::declaration(seen)
                )));
            }
        }
        Ok(())
    }

    fn verify(&mut self, changes: &[Rewrite]) -> Result<(), Failure> {
        let variant = Variant::with(self.runner.launch, changes);
        self.reference.check(&mut self.runner, &variant)?.map_or(Ok(()), |difference| {
            Err(Failure::wrong_result(format!("its output differs: {difference}")))
        })
    }

    /// Times those of these candidates that have come this far, and checks their output once more.
    fn measure(&mut self, positions: std::ops::Range<usize>) -> Result<()> {
        let ready: Vec<usize> = positions.filter(|&at| self.candidates[at].result.is_ok()).collect();
        let variants =
            ready.iter().map(|&at| Variant::with(self.runner.launch, &self.candidates[at].changes));
        stderr::say(&format!("timing the original, its twin and {}", text::count(ready.len(), "variant")));
        let variants = variants.collect();
        let (original, results) = timing::time(&mut self.runner, variants)?;
        self.original = original;
        for (at, result) in ready.into_iter().zip(results) {
            let changes = self.candidates[at].changes.clone();
            self.candidates[at].result =
                result.and_then(|measurement| self.verify(&changes).map(|()| measurement));
        }
        Ok(())
    }
}

/// The inputs that `--vary` names, or else every buffer that the kernel does not write.
fn varied_inputs(runner: &Runner) -> Result<Vec<usize>, Usage> {
    let Launch { inputs, chosen, .. } = runner.launch;
    let only_read: Vec<usize> = runner
        .launch
        .buffers()
        .map(|(index, _)| index)
        .filter(|index| !runner.written.contains(index))
        .collect();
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
