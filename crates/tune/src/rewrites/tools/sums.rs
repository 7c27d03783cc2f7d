//! Shows that the rounds of a loop can be made in any order, or by other work-items.

use super::choices::Choice;
use super::combine::Combine;
use super::elements::Elements;
use itertools::Itertools;
use model::refusal::Refusal;
use source::syntax::{Counted, Dependence, Field, Node, NodeKind, Numeric, Polynomial, Roots, Variable};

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
    /// Gives the test, if one is needed, that the loop stores the element at all. Where it does not, another work-item
    /// may own the element, or there may be none.
    pub fn is_stored_if(&self, the_loop: Node) -> Result<Option<String>, Refusal> {
        let store = self.mentions[0];
        let uncertain = || Refusal::ConditionalStore(store.line());
        if !self.is_in_memory {
            return Ok(None);
        } else if store.conditions()?.len() > the_loop.conditions()?.len() {
            return Err(uncertain());
        }
        let mut tests = Vec::new();
        for outer in store.ancestors().filter(|outer| outer.is_loop() && the_loop.contains(*outer)) {
            let counted = Counted::of(outer).filter(|it| it.other_tests.is_empty()).ok_or_else(uncertain)?;
            let mut variables =
                counted.start.descendants().chain(counted.end.descendants()).filter_map(Node::variable);
            if !variables
                .all(|each| the_loop.means(each) && (outer == the_loop || each.changers().is_empty()))
            {
                return Err(uncertain());
            }
            tests.extend(counted.first_test());
        }
        Ok((!tests.is_empty()).then(|| format!("if ({})", tests.iter().rev().join(" && "))))
    }

    /// Whether each of several work-items may start from its first value, without changing their combined result.
    pub fn may_repeat_its_start(&self, the_loop: Node) -> bool {
        self.combine.ignores_repeats() || self.starts_at_zero(the_loop)
    }

    /// Whether it is a private variable that is zero when the loop starts.
    pub fn starts_at_zero(&self, the_loop: Node) -> bool {
        !self.is_in_memory
            && self.variable.initializer().is_some_and(Node::is_zero)
            && self.variable.changers().iter().all(|change| change.tokens().start > the_loop.tokens().start)
    }
}

/// This is all that outlasts an iteration of a loop.
#[derive(Default)]
pub struct Work<'a> {
    pub accumulators: Vec<Accumulator<'a>>,
    /// Each buffer of which an iteration stores an element, with its offset. That is its own unless the stride is zero.
    pub stores: Vec<(Variable<'a>, Polynomial<'a>)>,
    /// The results of these atomics are not used.
    pub atomics: Vec<Node<'a>>,
    /// Variables from outside the loop that each round sets before it reads them.
    pub temporaries: Vec<Variable<'a>>,
    /// Only [`Self::with_choices`] allows any.
    pub choices: Vec<Choice<'a>>,
    /// Whether the caller proves which iteration owns an element, so that `stores` stays empty.
    allows_any_stores: bool,
}

impl<'a> Work<'a> {
    pub fn of(counted: &Counted<'a>) -> Result<Self, Refusal> {
        Self::filled(Self::default(), counted)
    }

    pub fn with_choices(counted: &Counted<'a>) -> Result<Self, Refusal> {
        Self::filled(Self { choices: Choice::all_in(counted), ..Self::default() }, counted)
    }

    pub fn with_any_stores(counted: &Counted<'a>) -> Result<Self, Refusal> {
        Self::filled(Self { allows_any_stores: true, ..Self::default() }, counted)
    }

