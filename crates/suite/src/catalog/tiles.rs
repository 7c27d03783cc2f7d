use super::axis::*;
use super::{Design, Experiment};
use crate::workload::tile::usual_size;
use base::units::Bytes;
use model::case::{Case, GroupShape, Operation, Pattern};
use model::path::GLOBAL_CONST;
use model::results::Reading;

pub const EXPERIMENT: Experiment = Experiment {
    name: "tiles",
    question: "Buffer, image or __local tile, for neighbourhoods and transposes?",
    background: "Each work-item stores the sum of its neighbours in a square, or stores its element with row and \
        column swapped. A rate counts every neighbour that is read, and the store; the copy into an image2d_t is not \
        timed.",
    sweeps: &[
        Sweep::new(&RADIUS, "1,3").quick("3"),
        Sweep::new(&GROUP, "16x16,32x8,64x4,256x1,8x8,8x32").quick("16x16,64x4"),
        Sweep::new(&PATH, "global-const,local,image"),
        Sweep::new(&SIZE, "large"),
    ],
    design,
};

fn design(d: &mut Design) {
    for pattern in d.values(&RADIUS).into_iter().map(Pattern::Neighbours).chain([Pattern::Transpose]) {
        for (_, size) in d.sizes(d.large(5, Bytes(0)).min(usual_size(d.target, pattern))) {
            compare_tiles(d, pattern, size);
        }
    }
}

fn compare_tiles(d: &mut Design, pattern: Pattern, size: Bytes) {
    let (mut groups, most) = (d.values(&GROUP), d.target.device.max_group_size);
    if d.is_default(&GROUP) {
        groups = itertools::Itertools::unique(groups.into_iter().map(|group| group.within(most))).collect();
    }
    let Some(&first) = groups.first() else { return };
    let on = |path, group: GroupShape| Case {
        operation: Operation::KernelCopy,
        group: Some(group),
        ..Case::read(path, pattern, size)
    };
    let within = if d.is_default(&SIZE) { String::new() } else { format!(" in {size}") };
    let best = d.topic(&format!("the best path and work-group for {}{within}", pattern.in_words()), true);
    d.read_as(best, Reading::Best { control: format!("a buffer with {first}") });
    let chart = d.speedup_rows(
        &format!("Paths and work-groups for {} in {size}", pattern.in_words()),
        &format!("global-const with {first}"),
    );
    for path in d.values(&PATH) {
        for &group in &groups {
            d.compare(best, on(path, group), on(GLOBAL_CONST, first), format!("{path} with {group}"));
            d.plot_row(chart, path.name, &group.to_string(), on(path, group), on(GLOBAL_CONST, first));
        }
    }
    d.twin(on(GLOBAL_CONST, first));
}
