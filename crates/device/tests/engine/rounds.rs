//! The engine's rules, on scripted times.

use base::stats::{MARGIN, Verdict};
use device::driver::Timing;
use device::engine::rounds::{Rounds, Subjects, Times, confirmed_winner, time};
use fastrand::Rng;
use model::results::{Pair, Timer};
use simulation::{Scripted, sound};

fn pair(subject: usize) -> Pair {
    Pair { subject, control: 0 }
}

fn against_first(device: &mut impl Subjects, count: usize, rounds: Rounds) -> Times {
    let pairs: Vec<_> = (1..count).map(pair).collect();
    time(device, &Vec::from_iter(0..count), &pairs, rounds, &mut Rng::with_seed(1)).unwrap()
}

/// A machine that flips between speeds a factor of two apart, with this chance at each launch.
fn two_speeds(seed: u64, flip: f64) -> impl FnMut(Option<usize>, f64) -> Timing {
    let (mut random, mut is_slow) = (Rng::with_seed(seed), false);
    move |_, ns| {
        is_slow ^= random.f64() < flip;
        sound(ns * (1.0 + random.f64() / 5.0) * if is_slow { 2.0 } else { 1.0 })
    }
}

#[test]
fn only_open_verdicts_get_more_rounds_unless_the_number_is_fixed() {
    let rounds_of_each = |rounds| {
        let mut noise = two_speeds(1, 0.5);
        let mut device = Scripted::new(
            |subject, ns| if subject == Some(2) { noise(subject, ns * 0.6) } else { sound(ns) },
        );
        let times = against_first(&mut device, 3, rounds);
        assert_eq!(device.moves, device.rounds.len());
        times.samples.values().map(|samples| samples.rounds_ns.len()).collect::<Vec<_>>()
    };
    assert_eq!(rounds_of_each(Rounds::FULL), [33, 7, 33]);
    assert_eq!(rounds_of_each(Rounds { most_ns: 12_000_000, ..Rounds::FULL })[1..], [7, 12]);
    assert_eq!(rounds_of_each(Rounds { least: 20, most: None, ..Rounds::FULL }), [20; 3]);
}

#[test]
fn on_noise_that_flips_between_two_speeds_under_one_verdict_in_a_hundred_is_false() {
    for (flip, rounds) in [(0.5, Rounds::QUICK), (0.5, Rounds::THOROUGH), (0.05, Rounds::THOROUGH)] {
        let is_false = |&seed: &u64| {
            let speedup =
                against_first(&mut Scripted::new(two_speeds(seed, flip)), 2, rounds).speedup(pair(1));
            matches!(Verdict::of(speedup, None), Verdict::Faster | Verdict::Slower)
        };
        let false_verdicts = (0..3000).filter(is_false).count();
        assert!(false_verdicts < 30, "{false_verdicts} of 3000 at {flip}");
    }
}

#[test]
fn a_winner_that_was_only_lucky_gives_way_to_a_real_one() {
    let with_costs = |costs: [f64; 3]| {
        against_first(
            &mut Scripted::new(|subject, ns| sound(ns * costs[subject.unwrap_or(0)])),
            3,
            Rounds::FULL,
        )
    };
    let (lucky, fresh) = (with_costs([1.0, 0.46, 0.8]), with_costs([1.0, 1.0, 0.8]));
    let gains = vec![lucky.gain(pair(1)), lucky.gain(pair(2))];
    let winner = confirmed_winner(gains, MARGIN, |rival| Ok(fresh.gain(pair(rival + 1)).is_some()));
    assert_eq!(winner.unwrap(), Some(1));
}

#[test]
fn a_busy_host_does_not_condemn_a_sound_timer() {
    for (seed, (least_ns, most_ns)) in
        (0..60).zip([(0, 30_000_000), (20_000_000, 20_100_000), (5_000_000, 90_000_000)].iter().cycle())
    {
        let mut random = Rng::with_seed(seed);
        let mut device =
            Scripted::new(|_, ns| Timing { host_ns: ns as u64 + random.u64(least_ns..most_ns), ..sound(ns) });
        let times = against_first(&mut device, 20, Rounds::FULL);
        assert_eq!(device.clock.scaling(), None);
        assert_eq!((device.clock.complaint, times.samples[&0].ns().unwrap().high), (None, 1e6));
    }
}

#[test]
fn a_timer_that_drifts_in_mid_run_is_noticed_even_in_short_launches() {
    for (factor, length) in [(0.25, 1.0), (4.0, 1.0), (0.25, 0.01)] {
        let mut launches = 0;
        let mut device = Scripted::new(|subject: Option<usize>, ns| {
            launches += subject.iter().count();
            let ns = if subject.is_some() { ns * length } else { ns };
            Timing { event_ns: Some((if launches > 12 { ns * factor } else { ns }) as i64), ..sound(ns) }
        });
        assert_eq!(device.clock.timer(), Timer::Event);
        let ns = against_first(&mut device, 2, Rounds::FULL).samples[&0].ns().unwrap();
        assert_eq!((device.clock.timer(), ns.low), (Timer::Host, sound(1e6 * length).host_ns as f64));
    }
}

#[test]
fn each_broken_timer_is_named() {
    let complaint = |distort: fn(i64) -> i64| {
        Scripted::new(|_, ns| Timing { event_ns: Some(distort(ns as i64)), ..sound(ns) }).clock.complaint
    };
    assert_eq!(complaint(|ns| ns / 1000 * 1000), None);
    assert!(complaint(|_| 8_000_000).unwrap().contains("lasts 8000000 ns"));
    assert!(complaint(|ns| -ns).unwrap().contains("before they start"));
    assert!(complaint(|ns| ns / 100_000 * 100_000).unwrap().contains("every 100 µs"));
    assert!(complaint(|ns| ns.isqrt() * 100).unwrap().contains("times those of the host's clock"));
}

#[test]
fn a_timer_that_is_wrong_by_one_factor_is_scaled_and_kept() {
    for factor in [3.0 / 125.0, 0.25, 0.8, 125.0 / 3.0] {
        let mut device = Scripted::new(|_, ns| Timing { event_ns: Some((ns * factor) as i64), ..sound(ns) });
        let ns = against_first(&mut device, 2, Rounds::FULL).samples[&0].ns().unwrap().median;
        assert_eq!(device.clock.timer(), Timer::Event, "{factor}");
        assert!((ns / 1e6 - 1.0).abs() < 1e-3 && device.clock.scaling().is_some(), "{factor}: {ns}");
    }
}

#[test]
fn a_timer_that_is_coarse_once_it_is_scaled_is_not_kept() {
    let device = Scripted::new(|_, ns| Timing { event_ns: Some((ns / 50_000.0) as i64), ..sound(ns) });
    assert!(device.clock.complaint.unwrap().contains("ticks only every 50"));
}
