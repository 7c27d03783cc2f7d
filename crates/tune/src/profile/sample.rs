//! Chooses the work-groups and the rounds of loops that are recorded, so that a trace has a bounded size.
//!
//! The heaviest work-groups and the corners are among them. A long loop is thinned to the same rounds for all lanes, since
//! lanes make one request only if they come by the same calls and rounds of loops.

use itertools::{Itertools, chain, iproduct};

/// So many work-groups have their accesses counted, and so many of those are traced.
pub const MOST_SURVEYED: usize = 256;
pub const MOST_TRACED: usize = 32;
/// Consecutive work-groups run at the same time, so a run of them shows conflicts between work-groups.
pub const RUN_LENGTH: u64 = 16;
/// Fewer work-groups are traced before a work-item is left with fewer records of an access in a loop.
const FEWEST_ROUNDS: u64 = 16;
/// So many of the heaviest work-groups stand for themselves, and so many more for the other heavy ones.
const HEAVIEST: usize = 8;
const MOST_HEAVY: usize = 64;
/// So many work-groups are added because they make an access that few may.
const MOST_WITNESSES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// It stands for itself alone, since it may be unlike the others.
    Alone,
    InRun,
    /// It stands for its share of the heavy work-groups.
    Heavy,
    /// It stands for its share of all the rest.
    Spread,
}

/// Work-groups by their linear ids, those that matter most first.
#[derive(Clone, Debug, Default)]
pub struct Sample {
    pub all_groups: u64,
    /// Those with the role `Heavy` stand for so many.
    heavy_groups: u64,
    pub groups: Vec<(u64, Role)>,
}

impl Sample {
    /// `counts` has the number of work-groups in each dimension. `heavy` starts with the heaviest.
    pub fn of(counts: [u64; 3], heavy: &[u64], witnesses: &[u64]) -> Self {
        let all_groups: u64 = counts.iter().product();
        let ends = counts.map(|count| [0, count - 1]);
        let corners =
            iproduct!(ends[2], ends[1], ends[0]).map(|(z, y, x)| x + counts[0] * (y + counts[1] * z));
        let middle = all_groups.saturating_sub(RUN_LENGTH) / 2;
        let run_start = if counts[0] < all_groups { middle - middle % counts[0] } else { middle };
        let run = (run_start..(run_start + RUN_LENGTH).min(all_groups)).map(|group| (group, Role::InRun));
        let heaviest = &heavy[..heavy.len().min(HEAVIEST)];
        let alone = chain(corners, heaviest.iter().copied()).map(|group| (group, Role::Alone));
        let mut certain = chain(run, alone).unique_by(|&(group, _)| group).collect_vec();
        let early = certain.len();
        let witnesses =
            witnesses.iter().unique().filter(|group| certain.iter().all(|(own, _)| own != *group));
        certain.extend(witnesses.take(MOST_WITNESSES).map(|&group| (group, Role::Alone)).collect_vec());
        let is_certain = |group: &u64| certain.iter().any(|(own, _)| own == group);
        let other_heavy = heavy.iter().copied().filter(|group| !is_certain(group)).collect_vec();
        let some_heavy = one_from_each_stretch(other_heavy.len() as u64, MOST_HEAVY);
        let some_heavy =
            some_heavy.into_iter().map(|at| (other_heavy[at as usize], Role::Heavy)).collect_vec();

        let taken = chain(certain.iter().map(|(group, _)| group), &other_heavy).sorted().collect_vec();
        let room = MOST_SURVEYED - certain.len() - some_heavy.len();
        let spread =
            one_from_each_stretch(all_groups - taken.len() as u64, room).into_iter().map(|position| {
                (
                    taken.iter().fold(position, |group, &&other| group + u64::from(other <= group)),
                    Role::Spread,
                )
            });
        let mut groups = some_heavy.into_iter().interleave(spread).collect_vec();
        groups.splice(groups.len().min(2)..groups.len().min(2), certain[..early].iter().copied());
        groups.extend(&certain[early..]);
        groups.sort_by_key(|(group, _)| heavy.first() != Some(group));
        Self { all_groups, heavy_groups: other_heavy.len() as u64, groups }
    }

    /// Gives the sampled groups in the order of their slots on the device, each with how many work-groups it stands for.
    pub fn slots(&self) -> Vec<(u64, Role, f64)> {
        let counts = self.groups.iter().counts_by(|&(_, role)| role);
        let count = |role| counts.get(&role).map_or(0, |&count| count as u64);
        let rest = self.all_groups - self.heavy_groups - count(Role::Alone) - count(Role::InRun);
        let weight = |role| match role {
            Role::Alone | Role::InRun => 1.0,
            Role::Heavy => self.heavy_groups as f64 / count(role) as f64,
            Role::Spread => rest as f64 / count(role) as f64,
        };
        let slots = self.groups.iter().map(|&(group, role)| (group, role, weight(role)));
        slots.sorted_by_key(|&(group, ..)| group).collect()
    }
}

