//! What `apply` did, as text and as JSON.

use super::capture::{SIDE_BY_SIDE, kernel_names, launches, refusals, why_nothing};
use base::text::{self, bullets, one_line, paragraphs, table, wrap};
use base::units::{duration, ratio, whole};
use itertools::Itertools;
use model::applied::{Applied, AppliedKernel};
use serde_json::{Value, json};

/// Within this ratio, two runs' times are not told apart.
const SAME_TIME: f64 = 1.05;

pub fn text(applied: &Applied) -> String {
    let notes = notes(applied).iter().map(|note| wrap("", note)).join("\n");
    if applied.kernels.is_empty() {
        return notes;
    }
    paragraphs([wrap("", &answer(applied)), replaced(applied), passed(applied), notes])
}

fn answer(applied: &Applied) -> String {
    let replaced = applied.sum(|kernel| kernel.replaced.count);
    let all = applied.sum(AppliedKernel::launches);
    let checked = match applied.sum(|kernel| kernel.checked) {
        0 => String::new(),
        count => format!(", and checked {}", whole(count as f64)),
    };
    if replaced == 0 {
        return format!("Replaced none of {}{checked}.", launches(all));
    }
    let compared = applied.sum(|kernel| kernel.comparable.count);
    let compared_ns = applied.sum(|kernel| kernel.comparable.ns);
    let captured_ns = applied.sum(|kernel| kernel.captured_ns);
    let against = format!(
        "took {} on the device, against {} in the capture: {}.",
        duration(compared_ns as f64),
        duration(captured_ns as f64),
        gain(applied, compared_ns, captured_ns)
    );
    let they = match (replaced, checked.is_empty()) {
        (1, true) => "It",
        (_, true) => "They",
        (1, false) => "The replaced one",
        (_, false) => "The replaced ones",
    };
    let times = match applied.sum(|kernel| kernel.replaced.ns) {
        0 => "They were not timed, which would have slowed the program. Go by its own clock.".into(),
        _ if compared == replaced => format!("{they} {against}"),
        ns if compared == 0 => {
            format!(
                "{they} took {} on the device. The capture timed no launch of such a size.",
                duration(ns as f64)
            )
        }
        ns => format!(
            "{they} took {} on the device. The {} with sizes that the capture saw {against}",
            duration(ns as f64),
            whole(compared as f64)
        ),
    };
    format!("Replaced {} of {}{checked}. {times}", whole(replaced as f64), launches(all))
}

fn gain(applied: &Applied, ns: u64, captured_ns: u64) -> String {
    match captured_ns as f64 / ns as f64 {
        _ if applied.ran.has_queues_side_by_side => "not comparable".into(),
        speedup if speedup >= SAME_TIME => format!("{}x faster", ratio(speedup)),
        speedup if speedup * SAME_TIME <= 1.0 => format!("{}x slower", ratio(1.0 / speedup)),
        _ => "about the same".into(),
    }
}

fn replaced(applied: &Applied) -> String {
    let row = |kernel: &AppliedKernel| {
        let AppliedKernel { name, replaced, comparable, captured_ns, .. } = kernel;
        let (time, gain) = match (replaced.ns, comparable.count) {
            (0, _) => ("-".into(), "not timed".into()),
            (ns, 0) => (duration(ns as f64), "not captured".into()),
            (ns, _) => (duration(ns as f64), gain(applied, comparable.ns, *captured_ns)),
        };
        vec![whole(replaced.count as f64), time, gain, one_line(name)]
    };
    let mut rows = applied.kernels.iter().filter(|kernel| kernel.replaced.count > 0).map(row).collect_vec();
    if rows.is_empty() {
        return String::new();
    }
    rows.insert(0, ["replaced", "time", "against the capture", "kernel"].map(String::from).into());
    table(&rows)
}

