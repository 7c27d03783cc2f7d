//! What this process has told `capture` about a kernel's arguments.

use crate::arguments::{Value, is_shared};

#[derive(Default)]
pub struct History(Vec<Told>);

struct Told {
    first_hash: u64,
    has_varied: bool,
    was_shared: bool,
}

impl History {
    /// Whether the launch shows something that no earlier one has, which `capture` has to hear of whatever the limits.
    pub fn learns_from(&mut self, values: &[Value]) -> bool {
        let mut is_news = self.0.len() != values.len();
        if is_news {
            let first =
                |value: &Value| Told { first_hash: value.hash(), has_varied: false, was_shared: false };
            self.0 = values.iter().map(first).collect();
        }
        for (at, told) in self.0.iter_mut().enumerate() {
            let varies = !told.has_varied && values[at].hash() != told.first_hash;
            let shares = !told.was_shared && is_shared(values, at);
            told.has_varied |= varies;
            told.was_shared |= shares;
            is_news |= varies || shares;
        }
        is_news
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{buffer, number};

    #[test]
    fn only_the_first_change_and_the_first_overlap_of_an_argument_are_news() {
        let mut history = History::default();
        let mut launch =
            |step, second| history.learns_from(&[number(step), buffer(1, 0, 8), buffer(second, 0, 8)]);
        assert!(launch(0, 2));
        assert!(!launch(0, 3), "another buffer of the same size");
        assert!(launch(1, 2));
        assert!(!launch(2, 2));
        assert!(launch(2, 1));
        assert!(!launch(3, 1));
    }
}
