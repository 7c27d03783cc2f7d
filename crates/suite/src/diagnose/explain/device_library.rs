//! Finds AMD's device library, which holds the built-in functions that a user's kernel calls.

use super::tool::{Scratch, Tool};
use super::vendor::INPUT;
use std::path::{self, Path};
use std::{fs, io};

pub const FOR_AMD: &str = "--target=amdgcn-amd-amdhsa";
const INSTALL: &str = "Install the package rocm-device-libs, or give the folder that holds its opencl.bc with \
                       --rocm-device-lib-path";

pub struct Linked {
    /// What clang needs to find the library.
    pub arguments: Vec<String>,
    pub note: Option<String>,
}

/// Uses the `named` folder, else the library that clang finds itself, else one that the system has.
pub fn link(
    clang: &Tool,
    architecture: &str,
    named: Option<&Path>,
    scratch: &Scratch,
) -> Result<Linked, String> {
    let processor = format!("-mcpu={architecture}");
    let is_found_with = |arguments: &[String]| {
        // `-###` only plans the build, and does not always fail on an error.
        let plan = [&[FOR_AMD, &processor, "-###", "-S", INPUT].map(String::from), arguments].concat();
        scratch.run_to_end(clang, &plan).map(|(_, [_, log])| !log.contains("cannot find ROCm device library"))
    };
    if named.is_none() && is_found_with(&[])? {
        return Ok(Linked { arguments: Vec::new(), note: None });
    }
    let folders = match named {
        Some(folder) => path::absolute(folder).into_iter().collect(),
        None => Vec::from_iter(clang.library_folders().iter().map(|folder| folder.join("amdgcn/bitcode"))),
    };
    let folder = folders.iter().find(|folder| folder.join("opencl.bc").is_file());
    let folder = folder
        .ok_or(format!("AMD's device library, which has the built-in functions, is missing. {INSTALL}."))?;
    let arguments = vec![format!("--rocm-device-lib-path={}", folder.display())];
    if is_found_with(&arguments)? {
        return Ok(Linked { arguments, note: None });
    }
    // All that a library has for each GPU is a file with its version number, so an older one can be extended.
    let too_old = || format!("AMD's device library is too old for {architecture}. {INSTALL}.");
    let digits = architecture.strip_prefix("gfx").ok_or_else(too_old)?;
    let version = isa_version(digits).ok_or_else(too_old)?;
    copy_library(folder, scratch)?;
    scratch.write("version.cl", format!("const __constant int __oclc_ISA_version = {version};"))?;
    let output = format!("oclc_isa_version_{digits}.bc");
    scratch.run(clang, &[FOR_AMD, "-nogpulib", "-emit-llvm", "-c", "version.cl", "-o", &output])?;
    let note = format!(
        "AMD's device library here is older than {architecture}, so a driver may compile built-in functions \
         differently."
    );
    Ok(Linked { arguments: vec!["--rocm-device-lib-path=.".into()], note: Some(note) })
}

/// The library's number for a GPU: 11000 for `1100`, and 9010 for `90a`.
fn isa_version(digits: &str) -> Option<u32> {
    let (major, rest) = digits.split_at_checked(digits.len().checked_sub(2)?)?;
    let rest = u32::from_str_radix(rest, 16).ok()?;
    Some(u32::from(major.parse::<u8>().ok()?) * 1000 + rest / 16 * 100 + rest % 16)
}

fn copy_library(folder: &Path, scratch: &Scratch) -> Result<(), String> {
    let unreadable = |error: io::Error| format!("AMD's device library cannot be read: {error}");
    for file in fs::read_dir(folder).map_err(unreadable)?.flatten() {
        if let Some(name) = file.file_name().to_str().filter(|name| name.ends_with(".bc")) {
            scratch.write(name, fs::read(file.path()).map_err(unreadable)?)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_two_digits_of_a_gpu_are_hexadecimal() {
        assert_eq!(
            ["1100", "1036", "90a", "x", "-generic"].map(isa_version),
            [Some(11000), Some(10306), Some(9010), None, None]
        );
    }
}
