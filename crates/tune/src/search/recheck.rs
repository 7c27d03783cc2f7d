//! Holds a winner to the original on launches other than the one that was tuned.

use super::judge::Trials;
use super::strategy::LEAST_GAIN;
use crate::launch::file::LaunchFile;
use crate::launch::run::{Reference, oclgrind, timing};
use crate::launch::{Extent, Input, Launch};
use base::stats::{Estimate, FEWEST_ROUNDS};
use base::units::ratio;
use device::engine::rounds::Rounds;
use device::engine::{Connected, Failure};
use itertools::Itertools;
use model::results::Pair;
use model::tuning::{Check, Confirmation, OclgrindRun, Promise, Quantity};
use num_integer::Integer;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// How many of the specialized arguments are each given another value.
const MOST_OTHER_VALUES: usize = 3;
/// A winner is checked on this many of a captured kernel's other launches, those with the most time first.
const MOST_OTHER_LAUNCHES: usize = 8;
/// Once the budget is spent, it is checked only until the launches have this share of their time in the program.
const COVERED_SHARE: f64 = 0.8;
/// A winner is built with up to this many of its conditions flipped.
const MOST_OTHER_BUILDS: usize = 8;
/// One launch in Oclgrind may take this share of the budget.
const OCLGRIND_SHARE: f64 = 0.02;

pub fn recheck(trials: &mut Trials, winner: usize) -> Result<Confirmation, Failure> {
    let launch = trials.candidates.all[winner].launch.clone().expect("a winner has run");
    trials.progress.say("checking it on other inputs");
    let mut checks = other_values(trials, winner, &launch)?;
    checks.splice(..0, other_data(trials, &launch)?);
    checks.extend(telling_data(trials, &launch)?);
    checks.extend(other_size(trials, winner, &launch)?);
    let mut elsewhere = Vec::new();
    checks.extend(other_launches(trials, winner, &launch, &mut elsewhere)?);
    let overall = overall_speedup(trials, winner, &elsewhere);
    if let Some(overall) = overall.filter(|&overall| overall < LEAST_GAIN) {
        return Err(Failure::unsupported(format!(
            "it loses on the kernel's other launches, so that all together would take {}x as long",
            ratio(1.0 / overall)
        )));
    }
    checks.extend(other_builds(trials, winner, &launch)?);
    let oclgrind = if trials.budget.is_interrupted() { None } else { simulate(trials, &launch) };
    if let Some(message) = oclgrind.as_ref().and_then(OclgrindRun::fault) {
        return Err(Failure::wrong_result(format!("Oclgrind reports: {}", message.text)));
    }
    Ok(Confirmation {
        further: None,
        ladder: Vec::new(),
        checks,
        oclgrind,
        conversion_ns: None,
        passed_over: None,
        launch_steps: 0,
        elsewhere,
        overall,
    })
}

fn time_in_program_ns(described: &LaunchFile) -> Option<f64> {
    Some(described.capture.as_ref()?.total_ns?.max(1) as f64)
}

/// A launch file that does not give its time in the program counts as the tuned one does.
fn weight_ns(file: &Path, own_ns: f64) -> f64 {
    LaunchFile::read(file).ok().and_then(|described| time_in_program_ns(&described)).unwrap_or(own_ns)
}

fn overall_speedup(trials: &Trials, winner: usize, elsewhere: &[(PathBuf, Estimate)]) -> Option<f64> {
    let own_ns = time_in_program_ns(&trials.original.described).unwrap_or(1.0);
    let others = elsewhere.iter().map(|(file, speedup)| (weight_ns(file, own_ns), speedup.median));
    let all = others.chain([(own_ns, trials.candidates.all[winner].speedup()?.median)]).collect_vec();
    let before_ns: f64 = all.iter().map(|(ns, _)| ns).sum();
    let after_ns: f64 = all.iter().map(|(ns, speedup)| ns / speedup).sum();
    (!elsewhere.is_empty()).then_some(before_ns / after_ns)
}

/// `None` if Oclgrind is not installed.
pub fn simulate(trials: &Trials, launch: &Launch) -> Option<OclgrindRun> {
    let deadline = trials.budget.length.mul_f64(OCLGRIND_SHARE).max(Duration::from_secs(1));
    Some(oclgrind::examine(&oclgrind::find()?, launch, deadline))
}

