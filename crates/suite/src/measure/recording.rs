//! One run: a plan, measured batch by batch into a results file.

use super::prebuild::Prebuild;
use super::progress::{Progress, expected_time};
use super::{Session, Sink};
use crate::catalog::{self, Experiment};
use crate::plan::{Batch, Plan, memory};
use crate::workload::program::kernel_hash;
use crate::workload::{Target, Workload};
use anyhow::{Result, bail};
use base::stats::Verdict;
use base::units::Bytes;
use base::{Usage, stderr};
use device::driver::{Found, Worker};
use device::engine::rounds::{Rounds, confirmed_winner};
use device::engine::{Connection, Failure};
use model::case::Case;
use model::results::{FORMAT_VERSION, Header, LaunchFacts, Record, Run, Settings, State, Writer};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub struct RunRequest {
    pub experiments: Vec<&'static Experiment>,
    pub quick: bool,
    /// Fixes the number of rounds.
    pub rounds: Option<u32>,
    pub filter: Option<String>,
    pub axes: BTreeMap<String, Vec<String>>,
    pub max_memory: Option<Bytes>,
    pub timeout: Duration,
}

pub struct Recording {
    pub header: Header,
    pub plan: Plan,
    session: Session<Output>,
    reader: Box<dyn BinaryReader>,
    /// Its helpers were started while the run was planned.
    prebuild: Option<Prebuild>,
}

/// Makes a record from the binaries of the very programs that were timed.
pub trait BinaryReader {
    /// Takes what it wants of a batch that has just been timed.
    fn collect(&mut self, experiment: &str, binary_of: &mut dyn FnMut(&Case) -> Option<Vec<u8>>);
    /// The run goes on to `next`, or ends. Gives its record once that is ready.
    fn move_on(&mut self, next: Option<&str>) -> Option<Record>;
}

/// Where records go. With no writer, nothing is stored.
#[derive(Default)]
struct Output {
    writer: Option<Writer>,
    progress: Option<Progress>,
    troubles: Vec<Trouble>,
}

/// A note, or why a case has no figures.
pub struct Trouble {
    pub text: String,
    pub is_failure: bool,
}

impl Sink for Output {
    fn record(&mut self, record: Record) -> Result<()> {
        self.troubles.extend(match &record {
            Record::Note(note) => Some(Trouble { text: note.text.clone(), is_failure: note.failure }),
            Record::Case { state: State { status, reason, launch: None, .. }, .. } => Some(Trouble {
                text: format!("{}: {reason}", status.name()),
                is_failure: status.is_failure(),
            }),
            _ => None,
        });
        self.writer.as_mut().map_or(Ok(()), |writer| writer.append(&record))
    }

    fn advance(&mut self, cases: f64) {
        self.progress.iter_mut().for_each(|progress| progress.advance(cases));
    }
}

impl Recording {
    /// Starts the device and plans the run. Nothing is stored until [`Self::store_in`].
    pub fn new(found: &Found, request: &RunRequest, reader: Box<dyn BinaryReader>) -> Result<Self> {
        let mut connection = Connection::open(found, request.timeout)?;
        let traits = connection.traits()?;
        let target = Target { device: found.device.clone(), traits, measured: connection.capacity() };
        let usual = Rounds::usual(request.quick);
        let settings = Settings {
            quick: request.quick,
            rounds: request.rounds.unwrap_or(usual.least),
            most_rounds: usual.most.filter(|_| request.rounds.is_none()),
            filter: request.filter.clone(),
            max_memory_bytes: memory::max_for(&found.device, request.quick, request.max_memory),
            axes: request.axes.clone(),
        };
        let seed = fastrand::u32(..);
        let mut session = Session::new(connection, target, &settings, seed, Output::default());
        let draft = Plan::new(&request.experiments, session.target(), &settings)?;
        let to_time = draft.batches.iter().flat_map(|batch| &batch.cases);
        let to_time = to_time.map(|&case| draft.cases[case]);
        // The check builds two programs, and the helpers start meanwhile, unless they would slow the device.
        let starts_early = request.filter.is_none() && !found.device.shares_host_memory;
        let prebuild = starts_early.then(|| session.start_helpers(to_time.clone()));
        session.check_last_cache(to_time.map(|case| case.size).max().unwrap_or_default());
        let plan = Plan::new(&request.experiments, session.target(), &settings)?;
        plan.warnings.iter().for_each(|warning| stderr::warn(warning));
        let header = Header {
            format_version: FORMAT_VERSION,
            tool_version: env!("CARGO_PKG_VERSION").into(),
            kernel_hash: kernel_hash(&plan.cases),
            started: format!("{:.3}", jiff::Timestamp::now()),
            device: found.device.clone(),
            traits,
            measured: Some(session.target().measured),
            settings,
            seed,
            experiments: plan.outlines.clone(),
        };
        Ok(Self { header, plan, session, reader, prebuild })
    }

