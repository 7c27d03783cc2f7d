//! Finds the loop of a product or a stencil, and which of its loads the work-items of a group have in common.

use crate::launch::Launch;
use crate::rewrites::tools::sums::Work;
use itertools::{Itertools, chain};
use model::refusal::Refusal;
use source::syntax::{
    Comparison, Condition, Counted, Dependence, Field, Node, NodeKind, Polynomial, Roots, Variable,
};

/// What one index of a tile follows: the global id in a dimension, the counter of a loop of the nest, or their sum.
#[derive(Clone, Copy, PartialEq)]
pub struct Along {
    pub dimension: Option<usize>,
    pub level: Option<usize>,
}

/// A load whose address depends on the work-item.
pub struct Load<'a> {
    /// The places that make it.
    pub nodes: Vec<Node<'a>>,
    pub buffer: &'a str,
    /// What has the type of its value: a pointer or a helper.
    pub like: Variable<'a>,
    /// One or two. Memory is contiguous along the last, if along any.
    pub axes: Vec<Along>,
    /// What has to hold for the kernel to make it, as far as that concerns its axes.
    pub conditions: Vec<Condition<'a>>,
}

/// One or two loops within each other, which do nothing but accumulate and are the same for all work-items.
pub struct Nest<'a> {
    pub loops: Vec<Counted<'a>>,
    /// What one round of the innermost does, after what leads to it in the outer one.
    pub statements: Vec<Node<'a>>,
    pub work: Work<'a>,
    pub loads: Vec<Load<'a>>,
    /// These conditions are the same for all work-items.
    pub conditions: Vec<Condition<'a>>,
    /// Each dimension has the conditions that an id has to meet to get to the nest.
    pub entries: Vec<Vec<Condition<'a>>>,
    /// Each dimension of a stencil has those of its entries that bound the id from above.
    pub upper_bounds: Vec<Vec<Comparison<'a>>>,
}

impl<'a> Nest<'a> {
    pub fn of(launch: &Launch, outermost: Node<'a>) -> Result<Self, Refusal> {
        let varies = || Refusal::VaryingLoop(outermost.line());
        let outer = Counted::of(outermost).filter(is_common).ok_or_else(varies)?;
        let work = Work::of(&outer)?;
        if work.accumulators.is_empty() || !work.stores.is_empty() || !work.atomics.is_empty() {
            return Err(Refusal::MoreThanSums(outermost.line()));
        }
        let mentions = work.accumulators.iter().flat_map(|each| each.mentions.clone()).collect_vec();
        let mut statements = outermost.body().statements();
        let mut loops = vec![outer];
        if let Some(inner) = statements.last().copied().and_then(Counted::of).filter(is_common)
            && mentions.iter().all(|&mention| inner.node.contains(mention))
        {
            statements.pop();
            statements.extend(inner.node.body().statements());
            loops.push(inner);
        }
        let around = outermost.conditions()?;
        work.accumulators.iter().try_for_each(|each| each.is_stored_if(outermost).map(drop))?;
        loops.iter().try_for_each(Counted::require_wide_counter)?;
        let conditions =
            around.iter().copied().filter(|each| Dependence::of([each.test]).is_uniform()).collect();
        let mut nest = Self {
            loops,
            statements,
            work,
            loads: Vec::new(),
            conditions,
            entries: Vec::new(),
            upper_bounds: Vec::new(),
        };
        nest.require_uniform_loops(&around)?;
        nest.find_loads(launch, &mentions)?;
        nest.require_distinct_names(&around)?;
        let dimensions = launch.global.0.len();
        let is_shared = |load: &Load| {
            let ids = load.axes.iter().filter(|axis| axis.dimension.is_some());
            ids.clone().any(|axis| axis.level.is_some()) || (ids.count() < dimensions && load.axes.len() > 1)
        };
        if !nest.loads.iter().any(is_shared) {
            return Err(Refusal::NothingShared(outermost.line()));
        }
        nest.entries = vec![Vec::new(); dimensions];
        for condition in around {
            match nest.places(&Dependence::of([condition.test])).as_ref().map(|(ids, _)| &ids[..]) {
                Some([]) => {}
                Some(&[dimension]) if dimension < dimensions => nest.entries[dimension].push(condition),
                _ => return Err(Refusal::NoPlainBound(condition.test.line())),
            }
        }
        nest.upper_bounds = (0..dimensions).map(|dimension| nest.upper_bounds(dimension)).try_collect()?;
        Ok(nest)
    }

    /// Whether a load follows the sum of an id and a counter, as a stencil's does.
    pub fn slides(&self, is_wanted: impl Fn(Along) -> bool) -> bool {
        let mut axes = self.loads.iter().flat_map(|load| &load.axes);
        axes.any(|&axis| axis.dimension.is_some() && axis.level.is_some() && is_wanted(axis))
    }

