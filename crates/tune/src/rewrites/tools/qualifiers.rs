//! Changes how a pointer is declared, along with all that carries it.

use super::helpers;
use crate::launch::Launch;
use crate::rewrites::Applied;
use model::qualifiers::{AddressSpace, Qualifiers};
use model::refusal::Refusal;
use model::tuning::Requirement;
use source::syntax::{Edits, Field, Flow, Node, NodeKind, Variable};
use std::ops::Range;

const RESTRICT: [&str; 3] = ["restrict", "__restrict", "__restrict__"];
const DEEPEST_TYPEDEF: usize = 32;

/// Gives one of the kernel's pointer parameters these qualifiers.
pub fn redeclare(mut launch: Launch, input: usize, to: Qualifiers) -> Applied {
    let name = launch.inputs[input].name().to_owned();
    let from = launch.inputs[input].parameter.qualifiers;
    if from == to {
        return Ok(launch);
    }
    let is_exclusive = from.space != to.space || from.is_volatile != to.is_volatile;
    if is_exclusive {
        launch = prepare(launch, &name)?;
    } else if from.is_const != to.is_const || from.is_restrict {
        launch = helpers::isolate_from_headers(launch, |syntax| {
            let carriers = Flow::of(syntax.table(&name)?).carriers.into_iter();
            Ok(carriers
                .filter(|carrier| carrier.specifier("const").is_none())
                .map(|carrier| carrier.declaration)
                .collect())
        })?;
        launch = write_out_typedefs(launch, &name)?;
    }
    let syntax = launch.syntax()?;
    let flow = Flow::of(syntax.table(&name)?);
    let mut edits = Edits::new(&syntax);
    for variable in with_prototypes(flow.root) {
        specify(&mut edits, variable, to);
        set_restrict(&mut edits, variable, to.is_restrict);
    }
    if is_exclusive || (to.is_const && !from.is_const) {
        respecify_carriers(&mut edits, &flow, to)?;
    }
    launch.inputs[input].parameter.qualifiers = to;
    Ok(launch.with_source(edits.apply()?))
}

/// Makes a table's carriers its own and spells out their qualifiers, so that its address space can change.
pub fn prepare(launch: Launch, name: &str) -> Applied {
    launch.syntax()?.require(Requirement::NoCaller)?;
    let launch = write_out_typedefs(
        helpers::isolate(launch, |syntax| Ok(Flow::of(syntax.table(name)?).calls))?,
        name,
    )?;
    let syntax = launch.syntax()?;
    let flow = Flow::of(syntax.table(name)?);
    flow.require_unmixed().and(flow.require_any_space())?;
    Ok(launch)
}

/// The kernel also gets its own copy of each helper that names an array at program scope.
pub fn prepare_array(launch: Launch, name: &str) -> Applied {
    let syntax = launch.syntax()?;
    syntax.require_movable(syntax.table(name)?.tokens_without_value())?;
    helpers::isolate(prepare(launch, name)?, |syntax| {
        Ok(helpers::calls_towards(syntax, &syntax.table(name)?.uses()))
    })
}

/// Has the kernel and its helpers read through the pointer `name`, which is passed down, in place of an array at program scope.
pub fn replace_array(
    edits: &mut Edits,
    array: Variable,
    name: &str,
    declaration: &str,
    to: Qualifiers,
) -> Result<(), Refusal> {
    let flow = Flow::of(array);
    let uses = read_uses(array);
    flow.require_read_only()?;
    uses.iter().for_each(|each| edits.replace(each.tokens(), name));
    helpers::pass_down(edits, array.declaration.syntax, &uses, declaration, name);
    respecify_carriers(edits, &flow, to)
}

/// A table's uses, but for those in `sizeof`, which have to keep their meaning.
pub fn read_uses(table: Variable) -> Vec<Node> {
    table
        .uses()
        .into_iter()
        .filter(|name| !name.ancestors().any(|outer| outer.kind() == NodeKind::SizeofExpression))
        .collect()
}

pub fn respecify_carriers(edits: &mut Edits, flow: &Flow, to: Qualifiers) -> Result<(), Refusal> {
    for &carrier in &flow.carriers {
        if Variable::declared_by(carrier.declaration).iter().any(|&other| !flow.passes_through(other)) {
            return Err(Refusal::SharedDeclaration(carrier.declaration.line()));
        }
        let to = Qualifiers { is_const: to.is_const || carrier.specifier("const").is_some(), ..to };
        let to = Qualifiers { is_volatile: to.is_volatile && carrier.specifier("volatile").is_some(), ..to };
        with_prototypes(carrier).into_iter().for_each(|variable| specify(edits, variable, to));
    }
    Ok(())
}