    /// Carries on with a run, if this program would plan the very same one on this device.
    pub fn resume(
        found: &Found,
        writer: Writer,
        run: &Run,
        timeout: Duration,
        reader: Box<dyn BinaryReader>,
    ) -> Result<Self> {
        let header = run.header.clone();
        let (then, now) = (&header.device, &found.device);
        let refuse = |what: &str, then: &str, now: &str| {
            let file = run.file.display();
            Usage(format!("{file} was measured with {what} {then}, and this is {now}. Start a new run"))
        };
        for (what, then, now) in [
            ("the device", then.label(), now.label()),
            ("the platform", then.platform.clone(), now.platform.clone()),
            ("the driver", then.driver_version.clone(), now.driver_version.clone()),
            ("the card", then.unit.clone().unwrap_or_default(), now.unit.clone().unwrap_or_default()),
        ] {
            if then != now {
                bail!(refuse(what, &then, &now));
            }
        }

        // Some drivers' memory limits follow what is free, and the plan must not.
        let measured = header.measured.unwrap_or_default();
        let target = Target { device: header.device.clone(), traits: header.traits, measured };
        let names: Vec<String> = header.experiments.iter().map(|outline| outline.name.clone()).collect();
        let plan = catalog::choose(&names)
            .ok()
            .and_then(|chosen| Plan::new(&chosen, &target, &header.settings).ok());
        let has_same_cases = |plan: &Plan| {
            plan.outlines.iter().zip(&header.experiments).all(|(ours, theirs)| ours.cases == theirs.cases)
        };
        let Some(plan) = plan.filter(has_same_cases) else {
            let ours = format!("version {}, which plans other cases", env!("CARGO_PKG_VERSION"));
            bail!(refuse("clmembench", &header.tool_version, &ours));
        };
        if header.kernel_hash != kernel_hash(&plan.cases) {
            bail!(refuse("the kernel hash", &header.kernel_hash, &kernel_hash(&plan.cases)));
        }
        let output = Output { writer: Some(writer), ..Output::default() };
        let session =
            Session::new(Connection::open(found, timeout)?, target, &header.settings, header.seed, output);
        Ok(Self { header, plan, session, reader, prebuild: None })
    }

    /// Starts the results file, unless that has been done.
    pub fn store_in(&mut self, out: &Path) -> Result<()> {
        if self.session.sink.writer.is_none() {
            self.session.sink.writer = Some(Writer::create(out, &self.header)?);
        }
        Ok(())
    }

    pub fn file(&self) -> Option<PathBuf> {
        self.session.sink.writer.as_ref().map(|writer| writer.path().into())
    }

    /// The cases that the run's filter lets through.
    fn filtered_cases(&self) -> Result<BTreeSet<usize>> {
        let filter = self.header.settings.filter.as_deref().map(regex_lite::Regex::new).transpose()?;
        let slug = self.header.device.slug();
        let matches = |&case: &usize| {
            filter.as_ref().is_none_or(|filter| filter.is_match(&format!("{slug}/{}", self.plan.id(case))))
        };
        Ok((0..self.plan.cases.len()).filter(matches).collect())
    }

    /// Builds side by side the programs that a harness would otherwise wait for one by one.
    pub fn build_ahead(&mut self) {
        // The harness has a fuller syntax for its filter, and the programs can also be built as they are needed.
        let cases = self.filtered_cases().unwrap_or_default();
        self.build(cases);
    }

    fn build(&mut self, cases: impl IntoIterator<Item = usize>) {
        match self.prebuild.take() {
            Some(prebuild) => self.session.build_with(prebuild),
            None => self.session.build_ahead(cases.into_iter().map(|case| self.plan.cases[case])),
        }
    }

