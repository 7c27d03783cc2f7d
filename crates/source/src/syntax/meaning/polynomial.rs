//! An index or an address as a sum of products, so that two ways of writing it can be compared and taken apart.

use super::{Dependence, Effects, Numeric, Roots};
use crate::syntax::tree::{Field, NodeKind};
use crate::syntax::{Node, Variable};
use itertools::Itertools;

/// How many variables a value is followed through.
const DEEPEST: usize = 8;
const MOST_TERMS: usize = 32;

/// What is not taken further apart: a variable, a macro, a call, a load, a quotient.
#[derive(Clone)]
pub struct Factor<'a> {
    pub node: Node<'a>,
    /// What the author calls it, which may be a variable that holds it.
    shown: Node<'a>,
    text: String,
    variables: Vec<Variable<'a>>,
}

impl PartialEq for Factor<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text && self.variables == other.variables
    }
}

#[derive(Clone)]
struct Term<'a> {
    number: i64,
    factors: Vec<Factor<'a>>,
}

impl<'a> Term<'a> {
    fn without(&self, factors: &[Factor<'a>]) -> Option<Vec<Factor<'a>>> {
        let mut left = self.factors.clone();
        for factor in factors {
            left.remove(left.iter().position(|each| each == factor)?);
        }
        Some(left)
    }
}

/// A macro keeps its name, since another build may give it another value.
#[derive(Clone, Default)]
pub struct Polynomial<'a>(Vec<Term<'a>>);

impl PartialEq for Polynomial<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.minus(other).0.is_empty()
    }
}

impl<'a> Polynomial<'a> {
    pub fn number(number: i64) -> Self {
        Self::sum([Term { number, factors: Vec::new() }])
    }

    pub fn of(node: Node<'a>) -> Self {
        Self::within(node, DEEPEST)
    }

    /// Gives an index as it is added to a pointer.
    pub fn of_offset(node: Node<'a>) -> Self {
        Self::widened(node, Numeric::SIZE.bytes(), DEEPEST)
    }

    pub fn of_sum(nodes: impl IntoIterator<Item = Node<'a>>) -> Self {
        nodes.into_iter().fold(Self::default(), |sum, node| sum.plus(&Self::of(node)))
    }

    fn within(node: Node<'a>, depth: usize) -> Self {
        let parts = Self::taken_apart(node, depth).filter(|whole| whole.0.len() <= MOST_TERMS);
        parts.unwrap_or_else(|| Self::factor(node))
    }

    fn factor(node: Node<'a>) -> Self {
        let node = if is_macro(node) { node } else { node.bare() };
        let variables = node.descendants().filter_map(Node::variable).collect();
        let text = match node {
            // It may be defined anew between two uses.
            _ if is_macro(node) => format!("{} = {}", node.written(), node.syntax.expanded(node.tokens())),
            // Each place has a value of its own.
            _ if node.has_effect() => node.at.to_string(),
            _ => node.syntax.expanded(node.tokens()),
        };
        Self(vec![Term { number: 1, factors: vec![Factor { node, shown: node, text, variables }] }])
    }

    /// An unsigned difference that has wrapped stays wrapped in a wider type, so it is not taken apart there.
    fn widened(node: Node<'a>, to_bytes: usize, depth: usize) -> Self {
        let whole = Self::within(node, depth);
        let is_narrower = |number: Numeric| number.is_unsigned() && number.bytes() < to_bytes;
        if whole.subtracts() && node.number().is_some_and(is_narrower) { Self::factor(node) } else { whole }
    }

