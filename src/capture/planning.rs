//! Turns a kernel's winners into replacements.

use super::{gains, needs};
use device::driver::Argument;
use itertools::Itertools;
use model::captured::{CapturedKernel, Saving, Unusable};
use model::data_type::Field;
use model::tuning::{BoundArgument, HostChange, Requirement, Tuning, Variant};
use protocol::plan::{CapturedTime, Given, Leeway, Need, Parameter, Range, Replacement, Takes, TunedKernel};
use source::syntax::{Syntax, Variable};
use tune::launch::file::Size;
use tune::launch::{Content, Launch, Original};

/// A queue that can time its launches makes each up to 1 µs slower. That is paid only where each saves this much, on average.
const SAVED_NS_FOR_TIMING: f64 = 20_000.0;

/// Gives the replacements, and the device time that they should save. It gives `None` if there is no winner, and an error
/// if `apply` can use none.
pub fn tuned_kernel(
    kernel: &CapturedKernel,
    original: &Original,
    tuning: &Tuning,
    exact: Option<&Tuning>,
    program_launches: u64,
) -> Option<Result<(TunedKernel, Saving), Unusable>> {
    let searches = [tuning].into_iter().chain(exact);
    let winners = searches.flat_map(|each| each.with_host_changes().into_iter().chain(each.drop_in()));
    let speedup = |winner: &Variant| winner.speedup().unwrap_or(1.0);
    let winners = winners
        .sorted_by(|a, b| speedup(b).total_cmp(&speedup(a)))
        .unique_by(|winner| Vec::from_iter(winner.steps.iter().map(|step| &step.words)));
    let (replacements, reasons): (Vec<_>, Vec<_>) =
        winners.map(|winner| replacement(original, winner).map(|own| (own, winner))).partition_result();
    if replacements.is_empty() {
        return reasons.into_iter().last().map(Err);
    }
    let Original { launch, described, device, .. } = original;
    // The launch may have a group that the program left to `reqd_work_group_size`.
    let own = |size: Option<&Size>| if let Some(Size::Counts(own)) = size { counts(own) } else { Vec::new() };
    let exact = replacements.iter().filter(|(own, _)| !own.reorders_sums).cloned().collect_vec();
    let [exact_ns, reordered_ns] =
        [&exact, &replacements].map(|allowed| gains::saving_ns(kernel, original, allowed));
    let tuned = TunedKernel {
        name: kernel.name.clone(),
        digest: kernel.digest.clone(),
        device: device.name.clone(),
        driver: device.driver_version.clone(),
        options: described.build_options.clone(),
        tolerance: tuning.tolerance,
        parameters: (0..launch.inputs.len())
            .map(|at| parameter(launch, at, tuning.findings.leeways[at]))
            .collect(),
        global: counts(&launch.global.0),
        local: own(described.local.as_ref()),
        offset: own(described.offset.as_ref()),
        captured: captured_times(kernel),
        is_worth_timing: reordered_ns > program_launches as f64 * SAVED_NS_FOR_TIMING,
        replacements: replacements.into_iter().map(|(own, _)| own).collect(),
    };
    Some(Ok((tuned, Saving { exact_ns, reordered_ns })))
}

fn counts(all: &[u64]) -> Vec<usize> {
    all.iter().map(|&count| count as usize).collect()
}

fn parameter(launch: &Launch, at: usize, leeway: Leeway) -> Parameter {
    let input = &launch.inputs[at];
    let is_written = launch.is_compared(at);
    let takes = match input.content {
        Content::Argument(Argument::Value(_)) => Takes::Value,
        Content::Argument(Argument::Local(_)) => Takes::Local,
        Content::Argument(Argument::Sampler(_)) => Takes::Sampler,
        Content::Memory { image: Some(_), .. } => Takes::Image { is_written },
        Content::Memory { .. }
        | Content::Same(..)
        | Content::Argument(Argument::Null | Argument::Memory(_)) => {
            let numbers = input.element.fields.iter().map(Field::as_number);
            Takes::Buffer {
                is_written,
                element_bytes: input.element.bytes,
                numbers: numbers.collect(),
                leeway,
            }
        }
    };
    Parameter { name: input.name().into(), takes }
}

fn captured_times(kernel: &CapturedKernel) -> Vec<CapturedTime> {
    let has_one_size = kernel.launches.iter().map(|each| &each.global).all_equal();
    let known = kernel.launches.iter().filter(|each| has_one_size || !each.has_any_size);
    let by_size =
        known.into_group_map_by(|each| &each.global).into_iter().sorted_by_key(|(global, _)| *global);
    let times = by_size.map(|(global, alike)| {
        let total_ns: u64 = alike.iter().map(|each| each.usual_ns * each.launches).sum();
        let launches: u64 = alike.iter().map(|each| each.launches).sum();
        CapturedTime { global: counts(global), ns: total_ns / launches, launches }
    });
    times.filter(|time| time.ns > 0).collect()
}

