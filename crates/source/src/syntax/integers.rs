//! What the source shows about the values of integers.

use super::tree::{Field, NodeKind};
use super::{Node, Polynomial, Variable};
use model::scalar::Kind;

/// How many variables a value is followed through.
const DEEPEST: usize = 8;
const INTEGER_WORDS: [&str; 14] = [
    "char",
    "uchar",
    "short",
    "ushort",
    "int",
    "uint",
    "long",
    "ulong",
    "signed",
    "unsigned",
    "size_t",
    "ptrdiff_t",
    "intptr_t",
    "uintptr_t",
];

impl Variable<'_> {
    /// Whether it holds integers, or points to them.
    pub fn is_of_integers(self) -> bool {
        let named = std::iter::successors(Some(self), |variable| variable.typedef()).last();
        named
            .and_then(|named| named.declaration.field(Field::Type))
            .is_some_and(|name| INTEGER_WORDS.contains(&name.word()))
    }
}

impl Node<'_> {
    fn is_integer(self) -> bool {
        let node = self.bare();
        match node.kind() {
            NodeKind::NumberLiteral => node.constant().is_some(),
            NodeKind::Identifier => node.variable().is_some_and(Variable::is_of_integers),
            NodeKind::CastExpression => node.cast_type().is_some_and(Variable::is_of_integers),
            NodeKind::SubscriptExpression => node.field(Field::Argument).is_some_and(Node::is_integer),
            NodeKind::CallExpression => {
                node.built_in().is_some_and(|name| name.starts_with("get_") || name.ends_with("24"))
            }
            NodeKind::BinaryExpression if !matches!(node.operator(), "+" | "-" | "*" | "/") => true,
            NodeKind::BinaryExpression | NodeKind::UnaryExpression => node.children().all(Node::is_integer),
            _ => false,
        }
    }

    pub fn is_zero(self) -> bool {
        self.kind() == NodeKind::NumberLiteral
            && self.word().trim_end_matches(['f', 'F', 'u', 'U']).parse() == Ok(0.0)
    }

    /// Whether the source shows it to be a floating-point number.
    pub fn is_fractional(self) -> bool {
        let node = self.bare();
        let is_float =
            |variable: Variable| variable.scalar().is_some_and(|scalar| scalar.kind == Kind::Float);
        match (node.kind(), node.built_in()) {
            (NodeKind::NumberLiteral, _) => node.constant().is_none(),
            (NodeKind::Identifier, _) => node.variable().is_some_and(is_float),
            (NodeKind::CastExpression, _) => node.cast_type().is_some_and(is_float),
            (NodeKind::BinaryExpression, _) if !matches!(node.operator(), "+" | "-" | "*" | "/") => false,
            (NodeKind::CallExpression, None) => {
                let mut helpers = node.syntax.headers(node.callee().unwrap_or_default());
                helpers.any(|helper| Variable::declared_by(helper).into_iter().any(is_float))
            }
            (_, Some(name)) if name.starts_with("convert_") || name.starts_with("as_") => {
                name.contains("float") || name.contains("double")
            }
            (_, Some(name)) if name.starts_with("is") || name.starts_with("get_") => false,
            _ => node.children().filter(|part| !part.is(Field::Condition)).any(Node::is_fractional),
        }
    }

    /// A number that its value is shown to be below, in any build. The value is not negative then.
    pub fn limit(self) -> Option<u64> {
        let node = self.bare();
        let literal = |part: Self| u64::try_from(Polynomial::of(part).constant()?).ok();
        let declared = node.field(Field::Argument).filter(|_| node.is_element()).unwrap_or(node).variable();
        let by_type = declared.or(node.cast_type()).filter(|_| node.kind() != NodeKind::FieldExpression);
        let by_type =
            by_type.and_then(Variable::scalar).filter(|it| it.kind == Kind::Unsigned && it.bytes <= 4);
        let by_value = if let Some([_, mask]) = node.operands("&") {
            literal(mask).map(|mask| mask + 1)
        } else if let Some([value, divisor]) = node.operands("%") {
            value.limit().and(literal(divisor))
        } else if let Some([value, bits]) = node.operands(">>") {
            value
                .limit()
                .zip(literal(bits).filter(|&bits| bits < 32))
                .map(|(limit, bits)| ((limit - 1) >> bits) + 1)
        } else {
            let wide = node.variable().filter(|it| it.scalar().is_some_and(|scalar| scalar.bytes >= 4));
            let value = wide.and_then(Variable::only_value).filter(|value| value.variable().is_none());
            value.and_then(Self::limit).filter(|&limit| limit <= 1 << 31)
        };
        by_value
            .into_iter()
            .chain(by_type.map(|scalar| 1 << (8 * scalar.bytes)))
            .min()
            .filter(|&limit| limit > 0)
    }

    /// Whether its value is shown to be a multiple of a power of two. A fraction times 4 is no multiple of 4.
    pub fn is_multiple_of(self, power: i64) -> bool {
        self.is_multiple_within(power, DEEPEST)
    }

    fn is_multiple_within(self, power: i64, depth: usize) -> bool {
        let number = self.bare();
        let holds = |part: Self| part.is_multiple_within(power, depth);
        if let Some(value) = number.constant() {
            value % power == 0
        } else if let Some(named) = number.cast_type() {
            named.is_of_integers() && number.field(Field::Value).is_some_and(holds)
        } else if let Some(terms) = number.operands("+").or(number.operands("-")) {
            terms.into_iter().all(holds)
        } else if let Some(factors) = number.operands("*") {
            factors.into_iter().all(Node::is_integer) && factors.into_iter().any(holds)
        } else if let Some([value, bits]) = number.operands("<<") {
            // OpenCL takes a shift modulo the width of the type.
            holds(value) || bits.constant().is_some_and(|bits| (power.ilog2().into()..32).contains(&bits))
        } else if let Some(variable) =
            number.variable().filter(|variable| depth > 0 && variable.is_of_integers())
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
