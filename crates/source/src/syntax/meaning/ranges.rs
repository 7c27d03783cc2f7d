//! Proves that one integer is at most another, by putting bounds in the place of what varies.

use super::control::{Comparison, started_by};
use super::{Condition, Effects, Numeric, Polynomial};
use crate::syntax::tree::{Field, NodeKind};
use crate::syntax::{Node, Variable};
use itertools::{Itertools, chain};
use std::cell::{Cell, OnceCell};

/// A proof gives up after so many substitutions in a row, or in all.
const DEEPEST: usize = 10;
const MOST_STEPS: usize = 600;

/// Each of these is at most zero if a proof holds, and is left for a launch to meet.
type Left<'a> = Vec<Polynomial<'a>>;
type Meets<'a, 'm> = &'m dyn Fn(&Polynomial<'a>) -> bool;

pub struct Prover<'a, 'm> {
    place: Node<'a>,
    /// Says whether the launch is known to keep something at or below zero.
    meets: Meets<'a, 'm>,
    facts: OnceCell<Vec<Fact<'a>>>,
    steps: Cell<usize>,
}

/// `excess` is at most zero, provided that `premise` is.
struct Fact<'a> {
    excess: Polynomial<'a>,
    premise: Polynomial<'a>,
}

impl<'a> Fact<'a> {
    /// A test may pass only because a value changed its sign on the way. A size that bounds an index is taken not to.
    fn of(test: Comparison<'a>) -> Option<Self> {
        let is_bound_by_size =
            test.greater.dependence().is_uniform() && !test.lesser.dependence().is_uniform();
        let premise = match test.may_convert_sign && !is_bound_by_size {
            true => test.greater.negated(),
            false => Polynomial::number(0),
        };
        (!test.may_wrap && !test.may_turn_negative).then(|| Self { excess: test.excess(), premise })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Least,
    Greatest,
}

#[derive(Clone, Copy)]
struct Attempt {
    depth: usize,
    may_leave_some: bool,
}

/// `slope * factor + rest` is to be at most zero, and is greatest at this end of the factor's range.
struct Goal<'a> {
    factor: Node<'a>,
    slope: Polynomial<'a>,
    rest: Polynomial<'a>,
    end: End,
}

impl<'a> Goal<'a> {
    fn with(&self, bound: &Polynomial<'a>) -> Polynomial<'a> {
        self.slope.times(bound).plus(&self.rest)
    }
}

impl<'a, 'm> Prover<'a, 'm> {
    /// It knows the tests and the loops around a place.
    pub fn at(place: Node<'a>, meets: Meets<'a, 'm>) -> Self {
        Self { place, meets, facts: OnceCell::new(), steps: Cell::new(0) }
    }

    pub fn at_most(&self, lesser: &Polynomial<'a>, greater: &Polynomial<'a>) -> Option<Left<'a>> {
        self.steps.set(0);
        self.prove(&lesser.minus(greater), Attempt { depth: 0, may_leave_some: true })
    }

