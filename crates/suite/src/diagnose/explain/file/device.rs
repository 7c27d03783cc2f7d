//! Builds a user's file on a device, and reads the binary that its driver gives back.

use super::{choose, describe};
use crate::diagnose::explain::amd_object::{self, Disassembler};
use crate::diagnose::explain::binaries::Format;
use crate::diagnose::explain::dialect::{amd, ptx, sass};
use crate::diagnose::explain::listings::{FROM_DRIVER, as_text};
use crate::diagnose::explain::nvidia::{self, Assembler};
use crate::diagnose::explain::resources;
use crate::diagnose::explain::tool::ToolFolders;
use crate::diagnose::explain::vendor::{Build, BuiltKernel};
use base::Usage;
use device::driver::DriverError;
use device::engine::Connection;
use itertools::Itertools;
use model::results::explanation::{BuildError, FileExplanation};
use source::Source;
use std::time::{Duration, Instant};

/// `timeout` limits the tools that read each binary.
pub fn on_device(
    source: &Source,
    kernel: Option<&str>,
    mut connection: Connection,
    timeout: Duration,
) -> Result<FileExplanation, Usage> {
    let target = connection.found.device.label();
    let mut build = |option: &str| {
        connection.ask(|worker| {
            let built =
                worker.build(&source.driver_text(), &format!("{} {option}", source.compiler.options))?;
            Ok((worker.kernel_names(built.id)?, worker.binary(built.id)?))
        })
    };
    let (names, binary) = match build("") {
        Ok(built) => built,
        Err(error) => {
            let message = match error {
                DriverError::BuildFailed { log } if !log.trim().is_empty() => log.trim().into(),
                other => other.to_string(),
            };
            return Ok(FileExplanation {
                errors: vec![BuildError { target, message }],
                ..Default::default()
            });
        }
    };
    let names = choose(source, kernel, &names)?;
    let folders = ToolFolders::from_environment();
    let read = |binary: &[u8]| read(binary, &names, &folders, Instant::now() + timeout);
    let plain = read(&binary);
    let lined = line_option(&binary).and_then(|option| build(option).ok()).map(|(_, binary)| read(&binary));
    // An option for debugging may change the code, and lines are not worth showing other loads.
    let Reading { builds, notes } = lined.filter(|lined| lined.has_loads_of(&plain)).unwrap_or(plain);
    let mut explanation = describe(source, &names, &builds);
    explanation.notes.extend(notes);
    Ok(explanation)
}

/// The build option that makes the driver of such a binary record source lines.
fn line_option(binary: &[u8]) -> Option<&'static str> {
    match Format::of(binary) {
        Format::Ptx => Some("-nv-line-info"),
        Format::AmdObject => Some("-gline-tables-only"),
        Format::Unreadable(_) => None,
    }
}

/// The forms of code in a binary that could be read, and why the others could not.
#[derive(Default)]
struct Reading {
    builds: Vec<Build>,
    notes: Vec<String>,
}

impl Reading {
    fn add(&mut self, target: &str, kernels: Result<(String, Vec<BuiltKernel>), String>) {
        match kernels {
            Ok((origin, kernels)) => {
                self.builds.push(Build { target: target.into(), origin, kernels, notes: Vec::new() })
            }
            Err(note) => self.notes.push(note),
        }
    }

    fn has_loads_of(&self, other: &Self) -> bool {
        let [own, other] = [self, other].map(|reading| {
            let kernels = reading.builds.iter().flat_map(|build| &build.kernels);
            let loads = kernels
                .map(|kernel| kernel.code.loads().into_iter().map(|found| (found.load, found.in_loop)));
            loads.map(Itertools::counts).collect_vec()
        });
        own == other
    }
}

fn read(binary: &[u8], names: &[String], folders: &ToolFolders, deadline: Instant) -> Reading {
    let kernels = |parse: &dyn Fn(&str) -> Option<_>| {
        let kernel = |name: &String| {
            parse(name).map(|(code, resources)| BuiltKernel { name: name.clone(), code, resources })
        };
        names.iter().filter_map(kernel).collect_vec()
    };
    let not_shown = |cause| format!("The machine code is not shown: {cause}.");
    let mut reading = Reading::default();
    match Format::of(binary) {
        Format::Ptx => {
            let program = as_text(binary);
            let machine_code = Assembler::find(folders).and_then(|assembler| {
                let (listing, log) = assembler.assemble(&program, deadline).map_err(not_shown)?;
                let parse = |name: &str| Some((sass::parse(&listing, name)?, resources::nvidia(&log, name).unwrap_or_default()));
                Ok((assembler.origin(&program, deadline), kernels(&parse)))
            });
            reading.add("machine", machine_code);
            let parse = |name: &str| Some((ptx::parse(&program, name)?, Default::default()));
            reading.add("PTX", Ok((FROM_DRIVER.into(), kernels(&parse))));
            reading.notes.push(nvidia::PTX_MISLEADS.into());
        }
        Format::AmdObject => {
            let machine_code = Disassembler::find(folders).and_then(|disassembler| {
                let listing = disassembler.listing(binary, deadline).map_err(not_shown)?;
                let stated = resources::amd(&disassembler.metadata(binary, deadline).unwrap_or_default());
                let stated = |name: &str| stated.iter().find(|(each, _)| each == name).map(|(_, resources)| resources.clone());
                let parse = |name: &str| Some((amd::parse(&listing, name)?, stated(name).unwrap_or_default()));
                Ok((amd_object::ORIGIN.into(), kernels(&parse)))
            });
            reading.add("machine", machine_code);
        }
        Format::Unreadable(what) => reading.notes.push(format!(
            "The file builds, but this driver's program binary is {what}, so its loads cannot be shown. Add \
             `--target gfx1030` to see them for an AMD GPU, or `--target dg2` for an Intel one. Neither needs a GPU."
        )),
    }
    reading
}

