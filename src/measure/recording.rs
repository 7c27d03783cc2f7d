//! One run: a plan, measured batch by batch into a results file.

use super::explainer::Explainer;
use super::progress::Progress;
use super::{Rig, Session, Sink};
use crate::catalog::{self, Experiment};
use crate::console::{self, Usage};
use crate::driver::Found;
use crate::plan::{Batch, Plan, memory};
use crate::results::{FORMAT_VERSION, Header, Launch, Record, Run, Settings, State, Status, Writer};
use crate::units::Bytes;
use crate::workload::case::Case;
use crate::workload::program::kernel_hash;
use crate::workload::{Target, Workload};
use anyhow::{Result, bail};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// What the user asked to run.
pub struct Request {
    pub experiments: Vec<&'static Experiment>,
    pub quick: bool,
    pub rounds: u32,
    pub axes: BTreeMap<String, Vec<String>>,
    pub max_memory: Option<Bytes>,
    pub timeout: Duration,
}

pub struct Recording {
    pub header: Header,
    pub plan: Plan,
    session: Session,
    output: Output,
    explainer: Explainer,
}

/// Where records go. With no writer, nothing is stored.
#[derive(Default)]
struct Output {
    writer: Option<Writer>,
    progress: Option<Progress>,
    setbacks: Vec<Setback>,
}

/// A note, or why a case has no figures.
pub struct Setback {
    pub text: String,
    pub is_failure: bool,
}

