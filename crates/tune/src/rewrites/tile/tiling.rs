//! Writes the loop that fills the tiles and works out all of a work-item's outputs from them.

use super::nest::{Along, Load, Nest};
use crate::launch::Launch;
use crate::rewrites::tools::code::{self, BARRIER};
use crate::rewrites::tools::parts;
use itertools::{Itertools, chain};
use model::refusal::Refusal;
use source::syntax::{Comparison, Counted, Dependence, Node, Polynomial, Syntax, Variable};
use std::ops::Range;

/// A chunk has this many iterations. A stencil's chunk is its whole window, up to the longest.
const CHUNK: i64 = 16;
const LONGEST_WINDOW: i64 = 64;

/// Each dimension has the work-items of a group, and the outputs of each.
pub type Shape = &'static [(u64, u64)];

type Changes = Vec<(Range<usize>, String)>;

/// The sizes and the names in the new code.
pub struct Tiling<'a, 'n> {
    syntax: &'a Syntax,
    nest: &'n Nest<'a>,
    shape: Shape,
    /// These three fields have an entry for each level: a chunk's iterations, the counter's first value in it, and the
    /// iteration within it.
    chunks: Vec<Polynomial<'a>>,
    starts: Vec<String>,
    steps: Vec<String>,
    /// These three have an entry for each dimension: the group's first id, its last output that the kernel wants, and the
    /// work-item's place in it.
    pub firsts: Vec<String>,
    lasts: Vec<String>,
    items: Vec<String>,
    pub tiles: Vec<String>,
    pub sums: Vec<String>,
    pub part: String,
    /// The author's variables that the bounds of the loops need.
    shared: Vec<Variable<'a>>,
}

impl<'a, 'n> Tiling<'a, 'n> {
    pub fn new(launch: &Launch, syntax: &'a Syntax, nest: &'n Nest<'a>, shape: Shape) -> Self {
        let by_dimension = |word: &str| {
            Vec::from_iter((0..shape.len()).map(|at| syntax.fresh_name(&format!("{word}_{at}"))))
        };
        let named = |names: Vec<&str>, suffix: &str| {
            let number = |at: usize| names[..at].iter().filter(|name| **name == names[at]).count();
            let name = |at| format!("{}_{suffix}{}", names[at], "_".repeat(number(at)));
            Vec::from_iter((0..names.len()).map(|at| syntax.fresh_name(&name(at))))
        };
        let counters = nest.loops.iter().map(|each| each.counter.name()).collect_vec();
        let bounds = nest.loops.iter().flat_map(|each| [each.start, each.end]);
        Self {
            syntax,
            nest,
            shape,
            chunks: (0..nest.loops.len()).map(|level| chunk(launch, nest, level)).collect(),
            starts: named(counters.clone(), "first"),
            steps: named(counters, "step"),
            firsts: by_dimension("first"),
            lasts: by_dimension("last"),
            items: by_dimension("item"),
            tiles: named(nest.loads.iter().map(|load| load.buffer).collect(), "tile"),
            sums: named(nest.work.accumulators.iter().map(|each| each.variable.name()).collect(), "parts"),
            part: syntax.fresh_name("part"),
            shared: Dependence::of(chain(bounds, nest.conditions.iter().map(|each| each.test))).steady,
        }
    }

    fn span(&self, dimension: usize) -> u64 {
        self.shape[dimension].0 * self.shape[dimension].1
    }

    /// Which of its group's outputs a work-item has for a part. In dimension 0, neighbours have adjacent ones.
    pub fn output(&self, dimension: usize) -> String {
        let Self { part, items, .. } = self;
        match (dimension, self.shape) {
            (0, [(_, 1), ..]) => items[0].clone(),
            (0, [(across, _)]) => format!("{} + {part} * {across}", items[0]),
            (0, [(across, outputs), ..]) => format!("{} + {part} % {outputs} * {across}", items[0]),
            (_, [(_, 1), (_, down)]) => format!("{} * {down} + {part}", items[1]),
            _ => format!("{} * {} + {part} / {}", items[1], self.shape[1].1, self.shape[0].1),
        }
    }

