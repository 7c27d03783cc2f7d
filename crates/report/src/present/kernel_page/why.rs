//! Why a launch takes as long as it does, with the lines that it is about.

use super::{KernelPage, Listing, list};
use crate::present::document::Block;
use crate::present::picture::Picture;
use crate::present::profile::{answer, notes, text, words};
use crate::present::tuning::change;
use base::platform::shell_word;
use base::text::{TextTable, sentence_case};
use itertools::{Itertools, chain};
use model::profile::{Cause, Place, Problem, Profile};
use std::collections::HashSet;

const CODE_COLUMNS: usize = 60;

pub fn blocks(page: &KernelPage, listing: &Listing) -> Vec<Block> {
    let mut blocks = vec![Block::heading("why", "Why it takes that long")];
    let Some(profile) = page.profile else { return chain(blocks, without_profile(page)).collect() };
    let causes = profile.causes();
    blocks.extend(causes.is_empty().then(|| Block::text(&answer::why(profile))));
    let mut shown = HashSet::new();
    for cause in causes {
        blocks.push(Block::text(&answer::cause(profile, cause)));
        let places = places(cause).into_iter().filter(|&place| shown.insert(place)).collect_vec();
        blocks.extend(listing.excerpt(&places));
        // One request does not show what a loop or a group does again and again.
        if let Cause::Access(diagnosis, access) = cause
            && !matches!(diagnosis.problem, Problem::Repeated | Problem::Reloaded)
        {
            let picture = access
                .counts()
                .map(|counts| Picture::of(diagnosis.problem, access.space, counts, &profile.gpu));
            blocks.extend(picture.map(Block::Lanes));
        }
    }
    blocks.extend(list(harmless(profile)));
    blocks.extend(notes::warnings(profile).iter().map(|warning| Block::warning(warning)));
    blocks
}

/// The line itself, the call that leads to it, and the definition of its macro.
pub fn places(cause: Cause) -> Vec<Place> {
    let Cause::Access(_, access) = cause else { return Vec::from_iter(cause.place()) };
    let whereabouts = &access.whereabouts;
    chain([whereabouts.place, whereabouts.kernel_place()], whereabouts.in_macro.iter().filter_map(|it| it.1))
        .collect()
}

fn harmless(profile: &Profile) -> Vec<String> {
    let all = profile
        .diagnoses
        .iter()
        .enumerate()
        .filter(|(_, each)| profile.is_for_this_device() && each.is_harmless());
    let told = all.filter_map(|(at, diagnosis)| {
        let access = profile.accesses_of(at).next()?;
        let line = sentence_case(&words::line(profile, &access.whereabouts));
        Some(format!("{line} {}. That costs nothing here.", words::fault(profile, diagnosis, access)))
    });
    told.collect()
}

fn without_profile(page: &KernelPage) -> Vec<Block> {
    let winners = page.tuning.iter().flat_map(|tuning| tuning.winners());
    let reasons = winners
        .flat_map(|(_, confirmation)| change::contributions(confirmation))
        .unique_by(|step| step.why)
        .map(|step| format!("{}. {}", step.words, step.why));
    let failure = page.in_capture.and_then(|it| it.kernel.profiled.as_ref()?.result.as_ref().err());
    let why =
        failure.map_or("It was not profiled.".into(), |error| format!("It could not be profiled: {error}."));
    let command =
        format!("clmembench profile {}", shell_word(&page.folder.join("launch.json").to_string_lossy()));
    let next = failure
        .is_none()
        .then(|| [Block::text(&format!("{why} To see which line is slow:")), Block::command(&command)]);
    chain(list(reasons), next.map_or_else(|| vec![Block::text(&why)], Vec::from)).collect()
}

pub fn accesses(profile: &Profile) -> Block {
    let rows = profile.accesses.iter().map(|access| {
        let mut cells = text::cells(profile, access, CODE_COLUMNS);
        cells[0] = words::line(profile, &access.whereabouts);
        cells
    });
    Block::table(&TextTable::new(text::HEADER, rows.unique()))
}
