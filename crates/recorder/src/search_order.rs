//! Finds a source's headers in the order that its driver does.
//!
//! Some drivers look in the working folder before the `-I` folders, and some after. Where that makes a difference, the
//! driver is asked, by a build of a header that is ours in either place.

use crate::cl::{self, Query};
use crate::shared;
use opencl_sys::*;
use protocol::refusal::Refusal;
use scan::includes::{Header, HeaderName, plain_path};
use scan::lexer::lines;
use scan::options::split_options;
use scan::unit::Unit;
use std::ffi::CString;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::{env, fs, process};

/// `embedded` are the headers that the program gave as text, by their names.
pub fn unit(
    program: cl::Program,
    text: &[u8],
    options: &str,
    embedded: Vec<Header>,
) -> Result<Unit, Refusal> {
    let in_memory = plain_path("embedded".as_ref());
    let given: Vec<Header> =
        embedded.into_iter().map(|(name, text)| (plain_path(&in_memory.join(name)), text)).collect();
    // Headers in memory come before all others.
    let in_memory = Vec::from_iter((!given.is_empty()).then_some(in_memory));
    let folders = split_options(options).0;
    let working = [PathBuf::from(".")];
    let last = Unit::new(text, options, &[&in_memory, &folders, &working[..]].concat(), &given);
    if last.includes.headers.is_empty() || folders.is_empty() {
        return Ok(last);
    }
    let first = Unit::new(text, options, &[&in_memory, &working[..], &folders].concat(), &given);
    if first.includes.agrees_with(&last.includes) {
        return Ok(last);
    }
    // A compiler may take the working folder for that of the source, which counts only for the source's quoted names.
    let is_quoted_here = |name: HeaderName| name.is_quoted && name.path.is_file();
    let is_quoted = lines(text)
        .iter()
        .filter_map(|line| HeaderName::at_start_of(line.directive()?.1))
        .any(is_quoted_here);
    let is_first = is_working_folder_first(program, is_quoted).ok_or(Refusal::HeaderInDoubt)?;
    Ok(if is_first { first } else { last })
}

fn is_working_folder_first(program: cl::Program, is_quoted: bool) -> Option<bool> {
    static PROBES: AtomicU32 = AtomicU32::new(0);
    shared::check_file_size(1024).ok()?;
    let name = format!("clmembench-{}-{}", process::id(), PROBES.fetch_add(1, Relaxed));
    let root = env::temp_dir().canonicalize().ok()?.join(name);
    fs::DirBuilder::new().mode(0o700).create(&root).ok()?;
    let answer = lay_out(&root, &env::current_dir().unwrap_or_default()).and_then(|(name, folder)| {
        let [open, close] = if is_quoted { ['"', '"'] } else { ['<', '>'] };
        let source = format!("#include {open}{}{close}\n", name.display());
        let options = CString::new(format!("-I {}", folder.display())).ok()?;
        let name = |kernel: cl::Kernel| kernel.info(CL_KERNEL_FUNCTION_NAME).text();
        program.build_beside(&[(source.into(), options)], name)?.pop()?
    });
    let _ = fs::remove_dir_all(root);
    Some(answer? == "in_working_folder")
}

/// Writes two headers under `root`. Gives a name that leads to one from `working`, and to the other from a new folder.
fn lay_out(root: &Path, working: &Path) -> Option<(PathBuf, PathBuf)> {
    let depth = working.components().count().checked_sub(1)?;
    let header = root.join("probe.h");
    let from_top = header.strip_prefix("/").ok()?;
    // Stepping out and in again keeps the name from leading anywhere from the compiler's own folders.
    let own_name = working.file_name().unwrap_or_default();
    let name =
        Path::new(if depth > 0 { ".." } else { "" }).join(own_name).join("../".repeat(depth)).join(from_top);
    let top = root.join("top");
    let folder = top.join("in/".repeat(depth));
    for each in [folder.clone(), folder.with_file_name(own_name), top.join(from_top.parent()?)] {
        fs::create_dir_all(each).ok()?;
    }
    fs::write(&header, "kernel void in_working_folder(global int *a) { *a = 0; }\n").ok()?;
    fs::write(top.join(from_top), "kernel void in_option(global int *a) { *a = 0; }\n").ok()?;
    // A build that failed would print on the program's standard error.
    let is_plain = |path: &Path, banned: &[char]| path.to_str().is_some_and(|text| !text.contains(banned));
    (is_plain(&name, &['"', '>', '\n']) && is_plain(&folder, &[' ', '\'', '\\'])).then_some((name, folder))
}

#[cfg(test)]
mod tests {
    use super::*;
    use tempfile::tempdir;

    #[test]
    fn one_name_leads_to_a_header_of_ours_from_either_folder() {
        let temporary = tempdir().unwrap();
        let root = temporary.path().canonicalize().unwrap();
        let working = root.join("my work");
        fs::create_dir(&working).unwrap();
        for working in [&working, Path::new("/")] {
            let (name, folder) = lay_out(&root, working).unwrap();
            assert!(fs::read_to_string(working.join(&name)).unwrap().contains("in_working_folder"));
            assert!(fs::read_to_string(folder.join(&name)).unwrap().contains("in_option"));
        }
        assert_eq!(fs::read_dir(working).unwrap().count(), 0);
    }
}
