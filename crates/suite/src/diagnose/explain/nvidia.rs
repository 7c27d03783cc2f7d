//! NVIDIA's PTX, and the machine code that the offline assembler makes of it.

use super::KERNEL;
use super::dialect::{ptx, sass};
use super::listings::{Binary, FROM_DRIVER, add_listing, as_text, each_distinct, no_kernel};
use super::tool::{Scratch, Tool, ToolFolders};
use base::text;
use model::results::explanation::Explanation;
use std::time::Instant;

const TOOLS: [&str; 2] = ["ptxas", "nvdisasm"];

pub const PTX_MISLEADS: &str = "PTX is not what runs. Its ld.const does not show that the constant cache is used: \
    only LDC, ULDC or LDCU in the machine code does, and LDG is a load from global memory.";

pub fn explain(explanation: &mut Explanation, binaries: &[Binary], folders: &ToolFolders, deadline: Instant) {
    let programs: &[_] = &Vec::from_iter(binaries.iter().map(|(case, binary)| (*case, as_text(binary))));
    let codes =
        each_distinct(programs, |program| ptx::parse(program, KERNEL).ok_or_else(|| no_kernel(KERNEL)));
    add_listing(explanation, "PTX", FROM_DRIVER, codes);
    explanation.remarks.push(PTX_MISLEADS.into());
    let assembler = match Assembler::find(folders) {
        Ok(assembler) => assembler,
        Err(remark) => return explanation.remarks.push(remark),
    };
    let origin = assembler.origin(programs.first().map_or("", |(_, program)| program), deadline);
    let codes = each_distinct(programs, |program| {
        let (listing, _) = assembler.assemble(program, deadline)?;
        sass::parse(&listing, KERNEL).ok_or_else(|| no_kernel(KERNEL))
    });
    add_listing(explanation, "Machine code", &origin, codes);
}

pub struct Assembler {
    ptxas: Tool,
    nvdisasm: Tool,
}

impl Assembler {
    /// The error is a remark for the user.
    pub fn find(folders: &ToolFolders) -> Result<Self, String> {
        let [Some(ptxas), Some(nvdisasm)] = TOOLS.map(|name| folders.find(name)) else {
            let missing: Vec<_> = TOOLS.into_iter().filter(|name| folders.find(name).is_none()).collect();
            return Err(format!(
                "The machine code is not shown, because the PATH lacks {}. Add the bin folder of the CUDA toolkit.",
                text::list(&missing)
            ));
        };
        Ok(Self { ptxas, nvdisasm })
    }

    pub fn origin(&self, program: &str, deadline: Instant) -> String {
        let release = release(&self.ptxas, deadline).map_or(String::new(), |release| format!(" {release}"));
        let architecture = architecture(program).unwrap_or_default();
        format!("from the offline assembler (ptxas{release} for {architecture}); the driver's own may differ")
    }

    /// The listing of the machine code, and what the assembler said of each kernel's resources.
    pub fn assemble(&self, program: &str, deadline: Instant) -> Result<(String, String), String> {
        let scratch = Scratch::new(deadline)?;
        let option = format!("-arch={}", architecture(program)?);
        let mut arguments = vec![&*option, "kernel.ptx", "-o", "kernel.cubin", "--verbose"];
        arguments.extend(ptx::directive(program, ".loc").map(|_| "--generate-line-info"));
        let attempt = |program: &str| {
            scratch.write("kernel.ptx", program)?;
            scratch.run(&self.ptxas, &arguments)
        };
        let log = attempt(program)
            .or_else(|refusal| attempt(&for_older_assembler(program, &refusal).ok_or(refusal)?))?;
        let [listing, _] =
            scratch.run(&self.nvdisasm, &["kernel.cubin", "--print-code", "--print-line-info"])?;
        Ok((listing, log.concat()))
    }
}

