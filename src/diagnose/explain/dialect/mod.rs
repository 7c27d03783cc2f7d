//! Parsers for assembly text. Each gives the code of the timed read, or `None` if it is not there.

pub mod amd;
pub mod ptx;
pub mod sass;

use super::code::{Line, Role};

fn label(name: &str) -> Line {
    Line { text: name.into(), role: Role::Label }
}

/// An instruction on one line, in its parts.
struct Instruction<'a> {
    /// Whether a predicate such as `@!P0` comes first.
    guarded: bool,
    opcode: &'a str,
    operands: &'a str,
}

impl<'a> Instruction<'a> {
    fn split(text: &'a str) -> Self {
        let first_word = |text: &'a str| text.split_once(' ').unwrap_or((text, ""));
        let guarded = text.starts_with('@');
        let (opcode, operands) = first_word(if guarded { first_word(text).1 } else { text });
        Self { guarded, opcode, operands }
    }

    /// The opcode without its dotted modifiers.
    fn stem(&self) -> &'a str {
        before(self.opcode, ".")
    }

    fn modifiers(&self) -> impl Iterator<Item = &'a str> {
        self.opcode.split('.').skip(1)
    }
}

/// The text before the first `mark`.
fn before<'a>(text: &'a str, mark: &str) -> &'a str {
    text.split_once(mark).map_or(text, |(before, _)| before)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::seeded;
    use proptest::prelude::*;

    const SAMPLES: [&str; 2] = [
        include_str!("../../../../tests/fixtures/explain/local.ptx"),
        include_str!("../../../../tests/fixtures/explain/local.sass"),
    ];

    proptest! {
        #![proptest_config(seeded())]

        /// Whatever a damaged listing yields, it cannot hold more loads than lines.
        #[test]
        fn damaged_listings_are_survived(sample in 0..2usize, cut in 0.0..1.0, noise in "[ -~\\né]{0,40}") {
            let (start, end) = SAMPLES[sample].split_at((SAMPLES[sample].len() as f64 * cut) as usize);
            for text in [format!("{start}{noise}"), format!("{start}{noise}{end}")] {
                for code in [ptx::parse, sass::parse, amd::parse].iter().filter_map(|parse| parse(&text)) {
                    let loads: u32 = code.table_loads().iter().map(|loads| loads.count).sum();
                    prop_assert!(loads as usize <= code.0.len());
                }
            }
        }
    }
}
