//! Writes statements into a kernel, indented as its author indents.
//!
//! Each line that is given starts with a tab for each level that it lies deeper than the first.

use crate::launch::Launch;
use crate::rewrites::Applied;
use itertools::{Itertools, chain};
use source::syntax::{Edits, Node, NodeKind, Syntax, Variable};
use std::collections::HashSet;
use std::ops::Range;

pub const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE);";
/// How long a chain of variables is removed once nothing reads the last.
const MOST_REMOVALS: usize = 6;

/// A statement that governs one other.
pub fn under(head: impl Into<String>, lines: impl IntoIterator<Item = String>) -> Vec<String> {
    chain([head.into()], lines.into_iter().map(|line| format!("\t{line}"))).collect()
}

pub fn block(head: &str, lines: impl IntoIterator<Item = String>) -> Vec<String> {
    chain(under(format!("{head} {{").trim_start(), lines), ["}".into()]).collect()
}

/// The author's text for these tokens, with some parts changed, as lines.
pub fn copied(syntax: &Syntax, tokens: Range<usize>, changes: &[(Range<usize>, String)]) -> Vec<String> {
    let indent = syntax.indent(tokens.start).0;
    let text = syntax.written_with(tokens, changes);
    text.lines().map(|line| line.strip_prefix(indent).unwrap_or(line).to_owned()).collect()
}

/// Gives the indent that most of the kernel's own statements have.
pub fn body_indent(syntax: &Syntax) -> &str {
    let starts = syntax.kernel().body().children().map(|statement| syntax.indent(statement.tokens().start));
    let indents =
        starts.filter(|&(indent, is_first)| is_first && !indent.is_empty()).map(|(indent, _)| indent);
    let commonest =
        indents.counts().into_iter().max_by_key(|&(indent, count)| (count, std::cmp::Reverse(indent)));
    commonest.map_or("    ", |(indent, _)| indent)
}

/// One level of indentation.
pub fn step(syntax: &Syntax) -> &str {
    let body = body_indent(syntax);
    let outer = syntax.indent(syntax.kernel().tokens().end - 1).0;
    body.strip_prefix(outer).filter(|step| !step.is_empty()).unwrap_or(body)
}

/// Each line after a line break.
pub fn text(syntax: &Syntax, indent: &str, lines: &[String]) -> String {
    let step = step(syntax);
    let indented = |line: &String| {
        let code = line.trim_start_matches('\t');
        let is_at_margin = code.is_empty() || (code.starts_with('#') && !code.starts_with("#pragma"));
        if is_at_margin {
            format!("\n{code}")
        } else {
            format!("\n{indent}{}{code}", step.repeat(line.len() - code.len()))
        }
    };
    lines.iter().map(indented).join("")
}

/// Puts statements first in the kernel's body.
pub fn prepend(edits: &mut Edits, syntax: &Syntax, lines: &[String]) {
    edits.insert_after(syntax.kernel().body().tokens().start, text(syntax, body_indent(syntax), lines));
}

pub fn append(edits: &mut Edits, syntax: &Syntax, lines: &[String]) {
    let close = syntax.kernel().tokens().end - 1;
    let (indent, is_first) = syntax.indent(close);
    let text = text(syntax, body_indent(syntax), lines);
    let start = text.strip_prefix(&format!("\n{indent}")).filter(|_| is_first).unwrap_or(&text);
    edits.insert_before(close, format!("{start}\n{indent}"));
}

/// Puts statements before and after one, and braces around them all if it has none.
pub fn surround(edits: &mut Edits, statement: Node, before: &[String], after: &[String]) {
    let syntax = statement.syntax;
    let Range { start, end } = statement.tokens_with_attributes();
    let indent = syntax.indent(start).0;
    let governor = statement.parent().filter(|outer| outer.kind() != NodeKind::CompoundStatement);
    let governor = governor.filter(|_| !(before.is_empty() && after.is_empty()));
    governor.iter().for_each(|_| edits.insert_after(start - 1, " {"));
    if syntax.has_unroll_hint(statement.tokens().start) {
        edits.insert_after(start - 1, text(syntax, indent, before));
    } else if !before.is_empty() {
        edits.insert_before(start, format!("{}\n{indent}", text(syntax, indent, before).trim_start()));
    }
    let close = governor.map(|outer| format!("\n{}}}", syntax.indent(outer.tokens().start).0));
    edits.insert_after(end - 1, text(syntax, indent, after) + &close.unwrap_or_default());
}

/// A loop's hint goes with it.
pub fn replace(edits: &mut Edits, statement: Node, lines: Vec<String>) {
    let syntax = statement.syntax;
    let Range { start, end } = statement.tokens_with_attributes();
    let is_in_block = statement.parent().is_some_and(|outer| outer.kind() == NodeKind::CompoundStatement);
    let lines = if is_in_block || lines.len() == 1 { lines } else { block("", lines) };
    let text = text(syntax, syntax.indent(start).0, &lines);
    match syntax.has_unroll_hint(statement.tokens().start) {
        true => edits.replace(start - 1..end, format!("{}{text}", syntax.word(start - 1))),
        false => edits.replace(start..end, text.trim_start()),
    }
}

/// Puts a jump in the place of a `return`. A `return f();` still makes its call.
pub fn replace_return(edits: &mut Edits, exit: Node, jump: &str) {
    let word = exit.tokens().start..exit.tokens().start + 1;
    if exit.children().next().is_some() {
        edits.replace(word, "{");
        edits.insert_after(exit.tokens().end - 1, format!(" {jump}; }}"));
    } else {
        edits.replace(word, jump);
    }
}

/// `TYPE NAME`, as the author declares it.
pub fn declaration(variable: Variable) -> String {
    let syntax = variable.declaration.syntax;
    let own = variable.declarator.children().next().filter(|_| variable.initializer().is_some());
    format!("{} {}", syntax.written(variable.specifiers()), own.unwrap_or(variable.declarator).written())
}

pub fn remove_variable(edits: &mut Edits, variable: Variable) {
    let Range { start, end } = variable.declarator.tokens();
    match &Variable::declared_by(variable.declaration)[..] {
        [_] => edits.remove(variable.declaration.tokens_with_attributes()),
        [.., last] if *last == variable => edits.replace(start - 1..end, ""),
        _ => edits.remove(start..end + 1),
    }
}

/// Removes the kernel's variables that were read `before` a change, or that it added, and that nothing reads now.
pub fn remove_unused(mut launch: Launch, before: &Syntax) -> Applied {
    let spared: HashSet<&str> = unused(before).map(Variable::name).collect();
    for _ in 0..MOST_REMOVALS {
        let syntax = launch.syntax()?;
        let mut edits = Edits::new(&syntax);
        let idle =
            unused(&syntax).filter(|each| !spared.contains(each.name())).unique_by(|each| each.declaration);
        if idle.inspect(|&each| remove_variable(&mut edits, each)).count() == 0 {
            break;
        }
        launch = launch.with_source(edits.apply()?);
    }
    Ok(launch)
}

fn unused(syntax: &Syntax) -> impl Iterator<Item = Variable<'_>> {
    let is_statement =
        |node: &Node| node.parent().is_some_and(|outer| outer.kind() == NodeKind::CompoundStatement);
    let all = Variable::declared_among(syntax.kernel().body().descendants().filter(is_statement));
    all.filter(|each| each.uses().is_empty() && !each.initializer().is_some_and(Node::has_effect))
}
