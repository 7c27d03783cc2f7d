//! Builds the user's source, and every edit of it, in the same way.

use super::KernelFile;
use base::{Usage, platform};
use scan::includes::{Header, Includes, plain_path};
use scan::options::{BuildOption, option_macros, split_options};
use std::path::{self, Path, PathBuf};
use tempfile::TempDir;

pub struct Compiler {
    /// The `-D` macros as source, since drivers disagree on how to quote a value in an option.
    pub prelude: String,
    pub options: String,
    /// Where headers are looked for, after the folder of the file that names them.
    pub header_folders: Vec<PathBuf>,
    /// Whether the driver has to be given the headers' text, because it might find others, or because a folder of them
    /// cannot be put in an option.
    pub inlines_headers: bool,
    /// If there are any, headers are taken from these and not from the disk.
    pub recorded_headers: Vec<Header>,
    /// Holds links to header folders whose own paths cannot be put in an option.
    _links: Vec<TempDir>,
}

impl Compiler {
    pub fn new(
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
        let beside = file.path.parent().filter(|_| file.text.contains("include"));
        let own_folders: Vec<PathBuf> =
            beside.into_iter().map(Into::into).chain(include_folders.to_vec()).collect();
        let option_folders = split_options(build_options).0;
        let working = [PathBuf::from(".")];
        let header_folders = [&own_folders, &option_folders, &working[..]].concat();
        let mut options = format!("-cl-kernel-arg-info {build_options}");
        let mut links = Vec::new();
        let mut inlines_headers = false;
        for folder in &own_folders {
            match include_path(folder, &mut links) {
                Some(folder) => options += &format!(" -I {folder}"),
                None => inlines_headers = true,
            }
        }
        let mut macros = String::new();
        for typed in definitions {
            let rest = definition(typed).map_err(|why| Usage(format!("`defines` has {typed:?}: {why}")))?;
            macros += &format!("#define {rest}\n");
        }
        // Build logs then give the user's own file name and line numbers.
        let prelude = format!("{macros}#line 1 \"{}\"\n", file.name.replace(['"', '\\'], "_"));
        let mut this = Self {
            prelude,
            options,
            header_folders,
            inlines_headers,
            recorded_headers: Vec::new(),
            _links: links,
        };
        // A driver searches in the order of its options, and the working folder either before those or after them.
        let text = option_macros(&this.options) + &this.source(&file.text);
        let found_in = |folders: &[PathBuf]| Includes::of(text.as_bytes(), folders);
        let meant = found_in(&this.header_folders);
        let orders =
            [[&working[..], &option_folders, &own_folders], [&option_folders, &own_folders, &working[..]]];
        this.inlines_headers |= orders.iter().any(|order| !found_in(&order.concat()).agrees_with(&meant));
        Ok(this)
    }

    /// The source that the driver is given for this version of the user's file.
    pub fn source(&self, text: &str) -> String {
        format!("{}{}\n", self.prelude, text.trim_start_matches('\u{feff}'))
    }

    /// The options as the arguments of a compiler that runs in another folder.
    pub fn arguments(&self) -> Vec<String> {
        let argument = |option: BuildOption| match (option.folder(), option.definition()) {
            (Some(folder), _) => format!("-I{}", plain_path(&folder).display()),
            (_, Some((name, value))) => format!("-D{name}={value}"),
            _ => option.0.replace('"', ""),
        };
        BuildOption::all(&self.options).into_iter().map(argument).collect()
    }
}

/// Turns a `-D` option into the text that follows `#define`.
pub fn definition(typed: &str) -> Result<String, String> {
    let (name, value) = typed.trim().split_once('=').unwrap_or((typed.trim(), "1"));
    let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.split('(').next().is_some_and(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_'));
    if !is_name || typed.contains(['\n', '\r']) || value.ends_with('\\') {
        return Err("give a macro on one line, such as -D RADIUS=3".into());
    }
    Ok(format!("{name} {value}"))
}

/// The folder as one word of the build options. Some drivers cut those at every space, quoted or not, and on Windows
/// they may read them in any code page.
fn include_path(folder: &Path, links: &mut Vec<TempDir>) -> Option<String> {
    let plain = |path: &Path| {
        let text = path.to_str()?;
        text.chars().all(|c| c.is_ascii_graphic() && !"\"'".contains(c)).then(|| text.to_owned())
    };
    let folder = path::absolute(Path::new(".").join(folder)).ok()?;
    plain(&folder).or_else(|| {
        let link = links.push_mut(TempDir::new().ok()?).path().join("headers");
        platform::link(&folder, &link).ok().and_then(|()| plain(&link))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_keep_their_meaning_in_another_folder() {
        let file = KernelFile::new("k.cl".as_ref(), Vec::new());
        let compiler = Compiler::new(&file, &[], &[], r#"-DT="unsigned int"  -Ia -I "b c" -w"#).unwrap();
        let here = |name| format!("-I{}", path::absolute(name).unwrap().display());
        assert_eq!(compiler.arguments()[1..], ["-DT=unsigned int", &here("a"), &here("b c"), "-w"]);
    }

    #[test]
    fn definitions_become_one_line() {
        assert_eq!(definition("FAST").unwrap(), "FAST 1");
        assert_eq!(definition("T=unsigned int").unwrap(), "T unsigned int");
        assert_eq!(definition("SQ(x)=x*x").unwrap(), "SQ(x) x*x");
        assert!(["=3", "A B", "A=1\n2"].iter().all(|typed| definition(typed).is_err()));
    }
}
