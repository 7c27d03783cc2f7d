use super::axis::*;
use super::design::table_label;
use super::{Design, Experiment};
use base::units::Bytes;
use model::case::{Case, Load, Pattern};
use model::path::{GLOBAL_CONST, Storage};
use model::results::{ChartAxis, Measure, Reading};

pub const EXPERIMENT: Experiment = Experiment {
    name: "width",
    question: "Which vector width?",
    background: "A wide load takes fewer instructions, but hardware splits one that is wider than its own. Each \
        width gets the launch shape and unroll that suit its plain loads best, so that a poor kernel does not pass for a \
        property of the device.",
    sweeps: &[
        Sweep::new(&WIDTH, "1,2,4,8,16"),
        Sweep::new(&LOAD, "pointer,vload,vload-unaligned"),
        Sweep::new(&SIZE, "16k,large"),
        Sweep::new(&PATH, "global-const,image,local").quick("global-const"),
    ],
    design,
};

fn design(d: &mut Design) {
    for (size, bytes) in d.sizes(d.large(2, Bytes::gib(8))).into_iter().rev() {
        for path in d.values(&PATH) {
            let scalar = d.fitted(Case::read(path, Pattern::Consecutive, bytes));
            if size != Size::Large || d.allows(&scalar) || !d.is_default(&PATH) {
                compare_widths(d, size, bytes, scalar);
            }
        }
    }
}

fn compare_widths(d: &mut Design, size: Size, charted: Bytes, scalar: Case) {
    let plain = scalar.path == GLOBAL_CONST;
    let key = plain || !d.is_default(&PATH);
    let on_path = if plain { String::new() } else { format!(" on {}", scalar.path.name) };
    let best = d.topic(&format!("reading {}{on_path}", table_label(size)), key);
    d.read_as(best, Reading::Best { control: "width 1".into() });
    let chart = d.chart(
        &format!("Reading a table of {}", d.table(Case { size: charted, ..scalar })),
        Measure::Bandwidth,
        ChartAxis::Count,
        "words in one load",
    );
    let shorter = if scalar.size == charted { String::new() } else { format!(" ({})", scalar.size) };
    let spelled = !matches!(scalar.path.storage, Storage::Image | Storage::Local | Storage::Program);
    for width in d.values(&WIDTH) {
        let pointer = scalar.width(width);
        d.compare(best, pointer, scalar, format!("width {width}"));
        d.plot(chart, &format!("{}{shorter}", scalar.path.name), width.into(), pointer);
        for load in d.values(&LOAD).into_iter().filter(|&load| load != Load::Pointer && width > 1 && spelled)
        {
            let spelling = if load == Load::Vload { "aligned vloadN" } else { "unaligned vloadN" };
            let topic = d.topic(&format!("{spelling}, against a vector pointer"), load == Load::Vload);
            let case = Case { load, ..pointer };
            d.compare(topic, case, pointer, format!("width {width}, {}{on_path}", d.table(case)));
            d.plot(chart, &format!("{}, {spelling}", scalar.path.name), width.into(), case);
        }
    }
    if key {
        d.twin(scalar);
    }
}