    fn filled(mut work: Self, counted: &Counted<'a>) -> Result<Self, Refusal> {
        let body = counted.node.body();
        if let Some(exit) = body.exits().find(|exit| exit.word() != "continue") {
            return Err(Refusal::EarlyExit(exit.line()));
        }
        let chosen = work.choices.iter().flat_map(|choice| &choice.assignments).map(|it| it.node);
        let known = chosen.chain([counted.update]).collect_vec();
        for node in body.descendants().filter(|node| !known.contains(node)) {
            if Combine::of_atomic(node).is_some() && !node.is_used() {
                work.atomics.push(node);
            } else if node.is_call_with_effect() {
                let is_own = |variable: &Variable| {
                    body.contains(variable.declaration)
                        || variable.declaration.function() != body.function()
                            && node.syntax.called_by(node).contains(&variable.declaration)
                };
                if !node.variables_set_by_call().is_some_and(|all| all.iter().all(is_own)) {
                    return Err(Refusal::CallHasEffect(node.line()));
                }
            } else if let Some(target) = node.target() {
                work.note(counted, node, target).ok_or_else(|| carried(node))?;
            }
        }
        let may_meet = |one: Node<'a>, other: Node<'a>| {
            let [one, other] = [one, other].map(|call| Roots::of_pointer(call.arguments()[0], None).only());
            one.is_none() || other.is_none() || one == other
        };
        let mut pairs = work.atomics.iter().array_combinations();
        if pairs.any(|[&one, &other]| {
            Combine::of_atomic(one) != Combine::of_atomic(other) && may_meet(one, other)
        }) {
            return Err(Refusal::MixedAtomics);
        }
        work.temporaries = work.temporaries.into_iter().unique().collect();
        for accumulator in &work.accumulators {
            let others = work.accumulators.iter().filter(|other| other.variable == accumulator.variable);
            let mentions = others.flat_map(|other| &other.mentions).collect_vec();
            let uses = match accumulator.is_in_memory {
                true => {
                    let Elements { all, flow, .. } = Elements::from_any_start(accumulator.variable)?;
                    all.iter().map(|element| element.access).chain(flow.calls).collect()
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
            Some(variable) if !variable.is_private() => (change.operator() == "&").then_some(()),
            Some(variable) if the_loop.contains(variable.declaration) => Some(()),
            Some(variable) if variable.only_value().is_some() || is_inner_counter(variable) => {
                self.temporaries.push(variable);
                Some(())
            }
            Some(variable)
                if variable.number().is_some()
                    && variable.changers().iter().all(|it| it.operator() != "&") =>
            {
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
                match address.is_steady() && !address.steady.iter().any(is_inner) {
                    true => self
                        .accumulate(change, target, buffer, true)
                        .filter(|()| target.is_element() && target.number() == buffer.element_number()),
                    false if self.allows_any_stores => Some(()),
                    false => self.store(counted, buffer),
                }
            }
        }
    }

    fn store(&mut self, counted: &Counted<'a>, buffer: Variable<'a>) -> Option<()> {
        let elements = Elements::from_any_start(buffer).ok()?;
        elements.require_single().and(elements.require_in_kernel()).ok()?;
        let own = elements.all.iter().filter(|element| counted.node.contains(element.access));
        let offset = own.map(|element| elements.offset(element).ok()).all_equal_value().ok()??;
        let (stride, rest) = offset.split(|node| node.variable() == Some(counted.counter));
        let rest = rest.dependence();
        let is_own = stride.constant() != Some(0) && stride.dependence().is_uniform();
        (is_own && rest.is_steady()).then(|| self.stores.push((buffer, offset)))
    }

    fn accumulate(
        &mut self,
        change: Node<'a>,
        target: Node<'a>,
        variable: Variable<'a>,
        is_in_memory: bool,
    ) -> Option<()> {
        let value = change.field(Field::Right);
        let number = target.value_type().number().filter(|_| !change.is_used())?;
        let (combine, read) = match change.operator() {
            "=" => combined_in(value?, target, number)
                .or_else(|| chosen_by_test(change, target, value?, number))
                .map(|(how, read)| (how, Some(read)))?,
            "&" => return None,
            operator => {
                let combine: Combine = operator.trim_end_matches('=').parse().ok()?;
                let worked_in = value.map_or(Some(number), |value| Some(number.common(value.number()?)))?;
                combine.survives(worked_in, number).then_some((combine, None))?
            }
        };
        let whole = |node: Node<'a>| {
            if is_in_memory { Some(node) } else { node.descendants().find(|it| it.variable().is_some()) }
        };
        let mentions = [target].into_iter().chain(read).filter_map(whole).collect_vec();
        match self.accumulators.iter_mut().find(|known| known.mentions[0].is_same(mentions[0])) {
            Some(known) => (known.combine == combine).then(|| known.mentions.extend(mentions))?,
            None => self.accumulators.push(Accumulator { variable, is_in_memory, mentions, combine }),
        }
        Some(())
    }
}

fn carried(node: Node) -> Refusal {
    Refusal::CarriedDependence(node.line())
}

/// Finds how a value such as `sum + a - b` or `max(best, a)` combines the target with the rest, and where it names the
/// target.
fn combined_in<'a>(value: Node<'a>, target: Node<'a>, number: Numeric) -> Option<(Combine, Node<'a>)> {
    let read = value.descendants().find(|&node| node.kind() == target.kind() && node.is_same(target))?;
    let mut ways = Vec::new();
    for (inner, outer) in std::iter::once(read).chain(read.ancestors()).zip(read.ancestors()) {
        let name = outer.built_in().unwrap_or(outer.operator());
        match (outer.kind(), name) {
            _ if inner == value => break,
            (NodeKind::ParenthesizedExpression | NodeKind::ArgumentList, _) => {}
            (NodeKind::BinaryExpression, "-") if inner.is(Field::Right) => return None,
            (_, "mad" | "fma") if !outer.arguments().last()?.contains(read) => return None,
            (NodeKind::BinaryExpression | NodeKind::CallExpression, _) => {
                let way: Combine = name.parse().ok()?;
                ways.push(way.survives(outer.number()?, number).then_some(way)?);
            }
            _ => return None,
        }
    }
    Some((ways.into_iter().all_equal_value().ok()?, read))
}

/// Finds the minimum or maximum in `if (value > best) best = value;`, and where the test names the target.
fn chosen_by_test<'a>(
    change: Node<'a>,
    target: Node<'a>,
    value: Node<'a>,
    number: Numeric,
) -> Option<(Combine, Node<'a>)> {
    (number.holds(value.number()?) && !value.has_effect()).then_some(())?;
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
    let [least, greatest] =
        if number.is_float() { [Combine::Lesser, Combine::Greater] } else { [Combine::Min, Combine::Max] };
    let both = [(greatest, smaller?, larger?), (least, larger?, smaller?)];
    both.into_iter()
        .find(|&(_, old, new)| old.is_same(target) && new.is_same(value))
        .map(|(how, old, _)| (how, old))
}

/// The kernel's own loops that are within no other. A kernel with very many has none that is worth the search.
pub fn outermost_loops(kernel: Node<'_>) -> Vec<Node<'_>> {
    const MOST: usize = 16;
    let loops = kernel.descendants().filter(|node| node.is_loop() && !node.ancestors().any(Node::is_loop));
    Some(loops.take(MOST + 1).collect_vec()).filter(|loops| loops.len() <= MOST).unwrap_or_default()
}
