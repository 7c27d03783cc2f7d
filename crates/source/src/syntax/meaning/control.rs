//! Loops that count, and the conditions under which code runs.

use super::{Dependence, Numeric, Polynomial};
use crate::syntax::tree::{Field, NodeKind};
use crate::syntax::{Node, Variable};
use itertools::chain;
use model::refusal::Refusal;

/// `for (counter = start; counter < end; counter++)` in integers, where nothing else changes the counter.
#[derive(Clone)]
pub struct Counted<'a> {
    pub node: Node<'a>,
    pub counter: Variable<'a>,
    pub start: Node<'a>,
    pub condition: Node<'a>,
    pub end: Node<'a>,
    /// Whether the test is `<=`.
    pub includes_end: bool,
    pub other_tests: Vec<Node<'a>>,
    pub update: Node<'a>,
}

impl<'a> Counted<'a> {
    /// `None` too if the counter's last value is used.
    pub fn of(node: Node<'a>) -> Option<Self> {
        let steps_by_one =
            |it: &Self| it.step().is_none_or(|step| Polynomial::of(step).constant() == Some(1));
        Self::with_any_step(node).filter(|it| it.update.operator() != "=").filter(steps_by_one)
    }

    /// Like [`Self::of`], but the update may be `counter += step` or `counter = counter + step`.
    pub fn with_any_step(node: Node<'a>) -> Option<Self> {
        (node.kind() == NodeKind::ForStatement).then_some(())?;
        let (counter, start) = started_by(node)?;
        let is_started = |outer: Node<'a>| started_by(outer).is_some_and(|(own, _)| own == counter);
        let is_only_in_loops = counter.uses().into_iter().all(|name| name.ancestors().any(is_started));
        Self::from_parts(node, counter, start, node.field(Field::Update)?).filter(|_| is_only_in_loops)
    }

    /// A `while` that ends with `counter += step`, or a `for` without a start, whose counter is declared for it alone.
    ///
    /// The start, and the update of a `while`, are then not in the loop's head, so this is for proofs and not for edits.
    pub fn with_earlier_start(node: Node<'a>) -> Option<Self> {
        let may_skip_its_end = || node.body().exits().any(|exit| exit.word() == "continue");
        let update = match node.kind() {
            NodeKind::ForStatement if node.field(Field::Initializer).is_none() => {
                node.field(Field::Update)?
            }
            NodeKind::WhileStatement if node.word() != "do" && !may_skip_its_end() => {
                let last = node.body().statements().pop()?;
                last.children().next().filter(|_| last.kind() == NodeKind::ExpressionStatement)?
            }
            _ => return None,
        };
        let counter = update.target()?.variable()?;
        let start = counter.initializer().filter(|&start| Dependence::of([start]).is_steady())?;
        let block = node.parent().filter(|outer| outer.kind() == NodeKind::CompoundStatement)?;
        let is_its_own = counter.declaration.parent() == Some(block)
            && counter.entry_past_declaration().is_none()
            && counter.uses().into_iter().all(|name| node.contains(name));
        Self::from_parts(node, counter, start, update).filter(|_| is_its_own)
    }

