//! The rule by which `tune` and `apply` compare an output with the original's.
//!
//! Integers must be equal. A float may be off by the tolerance times its own size. One that is left after cancellation
//! has a floor in place of its size: how far the original itself moves there when its inputs move by a last bit, as a
//! multiple of that bit. A jump of the original must not allow any error, so each floor has a ceiling.
//!
//! A [`Leeway`] allows for what atomics leave open.

use crate::plan::{Leeway, Number};
use half::f16;
use std::hash::{BuildHasher, RandomState};

/// The original is run on nudged inputs up to this often, since one run may happen to leave an element where it was.
pub const NUDGED_RUNS: u64 = 8;
/// A floor is at most so many times a float's own size, or else the median size of those that the kernel changed.
const MOST_CONDITION: f64 = 32.0;
/// So many elements stand for a buffer.
const SAMPLE_ELEMENTS: usize = 4096;
pub const FEWEST_SAMPLED: usize = 16;
/// Reading numbers takes seconds for a large buffer, so equal stretches of this length are passed over.
const ELEMENTS_AT_ONCE: usize = 256;

/// The numbers in an element of a buffer. Its other bytes are padding.
pub struct Element {
    bytes: usize,
    numbers: Vec<Number>,
    leeway: Leeway,
}

/// What a buffer held before the original's launch, and after it.
#[derive(Clone, Copy)]
pub struct Expected<'a> {
    pub before: &'a [u8],
    pub after: &'a [u8],
}

pub struct Mismatch<'a> {
    /// The position of its element in the buffer, and its own in that element.
    pub element: usize,
    pub number: usize,
    pub expected: &'a [u8],
    pub actual: &'a [u8],
}

/// What limits the floor of one of an element's numbers.
#[derive(Clone, Copy)]
struct Ceiling {
    /// It is the number itself, or the high word of a low one.
    sized_by: Number,
    median: f64,
}

impl Ceiling {
    fn in_element(self, element: &[u8]) -> f64 {
        let size = self.sized_by.float_in(element).filter(|size| size.is_finite()).unwrap_or(0.0);
        self.median.max(MOST_CONDITION * size.abs())
    }
}

impl Number {
    fn bytes_in(self, element: &[u8]) -> &[u8] {
        &element[self.offset..][..self.bytes]
    }

    /// Reads the number's own bytes, unless it is an integer.
    pub fn float(self, bytes: &[u8]) -> Option<f64> {
        match self.bytes {
            _ if !self.is_float => None,
            2 => Some(f16::from_ne_bytes(bytes.try_into().ok()?).into()),
            4 => Some(f32::from_ne_bytes(bytes.try_into().ok()?).into()),
            _ => Some(f64::from_ne_bytes(bytes.try_into().ok()?)),
        }
    }

    fn float_in(self, element: &[u8]) -> Option<f64> {
        self.float(self.bytes_in(element))
    }

    fn store_in(self, element: &mut [u8], value: f64) {
        let own = &mut element[self.offset..][..self.bytes];
        match self.bytes {
            2 => own.copy_from_slice(&f16::from_f64(value).to_ne_bytes()),
            4 => own.copy_from_slice(&(value as f32).to_ne_bytes()),
            _ => own.copy_from_slice(&value.to_ne_bytes()),
        }
    }

    fn largest(self) -> f64 {
        match self.bytes {
            2 => f16::MAX.into(),
            4 => f32::MAX.into(),
            _ => f64::MAX,
        }
    }

    /// A double moves by as much as a float does, so that a float which is made from it moves too.
    fn last_bit(self) -> f64 {
        if self.bytes == 2 { f16::EPSILON.into() } else { f32::EPSILON.into() }
    }
}

impl Element {
    /// If its numbers are not known, each of its bytes is taken for an integer.
    pub fn new(bytes: usize, mut numbers: Vec<Number>) -> Self {
        if numbers.is_empty() {
            numbers.extend((0..bytes).map(|offset| Number { offset, bytes: 1, is_float: false }));
        }
        Self { bytes, numbers, leeway: Leeway::default() }
    }

    pub fn with_leeway(self, leeway: Leeway) -> Self {
        Self { leeway, ..self }
    }

