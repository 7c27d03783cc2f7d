//! A kernel that loops and one that takes one element for each work-item may get different answers. This joins them.

use super::small_launch::SmallLaunchGain;
use super::{Answer, Measured, Question, YesOrNo, width_in_loops, width_without_loops};
use crate::analysis::facts::Facts;

pub const QUESTION: Question = Question {
    id: "wider-loads-help",
    text: "Do wider loads help?",
    experiment: "width",
    measured: Measured::Speedup,
    answer,
};

fn answer(facts: &Facts) -> Option<Answer> {
    let mut answer = match (width_without_loops::answer(facts), width_in_loops::answer(facts)) {
        (Some(without), Some(within)) => joined(without, within),
        (Some(without), None) => Answer { scope: "with no loop", ..without },
        (None, Some(mut within)) => {
            if within.verdict == YesOrNo::No {
                within.say("A kernel with no loop was not timed, and may gain.".to_owned());
            }
            Answer { scope: "in a loop", ..within }
        }
        (None, None) => return None,
    };
    if let Some(gain) = SmallLaunchGain::of_width(facts) {
        answer.add_small_launch(&gain, &format!("width {}", gain.width()), "");
    }
    Some(answer)
}

/// Most kernels have no loop, so a gain for them is a Yes, and one for loops alone is a Depends.
fn joined(without: Answer, within: Answer) -> Answer {
    use YesOrNo::{Depends, No, Unclear, Yes};
    let (verdict, loop_leads) = match (without.verdict, within.verdict) {
        (Depends, Yes) => (Yes, true),
        (Yes | Depends, _) => (without.verdict, false),
        (No, Yes | Depends) => (Depends, true),
        (_, Yes | Depends) => (within.verdict, true),
        (No, No) => (No, within.ratio >= without.ratio),
        _ => (Unclear, within.ratio >= without.ratio),
    };
    let text = format!("{} {}", without.text, within.text);
    let advice = format!("{} {}", without.advice, within.advice);
    let contrasts = [&without.contrasts[..], &within.contrasts].concat();
    let (lead, other) = if loop_leads { (within, without) } else { (without, within) };
    let bound = lead.ratio.filter(|_| matches!(verdict, No | Unclear));
    let exceptions = lead.exceptions.iter().chain(&other.exceptions);
    Answer {
        verdict,
        exceptions: exceptions
            .filter(|each| bound.is_some_and(|bound| each.ratio > bound))
            .cloned()
            .collect(),
        text,
        advice,
        contrasts,
        second: other.marked.map(|marked| (other.headline, marked)),
        ..lead
    }
}
