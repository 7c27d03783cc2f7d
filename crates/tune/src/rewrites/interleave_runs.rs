//! Has a work-group walk all its work-items' runs together, with neighbours on adjacent elements.

use super::tools::bounds::Bounds;
use super::tools::combine::Combine;
use super::tools::elements::Elements;
use super::tools::parts;
use super::tools::sums::{self, Work};
use super::{Applied, Offers, Problem, Promise, Rewrite, Role};
use crate::launch::{Launch, Original};
use itertools::Itertools;
use model::refusal::Refusal;
use model::tuning::Requirement::{ConstantDimensions, IndependentItems, NoCaller, OneMeaning};
use source::syntax::{
    Comparison, Condition, Counted, Dependence, Edits, Effects, Field, Node, NodeKind, Polynomial, Roots,
    Syntax, Variable,
};
use std::collections::HashSet;

pub const REWRITE: Rewrite = Rewrite {
    name: "interleave-runs",
    is_drop_in: true,
    role: Role::Cure,
    cures: &[Problem::Strided],
    requires: &[IndependentItems, ConstantDimensions, NoCaller, OneMeaning],
    why: "Work-items that run together then take adjacent elements, where each took the next of a run of its own.",
};

/// A loop over a run that starts where the previous work-item's ends, and whose rounds any work-item can make.
struct Run<'a> {
    counted: Counted<'a>,
    work: Work<'a>,
    /// The bound that makes the run's end, as against that of the data.
    end: Node<'a>,
    length: Polynomial<'a>,
    /// The first work-item's run starts here.
    origin: Polynomial<'a>,
}

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    let syntax = original.syntax()?;
    let run = find(syntax)?;
    let elements = run.counted.node.descendants().filter(|node| node.is_element());
    let buffers =
        elements.filter_map(|node| Roots::of_object(node, None).only()).map(Variable::name).unique();
    let stored = run.work.stores.iter().map(|(buffer, _)| buffer.name().to_owned()).unique().collect_vec();
    // An unsigned counter that starts below zero skips its whole run.
    let mut bounds = Bounds::new(&original.launch);
    if run.counted.is_unsigned()
        && !bounds.is_positive(run.counted.node, &run.origin.plus(&Polynomial::number(1)))
    {
        return Err(Refusal::NotRuns(run.counted.node.line()));
    }
    let step = offers.add("interleave the runs of a group's work-items", apply).on(buffers);
    step.promises = bounds.promises();
    step.promises.extend((!stored.is_empty()).then_some(Promise::NoAlias(stored)));
    Ok(())
}

fn find(syntax: &Syntax) -> Result<Run<'_>, Refusal> {
    let loops = sums::outermost_loops(syntax.kernel()).into_iter().filter_map(Counted::of);
    loops.map(run_of).find_or_first(Result::is_ok).ok_or(Refusal::NoRunLoop)?
}

fn run_of(counted: Counted<'_>) -> Result<Run<'_>, Refusal> {
    let the_loop = counted.node;
    let is_no_run = || Refusal::NotRuns(the_loop.line());
    let value = counted.end.bare().variable().and_then(Variable::only_value).unwrap_or(counted.end).uncast();
    let bounds = if value.built_in() == Some("min") { value.arguments() } else { vec![counted.end] };
    let (by_id, origin) = Polynomial::of(counted.start).split(|node| node.global_id() == Some(0));
    let is_run_end = |&end: &Node| counted.iterations_to(end).dependence().is_uniform();
    let (ends, limits): (Vec<_>, Vec<_>) = bounds.into_iter().partition(is_run_end);
    let end = ends.into_iter().exactly_one().map_err(|_| is_no_run())?;
    let length = counted.iterations_to(end);
    // How far the counter falls, for one element, when the next work-item takes it.
    let steps = length.minus(&by_id);
    let mut within = counted.other_tests.iter().copied().chain([the_loop.body()]);
    let is_run = origin.dependence().varying.iter().all(|id| id.global_id() != Some(0))
        && by_id.dependence().is_uniform()
        && (limits.is_empty() || (steps.constant() == Some(0) && Dependence::of(limits).is_uniform()))
        && within.all(|node| node.depends_only_on_sum(0, &steps, counted.counter))
        && counted.other_tests.iter().all(|test| is_upper_bound(*test, counted.counter))
        && length.is_visible_at(end);
    if !is_run {
        return Err(is_no_run());
    }
    counted.require_wide_counter()?;
    let work = Work::of(&counted)?;
    require_id_only_in(the_loop)?;
    for accumulator in &work.accumulators {
        let is_added_to_total = |name: Node| {
            let call = name
                .user()
                .and_then(Node::parent)
                .filter(|call| !call.is_used() && call.arguments().get(1) == Some(&name));
            let is_beside = |call: &Node| call.parent().and_then(Node::parent) == the_loop.parent();
            // A narrower sum wraps on its own, before it is added.
            let is_as_wide = |call: &Node| {
                let numbers = call.number().zip(accumulator.variable.number());
                numbers.is_some_and(|(total, own)| {
                    own.bytes() >= total.bytes() && accumulator.combine.survives(own, total)
                })
            };
            call.filter(is_beside).filter(is_as_wide).and_then(Combine::of_atomic)
                == Some(accumulator.combine)
        };
        let mut later = accumulator.variable.uses().into_iter().filter(|name| !the_loop.contains(*name));
        if accumulator.is_in_memory || !later.all(is_added_to_total) {
            return Err(Refusal::OwnSumUsed(accumulator.variable.name().into()));
        }
    }
    for (buffer, _) in &work.stores {
        if let Some(other) =
            Elements::of(*buffer)?.all.iter().find(|element| !the_loop.contains(element.access))
        {
            return Err(Refusal::UsedOutsideLoop(buffer.name().to_string(), other.access.line()));
        }
    }
    Ok(Run { counted, work, end, length, origin })
}

/// Whether a test that fails for one value of the counter fails for all greater ones.
fn is_upper_bound<'a>(test: Node<'a>, counter: Variable<'a>) -> bool {
    let comparison = Condition { test, holds: true }.comparison();
    // An unsigned difference wraps for small values of the counter, and passes for greater ones.
    let is_monotonic = |it: &Comparison| {
        !it.may_wrap && !it.lesser.minus(&Polynomial::number((test.operator() == "<").into())).subtracts()
    };
    comparison.filter(is_monotonic).is_some_and(|comparison| {
        let (slope, rest) = comparison.excess().split(|node| node.variable() == Some(counter));
        slope.constant() == Some(1) && rest.dependence().is_steady()
    })
}

