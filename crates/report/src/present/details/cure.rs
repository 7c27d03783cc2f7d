//! Says whether there is a conflict, and names the cheapest cure that works.

use super::{Statement, Summary, effect};
use crate::analysis::findings::{Evidence, Finding};
use crate::present::words::faster_or_slower;
use base::stats::Verdict;
use base::text::sentence_case;
use model::results::CURE_MARGIN;

/// The first finding is the conflict, and must have figures.
pub fn statement<'a>(evidence: &Evidence<'a>, findings: &[Finding<'a>], code: &'a [String]) -> Statement<'a> {
    let (conflict, cures) = (findings[0], &findings[1..]);
    let mut statement = effect::statement(evidence, &[conflict]);
    let penalty =
        conflict.speedup.filter(|_| conflict.verdict == Verdict::Slower).map(|speedup| speedup.distance());
    let winner = evidence.winner(cures, CURE_MARGIN);
    let chosen = winner.and_then(|at| Some((cures[at].condition, cures[at].speedup?.median)));
    let (summary, advice) = match (penalty, chosen) {
        // A cure works if it leaves little of a large penalty, and wins back half of a small one.
        (Some(penalty), Some((cure, gain)))
            if gain >= (penalty / (1.0 + CURE_MARGIN)).max(penalty.sqrt()) =>
        {
            (
                format!("cure by {cure}"),
                format!("The cheapest cure is {cure}, which is {}.", faster_or_slower(gain)),
            )
        }
        (Some(_), Some((cure, gain))) => (
            format!("ease by {cure}"),
            format!("Nothing cures it, but {cure} is {}.", faster_or_slower(gain)),
        ),
        (Some(_), None) => ("no cure".into(), "No cure is shown to help.".into()),
        // Both sides may suffer from something that the cure removes, such as a conflict among a wave's lanes.
        (None, Some((cure, gain))) => {
            (format!("gain by {cure}"), format!("{cure} is {} all the same.", faster_or_slower(gain)))
        }
        (None, None) => return statement,
    };
    statement.say(sentence_case(&advice));
    let others = cures.iter().enumerate().filter(|&(at, cure)| {
        Some(at) != winner && matches!(cure.verdict, Verdict::Faster | Verdict::Slower)
    });
    Statement {
        summary: Summary::Found(summary),
        code: winner.and_then(|position| code.get(position)).map(String::as_str),
        others: others
            .filter_map(|(_, cure)| {
                Some(format!("{}: {}", faster_or_slower(cure.speedup?.median), cure.condition))
            })
            .collect(),
        ..statement
    }
}
