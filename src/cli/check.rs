//! The command line of `check`: runs each check in a new worker, and prints what came of it.

use crate::cli::args::DeviceArgs;
use crate::cli::console::{self, Outcome};
use anyhow::Result;
use base::{names, text};
use device::engine::Connection;
use itertools::Itertools;
use model::device::Device;
use serde::Serialize;
use suite::diagnose::check::{self, Check, Conformance, Observation};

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
    names::find("check", typed, check::ALL.iter().map(|&check| (check.name, check)))
}

#[derive(Serialize)]
struct Checked {
    device: Device,
    checks: Vec<Observation>,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let timeout = args.device.deadline.timeout;
    let is_wanted =
        |check: &&Check| args.checks.is_empty() || args.checks.iter().any(|named| named.name == check.name);
    // Text is printed as it comes, since a check that hangs takes a while.
    let show = |text: String| if args.json { Ok(()) } else { console::print(&text) };
    let mut all = Vec::new();
    for found in args.device.all()? {
        let Device { platform, driver_version, .. } = &found.device;
        let gap = if all.is_empty() { "" } else { "\n" };
        show(format!("{gap}{} ({platform}, driver {driver_version})\n", found.device.label()))?;
        found.device.require((1, 1), "`check`").map_err(anyhow::Error::msg)?;
        let mut connection = Connection::new(&found, timeout);
        let mut checks = Vec::new();
        for check in check::ALL.iter().copied().filter(is_wanted) {
            let observation = check.observe(&mut connection);
            show(describe(&observation))?;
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

fn describe(observation: &Observation) -> String {
    let Check { name, requirement, sections, workaround, pitfall, .. } = observation.check;
    let (status, workaround_label) = match observation.status {
        status if status.is_failure() => (status.to_string().to_uppercase(), "  workaround:  "),
        status => (status.to_string(), "  if it fails: "),
    };
    let sections = sections.iter().join("; ");
    let mut lines = vec![
        format!("{name}: {status}"),
        text::wrap("  required:    ", &format!("{requirement} ({sections})")),
        text::wrap("  the driver:  ", &observation.observed),
        text::wrap(workaround_label, workaround),
    ];
    lines.extend(pitfall.map(|pitfall| text::wrap("  pitfall:     ", pitfall)));
    lines.join("\n") + "\n"
}

fn summary(observations: &[Observation]) -> String {
    let names = observations.iter().map(|one| (one.status, one.check.name)).into_group_map();
    let counts = names.iter().sorted().map(|(status, names)| match status {
        Conformance::Passed => format!("{} {status}", names.len()),
        _ => format!("{} {status} ({})", names.len(), names.join(", ")),
    });
    let any = |statuses: &[Conformance]| statuses.iter().any(|status| names.contains_key(status));
    let conclusion = if any(&[Conformance::Failed, Conformance::Crashed]) {
        "This driver breaks the OpenCL specification. Look for a newer one, and see the workarounds above."
    } else if any(&[Conformance::TimedOut, Conformance::Error]) {
        "Not every check could be finished. Run those again while the device is idle."
    } else {
        "No breach of the OpenCL specification was found."
    };
    text::wrap("", &format!("{}. {conclusion}", text::list(&counts.collect::<Vec<_>>())))
}
