//! Gives each work-item's row a whole work-group, whose work-items take its elements in turn and combine their sums.

use super::tools::bounds::Bounds;
use super::tools::code::{self, BARRIER};
use super::tools::elements::Elements;
use super::tools::sums::{self, Accumulator, Work};
use super::tools::{group, guard, helpers, parts};
use super::{Applied, Offers, Problem, Promise, Rewrite, Role};
use crate::launch::{Extent, Launch, Original};
use itertools::{Itertools, chain};
use model::refusal::Refusal;
use model::tuning::Requirement::{ConstantDimensions, IndependentItems, NoCaller, SteadyNames};
use model::tuning::Slot;
use source::syntax::{
    Counted, Dependence, Edits, Effects, Flow, Node, NodeKind, Polynomial, Roots, Syntax, Variable,
};

pub const REWRITE: Rewrite = Rewrite {
    name: "group-rows",
    is_drop_in: false,
    role: Role::Cure,
    cures: &[Problem::Strided],
    requires: &[IndependentItems, ConstantDimensions, NoCaller, SteadyNames],
    why: "Work-items that run together then read adjacent elements of one row, where each read a row of its own.",
};

const GROUP_SIZES: [u64; 4] = [128, 32, 64, 256];

/// The loops whose rounds are shared out. Only the first work-item of a group runs what follows the last.
/// All run the rest, but for its `stores`.
struct Rows<'a> {
    loops: Vec<(Counted<'a>, Work<'a>)>,
    stores: Vec<Node<'a>>,
}

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    let syntax = original.syntax()?;
    if original.launch.global.0.len() > 1 {
        return Ok(());
    }
    let rows = Rows::of(syntax)?;
    let walked = rows.loops.iter().flat_map(|(counted, _)| walked(counted)).unique().collect_vec();
    let accumulators = rows.loops.iter().flat_map(|(_, work)| &work.accumulators);
    let mut promises = accumulators.filter_map(|each| each.combine.promise(each.variable)).collect_vec();
    promises.extend(rows.distinct_stores(&original.launch)?);
    let stored = rows.loops.iter().flat_map(|(_, work)| written_buffers(work));
    let stored = stored.chain(rows.stores.iter().filter_map(|&store| stored_by(store)));
    // Only sums bring a barrier between the loop and the stores that follow it.
    let has_barrier = rows.loops.last().is_some_and(|(_, work)| !work.accumulators.is_empty());
    let stored = stored.chain(written_parameters(syntax).filter(|_| !has_barrier));
    let stored = stored.map(|buffer| buffer.name().to_owned()).unique().collect_vec();
    promises.extend((!stored.is_empty()).then_some(Promise::NoAlias(stored)));
    for size in GROUP_SIZES.into_iter().filter(|&size| size <= original.group_limit) {
        let step =
            offers.add(format!("give each row a work-group of {size}"), move |launch| apply(launch, size));
        step.label(format!("{size} work-items for each row")).on(walked.clone()).slot = Slot::Work;
        step.promises = promises.clone();
    }
    Ok(())
}

/// The buffers through which each work-item has a way of its own in this loop, unless neighbours are adjacent there.
fn walked<'a>(counted: &Counted<'a>) -> Vec<&'a str> {
    let has_own_start = !Dependence::of([counted.start]).varying.is_empty();
    let is_walk = |node: &Node<'a>| {
        let address = Polynomial::of_sum(node.address_parts());
        let made_from = address.dependence();
        let is_adjacent = address.split(|factor| factor.global_id().is_some()).0.constant() == Some(1);
        made_from.changing.contains(&counted.counter)
            && (has_own_start || !(made_from.varying.is_empty() || is_adjacent))
    };
    let walks = counted.node.descendants().filter(|node| node.is_element()).filter(is_walk);
    walks.filter_map(|node| Roots::of_object(node, None).only()).map(Variable::name).collect()
}

fn written_parameters(syntax: &Syntax) -> impl Iterator<Item = Variable<'_>> {
    let buffers = syntax.kernel().parameters().into_iter().filter(|each| each.levels() > 0);
    buffers.filter(|&each| Flow::of(each).may_be_written())
}

fn written_buffers<'a>(work: &Work<'a>) -> Vec<Variable<'a>> {
    let sums = work.accumulators.iter().filter(|each| each.is_in_memory).map(|each| each.variable);
    sums.chain(work.stores.iter().map(|&(buffer, _)| buffer)).collect()
}

/// Whether all that the kernel may do after a loop is in that loop's own block.
fn is_in_last_block(the_loop: Node) -> bool {
    let block =
        the_loop.parent().filter(|outer| outer.kind() == NodeKind::CompoundStatement).unwrap_or(the_loop);
    the_loop.syntax.kernel().descendants().all(|node| node.tokens().start < block.tokens().end)
}

/// Whether a node comes after the last loop, where only the first work-item goes on.
fn follows(last: Node, node: Node) -> bool {
    node.tokens().start >= last.tokens().end && is_in_last_block(last)
}

