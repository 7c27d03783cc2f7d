//! Reads the code objects that AMD's driver gives, with LLVM's tools.

use super::tool::{Scratch, Tool, ToolFolders};
use std::time::Instant;

pub const ORIGIN: &str = "from the driver's program binary, read by llvm-objdump";

/// Holds every installed version of each tool, since an older LLVM may know neither the GPU nor an option.
pub struct Disassembler {
    objdump: Vec<Tool>,
    readelf: Vec<Tool>,
}

impl Disassembler {
    /// The error is a remark for the user.
    pub fn find(folders: &ToolFolders) -> Result<Self, String> {
        let objdump = folders.find_versions("llvm-objdump");
        if objdump.is_empty() {
            return Err(
                "The driver's machine code is not shown, because llvm-objdump is not on the PATH. It \
                        comes with LLVM and with ROCm."
                    .into(),
            );
        }
        Ok(Self { objdump, readelf: folders.find_versions("llvm-readelf") })
    }

    pub fn listing(&self, object: &[u8], deadline: Instant) -> Result<String, String> {
        first_output(
            &self.objdump,
            &["--disassemble", "--symbolize-operands", "--line-numbers"],
            object,
            deadline,
        )
    }

    pub fn metadata(&self, object: &[u8], deadline: Instant) -> Option<String> {
        first_output(&self.readelf, &["--notes"], object, deadline).ok()
    }
}

/// What the first tool that succeeds prints, or else why the first one failed.
fn first_output(
    tools: &[Tool],
    options: &[&str],
    object: &[u8],
    deadline: Instant,
) -> Result<String, String> {
    let scratch = Scratch::new(deadline)?;
    scratch.write("kernel.o", object)?;
    let mut outputs =
        tools.iter().map(|tool| scratch.run(tool, &[options, &["kernel.o"]].concat()).map(|[out, _]| out));
    let first = outputs.next().ok_or("the tool is not on the PATH")?;
    first.or_else(|cause| outputs.find_map(Result::ok).ok_or(cause))
}
