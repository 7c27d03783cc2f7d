//! Reading simulated results files, however they were saved, cut or damaged.

use fixtures::{seeded, simulated_gpu};
use model::device::Device;
use model::results::reader::{Contents, LARGEST_FILE, parse};
use model::results::*;
use proptest::prelude::*;
use simulation::Simulation;
use std::io::{self, Read};
use std::path::Path;
use std::sync::LazyLock;

const ENCODINGS: [fn(&str) -> Vec<u8>; 3] = [
    |text| text.into(),
    |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
];

/// In UTF-16, two of the name's characters hold the byte of a line end, and one is two units long.
static FILE: LazyLock<String> = LazyLock::new(|| {
    let device = Device { name: "Simulated \u{10a}\u{a15} 🦀".into(), ..simulated_gpu() };
    let simulation = Simulation { device, set: &["lane-stride=2"], ..Simulation::of("banks") };
    let (header, records) = simulation.lines(|sample| 1.0 + sample.tick as f64 / 7.0);
    let lines = records.iter().map(|record| serde_json::to_string(record).unwrap());
    [serde_json::to_string(&header).unwrap()].into_iter().chain(lines).map(|line| line + "\n").collect()
});

fn contents(bytes: impl Read) -> Result<Contents, String> {
    parse(bytes, Path::new("a.jsonl")).map_err(|error| format!("{error:#}"))
}

fn run(bytes: &[u8]) -> Option<Run> {
    contents(bytes).unwrap().run
}

fn refusal(text: &str) -> String {
    contents(text.as_bytes()).err().unwrap()
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = run(FILE.as_bytes());
    assert!(clean.as_ref().unwrap().log.complete);
    let spellings = [
        FILE.replace('\n', "\r\n"),
        format!("\n{}\n", FILE.replace('\n', " \n\t\n")),
        FILE.trim_end().to_owned(),
        format!("{}\0\0\0\0", *FILE),
    ];
    for text in spellings {
        assert_eq!(run(text.as_bytes()), clean);
        for encode in ENCODINGS {
            assert_eq!(run(&encode(&format!("\u{feff}{text}"))), clean);
        }
    }
}

#[test]
fn a_file_cut_at_any_byte_gives_the_lines_that_are_whole() {
    for encode in ENCODINGS {
        let bytes = encode(&format!("\u{feff}{}", *FILE));
        let up_to = |(end, _)| encode(&format!("\u{feff}{}", &FILE[..end]));
        let mut line_ends = FILE.match_indices('\n').map(up_to).peekable();
        let mut whole = None;
        for cut in 0..=bytes.len() {
            if let Some(lines) = line_ends.next_if(|lines| lines.len() <= cut) {
                whole = run(&lines);
            }
            assert_eq!(
                contents(&bytes[..cut]).map(|contents| contents.run),
                Ok(whole.clone()),
                "cut at {cut}"
            );
        }
        assert!(whole.unwrap().log.complete);
    }
}

#[test]
fn unknown_fields_and_lines_are_ignored() {
    let later = FILE
        .replace("{\"type\"", "{\"type\":\"weather\",\"sky\":[]}\n{\"new\":{},\"type\"")
        .replace("\"seed\"", "\"new\":1,\"seed\"");
    assert_eq!(run(later.as_bytes()), run(FILE.as_bytes()));
}

#[test]
fn anything_else_gets_the_file_the_line_and_the_cause() {
    for (text, expected) in [
        (
            "device,case\n".into(),
            "a.jsonl, line 1: expected value at column 1. This is not the start of a clmembench",
        ),
        (
            FILE.replace("\"format_version\":1", "\"format_version\":7"),
            "line 1: the file has format version 7",
        ),
        (FILE.replace("\"subject\":1", "\"subject\":99"), "line 1: the experiment \"banks\" names a case"),
        (
            FILE.replace("\"case\":0,\"status\"", "\"case\":99,\"status\""),
            "line 2: the first line has no case 99",
        ),
        (FILE.replace("\"ns\":[", "\"ns\":[1,"), "line 7: a round has 5 cases and 6 times"),
        (FILE.replace("\"ns\":[", "\"ns\":[-"), "line 7: invalid value"),
        (FILE.repeat(2), "line 24: a second run starts here"),
    ] {
        assert!(refusal(&text).contains(expected), "{}", refusal(&text));
    }
}

#[test]
fn endless_input_is_refused_at_the_limits() {
    assert!(contents(io::repeat(b'{')).err().unwrap().contains("limit of 256 MiB"));
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(LARGEST_FILE.0 + 1).unwrap();
    assert!(read(file.path()).unwrap_err().to_string().contains("limit of 256 MiB"));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_damaged_file_is_read_or_refused_with_its_line(edits in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4)) {
        let mut bytes = FILE.clone().into_bytes();
        for (at, byte) in edits {
            *at.get_mut(&mut bytes) = byte;
        }
        if let Err(error) = contents(&bytes[..]) {
            prop_assert!(error.starts_with("a.jsonl, line "), "{error}");
        }
    }

    #[test]
    fn any_number_anywhere_is_refused_or_reported(
        at: prop::sample::Index,
        number in "0|1|3|4294967295|18446744073709551615|1e999|-1|NaN|null",
    ) {
        let starts: Vec<usize> = FILE.match_indices([':', '[', ',']).map(|(at, _)| at + 1).filter(|&at| FILE.as_bytes()[at].is_ascii_digit()).collect();
        let (before, rest) = FILE.split_at(*at.get(&starts));
        let text = format!("{before}{number}{}", rest.trim_start_matches(|c: char| c.is_ascii_digit()));
        if let Ok(Contents { run: Some(run), .. }) = contents(text.as_bytes()) {
            let out = tempfile::tempdir().unwrap();
            crate::present::write(&[run], out.path(), false).unwrap();
            let report = std::fs::read_to_string(out.path().join("report.md")).unwrap();
            prop_assert!(!report.contains("NaN") && !report.contains("infx"));
        }
    }
}