    fn from_parts(node: Node<'a>, counter: Variable<'a>, start: Node<'a>, update: Node<'a>) -> Option<Self> {
        let condition = node.field(Field::Condition)?;
        let mut tests = Condition { test: condition, holds: true }.parts().into_iter();
        let first = tests.next().filter(|first| first.holds)?.test;
        let [left, end] = first.operands("<").or(first.operands("<="))?;
        let is_counter = |name: Node<'a>| name.bare().variable() == Some(counter);
        let steps_up = matches!(update.operator(), "+=" | "++")
            || assigned_sum(update).is_some_and(|[old, _]| is_counter(old));
        let is_elsewhere = |change: Node| change.operator() != "&" && !node.body().contains(change);
        let is_left_alone = counter.is_private()
            && counter.changers().into_iter().all(|change| change == update || is_elsewhere(change));
        let number = counter.number().filter(|number| number.is_integer())?;
        let compared = Some(number.common(end.number()?)).filter(|number| number.is_integer())?;
        // A start below zero would end the loop at once, where a later one goes on.
        let may_wrap = compared.is_unsigned() && !number.is_unsigned() && Polynomial::of(start).subtracts();
        let is_bounded = !may_wrap && !end.descendants().any(is_counter) && !node.is_in_tangled_function();
        let counts = steps_up && is_counter(left) && update.target().is_some_and(is_counter);
        (counts && is_left_alone && is_bounded && !condition.has_effect() && !start.has_effect()).then(|| {
            Self {
                node,
                counter,
                start,
                condition,
                end,
                includes_end: first.operator() == "<=",
                other_tests: tests.map(|other| other.test).collect(),
                update,
            }
        })
    }

    /// `None` for `++`.
    pub fn step(&self) -> Option<Node<'a>> {
        assigned_sum(self.update).map(|[_, step]| step).or(self.update.field(Field::Right))
    }

    /// Fails if the counter could wrap when it takes larger steps.
    pub fn require_wide_counter(&self) -> Result<(), Refusal> {
        let is_wide = self.counter.number().is_some_and(Numeric::is_index);
        is_wide.then_some(()).ok_or_else(|| Refusal::NarrowCounter(self.counter.name().to_string()))
    }

    /// Whether the counter is unsigned, or is compared as if it were. A start below zero then ends the loop at once.
    pub fn is_unsigned(&self) -> bool {
        let numbers = self.counter.number().zip(self.end.number());
        numbers.is_none_or(|(counter, end)| counter.is_unsigned() || counter.common(end).is_unsigned())
    }

    /// The test that it makes at least one iteration, unless it always does.
    pub fn first_test(&self) -> Option<String> {
        let iterations = self.iterations_to(self.end).constant();
        let as_written =
            self.start.number().zip(self.end.number()).map(|(start, end)| start.common(end).is_unsigned());
        let is_harmless = self.start.is_zero() && as_written == Some(self.is_unsigned());
        let is_converted = !is_harmless && self.start.number() != self.counter.number();
        let cast = if is_converted { format!("({})", self.counter.type_name()) } else { String::new() };
        let operator = if self.includes_end { "<=" } else { "<" };
        let test = format!("{cast}{} {operator} {}", self.start.as_operand(), self.end.as_operand());
        iterations.is_none_or(|iterations| iterations < 1).then_some(test)
    }

    /// How many iterations it would make up to this end.
    pub fn iterations_to(&self, end: Node<'a>) -> Polynomial<'a> {
        Polynomial::of(end)
            .minus(&Polynomial::of(self.start))
            .plus(&Polynomial::number(self.includes_end.into()))
    }
}

/// The two terms of `a = b + c`.
fn assigned_sum(update: Node<'_>) -> Option<[Node<'_>; 2]> {
    update.field(Field::Right).filter(|_| update.operator() == "=")?.bare().operands("+")
}

/// The one variable that a `for` starts by setting, and its value.
pub(super) fn started_by(node: Node<'_>) -> Option<(Variable<'_>, Node<'_>)> {
    let first = node.field(Field::Initializer)?;
    match Variable::declared_by(first)[..] {
        [only] => Some((only, only.initializer()?)),
        [] if first.operator() == "=" => Some((first.target()?.variable()?, first.field(Field::Right)?)),
        _ => None,
    }
}

/// A test, and how it has to come out.
#[derive(Clone, Copy)]
pub struct Condition<'a> {
    pub test: Node<'a>,
    pub holds: bool,
}