fn stored_by(change: Node<'_>) -> Option<Variable<'_>> {
    Roots::of_object(change.target()?, None)
        .only()
        .filter(|root| root.is_kernel_parameter() && root.levels() > 0)
}

impl<'a> Rows<'a> {
    fn of(syntax: &'a Syntax) -> Result<Self, Refusal> {
        let counted = sums::outermost_loops(syntax.kernel()).into_iter().filter_map(Counted::of);
        let mut loops = Vec::new();
        for counted in counted.filter(|counted| !walked(counted).is_empty() && counted.other_tests.is_empty())
        {
            let work = Work::of(&counted)?;
            counted.require_wide_counter()?;
            loops.push((counted, work));
        }
        let (last, _) = loops.last().ok_or(Refusal::NoRowLoop)?;
        let last = last.node;
        if let Some(label) =
            syntax.kernel().descendants().find(|node| node.kind() == NodeKind::LabeledStatement)
        {
            return Err(Refusal::MayBeSkipped(label.line()));
        }
        let is_shared = |node: Node| loops.iter().any(|(counted, _)| counted.node.contains(node));
        let mut stores = Vec::new();
        for node in
            syntax.kernel().body().descendants().filter(|&node| !follows(last, node) && !is_shared(node))
        {
            let is_store = node.own_effects().contains(Effects::STORES);
            let is_statement =
                node.parent().is_some_and(|outer| outer.kind() == NodeKind::ExpressionStatement);
            if node.is_call_with_effect()
                || (is_store
                    && (!is_statement || stored_by(node).is_none() || node.children().any(Node::has_effect)))
            {
                return Err(Refusal::Repeated(node.line()));
            }
            stores.extend(is_store.then_some(node));
        }
        let rows = Self { loops, stores };
        written_parameters(syntax).try_for_each(|each| rows.require_one_owner(each, last))?;
        Ok(rows)
    }

    /// Proves that no two iterations store to one element.
    fn distinct_stores(&self, launch: &Launch) -> Result<Vec<Promise>, Refusal> {
        let mut bounds = Bounds::new(launch);
        for (counted, work) in &self.loops {
            for (buffer, offset) in &work.stores {
                let (stride, _) = offset.split(|node| node.variable() == Some(counted.counter));
                if ![stride.negated(), stride]
                    .iter()
                    .rev()
                    .any(|stride| bounds.is_positive(counted.node, stride))
                {
                    return Err(Refusal::MayMeet(buffer.name().to_string()));
                }
            }
        }
        Ok(bounds.promises())
    }

    /// Fails unless each element of a buffer that is written is used by just one work-item of the group.
    fn require_one_owner(&self, buffer: Variable<'a>, last: Node) -> Result<(), Refusal> {
        let owner =
            |access: Node<'a>| match self.loops.iter().find(|(counted, _)| counted.node.contains(access)) {
                Some((_, work)) if work.atomics.contains(&access) => Some(Owner::Any),
                Some((counted, work))
                    if let Some((_, offset)) = work.stores.iter().find(|(own, _)| *own == buffer) =>
                {
                    let (stride, rest) = offset.split(|node| node.variable() == Some(counted.counter));
                    Some(Owner::InTurn([stride, rest, Polynomial::of(counted.start)]))
                }
                Some((_, work)) => written_buffers(work).contains(&buffer).then_some(Owner::First),
                None if follows(last, access) => Some(Owner::First),
                None => self.stores.iter().any(|store| store.contains(access)).then_some(Owner::First),
            };
        let shared = || Refusal::SharedStores(buffer.name().to_string());
        let elements = Elements::from_any_start(buffer)?;
        let places =
            chain(elements.all.iter().map(|element| element.access), elements.flow.calls.iter().copied());
        let mut owners = places.filter(|place| place.function() == Some(place.syntax.kernel())).map(owner);
        owners.all_equal_value().ok().flatten().map(drop).ok_or_else(shared)
    }
}

