//! Runs a launch in Oclgrind, a simulator that sees every race and every access out of bounds.

use crate::launch::{Content, Extent, Launch};
use base::text;
use base::units::Bytes;
use device::driver::{Access, Argument, DriverError, QueueCommand, Worker};
use itertools::Itertools;
use model::qualifiers::AddressSpace;
use model::refusal::Refusal;
use model::tuning::{Coverage, OclgrindMessage, OclgrindRun, Severity};
use source::syntax::Edits;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

/// Looking for races takes about 100 bytes of memory for each byte of the buffers.
const LARGEST_FOR_RACES: Bytes = Bytes::mib(8);
const MOST_MESSAGES: usize = 3;
/// Oclgrind gets so many times as long for a kernel that is not optimized.
const UNOPTIMIZED_SLOWDOWN: u32 = 4;
/// This covers starting, building and filling buffers.
const SETUP_TIMEOUT: Duration = Duration::from_secs(30);

pub fn find() -> Option<PathBuf> {
    which::which("oclgrind").ok()
}

/// It is slow, so each of its launches is cut short after `deadline`.
pub fn examine(oclgrind: &Path, launch: &Launch, deadline: Duration) -> OclgrindRun {
    let bytes = Bytes(launch.memories().map(|(_, data)| data.size().0).sum());
    let launch = &with_atomic_guesses(launch).unwrap_or_else(|_| launch.clone());
    let pass = |flag: &str, options: &str, deadline: Duration| {
        let log = match tempfile::NamedTempFile::new() {
            Ok(log) => log,
            Err(error) => return (Err(DriverError::Worker(error.to_string())), Vec::new()),
        };
        let mut command = Command::new(oclgrind);
        command.args([flag, "--max-errors", "20", "--log"]).arg(log.path());
        command.args([
            "--global-mem-size",
            &(bytes.0 + (1 << 20)).to_string(),
            "--constant-mem-size",
            "16777216",
        ]);
        command.args(["--local-mem-size", "16777216", "--max-wgsize", "8192"]);
        // It cannot run what LLVM makes of an inlined function with `restrict` parameters.
        command.args(["--build-options", &format!("-Drestrict= -D__restrict= -D__restrict__= {options}")]);
        // Oclgrind puts the folder of this library on the search path.
        command.env("OPENCL_DYLIB_PATH", "liboclgrind-rt.so");
        let ran = run(command, launch, deadline);
        (ran, Vec::from_iter(messages(&fs::read_to_string(log.path()).unwrap_or_default())))
    };
    let look_for_races = || {
        let optimized = pass("--data-races", "", deadline);
        if !optimized.1.iter().any(|text| severity(text) == Severity::Race) {
            return optimized;
        }
        // LLVM may move a load out of its `if`, which then passes for a race. Only a whole run can show that.
        match pass("--data-races", crate::launch::UNOPTIMIZED, deadline * UNOPTIMIZED_SLOWDOWN) {
            as_written @ (Ok(()), _) => as_written,
            _ => optimized,
        }
    };
    let (ends, mut said) = pass("--quick", "", deadline);
    let (whole, more) = (ends.is_ok() && bytes <= LARGEST_FOR_RACES).then(look_for_races).unzip();
    said.extend(more.into_iter().flatten());
    let coverage = match (ends, whole) {
        (_, Some(Ok(()))) => Coverage::All,
        (_, Some(Err(DriverError::TimedOut { .. }))) => Coverage::EndsAndMore,
        (Ok(()), _) => Coverage::Ends(LARGEST_FOR_RACES),
        (Err(DriverError::TimedOut { .. }), _) => Coverage::PartOfOneGroup,
        (Err(error), _) => Coverage::Nothing(text::without_folders(&error.to_string())),
    };
    let distinct = said.into_iter().unique_by(|text| text.replace(|c: char| c.is_ascii_hexdigit(), ""));
    let messages = distinct.map(|text| OclgrindMessage { severity: severity(&text), text });
    OclgrindRun {
        messages: messages.sorted_by_key(|each| each.severity).take(MOST_MESSAGES).collect(),
        coverage,
    }
}

