//! The program behaves as it does without us.

use super::*;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

#[test]
fn the_output_is_the_same_and_the_program_sees_neither_our_profiling_nor_our_option() {
    let folder = Folder::new();
    let alone = folder.command(PYTHON).args([PROGRAM, "repeats"]).exits(0);
    let watched = folder.python("", "repeats").exits(0);
    assert_eq!(watched.stdout, alone.stdout);
    assert_has(&watched.stderr, "in 22 launches of 1 kernel");
    assert_has(&watched.stderr, "axpy capture/axpy/launch.json");
}

#[test]
fn input_and_the_exit_code_pass_through_and_seeing_nothing_is_explained() {
    let folder = Folder::new();
    fs::write(folder.path("input"), "typed\n").unwrap();
    let input = fs::File::open(folder.path("input")).unwrap();
    let ran = folder.capture("--tune", &["sh", "-c", "cat; exit 7"]).stdin(input).exits(7);
    assert_eq!(ran.stdout, "typed\n");
    snapshot([
        ran.stderr,
        folder.capture("", &["true", "--tune"]).exits(0).stderr,
        // Debian's is linked statically.
        folder.capture("", &["/sbin/ldconfig", "--version"]).exits(0).stderr,
        folder.capture("", &["no such program"]).fails(127),
        folder.capture("--out input/x", &["true"]).fails(2),
    ]);
}

#[test]
fn ignored_signals_and_closed_streams_are_inherited_as_they_are() {
    let folder = Folder::new();
    for (ignored, redirection) in [("HUP", ""), ("PIPE,CHLD,INT", "<&-")] {
        let shown = |starter: &str| {
            let look = "grep -s -h -e ^SigIgn -e ^SigBlk -e ^pos /proc/self/status /proc/self/fdinfo/0";
            let script = format!("exec env --ignore-signal={ignored} {starter} {look} {redirection}");
            let ran = folder.command("sh").args(["-c", &script, BINARY]).output().unwrap();
            (String::from_utf8(ran.stdout).unwrap(), ran.status)
        };
        let alone = shown("");
        assert_has(&alone.0, "SigIgn");
        assert_eq!(shown(r#""$0" capture --"#), alone);
    }
}

#[test]
fn a_signal_reaches_the_program_and_what_was_recorded_is_kept() {
    let folder = Folder::new();
    let mut child =
        folder.python("--tune", "waits").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    assert_eq!(BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "waiting");
    Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]).exits(0);
    assert_eq!(child.wait().unwrap().signal(), Some(15));
    assert!(
        folder.path("capture/axpy/launch.json").exists() && !folder.path("capture/axpy/tune.json").exists()
    );
}

#[test]
fn a_limit_on_the_disk_stops_the_recording_and_not_the_program() {
    let folder = Folder::new();
    // The numbers below 2^20, and the first 64 of them once more.
    let sum = &format!("{}.0\n", (0..1u64 << 20).chain(0..64).sum::<u64>());
    let ran = folder.python("--max-disk 1MiB", "steps 1 1048576").exits(0);
    assert_eq!(&ran.stdout, sum);
    assert_has(&ran.stderr, "axpy: its data did not fit in --max-disk");
    // The first limit is below a buffer's size. The second is below that of our own counters, and of the files that PoCL
    // compiles, so the program lifts it.
    let lifted = r#"sh -c 'ulimit -S -f unlimited; exec "$@"' sh"#;
    for (blocks, starter, says) in
        [(7000, "", "could not be written"), (1000, lifted, "nothing was captured")]
    {
        let script =
            format!(r#"ulimit -S -f {blocks}; exec "$0" capture -- {starter} "$1" "$2" steps 1 1048576"#);
        let ran = folder.command("sh").args(["-c", &script, BINARY, PYTHON, PROGRAM]).exits(0);
        assert_eq!(&ran.stdout, sum);
        assert_has(&ran.stderr, says);
    }
    let mut left = fs::read_dir(folder.path("capture")).unwrap();
    assert!(left.all(|entry| entry.unwrap().path().is_file()), "only the page and its record");
}
