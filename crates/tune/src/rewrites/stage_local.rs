//! Has each work-group copy a small table to `__local` memory, and read it from there.
//!
//! The copy has a fixed size. Where an argument's size may follow integer arguments, as a filter's weights follow its
//! radius, it is staged only while those have today's values.

use super::tools::code::{self, BARRIER};
use super::tools::elements::{self, Elements};
use super::tools::qualifiers::{self, read_uses};
use super::tools::{group, helpers};
use super::{Applied, Offers, Problem, Promise, Rewrite, Role, specialize};
use crate::launch::{Launch, Original, Table};
use base::units::Bytes;
use itertools::{Itertools, chain};
use model::path::LOCAL;
use model::qualifiers::{AddressSpace, Qualifiers};
use model::refusal::Refusal;
use model::tuning::Requirement::NoCaller;
use source::syntax::{Edits, Field, Flow, Node, NodeKind, Syntax, Variable};
use std::collections::{HashMap, HashSet};

pub const REWRITE: Rewrite = Rewrite {
    name: "stage-local",
    is_drop_in: true,
    role: Role::Plain,
    cures: &[Problem::Repeated, Problem::Strided, Problem::OneAddress],
    requires: &[NoCaller],
    why: "It is cheaper to read than a cache, above all when work-items want different entries, and no store to a buffer can change it.",
};

/// The least `__local` memory that OpenCL promises.
const LARGEST: Bytes = Bytes::kib(32);
const STAGED: Qualifiers =
    Qualifiers { space: AddressSpace::Local, is_const: true, is_restrict: false, is_volatile: false };

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    let launch = &original.launch;
    let syntax = original.syntax()?;
    let largest = LARGEST.min(original.device.local_bytes);
    if launch.local_arrays.is_none() {
        return Err(Refusal::UnknownLocalSize);
    }
    for (index, input) in launch.read_only_buffers() {
        if !launch.is_shared(index) && input.bytes() <= largest {
            offer_argument(launch, syntax, index, offers)?;
        }
    }
    let arrays: HashMap<&str, Variable> =
        syntax.constant_arrays().into_iter().map(|array| (array.name(), array)).collect();
    let has_sized_locals =
        syntax.local_variables().iter().any(|each| syntax.follows_options(each.declaration.tokens()));
    for table in original.tables.iter().filter(|table| table.content.is_some() && table.bytes <= largest) {
        let own = table.clone();
        let step =
            offers.add(format!("stage {} in `__local`", table.name), move |launch| stage_array(launch, &own));
        step.on_table(&table.name).label(LOCAL.name);
        if has_sized_locals
            || arrays
                .get(&*table.name)
                .is_some_and(|array| syntax.follows_options(array.declaration.tokens()))
        {
            step.promise(Promise::LocalRoom(table.name.clone()));
        }
    }
    Ok(())
}

fn offer_argument(
    launch: &Launch,
    syntax: &Syntax,
    index: usize,
    offers: &mut Offers,
) -> Result<(), Refusal> {
    let input = &launch.inputs[index];
    let name = input.name();
    let flow = Flow::of(syntax.table(name)?);
    let makers = index_makers(&flow);
    // A buffer with a part for each work-item grows with the launch, and is no table. Nor is it known how far a macro lets
    // the kernel read.
    let grows = |node: &Node| {
        matches!(node.callee(), Some("get_global_id" | "get_group_id" | "get_global_size" | "get_num_groups"))
    };
    if makers.iter().any(|node| grows(node) || syntax.is_unknown(*node)) {
        return Ok(());
    }
    let named: HashSet<Variable> = makers.into_iter().filter_map(Node::variable).collect();
    let parameters = syntax.kernel().parameters();
    let is_size = |&at: &usize| launch.inputs[at].integer().is_some() && named.contains(&parameters[at]);
    let sizes: Vec<usize> = (0..parameters.len()).filter(is_size).collect();
    if let Err(reason) = flow.require_any_space() {
        offers.cannot(format!("staging `{name}`"), reason);
        return Ok(());
    } else if let Some(test) = flow.tested {
        offers.cannot(format!("staging `{name}`"), Refusal::MayBeNull(test.line()));
        return Ok(());
    } else if sizes.iter().chain([&index]).any(|&at| launch.inputs[at].varies) {
        offers.cannot(format!("staging `{name}`"), Refusal::Varies);
        return Ok(());
    }
    let when = if sizes.is_empty() {
        String::new()
    } else {
        format!(" when {}", specialize::values_in_words(launch, &sizes))
    };
    let own = sizes.clone();
    let step = offers
        .add(format!("stage {name} in `__local`{when}"), move |launch| stage_argument(launch, index, &own));
    let value = |&at: &usize| Some((launch.inputs[at].name().to_owned(), launch.inputs[at].integer()?));
    let when = sizes.iter().filter_map(value).collect();
    step.promise(Promise::Length {
        buffer: name.into(),
        elements: input.elements(),
        bytes: input.bytes(),
        when,
    });
    let mut sized = syntax.local_variables().into_iter().chain([flow.root]);
    if sized.any(|each| syntax.follows_options(each.declaration.tokens())) {
        step.promise(Promise::LocalRoom(name.into()));
    }
    step.on_table(name).label(LOCAL.name).promise_no_alias().fixed_inputs = sizes;
    Ok(())
}

