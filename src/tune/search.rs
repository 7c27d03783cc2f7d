//! Tries each path for each argument alone, and then the winners together.

use super::candidate::{Candidate, Rewrite, TRIED_PATHS};
use super::inputs;
use super::launch::Launch;
use super::reference::Reference;
use super::runner::Runner;
use super::syntax::Editor;
use super::timing::{self, Measurement};
use crate::base::stats::{MARGIN, first_of_best};
use crate::base::{Usage, stderr, text};
use crate::driver::Parameter;
use crate::engine::{Connection, Failure, rounds::confirmed_winner};
use crate::model::path::CONSTANT;
use anyhow::Result;
use itertools::Itertools;

/// Why a candidate is not tried, if it is identical to the original.
pub const AS_WRITTEN: &str = "this is the kernel as written";

pub struct Search<'a> {
    pub runner: Runner<'a>,
    /// How the driver cut a long loop short, if it did.
    pub loop_limit: Option<String>,
    pub reference: Reference,
    pub candidates: Vec<Candidate>,
    /// The original's time in the last rounds, which are those of the winner if there is one.
    pub original: Measurement,
    /// How the original's output differed between runs, if it did. There are then no candidates.
    pub race: Option<String>,
    /// A position in `candidates`.
    pub recommended: Option<usize>,
}

impl<'a> Search<'a> {
    pub fn run(launch: &'a Launch, connection: Connection, loop_limit: Option<String>) -> Result<Self> {
        let mut runner = Runner::new(launch, connection);
        let mut reference = Reference::take(&mut runner)?;
        let varied = varied_inputs(&runner)?;
        let race = reference.find_race(&mut runner)?;
        let (candidates, original) = Default::default();
        let mut search =
            Self { runner, loop_limit, reference, candidates, original, race, recommended: None };
        if search.race.is_none() {
            search.try_alone(&varied)?;
            search.try_together(&varied)?;
            search.recommended = search.confirmed_winner()?;
            // A rare race would make a correct candidate look wrong, so look for one a second time.
            search.race = search.reference.find_race(&mut search.runner)?;
        }
        if search.race.is_some() {
            (search.candidates, search.recommended) = (Vec::new(), None);
        }
        Ok(search)
    }

    fn try_alone(&mut self, varied: &[usize]) -> Result<()> {
        let launch = self.runner.launch;
        let parameters = launch.inputs.iter().map(|input| input.parameter.clone()).collect_vec();
        let editor = Editor::new(&launch.compiler.prelude, &launch.file.text, &launch.kernel, &parameters);
        for &input in varied {
            stderr::say(&format!("building and checking the variants of {}", launch.inputs[input].name()));
            for path in TRIED_PATHS {
                let rewrite = Rewrite::new(launch, input, path);
                let candidate = self.find_edits(&editor, &rewrite).unwrap_or_else(|failure| Candidate {
                    result: Err(failure),
                    ..Candidate::new(launch, vec![rewrite])
                });
                self.candidates.push(candidate);
                self.check_output(self.candidates.len() - 1);
            }
        }
        self.measure(0..self.candidates.len())
    }

    fn try_together(&mut self, varied: &[usize]) -> Result<()> {
        let (mut candidate, at) =
            (Candidate::new(self.runner.launch, self.winners(varied)), self.candidates.len());
        if candidate.rewrites.len() < 2 {
            return Ok(());
        }
        candidate.result = self.check_signature(&candidate).and(candidate.result);
        self.candidates.push(candidate);
        self.check_output(at);
        self.measure([at])
    }

    fn confirmed_winner(&mut self) -> Result<Option<usize>> {
        let order =
            (0..self.candidates.len()).sorted_by_key(|&at| self.candidates[at].effort()).collect_vec();
        let gains = order.iter().map(|&at| self.candidates[at].gain()).collect();
        let winner = confirmed_winner(gains, MARGIN, |winner| {
            self.measure([order[winner]])?;
            Ok(self.candidates[order[winner]].gain().is_some())
        })?;
        Ok(winner.map(|winner| order[winner]))
    }

    /// The winning rewrite for each input. The inputs with most to gain get the constant memory first.
    fn winners(&self, varied: &[usize]) -> Vec<Rewrite> {
        let simplest_first = self.candidates.iter().sorted_by_key(|one| one.effort());
        let by_input = simplest_first.into_group_map_by(|one| one.rewrites[0].input);
        let best_gain =
            |input| by_input[input].iter().filter_map(|one| Some(one.gain()?.median)).fold(0.0, f64::max);
        let mut rewrites = Vec::new();
        for input in varied.iter().sorted_by(|a, b| best_gain(*b).total_cmp(&best_gain(*a))) {
            let fits = |one: &Candidate| self.check_limits(&[&rewrites[..], &one.rewrites].concat()).is_ok();
            let gains = by_input[input].iter().map(|one| one.gain().filter(|_| fits(one))).collect_vec();
            rewrites.extend(first_of_best(&gains, MARGIN).map(|at| by_input[input][at].rewrites[0].clone()));
        }
        rewrites.sort_by_key(|rewrite| rewrite.input);
        rewrites
    }