fn other_values(trials: &mut Trials, winner: usize, launch: &Launch) -> Result<Vec<Check>, Failure> {
    let steps = trials.candidates.steps_of(&trials.candidates.all[winner]);
    let is_promised = |&index: &usize| {
        steps.iter().flat_map(|step| &step.promises).any(|it| it.reads(Quantity::Argument(index)))
    };
    let fixed = steps
        .iter()
        .flat_map(|step| step.fixed_inputs.clone())
        .unique()
        .filter(|it| !is_promised(it))
        .collect_vec();
    let mut checks = Vec::new();
    for &index in &fixed {
        if checks.len() == MOST_OTHER_VALUES || (!checks.is_empty() && trials.budget.spent() > 0.9) {
            break;
        }
        let input = &trials.original.launch.inputs[index];
        // A smaller value is the likelier to stay within the buffers.
        let value = input.integer().map_or(0, |value| if value > 0 { value - 1 } else { value + 1 });
        let Some(other) = input.with_integer(value) else { continue };
        if check_with(trials, launch, &[(index, other)], &format!("{} = {value}", input.name()))? {
            checks.push(Check::OtherValue(input.name().into(), value));
        }
    }
    Ok(if checks.is_empty() && !fixed.is_empty() { vec![Check::NoOtherValue] } else { checks })
}

fn other_data(trials: &mut Trials, launch: &Launch) -> Result<Option<Check>, Failure> {
    let inputs = trials.original.launch.inputs.iter().enumerate();
    let others = inputs.filter_map(|(index, input)| Some((index, input.with_other_data()?))).collect_vec();
    if others.is_empty() {
        return Ok(None);
    }
    trials.runner.release_buffers();
    let passed = check_with(trials, launch, &others, "a second set of inputs")?;
    trials.runner.release_buffers();
    Ok(passed.then_some(Check::OtherData))
}

fn telling_data(trials: &mut Trials, launch: &Launch) -> Result<Option<Check>, Failure> {
    let inputs = trials.telling_inputs.clone();
    if inputs.is_empty() {
        return Ok(None);
    }
    trials.runner.release_buffers();
    let passed = check_with(trials, launch, &inputs, "inputs that vary the output")?;
    trials.runner.release_buffers();
    let unsound = || Failure::unsupported("the original failed on the only inputs that vary its output");
    passed.then_some(Some(Check::TellingData)).ok_or_else(unsound)
}

/// A smaller problem of another shape, as the user is told to launch it: at an offset, if the original allows that.
fn other_size(trials: &mut Trials, winner: usize, launch: &Launch) -> Result<Option<Check>, Failure> {
    let original = &trials.original.launch;
    let steps = trials.candidates.steps_of(&trials.candidates.all[winner]);
    let is_promised =
        steps.iter().flat_map(|step| &step.promises).any(|promise| *promise == Promise::AnyGroupSize);
    // With other macros, the sizes follow from the user's own expressions.
    if is_promised || steps.iter().any(|step| !step.coordinates.is_empty()) {
        return Ok(None);
    }
    let mut global = original.global.clone();
    let mut offset = original.offset.clone().unwrap_or(Extent(vec![0; global.0.len()]));
    for axis in &launch.axes {
        let group = original.local.as_ref().map_or(1, |local| local.0[axis.from]);
        let unit = group.lcm(if axis.guard.is_some() { &axis.elements } else { &axis.multiple });
        let whole = global.0[axis.from];
        let units = whole / unit * (2 + axis.from as u64) / 5;
        // An odd number of them leaves a guard something to do.
        global.0[axis.from] = whole.min((units | 1) * unit);
        offset.0[axis.from] += whole - global.0[axis.from];
    }
    if global == original.global {
        return Ok(None);
    }
    for offset in [Some(&offset), original.offset.as_ref()] {
        let [original, candidate] = [original, launch].map(|launch| launch.for_problem(&global, offset));
        if checked_pair(trials, &original, &candidate, &format!("a problem of {global}"))?.is_some() {
            return Ok(Some(Check::OtherSize(global.0, offset.map(|offset| offset.0.clone()))));
        }
    }
    Ok(None)
}