    /// Whether two buffers have the same elements in another order. Sums of hashes tell that without sorting.
    fn is_shuffled(&self, expected: &[u8], actual: &[u8]) -> bool {
        let hasher = RandomState::new();
        let hash = |element: &[u8]| {
            self.numbers.iter().fold(0, |so_far, number| hasher.hash_one((so_far, number.bytes_in(element))))
        };
        let pairs = unequal_pieces(expected, actual, self.bytes).filter(|own| own.1.len() == self.bytes);
        pairs.fold(0u64, |sum, (_, expected, actual)| {
            sum.wrapping_add(hash(expected)).wrapping_sub(hash(actual))
        }) == 0
    }

    /// How far the integers of another run are from the first's at most, if that is slight.
    pub fn slight_spread(&self, expected: Expected, again: &[u8], tolerance: f64) -> Option<u64> {
        let most = self.most_slack(expected, tolerance)?;
        let gaps =
            self.mismatches(expected.after, again, &[], 0.0).map(|each| distance(each.expected, each.actual));
        gaps.max().filter(|&gap| gap <= most)
    }

    /// A difference between integers is slight if it is within the tolerance of their median size.
    pub fn most_slack(&self, expected: Expected, tolerance: f64) -> Option<u64> {
        let [number] = self.numbers[..] else { return None };
        (!number.is_float).then_some(())?;
        let zero = vec![0; number.bytes];
        let mut sizes = Vec::from_iter(
            self.changed_sample(expected).into_iter().map(|it| distance(number.bytes_in(it), &zero)),
        );
        sizes.sort_unstable();
        Some((tolerance * *sizes.get(sizes.len() / 2)? as f64) as u64)
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn has_floats(&self) -> bool {
        self.numbers.iter().any(|number| number.is_float)
    }

    pub fn numbers(&self) -> &[Number] {
        &self.numbers
    }

    /// `floors` is a buffer of these elements, or is empty where they are all zero.
    pub fn mismatches<'a>(
        &'a self,
        expected: &'a [u8],
        actual: &'a [u8],
        floors: &'a [u8],
        tolerance: f64,
    ) -> impl Iterator<Item = Mismatch<'a>> {
        let is_same_set = self.leeway.is_unordered && self.is_shuffled(expected, actual);
        let stretches =
            unequal_pieces(expected, actual, self.bytes * ELEMENTS_AT_ONCE).take_while(move |_| !is_same_set);
        let elements = stretches.flat_map(move |(stretch, expected, actual)| {
            let own = unequal_pieces(expected, actual, self.bytes).filter(|own| own.1.len() == self.bytes);
            own.map(move |(at, expected, actual)| (stretch * ELEMENTS_AT_ONCE + at, expected, actual))
        });
        elements.flat_map(move |(element, expected, actual)| {
            self.numbers.iter().enumerate().filter_map(move |(at, number)| {
                let [expected, actual] = [expected, actual].map(|bytes| number.bytes_in(bytes));
                let matches = match number.float(expected).zip(number.float(actual)) {
                    Some((expected, actual)) => {
                        let floor =
                            floors.chunks_exact(self.bytes).nth(element).and_then(|own| number.float_in(own));
                        is_close(expected, actual, floor.unwrap_or(0.0), tolerance)
                    }
                    None => distance(expected, actual) <= self.leeway.integer_slack,
                };
                (!matches).then_some(Mismatch { element, number: at, expected, actual })
            })
        })
    }

    /// Whether floors could make up for every mismatch, so that it is worth running the original to find them.
    pub fn may_be_rounding(&self, expected: Expected, actual: &[u8], tolerance: f64) -> bool {
        let ceilings = self.ceilings(expected);
        self.mismatches(expected.after, actual, &[], tolerance).all(|each| {
            let number = self.numbers[each.number];
            let floats = number.float(each.expected).zip(number.float(each.actual));
            let ceiling = ceilings[each.number].in_element(&expected.after[each.element * self.bytes..]);
            floats.is_some_and(|(expected, actual)| is_close(expected, actual, ceiling, tolerance))
        })
    }

    /// Moves half of a buffer's floats a little towards zero, and gives `None` if none moves. A whole number stays, since
    /// it may be an index or a count.
    pub fn nudged(&self, buffer: &[u8], random: &mut fastrand::Rng) -> Option<Vec<u8>> {
        self.has_floats().then_some(())?;
        let mut nudged = buffer.to_vec();
        for element in nudged.chunks_exact_mut(self.bytes) {
            for number in &self.numbers {
                if let Some(value) =
                    number.float_in(element).filter(|value| value.fract().abs() > 0.0 && random.bool())
                {
                    number.store_in(element, value * (1.0 - 2.0 * number.last_bit()));
                }
            }
        }
        (nudged != buffer).then_some(nudged)
    }

    /// Raises the floors to what the original's output for nudged inputs shows.
    pub fn raise_floors(&self, floors: &mut Vec<u8>, expected: Expected, moved: &[u8]) {
        let ceilings = self.ceilings(expected);
        floors.resize(expected.after.len(), 0);
        let pairs = expected.after.chunks_exact(self.bytes).zip(moved.chunks_exact(self.bytes));
        for (floors, (expected, moved)) in floors.chunks_exact_mut(self.bytes).zip(pairs) {
            for (number, ceiling) in self.numbers.iter().zip(&ceilings).filter(|(number, _)| number.is_float)
            {
                let ceiling = ceiling.in_element(expected).min(number.largest());
                let [floor, expected, moved] =
                    [floors, expected, moved].map(|each| number.float_in(each).unwrap_or(0.0));
                let size = (moved - expected).abs() / number.last_bit();
                if size.is_finite() && size > floor {
                    number.store_in(floors, size.min(ceiling));
                }
            }
        }
    }

    /// Gives floors that no run could raise. What differs in spite of them is no matter of rounding.
    pub fn highest_floors(&self, expected: Expected) -> Vec<u8> {
        let ceilings = self.ceilings(expected);
        let mut floors = expected.after.to_vec();
        for (floors, element) in
            floors.chunks_exact_mut(self.bytes).zip(expected.after.chunks_exact(self.bytes))
        {
            for (number, ceiling) in self.numbers.iter().zip(&ceilings).filter(|(number, _)| number.is_float)
            {
                number.store_in(floors, ceiling.in_element(element).min(number.largest()));
            }
        }
        floors
    }

    /// Each number has its own median, since a struct's members may be in different units.
    fn ceilings(&self, expected: Expected) -> Vec<Ceiling> {
        let mut sample = self.changed_sample(expected);
        if sample.is_empty() {
            // A launch that is repeated stores what is there already.
            let all = expected.after.chunks_exact(self.bytes);
            sample.extend(all.clone().step_by(all.len().div_ceil(SAMPLE_ELEMENTS) | 1));
        }
        let median = |number: &Number| {
            let values = sample.iter().filter_map(|element| number.float_in(element));
            let mut sizes = Vec::from_iter(values.map(f64::abs).filter(|size| size.is_finite()));
            sizes.sort_by(f64::total_cmp);
            sizes.get(sizes.len().saturating_sub(1) / 2).copied().unwrap_or(0.0)
        };
        let own = self.numbers.iter().map(|number| Ceiling { sized_by: *number, median: median(number) });
        let mut ceilings = Vec::from_iter(own);
        for (at, pair) in self.numbers.array_windows().enumerate() {
            if is_double_word(*pair, &sample) {
                ceilings[at + 1] = ceilings[at];
            }
        }
        ceilings
    }

    /// Some of the elements that the kernel changed, spread evenly among them.
    pub fn changed_sample<'a>(&self, expected: Expected<'a>) -> Vec<&'a [u8]> {
        let pairs = expected.before.chunks_exact(self.bytes).zip(expected.after.chunks_exact(self.bytes));
        let every = |step| {
            let changed = pairs.clone().step_by(step).filter(|(before, after)| before != after);
            Vec::from_iter(changed.map(|(_, after)| after))
        };
        // An odd step does not fall in with rows of a power of two.
        let sample = every(pairs.len().div_ceil(SAMPLE_ELEMENTS) | 1);
        if sample.len() >= FEWEST_SAMPLED { sample } else { every(1) }
    }
}