#[cfg(all(test, target_os = "linux"))]
mod llvm_tests {
    use super::*;
    use crate::diagnose::explain::device_library::FOR_AMD;
    use crate::diagnose::explain::tool::Scratch;
    use model::results::explanation::{ExplainedKernel, LoadClass};
    use source::{Compiler, KernelFile};

    const TEXT: &str = include_str!("../../../../../../tests/fixtures/explain/lines.cl");

    fn deadline() -> Instant {
        Instant::now() + Duration::from_secs(120)
    }

    fn explain(binary: &[u8], folders: &ToolFolders) -> Vec<ExplainedKernel> {
        let file = KernelFile::new("lines.cl".as_ref(), TEXT.into());
        let source = Source::new(file.clone(), Compiler::new(&file, &[], &[], "").unwrap());
        let names = ["weigh".to_owned()];
        describe(&source, &names, &read(binary, &names, folders, deadline()).builds).kernels
    }

    fn classes(kernel: &ExplainedKernel) -> Vec<(&str, LoadClass)> {
        let rows = kernel.loads.iter().map(|loads| (loads.source.as_ref().unwrap(), loads.class));
        rows.map(|(source, class)| (source.text.as_deref().unwrap(), class)).dedup().collect()
    }

    const LINES: [&str; 3] =
        ["staged[lane] = in[lane];", "sum += weights[k];", "out[lane] = sum * staged[count];"];

    fn amd_object(options: &[&str]) -> Vec<u8> {
        let scratch = Scratch::new(deadline()).unwrap();
        scratch.write("lines.cl", TEXT).unwrap();
        let clang = &ToolFolders::from_environment().find_versions("clang")[0];
        let lane = "-DLANE=__builtin_amdgcn_workitem_id_x()";
        let arguments = [FOR_AMD, "-mcpu=gfx906", "-nogpulib", lane, "-c", "lines.cl", "-o", "lines.o"];
        scratch.run(clang, &[&arguments, options].concat()).unwrap();
        scratch.read("lines.o").unwrap()
    }

    #[test]
    fn an_amd_object_gives_lines_and_resources() {
        let kernels = explain(&amd_object(&["-O3", "-gline-tables-only"]), &ToolFolders::from_environment());
        let expected = [LoadClass::Vector, LoadClass::Scalar, LoadClass::Local];
        assert_eq!(classes(&kernels[0]), LINES.into_iter().zip(expected).collect_vec());
        assert_eq!((kernels[0].resources.local_bytes, kernels[0].resources.lanes), (Some(256), Some(64)));
    }

    #[test]
    fn lines_are_refused_if_they_change_the_loads() {
        let folders = ToolFolders::from_environment();
        let [plain, lined, unoptimised] = [&["-O3"][..], &["-O3", "-gline-tables-only"], &["-O0", "-g"]]
            .map(|options| read(&amd_object(options), &["weigh".into()], &folders, deadline()));
        assert!(lined.has_loads_of(&plain) && !unoptimised.has_loads_of(&plain));
    }

    #[test]
    fn ptx_and_its_machine_code_give_lines() {
        let folder = [env!("CARGO_MANIFEST_DIR"), "../../tests/fixtures/explain/replay"].iter().collect();
        let binary = include_bytes!("../../../../../../tests/fixtures/explain/lines.ptx");
        let [machine, ptx] = &explain(binary, &ToolFolders(vec![folder]))[..] else { panic!() };
        let expected =
            |weights| LINES.into_iter().zip([LoadClass::Global, weights, LoadClass::Local]).collect_vec();
        assert_eq!(classes(ptx), expected(LoadClass::Constant));
        assert_eq!(classes(machine), expected(LoadClass::ReadOnly));
        assert_eq!((machine.resources.local_bytes, machine.resources.spilled_bytes), (Some(256), Some(0)));
        assert!(machine.resources.registers > Some(0));
    }
}
