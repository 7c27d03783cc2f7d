//! Says whether there is a conflict, and names the cheapest cure that works.

use super::effect::difference;
use super::{Statement, Summary};
use crate::analysis::findings::{Evidence, Finding};
use crate::base::stats::{Estimate, Verdict};
use crate::base::units::ratio;
use crate::model::results::CURE_MARGIN;

pub fn statement<'a>(evidence: &Evidence<'a>, findings: &[Finding<'a>], code: &'a [String]) -> Statement<'a> {
    let (conflict, cures) = (findings[0], &findings[1..]);
    let Some(speedup) = conflict.speedup else {
        return Statement::not_measured(&evidence.why_not_measured(conflict.pair));
    };
    let table = evidence.outline.cases[conflict.pair.subject].table();
    if conflict.verdict != Verdict::Slower {
        // Whatever the noise, an interval that allows no loss leaves nothing to cure.
        let harmless = conflict.verdict != Verdict::Unclear || speedup.rules_out_a_loss();
        let (summary, words) = if harmless {
            (Summary::NoDifference, "nothing to cure")
        } else {
            (Summary::Unclear, "unclear whether it conflicts")
        };
        let short = format!("{words} ({}x)", ratio(speedup.median));
        return Statement::new(
            summary,
            short,
            format!("{words}, {speedup} in a table of {table}"),
            Some(conflict),
        );
    }

    let penalty = speedup.distance();
    // A cure works if it leaves little of a large penalty, and wins back half of a small one.
    let works = |gain: Estimate| gain.median >= (penalty / (1.0 + CURE_MARGIN)).max(penalty.sqrt());
    let winner = evidence.winner(cures, CURE_MARGIN);
    let chosen = winner.and_then(|at| Some((cures[at], cures[at].speedup?)));
    let (summary, advice) = match chosen {
        Some((cure, gain)) if works(gain) => (
            format!("cure by {}", cure.condition),
            format!("the cheapest cure is {}, {}", cure.condition, difference(gain)),
        ),
        Some((cure, gain)) => (
            format!("ease by {}", cure.condition),
            format!("nothing cures it, but {} is {}", cure.condition, difference(gain)),
        ),
        None => ("no cure".into(), "no cure is shown to help".into()),
    };
    let short = format!("{}x slower, {summary}", ratio(penalty));
    let text = format!("{} in a table of {table}; {advice}", difference(speedup));
    let code = winner.and_then(|position| code.get(position)).map(String::as_str);
    Statement { code, ..Statement::new(Summary::Found(summary), short, text, Some(conflict)) }
}
