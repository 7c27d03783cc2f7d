//! Whether a replacement is right for a launch, and with which sizes.

use crate::arguments::{Memory, Value};
use crate::sizes::Sizes;
use protocol::plan::{InPlace, Need, Replacement, TunedKernel};
use protocol::refusal::Passed;

/// The sizes of a replacement's launch.
#[derive(Debug, Default, PartialEq)]
pub struct Fit {
    global: Counts,
    local: Counts,
    offset: Counts,
}

/// It holds up to three sizes, and needs no allocation.
#[derive(Debug, Default, PartialEq)]
struct Counts {
    all: [usize; 3],
    len: usize,
}

impl FromIterator<usize> for Counts {
    fn from_iter<I: IntoIterator<Item = usize>>(counts: I) -> Self {
        let mut this = Self::default();
        for count in counts {
            this.all[this.len] = count;
            this.len += 1;
        }
        this
    }
}

impl Fit {
    pub fn sizes(&self) -> Sizes<'_> {
        let [global, local, offset] =
            [&self.global, &self.local, &self.offset].map(|own| &own.all[..own.len]);
        Sizes { global, local, offset }
    }
}

/// A launch that the driver might refuse never fits, since the program has to get that error. `most_in_group` is the
/// driver's limit for the program's own kernel.
pub fn of(
    tuned: &TunedKernel,
    replacement: &Replacement,
    sizes: Sizes,
    values: &[Value],
    most_in_group: usize,
) -> Result<Fit, Passed> {
    if let Some(need) = replacement.needs.iter().find(|need| !is_met(need, tuned, sizes, values)) {
        return Err(unmet(need));
    }
    let Sizes { global, local, offset } = sizes;
    let is_as_tuned = global == tuned.global && local == tuned.local;
    let in_group = local.iter().fold(1, |product: usize, &side| product.saturating_mul(side));
    let is_legal = global.len() == tuned.global.len()
        && (is_as_tuned || divides(local, global))
        && (local == tuned.local || in_group <= most_in_group)
        && offset.iter().zip(global).all(|(start, count)| start.checked_add(*count).is_some());
    if !is_legal {
        return Err(Passed::Sizes);
    }
    let Some(range) = &replacement.range else {
        let [global, local, offset] = [global, local, offset].map(|counts| counts.iter().copied().collect());
        return Ok(Fit { global, local, offset });
    };
    let fit = Fit {
        global: range
            .axes
            .iter()
            .map(|axis| axis.size_for(global))
            .collect::<Option<_>>()
            .ok_or(Passed::Sizes)?,
        local: range.local.iter().copied().collect(),
        offset: range.axes.iter().filter_map(|axis| offset.get(axis.from).copied()).collect(),
    };
    if is_as_tuned || divides(&range.local, fit.sizes().global) { Ok(fit) } else { Err(Passed::Sizes) }
}

fn divides(local: &[usize], global: &[usize]) -> bool {
    global.iter().zip(local).all(|(count, side)| count.is_multiple_of(*side))
}

fn is_met(need: &Need, tuned: &TunedKernel, sizes: Sizes, values: &[Value]) -> bool {
    match *need {
        Need::Group => sizes.local == tuned.local,
        Need::Range => sizes.global == tuned.global && sizes.offset == tuned.offset,
        Need::Offset => sizes.offset == tuned.offset,
        Need::Multiple { dimension, of } => {
            sizes.global.get(dimension).is_some_and(|count| count.is_multiple_of(of))
        }
        Need::Value { argument, ref bytes } => matches!(&values[argument], Value::Bytes(own) if own == bytes),
        Need::Bytes { argument, least, most } => match values[argument] {
            Value::Memory(Memory { bytes, .. }) | Value::Local(bytes) => (least..=most).contains(&bytes),
            _ => least == 0,
        },
        Need::Unshared { argument } => !reaches_another(values, argument),
        Need::ApartOrInPlace { argument, ref alike } => sharers(values, argument)
            .all(|other| alike.iter().any(|it| it.argument == other && is_in_place(it, values, argument))),
        // Where a buffer has memory of its own, that is aligned for the largest type.
        Need::Aligned { argument, to } => values[argument]
            .memory()
            .is_none_or(|memory| memory.host.unwrap_or(memory.start).is_multiple_of(to)),
    }
}

fn unmet(need: &Need) -> Passed {
    match *need {
        Need::Group => Passed::OtherGroup,
        Need::Range | Need::Offset => Passed::OtherRange,
        Need::Multiple { dimension, of } => Passed::NoMultiple { dimension, of },
        Need::Value { argument, .. } => Passed::OtherValue(argument),
        Need::Bytes { argument, .. } => Passed::OtherSize(argument),
        Need::Unshared { argument } | Need::ApartOrInPlace { argument, .. } => Passed::Shared(argument),
        Need::Aligned { argument, to } => Passed::Misaligned(argument, to),
    }
}

fn is_in_place(alike: &InPlace, values: &[Value], written: usize) -> bool {
    let place = |at: usize| values[at].memory().map(|memory| (memory.root, memory.start));
    let are_equal = |&[one, other]: &[usize; 2]| matches!((&values[one], &values[other]), (Value::Bytes(one), Value::Bytes(other)) if one == other);
    place(alike.argument) == place(written) && alike.equal.iter().all(are_equal)
}

