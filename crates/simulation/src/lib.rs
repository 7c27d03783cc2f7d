//! Simulated runs: the real catalogue, plan and engine, with scripted times.

mod scripted;

pub use scripted::{Scripted, sound, spin_ns};

use base::units::Bytes;
use device::engine::capacity;
use device::engine::rounds::{self, Rounds};
use fixtures::simulated_gpu;
use model::case::{Case, Operation};
use model::device::{Device, Traits};
use model::path::Route;
use model::results::*;
use std::collections::BTreeMap;
use suite::catalog;
use suite::plan::{Plan, memory, settings};
use suite::workload::walk::Walk;
use suite::workload::{Target, Workload};

/// One launch, for a script to put a time on.
pub struct Sample<'a> {
    pub case: &'a Case,
    pub walk: &'a Walk,
    /// The build options of the timed kernel.
    pub options: &'a str,
    /// How many launches came before it.
    pub tick: u64,
}

#[derive(Clone)]
pub struct Simulation {
    pub device: Device,
    pub traits: Traits,
    /// The compute units and the wave that the device really has, if not those that it states.
    pub truth: Option<(u32, u32)>,
    /// Separated by commas; empty for all.
    pub experiments: &'static str,
    /// The values are written as for `--set`.
    pub set: &'static [&'static str],
    pub quick: bool,
    pub seed: u32,
    /// The cases that give wrong results.
    pub fails: fn(&Case) -> bool,
}

impl Simulation {
    pub fn of(experiments: &'static str) -> Self {
        let device = simulated_gpu();
        let traits = Traits { wave_lanes: 32, ..Traits::default() };
        Self { device, traits, truth: None, experiments, set: &[], quick: true, seed: 1, fails: |_| false }
    }

    /// `script` gives the cost of a launch, where 1 is 1,000 GB/s.
    pub fn lines(&self, mut script: impl FnMut(Sample) -> f64) -> (Header, Vec<Record>) {
        let experiments = catalog::choose(&[self.experiments.into()]).unwrap();
        let set: Vec<String> = self.set.iter().map(|&setting| setting.into()).collect();
        let axes = settings::axes(&set, &experiments).unwrap();
        let Rounds { least: rounds, most: most_rounds, .. } = Rounds::usual(self.quick);
        let settings = Settings {
            quick: self.quick,
            rounds,
            most_rounds,
            filter: None,
            max_memory_bytes: memory::suited(&self.device, self.quick, Bytes::gib(8)),
            axes,
        };
        let (units, lanes) = self.truth.unwrap_or((self.device.compute_units, self.traits.wave_lanes));
        let measured = capacity::measure(self.device.group_size(1024), 200_000, |spin| {
            Ok(spin_ns(spin, units, lanes) as u64)
        });
        let target = Target { device: self.device.clone(), traits: self.traits, measured: measured.unwrap() };
        let plan = Plan::new(&experiments, &target, &settings).unwrap();
        let (mut records, mut ticks) = (Vec::new(), 0..);
        for batch in &plan.batches {
            let mut walks = BTreeMap::new();
            for number in batch.all_cases() {
                let case = plan.cases[number];
                let (status, reason, launch) = match Workload::with_first_shape(case, &target, 0) {
                    Err(reason) => (Status::Unsupported, reason, None),
                    Ok(_) if (self.fails)(&case) => (Status::WrongResult, "simulated".into(), None),
                    Ok(workload) => {
                        walks.insert(number, (workload.timed().walk, workload.timed().program.options()));
                        (Status::Measured, String::new(), Some(launch(&case, &self.device)))
                    }
                };
                records.push(Record::Case {
                    case: number,
                    state: State { status, reason, log: String::new(), launch },
                });
            }
            let mut device = Scripted::new(|subject: Option<usize>, ns| {
                let cost = |case| {
                    script(Sample {
                        case: &plan.cases[case],
                        walk: &walks[&case].0,
                        options: &walks[&case].1,
                        tick: ticks.next().unwrap(),
                    })
                };
                sound(ns * subject.map_or(1.0, cost))
            });
            let (chosen, mut random) =
                (Vec::from_iter(walks.keys().copied()), fastrand::Rng::with_seed(self.seed.into()));
            rounds::time(&mut device, &chosen, &plan.pairs, Rounds::of(&settings), &mut random).unwrap();
            let round = |round: Vec<(usize, u64)>| {
                let (cases, ns) = round.into_iter().unzip();
                Record::Round { cases, ns }
            };
            records.extend(device.rounds.into_iter().map(round));
        }
        records.push(Record::End { filtered: false });
        let header = Header {
            format_version: FORMAT_VERSION,
            tool_version: "simulated".into(),
            kernel_hash: "simulated".into(),
            started: format!("{:04}-01-01T00:00:00.000Z", 2000 + self.seed),
            device: self.device.clone(),
            traits: target.traits,
            measured: Some(target.measured),
            settings,
            seed: self.seed,
            experiments: plan.outlines,
        };
        (header, records)
    }

    pub fn run(&self, script: impl FnMut(Sample) -> f64) -> Run {
        let (header, records) = self.lines(script);
        let mut run = Run::new("simulated.jsonl".into(), header);
        records.into_iter().for_each(|record| run.log.add(record).unwrap());
        run
    }
}

/// A gigabyte: one copy, or a million accesses by a kernel.
fn launch(case: &Case, device: &Device) -> LaunchFacts {
    let is_copy = case.operation.is_buffer_copy() || case.operation.is_transfer();
    let is_mapped = case.operation.is_transfer() && case.path.route().is_some_and(Route::is_mapped);
    let facts = LaunchFacts {
        timer: if case.operation.is_host_timed() { Timer::Host } else { Timer::Event },
        accesses: if is_copy { 1 } else { 1_000_000 },
        bytes: Bytes(1_000_000_000),
        groups: (!is_copy).into(),
        group_size: 1,
        unroll: 1,
        // The device's own memory is 20 GB/s away.
        mapping_ns: is_mapped
            .then_some(10_000 + if device.shares_host_memory { 0 } else { case.size.0 / 20 }),
    };
    match case.operation {
        Operation::Empty => LaunchFacts { bytes: Bytes(0), groups: facts.accesses, unroll: 0, ..facts },
        _ => facts,
    }
}
