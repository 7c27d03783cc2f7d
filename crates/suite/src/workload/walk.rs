//! The addresses that one launch visits. `kernels/walk.cl` has the formula.

use model::case::Element;
use model::device::MOST_LOOP_ROUNDS;

/// No launch has more, since a device with 32-bit sizes could not count them.
pub const MOST_WORK_ITEMS: u64 = 1 << 31;

/// What grows when a launch has to last longer. Neither changes which bytes are touched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Repeat {
    Rounds,
    Groups,
}

/// Offsets count in the element's units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Walk {
    pub element: Element,
    pub unroll: u32,
    pub run: u32,
    /// Whether `gap` is compiled in.
    pub fixed_gap: bool,
    pub uniform: bool,
    /// If so, `gap` is the number of elements to choose from.
    pub random: bool,
    pub origin: u64,
    pub pitch: u64,
    pub lane_stride: u64,
    pub wave_stride: u64,
    pub group_stride: u64,
    pub step: u64,
    pub limit: u64,
    pub gap: u64,
    pub lane_period: u32,
    pub group_period: u64,
    pub group_size: u32,
    pub groups: u64,
    pub rounds: u64,
    pub repeat: Repeat,
}

impl Walk {
    /// Gives a walk with about `times` the work, in which no loop is longer than every driver runs.
    pub fn repeated(self, times: u64) -> Self {
        if self.repeat == Repeat::Groups {
            return Self { groups: self.groups * times, ..self };
        }
        let most_times = (u64::from(MOST_LOOP_ROUNDS) / self.rounds).max(1);
        let waves = times.div_ceil(most_times);
        Self { groups: self.groups * waves, rounds: self.rounds * (times / waves), ..self }
    }

    /// About this many groups. Where the groups go through the table in order, they are the last.
    pub fn last_groups(self, groups: u64) -> Self {
        let skipped = (self.groups - groups) * self.group_stride;
        if self.groups * self.group_stride > self.limit {
            return Self { groups, ..self };
        }
        Self { groups, origin: self.origin + skipped, limit: self.limit - skipped, ..self }
    }

    pub fn accesses(&self) -> u64 {
        self.groups * u64::from(self.group_size) * self.rounds * u64::from(self.unroll)
    }

    /// Where a group starts within the limit.
    pub fn first_base(&self, group: u64) -> u64 {
        group % self.group_period * self.group_stride % self.limit
    }

    /// What is added to a group's every base.
    pub fn group_offset(&self, group: u64) -> u64 {
        self.origin + group % self.group_period * self.pitch
    }

    /// Each access of one round of a whole group: its lane, and where it starts relative to the base.
    pub fn round_offsets(&self) -> impl Iterator<Item = (u32, u64)> {
        (0..self.group_size).flat_map(move |lane| {
            let lane_offset = u64::from(lane % self.lane_period) * self.lane_stride
                + u64::from(lane / self.lane_period) * self.wave_stride;
            (0..self.unroll).map(move |k| {
                (
                    lane,
                    lane_offset
                        + u64::from(k / self.run) * self.gap
                        + u64::from(k % self.run * self.element.width),
                )
            })
        })
    }

    /// Where each access of a group starts, round after round.
    #[cfg(test)]
    pub fn addresses(&self, group: u64) -> impl Iterator<Item = u64> {
        (0..self.rounds).flat_map(move |round| {
            let base = self.group_offset(group) + (self.first_base(group) + round * self.step) % self.limit;
            self.round_offsets().map(move |(_, offset)| base + offset)
        })
    }
}
