//! The ways in which a program wastes time outside its kernels, and what to do about each.

use super::launches;
use base::text::{self, one_line};
use base::units::{Bytes, duration, whole};
use itertools::Itertools;
use model::account::{Account, Part, Rebuilt, Transfers};
use model::captured::{Captured, CapturedKernel};
use protocol::transfer::{Direction, Habit};
use std::cmp::Reverse;

/// A habit is named if it takes this share of the time, and comes so often.
const LEAST_SHARE: f64 = 0.02;
const FEWEST_SMALL: u64 = 200;
const FEWEST_REPEATS: u64 = 2;
const MOST_NAMED_KERNELS: usize = 3;

pub struct Diagnosis {
    /// Scripts know it by this name.
    pub name: &'static str,
    pub ns: u64,
    pub text: String,
}

/// The costliest comes first.
pub fn diagnoses(captured: &Captured) -> Vec<Diagnosis> {
    let account = &captured.account;
    let of_transfers = Direction::ALL.into_iter().flat_map(|direction| {
        [small(account, direction), unchanged(account, direction), mostly_unchanged(account, direction)]
    });
    let of_builds = account.rebuilt.iter().map(rebuilt);
    let all = of_transfers.chain(of_builds).chain([small_launches(captured), new_buffers(account)]).flatten();
    let costly = all.filter(|diagnosis| diagnosis.ns as f64 >= LEAST_SHARE * account.own_ns() as f64);
    costly.sorted_by_key(|diagnosis| Reverse(diagnosis.ns)).collect()
}

fn kind(account: &Account, direction: Direction, habit: Habit) -> Option<&Transfers> {
    account.transfers.iter().find(|kind| (kind.direction, kind.habit) == (direction, habit))
}

fn noun(direction: Direction) -> &'static str {
    match direction {
        Direction::ToDevice => "writes",
        Direction::ToHost => "reads",
        Direction::OnDevice => "copies and fills",
    }
}

fn small(account: &Account, direction: Direction) -> Option<Diagnosis> {
    let rows = kind(account, direction, Habit::Row);
    let both = kind(account, direction, Habit::Small).into_iter().chain(rows);
    let count: u64 = both.clone().map(|kind| kind.count).sum();
    let bytes: u64 = both.clone().map(|kind| kind.bytes.0).sum();
    let ns = both.map(|kind| kind.ns).sum();
    (count >= FEWEST_SMALL).then_some(())?;
    let are_rows = rows.is_some_and(|rows| 2 * rows.count > count);
    let cure = match direction {
        Direction::ToDevice if are_rows => {
            "They are evenly spaced rows of a buffer, so one clEnqueueWriteBufferRect would do for each run of them."
        }
        Direction::ToHost if are_rows => {
            "They are evenly spaced rows of a buffer, so one clEnqueueReadBufferRect would do for each run of them."
        }
        Direction::ToDevice => {
            "Gather the data on the host and send it in one write, or pass a few values as arguments."
        }
        Direction::ToHost => "Let the results gather in one buffer on the device, and read that once.",
        Direction::OnDevice => "Make them one clEnqueueCopyBufferRect, or one kernel.",
    };
    let text = format!(
        "{} small {}, of {} on average, took {}. {cure}",
        whole(count as f64),
        noun(direction),
        Bytes(bytes / count).rounded(),
        duration(ns as f64)
    );
    Some(Diagnosis { name: "small-transfers", ns, text })
}

fn repeated(account: &Account, direction: Direction, habit: Habit) -> Option<&Transfers> {
    kind(account, direction, habit).filter(|kind| kind.count >= FEWEST_REPEATS)
}

fn unchanged(account: &Account, direction: Direction) -> Option<Diagnosis> {
    let &Transfers { count, bytes, ns, .. } = repeated(account, direction, Habit::Unchanged)?;
    let (verb, cure) = match direction {
        Direction::ToHost => ("fetched", "Read it once, or only after a kernel has changed it."),
        _ => (
            "sent",
            "Send it once and keep its buffer. If a kernel overwrites that, restore it with a copy or fill on the device.",
        ),
    };
    let text = format!(
        "{} {} {verb} the same data again, unchanged: {} in {}. {cure}",
        whole(count as f64),
        noun(direction),
        bytes.rounded(),
        duration(ns as f64)
    );
    Some(Diagnosis { name: "unchanged-data", ns, text })
}

