//! The result of a search, as JSON and as text.

mod advice;
mod change;
mod json;
mod notes;
mod text;

pub use change::Change;

use super::search::Search;

pub struct TuneReport<'a> {
    search: &'a Search<'a>,
    /// The conclusion, in a sentence or a few.
    pub answer: String,
    pub drop_in: Option<Change>,
    pub with_host_changes: Option<Change>,
    /// Each thing that was not tried, with the reason.
    pub not_tried: Vec<String>,
    pub notes: Vec<String>,
}

impl<'a> TuneReport<'a> {
    /// `loop_limit` says how the driver cut a long loop short, if it did.
    pub fn of(search: &'a Search, device: &str, loop_limit: Option<String>) -> Self {
        let [drop_in, with_host_changes] = [&search.drop_in, &search.with_host_changes]
            .map(|winner| Some(Change::of(search, winner.as_ref()?)));
        let (answer, not_tried, notes) =
            (advice::answer(search, device), advice::not_tried(search), notes::notes(search, loop_limit));
        Self { search, answer, drop_in, with_host_changes, not_tried, notes }
    }

    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.drop_in.iter().chain(&self.with_host_changes)
    }

    pub fn is_searched(&self) -> bool {
        self.search.obstacle.is_none()
    }

    /// Whether the kernel is at fault, or the driver has failed on one that differs only in a path. Any other
    /// rewrite may round floats differently or ask too much of the device, which is no failure.
    pub fn something_failed(&self) -> bool {
        use super::search::Obstacle;
        use crate::model::results::Status;
        let Search { candidates, obstacle, .. } = self.search;
        let failed = candidates
            .all
            .iter()
            .filter(|each| each.status().is_failure() && each.status() != Status::BuildFailed);
        let is_of_paths =
            |candidate| candidates.steps_of(candidate).iter().all(|step| step.rewrite.name == "path");
        !matches!(obstacle, None | Some(Obstacle::UnknownGroupSize(_))) || { failed }.any(is_of_paths)
    }
}
