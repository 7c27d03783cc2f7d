//! Proves that an integer is a multiple of a power of two.

use super::Numeric;
use crate::syntax::Node;
use crate::syntax::tree::{Field, NodeKind};

/// How many variables a value is followed through.
const DEEPEST: usize = 8;

impl Node<'_> {
    pub fn is_zero(self) -> bool {
        let value = self.uncast();
        value.kind() == NodeKind::NumberLiteral
            && value.word().trim_end_matches(['f', 'F', 'u', 'U']).parse() == Ok(0.0)
    }

    /// A fraction times 4 is no multiple of 4, so every part has to be an integer.
    pub fn is_multiple_of(self, power: i64) -> bool {
        self.is_multiple_within(power, DEEPEST)
    }

    fn is_multiple_within(self, power: i64, depth: usize) -> bool {
        let number = self.bare();
        let holds = |part: Self| part.is_multiple_within(power, depth);
        if !number.value_type().number().is_some_and(Numeric::is_integer) {
            false
        } else if let Some(value) = number.constant() {
            value % power == 0
        } else if number.kind() == NodeKind::CastExpression {
            number.field(Field::Value).is_some_and(holds)
        } else if let Some(terms) = number.operands("+").or(number.operands("-")) {
            terms.into_iter().all(holds)
        } else if let Some(factors) = number.operands("*") {
            factors.into_iter().any(holds)
        } else if let Some([value, bits]) = number.operands("<<") {
            // OpenCL takes a shift modulo the width of the type.
            holds(value) || bits.constant().is_some_and(|bits| (power.ilog2().into()..32).contains(&bits))
        } else if let Some(variable) = number.variable().filter(|variable| depth > 0 && !variable.is_shared())
        {
            let holds = |part: Self| part.is_multiple_within(power, depth - 1);
            let keeps = |change: Self| {
                matches!(change.operator(), "+=" | "-=") && change.field(Field::Right).is_some_and(holds)
            };
            variable.initializer().is_some_and(holds) && variable.changes().into_iter().all(keeps)
        } else {
            false
        }
    }
}
