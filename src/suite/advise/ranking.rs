//! Times every path on the described table, against plain `__global const`.

use super::choice::{gains, has_failed};
use super::{Description, Taken};
use crate::base::stats::{Estimate, MARGIN, Verdict, twin_gap};
use crate::base::units::Bytes;
use crate::engine::Connection;
use crate::engine::rounds::{Rounds, confirmed_winner};
use crate::model::case::{Case, Operation, Pattern};
use crate::model::device::Device;
use crate::model::path::{
    FillMethod, GLOBAL_CONST, IMAGE, PATHS, Path, READ_ONLY_COPY, SIMPLEST_FIRST, Storage,
};
use crate::model::results::{Pair, Record, RunLog, Settings, Status};
use crate::suite::measure::{Session, Sink};
use crate::suite::plan::memory;
use crate::suite::workload::shape::full_work_items;
use crate::suite::workload::tables::{check_limits, share_of};
use crate::suite::workload::{Target, Workload, tile};
use anyhow::{Result, anyhow};

/// A larger table takes too long to fill and check.
const LARGEST_MEASURED: Bytes = Bytes::gib(4);

/// One path, with one pattern.
#[derive(Clone, Debug)]
pub struct PathResult {
    pub path: &'static Path,
    pub pattern: Pattern,
    pub status: Status,
    pub reason: String,
    pub gb_per_s: Option<f64>,
    /// Of one launch.
    pub launch_speedup: Option<Estimate>,
    /// What the path costs once, beyond what `global-const` does.
    pub setup_ns: f64,
    /// After this many launches the gains add up to the set-up. `None` without both.
    pub launches_to_repay: Option<u64>,
    /// Over all the launches, with the set-up.
    pub speedup: Option<Estimate>,
    pub verdict: Verdict,
}

pub struct Ranking {
    pub device: Device,
    pub measured_size: Bytes,
    /// Pattern by pattern, fastest first.
    pub results: Vec<PathResult>,
    /// How long a launch with `global-const` took, for each pattern.
    pub launch_ns: Vec<f64>,
    /// `None` if the table as it is has no figure, or has failed.
    pub choice: Option<&'static Path>,
    pub notes: Vec<String>,
    pub failed: bool,
}

impl Sink for RunLog {
    fn record(&mut self, record: Record) -> Result<()> {
        self.add(record).map_err(|why| anyhow!(why))
    }
}

