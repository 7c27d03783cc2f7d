use super::axis::*;
use super::{Design, Experiment};
use crate::workload::shape::{LARGEST_CIRCLED, Shape};
use base::units::Bytes;
use model::case::{Case, LINE, Load, Pattern, Sharing};
use model::path::*;
use model::results::{ChartAxis, Measure};

pub const EXPERIMENT: Experiment = Experiment {
    name: "same-address",
    question: "Does reading one address conflict, and which paths escape it?",
    background: "AMD's guide warns that reads of one address can conflict in a memory channel, unless the memory \
        is read-only. Here a wave's lanes, and then the work-groups, share fewer and fewer addresses, against \
        as many loads with no sharing.",
    sweeps: &[
        Sweep::new(
            &PATH,
            "global,global-const,global-restrict,global-volatile,read-only,read-only-copy,constant,\
             constant-sized,constant-program,image,local",
        )
        .quick(
            "global,global-const,global-restrict,global-volatile,read-only,constant,constant-program,image",
        ),
        Sweep::new(&DISTINCT, "1,2,4,8,16,32,64").quick("1,8"),
        Sweep::new(&ADDRESSES, "1,2,4,16,64,256").quick("1,16"),
    ],
    design,
};

/// Beyond 64 KiB, AMD reads a `__constant` argument as it does any buffer.
const FAST_CONSTANTS: Bytes = Bytes::kib(56);

fn design(d: &mut Design) {
    let paths = d.values(&PATH);
    // Work-groups cannot share an address in __local.
    for &path in paths.iter().filter(|&&path| path != LOCAL) {
        among_groups(d, path);
    }
    for path in paths {
        among_lanes(d, path);
    }
}

/// Work-groups that share `count` addresses, each in a line of its own.
pub(super) fn hot(path: &'static Path, sharing: Sharing, count: u64) -> Case {
    Case::read(path, Pattern::Hot(sharing), Bytes(count * LINE.0))
}

/// One address for each work-group, or as many as the path can hold.
pub(super) fn unshared_addresses(d: &Design, path: &'static Path) -> u64 {
    let groups = Shape::fixed(&hot(path, Sharing::Hidden, 1), d.target).resident_groups(d.target);
    let room =
        if path.is_constant() { d.near_constant_limit().min(FAST_CONSTANTS).0 / LINE.0 } else { groups };
    groups.min(room).max(2)
}

/// The size of a table for a sweep of lane patterns, and its path's name in a chart. Past the first
/// cache, all work-groups would meet in the few lines of a `small` one.
pub(super) fn uncrowded(path: &Path, small: Bytes) -> (Bytes, String) {
    if path == GLOBAL_VOLATILE {
        (LARGEST_CIRCLED, format!("{path} ({LARGEST_CIRCLED})"))
    } else {
        (small, path.name.into())
    }
}

fn among_groups(d: &mut Design, path: &'static Path) {
    let one = d.topic("all work-groups on one address", true);
    let provable = d.topic("one provably uniform address, with an aliasing store", true);
    let proof = d.topic("uniformity that the compiler can prove, against the same addresses hidden", false);
    let few = d.topic("work-groups on a few addresses", false);
    let chart = d.chart(
        "Work-groups that share addresses",
        Measure::Bandwidth,
        ChartAxis::Count,
        "addresses among all work-groups",
    );
    let each = unshared_addresses(d, path);
    let control = hot(path, Sharing::Hidden, each);
    for count in d.values_below(&ADDRESSES, each).into_iter().map(u64::from) {
        let case = hot(path, Sharing::Hidden, count);
        if count == 1 {
            d.compare(one, case, control, path.name);
            // Here AMD's compiler keeps its scalar load only for the paths that are read-only.
            let aliased = |count| Case { alias: true, ..hot(path, Sharing::Provable, count) };
            d.compare(provable, aliased(1), aliased(each), path.name);
            // Where a compiler waits after each volatile load, latency may bound both sides and hide a conflict.
            if path == GLOBAL_VOLATILE && d.target.traits.atomic_loads {
                let in_flight = |case| Case { load: Load::Atomic, ..case };
                d.compare(one, in_flight(case), in_flight(control), "atomic loads");
            }
        } else {
            d.compare(few, case, control, format!("{count} on {}", path.name));
        }
        d.plot(chart, path.name, count, case);
    }
    d.plot(chart, path.name, each, control);
    if !d.is_quick() {
        d.compare(proof, hot(path, Sharing::Provable, each), control, path.name);
    }
}

fn among_lanes(d: &mut Design, path: &'static Path) {
    let one = d.topic("an address for each lane, against one for the wave", true);
    let few = d.topic("a wave on a few addresses, against one for each lane", false);
    let chart = d.chart(
        "Lanes that share addresses, in a table of 1 KiB",
        Measure::Bandwidth,
        ChartAxis::Count,
        "distinct addresses among a wave's lanes",
    );
    let (size, series) = uncrowded(path, Bytes::kib(1));
    let distinct = |count| Case::read(path, Pattern::Distinct(count), size);
    let wave = d.target.wave_lanes();
    for count in d.values_below(&DISTINCT, wave.into()) {
        if count == 1 {
            d.compare(one, distinct(wave), distinct(1), path.name);
        } else {
            d.compare(few, distinct(count), distinct(wave), format!("{count} on {}", path.name));
        }
        d.plot(chart, &series, count.into(), distinct(count));
    }
    d.plot(chart, &series, wave.into(), distinct(wave));
    d.twin(distinct(wave));
}
