//! The real plan and the real answers, on simulated GPUs of every vendor.

mod model_gpu;

use crate::present::card::YesOrNo::{self, Depends, No, Unclear, Yes};
use crate::present::card::tests::{assert_verdicts, card, said};
use crate::present::contribution::obstacles;
use crate::present::{Detail, summary};
use base::units::Bytes;
use fixtures::{simulated_gpu, snapshot};
use model::device::{Device, Traits};
use model::results::{Run, Status};
use model_gpu::ModelGpu;
use simulation::{Sample, Simulation};
use std::collections::HashMap;

/// Limits as AMD's runtime states them.
fn like_amd() -> Device {
    Device {
        max_group_size: 256,
        constant_bytes: Bytes::gib(4),
        max_image_texels: 1 << 27,
        cache_bytes: Bytes::kib(16),
        ..simulated_gpu()
    }
}

fn simulate(model: ModelGpu, device: Device, quick: bool) -> Run {
    let traits =
        Traits { wave_lanes: model.wave_lanes, sized_constants: true, atomic_loads: true, sub_groups: true };
    let (mut costs, mut random) = (HashMap::new(), fastrand::Rng::with_seed(1));
    Simulation { device, traits, quick, ..Simulation::of("") }.run(|sample| {
        *costs.entry(*sample.case).or_insert_with(|| model.cost(&sample)) * (1.0 + random.f64() / 100.0)
    })
}

/// Asserts that a full run and a quick one have these verdicts, and gives all that their cards say beyond a No.
#[track_caller]
fn findings(model: ModelGpu, device: Device, verdicts: [YesOrNo; 6]) -> Vec<String> {
    let mut all = Vec::new();
    for quick in [false, true] {
        let run = simulate(model, device.clone(), quick);
        assert_verdicts(&run, verdicts);
        all.extend((0..6).filter(|&at| at == 0 || verdicts[at] != No).map(|at| said(&run, at)));
        all.extend(card(&run).also);
    }
    all
}

#[test]
fn a_gpu_like_amds_evergreen() {
    let model = ModelGpu { wave_lanes: 64, channels: 8, serialises_lanes: true, ..ModelGpu::default() };
    snapshot!(findings(model, like_amd(), [Depends, No, Yes, No, No, Yes]));
}

#[test]
fn a_gpu_with_twelve_channels_and_a_scalar_cache() {
    let model = ModelGpu { wave_lanes: 32, channels: 12, has_scalar_cache: true, ..ModelGpu::default() };
    snapshot!(findings(model, like_amd(), [Depends, No, No, No, No, Yes]));
}

#[test]
fn a_gpu_like_the_h100() {
    let model =
        ModelGpu { wave_lanes: 32, has_constant_cache: true, has_hot_lines: true, ..ModelGpu::default() };
    snapshot!(findings(model, simulated_gpu(), [No, No, Depends, No, No, No]));
}

/// Like the H100, and bound by latency in a small launch.
fn misreporting(stated_units: u32, stated_lanes: u32) -> Run {
    let model = ModelGpu { wave_lanes: 32, has_hot_lines: true, compute_units: 128, ..ModelGpu::default() };
    let device = Device { compute_units: stated_units, ..simulated_gpu() };
    let traits = Traits { wave_lanes: stated_lanes, ..Traits::default() };
    let mut costs = HashMap::new();
    Simulation { device, traits, truth: Some((128, 32)), quick: false, ..Simulation::of("") }
        .run(|sample| *costs.entry(*sample.case).or_insert_with(|| model.cost(&sample)))
}

#[test]
fn a_gpu_gets_the_same_card_whatever_units_and_wave_it_states() {
    let honest = misreporting(128, 32);
    assert_verdicts(&honest, [No, No, Depends, No, No, No]);
    assert_eq!(card(&honest).speeds.cached_gb_per_s, Some(1000.0));
    for (units, lanes) in [(1, 32), (1, 8), (2048, 64)] {
        let run = misreporting(units, lanes);
        assert_eq!(summary(&run, Detail::None), summary(&honest, Detail::None), "{units} units of {lanes}");
        assert_eq!(obstacles(&run, "", &[], ""), [""; 0]);
    }
}

#[test]
fn answers_that_change_in_a_small_launch_say_below_how_many_work_items() {
    let run = misreporting(128, 32);
    assert!(card(&run).answers[1].exceptions.is_empty());
    let filling = card(&run).speeds.filling.unwrap();
    assert_eq!((filling.work_items, filling.bytes_in_flight, filling.share), (65_536, Some(16), Some(1.0)));
    snapshot!([said(&run, 0), said(&run, 4)]);
}

#[test]
fn a_run_that_left_its_gpu_idle_is_not_fit_to_publish() {
    let model = ModelGpu { wave_lanes: 32, compute_units: 128, ..ModelGpu::default() };
    let device = Device { compute_units: 1, ..simulated_gpu() };
    let run = Simulation { device, ..Simulation::of("width,occupancy") }.run(|sample| model.cost(&sample));
    assert!(obstacles(&run, "", &[], "").concat().contains("It did not fill the device"));
}

