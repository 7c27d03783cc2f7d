//! Gives each work-item several adjacent narrow elements, which it loads and stores as one vector.
//!
//! The body runs once for each element. The first time makes the wide loads, and the last the wide stores.

use super::tools::elements::{Element, Elements};
use super::tools::parts::{self, Share};
use super::tools::{bounds, code, guard};
use super::{Applied, Offers, Problem, Promise, Rewrite, Role};
use crate::launch::{Launch, Original};
use base::units::Bytes;
use itertools::{Itertools, chain};
use model::profile::{MemoryOperation, Space};
use model::refusal::Refusal;
use model::tuning::Requirement::{ConstantDimensions, IndependentItems, MovableBody, NoCaller};
use model::tuning::{Quantity, Slot};
use source::syntax::{Condition, Dependence, Edits, Effects, Node, NodeKind, Numeric, Polynomial, Syntax};

pub const REWRITE: Rewrite = Rewrite {
    name: "wide-loads",
    is_drop_in: false,
    role: Role::Cure,
    cures: &[Problem::Narrow],
    requires: &[IndependentItems, ConstantDimensions, NoCaller, MovableBody],
    why: "One load of 16 B takes the place of many of 1 or 2 B, so far more bytes are in flight.",
};

const COUNTS: [u64; 3] = [16, 8, 4];
const NARROW_BYTES: usize = 2;
/// Elements of up to this size are widened along with the narrow ones.
const WORD_BYTES: usize = 4;

/// An access to the element at the work-item's id, which its neighbours make just when it does.
struct Access<'a> {
    object: Node<'a>,
    buffer: &'a str,
    number: Numeric,
    statement: Node<'a>,
    operations: &'static [MemoryOperation],
    /// The launch has to keep each of these a multiple of the count.
    multiples: Vec<Polynomial<'a>>,
}

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    let launch = &original.launch;
    let syntax = original.syntax()?;
    if !launch.buffers().any(|(_, input)| input.element.bytes <= NARROW_BYTES)
        || !parts::can_loop_in_place(syntax)
    {
        return Ok(());
    }
    for count in COUNTS {
        let accesses = accesses(launch, syntax, count);
        if !accesses.iter().any(|each| each.number.bytes() <= NARROW_BYTES) {
            continue;
        }
        let promised = promises(&accesses, count);
        let words = format!("give each work-item {count} adjacent elements, in vector loads and stores");
        let own = promised.clone();
        let step = offers.add(words, move |launch| apply(launch, count, &own));
        step.label(format!("vectors of {count}")).slot = Slot::Elements(0);
        step.is_typical = true;
        step.promises = promised;
    }
    Ok(())
}

/// A load moves before the other elements' stores, which is safe without a race. It must not pass a store of its own.
fn accesses<'a>(launch: &Launch, syntax: &'a Syntax, count: u64) -> Vec<Access<'a>> {
    let (sites, unfollowed) = syntax.accesses();
    let offset = launch.offset.as_ref().map_or(0, |offset| offset.0[0]);
    let has_effects = syntax.kernel().descendants().any(Node::is_call_with_effect);
    if has_effects || !unfollowed.is_empty() || [launch.global.0[0], offset].iter().any(|it| it % count > 0) {
        return Vec::new();
    }
    let shared = sites.iter().filter(|site| site.space != Some(Space::Private)).collect_vec();
    let stores = shared.iter().filter(|site| site.operations != [MemoryOperation::Load]);
    let first_store = stores.clone().filter_map(|site| Some(site.node.changer()?.tokens().end)).min();
    let is_early = |node: Node| first_store.is_none_or(|end| node.tokens().end <= end);
    let mut found = shared
        .iter()
        .filter(|site| site.space == Some(Space::Global) && !site.is_volatile)
        .filter_map(|site| {
            let elements = Elements::of(site.roots.only()?).ok()?;
            let element = elements.all.iter().find(|each| each.object == Some(site.node))?;
            Access::of(launch, &elements, element, site.operations, count)
        })
        .collect_vec();
    found.retain(|each| each.operations == [MemoryOperation::Store] || is_early(each.object));
    let helper_calls = syntax
        .kernel()
        .descendants()
        .filter(|node| node.callee().is_some() && node.effects().contains(Effects::LOADS));
    let loads =
        shared.iter().filter(|site| site.operations[0] == MemoryOperation::Load).map(|site| site.node);
    let can_delay_stores = chain(loads.filter(|it| it.function() == Some(syntax.kernel())), helper_calls)
        .all(is_early)
        && stores.clone().all(|site| found.iter().any(|each| each.object == site.node));
    found.retain(|each| can_delay_stores || each.operations == [MemoryOperation::Load]);
    found
}

