//! The experiments on a launch's shape: a real cure where `tune` has one, and a stand-in where one can be made.

use super::Traced;
use super::experiments::{Cures, Experiments, Results, Variant};
use super::ideal::{self, Changes, Ideal};
use super::signs::USUAL_GROUP_SIZE;
use super::steering::{Guarded, Steering};
use super::tracing::has_separate_groups;
use crate::launch::Extent;
use crate::rewrites::cures::Cure;
use base::units::{Bytes, floor_power_of_two};
use itertools::Itertools;
use model::gpu::FULL_UNIT;
use model::profile::*;

/// A compute unit holds no more work-groups than this at once.
const MOST_RESIDENT_GROUPS: u64 = 32;
/// A smaller `__local` variable is left as it is, and none is cut down further.
const SMALLEST_WINDOW: u64 = 512;
/// A variable that is really used is cut down to this part.
const CUT: u64 = 4;
/// A real cure that reaches this share of a stand-in's gain is the better figure. Below it, a better cure may exist.
const BORNE_OUT: f64 = 1.0 / 3.0;

enum StandIn {
    /// The launch of an empty kernel shows it.
    Starts,
    /// So many copies of the launch run at once. If they take no longer than one, its work could be split as many ways.
    Copies(Variant, u64),
    /// Long loops are cut short, which leaves this share of the work.
    Cut(Variant, f64),
    Whole(Variant),
}

impl StandIn {
    /// About how long the launch would take without the problem.
    fn cured_ns(&self, results: &Results, times: &Times, group_size: u64) -> Result<f64, Untimed> {
        let empty_ns = times.empty_ns.unwrap_or(0.0);
        let scaled = |ns: f64, factor: f64| empty_ns + (ns - empty_ns).max(0.0) * factor;
        Ok(match *self {
            Self::Starts => {
                let ns = times
                    .starts_ns
                    .filter(|&ns| times.is_nearly_all(Some(ns)))
                    .ok_or(Untimed::NoIdealForm)?;
                scaled(ns, group_size as f64 / USUAL_GROUP_SIZE as f64)
            }
            Self::Copies(variant, copies) => scaled(results.ns(variant)?, 1.0 / copies as f64),
            Self::Cut(variant, share) => scaled(results.ns(variant)?, 1.0 / share),
            Self::Whole(variant) => results.ns(variant)?,
        })
    }
}

pub struct Trial {
    stand_in: Result<StandIn, Untimed>,
    cures: Cures,
    /// The cures have larger work-groups too, which this variant has alone.
    larger_groups: Option<Variant>,
}

impl Trial {
    pub fn add_to(
        experiments: &mut Experiments,
        traced: &Traced,
        steering: &Steering,
        suspect: &LaunchDiagnosis,
    ) -> Self {
        let stand_in = match suspect.sign {
            Sign::SmallGroups => Ok(StandIn::Starts),
            Sign::FewWorkItems => copies(experiments, traced, steering),
            Sign::LocalMemory { .. } => less_local_memory(experiments, traced, steering),
            Sign::Uneven { mean, .. } => {
                let most = mean.ceil();
                let changes = Changes { most_iterations: Some(most as u32), ..Changes::default() };
                Ok(StandIn::Cut(
                    experiments.add(ideal::launch(&traced.subject, &changes)),
                    traced.share_within(most),
                ))
            }
            Sign::Narrow(_) | Sign::Unrolled | Sign::Spills(_) => Err(Untimed::NoIdealForm),
        };
        let original = traced.original;
        let none = Cure::none(original);
        // Several words for each work-item also mean fewer groups to start, which is not what is asked here.
        let wants_larger_groups = matches!(suspect.sign, Sign::Narrow(_))
            && !suspect.is_plain
            && traced.trace.work_items_per_group() < USUAL_GROUP_SIZE;
        let start =
            wants_larger_groups.then(|| none.further(original, Problem::SmallGroups, None).pop()).flatten();
        let cures = start.as_ref().unwrap_or(&none).further(original, suspect.sign.problem(), None);
        Self {
            stand_in,
            cures: experiments.add_cures(cures),
            larger_groups: start.map(|start| experiments.add(start.launch)),
        }
    }

