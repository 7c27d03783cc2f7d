use super::axis::*;
use super::{Design, Experiment};
use crate::base::units::Bytes;
use crate::model::case::{Case, Pattern};
use crate::model::path::*;

pub const EXPERIMENT: Experiment = Experiment {
    name: "paths",
    question: "What counts as read-only here?",
    background: "A table can be read-only by its address space, by const or restrict, by its buffer's flag, or \
        because the compiler sees no store to it. Each of these is timed against the path that differs from it \
        in that alone.",
    sweeps: &[
        Sweep::new(
            &PATH,
            "global,global-inferred,global-const,global-restrict,global-volatile,read-only,read-only-copy,\
             constant,constant-sized,constant-program,image,local",
        ),
        Sweep::new(&PATTERN, "same,consecutive,random"),
        Sweep::new(&SIZE, "1k,limit,large"),
        Sweep::new(&ALIAS, "false,true"),
        Sweep::new(&WIDTH, "1"),
    ],
    design,
};

/// A path, the control that isolates it, what sets them apart, and whether that is a way of being
/// read-only.
const ISOLATED: &[(&Path, &Path, &str, bool)] = &[
    (GLOBAL_INFERRED, GLOBAL, "a kernel with no store to the table", true),
    (GLOBAL_CONST, GLOBAL_INFERRED, "const", true),
    (GLOBAL_RESTRICT, GLOBAL_CONST, "restrict", true),
    (READ_ONLY, GLOBAL_CONST, "CL_MEM_READ_ONLY", true),
    (READ_ONLY_COPY, GLOBAL_CONST, "the read-only copy", true),
    (CONSTANT, READ_ONLY, "a __constant argument", true),
    (CONSTANT_SIZED, CONSTANT, "max_constant_size", true),
    (CONSTANT_PROGRAM, CONSTANT, "program scope for __constant", true),
    (GLOBAL_VOLATILE, GLOBAL_INFERRED, "volatile", false),
    (IMAGE, GLOBAL_CONST, "an image", false),
    (LOCAL, GLOBAL_CONST, "__local, staged once for many reads", false),
];

fn design(d: &mut Design) {
    // One table for each route, and one that is being copied or is a twin.
    for (size, bytes) in d.sizes(d.large(4, Bytes::gib(1))) {
        for pattern in d.values(&PATTERN) {
            for alias in d.values(&ALIAS) {
                // Aliasing matters most where a compiler could use a scalar load.
                let minor = alias && (pattern != Pattern::Same || size == Size::Large);
                if minor && d.is_quick() && d.is_default(&ALIAS) {
                    continue;
                }
                for width in d.values(&WIDTH) {
                    compare_paths(d, Case { alias, ..Case::read(GLOBAL_CONST, pattern, bytes).width(width) });
                }
            }
        }
    }
}

fn compare_paths(d: &mut Design, plain: Case) {
    let width = if plain.element.width > 1 { format!("width-{} ", plain.element.width) } else { String::new() };
    let reads = format!("{width}{} reads", plain.pattern.in_words());
    let alias = if plain.alias { " with an aliasing store" } else { "" };
    let table = d.table(plain);
    let chart = d.speedup_rows(&format!("Each path, on a table of {}", plain.size), GLOBAL_CONST.name);
    let paths = d.values(&PATH);
    for &(path, control, label, key) in ISOLATED.iter().filter(|row| paths.contains(&row.0)) {
        let topic = d.topic(label, key);
        d.compare(topic, Case { path, ..plain }, Case { path: control, ..plain }, format!("{reads} of {table}{alias}"));
    }
    for path in paths.into_iter().filter(|&path| path != GLOBAL_CONST) {
        d.plot_row(chart, &format!("{reads}{alias}"), path.name, Case { path, ..plain }, plain);
    }
    d.twin(plain);
}