/// Fails if anything but the id tells work-items apart, or if the id or anything made from it is used outside the loop.
fn require_id_only_in(the_loop: Node) -> Result<(), Refusal> {
    let is_own =
        |node: &Node| node.own_effects().contains(Effects::VARIES | Effects::STORES) && node.is_used();
    if let Some(call) = the_loop.syntax.kernel_nodes().find(is_own) {
        return Err(Refusal::AtomicResultUsed(call.line()));
    }
    let mut pending = parts::ids(the_loop.syntax, 0);
    let mut followed = HashSet::new();
    while let Some(node) = pending.pop() {
        let declarator = node.ancestors().find(|outer| outer.kind() == NodeKind::InitDeclarator);
        let holder = declarator
            .and_then(|declarator| Some(Variable { declaration: declarator.parent()?, declarator }));
        let is_plain = |value: Node| !value.has_effect() && Dependence::of([value]).loads.is_empty();
        match holder.filter(|holder| holder.only_value().is_some_and(is_plain)) {
            _ if the_loop.contains(node) => {}
            Some(holder) if followed.insert(holder) => pending.extend(holder.uses()),
            Some(_) => {}
            None => {
                return Err(Refusal::IdOutsideLoop(node.line()));
            }
        }
    }
    Ok(())
}

/// Each work-item takes its group's first id, and so the start of the group's whole run.
fn apply(launch: Launch) -> Applied {
    let syntax = launch.syntax()?;
    let Run { counted, end, length, .. } = find(&syntax)?;
    // An earlier step may have given the groups a meaning.
    syntax.require(IndependentItems)?;
    let kind = counted.counter.type_name();
    let lane = format!("({kind})get_local_id(0)");
    let lanes = format!("({kind})get_local_size(0)");
    let mut edits = Edits::new(&syntax);
    let is_loose = end.kind() == NodeKind::ConditionalExpression
        || !matches!(end.operator(), "" | "+" | "-" | "*" | "/");
    let is_shared = !counted.node.contains(end)
        && counted.end.bare().variable().is_some_and(|each| each.uses().len() > 1);
    if is_shared || is_loose {
        return Err(Refusal::FixedEnd(end.line()));
    }
    match end.field(Field::Right).filter(|_| end.operator() == "+").unwrap_or(end) {
        last if Polynomial::of(last) == length && last.as_operand() == last.written() => {
            edits.insert_after(end.tokens().end - 1, format!(" * {lanes}"));
        }
        _ => edits.insert_after(end.tokens().end - 1, format!(" + {} * ({lanes} - 1)", length.as_operand())),
    }
    match Polynomial::of(counted.start).constant() {
        Some(0) => edits.replace(counted.start.tokens(), "get_local_id(0)"),
        _ => edits.replace(counted.start.tokens(), format!("{} + {lane}", counted.start.as_operand())),
    }
    edits.replace(counted.update.tokens(), format!("{} += get_local_size(0)", counted.counter.name()));

    let launch = launch.with_source(edits.apply()?);
    let syntax = launch.syntax()?;
    let mut edits = Edits::new(&syntax);
    for id in parts::ids(&syntax, 0) {
        edits.replace(id.tokens(), parts::in_place_of(id, format!("{} - get_local_id(0)", id.written())));
    }
    Ok(launch.with_source(edits.apply()?))
}
