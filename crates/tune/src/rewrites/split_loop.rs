//! Splits each work-item's long sum, minimum or count over several work-items of a group, or of several groups.
//!
//! They all run the rest of the kernel with the same values, and only the first in each group stores.

use super::tools::bounds::Bounds;
use super::tools::code::{self, BARRIER};
use super::tools::merges::{self, Merge};
use super::tools::sums::Work;
use super::tools::{group, guard, helpers, parts};
use super::{Applied, Offers, Problem, Promise, Rewrite, Role};
use crate::launch::{Extent, Launch, Original};
use base::units::Bytes;
use itertools::{Itertools, chain};
use model::profile::{MemoryOperation, Space};
use model::refusal::Refusal;
use model::tuning::Requirement::{ConstantDimensions, IndependentItems, NoCaller, OneMeaning};
use model::tuning::Slot;
use source::syntax::{
    Counted, Dependence, Edits, Field, Flow, Node, NodeKind, Numeric, Polynomial, Syntax, Variable,
};

pub const REWRITE: Rewrite = Rewrite {
    name: "split-loop",
    is_drop_in: false,
    role: Role::Cure,
    cures: &[Problem::FewWorkItems],
    requires: &[IndependentItems, ConstantDimensions, NoCaller, OneMeaning],
    why: "Several work-items then share each long loop, which fills a device that was mostly idle.",
};

/// So many groups share `items` of the old work-items, which stay neighbours, and each has `lanes` for every one.
#[derive(Clone, Copy)]
struct Shape {
    items: u64,
    lanes: u64,
    groups: u64,
}

/// The typical ones come first.
const SHAPES: [Shape; 10] = [
    Shape { items: 1, lanes: 256, groups: 256 },
    Shape { items: 1, lanes: 128, groups: 1 },
    Shape { items: 4, lanes: 256, groups: 1 },
    Shape { items: 32, lanes: 8, groups: 1 },
    Shape { items: 8, lanes: 128, groups: 1 },
    Shape { items: 32, lanes: 32, groups: 1 },
    Shape { items: 1, lanes: 32, groups: 1 },
    Shape { items: 1, lanes: 1024, groups: 1 },
    Shape { items: 1, lanes: 128, groups: 16 },
    Shape { items: 4, lanes: 32, groups: 64 },
];
const TYPICAL_SHAPES: usize = 4;
/// Beyond so many work-items, a launch has enough as it is, and a split one too many.
const MOST_BEFORE: u64 = 1 << 17;
const MOST_AFTER: u64 = 1 << 22;
/// A loop that is known to be shorter is left to each work-item.
const FEWEST_ITERATIONS: i64 = 32;
/// The time to plan a split grows with the square of the loops, and each split loop takes a `__local` array of its own.
const MOST_LOOPS: usize = 128;
/// Each work-item's part has this index in the group's arrays.
const OWN: &str = "get_local_id(0)";
const GLOBAL_BARRIER: &str = "barrier(CLK_GLOBAL_MEM_FENCE);";

#[derive(Clone, Copy, PartialEq)]
enum Depth {
    Outermost,
    Innermost,
}

struct Split<'a> {
    loops: Vec<(Counted<'a>, Work<'a>)>,
    stores: Vec<Store<'a>>,
}