    fn taken_apart(node: Node<'a>, depth: usize) -> Option<Self> {
        if is_macro(node) || node.spelled_out_id().is_some() {
            return None;
        }
        let own = node.value_type();
        let number =
            own.element().map(|_| Numeric::SIZE).or(own.number()).filter(|number| number.is_integer())?;
        let of = |part| Self::widened(part, number.bytes(), depth);
        let side = |field| node.field(field).map(of);
        Some(match (node.kind(), node.operator(), node.built_in(), &node.arguments()[..]) {
            (NodeKind::NumberLiteral, ..) => Self::number(node.constant()?),
            (NodeKind::ParenthesizedExpression, ..) => of(node.children().next()?),
            (NodeKind::UnaryExpression, "-", ..) => side(Field::Argument)?.negated(),
            (NodeKind::BinaryExpression, "+", ..) => side(Field::Left)?.plus(&side(Field::Right)?),
            (NodeKind::BinaryExpression, "-", ..) => side(Field::Left)?.minus(&side(Field::Right)?),
            (NodeKind::BinaryExpression, "*", ..) => side(Field::Left)?.times(&side(Field::Right)?),
            (NodeKind::BinaryExpression, "<<", ..) => {
                let bits = side(Field::Right)?.constant().filter(|bits| (0..31).contains(bits))?;
                side(Field::Left)?.times(&Self::number(1 << bits))
            }
            (.., Some("mul24"), &[a, b]) => of(a).times(&of(b)),
            (.., Some("mad24"), &[a, b, c]) => of(a).times(&of(b)).plus(&of(c)),
            (NodeKind::PointerExpression, "&", ..) => {
                let element = node.target().filter(|it| it.kind() == NodeKind::SubscriptExpression)?;
                of(element.field(Field::Argument)?).plus(&of(element.field(Field::Index)?))
            }
            (NodeKind::CastExpression, ..) => {
                let value = node.field(Field::Value)?;
                keeps(node.cast_type()?, value).then(|| of(value))?
            }
            (NodeKind::Identifier, ..) if depth > 0 => {
                let mut whole = Self::widened(value_of(node.variable()?)?, number.bytes(), depth - 1);
                if let [Term { number: 1, factors }] = &mut whole.0[..]
                    && let [only] = &mut factors[..]
                {
                    only.shown = node;
                }
                whole
            }
            _ => return None,
        })
    }

    fn sum(terms: impl IntoIterator<Item = Term<'a>>) -> Self {
        let mut merged: Vec<Term> = Vec::new();
        for term in terms {
            match merged
                .iter_mut()
                .find(|like| like.without(&term.factors).is_some_and(|left| left.is_empty()))
            {
                Some(like) => like.number = like.number.wrapping_add(term.number),
                None => merged.push(term),
            }
        }
        merged.retain(|term| term.number != 0);
        Self(merged)
    }

    pub fn plus(&self, other: &Self) -> Self {
        Self::sum(self.0.iter().chain(&other.0).cloned())
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.plus(&other.negated())
    }

    pub fn negated(&self) -> Self {
        self.times(&Self::number(-1))
    }

    pub fn subtracts(&self) -> bool {
        self.0.iter().any(|term| term.number < 0)
    }

    /// Each distinct factor, as a node and as a polynomial.
    pub(super) fn atoms(&self) -> Vec<(Node<'a>, Self)> {
        let factors = self
            .0
            .iter()
            .flat_map(|term| &term.factors)
            .unique_by(|factor| (&factor.text, &factor.variables));
        factors
            .map(|factor| (factor.node, Self(vec![Term { number: 1, factors: vec![factor.clone()] }])))
            .collect()
    }

    /// The term that has no factor.
    pub fn constant_term(&self) -> i64 {
        self.0.iter().find(|term| term.factors.is_empty()).map_or(0, |term| term.number)
    }

    /// Writes that it is at most zero, with no term subtracted.
    pub fn as_inequality(&self) -> String {
        let is_strict = self.constant_term() > 0;
        let (lesser, greater) =
            self.minus(&Self::number(is_strict.into())).0.into_iter().partition(|term| term.number > 0);
        let operator = if is_strict { "<" } else { "<=" };
        format!("{} {operator} {}", Self(lesser).written(), Self(greater).negated().written())
    }

    pub fn times(&self, other: &Self) -> Self {
        Self::sum(self.0.iter().cartesian_product(&other.0).map(|(a, b)| Term {
            number: a.number.wrapping_mul(b.number),
            factors: [&a.factors[..], &b.factors].concat(),
        }))
    }

    /// The quotient of the terms that are multiples of `divisor`, and the other terms. `None` unless that is one term.
    pub fn divided_by(&self, divisor: &Self) -> Option<(Self, Self)> {
        let [divisor] = &divisor.0[..] else { return None };
        let (quotient, rest) = self.0.iter().partition_map(|term| {
            match term
                .without(&divisor.factors)
                .filter(|_| term.number.checked_rem(divisor.number) == Some(0))
            {
                Some(factors) => {
                    itertools::Either::Left(Term { number: term.number / divisor.number, factors })
                }
                None => itertools::Either::Right(term.clone()),
            }
        });
        Some((Self(quotient), Self(rest)))
    }

