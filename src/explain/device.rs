//! Builds the timed kernels on a device, and explains the binaries that its driver gives back.

use super::{SEED, cases, from_binaries, is_readable, omissions};
use crate::driver::clock::Spinner;
use crate::driver::{Fault, Found, Worker, plain_traits, probe_traits};
use crate::results::explanation::Explanation;
use crate::workload::program::Program;
use crate::workload::{Target, Workload};
use std::collections::HashMap;
use std::time::Duration;

/// After this many crashes and hangs, the driver is given up on.
const MOST_LOST_WORKERS: u32 = 3;

/// Gives the explanation, and whether the driver failed on some kernel.
pub fn explain(found: &Found, timeout: Duration) -> Result<(Explanation, bool), Fault> {
    let mut worker = Worker::open(found, timeout)?;
    let sample = Spinner::new(&mut worker, &found.device)?.kernel;
    let probed = probe_traits(&mut worker, &found.device, &sample);
    let traits = probed.clone().unwrap_or(plain_traits(&found.device, &sample));
    let target = Target { device: found.device.clone(), traits };
    let mut builder = Builder { found, timeout, worker: probed.is_ok().then_some(worker), lost_workers: 0 };

    let mut built = HashMap::new();
    let (mut binaries, mut omitted) = (Vec::new(), Vec::new());
    for case in cases() {
        let binary = Workload::untuned(case, &target, SEED).and_then(|workload| {
            let program = built.entry(workload.timed().program.clone());
            program.or_insert_with_key(|program| builder.binary(program)).clone()
        });
        match binary {
            Ok(binary) => binaries.push((case, binary)),
            Err(reason) => omitted.push((case, reason)),
        }
        if matches!(&binaries[..], [(_, first)] if !is_readable(first)) {
            break;
        }
    }
    let mut explanation = from_binaries(&binaries);
    explanation.remarks.extend(omissions("The device", omitted));
    explanation.remarks.extend(
        probed.as_ref().err().map(|fault| format!("The attribute max_constant_size is not used: {fault}.")),
    );
    Ok((explanation, probed.is_err() || built.values().any(Result::is_err)))
}

/// Replaces its worker after a crash or a hang.
struct Builder<'a> {
    found: &'a Found,
    timeout: Duration,
    worker: Option<Worker>,
    lost_workers: u32,
}

impl Builder<'_> {
    fn binary(&mut self, program: &Program) -> Result<Vec<u8>, String> {
        if self.lost_workers >= MOST_LOST_WORKERS {
            return Err(format!("not built after the driver had crashed or hung {MOST_LOST_WORKERS} times"));
        }
        self.build(program).map_err(|fault| {
            if !matches!(fault, Fault::BuildFailed { .. } | Fault::Refused { .. }) {
                self.worker = None;
                self.lost_workers += 1;
            }
            fault.to_string()
        })
    }

    fn build(&mut self, program: &Program) -> Result<Vec<u8>, Fault> {
        let worker = match &mut self.worker {
            Some(worker) => worker,
            lost => lost.insert(Worker::open(self.found, self.timeout)?),
        };
        let built = worker.build(&program.source(), &program.options())?;
        worker.binary(built.id)
    }
}