struct Store<'a> {
    statement: Node<'a>,
    /// Whether the kernel reads the buffer elsewhere, so that the other work-items have to wait for the store.
    is_awaited: bool,
}

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    let launch = &original.launch;
    let syntax = original.syntax()?;
    let work_items = launch.global.work_items();
    if work_items > MOST_BEFORE || !syntax.kernel_nodes().any(Node::is_loop) {
        return Ok(());
    }
    let outermost = Split::of(syntax, Depth::Outermost)?;
    let innermost =
        Split::of(syntax, Depth::Innermost).ok().filter(|inner| inner.nodes() != outermost.nodes());
    for (depth, split) in chain([(Depth::Outermost, outermost)], innermost.map(|it| (Depth::Innermost, it))) {
        let lines = split.nodes().iter().map(|node| node.line()).unique().collect_vec();
        for (rank, shape) in SHAPES.into_iter().enumerate() {
            let Shape { items, lanes, groups } = shape;
            let ways = lanes * groups;
            let fits = items * lanes <= original.group_limit
                && work_items * ways <= MOST_AFTER
                && launch.global.0[0].is_multiple_of(items)
                && (depth == Depth::Outermost || items == 1)
                && split.merges(shape).is_some();
            let Some(promises) = split.promises(launch, shape).ok().filter(|_| fits) else { continue };
            let words = format!("split the loop at {} over {ways} work-items", base::text::list(&lines));
            let promised = promises.clone();
            let step = offers.add(format!("{words}, in groups of {}", items * lanes), move |launch| {
                apply(launch, depth, shape, &promised)
            });
            let inner = if depth == Depth::Innermost { "inner " } else { "" };
            step.label(format!("{inner}loop split {ways} ways for {items}")).slot = Slot::Work;
            step.is_typical = rank < TYPICAL_SHAPES && depth == Depth::Outermost;
            step.promises = promises;
        }
    }
    Ok(())
}

/// Whether some code gets to a node, in its own text or in a helper.
fn reaches(code: Node, node: Node) -> bool {
    let mut calls = code.descendants().filter(|inner| inner.callee().is_some());
    code.contains(node) || calls.any(|call| node.syntax.called_by(call).contains(&node))
}

fn sum_in(counted: Counted<'_>) -> Result<(Counted<'_>, Work<'_>), Refusal> {
    let work = Work::with_choices(&counted)?;
    counted.require_wide_counter()?;
    let is_in_registers = work.accumulators.iter().all(|each| !each.is_in_memory);
    let has_result = !work.accumulators.is_empty() || !work.choices.is_empty();
    match has_result && is_in_registers && work.stores.is_empty() && counted.other_tests.is_empty() {
        true => Ok((counted, work)),
        false => Err(Refusal::MoreThanSums(counted.node.line())),
    }
}

impl<'a> Split<'a> {
    fn of(syntax: &'a Syntax, depth: Depth) -> Result<Self, Refusal> {
        let may_be_long = |it: &Counted| {
            it.iterations_to(it.end).value(Node::constant).is_none_or(|count| count >= FEWEST_ITERATIONS)
        };
        let counted = syntax.kernel_nodes().filter_map(Counted::of).filter(may_be_long).collect_vec();
        if counted.len() > MOST_LOOPS {
            return Err(Refusal::TooManyLoops(MOST_LOOPS.to_string()));
        }
        let (mut loops, reasons): (Vec<_>, Vec<_>) = counted.into_iter().map(sum_in).partition_result();
        let all = loops.iter().map(|(counted, _)| counted.node).collect_vec();
        loops.retain(|(own, _)| match depth {
            Depth::Outermost => !all.iter().any(|&outer| outer != own.node && reaches(outer, own.node)),
            Depth::Innermost => !all.iter().any(|&inner| inner != own.node && reaches(own.node, inner)),
        });
        if loops.is_empty() {
            return Err(reasons.into_iter().next().unwrap_or(Refusal::NoSumLoop));
        }
        let (sites, unfollowed) = syntax.accesses();
        let prints = syntax.kernel_nodes().find(|node| node.built_in() == Some("printf"));
        if let Some(unknown) = unfollowed.first().map(|(node, _)| *node).or(prints) {
            return Err(Refusal::Repeated(unknown.line()));
        }
        let is_split = |node: Node| loops.iter().any(|(counted, _)| counted.node.contains(node));
        let written = sites.iter().filter(|site| {
            site.operations != [MemoryOperation::Load]
                && site.space != Some(Space::Private)
                && !is_split(site.node)
        });
        let stores = written.map(|site| {
            let store = site
                .roots
                .only()
                .filter(|root| root.is_kernel_parameter())
                .and_then(|it| Store::of(site.node, it));
            store.ok_or_else(|| Refusal::Repeated(site.node.line()))
        });
        Ok(Self { stores: stores.try_collect()?, loops })
    }

