//! Changes to helper functions that must not reach their other callers.

use crate::launch::{Content, Input, Launch};
use crate::rewrites::Applied;
use device::driver::{Argument, Parameter};
use itertools::Itertools;
use model::data_type::DataType;
use model::qualifiers::{AddressSpace, Qualifiers};
use model::refusal::Refusal;
use source::Source;
use source::syntax::{Edits, Node, Syntax};
use std::collections::HashSet;

const MOST_COPIES: usize = 32;

/// Gives the `chosen` calls helpers of their own. It copies each helper that other code may call too: other calls,
/// kernels under another `#if`, or other programs that include its header.
pub fn isolate(mut launch: Launch, chosen: impl Fn(&Syntax) -> Result<Vec<Node<'_>>, Refusal>) -> Applied {
    for _ in 0..MOST_COPIES {
        let syntax = launch.syntax()?;
        let calls = chosen(&syntax)?;
        let is_chosen: HashSet<&Node> = calls.iter().collect();
        let mut names = calls.iter().filter_map(|call| call.callee());
        if let Some(kernel) =
            names.find(|name| syntax.definitions(name).iter().any(|helper| helper.is_kernel()))
        {
            return Err(Refusal::ChangesOtherKernel(kernel.to_string()));
        }
        let in_other_kernels = syntax.words_in_skipped_kernels();
        let is_shared = |name: &&str| {
            let has_other_call = syntax.calls_to(name).any(|call| !is_chosen.contains(&call));
            has_other_call || syntax.headers(name).any(Node::is_foreign) || in_other_kernels.contains(*name)
        };
        // A call in a header has its turn once the helper that makes it has been copied.
        let own_calls = calls.iter().filter(|call| !call.is_foreign());
        let Some(shared) = own_calls.clone().filter_map(|call| call.callee()).unique().find(is_shared) else {
            return Ok(launch);
        };
        let own_calls = own_calls.filter(|call| call.callee() == Some(shared)).copied().collect_vec();
        launch = launch.with_source(with_copy(&syntax, shared, &own_calls)?);
    }
    Err(Refusal::TooManyCopies)
}

/// The copy stands before its first caller, and so under the same `#if`. One of a later definition stands beside that.
fn with_copy(syntax: &Syntax, helper: &str, calls: &[Node]) -> Result<Source, Refusal> {
    let copy = syntax.fresh_name(&format!("{helper}_tuned"));
    let callers = calls.iter().filter_map(|call| call.function());
    let first_caller = callers.map(|caller| caller.tokens_with_attributes().start).min().unwrap_or(0);
    let is_late = |definition: &Node| definition.tokens().start > first_caller && !definition.is_foreign();
    let mut edits = Edits::new(syntax);
    for definition in syntax.definitions(helper) {
        let whole = definition.tokens_with_attributes();
        let name = definition.signature().unwrap_or(definition).tokens().start;
        let before = syntax.written(whole.start..name);
        let start = format!("{before}{}{copy}", if before.ends_with('*') { "" } else { " " });
        let text = format!("{start}{}", syntax.written(name + 1..whole.end));
        if is_late(&definition) {
            edits.insert_after(whole.end - 1, format!("\n\n{text}"));
            edits.insert_before(
                first_caller,
                format!("{start}{};\n\n", definition.parameter_list().written()),
            );
        } else {
            edits.insert_before(first_caller, format!("{text}\n\n"));
        }
    }
    calls.iter().for_each(|call| edits.replace(call.tokens().start..call.tokens().start + 1, &copy));
    let source = edits.apply()?;
    // A macro may have another meaning where the copy stands.
    let copied = Syntax::of(&source, syntax.kernel().function_name())?;
    let bodies = |syntax: &Syntax, name| {
        syntax.definitions(name).iter().map(|each| syntax.expanded(each.body().tokens())).collect_vec()
    };
    match bodies(&copied, &copy) == bodies(syntax, helper) {
        true => Ok(source),
        false => Err(Refusal::HelperMacros(helper.to_string())),
    }
}

