//! The command line of `check`: runs each check in a new worker, and prints what came of it.

use super::lab::Lab;
use super::{Check, Shortfall, Status, checks};
use crate::cli::args::DeviceArgs;
use crate::console::{self, Outcome};
use crate::device::Device;
use crate::driver::{self, Found, Worker};
use crate::{names, text};
use anyhow::Result;
use serde::Serialize;
use std::time::Duration;

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Runs small kernels, drawn from faults that real drivers have had. Each check has a process of its own, so \
a crash or a hang costs only that check. For each it prints what the OpenCL specification requires, what \
the driver did, and how to work round a fault.

Exit codes: 0 every check passed or does not apply, 1 the driver breaks the specification or a check \
could not be made, 2 bad usage.")]
pub struct Args {
    /// Run only these checks [default: all]
    #[arg(value_name = "CHECK", value_parser = named)]
    checks: Vec<&'static Check>,
    #[command(flatten)]
    pub device: DeviceArgs,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

fn named(typed: &str) -> Result<&'static Check, String> {
    names::find("check", typed, checks::ALL.iter().map(|&check| (check.name, check)))
}

#[derive(Serialize)]
struct Checked {
    device: Device,
    checks: Vec<Observation>,
}

#[derive(Serialize)]
struct Observation {
    #[serde(flatten)]
    check: &'static Check,
    status: Status,
    observed: String,
    log: Option<String>,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let timeout = args.device.deadline.timeout;
    let is_wanted =
        |check: &&Check| args.checks.is_empty() || args.checks.iter().any(|named| named.name == check.name);
    // Text is printed as it comes, since a check that hangs takes a while.
    let show = |text: String| if args.json { Ok(()) } else { console::print(&text) };
    let mut all = Vec::new();
    for found in driver::select(&driver::discover(timeout)?, args.device.device.as_deref())? {
        let Device { platform, driver_version, .. } = &found.device;
        let gap = if all.is_empty() { "" } else { "\n" };
        show(format!("{gap}{} ({platform}, driver {driver_version})\n", found.device.label()))?;
        let mut runner = Runner { found: &found, timeout, unusable: None };
        let mut checks = Vec::new();
        for check in checks::ALL.iter().copied().filter(is_wanted) {
            let observation = runner.observe(check);
            show(observation.describe())?;
            checks.push(observation);
        }
        show(summary(&checks))?;
        all.push(Checked { device: found.device, checks });
    }
    if args.json {
        console::print_json(&all)?;
    }
    Ok(Outcome::failed_if(all.iter().flat_map(|checked| &checked.checks).any(|one| one.status.is_failure())))
}

struct Runner<'a> {
    found: &'a Found,
    timeout: Duration,
    /// Why the device would not open. It is not tried again, since each try may take the whole timeout.
    unusable: Option<Shortfall>,
}

impl<'a> Runner<'a> {
    fn observe(&mut self, check: &'static Check) -> Observation {
        match self.open().and_then(|mut lab| (check.run)(&mut lab)) {
            Ok(observed) => Observation { check, status: Status::Passed, observed, log: None },
            Err(Shortfall { status, observed, log }) => Observation { check, status, observed, log },
        }
    }

    fn open(&mut self) -> Result<Lab<'a>, Shortfall> {
        self.unusable.clone().map_or(Ok(()), Err)?;
        let worker = Worker::open(self.found, self.timeout).map_err(|fault| {
            let shortfall = Shortfall { status: Status::Error, ..fault.into() };
            self.unusable.insert(shortfall.during("not run, because the device would not open")).clone()
        })?;
        Ok(Lab { worker, device: &self.found.device })
    }
}

impl Observation {
    fn describe(&self) -> String {
        let Check { name, requirement, sections, workaround, pitfall, .. } = self.check;
        let status = self.status.name();
        let status = if self.status.is_failure() { status.to_uppercase() } else { status.into() };
        let sections = sections.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ");
        let mut lines = vec![
            format!("{name}: {status}"),
            console::wrap("  required:    ", &format!("{requirement} ({sections})")),
            console::wrap("  the driver:  ", &self.observed),
            console::wrap(
                if self.status.is_failure() { "  workaround:  " } else { "  if it fails: " },
                workaround,
            ),
        ];
        lines.extend(pitfall.map(|pitfall| console::wrap("  pitfall:     ", pitfall)));
        lines.join("\n") + "\n"
    }
}

fn summary(observations: &[Observation]) -> String {
    let counts = Status::ALL.into_iter().filter_map(|status| {
        let names: Vec<_> =
            observations.iter().filter(|one| one.status == status).map(|one| one.check.name).collect();
        let which = if status == Status::Passed { String::new() } else { format!(" ({})", names.join(", ")) };
        (!names.is_empty()).then(|| format!("{} {}{which}", names.len(), status.name()))
    });
    let any = |statuses: &[Status]| observations.iter().any(|one| statuses.contains(&one.status));
    let conclusion = if any(&[Status::Failed, Status::Crashed]) {
        "This driver breaks the OpenCL specification. Look for a newer one, and see the workarounds above."
    } else if any(&[Status::TimedOut, Status::Error]) {
        "Not every check could be finished. Run those again while the device is idle."
    } else {
        "No breach of the OpenCL specification was found."
    };
    console::wrap("", &format!("{}. {conclusion}", text::list(&counts.collect::<Vec<_>>())))
}
