//! Prints the advice, as text or as JSON.

use super::Args;
use super::choice::{choose, has_failed};
use super::race::{Candidate, Race};
use crate::console::{table, wrap};
use crate::results::Status;
use crate::stats::Verdict;
use crate::text::{count, list};
use crate::units::{duration, figure};
use crate::workload::path::{GLOBAL_CONST, GLOBAL_RESTRICT, Home, Path};
use serde_json::{Value, json};

pub fn json(args: &Args, race: &Race, choice: Option<&Path>) -> Value {
    let candidate = |candidate: &Candidate| {
        json!({
            "path": candidate.path.name,
            "pattern": candidate.pattern.to_string(),
            "status": candidate.status,
            "reason": candidate.reason,
            "speedup": candidate.speedup.map(|speedup| speedup.median),
            "low": candidate.speedup.map(|speedup| speedup.low),
            "high": candidate.speedup.map(|speedup| speedup.high),
            "verdict": candidate.verdict,
            "launch_speedup": candidate.launch_speedup.map(|speedup| speedup.median),
            "setup_ns": candidate.speedup.map(|_| candidate.setup_ns),
            "gb_per_s": candidate.gb_per_s,
        })
    };
    json!({
        "device": race.device.label(),
        "size_bytes": args.size,
        "measured_size_bytes": race.measured_size,
        "element": args.element.name,
        "launches": args.launches,
        "candidates": race.candidates.iter().map(candidate).collect::<Vec<_>>(),
        "recommendation": choice.map(|path| json!({"path": path.name, "declaration": declaration(args, path), "buffer": path.buffer})),
        "notes": race.notes,
        "not_modelled": not_modelled(args, race),
    })
}

pub fn text(args: &Args, race: &Race, choice: Option<&Path>) -> String {
    let elements = args.size.0 / args.element.element.bytes();
    let launches = if args.launches == 1 { "1 launch".into() } else { format!("{} launches", args.launches) };
    let heading = format!(
        "A table of {} ({elements} x {}) on {}. Speedups are over __global const, for {launches} with their set-up, with 95% intervals.",
        args.size,
        args.element.name,
        race.device.label()
    );
    let mut parts = vec![
        wrap("", &heading),
        if args.pattern.is_some() { ranking(race) } else { side_by_side(args, race) },
    ];
    let mut missing: Vec<String> = Vec::new();
    for Candidate { path, status, reason, .. } in
        race.candidates.iter().filter(|candidate| candidate.status != Status::Measured)
    {
        let line = wrap("  ", &format!("{path}: {}: {reason}", status.name()));
        missing.extend((!missing.contains(&line)).then_some(line));
    }
    parts.extend((!missing.is_empty()).then(|| format!("Not measured:\n{}", missing.join("\n"))));
    parts.extend(race.notes.iter().map(|note| wrap("", note)));
    parts.push(wrap("", &format!("Not modelled: {}.", not_modelled(args, race).join("; "))));
    parts.push(recommendation(args, race, choice));
    parts.join("\n\n")
}

fn setup(candidate: &Candidate) -> String {
    match candidate.path.home {
        Home::Local => "staging is timed".into(),
        Home::Program => format!("build, {}", duration(candidate.setup_ns)),
        _ if candidate.setup_ns > 0.0 => format!("copy, {}", duration(candidate.setup_ns)),
        _ => String::new(),
    }
}

fn verdict(candidate: &Candidate) -> &'static str {
    if candidate.path == GLOBAL_CONST { "control" } else { candidate.verdict.name() }
}

fn ranking(race: &Race) -> String {
    let row = |candidate: &Candidate| {
        let figures = [
            candidate.speedup?.to_string(),
            verdict(candidate).into(),
            figure(candidate.gb_per_s?),
            setup(candidate),
        ];
        Some([candidate.path.name.to_owned()].into_iter().chain(figures).collect())
    };
    let pattern = race
        .candidates
        .first()
        .map(|candidate| format!("{} reads", candidate.pattern.in_words()))
        .unwrap_or_default();
    let header = ["path", &pattern, "", "GB/s", "set-up"].map(String::from).into();
    table(&[header].into_iter().chain(race.candidates.iter().filter_map(row)).collect::<Vec<_>>())
}

