//! What one request costs: one wave making one access once.

use itertools::Itertools;
use model::gpu::{Banks, Channels, Gpu, SECTOR, WideReads};
use model::profile::{Space, Totals};
use std::iter::once;

const WORD_BYTES: u64 = 4;
pub const WIDEST_LOAD_BYTES: u64 = 16;
/// A wave with fewer pieces in one channel is served about as fast as one with a single piece.
const FEWEST_CROWDED_PIECES: usize = 4;

/// A lane of the wave, and its offset in the variable.
pub type Lane = (u32, u64);

/// What each lane does.
#[derive(Clone, Copy)]
pub struct Move {
    pub bytes: u64,
    pub space: Space,
    pub is_store: bool,
}

pub fn cost(lanes: &[Lane], each: Move, gpu: &Gpu) -> Totals {
    let offsets = lanes.iter().map(|&(_, offset)| offset).sorted_unstable().dedup().collect_vec();
    let mut totals = Totals {
        requests: 1.0,
        lanes: lanes.len() as f64,
        addresses: offsets.len() as f64,
        ..Totals::default()
    };
    match (each.space, gpu.banks_in_use()) {
        (Space::Global | Space::Constant, _) => add_lines(&mut totals, &offsets, each.bytes, gpu),
        (Space::Local, Some(banks)) => add_passes(&mut totals, lanes, each, banks),
        _ => {}
    }
    totals
}

