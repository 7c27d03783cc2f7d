//! `clmembench advise`.

use super::args::{DeviceArgs, MemoryArg};
use super::console::{self, Outcome};
use anyhow::{Result, bail};
use base::text::count;
use base::units::{Bytes, has_thousands_commas};
use base::{Usage, names, stderr};
use device::engine::Connection;
use model::advice::Description;
use model::case::{Element, GroupShape, Pattern};
use model::data_type::DataType;
use report::present::advice;
use suite::advise::{self, Taken};
use suite::catalog::axis::work_items;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The size of the table. Repeat it for each of a kernel's tables, the most used first
    #[arg(long, value_name = "SIZE", allow_hyphen_values = true, required = true)]
    size: Vec<Bytes>,
    /// What it holds: an OpenCL scalar or vector type. Give one for all tables, or one for each
    #[arg(long, value_name = "TYPE", default_value = "float", value_parser = element)]
    element: Vec<(String, Element)>,
    /// Which elements neighbouring work-items read: same, distinct:N, consecutive, stride:N or random; or,
    /// in a square, neighbours:RADIUS or transpose; or one-element, for a kernel with no loop, as in
    /// b[i] = a[i] + 1. Give one for all tables, or one for each
    /// [default: same, consecutive and random, side by side]
    #[arg(long, value_name = "P")]
    pattern: Vec<Pattern>,
    /// The work-group: COLUMNSxROWS for neighbours and transpose, or a number for one-element
    /// [default: 16x16, or 256]
    #[arg(long, value_name = "SHAPE", value_parser = group)]
    group: Option<Group>,
    /// How many launches read the table before it changes; they share the cost of setting it up
    #[arg(long, value_name = "N", default_value = "1000", value_parser = launches, allow_hyphen_values = true)]
    launches: u64,
    /// How many elements each work-item reads, in a table of up to 1 MiB; they share the cost of
    /// staging it in __local
    #[arg(long, value_name = "N", default_value = "256", value_parser = clap::value_parser!(u32).range(1..=16384), allow_hyphen_values = true)]
    loads: u32,
    /// How many work-items one launch has, such as 4096 or 4k. With few, other paths may win
    /// [default: enough to fill the device]
    #[arg(long, value_name = "N", value_parser = work_items, allow_hyphen_values = true)]
    work_items: Option<u32>,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    memory: MemoryArg,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, Debug)]
enum Group {
    Size(u32),
    Shape(GroupShape),
}

fn group(typed: &str) -> Result<Group, String> {
    match typed.contains(['x', 'X', '×', '*']) {
        true => typed.parse().map(Group::Shape),
        false => work_items(typed).map(Group::Size).map_err(|_| {
            format!("{typed:?} is neither a number, as in 256, nor columns by rows, as in 32x8")
        }),
    }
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

/// A flag's value for one table.
fn for_table<T: Clone>(flag: &str, values: &[T], table: usize, tables: usize) -> Result<Option<T>> {
    if values.len() > 1 && values.len() != tables {
        bail!(Usage(format!(
            "{flag} is given {} times for {}. Give it once for all, or once for each --size",
            values.len(),
            count(tables, "table")
        )));
    }
    Ok(values.get(table).or(values.first()).cloned())
}

fn describe(args: &Args, table: usize) -> Result<Description> {
    let size = args.size[table];
    let tables = args.size.len();
    let (type_name, element) =
        for_table("--element", &args.element, table, tables)?.expect("it has a default");
    if size.0 < element.bytes() {
        bail!(Usage(format!(
            "a table of {size} cannot hold one {type_name}. Give a --size of at least {}",
            Bytes(element.bytes())
        )));
    }
    let pattern = for_table("--pattern", &args.pattern, table, tables)?;
    let subject = match pattern {
        Some(pattern) if pattern.is_2d() => Some("a square"),
        Some(Pattern::OneElement(_)) => Some("the table of a one-element kernel"),
        _ => None,
    };
    if let Some(subject) = subject.filter(|_| element.bytes() > 16) {
        bail!(Usage(format!(
            "{subject} holds elements of up to 16 B, and a {type_name} is larger. Choose another --element"
        )));
    }
    if let Some(subject) = subject.filter(|_| args.work_items.is_some()) {
        bail!(Usage(format!(
            "{subject} has a work-item for each element, so its --size sets their number. Leave out --work-items"
        )));
    }
    let (group, group_size) = match args.group {
        Some(Group::Shape(shape)) => (Some(shape), None),
        Some(Group::Size(size)) => (None, Some(size)),
        None => (None, None),
    };
    Ok(Description {
        size,
        type_name,
        element,
        pattern,
        launches: args.launches,
        loads_per_item: args.loads,
        work_items: args.work_items,
        group,
        group_size,
    })
}

pub fn run(args: &Args) -> Result<Outcome> {
    match args.group {
        Some(Group::Shape(_)) if !args.pattern.iter().any(|pattern| pattern.is_2d()) => bail!(Usage(
            "--group is for --pattern neighbours:RADIUS or transpose, or as one number for one-element. Give one of \
             those, or leave it out"
                .into()
        )),
        Some(Group::Size(size)) if !args.pattern.contains(&Pattern::ONE_ELEMENT) => bail!(Usage(format!(
            "--group {size} is for --pattern one-element. For neighbours and transpose, give columns by rows, as in 32x8"
        ))),
        _ => {}
    }
    let tables = (0..args.size.len()).map(|table| describe(args, table)).collect::<Result<Vec<_>>>()?;
    let found = args.device.one()?;
    let mut taken = Taken::default();
    let mut ranked = Vec::new();
    for table in tables {
        stderr::say(&format!("Measuring a table of {} on {}.", table.size, found.device.label()));
        let connection = Connection::open(&found, args.device.deadline.timeout)?;
        let ranking = advise::rank(connection, &table, &taken, args.memory.max_memory)?;
        taken.add(&table, &ranking);
        ranked.push((table, ranking));
    }
    let as_json = ranked.iter().map(|(table, ranking)| advice::json(table, ranking));
    match (args.json, &as_json.collect::<Vec<_>>()[..]) {
        (false, _) => console::print(&advice::text(&ranked))?,
        (true, [only]) => console::print_json(only)?,
        (true, all) => console::print_json(&serde_json::json!({"tables": all}))?,
    }
    Ok(Outcome::failed_if(ranked.iter().any(|(_, ranking)| ranking.failed || ranking.choice.is_none())))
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
