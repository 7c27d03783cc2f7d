use super::axis::*;
use super::{Design, Experiment};
use base::units::Bytes;
use model::case::{Case, Pattern};
use model::path::LOCAL;
use model::results::{ChartAxis, Measure, Reading};

pub const EXPERIMENT: Experiment = Experiment {
    name: "banks",
    question: "Which strides conflict in __local memory?",
    background: "Local memory is split into banks, and lanes that need different words of one bank take turns. The \
        cost of a power-of-two stride stops growing at the number of banks, and one word of padding should remove \
        it.",
    sweeps: &[Sweep::new(&LANE_STRIDE, "2,4,8,16,32,64,128")],
    design,
};

/// Fits in the 32 KiB of local memory that OpenCL promises.
const TABLE: Bytes = Bytes::kib(24);

fn design(d: &mut Design) {
    let mut strides = d.values(&LANE_STRIDE);
    strides.retain(|&words| words > 1);
    strides.sort();
    let are_powers = strides.iter().all(|words| words.is_power_of_two());
    let conflict = d.topic(if are_powers { "a power-of-two stride" } else { "the strides given" }, true);
    let padding =
        d.topic(if are_powers { "a stride padded by one word" } else { "strides one word longer" }, true);
    let broadcast = d.topic("a broadcast", true);
    let chart = d.chart(
        "Reading __local memory with a stride",
        Measure::Bandwidth,
        ChartAxis::Count,
        "words between neighbouring lanes (0 is a broadcast)",
    );
    let stride = |words| Case::read(LOCAL, Pattern::Stride(words), TABLE);
    d.compare(broadcast, stride(0), stride(1), "against stride 1");
    d.plot(chart, "stride", 0, stride(0));
    d.plot(chart, "stride", 1, stride(1));
    for &words in &strides {
        d.compare(conflict, stride(words), stride(1), format!("stride {words}"));
        d.compare(padding, stride(words + 1), stride(1), format!("stride {}", words + 1));
        d.plot(chart, "stride", words.into(), stride(words));
        d.plot(chart, "stride + 1", words.into(), stride(words + 1));
    }
    d.read_as(conflict, Reading::Banks { strides });
    d.twin(stride(1));
}