fn side_by_side(args: &Args, race: &Race) -> String {
    let patterns = args.patterns();
    let mut rows = vec![
        ["path".to_owned()].into_iter().chain(patterns.iter().map(|pattern| pattern.to_string())).collect(),
    ];
    let on_path =
        |path: &'static Path| race.candidates.iter().filter(move |candidate| candidate.path == path);
    let product =
        |path| on_path(path).filter_map(|candidate| Some(candidate.speedup?.median)).product::<f64>();
    let mut paths: Vec<&'static Path> =
        race.candidates.iter().filter(|first| first.pattern == patterns[0]).map(|first| first.path).collect();
    paths.retain(|path| on_path(path).any(|candidate| candidate.speedup.is_some()));
    paths.sort_by(|a, b| product(b).total_cmp(&product(a)));
    for path in paths {
        let cell = |candidate: &Candidate| {
            candidate
                .speedup
                .map_or(candidate.status.name().into(), |speedup| format!("{speedup} {}", verdict(candidate)))
        };
        rows.push([path.name.to_owned()].into_iter().chain(on_path(path).map(cell)).collect());
    }
    let first = race
        .candidates
        .iter()
        .filter(|candidate| candidate.pattern == patterns[0] && candidate.speedup.is_some());
    let setups: Vec<_> = first
        .filter(|candidate| !setup(candidate).is_empty())
        .map(|candidate| format!("{}: {}", candidate.path, setup(candidate)))
        .collect();
    format!("{}\n\n{}", table(&rows), wrap("", &format!("Set-up. {}.", setups.join("; "))))
}

fn not_modelled(args: &Args, race: &Race) -> Vec<String> {
    let mut times: Vec<_> = race.launch_ns.iter().map(|&ns| duration(ns)).collect();
    times.dedup();
    let mut items = vec![
        "your kernel's arithmetic, stores and other tables, which may hide a gain or compete for a cache"
            .to_owned(),
        format!("the length of your launches, taken to be {} of reading", list(&times)),
        format!(
            "the type itself, which is loaded as {} of unsigned integers",
            count(args.element.element.bytes() as usize, "byte")
        ),
        "filling the table in the first place".into(),
    ];
    items.extend(race.device.is_cpu().then(|| "any GPU, since this is a CPU device".into()));
    items
}

fn declaration(args: &Args, path: &Path) -> String {
    let size = args.whole(args.size);
    let filled = path
        .declaration
        .replace("COUNT", &(size.0 / args.element.element.bytes()).to_string())
        .replace("BYTES", &size.0.to_string());
    filled.replace(" T ", &format!(" {} ", args.element.name))
}

fn recommendation(args: &Args, race: &Race, choice: Option<&Path>) -> String {
    let Some(path) = choice else {
        return "No recommendation: the table could not be measured as it is.".into();
    };
    let gains = race
        .candidates
        .iter()
        .filter(|candidate| candidate.path == path && candidate.verdict == Verdict::Faster);
    let gains: Vec<_> = gains
        .filter_map(|candidate| {
            Some(format!("{} with {} reads", candidate.speedup?, candidate.pattern.in_words()))
        })
        .collect();
    let mut words = match &gains[..] {
        [] if args.pattern.is_some() => "leave it as it is. No path is clearly faster.".to_owned(),
        [] => "leave it as it is. No path is clearly faster with one pattern and safe with the others."
            .to_owned(),
        gains => format!("use {path}: {}.", list(gains)),
    };
    for pattern in args.patterns() {
        let sound = race.candidates.iter().filter(|candidate| !has_failed(candidate.path, &race.candidates));
        let alone: Vec<Candidate> = sound.filter(|candidate| candidate.pattern == pattern).cloned().collect();
        if let Some(better) = choose(&alone).filter(|&better| better != path && better != GLOBAL_CONST) {
            words +=
                &format!(" If you know that your reads are {}, {better} does better.", pattern.in_words());
        }
    }
    if path == GLOBAL_RESTRICT {
        words +=
            " restrict is a promise that you have to keep: nothing else in the kernel may write the table.";
    }
    format!(
        "{}\n    declaration: {}\n{}",
        wrap("", &format!("Recommendation: {words}")),
        declaration(args, path),
        wrap("    buffer:      ", path.buffer)
    )
}