    fn nodes(&self) -> Vec<Node<'a>> {
        self.loops.iter().map(|(counted, _)| counted.node).collect()
    }

    /// One group needs none. `None` if the loop cannot be split over as many as the shape has.
    fn merges(&self, shape: Shape) -> Option<Vec<Merge<'a>>> {
        match &self.loops[..] {
            _ if shape.groups == 1 => Some(Vec::new()),
            [(counted, work)] => merges::after(counted.node, work),
            _ => None,
        }
    }

    /// With several items in a group, all of them have to get to its barriers.
    fn promises(&self, launch: &Launch, shape: Shape) -> Result<Vec<Promise>, Refusal> {
        let mut bounds = Bounds::new(launch);
        let awaited = self.stores.iter().filter(|store| store.is_awaited).map(|store| store.statement);
        let mut waits = chain(self.nodes(), awaited).filter(|_| shape.items > 1);
        if let Some(wait) = waits.find(|&wait| !is_reached_by_all(wait, &mut bounds)) {
            return Err(Refusal::BarrierMayDiffer(wait.line()));
        }
        let written = launch.buffers().filter(|(_, input)| input.may_be_written).collect_vec();
        let updated = self.loops.iter().flat_map(|(_, work)| &work.atomics).next();
        if written.iter().any(|&(at, _)| launch.is_shared(at)) {
            return Err(Refusal::SharedBuffer);
        } else if let Some(atomic) =
            updated.filter(|_| written.iter().any(|(_, input)| self.mixes(input.name())))
        {
            return Err(Refusal::CarriedDependence(atomic.line()));
        }
        let sums = self.loops.iter().flat_map(|(_, work)| &work.accumulators);
        let apart = Promise::NoAlias(written.iter().map(|(_, input)| input.name().into()).collect());
        Ok(chain!(sums.filter_map(|sum| sum.combine.promise(sum.variable)), bounds.promises(), [apart])
            .unique()
            .collect())
    }

    /// Whether a buffer has both atomics and other accesses, whose order one work-item may rely on.
    fn mixes(&self, name: &str) -> bool {
        self.nodes()[0]
            .syntax
            .table(name)
            .map(Flow::of)
            .is_ok_and(|flow| !chain(&flow.reads, &flow.writes).map(|access| access.is_atomic()).all_equal())
    }
}

impl<'a> Store<'a> {
    /// `None` unless the access is a statement of its own, which does nothing else.
    fn of(access: Node<'a>, buffer: Variable<'a>) -> Option<Self> {
        let change = if access.callee().is_some() { access } else { access.changer()? };
        let statement = change.user().filter(|user| user.kind() == NodeKind::ExpressionStatement)?;
        let is_awaited =
            Flow::of(buffer).reads.iter().any(|read| !statement.contains(*read) && !read.is_atomic());
        (!change.children().any(Node::has_effect)).then_some(Self { statement, is_awaited })
    }
}

/// A test of the id counts if the launch can promise that every work-item passes it.
fn is_reached_by_all<'a>(place: Node<'a>, bounds: &mut Bounds<'a, '_>) -> bool {
    let kernel = place.syntax.kernel();
    let is_plain = place.function() == Some(kernel) && !place.ancestors().any(Node::is_loop);
    let conditions = place.conditions().ok().filter(|_| is_plain);
    let always_holds = |condition: source::syntax::Condition<'a>| {
        let comparison = condition.comparison().filter(|it| !it.may_wrap);
        let room = comparison.map(|it| Polynomial::number(1).minus(&it.excess()));
        Dependence::of([condition.test]).is_uniform()
            || room.is_some_and(|room| bounds.is_positive(kernel.body(), &room))
    };
    place.is_reached_together([]) || conditions.is_some_and(|all| all.into_iter().all(always_holds))
}

