//! Makes a patch right for the other builds of its source, and not only for the one that was tuned.
//!
//! Each other build is put through the same steps. The patch is right for it if both then give the compiler the same
//! tokens. If they differ only within `#if` branches that the tuned build skips, the patch takes those over. Any other
//! build is shut out by a guard, or failing that by a promise.

mod guard;
mod survey;

pub use survey::Survey;

use super::rewrites::Offer;
use crate::launch::Launch;
use itertools::Itertools;
use model::tuning::Promise;
use source::preprocess::Preprocessed;
use source::{OtherBuild, Source};
use std::time::Instant;
use survey::Build;

/// A candidate's source as it is given to the user.
#[derive(Clone)]
pub struct General {
    pub source: Source,
    pub promises: Vec<Promise>,
    /// The condition without which a build keeps the original code.
    pub only_if: Option<String>,
    /// The flipped builds that it is right for, and changes.
    pub covered: Vec<OtherBuild>,
}

impl General {
    pub fn as_it_is(launch: &Launch, promises: Vec<Promise>) -> Self {
        Self { source: launch.source.clone(), promises, only_if: None, covered: Vec::new() }
    }
}

/// `tuned` is what the `steps` make of the surveyed launch. `None` if the deadline comes first.
pub fn generalize(survey: &Survey, steps: &[&Offer], tuned: &Launch, deadline: Instant) -> Option<General> {
    let original = &survey.original.launch;
    let mut general = General::as_it_is(tuned, Vec::new());
    // Whether the original code still works with the host code that goes with the patch.
    let is_drop_in = steps.iter().all(|offer| offer.step.rewrite.is_drop_in);
    let made_read_only = original
        .inputs
        .iter()
        .zip(&tuned.inputs)
        .positions(|(before, after)| before.fill != after.fill)
        .collect_vec();
    let suits_original = |build: &Build| {
        let only_reads = |&input: &usize| {
            build.original.as_ref().is_some_and(|other| !other.launch.inputs[input].may_be_written)
        };
        build.lacks_kernel || (is_drop_in && made_read_only.iter().all(only_reads))
    };

    let mut wanted = Vec::new();
    for build in &survey.flipped {
        (Instant::now() < deadline).then_some(())?;
        let theirs = build.rewritten(steps).and_then(|launch| Preprocessed::of(&launch.source).ok());
        if let Some(theirs) = theirs.as_ref().filter(|theirs| !gives(&general.source, build, theirs)) {
            general.source = merged(&general.source, build, theirs).unwrap_or(general.source);
        }
        wanted.push((build, theirs));
    }
    let mut shut_out: Vec<&Build> = Vec::new();
    for (build, theirs) in wanted {
        let is_within = |other: &&Build| {
            other
                .differences
                .flipped
                .keys()
                .all(|condition| build.differences.flipped.contains_key(condition))
        };
        let is_untouched = || {
            Preprocessed::of(&original.source.in_build(&build.differences))
                .is_ok_and(|before| gives(&general.source, build, &before))
        };
        if shut_out.iter().any(is_within) {
            continue;
        } else if theirs.is_some_and(|theirs| gives(&general.source, build, &theirs)) {
            general.covered.push(build.differences.clone());
        } else if !(suits_original(build) && is_untouched()) {
            shut_out.push(build);
        }
    }

    let may_fall_back = is_drop_in && shut_out.iter().all(|build| suits_original(build));
    let mut conditions = shut_out.iter().map(|build| guard::excluding(&build.differences)).collect_vec();
    let mut text = Preprocessed::of(&tuned.source).ok()?;
    let mut same_macros = Vec::new();
    for name in relied_on(survey, steps, tuned, deadline)? {
        match text.integer(&name) {
            Some(value) => conditions.push(format!("{name} == {value}")),
            None => same_macros.push(name),
        }
    }
    general.promises.extend((!same_macros.is_empty()).then_some(Promise::SameMacros(same_macros)));
    general.promises.extend((!survey.is_complete).then_some(Promise::OneFlip));
    guard::add(&mut general, &conditions, may_fall_back.then_some(&original.source));
    Some(general)
}

/// The macros without whose values the steps give another patch, or none.
fn relied_on(survey: &Survey, steps: &[&Offer], tuned: &Launch, deadline: Instant) -> Option<Vec<String>> {
    let holds = |build: &Build| {
        let theirs = build.rewritten(steps).and_then(|launch| Preprocessed::of(&launch.source).ok());
        theirs.is_some_and(|theirs| gives(&tuned.source, build, &theirs))
    };
    let (followed, mut needed): (Vec<_>, Vec<_>) =
        survey.each_unknown.iter().partition(|build| build.original.is_some());
    if !survey.unknown.as_ref().is_none_or(holds) {
        let mut alone = Vec::new();
        for &build in &followed {
            (Instant::now() < deadline).then_some(())?;
            alone.extend((followed.len() == 1 || !holds(build)).then_some(build));
        }
        // Either of two may be enough, as in `A * B` for a multiple of 4.
        needed.extend(if alone.is_empty() { followed } else { alone });
    }
    Some(needed.into_iter().flat_map(|build| build.differences.unknown.clone()).collect())
}

fn gives(source: &Source, build: &Build, wanted: &Preprocessed) -> bool {
    Preprocessed::of(&source.in_build(&build.differences)).is_ok_and(|text| text.is_like(wanted))
}

/// The source with their text in the branches that only their build takes, if that makes it right for that build.
fn merged(source: &Source, build: &Build, theirs: &Preprocessed) -> Option<Source> {
    let ours = Preprocessed::of(&source.in_build(&build.parent)).ok()?;
    let [own, other] =
        [&ours, theirs].map(|text| text.branches.iter().filter(|(span, _)| span.file == 0).collect_vec());
    (own.len() == other.len()).then_some(())?;
    let pairs = own.into_iter().zip(other).filter(|((_, is_ours), (_, is_theirs))| *is_theirs && !is_ours);
    let mut text = String::new();
    let mut done = 0;
    for ((own, _), (other, _)) in pairs.sorted_by_key(|((span, _), _)| span.bytes.start) {
        // One that starts earlier is within a branch that has been taken over.
        if let Some(before) = source.files[0].text.get(done..own.bytes.start) {
            text += before;
            text += &theirs.source.files[0].text[other.bytes.clone()];
            done = own.bytes.end;
        }
    }
    let mut merged = source.clone();
    merged.files[0].text = (text + &source.files[0].text[done..]).into();
    gives(&merged, build, theirs).then_some(merged)
}
