//! Shows that the rounds of a loop can be made in any order, or by other work-items.

use super::elements::Elements;
use itertools::Itertools;
use model::refusal::Refusal;
use model::scalar::{Kind, Scalar};
use model::tuning::Promise;
use source::syntax::{Counted, Dependence, Field, Node, NodeKind, Polynomial, Roots, Variable};

/// A way to combine values whose order does not matter, but for rounding.
#[derive(Clone, Copy, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Combine {
    #[strum(to_string = "add", serialize = "sub", serialize = "inc", serialize = "dec")]
    #[strum(
        serialize = "+",
        serialize = "-",
        serialize = "++",
        serialize = "--",
        serialize = "mad",
        serialize = "fma"
    )]
    Add,
    #[strum(to_string = "min", serialize = "fmin")]
    Min,
    #[strum(to_string = "max", serialize = "fmax")]
    Max,
    #[strum(to_string = "and", serialize = "&")]
    And,
    #[strum(to_string = "or", serialize = "|")]
    Or,
    #[strum(to_string = "xor", serialize = "^")]
    Xor,
}

impl Combine {
    pub fn of_atomic(call: Node) -> Option<Self> {
        call.built_in().filter(|_| call.is_atomic())?.split_once('_')?.1.parse().ok()
    }

    /// Combines `value` into `target`, which has the variable's type.
    pub fn statement(self, like: Variable, target: &str, value: &str) -> String {
        let prefix = if like.is_of_integers() { "" } else { "f" };
        match self {
            Self::Add => format!("{target} += {value};"),
            Self::Min | Self::Max => format!("{target} = {prefix}{self}({target}, {value});"),
            Self::And => format!("{target} &= {value};"),
            Self::Or => format!("{target} |= {value};"),
            Self::Xor => format!("{target} ^= {value};"),
        }
    }

    /// The value that changes nothing.
    pub fn neutral(self, like: Variable) -> Result<String, Refusal> {
        let limit = |scalar: Scalar, end: &str| {
            format!("{}_{end}", scalar.name.to_uppercase().replace("SHORT", "SHRT"))
        };
        Ok(match (self, like.scalar().map(|scalar| (scalar.kind, scalar))) {
            (Self::Add | Self::Or | Self::Xor, _) | (Self::Max, Some((Kind::Unsigned, _))) => "0".into(),
            (Self::And, _) => format!("({})-1", like.type_name()),
            (Self::Min, Some((Kind::Float, _))) => "INFINITY".into(),
            (Self::Max, Some((Kind::Float, _))) => "-INFINITY".into(),
            (Self::Min, Some((_, scalar))) => limit(scalar, "MAX"),
            (Self::Max, Some((_, scalar))) => limit(scalar, "MIN"),
            (_, None) => return Err(Refusal::UnknownType(like.name().to_string())),
        })
    }

    /// Whether a value may be combined twice.
    pub fn ignores_repeats(self) -> bool {
        !matches!(self, Self::Add | Self::Xor)
    }

    pub fn promise(self, variable: Variable) -> Option<Promise> {
        let is_exact =
            variable.is_of_integers() || variable.scalar().is_some_and(|it| it.kind != Kind::Float);
        (self == Self::Add && !is_exact).then(|| Promise::SumOrder(variable.name().into()))
    }
}

/// What a loop does nothing with but combine values into.
pub struct Accumulator<'a> {
    /// A private variable, or the buffer that holds it.
    pub variable: Variable<'a>,
    pub is_in_memory: bool,
    /// Where the loop names the variable or the element.
    pub mentions: Vec<Node<'a>>,
    pub combine: Combine,
}

impl Accumulator<'_> {
    /// An element that the loop may leave alone cannot be stored after it: another work-item may own it.
    pub fn require_certain_store(&self, the_loop: Node) -> Result<(), Refusal> {
        let store = self.mentions[0];
        if self.is_in_memory && store.conditions()?.len() > the_loop.conditions()?.len() {
            return Err(Refusal::ConditionalStore(store.line()));
        }
        Ok(())
    }
}

