//! What one request costs: one wave making one access once.

use itertools::Itertools;
use model::gpu::Gpu;
use model::profile::{SECTOR_BYTES, Space, Totals};

const WORD_BYTES: u64 = 4;

/// A lane of the wave, and its offset in the variable.
pub type Lane = (u32, u64);

pub fn cost(lanes: &[Lane], size: u64, space: Space, gpu: &Gpu) -> Totals {
    let offsets = lanes.iter().map(|&(_, offset)| offset).sorted_unstable().dedup().collect_vec();
    let mut totals = Totals {
        requests: 1.0,
        lanes: lanes.len() as f64,
        addresses: offsets.len() as f64,
        ..Totals::default()
    };
    match space {
        Space::Global | Space::Constant => {
            let used = units(&offsets, size, 1);
            totals.used_bytes = used as f64;
            totals.sectors = units(&offsets, size, SECTOR_BYTES) as f64;
            totals.fewest_sectors = used.div_ceil(SECTOR_BYTES) as f64;
        }
        Space::Local => add_passes(&mut totals, lanes, size, gpu.banks),
        Space::Private | Space::Image => {}
    }
    totals
}

/// How many aligned units hold `size` bytes from each of these sorted offsets.
fn units(offsets: &[u64], size: u64, unit: u64) -> u64 {
    let mut count = 0;
    let mut next = 0;
    for offset in offsets {
        let end = (offset + size).div_ceil(unit);
        count += end - next.max(offset / unit);
        next = end;
    }
    count
}

/// The banks serve as many lanes at a time as have one word for each bank, unless the whole wave needs no more.
fn add_passes(totals: &mut Totals, lanes: &[Lane], size: u64, banks: u32) {
    let lanes_at_once = (banks / size.div_ceil(WORD_BYTES) as u32).max(1);
    // A wave that is wider than the banks goes in parts. It counts as its slowest, so that no conflict is one pass.
    for part in lanes.chunk_by(|a, b| a.0 / banks == b.0 / banks) {
        let whole = depths(part, size, banks);
        let turns = match whole.iter().all(|&depth| depth <= 1) {
            true => vec![whole],
            false => {
                let turns = part.chunk_by(|a, b| a.0 / lanes_at_once == b.0 / lanes_at_once);
                turns.map(|turn| depths(turn, size, banks)).collect()
            }
        };
        let passes: u32 = turns.iter().filter_map(|depths| depths.iter().max()).sum();
        let fewest: u32 = turns.iter().map(|depths| depths.iter().sum::<u32>().div_ceil(banks)).sum();
        totals.passes = totals.passes.max(passes.into());
        totals.fewest_passes = totals.fewest_passes.max(fewest.into());
        totals.words += f64::from(turns.iter().flatten().sum::<u32>());
        totals.banks += turns.iter().flatten().filter(|&&depth| depth > 0).count() as f64;
    }
}

/// Counts the different words that are wanted from each bank.
fn depths(lanes: &[Lane], size: u64, banks: u32) -> Vec<u32> {
    let words =
        lanes.iter().flat_map(|&(_, offset)| offset / WORD_BYTES..(offset + size).div_ceil(WORD_BYTES));
    let mut depths = vec![0; banks as usize];
    words.sorted_unstable().dedup().for_each(|word| depths[(word % u64::from(banks)) as usize] += 1);
    depths
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(gpu: usize, space: Space, size: u64, offset: impl Fn(u64) -> u64) -> Totals {
        let gpu = &Gpu::documented()[gpu];
        cost(&Vec::from_iter((0..gpu.wave_lanes).map(|lane| (lane, offset(lane.into())))), size, space, gpu)
    }

    #[test]
    fn sectors_are_counted_once_each() {
        let sectors = |size, start, stride| {
            let totals = of(0, Space::Global, size, |lane| start + lane * stride);
            [totals.sectors, totals.fewest_sectors, totals.used_bytes]
        };
        assert_eq!(sectors(4, 0, 4), [4.0, 4.0, 128.0]);
        assert_eq!(sectors(4, 4, 4), [5.0, 4.0, 128.0]);
        assert_eq!(sectors(4, 0, 4096), [32.0, 4.0, 128.0]);
        assert_eq!(sectors(4, 30, 0), [2.0, 1.0, 4.0]);
        assert_eq!(sectors(16, 0, 4), [5.0, 5.0, 140.0]);
    }

    #[test]
    fn passes_follow_the_busiest_bank() {
        let passes = |gpu, size, stride| {
            let totals = of(gpu, Space::Local, size, |lane| lane * stride);
            [totals.passes, totals.fewest_passes]
        };
        assert_eq!([0, 4, 8, 128, 132].map(|stride| passes(0, 4, stride)[0]), [1.0, 1.0, 2.0, 32.0, 1.0]);
        assert_eq!(
            [passes(0, 1, 1), passes(0, 16, 0), passes(0, 16, 16)],
            [[1.0, 1.0], [1.0, 1.0], [4.0, 4.0]]
        );
        assert_eq!([passes(1, 4, 4), passes(4, 4, 64)], [[1.0, 1.0], [16.0, 1.0]]);
    }
}