/// Whether the second float only ever holds the rounding error of the first, as in a compensated sum. Its own size then
/// says nothing of how exact it is.
fn is_double_word([high, low]: [Number; 2], sample: &[&[u8]]) -> bool {
    let sizes = sample.iter().filter_map(|element| high.float_in(element).zip(low.float_in(element)));
    let mut sizes = sizes.filter(|&(_, low)| low.abs() > 0.0).peekable();
    sizes.peek().is_some() && sizes.all(|(of_high, of_low)| of_low.abs() <= high.last_bit() * of_high.abs())
}

/// Cuts both buffers into pieces, and gives the pairs that differ, each with its position.
fn unequal_pieces<'a>(
    expected: &'a [u8],
    actual: &'a [u8],
    bytes: usize,
) -> impl Iterator<Item = (usize, &'a [u8], &'a [u8])> {
    let pairs = expected.chunks(bytes).zip(actual.chunks(bytes)).enumerate();
    pairs.filter_map(|(at, (expected, actual))| (expected != actual).then_some((at, expected, actual)))
}

/// How far apart two integers of up to 8 bytes are, the shorter way round.
fn distance(one: &[u8], other: &[u8]) -> u64 {
    let unused_bits = 64 - 8 * one.len() as u32;
    let value = |bytes: &[u8]| bytes.iter().rev().fold(0u64, |value, &byte| value << 8 | u64::from(byte));
    ((value(one).wrapping_sub(value(other)) << unused_bits) as i64 >> unused_bits).unsigned_abs()
}

