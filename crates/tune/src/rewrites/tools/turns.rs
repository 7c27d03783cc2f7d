//! Proves that work-items only take turns at the iterations of loops, so that any number of them does the same work.

use super::combine::Combine;
use super::owners::{self, Loop};
use super::sums::{Accumulator, Work};
use crate::launch::Launch;
use itertools::Itertools;
use model::profile::Space;
use model::refusal::Refusal;
use model::tuning::{Promise, Quantity};
use source::syntax::{Counted, Effects, Flow, Node, Polynomial, Syntax, Variable};

/// The work-items that take turns, in one dimension.
#[derive(Clone, Copy)]
pub enum Among {
    Launch(usize),
    Group(usize),
}

impl Among {
    fn is_id(self, node: Node) -> bool {
        match self {
            Self::Launch(dimension) => node.global_id() == Some(dimension),
            Self::Group(dimension) => node.dimension_of("get_local_id") == Some(dimension),
        }
    }

    fn is_size(self, node: Node) -> bool {
        match self {
            Self::Launch(dimension) => node.global_size() == Some(dimension),
            Self::Group(dimension) => node.dimension_of("get_local_size") == Some(dimension),
        }
    }

    /// Whether the value of a work-item function changes with their number.
    fn changes(self, call: Node, dimension: usize) -> bool {
        match self {
            Self::Launch(own) => dimension == own && call.word() != "get_global_offset",
            Self::Group(own) => {
                dimension == own
                    && !matches!(call.word(), "get_global_offset" | "get_group_id" | "get_num_groups")
            }
        }
    }

    /// The loops of the kernel that step by their number.
    pub fn loops(self, syntax: &Syntax) -> Vec<Counted<'_>> {
        let steps_by_size = |counted: &Counted| {
            counted
                .step()
                .is_some_and(|step| Node::ingredients([step]).into_iter().any(|it| self.is_size(it)))
        };
        let counted = |node| Counted::with_any_step(node).or_else(|| Counted::with_earlier_start(node));
        syntax.kernel().descendants().filter_map(counted).filter(steps_by_size).collect()
    }
}

struct Turns<'a> {
    counted: Counted<'a>,
    work: Work<'a>,
    /// The first work-item starts here.
    first: Polynomial<'a>,
}

/// Gives what a launch has to promise for the proof to hold.
pub fn prove(launch: &Launch, syntax: &Syntax, among: Among) -> Result<Vec<Promise>, Refusal> {
    let all: Vec<_> =
        among.loops(syntax).into_iter().map(|counted| Turns::of(counted, among)).try_collect()?;
    require_only_in_heads(syntax, among, &all)?;
    let totals: Vec<_> = all
        .iter()
        .flat_map(|each| &each.work.accumulators)
        .map(|sum| totals(sum, &all))
        .flatten_ok()
        .try_collect()?;
    let is_within = |node: Node| all.iter().any(|each| each.counted.node.contains(node));
    let is_repeated =
        |node: &Node| node.own_effects().contains(Effects::STORES) || node.is_call_with_effect();
    let mut outside =
        syntax.kernel().body().descendants().filter(|&node| !is_within(node) && !totals.contains(&node));
    if let Some(repeated) = outside.find(is_repeated) {
        return Err(Refusal::OutsideTurns(repeated.line()));
    } else if let Some(shared) = syntax.accesses().0.iter().find(|site| site.space == Some(Space::Local)) {
        return Err(Refusal::DependsOnGroup("__local".into(), shared.node.line()));
    }
    let buffers = syntax.kernel().parameters().into_iter().filter(|each| each.levels() > 0);
    let written = buffers.filter(|&buffer| Flow::of(buffer).may_be_written());
    let loops = all.into_iter().map(|it| Loop { counted: it.counted, first: it.first }).collect_vec();
    let (Among::Launch(dimension) | Among::Group(dimension)) = among;
    let mut promises = Vec::new();
    for buffer in written {
        let owned = owners::prove(launch, buffer, &loops)?;
        // A stride of 0 is a race among two work-items, which the kernel is taken not to have. One alone may have it.
        let has_several = launch.local.as_ref().is_some_and(|local| local.0[dimension] > 1);
        if owned.stride_may_be_zero && !has_several {
            let can_promise = matches!(among, Among::Launch(_)) && launch.global.0[dimension] > 1;
            can_promise.then_some(()).ok_or_else(|| Refusal::MayMeet(buffer.name().into()))?;
            let condition = format!("get_global_size({dimension}) > 1");
            promises.push(Promise::Holds { condition, reads: vec![Quantity::Range] });
        }
        promises.extend(owned.promises);
    }
    Ok(promises.into_iter().unique().collect())
}