    /// Proves that `0 <= index < length`.
    pub fn within(&self, index: &Polynomial<'a>, length: &Polynomial<'a>) -> Option<Left<'a>> {
        let from_zero = self.at_most(&Polynomial::number(0), index)?;
        Some([from_zero, self.at_most(&index.plus(&Polynomial::number(1)), length)?].concat())
    }

    /// A proof that leaves nothing to the launch comes first.
    fn prove(&self, excess: &Polynomial<'a>, attempt: Attempt) -> Option<Left<'a>> {
        if let Some(number) = excess.constant() {
            return (number <= 0).then(Vec::new);
        }
        (attempt.depth < DEEPEST && self.steps.replace(self.steps.get() + 1) < MOST_STEPS).then_some(())?;
        let substituted = |may_leave_some| {
            let attempt = Attempt { depth: attempt.depth + 1, may_leave_some };
            excess.atoms().into_iter().find_map(|(factor, atom)| self.without(factor, &atom, excess, attempt))
        };
        substituted(false).or_else(|| match attempt.may_leave_some {
            true if (self.meets)(excess) => Some(vec![excess.clone()]),
            true => substituted(true),
            false => None,
        })
    }

    fn prove_all(&self, all: impl IntoIterator<Item = Polynomial<'a>>, attempt: Attempt) -> Option<Left<'a>> {
        all.into_iter()
            .try_fold(Vec::new(), |left, excess| Some([left, self.prove(&excess, attempt)?].concat()))
    }

    fn without(
        &self,
        factor: Node<'a>,
        atom: &Polynomial<'a>,
        excess: &Polynomial<'a>,
        attempt: Attempt,
    ) -> Option<Left<'a>> {
        let number = factor.number().filter(|number| number.is_integer())?;
        let (slope, rest) = excess.divided_by(atom)?;
        [(End::Greatest, slope.negated()), (End::Least, slope.clone())].into_iter().find_map(|(end, sign)| {
            let of_sign = self.prove(&sign, attempt)?;
            let goal = Goal { factor, slope: slope.clone(), rest: rest.clone(), end };
            let prove = |all: Vec<Polynomial<'a>>| self.prove_all(all, attempt);
            let left = by_type(&goal, number)
                .and_then(|excess| self.prove(&excess, attempt))
                .or_else(|| by_operands(&goal, number).into_iter().find_map(prove))
                .or_else(|| self.by_facts(&goal, atom).into_iter().find_map(prove))
                .or_else(|| self.by_sources(&goal, number, attempt))?;
            Some([of_sign, left].concat())
        })
    }

    fn by_facts(&self, goal: &Goal<'a>, atom: &Polynomial<'a>) -> Vec<Vec<Polynomial<'a>>> {
        let bound = |fact: &Fact<'a>| {
            let (slope, rest) = fact.excess.divided_by(atom)?;
            let bound = match (slope.constant()?, goal.end) {
                (1, End::Greatest) => rest.negated(),
                (-1, End::Least) => rest,
                _ => return None,
            };
            Some(vec![fact.premise.clone(), goal.with(&bound)])
        };
        self.facts.get_or_init(|| facts_at(self.place)).iter().filter_map(bound).collect()
    }

    /// Proves the goal for each value that a variable or a choice can take, at the place where it takes it.
    fn by_sources(&self, goal: &Goal<'a>, number: Numeric, attempt: Attempt) -> Option<Left<'a>> {
        let sources = match goal.factor.variable() {
            Some(variable) => assigned_to(variable)?,
            None if goal.factor.kind() == NodeKind::CastExpression => vec![goal.factor.field(Field::Value)?],
            None => vec![goal.factor.field(Field::Consequence)?, goal.factor.field(Field::Alternative)?],
        };
        (goal.slope.dependence().is_steady() && goal.rest.dependence().is_steady()).then_some(())?;
        sources.into_iter().try_fold(Vec::new(), |left, source| {
            let own = source
                .number()
                .filter(|own| number.holds(*own) || (number.is_index() && own.is_integer()))?;
            let value = Polynomial::of(source);
            let is_whole = (number.is_unsigned() || own.is_unsigned()).then(|| value.negated());
            let there = Self { steps: self.steps.clone(), ..Self::at(source, self.meets) };
            let more = there.prove_all(chain([goal.with(&value)], is_whole), attempt);
            self.steps.set(there.steps.get());
            Some([left, more?].concat())
        })
    }
}

fn by_type<'a>(goal: &Goal<'a>, number: Numeric) -> Option<Polynomial<'a>> {
    let (least, greatest) = number.scalar.integers().into_inner();
    let bound = match goal.end {
        End::Least if number.is_unsigned() || !number.is_index() => least,
        End::Greatest if !number.is_index() => greatest,
        _ => return None,
    };
    Some(goal.with(&Polynomial::number(bound as i64)))
}

/// Gives the ways to prove the goal, each as all that has to be at most zero.
fn by_operands<'a>(goal: &Goal<'a>, number: Numeric) -> Vec<Vec<Polynomial<'a>>> {
    let factor = goal.factor.bare();
    let [zero, one] = [0, 1].map(Polynomial::number);
    let operands = match factor.kind() {
        NodeKind::BinaryExpression => factor.children().collect(),
        _ => factor.arguments(),
    };
    let operands = operands.into_iter().map(Polynomial::of).collect_vec();
    // An unsigned operand that falls below zero wraps.
    let bounded_by = |bound: &Polynomial<'a>| {
        chain([goal.with(bound)], number.is_unsigned().then(|| bound.negated())).collect_vec()
    };
    let divided = |value: &Polynomial<'a>, divisor: &Polynomial<'a>| {
        let excess = match goal.end {
            End::Least => goal.with(&zero),
            End::Greatest if goal.slope == one => {
                value.plus(&divisor.times(&goal.rest)).minus(divisor).plus(&one)
            }
            End::Greatest => goal.with(value),
        };
        vec![vec![value.negated(), one.minus(divisor), excess]]
    };
    match (factor.built_in().unwrap_or(factor.operator()), &operands[..], goal.end) {
        ("&", [_, _], End::Least) => {
            operands.iter().rev().map(|mask| vec![mask.negated(), goal.with(&zero)]).collect()
        }
        ("&", [_, _], End::Greatest) => {
            operands.iter().rev().map(|mask| vec![mask.negated(), goal.with(mask)]).collect()
        }
        ("%", [value, _], End::Least) => vec![vec![value.negated(), goal.with(&zero)]],
        ("%", [_, divisor], End::Greatest) => vec![vec![one.minus(divisor), goal.with(&divisor.minus(&one))]],
        ("/", [value, divisor], _) => divided(value, divisor),
        (">>", [value, bits], _) if let Some(bits @ 0..32) = bits.constant() => {
            divided(value, &Polynomial::number(1 << bits))
        }
        ("min", [_, _], End::Greatest) | ("max", [_, _], End::Least) => {
            operands.iter().map(bounded_by).collect()
        }
        ("min" | "max", [_, _], _) => vec![operands.iter().flat_map(bounded_by).collect()],
        ("clamp", [_, bound, _], End::Least) | ("clamp", [_, _, bound], End::Greatest) => {
            vec![bounded_by(bound)]
        }
        ("<" | "<=" | ">" | ">=" | "==" | "!=" | "&&" | "||", [_, _], end) => {
            vec![vec![goal.with(if end == End::Least { &zero } else { &one })]]
        }
        _ => Vec::new(),
    }
}

