//! Has each work-item run the kernel's body several times, each time with other global ids.

use super::{body, code, guard, helpers};
use crate::launch::Launch;
use crate::rewrites::Applied;
use itertools::chain;
use model::refusal::Refusal;
use source::syntax::{Edits, Node, NodeKind, Numeric, Syntax};

/// What one work-item takes over in a dimension.
pub struct Share {
    pub dimension: usize,
    pub count: u64,
    /// The global id, as an expression in the counter of the parts.
    pub id: String,
}

impl Share {
    pub fn adjacent(dimension: usize, count: u64, part: &str) -> Self {
        let offset = format!("get_global_offset({dimension})");
        Self {
            dimension,
            count,
            id: format!("{offset} + (get_global_id({dimension}) - {offset}) * {count} + {part}"),
        }
    }
}

/// The expressions that give the work-item's global id in a dimension.
pub fn ids(syntax: &Syntax, dimension: usize) -> Vec<Node<'_>> {
    syntax.kernel_nodes().filter(|node| node.global_id() == Some(dimension)).collect()
}

/// What is to stand for an id, given the new value of `get_global_id`.
pub fn id_text(node: Node, dimension: usize, id: &str) -> String {
    // An id that is spelled out from the group's leaves the offset out.
    let offset = node.spelled_out_id().map(|_| format!(" - get_global_offset({dimension})"));
    in_place_of(node, format!("{id}{}", offset.unwrap_or_default()))
}

/// An expression of the type `size_t`, with the cast and the parentheses that it needs to stand for the node.
pub fn in_place_of(node: Node, text: String) -> String {
    if let Some(number) = node.number().filter(|&number| number != Numeric::SIZE) {
        return format!("({number})({text})");
    }
    let is_alone = node.parent().is_some_and(|user| {
        matches!(
            user.kind(),
            NodeKind::InitDeclarator | NodeKind::SubscriptExpression | NodeKind::ParenthesizedExpression
        )
    });
    if is_alone || !text.contains(' ') { text } else { format!("({text})") }
}

pub fn size_text(dimension: usize, count: u64) -> String {
    format!("(get_global_size({dimension}) * {count})")
}

/// Whether a loop can be put around the body where it is. One that changes an argument needs a copy for each part.
pub fn can_loop_in_place(syntax: &Syntax) -> bool {
    syntax.kernel().parameters().into_iter().all(|parameter| parameter.changers().is_empty())
}

pub fn in_place(mut launch: Launch, part: &str, shares: &[Share]) -> Applied {
    let mut head = Vec::new();
    for share in shares {
        let syntax = launch.syntax()?;
        let name = match ids(&syntax, share.dimension)[..] {
            [] => None,
            [only] if only.function() == Some(syntax.kernel()) => None,
            _ => Some(syntax.fresh_name(&format!("id_{}", share.dimension))),
        };
        head.extend(name.iter().map(|name| format!("const size_t {name} = {};", share.id)));
        launch = renumber(launch, share, name.as_ref().unwrap_or(&share.id))?;
    }
    let (launch, label) = without_returns(launch)?;
    let syntax = launch.syntax()?;
    let body = syntax.kernel().body();
    let text = body.written();
    let indent = code::body_indent(&syntax);
    let lines = text[1..text.len() - 1]
        .trim()
        .lines()
        .map(|line| line.strip_prefix(indent).unwrap_or(line).to_owned());
    let count: u64 = shares.iter().map(|share| share.count).product();
    let the_loop = code::block(
        &format!("for (uint {part} = 0; {part} < {count}; {part}++)"),
        chain!(head, lines, label),
    );
    let text = code::text(&syntax, indent, &[vec!["#pragma unroll".into()], the_loop].concat());
    let mut edits = Edits::new(&syntax);
    edits.replace(body.tokens(), format!("{{{text}\n{}}}", syntax.indent(body.tokens().end - 1).0));
    Ok(launch.with_source(edits.apply()?))
}

/// Has each `return` go on to the next part, and gives the label that this needs at the end of the loop, if it does.
fn without_returns(launch: Launch) -> Result<(Launch, Option<String>), Refusal> {
    let syntax = launch.syntax()?;
    let next = syntax.fresh_name("next_part");
    let mut label = None;
    let mut edits = Edits::new(&syntax);
    for exit in syntax.kernel().descendants().filter(|node| node.kind() == NodeKind::ReturnStatement) {
        if exit.ancestors().any(Node::is_loop) {
            code::replace_return(&mut edits, exit, &format!("goto {next}"));
            label = Some(format!("{next}:;"));
        } else {
            code::replace_return(&mut edits, exit, "continue");
        }
    }
    Ok((launch.with_source(edits.apply()?), label))
}

pub fn in_helper(launch: Launch, part: &str, share: &Share) -> Applied {
    let name = launch.syntax()?.fresh_name(&format!("id_{}", share.dimension));
    body::wrap(renumber(launch, share, &name)?, "element", Some(("size_t", &name)), |call| {
        let head = format!("for (uint {part} = 0; {part} < {}; {part}++)", share.count);
        [vec!["#pragma unroll".into()], code::under(head, call(&[(&name, share.id.clone())]))].concat()
    })
}

/// `id` has to be a name if helpers use the id.
fn renumber(launch: Launch, &Share { dimension, count, .. }: &Share, id: &str) -> Applied {
    let mut launch = helpers::isolate(launch, |syntax| {
        Ok(helpers::calls_towards(
            syntax,
            &[ids(syntax, dimension), guard::size_calls(syntax, dimension)?].concat(),
        ))
    })?;
    let syntax = launch.syntax()?;
    let ids = ids(&syntax, dimension);
    let mut edits = Edits::new(&syntax);
    ids.iter().for_each(|&node| edits.replace(node.tokens(), id_text(node, dimension, id)));
    for size in guard::size_calls(&syntax, dimension)? {
        edits.replace(size.tokens(), size_text(dimension, count));
    }
    helpers::pass_down(&mut edits, &syntax, &ids, &format!("size_t {id}"), id);
    launch.global.0[dimension] /= count;
    launch.axes[dimension].elements = count;
    Ok(launch.with_source(edits.apply()?))
}