pub fn reaches_another(values: &[Value], at: usize) -> bool {
    sharers(values, at).next().is_some()
}

/// The other arguments that have some of this one's memory, in one buffer or in the program's own memory.
fn sharers(values: &[Value], at: usize) -> impl Iterator<Item = usize> {
    let meet = |own: &Memory, other: &Memory| {
        let on_host = own.host.zip(other.host);
        own.overlaps(other)
            || on_host
                .is_some_and(|(start, others)| start < others + other.bytes && others < start + own.bytes)
    };
    (0..values.len()).filter(move |&other| {
        other != at
            && values[at].memory().zip(values[other].memory()).is_some_and(|(own, other)| meet(own, other))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{buffer, number};
    use protocol::plan::{Axis, Range};

    const TUNED: Sizes = Sizes { global: &[64, 32], local: &[8, 2], offset: &[] };

    fn tuned() -> TunedKernel {
        TunedKernel {
            name: "k".into(),
            digest: String::new(),
            device: String::new(),
            driver: String::new(),
            options: String::new(),
            tolerance: 0.0,
            parameters: Vec::new(),
            global: TUNED.global.into(),
            local: TUNED.local.into(),
            offset: Vec::new(),
            captured: Vec::new(),
            is_worth_timing: false,
            replacements: Vec::new(),
        }
    }

    fn fit(range: Option<Range>, sizes: Sizes) -> Option<[Vec<usize>; 3]> {
        let replacement = Replacement {
            speedup: 2.0,
            reorders_sums: false,
            source: String::new(),
            range,
            given: Vec::new(),
            needs: Vec::new(),
        };
        let fit = of(&tuned(), &replacement, sizes, &[], 32).ok()?;
        let Sizes { global, local, offset } = fit.sizes();
        Some([global, local, offset].map(Vec::from))
    }

    #[test]
    fn swapped_and_coarsened_sizes_follow_the_programs_and_only_a_guard_allows_rounding() {
        let axes = vec![
            Axis { from: 1, multiple: 16, guard: Some(3), elements: 4, work_items: 1 },
            Axis { from: 0, multiple: 16, guard: None, elements: 1, work_items: 2 },
        ];
        let with = |global, offset| {
            fit(Some(Range { axes: axes.clone(), local: vec![4, 16] }), Sizes { global, offset, ..TUNED })
        };
        assert_eq!(with(&[64, 32], &[]), Some([vec![8, 128], vec![4, 16], vec![]]));
        assert_eq!(with(&[16, 18], &[5, 7]), Some([vec![8, 32], vec![4, 16], vec![7, 5]]));
        assert_eq!(with(&[24, 32], &[]), None);
        assert_eq!(with(&[64, 31], &[]), None, "the program's own groups do not divide it");
        assert_eq!(with(&[64, 32], &[usize::MAX, 0]), None);
    }

    #[test]
    fn a_launch_that_the_driver_may_refuse_is_left_to_it() {
        let with = |global, local| fit(None, Sizes { global, local, offset: &[] }).is_some();
        assert!(with(&[64, 32], &[]) && with(&[64, 32], &[32, 1]));
        assert!(!with(&[64, 32], &[32, 2]) && !with(&[64, 32], &[0, 1]) && !with(&[64], &[8]));
    }

    #[test]
    fn each_need_holds_for_one_launch_and_not_for_the_next() {
        let on_host = |root, address| {
            Value::Memory(Memory { host: Some(address), ..*buffer(root, 0, 64).memory().unwrap() })
        };
        let sized = Need::Bytes { argument: 0, least: 32, most: 64 };
        let unshared = Need::Unshared { argument: 0 };
        let in_place =
            Need::ApartOrInPlace { argument: 0, alike: vec![InPlace { argument: 1, equal: Vec::new() }] };
        let aligned = Need::Aligned { argument: 0, to: 16 };
        for (need, meets, fails) in [
            (&Need::Value { argument: 0, bytes: 7u32.to_ne_bytes().into() }, number(7), number(8)),
            (&sized, buffer(1, 0, 64), buffer(1, 0, 65)),
            (&sized, Value::Local(32), Value::Null),
            (&unshared, buffer(2, 64, 8), buffer(2, 60, 8)),
            (&unshared, on_host(1, 1064), on_host(1, 1060)),
            (&in_place, buffer(2, 0, 8), buffer(2, 8, 8)),
            (&aligned, on_host(1, 32), on_host(1, 36)),
            (&aligned, buffer(1, 32, 8), buffer(1, 8, 8)),
        ] {
            let is_met_by = |value| is_met(need, &tuned(), TUNED, &[value, on_host(2, 1000)]);
            assert!(is_met_by(meets) && !is_met_by(fails), "{need:?}");
        }
        for (need, fails) in [
            (Need::Group, Sizes { local: &[], ..TUNED }),
            (Need::Range, Sizes { global: &[32, 64], ..TUNED }),
            (Need::Range, Sizes { offset: &[0, 1], ..TUNED }),
            (Need::Multiple { dimension: 1, of: 16 }, Sizes { global: &[64, 8], ..TUNED }),
        ] {
            assert!(is_met(&need, &tuned(), TUNED, &[]) && !is_met(&need, &tuned(), fails, &[]), "{need:?}");
        }
    }
}
