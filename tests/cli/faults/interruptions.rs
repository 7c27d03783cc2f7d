//! Runs that are cut short, and `--resume`.

use super::*;
use crate::simulated::wait_until;
use rustix::process::{Pid, Signal, kill_process_group};
use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Output, Stdio};

/// A run whose driver hangs between two rounds of the second experiment.
struct Stuck {
    driver: Simulated,
    stored: Stored,
    child: Child,
}

impl Stuck {
    fn start() -> Self {
        let (driver, stored) = (Simulated::new(&["launch=hang after 70 if -DSTAGED"]), Stored::new());
        let mut command = stored.run(driver.binary(), TWO_EXPERIMENTS);
        let child = command.process_group(0).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        wait_until("the driver hangs", || driver.breakdowns() > 0);
        Self { driver, stored, child }
    }

    /// Signals the whole process group, as a terminal does.
    fn end_with(self, signal: Signal) -> (Stored, Output) {
        kill_process_group(Pid::from_child(&self.child), signal).unwrap();
        let output = self.child.wait_with_output().unwrap();
        self.driver.assert_no_process_is_left();
        (self.stored, output)
    }
}

fn resume(stored: &Stored, mut binary: Command, exit_code: i32) -> Ran {
    binary.args(["run", "--resume"]).arg(stored.file()).exits(exit_code)
}

/// Asserts that the file reports as incomplete, and that a resumed run measures only what it lacks.
#[track_caller]
fn assert_resumable(stored: &Stored) {
    let ran = pocl().arg("report").arg(stored.file()).arg("--out").arg(stored.folder()).exits(0);
    let says_so =
        |ran: &Ran| [&ran.stderr, &stored.text("report.md")].map(|text| text.contains("incomplete"));
    assert_eq!(says_so(&ran), [true; 2]);
    let kept = stored.cases()[..3].to_vec();

    let ran = resume(stored, Simulated::new(&["build=crash if -DWIDTH=2"]).binary(), 0);
    assert_eq!(says_so(&ran), [false; 2]);
    let cases = stored.cases();
    assert_eq!((&cases[..3], cases.len()), (&kept[..], 8));
    assert!(cases.iter().all(|case| case["status"] == "measured" && case["rounds"] == "6"), "{cases:#?}");
    assert_eq!(stored.records("end").len(), 1);
    assert_has(&resume(stored, pocl(), 0).stderr, "complete already");
}

#[test]
fn ctrl_c_says_how_to_resume() {
    let (stored, output) = Stuck::start().end_with(Signal::INT);
    assert_eq!(output.status.code(), Some(130));
    assert_has(&String::from_utf8_lossy(&output.stderr), &format!("--resume '{}'", stored.file().display()));
    assert!(was_timed(&stored, 3));
    assert_resumable(&stored);
}

#[test]
fn a_run_can_be_resumed_once_it_is_killed() {
    let stuck = Stuck::start();
    assert_has(&resume(&stuck.stored, stuck.driver.binary(), 1).stderr, "another run is still writing");
    assert_resumable(&stuck.end_with(Signal::KILL).0);
}

/// A run on a disk that is full once a file has `room_bytes`.
fn fill_disk(room_bytes: u64) -> (Stored, Ran) {
    let (driver, stored) = (Simulated::new(&["own-disk"]), Stored::new());
    let mut limited = driver.command("env");
    limited.args(["--ignore-signal=XFSZ", "prlimit", &format!("--fsize={room_bytes}:"), BINARY]);
    let ran = stored.run(limited, TWO_EXPERIMENTS).exits(1);
    (stored, ran)
}

#[test]
fn a_full_disk_stops_the_run_and_keeps_what_is_whole() {
    let whole_bytes = run(&Simulated::new(&[]), TWO_EXPERIMENTS, 0).0.file().metadata().unwrap().len();
    let (stored, ran) = fill_disk(whole_bytes - 150);
    assert_has(&ran.stderr, "is cut short");
    assert_has(&ran.stderr, "File too large (os error 27). What was measured is kept");
    assert_resumable(&stored);

    let (stored, ran) = fill_disk(500);
    assert_has(&ran.stderr, "cannot write to");
    assert!(entries(&stored.folder()).is_empty());
}

#[test]
fn a_run_is_resumed_only_on_what_it_started_with() {
    let (stored, _) = Stuck::start().end_with(Signal::KILL);
    let text = fs::read_to_string(stored.file()).unwrap();
    for (rule, cause) in
        [("name=Other", "the device"), ("platform=Other", "the platform"), ("driver=Other", "the driver")]
    {
        let ran = resume(&stored, Simulated::new(&[rule]).binary(), 2);
        assert_has(&ran.stderr, &format!("was measured with {cause}"));
        assert_has(&ran.stderr, "and this is Other");
    }
    assert_eq!(fs::read_to_string(stored.file()).unwrap(), text);

    let hash = stored.lines()[0]["kernel_hash"].as_str().unwrap().to_owned();
    fs::write(stored.file(), text.replace(&hash, "0123456789abcdef")).unwrap();
    assert_has(&resume(&stored, pocl(), 2).stderr, "with the kernel hash 0123456789abcdef");
}

#[test]
fn a_resumed_run_spares_the_users_files_and_takes_out() {
    let ((stored, _), elsewhere) = (Stuck::start().end_with(Signal::KILL), Stored::new());
    fs::write(stored.folder().join("index.html"), "mine").unwrap();
    assert_has(&resume(&stored, Simulated::new(&[]).binary(), 1).error(), "clmembench report ");
    assert_eq!(stored.records("end").len(), 1, "the results are saved all the same");
    Simulated::new(&[])
        .binary()
        .args(["run", "--resume"])
        .arg(stored.file())
        .arg("--out")
        .arg(elsewhere.path())
        .exits(0);
    assert_eq!((stored.text("index.html"), elsewhere.cases().len()), ("mine".into(), 8));
}

#[test]
fn a_folder_with_no_record_keeps_its_report_and_gets_the_new_results() {
    let driver = Simulated::new(&["name=Simulated"]);
    let (stored, _) = run(&driver, TWO_WIDTHS, 0);
    let page = stored.text("index.html");
    fs::remove_file(stored.folder().join(".clmembench-written")).unwrap();
    fs::remove_file(stored.file()).unwrap();
    snapshot([stored.run(driver.binary(), TWO_WIDTHS).exits(1).error()]);
    assert_eq!((stored.text("index.html"), stored.records("end").len()), (page, 1));
}
