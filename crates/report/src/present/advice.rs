//! Prints the advice, as text or as JSON.

use super::launch_advice;
use base::stats::Verdict;
use base::text::{self, count, list, wrap};
use base::units::{duration, figure, ratio, whole};
use itertools::Itertools;
use model::advice::choice::{Conclusion, best, conclusion, has_failed, most_hopeful};
use model::advice::{Description, PathResult, Ranking};
use model::case::Pattern;
use model::path::{GLOBAL_CONST, GLOBAL_RESTRICT, GLOBAL_VOLATILE, Path, Storage};
use model::results::Status;
use serde_json::{Value, json};

pub fn json(table: &Description, ranking: &Ranking) -> Value {
    let result = |result: &PathResult| {
        json!({
            "path": result.path.name,
            "pattern": result.pattern.to_string(),
            "status": result.status,
            "reason": result.reason,
            "speedup": result.speedup.map(|speedup| speedup.median),
            "low": result.speedup.map(|speedup| speedup.low),
            "high": result.speedup.map(|speedup| speedup.high),
            "verdict": result.verdict,
            "launch_speedup": result.launch_speedup.map(|speedup| speedup.median),
            "setup_ns": result.speedup.map(|_| result.setup_ns),
            "launches_to_repay": result.launches_to_repay,
            "gb_per_s": result.gb_per_s,
        })
    };
    json!({
        "device": ranking.device.label(),
        "size_bytes": table.size,
        "measured_size_bytes": ranking.measured_size,
        "element": table.type_name,
        "launches": table.launches,
        "work_items": table.work_items,
        "verdict": conclusion(ranking.choice, &ranking.results),
        "candidates": ranking.results.iter().map(result).collect::<Vec<_>>(),
        "recommendation": ranking.choice.map(|path| json!({"path": path.name, "declaration": declaration(table, path), "buffer": buffer(table, path)})),
        "launch": ranking.launches.as_ref().map(|launches| launch_advice::json(table, launches)),
        "notes": ranking.notes,
        "not_modelled": not_modelled(table, ranking),
    })
}

/// Every table's recommendation, and then the evidence for each.
pub fn text(tables: &[(Description, Ranking)]) -> String {
    let conclusions = tables.iter().zip(1..).map(|((table, ranking), number)| {
        let name = format!("Table {number}, {} of {}: ", table.size, table.type_name);
        let lead = if tables.len() > 1 { &name } else { "" };
        let launch =
            ranking.launches.iter().map(|launches| launch_advice::recommendation(lead, table, launches));
        launch.chain([recommendation(lead, table, ranking)]).join("\n\n")
    });
    conclusions
        .chain(tables.iter().map(|(table, ranking)| evidence(table, ranking)))
        .collect::<Vec<_>>()
        .join("\n\n")
}

/// Names a pattern's accesses, as in "2x for random reads".
fn accesses(pattern: Pattern) -> String {
    pattern.in_words() + if pattern.is_2d() { "" } else { " reads" }
}

fn evidence(table: &Description, ranking: &Ranking) -> String {
    let elements = table.size.0 / table.element.bytes();
    let launches =
        if table.launches == 1 { "1 launch".into() } else { format!("{} launches", table.launches) };
    let measured = match ranking.measured_size {
        size if size < table.whole(table.size) => format!(", measured at {},", size.rounded()),
        _ => String::new(),
    };
    let items =
        table.work_items.map(|items| format!(" of {} work-items", whole(items.into()))).unwrap_or_default();
    let heading = format!(
        "A table of {} ({elements} x {}){measured} on {}. Speedups are over __global const, for {launches}{items} with their set-up, with 95% intervals.",
        table.size,
        table.type_name,
        ranking.device.label()
    );
    let mut parts = vec![
        wrap("", &heading),
        if table.pattern.is_some() { one_pattern(ranking) } else { side_by_side(table, ranking) },
        legend(table, ranking),
    ];
    parts.extend(ranking.launches.as_ref().map(launch_advice::rates));
    let mut missing: Vec<String> = Vec::new();
    for PathResult { path, status, reason, .. } in
        ranking.results.iter().filter(|result| result.status != Status::Measured)
    {
        let line = wrap("  ", &format!("{path}: {}: {reason}", status.name()));
        missing.extend((!missing.contains(&line)).then_some(line));
    }
    parts.extend((!missing.is_empty()).then(|| format!("Not measured:\n{}", missing.join("\n"))));
    parts.extend(ranking.notes.iter().map(|note| wrap("", note)));
    parts.push(wrap("", &format!("Not modelled: {}.", not_modelled(table, ranking).join("; "))));

    parts.join("\n\n")
}

