//! A variant in words: its steps, and what it asks of the user.

use base::stats::Estimate;
use base::text::{self, one_line, sentence_case};
use base::units::{duration, ratio};
use itertools::Itertools;
use model::layout::{Layout, Pieces};
use model::tuning::{
    BoundArgument, Confirmation, HostChange, InPlace, LaunchOutline, PassedOver, Promise, Rearrangement,
    Role, Step, Variant,
};
use std::path::Path;

const IDLE_BELOW: f64 = 1.02;

/// Names a winner's files and folders.
pub fn name(winner: &Variant) -> &'static str {
    if winner.is_drop_in() { "drop-in" } else { "host-changes" }
}

pub fn patch_name(winner: &Variant) -> String {
    format!("{}.patch", name(winner))
}

pub fn kind(winner: &Variant) -> &'static str {
    match winner {
        _ if winner.changes_only_launch() => "The launch alone",
        _ if winner.is_drop_in() => "Drop-in",
        _ => "With host changes",
    }
}

/// A step, with the speedup once it has been taken.
type Rung = (Step, Option<Estimate>);

/// The steps of a winner that need no patch, and what they gain without its others.
pub fn launch_alone(winner: &Variant) -> Option<(&[Rung], Estimate)> {
    let confirmation = winner.confirmation.as_ref()?;
    let steps = &confirmation.ladder[..confirmation.launch_steps];
    Some((steps, steps.last()?.1?))
}

pub fn launch_name(file: &Path) -> String {
    file.parent().and_then(Path::file_name).unwrap_or_default().display().to_string()
}

pub fn losses(winner: &Variant) -> Option<String> {
    let losses = winner
        .losses()
        .map(|(file, speedup)| format!("{} ({}x)", launch_name(file), ratio(1.0 / speedup.median)));
    let losses = Some(losses.collect_vec()).filter(|all| !all.is_empty())?;
    Some(format!("It is slower on {}, which `apply` therefore leaves as it is.", text::list(&losses)))
}

pub fn heading(winner: &Variant, confirmation: &Confirmation) -> String {
    let mut heading = format!("{}:", kind(winner));
    if let Some((speedup, ns)) = winner.measurement.speedup.zip(winner.measurement.ns) {
        heading += &format!(" {speedup}, {} a launch", duration(ns.median));
    }
    heading.extend(confirmation.further.map(|further| format!("; {further} over the drop-in")));
    heading
}

pub struct Contribution {
    pub label: String,
    pub words: String,
    pub why: &'static str,
    /// This step and those before it together gain this much over the original.
    pub speedup: Option<Estimate>,
    /// The step gains this much over those before it. One that cannot be timed without the next has no gain, and the next
    /// has that of both.
    pub gain: Option<f64>,
}

pub fn contributions(confirmation: &Confirmation) -> Vec<Contribution> {
    let mut all = Vec::new();
    let mut before = 1.0;
    for (rung, &(ref step, speedup)) in confirmation.ladder.iter().enumerate() {
        let gain = speedup.map(|speedup| speedup.median / before);
        before *= gain.unwrap_or(1.0);
        let mut words = sentence_case(&step.words);
        let is_last = rung + 1 == confirmation.ladder.len();
        if !is_last && gain.is_some_and(|gain| gain < IDLE_BELOW) && step.rewrite.role == Role::Enabler {
            words += ", which pays only with the other steps";
        }
        all.push(Contribution { label: step.label.clone(), words, why: step.rewrite.why, speedup, gain });
    }
    all
}

pub fn promises(variant: &Variant) -> Vec<String> {
    variant.promises.iter().map(promise).collect()
}

