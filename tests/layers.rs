//! Holds `src/` to the layout in CONTRIBUTING.md.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// Each folder, and the folders that it may import.
const LAYERS: [(&str, &str); 14] = [
    ("base", ""),
    ("model", "base"),
    ("driver", "base model"),
    ("engine", "base model driver"),
    ("suite", "base model driver engine"),
    ("source", "base model"),
    ("launch", "base model driver engine source"),
    ("profile", "base model driver engine source launch"),
    ("tune", "base model driver engine source launch profile"),
    ("capture", "base model driver source launch tune"),
    ("diagnose", "base model driver engine source launch suite"),
    ("analysis", "base model"),
    ("present", "base model analysis"),
    ("cli", "base model driver engine suite source launch profile tune capture diagnose analysis present"),
];

fn files(path: &Path) -> Vec<PathBuf> {
    fs::read_dir(path).map_or(vec![path.into()], |entries| {
        entries.flat_map(|entry| files(&entry.unwrap().path())).collect()
    })
}

/// Without its tests and comments.
fn code(file: &Path) -> String {
    let text = if file.to_string_lossy().ends_with("tests.rs") {
        String::new()
    } else {
        fs::read_to_string(file).unwrap()
    };
    let code = text.lines().take_while(|line| !["mod tests {", "mod llvm_tests {"].contains(line));
    code.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

#[test]
fn imports_go_one_way_and_only_the_command_line_knows_clap_and_stdout() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    // The other three are lib.rs, main.rs and testing/.
    assert_eq!(fs::read_dir(&root).unwrap().count(), LAYERS.len() + 3);
    for (layer, allowed) in LAYERS {
        for file in files(&root.join(layer)) {
            let code = code(&file);
            for rest in code.split("crate::").skip(1) {
                let name = rest.split(|c: char| !c.is_alphabetic()).next().unwrap();
                assert!(
                    name == layer || allowed.split_whitespace().any(|each| each == name),
                    "{file:?} imports {name:?}"
                );
            }
            assert!(!code.contains("super::super"), "{file:?} has an import that this test cannot follow");
            for word in ["clap", "io::stdout", "print!", "println!"].into_iter().filter(|_| layer != "cli") {
                assert!(!code.contains(word), "{file:?} uses {word}");
            }
        }
    }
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
fn no_modules_of_these_layers_import_each_other() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let layers = ["model", "source", "launch", "tune", "capture", "diagnose", "analysis", "present", "cli"];
    let parents = layers
        .iter()
        .flat_map(|layer| files(&root.join("src").join(layer)))
        .filter(|file| file.ends_with("mod.rs"));
    for parent in parents.chain([root.join("recorder/lib.rs")]) {
        let folder = parent.parent().unwrap();
        let path = folder.strip_prefix(root.join("src")).into_iter().flatten();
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
