//! Rounds a global size up, behind a test that ends the work-items that this adds.

use super::{code, helpers};
use crate::launch::Launch;
use crate::rewrites::Applied;
use model::refusal::Refusal;
use model::tuning::Requirement;
use source::syntax::{Edits, Node, Syntax};

/// More idle work-items than this share would hide any gain.
const MOST_PADDING: f64 = 0.25;

/// The kernel gets the true size as a new argument, unless an earlier step has given it that.
pub fn round_up(mut launch: Launch, dimension: usize, multiple: u64) -> Applied {
    let count = launch.global.0[dimension];
    let name = format!("work_items_{dimension}");
    let rounded = count.next_multiple_of(multiple);
    if rounded as f64 > count as f64 * (1.0 + MOST_PADDING) {
        return Err(Refusal::DoesNotFit);
    }
    launch.global.0[dimension] = rounded;
    launch.axes[dimension].multiple = multiple;
    if rounded == count || launch.axes[dimension].guard.is_some() {
        return Ok(launch);
    }
    let syntax = launch.syntax()?;
    syntax.require(Requirement::NoCaller)?;
    if syntax.fresh_name(&name) != name {
        return Err(Refusal::NameTaken(name.to_string()));
    }
    let mut launch = helpers::isolate(launch, |syntax| {
        Ok(helpers::calls_towards(syntax, &size_calls(syntax, dimension)?))
    })?;
    let syntax = launch.syntax()?;
    let sizes = size_calls(&syntax, dimension)?;
    let declaration = format!("ulong {name}");
    let mut edits = Edits::new(&syntax);
    sizes.iter().for_each(|call| edits.replace(call.tokens(), &name));
    helpers::pass_down(&mut edits, &syntax, &sizes, &declaration, &name);
    let argument = helpers::add_size_argument(&mut launch, &mut edits, &syntax, &name, count)?;
    launch.axes[dimension].guard = Some(argument);
    let test = format!("if (get_global_id({dimension}) - get_global_offset({dimension}) >= {name})");
    code::prepend(&mut edits, &syntax, &code::under(test, ["return;".into()]));
    Ok(launch.with_source(edits.apply()?))
}

/// The calls of `get_global_size` for a dimension.
pub fn size_calls(syntax: &Syntax, dimension: usize) -> Result<Vec<Node<'_>>, Refusal> {
    let calls = syntax.work_item_calls()?.into_iter().map(|(call, _)| call);
    Ok(calls.filter(|call| call.dimension_of("get_global_size") == Some(dimension)).collect())
}