fn apply(launch: Launch, depth: Depth, shape: Shape, promised: &[Promise]) -> Applied {
    let launch = helpers::isolate(launch, |syntax| {
        let split = Split::of(syntax, depth)?;
        let stores = split.stores.iter().map(|store| store.statement);
        let changed = chain!(split.nodes(), stores, parts::ids(syntax, 0), guard::size_calls(syntax, 0)?);
        Ok(helpers::calls_towards(syntax, &changed.collect_vec()))
    })?;
    let mut launch = values_before_stores(launch, depth)?;
    let syntax = launch.syntax()?;
    let split = Split::of(&syntax, depth)?;
    (split.promises(&launch, shape)? == promised).then_some(()).ok_or(Refusal::OtherPromises)?;
    let merges = split.merges(shape).ok_or(Refusal::DoesNotFit)?;
    let Shape { items, lanes, groups } = shape;
    launch.global.0[0].is_multiple_of(items).then_some(()).ok_or(Refusal::DoesNotFit)?;
    let lane =
        if items == 1 { "(int)get_local_id(0)".into() } else { format!("(int)get_local_id(0) / {items}") };
    let mut edits = Edits::new(&syntax);
    let mut declarations = Vec::new();
    for (counted, work) in &split.loops {
        declarations.extend(share_out(
            &mut launch,
            &mut edits,
            (counted, work),
            shape,
            &lane,
            declarations.len(),
        )?);
    }
    for store in split.stores.iter().unique_by(|store| store.statement) {
        let wait = store.is_awaited.then(|| GLOBAL_BARRIER.to_owned());
        let merge = merges.iter().find(|merge| merge.statement == store.statement);
        let statement = match merge.and_then(|merge| merge.as_atomic.clone()) {
            Some(atomic) => vec![atomic],
            None => code::copied(&syntax, store.statement.tokens(), &[]),
        };
        let guarded = code::under(format!("if ({lane} == 0)"), statement);
        code::replace(&mut edits, store.statement, chain!(wait.clone(), guarded, wait).collect());
    }
    code::prepend(&mut edits, &syntax, &declarations);
    launch.global.0[0] *= lanes * groups;
    launch.local =
        Some(Extent([items * lanes].into_iter().pad_using(launch.global.0.len(), |_| 1).collect()));
    launch.axes[0].multiple = items;
    launch.axes[0].work_items = lanes * groups;
    renumber(launch.with_source(edits.apply()?), shape)
}

/// All the work-items have to get to a split loop, so a store's value that calls one is worked out before the store.
fn values_before_stores(launch: Launch, depth: Depth) -> Applied {
    let syntax = launch.syntax()?;
    let split = Split::of(&syntax, depth)?;
    let calls_loop = |node: Node| split.nodes().into_iter().any(|the_loop| reaches(node, the_loop));
    let name = syntax.fresh_name("value");
    let mut edits = Edits::new(&syntax);
    for statement in split.stores.iter().map(|store| store.statement).unique().filter(|&it| calls_loop(it)) {
        let repeated = || Refusal::Repeated(statement.line());
        let change = statement
            .children()
            .next()
            .map(Node::bare)
            .filter(|it| it.target().is_some_and(|it| !calls_loop(it)));
        let value = change.and_then(|change| change.field(Field::Right)).ok_or_else(repeated)?;
        let first = format!("const {} {name} = {};", value.number().ok_or_else(repeated)?, value.written());
        let store = code::copied(&syntax, statement.tokens(), &[(value.tokens(), name.clone())]);
        code::replace(&mut edits, statement, code::block("", chain([first], store)));
    }
    Ok(launch.with_source(edits.apply()?))
}