pub fn rank(
    mut connection: Connection,
    table: &Description,
    taken: &Taken,
    max_memory: Option<Bytes>,
) -> Result<Ranking> {
    let (device, mut notes) = taken.leaves(&connection.found.device);
    let target =
        Target { device: device.clone(), traits: connection.traits()?, measured: connection.capacity() };
    let max_memory_bytes = memory::max_for(&device, false, max_memory);
    // One table for each route, and a twin.
    let room = Bytes(share_of(max_memory_bytes).0 / 4);
    // A square also needs its output and its image, and takes many more loads.
    let square = table.pattern.filter(|pattern| pattern.is_2d());
    let (parts, timely) =
        square.map_or((1, LARGEST_MEASURED), |pattern| (2, Bytes(tile::usual_size(&target, pattern).0 * 16)));
    let limits = [
        (timely, "a larger one would take too long on this device"),
        (Bytes(device.max_allocation_bytes.0 / parts), "the device's largest allocation allows no more"),
        (Bytes(room.0 / parts), "--max-memory allows no more"),
    ];
    let (fits, limit) = limits.into_iter().min_by_key(|&(fits, _)| fits).expect("there are three");
    let paths = if table.is_2d() { tile::PATHS_2D } else { PATHS };
    let (asked, size) = (table.whole(table.size), table.whole(table.size.min(Bytes(fits.0 / 1024 * 1024))));

    let mut plain_cases = Vec::new();
    for pattern in table.patterns() {
        let mut case = table.plain_case(pattern, size, &device);
        // More work-items than fill the device read no differently, and one launch of them could take minutes.
        case.work_items.take_if(|items| u64::from(*items) >= full_work_items(&target));
        plain_cases.push(match pattern {
            Pattern::Stride(elements) if Workload::with_first_shape(case, &target, 0).is_err() => {
                notes.push(format!(
                    "The table is too short for a whole wave at {pattern}, so lanes wrap round to its start."
                ));
                Case { pattern: Pattern::WrappingStride(elements), ..case }
            }
            _ => case,
        });
    }
    // A path has to hold the table that was asked for, and not only the one that is measured.
    let unlimited = Target {
        device: Device { max_allocation_bytes: Bytes(u64::MAX), ..target.device.clone() },
        ..target
    };
    let refusal = |case: &Case| {
        check_limits(&Case { size: asked, ..*case }, &unlimited).err().or(taken.clash(case.path))
    };
    let on_paths = |plain: &Case| paths.iter().map(|&path| Case { path, ..*plain }).collect::<Vec<_>>();
    let mut cases: Vec<Case> =
        plain_cases.iter().flat_map(on_paths).filter(|case| refusal(case).is_none()).collect();
    cases.push(Case { twin: true, ..plain_cases[0] });
    let (twin, copy) = (cases.len() - 1, cases.len());
    cases.push(Case {
        operation: Operation::DeviceCopy,
        ..Case::read(READ_ONLY_COPY, Pattern::Consecutive, size.max(Bytes(4)))
    });
    cases.extend(square.map(|_| Case { operation: Operation::DeviceCopy, path: IMAGE, ..plain_cases[0] }));

    let number = |case: Case| cases.iter().position(|&each| each == case);
    let against_plain = |(subject, &case)| {
        Some(Pair { subject, control: number(Case { path: GLOBAL_CONST, twin: false, ..case })? })
    };
    let pairs: Vec<Pair> = cases.iter().enumerate().filter_map(against_plain).collect();

    let Rounds { least: rounds, most: most_rounds, .. } = Rounds::QUICK;
    let settings = Settings {
        quick: true,
        rounds,
        most_rounds,
        max_memory_bytes,
        axes: Default::default(),
        filter: None,
    };
    let log = RunLog::new(cases.len(), settings.stopping());
    let mut session = Session::new(connection, target, &settings, fastrand::u32(..), log).lifelike();
    session.check_last_cache(size);
    notes.extend(size_notes(table, session.target(), size, limit));
    session.build_ahead(cases.clone());
    session.start_batch(cases.iter().copied().enumerate());
    let scaled_ns = |ns: Estimate| ns.median * asked.0 as f64 / size.0 as f64;
    session.time(&Vec::from_iter(copy..cases.len()), &[])?;
    let [copy_ns, to_image_ns] =
        [copy, copy + 1].map(|copy| Some(scaled_ns(session.sink.case(copy)?.access_ns()?)));
    let launch_ns = |log: &RunLog, plain: Case| {
        let log = log.case(number(plain)?)?;
        // A timed launch goes over a square many times, and a real one once.
        let once = square.map(|_| tile::side(&plain).pow(2) * u64::from(tile::accesses_per_item(&plain)));
        let once = once.or(table.accesses_in_a_launch(size));
        Some(scaled_ns(log.access_ns()?) * once.unwrap_or(log.launch()?.accesses) as f64)
    };
    let twins = |log: &RunLog| log.case(twin)?.speedup_over(log.case(number(plain_cases[0])?)?);

    // Times some paths beside `global-const` and its twin.
    let mut time = |paths: &[&'static Path]| {
        let is_chosen = |&case: &usize| cases[case].path == GLOBAL_CONST || paths.contains(&cases[case].path);
        session.time(&Vec::from_iter((0..copy).filter(is_chosen)), &pairs)?;
        let mut results = Vec::new();
        for (&plain, pattern) in plain_cases.iter().zip(table.patterns()) {
            for case in paths.iter().map(|&path| Case { path, ..plain }) {
                let setup_ns = match (case.path.storage, case.path.fill) {
                    (Storage::Program, _) => {
                        session.compiled(&case).map(|compiled| compiled.build_time.as_nanos() as f64)
                    }
                    (Storage::Image, _) if table.is_2d() => to_image_ns,
                    (_, FillMethod::Copy) => copy_ns,
                    _ => Some(0.0),
                };
                let log = |case| session.sink.case(number(case)?);
                let launch_speedup = log(case).and_then(|subject| subject.speedup_over(log(plain)?));
                let speedup = launch_speedup.zip(setup_ns.zip(launch_ns(&session.sink, plain))).map(
                    |(speedup, (setup_ns, plain_ns))| {
                        with_setup(speedup, setup_ns / (plain_ns * table.launches as f64))
                    },
                );
                let gain = launch_speedup
                    .filter(|&speedup| Verdict::of(Some(speedup), twins(&session.sink)) == Verdict::Faster);
                let saved_ns = gain
                    .zip(launch_ns(&session.sink, plain))
                    .map(|(gain, ns)| ns * (1.0 - 1.0 / gain.median));
                let launches_to_repay = setup_ns
                    .filter(|&ns| ns > 0.0)
                    .zip(saved_ns)
                    .map(|(setup, saved)| (setup / saved).ceil() as u64);
                let state = log(case).map(|log| (log.state.status, log.state.reason.clone()));
                let (status, reason) =
                    state.unwrap_or_else(|| (Status::Unsupported, refusal(&case).unwrap_or_default()));
                results.push(PathResult {
                    path: case.path,
                    pattern,
                    status,
                    reason,
                    gb_per_s: log(case).and_then(|log| Some(log.gb_per_s()?.median)),
                    launch_speedup,
                    setup_ns: setup_ns.unwrap_or(0.0),
                    launches_to_repay,
                    speedup,
                    verdict: Verdict::of(speedup, twins(&session.sink).filter(|_| case != plain)),
                });
            }
        }
        anyhow::Ok(results)
    };
    let mut results = time(paths)?;
    let winner = confirmed_winner(gains(&results), MARGIN, |winner| {
        results.retain(|result| result.path != SIMPLEST_FIRST[winner]);
        results.extend(time(&SIMPLEST_FIRST[winner..=winner])?);
        Ok(gains(&results)[winner].is_some())
    })?;
    let place = |result: &PathResult| table.patterns().iter().position(|&pattern| pattern == result.pattern);
    let median = |result: &PathResult| result.speedup.map_or(0.0, |speedup| speedup.median);
    results.sort_by(|a, b| place(a).cmp(&place(b)).then(median(b).total_cmp(&median(a))));

    let log = session.sink;
    if let Some(twins) = twins(&log).filter(|&twins| twin_gap(twins).is_some()) {
        notes.push(format!("Two identical cases differ ({twins}), so differences that small are unclear."));
    }
    notes.extend(log.notes.iter().map(|note| note.text.clone()));
    let launch_ns: Vec<f64> = plain_cases.iter().filter_map(|&plain| launch_ns(&log, plain)).collect();
    let is_sound = !launch_ns.is_empty() && !has_failed(GLOBAL_CONST, &results);
    let choice = is_sound.then(|| winner.map_or(GLOBAL_CONST, |winner| SIMPLEST_FIRST[winner]));
    Ok(Ranking { device, measured_size: size, results, launch_ns, choice, notes, failed: log.has_failure() })
}

