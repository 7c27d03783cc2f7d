//! Simulated runs: the real catalogue, plan and order of rounds, with scripted times.

use super::{simulated_gpu, target};
use crate::catalog;
use crate::device::Device;
use crate::measure::rounds::{rounds, shuffled};
use crate::plan::{Plan, settings};
use crate::results::*;
use crate::units::Bytes;
use crate::workload::Workload;
use crate::workload::case::{Case, Operation};
use crate::workload::walk::Walk;

/// One launch, for a script to put a time on.
pub struct Sample<'a> {
    pub case: &'a Case,
    pub walk: &'a Walk,
    /// How many launches came before it.
    pub tick: u64,
}

#[derive(Clone)]
pub struct Simulation {
    pub device: Device,
    /// Separated by commas; empty for all.
    pub experiments: &'static str,
    /// As for `--set`.
    pub set: &'static [&'static str],
    pub quick: bool,
    pub seed: u32,
    /// What every launch records.
    pub group_size: u32,
    /// The cases that give wrong results.
    pub fails: fn(&Case) -> bool,
}

impl Simulation {
    pub fn of(experiments: &'static str) -> Self {
        Self {
            device: simulated_gpu(),
            experiments,
            set: &[],
            quick: true,
            seed: 1,
            group_size: 1,
            fails: |_| false,
        }
    }

    /// `script` gives the cost of a launch, where 1 is 1,000 GB/s.
    pub fn lines(&self, mut script: impl FnMut(Sample) -> f64) -> (Header, Vec<Record>) {
        let experiments = catalog::choose(&[self.experiments.into()]).unwrap();
        let set: Vec<String> = self.set.iter().map(|&setting| setting.into()).collect();
        let axes = settings::axes(&set, &experiments).unwrap();
        let settings =
            Settings { quick: self.quick, rounds: rounds(self.quick), max_memory_bytes: Bytes::gib(8), axes };
        let target = target(self.device.clone());
        let plan = Plan::new(&experiments, &target, &settings).unwrap();
        let (mut records, mut ticks) = (Vec::new(), 0..);
        for batch in &plan.batches {
            let mut timed = Vec::new();
            for number in batch.all_cases() {
                let case = plan.cases[number];
                let (status, reason, launch) = match Workload::untuned(case, &target, 0) {
                    Err(reason) => (Status::Unsupported, reason, None),
                    Ok(_) if (self.fails)(&case) => (Status::WrongResult, "simulated".into(), None),
                    Ok(workload) => {
                        timed.push((number, workload.timed().walk));
                        (Status::Measured, String::new(), Some(launch(&case, self.group_size)))
                    }
                };
                records.push(Record::Case {
                    case: number,
                    state: State { status, reason, log: String::new(), launch },
                });
            }
            for order in shuffled(timed.len(), self.seed.into()).take(settings.rounds as usize) {
                let mut time = |(number, walk): &(usize, Walk)| {
                    let cost =
                        script(Sample { case: &plan.cases[*number], walk, tick: ticks.next().unwrap() });
                    (*number, (cost * 1e6) as u64)
                };
                let (cases, ns) = order.into_iter().map(|position| time(&timed[position])).unzip();
                records.push(Record::Round { cases, ns });
            }
        }
        records.push(Record::End { filtered: false });
        let header = Header {
            format_version: FORMAT_VERSION,
            tool_version: "simulated".into(),
            kernel_hash: "simulated".into(),
            started: format!("{:04}-01-01T00:00:00.000Z", 2000 + self.seed),
            device: self.device.clone(),
            traits: target.traits,
            settings,
            seed: self.seed,
            experiments: plan.outlines,
        };
        (header, records)
    }

    pub fn run(&self, script: impl FnMut(Sample) -> f64) -> Run {
        let (header, records) = self.lines(script);
        let mut samples = Samples::new(header.experiments.iter().map(|outline| outline.cases.len()).sum());
        records.into_iter().for_each(|record| samples.add(record).unwrap());
        Run { file: "simulated.jsonl".into(), header, samples }
    }
}

/// A gigabyte: one copy, or a million accesses by a kernel.
fn launch(case: &Case, group_size: u32) -> Launch {
    let is_copy = matches!(case.operation, Operation::DeviceCopy | Operation::HostCopy);
    Launch {
        timer: if case.operation == Operation::HostCopy { Timer::Host } else { Timer::Event },
        accesses: if is_copy { 1 } else { 1_000_000 },
        bytes: Bytes(1_000_000_000),
        groups: (!is_copy).into(),
        group_size,
        unroll: 1,
    }
}