/// `lesser <= greater`, which a test of two integers comes to.
pub struct Comparison<'a> {
    pub lesser: Polynomial<'a>,
    pub greater: Polynomial<'a>,
    /// Whether it is unsigned, and also passes where `greater` falls below zero.
    pub may_wrap: bool,
    /// Whether it is unsigned, and a signed value may take `greater` below zero.
    pub may_convert_sign: bool,
    /// Whether it is signed, and unsigned data that is too large for that may take `lesser` below zero.
    pub may_turn_negative: bool,
    /// The lesser side and the greater, as they are written.
    pub sides: [Node<'a>; 2],
    pub is_strict: bool,
}

impl<'a> Comparison<'a> {
    /// It holds while this is at most zero.
    pub fn excess(&self) -> Polynomial<'a> {
        self.lesser.minus(&self.greater)
    }
}

impl<'a> Condition<'a> {
    pub fn comparison(self) -> Option<Comparison<'a>> {
        let test = self.test.bare();
        let [left, right] = test.operands(test.operator())?;
        let (lesser, greater, gap) = match (test.operator(), self.holds) {
            ("<=", true) | (">", false) => (left, right, 0),
            ("<", true) | (">=", false) => (left, right, 1),
            (">=", true) | ("<", false) => (right, left, 0),
            (">", true) | ("<=", false) => (right, left, 1),
            _ => return None,
        };
        let number = Some(left.number()?.common(right.number()?)).filter(|number| number.is_integer())?;
        let sides = [lesser, greater];
        let [lesser, greater] = sides.map(Polynomial::of);
        let is_signed = |factor: Node| factor.number().is_none_or(|own| !own.is_unsigned());
        let may_wrap = number.is_unsigned() && greater.subtracts();
        let may_convert_sign = number.is_unsigned() && greater.factors().any(is_signed);
        let is_large_data = |factor: Node| {
            factor.number().is_some_and(|own| own.is_unsigned() && !number.holds(own))
                && !Dependence::of([factor]).loads.is_empty()
        };
        let may_turn_negative = !number.is_unsigned() && lesser.factors().any(is_large_data);
        let lesser = lesser.plus(&Polynomial::number(gap));
        Some(Comparison {
            lesser,
            greater,
            may_wrap,
            may_convert_sign,
            may_turn_negative,
            sides,
            is_strict: gap > 0,
        })
    }

    /// The conditions that all hold just when this one does.
    pub fn parts(self) -> Vec<Self> {
        let test = self.test.bare();
        match (test.operands(if self.holds { "&&" } else { "||" }), test.field(Field::Argument)) {
            (Some(sides), _) => sides.into_iter().flat_map(|test| Self { test, ..self }.parts()).collect(),
            (_, Some(inner)) if test.operator() == "!" => Self { test: inner, holds: !self.holds }.parts(),
            _ => vec![Self { test, ..self }],
        }
    }

    /// Turns the text of its test into an operand of `&&`.
    pub fn around(self, test: &str) -> String {
        let binds_tightly = self.test.kind() == NodeKind::BinaryExpression && self.test.operator() != "||";
        match self.holds {
            true if binds_tightly => test.into(),
            true => format!("({test})"),
            false => format!("!({test})"),
        }
    }
}

impl<'a> Variable<'a> {
    /// A label or a `case` by which one of its uses may be reached without passing its declaration.
    pub fn entry_past_declaration(self) -> Option<Node<'a>> {
        let between = self.declaration.tokens().end..self.uses().last()?.tokens().end;
        let is_entry = |node: &Node| {
            let switch = node.ancestors().find(|outer| outer.kind() == NodeKind::SwitchStatement);
            node.kind() == NodeKind::LabeledStatement
                || (node.kind() == NodeKind::CaseStatement
                    && switch.is_some_and(|it| it.contains(self.declaration)))
        };
        self.declaration
            .function()?
            .descendants()
            .filter(|node| between.contains(&node.tokens().start))
            .find(is_entry)
    }
}

