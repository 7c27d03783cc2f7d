//! A read-only buffer needs no `__constant` or `const` in the kernel.

use crate::diagnose::check::checker::{Checker, random_words};
use crate::diagnose::check::specification::BUFFERS;
use crate::diagnose::check::{Check, Failure, judge};

pub const CHECK: Check = Check {
    name: "read-only-buffer",
    requirement: "CL_MEM_READ_ONLY forbids only a kernel's writes, so such a buffer may be passed as \
        __global or as __global const.",
    sections: &[BUFFERS],
    workaround: "Create the buffer with CL_MEM_READ_WRITE.",
    pitfall: None,
    run,
};

const WORDS: usize = 1024;

fn run(checker: &mut Checker) -> Result<String, Failure> {
    let program = checker.build(include_str!("../../../../kernels/check/read_only.cl"), "")?.id;
    let table = random_words(WORDS);
    for (kernel, declaration) in [("through_global", "__global"), ("through_global_const", "__global const")]
    {
        let found = checker.copy((program, kernel), WORDS, &table)?;
        judge::same_words(&found, &table, |at| format!("word {at} through {declaration}"))?;
    }
    Ok(format!("read {WORDS} words rightly through both"))
}
