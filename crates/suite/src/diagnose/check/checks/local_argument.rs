//! A `__local` argument that grows between launches. rusticl on Vulkan keeps the size of the first.

use crate::diagnose::check::checker::{Checker, random_words, word_bytes};
use crate::diagnose::check::specification::KERNEL_ARGUMENTS;
use crate::diagnose::check::{Check, Failure, judge};
use device::driver::{Access, Argument, QueueCommand};

pub const CHECK: Check = Check {
    name: "growing-local-argument",
    requirement: "A launch gets as much __local memory for an argument as clSetKernelArg last asked for, \
        whatever earlier launches of the kernel had.",
    sections: &[KERNEL_ARGUMENTS],
    workaround: "Launch with the largest size first, or build the program again for each size, as \
        `clmembench run` and `tune` do.",
    pitfall: None,
    run,
};

const FIRST_WORDS: usize = 64;
const MOST_WORDS: usize = 4096;

fn run(checker: &mut Checker) -> Result<String, Failure> {
    let program = checker.build(include_str!("../../../../kernels/check/local_argument.cl"), "")?.id;
    let kernel = checker.worker()?.kernel(program, "reverse")?;
    let group = vec![checker.device.group_size(kernel.max_group_size.min(64) as u32).into()];
    let last_words = MOST_WORDS.min(checker.device.local_bytes.0 as usize / 8);
    let [first, last] = [FIRST_WORDS, last_words].map(word_bytes);
    if last <= first {
        return Err(Failure::unsupported(format!(
            "states only {} of __local memory",
            checker.device.local_bytes
        )));
    }
    for (words, launch) in
        [(FIRST_WORDS, format!("with {first}")), (last_words, format!("with {last} after {first}"))]
    {
        let mut table = random_words(words);
        let input = checker.input(&table)?;
        let out = checker.poisoned(words, Access::WriteOnly)?;
        let arguments = vec![
            Argument::Memory(input),
            Argument::Memory(out),
            Argument::Local(word_bytes(words)),
            Argument::uint(words as u32),
        ];
        let global = group.clone();
        let step = QueueCommand::Launch {
            kernel: kernel.id,
            arguments,
            global,
            offset: None,
            local: Some(group.clone()),
        };
        checker.worker()?.run_steps(vec![step]).map_err(|error| Failure::from(error).during(&launch))?;
        let found = checker.worker()?.read_words(out, words as u64)?;
        table.reverse();
        judge::same_words(&found, &table, |at| format!("word {at}"))
            .map_err(|failure| failure.during(&launch))?;
    }
    Ok(format!("gave right results with {first}, and then with {last}"))
}