/// The expressions that decide how far into a table the kernel reads. Data and masks end the search.
fn index_makers<'a>(flow: &Flow<'a>) -> HashSet<Node<'a>> {
    let mut pending = flow.reads.clone();
    let mut found = HashSet::new();
    let mut seen = HashSet::from([flow.root]);
    pending.extend(flow.root.changes());
    while let Some(node) = pending.pop() {
        let is_data = matches!(node.kind(), NodeKind::SubscriptExpression | NodeKind::PointerExpression)
            && node.operator() != "&";
        let is_ours = || node.descendants().filter_map(Node::variable).any(|each| flow.passes_through(each));
        let is_masked =
            node.operands("&").or(node.operands("%")).is_some_and(|[_, limit]| limit.constant().is_some());
        if is_masked || (is_data && !is_ours()) || !found.insert(node) {
            continue;
        }
        pending.extend(node.children());
        pending
            .extend(node.callee().into_iter().flat_map(|name| node.syntax.definitions(name)).map(Node::body));
        if let Some(variable) = node.variable().filter(|variable| seen.insert(*variable)) {
            let changes = variable.changes();
            let loops = changes
                .iter()
                .flat_map(|change| change.ancestors())
                .filter(|outer| outer.is_loop() && !outer.body().contains(variable.declaration));
            pending.extend(
                loops
                    .filter_map(|each| each.field(Field::Condition))
                    .chain(variable.sources())
                    .chain(changes.iter().copied()),
            );
        }
    }
    found
}

fn stage_argument(mut launch: Launch, input: usize, sizes: &[usize]) -> Applied {
    let table = launch.inputs[input].clone();
    let name = table.name();
    let count = table.elements().to_string();
    if table.parameter.qualifiers.is_volatile {
        return Err(Refusal::Volatile);
    }
    launch.local_arrays.iter_mut().for_each(|arrays| arrays.push((name.into(), table.bytes())));
    let launch = qualifiers::write_out_typedefs(launch, name)?;
    let launch = if sizes.is_empty() { launch } else { elements::isolate(launch, name)? };
    let syntax = launch.syntax()?;
    let variable = syntax.table(name)?;
    let staged = syntax.fresh_name(&format!("{name}_local"));
    let mut edits = Edits::new(&syntax);
    if variable.levels() != 1 || variable.type_name() == "void" {
        return Err(Refusal::MixedElements);
    } else if let Some(change) = variable.changes().first() {
        return Err(Refusal::PointerMoved(change.line()));
    }
    let dimensions = launch.global.0.len();
    if !sizes.is_empty() {
        let has_copy = syntax.fresh_name(&format!("{name}_is_staged"));
        let mut lines =
            vec![format!("const bool {has_copy} = {};", specialize::tests(&launch, sizes).join(" && "))];
        // A launch that never reads the table may pass null for it.
        lines.extend(copy(
            &syntax,
            variable,
            &staged,
            &count,
            dimensions,
            Some(format!("{has_copy} && {name}")),
        ));
        code::prepend(&mut edits, &syntax, &lines);
        choose_at_each_read(&mut edits, variable, &staged, &has_copy)?;
        return Ok(launch.with_source(edits.apply()?));
    }
    read_uses(variable).into_iter().for_each(|name| edits.replace(name.tokens(), &staged));
    code::prepend(
        &mut edits,
        &syntax,
        &copy(&syntax, variable, &staged, &count, dimensions, Some(name.into())),
    );

    let launch = qualifiers::prepare(launch.with_source(edits.apply()?), &staged)?;
    let syntax = launch.syntax()?;
    let mut edits = Edits::new(&syntax);
    qualifiers::respecify_carriers(&mut edits, &Flow::of(syntax.table(&staged)?), STAGED)?;
    Ok(launch.with_source(edits.apply()?))
}

