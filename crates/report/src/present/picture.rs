//! One wave's lanes above the lines, banks or channels that they go to, with a line from each to its own.

use base::text::count;
use base::units::Bytes;
use itertools::Itertools;
use model::gpu::{Gpu, SECTOR};
use model::profile::{Counts, Problem, Space};
use serde::Serialize;

const WIDTH: f64 = 400.0;
/// With more cells than this, the gaps between lines are not drawn.
const MOST_CELLS: usize = 64;

#[derive(Clone, Debug, Serialize)]
pub struct Picture {
    pub above: String,
    pub below: String,
    /// Where each lane's line starts and ends.
    pub links: Vec<[f64; 2]>,
    pub cells: Vec<Cell>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Cell {
    pub x: f64,
    pub width: f64,
    pub share: f64,
}

impl Picture {
    pub fn of(problem: Problem, space: Space, counts: &Counts, gpu: &Gpu) -> Self {
        let lanes = &counts.example;
        let above = format!("{} of one wave", count(lanes.len(), "work-item"));
        let offsets = lanes.iter().map(|&(_, offset)| offset).collect_vec();
        match (space, gpu.channels) {
            (_, Some(channels)) if problem == Problem::ChannelConflict && counts.is_wave_in_one_channel() => {
                let targets = offsets.iter().map(|offset| offset / channels.interleave.0 % channels.count);
                Self::fixed(above, format!("use 1 of {channels}"), &targets.collect_vec(), channels.count)
            }
            (_, Some(channels)) if problem == Problem::ChannelConflict => {
                let targets =
                    counts.group_starts.iter().map(|start| start / channels.interleave.0 % channels.count);
                let targets = targets.collect_vec();
                let below = format!("use {} of {channels}", targets.iter().unique().count());
                Self::fixed(
                    format!("{} consecutive work-groups", targets.len()),
                    below,
                    &targets,
                    channels.count,
                )
            }
            (Space::Local, _) if let Some(banks) = gpu.banks_in_use() => {
                let targets = offsets.iter().map(|offset| offset / 4 % u64::from(banks.count)).collect_vec();
                let below = format!("use {} of {} banks", targets.iter().unique().count(), banks.count);
                Self::fixed(above, below, &targets, banks.count.into())
            }
            (Space::Private, _) => {
                let entries = offsets.iter().map(|offset| offset / counts.size.0).collect_vec();
                let ranks = entries.iter().copied().sorted().dedup().collect_vec();
                let targets = entries.iter().map(|entry| ranks.partition_point(|rank| rank < entry) as u64);
                let below = format!("use {} of their own arrays", count(ranks.len(), "position"));
                Self::fixed(above, below, &targets.collect_vec(), ranks.len() as u64)
            }
            _ => Self::of_lines(above, &offsets, counts.size, gpu.line_in_use().unwrap_or(SECTOR)),
        }
    }

    fn of_lines(above: String, offsets: &[u64], size: Bytes, line_size: Bytes) -> Self {
        let bytes = offsets.iter().flat_map(|&offset| offset..offset + size.0).sorted().dedup();
        let lines = bytes.map(|byte| byte / line_size.0).dedup_with_count().collect_vec();
        let used: usize = lines.iter().map(|(used, _)| used).sum();
        let mut shares = Vec::new();
        let mut positions = Vec::new();
        for (at, &(used, line)) in lines.iter().enumerate() {
            if at > 0 && line > lines[at - 1].1 + 1 && lines.len() <= MOST_CELLS {
                shares.push(None);
            }
            positions.push(shares.len());
            shares.push(Some(used as f64 / line_size.0 as f64));
        }
        let target =
            |offset: &u64| positions[lines.partition_point(|&(_, line)| line < offset / line_size.0)];
        let below = format!("touch {} of {line_size}, and use {used} B of that", count(lines.len(), "line"));
        Self::new(above, below, &offsets.iter().map(target).collect_vec(), &shares)
    }

    /// Draws `cells` cells, and fills in those that are used.
    fn fixed(above: String, below: String, targets: &[u64], cells: u64) -> Self {
        let shares = (0..cells).map(|cell| Some(f64::from(targets.contains(&cell)))).collect_vec();
        Self::new(above, below, &targets.iter().map(|&target| target as usize).collect_vec(), &shares)
    }

    /// A cell with no share is a gap.
    fn new(above: String, below: String, targets: &[usize], shares: &[Option<f64>]) -> Self {
        let rounded = |x: f64| (x * 10.0).round() / 10.0;
        let width = (WIDTH / shares.len() as f64).min(WIDTH / 8.0);
        let left = (WIDTH - width * shares.len() as f64) / 2.0;
        let link = |(lane, &target): (usize, &usize)| {
            [(lane as f64 + 0.5) * WIDTH / targets.len() as f64, left + (target as f64 + 0.5) * width]
                .map(rounded)
        };
        let cell = |(at, share): (usize, &Option<f64>)| {
            Some(Cell { x: rounded(left + at as f64 * width), width: rounded(width), share: (*share)? })
        };
        Self {
            above,
            below,
            links: targets.iter().enumerate().map(link).collect(),
            cells: shares.iter().enumerate().filter_map(cell).collect(),
        }
    }
}