fn promise(promise: &Promise) -> String {
    match promise {
        Promise::NoAlias(names) => format!(
            "No other argument refers to the memory of {}. Nothing checks that.",
            text::list(&names.iter().map(|name| format!("`{name}`")).collect_vec())
        ),
        Promise::ApartOrInPlace(buffer, alike) => {
            let exception = |InPlace { other, equal }: &InPlace| {
                let tests = equal.iter().map(|[one, another]| format!("`{one} == {another}`")).collect_vec();
                let when = if tests.is_empty() { String::new() } else { format!(" where {}", text::list(&tests)) };
                format!(" `{other}` may be the very same buffer{when}.")
            };
            let other = if alike.is_empty() { "" } else { ", with this exception:" };
            let end = if alike.is_empty() { "." } else { "" };
            format!("No other argument refers to the memory of `{buffer}`{other}{end}{}", alike.iter().map(exception).join(""))
        }
        Promise::AnyGroupSize => "The kernel is meant for groups of any power of two, and may combine values in another \
            order. That is checked only for these sizes and integer arguments, and is not proved."
            .into(),
        Promise::Unchanging(buffer) => {
            format!("Nothing writes `{buffer}` while the kernel runs: not the host, and not another kernel.")
        }
        Promise::ConstantLimit { buffer, limit } => {
            format!("With `{buffer}`, the kernel's constant data stays within {limit}.")
        }
        Promise::Copied(buffer) => {
            format!("The speedup leaves out the copy, which is needed each time that `{buffer}` changes.")
        }
        Promise::Length { buffer, elements, bytes, when } => {
            let values = when.iter().map(|(name, value)| format!("{name} = {value}")).collect_vec();
            let when = if when.is_empty() { String::new() } else { format!(" when {}", text::list(&values)) };
            format!("`{buffer}` holds at least {elements} elements ({bytes} here){when}, and no build of the kernel reads further.")
        }
        Promise::Holds { condition, .. } => format!("In every launch, `{condition}`."),
        Promise::HasElement { buffer, index } => {
            format!("`{buffer}[{index}]` is within the buffer in every launch, even where the kernel did not read it.")
        }
        Promise::Aligned { buffer, width, to } => format!(
            "`{buffer}` is aligned to {width} elements ({} bytes here), as a buffer is unless it uses a host pointer that is not.",
            to.0
        ),
        Promise::BarriersInBranch => {
            "You test it on each driver that you use. It puts barriers inside an `if`, \
                                      which is legal, but which PoCL 3.1 can miscompile."
                .into()
        }
        Promise::Multiple { dimension, of } => format!(
            "In every launch, the size that you have for dimension {dimension} is a multiple of {of}. Do not round it up to one, \
             unless the kernel tests its own bounds."
        ),
        Promise::GroupSize(size) => format!(
            "Every launch gives the local size {}. The patch has the driver refuse any other.",
            braced(size)
        ),
        Promise::WholeGroups => "In every launch, the global size is a multiple of the local size.".into(),
        Promise::ElementsEach { argument, each, .. } => format!(
            "In every launch, `{argument}` holds {each} elements for each work-item in dimension 0 of a group, and the \
             kernel uses no more."
        ),
        Promise::SumOrder(name) => {
            format!("The floats summed in `{name}` may be added in another order, which rounds differently.")
        }
        Promise::EitherZero(name) => {
            format!("The floats for `{name}` may be compared in another order, so either of 0 and -0 may win.")
        }
        Promise::LocalMemory(bytes) => {
            format!("Every device that runs it has {bytes} of __local memory. OpenCL promises only 32 KiB.")
        }
        Promise::LocalRoom(table) => {
            format!("In every build, the copy of `{table}` fits in __local memory beside the kernel's own. Your macros set their sizes.")
        }
        Promise::SharedHeader(header) => {
            format!("The patch changes {header}, and no other file that includes that header needs it as it was.")
        }
        Promise::Condition { text, is_tested: true } => {
            format!("Every build has `{text}`. The patch stops any other with #error.")
        }
        Promise::Condition { text, is_tested: false } => {
            format!("Every build has `{text}` where the source tests it. The patch is wrong for another, and cannot test that.")
        }
        Promise::SameMacros(names) => format!("Every build defines {} as this one does.", text::list(names)),
        Promise::OneFlip => {
            "No build differs from this one in more than one #if. The source has too many for every combination to be examined.".into()
        }
        Promise::SameBuild => {
            "It is built only with these macros, and for devices that take the same #if branches. Other builds were not examined.".into()
        }
    }
}

/// Words each change as an instruction.
pub fn host_changes(variant: &Variant) -> Vec<String> {
    let order = |change: &HostChange| match change {
        HostChange::Defines(defines) => {
            format!(
                "Build with {}.",
                defines.iter().map(|(name, value)| format!("-D {name}={value}")).join(" ")
            )
        }
        HostChange::Sizes => sizes(&variant.launch),
        HostChange::NewBuffer(BoundArgument { position, declaration, holds, .. }) => {
            format!(
                "Pass a buffer with {holds} as the new argument {position}, `{declaration}`. In another build, pass what the array holds there."
            )
        }
        HostChange::NewSize(BoundArgument { position, declaration, holds, .. }) => {
            format!(
                "Pass {holds}, the size before rounding, as the new argument {position}, `{declaration}`."
            )
        }
        HostChange::Resized(BoundArgument { name, holds, .. }) => format!("Give `{name}` {holds}."),
        HostChange::Padded(BoundArgument { name, holds, .. }) => {
            format!("Give `{name}` {holds}: at any size, one more element for every 32.")
        }
        HostChange::Rearranged(rearrangement) => layout(rearrangement, &variant.launch),
    };
    variant.host_changes.iter().map(|change| one_line(&order(change))).chain(conversion(variant)).collect()
}

