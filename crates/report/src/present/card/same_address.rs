//! One address can be shared by the lanes of a wave, by the work-groups, or by both. Each is timed against
//! the same loads with an address each.

use super::cures::{self, Cure};
use super::exceptions::Aside;
use super::reads::{PLAIN_CODE, RESTRICT_CODE};
use super::weigh::{CONFLICT, Scales, Weighed};
use super::{Answer, Measured, Question, YesOrNo};
use crate::analysis::facts::{Contrast, Facts};
use crate::present::words::{bound, times};
use base::text::{list, sentence_case};
use itertools::Itertools;
use model::case::{Case, Load, Pattern, Sharing};
use model::path::*;
use model::snippets;

pub const QUESTION: Question = Question {
    id: "same-address-conflicts",
    text: "Do reads of one address conflict?",
    experiment: "same-address",
    measured: Measured::Slowdown,
    answer,
};

/// The paths that people write unless they have a reason not to.
const ORDINARY: [&Path; 3] = [GLOBAL, GLOBAL_INFERRED, GLOBAL_CONST];

/// Declarations that may escape a conflict, by how little they change. The last two come after every other cure.
const DECLARATIONS: [(&Path, &str, &str); 8] = [
    (GLOBAL_CONST, "Declare the pointer __global const", PLAIN_CODE),
    (GLOBAL_RESTRICT, "Declare the pointer const and restrict", RESTRICT_CODE),
    (READ_ONLY, "Create the buffer with CL_MEM_READ_ONLY", "clCreateBuffer(context, CL_MEM_READ_ONLY, ...)"),
    (CONSTANT, "Pass the table as __constant", snippets::AS_CONSTANT),
    (CONSTANT_SIZED, "Pass the table as __constant with max_constant_size", CONSTANT_SIZED.declaration),
    (
        READ_ONLY_COPY,
        "Copy the table to a CL_MEM_READ_ONLY buffer",
        "clEnqueueCopyBuffer(queue, table, read_only, ...)",
    ),
    (IMAGE, "Read the table as an image", snippets::AS_IMAGE),
    (LOCAL, "Stage the table in __local", LOCAL.declaration),
];

fn is_among_lanes(case: Case) -> bool {
    matches!(case.pattern, Pattern::Distinct(_))
}

/// The slowdown of every case that reads one address, against the case that shares least.
fn costs(facts: &Facts) -> Vec<Contrast> {
    facts.costs(|one| match one.pattern {
        Pattern::Distinct(1) => {
            let alike = facts.cases().filter(|&case| Case { pattern: one.pattern, ..case } == one);
            let addresses = alike.filter_map(|case| {
                if let Pattern::Distinct(count) = case.pattern { Some(count) } else { None }
            });
            Some(Case { pattern: Pattern::Distinct(addresses.max()?), ..one })
        }
        Pattern::Hot(Sharing::Hidden | Sharing::Provable) if one.hot_addresses() == 1 => {
            facts.cases().filter(|&case| Case { size: one.size, ..case } == one).max_by_key(|case| case.size)
        }
        _ => None,
    })
}

