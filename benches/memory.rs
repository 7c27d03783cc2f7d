//! The criterion front end. The cases, the device and the results file are the library's.

use clmembench::bench::{self, Benchmark, Work};
use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};
use std::process::ExitCode;
use std::sync::Once;
use std::time::Duration;

fn main() -> ExitCode {
    bench::run(|| {
        // Criterion's own defaults would take hours over a thousand cases. Its flags override these.
        let mut criterion = Criterion::default()
            .sample_size(10)
            .warm_up_time(Duration::from_millis(2))
            .measurement_time(Duration::from_millis(35))
            .nresamples(2000)
            .noise_threshold(0.05)
            .configure_from_args();
        move |benchmark: &mut Benchmark| {
            let [device, experiment, case] = benchmark.names();
            let mut group = criterion.benchmark_group(device);
            group.sampling_mode(SamplingMode::Flat).throughput(match benchmark.work() {
                Work::Bytes(bytes) => Throughput::BytesDecimal(bytes),
                Work::Loads(loads) => Throughput::Elements(loads),
            });
            let first = Once::new();
            group.bench_function(BenchmarkId::new(experiment, case), |bencher| {
                // The first launch builds and calibrates, which criterion must not plan by.
                first.call_once(|| {
                    benchmark.time(1);
                });
                bencher.iter_custom(|iterations| benchmark.time(iterations));
            });
        }
    })
}
