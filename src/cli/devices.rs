//! `clmembench devices`.

use super::args::TimeoutArg;
use crate::cli::console::{self, Outcome};
use anyhow::Result;
use base::text;
use device::driver::{self, Found};
use model::device::Device;
use serde::Serialize;

#[derive(Serialize)]
struct Row<'a> {
    index: usize,
    default: bool,
    #[serde(flatten)]
    device: &'a Device,
}

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub deadline: TimeoutArg,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let devices = driver::discover(args.deadline.timeout)?;
    let default = driver::select_one(&devices, None)?.index;
    let rows = devices.iter().map(|&Found { index, ref device, .. }| Row {
        index,
        default: index == default,
        device,
    });
    if args.json {
        console::print_json(&rows.collect::<Vec<_>>())?;
        return Ok(Outcome::Done);
    }
    let mut table = vec![["", "device", "kind", "memory", "platform", "driver", ""].map(String::from).into()];
    table.extend(rows.map(|Row { index, default, device }| {
        vec![
            index.to_string(),
            device.label(),
            device.kind.name().into(),
            device.memory_bytes.rounded(),
            device.platform.clone(),
            device.driver_version.clone(),
            if default { "(default)" } else { "" }.into(),
        ]
    }));
    console::print(&text::table(&table))?;
    Ok(Outcome::Done)
}
