use super::axis::*;
use super::design::table_label;
use super::{Design, Experiment};
use crate::workload::layout::tile_width;
use base::units::Bytes;
use model::case::{Case, Operation, Pattern, TILE};
use model::path::GLOBAL_CONST;
use model::results::{ChartAxis, Measure, Reading};

pub const EXPERIMENT: Experiment = Experiment {
    name: "stride",
    question: "Which strides conflict?",
    background: "Work-groups that are a power of two apart may all land in one memory channel, so each such stride \
        is timed against one that is 256 bytes longer and reads the same bytes. A stride between lanes is another \
        matter: it wastes most of each line that is fetched.",
    sweeps: &[
        Sweep::new(&GROUP_STRIDE, "512,1k,2k,4k,8k,16k,32k,64k,128k,256k,512k,1M,2M")
            .quick("512,1k,2k,4k,8k,64k,1M"),
        Sweep::new(&LANE_STRIDE, "2,4,8,16,32,64").quick("2,8,32"),
        Sweep::new(&SIZE, "large"),
        Sweep::new(&PATH, "global-const,image").quick("global-const"),
    ],
    design,
};

fn design(d: &mut Design) {
    for (size, bytes) in d.sizes(d.large(2, Bytes::gib(1))) {
        for path in d.values(&PATH) {
            let key = path == GLOBAL_CONST || !d.is_default(&PATH);
            compare_strides(d, size, d.fitted(Case::read(path, Pattern::Consecutive, bytes)), key);
        }
    }
}

/// Both kinds of stride, for the path, size and operation of `base`.
pub(super) fn compare_strides(d: &mut Design, size: Size, base: Case, key: bool) {
    let stores = base.operation == Operation::Write;
    let (doing, series) = if stores { ("Writing", "stores") } else { ("Reading", base.path.name) };
    let scope = [
        (stores, " in stores".into()),
        (base.path != GLOBAL_CONST && !stores, format!(" on {}", base.path.name)),
        (size != Size::Large, format!(" in {}", table_label(size))),
    ];
    let scope: String = scope.into_iter().filter_map(|(applies, words)| applies.then_some(words)).collect();
    let table = d.table(base);

    let mut strides = d.values(&GROUP_STRIDE);
    strides.sort();
    let kind = if strides.iter().all(|stride| stride.0.is_power_of_two()) { "power-of-two" } else { "given" };
    let topic = d.topic(&format!("a {kind} stride between work-groups{scope}"), key);
    let chart = d.chart(
        &format!("{doing} {table}, with a stride between work-groups"),
        Measure::Bandwidth,
        ChartAxis::Bytes,
        "stride between work-groups",
    );
    let between_groups =
        |stride| Case { pattern: Pattern::GroupStride(stride), ..base.width(tile_width(d.target)) };
    for &stride in &strides {
        let (case, padded) = (between_groups(stride), between_groups(Bytes(stride.0 + TILE.0)));
        d.compare(topic, case, padded, format!("{stride} apart, {table}"));
        d.plot(chart, series, stride.0, case);
        d.plot(chart, &format!("{series}, padded by {TILE}"), stride.0, padded);
        d.twin(padded);
    }
    d.read_as(topic, Reading::Channels { strides });

    let topic = d.topic(&format!("a stride between lanes{scope}"), key && !stores);
    let chart = d.chart(
        &format!("{doing} {}, with a stride between lanes", base.size),
        Measure::Bandwidth,
        ChartAxis::Count,
        "words between neighbouring lanes",
    );
    let between_lanes = |words| Case { pattern: Pattern::Stride(words), ..base };
    for words in [1].into_iter().chain(d.values(&LANE_STRIDE)) {
        d.compare(
            topic,
            between_lanes(words),
            between_lanes(1),
            format!("{words} words apart, {}", d.table(between_lanes(words))),
        );
        d.plot(chart, series, words.into(), between_lanes(words));
    }
}
