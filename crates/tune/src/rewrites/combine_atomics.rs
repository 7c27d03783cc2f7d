//! Has a work-group combine its atomic updates of a buffer first, and make each in global memory only once.
//!
//! The copy in `__local` memory has a fixed size. An update past it goes to the buffer as before, and only elements that
//! changed are added back, so any size of buffer is right.

use super::tools::code::{self, BARRIER};
use super::tools::combine::{Combine, atomic_operation};
use super::tools::elements::{Element, Elements};
use super::tools::{group, helpers};
use super::{Applied, Offers, Problem, Rewrite, Role};
use crate::launch::{Launch, Original};
use base::units::Bytes;
use itertools::{Itertools, chain};
use model::refusal::Refusal;
use model::tuning::Requirement::{NoCaller, SteadyNames};
use source::syntax::{Edits, Flow, Node, NodeKind, Polynomial, Prover, Syntax, Variable};

pub const REWRITE: Rewrite = Rewrite {
    name: "combine-atomics",
    is_drop_in: true,
    role: Role::Cure,
    cures: &[Problem::HotAtomic],
    requires: &[NoCaller, SteadyNames],
    why: "Atomics on one element of global memory take turns across the whole device. In `__local` memory, only a group's own do.",
};

const LARGEST: Bytes = Bytes::kib(16);
/// Work-items of a larger group add their floats to the buffer themselves.
const FLOAT_PARTS: u64 = 256;

/// A call of an atomic function, or of a helper that adds a float by compare-and-swap.
struct Update<'a> {
    element: Element<'a>,
    combine: Combine,
    statement: Node<'a>,
}

impl<'a> Update<'a> {
    fn of(element: Element<'a>) -> Result<Self, Refusal> {
        let call = element.access;
        let is_part = call.arguments().first().is_some_and(|address| {
            address.uncast().target().is_some_and(|target| Some(target) != element.object)
        });
        let combine = if call.is_float_add() { Some(Combine::Add) } else { Combine::of_atomic(call) };
        let combine = combine.filter(|_| !is_part).ok_or_else(|| Refusal::OtherAccess(call.line()))?;
        let statement = call.parent().filter(|outer| outer.kind() == NodeKind::ExpressionStatement);
        let statement = statement.ok_or_else(|| Refusal::AtomicResultUsed(call.line()))?;
        Ok(Self { element, combine, statement })
    }

    fn call(&self) -> Node<'a> {
        self.element.access
    }

    /// OpenCL 2.0's functions take an order and a scope too, and only its own atomic types.
    fn is_explicit(&self) -> bool {
        self.call().built_in().is_some_and(|name| name.ends_with("_explicit"))
    }

    /// The function that combines a whole value as this update does, in a plain variable.
    fn function(&self) -> String {
        match self.call().built_in().and_then(|name| name.split_once('_')) {
            Some((family, _)) => format!("{family}_{}", self.combine),
            None => self.call().word().into(),
        }
    }

    /// The statement that combines a group's value into an element of the buffer.
    fn flush(&self, element: &str, value: &str) -> String {
        match self.is_explicit() {
            true => {
                let order = self.call().arguments().into_iter().skip(2).map(Node::written).join(", ");
                format!("atomic_fetch_{}_explicit(&{element}, {value}, {order});", self.combine)
            }
            false => format!("{}(&{element}, {value});", self.function()),
        }
    }
}

/// The type of a buffer's elements, without `atomic_`.
fn plain_type(buffer: Variable) -> String {
    buffer.type_name().trim_start_matches("atomic_").into()
}

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    let syntax = original.syntax()?;
    for (index, input) in original.launch.buffers().filter(|(_, input)| input.may_be_written) {
        let name = input.name();
        let buffer = syntax.table(name)?;
        if !Flow::of(buffer).writes.iter().any(|write| write.is_atomic()) {
            continue;
        }
        match updates(buffer) {
            _ if original.launch.is_shared(index) => {
                offers.cannot(format!("combining the atomics on `{name}`"), Refusal::SharedBuffer);
            }
            Err(why) => offers.cannot(format!("combining the atomics on `{name}`"), why),
            Ok((_, updates)) => {
                let words = format!("combine each work-group's atomics on {name} first");
                let step = offers
                    .add(words, move |launch| apply(launch, index))
                    .on_variable(name)
                    .promise_no_alias();
                step.promises.extend(updates[0].combine.promise(buffer));
            }
        }
    }
    Ok(())
}

