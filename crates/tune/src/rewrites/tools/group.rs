//! Code in which the work-items of a group work together.

use super::code::{self, BARRIER};
use super::combine::Combine;
use crate::launch::Launch;
use base::units::Bytes;
use itertools::Itertools;
use source::syntax::{Counted, Edits, Polynomial, Syntax, Variable};

/// The work-item's place in its group.
pub fn lane(dimensions: usize) -> String {
    let within = |outer: String, dimension| {
        let outer = if outer.contains('+') { format!("({outer})") } else { outer };
        format!("{outer} * get_local_size({dimension}) + get_local_id({dimension})")
    };
    (0..dimensions - 1).rev().fold(format!("get_local_id({})", dimensions - 1), within)
}

pub fn size(dimensions: usize) -> String {
    (0..dimensions).map(|dimension| format!("get_local_size({dimension})")).join(" * ")
}

/// Has so many work-items take a loop's iterations in turn. `lane` is an `int`.
pub fn take_turns(edits: &mut Edits, counted: &Counted, lane: &str, lanes: u64) {
    let first = counted.start.as_operand();
    let start = match (Polynomial::of(counted.start).constant(), counted.first_test()) {
        (Some(0), _) => lane.into(),
        // The sum could wrap, and so start a loop that makes no iteration.
        (None | Some(..0), Some(test)) => format!("{first} + ({test} ? {lane} : 0)"),
        _ => format!("{first} + {lane}"),
    };
    edits.replace(counted.start.tokens(), start);
    edits.replace(counted.update.tokens(), format!("{} += {lanes}", counted.counter.name()));
}

/// Combines the first `count` elements of `parts` into the first `left`. Both are powers of two. `filled` is how many of
/// them have a value, if that may be fewer.
pub fn halving(
    syntax: &Syntax,
    lane: &str,
    sizes: [u64; 2],
    filled: Option<&str>,
    parts: &[(&str, Combine)],
) -> Vec<String> {
    halving_by(syntax, lane, sizes, filled, |other| {
        let combined = |&(parts, combine): &(&str, Combine)| {
            combine.statement(&format!("{parts}[{lane}]"), &format!("{parts}[{other}]"))
        };
        parts.iter().map(combined).collect()
    })
}

/// Like [`halving`]. `combine` gives the code that takes the elements at an index into those at `lane`.
pub fn halving_by(
    syntax: &Syntax,
    lane: &str,
    [count, left]: [u64; 2],
    filled: Option<&str>,
    combine: impl Fn(&str) -> Vec<String>,
) -> Vec<String> {
    let span = syntax.fresh_name("span");
    let is_filled = filled.map(|filled| format!(" && {lane} + {span} < {filled}")).unwrap_or_default();
    let test = format!("if ({lane} < {span}{is_filled})");
    let lines = combine(&format!("{lane} + {span}"));
    let step = if lines.len() == 1 { code::under(test, lines) } else { code::block(&test, lines) };
    let head = format!("for (int {span} = {}; {span} > {}; {span} /= 2)", count / 2, left / 2);
    code::block(&head, [BARRIER.into()].into_iter().chain(step))
}

/// Notes a new `__local` variable of `count` elements, each like this variable's.
pub fn reserve(launch: &mut Launch, name: &str, like: Variable, count: u64) {
    reserve_bytes(launch, name, Bytes(count.saturating_mul(like.element_bytes_at_least())));
}

pub fn reserve_bytes(launch: &mut Launch, name: &str, bytes: Bytes) {
    launch.local_arrays.iter_mut().for_each(|arrays| arrays.push((name.into(), bytes)));
}
