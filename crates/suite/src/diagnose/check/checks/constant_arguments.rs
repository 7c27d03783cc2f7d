//! Several `__constant` arguments whose data never left the device. One NVIDIA driver gave back only
//! the first row of such a matrix.

use crate::diagnose::check::checker::{Checker, launch, word_bytes};
use crate::diagnose::check::specification::{COMMAND_ORDER, CONSTANT_SPACE, DEVICE_QUERIES};
use crate::diagnose::check::{Check, Failure, judge};
use device::driver::{Access, Argument, MemoryId, ProgramId, QueueCommand};
use itertools::Itertools;
use model::results::Status;
use std::collections::HashMap;
use std::iter;

pub const CHECK: Check = Check {
    name: "constant-arguments",
    requirement: "In an in-order queue a kernel sees what earlier commands wrote, and it may take \
        CL_DEVICE_MAX_CONSTANT_ARGS __constant arguments.",
    sections: &[COMMAND_ORDER, DEVICE_QUERIES, CONSTANT_SPACE],
    workaround: "Declare the arguments __global const, or pack them into one __constant struct.",
    pitfall: None,
    run,
};

const SOURCE: &str = include_str!("../../../../kernels/check/constant_arguments.cl");
/// The value of the first word that is produced. Every later one is 1 more.
const FIRST: u32 = 100;
/// Every device has room for 128 arguments, and the output is one.
const ALWAYS_FIT: usize = 127;
/// Bounds the source text, whatever a driver states.
const MOST_TRIED: usize = 1024;
/// A longer list of arguments is sampled: llvmpipe takes minutes to compile a copy of them all.
const MOST_COPIED: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, derive_more::Display)]
#[display(rename_all = "lowercase")]
enum Operand {
    Settings,
    Rows,
    Point,
    /// One more `float4`, written by the host.
    #[display("extra{_0}")]
    Extra(usize),
}

impl Operand {
    /// Its type, and the macro that copies it.
    fn spelling(self) -> (&'static str, &'static str) {
        match self {
            Self::Settings => ("settings_t", "COPY_SETTINGS"),
            Self::Rows => ("float4", "COPY_ROWS"),
            Self::Point => ("float3", "COPY_POINT"),
            Self::Extra(_) => ("float4", "COPY_EXTRA"),
        }
    }

    /// The whole `float4`s that a reader stores for it.
    fn expected(self) -> Vec<u32> {
        let (start, count) = match self {
            Self::Rows => (0, 16),
            Self::Point => (16, 3),
            Self::Settings => (19, 1),
            Self::Extra(number) => (20 + 4 * number as u32, 4),
        };
        let values = (start..start + count).map(|value| ((FIRST + value) as f32).to_bits());
        values.chain(iter::repeat(0)).take(count.next_multiple_of(4) as usize).collect()
    }
}

/// A kernel that takes `arguments`, and copies `copied` to its output.
#[derive(Clone, Debug, PartialEq)]
struct Reader {
    arguments: Vec<Operand>,
    copied: Vec<Operand>,
}

impl Reader {
    fn of(arguments: Vec<Operand>) -> Self {
        Self { copied: arguments.clone(), arguments }
    }

    /// The kernel gets `count` arguments, of which the rows are number `position`.
    fn padded(count: usize, position: usize) -> Self {
        let others = [Operand::Settings, Operand::Point].into_iter().chain((0..).map(Operand::Extra));
        let mut arguments: Vec<_> = others.take(count - 1).collect();
        arguments.insert(position, Operand::Rows);
        let step = count.div_ceil(MOST_COPIED);
        let is_copied = |at: &usize| at.is_multiple_of(step) || [position, count - 1].contains(at);
        Self { copied: (0..count).filter(is_copied).map(|at| arguments[at]).collect(), arguments }
    }

    fn source(&self, number: usize) -> String {
        let parameter = |operand: &Operand| format!("__constant {} *{operand}, ", operand.spelling().0);
        let parameters: String = self.arguments.iter().map(parameter).collect();
        let mut source = format!("\n__kernel void reader{number}({parameters}__global float4 *out)\n{{\n");
        let mut at = 0;
        for operand in &self.copied {
            source += &format!("    {}({operand}, {at})\n", operand.spelling().1);
            at += operand.expected().len() / 4;
        }
        source + "}\n"
    }

    fn expected(&self) -> Vec<u32> {
        self.copied.iter().flat_map(|operand| operand.expected()).collect()
    }

    fn judge(&self, found: &[u32]) -> Result<(), Failure> {
        let mut places = Vec::new();
        for operand in &self.copied {
            let words = 0..operand.expected().len();
            places.extend(words.map(|at| format!("word {} of {operand}[{}]", at % 4, at / 4)));
        }
        judge::same_words(found, &self.expected(), |at| places[at].clone())
    }

    fn describe(&self) -> String {
        let count = self.arguments.len();
        match self.arguments.iter().position(|&operand| operand == Operand::Rows) {
            Some(at) if count > 3 => format!("with the rows as argument {} of {count}", at + 1),
            _ => format!("with the arguments ({})", self.arguments.iter().join(", ")),
        }
    }
}

