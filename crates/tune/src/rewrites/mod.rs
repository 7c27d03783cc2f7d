//! The rewrites. Each is one file that says where it applies, what it changes, and what it asks of the user.

pub mod cures;
mod offers;
#[cfg(test)]
mod tests;
mod tools;

pub use offers::{Applied, Offer, Offers};

use crate::launch::Original;
use base::{Usage, names, text};
use itertools::Itertools;
use model::profile::Problem;
use model::refusal::Refusal;
use model::tuning::{NotTried, Promise, Requirement, Rewrite, Role, Step};
use tools::pointers;

/// Adds the steps that apply. An error says why the rewrite cannot be tried at all.
type Offering = fn(&Original, &mut Offers) -> Result<(), Refusal>;

macro_rules! rewrites {
    ($($name:ident),*) => {
        $(mod $name;)*
        const REWRITES: &[(&Rewrite, Offering)] = &[$((&$name::REWRITE, $name::offer)),*];
    };
}

// They are applied in this order: changes to single accesses, then to what each work-item does, then those that need the
// final work-group. Staging comes last, since it has to come before any `return` in the outermost function.
rewrites! {
    param, path, drop_volatile, table_argument, restrict, vector_pointer, planes, transpose,
    interleave_local, pad_local, pad_argument, private_element, unroll_less, unroll, swap_dimensions, tile, group_rows,
    split_loop, group_size, scale_group, widen_group, more_groups, wide_loads, coarsen, interleave_runs, reorder_groups,
    combine_atomics, share_load, scratch_to_local, specialize, stage_local
}

pub fn rewrites() -> impl Iterator<Item = &'static Rewrite> + Clone {
    REWRITES.iter().map(|(rewrite, _)| *rewrite)
}

/// Whether the steps differ from the original only in paths, so that a driver has no excuse to fail on them.
pub fn has_only_paths(steps: &[Step]) -> bool {
    steps.iter().all(|step| *step.rewrite == path::REWRITE)
}

/// The part of the search that the user has asked for.
#[derive(Default)]
pub struct Selection {
    pub skipped: Vec<&'static Rewrite>,
    /// If any are named, only steps on these tables are taken, and the user's own macros.
    pub tables: Vec<String>,
    /// Whether steps that add floats in another order are left out.
    pub is_exact: bool,
}

impl Selection {
    /// With every cure skipped, a search needs no profile.
    pub fn has_cures(&self) -> bool {
        rewrites().any(|rewrite| rewrite.role == Role::Cure && !self.skipped.contains(&rewrite))
    }
}

pub fn is_only_a_hint(step: &Step) -> bool {
    [unroll::REWRITE, unroll_less::REWRITE].contains(step.rewrite)
}

pub fn offers_of(rewrite: &'static Rewrite, original: &Original) -> Offers {
    let follows_indices =
        [tile::REWRITE, group_rows::REWRITE, private_element::REWRITE, more_groups::REWRITE]
            .contains(rewrite);
    let has_moves = follows_indices && original.syntax().is_ok_and(pointers::has_moves);
    let Some(settled) = has_moves.then(|| pointers::settle(original.launch.clone()).ok()).flatten() else {
        return offers_as_written(rewrite, original);
    };
    let mut offers = offers_as_written(rewrite, &original.with_launch(settled));
    offers.offers = offers.offers.into_iter().map(Offer::with_settled_pointers).collect();
    offers
}

fn offers_as_written(rewrite: &'static Rewrite, original: &Original) -> Offers {
    let mut offers = Offers { rewrite, offers: Vec::new(), not_tried: Vec::new() };
    let mut own = REWRITES.iter().filter(|(each, _)| *each == rewrite);
    let require = |&requirement: &Requirement| original.syntax()?.require(requirement);
    let offered = own.try_for_each(|(_, offer)| offer(original, &mut offers));
    // A setting is wanted for any kernel, so the user is told what rules it out.
    let requirements =
        if offers.offers.is_empty() && rewrite.role != Role::Setting { &[] } else { rewrite.requires };
    if let Err(reason) = offered.and_then(|()| requirements.iter().try_for_each(require)) {
        offers.offers.clear();
        offers.cannot(rewrite.name, reason);
    }
    let for_any_edit = [Requirement::NoPositions, Requirement::OwnBuiltIns];
    if let (Ok(_), Err(reason)) = (original.syntax(), for_any_edit.iter().try_for_each(require)) {
        offers.offers =
            offers.offers.into_iter().map(|offer| offer.unless_it_edits(reason.clone())).collect();
    }
    offers
}

pub fn offers(original: &Original, selection: &Selection) -> Result<Offers, Usage> {
    let tables: Vec<String> =
        selection.tables.iter().map(|typed| table_named(original, typed)).try_collect()?;
    let mut all = Offers { rewrite: REWRITES[0].0, offers: Vec::new(), not_tried: Vec::new() };
    for rewrite in rewrites() {
        let mut own = offers_of(rewrite, original);
        own.offers.retain(|offer| !(selection.is_exact && offer.step.reorders_sums()));
        if selection.skipped.contains(&rewrite) {
            all.not_tried.extend((!own.offers.is_empty()).then(|| left_out(rewrite, "--skip")));
            continue;
        }
        let is_wanted = |Offer { step, .. }: &Offer| {
            tables.is_empty()
                || *rewrite == param::REWRITE
                || tables.iter().any(|name| step.arguments == [name.as_str()])
        };
        all.not_tried.extend(own.not_tried);
        all.not_tried.extend((!own.offers.iter().all(is_wanted)).then(|| left_out(rewrite, "--vary")));
        all.offers.extend(own.offers.into_iter().filter(is_wanted));
    }
    Ok(all)
}

fn table_named(original: &Original, typed: &str) -> Result<String, Usage> {
    let inputs = &original.launch.inputs;
    let arrays = original.tables.iter().map(|table| table.name.as_str());
    let names = inputs.iter().map(|input| input.name()).chain(arrays.clone()).collect_vec();
    let found = names::position("argument", typed, &names).map_err(|why| Usage(format!("--vary: {why}")))?;
    let problem = match inputs.get(found) {
        Some(input) if !input.is_buffer() => "it is not a buffer",
        Some(input) if input.is_out() => "the kernel writes it",
        _ => return Ok(names[found].into()),
    };
    let allowed =
        original.launch.read_only_buffers().map(|(_, input)| input.name()).chain(arrays).collect_vec();
    Err(Usage(format!(
        "--vary {}: {problem}. Only a table that the kernel just reads can be varied: {}",
        names[found],
        if allowed.is_empty() { "it has none".into() } else { text::list(&allowed) },
    )))
}

fn left_out(rewrite: &Rewrite, flag: &'static str) -> NotTried {
    NotTried { rewrite: rewrite.name, what: rewrite.name.into(), reason: Refusal::LeftOut(flag) }
}
