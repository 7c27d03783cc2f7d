//! Reports on simulated runs.

use super::chart::tests::assert_legible;
use super::chart::{Figure, Layout};
use super::*;
use crate::analysis::facts::Contrast;
use crate::analysis::findings::Evidence;
use crate::present::card::tests::{card, published};
use crate::present::card::{Measured, QUESTIONS, YesOrNo};
use crate::present::words::times;
use base::stats::Estimate;
use base::units::Bytes;
use fixtures::{simulated_cpu, simulated_gpu};
use model::device::Device;
use simulation::{Sample, Simulation};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;

/// Every file of the report, by its path within the report.
fn files(runs: &[Run]) -> BTreeMap<String, String> {
    let out = tempfile::tempdir().unwrap();
    write(runs, out.path(), false).unwrap();
    let paths = [out.path(), &out.path().join("charts")]
        .into_iter()
        .flat_map(|folder| fs::read_dir(folder).unwrap())
        .collect::<Vec<_>>();
    let file = |path: PathBuf| {
        let name = path.strip_prefix(out.path()).ok()?.to_str()?.replace('\\', "/");
        Some((name, fs::read_to_string(path).ok()?))
    };
    paths.into_iter().filter_map(|entry| file(entry.unwrap().path())).collect()
}

fn rows(csv: &str) -> Vec<BTreeMap<String, String>> {
    ::csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect()
}

fn column(csv: &str, name: &str) -> BTreeSet<String> {
    rows(csv).into_iter().map(|row| row[name].clone()).collect()
}

fn on(device: Device, seed: u32, experiments: &'static str) -> Run {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let script =
        |Sample { case, .. }: Sample| f64::from(seed + case.element.width) * (1.0 + random.f64() / 50.0);
    Simulation { device, seed, ..Simulation::of(experiments) }.run(script)
}

fn named(name: &str) -> Device {
    Device { name: name.into(), ..simulated_gpu() }
}

fn attributes<'a>(html: &'a str, start: &str) -> Vec<&'a str> {
    html.split(start).skip(1).filter_map(|rest| rest.split('"').next()).collect()
}

#[test]
fn thirty_devices_get_legible_charts_and_links_that_lead_somewhere() {
    let runs: Vec<Run> = (0..30)
        .map(|number| {
            on(named(&format!("Simulated GPU of a long name, model {number}")), number, "width,banks")
        })
        .collect();
    let files = files(&runs);
    files.iter().filter(|(name, _)| name.ends_with(".svg")).for_each(|(_, svg)| assert_legible(svg));
    let page = &files["index.html"];
    let (ids, links) = (attributes(page, " id=\""), attributes(page, "href=\"#"));
    assert_eq!(ids.len(), ids.iter().collect::<BTreeSet<_>>().len());
    assert!(links.len() > 60 && links.iter().all(|link| ids.contains(link)));
    let charts = Vec::from_iter(
        files["report.md"].split("](charts/").skip(1).map(|rest| rest.split(')').next().unwrap()),
    );
    assert!(!charts.is_empty() && charts.iter().all(|name| files.contains_key(&format!("charts/{name}"))));
    assert!(page.matches("<svg").count() > 30);
}

#[test]
fn the_report_does_not_depend_on_the_order_of_the_files() {
    let mut runs = vec![
        on(simulated_cpu(), 1, ""),
        on(simulated_gpu(), 2, "copy"),
        on(simulated_gpu(), 3, "copy,banks"),
    ];
    let first = files(&runs);
    runs.reverse();
    assert!(first == files(&runs));
    first.iter().filter(|(name, _)| name.ends_with(".svg")).for_each(|(_, svg)| assert_legible(svg));
    assert!(
        first["report.md"]
            .split_once("| Simulated GPU")
            .unwrap()
            .1
            .contains("| CPUs, which say nothing about GPUs |")
    );
}

