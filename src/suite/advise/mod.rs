//! `clmembench advise`: where a described table should live.

mod choice;
mod ranking;
pub mod show;

pub use ranking::rank;

use crate::base::units::Bytes;
use crate::model::case::{Element, Pattern};

const MAIN_PATTERNS: [Pattern; 3] = [Pattern::Same, Pattern::Consecutive, Pattern::Random];

/// The table that the user describes, and how it is used.
pub struct Description {
    pub size: Bytes,
    pub type_name: String,
    /// What is loaded in the type's place: unsigned integers of the same size.
    pub element: Element,
    pub pattern: Option<Pattern>,
    pub launches: u64,
    pub loads_per_item: u32,
}

impl Description {
    fn patterns(&self) -> Vec<Pattern> {
        self.pattern.map_or(MAIN_PATTERNS.into(), |pattern| vec![pattern])
    }

    /// A size in whole elements.
    fn whole(&self, size: Bytes) -> Bytes {
        Bytes(size.0 - size.0 % self.element.bytes())
    }
}
