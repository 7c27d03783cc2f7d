//! Explains the kernels of a user's file: every load, with the line that it came from.

mod device;
mod quotes;

pub use device::on_device;

use super::code::{Code, Role};
use super::targets::Gpu;
use super::vendor::Build;
use base::{Usage, names};
use itertools::Itertools;
use model::results::explanation::{BuildError, ExplainedKernel, FileExplanation, SourceLoads, gather};
use quotes::Quoter;
use rayon::prelude::*;
use source::Source;

/// If the file does not build for one GPU, the others are still explained.
pub fn for_targets(source: &Source, kernel: Option<&str>, gpus: &[Gpu]) -> Result<FileExplanation, Usage> {
    let build = |gpu: &Gpu| {
        let failure = |message| BuildError { target: gpu.architecture.clone(), message };
        gpu.compiler.build(&gpu.architecture, source).map_err(failure)
    };
    let (builds, errors): (Vec<_>, Vec<_>) =
        gpus.par_iter().map(build).collect::<Vec<_>>().into_iter().partition_result();
    let names = builds.iter().flat_map(|build| &build.kernels).map(|kernel| kernel.name.clone());
    let names = names.unique().collect_vec();
    // The kernel may be in the code that did not build.
    let chosen = choose(source, kernel, &names)
        .or_else(|usage| if errors.is_empty() { Err(usage) } else { Ok(Vec::new()) })?;
    Ok(FileExplanation { errors, ..describe(source, &chosen, &builds) })
}

fn choose(source: &Source, kernel: Option<&str>, names: &[String]) -> Result<Vec<String>, Usage> {
    match kernel {
        _ if names.is_empty() => Err(Usage(format!(
            "{} has no __kernel function. If a macro switches it on, define that with -D",
            source.name()
        ))),
        None => Ok(names.into()),
        Some(typed) if names.iter().any(|name| name == typed) => Ok(vec![typed.into()]),
        Some(typed) => {
            Err(Usage(names::refusal("kernel", typed, &names.iter().map(String::as_str).collect_vec())))
        }
    }
}

/// Each kernel's builds follow one another, so that they can be compared.
fn describe(source: &Source, names: &[String], builds: &[Build]) -> FileExplanation {
    let mut quoter = Quoter::new(source);
    let (mut kernels, mut absent) = (Vec::new(), Vec::new());
    for (name, build) in names.iter().cartesian_product(builds) {
        match build.kernels.iter().find(|kernel| kernel.name == *name) {
            Some(kernel) => kernels.push(ExplainedKernel {
                name: name.clone(),
                target: build.target.clone(),
                origin: build.origin.clone(),
                loads: loads(&kernel.code, &mut quoter),
                resources: kernel.resources.clone(),
                notes: note_on_calls(&kernel.code).into_iter().collect(),
            }),
            None => absent.push(format!("The {} code has no kernel {name}.", build.target)),
        }
    }
    let loads = || kernels.iter().flat_map(|kernel| &kernel.loads);
    let definitions = loads().map(|loads| loads.class.definition());
    let unplaced = loads().any(|loads| loads.source.is_none()).then_some(
        "A load has no line if the compiler added it, merged it from several lines, or gave no line information.",
    );
    let from_builds = builds.iter().flat_map(|build| &build.notes).map(String::as_str);
    let notes = absent.iter().map(String::as_str).chain(definitions).chain(unplaced).chain(from_builds);
    let notes = notes.unique().map(String::from).collect();
    FileExplanation { kernels, errors: Vec::new(), notes }
}

fn loads(code: &Code, quoter: &mut Quoter) -> Vec<SourceLoads> {
    let rows = gather(code.loads().into_iter().map(|found| (found, ()))).into_iter().map(|(found, uses)| {
        SourceLoads {
            source: found.place.map(|place| quoter.quote(place)),
            in_loop: found.in_loop,
            class: found.load.class,
            instruction: found.load.instruction.clone(),
            bytes: found.load.class.has_size().then_some(found.load.bytes),
            count: uses.len() as u32,
        }
    });
    rows.sorted_by_cached_key(|row| (row.source.is_none(), row.source.clone())).collect()
}

fn note_on_calls(code: &Code) -> Option<String> {
    let is_hidden = code.0.iter().any(|line| line.role == Role::Call { is_listed: false });
    let effect = match is_hidden {
        true => "are not listed",
        false => "count as inside a loop only if the loop is in that function",
    };
    code.has_call().then(|| format!("It calls a function that was not inlined, whose loads {effect}."))
}