/// This is all that outlasts an iteration of a loop.
#[derive(Default)]
pub struct Work<'a> {
    pub accumulators: Vec<Accumulator<'a>>,
    /// Each buffer of which a round stores an element of its own, with that element's offset.
    pub stores: Vec<(Variable<'a>, Polynomial<'a>)>,
    /// The results of these atomics are not used.
    pub atomics: Vec<Node<'a>>,
    /// Variables from outside the loop that each round sets before it reads them.
    pub temporaries: Vec<Variable<'a>>,
}

impl<'a> Work<'a> {
    pub fn of(counted: &Counted<'a>) -> Result<Self, Refusal> {
        let body = counted.node.body();
        if let Some(exit) = body.exits().find(|exit| exit.word() != "continue") {
            return Err(Refusal::EarlyExit(exit.line()));
        }
        let mut work = Self::default();
        for node in body.descendants() {
            if node.is_atomic() && !node.is_used() {
                work.atomics.push(node);
            } else if node.is_call_with_effect() {
                return Err(Refusal::CallHasEffect(node.line()));
            } else if let Some(target) = node.target() {
                work.note(counted, node, target).ok_or_else(|| carried(node))?;
            }
        }
        work.temporaries = work.temporaries.into_iter().unique().collect();
        for accumulator in &work.accumulators {
            let others = work.accumulators.iter().filter(|other| other.variable == accumulator.variable);
            let mentions = others.flat_map(|other| &other.mentions).collect_vec();
            let uses = match accumulator.is_in_memory {
                true => {
                    Elements::of(accumulator.variable)?.all.iter().map(|element| element.access).collect()
                }
                false => accumulator.variable.uses(),
            };
            let is_other =
                |&node: &Node| counted.node.contains(node) && !mentions.iter().any(|own| own.contains(node));
            uses.into_iter().find(is_other).map_or(Ok(()), |other| Err(carried(other)))?;
        }
        Ok(work)
    }

    /// `None` if a later round may depend on the change.
    fn note(&mut self, counted: &Counted<'a>, change: Node<'a>, target: Node<'a>) -> Option<()> {
        let the_loop = counted.node;
        let is_inner_counter = |variable| {
            change
                .ancestors()
                .take_while(|&outer| outer != the_loop)
                .filter_map(Counted::of)
                .any(|it| it.counter == variable)
        };
        match target.whole_variable() {
            Some(variable) if the_loop.contains(variable.declaration) => Some(()),
            Some(variable) if variable.only_value().is_some() || is_inner_counter(variable) => {
                self.temporaries.push(variable);
                Some(())
            }
            Some(variable) if variable.levels() == 0 && variable.space().is_none() => {
                self.accumulate(change, target, variable, false)
            }
            Some(_) => None,
            None if change.operator() == "&" => Some(()),
            None => {
                let buffer =
                    Roots::of_object(target, None).only().filter(|root| root.is_kernel_parameter())?;
                let address = Dependence::of(target.address_parts());
                let is_inner =
                    |variable: &Variable| variable.only_value().is_some_and(|value| the_loop.contains(value));
                match address.changing.is_empty()
                    && address.loads.is_empty()
                    && !address.steady.iter().any(is_inner)
                {
                    true => self.accumulate(change, target, buffer, true).filter(|()| target.is_element()),
                    false => self.store(counted, buffer),
                }
            }
        }
    }

    fn store(&mut self, counted: &Counted<'a>, buffer: Variable<'a>) -> Option<()> {
        let elements = Elements::of(buffer).ok()?;
        elements.require_single().and(elements.require_in_kernel()).ok()?;
        let own = elements.all.iter().filter(|element| counted.node.contains(element.access));
        let offset = own.map(|element| elements.offset(element).ok()).all_equal_value().ok()??;
        let (stride, rest) = offset.split(|node| node.variable() == Some(counted.counter));
        let rest = rest.dependence();
        let is_own = stride.constant() != Some(0) && stride.dependence().is_uniform();
        (is_own && rest.changing.is_empty() && rest.loads.is_empty())
            .then(|| self.stores.push((buffer, offset)))
    }