impl<'a> Node<'a> {
    /// The `return`, `goto`, `break` and `continue` statements within it that leave it.
    pub fn exits(self) -> impl Iterator<Item = Self> {
        self.descendants().filter(move |&node| {
            let mut within = node.ancestors().take_while(|&outer| self.contains(outer));
            match node.kind() {
                NodeKind::JumpStatement if node.word() == "continue" => !within.any(Self::is_loop),
                NodeKind::JumpStatement if node.word() == "break" => {
                    !within.any(|outer| outer.is_loop() || outer.kind() == NodeKind::SwitchStatement)
                }
                kind => matches!(kind, NodeKind::JumpStatement | NodeKind::ReturnStatement),
            }
        })
    }

    fn is_in_tangled_function(self) -> bool {
        self.function().is_some_and(|function| self.syntax.index.tangled.contains(&function.at))
    }

    /// The statements of a block, or else itself.
    pub fn statements(self) -> Vec<Self> {
        if self.kind() == NodeKind::CompoundStatement { self.children().collect() } else { vec![self] }
    }

    /// What has to hold for its function to get here, the outermost first, but for the tests of loops.
    pub fn conditions(self) -> Result<Vec<Condition<'a>>, Refusal> {
        if self.is_in_tangled_function() {
            return Err(Refusal::MayBeSkipped(self.line()));
        }
        let mut found = Vec::new();
        for (inner, outer) in std::iter::once(self).chain(self.ancestors()).zip(self.ancestors()) {
            let of = |field, holds| outer.field(field).map(|test| Condition { test, holds });
            match (outer.kind(), outer.operator()) {
                (NodeKind::FunctionDefinition, _) => break,
                (NodeKind::SwitchStatement, _) => {
                    return Err(Refusal::InSwitch(outer.line()));
                }
                (NodeKind::IfStatement | NodeKind::ConditionalExpression, _)
                    if !inner.is(Field::Condition) =>
                {
                    found.extend(of(Field::Condition, inner.is(Field::Consequence)));
                }
                (_, operator @ ("&&" | "||")) if inner.is(Field::Right) => {
                    found.extend(of(Field::Left, operator == "&&"));
                }
                (NodeKind::CompoundStatement, _) => {
                    let earlier =
                        Vec::from_iter(outer.children().take_while(|&statement| statement != inner));
                    for statement in earlier.into_iter().rev().filter(|it| it.exits().next().is_some()) {
                        let may_leave = || Refusal::MayBeSkipped(statement.line());
                        found.push(statement.passed_if().ok_or_else(may_leave)?);
                    }
                }
                _ => {}
            }
        }
        Ok(found.into_iter().rev().flat_map(Condition::parts).collect())
    }

    /// Whether all work-items of a group get here together, and with the same `values` each time.
    pub fn is_reached_together(self, values: impl IntoIterator<Item = Self>) -> bool {
        let loops: Option<Vec<_>> =
            self.ancestors().filter(|outer| outer.is_loop()).map(Counted::of).collect();
        let (Some(loops), Ok(conditions)) = (loops, self.conditions()) else { return false };
        let bounds = loops.iter().flat_map(|each| [each.start, each.condition]);
        let made_from = Dependence::of(chain!(values, conditions.iter().map(|each| each.test), bounds));
        self.function() == Some(self.syntax.kernel())
            && made_from.varying.is_empty()
            && made_from.loads.is_empty()
            && made_from.changing.iter().all(|variable| loops.iter().any(|each| each.counter == *variable))
            && loops.iter().all(|each| each.node.body().exits().next().is_none())
    }

    /// Gives what has to hold to get past `if (test) return;` and its like.
    fn passed_if(self) -> Option<Condition<'a>> {
        let last = *self.field(Field::Consequence)?.statements().last()?;
        let always_leaves =
            last.kind() == NodeKind::ReturnStatement || matches!(last.word(), "continue" | "break");
        (always_leaves && self.field(Field::Alternative).is_none()).then_some(())?;
        Some(Condition { test: self.field(Field::Condition)?, holds: false })
    }
}
