//! Loads and stores through a vector pointer, where `vloadN` or `vstoreN` is given an aligned address.

use super::tools::helpers;
use super::{Applied, Offers, Problem, Promise, Rewrite, Role};
use crate::launch::{Launch, Original};
use base::units::Bytes;
use itertools::Itertools;
use model::data_type::DataType;
use model::qualifiers::AddressSpace;
use model::refusal::Refusal;
use source::syntax::{Edits, Field, Flow, Node, NodeKind, Roots, Syntax, Variable};

pub const REWRITE: Rewrite = Rewrite {
    name: "vector-pointer",
    is_drop_in: true,
    role: Role::Plain,
    cures: &[Problem::Strided],
    requires: &[],
    why: "vloadN has to allow for an unaligned address, and may fetch one number at a time. A vector pointer need not.",
};

/// How many variables an address is followed through.
const DEEPEST: usize = 8;

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    for (index, input) in original.launch.buffers().filter(|(_, input)| input.element.fields.len() == 1) {
        let name = input.name();
        let (aligned, others): (Vec<_>, Vec<_>) =
            accesses(original.syntax()?, name)?.into_iter().partition(Access::is_aligned);
        if let Some(widest) = aligned.iter().map(|access| access.width).max() {
            let step = offers
                .add(format!("reach {name} through a vector pointer"), move |launch| apply(launch, index));
            let to = Bytes(widest as u64 * input.element.bytes as u64);
            // A helper's access changes for every buffer that the helper is given.
            let buffers =
                aligned.iter().flat_map(|access| Roots::of_pointer(access.pointer, None).variables).unique();
            let promises = buffers.map(|buffer| Promise::Aligned {
                buffer: buffer.name().into(),
                width: widest as u64,
                to,
            });
            step.on_variable(name).promises = promises.collect();
        } else if let Some(other) = others.first() {
            offers.cannot(
                format!("a vector pointer for `{name}`"),
                Refusal::MayBeMisaligned(other.call.line()),
            );
        }
    }
    Ok(())
}

struct Access<'a> {
    call: Node<'a>,
    pointer: Node<'a>,
    width: i64,
}

fn accesses<'a>(syntax: &'a Syntax, name: &str) -> Result<Vec<Access<'a>>, Refusal> {
    let flow = Flow::of(syntax.table(name)?);
    let access = |&call: &Node<'a>| {
        let width = call
            .callee()?
            .trim_start_matches("vload")
            .trim_start_matches("vstore")
            .parse()
            .ok()
            .filter(|&width| width != 3)?;
        let [.., index, pointer] = call.arguments()[..] else { return None };
        index.is_integer().then_some(Access { call, pointer, width })
    };
    Ok(flow.reads.iter().chain(&flow.writes).filter_map(access).collect())
}

fn aligned<'a>(syntax: &'a Syntax, name: &str) -> Result<Vec<Access<'a>>, Refusal> {
    Ok(accesses(syntax, name)?.into_iter().filter(Access::is_aligned).collect())
}

impl Access<'_> {
    fn is_aligned(&self) -> bool {
        let is_in_buffer =
            |root: &Variable| root.declared_type().innermost().space != Some(AddressSpace::Local);
        is_aligned(self.pointer, self.width, 0)
            && Roots::of_pointer(self.pointer, None).variables.iter().all(is_in_buffer)
    }
}

/// Whether a pointer is a whole number of vectors from the start of an argument's buffer.
fn is_aligned(pointer: Node, width: i64, depth: usize) -> bool {
    let pointer = pointer.bare();
    let element = pointer.field(Field::Argument).filter(|_| pointer.operator() == "&").map(Node::bare);
    let parts =
        element.and_then(|element| Some([element.field(Field::Argument)?, element.field(Field::Index)?]));
    match (pointer.operands("+").or(parts), pointer.variable()) {
        _ if depth > DEEPEST => false,
        (Some([base, offset]), _) => is_aligned(base, width, depth) && offset.is_multiple_of(width),
        (_, Some(variable)) if variable.changes().is_empty() => {
            let is_argument = variable.parameter_index().is_some()
                && variable.declaration.function() == Some(pointer.syntax.kernel());
            let sources = variable.sources();
            // A row of an array need not be a whole number of vectors long.
            variable.levels() == 1
                && (is_argument || !sources.is_empty())
                && sources.into_iter().all(|source| is_aligned(source, width, depth + 1))
        }
        _ => false,
    }
}

fn apply(launch: Launch, input: usize) -> Applied {
    let name = launch.inputs[input].name().to_owned();
    let launch = helpers::isolate_from_headers(launch, |syntax| {
        Ok(aligned(syntax, &name)?.iter().map(|access| access.call).collect())
    })?;
    let syntax = launch.syntax()?;
    // A macro or a typedef may stand for another type in another build.
    let scalar =
        DataType::built_in(&syntax.table(&name)?.type_name()).ok().and_then(|written| written.scalar());
    let space = <&str>::from(launch.inputs[input].parameter.qualifiers.space);
    let mut edits = Edits::new(&syntax);
    for Access { call, width, .. } in aligned(&syntax, &name)? {
        let tokens = call.tokens();
        let arguments = call.arguments();
        let [ref value @ .., index, pointer] = arguments[..] else { continue };
        let pointer = if pointer.kind() == NodeKind::Identifier {
            pointer.written()
        } else {
            format!("({})", pointer.written())
        };
        let constness = if value.is_empty() && space == "global" { " const" } else { "" };
        let vector = scalar.map_or_else(
            || format!("__typeof__(vload{width}(0, {pointer}))"),
            |scalar| format!("{}{width}", scalar.name),
        );
        let element = format!("((__{space}{constness} {vector} *){pointer})[{}]", index.written());
        match value {
            // The stored value stays in place, since it may hold a load that changes too.
            [value] => {
                edits.replace(tokens.start..value.tokens().start, format!("({element} = "));
                edits.replace(value.tokens().end..tokens.end, ")");
            }
            _ => edits.replace(tokens, element),
        }
    }
    Ok(launch.with_source(edits.apply()?))
}