    fn accumulate(
        &mut self,
        change: Node<'a>,
        target: Node<'a>,
        variable: Variable<'a>,
        is_in_memory: bool,
    ) -> Option<()> {
        let value = change.field(Field::Right);
        let rounds_each_time = variable.is_of_integers() && value.is_some_and(Node::is_fractional);
        if change.is_used() || rounds_each_time {
            return None;
        }
        let (combine, read) = match change.operator() {
            "=" => combined_in(value?, target)
                .or_else(|| chosen_by_test(change, target, value?))
                .map(|(how, read)| (how, Some(read)))?,
            "&" => return None,
            operator => (operator.trim_end_matches('=').parse().ok()?, None),
        };
        let whole = |node: Node<'a>| {
            if is_in_memory { Some(node) } else { node.descendants().find(|it| it.variable().is_some()) }
        };
        let mentions = [target].into_iter().chain(read).filter_map(whole).collect_vec();
        match self.accumulators.iter_mut().find(|known| is_same(known.mentions[0], mentions[0])) {
            Some(known) => (known.combine == combine).then(|| known.mentions.extend(mentions))?,
            None => self.accumulators.push(Accumulator { variable, is_in_memory, mentions, combine }),
        }
        Some(())
    }
}

fn carried(node: Node) -> Refusal {
    Refusal::CarriedDependence(node.line())
}

fn is_same(one: Node, other: Node) -> bool {
    let text = |node: Node| node.syntax.expanded(node.bare().tokens());
    one.bare().kind() == other.bare().kind() && text(one) == text(other)
}

/// Finds how a value such as `sum + a - b` or `max(best, a)` combines the target with the rest, and where it names the
/// target.
fn combined_in<'a>(value: Node<'a>, target: Node<'a>) -> Option<(Combine, Node<'a>)> {
    let read = value.descendants().find(|&node| node.kind() == target.kind() && is_same(node, target))?;
    let mut ways = Vec::new();
    for (inner, outer) in std::iter::once(read).chain(read.ancestors()).zip(read.ancestors()) {
        let name = outer.built_in().unwrap_or(outer.operator());
        match (outer.kind(), name) {
            _ if inner == value => break,
            (NodeKind::ParenthesizedExpression | NodeKind::ArgumentList, _) => {}
            (NodeKind::BinaryExpression, "-") if inner.is(Field::Right) => return None,
            (_, "mad" | "fma") if !outer.arguments().last()?.contains(read) => return None,
            (NodeKind::BinaryExpression | NodeKind::CallExpression, _) => {
                ways.push(name.parse::<Combine>().ok()?)
            }
            _ => return None,
        }
    }
    Some((ways.into_iter().all_equal_value().ok()?, read))
}

/// Finds the minimum or maximum in `if (value > best) best = value;`, and where the test names the target.
fn chosen_by_test<'a>(change: Node<'a>, target: Node<'a>, value: Node<'a>) -> Option<(Combine, Node<'a>)> {
    let choice = change.ancestors().take(3).find(|outer| outer.kind() == NodeKind::IfStatement)?;
    let is_all = choice.field(Field::Consequence)?.statements() == [change.parent()?];
    (is_all && choice.field(Field::Alternative).is_none()).then_some(())?;
    let test = choice.field(Field::Condition)?.bare();
    let [smaller, larger] = match test.operator() {
        "<" | "<=" => [Field::Left, Field::Right],
        ">" | ">=" => [Field::Right, Field::Left],
        _ => return None,
    }
    .map(|side| test.field(side));
    let both = [(Combine::Max, smaller?, larger?), (Combine::Min, larger?, smaller?)];
    both.into_iter()
        .find(|&(_, old, new)| is_same(old, target) && is_same(new, value))
        .map(|(how, old, _)| (how, old))
}

/// The kernel's own loops that are within no other. A kernel with very many has none that is worth the search.
pub fn outermost_loops(kernel: Node<'_>) -> Vec<Node<'_>> {
    const MOST: usize = 16;
    let loops = kernel.descendants().filter(|node| node.is_loop() && !node.ancestors().any(Node::is_loop));
    Some(loops.take(MOST + 1).collect_vec()).filter(|loops| loops.len() <= MOST).unwrap_or_default()
}