impl<'a> Turns<'a> {
    fn of(counted: Counted<'a>, among: Among) -> Result<Self, Refusal> {
        let unlike = || Refusal::NoTurns(counted.node.line());
        let (once, first) = Polynomial::of(counted.start).split(|node| among.is_id(node));
        let step = Polynomial::of(counted.step().ok_or_else(unlike)?);
        let (sizes, more) = step.split(|node| among.is_size(node));
        let is_product = counted.step().is_some_and(|step| is_spelled_out_size(step, among));
        let steps_once = is_product || (sizes.constant() == Some(1) && more.constant() == Some(0));
        let is_own = |node: Node| among.is_id(node) || among.is_size(node);
        let is_plain = once.constant() == Some(1)
            && steps_once
            && counted.other_tests.is_empty()
            && !Node::ingredients(first.factors()).into_iter().any(is_own);
        // A work-item that starts below zero makes no iteration at all if the test is unsigned.
        let is_signed = |factor: Node| factor.number().is_none_or(|number| !number.is_unsigned());
        let may_be_skipped = counted.is_unsigned() && (first.subtracts() || first.factors().any(is_signed));
        (is_plain && !may_be_skipped).then_some(()).ok_or_else(unlike)?;
        counted.require_wide_counter()?;
        Ok(Self { work: Work::with_any_stores(&counted)?, counted, first })
    }
}

/// A polynomial would take `get_local_size(0) * get_num_groups(0)` apart.
fn is_spelled_out_size(step: Node, among: Among) -> bool {
    let held = step.bare().variable().filter(|it| it.number().is_some_and(|number| number.is_index()));
    among.is_size(step.bare())
        || held.and_then(Variable::only_value).is_some_and(|it| is_spelled_out_size(it, among))
}

/// Fails if the id or the number of the work-items matters anywhere but in the loops' starts and steps.
fn require_only_in_heads(syntax: &Syntax, among: Among, all: &[Turns]) -> Result<(), Refusal> {
    let heads = all.iter().flat_map(|each| [each.counted.start, each.counted.update]).collect_vec();
    let mut nested = all
        .iter()
        .array_combinations()
        .filter(|[outer, inner]| outer.counted.node.contains(inner.counted.node));
    if let Some([_, inner]) = nested.next() {
        return Err(Refusal::NoTurns(inner.counted.node.line()));
    }
    let mut pending = Vec::new();
    for (call, _) in
        syntax.work_item_calls()?.into_iter().filter(|&(call, dimension)| among.changes(call, dimension))
    {
        let mut wholes = [call].into_iter().chain(call.ancestors());
        let whole = wholes.find(|&node| among.is_id(node) || among.is_size(node));
        pending.push(whole.ok_or_else(|| Refusal::IdOutsideLoop(call.line()))?);
    }
    let variables = Variable::declared_among(syntax.kernel().descendants()).collect_vec();
    while let Some(node) = pending.pop() {
        if heads.iter().any(|head| head.contains(node)) {
            continue;
        }
        let holds = |value: Node| {
            value.contains(node) && !value.has_effect() && !value.effects().contains(Effects::LOADS)
        };
        let holder = variables.iter().find(|variable| variable.only_value().is_some_and(holds));
        let holder = holder.ok_or_else(|| Refusal::IdOutsideLoop(node.line()))?;
        pending.extend(holder.uses().into_iter().filter(|name| name.changer().is_none()));
    }
    Ok(())
}

/// A work-item's own sum may only be added to a total, atomically. It gives the calls that do so.
fn totals<'a>(sum: &Accumulator<'a>, all: &[Turns<'a>]) -> Result<Vec<Node<'a>>, Refusal> {
    let used = || Refusal::OwnSumUsed(sum.variable.name().into());
    let first_loop = all[0].counted.node;
    (!sum.is_in_memory && sum.may_repeat_its_start(first_loop)).then_some(()).ok_or_else(used)?;
    let mentions =
        all.iter().flat_map(|each| &each.work.accumulators).flat_map(|other| &other.mentions).collect_vec();
    let total = |name: Node<'a>| {
        let call = name.user()?.parent().filter(|call| !call.is_used())?;
        let element = call.arguments().first()?.value_type().element()?.number()?;
        let is_whole = call.arguments().get(1)?.bare() == name && Some(element) == name.number();
        let is_outside = all.iter().all(|each| !each.counted.node.contains(call));
        (is_whole && is_outside && Combine::of_atomic(call) == Some(sum.combine)).then_some(call)
    };
    let others =
        sum.variable.uses().into_iter().filter(|name| !mentions.iter().any(|own| own.contains(*name)));
    others.map(|name| total(name).ok_or_else(used)).collect()
}
