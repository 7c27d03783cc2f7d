//! Launches with several times the work-items, or with a part of them.

use super::Launch;
use model::refusal::Refusal;

#[derive(Clone, Copy, PartialEq, derive_more::Display)]
pub enum Scale {
    #[display("{_0} times")]
    Up(u64),
    #[display("1/{_0}")]
    Down(u64),
}

impl Scale {
    pub fn of(self, count: u64) -> u64 {
        match self {
            Self::Up(factor) => count.saturating_mul(factor),
            Self::Down(divisor) => count.div_ceil(divisor),
        }
    }

    pub fn divides(self, count: u64) -> bool {
        match self {
            Self::Up(_) => true,
            Self::Down(divisor) => count.is_multiple_of(divisor),
        }
    }
}

impl Launch {
    /// Scales the global size alone. It fails if an earlier step has made that differ from the user's own.
    pub fn with_work_items(mut self, dimension: usize, scale: Scale) -> Result<Self, Refusal> {
        let axis = &mut self.axes[dimension];
        let count = &mut self.global.0[dimension];
        if axis.guard.is_some() || axis.elements > 1 || axis.work_items > 1 || !scale.divides(*count) {
            return Err(Refusal::DoesNotFit);
        }
        *count = scale.of(*count);
        match scale {
            Scale::Up(factor) => axis.work_items = factor,
            Scale::Down(divisor) => {
                axis.elements = divisor;
                axis.multiple = num_integer::lcm(axis.multiple, divisor);
            }
        }
        Ok(self)
    }

    /// Scales the number of whole work-groups.
    pub fn with_groups(mut self, dimension: usize, scale: Scale) -> Result<Self, Refusal> {
        let group = self.local.as_ref().map_or(1, |local| local.0[dimension]);
        if let Scale::Down(divisor) = scale {
            self.global.0[dimension]
                .is_multiple_of(group * divisor)
                .then_some(())
                .ok_or(Refusal::DoesNotFit)?;
            self.axes[dimension].multiple = group * divisor;
        }
        self.with_work_items(dimension, scale)
    }
}
