//! Keeps a GPU's clock up. Some drivers lower it, by as much as 6x, when launches leave the device idle most of the
//! time, as short checked ones do.

use crate::driver::DriverError;
use std::time::{Duration, Instant};

/// A device has slowed down if a fixed launch takes this much longer than at first,
const SLOWED: f64 = 1.1;
/// and from then on is held to this.
const RECOVERED: f64 = 1.03;
/// One launch may be slow, or fast, by chance.
const TRIES: usize = 3;
/// A device that has not slowed down yet is looked at this often. One that has is looked at before each timed launch.
const PERIOD: Duration = Duration::from_millis(200);
/// How long a device is kept busy before its lower clock is put down to heat or power.
const MOST_BUSY_NS: u64 = 1_500_000_000;
/// After this many such attempts it is left alone.
const MOST_FAILURES: u32 = 3;

/// The two launches that it takes. Each gives its time in nanoseconds.
pub trait Paced {
    /// Short, and always the same.
    fn gauge(&mut self) -> Result<u64, DriverError>;
    /// Lasts some milliseconds.
    fn keep_busy(&mut self) -> Result<u64, DriverError>;
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Pace {
    usual_ns: Option<u64>,
    last_look: Option<Instant>,
    has_slowed: bool,
    failures: u32,
}

impl Pace {
    pub fn is_due(&self) -> bool {
        !self.has_given_up() && (self.has_slowed || self.last_look.is_none_or(|last| last.elapsed() > PERIOD))
    }

    pub fn has_given_up(&self) -> bool {
        self.failures >= MOST_FAILURES
    }

    /// Keeps the device busy until it is as fast as at the first look.
    pub fn restore(&mut self, device: &mut impl Paced) -> Result<(), DriverError> {
        self.last_look = Some(Instant::now());
        let Some(usual_ns) = self.usual_ns else {
            let mut times = (0..TRIES).map(|_| device.gauge()).collect::<Result<Vec<_>, _>>()?;
            times.sort();
            self.usual_ns = Some(times[TRIES / 2]);
            return Ok(());
        };
        let is_within = |factor: f64, ns: u64| ns as f64 <= usual_ns as f64 * factor;
        for _ in 0..TRIES {
            if is_within(if self.has_slowed { RECOVERED } else { SLOWED }, device.gauge()?) {
                return Ok(());
            }
        }
        self.has_slowed = true;
        let mut busy_ns = 0;
        while busy_ns < MOST_BUSY_NS {
            busy_ns += device.keep_busy()?.max(MOST_BUSY_NS / 1000);
            if is_within(RECOVERED, device.gauge()?) {
                return Ok(());
            }
        }
        self.failures += 1;
        self.usual_ns = None;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A simulated GPU whose clock rises by a step with each busy launch.
    struct Governed {
        mhz: u64,
        most_mhz: u64,
        busy_launches: u32,
    }

    impl Paced for Governed {
        fn gauge(&mut self) -> Result<u64, DriverError> {
            Ok(200_000_000 / self.mhz)
        }

        fn keep_busy(&mut self) -> Result<u64, DriverError> {
            self.busy_launches += 1;
            self.mhz = (self.mhz + 100).min(self.most_mhz);
            Ok(10_000_000)
        }
    }

    #[test]
    fn a_clock_that_has_fallen_is_brought_back_and_a_steady_one_costs_nothing() {
        let mut gpu = Governed { mhz: 2000, most_mhz: 2000, busy_launches: 0 };
        let mut pace = Pace::default();
        (0..3).for_each(|_| pace.restore(&mut gpu).unwrap());
        assert_eq!(gpu.busy_launches, 0);
        gpu.mhz = 400;
        pace.restore(&mut gpu).unwrap();
        assert_eq!((gpu.mhz, gpu.busy_launches, pace.is_due()), (2000, 16, true));
    }

    /// A simulated GPU with a steady clock, whose launches vary by 6%, and are now and then far quicker.
    struct Jittery(fastrand::Rng);

    impl Paced for Jittery {
        fn gauge(&mut self) -> Result<u64, DriverError> {
            Ok(if self.0.u8(..50) == 0 { 80_000 } else { self.0.u64(100_000..106_000) })
        }

        fn keep_busy(&mut self) -> Result<u64, DriverError> {
            panic!("its clock has not fallen")
        }
    }

    #[test]
    fn jitter_is_not_taken_for_a_lower_clock() {
        let mut gpu = Jittery(fastrand::Rng::with_seed(1));
        let mut pace = Pace::default();
        (0..1000).for_each(|_| pace.restore(&mut gpu).unwrap());
        assert!(!pace.has_slowed);
    }

    #[test]
    fn a_device_that_keeps_getting_hotter_is_given_up_on() {
        let mut pace = Pace::default();
        for most_mhz in [2000, 1800, 1800, 1600, 1600, 1400] {
            assert!(!pace.has_given_up());
            pace.restore(&mut Governed { mhz: most_mhz, most_mhz, busy_launches: 0 }).unwrap();
        }
        assert!(pace.has_given_up() && !pace.is_due());
    }
}
