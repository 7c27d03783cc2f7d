//! The result of a search, as JSON and as text.

use super::advice;
use super::candidate::{Candidate, Rewrite};
use super::inputs;
use super::launch::{Extent, Launch};
use super::search::{AS_WRITTEN, Search};
use crate::base::stats::{Estimate, Verdict};
use crate::base::text;
use crate::base::units::duration;
use crate::model::device::Device;
use crate::model::results::{Status, Timer};
use itertools::Itertools;
use serde::{Serialize, Serializer};

#[derive(Serialize)]
pub struct TuneReport<'a> {
    device: &'a Device,
    file: &'a str,
    kernel: &'a str,
    global: &'a Extent,
    local: Option<&'a Extent>,
    arguments: Vec<ArgumentRow<'a>>,
    tolerance: f64,
    timer: Timer,
    rounds: usize,
    original_ns: Option<f64>,
    twin: Speedup,
    race: Option<&'a str>,
    candidates: Vec<CandidateRow<'a>>,
    /// A position in `candidates`.
    recommended: Option<usize>,
    answer: String,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct ArgumentRow<'a> {
    name: &'a str,
    declaration: String,
    holds: &'a str,
    written: bool,
}

#[derive(Serialize)]
struct CandidateRow<'a> {
    /// For several rewrites, these two are joined with `+`.
    argument: String,
    path: String,
    status: Status,
    reason: &'a str,
    ns: Option<f64>,
    #[serde(flatten)]
    speedup: Speedup,
    verdict: Verdict,
    changes: Vec<RewriteRow<'a>>,
    diff: Option<String>,
}

#[derive(Serialize)]
struct RewriteRow<'a> {
    argument: &'a str,
    path: &'a str,
    declaration: String,
    buffer: &'a str,
}

/// Serializes as the fields `speedup`, `low` and `high`, which are null if nothing was measured.
struct Speedup(Option<Estimate>);

impl Serialize for Speedup {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let figures = self.0.map_or([None; 3], |one| [one.median, one.low, one.high].map(Some));
        serializer.collect_map(["speedup", "low", "high"].into_iter().zip(figures))
    }
}

impl<'a> TuneReport<'a> {
    pub fn of(search: &'a Search) -> Self {
        let launch = search.runner.launch;
        let arguments = launch.inputs.iter().enumerate().map(|(index, input)| ArgumentRow {
            name: input.name(),
            declaration: inputs::declaration(&input.parameter),
            holds: &input.summary,
            written: search.runner.written.contains(&index),
        });
        let candidates = search.candidates.iter().map(|candidate| CandidateRow::of(launch, candidate));
        Self {
            device: &search.runner.connection.found.device,
            file: &launch.file.name,
            kernel: &launch.kernel,
            global: &launch.global,
            local: launch.local.as_ref(),
            arguments: arguments.collect(),
            tolerance: launch.tolerance,
            timer: search.runner.connection.clock.timer(),
            rounds: search.original.ns.map_or(0, |ns| ns.rounds),
            original_ns: search.original.ns.map(|ns| ns.median),
            twin: Speedup(search.original.twins),
            race: search.race.as_deref(),
            candidates: candidates.collect(),
            recommended: search.recommended,
            answer: advice::answer(search),
            notes: advice::notes(search),
        }
    }

    /// The recommended change to the source, if there is one.
    pub fn diff(&self) -> Option<&str> {
        self.candidates[self.recommended?].diff.as_deref()
    }

    /// A candidate that does not build only shows that the kernel cannot take that rewrite. It is no failure.
    pub fn something_failed(&self) -> bool {
        let failed = |row: &CandidateRow| row.status.is_failure() && row.status != Status::BuildFailed;
        self.race.is_some() || self.candidates.iter().any(failed)
    }

    /// Everything but the diff.
    pub fn text(&self) -> String {
        let mut parts = vec![self.heading()];
        if self.race.is_none() {
            parts.push(self.table());
            parts.push(self.reasons());
        }
        parts.push(self.notes.iter().map(|note| text::wrap("- ", note)).join("\n"));
        parts.push(text::wrap("", &self.answer));
        parts.retain(|part| !part.is_empty());
        parts.join("\n\n")
    }

    fn heading(&self) -> String {
        let local = self.local.map_or("chosen by the driver".into(), Extent::to_string);
        let row = |argument: &ArgumentRow| {
            let written = if argument.written { "written" } else { "" };
            vec![String::new(), argument.declaration.clone(), text::one_line(argument.holds), written.into()]
        };
        format!(
            "{} in {}, on {}\nglobal size {}; work-group size {local}\n{}",
            self.kernel,
            self.file,
            self.device.label(),
            self.global,
            text::table(&self.arguments.iter().map(row).collect::<Vec<_>>())
        )
    }

    fn table(&self) -> String {
        let time = |ns: Option<f64>| ns.map(duration).unwrap_or_default();
        let speedup = |speedup: &Speedup| speedup.0.map(|estimate| estimate.to_string()).unwrap_or_default();
        let mut rows = vec![
            ["argument", "path", "launch", "speedup [95%]", "verdict"].map(String::from).into(),
            vec![String::new(), "the original".into(), time(self.original_ns)],
            vec![String::new(), "its twin".into(), String::new(), speedup(&self.twin)],
        ];
        rows.extend(self.candidates.iter().enumerate().map(|(index, row)| {
            let verdict = match row.status {
                _ if self.recommended == Some(index) => "faster (recommended)",
                Status::Measured => row.verdict.name(),
                _ if row.reason == AS_WRITTEN => "as written",
                status => status.name(),
            };
            vec![row.argument.clone(), row.path.clone(), time(row.ns), speedup(&row.speedup), verdict.into()]
        }));
        text::table(&rows)
    }

    /// Why candidates were not measured. Neighbours with the same reason share a line.
    fn reasons(&self) -> String {
        let rows: Vec<&CandidateRow> =
            self.candidates.iter().filter(|row| !row.reason.is_empty() && row.reason != AS_WRITTEN).collect();
        let line = |group: &[&CandidateRow]| {
            let paths: Vec<&str> = group.iter().map(|row| row.path.as_str()).collect();
            text::wrap("- ", &format!("{} as {}: {}", group[0].argument, text::list(&paths), group[0].reason))
        };
        let groups = rows.chunk_by(|a, b| a.argument == b.argument && a.reason == b.reason);
        groups.map(line).join("\n")
    }
}

impl<'a> CandidateRow<'a> {
    fn of(launch: &'a Launch, candidate: &'a Candidate) -> Self {
        let row = |rewrite: &Rewrite| RewriteRow {
            argument: launch.inputs[rewrite.input].name(),
            path: rewrite.path.name,
            declaration: rewrite.declaration(launch),
            buffer: rewrite.buffer(),
        };
        let changes: Vec<RewriteRow> = candidate.rewrites.iter().map(row).collect();
        let measurement = candidate.result.as_ref().ok();
        Self {
            argument: changes.iter().map(|rewrite| rewrite.argument).join("+"),
            path: changes.iter().map(|rewrite| rewrite.path).join("+"),
            status: candidate.status(),
            reason: candidate.result.as_ref().err().map_or("", |failure| &failure.reason),
            ns: measurement.and_then(|measurement| Some(measurement.ns?.median)),
            speedup: Speedup(candidate.speedup()),
            verdict: candidate.verdict(),
            changes,
            diff: measurement.and_then(|_| launch.file.diff(&candidate.text)),
        }
    }
}
