//! Moves a private array that is indexed at run time to `__local` memory, where the work-items' elements alternate.

use super::tools::elements::Elements;
use super::tools::{code, group, helpers, qualifiers};
use super::{Applied, Offers, Problem, Promise, Rewrite, Role};
use crate::launch::{Launch, Original};
use itertools::Itertools;
use model::qualifiers::{AddressSpace, Qualifiers};
use model::refusal::Refusal;
use model::tuning::Requirement::NoCaller;
use source::syntax::{Edits, Field, Flow, Node, NodeKind, Polynomial, Syntax, Variable};

pub const REWRITE: Rewrite = Rewrite {
    name: "scratch-to-local",
    is_drop_in: true,
    role: Role::Cure,
    cures: &[Problem::Scratch],
    requires: &[NoCaller],
    why: "Registers cannot be indexed, so such an array lies in global memory. In `__local` memory, each work-item has a bank.",
};

const MOVED: Qualifiers =
    Qualifiers { space: AddressSpace::Local, is_const: false, is_restrict: false, is_volatile: false };

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    let syntax = original.syntax()?;
    for array in crate::registers::arrays_in_scratch(syntax) {
        let name = array.name().to_owned();
        let step =
            offers.add(format!("move {name} to `__local`, interleaved"), move |launch| apply(launch, &name));
        step.on_variable(array.name()).label(format!("{} in __local", array.name()));
        if syntax.follows_options(array.declaration.tokens()) {
            step.promise(Promise::LocalRoom(array.name().into()));
        }
    }
    Ok(())
}

fn find<'a>(syntax: &'a Syntax, name: &str) -> Result<Variable<'a>, Refusal> {
    let arrays = Variable::declared_among(syntax.kernel_nodes())
        .filter(|each| each.name() == name && each.declared_type().is_array());
    arrays.exactly_one().map_err(|_| Refusal::SeveralArrays)
}

fn apply(launch: Launch, name: &str) -> Applied {
    let mut launch = helpers::isolate(launch, |syntax| {
        let array = find(syntax, name)?;
        Ok([Flow::of(array).calls, helpers::calls_towards(syntax, &[array.declaration])].concat())
    })?;
    let syntax = launch.syntax()?;
    let array = find(&syntax, name)?;
    let elements = Elements::of(array)?;
    elements.flow.require_unmixed()?;
    elements.require_single()?;
    syntax.require_movable(array.tokens_without_value())?;
    if array.declaration.is(Field::Initializer) {
        return Err(Refusal::NoPlainRow);
    } else if let Some(entry) = array.entry_past_declaration() {
        return Err(Refusal::MayBeSkipped(entry.line()));
    }
    let size = match array.dimensions()[..] {
        [only] if !elements.flow.is_measured && !array.has_star() && array.is_private() => {
            only.field(Field::Size).map(|size| Polynomial::of(size).without_names())
        }
        _ => None,
    };
    let size = size.filter(Polynomial::is_of_macros).ok_or(Refusal::NoPlainRow)?;
    let shape = launch.local.clone().ok_or(Refusal::NoGroupSize)?;
    let mut edits = Edits::new(&syntax);
    let lanes = match required_sizes(&syntax) {
        Some(sizes) => sizes,
        None => {
            let sizes = shape.0.iter().copied().pad_using(3, |_| 1).join(", ");
            let attribute = format!("__attribute__((reqd_work_group_size({sizes})))\n");
            edits.insert_before(syntax.kernel().tokens_with_attributes().start, attribute);
            shape.work_items().to_string()
        }
    };
    for element in &elements.all {
        let index = element.index.filter(|_| elements.is_direct(element));
        let index = index.ok_or_else(|| Refusal::InnerPointerMoved(element.access.line()))?;
        let [open, close] = if index.as_operand() == index.written() { ["", ""] } else { ["(", ")"] };
        edits.enclose(index.tokens(), open, format!("{close} * {lanes}"));
    }
    qualifiers::respecify_carriers(&mut edits, &elements.flow, MOVED)?;

    let element = array.type_name();
    let all = syntax.fresh_name(&format!("{name}_local"));
    let mut lines = vec![format!("__local {element} *{name} = {all} + {};", group::lane(shape.0.len()))];
    if let Some(values) = array.initializer() {
        if values.kind() != NodeKind::InitializerList
            || !values.children().all(Node::is_zero)
            || array.element_number().is_none()
        {
            return Err(Refusal::NotZeroed);
        }
        let entry = syntax.fresh_name("entry");
        let head = format!("for (uint {entry} = 0; {entry} < {}; {entry}++)", size.written());
        lines.extend(code::under(head, [format!("{name}[{entry} * {lanes}] = 0;")]));
    }
    if Variable::declared_by(array.declaration).len() == 1 {
        code::replace(&mut edits, array.declaration, lines);
    } else {
        code::remove_variable(&mut edits, array);
        code::surround(&mut edits, array.declaration, &lines, &[]);
    }
    helpers::pass_down(&mut edits, &syntax, &[array.declaration], &format!("__local {element} *{all}"), &all);
    code::prepend(
        &mut edits,
        &syntax,
        &[format!("__local {element} {all}[{} * {lanes}];", size.as_operand())],
    );
    let count = launch.value_of(&size).map_or(1, i64::unsigned_abs).saturating_mul(shape.work_items());
    group::reserve(&mut launch, &all, array, count);
    Ok(launch.with_source(edits.apply()?))
}

/// The work-items of a group, if the kernel's attribute gives them, as the author writes them.
fn required_sizes(syntax: &Syntax) -> Option<String> {
    let mut tokens = syntax.headers(syntax.kernel().function_name()).flat_map(Node::tokens_with_attributes);
    let open = tokens.find(|&token| syntax.word(token).contains("reqd_work_group_size"))? + 1;
    let end = source::preprocess::lexer::after_parentheses(&syntax.text.tokens, open)?;
    let sizes = syntax.written(open + 1..end - 1);
    let sizes = sizes.split(',').map(str::trim).filter(|size| *size != "1").collect_vec();
    let is_name = |size: &str| size.chars().all(|c| c.is_alphanumeric() || c == '_');
    let mut operands =
        sizes.iter().map(|&size| if is_name(size) { size.into() } else { format!("({size})") });
    Some(if sizes.is_empty() { "1".into() } else { operands.join(" * ") })
}