/// How many launches save the time of one conversion to the new layout, against the original.
pub fn launches_to_repay(variant: &Variant) -> Option<u64> {
    let saved_ns = variant.measurement.ns?.median * (variant.speedup()? - 1.0);
    Some((variant.confirmation.as_ref()?.conversion_ns? / saved_ns).ceil() as u64)
}

fn conversion(variant: &Variant) -> Option<String> {
    Some(format!(
        "The speedup leaves out the conversion. On this device that takes {}, which is repaid after {} on the same data.",
        duration(variant.confirmation.as_ref()?.conversion_ns?),
        match launches_to_repay(variant)? {
            1 => "one launch".into(),
            count => format!("{count} launches"),
        }
    ))
}

pub fn passed_over(winner: &Variant) -> Option<String> {
    let PassedOver { steps, speedup, changed_lines } = winner.confirmation.as_ref()?.passed_over.as_ref()?;
    Some(format!(
        "Another variant gained {}x in the search, but asks more of you, and changes {} where this one changes {}: {}. Its diff is in --json.",
        ratio(*speedup),
        text::count(*changed_lines, "line"),
        winner.patch.as_ref().map_or(0, |patch| patch.changed_lines),
        steps.iter().map(|step| &step.words).join("; ")
    ))
}

fn layout(rearrangement: &Rearrangement, launch: &LaunchOutline) -> String {
    let Rearrangement { argument, layout, rows_argument, is_written } = rearrangement;
    let Layout { rows, row_bytes, pieces } = layout;
    let mapping = match pieces[..] {
        [Pieces { count, bytes, .. }] if count * bytes == *row_bytes => format!(
            "Store `{argument}` transposed: with {rows} rows of {count} elements, element r * {count} + c moves to \
             c * {rows} + r."
        ),
        _ => format!(
            "Store `{argument}` as a plane for each member, and for each element of a member that is an array: what has \
             S bytes, at byte F of row r, moves to byte F * {rows} + r * S. A row is one struct."
        ),
    };
    let results = if *is_written { " The kernel leaves its results in that order." } else { "" };
    let added = launch.new_arguments.iter().filter(|each| each.position == *rows_argument);
    let declaration = added.map(|each| &each.declaration).join("");
    format!(
        "{mapping}{results} Pass {rows}, the number of rows, as the new argument {rows_argument}, `{declaration}`."
    )
}

fn braced(counts: &[u64]) -> String {
    format!("{{{}}}", counts.iter().join(", "))
}

fn sizes(launch: &LaunchOutline) -> String {
    let local = launch.local.as_deref().map_or("NULL".into(), braced);
    let offset =
        launch.offset.as_ref().map(|offset| format!("offset {}, ", braced(offset))).unwrap_or_default();
    let mut orders =
        vec![format!("Launch with {offset}global size {} and local size {local}.", braced(&launch.global))];
    if let Some(other @ 1..) = launch.axes.first().map(|axis| axis.from) {
        orders.push(format!(
            "In every launch, first exchange dimensions 0 and {other} of your global size and of any offset, though they may be \
             equal here. If you use other local sizes too, exchange theirs."
        ));
    }
    let rules =
        launch.axes.iter().enumerate().filter_map(|(dimension, axis)| match (axis.guard, axis.elements) {
            _ if axis.work_items > 1 => {
                Some(format!("multiply dimension {dimension} by {}", axis.work_items))
            }
            (None, 1) => None,
            (None, elements) => Some(format!("divide dimension {dimension} by {elements}")),
            (Some(_), 1) => {
                Some(format!("round dimension {dimension} up to a multiple of {}", axis.multiple))
            }
            (Some(_), elements) => Some(format!(
                "round dimension {dimension} up to a multiple of {} and divide it by {elements}",
                axis.multiple
            )),
        });
    let rules = rules.collect_vec();
    if !rules.is_empty() {
        orders.push(format!("For another global size, {}.", rules.join("; ")));
    }
    orders.join(" ")
}

pub fn only_if(variant: &Variant) -> Option<String> {
    variant.only_if.as_ref().map(|text| {
        format!("The patch takes effect only where `{text}`. Other builds keep the original code.")
    })
}
