use super::axis::*;
use super::design::table_label;
use super::{Design, Experiment};
use crate::workload::shape::full_work_items;
use base::text::count;
use base::units::{Bytes, whole};
use model::case::{Case, Pattern, USUAL_LOADS_IN_FLIGHT};
use model::path::GLOBAL_CONST;
use model::results::{ChartAxis, Measure};

pub const EXPERIMENT: Experiment = Experiment {
    name: "occupancy",
    question: "How many work-items does it take, and what helps a launch that has too few?",
    background: "A device hides the wait for one load behind others, so a small launch is as fast as the bytes that \
        it has in flight allow. On a GPU, each work-item here makes 4 loads and may then store, which keeps a compiler from \
        starting the next loads early unless the table is known to be read-only. The loop's own instructions \
        keep its rate from a cached table below that of the other experiments.",
    sweeps: &[
        Sweep::new(&WORK_ITEMS, "64,128,256,512,1k,2k,4k,8k,16k,32k,64k,128k,256k,512k,1M,2M,4M,8M,16M"),
        Sweep::new(&PATH, "global-const,global-restrict,constant,read-only-copy"),
        Sweep::new(&WIDTH, "1,4"),
        Sweep::new(&LOADS, "1,4,16"),
        Sweep::new(&SIZE, "16k,large"),
    ],
    design,
};

/// The most work-items in a default sweep, over the fewest.
const SPAN: u64 = 1024;

fn design(d: &mut Design) {
    let mut counts = d.values(&WORK_ITEMS);
    counts.sort();
    if d.is_default(&WORK_ITEMS) {
        // The sweep goes well past what the other experiments launch, which shows whether they filled the device.
        let most = (2 * full_work_items(d.target)).next_power_of_two();
        counts.retain(|&items| (most / SPAN..=most).contains(&items.into()));
    }
    for (size, bytes) in d.sizes(d.large(4, Bytes::gib(1))).into_iter().rev() {
        sweep_work_items(d, size, bytes, &counts);
    }
}

fn sweep_work_items(d: &mut Design, size: Size, bytes: Bytes, counts: &[u32]) {
    // A CPU's core finds the loads that it can start early by itself.
    let varies_loads = !d.target.device.is_cpu() || !d.is_default(&LOADS);
    let plain = Case {
        alias: true,
        loads_in_flight: varies_loads.then_some(USUAL_LOADS_IN_FLIGHT),
        ..Case::read(GLOBAL_CONST, Pattern::Consecutive, bytes)
    };
    let Some(&most) = counts.last() else { return };
    let with = |case: Case, items: u32| Case { work_items: Some(items), ..case };
    let condition = |items: u32| format!("{} work-items", whole(items.into()));
    let table = table_label(size);
    let title = format!("Reading a table of {} with few work-items", d.table(plain));
    let chart = d.chart(&title, Measure::Bandwidth, ChartAxis::Count, "work-items in the launch");
    let few = d.topic(&format!("fewer work-items, on {table}"), true);
    for &items in counts {
        d.compare(few, with(plain, items), with(plain, most), condition(items));
        d.plot(chart, "global-const, width 1", items.into(), with(plain, items));
    }
    d.twin(with(plain, most));

    let mut changes = Vec::new();
    changes.extend(d.values(&WIDTH).into_iter().map(|width| (format!("width {width}"), plain.width(width))));
    changes.extend(d.values(&LOADS).into_iter().filter(|_| varies_loads).map(|loads| {
        (
            format!("{} in flight", count(loads as usize, "load")),
            Case { loads_in_flight: Some(loads), ..plain },
        )
    }));
    changes.extend(d.values(&PATH).into_iter().map(|path| (path.name.to_owned(), Case { path, ..plain })));
    changes.retain(|(_, case)| *case != plain && (d.allows(case) || !d.is_default(&PATH)));
    let step = if d.is_quick() && d.is_default(&WORK_ITEMS) { 2 } else { 1 };
    for (name, changed) in changes {
        let topic = d.topic(&format!("{name}, on {table}"), true);
        for &items in counts.iter().rev().step_by(step).rev() {
            d.compare(topic, with(changed, items), with(plain, items), condition(items));
            d.plot(chart, &name, items.into(), with(changed, items));
        }
    }
}
