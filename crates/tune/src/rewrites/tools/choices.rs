//! Finds a minimum or maximum that keeps its place, as in `if (value < best) { best = value; place = i; }`.
//!
//! The first of equal values wins. So the parts of a loop can be combined in any order, if the lower place wins a tie.

use itertools::chain;
use source::syntax::{Counted, Field, Node, NodeKind, Variable};

pub struct Choice<'a> {
    /// The changes under the test, to `best`, `place` and whatever else is kept with them.
    pub assignments: Vec<Node<'a>>,
    pub variables: Vec<Variable<'a>>,
    best: Variable<'a>,
    place: Variable<'a>,
    /// A value wins if it stands left of this operator, with the best so far on the right.
    wins_by: &'static str,
}

impl<'a> Choice<'a> {
    pub fn all_in(counted: &Counted<'a>) -> Vec<Self> {
        let tests = counted.node.body().descendants().filter(|node| node.kind() == NodeKind::IfStatement);
        tests.filter_map(|statement| Self::of(statement, counted)).collect()
    }

    fn of(statement: Node<'a>, counted: &Counted<'a>) -> Option<Self> {
        statement.field(Field::Alternative).is_none().then_some(())?;
        let statements = statement.field(Field::Consequence)?.statements();
        let all: Vec<_> = statements.into_iter().map(Assignment::of).collect::<Option<_>>()?;
        let test = statement.field(Field::Condition)?.bare();
        let [lesser, greater] = test.operands("<").or_else(|| test.operands(">").map(|[a, b]| [b, a]))?;
        let ways = [("<", lesser, greater), (">", greater, lesser)];
        let (wins_by, best, old) = ways.into_iter().find_map(|(operator, new, old)| {
            let best = all.iter().find(|it| old.bare().variable() == Some(it.variable))?;
            let keeps_value = best.variable.number()?.holds(new.number()?);
            (keeps_value && best.value.is_same(new)).then_some((operator, best.variable, old))
        })?;
        let place = all.iter().find(|it| it.variable != best && it.keeps_order_of(counted))?.variable;
        let is_kept_apart = |it: &Assignment<'a>| {
            let target = it.node.target();
            let is_own = |name: Node<'a>| Some(name) == target || name == old.bare();
            !counted.node.contains(it.variable.declaration)
                && it.variable.uses().into_iter().all(|name| is_own(name) || !counted.node.contains(name))
        };
        all.iter().all(is_kept_apart).then(|| Self {
            assignments: all.iter().map(|it| it.node).collect(),
            variables: all.iter().map(|it| it.variable).collect(),
            best,
            place,
            wins_by,
        })
    }

    /// The code that keeps the better of two parts' choices at the index `own`. `array` names a variable's array.
    pub fn combine(&self, array: impl Fn(Variable<'a>) -> String, own: &str, other: &str) -> Vec<String> {
        let compared = |variable, operator| format!("{0}[{other}] {operator} {0}[{own}]", array(variable));
        let wins = compared(self.best, self.wins_by);
        let ties = format!("{} && {}", compared(self.best, "=="), compared(self.place, "<"));
        let copies = self.variables.iter().map(|&it| format!("{0}[{own}] = {0}[{other}];", array(it)));
        let test = [format!("if ({wins} ||"), format!("\t({ties})) {{")];
        chain!(test, copies.map(|copy| format!("\t{copy}")), ["}".into()]).collect()
    }
}

/// A statement that does nothing but set a private number, which no pointer leads to.
struct Assignment<'a> {
    node: Node<'a>,
    variable: Variable<'a>,
    value: Node<'a>,
}

impl<'a> Assignment<'a> {
    fn of(statement: Node<'a>) -> Option<Self> {
        (statement.kind() == NodeKind::ExpressionStatement).then_some(())?;
        let node = statement.children().next().filter(|node| node.operator() == "=")?;
        let variable = node.target()?.variable().filter(|it| it.is_private() && it.number().is_some())?;
        let value = node.field(Field::Right).filter(|value| !value.has_effect())?;
        let is_unaliased = variable.changers().iter().all(|change| change.operator() != "&");
        is_unaliased.then_some(Self { node, variable, value })
    }

    /// Whether it stores the loop's counter, so that a later iteration stores a larger number.
    fn keeps_order_of(&self, counted: &Counted<'a>) -> bool {
        let Some((own, counter)) = self.variable.number().zip(counted.counter.number()) else { return false };
        let is_never_negative = counter.is_unsigned() || counted.start.constant() >= Some(0);
        self.value.bare().variable() == Some(counted.counter)
            && (own.holds(counter) || (own.is_index() && is_never_negative))
    }
}