/// What the name of each path stands for.
fn legend(table: &Description, ranking: &Ranking) -> String {
    let paths = ranking.results.iter().map(|result| result.path).unique();
    let mut meanings = paths.map(|path| format!("{path}: {}", path.words_for(table.is_2d())));
    wrap("", &format!("Paths. {}.", meanings.join("; ")))
}

fn setup(result: &PathResult) -> String {
    let repaid = result.launches_to_repay.map_or("no gain to repay it".into(), |launches| {
        format!("repaid by launch {}", whole(launches as f64))
    });
    match result.path.storage {
        Storage::Local => "staging is timed".into(),
        Storage::Program => format!("build, {}, {repaid}", duration(result.setup_ns)),
        _ if result.setup_ns > 0.0 => format!("copy, {}, {repaid}", duration(result.setup_ns)),
        _ => String::new(),
    }
}

fn verdict(result: &PathResult) -> &'static str {
    if result.path == GLOBAL_CONST { "control" } else { result.verdict.name() }
}

fn one_pattern(ranking: &Ranking) -> String {
    let row = |result: &PathResult| {
        let figures =
            [result.speedup?.to_string(), verdict(result).into(), figure(result.gb_per_s?), setup(result)];
        Some([result.path.name.to_owned()].into_iter().chain(figures).collect())
    };
    let pattern = ranking.results.first().map(|result| accesses(result.pattern)).unwrap_or_default();
    let header = ["path", &pattern, "", "GB/s", "set-up"].map(String::from).into();
    text::table(&[header].into_iter().chain(ranking.results.iter().filter_map(row)).collect::<Vec<_>>())
}

fn side_by_side(table: &Description, ranking: &Ranking) -> String {
    let patterns = table.patterns();
    let mut rows = vec![
        ["path".to_owned()].into_iter().chain(patterns.iter().map(|pattern| pattern.to_string())).collect(),
    ];
    let on_path = |path: &'static Path| ranking.results.iter().filter(move |result| result.path == path);
    let product = |path| on_path(path).filter_map(|result| Some(result.speedup?.median)).product::<f64>();
    let mut paths: Vec<&'static Path> =
        ranking.results.iter().filter(|first| first.pattern == patterns[0]).map(|first| first.path).collect();
    paths.retain(|path| on_path(path).any(|result| result.speedup.is_some()));
    paths.sort_by(|a, b| product(b).total_cmp(&product(a)));
    for path in paths {
        let cell = |result: &PathResult| {
            result
                .speedup
                .map_or(result.status.name().into(), |speedup| format!("{speedup} {}", verdict(result)))
        };
        rows.push([path.name.to_owned()].into_iter().chain(on_path(path).map(cell)).collect());
    }
    // Each path's set-up, with the pattern that repays it soonest.
    let with_setup =
        ranking.results.iter().filter(|result| result.speedup.is_some() && !setup(result).is_empty());
    let soonest = with_setup
        .sorted_by_key(|result| result.launches_to_repay.unwrap_or(u64::MAX))
        .unique_by(|result| result.path);
    let setups: Vec<_> = soonest.map(|result| format!("{}: {}", result.path, setup(result))).collect();
    format!("{}\n\n{}", text::table(&rows), wrap("", &format!("Set-up. {}.", setups.join("; "))))
}

fn not_modelled(table: &Description, ranking: &Ranking) -> Vec<String> {
    let mut times: Vec<_> = ranking.launch_ns.iter().map(|&ns| duration(ns)).collect();
    times.dedup();
    let stores = if table.is_one_element() { "" } else { ", stores" };
    let mut items = vec![
        format!(
            "your kernel's arithmetic{stores} and other tables, which may hide a gain or compete for a cache"
        ),
        format!("the length of your launches, taken to be {} of reading", list(&times)),
        format!(
            "the type itself, which is loaded as {} of unsigned integers",
            count(table.element.bytes() as usize, "byte")
        ),
        "filling the table in the first place".into(),
    ];
    items.extend(ranking.device.is_cpu().then(|| "any GPU, since this is a CPU device".into()));
    items
}