/// Makes the patch that the user gets, runs it, and builds it wherever the original builds with a condition flipped.
/// Those are not run, since the buffers and sizes may not suit them.
fn other_builds(trials: &mut Trials, winner: usize, launch: &Launch) -> Result<Option<Check>, Failure> {
    let deadline = trials.deadline();
    let Some(general) = trials.candidates.generalize(winner, Instant::now() + deadline).cloned() else {
        return Ok(None);
    };
    let patched = launch.clone().with_source(general.source.clone());
    if patched.key() != launch.key() {
        trials
            .reference
            .check_once(trials.runner, &patched)
            .map_err(|failure| failure.during("with its patch for other builds"))?;
    }
    let builds = general.covered.iter().take(MOST_OTHER_BUILDS);
    let others = builds.clone().map(|build| patched.clone().with_source(patched.source.in_build(build)));
    trials.build_ahead(&others.collect_vec(), deadline, 1.0);
    let mut built = 0;
    for build in builds {
        if built > 0 && trials.budget.spent() > 1.0 {
            break;
        }
        let mut compile = |launch: &Launch| {
            let launch = launch.clone().with_source(launch.source.in_build(build));
            trials.runner.within(deadline, |runner| runner.compile(&launch))
        };
        match compile(&patched) {
            Ok(_) => built += 1,
            Err(_) if compile(&trials.original.launch).is_err() => {}
            Err(error) => {
                return Err(Failure::from(error)
                    .during(&format!("with `{}` flipped", build.flipped.keys().join("` and `"))));
            }
        }
    }
    Ok((built > 0).then_some(Check::OtherBranches(built)))
}

/// A drop-in has to be right for them as it is. Host changes are made to each in the same way.
fn other_launches(
    trials: &mut Trials,
    winner: usize,
    launch: &Launch,
    speedups: &mut Vec<(PathBuf, Estimate)>,
) -> Result<Option<Check>, Failure> {
    let original = trials.original;
    let choice = trials.candidates.all[winner].choice.clone();
    let mut passed = 0;
    let own_ns = time_in_program_ns(&original.described).unwrap_or(1.0);
    let weights = original.other_launches().iter().map(|path| weight_ns(path, own_ns)).collect_vec();
    let wanted_ns = COVERED_SHARE * (own_ns + weights.iter().sum::<f64>());
    let mut covered_ns = own_ns;
    for (path, weight_ns) in original.other_launches().iter().zip(weights) {
        let Ok(other) = original.other_launch(path) else { continue };
        let changed = match trials.candidates.drop_in_part(&choice) == choice {
            true => Ok(other.rewritten_like(launch)),
            false => choice
                .iter()
                .try_fold(other.clone(), |launch, &step| (trials.candidates.offers[step].apply)(launch)),
        };
        let Ok(changed) = changed else { continue };
        trials.runner.release_buffers();
        if let Some(reference) = checked_pair(trials, &other, &changed, &path.display().to_string())? {
            passed += 1;
            speedups.extend(
                speedup_on(trials, &reference, &other, &changed).map(|speedup| (path.clone(), speedup)),
            );
        }
        covered_ns += weight_ns;
        let is_enough = passed > 0 && trials.budget.spent() > 1.0 && covered_ns >= wanted_ns;
        if passed == MOST_OTHER_LAUNCHES || is_enough || (passed > 0 && trials.budget.is_interrupted()) {
            break;
        }
    }
    let of = original.other_launches().len();
    Ok((of > 0).then_some(Check::OtherLaunches { passed, of }))
}

/// `None` if the search has been interrupted, or the timing fails.
fn speedup_on(
    trials: &mut Trials,
    reference: &Reference,
    original: &Launch,
    candidate: &Launch,
) -> Option<Estimate> {
    let rounds = Rounds { least: FEWEST_ROUNDS as u32, most: None, most_ns: 0 };
    (!trials.budget.is_interrupted()).then_some(())?;
    let pair = Pair { subject: 1, control: 0 };
    timing::time(trials.runner, reference, &[original, candidate], &[pair], rounds).ok()?.speedup(pair)
}

fn check_with(
    trials: &mut Trials,
    launch: &Launch,
    changed: &[(usize, Input)],
    what: &str,
) -> Result<bool, Failure> {
    let [original, candidate] = [&trials.original.launch, launch].map(|launch| launch.with_contents(changed));
    Ok(checked_pair(trials, &original, &candidate, what)?.is_some())
}

/// Compares a candidate with its original. `None` if the original itself is not sound.
fn checked_pair(
    trials: &mut Trials,
    original: &Launch,
    candidate: &Launch,
    what: &str,
) -> Result<Option<Reference>, Failure> {
    let deadline = trials.deadline();
    let Trials { runner, reference: tuned, .. } = trials;
    let reference = runner.within(deadline, |runner| {
        let mut reference = Reference::take(runner, original, tuned.tolerance)?;
        reference.require_repeatable(runner, 2).map(|()| reference)
    });
    let Ok(mut reference) = reference else {
        runner.release_buffers();
        return Ok(None);
    };
    match reference.check_once(runner, candidate) {
        // Other values can make the work-items of the original overlap, and a race may show only in a candidate's order.
        Err(_) if reference.require_repeatable(runner, 6).is_err() => Ok(None),
        checked => {
            checked.map(|()| Some(reference)).map_err(|failure| failure.during(&format!("with {what}")))
        }
    }
}