/// Copies only what it takes to bring these nodes out of headers.
pub fn isolate_from_headers(
    launch: Launch,
    nodes: impl Fn(&Syntax) -> Result<Vec<Node<'_>>, Refusal>,
) -> Applied {
    isolate(launch, |syntax| {
        Ok(calls_towards(syntax, &nodes(syntax)?.into_iter().filter(|node| node.is_foreign()).collect_vec()))
    })
}

/// The calls by which the kernel gets to any of these nodes.
pub fn calls_towards<'a>(syntax: &'a Syntax, nodes: &[Node<'a>]) -> Vec<Node<'a>> {
    let mut callers = HashSet::new();
    let mut found = Vec::new();
    let mut pending: Vec<Node> = nodes.into();
    while let Some(node) = pending.pop() {
        let Some(name) = node.function().map(Node::function_name).filter(|name| callers.insert(*name)) else {
            continue;
        };
        let calls = syntax.calls_to(name).filter(|call| call.is_reachable()).collect_vec();
        pending.extend(&calls);
        found.extend(calls);
    }
    found.sort_by_key(|call| std::cmp::Reverse(call.tokens().start));
    found
}

/// Adds a parameter to each helper between the kernel and these nodes, and passes `name` for it.
pub fn pass_down<'a>(
    edits: &mut Edits,
    syntax: &'a Syntax,
    nodes: &[Node<'a>],
    declaration: &str,
    name: &str,
) {
    pass_down_as(edits, syntax, nodes, declaration, name, name);
}

/// Passes a value down to helpers, where the kernel itself passes something else for it.
pub fn pass_down_as<'a>(
    edits: &mut Edits,
    syntax: &'a Syntax,
    nodes: &[Node<'a>],
    declaration: &str,
    name: &str,
    in_kernel: &str,
) {
    for call in calls_towards(syntax, nodes) {
        let name = if call.function() == Some(syntax.kernel()) { in_kernel } else { name };
        edits.insert_before(
            call.tokens().end - 1,
            format!("{}{name}", if call.arguments().is_empty() { "" } else { ", " }),
        );
        syntax
            .headers(call.callee().unwrap_or_default())
            .for_each(|header| add_parameter(edits, header, declaration));
    }
}

pub fn add_parameter(edits: &mut Edits, header: Node, declaration: &str) {
    let list = header.parameter_list();
    match list.children().last() {
        Some(only) if only.written() == "void" => edits.replace(only.tokens(), declaration),
        Some(_) => edits.insert_after(list.tokens().end - 2, format!(", {declaration}")),
        None => edits.insert_after(list.tokens().start, declaration),
    }
}

pub fn add_kernel_parameter(edits: &mut Edits, syntax: &Syntax, declaration: &str) {
    syntax
        .headers(syntax.kernel().function_name())
        .for_each(|header| add_parameter(edits, header, declaration));
}

/// Adds a last argument that holds a number, and gives its position.
pub fn add_size_argument(
    launch: &mut Launch,
    edits: &mut Edits,
    syntax: &Syntax,
    name: &str,
    value: u64,
) -> Result<usize, Refusal> {
    add_kernel_parameter(edits, syntax, &format!("ulong {name}"));
    let qualifiers =
        Qualifiers { space: AddressSpace::Private, is_const: false, is_restrict: false, is_volatile: false };
    let parameter = Parameter { name: name.into(), type_name: "ulong".into(), qualifiers, access: None };
    let content = Content::Argument(Argument::ulong(value));
    let input = Input::new(
        parameter,
        DataType::built_in("ulong").expect("it is built in"),
        content,
        value.to_string(),
    );
    launch.inputs.push(Input { is_added: true, ..input });
    Ok(launch.inputs.len() - 1)
}