    fn size(&self, axis: Along) -> Polynomial<'a> {
        let outputs =
            Polynomial::number(axis.dimension.map_or(0, |dimension| self.span(dimension) as i64 - 1));
        outputs.plus(&axis.level.map_or(Polynomial::number(1), |level| self.chunks[level].clone()))
    }

    /// Where neighbours read down a column, its rows are padded.
    pub fn stored_sizes(&self, load: &Load) -> Vec<Polynomial<'a>> {
        let mut sizes = load.axes.iter().map(|&axis| self.size(axis)).collect_vec();
        if let ([first, _], [_, row]) = (&load.axes[..], &mut sizes[..])
            && first.dimension == Some(0)
        {
            *row = row.plus(&Polynomial::number(1));
        }
        sizes
    }

    pub fn hoisted(&self) -> Result<Vec<String>, Refusal> {
        let Self { nest, part, .. } = self;
        let mut lines = Vec::new();
        for (load, name) in nest.loads.iter().zip(&self.tiles) {
            let sizes = self.stored_sizes(load).iter().map(|size| format!("[{}]", size.written())).join("");
            lines.push(format!("__local {} {name}{sizes};", load.like.type_name()));
        }
        for dimension in 0..self.shape.len() {
            let first = &self.firsts[dimension];
            let span = self.span(dimension);
            lines.push(format!(
                "const size_t {first} = get_global_offset({dimension}) + get_group_id({dimension}) * {span};"
            ));
            lines.push(format!("const int {} = get_local_id({dimension});", self.items[dimension]));
        }
        lines.extend(self.declared(self.shared.clone(), &self.renumbered(|_| String::new())));
        lines.extend((0..self.shape.len()).flat_map(|dimension| self.last_output(dimension)));
        let count: u64 = self.shape.iter().map(|(_, outputs)| outputs).product();
        let each_part = format!("for (int {part} = 0; {part} < {count}; {part}++)");
        for (each, name) in nest.work.accumulators.iter().zip(&self.sums) {
            lines.push(format!("{} {name}[{count}];", each.variable.type_name()));
            lines.extend(code::under(
                &each_part,
                [format!("{name}[{part}] = {};", each.combine.neutral(each.variable)?)],
            ));
        }
        let fills = nest.loads.iter().zip(&self.tiles).flat_map(|(load, name)| self.fill(load, name));
        let rounds = (0..nest.loops.len())
            .rev()
            .fold(unrolled(&each_part, self.round()), |inner, level| self.rounds(level, inner));
        let chunk = chain!(fills, [BARRIER.into()], rounds, [BARRIER.into()]).collect_vec();
        let heads = (0..nest.loops.len()).map(|level| self.chunks_head(level)).collect_vec();
        let innermost = code::block(&heads[heads.len() - 1], chunk);
        lines.extend(heads.iter().rev().skip(1).fold(innermost, |inner, head| code::under(head, inner)));
        Ok(lines)
    }

    /// Declares a bound on the group's outputs that get to the loop. It is exact for a stencil, and -1 if none does.
    fn last_output(&self, dimension: usize) -> Vec<String> {
        let last = &self.lasts[dimension];
        let span = self.span(dimension);
        let conditions = &self.nest.entries[dimension];
        if conditions.is_empty() {
            return vec![format!("const int {last} = {};", span - 1)];
        }
        let entry = self.syntax.fresh_name("entry");
        let changes = self.renumbered(|_| entry.clone());
        let text = |node: Node| self.syntax.written_with(node.tokens(), &changes);
        let mut needed = Dependence::of(conditions.iter().map(|each| each.test)).steady;
        needed.retain(|each| !self.shared.contains(each));
        // The sides of a test are subtracted in the type in which they are compared.
        let within = |most: String, bound: &Comparison| {
            let [lesser, greater] = bound.sides.map(text);
            let gap = if bound.is_strict { " - 1" } else { "" };
            format!("min({most}, {entry} + min((ulong)(({greater}) - ({lesser})){gap}, {span}UL))")
        };
        let bound = self.nest.upper_bounds[dimension].iter().fold(format!("{}UL", span - 1), within);
        let tests = conditions.iter().map(|each| each.around(&text(each.test))).join(" && ");
        let found = code::under(format!("if ({tests})"), [format!("{last} = {bound};")]);
        let head = format!("for (int {entry} = 0; {entry} < {span} && {last} < 0; {entry}++)");
        let search = code::block(&head, chain(self.declared(needed, &changes), found));
        chain([format!("int {last} = -1;")], search).collect()
    }

    fn chunks_head(&self, level: usize) -> String {
        let Counted { counter, start, condition, .. } = self.nest.loops[level];
        let name = &self.starts[level];
        let mut changes = self.renumbered(|_| String::new());
        changes.extend(counter.uses().into_iter().map(|each| (each.tokens(), name.clone())));
        let text = |node: Node| self.syntax.written_with(node.tokens(), &changes);
        let uniform = self.nest.conditions.iter().map(|each| each.around(&text(each.test)));
        // A group that has no work must load nothing: with a size of 0, the buffers may be null.
        let in_doubt = self.lasts.iter().zip(&self.nest.entries).filter(|(_, tests)| !tests.is_empty());
        let has_work = in_doubt.map(|(last, _)| format!("{last} >= 0"));
        let others = chain(has_work, uniform).filter(|_| level == 0);
        let tests = chain(others, [text(condition)]).join(" && ");
        format!(
            "for ({} {name} = {}; {tests}; {name} += {})",
            counter.type_name(),
            text(start),
            self.chunks[level].written()
        )
    }

    fn rounds(&self, level: usize, inner: Vec<String>) -> Vec<String> {
        let Counted { counter, condition, .. } = self.nest.loops[level];
        let step = &self.steps[level];
        let condition = self.syntax.written_with(condition.tokens(), &self.renumbered(|_| String::new()));
        let counting =
            format!("{} {} = {} + {step};", counter.type_name(), counter.name(), self.starts[level]);
        let ending = code::under(format!("if (!({condition}))"), ["break;".into()]);
        let head = format!("for (int {step} = 0; {step} < {}; {step}++)", self.chunks[level].written());
        unrolled(&head, chain!([counting], ending, inner).collect())
    }

    /// The author's statements, for one output and from the tiles.
    fn round(&self) -> Vec<String> {
        let Self { nest, part, syntax, .. } = self;
        let mut reads = Changes::new();
        for (load, name) in nest.loads.iter().zip(&self.tiles) {
            let index = |axis: &Along| {
                let step = axis.level.map(|level| self.steps[level].clone());
                format!(
                    "[{}]",
                    chain(axis.dimension.map(|dimension| self.output(dimension)), step).join(" + ")
                )
            };
            let read = format!("{name}{}", load.axes.iter().map(index).join(""));
            reads.extend(load.nodes.iter().map(|node| (node.tokens(), read.clone())));
        }
        for (each, name) in nest.work.accumulators.iter().zip(&self.sums) {
            reads.extend(each.mentions.iter().map(|node| (node.tokens(), format!("{name}[{part}]"))));
        }
        let mut changes = self.renumbered(|dimension| self.output(dimension));
        changes.retain(|(tokens, _)| !reads.iter().any(|(read, _)| read.contains(&tokens.start)));
        changes.extend(reads);
        let mut outer = Dependence::of(nest.statements.iter().copied()).steady;
        outer.retain(|each| {
            !self.shared.contains(each)
                && !each.only_value().is_some_and(|it| nest.loops[0].node.contains(it))
        });
        let temporaries =
            nest.work.temporaries.iter().filter(|&&each| nest.loops.iter().all(|it| it.counter != each));
        let temporaries = temporaries.map(|&each| format!("{};", code::declaration(each)));
        // Neighbouring statements are copied as one, with the comments and directives between them.
        let blocks = nest.statements.iter().chunk_by(|statement| statement.parent());
        let statements =
            blocks.into_iter().filter_map(|(_, own)| own.map(|it| it.tokens()).reduce(|a, b| a.start..b.end));
        let statements = statements.flat_map(|tokens| code::copied(syntax, tokens, &changes));
        chain!(self.declared(outer, &changes), temporaries, statements).collect()
    }

    /// Each element is loaded by the author's own expression, for an id and a counter that the kernel really has.
    fn fill(&self, load: &Load<'a>, tile: &str) -> Vec<String> {
        let Self { nest, syntax, items, .. } = self;
        let [entry, row, column] = ["entry", "tile_row", "tile_column"].map(|name| syntax.fresh_name(name));
        let sizes = load.axes.iter().map(|&axis| self.size(axis)).collect_vec();
        let mut lines = Vec::new();
        let places = match &sizes[..] {
            [_, across] => {
                lines.push(format!("const int {row} = {entry} / {};", across.as_operand()));
                lines.push(format!("const int {column} = {entry} % {};", across.as_operand()));
                vec![row, column]
            }
            _ => vec![entry.clone()],
        };
        let mut outputs = vec![String::new(); self.shape.len()];
        let mut tests = Vec::new();
        for (&Along { dimension, level }, place) in load.axes.iter().zip(&places) {
            let last = dimension.zip(level).map(|(dimension, _)| &self.lasts[dimension]);
            if let Some(dimension) = dimension {
                outputs[dimension] = last.map_or(place.clone(), |last| format!("min({place}, {last})"));
            }
            if let Some(level) = level {
                let Counted { counter, condition, .. } = nest.loops[level];
                let step = last.map_or(place.clone(), |last| format!("max({place} - {last}, 0)"));
                lines.push(format!(
                    "{} {} = {} + {step};",
                    counter.type_name(),
                    counter.name(),
                    self.starts[level]
                ));
                tests.push(condition);
            }
        }
        let changes = self.renumbered(|dimension| outputs[dimension].clone());
        let text = |node: Node| syntax.written_with(node.tokens(), &changes);
        let mut needed =
            Dependence::of(load.conditions.iter().map(|each| each.test).chain([load.nodes[0]])).steady;
        needed.retain(|each| !self.shared.contains(each));
        lines.extend(self.declared(needed, &changes));
        let tests = chain(
            tests.into_iter().map(text),
            load.conditions.iter().map(|each| each.around(&text(each.test))),
        );
        let store = format!("{tile}[{}] = {};", places.join("]["), text(load.nodes[0]));
        lines.extend(match tests.collect_vec().join(" && ") {
            none if none.is_empty() => vec![store],
            tests => code::under(format!("if ({tests})"), [store]),
        });
        let lane = items.iter().rev().join(&format!(" * {} + ", self.shape[0].0));
        let lanes: u64 = self.shape.iter().map(|(items, _)| items).product();
        let count = sizes.iter().map(Polynomial::as_operand).join(" * ");
        code::block(&format!("for (int {entry} = {lane}; {entry} < {count}; {entry} += {lanes})"), lines)
    }

    /// What stands for each id and global size, given which of the group's outputs is meant.
    fn renumbered(&self, output: impl Fn(usize) -> String) -> Changes {
        let change = |node: Node| {
            let text = match (node.global_id(), node.dimension_of("get_global_size")) {
                (Some(at), _) => {
                    parts::id_text(node, at, &format!("{} + {}", self.firsts.get(at)?, output(at)))
                }
                (_, at) => parts::size_text(at?, self.shape.get(at?)?.1),
            };
            Some((node.tokens(), text))
        };
        self.syntax.kernel().descendants().filter_map(change).collect()
    }

    fn declared(&self, variables: Vec<Variable<'a>>, changes: &Changes) -> Vec<String> {
        let values = variables.into_iter().filter_map(|each| Some((each, each.only_value()?.tokens())));
        let declared = |(each, value)| {
            format!("{} = {};", code::declaration(each), self.syntax.written_with(value, changes))
        };
        values.sorted_by_key(|(_, value)| value.start).map(declared).collect()
    }
}

fn unrolled(head: &str, lines: Vec<String>) -> Vec<String> {
    chain(["#pragma unroll".into()], code::block(head, lines)).collect()
}

/// How many rounds of a loop the tiles are filled for.
pub fn chunk<'a>(launch: &Launch, nest: &Nest<'a>, level: usize) -> Polynomial<'a> {
    let counted = &nest.loops[level];
    let rounds = counted.iterations_to(counted.end).without_names();
    match launch.value_of(&rounds) {
        _ if !nest.slides(|axis| axis.level == Some(level)) => Polynomial::number(CHUNK),
        None | Some(1..=LONGEST_WINDOW) if rounds.is_of_macros() => rounds,
        Some(rounds @ 1..) => Polynomial::number(rounds.min(LONGEST_WINDOW)),
        _ => Polynomial::number(CHUNK),
    }
}
