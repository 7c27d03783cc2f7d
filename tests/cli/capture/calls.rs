//! Events, callbacks, threads and forks work as they do without us.

use super::*;

const RECORDED: &str = "advance: recorded";

#[test]
fn a_program_may_free_fail_leave_and_ask_about_its_events() {
    let folder = Folder::new();
    let program = folder.compile("calls", &[]);
    let cases = [
        &program,
        "frees_host_memory",
        "fails_an_event",
        "is_refused_a_launch",
        "asks_about_its_event",
        "leaves_an_event_unset",
    ];
    for (printed, entries) in [folder.compare(&cases), folder.compare_with(&cases, on_rusticl)] {
        assert_has(&printed, "wait -14, status -1 10");
        assert_has(&printed, "type 11f0");
        assert_eq!(outcomes(&entries), ["advance: ended-first", RECORDED, RECORDED, RECORDED, RECORDED]);
    }
    assert_eq!(folder.compare(&[&program, "releases_everything"]).0, "the context is gone\n");
}

#[test]
fn a_program_may_fail_to_build_make_kernels_in_a_callback_and_fork() {
    let folder = Folder::new();
    let program = folder.compile("calls", &[]);
    let (printed, entries) = folder.compare(&[
        &program,
        "gives_bad_options",
        "reuses_handles_in_a_callback",
        "names_its_types_like_opencls",
        "is_refused_a_build",
        "forks_beside_a_busy_thread",
    ]);
    assert_eq!(printed, "-43 after 1 calls\n4096\n1120\n-59\n14\n");
    assert_eq!(outcomes(&entries), [RECORDED, "named: recorded", "store: recorded"]);
    assert_eq!(counts(&entries), [1, 1, 32]);
    assert!(
        entries
            .iter()
            .all(|entry| folder.launch_file(entry)["build_options"].as_str().unwrap_or("").is_empty())
    );
}

#[test]
fn a_program_with_address_sanitizer_runs_whatever_its_own_options() {
    let folder = Folder::new();
    let program = folder.compile("calls", &["-fsanitize=address"]);
    let (_, entries) = folder.compare(&["env", "ASAN_OPTIONS=detect_leaks=0", &program, "fails_an_event"]);
    assert_eq!(outcomes(&entries), [RECORDED]);
    let ran =
        folder.capture("", &["printenv", "ASAN_OPTIONS"]).env("ASAN_OPTIONS", "detect_leaks=0").exits(0);
    assert_eq!(ran.stdout, "verify_asan_link_order=0:detect_leaks=0\n");
}

/// `CAPTURE_SEEDS` sets how many are run.
#[test]
fn random_sequences_of_calls_give_the_same_output_and_true_records() {
    let folder = Folder::new();
    let program = folder.compile("sequences", &[]);
    for seed in 0..std::env::var("CAPTURE_SEEDS").map_or(6, |count| count.parse().unwrap()) {
        let (printed, entries) = folder.compare(&[&program, &seed.to_string()]);
        assert_eq!(
            counts(&entries).iter().sum::<u64>().to_string(),
            printed.lines().last().unwrap(),
            "{seed}"
        );
        let (recorded, others): (Vec<_>, Vec<_>) =
            entries.iter().partition(|entry| entry["file"].is_string());
        assert!(recorded.len() >= 8, "{seed}: {entries:#?}");
        recorded.iter().for_each(|entry| assert_is_one_step(&folder, entry));
        let is_expected =
            |entry: &&Value| entry["reason_code"] == "enough" || entry["reason_code"] == "launch-failed";
        assert!(others.iter().all(is_expected), "{seed}: {others:#?}");
    }
}

/// The data after a launch of `advance` follows from the data before it, whatever else the program had under way.
fn assert_is_one_step(folder: &Folder, entry: &Value) {
    let step: u32 = holds(&folder.launch_file(entry))[1].parse().unwrap();
    let words = |name| {
        let bytes = fs::read(folder.path(entry["file"].as_str().unwrap()).with_file_name(name)).ok()?;
        Some(Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes)))
    };
    let before = words("0-words.bin").unwrap();
    let expected = Vec::from_iter(before.iter().map(|word| word.wrapping_mul(3).wrapping_add(step)));
    assert!(words("0-words.after.bin").unwrap_or(before) == expected, "{entry}");
}