fn is_id(node: Node) -> bool {
    node.global_id() == Some(0)
}

/// Whether a work-item and its neighbours in dimension 0 get the same value.
fn is_common<'a>(nodes: impl IntoIterator<Item = Node<'a>>) -> bool {
    let made_from = Dependence::of(nodes);
    made_from.is_steady()
        && made_from.varying.iter().all(|id| id.global_id().is_some_and(|dimension| dimension > 0))
}

impl<'a> Access<'a> {
    fn of(
        launch: &Launch,
        elements: &Elements<'a>,
        element: &Element<'a>,
        operations: &'static [MemoryOperation],
        count: u64,
    ) -> Option<Self> {
        let object = element.object.filter(|it| !it.has_effect() && !it.ancestors().any(Node::is_loop))?;
        let number = object.number().filter(|it| it.lanes == 1 && it.bytes() <= WORD_BYTES)?;
        let is_statement = |outer: &Node| {
            matches!(
                outer.kind(),
                NodeKind::ExpressionStatement | NodeKind::Declaration | NodeKind::IfStatement
            )
        };
        let statement =
            object.ancestors().find(is_statement).filter(|it| it.function() == Some(it.syntax.kernel()))?;
        let conditions = object.conditions().ok()?;
        let is_whole_statement =
            object.changer().is_none_or(|change| change.user() == Some(statement) && !change.is_used());
        let can_move = conditions.len() == statement.conditions().ok()?.len()
            && object.descendants().filter_map(Node::variable).all(|variable| statement.means(variable));
        let (once, start) = elements.offset(element).ok()?.split(is_id);
        (can_move && is_whole_statement && once.constant() == Some(1)).then_some(())?;
        let tests = conditions.into_iter().filter(|each| !is_common([each.test]));
        let edges: Vec<_> = tests.map(edges).collect::<Option<_>>()?;
        let sums = [vec![start], edges.concat()].concat();
        let multiples: Vec<_> =
            sums.iter().map(|sum| multiples(launch, sum, count)).collect::<Option<_>>()?;
        Some(Self {
            object,
            buffer: elements.flow.root.name(),
            number,
            statement,
            operations,
            multiples: multiples.concat(),
        })
    }
}

/// The ids from which a test comes out the other way. An unsigned side also turns it where that falls below zero.
fn edges(condition: Condition<'_>) -> Option<Vec<Polynomial<'_>>> {
    let comparison =
        condition.comparison().filter(|it| !it.may_wrap || it.greater.dependence().is_uniform())?;
    let is_unsigned = |node: Node| node.number().is_none_or(Numeric::is_unsigned);
    let is_unsigned_sum = |node: Node| matches!(node.operator(), "+" | "-") && is_unsigned(node);
    let may_fall_below_zero = |&side: &Node| {
        let (slope, rest) = Polynomial::of(side).split(is_id);
        let is_signed = rest.subtracts() || slope.subtracts() || !rest.factors().all(is_unsigned);
        let wraps = comparison.sides.into_iter().any(is_unsigned)
            || Node::ingredients([side]).into_iter().any(is_unsigned_sum);
        slope.constant() != Some(0) && is_signed && wraps
    };
    let wrapping = comparison.sides.into_iter().filter(may_fall_below_zero);
    let shortfalls = wrapping.map(|side| Polynomial::number(0).minus(&Polynomial::of(side)));
    chain([comparison.excess()], shortfalls).map(|excess| edge(&excess)).collect()
}

/// The first id on the other side of `excess <= 0`.
fn edge<'a>(excess: &Polynomial<'a>) -> Option<Polynomial<'a>> {
    let (slope, rest) = excess.split(is_id);
    let (_, rest) = rest.split(|node| node.dimension_of("get_global_offset") == Some(0));
    match slope.constant()? {
        1 => Some(Polynomial::number(1).minus(&rest)),
        -1 => Some(rest),
        _ => None,
    }
}

