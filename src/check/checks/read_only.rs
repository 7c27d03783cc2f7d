//! A read-only buffer needs no `__constant` or `const` in the kernel.

use crate::check::lab::{Lab, random_words};
use crate::check::specification::BUFFERS;
use crate::check::{Check, Shortfall, judge};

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

fn run(lab: &mut Lab) -> Result<String, Shortfall> {
    let program = lab.build(include_str!("../../../kernels/check/read_only.cl"), "")?.id;
    let table = random_words(WORDS);
    for (kernel, declaration) in [("through_global", "__global"), ("through_global_const", "__global const")]
    {
        let found = lab.copy(program, kernel, WORDS, &table)?;
        judge::same_words(&found, &table, |at| format!("word {at} through {declaration}"))?;
    }
    Ok(format!("read {WORDS} words rightly through both"))
}
