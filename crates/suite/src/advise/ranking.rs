//! Times every path on the described table, against plain `__global const`.

use super::cases::Cases;
use super::{Taken, launches};
use crate::measure::{Session, Sink};
use crate::plan::memory;
use crate::workload::{Target, tile};
use anyhow::{Result, anyhow};
use base::stats::{Estimate, MARGIN, Verdict, twin_gap};
use base::units::Bytes;
use device::engine::Connection;
use device::engine::rounds::{Rounds, confirmed_winner};
use model::advice::choice::{gains, has_failed};
use model::advice::{Description, PathResult, Ranking};
use model::case::{Case, Pattern};
use model::path::{FillMethod, GLOBAL_CONST, Path, SIMPLEST_FIRST, Storage};
use model::results::{CaseLog, Record, RunLog, Settings, Status};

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
    let cases = Cases::new(table, taken, &target, max_memory_bytes);
    let Rounds { least: rounds, most: most_rounds, .. } = Rounds::QUICK;
    let settings = Settings {
        quick: true,
        rounds,
        most_rounds,
        max_memory_bytes,
        axes: Default::default(),
        filter: None,
    };
    let launch_cases = launches::cases(cases.plain[0], &device);
    let log = RunLog::new(cases.all.len() + launch_cases.len(), settings.stopping());
    let mut session = Session::new(connection, target, &settings, fastrand::u32(..), log).lifelike();
    session.check_last_cache(cases.size);
    notes.extend(size_notes(&cases, session.target()));
    session.build_ahead([&cases.all[..], &launch_cases].concat());
    session.start_batch(cases.all.iter().copied().enumerate());
    session.time(&Vec::from_iter(cases.twin + 1..cases.all.len()), &[])?;

    let mut timer = PathTimer { cases: &cases, session };
    let mut results = timer.time(cases.paths)?;
    let winner = confirmed_winner(gains(&results), MARGIN, |winner| {
        results.retain(|result| result.path != SIMPLEST_FIRST[winner]);
        results.extend(timer.time(&SIMPLEST_FIRST[winner..=winner])?);
        Ok(gains(&results)[winner].is_some())
    })?;
    let place = |result: &PathResult| table.patterns().iter().position(|&pattern| pattern == result.pattern);
    let median = |result: &PathResult| result.speedup.map_or(0.0, |speedup| speedup.median);
    results.sort_by(|a, b| place(a).cmp(&place(b)).then(median(b).total_cmp(&median(a))));

    if let Some(twins) = timer.twins().filter(|&twins| twin_gap(twins).is_some()) {
        notes.push(format!("Two identical cases differ ({twins}), so differences that small are unclear."));
    }
    let launches = launches::rank(&mut timer.session, &launch_cases, cases.all.len())?;
    let log = &timer.session.sink;
    notes.extend(log.notes.iter().map(|note| note.text.clone()));
    let launch_ns: Vec<f64> = cases.plain.iter().filter_map(|&plain| timer.launch_ns(plain)).collect();
    let is_sound = !launch_ns.is_empty() && !has_failed(GLOBAL_CONST, &results);
    let choice = is_sound.then(|| winner.map_or(GLOBAL_CONST, |winner| SIMPLEST_FIRST[winner]));
    Ok(Ranking {
        device,
        measured_size: cases.size,
        results,
        launch_ns,
        choice,
        launches,
        notes,
        failed: log.has_failure(),
    })
}

struct PathTimer<'a> {
    cases: &'a Cases<'a>,
    session: Session<RunLog>,
}

