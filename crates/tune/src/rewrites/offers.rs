//! What a rewrite offers the search.

use crate::launch::Launch;
use model::refusal::Refusal;
use model::tuning::{NotTried, Rewrite, Slot, Step};

pub type Applied = Result<Launch, Refusal>;

pub struct Offer {
    pub step: Step,
    pub apply: Box<dyn Fn(Launch) -> Applied>,
}

impl Offer {
    /// Gives an offer that fails if it changes the text.
    pub(super) fn unless_it_edits(self, reason: Refusal) -> Self {
        let Self { step, apply } = self;
        let apply =
            move |launch| Some(apply(launch)?).filter(|launch| !launch.is_patched()).ok_or(reason.clone());
        Self { step, apply: Box::new(apply) }
    }
}

pub struct Offers {
    pub(super) rewrite: &'static Rewrite,
    pub offers: Vec<Offer>,
    pub not_tried: Vec<NotTried>,
}

impl Offers {
    pub(super) fn add(
        &mut self,
        words: impl Into<String>,
        apply: impl Fn(Launch) -> Applied + 'static,
    ) -> &mut Step {
        let step = Step {
            rewrite: self.rewrite,
            slot: Slot::Kernel(self.rewrite),
            arguments: Vec::new(),
            label: self.rewrite.name.into(),
            words: words.into(),
            promises: Vec::new(),
            coordinates: Vec::new(),
            goes_further: false,
            is_typical: false,
            fixed_inputs: Vec::new(),
        };
        let apply = move |launch| {
            let launch: Launch = apply(launch)?;
            launch.syntax().iter().try_for_each(|syntax| syntax.require_visible_built_ins())?;
            Ok(launch)
        };
        &mut self.offers.push_mut(Offer { step, apply: Box::new(apply) }).step
    }

    pub(super) fn cannot(&mut self, what: impl Into<String>, reason: Refusal) {
        self.not_tried.push(NotTried { rewrite: self.rewrite.name, what: what.into(), reason });
    }
}