#[test]
fn each_question_is_answered_by_the_newest_run_that_finished_it() {
    let mut unfinished = on(simulated_gpu(), 3, "banks");
    unfinished.header.settings.rounds += 1;
    let files = files(&[on(simulated_gpu(), 1, "copy,banks"), on(simulated_gpu(), 2, "copy"), unfinished]);
    let used: BTreeSet<_> = rows(&files["cases.csv"])
        .iter()
        .map(|row| format!("{} {}", row["experiment"], &row["run"][..4]))
        .collect();
    assert_eq!(used, ["banks 2001", "copy 2002"].map(String::from).into());
    assert!(files["report.md"].contains("none: not used"));
}

#[test]
fn a_run_that_could_measure_nothing_does_not_replace_an_answer() {
    let empty = Simulation { seed: 2, set: &["size=1T"], ..Simulation::of("width") }.run(|_| 1.0);
    assert_eq!(
        column(&files(&[on(simulated_gpu(), 1, "width"), empty])["cases.csv"], "status"),
        ["measured".into()].into()
    );
}

#[test]
fn a_narrowed_run_that_leaves_a_question_open_does_not_replace_its_answer() {
    let narrowed = Simulation { seed: 2, set: &["width=1"], ..Simulation::of("width") }.run(|_| 1.0);
    let cases = &files(&[on(simulated_gpu(), 1, "width"), narrowed])["cases.csv"];
    assert!(column(cases, "run").iter().all(|run| run.starts_with("2001")), "{cases}");
}

#[test]
fn a_run_with_nothing_to_compare_says_so() {
    let run = Simulation { set: &["width=1"], ..Simulation::of("width") }.run(|_| 1.0);
    assert!(
        summary(&run, Detail::OffTheCard)
            .contains("Which vector width?\n  - These settings leave nothing to compare")
    );
}

#[test]
fn devices_of_one_name_stay_apart() {
    let card = |unit: &str, driver: &str| Device {
        unit: Some(unit.into()),
        driver_version: driver.into(),
        ..simulated_gpu()
    };
    let files = files(&[
        on(card("a", "1"), 1, "banks"),
        on(card("b", "1"), 2, "banks"),
        on(card("a", "2"), 3, "banks"),
    ]);
    let expected = [
        "Simulated GPU (driver 1) (card a)",
        "Simulated GPU (driver 1) (card b)",
        "Simulated GPU (driver 2)",
    ];
    assert_eq!(column(&files["cases.csv"], "device"), expected.map(String::from).into());
}

#[test]
fn unlike_runs_are_not_mixed_silently() {
    const WARNING: &str = "class=\"warning\"";
    let with = |change: fn(&mut Run)| {
        let mut other = on(named("Other"), 2, "banks");
        change(&mut other);
        files(&[on(simulated_gpu(), 1, "banks"), other])["index.html"].contains(WARNING)
    };
    assert!(!with(|_| {}));
    assert!(with(|run| run.header.experiments[0].kernel_hash = "other".into()));
    // A run that has one more experiment has another hash in its header.
    assert!(!with(|run| run.header.kernel_hash = "other".into()));
    assert!(with(|run| run.header.settings.quick = false));
    assert!(with(|run| drop(run.header.settings.axes.insert("lane-stride".into(), vec!["2".into()]))));
}

#[test]
fn only_measured_cases_have_figures_and_findings_name_rows_of_cases() {
    let run = Simulation { fails: |case| case.path.name == "image", ..Simulation::of("paths") }.run(|_| 2.0);
    let files = files(&[run]);
    let cases = rows(&files["cases.csv"]);
    assert_eq!(
        column(&files["cases.csv"], "status"),
        ["measured", "unsupported", "wrong-result"].map(String::from).into()
    );
    for case in &cases {
        let expected = if case["status"] == "measured" { ("500.000", true) } else { ("", false) };
        assert_eq!((case["gb_per_s"].as_str(), case["reason"].is_empty()), expected);
    }
    for finding in rows(&files["findings.csv"]) {
        let is_measured = |side: &str| {
            cases.iter().find(|case| case["case"] == finding[side]).unwrap()["status"] == "measured"
        };
        let expected = if is_measured("subject") && is_measured("control") {
            ("1.00000", "same")
        } else {
            ("", "not-measured")
        };
        assert_eq!((finding["speedup"].as_str(), finding["verdict"].as_str()), expected);
    }
}

