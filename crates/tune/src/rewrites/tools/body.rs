//! Moves a kernel's body into a helper, so that the kernel can call it several times or in several ways.

use super::code;
use crate::launch::Launch;
use crate::rewrites::Applied;
use base::text::LINE_COLUMNS;
use itertools::Itertools;
use model::tuning::Requirement;
use source::syntax::{Edits, Syntax, Variable};

/// These limits of a wrapped list are in columns, and leave room for its end.
const DEEPEST_INDENT: usize = 12;

/// Makes the lines that call the helper, given the arguments that differ from the parameters' names.
pub type Call<'a> = &'a dyn Fn(&[(&str, String)]) -> Vec<String>;

/// `extra` is one more parameter for the helper, as its type and name. `body` gives the kernel's new statements.
pub fn wrap(
    launch: Launch,
    suffix: &str,
    extra: Option<(&str, &str)>,
    body: impl Fn(Call) -> Vec<String>,
) -> Applied {
    let launch = reach_local_scalars_by_pointer(launch)?;
    let syntax = launch.syntax()?;
    let kernel = syntax.kernel();
    let locals = syntax.local_variables();
    let mut edits = Edits::new(&syntax);
    let list = kernel.parameter_list().tokens();
    let mut own = syntax.written(list.start + 1..list.end - 1);
    // Nothing can follow on the line of a directive or a comment.
    if own.lines().last().is_some_and(|line| line.contains('#') || line.contains("//")) {
        own.push('\n');
    }
    let mut parameters = vec![own];
    let mut arguments =
        kernel.parameters().iter().map(|each| (each.name(), each.name().to_owned())).collect_vec();
    for local in &locals {
        parameters.push(pointer_to(&syntax, *local));
        arguments
            .push((local.name(), format!("{}{}", if local.levels() == 0 { "&" } else { "" }, local.name())));
    }
    parameters.extend(extra.map(|(type_name, name)| format!("{type_name} {name}")));
    arguments.extend(extra.map(|(_, name)| (name, name.into())));

    let helper = syntax.fresh_name(&format!("{}_{suffix}", launch.kernel));
    let call = |changed: &[(&str, String)]| {
        let argument = |(name, usual): &(&str, String)| {
            changed.iter().find(|(own, _)| own == name).map_or(usual, |(_, new)| new).clone()
        };
        wrapped(&format!("{helper}("), arguments.iter().map(argument), ");")
    };
    let mut statements = Vec::new();
    for declaration in locals.iter().map(|local| local.declaration).dedup() {
        statements.extend(code::copied(&syntax, declaration.tokens_with_attributes(), &[]));
        edits.remove(declaration.tokens_with_attributes());
    }
    let header = kernel.tokens_with_attributes().start..kernel.body().tokens().start + 1;
    let start = format!("static inline __attribute__((always_inline))\nvoid {helper}(");
    edits.replace(header.clone(), format!("{start}{})\n{{", parameters.join(", ")));
    statements.extend(body(&call));
    let statements = code::text(&syntax, code::step(&syntax), &statements);
    edits.insert_after(kernel.tokens().end - 1, format!("\n\n{}{statements}\n}}", syntax.written(header)));
    Ok(launch.with_source(edits.apply()?))
}

/// Only a kernel may declare `__local` variables, so the helper gets pointers to them.
fn reach_local_scalars_by_pointer(launch: Launch) -> Applied {
    let syntax = launch.syntax()?;
    syntax.require(Requirement::MovableBody)?;
    let mut edits = Edits::new(&syntax);
    for local in syntax.local_variables().into_iter().filter(|local| local.levels() == 0) {
        local.uses().into_iter().for_each(|name| edits.replace(name.tokens(), format!("(*{})", name.word())));
    }
    Ok(launch.with_source(edits.apply()?))
}

fn pointer_to(syntax: &Syntax, local: Variable) -> String {
    let specifiers = syntax.written(local.specifiers());
    let name = local.name();
    match local.row_brackets().as_str() {
        "" => format!("{specifiers} *{name}"),
        brackets => format!("{specifiers} (*{name}){brackets}"),
    }
}

/// A list between `start` and `end`, on as many lines as it needs.
pub fn wrapped(start: &str, items: impl Iterator<Item = String>, end: &str) -> Vec<String> {
    let mut text = start.to_owned();
    let indent = start.len().min(LINE_COLUMNS / 3);
    for (at, item) in items.enumerate() {
        let column = text.len() - text.rfind('\n').map_or(0, |end| end + 1);
        match at {
            0 => {}
            _ if column + item.len() + DEEPEST_INDENT > LINE_COLUMNS => text += &format!(",\n{:indent$}", ""),
            _ => text += ", ",
        }
        text += &item;
    }
    (text + end).lines().map(String::from).collect()
}