fn updates(buffer: Variable<'_>) -> Result<(Elements<'_>, Vec<Update<'_>>), Refusal> {
    let elements = Elements::in_flow(Flow::up_to(buffer, |call| call.is_float_add()))?;
    let all: Vec<_> = elements.all.iter().copied().map(Update::of).try_collect()?;
    let scope =
        |update: &Update| update.call().arguments().into_iter().skip(2).map(Node::written).collect_vec();
    let is_word = buffer.element_number().is_some_and(|number| number.is_integer() && number.bytes() == 4);
    if let Some(explicit) = all.iter().find(|update| update.is_explicit())
        && !(is_word && all.iter().map(scope).all_equal())
    {
        return Err(Refusal::OtherAccess(explicit.call().line()));
    }
    for update in all.iter().filter(|update| update.call().built_in().is_some()) {
        update.call().syntax.require_free_name(&update.function())?;
    }
    Ok((elements, all))
}

fn apply(launch: Launch, input: usize) -> Applied {
    let name = launch.inputs[input].name().to_owned();
    let mut launch = helpers::isolate(launch, |syntax| {
        Ok(Flow::up_to(syntax.table(&name)?, |call| call.is_float_add()).calls)
    })?;
    let syntax = launch.syntax()?;
    let (elements, updates) = updates(syntax.table(&name)?)?;
    elements.flow.require_unmixed()?;
    let [lane, lanes] = ["lane", "lanes"].map(|name| syntax.fresh_name(name));
    let mut group = Group {
        syntax: &syntax,
        edits: Edits::new(&syntax),
        lane,
        lanes,
        first: Vec::new(),
        last: Vec::new(),
    };
    let uniform_offset = |update: &Update<'_>| {
        let offset = elements.offset(&update.element).ok().filter(Polynomial::is_of_macros)?;
        let is_plain = !update.call().arguments()[0].has_effect();
        (is_plain && update.call().function() == Some(syntax.kernel()))
            .then(|| offset.without_names().written())
    };
    match updates.iter().map(uniform_offset).collect::<Option<Vec<_>>>() {
        Some(offsets) => {
            for offset in offsets.iter().unique() {
                let own =
                    updates.iter().zip(&offsets).filter(|(_, own)| *own == offset).map(|(update, _)| update);
                group.in_register(&mut launch, elements.flow.root, offset, &own.collect_vec())?;
            }
        }
        None => {
            let count = launch.inputs[input].elements();
            group.in_copy(&mut launch, &elements, &updates, count)?;
        }
    }
    let Group { mut edits, lane, lanes, first, last, .. } = group;
    let places = [
        format!("const uint {lane} = {};", group::lane(3)),
        format!("const uint {lanes} = {};", group::size(3)),
    ];
    code::prepend(&mut edits, &syntax, &[&places[..], &first].concat());
    // Every work-item has to get to the barriers at the end.
    let end = syntax.fresh_name("combine");
    let returns =
        syntax.kernel().descendants().filter(|node| node.kind() == NodeKind::ReturnStatement).collect_vec();
    returns.iter().for_each(|exit| code::replace_return(&mut edits, *exit, &format!("goto {end}")));
    code::append(&mut edits, &syntax, &chain(returns.first().map(|_| format!("{end}:")), last).collect_vec());
    code::remove_unused(launch.with_source(edits.apply()?), &syntax)
}

struct Group<'a> {
    syntax: &'a Syntax,
    edits: Edits<'a>,
    lane: String,
    lanes: String,
    /// These statements go at the start of the kernel, and the next at its end.
    first: Vec<String>,
    last: Vec<String>,
}

fn one_kind<'u, 'a: 'u>(updates: impl IntoIterator<Item = &'u Update<'a>>) -> Result<Combine, Refusal> {
    let mut kinds = updates.into_iter().map(|update| update.combine);
    kinds.all_equal_value().map_err(|_| Refusal::MixedAtomics)
}

