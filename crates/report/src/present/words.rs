//! Cases and ratios in a kernel author's words.

use base::text::count;
use base::units::{Bytes, whole};
use model::case::{Case, Load, Operation, Pattern, RowCure, Sharing};
use model::results::table_words;

/// A ratio with no more digits than a decision needs: `1.19x`, `4x`, `18x`.
pub fn times(ratio: f64) -> String {
    let decimals = [(9.95, 0), (1.995, 1)].into_iter().find(|&(least, _)| ratio >= least);
    let number = format!("{ratio:.*}", decimals.map_or(2, |(_, decimals)| decimals));
    let number = if number.contains('.') { number.trim_end_matches('0') } else { &number };
    format!("{}x", number.trim_end_matches('.'))
}

/// `2x faster` or `18x slower`.
pub fn faster_or_slower(speedup: f64) -> String {
    if speedup >= 1.0 {
        format!("{} faster", times(speedup))
    } else {
        format!("{} slower", times(1.0 / speedup))
    }
}

/// An upper bound on a ratio, rounded up: `2%`, `20%`, `2.5x`.
pub fn bound(ratio: f64) -> String {
    let percent = ((ratio - 1.0) * 100.0).max(1.0);
    match percent {
        ..=5.0 => format!("{}%", percent.ceil()),
        ..=95.0 => format!("{}%", (percent / 5.0).ceil() * 5.0),
        _ => times((ratio * 10.0).ceil() / 10.0),
    }
}

/// `16,384 work-items`.
pub fn work_items(items: u32) -> String {
    format!("{} work-items", whole(items.into()))
}

/// What sets two cases apart, as two singular noun phrases, and what they share.
#[derive(Clone, Debug, PartialEq)]
pub struct Wording {
    pub subject: String,
    pub control: String,
    /// Follows a sentence about the two, and starts with a space unless it is empty.
    pub condition: String,
}

impl Wording {
    pub fn of(subject: Case, control: Case, is_in_dram: bool) -> Self {
        if subject.operation.is_atomic() {
            return Self::of_atomics(subject, control);
        }
        if subject.pattern.is_one_element() {
            return Self::of_launches(subject, control);
        }
        if subject.operation.is_transfer() {
            let direction = if subject.operation == Operation::ToDevice { "device" } else { "host" };
            let condition = format!(" for {} to the {direction}", subject.size);
            return Self {
                subject: subject.path.words.into(),
                control: control.path.words.into(),
                condition,
            };
        }
        if let Some((own, other)) = subject.group.zip(control.group) {
            let side =
                |case: Case, group| format!("{} with work-groups of {group}", case.path.words_for(true));
            let condition = format!(" for {} of {}", subject.pattern.in_words(), subject.size);
            return Self { subject: side(subject, own), control: side(control, other), condition };
        }
        let (mut sides, mut condition) = ([Vec::new(), Vec::new()], String::new());
        let mut differ =
            |phrases: [String; 2]| sides.iter_mut().zip(phrases).for_each(|(side, phrase)| side.push(phrase));
        let is_hot = matches!(subject.pattern, Pattern::Hot(_));
        let table = table_words(subject.size, is_in_dram);
        let accesses = match subject.operation {
            Operation::Read => "reads",
            Operation::Write => "stores",
            _ => "copies",
        };
        if subject.pattern != control.pattern || (is_hot && subject.size != control.size) {
            differ([pattern(subject), as_control(control, subject)]);
            condition += &if is_hot { String::new() } else { format!(" for {accesses} of {table}") };
        } else if let Some(adjective) = adjective(subject.pattern) {
            condition += &format!(" for {adjective} {accesses} of {table}");
        } else {
            condition += &format!(" with {}", pattern(subject));
        }
        if subject.path != control.path {
            differ([subject, control].map(|case| case.path.words.into()));
        } else if subject.operation == Operation::Read {
            condition += &format!(" through {}", subject.path.words);
        }
        if subject.element != control.element && matches!(subject.pattern, Pattern::Apart(_)) {
            let [long, short] = [subject, control].map(|case| case.element.width);
            differ([format!("an overlapping vload{long}"), format!("a vload{short} from the same starts")]);
        } else if subject.element != control.element {
            differ([subject, control].map(|case| format!("width {}", case.element.width)));
        } else if subject.element.width > 1 {
            condition += &format!(" at width {}", subject.element.width);
        }
        if subject.load != control.load {
            differ([subject, control].map(|case| load(case.load).into()));
        }
        if subject.load == Load::Atomic {
            condition = " through atomic loads".into();
        }
        if let Some((own, other)) = subject.loads_in_flight.zip(control.loads_in_flight)
            && own != other
        {
            differ([own, other].map(|loads| format!("having {} in flight", count(loads as usize, "load"))));
        }
        match subject.work_items.zip(control.work_items) {
            Some((own, other)) if own != other => {
                differ([own, other].map(|items| format!("a launch of {}", work_items(items))))
            }
            Some((items, _)) => condition += &format!(", with {}", work_items(items)),
            None if subject.alias && control.alias => condition += ", when the loop also stores",
            None => {}
        }
        let [subject, control] = sides.map(|phrases| phrases.join(" with "));
        Self { subject, control, condition }
    }

