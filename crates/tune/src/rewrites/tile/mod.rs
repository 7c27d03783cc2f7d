//! Has a work-group share the loads of a product or a stencil through `__local` tiles, for several outputs each.
//!
//! The loop moves to the start of the kernel, where it runs in chunks for all the outputs at once. The rest of the
//! kernel then runs for each output, and takes the loop's result where the loop was. Since the chunks follow the loop's
//! own bounds, and a tile is filled only with loads that the kernel would have made, any size is right.

mod nest;
mod tiling;

use super::tools::parts::{self, Share};
use super::tools::{code, group, guard, sums};
use super::{Applied, Offers, Problem, Promise, Rewrite, Role};
use crate::launch::{Extent, Launch, Original};
use base::text;
use itertools::{Itertools, chain};
use model::refusal::Refusal;
use model::tuning::Requirement::{ConstantDimensions, IndependentItems, MovableBody, NoCaller, SteadyNames};
use model::tuning::Slot;
use nest::Nest;
use source::syntax::{Edits, Flow, Syntax, Variable};
use tiling::{Shape, Tiling, chunk};

pub const REWRITE: Rewrite = Rewrite {
    name: "tile",
    is_drop_in: false,
    role: Role::Cure,
    cures: &[Problem::Repeated, Problem::Strided],
    requires: &[IndependentItems, ConstantDimensions, NoCaller, MovableBody, SteadyNames],
    why: "A work-group loads each element once, and a work-item uses each value that it reads for several outputs.",
};

const PRODUCT_SHAPES: [Shape; 3] = [&[(16, 4), (16, 4)], &[(16, 8), (16, 8)], &[(16, 2), (16, 2)]];
const STENCIL_SHAPES: [Shape; 3] = [&[(32, 1), (8, 4)], &[(32, 1), (4, 8)], &[(32, 2), (4, 4)]];
const ROW_SHAPES: [Shape; 2] = [&[(256, 4)], &[(128, 8)]];

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    let launch = &original.launch;
    let syntax = original.syntax()?;
    let nest = find(launch, syntax)?;
    let shapes: &[Shape] = match launch.global.0.len() {
        _ if !parts::can_loop_in_place(syntax) => return Err(Refusal::ChangesArgument),
        1 => &ROW_SHAPES,
        2 if nest.slides(|_| true) => &STENCIL_SHAPES,
        2 => &PRODUCT_SHAPES,
        _ => return Err(Refusal::ThreeDimensions),
    };
    let buffers = nest.loads.iter().map(|load| load.buffer).unique().collect_vec();
    for &shape in shapes {
        let outputs = shape.iter().map(|(_, outputs)| outputs).join("x");
        let words = format!(
            "share tiles of {} in `__local`, with {outputs} outputs for each work-item",
            text::list(&buffers)
        );
        let step = offers.add(words, move |launch| apply(launch, shape));
        step.label(format!("tiles for {outputs} outputs")).on(buffers.clone()).slot = Slot::Work;
        step.promises = promises(launch, syntax, &nest);
    }
    Ok(())
}

fn find<'a>(launch: &Launch, syntax: &'a Syntax) -> Result<Nest<'a>, Refusal> {
    let nests = sums::outermost_loops(syntax.kernel()).into_iter().map(|the_loop| Nest::of(launch, the_loop));
    nests.find_or_first(Result::is_ok).ok_or(Refusal::NoLoop)?
}

fn promises(launch: &Launch, syntax: &Syntax, nest: &Nest) -> Vec<Promise> {
    // Chunks of an inner loop come between those of the outer one, unless one chunk is the whole of it.
    let is_in_order =
        nest.loops.get(1).is_none_or(|inner| chunk(launch, nest, 1) == inner.iterations_to(inner.end));
    let reordered = nest
        .work
        .accumulators
        .iter()
        .filter(|each| !(is_in_order && each.starts_at_zero(nest.loops[0].node)));
    let orders = reordered.filter_map(|each| each.combine.promise(each.variable));
    let end = nest.loops[0].node.tokens().end;
    let is_written_early = |each: &Variable| {
        each.levels() > 0 && Flow::of(*each).writes.iter().any(|write| write.tokens().start < end)
    };
    let early =
        syntax.kernel().parameters().into_iter().filter(is_written_early).map(|each| each.name().to_owned());
    let early = early.collect_vec();
    let is_sized =
        |level| chunk(launch, nest, level).factors().any(|node| syntax.follows_options(node.tokens()));
    let room = (0..nest.loops.len()).any(is_sized).then(|| Promise::LocalRoom(nest.loads[0].buffer.into()));
    chain!(orders, (!early.is_empty()).then_some(Promise::NoAlias(early)), room).collect()
}

fn apply(mut launch: Launch, shape: Shape) -> Applied {
    launch.local = Some(Extent(shape.iter().map(|&(items, _)| items).collect()));
    for (dimension, (items, outputs)) in shape.iter().enumerate() {
        launch = guard::round_up(launch, dimension, items * outputs)?;
    }
    let syntax = launch.syntax()?;
    let nest = find(&launch, &syntax)?;
    let tiling = Tiling::new(&launch, &syntax, &nest, shape);
    let hoisted = tiling.hoisted()?;
    for (load, name) in nest.loads.iter().zip(&tiling.tiles) {
        let sizes =
            tiling.stored_sizes(load).into_iter().map(|size| launch.value_of(&size).unwrap_or(1) as u64);
        let count = sizes.product();
        group::reserve(&mut launch, name, load.like, count);
    }
    let mut results = Vec::new();
    for (each, sums) in nest.work.accumulators.iter().zip(&tiling.sums) {
        let part = format!("{sums}[{}]", tiling.part);
        let result = vec![each.combine.statement(&each.mentions[0].written(), &part)];
        let test = each.is_stored_if(nest.loops[0].node)?;
        results.extend(test.into_iter().fold(result, |lines, test| code::under(test, lines)));
    }
    let mut edits = Edits::new(&syntax);
    code::replace(&mut edits, nest.loops[0].node, results);
    let share = |(dimension, &(_, count)): (usize, &(u64, u64))| Share {
        dimension,
        count,
        id: format!("{} + {}", tiling.firsts[dimension], tiling.output(dimension)),
    };
    let shares = shape.iter().enumerate().map(share).collect_vec();
    let launch = parts::in_place(launch.with_source(edits.apply()?), &tiling.part, &shares)?;

    let looped = launch.syntax()?;
    let mut edits = Edits::new(&looped);
    code::prepend(&mut edits, &looped, &hoisted);
    code::remove_unused(launch.with_source(edits.apply()?), &syntax)
}
