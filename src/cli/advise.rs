//! `clmembench advise`.

use super::args::{DeviceArgs, MemoryArg};
use super::console::{self, Outcome};
use crate::base::units::{Bytes, has_thousands_commas};
use crate::base::{Usage, names, stderr};
use crate::engine::Connection;
use crate::model::case::{Element, Pattern};
use crate::model::data_type::DataType;
use crate::suite::advise::{self, Description, show};
use anyhow::{Result, bail};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The size of the table
    #[arg(long, value_name = "SIZE", allow_hyphen_values = true)]
    size: Bytes,
    /// What it holds: an OpenCL scalar or vector type
    #[arg(long, value_name = "TYPE", default_value = "float", value_parser = element)]
    element: (String, Element),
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

fn element(typed: &str) -> Result<(String, Element), String> {
    let plain = names::normal(typed).replace("unsigned ", "u").replace("unsigned-", "u").replace(' ', "");
    let plain = if plain == "unsigned" { "uint" } else { plain.trim_start_matches("cl-") };
    Ok((plain.into(), Element::of_bytes(DataType::built_in(plain)?.bytes as u32)))
}

fn launches(typed: &str) -> Result<u64, String> {
    let plain = if has_thousands_commas(typed) { typed.replace(',', "") } else { typed.replace('_', "") };
    let number = plain
        .trim()
        .parse::<f64>()
        .ok()
        .filter(|number| (1.0..=1e15).contains(number) && number.fract() == 0.0);
    number.map(|number| number as u64).ok_or("give a whole number from 1 up, such as 100".into())
}

pub fn run(args: &Args) -> Result<Outcome> {
    let &Args { size, element: (ref name, element), pattern, launches, loads, .. } = args;
    if size.0 < element.bytes() {
        bail!(Usage(format!(
            "a table of {size} cannot hold one {name}. Give a --size of at least {}",
            Bytes(element.bytes())
        )));
    }
    let table =
        Description { size, type_name: name.clone(), element, pattern, launches, loads_per_item: loads };
    let found = args.device.one()?;
    stderr::say(&format!("Measuring a table of {size} on {}.", found.device.label()));
    let ranking = advise::rank(
        Connection::open(&found, args.device.deadline.timeout)?,
        &table,
        args.memory.max_memory,
    )?;
    if args.json {
        console::print_json(&show::json(&table, &ranking))?;
    } else {
        console::print(&show::text(&table, &ranking))?;
    }
    Ok(Outcome::failed_if(ranking.failed || ranking.choice.is_none()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_and_counts_parse_as_people_type_them() {
        for (typed, name, bytes) in
            [("Unsigned short", "ushort", 2), ("cl_float3", "float3", 16), ("DOUBLE16", "double16", 128)]
        {
            assert_eq!(element(typed), Ok((name.into(), Element::of_bytes(bytes))));
        }
        assert!(element("float32").unwrap_err().contains("2, 3, 4, 8 or 16"));
        assert_eq!(["10,000", "1,5"].map(|typed| launches(typed).ok()), [Some(10_000), None]);
    }
}