    /// The subject has one element for each work-item.
    fn of_launches(subject: Case, control: Case) -> Self {
        let element = |case: Case| format!("{} B for each work-item", case.element.bytes());
        let group = |case: Case| whole(case.group_size.unwrap_or_default().into());
        let in_groups = format!(" in groups of {}", group(subject));
        let (subject, control, condition) = if !control.pattern.is_one_element() {
            (element(subject), "a loop".into(), in_groups)
        } else if subject.element != control.element {
            (element(subject), format!("{} B", control.element.bytes()), in_groups)
        } else if subject.group_size != control.group_size {
            let condition = format!(" with {}", element(subject));
            (format!("a work-group of {}", group(subject)), format!("one of {}", group(control)), condition)
        } else {
            let condition = format!(" with {}", element(subject));
            ("a start that is off alignment".into(), "an aligned one".into(), condition)
        };
        Self { subject, control, condition }
    }

    fn of_atomics(subject: Case, control: Case) -> Self {
        let updated = |case: Case| match (case.operation, case.pattern, case.units()) {
            (Operation::BoundingBox, ..) => "a bounding box".into(),
            (_, Pattern::Same, _) => "one counter that the compiler can see".into(),
            (_, _, 1) => "one address".into(),
            (_, _, addresses) => format!("{} addresses", whole(addresses as f64)),
        };
        if subject.path == control.path {
            let [subject, control] =
                [subject, control].map(|case| format!("adding atomically to {}", updated(case)));
            return Self { subject, control, condition: String::new() };
        }
        let condition = format!(" for {}", updated(subject));
        Self {
            subject: "combining in __local first".into(),
            control: "updating global memory directly".into(),
            condition,
        }
    }
}

/// Two phrases that differ in the middle, as one: `a stride of 2 to 64 words`. Only numbers make a range.
pub fn span(first: &str, last: &str) -> String {
    let [first, last] = [first, last].map(|phrase| phrase.split(' ').collect::<Vec<_>>());
    let head = first.iter().zip(&last).take_while(|(a, b)| a == b).count();
    let tail = first[head..].iter().rev().zip(last[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    if first == last {
        first.join(" ")
    } else {
        let is_number = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit());
        let is_range = [&first, &last].iter().all(|words| words.get(head).is_some_and(is_number));
        [&first[..first.len() - tail], &[if is_range { "to" } else { "or" }], &last[head..]]
            .concat()
            .join(" ")
    }
}

/// Only some patterns have a word that can stand before "reads".
pub fn adjective(pattern: Pattern) -> Option<&'static str> {
    match pattern {
        Pattern::Same | Pattern::PerWave => Some("same-address"),
        Pattern::Consecutive | Pattern::Sweep => Some("consecutive"),
        Pattern::Random => Some("random"),
        Pattern::Chase => Some("dependent"),
        _ => None,
    }
}

