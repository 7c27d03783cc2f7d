//! Builds the user's source, and every edit of it, in the same way.

use super::args::Args;
use super::source::Source;
use crate::console::Usage;
use crate::driver::{Built, Fault, Worker};
use std::path::{self, Path};
use tempfile::TempDir;

pub struct Compiler {
    /// The `-D` macros as source, since drivers disagree on how to quote a value in an option.
    pub prelude: String,
    options: String,
    /// Holds links to header folders whose own paths cannot be put in an option.
    _links: Vec<TempDir>,
}

impl Compiler {
    pub fn new(args: &Args, source: &Source) -> Result<Self, Usage> {
        if let Some(missing) = args.include_folders.iter().find(|folder| !folder.is_dir()) {
            return Err(Usage(format!(
                "-I {missing:?} is not a folder. Give the folder that holds the headers"
            )));
        }
        let beside = args.file.parent().filter(|_| source.text.contains("include"));
        let mut options = format!("-cl-kernel-arg-info {}", args.build_options.as_deref().unwrap_or(""));
        let mut links = Vec::new();
        for folder in beside.into_iter().chain(args.include_folders.iter().map(AsRef::as_ref)) {
            let folder = include_path(folder, &mut links)
                .map_err(|error| Usage(format!("cannot look for headers in {folder:?}: {error}")))?;
            options += &format!(" -I {folder}");
        }
        let macros: String = args.definitions.iter().map(|rest| format!("#define {rest}\n")).collect();
        // Build logs then give the user's own file name and line numbers.
        let prelude = format!("{macros}#line 1 \"{}\"\n", source.name.replace(['"', '\\'], "_"));
        Ok(Self { prelude, options, _links: links })
    }

    pub fn build(&self, worker: &mut Worker, text: &str) -> Result<Built, Fault> {
        worker.build(&format!("{}{}\n", self.prelude, text.trim_start_matches('\u{feff}')), &self.options)
    }
}

/// The folder as one word of the build options. Some drivers cut those at every space, quoted or not.
fn include_path(folder: &Path, links: &mut Vec<TempDir>) -> std::io::Result<String> {
    let folder = path::absolute(Path::new(".").join(folder))?;
    if let Some(plain) = folder.to_str().filter(|text| !text.contains([' ', '\t', '\n', '"', '\''])) {
        return Ok(plain.into());
    }
    #[cfg(unix)]
    let folder = {
        let link = links.push_mut(TempDir::new()?).path().join("headers");
        std::os::unix::fs::symlink(folder, &link)?;
        link
    };
    let text = folder.display().to_string();
    Ok(if text.contains(' ') { format!("\"{text}\"") } else { text })
}