/// A parameter as each of its function's headers declares it. Any other variable is alone.
fn with_prototypes(variable: Variable) -> Vec<Variable> {
    let Some((index, function)) = variable.parameter_index().zip(variable.declaration.function()) else {
        return vec![variable];
    };
    let headers = function.syntax.headers(function.function_name());
    let declarations = headers.into_iter().filter_map(|header| header.parameter_list().children().nth(index));
    declarations
        .map(|declaration| Variable {
            declaration,
            declarator: declaration.field(Field::Declarator).unwrap_or(declaration),
        })
        .collect()
}

/// Replaces each typedef that hides a pointer or its qualifiers, in the declarations that carry a table.
pub fn write_out_typedefs(mut launch: Launch, name: &str) -> Applied {
    let hides = |variable: &Variable| {
        std::iter::successors(variable.typedef(), |typedef| typedef.typedef()).any(|typedef| {
            typedef.has_star()
                || typedef.space().is_some()
                || ["const", "volatile"].iter().any(|word| typedef.specifier(word).is_some())
        })
    };
    for _ in 0..DEEPEST_TYPEDEF {
        let syntax = launch.syntax()?;
        let flow = Flow::of(syntax.table(name)?);
        let Some(hidden) =
            flow.carriers.iter().chain([&flow.root]).flat_map(|each| with_prototypes(*each)).find(hides)
        else {
            break;
        };
        let Some((typedef, named)) = hidden.typedef().zip(hidden.declaration.field(Field::Type)) else {
            break;
        };
        let (Range { start, end }, own_name) =
            (typedef.declaration.tokens(), typedef.name_node().tokens().start);
        if own_name + 2 != end || Variable::declared_by(typedef.declaration).len() > 1 {
            return Err(Refusal::OpaqueTypedef(typedef.declaration.line()));
        }
        let mut edits = Edits::new(&syntax);
        edits.replace(named.tokens(), syntax.written(start + 1..own_name));
        launch = launch.with_source(edits.apply()?);
    }
    Ok(launch)
}

/// Sets the address space, `const` and `volatile` of what a pointer points to.
fn specify(edits: &mut Edits, variable: Variable, to: Qualifiers) {
    let syntax = variable.declaration.syntax;
    let space = <&str>::from(to.space);
    let first = variable.specifiers().start;
    let written = variable.space();
    let wants_const = to.is_const && to.space != AddressSpace::Constant;
    let added = if wants_const && variable.specifier("const").is_none() { " const" } else { "" };
    match written {
        // Without an address space, a pointer is generic or has it from its typedef.
        None if to.space == AddressSpace::Global && added.is_empty() => {}
        None if to.space == AddressSpace::Global => edits.insert_before(first, "const "),
        None => edits.insert_before(first, format!("__{space}{added} ")),
        Some((old, _)) if old == to.space && added.is_empty() => {}
        Some((old, token)) if old == to.space => edits.insert_after(token, added),
        Some((old, token)) => {
            edits.replace(token..token + 1, syntax.word(token).replace(<&str>::from(old), space) + added)
        }
    }
    let stays_constant =
        written.is_some_and(|(old, _)| old == AddressSpace::Constant) && to.space == AddressSpace::Constant;
    for (word, is_wanted) in [("const", wants_const || stays_constant), ("volatile", to.is_volatile)] {
        variable
            .specifier(word)
            .into_iter()
            .filter(|_| !is_wanted)
            .for_each(|token| edits.remove(token..token + 1));
    }
}

fn set_restrict(edits: &mut Edits, variable: Variable, is_wanted: bool) {
    let syntax = variable.declaration.syntax;
    let name = variable.name_node();
    let written = variable.declarator.tokens().find(|&token| RESTRICT.contains(&syntax.word(token)));
    match (written, variable.dimensions().first().filter(|_| !variable.has_star())) {
        (Some(token), _) if !is_wanted => edits.remove(token..token + 1),
        (None, Some(brackets)) if is_wanted => {
            let pointer = format!("*restrict {}", name.word());
            edits.replace(
                brackets.tokens(),
                if variable.dimensions().len() > 1 { format!("({pointer})") } else { pointer },
            );
        }
        (None, None) if is_wanted && name.kind() == NodeKind::Identifier => {
            edits.insert_before(name.tokens().start, "restrict ")
        }
        _ => {}
    }
}
