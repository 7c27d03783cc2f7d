//! A capture's folder loses nobody's work.

use super::*;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

#[test]
fn an_edit_made_while_a_kernel_is_tuned_is_kept() {
    let folder = Folder::new();
    let mut command = folder.python(&format!("--tune {}", skipping_all_but(&[]).join(" ")), "steps 1");
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(said.any(|line| line.unwrap().starts_with("Tuning")));
    let source = folder.path("capture/axpy/kernel.cl");
    let edited = fs::read_to_string(&source).unwrap() + "// mine";
    fs::write(&source, &edited).unwrap();
    assert!(child.wait().unwrap().success());
    assert_has(
        &folder.python("", "steps 1").exits(0).stderr,
        "Kept for your edits or patches: capture/axpy.",
    );
    assert_eq!(fs::read_to_string(source).unwrap(), edited);
}

#[test]
fn a_profile_is_no_edit_and_goes_with_its_launch() {
    let folder = Folder::new();
    folder.python("--profile", "steps 1").exits(0);
    assert!(folder.path("capture/axpy/profile/index.html").exists());
    assert_has(&folder.python("", "steps 1").exits(0).stderr, "This replaces 1 folder of the last capture.");
    assert!(!folder.path("capture/axpy/profile").exists() && !folder.path("capture/axpy-2").exists());
}

#[test]
fn what_a_killed_capture_leaves_goes_with_the_next() {
    let folder = Folder::new();
    let entries = || fs::read_dir(folder.path("capture")).unwrap().count();
    folder.capture("", &["sh", "-c", "kill -KILL $PPID"]).status().unwrap();
    assert_eq!(entries(), 1);
    folder.capture("", &["true"]).exits(0);
    assert_eq!(entries(), 0);
}
