//! Builds the values of integer arguments into the kernel, behind a test that keeps other values right.

use super::tools::{body, code};
use super::{Applied, Offers, Rewrite, Role};
use crate::launch::{Input, Launch, Original};
use base::text;
use itertools::{Itertools, chain};
use model::refusal::Refusal;
use model::scalar::Kind;
use model::tuning::Requirement::MovableBody;
use source::syntax::{Field, Node};
use std::collections::HashSet;

pub const REWRITE: Rewrite = Rewrite {
    name: "specialize",
    is_drop_in: true,
    role: Role::Enabler,
    cures: &[],
    requires: &[MovableBody],
    why: "With sizes known, the compiler unrolls loops, drops tests, and folds the arithmetic of addresses.",
};

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    let inputs = &original.launch.inputs;
    let syntax = original.syntax()?;
    let parameters = syntax.kernel().parameters();
    let (varying, all): (Vec<_>, Vec<_>) = (0..inputs.len())
        .filter(|&index| inputs[index].integer().is_some() && !parameters[index].uses().is_empty())
        .partition(|&index| inputs[index].varies);
    if !varying.is_empty() {
        let names = varying.iter().map(|&index| format!("`{}`", inputs[index].name())).collect_vec();
        offers.cannot(format!("specializing on {}", text::list(&names)), Refusal::Varies);
    }
    if all.is_empty() {
        return Ok(());
    }
    let loops = syntax.kernel_nodes().filter(|node| node.is_loop());
    let bounds = loops.filter_map(|each| each.field(Field::Condition)).collect_vec();
    let divisions = syntax.kernel_nodes().filter(|node| matches!(node.operator(), "/" | "%" | "/=" | "%="));
    let divisors = divisions.filter_map(|each| each.field(Field::Right)).filter(|each| each.is_integer());
    let used_in = |places: Vec<Node>| {
        let used: HashSet<_> = Node::ingredients(places).into_iter().filter_map(Node::variable).collect();
        all.iter().copied().filter(|&index| used.contains(&parameters[index])).collect_vec()
    };
    // The fewest values first, since the gain holds only for launches that have them all.
    let choices = [used_in(bounds.clone()), used_in(chain(bounds, divisors).collect()), all.clone()];
    for chosen in choices.into_iter().filter(|chosen| !chosen.is_empty()).dedup() {
        let own = chosen.clone();
        let step = offers
            .add(format!("specialize on {}", values_in_words(&original.launch, &chosen)), move |launch| {
                apply(launch, &own)
            });
        step.on(chosen.iter().map(|&index| inputs[index].name())).fixed_inputs = chosen.clone();
    }
    Ok(())
}

pub fn values_in_words(launch: &Launch, chosen: &[usize]) -> String {
    let words = |input: &Input| format!("{} = {}", input.name(), input.integer().unwrap_or(0));
    text::list(&chosen.iter().map(|&index| words(&launch.inputs[index])).collect_vec())
}

fn apply(launch: Launch, chosen: &[usize]) -> Applied {
    let inputs = launch.inputs.clone();
    let values = chosen.iter().map(|&index| (inputs[index].name(), literal(&inputs[index]))).collect_vec();
    let test =
        body::wrapped("if (", tests(&launch, chosen), ")").into_iter().map(|line| line.replace(',', " &&"));
    let test = test.collect_vec();
    body::wrap(launch, "body", None, |call| {
        let special = call(&values).into_iter().map(|line| format!("\t{line}"));
        chain!(test.clone(), special, code::under("else", call(&[]))).collect()
    })
}

/// That each of these arguments has its present value.
pub fn tests(launch: &Launch, chosen: &[usize]) -> impl Iterator<Item = String> {
    chosen
        .iter()
        .map(|&index| format!("{} == {}", launch.inputs[index].name(), literal(&launch.inputs[index])))
}

fn literal(input: &Input) -> String {
    let value = input.integer().unwrap_or(0);
    match input.element.scalar() {
        _ if value == i64::MIN.into() => "LONG_MIN".into(),
        Some(scalar) if scalar.kind == Kind::Unsigned && value > i32::MAX.into() => format!("{value}u"),
        _ => value.to_string(),
    }
}