/// Picks positions at places that no period of the kernel's can meet. In their order, any first few are spread out too.
fn one_from_each_stretch(length: u64, most: usize) -> Vec<u64> {
    let stretches = length.min(most as u64);
    let mut random = fastrand::Rng::with_seed(1);
    let picked =
        (0..stretches).map(|at| (at, random.u64(at * length / stretches..(at + 1) * length / stretches)));
    picked.sorted_by_key(|&(at, _)| (at + 1).reverse_bits()).map(|(_, position)| position).collect()
}

pub struct Plan {
    pub sample: Sample,
    /// An access is recorded once in so many executions, and its mask is one less than that.
    pub masks: Vec<u32>,
}

impl Plan {
    pub fn is_thinned(&self) -> bool {
        self.masks.iter().any(|&mask| mask > 0)
    }

    /// `counts` has how often each surveyed work-group made each access, in the order of the slots.
    pub fn within(
        most_groups: usize,
        most_events: u64,
        surveyed: &Sample,
        counts: &[Vec<u32>],
        group_size: u64,
    ) -> Self {
        let slots = surveyed.slots();
        let counts_of = |group: u64| &counts[slots.partition_point(|&(other, ..)| other < group)];
        let sites = counts.first().map_or(0, Vec::len);
        let mut length = surveyed.groups.len().min(most_groups);
        loop {
            let mut groups = surveyed.groups[..length].to_vec();
            // An access that only a few work-groups make is traced in one of them.
            for site in 0..sites {
                let makes_it = |&(group, _): &(u64, Role)| counts_of(group)[site] > 0;
                if !groups.iter().any(makes_it) && groups.len() < 2 * length {
                    groups.extend(surveyed.groups.iter().copied().find(makes_it));
                }
            }
            let total =
                |site: usize| groups.iter().map(|&(group, _)| u64::from(counts_of(group)[site])).sum();
            let totals: Vec<u64> = (0..sites).map(total).collect();
            let lanes = groups.len() as u64 * group_size;
            let kept = |rounds: u64| totals.iter().map(|&total| total.min(rounds * lanes)).sum::<u64>();
            let rounds =
                (0..21).rev().map(|power| FEWEST_ROUNDS << power).find(|&rounds| kept(rounds) <= most_events);
            if rounds.is_some() || length == 1 {
                let most = rounds.unwrap_or(FEWEST_ROUNDS) * lanes;
                let mask =
                    |&total: &u64| (total.div_ceil(most).next_power_of_two() - 1).min(u32::MAX.into()) as u32;
                let sample = Sample { groups, ..*surveyed };
                return Self { sample, masks: totals.iter().map(mask).collect() };
            }
            length = length * 3 / 4;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_has_the_corners_and_stands_for_all_groups() {
        for counts in
            [[1, 1, 1], [7, 1, 1], [256, 1, 1], [257, 1, 1], [63, 63, 1], [5, 900, 3], [1 << 24, 1, 1]]
        {
            let sample = Sample::of(counts, &[], &[0]);
            let slots = sample.slots();
            let all: u64 = counts.iter().product();
            assert_eq!(slots.len() as u64, all.min(MOST_SURVEYED as u64));
            assert!(slots.windows(2).all(|pair| pair[0].0 < pair[1].0));
            assert_eq!((slots[0].0, slots[slots.len() - 1].0), (0, all - 1));
            assert!((slots.iter().map(|slot| slot.2).sum::<f64>() / all as f64 - 1.0).abs() < 1e-9);
        }
    }

    #[test]
    fn heavy_groups_stand_only_for_each_other_and_the_heaviest_is_traced_first() {
        let heavy = Vec::from_iter((0..1000).rev().map(|at| 7 + 16 * at));
        let sample = Sample::of([16_000, 1, 1], &heavy, &[12_345]);
        let weight = |is_heavy: bool| {
            let own = sample.slots().into_iter().filter(|(group, ..)| heavy.contains(group) == is_heavy);
            own.map(|slot| slot.2).sum::<f64>().round()
        };
        assert_eq!([weight(true), weight(false)], [1000.0, 15_000.0]);
        assert_eq!((sample.groups[0].0, sample.groups.len()), (heavy[0], MOST_SURVEYED));
        assert!(sample.groups.contains(&(12_345, Role::Alone)));
    }

    #[test]
    fn long_loops_are_thinned_and_single_accesses_are_not() {
        let surveyed = Sample::of([4096, 1, 1], &[], &[]);
        let mut counts = vec![vec![256 * 100_000, 256, 0]; MOST_SURVEYED];
        counts[100][2] = 1;
        let plan = Plan::within(MOST_TRACED, 1 << 20, &surveyed, &counts, 256);
        let events = plan.sample.groups.len() as u64 * 256 * 100_000 / u64::from(plan.masks[0] + 1);
        assert!((1 << 17..1 << 20).contains(&events), "{events}");
        assert_eq!(plan.masks[1..], [0, 0]);
        assert!(plan.sample.groups.iter().any(|&(group, _)| group == surveyed.slots()[100].0));
    }
}