/// Has each read take the copy if there is one. Where the sizes are built in, the compiler drops the test.
fn choose_at_each_read(
    edits: &mut Edits,
    table: Variable,
    staged: &str,
    has_copy: &str,
) -> Result<(), Refusal> {
    let syntax = table.declaration.syntax;
    let elements = Elements::of(table)?;
    for (element, start) in elements.all.iter().zip(elements.start_names(edits)?) {
        let pointer = match elements.is_direct(element) {
            true => staged.into(),
            false => format!("({staged} + ({} - {start}))", element.pointer.as_operand()),
        };
        let read = element.object.filter(|_| element.access.callee().is_none()).unwrap_or(element.access);
        let from_copy = syntax.written_with(read.tokens(), &[(element.pointer.tokens(), pointer)]);
        edits.enclose(read.tokens(), format!("({has_copy} ? {from_copy} : "), ")");
    }
    let reads = elements.all.iter().map(|element| element.access).collect_vec();
    let declaration = format!("__local const {} *{staged}, bool {has_copy}", table.type_name());
    helpers::pass_down(edits, syntax, &reads, &declaration, &format!("{staged}, {has_copy}"));
    Ok(())
}

fn stage_array(mut launch: Launch, Table { name, bytes, .. }: &Table) -> Applied {
    launch.local_arrays.iter_mut().for_each(|arrays| arrays.push((name.clone(), *bytes)));
    let launch = qualifiers::prepare_array(launch, name)?;
    let syntax = launch.syntax()?;
    let table = syntax.table(name)?;
    let staged = syntax.fresh_name(&format!("{name}_local"));
    let mut edits = Edits::new(&syntax);
    let pointer = match table.row_brackets().as_str() {
        "" => format!("*{staged}"),
        brackets => format!("(*{staged}){brackets}"),
    };
    qualifiers::replace_array(
        &mut edits,
        table,
        &staged,
        &format!("__local {} {pointer}", table.type_name()),
        STAGED,
    )?;
    let size = table.dimensions().first().and_then(|brackets| brackets.field(Field::Size)).map(Node::written);
    let literal = size.filter(|size| size.parse::<u32>().is_ok());
    let rows = literal.unwrap_or_else(|| format!("sizeof({name}) / sizeof({name}[0])"));
    code::prepend(&mut edits, &syntax, &copy(&syntax, table, &staged, &rows, launch.global.0.len(), None));
    Ok(launch.with_source(edits.apply()?))
}

/// Declares the copy and fills it. The work-items of a group take turns, whatever its size and shape. `count` is of
/// an argument's elements, or of an array's rows.
fn copy(
    syntax: &Syntax,
    table: Variable,
    staged: &str,
    count: &str,
    dimensions: usize,
    condition: Option<String>,
) -> Vec<String> {
    // A cast may read it in wider pieces.
    let is_cast = Flow::of(table).carriers.iter().any(|carrier| carrier.is_cast());
    let alignment = if is_cast { " __attribute__((aligned(128)))" } else { "" };
    let declaration =
        format!("__local {} {staged}[{count}]{}{alignment};", table.type_name(), table.row_brackets());
    let name = table.name();
    let element = table.type_name();
    let at = syntax.fresh_name("entry");
    let (count, statement) = match table.dimensions().len() > 1 {
        true => (
            format!("sizeof({name}) / sizeof({element})"),
            format!("((__local {element} *){staged})[{at}] = ((__constant {element} *){name})[{at}];"),
        ),
        false => (count.to_string(), format!("{staged}[{at}] = {name}[{at}];")),
    };
    let start = format!("for (uint {at} = {};", group::lane(dimensions));
    let rest = format!("{at} < {count}; {at} += {})", group::size(dimensions));
    let filling = match dimensions {
        1 => code::under(format!("{start} {rest}"), [statement]),
        _ => chain([start], code::under(format!("     {rest}"), [statement])).collect(),
    };
    let filling =
        condition.map_or(filling.clone(), |condition| code::under(format!("if ({condition})"), filling));
    chain!([declaration], filling, [BARRIER.into()]).collect()
}
