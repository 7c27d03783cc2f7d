//! Understands `--set`.

use crate::catalog::{EXPERIMENTS, Experiment};
use crate::console::Usage;
use crate::{names, text};
use std::collections::BTreeMap;

/// The most values on one axis.
const MOST_VALUES: usize = 256;

/// Each axis that was set, with its values as understood. Setting an axis twice adds to it.
pub fn axes(typed: &[String], experiments: &[&Experiment]) -> Result<BTreeMap<String, Vec<String>>, Usage> {
    let mut axes = BTreeMap::new();
    for setting in typed {
        add(&mut axes, setting, experiments)
            .map_err(|why| Usage(format!("--set {}: {why}", text::shorten(setting, 60))))?;
    }
    Ok(axes)
}

fn add(
    axes: &mut BTreeMap<String, Vec<String>>,
    setting: &str,
    experiments: &[&Experiment],
) -> Result<(), String> {
    let (name, values) = setting
        .split_once('=')
        .ok_or("write AXIS=VALUE,VALUE, as in width=1,4. `clmembench list` shows the axes")?;
    let known: BTreeMap<_, _> = EXPERIMENTS
        .iter()
        .flat_map(|each| each.sweeps)
        .map(|sweep| (sweep.axis.name(), sweep.axis))
        .collect();
    let axis = names::find("axis", name, known)?;
    let has_axis =
        |experiment: &&&Experiment| experiment.sweeps.iter().any(|sweep| sweep.axis.name() == axis.name());
    if !experiments.iter().any(|experiment| has_axis(&experiment)) {
        let users: Vec<_> = EXPERIMENTS.iter().filter(has_axis).map(|experiment| experiment.name).collect();
        return Err(format!(
            "none of the chosen experiments has this axis. It belongs to {}",
            text::list(&users)
        ));
    }
    let understood = axes.entry(axis.name().into()).or_default();
    for value in values.split(',').filter(|value| !value.trim().is_empty()) {
        let value = axis.understand(value)?;
        if !understood.contains(&value) {
            understood.push(value);
        }
        if understood.len() > MOST_VALUES {
            return Err(format!("an axis takes at most {MOST_VALUES} values. Split them over several runs"));
        }
    }
    if understood.is_empty() { Err(format!("give at least one value ({})", axis.about())) } else { Ok(()) }
}
