//! Says whether there is a conflict, and names the cheapest cure that works.

use super::effect::{Measured, Tally, difference};
use super::{Gist, Statement};
use crate::findings::{Evidence, Finding};
use crate::stats::Verdict;
use crate::units::ratio;

pub fn statement<'a>(evidence: &Evidence<'a>, findings: &[Finding<'a>], code: &'a [String]) -> Statement<'a> {
    let (conflict, cures) = (findings[0], &findings[1..]);
    let Some(speedup) = conflict.speedup else {
        return Statement::not_measured(&evidence.why_not_measured(conflict.pair));
    };
    let table = evidence.outline.cases[conflict.pair.subject].table();
    if conflict.verdict != Verdict::Slower {
        // Whatever the noise, an interval that allows no loss leaves nothing to cure.
        let harmless = conflict.verdict != Verdict::Unclear || speedup.rules_out_a_loss();
        let (gist, words) = if harmless {
            (Gist::NoDifference, "nothing to cure")
        } else {
            (Gist::Unclear, "unclear whether it conflicts")
        };
        let short = format!("{words} ({}x)", ratio(speedup.median));
        return Statement::new(
            gist,
            short,
            format!("{words}, {speedup} in a table of {table}"),
            Some(conflict),
        );
    }

    let penalty = speedup.distance();
    // A cure works if it leaves little of a large penalty, and wins back half of a small one.
    let works = |(_, gain): &Measured| gain.median >= (penalty / 1.25).max(penalty.sqrt());
    let helpful = Tally::of(cures).faster;
    let position = |(cure, _): &Measured| cures.iter().position(|each| each.condition == cure.condition);
    let cheapest = helpful.iter().filter(|cure| works(cure)).min_by_key(|cure| position(cure));
    let chosen = cheapest.or(helpful.first());
    let (gist, advice) = match chosen {
        Some((cure, gain)) if cheapest.is_some() => (
            format!("cure by {}", cure.condition),
            format!("the cheapest cure is {}, {}", cure.condition, difference(*gain)),
        ),
        Some((cure, gain)) => (
            format!("ease by {}", cure.condition),
            format!("nothing cures it, but {} is {}", cure.condition, difference(*gain)),
        ),
        None => ("no cure".into(), "no cure is shown to help".into()),
    };
    let short = format!("{}x slower, {gist}", ratio(penalty));
    let text = format!("{} in a table of {table}; {advice}", difference(speedup));
    let code = chosen.and_then(position).and_then(|position| code.get(position)).map(String::as_str);
    Statement { code, ..Statement::new(Gist::Found(gist), short, text, Some(conflict)) }
}
