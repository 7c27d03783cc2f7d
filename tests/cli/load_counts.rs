//! Under Oclgrind, with its optimiser on: the kernels make the loads that they claim, with no race
//! and no access out of bounds. A right checksum alone would not show a folded loop.

use crate::stored::Stored;
use crate::support::*;
use serde_json::Value;

/// What Oclgrind counted in one launch: each line is `COUNT - INSTRUCTION`.
struct Counts<'a>(&'a str);

impl Counts<'_> {
    fn lines(&self) -> impl Iterator<Item = (u64, &str)> {
        self.0.lines().filter_map(|line| {
            let (count, instruction) = line.trim().split_once(" - ")?;
            Some((count.parse().ok()?, instruction))
        })
    }

    fn loaded_bytes(&self, space: &str) -> u64 {
        let bytes = |(_, line): (u64, &str)| {
            line.strip_prefix(&format!("load {space} ("))?.split(' ').next()?.parse::<u64>().ok()
        };
        self.lines().filter_map(bytes).sum()
    }

    fn calls(&self, function: &str) -> u64 {
        self.lines()
            .filter(|(_, line)| line.starts_with("call") && line.contains(function))
            .map(|(count, _)| count)
            .sum()
    }

    /// The bytes that work-items took from the place where this case keeps its table.
    fn table_bytes(&self, case: &Value, launch: &Value) -> u64 {
        let (path, width) = (case["path"].as_str().unwrap(), case["width"].as_u64().unwrap());
        let by_vload = self.calls("vload") * width * 4;
        match path {
            // Each group also loads its checksum.
            _ if path == "local" || case["pattern"] == "hot-through-local" => {
                self.loaded_bytes("local").saturating_sub(launch["groups"].as_u64().unwrap() * 4)
            }
            "image" => self.calls("read_imageui") * width.min(4) * 4,
            _ if path.starts_with("constant") => self.loaded_bytes("constant") + by_vload,
            _ => self.loaded_bytes("global") + by_vload,
        }
    }
}

/// The lines of the results file, and all that Oclgrind printed.
fn simulate(arguments: &str) -> (Vec<Value>, String) {
    let (stored, binary) =
        (Stored::new(), oclgrind(&["--inst-counts", "--data-races", "--build-options", "-O2"]));
    let ran = stored.run(binary, arguments).args(["--quick", "--rounds", "6"]).exits(0);
    // Oclgrind exits with 0 after an error.
    for complaint in
        ["data race", "Invalid read", "Invalid write", "Invalid memory", "unaligned", "divergence"]
    {
        assert!(!ran.stderr.contains(complaint), "{complaint} in {arguments}");
    }
    (stored.lines(), ran.stderr)
}

/// Holds the run's last round against the launches that end Oclgrind's log, and gives its length.
fn check_last_round(arguments: &str) -> usize {
    let (lines, log) = simulate(arguments);
    let reads =
        log.rsplit("Instructions executed for kernel ").filter(|counts| counts.starts_with("'read_table'"));
    // A launch that warms the caches comes before each timed one.
    let retimed = lines.iter().filter_map(|line| line["speedups"].as_array());
    // Winners are timed again after the last round, each beside its control.
    let mut timed = reads.step_by(2).skip(2 * retimed.flatten().count()).map(Counts).peekable();
    let round = lines.iter().rfind(|line| line["type"] == "round").unwrap()["cases"].as_array().unwrap();
    let mut later: Option<(&Value, &Value)> = None;
    for number in round.iter().rev() {
        let case = &lines[0]["experiments"][0]["cases"][number.as_u64().unwrap() as usize];
        let launch = &lines.iter().rfind(|line| line["case"] == *number).unwrap()["launch"];
        let is_of = |counts: &Counts, (case, launch): (&Value, &Value)| {
            counts.table_bytes(case, launch) == launch["bytes"]
        };
        // A launch is repeated if a busy host spoils its time.
        while timed
            .next_if(|counts| {
                !is_of(counts, (case, launch)) && later.is_some_and(|later| is_of(counts, later))
            })
            .is_some()
        {}
        let counts = timed.next().unwrap();
        assert!(is_of(&counts, (case, launch)), "{} claims {launch}, and made\n{}", case["id"], counts.0);
        later = Some((case, launch));
    }
    round.len()
}

#[test]
fn every_path_makes_its_loads_at_every_width() {
    for (width, alias) in [(1, false), (1, true), (2, false), (4, true), (8, false), (16, false)] {
        let cases = check_last_round(&format!("paths --set size=2k --set width={width} --set alias={alias}"));
        assert_eq!(cases, 11 * 3 + 1);
    }
}

#[test]
fn a_table_of_one_element_is_not_folded_away() {
    assert_eq!(check_last_round("paths --set size=4 --set alias=false"), 11 * 3 + 1);
}

#[test]
fn every_other_way_of_reading_makes_its_loads() {
    for arguments in [
        "same-address --set path=global,constant-program",
        "width --set size=4k --set path=global-const,global-volatile",
        "overlap --set path=global-const",
        "stride --set size=64k --set group-stride=512,1k",
        "remedies --set size=64k --set row=1k",
        "banks",
    ] {
        assert!(check_last_round(arguments) >= 8, "{arguments}");
    }
}

#[test]
fn the_other_kernels_have_no_race_and_stay_in_bounds() {
    let (_, log) = simulate("write hierarchy --set size=32k --set group-stride=1k --set width=1,16");
    assert!(log.contains("kernel 'write_table'") && log.contains("kernel 'chase_table'"));
    let (_, log) = simulate("atomics tiles --set addresses=2 --set size=2k --set radius=1 --set group=8x4");
    assert!(log.contains("kernel 'update_table'") && log.contains("kernel 'tile_table'"));
}
