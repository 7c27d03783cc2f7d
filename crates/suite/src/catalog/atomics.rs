use super::axis::*;
use super::{Design, Experiment};
use crate::workload::atomics::{BOX_WORDS, PERIOD};
use base::text::count;
use base::units::Bytes;
use model::case::{Case, Operation, Pattern};
use model::path::{GLOBAL, LOCAL};
use model::results::{ChartAxis, Measure};

pub const EXPERIMENT: Experiment = Experiment {
    name: "atomics",
    question: "What do atomics on one address cost, and does combining them in __local help?",
    background: "Every work-item adds to a counter or a histogram's bin, or widens a bounding box, and updates of \
        one address have to take turns. The cure is for a work-group to update a table in __local, and then pass each \
        word on once.",
    sweeps: &[Sweep::new(&ADDRESSES, "1,2,16,256,4096").quick("1,2,256")],
    design,
};

fn design(d: &mut Design) {
    let few = d.topic("atomic adds to a few addresses, against spread ones", true);
    let combined = d.topic("combining atomic adds in __local first", true);
    let boxed = d.topic("combining a bounding box in __local first", true);
    let chart =
        d.chart("Atomic adds", Measure::Bandwidth, ChartAxis::Count, "addresses that the work-items add to");
    let update = |operation, path, pattern, words: u32| Case {
        operation,
        ..Case::read(path, pattern, Bytes(u64::from(words) * 4))
    };
    let add = |path, addresses| update(Operation::AtomicAdd, path, Pattern::Consecutive, addresses);
    for addresses in d.values_below(&ADDRESSES, PERIOD.into()) {
        let condition = format!("{addresses} of {}", count(PERIOD as usize, "word"));
        d.compare(few, add(GLOBAL, addresses), add(GLOBAL, PERIOD), &condition);
        d.compare(combined, add(LOCAL, addresses), add(GLOBAL, addresses), condition);
        d.plot(chart, "in global memory", addresses.into(), add(GLOBAL, addresses));
        d.plot(chart, "combined in __local first", addresses.into(), add(LOCAL, addresses));
    }
    d.plot(chart, "in global memory", PERIOD.into(), add(GLOBAL, PERIOD));
    // A compiler that sees one address may combine a wave's updates by itself.
    let counter = |path| update(Operation::AtomicAdd, path, Pattern::Same, 1);
    d.compare(few, counter(GLOBAL), add(GLOBAL, PERIOD), "one counter");
    d.compare(combined, counter(LOCAL), counter(GLOBAL), "one counter");
    let bounds = |path| update(Operation::BoundingBox, path, Pattern::Same, BOX_WORDS);
    d.compare(boxed, bounds(LOCAL), bounds(GLOBAL), "three dimensions");
    d.twin(add(GLOBAL, PERIOD));
}
