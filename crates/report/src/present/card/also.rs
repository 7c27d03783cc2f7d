//! What the card says beside its six answers: the other effects worth acting on.

use super::reads;
use super::weigh::{CONFLICT, GAIN, Scales, Weighed};
use crate::analysis::facts::{Contrast, Facts};
use crate::present::details::banks;
use crate::present::words::times;
use base::text::count;
use base::units::Bytes;
use itertools::Itertools;
use model::case::{Case, Operation, Pattern};
use model::path::{GLOBAL, GLOBAL_CONST, IMAGE, LOCAL};

/// A lookup table's place comes first, since every reader has one. The others go by the size of their effect.
pub fn advice(facts: &Facts) -> Vec<String> {
    let effects =
        [local_banks(facts), wide_stores(facts), atomics(facts)].into_iter().flatten().chain(tiles(facts));
    let effects = effects.sorted_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, advice)| advice);
    lookups(facts).into_iter().chain(effects).collect()
}

fn worst(costs: Vec<Contrast>) -> Option<Contrast> {
    Scales::new(CONFLICT, &[&costs]).weigh(costs).lead()
}

fn lookups(facts: &Facts) -> Option<String> {
    let is_lookup =
        |gain: &Contrast| gain.subject.pattern == Pattern::Random && gain.subject.size <= Bytes::mib(1);
    let sets =
        [LOCAL, IMAGE].map(|path| reads::gains(facts, path).into_iter().filter(is_lookup).collect_vec());
    let scales = Scales::new(GAIN, &[&sets[0], &sets[1]]);
    let [local, image] = sets.map(|set| reads::weigh(scales, set));
    let winner = [(&local, ("Stage", "in __local")), (&image, ("Pass", "as an image"))]
        .into_iter()
        .filter_map(|(gain, advice)| {
            Some((gain.lead()?.times(), gain.shown.iter().map(|each| each.subject.size).max()?, advice))
        })
        .max_by(|a, b| a.0.total_cmp(&b.0));
    match winner {
        Some((gain, size, (verb, place))) => Some(format!(
            "{verb} a table of up to {size} {place} if it is read at random (up to {}).",
            times(gain)
        )),
        None => {
            let largest = |gains: &Weighed| gains.tested.iter().map(|gain| gain.subject.size).max();
            let places = [(&local, "__local"), (&image, "an image")];
            let ruled_out = places.iter().filter(|(gains, _)| gains.is_ruled_out());
            let size = ruled_out.clone().filter_map(|(gains, _)| largest(gains)).min()?;
            let names = ruled_out.map(|(_, name)| name).join(" or ");
            Some(format!("A lookup table of up to {size} gains nothing from {names}."))
        }
    }
}

fn local_banks(facts: &Facts) -> Option<(f64, String)> {
    let costs = facts.costs(|case| {
        let is_chosen =
            case.path == LOCAL && matches!(case.pattern, Pattern::Stride(words) if words.is_power_of_two());
        is_chosen.then_some(Case { pattern: Pattern::Stride(1), ..case })
    });
    let worst = worst(costs)?;
    let Pattern::Stride(words) = worst.subject.pattern else { return None };
    let gain = facts.speedup(Case { pattern: Pattern::Stride(words + 1), ..worst.subject }, worst.subject)?;
    let banks = banks::count(facts).map(|banks| format!("{banks} banks; ")).unwrap_or_default();
    (gain.low > 1.5).then(|| {
        (gain.median, format!("Pad __local rows by one word ({banks}up to {}).", times(gain.median)))
    })
}

fn wide_stores(facts: &Facts) -> Option<(f64, String)> {
    let costs = facts.costs(|case| {
        (case.operation == Operation::Write && case.pattern == Pattern::Consecutive).then(|| case.width(1))
    });
    let losses = Scales::new(CONFLICT, &[&costs]).weigh(costs);
    let (worst, width) =
        (losses.lead()?.times(), losses.shown.iter().map(|loss| loss.subject.element.width).min()?);
    let widest_fast =
        losses.tested.iter().map(|cost| cost.subject.element.width).filter(|&each| each < width).max();
    Some((
        worst,
        format!(
            "Store no wider than {} (up to {}).",
            count(widest_fast.unwrap_or(1) as usize, "word"),
            times(worst)
        ),
    ))
}

fn atomics(facts: &Facts) -> Option<(f64, String)> {
    let gain = worst(facts.gains(|case| {
        (case.operation.is_atomic() && case.path == LOCAL).then_some(Case { path: GLOBAL, ..case })
    }))?;
    Some((
        gain.times(),
        format!("Combine atomics on few addresses in __local first (up to {}).", times(gain.times())),
    ))
}

/// Names the path that beats a buffer in its best work-group shape, for transposes and for neighbourhoods.
fn tiles(facts: &Facts) -> impl Iterator<Item = (f64, String)> {
    [true, false].into_iter().filter_map(|transposes| {
        let gains = facts.gains(|case| {
            let is_chosen = case.pattern.is_2d()
                && (case.pattern == Pattern::Transpose) == transposes
                && case.path != GLOBAL_CONST;
            let buffers = facts.cases().filter(|&other| {
                is_chosen && other == Case { path: GLOBAL_CONST, group: other.group, ..case }
            });
            buffers
                .filter_map(|other| Some((other, facts.gb_per_s(other)?.median)))
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .map(|(best, _)| best)
        });
        let best = Scales::new(GAIN, &[&gains]).weigh(gains).lead()?;
        let doing =
            if transposes { "Transpose".into() } else { format!("Read {}", best.subject.pattern.in_words()) };
        Some((
            best.times(),
            format!(
                "{doing} through {}, in {} groups ({}).",
                best.subject.path.words_for(true),
                best.subject.group?,
                times(best.times())
            ),
        ))
    })
}
