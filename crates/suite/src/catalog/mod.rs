//! The experiments. Each is one value in one file; its cases, bench, findings, answer and charts
//! follow from it.

pub mod axis;
pub mod design;

use axis::Sweep;
use base::names;
use design::Design;

/// A question, and how to make the cases that answer it.
pub struct Experiment {
    pub name: &'static str,
    pub question: &'static str,
    /// Two sentences for the report.
    pub background: &'static str,
    pub sweeps: &'static [Sweep],
    pub design: fn(&mut Design),
}

/// Declares each experiment's module, and the list of them all.
macro_rules! experiments {
    ($($module:ident),*) => {
        $(mod $module;)*
        pub const EXPERIMENTS: &[&Experiment] = &[$(&$module::EXPERIMENT),*];
    };
}

experiments!(
    paths,
    same_address,
    copy,
    width,
    overlap,
    stride,
    hierarchy,
    remedies,
    banks,
    write,
    atomics,
    tiles,
    occupancy,
    groups,
    transfer
);

/// The experiments with these names, in the catalogue's order. No name means all of them.
pub fn choose(typed: &[String]) -> Result<Vec<&'static Experiment>, String> {
    let find = |name: &str| match name {
        "quick" => Err("`quick` is no experiment. Did you mean --quick?".into()),
        _ => names::find("experiment", name, EXPERIMENTS.iter().map(|each| (each.name, each.name))),
    };
    let parts = typed.iter().flat_map(|names| names.split(',')).filter(|name| !name.trim().is_empty());
    let chosen = parts.map(find).collect::<Result<Vec<_>, _>>()?;
    Ok(EXPERIMENTS.iter().copied().filter(|each| chosen.is_empty() || chosen.contains(&each.name)).collect())
}
