//! Launches with another work-group size and shape, rounding the global size up where it has to.

use super::tools::guard;
use super::{Applied, Offers, Problem, Rewrite, Role};
use crate::launch::{Extent, Launch, Original};
use itertools::Itertools;
use model::refusal::Refusal;
use model::tuning::Requirement;
use model::tuning::Slot;

pub const REWRITE: Rewrite = Rewrite {
    name: "group-size",
    is_drop_in: false,
    role: Role::Setting,
    cures: &[Problem::SmallGroups],
    requires: &[],
    why: "The work-group decides which addresses are read together, and how many work-items stay on the device at once.",
};

const GPU_ROWS: [u64; 6] = [256, 128, 512, 64, 1024, 32];
const GPU_TILES: [[u64; 2]; 14] = [
    [32, 8],
    [64, 4],
    [16, 16],
    [128, 1],
    [32, 4],
    [256, 1],
    [128, 2],
    [64, 2],
    [32, 16],
    [64, 8],
    [16, 8],
    [32, 2],
    [8, 8],
    [32, 32],
];
const GPU_BLOCKS: [[u64; 3]; 2] = [[32, 4, 2], [8, 8, 4]];
/// A CPU's driver compiles the kernel again for each, so there are fewer.
const CPU_ROWS: [u64; 4] = [256, 1024, 64, 16];
const CPU_TILES: [[u64; 2]; 4] = [[64, 4], [256, 1], [16, 16], [1024, 1]];

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    let launch = &original.launch;
    let syntax = original.syntax()?;
    let device = &original.device;
    let may_round = match syntax.require(Requirement::IndependentItems) {
        Ok(()) => [Requirement::ConstantDimensions, Requirement::NoCaller]
            .into_iter()
            .all(|each| syntax.require(each).is_ok()),
        // A kernel that lets the driver choose has to be right for any size that divides the global one.
        Err(Refusal::DependsOnGroup(..)) if launch.local.is_none() => false,
        Err(_) if !original.params.values.is_empty() => return Ok(()),
        // `scale-group` takes such a kernel, or says why it cannot.
        Err(Refusal::DependsOnGroup(..)) if !super::scale_group::dimensions(syntax).is_empty() => {
            return Ok(());
        }
        Err(why) => return Err(Refusal::FixedGroup(why.into())),
    };
    let dimensions = launch.global.0.len();
    let shapes: Vec<&[u64]> = match (dimensions, device.is_cpu()) {
        (1, true) => CPU_ROWS.chunks(1).collect(),
        (1, false) => GPU_ROWS.chunks(1).collect(),
        (_, true) => CPU_TILES.iter().map(|shape| &shape[..]).collect(),
        (_, false) => GPU_TILES
            .iter()
            .map(|shape| &shape[..])
            .chain(GPU_BLOCKS.iter().map(|shape| &shape[..dimensions]))
            .collect(),
    };
    let shapes = shapes
        .into_iter()
        .map(|shape| Extent(shape.iter().copied().pad_using(dimensions, |_| 1).collect()))
        .unique();
    for (rank, shape) in shapes.filter(|shape| shape.work_items() <= original.group_limit).enumerate() {
        let size = shape.0.iter().join("x");
        let is_typical = rank == 0 || shape.0[0] == GPU_ROWS[0] && shape.work_items() == GPU_ROWS[0];
        let step =
            offers.add(format!("launch in groups of {size}"), move |launch| apply(launch, &shape, may_round));
        step.label(format!("groups of {size}")).slot = Slot::Group;
        step.is_typical = is_typical;
    }
    Ok(())
}

fn apply(mut launch: Launch, shape: &Extent, may_round: bool) -> Applied {
    if !may_round && launch.global.rounded_up_to(shape) != launch.global {
        return Err(Refusal::DoesNotFit);
    }
    launch.local = Some(shape.clone());
    shape
        .0
        .iter()
        .enumerate()
        .try_fold(launch, |launch, (dimension, &size)| guard::round_up(launch, dimension, size))
}