    pub fn cost(&self, results: &Results, times: &Times, group_size: u64) -> Result<Cost, Untimed> {
        let cured = results.best(&self.cures);
        let by_groups = self.larger_groups.and_then(|variant| results.speedup(variant).ok());
        let cured = match by_groups.filter(|&speedup| speedup >= LEAST_GAIN) {
            Some(speedup) => cured.map(|cost| cost.after(speedup)),
            None => cured,
        };
        let cured_ns = self.stand_in.as_ref().map_err(Clone::clone).and_then(|stand_in| match stand_in {
            // A real change of the groups says more than their starts do.
            StandIn::Starts if cured.is_some() => Err(Untimed::NoIdealForm),
            stand_in => stand_in.cured_ns(results, times, group_size),
        });
        let floor_ns = times.floor_ns().unwrap_or(1.0);
        let mut cost = cured_ns.map(|ns| Cost::new(times.launch_ns / ns.max(floor_ns), Experiment::StandIn));
        if let Some(cured) = cured {
            let estimate = cost.as_ref().map_or(1.0, |cost| cost.speedup);
            if cured.is_worth_a_change() && cured.speedup >= BORNE_OUT * estimate {
                return Ok(cured);
            }
            cured.raise(&mut cost);
        }
        cost
    }
}

fn copies(experiments: &mut Experiments, traced: &Traced, steering: &Steering) -> Result<StandIn, Untimed> {
    let Traced { subject, trace, rows, gpu, .. } = traced;
    let width = subject.launch.global.0[0];
    let has_linear_id = subject.syntax.calls_to("get_global_linear_id").next().is_some();
    if !has_separate_groups(subject) || has_linear_id || !width.is_multiple_of(trace.group_size[0]) {
        return Err(Untimed::NoIdealForm);
    }
    // The copies store to the same places, so what they load from there is wrong.
    let stores = rows.iter().filter(|row| {
        row.space == Space::Global && subject.sites[row.site].operations != [MemoryOperation::Load]
    });
    steering.require_free(stores, Guarded::AddressesAndWork)?;
    let units = u64::from(gpu.compute_units);
    let copies =
        (units * FULL_UNIT / traced.work_items()).min(units * MOST_RESIDENT_GROUPS / trace.groups()).max(2);
    let changes = Changes { period: Some(width / trace.group_size[0]), ..Changes::default() };
    let mut launch = ideal::launch(subject, &changes);
    launch.local = Some(Extent(trace.group_size[..launch.global.0.len()].into()));
    launch.global.0[0] *= copies;
    Ok(StandIn::Copies(experiments.add(launch), copies))
}

fn less_local_memory(
    experiments: &mut Experiments,
    traced: &Traced,
    steering: &Steering,
) -> Result<StandIn, Untimed> {
    let Traced { subject, trace, rows, .. } = traced;
    let in_local = rows.iter().filter(|row| row.space == Space::Local).collect_vec();
    let is_followed = traced.not_covered.is_empty()
        && in_local.iter().all(|row| row.region.is_some() && subject.sites[row.site].space.is_some())
        && in_local.iter().map(|row| (row.site, row.caller)).all_unique();
    if !is_followed {
        return Err(Untimed::NoIdealForm);
    }
    let mut changes = Changes::default();
    for (region, Bytes(bytes), used) in traced.local_regions() {
        let own = in_local.iter().copied().filter(|row| row.region == Some(region)).collect_vec();
        let variable = subject.regions[region].variable;
        let needed = used.0.next_power_of_two().max(SMALLEST_WINDOW);
        let window =
            if 2 * needed <= bytes { needed } else { floor_power_of_two((bytes / CUT).max(SMALLEST_WINDOW)) };
        // Words that wrap onto one another would no longer conflict in their bank.
        let hides_conflict =
            window < used.0 && traced.problems().contains(&(Problem::BankConflict, variable.name().into()));
        let can_shrink = variable.is_kernel_parameter() || !variable.dimensions().is_empty();
        if 2 * window > bytes || hides_conflict || !can_shrink {
            continue;
        }
        if window < used.0 || trace.is_thinned() {
            steering.require_free(own.iter().copied(), Guarded::AddressesAndWork)?;
        }
        changes.accesses.extend(own.into_iter().map(|row| (row, Ideal::Wrapped { region, bytes, window })));
    }
    match changes.accesses.is_empty() {
        true => Err(Untimed::NoIdealForm),
        false => Ok(StandIn::Whole(experiments.add(ideal::launch(subject, &changes)))),
    }
}
