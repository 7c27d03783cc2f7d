//! Launches more work-groups, or fewer, of a kernel that strides over its data by the launch's size.

use super::tools::turns::{self, Among};
use super::{Applied, Offers, Problem, Promise, Rewrite, Role};
use crate::launch::{Launch, Original, Scale};
use model::refusal::Refusal;
use model::tuning::Requirement::{ConstantDimensions, NoLanes, NoWaiting};
use model::tuning::Slot;

pub const REWRITE: Rewrite = Rewrite {
    name: "more-groups",
    is_drop_in: false,
    role: Role::Setting,
    cures: &[Problem::FewWorkItems],
    requires: &[ConstantDimensions, NoLanes, NoWaiting],
    why: "The loop shares its iterations among all work-items, so their number decides how many loads are in flight.",
};

const SCALES: [Scale; 6] =
    [Scale::Up(16), Scale::Up(4), Scale::Up(64), Scale::Up(256), Scale::Up(4096), Scale::Down(8)];
/// The largest GPUs hold about this many work-items at once. Far more only take time to start.
const FULL_DEVICE: u64 = 1 << 18;
const MOST_WORK_ITEMS: u64 = 16 * FULL_DEVICE;

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    let launch = &original.launch;
    let syntax = original.syntax()?;
    let work_items = launch.global.work_items();
    let scales = SCALES.into_iter().filter(|scale| match scale {
        Scale::Up(_) => scale.of(work_items) <= MOST_WORK_ITEMS,
        Scale::Down(_) => work_items >= FULL_DEVICE || original.device.is_cpu(),
    });
    let typical =
        scales.clone().min_by_key(|scale| scale.of(work_items).ilog2().abs_diff(FULL_DEVICE.ilog2() + 1));
    for dimension in (0..launch.global.0.len()).filter(|&it| !Among::Launch(it).loops(syntax).is_empty()) {
        let promises = turns::prove(launch, syntax, Among::Launch(dimension))?;
        for scale in scales.clone().filter(|&scale| launch.clone().with_groups(dimension, scale).is_ok()) {
            let place =
                if launch.global.0.len() > 1 { format!(" in dimension {dimension}") } else { String::new() };
            let promised = promises.clone();
            let step = offers.add(format!("launch {scale} as many work-groups{place}"), move |launch| {
                apply(launch, dimension, scale, &promised)
            });
            step.label(format!("{scale} the groups{place}")).slot = Slot::Elements(dimension);
            step.is_typical = typical == Some(scale);
            step.promises = promises.clone();
        }
    }
    Ok(())
}

fn apply(launch: Launch, dimension: usize, scale: Scale, promised: &[Promise]) -> Applied {
    let syntax = launch.syntax()?;
    let among = Among::Launch(dimension);
    if among.loops(&syntax).is_empty() {
        return Err(Refusal::UnusedDimension(dimension.to_string()));
    }
    let is_as_offered = turns::prove(&launch, &syntax, among)? == promised;
    is_as_offered.then_some(()).ok_or(Refusal::OtherPromises)?;
    launch.with_groups(dimension, scale)
}
