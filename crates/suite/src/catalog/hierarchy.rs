use super::axis::*;
use super::{Design, Experiment};
use base::units::Bytes;
use model::case::{Case, Pattern};
use model::path::{GLOBAL_CONST, Path, Storage};
use model::results::{ChartAxis, Measure, Reading};

pub const EXPERIMENT: Experiment = Experiment {
    name: "hierarchy",
    question: "Which caches does each path go through?",
    background: "As a table outgrows a cache, a load that waits for the one before takes longer, and bandwidth \
        falls. The levels are read from the steps in the latency curve, since drivers often state only one cache, \
        or a wrong one.",
    sweeps: &[
        Sweep::new(
            &SIZE,
            "256,512,1k,1.5k,2k,3k,4k,6k,8k,12k,16k,24k,32k,48k,64k,96k,128k,192k,256k,384k,512k,768k,1M,1.5M,\
             2M,3M,4M,6M,8M,12M,16M,24M,32M,48M,64M,96M,128M,256M,512M,large",
        )
        .quick("256,1k,2k,4k,16k,32k,64k,128k,192k,512k,1M,2M,4M,8M,16M,32M,64M,256M,large"),
        Sweep::new(&PATH, "global-const,constant,constant-program,image,local").quick("global-const"),
    ],
    design,
};

/// Above this a table may not fit a first cache, and is read by [`Pattern::Sweep`].
const LARGEST_RESIDENT: Bytes = Bytes::kib(192);

fn design(d: &mut Design) {
    let sizes: Vec<Bytes> = d.sizes(d.large(3, Bytes::gib(1))).into_iter().map(|(_, bytes)| bytes).collect();
    for path in d.values(&PATH) {
        sweep_sizes(d, path, &sizes);
    }
}

fn sweep_sizes(d: &mut Design, path: &'static Path, sizes: &[Bytes]) {
    let key = path == GLOBAL_CONST || path.storage == Storage::Program || !d.is_default(&PATH);
    let levels = d.topic(&format!("levels on {}", path.name), key);
    let against = d.topic(&format!("latency on {}, against global-const", path.name), false);
    let latency_chart =
        d.chart("Latency of a dependent load", Measure::Latency, ChartAxis::Bytes, "size of the table");
    let bandwidth_chart =
        d.chart("Bandwidth by size", Measure::Bandwidth, ChartAxis::Bytes, "size of the table");
    // A constant cache serves one address at a time, so it is read as it is meant to be.
    let pattern = if path.is_constant() { Pattern::PerWave } else { Pattern::Consecutive };
    let (mut latency, mut bandwidth) = (Vec::new(), Vec::new());
    for &size in sizes {
        let swept = size > LARGEST_RESIDENT && matches!(path.storage, Storage::Global | Storage::Image);
        let stream = Case::read(path, if swept { Pattern::Sweep } else { pattern }, size).width(4);
        let chase = Case::read(path, Pattern::Chase, size);
        latency.push(d.case(chase));
        d.plot(latency_chart, path.name, size.0, chase);
        d.compare(against, chase, Case { path: GLOBAL_CONST, ..chase }, d.table(chase));
        // Each size of a program-scope table is another build.
        if !(path.storage == Storage::Program
            && d.is_quick()
            && d.is_default(&SIZE)
            && size.0.ilog2() % 2 == 1)
        {
            bandwidth.push(d.case(stream));
            d.plot(bandwidth_chart, &format!("{}, {} reads", path.name, pattern.in_words()), size.0, stream);
        }
        if size == sizes[0] {
            d.twin(chase);
        }
        // One unsupported size is enough to say where the path ends.
        if !d.allows(&chase) && d.is_default(&SIZE) {
            break;
        }
    }
    let cache_bytes = d.target.device.cache_bytes;
    let claimed_bytes = (path.storage == Storage::Global && cache_bytes > Bytes(0)).then_some(cache_bytes);
    d.read_as(levels, Reading::Levels { latency, bandwidth, claimed_bytes });
}