#[derive(PartialEq)]
enum Owner<'a> {
    First,
    /// The owner is told by the stride, the rest of the offset, and the start of the loop.
    InTurn([Polynomial<'a>; 3]),
    /// It is updated atomically.
    Any,
}

fn apply(launch: Launch, size: u64) -> Applied {
    let mut launch = helpers::isolate(launch, |syntax| {
        Ok(helpers::calls_towards(syntax, &[parts::ids(syntax, 0), guard::size_calls(syntax, 0)?].concat()))
    })?;
    let syntax = launch.syntax()?;
    let rows = Rows::of(&syntax)?;
    rows.distinct_stores(&launch)?;
    let lane = syntax.fresh_name("lane");
    let mut edits = Edits::new(&syntax);
    let mut declarations = Vec::new();
    for (counted, work) in &rows.loops {
        let is_last = rows.loops.last().is_some_and(|(last, _)| last.node == counted.node)
            && is_in_last_block(counted.node);
        let mut sums = Vec::new();
        for accumulator in &work.accumulators {
            let number =
                if declarations.is_empty() { String::new() } else { (declarations.len() + 1).to_string() };
            let [parts, own] = ["parts", "part"]
                .map(|word| syntax.fresh_name(&format!("{}_{word}{number}", accumulator.variable.name())));
            declarations.push(format!("__local {} {parts}[{size}];", accumulator.variable.type_name()));
            group::reserve(&mut launch, &parts, accumulator.variable, size);
            sums.push(Sum { accumulator, parts, own });
        }
        share_out(&mut edits, counted, &sums, &lane, size, is_last)?;
    }
    for statement in rows.stores.iter().filter_map(|store| store.parent()) {
        let is_in_block = statement.parent().is_some_and(|outer| outer.kind() == NodeKind::CompoundStatement);
        let test = format!("if ({lane} == 0)");
        let own_line =
            format!("{test}\n{}{}", syntax.indent(statement.tokens().start).0, code::step(&syntax));
        let [open, close] =
            if is_in_block { [own_line, String::new()] } else { [format!("{{ {test} "), " }".into()] };
        edits.enclose(statement.tokens(), open, close);
    }
    declarations.push(format!("const int {lane} = get_local_id(0);"));
    code::prepend(&mut edits, &syntax, &declarations);
    launch.global.0[0] *= size;
    launch.local = Some(Extent(vec![size]));
    launch.axes[0].work_items = size;

    let launch = launch.with_source(edits.apply()?);
    let syntax = launch.syntax()?;
    let mut edits = Edits::new(&syntax);
    for id in parts::ids(&syntax, 0) {
        let offset = if id.spelled_out_id().is_some() { "" } else { "get_global_offset(0) + " };
        edits.replace(id.tokens(), parts::in_place_of(id, format!("{offset}get_group_id(0)")));
    }
    guard::size_calls(&syntax, 0)?.iter().for_each(|call| edits.replace(call.tokens(), "get_num_groups(0)"));
    Ok(launch.with_source(edits.apply()?))
}

struct Sum<'a, 'w> {
    accumulator: &'w Accumulator<'a>,
    /// The `__local` array.
    parts: String,
    /// The private variable that stands in for an element of a buffer.
    own: String,
}

fn share_out(
    edits: &mut Edits,
    counted: &Counted,
    sums: &[Sum],
    lane: &str,
    size: u64,
    is_last: bool,
) -> Result<(), Refusal> {
    let syntax = counted.node.syntax;
    group::take_turns(edits, counted, lane, size);
    let mut before = Vec::new();
    let mut after = Vec::new();
    let mut results = Vec::new();
    for Sum { accumulator, parts, own } in sums {
        let Accumulator { variable, combine, is_in_memory, ref mentions } = **accumulator;
        let name = mentions[0].written();
        if is_in_memory {
            before.push(format!("{} {own} = {};", variable.type_name(), combine.neutral(variable)?));
            mentions.iter().for_each(|mention| edits.replace(mention.tokens(), own));
            let result = combine.statement(&name, &format!("{parts}[0]"));
            let tests = chain(
                accumulator.is_stored_if(counted.node)?,
                (!is_last).then(|| format!("if ({lane} == 0)")),
            );
            results.extend(tests.fold(vec![result], |lines, test| code::under(test, lines)));
        } else {
            if !accumulator.may_repeat_its_start(counted.node) {
                before.extend(code::under(format!("if ({lane} != 0)"), [format!("{name} = 0;")]));
            }
            results.push(format!("{name} = {parts}[0];"));
        }
        after.push(format!("{parts}[{lane}] = {};", if is_in_memory { own } else { &name }));
    }
    let arrays = sums.iter().map(|sum| (&*sum.parts, sum.accumulator.combine)).collect_vec();
    if !sums.is_empty() {
        after.extend(group::halving(syntax, lane, [size, 1], None, &arrays));
        after.extend((!is_last).then(|| BARRIER.into()));
    }
    let has_tail =
        counted.node.parent().is_some_and(|block| block.children().any(|node| follows(counted.node, node)));
    if is_last && (has_tail || !sums.is_empty()) {
        after.extend(code::under(format!("if ({lane} != 0)"), ["return;".into()]));
    }
    after.extend(results);
    // PoCL 3.1 miscompiles a branch with barriers in it, and code after it, unless the branch ends with one.
    if !sums.is_empty() && !is_in_last_block(counted.node) {
        let block = counted.node.parent().filter(|outer| outer.kind() == NodeKind::CompoundStatement);
        match block.and_then(|block| block.children().last()).filter(|last| *last != counted.node) {
            Some(last) => code::surround(edits, last, &[], &[BARRIER.into()]),
            None => after.push(BARRIER.into()),
        }
    }
    code::surround(edits, counted.node, &before, &after);
    Ok(())
}