impl Sink for Output {
    fn record(&mut self, record: Record) -> Result<()> {
        self.setbacks.extend(match &record {
            Record::Note(note) => Some(Setback { text: note.text.clone(), is_failure: note.failure }),
            Record::Case { state: State { status, reason, launch: None, .. }, .. } => Some(Setback {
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
    pub fn new(found: &Found, request: &Request) -> Result<Self> {
        let rig = Rig::open(found, request.timeout)?;
        let settings = Settings {
            quick: request.quick,
            rounds: request.rounds,
            max_memory_bytes: memory::max_for(&found.device, request.quick, request.max_memory),
            axes: request.axes.clone(),
        };
        let plan = Plan::new(&request.experiments, &rig.target, &settings)?;
        plan.warnings.iter().for_each(|warning| console::warn(warning));
        let header = Header {
            format_version: FORMAT_VERSION,
            tool_version: env!("CARGO_PKG_VERSION").into(),
            kernel_hash: kernel_hash(),
            started: format!("{:.3}", jiff::Timestamp::now()),
            device: found.device.clone(),
            traits: rig.target.traits,
            settings,
            seed: fastrand::u32(..),
            experiments: plan.outlines.clone(),
        };
        let session = Session::new(rig, &header.settings, header.seed);
        Ok(Self { header, plan, session, output: Output::default(), explainer: Explainer::default() })
    }

    /// Carries on with a run, if this program would plan the very same one on this device.
    pub fn resume(found: &Found, mut writer: Writer, run: &Run, timeout: Duration) -> Result<Self> {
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
            ("the kernel hash", header.kernel_hash.clone(), kernel_hash()),
        ] {
            if then != now {
                bail!(refuse(what, &then, &now));
            }
        }
        let mut rig = Rig::open(found, timeout)?;
        // Some drivers' memory limits follow what is free, and the plan must not.
        rig.target = Target { device: header.device.clone(), traits: header.traits };
        let names: Vec<String> = header.experiments.iter().map(|outline| outline.name.clone()).collect();
        let plan = catalog::choose(&names)
            .ok()
            .and_then(|chosen| Plan::new(&chosen, &rig.target, &header.settings).ok());
        let Some(plan) = plan.filter(|plan| plan.outlines == header.experiments) else {
            let ours = format!("version {}, which plans other cases", env!("CARGO_PKG_VERSION"));
            bail!(refuse("clmembench", &header.tool_version, &ours));
        };
        writer.mend()?;
        let session = Session::new(rig, &header.settings, header.seed);
        Ok(Self {
            header,
            plan,
            session,
            output: Output { writer: Some(writer), ..Output::default() },
            explainer: Explainer::default(),
        })
    }

    /// Starts the results file, unless that has been done.
    pub fn store_in(&mut self, out: &Path) -> Result<()> {
        if self.output.writer.is_none() {
            self.output.writer = Some(Writer::create(out, &self.header)?);
        }
        Ok(())
    }

    pub fn file(&self) -> Option<PathBuf> {
        self.output.writer.as_ref().map(|writer| writer.path().into())
    }

    /// Measures every batch that `earlier` did not finish. Cases that failed there stay failed.
    pub fn measure_all(&mut self, earlier: Option<&Run>) -> Result<()> {
        let is_settled = |&case: &usize| earlier.is_some_and(|run| run.is_settled(case));
        let has_failed = |&case: &usize| {
            earlier.and_then(|run| run.samples.case(case)).is_some_and(|log| log.state.status.is_failure())
        };
        let mut batches = self.plan.batches.clone();
        batches.retain(|batch| !batch.all_cases().all(|case| is_settled(&case)));
        batches.iter_mut().for_each(|batch| batch.cases.retain(|case| !has_failed(case)));
        console::say(&format!(
            "Measuring {} on {}, in at most {} of memory.",
            crate::text::count(batches.iter().map(|batch| batch.all_cases().count()).sum(), "case"),
            self.header.device.label(),
            self.header.settings.max_memory_bytes.rounded()
        ));
        let mut progress = Some(Progress::new(batches.iter().map(|batch| batch.cases.len()).sum()));
        self.session
            .build_ahead(batches.iter().flat_map(|batch| &batch.cases).map(|&case| self.plan.cases[case]));
        for batch in &batches {
            progress.iter_mut().for_each(|progress| progress.enter(&batch.experiment));
            self.output.progress = progress;
            self.start_batch(batch);
            let measured = self.measure(batch, &batch.all_cases().collect::<Vec<_>>());
            progress = self.output.progress.take();
            measured?;
        }
        Ok(())
    }

    pub fn start_batch(&mut self, batch: &Batch) {
        self.session.start_batch(batch.cases.iter().map(|&case| self.plan.cases[case]).collect());
    }

    /// The cases of a batch that the device's limits allow.
    pub fn runnable(&self, batch: &Batch) -> Vec<usize> {
        let is_runnable =
            |&case: &usize| Workload::untuned(self.plan.cases[case], self.session.target(), 0).is_ok();
        batch.cases.iter().copied().filter(is_runnable).collect()
    }

    /// One launch of a case of the current batch, outside the rounds. `None` if it cannot run.
    pub fn sample(&mut self, case: usize) -> Result<Option<(Launch, u64)>> {
        self.session.sample(case, self.plan.cases[case], &mut self.output)
    }

    /// What has been recorded other than figures since the last call, stored or not.
    pub fn take_setbacks(&mut self) -> Vec<Setback> {
        std::mem::take(&mut self.output.setbacks)
    }

    /// Interleaves the `chosen` cases of the current batch.
    pub fn measure(&mut self, batch: &Batch, chosen: &[usize]) -> Result<()> {
        for (case, reason) in batch.left_out.iter().filter(|(case, _)| chosen.contains(case)) {
            let state = State {
                status: Status::Unsupported,
                reason: reason.clone(),
                log: String::new(),
                launch: None,
            };
            self.output.record(Record::Case { case: *case, state })?;
        }
        let numbers = batch.cases.iter().filter(|case| chosen.contains(case));
        let cases: Vec<(usize, Case)> = numbers.map(|&case| (case, self.plan.cases[case])).collect();
        self.explainer.move_on(Some(&batch.experiment), &mut self.output)?;
        self.session.interleave(&cases, &mut self.output)?;
        self.explainer.collect(&batch.experiment, &mut self.session);
        self.session.note_mishaps(&mut self.output)
    }

    /// Marks the run as complete.
    pub fn finish(mut self, filtered: bool) -> Result<()> {
        self.explainer.move_on(None, &mut self.output)?;
        self.output.record(Record::End { filtered })?;
        self.output.writer.map_or(Ok(()), Writer::finish)
    }
}