/// Such as `sm_90`.
fn architecture(program: &str) -> Result<&str, String> {
    let is_number = |number: &str| number.len() <= 8 && number.chars().all(|c| c.is_ascii_alphanumeric());
    ptx::directive(program, ".target")
        .filter(|target| target.strip_prefix("sm_").is_some_and(is_number))
        .ok_or_else(|| "the PTX names no sm_ architecture as its target".into())
}

/// Such as `13.2`.
fn release(ptxas: &Tool, deadline: Instant) -> Option<String> {
    let [stdout, _] = Scratch::new(deadline).ok()?.run(ptxas, &["--version"]).ok()?;
    version_after(&stdout, "release ").map(String::from)
}

fn version_after<'a>(text: &'a str, mark: &str) -> Option<&'a str> {
    let version = text.split_once(mark)?.1.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
    (!version.is_empty()).then_some(version)
}

/// A driver stamps its PTX with the newest version that it knows, and an older toolkit refuses it for
/// that reason alone. This is the program with the version that the toolkit's error message names.
fn for_older_assembler(program: &str, refusal: &str) -> Option<String> {
    let (stamped, known) =
        (ptx::directive(program, ".version")?, version_after(refusal, "current version is '")?);
    Some(program.replacen(&format!(".version {stamped}"), &format!(".version {known}"), 1))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::explain::TABLE;
    use crate::diagnose::explain::binaries::with_tools;
    use model::case::{Case, Pattern};
    use model::path::{CONSTANT, CONSTANT_SIZED};

    const PROGRAM: &str = include_str!("../../../../../tests/fixtures/explain/constant.ptx");

    /// Explains one program as two paths, with the tools of a folder among the fixtures.
    fn explain_with(tools: &str, program: &str) -> Explanation {
        let binary = [program.as_bytes(), b"\0"].concat();
        let binaries = [CONSTANT, CONSTANT_SIZED]
            .map(|path| (Case::read(path, Pattern::Consecutive, TABLE), binary.clone()));
        let folder = [env!("CARGO_MANIFEST_DIR"), "../../tests/fixtures/explain", tools].iter().collect();
        with_tools(&binaries, &ToolFolders(vec![folder]))
    }

    #[test]
    fn missing_tools_are_named_and_the_ptx_stays() {
        let explanation = explain_with("absent", PROGRAM);
        let [(_, table)] = &explanation.tables()[..] else { panic!("{explanation:?}") };
        assert_eq!(table.rows[0], ["constant", "per-lane", "constant: ld.const.u32", "not built"]);
        assert!(explanation.notes().last().unwrap().contains("the PATH lacks ptxas and nvdisasm"));
    }

    #[cfg(unix)]
    #[test]
    fn machine_code_is_labelled_as_offline_even_from_an_older_toolkit() {
        for program in [PROGRAM.to_owned(), PROGRAM.replace(".version 7.8", ".version 99.0")] {
            let explanation = explain_with("replay", &program);
            let [_, (title, table)] = &explanation.tables()[..] else { panic!("{explanation:?}") };
            assert!(title.contains("offline assembler (ptxas 13.2 for sm_90)"), "{}", title);
            assert_eq!(table.rows[0][2], "read-only: LDG.E.CONSTANT");
            assert!(
                explanation.notes()[0].starts_with("PTX and Machine code: constant and constant-sized are")
            );
        }
    }

    #[cfg(unix)]
    #[test]
    fn an_assembler_that_refuses_costs_only_the_machine_code() {
        for (target, cause) in [("sm_999", "ptxas failed: ptxas fatal"), ("--help", "no sm_ architecture")] {
            let explanation = explain_with("replay", &PROGRAM.replace("sm_90", target));
            assert_eq!(explanation.listings.len(), 1);
            let remark = explanation.remarks.last().unwrap();
            assert!(remark.starts_with("Machine code lacks 2 kernels") && remark.contains(cause), "{remark}");
        }
    }
}
