//! A kernel's one page, in the order of its reader's questions: how it is launched, why it takes that long, the change,
//! what that gains, and what it asks.

mod change;
mod launches;
mod listing;
mod why;

use super::capture::Commands;
use super::document::{Block, Link};
use super::line_links::LineLinks;
use super::{PAGE_NAME, capture, html, profile, tuning};
use crate::analysis::names::known_name;
use anyhow::Result;
use base::text::{TextTable, one_line};
use itertools::{Itertools, chain};
use listing::Listing;
use model::captured::{Captured, CapturedKernel};
use model::profile::Profile;
use model::tuning::Tuning;
use std::path::Path;

pub struct KernelPage<'a> {
    /// The page and its patches lie here.
    pub folder: &'a Path,
    pub profile: Option<&'a Profile>,
    pub tuning: Option<&'a Tuning>,
    /// Where a winner reorders sums, this is a second search without such steps.
    pub exact: Option<&'a Tuning>,
    pub in_capture: Option<InCapture<'a>>,
}

#[derive(Clone, Copy)]
pub struct InCapture<'a> {
    pub captured: &'a Captured,
    pub kernel: &'a CapturedKernel,
    pub commands: &'a Commands,
}

impl<'a> KernelPage<'a> {
    pub fn empty(folder: &'a Path) -> Self {
        Self { folder, profile: None, tuning: None, exact: None, in_capture: None }
    }

    pub fn html(&self) -> Result<String> {
        let files = self.profile.map(|it| &it.files).or(self.tuning.map(|it| &it.files));
        let listing = Listing { files: files.map_or(&[], Vec::as_slice), profile: self.profile };
        let mut blocks = chain!(
            [self.navigation(), Block::text(&self.lead())],
            launches::blocks(self),
            why::blocks(self, &listing),
            change::blocks(self),
            self.small_print()
        )
        .collect_vec();
        let links = LineLinks::new(listing.files, listing.accessed());
        let sentences =
            serde_json::to_string(&blocks.iter().filter(|block| has_sentences(block)).collect_vec())?;
        let in_excerpts = self.profile.iter().flat_map(|profile| profile.causes()).flat_map(why::places);
        blocks.extend(listing.whole(&chain(links.places_in(&sentences), in_excerpts).collect_vec()));
        let (name, device) = self.names();
        html::render_with(&one_line(name), &device, &blocks, links)
    }

    fn names(&self) -> (&str, String) {
        let examined = self
            .profile
            .map(|it| (&it.kernel, &it.device))
            .or(self.tuning.map(|it| (&it.kernel, &it.device)));
        match (self.in_capture, examined) {
            (Some(InCapture { captured, kernel, .. }), _) => {
                let device = examined.map_or(one_line(&kernel.device), |(_, device)| known_name(device));
                (&kernel.name, format!("A kernel of {}, on {device}", one_line(&captured.program)))
            }
            (None, Some((kernel, device))) => (kernel, format!("On {}", known_name(device))),
            (None, None) => ("", String::new()),
        }
    }

    fn navigation(&self) -> Block {
        let has_winner = change::winners(self).next().is_some();
        let all = [
            self.in_capture.map(|_| ("All kernels", format!("../{PAGE_NAME}"))),
            Some(("Launch", "#launch".into())),
            Some(("Why", "#why".into())),
            Some(("Change", "#change".into())),
            has_winner.then(|| ("Gain", "#gain".into())),
            has_winner.then(|| ("Promises", "#promises".into())),
        ];
        Block::Links {
            links: all.into_iter().flatten().map(|(text, href)| Link { text: text.into(), href }).collect(),
        }
    }

    fn lead(&self) -> String {
        let gain = self.tuning.and_then(tuning::answer::gain);
        let share = self.in_capture.map(|it| capture::kernels::share(it.captured, it.kernel));
        let time = self.profile.map(profile::answer::time);
        gain.or(share).or(time).or(self.tuning.map(tuning::answer)).unwrap_or_default()
    }

    /// It has whatever the terminal warns of.
    fn small_print(&self) -> Vec<Block> {
        let mut notes = Vec::new();
        let mut folds = Vec::new();
        if let Some(taken) = self.profile {
            notes.extend([profile::answer::bound(taken), profile::notes::method(taken)]);
            let missed = profile::notes::not_covered(taken, usize::MAX).into_iter();
            notes.extend(missed.map(|item| format!("Not followed: {item}")));
            folds.push(Block::fold("Every access", false, vec![why::accesses(taken)]));
        }
        notes.extend(self.tuning.iter().flat_map(|search| tuning::notes::notes(search)));
        let of_exact = self.exact.and_then(|search| list(tuning::notes::notes(search)));
        folds.extend(
            of_exact.map(|list| Block::fold("The second search, for exact changes", false, vec![list])),
        );
        if let Some(search) = self.tuning {
            let not_tried = list(tuning::answer::not_tried(search));
            folds.extend(not_tried.map(|list| Block::fold("Not tried", false, vec![list])));
            if let [header, rows @ ..] = &tuning::text::variant_rows(search)[..]
                && !rows.is_empty()
            {
                folds.push(Block::fold(
                    "All variants",
                    false,
                    vec![Block::table(&TextTable::new(header, rows.to_vec()))],
                ));
            }
        }
        let Some(notes) = list(notes.into_iter().unique()) else { return folds };
        chain([Block::heading("checks", "How this was found and checked"), notes], folds).collect()
    }
}

fn has_sentences(block: &Block) -> bool {
    !matches!(block, Block::Patch { .. } | Block::Source { .. } | Block::Chart(_))
}

fn list(items: impl IntoIterator<Item = String>) -> Option<Block> {
    Block::list(items.into_iter().map(|item| (item, Vec::new())))
}
