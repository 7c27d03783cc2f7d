//! The memory that `capture` shares with every process of the program, which keeps its counts however a process ends.

use crate::transfer::{Direction, Habit};

/// The variables that tell the recorder where to write.
pub const COUNTERS_VARIABLE: &str = "CLMEMBENCH_CAPTURE_COUNTERS";
pub const JOURNAL_VARIABLE: &str = "CLMEMBENCH_CAPTURE_JOURNAL";
pub const DATA_VARIABLE: &str = "CLMEMBENCH_CAPTURE_DATA";
pub const BINARIES_VARIABLE: &str = "CLMEMBENCH_CAPTURE_BINARIES";
/// The names of the kernels to record, with commas between them. Empty for all.
pub const KERNELS_VARIABLE: &str = "CLMEMBENCH_CAPTURE_KERNELS";
/// Set only by `apply`.
pub const PLAN_VARIABLE: &str = "CLMEMBENCH_APPLY_PLAN";

/// The memory is rows of 64-bit words: those of the header, one for each kind of transfer, and then those with keys.
pub const ROWS: usize = 1 << 16;
pub const ROW_WORDS: usize = 6;
pub const HEADER_ROWS: usize = 3;
pub const FIXED_ROWS: usize = HEADER_ROWS + Direction::ALL.len() * Habit::ALL.len();

pub fn transfer_row(direction: Direction, habit: Habit) -> usize {
    HEADER_ROWS + direction as usize * Habit::ALL.len() + habit as usize
}

/// The words of the header.
pub const PROCESSES: usize = 0;
pub const PROGRAMS: usize = 1;
pub const USED_BYTES: usize = 2;
pub const LIMIT_BYTES: usize = 3;
/// How long the program was held up by our own work.
pub const RECORDING_NS: usize = 4;
pub const BUILD_NS: usize = 5;
/// How long kernels waited to start at their first launches, where a driver may finish compiling them.
pub const LATE_BUILD_NS: usize = 6;
/// The program spent this in calls that launch or wait, and in those that transfer behind a launch.
pub const QUEUE_NS: usize = 7;
/// How often the program waited with a new launch under way.
pub const WAITS: usize = 8;
/// When it first had a queue, in nanoseconds since 1970.
pub const FIRST_QUEUE_NS: usize = 9;
/// How many buffers it made with no data, and the time of that and of releasing any.
pub const BUFFERS: usize = 10;
pub const BUFFER_NS: usize = 11;
/// How many launches followed one on another queue that the program had not finished.
pub const BESIDE_OTHERS: usize = 12;

/// The words of a row of transfers.
pub const TRANSFERS: usize = 0;
pub const BYTES: usize = 1;
pub const CHANGED_BYTES: usize = 2;
/// This counts only the calls that had no launch ahead of them.
pub const CALL_NS: usize = 3;
/// This counts the transfers that may have time in [`QUEUE_NS`]: their bytes, and `SMALL_BYTES` more for each.
pub const QUEUED_BYTES: usize = 4;

/// The words of a distinct launch's row. A timed launch has the weight of the launches that it stands for.
pub const KEY: usize = 0;
pub const LAUNCHES: usize = 1;
pub const WEIGHT: usize = 2;
pub const WEIGHTED_NS: usize = 3;
/// Odd while the launch is to be recorded when it comes again. It grows with each such request and each attempt.
pub const RETRIES: usize = 4;
/// The first timed launch took this long. It is 0 if that stands for others too.
pub const FIRST_NS: usize = 5;
