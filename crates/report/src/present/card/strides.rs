//! A power-of-two stride between work-groups is held against one that is a tile longer.

use super::cures::{self, Cure};
use super::exceptions::Aside;
use super::reads::RESTRICT_CODE;
use super::weigh::{CONFLICT, Scales, Weighed};
use super::{Answer, Measured, Question, YesOrNo};
use crate::analysis::channels;
use crate::analysis::facts::{Contrast, Facts};
use crate::present::words::{bound, times};
use base::units::Bytes;
use model::case::{Case, Operation, Pattern, RowCure, TILE};
use model::gpu::Channels;
use model::path::{CONSTANT, GLOBAL, GLOBAL_RESTRICT, IMAGE, Storage};
use model::snippets;

pub const QUESTION: Question = Question {
    id: "channel-strides",
    text: "Do power-of-two strides conflict?",
    experiment: "stride",
    measured: Measured::Slowdown,
    answer,
};

const PAD: &str = "Pad each row by 256 bytes";

fn stride(contrast: &Contrast) -> Bytes {
    if let Pattern::GroupStride(stride) = contrast.subject.pattern { stride } else { Bytes(0) }
}

fn is_plain_read(case: Case) -> bool {
    case.operation == Operation::Read && case.path.storage == Storage::Global
}

fn answer(facts: &Facts) -> Option<Answer> {
    let contrasts = facts.costs(|case| match case.pattern {
        Pattern::GroupStride(stride) if stride.0.is_power_of_two() => {
            Some(Case { pattern: Pattern::GroupStride(Bytes(stride.0 + TILE.0)), ..case })
        }
        _ => None,
    });
    let scales = Scales::new(CONFLICT, &[&contrasts]);
    // A conflict holds for every stride from some size up, so the short and the long ones are repeats.
    let weigh = |is_chosen: &dyn Fn(Case) -> bool| {
        let chosen = contrasts.iter().copied().filter(|contrast| is_chosen(contrast.subject));
        scales.weigh_pooled(chosen.collect(), |contrast| stride(contrast) > Bytes::kib(4))
    };
    let reads = weigh(&is_plain_read);
    let stores = weigh(&|case| case.operation == Operation::Write);
    let images = weigh(&|case| case.path == IMAGE);
    let scopes = [(&reads, "Reads"), (&stores, "Stores"), (&images, "Reads of an image")];
    let between_lanes = facts.costs(|case| {
        (is_plain_read(case) && matches!(case.pattern, Pattern::Stride(_)))
            .then_some(Case { pattern: Pattern::Stride(1), ..case })
    });
    let between_lanes = Scales::new(CONFLICT, &[&between_lanes]).weigh(between_lanes).lead();

    let asides = [
        Aside { contrasts: &stores.tested, scope: "for stores", sentence: "Stores are up to {} slower" },
        Aside {
            contrasts: &images.tested,
            scope: "for images",
            sentence: "Reads of an image are up to {} slower",
        },
    ];

    let mut answer = match scopes.into_iter().find(|(weighed, _)| weighed.lead().is_some()) {
        Some((conflict, accesses)) => found(facts, conflict, accesses, &reads),
        None => {
            let reads = reads.over_small(&asides).over_gaps();
            let no = Answer {
                headline: format!(
                    "A power-of-two stride between work-groups costs loads under {}",
                    bound(reads.bound)
                ),
                text: format!("Between work-groups, any cost to loads is under {}.", bound(reads.bound)),
                advice: "Rows that you read need no padding.".into(),
                code: "// Neighbouring work-items, neighbouring addresses.\nfloat x = table[row * 4096 + get_local_id(0)];",
                ..Answer::default()
            };
            Answer::not_found(QUESTION.experiment, &reads, "a conflict", no)?
        }
    };
    answer.except(&asides);
    answer.advice.extend(between_lanes.map(|worst| {
        format!(
            " Keep neighbouring work-items on neighbouring addresses: a stride between them costs up to {}.",
            times(worst.times())
        )
    }));
    Some(Answer { contrasts, ..answer })
}

fn found(facts: &Facts, conflict: &Weighed, accesses: &str, reads: &Weighed) -> Answer {
    let lead = conflict.shown[0];
    let is_general = is_plain_read(lead.subject) && (conflict.shown.len() > 1 || conflict.holds_in_most());
    let shortest = conflict.shown.iter().map(stride).min().unwrap_or_default();
    let strides = if conflict.shown.len() > 1 {
        format!("a power of two from {shortest} up")
    } else {
        shortest.to_string()
    };
    let channels = channels::fit(facts, lead.subject);
    let cause = channels.map(|channels| format!(", as with {channels}")).unwrap_or_default();
    let only = match reads.lead() {
        Some(_) => String::new(),
        None if reads.tested.is_empty() => " Plain reads were not timed.".into(),
        None if reads.is_ruled_out() => format!(" Any cost to plain reads is under {}.", bound(reads.bound)),
        None => " The times of plain reads are too noisy to tell.".into(),
    };
    let timed = is_plain_read(lead.subject).then(|| cures::cheapest(&cures(facts), lead.times())).flatten();
    let (mut advice, mut code) = timed.unwrap_or((format!("{PAD}."), snippets::PAD));
    // With 12 channels, a row of 33 times 256 bytes still uses only four of them.
    if let Some(Channels { count, interleave }) = channels
        .filter(|each| !each.count.is_power_of_two() && [snippets::PAD, snippets::STAGGER].contains(&code))
    {
        advice = format!("Pad each row to N times {interleave}, where N shares no factor with {count}.");
        code = snippets::PAD_COPRIME;
    }
    Answer {
        headline: format!("{accesses} are up to {} slower at a power-of-two stride", times(lead.times())),
        text: format!(
            "{accesses} are up to {} slower when the stride between work-groups is {strides}{cause}.{only}",
            times(lead.times())
        ),
        advice,
        code,
        ..Answer::found(if is_general { YesOrNo::Yes } else { YesOrNo::Depends }, lead)
    }
}

/// The changes that were timed on a matrix whose rows are a power of two long.
fn cures(facts: &Facts) -> Vec<Cure> {
    let changes = [
        (GLOBAL_RESTRICT, RowCure::None, "Declare the pointer const and restrict", RESTRICT_CODE),
        (CONSTANT, RowCure::None, "Pass the table as __constant", snippets::AS_CONSTANT),
        (
            GLOBAL,
            RowCure::Staggered,
            "Start each work-group 256 bytes further along its row",
            snippets::STAGGER,
        ),
        (GLOBAL, RowCure::Padded, PAD, snippets::PAD),
        (IMAGE, RowCure::None, "Read the table as an image", snippets::AS_IMAGE),
    ];
    let timed = |(path, change, advice, code)| {
        facts.cases().find_map(|case| match case.pattern {
            Pattern::Rows(row, RowCure::None) if case.path == GLOBAL => {
                let cured = Case { path, pattern: Pattern::Rows(row, change), ..case };
                Some(Cure { advice, code, gain: facts.speedup(cured, case)?.median })
            }
            _ => None,
        })
    };
    changes.into_iter().filter_map(timed).collect()
}
