use super::axis::*;
use super::same_address::{hot, unshared_addresses};
use super::{Design, Experiment};
use crate::workload::layout::tile_width;
use base::units::Bytes;
use model::case::{Case, Pattern, RowCure, Sharing};
use model::path::*;
use model::results::Reading;
use model::snippets::*;

pub const EXPERIMENT: Experiment = Experiment {
    name: "remedies",
    question: "What cures a conflict?",
    background: "The two known conflicts, one hot address and a power-of-two stride, are timed against the usual \
        cures. The cure named is the one that takes the least change to a kernel and wins back most of the loss; \
        all of them assume that the table does not change during the launch.",
    sweeps: &[
        Sweep::new(&PATH, "global,global-volatile"),
        Sweep::new(&ROW, "16k"),
        Sweep::new(&SIZE, "large"),
    ],
    design,
};

fn design(d: &mut Design) {
    for path in d.values(&PATH) {
        // As in a real kernel: the compiler sees that the address is uniform, and the loop stores.
        let on = |path, sharing, addresses| Case { alias: true, ..hot(path, sharing, addresses) };
        let unshared = on(path, Sharing::Provable, unshared_addresses(d, path));
        let cures = [
            (
                "dropping volatile",
                on(if path == GLOBAL_VOLATILE { GLOBAL } else { path }, Sharing::Provable, 1),
                PLAIN,
            ),
            ("restrict", on(GLOBAL_RESTRICT, Sharing::Provable, 1), RESTRICT),
            ("__constant", on(CONSTANT, Sharing::Provable, 1), AS_CONSTANT),
            ("a sub-group broadcast", on(path, Sharing::Broadcast, 1), BROADCAST),
            ("sharing through __local", on(path, Sharing::ThroughLocal, 1), SHARE),
            ("replicating the table", unshared, REPLICATE),
            ("an image", on(IMAGE, Sharing::Provable, 1), AS_IMAGE),
        ];
        let label = format!("one hot address on {}", path.name);
        compare_cures(
            d,
            "Cures for one hot address",
            &label,
            on(path, Sharing::Provable, 1),
            unshared,
            &cures,
        );
        // In both of those cases a wave's lanes share an address, so a conflict among lanes would cancel.
        if path != GLOBAL_VOLATILE {
            let cures: Vec<_> = cures.into_iter().filter(|&(_, cure, _)| cure != unshared).collect();
            let label = format!("one address for a wave's lanes on {}", path.name);
            compare_cures(
                d,
                "Cures for one hot address",
                &label,
                on(path, Sharing::Provable, 1),
                on(path, Sharing::EachLane, 1),
                &cures,
            );
        }
    }
    for (_, size) in d.sizes(d.large(2, Bytes::gib(1))) {
        let size = d.fitted(Case::read(IMAGE, Pattern::Consecutive, size).width(tile_width(d.target))).size;
        for row in d.values(&ROW) {
            let on =
                |path, cure| Case::read(path, Pattern::Rows(row, cure), size).width(tile_width(d.target));
            let cures = [
                ("restrict", on(GLOBAL_RESTRICT, RowCure::None), RESTRICT),
                ("__constant", on(CONSTANT, RowCure::None), AS_CONSTANT),
                ("staggering the groups", on(GLOBAL, RowCure::Staggered), STAGGER),
                ("padding", on(GLOBAL, RowCure::Padded), PAD),
                ("an image", on(IMAGE, RowCure::None), AS_IMAGE),
            ];
            let within = if d.is_default(&SIZE) { String::new() } else { format!(" in {size}") };
            let title = format!(
                "Cures for a power-of-two stride, in a table of {}",
                d.table(on(GLOBAL, RowCure::None))
            );
            let label = format!("work-groups on rows of {row}{within}");
            compare_cures(d, &title, &label, on(GLOBAL, RowCure::None), on(GLOBAL, RowCure::Padded), &cures);
        }
    }
}

/// `free` does the work of `conflict` without the conflict. The cures come cheapest first.
fn compare_cures(
    d: &mut Design,
    title: &str,
    label: &str,
    conflict: Case,
    free: Case,
    cures: &[(&str, Case, &str)],
) {
    let topic = d.topic(label, true);
    let chart = d.speedup_rows(title, "the uncured kernel");
    d.compare(topic, conflict, free, "the conflict");
    let cures = cures.iter().filter(|(_, cure, _)| *cure != conflict);
    for &(name, cure, _) in cures.clone() {
        d.compare(topic, cure, conflict, name);
        d.plot_row(chart, label, name, cure, conflict);
    }
    d.read_as(topic, Reading::Cure { code: cures.map(|&(_, _, code)| code.into()).collect() });
    d.twin(conflict);
}