fn add_lines(totals: &mut Totals, offsets: &[u64], size: u64, gpu: &Gpu) {
    let used = units(offsets, size, 1);
    totals.used_bytes = used as f64;
    totals.sectors = units(offsets, size, SECTOR.0) as f64;
    if let Some(line) = gpu.line_in_use() {
        let runs = offsets.chunk_by(|a, b| b - a <= size);
        let aligned: u64 = runs.map(|run| (run[run.len() - 1] + size - run[0]).div_ceil(line.0)).sum();
        totals.lines = units(offsets, size, line.0) as f64;
        totals.aligned_lines = totals.lines.min(aligned as f64);
        totals.fewest_lines = used.div_ceil(line.0) as f64;
    }
    if let Some(Channels { count, interleave }) = gpu.channels {
        let pieces = offsets.iter().map(|offset| offset / interleave.0).dedup().collect_vec();
        let is_crowded =
            pieces.len() >= FEWEST_CROWDED_PIECES && pieces.iter().map(|piece| piece % count).all_equal();
        totals.in_one_channel = f64::from(is_crowded);
    }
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
fn add_passes(totals: &mut Totals, lanes: &[Lane], each: Move, banks: Banks) {
    let queues = each.is_store && banks.stores_queue;
    let depths = |(offsets, size): (Vec<u64>, u64)| depths(&offsets, size, banks.count, queues);
    // A wave that is wider than the banks goes in parts. It counts as its slowest, so that no conflict is one pass.
    for part in lanes.chunk_by(|a, b| a.0 / banks.count == b.0 / banks.count) {
        let whole = depths((part.iter().map(|&(_, offset)| offset).collect(), each.bytes));
        let turns = match whole.iter().all(|&depth| depth <= 1) {
            true => vec![whole],
            false => turns(part, each, banks).into_iter().map(depths).collect(),
        };
        let passes: u32 = turns.iter().filter_map(|depths| depths.iter().max()).sum();
        let fewest: u32 = turns.iter().map(|depths| depths.iter().sum::<u32>().div_ceil(banks.count)).sum();
        totals.passes = totals.passes.max(passes.into());
        totals.fewest_passes = totals.fewest_passes.max(fewest.into());
        totals.words += f64::from(turns.iter().flatten().sum::<u32>());
        totals.banks += turns.iter().flatten().filter(|&&depth| depth > 0).count() as f64;
    }
}

/// Gives the offsets that are served together, each time with the bytes that are wanted at each.
fn turns(lanes: &[Lane], each: Move, banks: Banks) -> Vec<(Vec<u64>, u64)> {
    let is_wide_read = each.bytes == WIDEST_LOAD_BYTES && !each.is_store;
    let order = if is_wide_read { banks.wide_reads } else { WideReads::InRow };
    let size = if order == WideReads::InHalves { each.bytes / 2 } else { each.bytes };
    let lanes_at_once = (banks.count / size.div_ceil(WORD_BYTES) as u32).max(1);
    let turn = |lane: u32| match order {
        WideReads::Crossed => [0, 1, 2, 3, 1, 0, 3, 2][lane as usize / 4 % 8],
        _ => lane / lanes_at_once,
    };
    let starts = once(0).chain((size < each.bytes).then_some(size));
    let pieces = starts
        .flat_map(|start| lanes.iter().map(move |&(lane, offset)| ((start, turn(lane)), offset + start)));
    pieces.into_group_map().into_values().map(|offsets| (offsets, size)).collect()
}

/// Counts the different words that are wanted from each bank. If lanes queue at one address, each of them counts.
fn depths(offsets: &[u64], size: u64, banks: u32, queues: bool) -> Vec<u32> {
    let words_at = |offset: u64| offset / WORD_BYTES..(offset + size).div_ceil(WORD_BYTES);
    let addresses = offsets.iter().copied().sorted_unstable().dedup_with_count().collect_vec();
    let different = addresses.iter().flat_map(|&(_, offset)| words_at(offset)).sorted_unstable().dedup();
    let waiting = addresses
        .iter()
        .filter(|_| queues)
        .flat_map(|&(lanes, offset)| (1..lanes).flat_map(move |_| words_at(offset)));
    let mut depths = vec![0; banks as usize];
    different.chain(waiting).for_each(|word| depths[(word % u64::from(banks)) as usize] += 1);
    depths
}

#[cfg(test)]
mod tests {
    use super::*;

    fn family(name: &str) -> Gpu {
        Gpu::documented().into_iter().find(|gpu| gpu.name == name).unwrap()
    }

    fn of(gpu: &Gpu, each: Move, offset: impl Fn(u64) -> u64) -> Totals {
        cost(&Vec::from_iter((0..gpu.wave_lanes).map(|lane| (lane, offset(lane.into())))), each, gpu)
    }

    fn read(space: Space, bytes: u64) -> Move {
        Move { bytes, space, is_store: false }
    }

    fn passes(name: &str, each: Move, offset: impl Fn(u64) -> u64) -> [f64; 2] {
        let totals = of(&family(name), each, offset);
        [totals.passes, totals.fewest_passes]
    }

    #[test]
    fn sectors_are_counted_once_each() {
        let sectors = |size, start, stride| {
            let totals = of(&family("nvidia"), read(Space::Global, size), |lane| start + lane * stride);
            [totals.sectors, totals.aligned_lines, totals.fewest_lines, totals.used_bytes]
        };
        assert_eq!(sectors(4, 0, 4), [4.0, 4.0, 4.0, 128.0]);
        assert_eq!(sectors(4, 4, 4), [5.0, 4.0, 4.0, 128.0]);
        assert_eq!(sectors(4, 0, 4096), [32.0, 32.0, 4.0, 128.0]);
        assert_eq!(sectors(4, 30, 0), [2.0, 1.0, 1.0, 4.0]);
        assert_eq!(sectors(16, 0, 4), [5.0, 5.0, 5.0, 140.0]);
    }

    #[test]
    fn each_family_has_its_own_line() {
        let used_share = |name| {
            let gpu = family(name);
            let totals = of(&gpu, read(Space::Global, 4), |lane| lane / 8 * 4096 + lane % 8 * 4);
            gpu.line.map(|line| totals.used_bytes / totals.lines / line.0 as f64)
        };
        assert_eq!(
            ["nvidia", "amd-gcn", "amd-rdna", "intel", "adreno"].map(used_share),
            [Some(1.0), Some(0.5), Some(0.25), Some(0.5), None]
        );
    }

    #[test]
    fn passes_follow_the_busiest_bank() {
        let strided = |name, size, stride| passes(name, read(Space::Local, size), |lane| lane * stride);
        assert_eq!(
            [0, 4, 8, 128, 132].map(|stride| strided("nvidia", 4, stride)[0]),
            [1.0, 1.0, 2.0, 32.0, 1.0]
        );
        assert_eq!(
            [strided("nvidia", 1, 1), strided("nvidia", 16, 0), strided("nvidia", 16, 16)],
            [[1.0, 1.0], [1.0, 1.0], [4.0, 4.0]]
        );
        assert_eq!([strided("amd-gcn", 4, 4), strided("intel", 4, 64)], [[1.0, 1.0], [16.0, 1.0]]);
    }

    /// The figures are rocprof's conflict cycles for 64 reads on an MI300X, from `docs/empirical-lds/cdna3info.md` in
    /// nod-ai/amd-shark-ai.
    #[test]
    fn conflicts_are_those_that_amds_profiler_counts() {
        let conflicts = |size, stride| {
            let [passes, fewest] = passes("amd-cdna", read(Space::Local, size), |lane| lane * stride);
            // Both halves of the wave pay.
            (64.0 * 2.0 * (passes - fewest)) as u32
        };
        let sweep = |size: u64| {
            Vec::from_iter(
                (0..)
                    .map(|power| size << power)
                    .take_while(|&stride| stride <= 512)
                    .map(|stride| conflicts(size, stride)),
            )
        };
        assert_eq!(sweep(4), [0, 128, 384, 896, 1920, 3968, 3968, 3968]);
        assert_eq!(sweep(8), [0, 256, 768, 1792, 3840, 3840, 3840]);
        assert_eq!(sweep(16), [0, 512, 1536, 3584, 3584, 3584]);
    }

    #[test]
    fn wide_reads_and_stores_to_one_address_differ_by_family() {
        let wide = read(Space::Local, 16);
        let padded_rows = |lane| 16 * (17 * (15 - lane / 16) + lane % 16);
        let quads_apart = |lane| 16 * (lane % 4 + 8 * (lane / 4 % 4) + 4 * (lane / 16 % 2));
        assert_eq!(
            ["nvidia", "amd-rdna"].map(|name| passes(name, wide, padded_rows)),
            [[4.0, 4.0], [8.0, 4.0]]
        );
        assert_eq!(
            ["nvidia", "amd-rdna"].map(|name| passes(name, wide, quads_apart)),
            [[8.0, 4.0], [4.0, 4.0]]
        );
        assert_eq!(passes("amd-gcn", wide, |lane| 16 * lane), [8.0, 4.0]);
        let store = Move { is_store: true, ..read(Space::Local, 4) };
        assert_eq!(["nvidia", "intel"].map(|name| passes(name, store, |_| 0)), [[1.0, 1.0], [16.0, 1.0]]);
    }
}