    /// What the chosen factor is multiplied by, and the terms without it.
    pub fn split(&self, is_chosen: impl Fn(Node<'a>) -> bool) -> (Self, Self) {
        let mut coefficient = Vec::new();
        let mut rest = Vec::new();
        for mut term in self.0.iter().cloned() {
            match term.factors.iter().position(|factor| is_chosen(factor.node)) {
                Some(at) => {
                    term.factors.remove(at);
                    coefficient.push(term);
                }
                None => rest.push(term),
            }
        }
        (Self::sum(coefficient), Self(rest))
    }

    pub fn constant(&self) -> Option<i64> {
        self.value(|_| None)
    }

    pub fn value(&self, of_factor: impl Fn(Node<'a>) -> Option<i64>) -> Option<i64> {
        self.0.iter().try_fold(0i64, |sum, term| {
            let mut factors = term.factors.iter();
            sum.checked_add(
                factors.try_fold(term.number, |product, it| product.checked_mul(of_factor(it.node)?))?,
            )
        })
    }

    pub fn factors(&self) -> impl Iterator<Item = Node<'a>> + Clone {
        self.0.iter().flat_map(|term| &term.factors).map(|factor| factor.node)
    }

    pub fn dependence(&self) -> Dependence<'a> {
        Dependence::of(self.factors())
    }

    /// Whether the compiler knows its value.
    pub fn is_of_macros(&self) -> bool {
        let mut parts = self.factors().flat_map(Node::descendants);
        parts.all(|node| node.kind() != NodeKind::Identifier || node.syntax.is_unknown(node))
    }

    /// Spells out the author's variables, so that the text can stand before their declarations.
    pub fn without_names(&self) -> Self {
        let mut bare = self.clone();
        bare.0.iter_mut().flat_map(|term| &mut term.factors).for_each(|factor| factor.shown = factor.node);
        bare
    }

    /// Whether its text means the same at this place.
    pub fn is_visible_at(&self, place: Node) -> bool {
        let shown =
            self.0.iter().flat_map(|term| &term.factors).flat_map(|factor| factor.shown.descendants());
        shown.filter_map(Node::variable).all(|variable| place.means(variable))
    }

    pub fn written(&self) -> String {
        let mut text = String::new();
        for Term { number, factors } in
            self.0.iter().sorted_by_key(|term| (term.factors.is_empty(), term.number < 0))
        {
            text += match (text.is_empty(), *number < 0) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            let number = (number.abs() != 1 || factors.is_empty()).then(|| number.abs().to_string());
            text += &factors.iter().map(|factor| factor.shown.as_operand()).chain(number).join(" * ");
        }
        if text.is_empty() { "0".into() } else { text }
    }

    /// Puts the text in parentheses, unless it is one name or number.
    pub fn as_operand(&self) -> String {
        match &self.0[..] {
            [Term { number: 1, factors }] if factors.len() == 1 => self.written(),
            _ if self.constant().is_some_and(|number| number >= 0) => self.written(),
            _ => format!("({})", self.written()),
        }
    }
}

/// Whether it is the whole of what a macro gives, and a number.
fn is_macro(node: Node) -> bool {
    let is_name = |text: String| text.bytes().all(|byte| byte == b'_' || byte.is_ascii_alphanumeric());
    let is_from_macro = node.syntax.text.tokens[node.tokens().start].site.is_some();
    node.syntax.is_unknown(node)
        || (is_from_macro
            && node.constant().is_some()
            && is_name(node.written())
            && node.written() != node.syntax.expanded(node.tokens()))
}

/// Whether a value stays what it is as a variable's, or through a cast.
fn keeps(to: Variable, value: Node) -> bool {
    if to.levels() > 0 {
        let from = Roots::of_pointer(value, None).only();
        return from.is_some_and(|from| from.levels() == 1 && from.type_name() == to.type_name());
    }
    let numbers = to.number().zip(value.number()).filter(|(_, from)| from.is_integer());
    numbers.is_some_and(|(to, from)| to.is_index() || to.holds(from))
}