    fn check_limits(&self, rewrites: &[Rewrite]) -> Result<(), Failure> {
        if rewrites.iter().all(|rewrite| rewrite.path != CONSTANT) {
            return Ok(());
        }
        let device = &self.runner.connection.found.device;
        self.runner.launch.check_constant_limits(rewrites, device).map_err(Failure::unsupported)
    }

    /// The candidate for one rewrite, with the first proposed edits that the driver confirms.
    fn find_edits(&mut self, editor: &Editor, rewrite: &Rewrite) -> Result<Candidate, Failure> {
        let launch = self.runner.launch;
        if launch.input_after(&[], rewrite.input) == (rewrite.qualifiers, rewrite.path.fill) {
            return Err(Failure::unsupported(AS_WRITTEN));
        }
        self.check_limits(std::slice::from_ref(rewrite))?;
        let mut failures = Vec::new();
        for edits in editor.proposals(rewrite.input, rewrite.qualifiers).map_err(Failure::unsupported)? {
            let candidate = Candidate::new(launch, vec![Rewrite { edits, ..*rewrite }]);
            match self.check_signature(&candidate) {
                Ok(()) => return Ok(candidate),
                Err(failure) => failures.push(failure),
            }
        }
        // An edit in an `#if` branch that is not compiled merely has no effect, so prefer a real failure.
        let failure = failures.into_iter().max_by_key(|failure| failure.status.is_failure());
        Err(failure.expect("there is at least one proposal"))
    }

    /// Builds a candidate, and asks the driver whether it has the intended parameters and no other change.
    fn check_signature(&mut self, candidate: &Candidate) -> Result<(), Failure> {
        let launch = self.runner.launch;
        let seen = self.runner.parameters(candidate)?;
        if seen.len() != launch.inputs.len() {
            return Err(Failure::unsupported("the rewrite changed the number of arguments"));
        }
        // C only warns where a `const` pointer goes to a helper that may write through it.
        if let Some(warning) = self.runner.discarded_const(candidate)
            && self.runner.discarded_const(&Candidate::original(launch)).is_none()
        {
            return Err(Failure::unsupported(format!(
                "the kernel passes it on without const, so it may be written: {warning}"
            )));
        }
        let identity = |p: &Parameter| (p.name.clone(), inputs::element_name(p).to_owned());
        for (index, seen) in seen.iter().enumerate() {
            let (wanted, _) = launch.input_after(&candidate.rewrites, index);
            if seen.qualifiers != wanted || identity(seen) != identity(&launch.inputs[index].parameter) {
                return Err(Failure::unsupported(format!(
                    "the rewrite cannot be confirmed: after it the driver reports `{}`",
                    inputs::declaration(seen)
                )));
            }
        }
        Ok(())
    }

    /// Marks a candidate as failed unless its output matches the original's.
    fn check_output(&mut self, at: usize) {
        let candidate = &mut self.candidates[at];
        let Ok(measurement) = candidate.result else { return };
        candidate.result = match self.reference.check(&mut self.runner, candidate) {
            Ok(None) => Ok(measurement),
            Ok(Some(difference)) => Err(Failure::wrong_result(format!("its output differs: {difference}"))),
            Err(error) => Err(error.into()),
        };
    }

    /// Times the candidates at these positions, unless they have failed, and checks their output once more.
    fn measure(&mut self, positions: impl IntoIterator<Item = usize>) -> Result<()> {
        let ready = positions.into_iter().filter(|&at| self.candidates[at].result.is_ok()).collect_vec();
        stderr::say(&format!("timing the original, its twin and {}", text::count(ready.len(), "variant")));
        let (original, results) =
            timing::time(&mut self.runner, ready.iter().map(|&at| &self.candidates[at]).collect())?;
        self.original = original;
        for (at, result) in ready.into_iter().zip(results) {
            self.candidates[at].result = result;
            self.check_output(at);
        }
        Ok(())
    }
}

/// The inputs that `--vary` names, or else every buffer that the kernel does not write.
fn varied_inputs(runner: &Runner) -> Result<Vec<usize>, Usage> {
    let Launch { inputs, vary, .. } = runner.launch;
    let buffers = runner.launch.buffers().map(|(index, _)| index);
    let only_read = buffers.filter(|index| !runner.written.contains(index)).collect_vec();
    if let Some(&bad) = vary.iter().find(|index| !only_read.contains(index)) {
        let names: Vec<&str> = only_read.iter().map(|&index| inputs[index].name()).collect();
        return Err(Usage(format!(
            "--vary {}: {}. Only a buffer that the kernel just reads can be varied: {}",
            inputs[bad].name(),
            if inputs[bad].data().is_some() { "the kernel writes it" } else { "it is not a buffer" },
            if names.is_empty() { "it has none".into() } else { text::list(&names) },
        )));
    }
    Ok(only_read.into_iter().filter(|index| vary.is_empty() || vary.contains(index)).collect())
}
