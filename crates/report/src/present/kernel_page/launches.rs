//! How a kernel is launched, and what that takes.

use super::KernelPage;
use crate::present::capture::{self, refusals};
use crate::present::document::Block;
use crate::present::tuning::change::launch_name;
use base::text::TextTable;
use base::units::{duration, whole};
use itertools::Itertools;
use model::captured::{CapturedKernel, DistinctLaunch};
use model::tuning::Tuning;

pub fn blocks(page: &KernelPage) -> Vec<Block> {
    let mut blocks = vec![Block::heading("launch", "How it is launched")];
    blocks.extend(summary(page).map(|sentence| Block::text(&sentence)));
    let kernel = page.in_capture.map(|it| it.kernel).filter(|kernel| kernel.launches.len() > 1);
    blocks.extend(kernel.map(distinct_launches));
    blocks.extend(page.tuning.map(arguments));
    blocks
}

fn shape(global: &[u64], local: &[u64]) -> String {
    let groups = if local.is_empty() {
        "that the driver chooses".into()
    } else {
        format!("of {}", local.iter().join("x"))
    };
    format!("{} work-items, in groups {groups}", global.iter().join("x"))
}

fn summary(page: &KernelPage) -> Option<String> {
    if let Some(kernel) = page.in_capture.map(|it| it.kernel) {
        let main = kernel.launches.iter().find(|each| each.file.as_ref().ok() == kernel.main_file())?;
        return Some(format!(
            "The program makes {}, which take {} in all. The one on this page has {}, and takes {}.",
            capture::launches(kernel.count()),
            duration(kernel.total_ns()),
            shape(&main.global, &main.local),
            duration(main.usual_ns as f64)
        ));
    }
    let (shape, ns) = match (page.tuning, page.profile) {
        (Some(Tuning { launch, original, .. }), _) => (
            shape(&launch.global, launch.local.as_deref().unwrap_or_default()),
            original.ns.map(|ns| ns.median),
        ),
        (None, Some(profile)) => {
            (shape(&[profile.work_items], &profile.sampling.group_size), Some(profile.times.launch_ns))
        }
        (None, None) => return None,
    };
    Some(format!(
        "It has {shape}{}.",
        ns.map(|ns| format!(", and takes {}", duration(ns))).unwrap_or_default()
    ))
}

fn distinct_launches(kernel: &CapturedKernel) -> Block {
    let row = |each: &DistinctLaunch| {
        vec![
            each.file
                .as_deref()
                .map_or_else(|why| format!("not recorded: {}", refusals::not_recorded(why)), launch_name),
            if each.has_any_size { "any".into() } else { shape(&each.global, &each.local) },
            whole(each.launches as f64),
            duration(each.usual_ns as f64),
        ]
    };
    let table =
        TextTable::new(["folder", "sizes", "launches", "each takes"], kernel.launches.iter().map(row));
    Block::fold(
        &format!("Its {} distinct launches", kernel.launches.len()),
        false,
        vec![Block::table(&table)],
    )
}

fn arguments(tuning: &Tuning) -> Block {
    let rows = tuning.arguments.iter().map(|(argument, is_written)| {
        vec![
            argument.declaration.clone(),
            argument.holds.clone(),
            if *is_written { "yes" } else { "no" }.into(),
        ]
    });
    Block::fold(
        "Its arguments",
        false,
        vec![Block::table(&TextTable::new(["argument", "holds", "written"], rows))],
    )
}
