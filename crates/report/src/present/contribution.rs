//! Decides whether a results file is fit to publish.

use super::card::Speeds;
use super::words::{times, work_items};
use crate::analysis::facts::Facts;
use crate::analysis::findings::Evidence;
use base::stats::twin_gap;
use base::text::{self, one_line, shorten};
use base::units::figure;
use itertools::Itertools;
use model::case::{Case, Operation, Pattern};
use model::path::GLOBAL_CONST;
use model::results::{Record, Run};
use regex_lite::Regex;
use serde_json::Value;

/// Where a buffer lands in memory can part a pair of twins on any device. More than this share means a busy one.
const MOST_DIFFERING_TWINS: f64 = 0.1;
/// A device that can go this much faster was not full.
const MOST_SPARE: f64 = 1.25;
/// The fields whose text comes from a driver's or a tool's messages.
const MESSAGES: [&str; 3] = ["reason", "log", "text"];

/// Each thing that stands in the way, with what to do. `lines` is the text of the file, and `experiments` all that there are.
pub fn obstacles(run: &Run, lines: &str, experiments: &[&str], host_name: &str) -> Vec<String> {
    let doubts = [idleness(run), disagreement(run)].into_iter().flatten().collect();
    [gaps(run, experiments), doubts, private_text(run, lines, host_name)].concat()
}

/// Why the run is not a whole one with the usual settings, which is what devices are compared by.
pub fn gaps(run: &Run, experiments: &[&str]) -> Vec<String> {
    let has = |name: &&&str| run.header.experiments.iter().any(|outline| outline.name == **name);
    let missing = experiments.iter().filter(|name| !has(name)).collect_vec();
    let is_whole = run
        .experiments()
        .all(|(outline, first)| (first..first + outline.cases.len()).all(|case| run.is_finished(case)));
    let gaps = [
        (!run.log.complete).then(|| "It is incomplete. Finish it with `clmembench run --resume`.".into()),
        (run.log.complete && !is_whole && !run.log.filtered).then(|| {
            "Some cases lack their rounds, so lines have been lost. Send the file as it was written.".into()
        }),
        (!missing.is_empty()).then(|| format!("It lacks {}. Name no experiment.", text::list(&missing))),
        (run.log.filtered || !run.header.settings.axes.is_empty())
            .then(|| "Its cases are not the usual ones. Run with no --set and no filter.".into()),
    ];
    gaps.into_iter().flatten().collect()
}

fn idleness(run: &Run) -> Option<String> {
    let facts = Facts::new(&run.header.device, &Vec::from_iter(Evidence::of(run)));
    let sign = still_rising(&facts.by_work_items()).or_else(|| faster_than_cached(&facts))?;
    Some(format!(
        "It did not fill the device: {sign}. Run again with the newest clmembench, and nothing else on the device."
    ))
}

/// The largest launch of `occupancy` is at least twice as large as those of the other experiments.
fn still_rising(facts: &Facts) -> Option<String> {
    let most = facts.cases().filter_map(|case| case.work_items).max()?;
    let doublings = facts.gains(|case| {
        (case.path == GLOBAL_CONST && case.work_items == Some(most))
            .then_some(Case { work_items: Some(most / 2), ..case })
    });
    let gain = doublings.into_iter().find(|gain| gain.figure.low > MOST_SPARE)?;
    Some(format!("{} still read {} faster than half as many", work_items(most), times(gain.times())))
}

/// On a full device, no consecutive read beats that of a table in the first cache. Those of a larger table have as
/// many work-groups as its size asks for, whatever the count of compute units.
fn faster_than_cached(facts: &Facts) -> Option<String> {
    let cached = Speeds::of(facts).cached_gb_per_s?;
    let is_plain = |case: &Case| {
        (case.operation, case.path) == (Operation::Read, GLOBAL_CONST)
            && matches!(case.pattern, Pattern::Consecutive | Pattern::Sweep)
    };
    let rates = facts.cases().filter(is_plain).filter_map(|case| Some((case.size, facts.gb_per_s(case)?)));
    let (size, rate) = rates.max_by(|a, b| a.1.low.total_cmp(&b.1.low))?;
    (rate.low > cached * MOST_SPARE).then(|| {
        format!(
            "a cached table was read at {} GB/s, and one of {size} at {}",
            figure(cached),
            figure(rate.median)
        )
    })
}

fn disagreement(run: &Run) -> Option<String> {
    let twins = Evidence::of(run).flat_map(|evidence| evidence.twins().collect_vec()).collect_vec();
    let differing = twins.iter().filter(|&&(_, speedup)| twin_gap(speedup).is_some()).count();
    (differing as f64 > MOST_DIFFERING_TWINS * twins.len() as f64).then(|| {
        format!(
            "Its controls disagree: {differing} of {} cases differ from an identical twin. Run again with nothing else on the device.",
            twins.len()
        )
    })
}

fn private_text(run: &Run, lines: &str, host_name: &str) -> Vec<String> {
    let path = Regex::new(r#"(?:^|[\s"'`(\[=:])(?:~?/[\w.-]+/|[A-Za-z]:[\\/]|\\\\\w)[^\s"']*"#)
        .expect("it is valid");
    let host_name = host_name.split('.').next().unwrap_or_default();
    let host = Regex::new(&format!(r"(?i)\b{}\b", regex_lite::escape(host_name))).expect("it is escaped");
    let mut found = Vec::new();
    for (line, number) in lines.lines().zip(1..) {
        let Ok(json) = serde_json::from_str::<Value>(line) else { continue };
        let as_written = match number {
            1 => serde_json::to_value(&run.header),
            _ => serde_json::from_str::<Record>(line).and_then(serde_json::to_value),
        };
        visit("", &json, &as_written.unwrap_or_default(), &mut |field, text, is_known| {
            // A device's limits are told in our own words, and a host may be called `local`.
            let is_message =
                MESSAGES.contains(&field) && (field != "reason" || json["status"] != "unsupported");
            let names_host = is_message && !host_name.is_empty() && host.is_match(text);
            let what = match path.find(text) {
                Some(path) => format!("the path {}", shorten(&one_line(path.as_str()), 60)),
                None if names_host => "this machine's name".into(),
                None if !is_known => {
                    format!("a field `{}` that clmembench does not write", shorten(&one_line(field), 30))
                }
                None => return,
            };
            found.push(format!("Line {number} has {what}. Do not send this file; run again."));
        });
    }
    found.into_iter().unique().take(5).collect()
}

/// Calls `on_text` for each string that is not empty, with its field and whether `known` has that place too.
fn visit(field: &str, json: &Value, known: &Value, on_text: &mut impl FnMut(&str, &str, bool)) {
    match json {
        Value::String(text) if !text.is_empty() => on_text(field, text, !known.is_null()),
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(at, item)| visit(field, item, &known[at], on_text))
        }
        Value::Object(fields) => {
            fields.iter().for_each(|(name, value)| visit(name, value, &known[name], on_text))
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use model::results;
    use std::fs;

    #[test]
    fn a_host_of_any_name_is_found_in_a_drivers_words_and_not_in_ours() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../results/nvidia-h200");
        let file = results::find_files(&[folder.into()]).unwrap().remove(0);
        let (run, lines) = (results::read(&file).unwrap().unwrap(), fs::read_to_string(&file).unwrap());
        assert!(lines.contains("usable local memory"));
        assert_eq!(private_text(&run, &lines, "local"), [""; 0]);
        let noted = format!("{lines}{}", r#"{"type":"note","text":"no reply from PC","failure":false}"#);
        assert_eq!(private_text(&run, &noted, "pc.example.org").len(), 1);
    }
}
