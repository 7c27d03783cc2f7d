//! Finds the other builds of a source: its `#if`s flipped the other way, and each macro of the options left unknown.

use crate::launch::{Launch, Original};
use crate::rewrites::{self, Offer};
use model::tuning::{Rewrite, Step};
use source::OtherBuild;
use source::preprocess::Preprocessed;
use source::syntax::Syntax;
use std::cell::OnceCell;
use std::collections::{HashMap, HashSet, VecDeque};
use std::time::Instant;

/// Every OpenCL compiler decides these alike.
const NEVER_FLIPPED: [&str; 3] =
    ["defined __OPENCL_VERSION__", "defined __OPENCL_C_VERSION__", "defined __cplusplus"];

/// Five conditions that do not enclose each other have this many combinations of two or more.
const MOST_COMBINATIONS: usize = 26;

pub struct Survey {
    pub original: Original,
    /// These builds flip conditions that matter to the kernel. Each comes after those that it flips one more condition
    /// than.
    pub flipped: Vec<Build>,
    /// Whether they are all the combinations of flips. Each condition is flipped in at least one.
    pub is_complete: bool,
    /// This build leaves all the macros unknown that matter to the kernel. The next field has a build for each alone.
    pub unknown: Option<Build>,
    pub each_unknown: Vec<Build>,
}

pub struct Build {
    pub differences: OtherBuild,
    /// The build that it flips one more condition than.
    pub parent: OtherBuild,
    /// `None` if the kernel is not in it, or cannot be followed there.
    pub original: Option<Original>,
    /// Whether its source can be read, and has nothing with the kernel's name.
    pub lacks_kernel: bool,
    offers: HashMap<&'static Rewrite, OnceCell<Vec<Offer>>>,
}

impl Survey {
    /// `None` if it is not done by the deadline.
    pub fn of(original: Original, deadline: Instant) -> Option<Self> {
        let syntax = original.syntax.clone().ok()?;
        let (flipped, is_complete) = flipped_builds(&original, &syntax, deadline)?;
        let with_unknown = |unknown| {
            Build::new(
                &original,
                OtherBuild { unknown, ..OtherBuild::default() },
                OtherBuild::default(),
                None,
            )
        };
        let mut each_unknown = Vec::new();
        for name in syntax.text.settable.iter().filter(|name| syntax.text.macros.gave_code(name)) {
            (Instant::now() < deadline).then_some(())?;
            let build = with_unknown([name.clone()].into());
            each_unknown.extend((build.fingerprint() != Some(syntax.fingerprint())).then_some(build));
        }
        let followed = each_unknown.iter().filter(|build| build.original.is_some());
        let names: Vec<String> = followed.flat_map(|build| build.differences.unknown.clone()).collect();
        let unknown = (!names.is_empty()).then(|| with_unknown(names.into_iter().collect()));
        Some(Self { original, flipped, is_complete, unknown, each_unknown })
    }
}

/// Gives the builds in which the kernel differs from that in their parent, and whether no combination was left out.
fn flipped_builds(original: &Original, syntax: &Syntax, deadline: Instant) -> Option<(Vec<Build>, bool)> {
    let mut flipped = Vec::new();
    let mut firsts = VecDeque::new();
    let mut combinations = VecDeque::new();
    let mut known_conditions = HashSet::new();
    let mut known_builds = HashSet::new();
    let mut combined = 0;
    let mut explore = (OtherBuild::default(), syntax.text.conditions.met.clone(), Some(syntax.fingerprint()));
    loop {
        let (parent, met, fingerprint) = explore;
        let is_open = |condition: &String| {
            !NEVER_FLIPPED.contains(&&**condition) && !parent.flipped.contains_key(condition)
        };
        for (condition, holds) in met.into_iter().filter(|(condition, _)| is_open(condition)) {
            let mut differences = parent.clone();
            differences.flipped.insert(condition.clone(), !holds);
            let queue = if known_conditions.insert(condition) { &mut firsts } else { &mut combinations };
            if known_builds.insert(differences.clone()) {
                queue.push_back((differences, parent.clone(), fingerprint));
            }
        }
        let next_combination = || {
            combined += 1;
            (combined <= MOST_COMBINATIONS).then(|| combinations.pop_front())?
        };
        let Some((differences, parent, before)) = firsts.pop_front().or_else(next_combination) else { break };
        (Instant::now() < deadline).then_some(())?;
        let text = Preprocessed::of(&original.launch.source.in_build(&differences)).ok();
        let build = Build::new(original, differences.clone(), parent, text.as_ref());
        let fingerprint = build.fingerprint();
        if !text.as_ref().is_some_and(|text| text.is_stopped)
            && (fingerprint.is_none() || fingerprint != before)
        {
            flipped.push(build);
        }
        explore = (differences, text.map(|text| text.conditions.met).unwrap_or_default(), fingerprint);
    }
    Some((flipped, combinations.is_empty()))
}

impl Build {
    fn new(
        original: &Original,
        differences: OtherBuild,
        parent: OtherBuild,
        text: Option<&Preprocessed>,
    ) -> Self {
        Self {
            original: original.in_build(&differences).ok(),
            lacks_kernel: text
                .is_some_and(|text| !text.tokens.iter().any(|token| token.is(&original.launch.kernel))),
            differences,
            parent,
            offers: rewrites::rewrites().map(|rewrite| (rewrite, OnceCell::new())).collect(),
        }
    }

    fn fingerprint(&self) -> Option<u64> {
        Some(self.original.as_ref()?.syntax().ok()?.fingerprint())
    }

    /// What the same steps, with the same promises, make of this build. `None` if it does not allow them.
    pub fn rewritten(&self, steps: &[&Offer]) -> Option<Launch> {
        let original = self.original.as_ref()?;
        let own = |step: &Step| {
            let offers =
                self.offers[step.rewrite].get_or_init(|| rewrites::offers_of(step.rewrite, original).offers);
            offers.iter().find(|offer| offer.step == *step)
        };
        steps.iter().try_fold(original.launch.clone(), |launch, &offer| {
            let offer = if rewrites::is_only_a_hint(&offer.step) { offer } else { own(&offer.step)? };
            (offer.apply)(launch).ok()
        })
    }
}