/// Gives what has to be a multiple of `count` for the sum to be one, if this launch has that.
fn multiples<'a>(launch: &Launch, sum: &Polynomial<'a>, count: u64) -> Option<Vec<Polynomial<'a>>> {
    is_common(sum.factors()).then_some(())?;
    match sum.factors().find(|&factor| !Dependence::of([factor]).is_uniform()) {
        Some(varying) => {
            let (coefficient, rest) = sum.split(|factor| factor.is_same(varying));
            Some([multiples(launch, &coefficient, count)?, multiples(launch, &rest, count)?].concat())
        }
        None => {
            // In a build that leaves a macro unknown, only the text of the promise matters.
            let is_unknown =
                Node::ingredients(sum.factors()).into_iter().any(|node| node.syntax.is_unknown(node));
            (is_unknown || launch.value_of(sum)? % count as i64 == 0)
                .then(|| Vec::from_iter(sum.constant().is_none().then(|| sum.clone())))
        }
    }
}

fn promises(accesses: &[Access], count: u64) -> Vec<Promise> {
    let aligned = accesses.iter().map(|each| Promise::Aligned {
        buffer: each.buffer.into(),
        width: count,
        to: Bytes(count * each.number.bytes() as u64),
    });
    let multiples = accesses.iter().flat_map(|each| &each.multiples).map(|sum| Promise::Holds {
        condition: format!("{} % {count} == 0", sum.without_names().as_operand()),
        reads: bounds::reads(sum),
    });
    let offset = Promise::Holds {
        condition: format!("get_global_offset(0) % {count} == 0"),
        reads: vec![Quantity::Offset],
    };
    chain!([Promise::Multiple { dimension: 0, of: count }, offset], multiples, aligned).unique().collect()
}

fn apply(launch: Launch, count: u64, promised: &[Promise]) -> Applied {
    let syntax = launch.syntax()?;
    let accesses = accesses(&launch, &syntax, count);
    // The size in the guard of an earlier step is the global size, which has a promise already.
    let is_promised = |promise: &Promise| match promise {
        Promise::Holds { reads, .. }
            if *reads == Vec::from_iter(launch.axes[0].guard.map(Quantity::Argument))
                && !reads.is_empty() =>
        {
            true
        }
        _ => promised.contains(promise),
    };
    let is_as_offered = !accesses.is_empty() && launch.axes[0].from == 0 && parts::can_loop_in_place(&syntax);
    (is_as_offered && promises(&accesses, count).iter().all(is_promised))
        .then_some(())
        .ok_or(Refusal::OtherPromises)?;
    let part = syntax.fresh_name("part");
    let last = count - 1;
    let mut edits = Edits::new(&syntax);
    let mut declarations = Vec::new();
    for (statement, own) in
        &accesses.iter().sorted_by_key(|it| it.statement.tokens().start).chunk_by(|it| it.statement)
    {
        let [mut before, mut after] = [Vec::new(), Vec::new()];
        for Access { object, buffer, number, operations, .. } in own {
            let wide = syntax.fresh_name(&format!("{buffer}_wide{}", declarations.len() + 1));
            let vector = format!("{}{count}", number.scalar.name);
            [&vector, "all", "each"].into_iter().try_for_each(|word| syntax.require_free_name(word))?;
            declarations
                .push(format!("union {{ {vector} all; {} each[{count}]; }} {wide};", number.scalar.name));
            let address = format!("&{}", object.written());
            if operations.contains(&MemoryOperation::Load) {
                let load = format!("{wide}.all = *(__global const {vector} *){address};");
                before.extend(code::under(format!("if ({part} == 0)"), [load]));
            }
            if operations.contains(&MemoryOperation::Store) {
                let store = format!("*(__global {vector} *)({address} - {last}) = {wide}.all;");
                after.extend(code::under(format!("if ({part} == {last})"), [store]));
            }
            edits.replace(object.tokens(), format!("{wide}.each[{part}]"));
        }
        code::surround(&mut edits, statement, &before, &after);
    }
    let group = launch.local.as_ref().map_or(1, |local| local.0[0]);
    let launch = guard::round_up(launch.with_source(edits.apply()?), 0, group * count)?;
    let launch = parts::in_place(launch, &part, &[Share::adjacent(0, count, &part)])?;
    let syntax = launch.syntax()?;
    let mut edits = Edits::new(&syntax);
    code::prepend(&mut edits, &syntax, &declarations);
    Ok(launch.with_source(edits.apply()?))
}
