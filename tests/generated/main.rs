//! Holds every rewrite, alone and on top of others, to the output of generated kernels that are written to trip it.
//!
//! It goes on until each rewrite has fired `GENERATED_FIRINGS` times, so a refusal cannot pass for a success.
//! `GENERATED_SEED` picks other kernels, and `GENERATED_REWRITES` some of the rewrites. It has a `main` of its own because
//! the workers are this executable.

mod template;
mod trials;

use base::stderr;
use device::engine::Connection;
use itertools::Itertools;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::process::{Command, ExitCode};
use std::time::Duration;
use std::{env, path::Path};
use template::{Kernel, words};
use trials::Simulator;
use tune::launch::{Original, TuneRequest};
use tune::{Offer, Selection};

const FIRINGS: u64 = 3;
/// A rewrite that fires less often than on one kernel in so many has lost its use.
const MOST_KERNELS_FOR_A_FIRING: u64 = 12;
const MOST_STACKED: usize = 4;
/// Oclgrind takes minutes over a larger launch, and a smaller step of the same rewrite makes the same change.
const MOST_WORK_ITEMS: u64 = 1 << 13;
/// This names Oclgrind's log, in the process that runs under it.
const LOG_VARIABLE: &str = "OCLGRIND_LOG";

#[derive(Default)]
struct Count {
    kernels: u64,
    alone: u64,
    stacked: u64,
}

fn main() -> ExitCode {
    if device::driver::is_worker() {
        device::driver::serve(std::io::stdout());
    }
    let Some(log) = env::var_os(LOG_VARIABLE) else {
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut oclgrind = Command::new("oclgrind");
        oclgrind
            .args(["--data-races", "--num-threads", "1", "--max-errors", "1000000000", "--log"])
            .arg(log.path());
        // It cannot run all that LLVM's optimizer makes, and takes a load that this moves out of an `if` for a race.
        oclgrind
            .args(["--build-options", "-cl-opt-disable -Drestrict= -w"])
            .env("OPENCL_DYLIB_PATH", "liboclgrind-rt.so");
        let status =
            oclgrind.arg(env::current_exe().unwrap()).status().expect("scripts/test installs Oclgrind");
        return ExitCode::from(u8::from(!status.success()));
    };
    let setting = |name, usual| env::var(name).map_or(usual, |typed| typed.parse().unwrap());
    let all = tune::rewrites().map(|rewrite| rewrite.name).sorted().join(",");
    let names = env::var("GENERATED_REWRITES").unwrap_or(all);
    let firings = setting("GENERATED_FIRINGS", FIRINGS);
    let failures =
        fire_all(log.as_ref(), &names.split(',').collect_vec(), setting("GENERATED_SEED", 0), firings);
    ExitCode::from(u8::from(failures > 0))
}