    /// Measures every batch that `earlier` did not finish. Cases that were to blame there stay failed.
    pub fn measure_all(&mut self, earlier: Option<&Run>) -> Result<()> {
        let chosen = self.filtered_cases()?;
        let is_wanted =
            |case: usize| chosen.contains(&case) && !earlier.is_some_and(|run| run.log.is_to_blame(case));
        let is_done = |case: usize| {
            earlier.is_some_and(|run| {
                run.is_finished(case) && run.log.case(case).is_some_and(|log| !log.state.status.is_failure())
            })
        };
        let mut batches = self.batches_with(is_wanted);
        batches.retain(|batch| !batch.all_cases().all(is_done));
        let to_time = batches.iter().map(|batch| batch.cases.len()).sum();
        stderr::say(&format!(
            "Measuring {} on {}, in at most {} of memory.\nThat should take about {}. Ctrl-C keeps what has been measured.",
            base::text::count(batches.iter().map(|batch| batch.all_cases().count()).sum(), "case"),
            self.header.device.label(),
            self.header.settings.max_memory_bytes.rounded(),
            expected_time(to_time, &self.header.device, &self.header.settings)
        ));
        self.session.sink.progress = Some(Progress::new(to_time));
        self.measure_batches(&batches)
    }

    /// Measures what the filter lets through, and shows no progress.
    pub fn measure_quietly(&mut self) -> Result<()> {
        let chosen = self.filtered_cases()?;
        self.measure_batches(&self.batches_with(|case| chosen.contains(&case)))
    }

    fn batches_with(&self, is_wanted: impl Fn(usize) -> bool) -> Vec<Batch> {
        let mut batches = self.plan.batches.clone();
        for batch in &mut batches {
            batch.cases.retain(|&case| is_wanted(case));
            batch.left_out.retain(|&(case, _)| is_wanted(case));
        }
        batches.retain(|batch| batch.all_cases().next().is_some());
        batches
    }

    fn measure_batches(&mut self, batches: &[Batch]) -> Result<()> {
        self.build(batches.iter().flat_map(|batch| batch.cases.clone()));
        for batch in batches {
            self.session.sink.progress.iter_mut().for_each(|progress| progress.enter(&batch.experiment));
            self.start_batch(batch);
            self.measure(batch, &batch.all_cases().collect::<Vec<_>>())?;
        }
        Ok(())
    }

    pub fn start_batch(&mut self, batch: &Batch) {
        self.session.start_batch(batch.cases.iter().map(|&case| (case, self.plan.cases[case])));
    }

    /// The cases of a batch that the device's limits allow.
    pub fn runnable(&self, batch: &Batch) -> Vec<usize> {
        let is_runnable = |&case: &usize| {
            Workload::with_first_shape(self.plan.cases[case], self.session.target(), 0).is_ok()
        };
        batch.cases.iter().copied().filter(is_runnable).collect()
    }

    /// One launch of a case of the current batch, outside the rounds. `None` if it cannot run.
    pub fn sample(&mut self, case: usize) -> Result<Option<(LaunchFacts, u64)>> {
        self.session.time_once(case)
    }

    /// What has been recorded other than figures since the last call, stored or not.
    pub fn take_troubles(&mut self) -> Vec<Trouble> {
        std::mem::take(&mut self.session.sink.troubles)
    }

    /// Interleaves the `chosen` cases of the current batch.
    pub fn measure(&mut self, batch: &Batch, chosen: &[usize]) -> Result<()> {
        for (case, reason) in batch.left_out.iter().filter(|(case, _)| chosen.contains(case)) {
            self.session
                .sink
                .record(Record::Case { case: *case, state: Failure::unsupported(reason).state() })?;
        }
        self.move_on(Some(&batch.experiment))?;
        let cases: Vec<usize> = batch.cases.iter().copied().filter(|case| chosen.contains(case)).collect();
        let times = self.session.time(&cases, &self.plan.pairs)?;
        for (rivals, margin) in &self.plan.contests {
            let gains = rivals.iter().map(|&rival| times.gain(rival)).collect();
            confirmed_winner(gains, *margin, |winner| {
                Ok(Verdict::of(self.session.time_again(rivals[winner])?, None) == Verdict::Faster)
            })?;
        }
        self.reader.collect(&batch.experiment, &mut |case| self.session.binary(case));
        self.session.record_notes()
    }

    fn move_on(&mut self, next: Option<&str>) -> Result<()> {
        self.reader.move_on(next).map_or(Ok(()), |record| self.session.sink.record(record))
    }

    /// Marks the run as complete. The worker that it gives is ending, and dropping it waits for that.
    pub fn finish(mut self, filtered: bool) -> Result<Option<Worker>> {
        self.move_on(None)?;
        self.session.sink.record(Record::End { filtered })?;
        let (output, worker) = self.session.close();
        output.writer.map_or(Ok(()), Writer::finish).map(|()| worker)
    }
}
