//! Finds a minimum or maximum that keeps more than its value, as in `if (value < best) { best = value; at = i; }`.
//!
//! Of equal values, the first wins, or with `<=` the last. So the parts of a loop can be combined in any order, if each
//! knows the iteration in which it chose.

use super::code;
use itertools::chain;
use model::refusal::Refusal;
use source::syntax::{Condition, Counted, Edits, Field, Node, NodeKind, Numeric, Variable};

pub struct Choice<'a> {
    /// These are all the statements under the test.
    pub assignments: Vec<Assignment<'a>>,
    pub best: Variable<'a>,
    /// A value wins if it stands left of this operator, with the best so far on the right.
    wins_by: &'static str,
    /// Likewise for its iteration, where the values are equal.
    wins_tie_by: &'static str,
}

/// A statement that does nothing but set a private number, which no pointer leads to.
pub struct Assignment<'a> {
    pub node: Node<'a>,
    pub variable: Variable<'a>,
    statement: Node<'a>,
    value: Node<'a>,
}

impl<'a> Choice<'a> {
    pub fn all_in(counted: &Counted<'a>) -> Vec<Self> {
        let tests = counted.node.body().descendants().filter(|node| node.kind() == NodeKind::IfStatement);
        tests.filter_map(|statement| Self::of(statement, counted)).collect()
    }

    fn of(statement: Node<'a>, counted: &Counted<'a>) -> Option<Self> {
        let statements = statement.field(Field::Consequence)?.statements();
        let is_plain = statement.field(Field::Alternative).is_none() && statement.means(counted.counter);
        (is_plain && statements.len() > 1).then_some(())?;
        let assignments: Vec<_> = statements.into_iter().map(Assignment::of).collect::<Option<_>>()?;
        let test = statement.field(Field::Condition).filter(|test| !test.has_effect())?;
        let mut parts = Condition { test, holds: true }.parts().into_iter().filter(|part| part.holds);
        let (best, old, [wins_by, wins_tie_by]) = parts.find_map(|part| compared(part.test, &assignments))?;
        let is_kept_apart = |it: &Assignment<'a>| {
            let is_own = |name: Node<'a>| Some(name) == it.node.target() || name == old.bare();
            !counted.node.contains(it.variable.declaration)
                && it.variable.uses().into_iter().all(|name| is_own(name) || !counted.node.contains(name))
        };
        assignments.iter().all(is_kept_apart).then_some(Self { assignments, best, wins_by, wins_tie_by })
    }

    /// Has a new variable keep the iteration of the last choice, and gives its type and declaration.
    ///
    /// The variable orders all the counter's values as the counter does, and starts below them.
    pub fn note_iteration(
        &self,
        edits: &mut Edits,
        counted: &Counted,
        name: &str,
    ) -> Result<(Numeric, String), Refusal> {
        let (number, never) = match counted.counter.number().is_some_and(Numeric::is_unsigned) {
            true => (Numeric::SIZE, "0"),
            false => (Numeric::LONG, "LONG_MIN"),
        };
        counted.node.syntax.require_free_name(never)?;
        let noted = format!("{name} = {} + 1;", counted.counter.name());
        code::surround(edits, self.assignments[0].statement, &[noted], &[]);
        Ok((number, format!("{number} {name} = {never};")))
    }

    /// The code that keeps the better of two parts' choices at the index `own`. `array` names a variable's array.
    pub fn combine(
        &self,
        array: impl Fn(Variable<'a>) -> String,
        iterations: &str,
        [own, other]: [&str; 2],
    ) -> Vec<String> {
        let compared = |array: &str, operator| format!("{array}[{other}] {operator} {array}[{own}]");
        let values = array(self.best);
        let wins = compared(&values, self.wins_by);
        let ties = format!("{} && {}", compared(&values, "=="), compared(iterations, self.wins_tie_by));
        let arrays = chain(self.assignments.iter().map(|it| array(it.variable)), [iterations.into()]);
        let copies = arrays.map(|array| format!("\t{array}[{own}] = {array}[{other}];"));
        chain!([format!("if ({wins} ||"), format!("\t({ties})) {{")], copies, ["}".into()]).collect()
    }
}

/// Finds the variable that a test compares with its new value. Gives it, its name there, and the operators of a [`Choice`].
fn compared<'a>(
    test: Node<'a>,
    assignments: &[Assignment<'a>],
) -> Option<(Variable<'a>, Node<'a>, [&'static str; 2])> {
    let [left, right] = test.operands(test.operator())?;
    let (lesser, greater, wins_tie_by) = match test.operator() {
        "<" => (left, right, "<"),
        ">" => (right, left, "<"),
        "<=" => (left, right, ">"),
        ">=" => (right, left, ">"),
        _ => return None,
    };
    [("<", lesser, greater), (">", greater, lesser)].into_iter().find_map(|(wins_by, new, old)| {
        let best = assignments.iter().find(|it| old.bare().variable() == Some(it.variable))?;
        let keeps_value = best.variable.number()?.holds(new.number()?);
        (keeps_value && best.value.is_same(new)).then_some((best.variable, old, [wins_by, wins_tie_by]))
    })
}

impl<'a> Assignment<'a> {
    fn of(statement: Node<'a>) -> Option<Self> {
        (statement.kind() == NodeKind::ExpressionStatement).then_some(())?;
        let node = statement.children().next().filter(|node| node.operator() == "=")?;
        let variable = node.target()?.variable().filter(|it| it.is_private() && it.number().is_some())?;
        let value = node.field(Field::Right).filter(|value| !value.has_effect())?;
        let is_unaliased = variable.changers().iter().all(|change| change.operator() != "&");
        is_unaliased.then_some(Self { node, variable, statement, value })
    }
}
