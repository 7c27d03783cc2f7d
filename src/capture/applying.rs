//! Prepares a program to have its launches replaced, and collects what became of them.

use super::headers::Pruner;
use super::preload::{BINARIES, Left, Preload, times};
use super::{Ending, plan_file};
use anyhow::{Context, Result};
use base::folder::{Drafts, files_under};
use base::platform::MemoryFile;
use base::units::Bytes;
use itertools::Itertools;
use model::applied::{Applied, AppliedKernel, Launches};
use protocol::counters::{LAUNCHES, PLAN_VARIABLE};
use protocol::journal::{Line, Replaced};
use protocol::plan::Plan;
use protocol::refusal::Passed;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;
use std::process::Command;
use std::{fs, io};
use tempfile::TempDir;

/// The sources of the binaries that the program saves may take this much.
const MOST_WRITTEN: Bytes = Bytes::mib(256);

pub struct Applying {
    plan: Plan,
    preload: Preload,
    plan_json: MemoryFile,
    data: Drafts,
    _stand_in: Option<TempDir>,
}

impl Applying {
    pub fn prepare(folder: &Path, checks_all: bool, reorders_sums: bool) -> Result<Self> {
        let file = plan_file::read(folder)?;
        let mut plan = Plan { is_outdated: file.is_outdated(), kernels: file.kernels, checks_all };
        for kernel in &mut plan.kernels {
            kernel.replacements.retain(|replacement| reorders_sums || !replacement.reorders_sums);
        }
        let json = serde_json::to_vec(&plan)?;
        let prepared = || {
            let (data, stand_in) = match Drafts::within(folder) {
                Ok(data) => (data, None),
                Err(_) => stand_in_for(folder).map(|(data, stand_in)| (data, Some(stand_in)))?,
            };
            let preload = Preload::new(MOST_WRITTEN)?;
            io::Result::Ok(Self {
                plan,
                preload,
                plan_json: MemoryFile::holding(&json)?,
                data,
                _stand_in: stand_in,
            })
        };
        prepared().context("there is no room for temporary files; make some, or raise `ulimit -f`")
    }

    pub fn attach(&self, command: &mut Command) {
        self.preload.attach(command, self.data.path(), &[]);
        command.env(PLAN_VARIABLE, &self.plan_json.path);
    }

    pub fn finish(self, ending: &Ending) -> Result<Applied> {
        let left = self.preload.left()?;
        if let Some(folder) = self.data.path().parent() {
            Pruner::default()
                .prune_binaries(folder, self.plan.kernels.first().map(|kernel| &*kernel.device))?;
        }
        Ok(Applied {
            ran: ending.ran(&left),
            kernels: kernels(&left),
            tuned: self.plan.kernels.into_iter().map(|kernel| kernel.name).unique().collect(),
            checks_all: self.plan.checks_all,
            is_outdated: self.plan.is_outdated,
        })
    }
}

/// A temporary folder that knows the same binaries as one that cannot be written.
fn stand_in_for(folder: &Path) -> io::Result<(Drafts, TempDir)> {
    let stand_in = TempDir::new()?;
    let binaries = stand_in.path().join(BINARIES);
    fs::create_dir(&binaries)?;
    for file in files_under(&folder.join(BINARIES)) {
        fs::copy(&file, binaries.join(file.file_name().unwrap_or_default()))?;
    }
    Ok((Drafts::within(stand_in.path())?, stand_in))
}

fn kernels(left: &Left) -> Vec<AppliedKernel> {
    let row = |key: &u64| left.rows.get(key).copied().unwrap_or_default();
    let mut kernels = HashMap::<u64, AppliedKernel>::new();
    let mut replaced = HashMap::<u64, Vec<&Replaced>>::new();
    for line in &left.lines {
        match line {
            Line::Replaced(alike) => replaced.entry(alike.definition).or_default().push(alike),
            Line::LeftAlone(first) => {
                let own = kernels.entry(first.definition).or_default();
                own.name.clone_from(&first.kernel);
                own.parameters.clone_from(&first.parameters);
                match (first.why, row(&first.key)[LAUNCHES]) {
                    (Passed::Checked, count) => own.checked = count,
                    passed => own.passed.push(passed),
                }
            }
            Line::Differed { definition, how } => {
                kernels.entry(*definition).or_default().difference = Some(how.clone())
            }
            _ => {}
        }
    }
    for (definition, all) in replaced {
        let own = kernels.entry(definition).or_default();
        own.name.clone_from(&all[0].kernel);
        let rows = all.iter().map(|alike| row(&alike.key)).collect_vec();
        for ((alike, row), time) in all.iter().zip(&rows).zip(times(&rows)) {
            let launches = Launches { count: row[LAUNCHES], ns: time.total_ns };
            own.replaced.add(launches);
            if let Some(captured_ns) = alike.captured_ns.filter(|_| launches.ns > 0) {
                own.comparable.add(launches);
                own.captured_ns += captured_ns * launches.count;
            }
        }
    }
    let launched = kernels.into_values().filter(|kernel| kernel.launches() > 0);
    launched
        .sorted_by_key(|kernel| (Reverse((kernel.replaced.ns, kernel.passed_through())), kernel.name.clone()))
        .collect()
}
