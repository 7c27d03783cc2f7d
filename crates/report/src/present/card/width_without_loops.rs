//! What wider elements gain in a kernel that reads and stores one for each work-item.

use super::exceptions::Aside;
use super::weigh::{GAIN, Scales};
use super::{Answer, YesOrNo};
use crate::analysis::facts::{Contrast, Facts};
use crate::analysis::launches::{Launches, is_launch};
use crate::present::words::{bound, times};
use base::stats::MARGIN;
use base::units::whole;
use itertools::Itertools;
use model::case::USUAL_GROUP_SIZE;

/// In smaller groups, any kernel gains from fewer work-items, and is better cured by larger groups.
const SMALLEST_USUAL_GROUP: u32 = 64;

const LEAD_IN: &str = "With one element for each work-item";

fn code(element_bytes: u64) -> &'static str {
    match element_bytes {
        ..=4 => "// a and b point to float.\nsize_t i = get_global_id(0);\nb[i] = a[i] + 1;",
        5..=8 => {
            "// a and b point to float2. Launch half as many work-items.\nsize_t i = get_global_id(0);\nb[i] = a[i] + 1;"
        }
        _ => {
            "// a and b point to float4. Launch a quarter as many work-items.\nsize_t i = get_global_id(0);\nb[i] = a[i] + 1;"
        }
    }
}

fn group_size(contrast: &Contrast) -> u32 {
    contrast.subject.group_size.unwrap_or_default()
}

pub fn answer(facts: &Facts) -> Option<Answer> {
    let launches = Launches::of(facts)?;
    let all = facts.gains(|case| (is_launch(case) && case.size == launches.case.size).then(|| case.width(1)));
    let smallest = all.iter().map(group_size).max()?.min(SMALLEST_USUAL_GROUP);
    let usual = all.iter().map(group_size).min_by_key(|size| size.abs_diff(USUAL_GROUP_SIZE))?;
    let (wider, narrower): (Vec<Contrast>, Vec<Contrast>) = all
        .iter()
        .filter(|gain| group_size(gain) >= smallest)
        .partition(|gain| gain.subject.element.bytes() > 4);
    let gains =
        Scales::new(GAIN, &[&wider]).weigh_pooled(wider.clone(), |gain| gain.subject.element).over_gaps();
    let narrow_costs =
        narrower.into_iter().filter(|gain| group_size(gain) == usual).map(Contrast::swapped).collect_vec();

    let advice = launches.advice();
    let code = if launches.is_enough() { code(launches.element_bytes) } else { "" };
    let Some(largest) = gains.lead() else {
        let no = Answer {
            headline: format!("{LEAD_IN}, more than 4 B gains under {}", bound(gains.bound)),
            text: format!("{LEAD_IN}, any gain over 4 B is under {}.", bound(gains.bound)),
            advice,
            code,
            ..Answer::default()
        };
        let mut answer = Answer::not_found("groups", &gains, "a gain with no loop", no)?;
        answer.except(&[Aside {
            contrasts: &narrow_costs,
            scope: "than narrower elements",
            sentence: "Narrower elements are up to {} slower",
        }]);
        return Some(Answer { contrasts: wider, ..answer });
    };

    let in_usual_groups = gains.shown.iter().filter(|gain| group_size(gain) == usual).collect_vec();
    let enough = in_usual_groups.first().map_or(0.0, |best| best.times() / (1.0 + MARGIN));
    let near_best = in_usual_groups.into_iter().filter(|gain| gain.times() >= enough);
    let lead = near_best.min_by_key(|gain| gain.subject.element.bytes()).copied().unwrap_or(largest);
    let in_groups = |gain: &Contrast| format!("in groups of {}", whole(group_size(gain).into()));
    let headline = format!(
        "{LEAD_IN}, {} B is {} faster than 4 B {}",
        lead.subject.element.bytes(),
        times(lead.times()),
        in_groups(&lead)
    );
    let most = (largest.times() > lead.times() * GAIN.in_some).then(|| {
        let element = match largest.subject.element == lead.subject.element {
            true => String::new(),
            false => format!("{} B is ", largest.subject.element.bytes()),
        };
        format!(", and {element}{} faster {}", times(largest.times()), in_groups(&largest))
    });
    let verdict = if gains.holds_in_most() { YesOrNo::Yes } else { YesOrNo::Depends };
    Some(Answer {
        text: format!("{headline}{}.", most.unwrap_or_default()),
        headline,
        advice,
        code,
        contrasts: wider,
        ..Answer::found(verdict, lead)
    })
}
