use super::axis::*;
use super::{Design, Experiment};
use base::units::Bytes;
use model::case::{Case, Operation, Pattern};
use model::path::{GLOBAL_CONST, Route};
use model::results::{ChartAxis, Measure, Reading};
use model::route::ORDINARY;

pub const EXPERIMENT: Experiment = Experiment {
    name: "transfer",
    question: "How should data get to the device and back?",
    background: "A driver can send pinned memory as it is, and has to copy ordinary memory first. A mapping may copy \
        nothing, and then kernels read the host's memory in place. The host's clock times each transfer, and that of a \
        mapping includes the memcpy into it or out of it.",
    sweeps: &[
        Sweep::new(&ROUTE, "ordinary,unaligned,pinned,mapped,use-host-ptr,svm"),
        Sweep::new(&SIZE, "4k,64k,1M,16M,256M").quick("4k,16M"),
    ],
    design,
};

/// The routes of one size have a device's buffer, three mapped ones, and a source and a destination in two kinds of
/// host memory. That leaves room for a twin.
const BUFFERS: u64 = 12;

fn design(d: &mut Design) {
    let most = if d.is_default(&SIZE) { d.largest_of(BUFFERS) } else { Bytes(u64::MAX) };
    let mut sizes: Vec<Bytes> =
        d.sizes(Bytes::gib(1)).into_iter().map(|(_, bytes)| bytes.min(most)).collect();
    sizes.dedup();
    for &size in &sizes {
        compare_routes(d, Operation::ToDevice, "to the device", size);
        compare_routes(d, Operation::ToHost, "to the host", size);
    }
    let Some(&largest) = sizes.last() else { return };
    d.twin(transfer(Operation::ToDevice, sizes[0]));

    let topic = d.topic("a kernel that reads mapped memory", true);
    d.read_as(topic, Reading::InPlace);
    let on_device = Case::read(GLOBAL_CONST, Pattern::Consecutive, largest).width(4);
    for path in d.values(&ROUTE).into_iter().filter(|path| path.route().is_some_and(Route::is_mapped)) {
        d.compare(topic, Case { path, ..on_device }, on_device, path.name);
    }
}

fn transfer(operation: Operation, size: Bytes) -> Case {
    Case { operation, ..Case::read(ORDINARY, Pattern::Consecutive, size) }
}

fn compare_routes(d: &mut Design, operation: Operation, direction: &str, size: Bytes) {
    let ordinary = transfer(operation, size);
    let chart = d.chart(
        &format!("Transfers {direction}"),
        Measure::Bandwidth,
        ChartAxis::Bytes,
        "size of the transfer",
    );
    for path in d.values(&ROUTE) {
        let topic = d.topic(path.words, true);
        d.read_as(topic, Reading::Transfer);
        d.compare(topic, Case { path, ..ordinary }, ordinary, format!("{size} {direction}"));
        d.plot(chart, path.name, size.0, Case { path, ..ordinary });
    }
}
