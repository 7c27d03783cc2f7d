//! What wider loads gain in a kernel whose work-items loop over a table.

use super::exceptions::Aside;
use super::weigh::{GAIN, Scales, Weighed};
use super::{Answer, YesOrNo};
use crate::analysis::facts::{Contrast, Facts};
use crate::present::words::{bound, times};
use base::stats::MARGIN;
use base::units::Bytes;
use model::case::{Case, Load, Pattern};
use model::path::GLOBAL_CONST;

/// A table above this size is taken to be read from memory, even where that is not certain.
const LARGEST_CACHED: Bytes = Bytes::mib(1);

const CODE: [&str; 5] = [
    "float x = table[i];",
    "float2 x = ((__global const float2 *)table)[i];",
    "float4 x = ((__global const float4 *)table)[i];",
    "float8 x = ((__global const float8 *)table)[i];",
    "float16 x = ((__global const float16 *)table)[i];",
];

pub fn answer(facts: &Facts) -> Option<Answer> {
    let is_plain = |case: Case| {
        Case {
            element: case.element,
            load: case.load,
            ..Case::read(GLOBAL_CONST, Pattern::Consecutive, case.size)
        } == case
    };
    let contrasts = facts.gains(|case| (is_plain(case) && case.load == Load::Pointer).then(|| case.width(1)));
    let vloads = facts.gains(|case| {
        (is_plain(case) && case.load == Load::Vload).then_some(Case { load: Load::Pointer, ..case })
    });
    let scales = Scales::new(GAIN, &[&contrasts, &vloads]);
    let (large, cached) = contrasts.iter().partition(|contrast| contrast.subject.size > LARGEST_CACHED);
    let [large, cached] = [large, cached].map(|set| scales.weigh(set).over_gaps());
    let losses = |gains: &[Contrast]| scales.weigh(gains.iter().copied().map(Contrast::inverse).collect());
    let (too_wide, vload_loss) = (losses(&contrasts), losses(&vloads));

    let vloads_over_words = facts.gains(|case| {
        (is_plain(case) && case.load == Load::Vload).then_some(Case { load: Load::Pointer, ..case.width(1) })
    });
    let asides = [Aside {
        contrasts: &vloads_over_words,
        scope: "with vloadN",
        sentence: "vloadN is up to {} faster than width 1",
    }];

    let in_cache = narrowest_of_best(&cached);
    let mut answer = match narrowest_of_best(&large).or(in_cache) {
        Some(best) => {
            let (width, gain) = (best.subject.element.width, times(best.times()));
            let is_general = best.subject.size > LARGEST_CACHED || large.tested.is_empty();
            let table = if best.subject.size > LARGEST_CACHED { "a large table" } else { "a cached table" };
            let other = match in_cache.filter(|_| best.subject.size > LARGEST_CACHED) {
                Some(other) => format!(
                    ", and width {} a cached one {} faster",
                    other.subject.element.width,
                    times(other.times())
                ),
                None if !is_general => format!("; on a large one, any gain is under {}", bound(large.bound)),
                None => String::new(),
            };
            Answer {
                headline: format!("In a loop, width {width} reads {table} {gain} faster than width 1"),
                text: format!("In a loop, width {width} reads {table} {gain} faster than width 1{other}."),
                advice: format!("In a loop, load {width} words at a time."),
                code: CODE.get(width.ilog2() as usize).copied().unwrap_or_default(),
                ..Answer::found(if is_general { YesOrNo::Yes } else { YesOrNo::Depends }, best)
            }
        }
        None => {
            let mut all = scales.weigh(contrasts.clone()).over_small(&asides).over_gaps();
            all.shown.clear();
            let fast_enough = too_wide.shown.iter().map(|loss| loss.subject.element.width).min();
            let loss = too_wide.lead().map(|worst| {
                format!(
                    ", and width {} is up to {} slower",
                    worst.subject.element.width,
                    times(worst.times())
                )
            });
            let no = Answer {
                headline: format!("In a loop, any gain over width 1 is under {}", bound(all.bound)),
                text: format!(
                    "In a loop, any gain over width 1 is under {}{}.",
                    bound(all.bound),
                    loss.unwrap_or_default()
                ),
                advice: match fast_enough {
                    None => "In a loop, use the width that suits your data.".into(),
                    Some(..=2) => "In a loop, load one word at a time.".into(),
                    Some(width) => format!("In a loop, load fewer than {width} words at a time."),
                },
                code: CODE[0],
                marked: too_wide.lead().or(vload_loss.lead()).map(Contrast::inverse),
                ..Answer::default()
            };
            Answer::not_found("width", &all, "a gain in a loop", no)?
        }
    };
    answer.except(&asides);
    match (vload_loss.lead(), scales.weigh(vloads).lead()) {
        (Some(loss), _) => {
            answer.advice +=
                &format!(" Load vectors through a pointer: vloadN is up to {} slower.", times(loss.times()))
        }
        (_, Some(gain)) => {
            answer.advice +=
                &format!(" Prefer vloadN to a vector pointer: it is up to {} faster.", times(gain.times()))
        }
        _ => {}
    }
    Some(Answer { contrasts, ..answer })
}

fn narrowest_of_best(gains: &Weighed) -> Option<Contrast> {
    let enough = gains.lead()?.times() / (1.0 + MARGIN);
    gains
        .shown
        .iter()
        .copied()
        .filter(|gain| gain.times() >= enough)
        .min_by_key(|gain| gain.subject.element.width)
}