fn answer(facts: &Facts) -> Option<Answer> {
    let contrasts = costs(facts);
    let scales = Scales::new(CONFLICT, &[&contrasts]);
    let on = |is_chosen: &dyn Fn(&Path) -> bool| {
        let chosen = contrasts.iter().copied().filter(|contrast| is_chosen(contrast.subject.path));
        scales.weigh_pooled(chosen.collect(), |contrast| is_among_lanes(contrast.subject))
    };
    let by_path: Vec<(&'static Path, Weighed)> =
        PATHS.iter().map(|&path| (path, on(&|each| each == path))).collect();
    let ordinary = on(&|path| ORDINARY.contains(&path));
    let unusual = by_path.iter().map(|(_, weighed)| weighed).filter(|weighed| weighed.lead().is_some());
    let conflict = [&ordinary]
        .into_iter()
        .find(|weighed| weighed.lead().is_some())
        .or_else(|| unusual.max_by(|a, b| a.shown[0].times().total_cmp(&b.shown[0].times())));
    let others =
        contrasts.iter().copied().filter(|each| !ORDINARY.contains(&each.subject.path)).collect_vec();
    let asides = [Aside {
        contrasts: &others,
        scope: "on other paths",
        sentence: "On other paths it is up to {} slower",
    }];
    let mut answer = match conflict {
        Some(conflict) => found(facts, conflict, &by_path),
        None if ordinary.tested.iter().map(|contrast| is_among_lanes(contrast.subject)).all_equal() => {
            return None;
        }
        None => {
            let ordinary = ordinary.over_small(&asides);
            let no = Answer {
                headline: format!(
                    "Reads of one address cost under {} more than reads of many",
                    bound(ordinary.bound)
                ),
                text: format!(
                    "Whether neighbouring work-items or all work-groups share it, any cost through __global is under {}.",
                    bound(ordinary.bound)
                ),
                advice: "Read shared values straight from the table.".into(),
                code: "// Every work-item may read the same entry.\nfloat weight = table[k];",
                ..Answer::default()
            };
            Answer::not_found(QUESTION.experiment, &ordinary, "a conflict", no)?
        }
    };
    answer.except(&asides);
    Some(Answer { contrasts, ..answer })
}

fn found(facts: &Facts, conflict: &Weighed, by_path: &[(&'static Path, Weighed)]) -> Answer {
    let lead = conflict.shown[0];
    let is_ordinary = ORDINARY.contains(&lead.subject.path);
    let [lanes, groups] = [true, false].map(|among_lanes| {
        conflict
            .shown
            .iter()
            .find(|contrast| is_among_lanes(contrast.subject) == among_lanes)
            .map(|worst| times(worst.times()))
    });
    let cost = match (lanes, groups) {
        (Some(lanes), Some(groups)) => format!(
            "one address is {lanes} slower when neighbouring work-items share it, and {groups} when work-groups do"
        ),
        (Some(lanes), None) => format!("one address is {lanes} slower when neighbouring work-items share it"),
        (_, groups) => {
            format!("one address is {} slower when all work-groups share it", groups.unwrap_or_default())
        }
    };

    // A path escapes only if it was timed in the same way as the conflict, and is shown to suffer far less.
    let escapes = |weighed: &Weighed| {
        let is_timed = weighed
            .tested
            .iter()
            .any(|contrast| is_among_lanes(contrast.subject) == is_among_lanes(lead.subject));
        is_timed
            && weighed.lead().is_none()
            && weighed.bound < lead.times().sqrt().max(CONFLICT.loosest_bound)
    };
    let paths = |test: &dyn Fn(&Weighed) -> bool| {
        by_path.iter().filter(|(_, weighed)| test(weighed)).map(|&(path, _)| path).collect_vec()
    };
    let (suffering, escaping) = (paths(&|weighed| weighed.lead().is_some()), paths(&escapes));
    let names = |paths: &[&Path]| list(&paths.iter().map(|path| path.keyword).unique().collect_vec());
    let ordinary_escape = [GLOBAL, GLOBAL_CONST].iter().all(|path| escaping.contains(path));
    let through = match suffering.iter().filter(|path| ORDINARY.contains(path)).collect_vec()[..] {
        _ if !is_ordinary => {
            let shown =
                by_path.iter().flat_map(|(_, weighed)| &weighed.shown).map(|contrast| contrast.subject);
            let keywords =
                shown.map(|case| if case.load == Load::Atomic { "atomic loads" } else { case.path.keyword });
            let only = if ordinary_escape { "only " } else { "" };
            format!("{only}through {}", list(&keywords.unique().collect_vec()))
        }
        [&GLOBAL] => "through a pointer that the kernel also stores to".into(),
        _ => "through an ordinary __global pointer".into(),
    };
    let escape = match escaping.len() {
        0 => "No path is shown to escape it.".into(),
        _ if !is_ordinary && ordinary_escape => "Ordinary pointers escape it.".into(),
        _ => format!("These escape it: {}.", names(&escaping)),
    };
    let cures = cures(facts, conflict, &escaping);
    let no_cure = match cures.is_empty() {
        true => "No cure was timed. Run `clmembench run same-address remedies` to find one.",
        false => "No cure that was timed helps. Try reading such a value once, into a variable.",
    };
    let (advice, code) = cures::cheapest(&cures, lead.times()).unwrap_or((no_cure.into(), ""));
    Answer {
        headline: format!("One address is up to {} slower, {through}", times(lead.times())),
        text: format!("{}, {cost}. {escape}", sentence_case(&through)),
        advice,
        code,
        ..Answer::found(if is_ordinary { YesOrNo::Yes } else { YesOrNo::Depends }, lead)
    }
}

fn cures(facts: &Facts, conflict: &Weighed, escaping: &[&Path]) -> Vec<Cure> {
    let lead = conflict.shown[0];
    let declare = |&(path, advice, code): &(&'static Path, &'static str, &'static str)| {
        // The size is left out, since `volatile` lanes are timed in a table of their own.
        let cured = facts
            .cases()
            .find(|&case| Case { size: case.size, path, load: Load::Pointer, ..lead.subject } == case)?;
        let drops_volatile = path == GLOBAL_CONST && lead.subject.path == GLOBAL_VOLATILE;
        let advice = if drops_volatile { "Drop volatile from a table that is only read" } else { advice };
        escaping.contains(&path).then_some(Cure {
            advice,
            code,
            gain: facts.speedup(cured, lead.subject)?.median,
        })
    };
    let share = |sharing, advice, code| {
        let cured = facts.cases().filter(|case| case.pattern == Pattern::Hot(sharing));
        let cured = cured.min_by_key(|case| case.path != lead.subject.path)?;
        let gain = facts.speedup(cured, Case { pattern: Pattern::Hot(Sharing::Provable), ..cured })?.median;
        Some(Cure { advice, code, gain })
    };
    let replicate = Cure {
        advice: "Give each work-group its own copy of the table",
        code: snippets::REPLICATE,
        gain: lead.times(),
    };
    let (cheap, dear) = DECLARATIONS.split_at(6);
    let changes_to_code = [
        share(
            Sharing::Broadcast,
            "Let one work-item load it, and pass it on with sub_group_broadcast",
            snippets::BROADCAST,
        ),
        share(
            Sharing::ThroughLocal,
            "Let one work-item load it, and share it through __local",
            snippets::SHARE,
        ),
        Some(replicate).filter(|_| !conflict.shown.iter().any(|contrast| is_among_lanes(contrast.subject))),
    ];
    cheap.iter().map(declare).chain(changes_to_code).chain(dear.iter().map(declare)).flatten().collect()
}
