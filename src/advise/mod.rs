//! `clmembench advise`: where a described table should live.

mod choice;
mod element;
mod race;
mod show;

use crate::cli::args::{DeviceArgs, MemoryArg};
use crate::console::{self, Outcome, Usage};
use crate::driver;
use crate::units::Bytes;
use crate::workload::case::Pattern;
use anyhow::{Result, bail};
use element::ElementType;

const MAIN_PATTERNS: [Pattern; 3] = [Pattern::Same, Pattern::Consecutive, Pattern::Random];

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The size of the table
    #[arg(long, value_name = "SIZE", allow_hyphen_values = true)]
    size: Bytes,
    /// What it holds: an OpenCL scalar or vector type
    #[arg(long, value_name = "TYPE", default_value = "float")]
    element: ElementType,
    /// Which elements a wave's lanes read: same, distinct:N, consecutive, stride:N or random
    /// [default: same, consecutive and random, side by side]
    #[arg(long, value_name = "P")]
    pattern: Option<Pattern>,
    /// How many launches read the table before it changes; they share the cost of setting it up
    #[arg(long, value_name = "N", default_value = "1000", value_parser = launches, allow_hyphen_values = true)]
    launches: u64,
    /// How many elements each work-item reads, in a table of up to 1 MiB; they share the cost of
    /// staging it in __local
    #[arg(long, value_name = "N", default_value = "256", value_parser = clap::value_parser!(u32).range(1..=16384), allow_hyphen_values = true)]
    loads: u32,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    memory: MemoryArg,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    fn patterns(&self) -> Vec<Pattern> {
        self.pattern.map_or(MAIN_PATTERNS.into(), |pattern| vec![pattern])
    }

    /// A size in whole elements.
    fn whole(&self, size: Bytes) -> Bytes {
        Bytes(size.0 - size.0 % self.element.element.bytes())
    }
}

fn launches(typed: &str) -> Result<u64, String> {
    let number = typed.trim().replace([',', '_'], "").parse::<f64>().ok();
    let number = number.filter(|number| (1.0..=1e15).contains(number) && number.fract() == 0.0);
    number.map(|number| number as u64).ok_or("give a whole number from 1 up, such as 100".into())
}

pub fn run(args: &Args) -> Result<Outcome> {
    if args.whole(args.size) == Bytes(0) {
        let ElementType { name, element } = &args.element;
        bail!(Usage(format!(
            "a table of {} cannot hold one {name}. Give a --size of at least {}",
            args.size,
            Bytes(element.bytes())
        )));
    }
    let timeout = args.device.deadline.timeout;
    let found = driver::select_one(&driver::discover(timeout)?, args.device.device.as_deref())?;
    console::say(&format!("Measuring a table of {} on {}.", args.size, found.device.label()));
    let race = race::run(&found, args)?;
    let choice = choice::choose(&race.candidates);
    if args.json {
        console::print_json(&show::json(args, &race, choice))?;
    } else {
        console::print(&show::text(args, &race, choice))?;
    }
    Ok(Outcome::failed_if(race.failed || choice.is_none()))
}