/// Every value that a variable is given, unless it is changed in another way.
fn assigned_to(variable: Variable<'_>) -> Option<Vec<Node<'_>>> {
    let is_only_assigned = variable.changers().iter().all(|change| change.operator() == "=");
    let sources = Vec::from_iter(variable.sources().into_iter().filter(|source| source.is_reachable()));
    (variable.is_private() && !variable.is_kernel_parameter() && is_only_assigned && !sources.is_empty())
        .then_some(sources)
}

fn facts_at(place: Node<'_>) -> Vec<Fact<'_>> {
    let mut facts = Vec::new();
    // What holds at the only call of a helper holds within it.
    let only_call = |node: &Node<'_>| {
        let name = node.function()?.function_name();
        place.syntax.calls_to(name).filter(|call| call.is_reachable()).exactly_one().ok()
    };
    for place in std::iter::successors(Some(place), only_call).take(DEEPEST) {
        let is_around =
            |outer: &Node| outer.is_loop() && outer.word() != "do" && outer.body().contains(place);
        let loops = place.ancestors().filter(is_around).collect_vec();
        let tests = loops.iter().filter_map(|each| each.field(Field::Condition));
        let conditions = chain(
            place.conditions().unwrap_or_default(),
            tests.flat_map(|test| Condition { test, holds: true }.parts()),
        );
        for condition in conditions {
            let fact = condition.comparison().and_then(Fact::of);
            facts.extend(fact.filter(|fact| lasts(&fact.excess, condition.test, place)));
        }
        facts.extend(loops.into_iter().filter_map(|each| from_start(each, place)));
    }
    facts
}

/// A counter that only grows is at least its start, and one that only falls is at most that.
fn from_start<'a>(the_loop: Node<'a>, place: Node<'a>) -> Option<Fact<'a>> {
    let (counter, start) = started_by(the_loop)?;
    let update = the_loop.field(Field::Update)?;
    let name = update.target().filter(|name| name.variable() == Some(counter))?;
    let number = counter.number().filter(|number| number.is_index())?;
    let step = match update.field(Field::Right) {
        Some(step) => Some(step).filter(|step| step.is_integer()).map(Polynomial::of)?,
        None => Polynomial::number(1),
    };
    let first = Some(start).filter(|start| start.is_integer()).map(Polynomial::of)?;
    let excess = match update.operator() {
        "++" | "+=" => first.minus(&Polynomial::of(name)),
        "--" | "-=" if !number.is_unsigned() => Polynomial::of(name).minus(&first),
        _ => return None,
    };
    let is_left_alone = |variable: Variable<'a>| {
        variable.changers().iter().all(|change| {
            change.operator() != "&"
                && (!the_loop.contains(*change)
                    || (variable == counter && !the_loop.body().contains(*change)))
        })
    };
    let mut variables =
        chain(first.factors(), step.factors()).flat_map(Node::descendants).filter_map(Node::variable);
    let is_steady = variables.all(|each| each != counter && is_left_alone(each)) && is_left_alone(counter);
    (is_steady && lasts(&excess, start, place) && lasts(&step, start, place))
        .then(|| Fact { excess, premise: step.negated() })
}

/// Whether a value is still the same at a place as it was at an earlier test.
fn lasts<'a>(value: &Polynomial<'a>, test: Node<'a>, place: Node<'a>) -> bool {
    let may_come_between = |change: &Node| {
        let is_step_of_outer_loop =
            change.is(Field::Update) && change.parent().is_some_and(|it| it.contains(test));
        let is_repeated =
            || place.ancestors().any(|it| it.is_loop() && it.contains(*change) && !it.contains(test));
        let is_between = (test.tokens().start..place.tokens().end).contains(&change.tokens().start);
        change.operator() == "&" || (!is_step_of_outer_loop && (is_between || is_repeated()))
    };
    value.factors().all(|factor| {
        let mut variables = factor.descendants().filter_map(Node::variable);
        !factor.has_effect()
            && !factor.effects().contains(Effects::LOADS)
            && variables.all(|variable| !variable.changers().iter().any(may_come_between))
    })
}
