//! Builds the user's source, and every edit of it, in the same way.

use super::KernelFile;
use crate::base::Usage;
use std::path::{self, Path, PathBuf};
use tempfile::TempDir;

pub struct Compiler {
    /// The `-D` macros as source, since drivers disagree on how to quote a value in an option.
    pub prelude: String,
    pub options: String,
    /// Where headers are looked for, after the folder of the file that names them.
    pub header_folders: Vec<PathBuf>,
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
        let in_options = |flag| option_values(build_options, flag);
        let header_folders = beside.into_iter().map(Into::into).chain(include_folders.iter().cloned());
        let header_folders =
            header_folders.chain(in_options("-I").map(Into::into)).chain([".".into()]).collect();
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
        Ok(Self { prelude, options, header_folders, _links: links })
    }

    /// The source that the driver is given for this version of the user's file.
    pub fn source(&self, text: &str) -> String {
        format!("{}{}\n", self.prelude, text.trim_start_matches('\u{feff}'))
    }

    /// The macros that the build options define, as source.
    pub fn option_macros(&self) -> String {
        let line = |typed: &str| {
            let (name, value) = typed.split_once('=').unwrap_or((typed, "1"));
            format!("#define {name} {}\n", value.trim_matches('"'))
        };
        option_values(&self.options, "-D").map(line).collect()
    }
}

fn option_values<'a>(options: &'a str, flag: &'a str) -> impl Iterator<Item = &'a str> {
    let mut words = options.split_whitespace();
    std::iter::from_fn(move || match words.find_map(|word| word.strip_prefix(flag))? {
        "" => words.next(),
        joined => Some(joined),
    })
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
