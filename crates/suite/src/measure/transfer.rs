//! The commands of one sample of a transfer. Each moves a ramp over other data, and its right words are then counted.

use super::fill;
use super::ramp::RampKernel;
use super::trial::{CheckedTrial, Conditions, Expected};
use crate::workload::data::POISON;
use crate::workload::ramp;
use crate::workload::tables::{self, Tables};
use base::units::Bytes;
use device::driver::{DriverError, HostAccess, HostWords, MemoryId, QueueCommand, Ramp, Trial};
use device::engine::{Connection, LARGEST_MOVED};
use model::case::{Case, Operation};
use model::path::Route;
use model::route::UNALIGNED;

/// A mapping is timed this often with no data, and the least counts, since nothing makes one too fast.
const BARE_MAPPINGS: usize = 4;

pub struct Transfer {
    operation: Operation,
    is_mapped: bool,
    host: HostWords,
    /// The host holds this when it is the source.
    host_ramp: Ramp,
    device: MemoryId,
    ramp_kernel: RampKernel,
}

impl Transfer {
    pub fn new(
        connection: &mut Connection,
        conditions: &Conditions,
        case: &Case,
    ) -> Result<Self, DriverError> {
        let Tables { destination: Some(table), on_host: Some(on_host), .. } =
            Tables::of(case, conditions.seed)
        else {
            unreachable!("a transfer has memory at both ends")
        };
        let room = tables::share_of(conditions.max_memory);
        let memory = fill::host_memory(connection, on_host, room)?;
        let first = u64::from(case.path == UNALIGNED);
        Ok(Self {
            operation: case.operation,
            is_mapped: case.path.route().is_some_and(Route::is_mapped),
            host: HostWords { memory, first, count: table.bytes.0 / 4 },
            host_ramp: Ramp { first: on_host.data.word(first), ..ramp::of(on_host.data) },
            device: fill::buffer(connection, table, room)?,
            ramp_kernel: RampKernel::new(connection)?,
        })
    }

    /// Uses the memory for the first time, so that no sample does. If it is mapped, gives the time that this takes
    /// when the host touches none of it, which shows whether the driver copies it.
    pub fn rehearse(&self, connection: &mut Connection) -> Result<Option<u64>, DriverError> {
        let store_all = self.store(self.host.count, self.host_ramp);
        connection.ask(|worker| worker.run_steps(vec![store_all]))?;
        if !self.is_mapped {
            return Ok(None);
        }
        let words = HostWords { memory: self.device, ..self.host };
        let kernel = self.store(1, self.host_ramp);
        let (before, timed) = match self.operation {
            Operation::ToDevice => {
                (vec![], vec![QueueCommand::Map { words, access: HostAccess::Write }, kernel])
            }
            _ => (vec![kernel], vec![QueueCommand::Map { words, access: HostAccess::Read }]),
        };
        let trial = Trial { before, timed, after: vec![] };
        let mut least_ns = u64::MAX;
        for _ in 0..BARE_MAPPINGS {
            least_ns = least_ns.min(connection.ask(|worker| worker.run(trial.clone()))?.host_ns);
        }
        Ok(Some(least_ns))
    }

    pub fn trial(
        &self,
        connection: &mut Connection,
        random: &mut fastrand::Rng,
    ) -> Result<CheckedTrial, DriverError> {
        let ramp = match self.operation {
            Operation::ToDevice => self.host_ramp,
            _ => Ramp { first: random.u32(..), ..self.host_ramp },
        };
        let other = Ramp { first: !ramp.first, ..ramp };
        let words = self.host.count;
        let (mut trial, sums, counts) = if self.operation == Operation::ToDevice {
            let check = self.ramp_kernel.check(connection, self.device, 0..words, ramp, 0)?;
            let mut timed = vec![QueueCommand::ToDevice { from: self.host, to: self.device }];
            // A driver may put off the copy of mapped memory until a kernel needs it.
            timed.extend(
                self.is_mapped
                    .then(|| self.ramp_kernel.count(self.device, check.counts_buffer, 0..1, ramp, 0)),
            );
            let before = vec![self.store(words, other)];
            (Trial { before, timed, after: check.commands }, check.counts_buffer, check.counts)
        } else {
            let into = connection.scratch(Bytes(4))?;
            let poison = QueueCommand::Fill { buffer: into, byte: POISON, bytes: Bytes(4) };
            let trial = Trial {
                before: vec![self.store(words, ramp), poison],
                timed: vec![QueueCommand::ToHost { from: self.device, to: self.host }],
                after: vec![QueueCommand::CountRamp { of: self.host, ramp, into }],
            };
            (trial, into, vec![words as u32])
        };
        // Small buffers are new in every round, so the transfer is first made untimed.
        if Bytes(words * 4) <= LARGEST_MOVED {
            trial.before = [&[self.store(words, other)], &trial.timed[..], &trial.before].concat();
        }
        let kernel = self.ramp_kernel.kernel;
        Ok(CheckedTrial {
            trial,
            kernel,
            sums,
            words: counts.len() as u64,
            expected: Expected::Counts(counts),
        })
    }

    fn store(&self, words: u64, ramp: Ramp) -> QueueCommand {
        self.ramp_kernel.store(self.device, 0..words, ramp)
    }
}