#[test]
fn a_flat_gpu_with_heavy_noise() {
    for seed in 0..8 {
        let mut random = fastrand::Rng::with_seed(seed.into());
        let run = Simulation { seed, quick: seed % 2 == 0, ..Simulation::of("") }
            .run(|_| 2f64.powf(random.f64()) * if random.u8(..10) == 0 { 5.0 } else { 1.0 });
        let card = card(&run);
        assert!(
            card.answers.iter().all(|answer| [No, Unclear].contains(&answer.verdict)),
            "{seed}: {:#?}",
            card.answers.map(|answer| answer.text)
        );
        assert!(card.also.iter().all(|advice| advice.contains("gains nothing")), "{seed}: {:?}", card.also);
    }
}

#[test]
fn latency_that_bounds_volatile_loads_hides_no_conflict() {
    let simulation = Simulation {
        traits: Traits { atomic_loads: true, wave_lanes: 32, ..Traits::default() },
        ..Simulation::of("same-address")
    };
    let run = simulation.run(|Sample { walk, options, .. }| {
        match (options.contains("-DATOMIC"), options.contains("volatile")) {
            (true, _) if walk.limit == 32 => 9.0,
            (false, true) => 12.0,
            _ => 1.0,
        }
    });
    snapshot!([said(&run, 2)]);
}

/// The limits come from public clinfo listings and bug reports. Where those are silent, the value is one that is usual for
/// the kind. The columns are the version, compute units, work-group, wave, then in bytes the memory, allocation, cache,
/// constant and local limits, then an image's texels, and whether it shares the host's memory.
const STATED_LIMITS: [(&str, &str); 12] = [
    ("gfx90c", "2.0 8 256 64 12980584448 10577156505 16384 10577156505 32768 134217728 1"),
    ("Pitcairn on Clover", "1.1 20 256 64 2147483648 1503238553 0 1503238553 32768 0 0"),
    ("RTX 3050 Laptop", "3.0 16 1024 32 4294443008 1073610752 458752 65536 49152 268435456 0"),
    ("Apple M1", "1.2 8 256 32 11453251584 2147483648 0 1073741824 32768 268435456 1"),
    ("UHD Graphics", "3.0 24 256 32 6442450944 3221225472 524288 3221225472 65536 201326592 1"),
    ("Arc A750", "3.0 448 1024 16 8096681984 4048340992 16777216 4048340992 65536 253021312 0"),
    ("Mali-G52", "2.0 2 384 8 2147483648 536870912 131072 65536 32768 65536 1"),
    ("Adreno", "3.0 6 1024 128 6442450944 1073741824 1048576 65536 32768 134217728 1"),
    ("Adreno 650", "2.0 3 1024 128 4026531840 1006632960 131072 65536 32768 134217728 1"),
    ("VideoCore IV", "1.2 1 12 12 79691776 79691776 32768 79691776 79691776 0 1"),
    ("gfx1100", "2.0 48 256 32 25753026560 21890072576 32768 21890072576 65536 134217728 0"),
    ("gfx1032", "2.0 16 256 32 8573157376 7287183768 16384 7287183768 65536 134217728 0"),
];

#[test]
fn every_vendors_limits_allow_all_six_answers_and_a_figure_for_dram() {
    for ((name, limits), quick) in itertools::iproduct!(STATED_LIMITS, [true, false]) {
        let (version, numbers) = limits.split_once(' ').unwrap();
        let numbers: Vec<u64> = numbers.split(' ').map(|number| number.parse().unwrap()).collect();
        let [units, group, wave, memory, allocation, cache, constant, local, texels, shares] = numbers[..]
        else {
            panic!("{name}")
        };
        let device = Device {
            opencl_version: format!("OpenCL {version}"),
            compute_units: units as u32,
            max_group_size: group as u32,
            memory_bytes: Bytes(memory),
            max_allocation_bytes: Bytes(allocation),
            cache_bytes: Bytes(cache),
            constant_bytes: Bytes(constant),
            local_bytes: Bytes(local),
            max_image_texels: texels,
            shares_host_memory: shares == 1,
            ..simulated_gpu()
        };
        let traits = Traits { wave_lanes: device.group_size(wave as u32), ..Traits::default() };
        let run = Simulation { device, traits, quick, ..Simulation::of("") }.run(|_| 1.0);
        let card = card(&run);
        assert_eq!(
            (card.answers.map(|answer| answer.verdict), card.speeds.dram_gb_per_s),
            ([No; 6], Some(1000.0)),
            "{name}, quick: {quick}"
        );
        // Only `hierarchy` tries a size past the longest image, to show where images end.
        let too_long = run
            .log
            .cases()
            .filter(|log| log.state.status == Status::Unsupported && log.state.reason.contains("texels"));
        assert!(texels < 1 << 27 || too_long.count() <= 1, "{name}, quick: {quick}");
    }
}
