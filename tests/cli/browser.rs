//! The report's page in headless Chromium.

use crate::files::FORMAT_1;
use crate::support::*;
use serde_json::Value;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// Follows the first answer's link, opens every fold, and leaves what it finds in the title.
const PROBE: &str = r#"<script>
const link = document.querySelector("td a"), evidence = document.querySelector(link.hash);
link.click();
onload = () => setTimeout(() => {
  const reached = evidence.checkVisibility();
  document.querySelectorAll("details").forEach(fold => fold.open = true);
  const light = colour => colour.match(/\d+/g).slice(0, 3).every(part => part > 150);
  const isClipped = label => {
    const [inner, outer] = [label, label.ownerSVGElement].map(node => node.getBoundingClientRect());
    return inner.left < outer.left - 1 || inner.right > outer.right + 1;
  };
  const labels = [...document.querySelectorAll("svg text")];
  document.title = JSON.stringify({
    reached,
    width: innerWidth,
    overflow: document.documentElement.scrollWidth - innerWidth,
    requests: performance.getEntriesByType("resource").length,
    scripts: document.scripts.length - 1,
    charts: document.querySelectorAll("svg").length,
    charts_without_figures: document.querySelectorAll("figure:not(:has(+ details table))").length,
    clipped: labels.filter(isClipped).length,
    light: [getComputedStyle(document.body).backgroundColor,
            getComputedStyle(document.querySelector("svg rect")).fill,
            getComputedStyle(labels[0]).fill].map(light),
  });
}, 100);
</script>"#;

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

fn probe(page: &Path, width: u32, dark: bool) -> Value {
    let folder = tempfile::tempdir().unwrap();
    // The page is taken away from its folder, and put in a frame: a window cannot be as narrow as a phone.
    fs::write(folder.path().join("page.html"), fs::read_to_string(page).unwrap() + PROBE).unwrap();
    let frame = format!(
        "<iframe src=page.html width={width} height=800></iframe>\
         <script>onload = () => setTimeout(() => document.title = frames[0].document.title, 500)</script>"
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

#[test]
fn the_page_works_with_one_device_and_thirty_on_a_phone_and_in_the_dark() {
    let run = fs::read_to_string(FORMAT_1).unwrap();
    for (devices, width, dark) in [(1, 1280, false), (1, 360, true), (30, 360, false)] {
        let folder = tempfile::tempdir().unwrap();
        for number in 0..devices {
            let name = format!("Simulated <script>{number}</script> <img src=a.png>");
            fs::write(folder.path().join(format!("{number}.jsonl")), run.replacen("NVIDIA H100", &name, 1))
                .unwrap();
        }
        pocl().current_dir(&folder).args(["report", "."]).exits(0);
        let found = probe(&folder.path().join("report/index.html"), width, dark);
        assert!(
            found["charts"].as_u64().unwrap() >= 15 * devices && found["overflow"].as_i64().unwrap() <= 0,
            "{found}"
        );
        for nothing in ["requests", "scripts", "charts_without_figures", "clipped"] {
            assert_eq!(found[nothing], 0, "{found}");
        }
        assert_eq!((&found["width"], &found["reached"]), (&width.into(), &true.into()), "{found}");
        assert_eq!(found["light"], serde_json::json!([!dark, !dark, dark]));
    }
}
