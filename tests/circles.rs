//! Cargo keeps crates from importing each other, and this does the same for the modules in a folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

fn files(path: &Path) -> Vec<PathBuf> {
    fs::read_dir(path).map_or(vec![path.into()], |entries| {
        entries.flat_map(|entry| files(&entry.unwrap().path())).collect()
    })
}

/// A file's code, without its tests and comments.
fn code(file: &Path) -> String {
    let text = if file.ends_with("tests.rs") || file.to_string_lossy().contains("_tests") {
        String::new()
    } else {
        fs::read_to_string(file).unwrap()
    };
    let code = text.lines().take_while(|line| !["mod tests {", "mod llvm_tests {"].contains(line));
    code.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

/// The modules in `folder` that a module names, directly or through what their parent re-exports.
fn siblings_named(module: &Path, folder: &Path, parent: &str, prefix: &str) -> BTreeSet<String> {
    let words =
        |text: &str| Vec::from_iter(text.split(|c: char| !c.is_alphanumeric() && c != '_').map(String::from));
    let mut named = BTreeSet::new();
    for file in files(module).into_iter().filter(|file| file.extension().is_some_and(|end| end == "rs")) {
        let code = code(&file);
        let is_direct = file == module || file == module.join("mod.rs");
        for start in [prefix].into_iter().chain(is_direct.then_some("super::")) {
            for rest in code.split(start).skip(1) {
                let path = rest
                    .strip_prefix('{')
                    .map_or(words(rest)[..1].into(), |list| words(list.split(';').next().unwrap()));
                named.extend(path.into_iter().filter(|word| !word.is_empty()));
            }
        }
    }
    let exports = parent.split("pub use ").skip(1).map(|rest| words(rest.split(';').next().unwrap()));
    let exporters =
        Vec::from_iter(exports.filter(|export| export[1..].iter().any(|item| named.contains(item))));
    named.extend(exporters.into_iter().map(|export| export[0].clone()));
    named.retain(|name| {
        !module.with_extension("").ends_with(name)
            && (folder.join(name).is_dir() || folder.join(format!("{name}.rs")).exists())
    });
    named
}

#[test]
fn no_modules_import_each_other() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let all = [files(&root.join("src")), files(&root.join("crates"))].concat();
    for parent in all.into_iter().filter(|file| file.ends_with("mod.rs") || file.ends_with("lib.rs")) {
        let folder = parent.parent().unwrap();
        let source = folder.ancestors().find(|each| each.ends_with("src")).unwrap();
        let path = folder.strip_prefix(source).unwrap().iter();
        let prefix = path.fold("crate::".to_owned(), |prefix, part| format!("{prefix}{}::", part.display()));
        let modules = fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .filter(|module| *module != parent);
        let name = |module: &Path| module.file_stem().unwrap().display().to_string();
        let mut imports = BTreeMap::from_iter(
            modules.map(|module| (name(&module), siblings_named(&module, folder, &code(&parent), &prefix))),
        );
        // What is left once every module that imports nothing more is taken away is in a circle, or imports one.
        while let Some(leaf) = imports
            .keys()
            .find(|name| imports[*name].iter().all(|other| !imports.contains_key(other)))
            .cloned()
        {
            imports.remove(&leaf);
        }
        assert!(imports.is_empty(), "there is a circle in {folder:?}: {imports:?}");
    }
}