fn mostly_unchanged(account: &Account, direction: Direction) -> Option<Diagnosis> {
    let &Transfers { count, bytes, changed, ns, .. } = repeated(account, direction, Habit::MostlyUnchanged)?;
    let call = if direction == Direction::ToHost { "clEnqueueReadBuffer" } else { "clEnqueueWriteBuffer" };
    let text = format!(
        "{} {} moved a whole buffer for a part: {} each, of which at most {} had changed, in {}. Move only that part, by \
         the offset and size of {call}, or with {call}Rect.",
        whole(count as f64),
        noun(direction),
        Bytes(bytes.0 / count).rounded(),
        Bytes(changed.0 / count).rounded(),
        duration(ns as f64)
    );
    Some(Diagnosis { name: "whole-for-part", ns, text })
}

fn rebuilt(&Rebuilt { ref kernels, count, ns, ref macros }: &Rebuilt) -> Option<Diagnosis> {
    (count > FEWEST_REPEATS).then_some(())?;
    let mut names = kernels.iter().take(MOST_NAMED_KERNELS).map(|name| one_line(name)).collect_vec();
    names.extend((kernels.len() > MOST_NAMED_KERNELS).then(|| "others".into()));
    let of = if names.is_empty() { String::new() } else { format!(", that of {},", text::list(&names)) };
    let built = format!("The same source{of} was built {} times", whole(count as f64));
    let cost = format!("which took {} more than one build", duration(ns as f64));
    let (name, text) = if macros.is_empty() {
        ("repeated-build", format!("{built}, {cost}. Build it once, and keep the program and its kernels."))
    } else {
        let macros = text::list(&macros.iter().map(|name| format!("-D {}", one_line(name))).collect_vec());
        let cure = "Pass what changes as a kernel argument, and build once.";
        ("build-for-each-value", format!("{built} with only the value of {macros} changed, {cost}. {cure}"))
    };
    Some(Diagnosis { name, ns, text })
}

fn new_buffers(&Account { buffers, buffer_ns: ns, .. }: &Account) -> Option<Diagnosis> {
    (buffers >= FEWEST_SMALL).then_some(())?;
    let text = format!(
        "Making and releasing {} buffers took {}. Make each once, and use it again.",
        whole(buffers as f64),
        duration(ns as f64)
    );
    Some(Diagnosis { name: "new-buffers", ns, text })
}

/// Looks for kernels that run for less time than a launch costs.
fn small_launches(captured: &Captured) -> Option<Diagnosis> {
    let account = &captured.account;
    let all = captured.launches();
    let overhead_ns = account.ns(Part::Launches) as f64 / all as f64;
    let is_small = |kernel: &&CapturedKernel| kernel.total_ns() < overhead_ns * kernel.count() as f64;
    let small = captured.kernels.iter().filter(is_small).collect_vec();
    let count: u64 = small.iter().map(|kernel| kernel.count()).sum();
    (count >= FEWEST_SMALL).then_some(())?;
    let most = small.iter().max_by_key(|kernel| kernel.count())?;
    let of = if most.count() == count { "of" } else { "mostly of" };
    let waits =
        if 2 * account.waits > all { " Do not wait after each one: a queue keeps their order." } else { "" };
    let text = format!(
        "{}, {of} {}, are too small to be worth making: on average, each runs for {} and costs {} more to launch. Give one launch the \
         work of many, by a larger range or a loop in the kernel.{waits}",
        launches(count),
        one_line(&most.name),
        duration(small.iter().map(|kernel| kernel.total_ns()).sum::<f64>() / count as f64),
        duration(overhead_ns)
    );
    Some(Diagnosis { name: "small-launches", ns: (overhead_ns * count as f64) as u64, text })
}