fn replacement(original: &Original, winner: &Variant) -> Result<Replacement, Unusable> {
    let launch = &original.launch;
    let source = winner.whole_source.as_ref().ok_or(Unusable::Headers)?;
    let syntax = original.syntax().map_err(Unusable::Source)?;
    if launch.source.files.len() > 1 {
        // The headers' text goes into the source, and moves its lines.
        syntax.require(Requirement::NoPositions).map_err(Unusable::Source)?;
    }
    if has_own_variables(syntax) {
        return Err(Unusable::OwnVariables);
    } else if syntax.kernel_nodes().any(|node| node.built_in() == Some("printf")) {
        return Err(Unusable::Prints);
    } else if source.contains("__has_include") && !original.described.include.is_empty() {
        return Err(Unusable::AsksForHeaders);
    }
    let mut range = None;
    let mut given = Vec::new();
    for change in &winner.host_changes {
        match change {
            HostChange::Defines(_) => {}
            HostChange::Sizes => range = Some(range_of(launch, winner)?),
            HostChange::NewSize(new)
                if winner.launch.axes.iter().any(|axis| axis.guard == Some(new.position)) => {}
            HostChange::Rearranged(new) => {
                return Err(Unusable::Rearranged(new.argument.clone()));
            }
            HostChange::NewSize(new)
            | HostChange::NewBuffer(new)
            | HostChange::Resized(new)
            | HostChange::Padded(new) => {
                given.push(given_for(new, winner).ok_or(Unusable::NewArgument(new.name.clone()))?)
            }
        }
    }
    if range.is_none() && winner.patch.is_none() {
        return Err(Unusable::OnlyBuffers);
    }
    let mut needs = needs::usual(launch);
    // Other sizes were worked out for the program's groups, and a `__local` argument's size for those.
    needs.extend((range.is_some() || !given.is_empty()).then_some(Need::Group));
    for promise in &winner.promises {
        needs.extend(needs::of_promise(promise, launch).ok_or(Unusable::Unchecked)?);
    }
    let mut replacement = Replacement {
        speedup: winner.speedup().unwrap_or(1.0),
        reorders_sums: winner.reorders_sums(),
        source: source.clone(),
        range,
        given,
        needs,
    };
    gains::avoid_losses(&mut replacement, winner, original);
    Ok(replacement)
}

/// A `__local` argument's new size, or a new buffer's data.
fn given_for(new: &BoundArgument, winner: &Variant) -> Option<Given> {
    let argument = new.position;
    if let Some(&bytes) = winner.launch.local_bytes.get(&new.name) {
        return Some(Given::Local { argument, bytes: bytes as usize });
    }
    let (_, data) = winner.files.iter().find(|(file, _)| *file == format!("{}.bin", new.name))?;
    Some(Given::Table { argument, data: data.clone() })
}

/// Whether the program keeps something from one launch to the next.
fn has_own_variables(syntax: &Syntax) -> bool {
    let in_functions =
        Variable::declared_among(syntax.kernel_nodes()).filter(|each| each.specifier("static").is_some());
    Variable::declared_among(syntax.root().children()).chain(in_functions).any(|each| {
        let is_function = syntax.headers(each.name()).next().is_some();
        let is_fixed = each.specifier("constant").or(each.specifier("const")).is_some() && !each.has_star();
        !is_function && !is_fixed && !each.uses().is_empty()
    })
}

fn range_of(launch: &Launch, winner: &Variant) -> Result<Range, Unusable> {
    let axes = winner.launch.axes.clone();
    let global = counts(&launch.global.0);
    let follows = axes
        .iter()
        .map(|axis| axis.size_for(&global))
        .eq(counts(&winner.launch.global).into_iter().map(Some));
    let local = counts(winner.launch.local.as_deref().unwrap_or_default());
    follows.then_some(Range { axes, local }).ok_or(Unusable::Sizes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use protocol::plan::Axis;
    use source::Source;
    use tune::launch::Extent;

    #[test]
    fn only_a_variable_that_outlasts_a_launch_and_can_change_is_the_programs_own() {
        let has = |before: &str, body: &str| {
            let code = format!("{before}\nkernel void k(global int *out) {{ {body} }}");
            has_own_variables(&Syntax::of(&Source::from_code(&code), "k").unwrap())
        };
        assert!(has("global int seen;", "*out = seen;") && has("int seen[2];", "*out = seen[0];"));
        assert!(has("int next() { static global int seen; return seen++; }", "*out = next();"));
        assert!(has("global const int *global last;", "*out = *last;"));
        assert!(!has(
            "constant int table[] = {1}; const int n = 2; global int unused;",
            "*out = table[0] + n;"
        ));
        assert!(!has("int f(int); int f(int n) { return n; }", "int own = f(1); *out = own;"));
    }

    proptest! {
        #[test]
        fn sizes_follow_as_in_the_launch_that_was_checked(
            own in [1..500u64, 1..500], from in 0..2usize, group in 1..9u64, elements in 1..9u64, work_items in 1..9u64
        ) {
            let own_axis = Axis { from, multiple: group * elements, guard: None, elements, work_items };
            let mut launch = Launch::new(Source::from_code(""), "k".into(), Vec::new(), Extent(vec![1]));
            launch.axes = vec![own_axis];
            let expected = launch.for_problem(&Extent(own.into()), None).global.0[0] as usize;
            let size = |guard| Axis { guard, ..own_axis }.size_for(&counts(&own));
            prop_assert_eq!(size(Some(0)), Some(expected));
            prop_assert_eq!(size(None), own[from].is_multiple_of(own_axis.multiple).then_some(expected));
        }
    }
}
