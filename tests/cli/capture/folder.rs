//! A capture's folder loses nobody's work.

use super::*;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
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
        "Kept as they were, for a patch or an edit in them: capture/axpy.",
    );
    assert_eq!(fs::read_to_string(source).unwrap(), edited);
}

#[test]
fn a_profile_is_no_edit_and_goes_with_its_launch() {
    let folder = Folder::new();
    folder.python("--profile", "steps 1").exits(0);
    assert!(folder.path("capture/axpy/profile/profile.json").exists());
    assert_has(&folder.python("", "steps 1").exits(0).stderr, "This replaces 1 folder of the last capture.");
    assert!(!folder.path("capture/axpy/profile").exists() && !folder.path("capture/axpy-2").exists());
}

#[test]
fn what_a_killed_capture_leaves_goes_with_the_next() {
    let folder = Folder::new();
    let entries = || fs::read_dir(folder.path("capture")).unwrap().count();
    folder.capture("", &["sh", "-c", "kill -KILL $PPID"]).status().unwrap();
    assert_eq!(entries(), 2);
    folder.capture("", &["true"]).exits(0);
    assert!(entries() == 1 && folder.path("capture/.gitignore").exists());
}

#[test]
fn only_what_the_compiler_read_is_copied_and_only_its_owner_and_no_commit_gets_it() {
    let folder = Folder::new();
    folder.command("git").args(["init", "--quiet"]).exits(0);
    fs::create_dir(folder.path("mine")).unwrap();
    fs::write(folder.path("mine/notes"), "").unwrap();
    for (out, is_ours) in [("capture", true), ("mine", false)] {
        folder.assert_replays(&folder.kernels(&format!("--out {out}"), "secrets")[0]);
        let is_private = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o077 == 0;
        assert_eq!(is_private(&folder.path(out)), is_ours);
        let files = base::folder::files_under(&folder.path(out));
        assert!(files.iter().any(|file| file.ends_with("used.h")));
        for file in
            files.iter().filter(|file| !file.ends_with("notes") && !file.ends_with("capture/.gitignore"))
        {
            let text = String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned();
            assert!(is_private(file) && !text.contains("hunter2"), "{file:?}");
        }
        let listed = folder.command("git").args(["ls-files", "--others", "--exclude-standard", out]).exits(0);
        assert!(
            listed.stdout.contains(".binaries/") && !listed.stdout.contains("gain/"),
            "{}",
            listed.stdout
        );
    }
}