/// Gives the declarations of the loop's `__local` arrays, which come after so many others.
fn share_out(
    launch: &mut Launch,
    edits: &mut Edits<'_>,
    (counted, work): (&Counted, &Work),
    Shape { items, lanes, groups }: Shape,
    lane: &str,
    earlier: usize,
) -> Result<Vec<String>, Refusal> {
    let syntax = counted.node.syntax;
    let size = items * lanes;
    let item = if items == 1 { "0".into() } else { format!("get_local_id(0) % {items}") };
    let chosen = work.choices.iter().flat_map(|choice| &choice.assignments).map(|it| it.variable);
    let variables = work.accumulators.iter().map(|sum| sum.variable).chain(chosen).collect_vec();
    let named = |variable: Variable, role: &str| {
        let position = earlier + 1 + variables.iter().take_while(|&&other| other != variable).count();
        syntax.fresh_name(&format!("{}_{role}{position}", variable.name()))
    };
    let array = |variable: Variable| named(variable, "parts");
    let [mut declarations, mut before, mut stores, mut results] = [const { Vec::new() }; 4];
    let mut share = |edits: &mut Edits, number: Numeric, name: &str, parts: &str| {
        declarations.push(format!("__local {number} {parts}[{size}];"));
        group::reserve_bytes(launch, parts, Bytes(size * number.bytes() as u64));
        helpers::pass_down(edits, syntax, &[counted.node], &format!("__local {number} *{parts}"), parts);
        stores.push(format!("{parts}[{OWN}] = {name};"));
    };
    for &variable in &variables {
        let name = variable.name();
        let number = variable.number().ok_or_else(|| Refusal::UnknownType(name.into()))?;
        share(edits, number, name, &array(variable));
        results.push(format!("{name} = {}[{item}];", array(variable)));
    }
    for choice in &work.choices {
        let iteration = named(choice.best, "iteration");
        let (number, declaration) = choice.note_iteration(edits, counted, &iteration)?;
        before.push(declaration);
        share(edits, number, &iteration, &named(choice.best, "iterations"));
    }
    let is_repeated = counted.node.ancestors().any(Node::is_loop);
    for sum in work.accumulators.iter().filter(|sum| !sum.combine.ignores_repeats()) {
        if is_repeated || !sum.starts_at_zero(counted.node) {
            let cleared = format!("{} = 0;", sum.variable.name());
            before.extend(code::under(format!("if ({lane} != 0)"), [cleared]));
        }
    }
    let turn = match groups {
        1 => lane.into(),
        _ => format!("{lane} + (int)(get_group_id(0) % {groups}) * {lanes}"),
    };
    group::take_turns(edits, counted, &turn, lanes * groups);
    let halving = group::halving_by(syntax, OWN, [size, items], None, |index| {
        let sums = work.accumulators.iter().map(|sum| {
            let parts = array(sum.variable);
            sum.combine.statement(&format!("{parts}[{OWN}]"), &format!("{parts}[{index}]"))
        });
        let [own, other] = ["own", "other"].map(|name| syntax.fresh_name(name));
        let names =
            (!work.choices.is_empty()).then(|| format!("const size_t {own} = {OWN}, {other} = {index};"));
        let choices = work
            .choices
            .iter()
            .flat_map(|it| it.combine(array, &named(it.best, "iterations"), [&own, &other]));
        chain!(sums, names, choices).collect()
    });
    let after = chain!(stores, halving, [BARRIER.into()], results, [BARRIER.into()]);
    code::surround(edits, counted.node, &before, &after.collect_vec());
    Ok(declarations)
}

fn renumber(launch: Launch, Shape { items, groups, .. }: Shape) -> Applied {
    let syntax = launch.syntax()?;
    let [set, sets] = ["get_group_id(0)", "get_num_groups(0)"].map(|call| match groups {
        1 => call.into(),
        _ => format!("({call} / {groups})"),
    });
    let [id, size] = match items {
        1 => [set, sets],
        _ => [format!("{set} * {items} + get_local_id(0) % {items}"), format!("({sets} * {items})")],
    };
    let mut edits = Edits::new(&syntax);
    for node in parts::ids(&syntax, 0) {
        let offset = if node.spelled_out_id().is_some() { "" } else { "get_global_offset(0) + " };
        edits.replace(node.tokens(), parts::in_place_of(node, format!("{offset}{id}")));
    }
    guard::size_calls(&syntax, 0)?.iter().for_each(|call| edits.replace(call.tokens(), &size));
    Ok(launch.with_source(edits.apply()?))
}
