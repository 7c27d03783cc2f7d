//! Builds the user's source, and every edit of it, in the same way.

use super::kernel_file::KernelFile;
use crate::base::Usage;
use crate::driver::{Built, DriverError, Worker};
use std::path::{self, Path, PathBuf};
use tempfile::TempDir;

pub struct Compiler {
    /// The `-D` macros as source, since drivers disagree on how to quote a value in an option.
    pub prelude: String,
    pub options: String,
    /// Holds links to header folders whose own paths cannot be put in an option.
    _links: Vec<TempDir>,
}

impl Compiler {
    pub fn new(
        path: &Path,
        file: &KernelFile,
        definitions: &[String],
        include_folders: &[PathBuf],
        build_options: &str,
    ) -> Result<Self, Usage> {
        if let Some(missing) = include_folders.iter().find(|folder| !folder.is_dir()) {
            return Err(Usage(format!(
                "-I {missing:?} is not a folder. Give the folder that holds the headers"
            )));
        }
        let beside = path.parent().filter(|_| file.text.contains("include"));
        let mut options = format!("-cl-kernel-arg-info {build_options}");
        let mut links = Vec::new();
        for folder in beside.into_iter().chain(include_folders.iter().map(AsRef::as_ref)) {
            let folder = include_path(folder, &mut links)
                .map_err(|error| Usage(format!("cannot look for headers in {folder:?}: {error}")))?;
            options += &format!(" -I {folder}");
        }
        let macros: String = definitions.iter().map(|rest| format!("#define {rest}\n")).collect();
        // Build logs then give the user's own file name and line numbers.
        let prelude = format!("{macros}#line 1 \"{}\"\n", file.name.replace(['"', '\\'], "_"));
        Ok(Self { prelude, options, _links: links })
    }

    /// The source that the driver is given for this version of the user's file.
    pub fn source(&self, text: &str) -> String {
        format!("{}{}\n", self.prelude, text.trim_start_matches('\u{feff}'))
    }

    pub fn build(&self, worker: &mut Worker, text: &str) -> Result<Built, DriverError> {
        worker.build(&self.source(text), &self.options)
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
