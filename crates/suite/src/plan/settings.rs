//! Understands `--set`.

use crate::catalog::axis::SIZE;
use crate::catalog::{EXPERIMENTS, Experiment};
use base::units::has_thousands_commas;
use base::{Usage, names, text};
use std::collections::BTreeMap;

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
    refuse_thousands(values, axis.name() == SIZE.name)?;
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

/// Commas separate values, so refuses those that more likely stand within one number.
fn refuse_thousands(values: &str, are_sizes: bool) -> Result<(), String> {
    for [left, right] in values.split(',').collect::<Vec<_>>().array_windows() {
        let (digits, unit) = right.split_at(right.find(|c: char| !c.is_ascii_digit()).unwrap_or(right.len()));
        let (Ok(first), Ok(second)) = (left.trim().parse::<u64>(), digits.parse::<u64>()) else { continue };
        let has_unit = !unit.trim().is_empty();
        let is_one_number = if has_thousands_commas(&format!("{left},{digits}")) {
            let is_odd_size = has_unit || (first < 64 && !second.is_power_of_two());
            digits.starts_with('0') || (first * 1000 + second) % 1024 == 0 || (are_sizes && is_odd_size)
        } else {
            // A decimal comma, as in 1,5M.
            are_sizes && has_unit && first < 64
        };
        if is_one_number {
            let point = if digits.len() == 3 { "" } else { "." };
            return Err(format!(
                "\"{left},{right}\" is ambiguous, because commas separate values. Write {left}{point}{right} for one \
                 value, or put a space after the comma for two"
            ));
        }
    }
    Ok(())
}
