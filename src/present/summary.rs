//! The screen of answers that ends a run.

use super::questions::CPU_CAVEAT;
use crate::analysis::answers::Answer;
use crate::analysis::findings::Evidence;
use crate::base::text::wrap;
use crate::base::text::{count, one_line};
use crate::model::results::{Run, Status};

/// The report lists the rest.
const MOST_FAILURES_SHOWN: usize = 3;

pub fn summary(run: &Run) -> String {
    let device = &run.header.device;
    let caveat = if device.is_cpu() { CPU_CAVEAT } else { "" };
    let heading = format!(
        "Answers for {}, driver {}, with 95% intervals. {caveat}",
        device.label(),
        device.driver_version
    );
    let mut lines = vec![String::new(), wrap("", &one_line(&heading)), String::new()];
    for evidence in Evidence::of(run) {
        lines.push(one_line(&evidence.outline.question));
        let mut sentences = Answer::new(evidence).sentences();
        if sentences.is_empty() {
            sentences
                .push(("These settings leave nothing to compare; the report has the rates.".into(), None));
        }
        for (sentence, code) in sentences {
            lines.push(wrap("  - ", &sentence));
            lines.extend(code.iter().flat_map(|code| code.lines()).map(|line| format!("        {line}")));
        }
    }

    let with = |test: fn(Status) -> bool| {
        Evidence::of(run).flat_map(Evidence::cases).filter(move |(_, log)| test(log.state.status))
    };
    let (failed, errors) =
        (with(Status::is_failure).count(), run.log.notes.iter().filter(|note| note.failure).count());
    lines.push(format!(
        "\n{} measured, {} unsupported{}.{}{}",
        count(with(|status| status == Status::Measured).count(), "case"),
        with(|status| status == Status::Unsupported).count(),
        if failed > 0 || (errors == 0 && run.log.complete) {
            format!(", {failed} failed")
        } else {
            String::new()
        },
        if errors > 0 {
            format!(" The driver failed {} outside any case.", count(errors, "time"))
        } else {
            String::new()
        },
        if run.log.complete { "" } else { " The run is incomplete." }
    ));
    let failures = with(Status::is_failure).take(MOST_FAILURES_SHOWN);
    lines.extend(failures.map(|(facts, log)| {
        wrap("  ", &format!("{}: {}: {}", facts.id, log.state.status.name(), log.state.reason))
    }));
    lines.extend(run.log.notes.iter().take(MOST_FAILURES_SHOWN).map(|note| wrap("", &note.text)));
    let noisy = Evidence::of(run).flat_map(|evidence| evidence.noise_warnings()).count();
    if noisy > 0 {
        lines.push(wrap(
            "",
            &format!(
                "Identical twins differed in {}, so small findings near them are unclear.",
                count(noisy, "place")
            ),
        ));
    }
    lines.join("\n")
}
