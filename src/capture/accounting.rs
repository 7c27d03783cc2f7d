//! Splits a program's wall time, from the times of its calls and of its kernels.

use super::preload::Left;
use base::units::Bytes;
use itertools::{Itertools, iproduct};
use model::account::{Account, Part, Rebuilt, Transfers};
use protocol::counters::*;
use protocol::journal::{Built, Line};
use protocol::transfer::{Direction, Habit, SMALL_BYTES};
use scan::options::BuildOption;
use std::cmp::Reverse;
use std::time::{Duration, SystemTime};

pub struct Timed {
    pub start: SystemTime,
    pub wall: Duration,
    pub launches: u64,
    pub kernel_ns: u64,
}

pub fn account(left: &Left, timed: &Timed) -> Account {
    let kinds =
        iproduct!(Direction::ALL, Habit::ALL).map(|kind| (kind, left.fixed[transfer_row(kind.0, kind.1)]));
    let kinds = kinds.filter(|(_, row)| row[TRANSFERS] > 0).collect_vec();
    // One wait covers many commands. What their kernels leave of it is shared out among them by their sizes, with a
    // launch counted as a transfer of no bytes.
    let idle_ns = left.header(QUEUE_NS).saturating_sub(timed.kernel_ns);
    let late_build_ns = left.header(LATE_BUILD_NS).min(idle_ns);
    let launch_bytes = timed.launches * SMALL_BYTES;
    let queued_bytes = launch_bytes + kinds.iter().map(|(_, row)| row[QUEUED_BYTES]).sum::<u64>();
    let share_ns = |bytes: u64| scaled(idle_ns - late_build_ns, bytes, queued_bytes);
    let transfer_ns = |row: &[u64; ROW_WORDS]| row[CALL_NS] + share_ns(row[QUEUED_BYTES]);
    let busy = [
        (Part::Kernels, timed.kernel_ns),
        (Part::Transfers, kinds.iter().map(|(_, row)| transfer_ns(row)).sum()),
        (Part::Builds, left.header(BUILD_NS) + late_build_ns),
        (Part::Launches, share_ns(launch_bytes)),
    ];

    // Threads, queues and processes overlap, so all that may come to more than the wall time.
    let wall_ns = timed.wall.as_nanos() as u64;
    let busy_ns: u64 = busy.iter().map(|(_, ns)| ns).sum();
    let fitted = |ns: u64| scaled(ns, wall_ns.min(busy_ns), busy_ns);
    let [kernels, transfers, builds, launches] = busy.map(|(part, ns)| (part, fitted(ns)));
    let rest_ns = wall_ns.saturating_sub(kernels.1 + transfers.1 + builds.1 + launches.1);
    let recording_ns = left.header(RECORDING_NS).min(rest_ns);
    let host_ns = rest_ns - recording_ns;

    let first_queue = SystemTime::UNIX_EPOCH + Duration::from_nanos(left.header(FIRST_QUEUE_NS));
    let start_up = first_queue.duration_since(timed.start).unwrap_or_default();
    let of_kind = |&((direction, habit), ref row): &(_, [u64; ROW_WORDS])| Transfers {
        direction,
        habit,
        count: row[TRANSFERS],
        bytes: Bytes(row[BYTES]),
        changed: Bytes(row[CHANGED_BYTES]),
        ns: fitted(transfer_ns(row)),
    };
    let built =
        left.lines.iter().filter_map(|line| if let Line::Built(built) = line { Some(built) } else { None });
    Account {
        wall_ns,
        parts: [kernels, transfers, builds, launches, (Part::Host, host_ns)],
        recording_ns,
        start_up_ns: host_ns.min(start_up.as_nanos() as u64),
        buffers: left.header(BUFFERS),
        buffer_ns: host_ns.min(left.header(BUFFER_NS)),
        transfers: kinds.iter().map(of_kind).collect(),
        builds: left.header(PROGRAMS),
        rebuilt: rebuilt(built)
            .into_iter()
            .map(|source| Rebuilt { ns: fitted(source.ns), ..source })
            .collect(),
        waits: left.header(WAITS),
    }
}