/// The kernel that showed NVIDIA's fault, every order of its three arguments, and other counts up to `limit`.
fn readers(limit: usize) -> Vec<Reader> {
    use Operand::{Point, Rows, Settings};
    let mut readers = vec![Reader { arguments: vec![Settings, Rows, Point], copied: vec![Rows] }];
    readers.extend([Settings, Rows, Point].into_iter().permutations(3).map(Reader::of));
    readers.extend([vec![Rows], vec![Settings, Rows], vec![Rows, Point]].map(Reader::of));
    let between = (4..=8).chain([16, 64]).filter(|&count| count < limit);
    readers.extend(between.map(|count| Reader::padded(count, count / 2)));
    if limit > 3 {
        readers.extend([0, limit - 1].map(|position| Reader::padded(limit, position)));
    }
    readers.retain(|reader| reader.arguments.len() <= limit);
    readers
}

fn run(checker: &mut Checker) -> Result<String, Failure> {
    let stated = checker.device.max_constant_arguments as usize;
    if stated == 0 {
        return Err(Failure::unsupported("states that a kernel takes no __constant argument"));
    }
    let guaranteed = stated.min(ALWAYS_FIT);
    let readers = readers(guaranteed);
    let program = build(checker, &readers)?;
    let mut buffers = produce(checker, program)?;
    for (number, reader) in readers.iter().enumerate() {
        let result = check_reader(checker, (program, number), reader, &mut buffers);
        result.map_err(|failure| failure.during(&reader.describe()))?;
    }
    let observed = format!(
        "gave the right data to {} kernels with 1 to {guaranteed} arguments in several orders",
        readers.len()
    );
    if stated == guaranteed {
        return Ok(format!("{observed}; that is its stated limit"));
    }

    // CL_DEVICE_MAX_PARAMETER_SIZE may be the lower limit, so here a refusal breaks no rule.
    let most = stated.min(MOST_TRIED);
    let longest = [Reader::padded(most, most - 1)];
    let result = build(checker, &longest)
        .and_then(|program| check_reader(checker, (program, 0), &longest[0], &mut buffers));
    match result {
        Ok(()) => Ok(format!("{observed}, and to one with {most}; its stated limit is {stated}")),
        Err(Failure { status: Status::BuildFailed | Status::Error, reason: refusal, .. }) => Ok(format!(
            "{observed}. It states a limit of {stated} but refused {most}, as it may if they exceed \
             CL_DEVICE_MAX_PARAMETER_SIZE: {refusal}"
        )),
        Err(failure) => Err(failure.during(&longest[0].describe())),
    }
}

fn build(checker: &mut Checker, readers: &[Reader]) -> Result<ProgramId, Failure> {
    let kernels = readers.iter().enumerate().map(|(number, reader)| reader.source(number)).join("");
    Ok(checker.build(&format!("{SOURCE}{kernels}"), "")?.id)
}

/// Read-only buffers that were filled on the device, from buffers that a kernel wrote.
fn produce(checker: &mut Checker, program: ProgramId) -> Result<HashMap<Operand, MemoryId>, Failure> {
    let (mut buffers, mut arguments, mut copies) = (HashMap::new(), Vec::new(), Vec::new());
    for (operand, words) in [(Operand::Settings, 1), (Operand::Rows, 16), (Operand::Point, 4)] {
        let (from, to) =
            (checker.poisoned(words, Access::WriteOnly)?, checker.poisoned(words, Access::ReadOnly)?);
        arguments.push(Argument::Memory(from));
        copies.push(QueueCommand::Copy { from, to, bytes: word_bytes(words) });
        buffers.insert(operand, to);
    }
    arguments.push(Argument::uint(FIRST));
    let producer = launch(checker.worker()?.kernel(program, "produce")?.id, 1, arguments);
    checker.worker()?.run_steps([vec![producer], copies].concat())?;
    Ok(buffers)
}

/// Launches the reader with this number in the program, and judges its output. It first adds to
/// `buffers` the extra ones that the reader needs.
fn check_reader(
    checker: &mut Checker,
    (program, number): (ProgramId, usize),
    reader: &Reader,
    buffers: &mut HashMap<Operand, MemoryId>,
) -> Result<(), Failure> {
    let mut arguments = Vec::new();
    for operand in &reader.arguments {
        if !buffers.contains_key(operand) {
            buffers.insert(*operand, checker.input(&operand.expected())?);
        }
        arguments.push(Argument::Memory(buffers[operand]));
    }
    let (name, words) = (format!("reader{number}"), reader.expected().len());
    reader.judge(&checker.output_of((program, &name), 1, words, |out| [arguments, vec![out]].concat())?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_driver_that_gives_only_the_first_row_fails() {
        let reader = &readers(8)[0];
        let mut found = reader.expected();
        assert_eq!(reader.judge(&found), Ok(()));
        found[4..].fill(0);
        let observed = reader.judge(&found).unwrap_err().reason;
        assert!(observed.contains("12 of 16 words") && observed.contains("word 0 of rows[1]"), "{observed}");
    }

    #[test]
    fn swapped_arguments_fail() {
        let reader = Reader::padded(9, 0);
        for at in 1..9 {
            let mut swapped = reader.clone();
            swapped.copied.swap(at - 1, at);
            assert_eq!(reader.judge(&swapped.expected()).unwrap_err().status, Status::WrongResult);
        }
    }

    #[test]
    fn counts_reach_the_limit_and_never_pass_it() {
        for limit in [1, 2, 3, 4, 8, 9, ALWAYS_FIT] {
            let counts: Vec<_> = readers(limit).iter().map(|reader| reader.arguments.len()).collect();
            assert_eq!(counts.iter().max(), Some(&limit));
            assert!((1..=limit.min(8)).all(|count| counts.contains(&count)));
        }
    }
}