/// Gives the number of failures, which it has printed.
fn fire_all(log: &Path, names: &[&str], first_seed: u64, firings: u64) -> usize {
    let files =
        base::folder::files_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/generated/families"));
    let families = files.iter().sorted().map(|file| fs::read_to_string(file).unwrap()).collect_vec();
    let timeout = Duration::from_secs(60);
    let devices = device::driver::discover(timeout).unwrap();
    let source = tempfile::NamedTempFile::with_suffix(".cl").unwrap();
    let mut counts: BTreeMap<_, _> =
        tune::rewrites().map(|rewrite| (rewrite.name, Count::default())).collect();
    let mut failures = 0;
    for seed in first_seed.. {
        let is_short = |count: &Count| count.alone < firings || count.stacked == 0;
        let has_turn = |count: &Count| is_short(count) && count.kernels < firings * MOST_KERNELS_FOR_A_FIRING;
        let wanted = names.iter().copied().filter(|name| has_turn(&counts[name])).collect_vec();
        let Some(&neediest) = wanted.iter().min_by_key(|name| counts[*name].kernels) else { break };
        let mut random = fastrand::Rng::with_seed(seed);
        let own = families.iter().filter(|family| words(family, "for").contains(&neediest));
        let family = random.choice(own.collect_vec()).expect("each rewrite has a family");
        words(family, "for").for_each(|name| counts.get_mut(name).unwrap().kernels += 1);
        let kernel = Kernel::of(family, &mut random);
        fs::write(&source, &kernel.text).unwrap();
        let request = TuneRequest::new(kernel.launch(source.path())).unwrap();
        // An original that reads out of bounds may crash Oclgrind, so each has a worker of its own.
        let mut connection = Connection::new(&devices[0], timeout);
        let original =
            Original::new(request, &mut connection).unwrap_or_else(|why| panic!("{why:#}\n{}", kernel.text));
        let offers = tune::offers(&original, &Selection::default()).unwrap().offers;
        let mut simulator = Simulator::new(connection.worker().unwrap(), File::open(log).unwrap());
        for choice in choices(&original, &offers, &wanted, &mut random) {
            let steps = choice.iter().map(|offer| &offer.step).collect_vec();
            let candidate = applied(&original, &choice).unwrap();
            match simulator.compare(&kernel, [&original.launch, &candidate], &steps) {
                Ok(0) => {}
                Ok(_) => {
                    for name in steps.iter().map(|step| step.rewrite.name).unique() {
                        let count = counts.get_mut(name).unwrap();
                        *(if steps.len() == 1 { &mut count.alone } else { &mut count.stacked }) += 1;
                    }
                }
                Err(why) => {
                    failures += 1;
                    let words = steps.iter().map(|step| &step.words).join("; ");
                    let patch =
                        source::patch(&candidate.source.files).map(|patch| patch.text).unwrap_or_default();
                    stderr::say(&format!(
                        "FAILED with seed {seed}: {words}\n{why}\n{}\n{patch}",
                        kernel.text
                    ));
                }
            }
        }
    }
    for name in names {
        let Count { kernels, alone, stacked } = counts[name];
        let is_enough = alone >= firings && stacked > 0;
        failures += usize::from(!is_enough);
        let verdict = if is_enough { "" } else { ", which is too seldom" };
        stderr::say(&format!(
            "{name} fired {alone} times alone and {stacked} times with others, on {kernels} kernels{verdict}"
        ));
    }
    failures
}

/// `None` if a step is refused or changes nothing, or if the launch is too large.
fn applied(original: &Original, choice: &[&Offer]) -> Option<tune::launch::Launch> {
    let launch = choice.iter().try_fold(original.launch.clone(), |launch, offer| {
        let before = launch.key();
        (offer.apply)(launch).ok().filter(|after| after.key() != before)
    });
    launch.filter(|launch| {
        launch.global.work_items() <= MOST_WORK_ITEMS
            && original.check_group(launch).is_ok()
            && launch.check_local_memory(&original.device).is_ok()
    })
}

/// Gives one step of each wanted rewrite alone, and then one of those with others, in the order of the offers.
fn choices<'a>(
    original: &Original,
    offers: &'a [Offer],
    wanted: &[&str],
    random: &mut fastrand::Rng,
) -> Vec<Vec<&'a Offer>> {
    let mut order = Vec::from_iter(0..offers.len());
    random.shuffle(&mut order);
    let choice = |chosen: &[usize]| chosen.iter().sorted().map(|&at| &offers[at]).collect_vec();
    let applies = |chosen: &[usize]| applied(original, &choice(chosen)).is_some();
    let of_rewrite =
        |name| order.iter().copied().find(|&at| offers[at].step.rewrite.name == name && applies(&[at]));
    let alone = wanted.iter().filter_map(|&name| of_rewrite(name)).collect_vec();
    let mut stack = Vec::from_iter(random.choice(alone.iter().copied()));
    let mut others = order.iter().copied().unique_by(|&at| offers[at].step.rewrite).collect_vec();
    random.shuffle(&mut others);
    for at in others {
        let fits = stack.iter().all(|&own| !offers[own].step.slot.excludes(&offers[at].step.slot));
        if (1..MOST_STACKED).contains(&stack.len()) && fits && applies(&[&stack[..], &[at]].concat()) {
            stack.push(at);
        }
    }
    alone.iter().map(|&at| choice(&[at])).chain((stack.len() > 1).then(|| choice(&stack))).collect()
}