/// The share of `ns` that `part` is of `whole`, rounded down.
fn scaled(ns: u64, part: u64, whole: u64) -> u64 {
    (u128::from(ns) * u128::from(part) / u128::from(whole.max(1))) as u64
}

/// The costliest comes first.
fn rebuilt<'a>(builds: impl Iterator<Item = &'a Built>) -> Vec<Rebuilt> {
    let alike = builds.into_group_map_by(|built| (built.source, split_numbers(&built.options).0));
    let of_source = |builds: Vec<&Built>| {
        let numbers = builds.iter().flat_map(|built| split_numbers(&built.options).1).unique();
        Rebuilt {
            kernels: builds.iter().flat_map(|built| built.kernels.clone()).unique().collect(),
            count: builds.len() as u64,
            ns: builds[1..].iter().map(|built| built.ns).sum(),
            macros: numbers.map(|(name, _)| name).duplicates().collect(),
        }
    };
    let repeated = alike.into_values().filter(|builds| builds.len() > 1).map(of_source);
    repeated.sorted_by_key(|source| Reverse(source.ns)).collect()
}

/// The options without the numbers that they give to macros, and those macros with their numbers.
fn split_numbers(options: &str) -> (Vec<String>, Vec<(String, String)>) {
    let is_number = |value: &str| {
        value.trim_start_matches(['(', '-', '+', '.']).starts_with(|c: char| c.is_ascii_digit())
    };
    let mut outline = Vec::new();
    let mut numbers = Vec::new();
    for option in BuildOption::all(options) {
        match option.definition().filter(|(_, value)| is_number(value)) {
            Some((name, value)) => {
                outline.push(name.into());
                numbers.push((name.into(), value.into()));
            }
            None => outline.push(option.0.clone()),
        }
    }
    (outline, numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Splits a run of 1,000 ns with two launches, and one queued write that weighs as much as six.
    fn split(header: &[(usize, u64)], kernel_ns: u64) -> ([u64; 5], u64) {
        let mut fixed = vec![[0; ROW_WORDS]; FIXED_ROWS];
        header.iter().for_each(|&(word, value)| fixed.as_flattened_mut()[word] = value);
        let row = &mut fixed[transfer_row(Direction::ToDevice, Habit::Plain)];
        (row[TRANSFERS], row[CALL_NS], row[QUEUED_BYTES]) = (1, 100, 6 * SMALL_BYTES);
        let left = Left { fixed, rows: Default::default(), lines: Vec::new() };
        let timed =
            Timed { start: SystemTime::now(), wall: Duration::from_nanos(1000), launches: 2, kernel_ns };
        let account = account(&left, &timed);
        (account.parts.map(|(_, ns)| ns), account.recording_ns)
    }

    #[test]
    fn a_wait_goes_to_the_kernels_first_and_its_rest_to_the_commands_by_their_sizes() {
        let header = [(QUEUE_NS, 400), (BUILD_NS, 50), (LATE_BUILD_NS, 20), (RECORDING_NS, 30)];
        assert_eq!(split(&header, 300), ([300, 160, 70, 20, 420], 30));
        assert_eq!(split(&header, 600), ([600, 100, 50, 0, 220], 30));
    }

    #[test]
    fn work_that_overlaps_still_adds_up_to_the_wall_time() {
        assert_eq!(split(&[(BUILD_NS, 400), (RECORDING_NS, 30)], 1500), ([750, 50, 200, 0, 0], 0));
    }

    #[test]
    fn builds_are_alike_if_only_the_numbers_of_macros_differ() {
        let builds = [
            (1, "-D N=1 -DM=2"),
            (1, "-D N=-3 -DM=2"),
            (1, "-D N=1"),
            (2, "-DT=int"),
            (2, "-DT=float"),
            (2, "-DT=int"),
        ];
        let builds = builds.map(|(source, options)| Built {
            source,
            options: options.into(),
            kernels: Vec::new(),
            ns: source,
        });
        let found =
            rebuilt(builds.iter()).into_iter().map(|each| (each.count, each.ns, each.macros)).collect_vec();
        assert_eq!(found, [(2, 2, vec![]), (2, 1, vec!["N".to_owned()])]);
    }
}
