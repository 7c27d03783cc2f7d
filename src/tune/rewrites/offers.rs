//! What a rewrite offers the search.

use crate::launch::Launch;
use crate::model::tuning::{NotTried, Promise, Rewrite, Slot, Step};

/// Why a step cannot be applied to a launch.
#[derive(Clone, Debug, derive_more::Display)]
pub enum Refusal {
    #[display("this is the kernel as written")]
    AsWritten,
    #[display("it does not fit the global size")]
    DoesNotFit,
    /// Of the device's.
    PastLimit(String),
    /// Of the source. Only with this one is a gain perhaps lost.
    Because(String),
}

impl<Why: Into<String>> From<Why> for Refusal {
    fn from(why: Why) -> Self {
        Self::Because(why.into())
    }
}

pub type Applied = Result<Launch, Refusal>;

pub struct Offer {
    pub step: Step,
    pub apply: Box<dyn Fn(Launch) -> Applied>,
}

pub struct Offers {
    /// The one whose turn it is.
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
            fixed_inputs: Vec::new(),
        };
        &mut self.offers.push_mut(Offer { step, apply: Box::new(apply) }).step
    }

    pub(super) fn cannot(&mut self, what: impl Into<String>, reason: impl Into<String>) {
        self.not_tried.push(NotTried {
            rewrite: self.rewrite.name,
            what: what.into(),
            reason: reason.into(),
        });
    }
}

impl Step {
    pub(super) fn label(&mut self, label: impl Into<String>) -> &mut Self {
        self.label = label.into();
        self
    }

    pub(super) fn on(&mut self, arguments: impl IntoIterator<Item = impl Into<String>>) -> &mut Self {
        self.arguments = arguments.into_iter().map(Into::into).collect();
        self
    }

    /// For a step that goes with the same rewrite's steps on other variables.
    pub(super) fn on_variable(&mut self, name: &str) -> &mut Self {
        self.slot = Slot::Variable(self.rewrite, name.into());
        self.on([name])
    }

    /// For a step that decides where a table lives, of which a table can have only one.
    pub(super) fn on_table(&mut self, name: &str) -> &mut Self {
        self.slot = Slot::Table(name.into());
        self.on([name])
    }

    pub(super) fn promise(&mut self, promise: Promise) -> &mut Self {
        self.promises.push(promise);
        self
    }
}