/// Oclgrind takes the plain read that starts a compare-and-swap loop for a race, so it is given an atomic one.
fn with_atomic_guesses(launch: &Launch) -> Result<Launch, Refusal> {
    let syntax = launch.syntax()?;
    let mut edits = Edits::new(&syntax);
    for (read, pointer) in syntax.guesses() {
        let space = <&str>::from(pointer.space().map_or(AddressSpace::Global, |(space, _)| space));
        let text = syntax.expanded(read.tokens());
        let load = |function, word| format!("{function}((volatile __{space} {word} *)&({text}), ({word})0)");
        let bits = format!(
            "__builtin_choose_expr(sizeof({text}) == 4, {}, {})",
            load("atomic_add", "uint"),
            load("atom_add", "ulong")
        );
        edits.replace(read.tokens(), format!("__builtin_astype({bits}, __typeof__(+({text})))"));
    }
    Ok(launch.clone().with_source(edits.apply()?))
}

fn severity(message: &str) -> Severity {
    match message {
        _ if message.contains("data race") => Severity::Race,
        _ if message.starts_with("Invalid") || message.contains("divergence") => Severity::Fault,
        _ => Severity::Warning,
    }
}

fn run(command: Command, launch: &Launch, deadline: Duration) -> Result<(), DriverError> {
    let mut worker = Worker::open_under(command, SETUP_TIMEOUT)?;
    let program = launch.program();
    let built = worker.build(&program.source, &program.options)?;
    let kernel = worker.kernel(built.id, &program.kernel)?.id;
    let mut arguments = Vec::new();
    for input in &launch.inputs {
        arguments.push(match &input.content {
            Content::Memory { data, image } => {
                let buffer = worker.buffer_with(&data.bytes, Access::ReadWrite)?;
                Argument::Memory(image.map_or(Ok(buffer), |layout| worker.image(buffer, layout))?)
            }
            Content::Same(..) => Argument::Null,
            Content::Argument(argument) => argument.clone(),
        });
    }
    for (index, input) in launch.inputs.iter().enumerate() {
        if let Content::Same(first, offset) = input.content
            && let Argument::Memory(whole) = arguments[first]
        {
            let rest = Bytes(launch.inputs[first].bytes().0 - offset.0);
            arguments[index] = Argument::Memory(if offset.0 == 0 {
                whole
            } else {
                worker.sub_buffer(whole, offset, rest)?
            });
        }
    }
    let local = launch.local.clone().unwrap_or_else(|| some_group(&launch.global));
    let offset = launch.offset.clone().map(|offset| offset.0);
    worker.timeout = deadline;
    worker
        .run_steps(vec![QueueCommand::Launch {
            kernel,
            arguments,
            global: launch.global.0.clone(),
            offset,
            local: Some(local.0),
        }])
        .map(drop)
}

/// Left to itself, Oclgrind would use groups of one, in which no barrier is ever missed.
fn some_group(global: &Extent) -> Extent {
    let divisor = |(dimension, count): (usize, &u64)| {
        (1..=if dimension == 0 { 64 } else { 2 }).rfind(|size| count % size == 0).unwrap_or(1)
    };
    Extent(global.0.iter().enumerate().map(divisor).collect())
}

/// Each message of a log on one line, with the places in the source that it names.
fn messages(log: &str) -> Vec<String> {
    let mut found: Vec<String> = Vec::new();
    let mut lines = log.lines().filter(|line| !line.trim().is_empty());
    while let Some(line) = lines.next() {
        match (found.last_mut(), line.trim().strip_prefix("At line ")) {
            _ if !line.starts_with(['\t', ' ']) && !line.starts_with("Oclgrind:") => {
                found.push(text::one_line(line))
            }
            (Some(message), Some(place)) => {
                let place = format!(", at line {}", place.split(' ').next().unwrap_or_default());
                lines.next();
                *message += if message.ends_with(&place) { "" } else { &place };
            }
            _ => {}
        }
    }
    found
}
