use super::exceptions::Aside;
use super::reads::{self, PLAIN_CODE, RESTRICT_CODE, circumstances};
use super::small_launch::SmallLaunchGain;
use super::weigh::{GAIN, Scales};
use super::{Answer, Measured, Question, YesOrNo};
use crate::analysis::facts::{Contrast, Facts};
use crate::present::words::{bound, times};
use base::stats::MARGIN;
use base::units::Bytes;
use model::path::{CONSTANT, CONSTANT_PROGRAM, CONSTANT_SIZED, GLOBAL_RESTRICT};

pub const QUESTION: Question = Question {
    id: "constant-faster",
    text: "Is __constant faster than __global const?",
    experiment: "paths",
    measured: Measured::Speedup,
    answer,
};

/// The forms of `__constant`, the usual one first, each with its words and its code.
const FORMS: [(&str, &str); 3] = [
    ("as an argument", "__kernel void k(__constant float *table)"),
    (
        "with max_constant_size",
        "__kernel void k(__constant float *table\n    __attribute__((max_constant_size(16384))))",
    ),
    ("at program scope", "__constant float table[256] = { /* ... */ };"),
];

fn answer(facts: &Facts) -> Option<Answer> {
    let sets = [CONSTANT, CONSTANT_SIZED, CONSTANT_PROGRAM].map(|path| reads::gains(facts, path));
    let scales = Scales::new(GAIN, &sets.each_ref().map(Vec::as_slice));
    let gains = sets.each_ref().map(|set| reads::weigh(scales, set.iter().copied()));
    let [argument_loss, _, program_loss] =
        sets.each_ref().map(|set| reads::weigh(scales, set.iter().copied().map(Contrast::inverse)));

    let asides = [
        Aside {
            contrasts: &sets[1],
            scope: FORMS[1].0,
            sentence: "With max_constant_size it is up to {} faster",
        },
        Aside { contrasts: &sets[2], scope: FORMS[2].0, sentence: "At program scope it is up to {} faster" },
    ];

    let mut answer = match gains.iter().enumerate().find_map(|(form, gain)| Some((form, gain, gain.lead()?)))
    {
        Some((form, gain, lead)) => {
            let is_general = form == 0 && gain.holds_in_most() && argument_loss.lead().is_none();
            let (words, code) = FORMS[form];
            let largest = gain.strongest().map(|contrast| contrast.subject.size).max().unwrap_or(Bytes(0));
            let (advice, code) = match reads::restrict_does_as_well(facts, lead) {
                true => (
                    "Add restrict to the __global const pointer: it gains as much, with no size limit."
                        .into(),
                    RESTRICT_CODE,
                ),
                false => (format!("Declare such a table __constant {words}, up to {largest}."), code),
            };
            let only = if gains[0].is_ruled_out() {
                &format!("An argument gains under {}, but __constant is", bound(gains[0].bound))
            } else {
                "It is"
            };
            Answer {
                headline: format!("__constant {words} is up to {} faster", times(lead.times())),
                text: format!("{only} up to {} faster {words}{}.", times(lead.times()), circumstances(gain)),
                advice,
                code,
                ..Answer::found(if is_general { YesOrNo::Yes } else { YesOrNo::Depends }, lead)
            }
        }
        None => {
            let mut argument = gains[0].over_small(&asides);
            let either_way = argument.bound.max(argument_loss.bound);
            let is_same = either_way <= 1.0 + MARGIN;
            if is_same {
                argument.bound = either_way;
            }
            let no = Answer {
                headline: format!(
                    "A __constant argument gains under {} on __global const",
                    bound(argument.bound)
                ),
                text: match is_same {
                    true => format!("As an argument it is the same, within {}.", bound(either_way)),
                    false => format!("As an argument, any gain is under {}.", bound(argument.bound)),
                },
                advice: "Pass a table as __global const.".into(),
                code: PLAIN_CODE,
                marked: argument_loss.lead().or(program_loss.lead()).map(Contrast::inverse),
                ..Answer::default()
            };
            Answer::not_found(QUESTION.experiment, &argument, "a gain", no)?
        }
    };
    answer.except(&asides);
    if let Some(gain) = SmallLaunchGain::of_path(facts, CONSTANT) {
        let restrict = SmallLaunchGain::of_path(facts, GLOBAL_RESTRICT);
        let is_matched =
            restrict.is_some_and(|restrict| reads::is_about_as_much(restrict.times(), gain.times()));
        let rival = if is_matched { ", and so is restrict" } else { "" };
        answer.add_small_launch(&gain, "it", &format!(" if the loop also stores{rival}"));
    }
    let losses =
        [(&argument_loss, "A __constant argument"), (&program_loss, "A __constant array at program scope")];
    answer.say(losses.into_iter().find_map(|(loss, form)| {
        Some(format!("{form} is up to {} slower{}.", times(loss.lead()?.times()), circumstances(loss)))
    }));
    Some(Answer { contrasts: sets[0].clone(), ..answer })
}
