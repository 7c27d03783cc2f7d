//! The source on a page, each line shaded by what it costs.

use crate::present::document::{Block, SourceLine};
use crate::present::line_links::{self, lines_of};
use crate::present::profile::words;
use base::text::{one_line, printable};
use itertools::{Itertools, chain};
use model::profile::{Place, Profile, ProfiledAccess};
use model::source_file::SourceFile;
use std::collections::BTreeSet;

/// A longer file is cut down to the lines around those that matter.
const LONGEST_WHOLE_FILE: usize = 200;
const CONTEXT_LINES: usize = 8;
const EXCERPT_CONTEXT_LINES: usize = 2;
/// The shade of a problem whose cost is not known.
const UNTIMED_SHADE: f64 = 0.4;

pub struct Listing<'a> {
    pub files: &'a [SourceFile],
    pub profile: Option<&'a Profile>,
}

impl Listing<'_> {
    fn accesses(&self) -> impl Iterator<Item = &ProfiledAccess> {
        self.profile.iter().flat_map(|profile| &profile.accesses)
    }

    pub fn accessed(&self) -> Vec<Place> {
        self.accesses()
            .flat_map(|access| [access.whereabouts.place, access.whereabouts.kernel_place()])
            .collect()
    }

    pub fn excerpt(&self, places: &[Place]) -> Vec<Block> {
        self.blocks(places, true, |_| EXCERPT_CONTEXT_LINES)
    }

    /// It has every line that is accessed, or is `named` on the page.
    pub fn whole(&self, named: &[Place]) -> Vec<Block> {
        let Some(main) = self.files.first() else { return Vec::new() };
        let first = (lines_of(main).len() <= LONGEST_WHOLE_FILE).then_some(Place { file: 0, line: 1 });
        let places = chain!(self.accessed(), named.iter().copied(), first).collect_vec();
        let context = |lines: usize| if lines <= LONGEST_WHOLE_FILE { lines } else { CONTEXT_LINES };
        let legend = self.profile.map(|profile| match profile.is_for_this_device() {
            true => "The more orange a line, the more of the kernel's time its cure would save.",
            false => "The more orange a line, the larger its share of the memory traffic. Only lines with a problem are shaded.",
        });
        let heading = (!places.is_empty()).then(|| Block::heading("source", "Source"));
        chain!(heading, legend.map(Block::text), self.blocks(&places, false, context)).collect()
    }

    /// `context` gives the lines to show on either side of a place, for a file of so many.
    fn blocks(&self, places: &[Place], is_excerpt: bool, context: impl Fn(usize) -> usize) -> Vec<Block> {
        let block = |file: usize| {
            let texts = lines_of(&self.files[file]);
            let around = |place: &Place| {
                place.line.saturating_sub(context(texts.len())).max(1)
                    ..=texts.len().min(place.line + context(texts.len()))
            };
            let shown: BTreeSet<usize> =
                places.iter().unique().filter(|place| place.file == file).flat_map(around).collect();
            let lines = shown.iter().map(|&line| SourceLine {
                follows_gap: !shown.contains(&(line - 1)),
                ..self.line(Place { file, line }, texts[line - 1])
            });
            Block::Source { file: one_line(&self.files[file].name), is_excerpt, lines: lines.collect() }
        };
        places.iter().map(|place| place.file).unique().map(block).collect()
    }

    fn line(&self, place: Place, text: &str) -> SourceLine {
        let is_here = |access: &&ProfiledAccess| {
            [access.whereabouts.place, access.whereabouts.kernel_place()].contains(&place)
        };
        let here = self.profile.into_iter().cartesian_product(self.accesses().filter(is_here).collect_vec());
        let notes = here.clone().filter_map(|(profile, access)| note(profile, access)).unique().join(", ");
        let (number, marked) = self.files[place.file].origin(place.line);
        SourceLine {
            id: line_links::id(place),
            number: marked.map_or(number.to_string(), |file| {
                format!("{}:{number}", one_line(file.rsplit('/').next().unwrap_or(file)))
            }),
            text: printable(text),
            follows_gap: false,
            shade: here.map(|(profile, access)| shade(profile, access)).sum::<f64>().min(1.0),
            note: (!notes.is_empty()).then_some(notes),
        }
    }
}

fn note(profile: &Profile, access: &ProfiledAccess) -> Option<String> {
    let problem = profile.diagnoses[access.diagnosis?].problem;
    Some(if profile.is_for_this_device() {
        format!("{problem}: {}", words::gain(profile, access))
    } else {
        problem.to_string()
    })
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
