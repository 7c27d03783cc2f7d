//! Prepares a program to be recorded, and collects what its processes left.

use super::accounting::{self, Timed};
use super::folder::{self, Folder};
use super::headers::Pruner;
use super::preload::{Preload, Row, Times, times};
use super::{Ending, launch_files};
use anyhow::Result;
use base::folder::Drafts;
use base::platform;
use base::units::Bytes;
use device::driver::clean_name;
use itertools::Itertools;
use model::captured::{Captured, CapturedKernel, DistinctLaunch};
use protocol::counters::{LAUNCHES, USED_BYTES};
use protocol::journal::{Line, Recorded, Seen};
use protocol::refusal::NotRecorded;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::mem;
use std::path::PathBuf;
use std::process::Command;

pub struct Request {
    pub program: String,
    pub out: PathBuf,
    /// If any are named, no other is recorded.
    pub kernels: Vec<String>,
    pub max_disk: Bytes,
}

pub struct Recording {
    request: Request,
    preload: Preload,
    data: Drafts,
}

impl Recording {
    pub fn prepare(request: Request) -> std::io::Result<Self> {
        folder::keep_private(&request.out)?;
        Ok(Self { preload: Preload::new(request.max_disk)?, data: Drafts::within(&request.out)?, request })
    }

    pub fn attach(&self, command: &mut Command) {
        self.preload.attach(command, self.data.path(), &self.request.kernels);
    }

    /// Writes the launch files.
    pub fn finish(self, ending: &Ending) -> Result<Captured> {
        // The program has ended, so this does not reach its own files.
        platform::make_new_files_private();
        let mut left = self.preload.left()?;
        let mut seen = Vec::new();
        let mut outcomes = HashMap::new();
        for line in mem::take(&mut left.lines) {
            match line {
                Line::Seen(mut launch) => {
                    launch.device = clean_name(&launch.device);
                    seen.extend(left.rows.get(&launch.key).map(|&row| (launch, row)));
                }
                Line::Recorded(files) => drop(outcomes.insert(files.key, Ok(files))),
                Line::NotRecorded(key, why) => drop(outcomes.insert(key, Err(why))),
                other => left.lines.push(other),
            }
        }
        seen.retain(|(_, row)| row[LAUNCHES] > 0);
        // A patch is for the source, which several builds may share.
        let aliased = seen.iter().flat_map(|(launch, _)| {
            let shared = launch.arguments.iter().filter(|argument| argument.is_shared);
            shared.map(|argument| (launch.kernel.clone(), argument.name.clone()))
        });
        let aliased: HashSet<_> = aliased.collect();
        for (Seen { kernel, arguments, .. }, _) in &mut seen {
            arguments
                .iter_mut()
                .for_each(|own| own.is_shared = aliased.contains(&(kernel.clone(), own.name.clone())));
        }
        let groups =
            seen.into_iter().into_group_map_by(|(launch, _)| launch.definition).into_values().map(by_time);
        let groups = groups.sorted_by_key(|group| {
            (Reverse(group.iter().map(|each| each.times.total_ns).sum::<u64>()), group[0].seen.kernel.clone())
        });
        let mut folder = Folder::open(&self.request.out);
        let mut pruner = Pruner::default();
        let mut kernels =
            groups.map(|group| self.kernel(&group, &outcomes, &mut folder, &mut pruner)).collect_vec();
        pruner.prune_binaries(&self.request.out, kernels.first().map(|kernel| &*kernel.device))?;
        let replaced = folder.write().unwrap_or_else(|error| {
            let launches = kernels.iter_mut().flat_map(|kernel| &mut kernel.launches);
            for launch in launches.filter(|launch| launch.file.is_ok()) {
                launch.file = Err(NotRecorded::NotWritten(format!("{error:#}")));
            }
            0
        });
        let timed = Timed {
            start: ending.start,
            wall: ending.wall,
            launches: kernels.iter().map(CapturedKernel::count).sum(),
            kernel_ns: kernels.iter().map(CapturedKernel::total_ns).sum::<f64>() as u64,
        };
        Ok(Captured {
            program: self.request.program,
            kernels,
            ran: ending.ran(&left),
            account: accounting::account(&left, &timed),
            used: Bytes(left.header(USED_BYTES)),
            named: self.request.kernels,
            replaced,
            kept: folder.kept,
        })
    }

    fn kernel(
        &self,
        group: &[Counted],
        outcomes: &HashMap<u64, Result<Recorded, NotRecorded>>,
        folder: &mut Folder,
        pruner: &mut Pruner,
    ) -> CapturedKernel {
        let seen = group.iter().map(|each| &each.seen).collect_vec();
        let recorded = seen.iter().map(|launch| match outcomes.get(&launch.key) {
            Some(outcome) => outcome.as_ref().map_err(Clone::clone),
            None => Err(NotRecorded::EndedFirst),
        });
        let total_ns = group.iter().map(|each| each.times.total_ns).collect_vec();
        let files = launch_files::add(&seen, &total_ns, recorded.collect(), self.data.path(), folder, pruner);
        let launches =
            group.iter().zip(files).map(|(&Counted { ref seen, launches, times }, file)| DistinctLaunch {
                launches,
                total_ns: times.total_ns,
                usual_ns: times.usual_ns,
                global: seen.global.clone(),
                local: seen.local.clone(),
                has_any_size: seen.has_any_size,
                file,
            });
        CapturedKernel {
            name: seen[0].kernel.clone(),
            digest: seen[0].digest.clone(),
            device: seen[0].device.clone(),
            launches: launches.collect(),
            profiled: None,
            tuned: None,
            left_out: None,
        }
    }
}

struct Counted {
    seen: Seen,
    launches: u64,
    times: Times,
}

/// One kernel's distinct launches, the longest first.
fn by_time(group: Vec<(Seen, Row)>) -> Vec<Counted> {
    let all = times(&group.iter().map(|(_, row)| *row).collect_vec());
    let counted =
        |((seen, row), times): ((Seen, Row), Times)| Counted { seen, launches: row[LAUNCHES], times };
    group.into_iter().zip(all).map(counted).sorted_by_key(|each| Reverse(each.times.total_ns)).collect()
}
