//! The command line as people type it, pipe it and get it wrong.

use crate::files::FORMAT_1;
use crate::simulated::Simulated;
use crate::support::*;
use std::fs;
use std::process::Stdio;

#[test]
fn bad_usage_is_refused_at_once_with_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let commands = [
        "run widht",
        "run --set sise=4k",
        "run --set path=global_cnst",
        "run --set width",
        "run --set width=3",
        "run banks --set width=4",
        "run --set size=0",
        "run --set size=-4k",
        "run --set size=99999999999999999999G",
        "run --max-memory -1G",
        "run --timeout 0",
        "run --resume nothing.jsonl",
        "advise --size 0",
        "advise --size 8 --element float4",
        "advise --size 4k --element flaot",
        "report .",
    ];
    let error = |arguments: &str| pocl().current_dir(&folder).args(arguments.split(' ')).fails(2);
    snapshot(commands.map(error));
    assert_has(&error("run --device nonesuch"), "--device one of these numbers: 0");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn with_no_arguments_three_lines_say_what_to_type() {
    snapshot([pocl().exits(2).stderr]);
}

#[test]
fn a_folder_that_cannot_be_written_fails_before_anything_is_measured() {
    let driver = Simulated::new(&["name=Simulated"]);
    snapshot([driver.binary().args(["run", "--out", "/dev/null/results"]).exits(1).stderr]);
}

#[test]
fn a_piped_run_echoes_its_settings_and_draws_no_bar() {
    let folder = tempfile::tempdir().unwrap();
    let arguments = ["run", "BANKS", "--quick", "--set", "Lane_Stride= 2, 4", "--device", "CPU"];
    let ran = pocl().current_dir(&folder).args(arguments).exits(0);
    assert_has(&ran.stderr, "Using lane-stride = 2, 4");
    assert_has(&ran.stderr, "That should take about 5 seconds");
    assert_has(&ran.stdout, "To open the report: xdg-open results/");
    assert!(!ran.stdout.contains("clmembench verify"), "only a whole run can be contributed");
    assert!(!ran.stderr.contains(['\r', '\x1b', '%']) && !ran.stdout.contains('\x1b'));
    let last_word =
        |start: &str| ran.stdout.lines().find_map(|line| line.strip_prefix(start)).unwrap().trim();
    assert!(folder.path().join(last_word("Report:")).is_file());
    // People share these files.
    let results = fs::read_to_string(folder.path().join(last_word("Results:"))).unwrap();
    assert!(
        !results.contains(folder.path().to_str().unwrap()) && !results.contains(env!("CARGO_MANIFEST_DIR"))
    );
}

#[test]
fn no_color_turns_off_colour() {
    let is_coloured = |no_color: &str| {
        pocl()
            .env("CLICOLOR_FORCE", "1")
            .env("NO_COLOR", no_color)
            .arg("--help")
            .exits(0)
            .stdout
            .contains('\x1b')
    };
    assert!(is_coloured("") && !is_coloured("1"));
}

#[test]
fn a_closed_pipe_is_no_error() {
    for arguments in [
        &["list"][..],
        &["devices", "--json"],
        &["completions", "zsh"],
        &["compare", FORMAT_1, FORMAT_1],
        &["--help"],
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(pocl().args(arguments).stdout(Stdio::from(writer)).exits(0).stderr, "");
    }
}

#[test]
fn completions_are_valid_and_know_the_flags() {
    let script = pocl().args(["completions", "bash"]).exits(0).stdout;
    assert_has(&script, "--fail-on-slower");
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, script).unwrap();
    isolated("bash").arg("-n").arg(file.path()).exits(0);
}

#[test]
fn list_names_every_experiment_with_axes_that_set_accepts() {
    let list = pocl().args(["list", "--json"]).exits(0).json();
    let text = pocl().arg("list").exits(0).stdout;
    assert_eq!(list["experiments"].as_array().unwrap().len(), 15);
    for experiment in list["experiments"].as_array().unwrap() {
        assert_has(&text, experiment["question"].as_str().unwrap());
        let mut run = pocl();
        run.args(["run", experiment["name"].as_str().unwrap(), "--device", "nonesuch"]);
        for axis in experiment["axes"].as_array().unwrap() {
            let values: Vec<_> =
                axis["values"].as_array().unwrap().iter().map(|value| value.as_str().unwrap()).collect();
            run.arg(format!("--set={}={}", axis["name"].as_str().unwrap(), values.join(",")));
        }
        // The settings are understood before a device is chosen.
        assert_has(&run.exits(2).stderr, "no device matches");
    }
}