    /// The outputs that the kernel does not want are worked out too, from whatever the tiles hold.
    fn require_uniform_loops(&self, around: &[Condition<'a>]) -> Result<(), Refusal> {
        let bounds = self.loops.iter().flat_map(|each| [each.start, each.end]);
        let moved = chain!(self.statements.iter().copied(), around.iter().map(|each| each.test), bounds)
            .collect_vec();
        let values = Dependence::of(moved.clone()).steady.into_iter().filter_map(Variable::only_value);
        let own = chain(moved, values).flat_map(Node::descendants);
        let mut all = own.flat_map(|node| chain([node], node.syntax.called_by(node)));
        let is_uniform = |node: Node| {
            node.field(Field::Condition).and_then(Node::constant) == Some(0)
                || Counted::of(node).is_some_and(|it| is_common(&it))
        };
        let open = all.find(|&node| node.is_loop() && !is_uniform(node));
        open.map_or(Ok(()), |open| Err(Refusal::DataDependentLoop(open.line())))
    }

    /// The variables that the loop needs are declared again beside each other, at the start of the kernel.
    fn require_distinct_names(&self, around: &[Condition<'a>]) -> Result<(), Refusal> {
        let the_loop = self.loops[0].node;
        let steady = Dependence::of(around.iter().map(|each| each.test).chain([the_loop])).steady;
        let all = chain!(
            the_loop.syntax.kernel().parameters(),
            steady.into_iter().filter(|each| !the_loop.contains(each.declaration)),
            self.loops.iter().map(|each| each.counter),
            self.work.temporaries.iter().copied(),
            Variable::declared_among(self.statements.iter().copied()),
        );
        let second = all.unique().duplicates_by(|each| each.name()).next();
        second.map_or(Ok(()), |each| Err(Refusal::Shadowed(each.name().to_string(), each.declaration.line())))
    }

    fn level_of(&self, variable: Variable) -> Option<usize> {
        self.loops.iter().position(|each| each.counter == variable)
    }

    fn find_loads(&mut self, launch: &Launch, mentions: &[Node<'a>]) -> Result<(), Refusal> {
        let outermost = self.loops[0].node;
        let all = Dependence::of(self.statements.iter().copied());
        let is_own = |variable: &&Variable| {
            outermost.contains(variable.declaration)
                || self.level_of(**variable).is_some()
                || self.work.temporaries.contains(variable)
                || self.work.accumulators.iter().any(|each| each.variable == **variable)
        };
        let earlier = all
            .steady
            .iter()
            .filter_map(|each| each.only_value())
            .filter(|value| !outermost.contains(*value));
        let earlier = Dependence::of(earlier).changing;
        if let Some(other) = all.changing.iter().find(|variable| !is_own(variable)).or(earlier.first()) {
            return Err(Refusal::ReadsChanged(outermost.line(), other.name().to_string()));
        } else if let Some(id) = all.varying.iter().find(|id| id.function() != outermost.function()) {
            return Err(Refusal::IdInHelper(id.line()));
        } else if let Some(call) = all.varying.iter().find(|id| id.global_id().is_none()) {
            return Err(Refusal::CallHasEffect(call.line()));
        }
        let loads = all.loads.into_iter().filter(|load| !mentions.contains(load));
        for node in loads.unique().sorted_by_key(|node| node.tokens().start) {
            let (buffer, like) = source_of(launch, node)?;
            let address = Dependence::of(node.children());
            let conditions = node.conditions()?;
            if address.varying.is_empty() && address.loads.is_empty() {
                continue;
            }
            let unclear = || Refusal::IndirectLoad(node.line());
            let axes = self.axes(node, &address).ok_or_else(unclear)?;
            let conditions = self.concerning(&axes, conditions)?;
            let tests = |all: &[Condition<'a>]| all.iter().map(|each| each.test).collect_vec();
            let is_same = |other: &&mut Load<'a>| {
                other.nodes[0].is_same(node) && tests(&other.conditions) == tests(&conditions)
            };
            match self.loads.iter_mut().find(is_same) {
                Some(same) => same.nodes.push(node),
                None => self.loads.push(Load { nodes: vec![node], buffer, like, axes, conditions }),
            }
        }
        Ok(())
    }

    /// The dimensions and the levels that something depends on, if that is all.
    fn places(&self, of: &Dependence<'a>) -> Option<(Vec<usize>, Vec<usize>)> {
        let dimensions: Vec<usize> = of.varying.iter().map(|id| id.global_id()).collect::<Option<_>>()?;
        let levels = of.changing.iter().map(|&each| self.level_of(each)).collect::<Option<_>>()?;
        of.loads.is_empty().then(|| (dimensions.into_iter().unique().sorted().rev().collect(), levels))
    }

    fn slides_with(&self, node: Node<'a>, dimension: usize, level: usize) -> bool {
        node.depends_only_on_sum(dimension, &Polynomial::number(1), self.loops[level].counter)
    }

    fn axes(&self, node: Node<'a>, address: &Dependence<'a>) -> Option<Vec<Along>> {
        let (dimensions, mut levels) = self.places(address)?;
        let mut axes = Vec::new();
        for dimension in dimensions {
            let partner = levels.iter().position(|&level| self.slides_with(node, dimension, level));
            axes.push(Along { dimension: Some(dimension), level: partner.map(|at| levels.remove(at)) });
        }
        axes.splice(..0, levels.into_iter().map(|level| Along { dimension: None, level: Some(level) }));
        let address = Polynomial::of_sum(chain(node.field(Field::Argument), node.field(Field::Index)));
        let is_contiguous = |axis: &Along| {
            let (stride, _) = address.split(|factor| match axis.dimension {
                Some(_) => factor.global_id() == axis.dimension,
                None => factor.variable().and_then(|counter| self.level_of(counter)) == axis.level,
            });
            stride.constant() == Some(1)
        };
        axes.sort_by_key(is_contiguous);
        (axes.len() <= 2).then_some(axes)
    }

    /// A condition on another dimension is left out, since the loop runs only in a group that has an id which meets it.
    fn concerning(
        &self,
        axes: &[Along],
        conditions: Vec<Condition<'a>>,
    ) -> Result<Vec<Condition<'a>>, Refusal> {
        let mut kept = Vec::new();
        for condition in conditions {
            let unclear = || Refusal::ConditionalLoad(condition.test.line());
            let (dimensions, levels) = self.places(&Dependence::of([condition.test])).ok_or_else(unclear)?;
            let is_own = chain(
                dimensions.iter().map(|&it| axes.iter().any(|axis| axis.dimension == Some(it))),
                levels.iter().map(|&it| axes.iter().any(|axis| axis.level == Some(it))),
            );
            let is_within = self.loops[0].node.contains(condition.test);
            let slides_too = |axis: &Along| {
                axis.dimension
                    .zip(axis.level)
                    .is_none_or(|(dimension, level)| self.slides_with(condition.test, dimension, level))
            };
            match is_own.unique().collect_vec()[..] {
                [] if !is_within => {}
                [false] if !is_within => {}
                [] | [true] if !is_within || axes.iter().all(slides_too) => kept.push(condition),
                _ => return Err(unclear()),
            }
        }
        Ok(kept)
    }

    /// A stencil's tile is filled as the last work-item would, so the tests around it have to let one run of ids pass.
    fn upper_bounds(&self, dimension: usize) -> Result<Vec<Comparison<'a>>, Refusal> {
        let is_stencil = self.slides(|axis| axis.dimension == Some(dimension));
        let mut bounds = Vec::new();
        for condition in self.entries[dimension].iter().filter(|_| is_stencil) {
            let unclear = || Refusal::NoPlainBound(condition.test.line());
            let is_plain = |it: &Comparison| {
                !(it.may_wrap || it.may_convert_sign) || it.greater.dependence().is_uniform()
            };
            let comparison = condition.comparison().filter(is_plain).ok_or_else(unclear)?;
            let (slope, rest) = comparison.excess().split(|node| node.global_id() == Some(dimension));
            match slope.constant().filter(|_| rest.dependence().is_uniform()) {
                Some(1) => bounds.push(comparison),
                Some(-1) => {}
                _ => return Err(unclear()),
            }
        }
        Ok(bounds)
    }
}

fn is_common(counted: &Counted) -> bool {
    counted.other_tests.is_empty() && Dependence::of([counted.start, counted.end]).is_uniform()
}

/// The name of the buffer that a load reads, which the kernel must not write, and what has the type of its value.
fn source_of<'a>(launch: &Launch, load: Node<'a>) -> Result<(&'a str, Variable<'a>), Refusal> {
    let syntax = load.syntax;
    let helper = load.callee().and_then(|name| syntax.definitions(name).into_iter().exactly_one().ok());
    let pointers = match load.kind() {
        NodeKind::CallExpression => {
            load.arguments().into_iter().filter(|it| it.value_type().element().is_some()).collect()
        }
        _ => Vec::from_iter(load.pointer_operand()),
    };
    let unclear = || Refusal::UnknownLoad(load.line());
    let roots: Option<Vec<_>> =
        pointers.iter().map(|&pointer| Roots::of_pointer(pointer, None).only()).collect();
    let roots = roots.ok_or_else(unclear)?;
    let is_written =
        |root: &&Variable| root.parameter_index().is_some_and(|at| launch.inputs[at].may_be_written);
    if let Some(written) = roots.iter().find(is_written) {
        return Err(Refusal::ReadsWritten(written.name().to_string()));
    }
    let like = match helper {
        Some(helper) => Variable::declared_by(helper).first().copied(),
        None if load.callee().is_some() || load.operator() == "->" => None,
        None => pointers[0]
            .descendants()
            .find_map(|node| node.cast_type().or(node.variable()).filter(|it| it.levels() > 0)),
    };
    let like = like.filter(|like| like.declared_type().innermost().is_like(&load.value_type()));
    Ok((roots.first().map_or(load.word(), |root| root.name()), like.ok_or_else(unclear)?))
}
