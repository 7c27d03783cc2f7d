//! The report's page in headless Chromium.

use crate::files::FORMAT_1;
use crate::support::*;
use serde_json::Value;
use std::os::unix::fs::MetadataExt;
use std::process::Command;
use std::{env, fs};

const PROBE: &str = include_str!("browser_probe.js");

fn chromium() -> Command {
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap()).collect();
    let mut programs = ["chromium", "chromium-browser", "google-chrome"].into_iter();
    let program = programs.find(|name| folders.iter().any(|folder| folder.join(name).is_file()));
    let mut command = Command::new(program.expect("Chromium is missing; scripts/test installs it"));
    command.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    command.args(["--disable-background-networking", "--disable-component-update"]);
    // It does not start as root with its sandbox.
    command.args((fs::metadata("/proc/self").unwrap().uid() == 0).then_some("--no-sandbox"));
    command
}

fn probe(page: &str, width: u32, dark: bool) -> Value {
    probed_by(PROBE, page, width, dark)
}

pub fn probed_by(script: &str, page: &str, width: u32, dark: bool) -> Value {
    let folder = tempfile::tempdir().unwrap();
    // The page is taken away from its folder, and put in a frame: a window cannot be as narrow as a phone.
    fs::write(folder.path().join("page.html"), format!("{page}<script>{script}</script>")).unwrap();
    let frame = format!(
        "<iframe src=page.html width={width} height=800></iframe>\
         <script>onload = () => setTimeout(() => document.title = frames[0].document.title, 3000)</script>"
    );
    fs::write(folder.path().join("frame.html"), frame).unwrap();
    let ran = chromium()
        .arg(format!("--user-data-dir={}", folder.path().join("profile").display()))
        .arg(format!("--blink-settings=preferredColorScheme={}", u8::from(!dark)))
        .args(["--allow-file-access-from-files", "--virtual-time-budget=5000", "--dump-dom"])
        .arg(folder.path().join("frame.html"))
        .exits(0);
    serde_json::from_str(ran.stdout.split("title>").nth(1).unwrap().trim_end_matches("</")).unwrap()
}

fn page_of(devices: u64) -> String {
    let (run, folder) = (fs::read_to_string(FORMAT_1).unwrap(), tempfile::tempdir().unwrap());
    for number in 0..devices {
        let name = format!("Simulated <script>{number}</script> <img src=a.png>");
        fs::write(folder.path().join(format!("{number}.jsonl")), run.replacen("NVIDIA H100", &name, 1))
            .unwrap();
    }
    pocl().current_dir(&folder).args(["report", "."]).exits(0);
    fs::read_to_string(folder.path().join("report/index.html")).unwrap()
}

#[test]
fn the_page_works_with_one_device_and_thirty_on_a_phone_and_in_the_dark() {
    for (devices, width, dark) in [(1, 1280, false), (1, 360, true), (5, 1280, true), (30, 360, false)] {
        let found = probe(&page_of(devices), width, dark);
        assert!(
            found["charts"].as_u64().unwrap() >= 6 * devices && found["overflow"].as_i64().unwrap() <= 0,
            "{found}"
        );
        assert_eq!(["requests", "scripts", "clipped"].map(|count| &found[count]), [0, 1, 0], "{found}");
        assert_eq!((&found["width"], &found["reached"]), (&width.into(), &true.into()), "{found}");
        assert_eq!(found["light"], serde_json::json!([!dark, !dark, dark]));
        assert!(found["smallest_label_px"].as_f64().unwrap() >= 9.0, "{found}");
        assert!(width < 1280 || found["overview_bottom"].as_f64().unwrap() < 800.0, "{found}");
        assert_has(found["tip"].as_str().unwrap(), "one entry for all: same (95% interval");
        assert_eq!(found["next_figure"], found["tip_by_keyboard"], "{found}");
        assert_has(found["next_figure"].as_str().unwrap(), "consecutive entries: ");
        let faults =
            ["tips_off_screen", "charts_out_of_reach", "plain_links", "dead_links", "unticked_names"];
        assert_eq!(faults.map(|count| &found[count]), [0; 5], "{found}");
        assert_eq!(found["answers_left"], 6 * (devices - 1).max(1), "{found}");
        assert_eq!(found["answers_after_reload"], found["answers_left"], "{found}");
        assert_eq!(found["open_after_reload"], 6 * devices, "{found}");
        let habits = [
            "question_seen",
            "device_seen",
            "back_reaches_browser",
            "down_moves_down",
            "tip_stays_dismissed",
        ];
        assert_eq!(habits.map(|habit| &found[habit]), [true; 5], "{found}");
    }
}

#[test]
fn unticking_the_device_with_the_longest_bar_rescales_the_others() {
    let folder = tempfile::tempdir().unwrap();
    let results =
        ["nvidia-h200", "amd-epyc"].map(|name| format!("{}/results/{name}", env!("CARGO_MANIFEST_DIR")));
    pocl().current_dir(&folder).arg("report").args(results).exits(0);
    let found = probe(&fs::read_to_string(folder.path().join("report/index.html")).unwrap(), 1280, false);
    assert!(found["bar_growth"].as_f64().unwrap() > 2.0, "{found}");
}

#[test]
fn the_page_reads_without_its_script() {
    let page = page_of(2);
    let found = probe(page.rsplit_once("<script>").unwrap().0, 1280, false);
    assert_eq!(["scripts", "open_charts", "answers_left"].map(|count| &found[count]), [0, 7, 12], "{found}");
    assert_eq!(found["reached"], true, "{found}");
}
