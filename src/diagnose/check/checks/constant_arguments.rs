//! Several `__constant` arguments whose data never left the device. One NVIDIA driver gave back only
//! the first row of such a matrix.

use crate::diagnose::check::checker::{Checker, launch, word_bytes};
use crate::diagnose::check::specification::{COMMAND_ORDER, CONSTANT_SPACE, DEVICE_QUERIES};
use crate::diagnose::check::{Check, Failure, judge};
use crate::driver::{Access, Argument, MemoryId, ProgramId, Step};
use crate::model::results::Status;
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Operand {
    Settings,
    Rows,
    Point,
    /// One more `float4`, written by the host.
    Extra(usize),
}

impl Operand {
    fn name(self) -> String {
        match self {
            Self::Settings => "settings".into(),
            Self::Rows => "rows".into(),
            Self::Point => "point".into(),
            Self::Extra(number) => format!("extra{number}"),
        }
    }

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
    fn of(arguments: &[Operand]) -> Self {
        Self { arguments: arguments.into(), copied: arguments.into() }
    }

    /// With `count` arguments, of which the rows are number `position`.
    fn padded(count: usize, position: usize) -> Self {
        let others = [Operand::Settings, Operand::Point].into_iter().chain((0..).map(Operand::Extra));
        let mut arguments: Vec<_> = others.take(count - 1).collect();
        arguments.insert(position, Operand::Rows);
        let step = count.div_ceil(MOST_COPIED);
        let is_copied = |at: &usize| at.is_multiple_of(step) || [position, count - 1].contains(at);
        Self { copied: (0..count).filter(is_copied).map(|at| arguments[at]).collect(), arguments }
    }

    fn source(&self, name: &str) -> String {
        let parameter =
            |operand: &Operand| format!("__constant {} *{}, ", operand.spelling().0, operand.name());
        let parameters: String = self.arguments.iter().map(parameter).collect();
        let mut source = format!("\n__kernel void {name}({parameters}__global float4 *out)\n{{\n");
        let mut at = 0;
        for operand in &self.copied {
            source += &format!("    {}({}, {at})\n", operand.spelling().1, operand.name());
            at += operand.expected().len() / 4;
        }
        source + "}\n"
    }

    fn expected(&self) -> Vec<u32> {
        self.copied.iter().flat_map(|operand| operand.expected()).collect()
    }

    fn judge(&self, found: &[u32]) -> Result<(), Failure> {
        let places = || {
            self.copied.iter().flat_map(|operand| (0..operand.expected().len()).map(move |at| (operand, at)))
        };
        let place = |at| {
            let place = places()
                .nth(at)
                .map(|(operand, at)| format!("word {} of {}[{}]", at % 4, operand.name(), at / 4));
            place.unwrap_or_default()
        };
        judge::same_words(found, &self.expected(), place)
    }

    fn describe(&self) -> String {
        let names: Vec<_> = self.arguments.iter().map(|operand| operand.name()).collect();
        match names.iter().position(|name| name == "rows") {
            Some(at) if names.len() > 3 => format!("with the rows as argument {} of {}", at + 1, names.len()),
            _ => format!("with the arguments ({})", names.join(", ")),
        }
    }
}