fn declaration(table: &Description, path: &Path) -> String {
    let size = table.whole(table.size);
    let general = match (path.storage, table.pattern) {
        (Storage::Image, Some(pattern)) if pattern.is_2d() => "read_only image2d_t table",
        (Storage::Local, Some(Pattern::Transpose)) => "__local T tile[ROWS][COLUMNS + 1];",
        (Storage::Local, Some(Pattern::Neighbours(radius))) => {
            &format!("__local T tile[ROWS + {0}][COLUMNS + {0}];", 2 * radius)
        }
        _ => path.declaration,
    };
    let filled = general
        .replace("COUNT", &(size.0 / table.element.bytes()).to_string())
        .replace("BYTES", &size.0.to_string());
    filled.replace(" T ", &format!(" {} ", table.type_name))
}

fn buffer(table: &Description, path: &Path) -> &'static str {
    match path.storage {
        Storage::Image if table.is_2d() => "CL_MEM_OBJECT_IMAGE2D, filled by clEnqueueCopyBufferToImage",
        Storage::Local if table.is_2d() => {
            "CL_MEM_READ_WRITE; each work-group of COLUMNS x ROWS copies its part to tile, then calls barrier()"
        }
        _ => path.buffer,
    }
}

fn recommendation(lead: &str, table: &Description, ranking: &Ranking) -> String {
    let Some(path) = ranking.choice else {
        return format!("{lead}No recommendation: the table could not be measured as it is.");
    };
    let hope = most_hopeful(&ranking.results);
    if let (Conclusion::Unclear, Some((hopeful, gain))) = (conclusion(ranking.choice, &ranking.results), hope)
    {
        let words = format!(
            "{lead}Unclear: the times are too noisy to rule out a gain of up to {}x from {}. Run this again on an idle \
             machine, and leave the table __global const until then.",
            ratio(gain),
            hopeful.words_for(table.is_2d())
        );
        return wrap("", &words);
    }
    let at_most = ratio(hope.map_or(1.0, |(_, gain)| gain).max(1.0));
    let gains =
        ranking.results.iter().filter(|result| result.path == path && result.verdict == Verdict::Faster);
    let gains: Vec<_> = gains
        .filter_map(|result| {
            Some(format!("{}x for {}", ratio(result.speedup?.median), accesses(result.pattern)))
        })
        .collect();
    let mut words = match &gains[..] {
        [] if table.pattern.is_some() => {
            format!("Leave the table __global const: no other path gains over {at_most}x.")
        }
        [] => format!(
            "Leave the table __global const: no other path gains over {at_most}x for one pattern and is safe for the others."
        ),
        gains => format!(
            "Use {}. Its speedup over __global const is {}.",
            path.words_for(table.is_2d()),
            list(gains)
        ),
    };
    let repaid = ranking
        .results
        .iter()
        .filter(|result| result.path == path)
        .filter_map(|result| result.launches_to_repay)
        .min();
    words.extend(
        repaid.map(|launches| format!(" Its set-up is repaid by launch {}.", whole(launches as f64))),
    );
    for pattern in table.patterns() {
        let sound = ranking.results.iter().filter(|result| !has_failed(result.path, &ranking.results));
        let alone: Vec<PathResult> = sound.filter(|result| result.pattern == pattern).cloned().collect();
        if let Some(better) = best(&alone).filter(|&better| better != path) {
            words += &format!(
                " If you know that your reads are {}, {} does better.",
                pattern.in_words(),
                better.words
            );
        }
    }
    if path == GLOBAL_RESTRICT {
        words +=
            " restrict is a promise that you have to keep: nothing else in the kernel may write the table.";
    }
    if path == GLOBAL_VOLATILE {
        words += " volatile keeps the compiler from merging or vectorizing loads, which may cost your kernel more \
                  than it gains: time it both ways.";
    }
    format!(
        "{}\n    declaration: {}\n{}",
        wrap("", &format!("{lead}{words}")),
        declaration(table, path),
        wrap("    buffer:      ", buffer(table, path))
    )
}