/// The speedup once a set-up is paid for, which takes `share` of the time of all the plain launches.
fn with_setup(speedup: Estimate, share: f64) -> Estimate {
    let net = |speedup: f64| 1.0 / (1.0 / speedup + share);
    Estimate { median: net(speedup.median), low: net(speedup.low), high: net(speedup.high), ..speedup }
}

fn size_notes(table: &Description, target: &Target, size: Bytes, limit: &str) -> Vec<String> {
    let mut notes = Vec::new();
    if size < table.whole(table.size) {
        let caches = if target.is_beyond_cache(size) {
            "That is still beyond every cache"
        } else {
            "A cache may hold that, so the advice may not carry over"
        };
        notes.push(format!(
            "A smaller table was measured, {} and not {}: {limit}. {caches}.",
            size.rounded(),
            table.size.rounded()
        ));
    } else if size < table.size {
        notes.push(format!("The table was rounded down to whole elements: {size}."));
    }
    if table.size > target.device.max_allocation_bytes {
        notes.push(format!(
            "The table is over the device's largest allocation of {}, so it has to be split.",
            target.device.max_allocation_bytes.rounded()
        ));
    }
    if matches!(table.pattern, Some(Pattern::Distinct(count)) if count > target.wave_lanes()) {
        notes.push(format!(
            "A wave has only {0} lanes here, so {0} distinct addresses were measured.",
            target.wave_lanes()
        ));
    }
    notes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_up_can_eat_the_gain() {
        let twice = Estimate::of([2.0; 9]).unwrap();
        assert_eq!(with_setup(twice, 0.0).median, 2.0);
        assert_eq!(with_setup(twice, 0.5).low, 1.0);
        assert_eq!(with_setup(twice, 1.5).high, 0.5);
    }
}
