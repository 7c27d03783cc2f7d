//! Shows that several groups may each add their own part of a loop's results to the output.
//!
//! Groups cannot wait for each other, so nothing may need a whole result, and an atomic has to do the adding.

use super::combine::Combine;
use super::sums::{Accumulator, Work};
use model::profile::{MemoryOperation, Space};
use source::syntax::{Field, Node, NodeKind, Numeric, Variable};

/// The size of the integers for which every device has atomics.
const ATOMIC_BYTES: usize = 4;

/// A statement such as `out[i] += sum` or `atomic_min(out, least)`.
pub struct Merge<'a> {
    pub statement: Node<'a>,
    /// The statement to put in its place, unless it is an atomic already.
    pub as_atomic: Option<String>,
    access: Node<'a>,
    buffer: Variable<'a>,
    result: Node<'a>,
    combine: Combine,
}

/// `None` unless merges are all that the kernel stores, and all that it does with the loop's results.
pub fn after<'a>(the_loop: Node<'a>, work: &Work<'a>) -> Option<Vec<Merge<'a>>> {
    let syntax = the_loop.syntax;
    let runs_once = the_loop.function() == Some(syntax.kernel()) && !the_loop.ancestors().any(Node::is_loop);
    (runs_once && work.choices.is_empty()).then_some(())?;
    let is_later = |node: Node| node.tokens().start >= the_loop.tokens().end;
    let (mut sites, _) = syntax.accesses();
    sites.retain(|site| site.space != Some(Space::Private));
    let merges: Vec<_> = sites
        .iter()
        .filter(|site| site.operations != [MemoryOperation::Load])
        .map(|site| Merge::of(site.node, site.roots.only()?, work).filter(|merge| is_later(merge.statement)))
        .collect::<Option<_>>()?;

    let is_only_merged = |sum: &Accumulator<'a>| {
        let mut later = sum.variable.uses().into_iter().filter(|&node| is_later(node));
        sum.may_repeat_its_start(the_loop)
            && later.all(|node| merges.iter().any(|merge| merge.result == node))
    };
    let has_its_buffer = |merge: &Merge<'a>| {
        let mut others =
            sites.iter().filter(|site| site.roots.only().is_none_or(|root| root == merge.buffer));
        others.all(|site| merges.iter().any(|it| it.access == site.node && it.combine == merge.combine))
    };
    (work.accumulators.iter().all(is_only_merged) && merges.iter().all(has_its_buffer)).then_some(merges)
}

impl<'a> Merge<'a> {
    fn of(access: Node<'a>, buffer: Variable<'a>, work: &Work<'a>) -> Option<Self> {
        let number = buffer.element_number().filter(|number| !number.is_float())?;
        let merge = match access.callee() {
            Some(_) => Self::of_atomic(access, buffer, number)?,
            None => Self::of_assignment(access, buffer, number)?,
        };
        let sum = work.accumulators.iter().find(|sum| merge.result.variable() == Some(sum.variable))?;
        let is_alike = sum.combine == merge.combine && sum.variable.number() == Some(number);
        let is_in_kernel = merge.statement.function() == Some(access.syntax.kernel());
        (is_alike && is_in_kernel).then_some(merge)
    }

    fn of_atomic(access: Node<'a>, buffer: Variable<'a>, number: Numeric) -> Option<Self> {
        let pointer = access.arguments().first()?.bare();
        let is_cast = pointer.descendants().any(|node| node.kind() == NodeKind::CastExpression);
        let is_plain = pointer
            .descendants()
            .filter_map(Node::variable)
            .all(|variable| variable.levels() == 0 || variable.element_number() == Some(number));
        (!is_cast && is_plain).then_some(Self {
            statement: statement_of(access)?,
            as_atomic: None,
            access,
            buffer,
            result: access.arguments().get(1)?.bare(),
            combine: Combine::of_atomic(access)?,
        })
    }

    fn of_assignment(access: Node<'a>, buffer: Variable<'a>, number: Numeric) -> Option<Self> {
        let has_atomic = number.bytes() == ATOMIC_BYTES && number.is_index();
        (has_atomic && access.is_element() && access.number() == Some(number)).then_some(())?;
        let change = access.changer()?;
        let result = change.field(Field::Right)?.bare();
        let combine: Combine = change.operator().strip_suffix('=')?.parse().ok()?;
        let function = match change.operator() {
            "-=" => "atomic_sub".into(),
            _ => format!("atomic_{combine}"),
        };
        access.syntax.require_free_name(&function).ok()?;
        let as_atomic = Some(format!("{function}(&{}, {});", access.written(), result.written()));
        Some(Self { statement: statement_of(change)?, as_atomic, access, buffer, result, combine })
    }
}

fn statement_of(change: Node<'_>) -> Option<Node<'_>> {
    change.user().filter(|user| user.kind() == NodeKind::ExpressionStatement)
}