impl<'a> Group<'a> {
    /// Combines the updates of one element whose index is uniform.
    fn in_register(
        &mut self,
        launch: &mut Launch,
        buffer: Variable<'a>,
        offset: &str,
        updates: &[&Update<'a>],
    ) -> Result<(), Refusal> {
        let Self { syntax, lane, lanes, .. } = self;
        let combine = one_kind(updates.iter().copied())?;
        let neutral = combine.neutral(buffer)?;
        let stem = match offset {
            "0" => buffer.name().into(),
            _ => format!(
                "{}_{}",
                buffer.name(),
                offset.replace(|c: char| !c.is_alphanumeric(), "_").to_lowercase()
            ),
        };
        let [own, shared] = ["own", "local"].map(|word| syntax.fresh_name(&format!("{stem}_{word}")));
        for update in updates {
            // The call converts each value before it combines it.
            let converts_alike = |value: Node| {
                let numbers = value.number().zip(buffer.element_number());
                numbers.is_some_and(|(own, to)| own == to || (!to.is_float() && combine.survives(own, to)))
            };
            let value =
                update.call().arguments().get(1).map_or("1".into(), |&value| match converts_alike(value) {
                    true => value.written(),
                    false => format!("({}){}", plain_type(buffer), value.as_operand()),
                });
            let is_subtracted = matches!(atomic_operation(update.call()), Some("sub" | "dec"));
            let combined = |value: &str| {
                if is_subtracted { format!("{own} -= {value};") } else { combine.statement(&own, value) }
            };
            // The source may have a macro for `min` or `max`, which works its arguments out twice.
            let text = if update.call().arguments().into_iter().any(Node::has_effect) {
                let once = syntax.fresh_name("value");
                format!("{{ const {} {once} = {value}; {} }}", plain_type(buffer), combined(&once))
            } else {
                combined(&value)
            };
            self.edits.replace(update.statement.tokens(), text);
        }
        let function = updates[0].function();
        let element = plain_type(buffer);
        let flush = |value: &str| updates[0].flush(&format!("{}[{offset}]", buffer.name()), value);
        self.first.push(format!("{element} {own} = {neutral};"));
        if updates[0].call().is_atomic() {
            self.first.push(format!("__local {element} {shared};"));
            self.first.extend(code::under(format!("if ({lane} == 0)"), [format!("{shared} = {neutral};")]));
            self.first.push(BARRIER.into());
            self.last.extend([format!("{function}(&{shared}, {own});"), BARRIER.into()]);
            self.last
                .extend(code::under(format!("if ({lane} == 0 && {shared} != {neutral})"), [flush(&shared)]));
            group::reserve(launch, &shared, buffer, 1);
        } else {
            self.first.push(format!("__local {element} {shared}[{FLOAT_PARTS}];"));
            self.last.extend(code::under(
                format!("if ({lane} < {FLOAT_PARTS})"),
                [format!("{shared}[{lane}] = {own};")],
            ));
            self.last.extend(code::under(format!("else if ({own} != 0)"), [flush(&own)]));
            self.last.extend(group::halving(
                syntax,
                lane,
                [FLOAT_PARTS, 1],
                Some(lanes),
                &[(&shared, combine)],
            ));
            // A compiler may have every work-item load the sum.
            self.last.push(BARRIER.into());
            self.last.extend(code::under(
                format!("if ({lane} == 0 && {shared}[0] != 0)"),
                [flush(&format!("{shared}[0]"))],
            ));
            group::reserve(launch, &shared, buffer, FLOAT_PARTS);
        }
        Ok(())
    }

    /// Combines updates of elements that are chosen at run time, among the `length` that the buffer has now.
    fn in_copy(
        &mut self,
        launch: &mut Launch,
        elements: &Elements<'a>,
        updates: &[Update<'a>],
        length: u64,
    ) -> Result<(), Refusal> {
        let Self { syntax, lane, lanes, edits, .. } = self;
        let buffer = elements.flow.root;
        let name = buffer.name();
        let combine = one_kind(updates)?;
        let neutral = combine.neutral(buffer)?;
        let copy = syntax.fresh_name(&format!("{name}_local"));
        let entry = syntax.fresh_name("entry");
        let count =
            length.min(LARGEST.0 / launch.inputs[buffer.parameter_index().unwrap_or(0)].element.bytes as u64);
        let local_twin =
            updates.iter().map(Update::call).filter(|call| !call.is_atomic()).map(Node::word).unique();
        let local_twin = local_twin.at_most_one().map_err(|_| Refusal::SeveralHelpers)?;
        let local_twin = local_twin.map(|helper| twin_for_local(edits, syntax, helper)).transpose()?;
        for (update, start) in updates.iter().zip(elements.start_names(edits)?) {
            let Element { pointer, index, .. } = update.element;
            let call = update.call();
            let address = call.arguments()[0];
            let function = local_twin.clone().filter(|_| !call.is_atomic()).unwrap_or(call.word().into());
            let on = |function: &str, array: &str| {
                let changes = [
                    (call.tokens().start..call.tokens().start + 1, function.into()),
                    (address.tokens(), format!("&{array}[{entry}]")),
                ];
                syntax.written_with(update.statement.tokens(), &changes)
            };
            let sum = address.uncast().operands("+").filter(|[first, _]| first.variable() == Some(buffer));
            let index =
                index.filter(|_| elements.is_direct(&update.element)).or(sum.map(|[_, offset]| offset));
            let is_within = |index: Node<'a>| {
                Prover::at(call, &|_| false)
                    .within(&Polynomial::of(index), &Polynomial::number(count as i64))
                    .is_some()
            };
            if call.is_atomic()
                && !update.is_explicit()
                && address.uncast() == address
                && index.is_some_and(is_within)
            {
                edits.replace(sum.map_or(pointer, |[first, _]| first).tokens(), &copy);
                continue;
            }
            let place =
                index.map_or_else(|| format!("{} - {start}", address.uncast().as_operand()), Node::written);
            let in_copy = match atomic_operation(call).filter(|_| update.is_explicit()) {
                Some(operation) => {
                    format!("atomic_{operation}(&{copy}[{entry}], {});", call.arguments()[1].written())
                }
                None => on(&function, &copy),
            };
            let lines = chain!(
                [format!("const size_t {entry} = {place};")],
                code::under(format!("if ({entry} < {count})"), [in_copy]),
                code::under("else", [on(call.word(), &start)]),
            );
            let block = update.statement.parent().filter(|outer| outer.kind() == NodeKind::CompoundStatement);
            let is_beside = |other: &&Update| block.is_some() && other.statement.parent() == block;
            let needs_scope = updates.iter().filter(is_beside).count() > 1;
            code::replace(
                edits,
                update.statement,
                if needs_scope { code::block("", lines) } else { lines.collect() },
            );
        }
        let element = plain_type(buffer);
        helpers::pass_down(
            edits,
            syntax,
            &updates.iter().map(Update::call).collect_vec(),
            &format!("__local {element} *{copy}"),
            &copy,
        );
        let each_entry = format!("for (uint {entry} = {lane}; {entry} < {count}; {entry} += {lanes})");
        let flush = updates[0].flush(&format!("{name}[{entry}]"), &format!("{copy}[{entry}]"));
        self.first.push(format!("__local {element} {copy}[{count}];"));
        self.first.extend(code::under(&each_entry, [format!("{copy}[{entry}] = {neutral};")]));
        self.first.push(BARRIER.into());
        self.last.push(BARRIER.into());
        self.last.extend(code::under(
            each_entry,
            code::under(format!("if ({copy}[{entry}] != {neutral})"), [flush]),
        ));
        group::reserve(launch, &copy, buffer, count);
        Ok(())
    }
}

/// Adds a copy of a helper that takes a `__local` pointer, and gives its name.
fn twin_for_local(edits: &mut Edits, syntax: &Syntax, helper: &str) -> Result<String, Refusal> {
    let definition = syntax.definitions(helper)[0];
    let twin = syntax.fresh_name(&format!("{helper}_local"));
    let change = |token| match syntax.word(token) {
        word @ ("global" | "__global") => Some((token..token + 1, word.replace("global", "local"))),
        word => (word == helper).then(|| (token..token + 1, twin.clone())),
    };
    let whole = definition.tokens_with_attributes();
    let text = syntax.written_with(whole.clone(), &whole.filter_map(change).collect_vec());
    let callers = syntax.calls_to(helper).filter(|call| call.is_reachable()).filter_map(Node::function);
    let first =
        callers.map(|caller| caller.tokens_with_attributes().start).min().ok_or(Refusal::HelperNotCalled)?;
    edits.insert_before(first, format!("{text}\n\n"));
    Ok(twin)
}
