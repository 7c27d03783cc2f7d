//! A `__constant` table of exactly the size that the driver states.

use crate::diagnose::check::checker::{Checker, as_bytes, random_word};
use crate::diagnose::check::specification::DEVICE_QUERIES;
use crate::diagnose::check::{Check, Failure, judge};
use base::units::Bytes;
use device::driver::{Access, Argument};
use device::engine::host::free_host_bytes;

pub const CHECK: Check = Check {
    name: "constant-limit",
    requirement: "A constant buffer may be as large as CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE.",
    sections: &[DEVICE_QUERIES],
    workaround: "Keep __constant data well under the stated limit, or declare it __global const.",
    pitfall: None,
    run,
};

/// Some drivers state gigabytes. Past this many windows a table is sampled, and not read whole.
const MOST_WINDOWS: u64 = 64;
const WINDOW_WORDS: u64 = 512;

/// The length and the starts of windows that are spread from a table's first word to its last.
fn windows(words: u64) -> (u64, Vec<u64>) {
    let length = WINDOW_WORDS.min(words);
    let count = words.div_ceil(length).min(MOST_WINDOWS);
    (length, (0..count).map(|window| (words - length) * window / (count - 1).max(1)).collect())
}

fn run(checker: &mut Checker) -> Result<String, Failure> {
    let stated = checker.device.constant_bytes;
    let size = stated.min(checker.device.max_allocation_bytes);
    if size.0 < 4 {
        return Err(Failure::unsupported("states that it has no constant memory"));
    }
    if checker.device.shares_host_memory && size.0 > free_host_bytes().0 / 2 {
        let observed =
            format!("states a limit of {}, which is over half of the host's free memory", stated.rounded());
        return Err(Failure::unsupported(observed));
    }
    let words_read =
        read(checker, size).map_err(|failure| failure.during(&format!("with a table of {size}")))?;
    let extent = if words_read >= size.0 / 4 { "all" } else { "both ends and samples" };
    let limit = if size == stated {
        "its stated limit".into()
    } else {
        format!("its largest allocation, which is less than its stated limit of {stated}")
    };
    Ok(format!("read {extent} of a table of {size} rightly; that is {limit}"))
}

/// Gives the number of words that were read.
fn read(checker: &mut Checker, size: Bytes) -> Result<u64, Failure> {
    let program = checker.build(include_str!("../../../../kernels/check/constant_limit.cl"), "")?.id;
    let kernel = (program, "copy_windows");
    let table = checker.worker()?.buffer(size, Access::ReadOnly)?;
    let (length, starts) = windows(size.0 / 4);
    let mut expected = Vec::new();
    for &start in &starts {
        let words: Vec<u32> = (start..start + length).map(random_word).collect();
        checker.worker()?.write(table, Bytes(start * 4), &as_bytes(&words))?;
        expected.extend(words);
    }
    let start_bytes: Vec<u8> = starts.iter().flat_map(|start| start.to_ne_bytes()).collect();
    let start_list = checker.worker()?.buffer_with(&start_bytes, Access::ReadOnly)?;
    let found = checker.output_of(kernel, expected.len(), expected.len(), |out| {
        vec![Argument::Memory(table), out, Argument::Memory(start_list), Argument::uint(length as u32)]
    })?;
    let place = |at: usize| format!("word {}", starts[at / length as usize] + at as u64 % length);
    judge::same_words(&found, &expected, place)?;
    Ok(expected.len() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_reach_both_ends_and_cover_a_small_table() {
        for words in [1, 511, 513, 16_384, 16_385, 1 << 20, 1 << 33] {
            let (length, starts) = windows(words);
            assert_eq!((starts[0], starts[starts.len() - 1] + length), (0, words));
            let gapless = starts.windows(2).all(|pair| pair[1] <= pair[0] + length);
            assert_eq!(gapless, words <= MOST_WINDOWS * WINDOW_WORDS);
        }
    }
}
