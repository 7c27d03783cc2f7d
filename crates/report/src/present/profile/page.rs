//! The page that `profile --out` writes.

use super::answer::{self, answer};
use super::{cures, notes, text, words};
use crate::present::document::{Block, SourceLine};
use crate::present::html;
use crate::present::picture::Picture;
use anyhow::Result;
use base::text::{TextTable, one_line, printable, sentence_case};
use itertools::Itertools;
use model::profile::{Place, Profile, ProfiledAccess};
use std::collections::BTreeMap;

/// A longer file is cut down to the lines around its accesses.
const LONGEST_WHOLE_FILE: usize = 200;
const CONTEXT_LINES: usize = 8;
/// How dark a problem is whose cost is not known.
const UNTIMED_SHADE: f64 = 0.4;

pub fn html(profile: &Profile) -> Result<String> {
    let mut blocks = vec![Block::text(&answer(profile))];
    blocks.extend(Block::list(answer::other_causes(profile).into_iter().map(|cause| (cause, Vec::new()))));
    blocks.push(Block::text(&answer::bound(profile)));
    blocks.extend(notes::warnings(profile).iter().map(|warning| Block::warning(warning)));
    for (at, diagnosis) in profile.diagnoses.iter().enumerate() {
        let Some((access, counts)) = profile.accesses_of(at).find_map(|each| Some((each, each.counts()?)))
        else {
            continue;
        };
        let line = sentence_case(&words::line(profile, &access.whereabouts));
        blocks.push(Block::heading(&anchor(at), &format!("{}: {}", diagnosis.variable, diagnosis.problem)));
        blocks.push(Block::text(&format!(
            "{line} {}. {} {}",
            words::fault(profile, diagnosis, access),
            answer::gain(profile, diagnosis),
            cures::of_access(profile, diagnosis, access)
        )));
        blocks.push(Block::Lanes(Picture::of(diagnosis.problem, access.space, counts, &profile.gpu)));
    }
    blocks.push(Block::heading("source", "Source"));
    blocks.push(Block::text(match profile.is_for_this_device() {
        true => "The darker a line, the more of the kernel's time its cure would save.",
        false => "The darker a line, the more of the counted memory traffic its problem has.",
    }));
    blocks.extend(source(profile));
    let rows = profile.accesses.iter().map(|access| text::cells(profile, access, 60)).unique();
    blocks.push(Block::heading("accesses", "Every access"));
    blocks.push(Block::table(&TextTable::new(text::HEADER, rows)));
    let not_covered = notes::not_covered(profile, usize::MAX).into_iter();
    blocks.extend(Block::list(not_covered.map(|item| (format!("Not followed: {item}"), Vec::new()))));
    blocks.push(Block::text(&notes::method(profile)));
    html::render(&format!("Profile of {}", one_line(&profile.kernel)), &blocks)
}

fn anchor(diagnosis: usize) -> String {
    format!("problem-{}", diagnosis + 1)
}

fn shade(profile: &Profile, access: &ProfiledAccess) -> f64 {
    let Some(diagnosis) = access.diagnosis.map(|at| &profile.diagnoses[at]) else { return 0.0 };
    let share_of = |total: f64| access.transactions() / total.max(1.0);
    let own = profile.accesses.iter().filter(|other| other.diagnosis == access.diagnosis);
    match &diagnosis.cost {
        _ if !profile.is_for_this_device() => {
            share_of(profile.accesses.iter().map(ProfiledAccess::transactions).sum())
        }
        Ok(_) if diagnosis.is_harmless() => 0.0,
        Ok(cost) => (1.0 - 1.0 / cost.largest()) * share_of(own.map(ProfiledAccess::transactions).sum()),
        Err(_) => UNTIMED_SHADE,
    }
}

fn source(profile: &Profile) -> Vec<Block> {
    let places = profile.accesses.iter().flat_map(|access| {
        [access.whereabouts.place, access.whereabouts.kernel_place()]
            .into_iter()
            .dedup()
            .map(move |place| (place, access))
    });
    let by_place: BTreeMap<Place, Vec<&ProfiledAccess>> = places.into_group_map().into_iter().collect();
    let files = by_place.keys().map(|place| place.file).chain([0]).sorted().dedup();
    let block = |file: usize| {
        let (name, code) = &profile.files[file];
        let code = if code.contains('\n') { code.clone() } else { code.replace('\r', "\n") };
        let is_short = code.lines().count() <= LONGEST_WHOLE_FILE;
        let is_shown = |line: usize| {
            let near = Place { file, line: line.saturating_sub(CONTEXT_LINES) }..=Place {
                file,
                line: line + CONTEXT_LINES,
            };
            is_short || by_place.range(near).next().is_some()
        };
        let lines = (1..).zip(code.lines()).filter(|&(line, _)| is_shown(line)).map(|(line, text)| {
            let accesses = by_place.get(&Place { file, line }).map_or(&[][..], Vec::as_slice);
            let worst = accesses.iter().find_map(|access| Some((access, access.diagnosis?)));
            SourceLine {
                number: line,
                text: printable(text),
                follows_gap: !is_shown(line - 1),
                shade: accesses.iter().map(|access| shade(profile, access)).sum::<f64>().min(1.0),
                note: worst.map(|(access, at)| match profile.diagnoses[at].problem {
                    problem if profile.is_for_this_device() => {
                        (anchor(at), format!("{problem}: {}", words::gain(profile, access)))
                    }
                    problem => (anchor(at), problem.to_string()),
                }),
            }
        });
        Block::Source { file: one_line(name), lines: lines.collect() }
    };
    files.map(block).collect()
}
