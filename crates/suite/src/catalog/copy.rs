use super::axis::*;
use super::{Design, Experiment};
use base::units::Bytes;
use model::case::{Case, Operation, Pattern};
use model::path::{GLOBAL_CONST, READ_ONLY_COPY};
use model::results::{ChartAxis, Measure, Reading};

pub const EXPERIMENT: Experiment = Experiment {
    name: "copy",
    question: "Is the read-only copy worth it?",
    background: "A table that one kernel writes can be copied to a CL_MEM_READ_ONLY buffer before others read it. \
        The copy is paid for once, on the device or by way of the host, and has to be won back launch by launch.",
    sweeps: &[
        Sweep::new(&SIZE, "1k,32k,1M,16M,256M").quick("1k,1M,64M"),
        Sweep::new(&PATTERN, "same,consecutive,random").quick("consecutive"),
    ],
    design,
};

fn design(d: &mut Design) {
    let topic = d.topic("the read-only copy", true);
    let cost = d.chart("What the copy costs", Measure::CopyTime, ChartAxis::Bytes, "size of the table");
    let gain = d.speedup_rows("What a launch gains from the copy", GLOBAL_CONST.name);
    let mut copies = Vec::new();
    for (_, size) in d.sizes(d.large(4, Bytes::gib(1))) {
        let copy = |operation| Case { operation, ..Case::read(READ_ONLY_COPY, Pattern::Consecutive, size) };
        let (on_device, via_host) = (copy(Operation::DeviceCopy), copy(Operation::HostCopy));
        for pattern in d.values(&PATTERN) {
            let control = Case::read(GLOBAL_CONST, pattern, size);
            let subject = Case { path: READ_ONLY_COPY, ..control };
            let reads = format!("{} reads", pattern.in_words());
            d.compare(topic, subject, control, format!("{reads} of {}", d.table(control)));
            d.plot_row(gain, &reads, &size.to_string(), subject, control);
            d.twin(control);
            copies.push([d.case(on_device), d.case(via_host)]);
        }
        d.plot(cost, "on the device", size.0, on_device);
        d.plot(cost, "by way of the host", size.0, via_host);
    }
    d.read_as(topic, Reading::Payback { copies });
}
