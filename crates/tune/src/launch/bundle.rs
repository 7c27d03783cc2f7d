//! Lays a launch out as files that work wherever their folder is moved.

use super::file::{Assignment, FILE_NAME, FORMAT, LaunchFile, Size};
use super::{Extent, Original};
use itertools::Itertools;
use scan::includes::{Includes, plain_path};
use scan::options::split_options;
use std::path::{Component, Path, PathBuf};

/// Where `tune --out` puts what its launch file names.
const FOLDER: &str = "launch";
/// A bundle puts these in a folder, and nothing else.
pub const BUNDLE_ENTRIES: [&str; 2] = [FILE_NAME, FOLDER];

/// Moves sources and header folders under one folder, keeping their places relative to each other.
pub struct Mirror {
    root: PathBuf,
    folder: &'static str,
}

impl Mirror {
    pub fn new<'a>(
        folder: &'static str,
        files: impl Iterator<Item = &'a PathBuf>,
        folders: &'a [PathBuf],
    ) -> Self {
        let all =
            files.filter_map(|file| file.parent()).chain(folders.iter().map(AsRef::as_ref)).collect_vec();
        let mut shared = all.first().into_iter().flat_map(|first| first.ancestors());
        let root = shared.find(|root| all.iter().all(|each| each.starts_with(root)));
        Self { root: root.map(Into::into).unwrap_or_default(), folder }
    }

    pub fn place(&self, path: &Path) -> String {
        let parts = path.strip_prefix(&self.root).unwrap_or(path).components();
        let names = parts
            .filter(|part| matches!(part, Component::Normal(_)))
            .map(|part| part.as_os_str().to_string_lossy());
        [self.folder.into()].into_iter().chain(names).join("/")
    }

    /// A file for each of the `folders` that holds none of the `files`. A header is found through such a one by `..`.
    pub fn placeholders<'a>(
        &self,
        files: impl Iterator<Item = &'a PathBuf> + Clone,
        folders: &[PathBuf],
    ) -> Vec<String> {
        let empty = folders.iter().filter(|folder| !files.clone().any(|file| file.starts_with(folder)));
        empty.map(|folder| self.place(&folder.join(".keep"))).unique().collect()
    }
}

/// The names of an argument's data before a launch and after it. The position keeps `A` and `a` apart on any disk.
pub fn data_names(position: usize, name: &str) -> [String; 2] {
    ["bin", "after.bin"].map(|end| format!("{position}-{}.{end}", file_word(name)))
}

/// A name from a kernel's source as a part of a path.
pub fn file_word(name: &str) -> String {
    name.chars().take(80).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect()
}

impl Original {
    /// A launch file for this launch, and all that it names.
    pub fn bundle(&self) -> Vec<(String, Vec<u8>)> {
        let source = &self.launch.source;
        let described = &self.described;
        let text = source.files[0].encode(&source.files[0].saved).into_owned();
        let Includes { folders, mut headers } = Includes::of(&text, &source.compiler.header_folders);
        let path = plain_path(&described.source);
        headers.push((path.clone(), text));
        let paths = headers.iter().map(|(path, _)| path);
        let mirror = Mirror::new(FOLDER, paths.clone(), &folders);
        let mut files =
            mirror.placeholders(paths, &folders).into_iter().map(|name| (name, Vec::new())).collect_vec();
        files.extend(headers.into_iter().map(|(path, bytes)| (mirror.place(&path), bytes)));

        let mut arguments = Vec::new();
        for (at, input) in self.launch.inputs.iter().enumerate() {
            let mut argument =
                Assignment { name: input.name().into(), holds: input.typed.clone(), ..Assignment::default() };
            if let Some(((form, _), bytes)) = input.typed.split_once('@').zip(input.bytes_passed()) {
                let [before, after] = data_names(at, input.name()).map(|name| format!("{FOLDER}/{name}"));
                (argument.holds, argument.bytes) = (format!("{form}@{before}"), Some(bytes.len() as u64));
                files.push((before, bytes.into()));
                if let Some(output) = self.recorded_outputs.iter().flatten().find(|(input, _)| *input == at) {
                    argument.after = Some(after.clone().into());
                    files.push((after, output.1.clone()));
                }
            }
            arguments.push(argument);
        }
        let counted = |flag, size: &Size| {
            let counts = Extent::parse(flag, &size.to_string(), &Default::default());
            counts.map_or_else(|_| size.clone(), |counts| Size::Counts(counts.0))
        };
        let mut file = LaunchFile {
            format: FORMAT,
            source: mirror.place(&path).into(),
            kernel: Some(self.launch.kernel.clone()),
            include: folders.iter().map(|folder| mirror.place(folder).into()).unique().collect(),
            build_options: split_options(&described.build_options).1,
            global: counted("--global", &described.global),
            local: described.local.as_ref().map(|size| counted("--local", size)),
            offset: described.offset.as_ref().map(|size| counted("--offset", size)),
            arguments,
            ..described.clone()
        };
        file.capture.iter_mut().for_each(|capture| capture.other_launches.clear());
        files.push((FILE_NAME.into(), file.json()));
        files
    }
}