fn passed(applied: &Applied) -> String {
    let all = applied.kernels.iter().flat_map(|kernel| {
        let words = |why| refusals::passed(why, &kernel.parameters);
        kernel.passed.iter().map(move |&(why, count)| (words(why), (one_line(&kernel.name), count)))
    });
    let lines = all.into_group_map().into_iter().map(|(reason, kernels)| {
        let count: u64 = kernels.iter().map(|(_, count)| count).sum();
        let names = kernel_names(kernels.into_iter().map(|(name, _)| name).unique().collect());
        (count, format!("{} of {names}: {}.", launches(count), one_line(&reason)))
    });
    bullets("Run as the program asked:", lines.sorted().rev().map(|(_, line)| line))
}

fn notes(applied: &Applied) -> Vec<String> {
    let mut notes =
        applied.ran.stops.iter().map(|cause| format!("Replacing stopped early: {cause}.")).collect_vec();
    if applied.is_outdated {
        notes.push(
            "The plan is from an earlier version, whose tuned kernels could change a result, so none was used. Run \
             `clmembench capture --tune` again."
                .into(),
        );
    }
    if applied.kernels.is_empty() {
        notes.push(why_nothing(&applied.ran, "apply"));
        return notes;
    }
    if applied.ran.has_queues_side_by_side && applied.sum(|kernel| kernel.replaced.ns) > 0 {
        notes.push(SIDE_BY_SIDE.into());
    }
    for kernel in &applied.kernels {
        let consequence = match kernel.may_have_misled() {
            true => format!(
                "It had replaced {} before that, so the program's results may be wrong. Run the program again without `apply`",
                launches(kernel.replaced.count)
            ),
            false => "It replaced no launch, so the program's results are its own. Capture and tune this run"
                .into(),
        };
        let name = one_line(&kernel.name);
        match &kernel.difference {
            Some(how) => notes.push(format!("The tuned {name} is wrong for this run: {}. {consequence}.", one_line(how))),
            None if kernel.may_have_misled() => notes.push(format!(
                "The tuned {name} gave other output in a check. The original's varies too, so we cannot tell whether \
                 the tuned one is right. {consequence}."
            )),
            None => {}
        }
    }
    let has_differences = applied.kernels.iter().any(|kernel| kernel.difference.is_some());
    if applied.checks_all && !has_differences && applied.sum(|kernel| kernel.checked) > 0 {
        notes.push(
            "In each checked launch, the tuned kernel gave the original's output, within the tolerance that it was tuned \
             with. To gain its speed, run without --check."
                .into(),
        );
    }
    let is_launched = |name: &&String| applied.kernels.iter().any(|kernel| kernel.name == **name);
    match &applied.tuned.iter().filter(|name| !is_launched(name)).map(|name| one_line(name)).collect_vec()[..]
    {
        _ if applied.tuned.is_empty() => notes.push("The capture found nothing that `apply` can use.".into()),
        [] => {}
        names => notes.push(format!("Tuned, but not launched: {}.", text::list(names))),
    }
    notes
}

pub fn json(applied: &Applied) -> Value {
    let entry = |kernel: &AppliedKernel| {
        let reasons =
            kernel.passed.iter().map(|&(why, count)| {
json!({"reason": refusals::passed(why, &kernel.parameters), "reason_code": refusals::code(why), "launches": count})
});
        json!({
            "name": kernel.name,
            "replaced": kernel.replaced.count,
            "checked": kernel.checked,
            "passed_through": kernel.passed_through(),
            "reasons": reasons.collect_vec(),
            "replaced_ns": kernel.replaced.ns,
            "compared_ns": kernel.comparable.ns,
            "captured_ns": kernel.captured_ns,
            "difference": kernel.difference,
        })
    };
    json!({
        "replaced": applied.sum(|kernel| kernel.replaced.count),
        "checked": applied.sum(|kernel| kernel.checked),
        "passed_through": applied.sum(AppliedKernel::passed_through),
        "replaced_ns": applied.sum(|kernel| kernel.replaced.ns),
        "compared_ns": applied.sum(|kernel| kernel.comparable.ns),
        "captured_ns": applied.sum(|kernel| kernel.captured_ns),
        "kernels": applied.kernels.iter().map(entry).collect_vec(),
        "stops": applied.ran.stops,
        "notes": notes(applied),
    })
}
