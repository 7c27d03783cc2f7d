//! Loops of more than 65,535 rounds, which rusticl on llvmpipe ends early with no error.

use crate::diagnose::check::checker::Checker;
use crate::diagnose::check::specification::{LANGUAGE, RESTRICTIONS};
use crate::diagnose::check::{Check, Failure, judge};
use device::driver::Argument;

pub const CHECK: Check = Check {
    name: "long-loop",
    requirement: "A loop runs as in C99, until its condition fails. No restriction limits its rounds.",
    sections: &[LANGUAGE, RESTRICTIONS],
    workaround: "Keep the rounds of all the loops of a work-item together below the count at which they \
        stopped, and spread the rest over more work-items or launches.",
    pitfall: None,
    run,
};

/// Outer and inner rounds: one long loop, and then short ones that add up to as much.
const LOOPS: [(u32, u32); 2] = [(1, 200_000), (400, 500)];
const FIRST_STATE: u32 = 1;

/// What `kernels/check/long_loop.cl` stores.
fn expected(rounds: u32) -> [u32; 2] {
    [rounds, (0..rounds).fold(FIRST_STATE, |state, _| (state ^ (state >> 7 << 1)).wrapping_mul(0x9E37_79B1))]
}

fn judge(found: &[u32], rounds: u32) -> Result<(), Failure> {
    match *found {
        // The state tells a loop that was cut short from a count that is merely wrong.
        [ran, _] if ran < rounds && found == expected(ran) => {
            Err(Failure::wrong_result(format!("stopped after {ran} of {rounds} rounds, with no error")))
        }
        _ => judge::same_words(found, &expected(rounds), |at| ["the count", "the result"][at].into()),
    }
}

fn run(checker: &mut Checker) -> Result<String, Failure> {
    let program = checker.build(include_str!("../../../../kernels/check/long_loop.cl"), "")?.id;
    for (outer, inner) in LOOPS {
        let found = checker.output_of((program, "count_rounds"), 1, 2, |out| {
            vec![out, Argument::uint(outer), Argument::uint(inner), Argument::uint(FIRST_STATE)]
        })?;
        let part = if outer == 1 { "in one loop".into() } else { format!("in {outer} loops of {inner}") };
        judge(&found, outer * inner).map_err(|failure| failure.during(&part))?;
    }
    Ok(format!("ran all {} rounds, as one loop and as nested ones", LOOPS[0].1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_loop_and_a_wrong_result_each_fail() {
        assert_eq!(judge(&expected(70_000), 70_000), Ok(()));
        assert!(judge(&expected(65_535), 70_000).unwrap_err().reason.starts_with("stopped after 65535 of"));
        assert!(judge(&[70_000, expected(65_535)[1]], 70_000).unwrap_err().reason.contains("the result is"));
    }
}
