//! Explains the program binaries that a driver gave, whichever of them can be read.

use super::amd_object::{self, Disassembler};
use super::dialect::{amd, ptx};
use super::listings::{Binary, add_listing, as_text, each_distinct, no_kernel};
use super::tool::ToolFolders;
use super::{KERNEL, nvidia};
use model::results::explanation::{Explanation, gather};
use std::time::{Duration, Instant};

/// The time limit for all runs of all tools together.
const TOOL_TIME: Duration = Duration::from_secs(30);
/// `EM_AMDGPU`, as the bytes of an ELF header's `e_machine`.
const AMD_MACHINE: [u8; 2] = [224, 0];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Format {
    Ptx,
    AmdObject,
    /// The text says what kind of binary it is.
    Unreadable(&'static str),
}

impl Format {
    pub fn of(binary: &[u8]) -> Self {
        let has = |directive| ptx::directive(&as_text(binary), directive).is_some();
        match binary {
            [] => Self::Unreadable("empty"),
            [0x7f, b'E', b'L', b'F', ..] if binary.get(18..20) == Some(&AMD_MACHINE) => Self::AmdObject,
            [0x7f, b'E', b'L', b'F', ..] => Self::Unreadable("an ELF file that is not AMD GPU code"),
            [b'B', b'C', 0xc0, 0xde, ..] => Self::Unreadable("LLVM bitcode"),
            [0x03, 0x02, 0x23, 0x07, ..] => Self::Unreadable("SPIR-V"),
            _ if has(".version") && has(".target") => Self::Ptx,
            _ => Self::Unreadable("in a format of the driver's own"),
        }
    }
}

/// If one binary of a driver cannot be read, the others need not be built.
pub fn is_readable(binary: &[u8]) -> bool {
    !matches!(Format::of(binary), Format::Unreadable(_))
}

/// Takes any of [`cases`](super::cases), each with its binary. What goes wrong becomes a remark.
pub fn from_binaries(binaries: &[Binary]) -> Explanation {
    with_tools(binaries, &ToolFolders::from_environment())
}

pub(super) fn with_tools(binaries: &[Binary], folders: &ToolFolders) -> Explanation {
    let deadline = Instant::now() + TOOL_TIME;
    let mut explanation = Explanation::default();
    for (format, binaries) in gather(binaries.iter().map(|pair| (Format::of(&pair.1), pair.clone()))) {
        match format {
            Format::Ptx => nvidia::explain(&mut explanation, &binaries, folders, deadline),
            Format::AmdObject => explain_amd(&mut explanation, &binaries, folders, deadline),
            Format::Unreadable(what) => explanation.remarks.push(format!(
                "This driver's program binary is {what}, so its loads cannot be shown. PTX and AMD GPU code \
                 can be read, and `clmembench explain --target gfx906 dg2` shows an AMD and an Intel GPU without one."
            )),
        }
    }
    explanation
}

fn explain_amd(explanation: &mut Explanation, objects: &[Binary], folders: &ToolFolders, deadline: Instant) {
    let disassembler = match Disassembler::find(folders) {
        Ok(disassembler) => disassembler,
        Err(remark) => return explanation.remarks.push(remark),
    };
    let codes = each_distinct(objects, |object| {
        amd::parse(&disassembler.listing(object, deadline)?, KERNEL).ok_or_else(|| no_kernel(KERNEL))
    });
    add_listing(explanation, "Machine code", amd_object::ORIGIN, codes);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::explain::cases;

    #[test]
    fn an_unreadable_binary_is_named_once() {
        for (binary, what) in [
            (&b""[..], "empty"),
            (b"\x7fELF", "an ELF file"),
            (b"BC\xc0\xde", "LLVM bitcode"),
            (b"poclbin\0\n.version 1\n.target sm_90", "in a format of the driver's own"),
        ] {
            assert!(!is_readable(binary));
            let binaries: Vec<_> = cases().into_iter().map(|case| (case, binary.to_vec())).collect();
            let explanation = from_binaries(&binaries);
            assert!(explanation.listings.is_empty());
            assert!(matches!(&explanation.notes()[..], [note] if note.contains(what)), "{explanation:?}");
        }
        assert_eq!(from_binaries(&[]), Explanation::default());
    }
}

/// These need a real clang and llvm-objdump.
#[cfg(all(test, target_os = "linux"))]
mod llvm_tests {
    use super::*;
    use crate::diagnose::explain::clang::{Clang, ClangOptions};
    use crate::diagnose::explain::code::Code;
    use crate::diagnose::explain::tool::Scratch;
    use crate::diagnose::explain::{SEED, cases};
    use crate::workload::{Workload, simulated_target};
    use fixtures::simulated_gpu;
    use model::case::Case;
    use model::path::{GLOBAL_CONST, LOCAL};
    use std::fs;

    /// The object file that a real clang makes of a case, and the assembly that it came from.
    fn amd_object(case: Case, clang: &Clang) -> (Vec<u8>, Code) {
        let program = Workload::with_first_shape(case, &simulated_target(simulated_gpu()), SEED)
            .unwrap()
            .reader
            .program;
        let assembly = clang.assembly("gfx906", &program).unwrap();
        let object = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        let scratch = Scratch::new(Instant::now() + TOOL_TIME).unwrap();
        scratch.write("kernel.s", &assembly).unwrap();
        let arguments =
            ["--target=amdgcn-amd-amdhsa", "-mcpu=gfx906", "-c", "kernel.s", "-o", object.to_str().unwrap()];
        scratch.run(&clang.tool, &arguments).unwrap();
        (fs::read(&object).unwrap(), amd::parse(&assembly, KERNEL).unwrap())
    }

    #[test]
    fn an_amd_object_shows_the_loads_of_its_assembly() {
        let clang = Clang::choose(&ClangOptions::default(), &["gfx906"], TOOL_TIME).unwrap().unwrap();
        let chosen = cases().into_iter().filter(|case| [GLOBAL_CONST, LOCAL].contains(&case.path));
        let (binaries, expected): (Vec<_>, Vec<_>) = chosen
            .map(|case| {
                let (object, code) = amd_object(case, &clang);
                ((case, object), code.table_loads())
            })
            .unzip();
        let explanation = from_binaries(&binaries);
        assert_eq!(explanation.remarks, [""; 0]);
        let found: Vec<_> =
            explanation.listings[0].kernels.iter().map(|kernel| kernel.loads.clone()).collect();
        assert_eq!(found, expected);
        assert!(found.iter().all(|loads| !loads.is_empty()));
        assert!(
            with_tools(&binaries, &ToolFolders(Vec::new())).remarks[0].contains("llvm-objdump is not on")
        );
    }
}
