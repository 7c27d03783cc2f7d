use super::axis::*;
use super::design::table_label;
use super::stride::compare_strides;
use super::{Design, Experiment};
use base::units::Bytes;
use model::case::{Case, Operation, Pattern};
use model::path::GLOBAL;
use model::results::{ChartAxis, Measure, Reading};

pub const EXPERIMENT: Experiment = Experiment {
    name: "write",
    question: "How fast are stores, and do their strides conflict?",
    background: "Stores go through the same channels as loads, but hardware may split wide ones less kindly. A \
        copy's rate counts the bytes that it reads and the bytes that it stores.",
    sweeps: &[
        Sweep::new(&WIDTH, "1,2,4,8,16").quick("1,4,16"),
        Sweep::new(&SIZE, "large"),
        Sweep::new(&GROUP_STRIDE, "512,1k,2k,4k,8k,16k,64k,256k,1M").quick("1k,2k,4k,64k"),
        Sweep::new(&LANE_STRIDE, "2,4,8,16,32").quick("2,8"),
    ],
    design,
};

fn design(d: &mut Design) {
    for (size, bytes) in d.sizes(d.large(3, Bytes::gib(4))) {
        let chart = d.chart(
            &format!("Writing and copying {}", d.table(Case::read(GLOBAL, Pattern::Consecutive, bytes))),
            Measure::Bandwidth,
            ChartAxis::Count,
            "words in one store",
        );
        let scalar = |operation| Case { operation, ..Case::read(GLOBAL, Pattern::Consecutive, bytes) };
        for (operation, doing) in [(Operation::Write, "writing"), (Operation::KernelCopy, "copying")] {
            let topic = d.topic(&format!("{doing} {}", table_label(size)), true);
            d.read_as(topic, Reading::Best { control: "width 1".into() });
            for width in d.values(&WIDTH) {
                d.compare(topic, scalar(operation).width(width), scalar(operation), format!("width {width}"));
                d.plot(chart, doing, width.into(), scalar(operation).width(width));
            }
        }
        d.twin(scalar(Operation::Write));
        let strided_bytes = if size == Size::Large { d.large(3, Bytes::gib(1)) } else { bytes };
        compare_strides(d, size, Case { size: strided_bytes, ..scalar(Operation::Write) }, true);
    }
}
