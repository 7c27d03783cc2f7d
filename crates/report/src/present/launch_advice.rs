//! Prints what `advise` found about the launch of a kernel with one element for each work-item.

use base::stats::LOOSEST_GAIN_BOUND;
use base::text::{self, wrap};
use base::units::{figure, ratio, whole};
use itertools::Itertools;
use model::advice::{Description, LaunchRanking, LaunchResult};
use serde_json::{Value, json};

pub fn json(table: &Description, launches: &LaunchRanking) -> Value {
    let result = |result: &LaunchResult| {
        json!({
            "elements": result.element_bytes / table.element.bytes(),
            "element_bytes": result.element_bytes,
            "group_size": result.group_size,
            "speedup": result.speedup.median,
            "low": result.speedup.low,
            "high": result.speedup.high,
            "verdict": result.verdict,
            "gb_per_s": result.gb_per_s,
        })
    };
    json!({"recommendation": result(&launches.choice), "candidates": launches.results.iter().map(result).collect_vec()})
}

pub fn recommendation(lead: &str, table: &Description, launches: &LaunchRanking) -> String {
    let LaunchRanking { own, choice, results } = launches;
    let words = |launch: &LaunchResult| {
        let share = match launch.element_bytes / table.element.bytes() {
            1 => format!("one {}", table.type_name),
            elements => format!("{elements} elements (one load of {} B)", launch.element_bytes),
        };
        format!("{share} in groups of {}", whole(launch.group_size.into()))
    };
    let at_most = results.iter().map(|result| result.speedup.high).fold(1.0, f64::max);
    let sentence = if choice != own {
        format!(
            "Give each work-item {}. Its speedup over {} is {}.",
            words(choice),
            words(own),
            choice.speedup
        )
    } else if at_most > LOOSEST_GAIN_BOUND {
        format!(
            "Unclear: the times are too noisy to rule out a gain of up to {}x from another launch. Run this again on an \
             idle machine.",
            ratio(at_most)
        )
    } else {
        format!("Keep giving each work-item {}: no other launch gains over {}x.", words(own), ratio(at_most))
    };
    wrap("", &format!("{lead}{sentence}"))
}

/// The rate of every launch, with a row for each size of element.
pub fn rates(launches: &LaunchRanking) -> String {
    let results = &launches.results;
    let group_sizes = results.iter().map(|result| result.group_size).sorted().dedup().collect_vec();
    let header =
        ["each work-item".into()].into_iter().chain(group_sizes.iter().map(|&size| whole(size.into())));
    let row = |bytes: u64| {
        let cell = |&size: &u32| {
            let result =
                results.iter().find(|result| (result.element_bytes, result.group_size) == (bytes, size));
            result.map_or("-".into(), |result| figure(result.gb_per_s))
        };
        [format!("{bytes} B")].into_iter().chain(group_sizes.iter().map(cell)).collect()
    };
    let rows = results.iter().map(|result| result.element_bytes).dedup().map(row);
    let table = text::table(&[header.collect()].into_iter().chain(rows).collect_vec());
    format!("GB/s read and stored through __global const, by the work-items in a group:\n{table}")
}
