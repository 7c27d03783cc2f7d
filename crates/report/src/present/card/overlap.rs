//! Lanes whose vectors overlap are held against lanes that load shorter vectors from the same starts, and do
//! not overlap. The stride between the starts has a cost of its own, which then cancels.

use super::exceptions::Aside;
use super::weigh::{CONFLICT, Scales};
use super::{Answer, Measured, Question, YesOrNo};
use crate::analysis::facts::{Contrast, Facts};
use crate::present::words::{bound, times};
use model::case::{Case, Pattern};
use model::path::GLOBAL_VOLATILE;

pub const QUESTION: Question = Question {
    id: "overlap-counts",
    text: "Do overlapping vectors count as one address?",
    experiment: "overlap",
    measured: Measured::Slowdown,
    answer,
};

const WINDOW_CODE: &str =
    "// Neighbours' windows may overlap.\nfloat4 window = vload4(0, table + get_global_id(0));";
const STAGE_CODE: &str = "// Each word is loaded once for the work-group.\ntile[lane] = table[first + lane];\n\
    barrier(CLK_LOCAL_MEM_FENCE);\nfloat4 window = vload4(0, tile + lane);";

fn answer(facts: &Facts) -> Option<Answer> {
    let is_apart = |case: &Case| matches!(case.pattern, Pattern::Apart(_));
    let narrowest = facts.cases().filter(is_apart).map(|case| case.element.width).min()?;
    let from_same_starts = |is_wanted: &dyn Fn(u32, u32) -> bool| {
        facts.costs(|case| {
            matches!(case.pattern, Pattern::Apart(words) if is_wanted(words, case.element.width))
                .then_some(case.width(narrowest))
        })
    };
    // With one start for all lanes, short and long vectors overlap alike. So that shows what the length alone costs.
    let length_alone = from_same_starts(&|words, _| words == 0);
    let net = |cost: Contrast| match length_alone
        .iter()
        .find(|alone| alone.subject == Case { pattern: Pattern::Apart(0), ..cost.subject })
    {
        Some(alone) if alone.times() > 1.05 => Contrast {
            figure: cost.figure.over(alone.figure),
            ratio: cost.ratio.over(alone.ratio),
            gap: cost.gap / alone.gap,
            ..cost
        },
        _ => cost,
    };
    let contrasts = from_same_starts(&|words, width| (narrowest..width).contains(&words));
    let scales = Scales::new(CONFLICT, &[&contrasts]);
    let (volatile_as_timed, ordinary_as_timed): (Vec<Contrast>, Vec<Contrast>) =
        contrasts.iter().partition(|contrast| contrast.subject.path == GLOBAL_VOLATILE);
    let [ordinary, volatile] = [&ordinary_as_timed, &volatile_as_timed].map(|set| {
        scales.weigh_pooled(set.iter().copied().map(net).collect(), |contrast| contrast.subject.element)
    });
    // The verdict is about the overlap alone. A figure that is shown is the comparison as it was timed.
    let as_timed = |net: Contrast| contrasts.iter().copied().find(|each| each.subject == net.subject);
    let asides = [
        Aside {
            contrasts: &ordinary_as_timed,
            scope: "for long vectors",
            sentence: "Long vectors are up to {} slower than short ones, for their length alone",
        },
        Aside {
            contrasts: &volatile_as_timed,
            scope: "through volatile",
            sentence: "Through volatile, long vectors are up to {} slower",
        },
    ];

    let found = |verdict, lead: Contrast, scope: &str, advice: &str, code| Answer {
        headline: format!("Overlapping vectors are up to {} slower{scope}", times(lead.times())),
        text: format!(
            "They are up to {} slower than vectors that start alike and do not overlap{scope}.",
            times(lead.times())
        ),
        advice: advice.into(),
        code,
        ..Answer::found(verdict, lead)
    };
    let mut answer = match (ordinary.lead().and_then(as_timed), volatile.lead().and_then(as_timed)) {
        (Some(lead), _) => found(
            YesOrNo::Yes,
            lead,
            "",
            "No cure was timed. Try loading each word once into __local, and taking the windows from there.",
            STAGE_CODE,
        ),
        (None, Some(lead)) if ordinary.is_ruled_out() => {
            found(YesOrNo::Depends, lead, ", but only through volatile", "Drop volatile.", WINDOW_CODE)
        }
        (None, Some(lead)) => {
            let advice = "To see whether ordinary pointers escape it, run `clmembench run overlap` on an idle machine.";
            found(YesOrNo::Depends, lead, ", through volatile", advice, "")
        }
        (None, None) => {
            let ordinary = ordinary.over_small(&asides).over_gaps();
            let no = Answer {
                headline: format!(
                    "Overlap adds under {} to the cost of the stride between vectors",
                    bound(ordinary.bound)
                ),
                text: format!(
                    "They cost what the stride between them costs; the overlap itself adds under {}.",
                    bound(ordinary.bound)
                ),
                advice: "Let them overlap.".into(),
                code: WINDOW_CODE,
                marked: Contrast::largest(&ordinary_as_timed),
                ..Answer::default()
            };
            Answer::not_found(QUESTION.experiment, &ordinary, "a conflict", no)?
        }
    };
    answer.except(&asides);
    Some(Answer { contrasts, ..answer })
}