#[test]
fn text_from_a_file_stays_text() {
    const HOSTILE: &str = "=1+1 <script>\0\"x\" | [a](b)\n../..";
    let mut run = on(Device { driver_version: HOSTILE.into(), ..named(HOSTILE) }, 1, "banks");
    let outline = &mut run.header.experiments[0];
    for text in [
        &mut outline.name,
        &mut outline.question,
        &mut outline.topics[0].label,
        &mut outline.charts[0].title,
        &mut outline.cases[0].id,
    ] {
        *text = HOSTILE.into();
    }
    let files = files(&[run, on(simulated_gpu(), 2, "banks")]);
    for (name, text) in files.iter().filter(|(name, _)| !name.ends_with(".csv")) {
        let scripts = usize::from(name == "index.html");
        assert!(
            name.ends_with(".json") || (text.matches("<script").count() == scripts && !text.contains('\0')),
            "{name}"
        );
    }
    assert!(files["report.md"].contains(r"\| \[a\](b)"));
    assert!(column(&files["cases.csv"], "device").contains("'=1+1 <script> \"x\" | [a](b) ../.."));
}

#[test]
fn a_new_report_removes_the_last_ones_charts_and_no_other_file() {
    let out = tempfile::tempdir().unwrap();
    write(&[on(simulated_gpu(), 1, "width")], out.path(), true).unwrap();
    let chart = |name: &str| out.path().join("charts").join(name);
    assert!(fs::read(chart("wider-loads-help--simulated-gpu.png")).unwrap().starts_with(b"\x89PNG"));
    fs::write(chart("mine.svg"), "").unwrap();
    write(&[on(simulated_gpu(), 1, "copy")], out.path(), false).unwrap();
    assert!(chart("mine.svg").exists() && !chart("wider-loads-help--simulated-gpu.svg").exists());
}

#[test]
fn a_chart_across_devices_has_the_same_case_on_each() {
    let hot_on = |name: &str, path: &str, cost: f64| {
        Simulation { device: named(name), ..Simulation::of("same-address") }.run(|Sample { case, .. }| {
            if case.path.name == path && case.size == Bytes(128) { cost } else { 1.0 }
        })
    };
    let files =
        files(&[hot_on("Simulated A", "global-volatile", 20.0), hot_on("Simulated B", "read-only", 9.0)]);
    let chart = &files["charts/same-address-conflicts.svg"];
    let labels = chart.lines().filter(|line| !line.starts_with('<')).collect::<Vec<_>>().join(" ");
    assert!(
        labels.contains("volatile __global") && labels.contains("Simulated A 20x Simulated B 1x"),
        "{labels}"
    );
}

#[test]
fn cards_of_one_model_share_a_row_and_the_odd_one_is_named() {
    let card = |seed: u32| {
        let device = Device { unit: Some(format!("c{seed}")), ..simulated_gpu() };
        Simulation { device, seed, ..Simulation::of("width") }.run(|_| if seed == 3 { 1.5 } else { 1.0 })
    };
    let files = files(&[1, 2, 3, 4].map(card));
    assert_eq!(files["index.html"].matches("<tr data-row=").count(), 1);
    assert!(files["report.md"].contains("| Simulated GPU, DRAM 1,000 GB/s, 4 cards |"));
    let odd: Vec<_> =
        files["report.md"].lines().filter(|line| line.contains("differs from its peers")).collect();
    assert!(
        matches!(odd[..], [only] if only.contains("Card c3") && only.contains("reads memory 1.5x slower")),
        "{odd:?}"
    );
}