fn load(load: Load) -> &'static str {
    match load {
        Load::Pointer => "a vector pointer",
        Load::Vload => "an aligned vloadN",
        Load::VloadUnaligned => "an unaligned vloadN",
        Load::Atomic => "an atomic load",
    }
}

fn pattern(case: Case) -> String {
    let words = |number: u32| count(number as usize, "word");
    match case.pattern {
        Pattern::Distinct(1) => "one address for the whole wave".into(),
        Pattern::Distinct(addresses) => format!("a pool of {addresses} addresses for each wave"),
        Pattern::Stride(0) => "a broadcast".into(),
        Pattern::Stride(apart) | Pattern::WrappingStride(apart) => {
            format!("a stride of {} between lanes", words(apart))
        }
        Pattern::Apart(0) => "one start for all lanes' vectors".into(),
        Pattern::Apart(apart) => format!("a step of {} between lanes' vectors", words(apart)),
        Pattern::Hot(Sharing::ThroughLocal) => "sharing through __local".into(),
        Pattern::Hot(Sharing::Broadcast) => "a sub-group broadcast".into(),
        Pattern::Hot(Sharing::EachLane) => "an address for each lane".into(),
        Pattern::Hot(sharing) => {
            let provably = if sharing == Sharing::Provable { "provably uniform " } else { "" };
            match case.hot_addresses() {
                1 => format!("one {provably}address for all work-groups"),
                addresses => format!("a pool of {addresses} {provably}addresses for the work-groups"),
            }
        }
        Pattern::GroupStride(stride) => format!("a stride of {stride} between work-groups"),
        Pattern::Rows(row, RowCure::None) => format!("a row of {row} for each work-group"),
        Pattern::Rows(_, RowCure::Padded) => "a padded row".into(),
        Pattern::Rows(_, RowCure::Staggered) => "a staggered start".into(),
        other => format!("a {} read", adjective(other).unwrap_or_default()),
    }
}

fn as_control(control: Case, subject: Case) -> String {
    match (subject.pattern, control.pattern) {
        (Pattern::Distinct(fewer), Pattern::Distinct(more)) if fewer < more => {
            "an address for each lane".into()
        }
        (Pattern::Hot(Sharing::Provable), Pattern::Hot(Sharing::Hidden)) => {
            "one that is hidden from the compiler".into()
        }
        (Pattern::Hot(_), Pattern::Hot(_)) if subject.size < control.size => {
            "an address for each work-group".into()
        }
        (Pattern::GroupStride(stride), Pattern::GroupStride(longer)) if stride < longer => {
            format!("one that is {} longer", Bytes(longer.0 - stride.0))
        }
        (_, Pattern::Stride(1)) => "consecutive addresses".into(),
        (_, Pattern::Apart(apart)) if apart == control.element.width => "adjacent vectors".into(),
        _ => pattern(control),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ratios_are_short_and_bounds_round_up() {
        assert_eq!(
            [1.0, 1.192, 1.999, 4.04, 6.47, 9.96, 17.6, 100.2].map(times),
            ["1x", "1.19x", "2x", "4x", "6.5x", "10x", "18x", "100x"]
        );
        assert_eq!([0.9, 1.012, 1.051, 1.16, 2.01].map(bound), ["1%", "2%", "10%", "20%", "2.1x"]);
    }

    #[test]
    fn a_span_keeps_what_its_ends_share() {
        assert_eq!(
            span("a stride of 2 words apart", "a stride of 64 words apart"),
            "a stride of 2 to 64 words apart"
        );
        assert_eq!(span("width 2", "width 2"), "width 2");
        assert_eq!(
            span("adding to one address", "adding to one counter"),
            "adding to one address or counter"
        );
    }
}