/// The expression that may stand for a variable wherever that is read.
fn value_of(variable: Variable<'_>) -> Option<Node<'_>> {
    if variable.parameter_index().is_some() {
        let is_steady = !variable.is_kernel_parameter() && variable.changers().is_empty();
        let sources = variable.sources().into_iter().filter(|source| source.is_reachable());
        return sources.exactly_one().ok().filter(|&value| is_steady && keeps(variable, value));
    }
    let value = variable.only_value().filter(|&value| keeps(variable, value))?;
    let block = value.ancestors().find(|outer| outer.kind() == NodeKind::CompoundStatement)?;
    // The step that ends the body of a `while` comes after every use.
    let last = block.children().last().filter(|last| last.kind() == NodeKind::ExpressionStatement);
    let is_last = |change: Node| last.is_some() && change.parent() == last;
    let is_harmless = |change: Node| change.operator() != "&" && (!block.contains(change) || is_last(change));
    let stays =
        |other: Variable| other.only_value().is_some() || other.changers().into_iter().all(is_harmless);
    let is_plain = !value.has_effect() && !value.effects().contains(Effects::LOADS);
    (is_plain && value.descendants().filter_map(Node::variable).all(stays)).then_some(value)
}

impl<'a> Node<'a> {
    /// Its text, in parentheses unless it binds tighter than any operator that may be put beside it.
    pub fn as_operand(self) -> String {
        let is_tight = matches!(
            self.kind(),
            NodeKind::Identifier
                | NodeKind::NumberLiteral
                | NodeKind::ParenthesizedExpression
                | NodeKind::SubscriptExpression
                | NodeKind::CallExpression
                | NodeKind::FieldExpression
        );
        // Another build may give a macro a value such as `8 + 8`.
        let may_be_loose = is_macro(self) && self.syntax.follows_options(self.tokens());
        if is_tight && !may_be_loose { self.written() } else { format!("({})", self.written()) }
    }

    /// Its text, in parentheses unless it can stand after a `+` as it is.
    pub fn as_term(self) -> String {
        let is_sum = self.kind() == NodeKind::BinaryExpression && matches!(self.operator(), "+" | "*");
        if is_sum && !Polynomial::of(self).subtracts() { self.written() } else { self.as_operand() }
    }

    pub fn means(self, variable: Variable) -> bool {
        let scopes = self.ancestors().take_while(|outer| outer.kind() != NodeKind::FunctionDefinition);
        let declared = scopes.flat_map(|scope| Variable::declared_among(scope.children()));
        let parameters = self.function().into_iter().flat_map(Node::parameters);
        let mut visible =
            declared.chain(parameters).filter(|each| each.name_node().tokens().end <= self.tokens().start);
        match visible.find(|each| each.name() == variable.name()) {
            Some(nearest) => nearest.declarator == variable.declarator,
            None => variable.declaration.function().is_none(),
        }
    }

    /// Whether its value stays the same when the id grows by one and the counter falls by `steps`.
    pub fn depends_only_on_sum(
        self,
        dimension: usize,
        steps: &Polynomial<'a>,
        counter: Variable<'a>,
    ) -> bool {
        let is_id = |node: Node| node.global_id() == Some(dimension);
        let is_counter = |node: Node<'a>| node.variable() == Some(counter);
        let mut pending = vec![self];
        let mut followed = std::collections::HashSet::new();
        while let Some(node) = pending.pop() {
            let whole = Polynomial::of(node);
            let (by_id, rest) = whole.split(is_id);
            let (by_counter, rest) = rest.split(is_counter);
            if by_id != by_counter.times(steps) {
                return false;
            }
            for factor in rest.factors().chain(by_counter.factors()).filter(|&factor| followed.insert(factor))
            {
                let is_own = |node: Node| {
                    is_id(node)
                        || (node.global_id().is_none() && node.own_effects().contains(Effects::VARIES))
                };
                if is_own(factor)
                    || is_counter(factor)
                    || self.syntax.called_by(factor).into_iter().any(is_own)
                {
                    return false;
                }
                let parts = factor.children().filter(|_| factor.global_id().is_none());
                pending.extend(parts.chain(factor.variable().and_then(Variable::only_value)));
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::Syntax;
    use crate::syntax::tests::source;

    #[test]
    fn an_index_is_followed_through_variables_that_keep_their_value() {
        for (statements, written) in [
            ("int row = x * n; a[row + k - row / 2] = 0;", "x * n + k - (row / 2)"),
            ("a[mad24(x + 1, GIVEN, k << 2)] = 0;", "x * (GIVEN) + (GIVEN) + k * 4"),
            ("int at; at = k - 3; a[(long)at + 3 - k] = 0;", "0"),
            ("int at = k; k++; a[at] = 0;", "at"),
            ("int at = k * 3; a[at] = 0; k++;", "k * 3"),
            ("int at = k, next = at + 1; k++; a[next] = 0;", "at + 1"),
            ("uchar low = x + 1; a[low] = 0;", "low"),
            ("int scaled = 0.5f * x; a[scaled + (int)(0.5f * k)] = 0;", "scaled + ((int)(0.5f * k))"),
            ("int first = a[x] + 1; a[first] = 0;", "first"),
        ] {
            let code = format!(
                "kernel void k(global int *a, int n) {{ int x = get_global_id(0); for (int k = 0; k < n; k++) {{ {statements} }} }}"
            );
            let syntax = Syntax::of(&source(&code), "k").unwrap();
            let index = syntax.kernel_nodes().filter_map(|node| node.field(Field::Index)).last().unwrap();
            assert_eq!(Polynomial::of(index).written(), written);
        }
    }
}