/// The kernel that met the fault, every order of its three arguments, and other counts up to `limit`.
fn readers(limit: usize) -> Vec<Reader> {
    use Operand::{Point, Rows, Settings};
    let mut readers = vec![Reader { arguments: vec![Settings, Rows, Point], copied: vec![Rows] }];
    let orders: [&[Operand]; 9] = [
        &[Settings, Rows, Point],
        &[Settings, Point, Rows],
        &[Rows, Settings, Point],
        &[Rows, Point, Settings],
        &[Point, Settings, Rows],
        &[Point, Rows, Settings],
        &[Rows],
        &[Settings, Rows],
        &[Rows, Point],
    ];
    readers.extend(orders.map(Reader::of));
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
    let sure = stated.min(ALWAYS_FIT);
    let readers = readers(sure);
    let program = build(checker, &readers)?;
    let mut buffers = produce(checker, program)?;
    read_all(checker, program, &readers, &mut buffers)?;
    let observed = format!(
        "gave the right data to {} kernels with 1 to {sure} arguments in several orders",
        readers.len()
    );
    if stated == sure {
        return Ok(format!("{observed}; that is its stated limit"));
    }

    // CL_DEVICE_MAX_PARAMETER_SIZE may be the lower limit, so here a refusal breaks no rule.
    let most = stated.min(MOST_TRIED);
    let longest = [Reader::padded(most, most - 1)];
    let attempt =
        build(checker, &longest).and_then(|program| read(checker, program, 0, &longest[0], &mut buffers));
    match attempt {
        Ok(found) => {
            longest[0].judge(&found).map_err(|failure| failure.during(&longest[0].describe()))?;
            Ok(format!("{observed}, and to one with {most}; its stated limit is {stated}"))
        }
        Err(Failure { status: Status::BuildFailed | Status::Error, reason: refusal, .. }) => Ok(format!(
            "{observed}. It states a limit of {stated} but refused {most}, as it may if they exceed \
             CL_DEVICE_MAX_PARAMETER_SIZE: {refusal}"
        )),
        Err(failure) => Err(failure.during(&longest[0].describe())),
    }
}

fn reader_name(number: usize) -> String {
    format!("reader{number}")
}

fn build(checker: &mut Checker, readers: &[Reader]) -> Result<ProgramId, Failure> {
    let kernels: String =
        readers.iter().enumerate().map(|(number, reader)| reader.source(&reader_name(number))).collect();
    Ok(checker.build(&format!("{SOURCE}{kernels}"), "")?.id)
}

/// Read-only buffers that were filled on the device, from buffers that a kernel wrote.
fn produce(checker: &mut Checker, program: ProgramId) -> Result<HashMap<Operand, MemoryId>, Failure> {
    let (mut buffers, mut arguments, mut copies) = (HashMap::new(), Vec::new(), Vec::new());
    for (operand, words) in [(Operand::Settings, 1), (Operand::Rows, 16), (Operand::Point, 4)] {
        let (from, to) =
            (checker.poisoned(words, Access::WriteOnly)?, checker.poisoned(words, Access::ReadOnly)?);
        arguments.push(Argument::Memory(from));
        copies.push(Step::Copy { from, to, bytes: word_bytes(words) });
        buffers.insert(operand, to);
    }
    arguments.push(Argument::uint(FIRST));
    let producer = launch(checker.kernel(program, "produce")?, 1, arguments);
    checker.worker()?.run_steps([vec![producer], copies].concat())?;
    Ok(buffers)
}

fn read_all(
    checker: &mut Checker,
    program: ProgramId,
    readers: &[Reader],
    buffers: &mut HashMap<Operand, MemoryId>,
) -> Result<(), Failure> {
    readers.iter().enumerate().try_for_each(|(number, reader)| {
        let result = read(checker, program, number, reader, buffers).and_then(|found| reader.judge(&found));
        result.map_err(|failure| failure.during(&reader.describe()))
    })
}

/// Launches a reader, first making the extra buffers that it lacks.
fn read(
    checker: &mut Checker,
    program: ProgramId,
    number: usize,
    reader: &Reader,
    buffers: &mut HashMap<Operand, MemoryId>,
) -> Result<Vec<u32>, Failure> {
    let mut arguments = Vec::new();
    for operand in &reader.arguments {
        if !buffers.contains_key(operand) {
            buffers.insert(*operand, checker.input(&operand.expected())?);
        }
        arguments.push(Argument::Memory(buffers[operand]));
    }
    let kernel = checker.kernel(program, &reader_name(number))?;
    Ok(checker.output_of(kernel, 1, reader.expected().len(), |out| [arguments, vec![out]].concat())?)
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