fn is_close(expected: f64, actual: f64, floor: f64, tolerance: f64) -> bool {
    if expected.is_finite() && actual.is_finite() {
        (expected - actual).abs() <= tolerance * expected.abs().max(floor)
    } else {
        expected == actual || (expected.is_nan() && actual.is_nan())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const UNTOUCHED: f32 = 1e9;
    const FLOAT: Number = Number { offset: 0, bytes: 4, is_float: true };

    fn bytes(values: &[f32]) -> Vec<u8> {
        values.iter().flat_map(|value| value.to_ne_bytes()).collect()
    }

    /// The positions of the elements that differ by more than 1e-5, where nudged inputs give the `moved` output.
    fn differing_with(element: Element, expected: &[f32], moved: &[f32], actual: &[f32]) -> Vec<usize> {
        let expected = Expected { before: &bytes(&vec![UNTOUCHED; expected.len()]), after: &bytes(expected) };
        let mut floors = Vec::new();
        element.raise_floors(&mut floors, expected, &bytes(moved));
        element.mismatches(expected.after, &bytes(actual), &floors, 1e-5).map(|each| each.element).collect()
    }

    fn differing(element: Element, expected: &[f32], actual: &[f32]) -> Vec<usize> {
        differing_with(element, expected, expected, actual)
    }

    fn floats(expected: &[f32], actual: &[f32]) -> Vec<usize> {
        differing(Element::new(4, vec![FLOAT]), expected, actual)
    }

    #[test]
    fn only_floats_may_stray_and_only_by_the_tolerance() {
        assert_eq!(floats(&[1e-20, 2e-20], &[1.000001e-20, 2.001e-20]), [1]);
        let integer = Element::new(4, vec![Number { is_float: false, ..FLOAT }]);
        assert_eq!(differing(integer, &[1.0], &[1.000001]), [0]);
        assert_eq!(differing(Element::new(8, Vec::new()), &[1.0, 1.0], &[1.0, 1.000001]), [0]);
    }

    #[test]
    fn rounding_near_zero_is_no_difference_only_where_the_original_moves() {
        let with = |moved, actual| {
            differing_with(
                Element::new(4, vec![FLOAT]),
                &[1.0, 0.0, -1.0],
                &[1.0, moved, -1.0],
                &[1.0, actual, -1.0],
            )
        };
        assert!(with(1e-7, 1e-6).is_empty());
        assert_eq!(with(0.0, 1e-6), [1]);
        assert_eq!(with(5.0, 1e-4), [1], "a jump raises no floor above the median");
    }

    #[test]
    fn the_low_word_of_a_compensated_sum_is_judged_by_the_whole_sum_where_it_moves() {
        let pair = || Element::new(8, vec![FLOAT, Number { offset: 4, ..FLOAT }]);
        let with = |low, moved, actual| differing_with(pair(), &[9.0, low], &[9.0, moved], &[9.0, actual]);
        assert!(with(2e-7, -3e-7, 4e-7).is_empty());
        assert_eq!(with(2e-7, 2e-7, 4e-7), [0]);
        assert_eq!(with(2e-5, -3e-5, 4e-5), [0], "a small member is no low word");
    }

    #[test]
    fn a_large_float_may_stray_a_little_further_where_the_original_moves() {
        let float = || Element::new(4, vec![FLOAT]);
        let with = |moved, actual| {
            differing_with(float(), &[1.0, 1.0, 1e4], &[1.0, 1.0, moved], &[1.0, 1.0, actual])
        };
        assert!(with(10_000.02, 10_000.4).is_empty());
        assert_eq!(with(1e4, 10_000.4), [2]);
        assert_eq!(with(2e4, 10_004.0), [2]);
        let after = bytes(&[0.0, 1.0, 1e4]);
        let floors = float().highest_floors(Expected { before: &bytes(&[UNTOUCHED; 3]), after: &after });
        assert_eq!(floors, bytes(&[1.0, 32.0, 32e4]));
    }

    #[test]
    fn a_launch_that_changes_nothing_may_still_round() {
        let after = bytes(&[1.0, 0.0, -1.0]);
        let expected = Expected { before: &after, after: &after };
        assert!(Element::new(4, vec![FLOAT]).may_be_rounding(expected, &bytes(&[1.0, 1e-6, -1.0]), 1e-5));
    }

    #[test]
    fn large_neighbours_hide_no_error() {
        assert_eq!(floats(&[f32::MAX, 3.0, f32::MAX], &[f32::MAX, 90.0, f32::MAX]), [1]);
        assert_eq!(floats(&[1.0, UNTOUCHED, UNTOUCHED], &[1.1, UNTOUCHED, UNTOUCHED]), [0]);
    }

    #[test]
    fn a_nudge_leaves_whole_numbers_alone_and_makes_no_float_larger() {
        let nudged = |values: &[f32]| {
            Element::new(4, vec![FLOAT]).nudged(&bytes(values), &mut fastrand::Rng::with_seed(1))
        };
        assert_eq!(nudged(&[3.0, 0.0, f32::NAN, f32::INFINITY].repeat(8)), None);
        let moved = Vec::from_iter(nudged(&[0.75; 32]).unwrap().chunks(4).filter_map(|own| FLOAT.float(own)));
        assert!(moved.contains(&0.75) && moved.iter().all(|value| (0.7499997..=0.75).contains(value)));
    }

    #[test]
    fn nan_and_infinity_match_only_themselves() {
        assert!(floats(&[f32::NAN, 0.0], &[-f32::NAN, -0.0]).is_empty());
        let odd = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1.0];
        assert_eq!(floats(&odd, &[1.0, f32::NAN, f32::INFINITY, f32::INFINITY]), [0, 1, 2, 3]);
    }

    #[test]
    fn halves_are_read() {
        let half = |bits: u16| Number { bytes: 2, ..FLOAT }.float(&bits.to_ne_bytes()).unwrap();
        assert_eq!([0x3c00, 0xc100, 0x0001, 0x7c00].map(half), [1.0, -2.5, 2f64.powi(-24), f64::INFINITY]);
    }

    #[test]
    fn leeway_allows_another_order_or_a_slight_spread_and_nothing_more() {
        let bytes = |values: [i32; 3]| values.map(i32::to_ne_bytes).concat();
        let element = |leeway| {
            Element::new(4, vec![Number { offset: 0, bytes: 4, is_float: false }]).with_leeway(leeway)
        };
        let after = bytes([-1_000_000, 0, 3_000_000]);
        let matches =
            |leeway, actual| element(leeway).mismatches(&after, &bytes(actual), &[], 0.0).next().is_none();
        let unordered = Leeway { is_unordered: true, integer_slack: 0 };
        assert!(matches(unordered, [0, 3_000_000, -1_000_000]) && !matches(unordered, [0, 0, 2_000_000]));
        let slack = Leeway { is_unordered: false, integer_slack: 2 };
        assert!(matches(slack, [-1_000_002, -1, 3_000_000]) && !matches(slack, [-1_000_000, 3, 3_000_000]));
        let expected = Expected { before: &[0; 12], after: &after };
        let spread = |again| element(Leeway::default()).slight_spread(expected, &bytes(again), 1e-4);
        assert_eq!(
            [spread([-1_000_007, 1, 3_000_000]), spread([-1_000_000, 900, 3_000_000])],
            [Some(7), None]
        );
    }
}
