//! Simulated GPUs. A launch's time comes from the addresses that its waves read, and from how its kernel declares
//! the table.

use base::units::Bytes;
use itertools::Itertools;
use model::case::LINE;
use simulation::Sample;
use suite::workload::data::scramble;
use suite::workload::walk::Walk;

const CACHE: Bytes = Bytes::mib(4);
/// How much longer a byte takes from memory than from the cache.
const MEMORY: f64 = 4.0;
const RESIDENT_GROUPS: u64 = 384;
const CHANNEL_WORDS: u64 = 64;
const BANKS: u64 = 32;
/// A compute unit needs this many words in flight to hide the wait for a load.
const WORDS_TO_FILL: f64 = 2048.0;

/// Each field but the first plants an effect.
#[derive(Clone, Copy, Default)]
pub struct ModelGpu {
    pub wave_lanes: u32,
    /// Memory is dealt out to this many channels, 256 bytes at a time. With 0, a hash spreads it evenly.
    pub channels: u64,
    /// Lanes that read one address take turns, except through `__constant`, images and `const restrict`.
    pub serialises_lanes: bool,
    /// A provably uniform load that no store may alias is three times as fast.
    pub has_scalar_cache: bool,
    /// A program-scope array serves one address at a time.
    pub has_constant_cache: bool,
    /// Volatile loads and atomics go to a shared cache, in which those of one line take turns.
    pub has_hot_lines: bool,
    /// With fewer words in flight than fill this many compute units, a launch waits for its loads. A compiler starts
    /// twice as many early if no store may alias them. With 0, any launch fills the device.
    pub compute_units: u32,
}

impl ModelGpu {
    /// The time of a byte, where 1 is the cache's.
    pub fn cost(&self, Sample { case, walk, options, .. }: &Sample) -> f64 {
        let has = |switch: &str| {
            options
                .split(' ')
                .any(|option| option.strip_prefix("-D").is_some_and(|rest| rest.starts_with(switch)))
        };
        if has("PERIOD") {
            let is_queued = self.has_hot_lines && !has("COMBINE");
            return if is_queued { (100.0 / (case.size.0.div_ceil(LINE.0)) as f64).max(1.0) } else { 1.0 };
        }
        // The addresses of a square are not in its walk.
        if !has("UNROLL") {
            return 1.0;
        }
        let (starts, width) = (self.first_wave(walk), u64::from(walk.element.width));
        let words = || starts.iter().flat_map(|&start| start..start + width).unique();
        let delivered = (starts.len() as u64 * width) as f64;
        if has("STAGED") {
            let by_bank = words().counts_by(|word| word % BANKS).into_values().max().unwrap();
            return (by_bank as f64 * BANKS as f64 / delivered).max(1.0);
        }
        let line_words = LINE.0 / 4;
        let fetched =
            (words().map(|word| word / line_words).unique().count() as u64 * line_words) as f64 / delivered;
        let is_read_only = has("SPACE=__constant") || has("RESTRICT");
        let is_scalar = self.has_scalar_cache
            && walk.uniform
            && !has("IMAGE")
            && !has("QUALIFIER=volatile")
            && (is_read_only || !has("ALIAS"));
        let mut cost = match case.size > CACHE {
            true => MEMORY * fetched.max(1.0) * self.crowding(walk),
            false if is_scalar => 1.0 / 3.0,
            false if self.has_constant_cache && has("EMBEDDED") => starts.iter().unique().count() as f64,
            false => fetched.max(1.0),
        };
        if has("SHARE") || has("BROADCAST") {
            cost *= 1.1;
        } else if self.serialises_lanes && !is_read_only && !has("IMAGE") && starts.iter().all_equal() {
            cost *= starts.len() as f64;
        }
        if self.has_hot_lines && has("QUALIFIER=volatile") {
            let lines =
                (0..RESIDENT_GROUPS).map(|group| walk.first_base(group) / line_words).unique().count();
            cost *= MEMORY * (18.0 / lines as f64).max(1.0);
        }
        let early = if is_read_only || !has("ALIAS") { 2 } else { 1 };
        let in_flight = walk.groups * u64::from(walk.group_size * walk.unroll * early) * width;
        cost * (f64::from(self.compute_units) * WORDS_TO_FILL / in_flight as f64).max(1.0)
    }

    /// Where the lanes of the first wave make their first load.
    fn first_wave(&self, walk: &Walk) -> Vec<u64> {
        let firsts = walk.round_offsets().step_by(walk.unroll as usize).take(self.wave_lanes as usize);
        let random =
            |lane| ((u64::from(scramble(lane + 1)) * walk.gap) >> 32) * u64::from(walk.element.width);
        firsts.map(|(lane, offset)| if walk.random { random(lane) } else { offset }).collect()
    }

    /// How much more than its share the busiest channel gets, in a round of the groups that run together.
    fn crowding(&self, walk: &Walk) -> f64 {
        let period = self.channels * CHANNEL_WORDS;
        if self.channels == 0 || walk.random {
            return 1.0;
        }
        let in_round = walk.round_offsets().counts_by(|(_, offset)| offset % period / CHANNEL_WORDS);
        let mut requests = vec![0; self.channels as usize];
        for group in 0..RESIDENT_GROUPS {
            let first = (walk.group_offset(group) + walk.first_base(group)) / CHANNEL_WORDS;
            in_round
                .iter()
                .for_each(|(further, count)| requests[((first + further) % self.channels) as usize] += count);
        }
        *requests.iter().max().unwrap() as f64 * self.channels as f64 / requests.iter().sum::<usize>() as f64
    }
}