impl PathTimer<'_> {
    /// Times some paths beside `global-const` and its twin.
    fn time(&mut self, paths: &[&'static Path]) -> Result<Vec<PathResult>> {
        let Cases { all, twin, plain, table, .. } = self.cases;
        let chosen =
            (0..=*twin).filter(|&case| all[case].path == GLOBAL_CONST || paths.contains(&all[case].path));
        self.session.time(&Vec::from_iter(chosen), &self.cases.pairs())?;
        let rows = itertools::iproduct!(plain.iter().zip(table.patterns()), paths);
        Ok(rows.map(|((&plain, pattern), path)| self.result(plain, pattern, path)).collect())
    }

    fn result(&mut self, plain: Case, pattern: Pattern, path: &'static Path) -> PathResult {
        let case = Case { path, ..plain };
        let setup_ns = self.setup_ns(&case);
        let plain_ns = self.launch_ns(plain);
        let log = self.log(case);
        let launch_speedup = log.and_then(|subject| subject.speedup_over(self.log(plain)?));
        let setup_share =
            setup_ns.zip(plain_ns).map(|(setup, ns)| setup / (ns * self.cases.table.launches as f64));
        let speedup = launch_speedup.zip(setup_share).map(|(speedup, share)| with_setup(speedup, share));
        let gain = launch_speedup.filter(|_| Verdict::of(launch_speedup, self.twins()) == Verdict::Faster);
        let saved_ns = gain.zip(plain_ns).map(|(gain, ns)| ns * (1.0 - 1.0 / gain.median));
        let repaid =
            setup_ns.filter(|&ns| ns > 0.0).zip(saved_ns).map(|(setup, saved)| (setup / saved).ceil());
        PathResult {
            path,
            pattern,
            status: log.map_or(Status::Unsupported, |log| log.state.status),
            reason: log.map(|log| log.state.reason.clone()).or(self.cases.refusal(&case)).unwrap_or_default(),
            gb_per_s: log.and_then(|log| Some(log.gb_per_s()?.median)),
            launch_speedup,
            setup_ns: setup_ns.unwrap_or(0.0),
            launches_to_repay: repaid.map(|launches| launches as u64),
            speedup,
            verdict: Verdict::of(speedup, self.twins().filter(|_| case != plain)),
        }
    }

    fn log(&self, case: Case) -> Option<&CaseLog> {
        self.session.sink.case(self.cases.number(case)?)
    }

    fn twins(&self) -> Option<Estimate> {
        self.session.sink.case(self.cases.twin)?.speedup_over(self.log(self.cases.plain[0])?)
    }

    /// The time of one access, scaled to the table that was asked for.
    fn scaled_ns(&self, log: &CaseLog) -> Option<f64> {
        let Cases { table, size, .. } = self.cases;
        Some(log.access_ns()?.median * table.whole(table.size).0 as f64 / size.0 as f64)
    }

    fn setup_ns(&mut self, case: &Case) -> Option<f64> {
        let copy = match (case.path.storage, case.path.fill) {
            (Storage::Program, _) => return Some(self.session.compiled(case)?.build_time.as_nanos() as f64),
            (Storage::Image, _) if self.cases.table.is_2d() => self.cases.twin + 2,
            (_, FillMethod::Copy) => self.cases.twin + 1,
            _ => return Some(0.0),
        };
        self.scaled_ns(self.session.sink.case(copy)?)
    }

    fn launch_ns(&self, plain: Case) -> Option<f64> {
        let Cases { table, size, .. } = self.cases;
        let log = self.log(plain)?;
        // A timed launch goes over a square many times, and a real one once.
        let once =
            table.is_2d().then(|| tile::side(&plain).pow(2) * u64::from(tile::accesses_per_item(&plain)));
        let accesses = once.or(super::accesses_in_a_launch(table, *size)).unwrap_or(log.launch()?.accesses);
        Some(self.scaled_ns(log)? * accesses as f64)
    }
}

/// The speedup once a set-up is paid for, which takes `share` of the time of all the plain launches.
fn with_setup(speedup: Estimate, share: f64) -> Estimate {
    let net = |speedup: f64| 1.0 / (1.0 / speedup + share);
    Estimate { median: net(speedup.median), low: net(speedup.low), high: net(speedup.high), ..speedup }
}

fn size_notes(&Cases { table, size, limit, ref plain, .. }: &Cases, target: &Target) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(pattern) = table.pattern.filter(|&pattern| pattern != plain[0].pattern) {
        notes.push(format!(
            "The table is too short for a whole wave at {pattern}, so lanes wrap round to its start."
        ));
    }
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