#[test]
fn answers_json_has_the_six_questions_for_each_device() {
    let files = files(&[on(simulated_gpu(), 1, "copy")]);
    let answers: Vec<serde_json::Value> = serde_json::from_str(&files["answers.json"]).unwrap();
    let field = |name: &str| {
        answers.iter().map(|answer| answer[name].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        field("question"),
        "constant-faster copy-helps same-address-conflicts overlap-counts wider-loads-help channel-strides"
    );
    assert_eq!(field("verdict"), "not-measured no not-measured not-measured not-measured not-measured");
    assert_eq!(
        (&answers[1]["device"], &answers[1]["advice"]),
        (&"Simulated GPU".into(), &"Skip the copy.".into())
    );
}

/// Every ratio that a chart draws, in the direction that the question asks about.
fn drawn_ratios(figure: &Figure, measured: Measured) -> Vec<f64> {
    let dots = figure.series.iter().flat_map(|series| &series.dots);
    let asked = |speedup: f64| if measured == Measured::Speedup { speedup } else { 1.0 / speedup };
    match &figure.layout {
        Layout::Lines { marks, .. } => {
            let marked = marks.iter().filter_map(|mark| Some(asked(mark.gap?.speedup.median)));
            marked.chain(gaps_between_curves(figure)).collect()
        }
        _ if figure.unit == "x" => dots.map(|dot| dot.value.median).collect(),
        _ => {
            let pairs = figure.series[0].dots.iter().zip(&figure.series[1].dots);
            pairs.map(|(control, subject)| asked(subject.value.median / control.value.median)).collect()
        }
    }
}

/// What a reader sees between wide loads and width 1, or between a power-of-two stride and a padded one.
fn gaps_between_curves(figure: &Figure) -> Vec<f64> {
    let mut gaps = Vec::new();
    for series in &figure.series {
        let controls = |x: u64| match &series.name {
            name if name.ends_with("pointer") => series.dots.iter().find(|dot| dot.x == 1),
            name if name.ends_with("more") => figure.series[0].dots.iter().find(|dot| dot.x == x),
            _ => None,
        };
        gaps.extend(
            series.dots.iter().filter_map(|dot| Some(dot.value.median / controls(dot.x)?.value.median)),
        );
    }
    gaps
}

#[test]
fn a_chart_takes_no_rate_from_another_experiment() {
    // The device is at half its speed during `paths`, which also reads 16 KiB at width 1.
    let slow_paths = Simulation::of("paths").run(|_| 2.0);
    let runs = [slow_paths, Simulation { seed: 2, ..Simulation::of("width") }.run(|_| 1.0)];
    let fleet = Fleet::new(&runs);
    let model = &models(&fleet)[0];
    let gaps = gaps_between_curves(&leading::of_device(model, &model.typical.facts(), 4).unwrap());
    assert!(gaps.len() > 5 && gaps.iter().all(|&gap| gap == 1.0), "{gaps:?}");
}

#[test]
fn each_published_no_covers_or_names_every_figure_in_its_section() {
    let runs = published("");
    let mut checked = 0;
    for runs in runs.chunks(1).chain([&runs[..]]) {
        let fleet = Fleet::new(runs);
        let models = models(&fleet);
        for (model, number) in itertools::iproduct!(&models, 0..QUESTIONS.len()) {
            let question = QUESTIONS[number];
            let answer = &model.typical.card.answers[number];
            if answer.verdict != YesOrNo::No {
                continue;
            }
            let own = leading::of_device(model, &model.typical.facts(), number).unwrap();
            let mut ratios = drawn_ratios(&own, question.measured);
            ratios.extend(answer.contrasts.iter().map(Contrast::times));
            if let Some(Figure { layout: Layout::Bars(rows), series, .. }) =
                leading::across_devices(&models, number, question.measured)
            {
                let bars = rows.iter().zip(&series[0].dots).filter(|(row, _)| row.name == model.name);
                ratios.extend(bars.map(|(_, dot)| dot.value.median));
            }
            let in_section = answer.exceptions.iter().filter(|each| !each.scope.contains("work-items"));
            let named = in_section
                .map(|each| each.ratio)
                .inspect(|&ratio| assert!(answer.text.contains(&times(ratio))));
            let allowed = named.fold(answer.ratio.unwrap(), f64::max);
            assert!(
                ratios.iter().all(|&ratio| ratio <= allowed * 1.001),
                "{}: {}: {ratios:?}",
                model.name,
                answer.text
            );
            checked += 1;
        }
    }
    assert!(checked > 40);
}

#[test]
fn each_figure_in_a_cell_is_in_a_chart_of_its_answer_and_each_gap_is_labelled_as_drawn() {
    let runs = published("");
    let fleet = Fleet::new(&runs);
    for (model, number) in itertools::iproduct!(&models(&fleet), 0..QUESTIONS.len()) {
        let (answer, facts) = (&model.typical.card.answers[number], model.typical.facts());
        let said = document::Said::new(QUESTIONS[number], answer);
        let first = leading::of_device(model, &facts, number).unwrap();
        let figure = said.figure.split(' ').find(|word| word.ends_with(['x', '%'])).unwrap();
        assert!(first.title.contains(figure), "{}: {said:?}: {}", model.name, first.title);
        let is_effect = matches!(answer.verdict, YesOrNo::Yes | YesOrNo::Depends);
        assert_eq!(is_effect, said.figure.contains("faster") || said.figure.contains("slower"));

        let further = leading::further(model, &facts, number);
        if let Some(exception) = said.exception.strip_prefix("but ") {
            assert!(further.iter().any(|chart| chart.title.contains(exception)), "{}: {said:?}", model.name);
        }
        for chart in further.iter().chain([&first]) {
            let Layout::Lines { marks, .. } = &chart.layout else { continue };
            for gap in marks.iter().filter_map(|mark| mark.gap) {
                let drawn = gap.between[0] / gap.between[1];
                assert!((drawn / gap.speedup.median).ln().abs() < 0.03, "{}: {gap:?}", chart.title);
            }
        }
    }
}

#[test]
fn a_comparison_has_one_figure_on_the_card_and_among_the_findings() {
    let mut compared = 0;
    for run in published("") {
        let card = card(&run);
        let contrasts = card.answers.iter().flat_map(|answer| answer.contrasts.iter().chain(&answer.marked));
        let mut findings = BTreeMap::<_, Vec<f64>>::new();
        for evidence in Evidence::of(&run) {
            for finding in evidence.outline.topics.iter().flat_map(|topic| evidence.findings(topic)) {
                let [subject, control] =
                    [finding.pair.subject, finding.pair.control].map(|at| &evidence.outline.cases[at]);
                let cases = subject
                    .case()
                    .zip(control.case())
                    .map(|(subject, control)| format!("{subject} {control}"));
                findings.entry(cases).or_default().extend(finding.speedup.map(Estimate::distance));
            }
        }
        for contrast in contrasts {
            let Some(figures) = findings.get(&Some(format!("{} {}", contrast.subject, contrast.control)))
            else {
                continue;
            };
            let is_same = |figure: &f64| (figure / contrast.figure.distance() - 1.0).abs() < 1e-9;
            assert!(figures.iter().any(is_same), "{contrast:?}: {figures:?}");
            compared += 1;
        }
    }
    assert!(compared > 100);
}

#[test]
fn a_device_has_one_name_on_the_page_and_no_backtick_shows() {
    let device = Device { name: "pthread-haswell-Simulated".into(), ..simulated_cpu() };
    let failing = Simulation { device, fails: |case| case.element.width == 2, ..Simulation::of("width") };
    let page = &files(&[failing.run(|_| 1.0), on(simulated_gpu(), 1, "copy")])["index.html"];
    let text = page.split_once("<main>").unwrap().1.split_once("</main>").unwrap().0;
    assert!(!text.contains("pthread-haswell-Simulated") && !text.contains('`'));
    assert!(
        text.contains("<code>clmembench run stride</code>") && text.contains("Simulated (CPU, Simulation): ")
    );
}

#[test]
fn the_published_report_is_small_enough_to_share() {
    assert!(fs::metadata("../../analysis/index.html").unwrap().len() < 1 << 20);
    assert!(fs::read_to_string("../../analysis/report.md").unwrap().lines().count() < 400);
    assert!(
        ["../../analysis", "../../analysis/charts"]
            .map(|folder| fs::read_dir(folder).unwrap().count())
            .iter()
            .sum::<usize>()
            <= 50
    );
}
