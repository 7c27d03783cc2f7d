//! Times how many work-groups a device runs side by side, and how many work-items in step. Drivers misstate both.

use crate::driver::DriverError;
use model::device::{MOST_COMPUTE_UNITS, MOST_LOOP_ROUNDS, Measured};

/// Each effect that is looked for doubles a launch's time, so anything past this factor has it.
const DOUBLED: f64 = 1.5;
/// A launch is slow only if it is so this many times. Nothing makes one too fast.
const TRIES: u32 = 3;
/// The search is repeated if one work-group's time has since moved by this factor, as when a GPU's clock rises.
const DRIFT: f64 = 1.15;
/// This many work-groups for each compute unit reach them all, however a driver deals them out.
const CROWD: u32 = 16;

/// One launch of `kernels/spin.cl`.
#[derive(Clone, Copy, Debug)]
pub struct Spin {
    pub groups: u32,
    pub rounds: u32,
    pub fork: u32,
}

/// `time_ns` launches work-groups of `group_size`. One of them alone is made to last about `target_ns`.
pub fn measure(
    group_size: u32,
    target_ns: u64,
    time_ns: impl FnMut(Spin) -> Result<u64, DriverError>,
) -> Result<Measured, DriverError> {
    let mut gauge = Gauge { time_ns, empty_ns: 0 };
    let mut alone = Spin { groups: 1, rounds: 0, fork: 0 };
    gauge.empty_ns = gauge.least_ns(alone)?;
    alone.rounds = 1;
    while alone.rounds < MOST_LOOP_ROUNDS && !gauge.outlasts(alone, target_ns.max(gauge.empty_ns))? {
        alone.rounds = (alone.rounds * 2).min(MOST_LOOP_ROUNDS);
    }
    let mut alone_ns = gauge.least_ns(alone)?;
    for _ in 0..TRIES {
        let doubled_ns = (alone_ns as f64 * DOUBLED) as u64;
        let compute_units = match gauge.groups_side_by_side(alone, doubled_ns)? {
            Some(groups) => Some(gauge.groups_in_a_crowd(alone, alone_ns, groups)?),
            None => None,
        };
        let wave_lanes = gauge.lanes_in_step(alone, doubled_ns, group_size)?;
        let before_ns = std::mem::replace(&mut alone_ns, gauge.least_ns(alone)?);
        if before_ns.max(alone_ns) as f64 <= before_ns.min(alone_ns) as f64 * DRIFT {
            return Ok(Measured { compute_units, wave_lanes, dram_from_bytes: None });
        }
    }
    Ok(Measured::default())
}

struct Gauge<F> {
    time_ns: F,
    /// What a launch takes that does nothing.
    empty_ns: u64,
}

impl<F: FnMut(Spin) -> Result<u64, DriverError>> Gauge<F> {
    fn busy_ns(&mut self, spin: Spin) -> Result<u64, DriverError> {
        Ok((self.time_ns)(spin)?.saturating_sub(self.empty_ns))
    }

    fn least_ns(&mut self, spin: Spin) -> Result<u64, DriverError> {
        (0..TRIES).try_fold(u64::MAX, |least, _| Ok(least.min(self.busy_ns(spin)?)))
    }

    fn outlasts(&mut self, spin: Spin, limit_ns: u64) -> Result<bool, DriverError> {
        for _ in 0..TRIES {
            if self.busy_ns(spin)? <= limit_ns {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Up to this many, more work-groups take no longer, so the rate rises with each. One more has to wait its turn.
    fn groups_side_by_side(&mut self, alone: Spin, doubled_ns: u64) -> Result<Option<u32>, DriverError> {
        let mut fit = 1;
        while !self.outlasts(Spin { groups: fit * 2, ..alone }, doubled_ns)? {
            fit *= 2;
            if fit > MOST_COMPUTE_UNITS {
                return Ok(None);
            }
        }
        let mut too_many = fit * 2;
        while too_many > fit + 1 {
            let groups = fit.midpoint(too_many);
            if self.outlasts(Spin { groups, ..alone }, doubled_ns)? {
                too_many = groups;
            } else {
                fit = groups;
            }
        }
        Ok(Some(fit))
    }

    /// A CPU's driver hands each thread several work-groups at a time, so that two of them may wait for one thread
    /// while others idle. The rate of many shows how many really run at once.
    fn groups_in_a_crowd(&mut self, alone: Spin, alone_ns: u64, mut known: u32) -> Result<u32, DriverError> {
        let mut least_rise = DOUBLED;
        while known < MOST_COMPUTE_UNITS {
            let groups = known * CROWD;
            let crowd_ns = self.least_ns(Spin { groups, ..alone })?.max(1);
            let at_once = f64::from(groups) * alone_ns as f64 / crowd_ns as f64;
            if at_once < f64::from(known) * least_rise {
                break;
            }
            known = (at_once.round() as u32).clamp(known + 1, MOST_COMPUTE_UNITS);
            // The exact count is refuted, so now any rise beyond noise counts.
            least_rise = DRIFT;
        }
        Ok(known)
    }

    /// The shortest run of work-items that can take a branch of its own at no cost. `None` if every one can, or if
    /// no run within a work-group can.
    fn lanes_in_step(
        &mut self,
        alone: Spin,
        doubled_ns: u64,
        group_size: u32,
    ) -> Result<Option<u32>, DriverError> {
        for fork in (0..group_size.ilog2()).map(|bit| 1 << bit) {
            if !self.outlasts(Spin { fork, ..alone }, doubled_ns)? {
                return Ok(Some(fork).filter(|&lanes| lanes > 1));
            }
        }
        Ok(None)
    }
}
