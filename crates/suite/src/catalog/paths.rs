use super::axis::*;
use super::{Design, Experiment};
use base::units::Bytes;
use model::case::{Case, Pattern};
use model::path::*;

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
        // AMD's runtime prefers constant buffers of 16 KiB, and its fast ones end at 64 KiB, far below the limit that it states.
        Sweep::new(&SIZE, "1k,16k,56k,limit,large").quick("1k,16k,56k,large"),
        Sweep::new(&ALIAS, "false,true"),
        Sweep::new(&WIDTH, "1"),
    ],
    design,
};

const STAGED: &str = "__local, staged once for many reads";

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
    (LOCAL, GLOBAL_CONST, STAGED, false),
];

fn design(d: &mut Design) {
    // One table for each route, and one that is being copied or is a twin.
    for (size, bytes) in d.sizes(d.large(4, Bytes::gib(1))) {
        for pattern in d.values(&PATTERN) {
            for alias in d.values(&ALIAS) {
                // Aliasing matters most where a compiler could use a scalar load.
                let minor = alias && (pattern != Pattern::Same || size == Size::Large);
                let is_between = bytes == Bytes::kib(16) || (bytes > Bytes::kib(56) && size == Size::Limit);
                if (minor && d.is_quick() || alias && is_between && d.is_default(&SIZE))
                    && d.is_default(&ALIAS)
                {
                    continue;
                }
                for width in d.values(&WIDTH) {
                    compare_paths(d, Case { alias, ..Case::read(GLOBAL_CONST, pattern, bytes).width(width) });
                }
            }
        }
    }
    // No other size shows whether a lookup table is worth staging when it takes most of the local memory.
    if d.is_default(&SIZE)
        && d.values(&PATH).contains(&LOCAL)
        && d.values(&PATTERN).contains(&Pattern::Random)
    {
        let size = Bytes(d.target.device.local_bytes.min(Bytes::kib(64)).0 / 8192 * 7168).max(Bytes::kib(16));
        let (topic, plain) = (d.topic(STAGED, false), Case::read(GLOBAL_CONST, Pattern::Random, size));
        if ![16, 56].map(Bytes::kib).contains(&size) {
            d.compare(topic, Case { path: LOCAL, ..plain }, plain, format!("random reads of {size}"));
        }
    }
}

fn compare_paths(d: &mut Design, plain: Case) {
    let width =
        if plain.element.width > 1 { format!("width-{} ", plain.element.width) } else { String::new() };
    let reads = format!("{width}{} reads", plain.pattern.in_words());
    let alias = if plain.alias { " with an aliasing store" } else { "" };
    let chart = d.speedup_rows(&format!("Each path, on a table of {}", plain.size), GLOBAL_CONST.name);
    let paths = d.values(&PATH);
    for &(path, control, label, key) in ISOLATED.iter().filter(|row| paths.contains(&row.0)) {
        let topic = d.topic(label, key);
        let subject = d.fitted(Case { path, ..plain });
        d.compare(
            topic,
            subject,
            Case { path: control, ..subject },
            format!("{reads} of {}{alias}", d.table(subject)),
        );
    }
    for path in paths.into_iter().filter(|&path| path != GLOBAL_CONST) {
        let subject = d.fitted(Case { path, ..plain });
        let row =
            if subject.size == plain.size { path.name.into() } else { format!("{path} ({})", subject.size) };
        d.plot_row(chart, &format!("{reads}{alias}"), &row, subject, Case { path: GLOBAL_CONST, ..subject });
    }
    d.twin(plain);
}
