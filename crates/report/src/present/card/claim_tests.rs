//! Takes experiments and cases out of runs at random, and holds what the card then says against what is left.

use super::Card;
use super::tests::published;
use crate::analysis::facts::Facts;
use crate::analysis::findings::Evidence;
use base::units::Bytes;
use itertools::Itertools;
use model::case::{Case, Load, Operation, Pattern, Sharing};
use model::path::*;
use model::results::{Record, Run, State, Status};
use model::route::{MAPPED, ORDINARY, PINNED};
use simulation::{Sample, Simulation};
use std::collections::BTreeSet;

/// A sentence of one question that has these words needs a timed case of this kind. The parts after the six
/// questions are the line on transfers and the other advice.
type Claim = (usize, &'static str, fn(Case) -> bool);

fn is_hot(case: Case) -> bool {
    matches!(case.pattern, Pattern::Hot(_))
}

fn shares_an_address(case: Case) -> bool {
    is_hot(case) || case.pattern == Pattern::Distinct(1)
}

fn strides_by_group(case: Case, operation: Operation) -> bool {
    matches!(case.pattern, Pattern::GroupStride(_)) && case.operation == operation
}

fn is_plain_strided_read(case: Case) -> bool {
    strides_by_group(case, Operation::Read) && case.path.storage == Storage::Global
}

fn overlaps(case: Case, path: &Path) -> bool {
    matches!(case.pattern, Pattern::Apart(_)) && case.path == path
}

fn is_wide_loop(case: Case) -> bool {
    (case.operation, case.path, case.pattern) == (Operation::Read, GLOBAL_CONST, Pattern::Consecutive)
        && case.element.width > 1
}

const CLAIMS: &[Claim] = &[
    (0, "n argument", |case| case.path == CONSTANT),
    (0, "__constant argument", |case| case.path == CONSTANT),
    (0, "program scope", |case| case.path == CONSTANT_PROGRAM),
    (0, "restrict", |case| case.path == GLOBAL_RESTRICT),
    (0, "Below", |case| case.path == CONSTANT && case.work_items.is_some()),
    (0, "also stores", |case| case.alias),
    (1, "gain", |case| case.path == READ_ONLY_COPY && case.operation == Operation::Read),
    (1, "copying", |case| case.operation == Operation::DeviceCopy),
    (2, "Only through", |case| case.path == GLOBAL && shares_an_address(case)),
    (2, "Ordinary pointers", |case| case.path == GLOBAL && shares_an_address(case)),
    (2, "Ordinary pointers", |case| case.path == GLOBAL_CONST && shares_an_address(case)),
    (2, "Drop volatile", |case| case.path == GLOBAL_CONST && shares_an_address(case)),
    (2, "volatile", |case| case.path == GLOBAL_VOLATILE && shares_an_address(case)),
    (2, "neighbouring work-items", |case| case.pattern == Pattern::Distinct(1)),
    (2, "work-groups", is_hot),
    (2, "through __local", |case| case.pattern == Pattern::Hot(Sharing::ThroughLocal)),
    (3, "only through volatile", |case| overlaps(case, GLOBAL_CONST)),
    (3, "Drop volatile", |case| overlaps(case, GLOBAL_CONST)),
    (3, "volatile", |case| overlaps(case, GLOBAL_VOLATILE)),
    (4, "one element for each work-item", |case| case.pattern.is_one_element()),
    (4, "90% of the bandwidth", |case| case.pattern.is_one_element()),
    (4, "In a loop", is_wide_loop),
    (4, "a large", |case| is_wide_loop(case) && case.size > Bytes::mib(1)),
    (4, "vloadN", |case| case.load == Load::Vload),
    (4, "Below", |case| case.work_items.is_some()),
    (5, "lain reads", is_plain_strided_read),
    (5, "to loads", is_plain_strided_read),
    (5, "Rows that you read", is_plain_strided_read),
    (5, "Stores", |case| strides_by_group(case, Operation::Write)),
    (5, "image", |case| case.path == IMAGE),
    (5, "further along its row", |case| matches!(case.pattern, Pattern::Rows(..))),
    (5, "a stride between them", |case| matches!(case.pattern, Pattern::Stride(2..))),
    (6, "inned", |case| case.path == PINNED),
    (6, "inned", |case| case.path == ORDINARY),
    (6, "to the device", |case| case.operation == Operation::ToDevice),
    (6, "to the host", |case| case.operation == Operation::ToHost),
    (6, "ALLOC_HOST_PTR buffer copies nothing", |case| {
        case.path == MAPPED && case.operation == Operation::ToHost
    }),
    (6, "in place", |case| case.path.route().is_some() && case.operation == Operation::Read),
    (7, "an image.", |case| case.path == IMAGE && case.pattern == Pattern::Random),
    (7, "from __local", |case| case.path == LOCAL && case.pattern == Pattern::Random),
    (7, "atomics", |case| case.operation.is_atomic()),
    (7, "Store no wider", |case| case.operation == Operation::Write),
];

/// A simulated device on which each question's unusual path has the effect, and its ordinary one has none.
fn with_unusual_effects() -> Run {
    Simulation::of("").run(|Sample { case, .. }| match case.pattern {
        Pattern::Same if case.path == CONSTANT_PROGRAM => 0.25,
        Pattern::Hot(_) if case.path == GLOBAL_VOLATILE && case.hot_addresses() == 1 => 8.0,
        Pattern::Apart(words) if case.path == GLOBAL_VOLATILE && (1..case.element.width).contains(&words) => {
            4.0
        }
        Pattern::GroupStride(stride) if case.operation == Operation::Write && stride.0.is_power_of_two() => {
            4.0
        }
        _ => 1.0,
    })
}

/// The run with some of its experiments and paths never timed, and the cases that are left.
fn thinned(whole: &Run, random: &mut fastrand::Rng) -> (Run, Vec<Case>) {
    let mut run = whole.clone();
    let left_out =
        State { status: Status::Unsupported, reason: String::new(), log: String::new(), launch: None };
    let mut left = Vec::new();
    let path_share = [0.0, 0.3][random.usize(..2)];
    let lost_paths =
        PATHS.iter().chain(&[PINNED, MAPPED]).copied().filter(|_| random.f64() < path_share).collect_vec();
    for (outline, first) in whole.experiments() {
        let is_lost = random.bool();
        for (facts, number) in outline.cases.iter().zip(first..) {
            let case = facts.case().unwrap();
            if is_lost || lost_paths.contains(&case.path) {
                run.log.add(Record::Case { case: number, state: left_out.clone() }).unwrap();
            } else if whole.log.case(number).unwrap().launch().is_some() {
                left.push(case);
            }
        }
    }
    (run, left)
}

#[test]
fn the_card_speaks_only_of_what_is_left_of_a_run() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut seen = BTreeSet::new();
    for (whole, _) in itertools::iproduct!(&[published(""), vec![with_unusual_effects()]].concat(), 0..24) {
        let (run, left) = thinned(whole, &mut random);
        let card = Card::new(&Facts::new(&run.header.device, &Vec::from_iter(Evidence::of(&run))));
        let answers = card
            .answers
            .iter()
            .map(|answer| format!("{}. {} {}", answer.headline, answer.text, answer.advice));
        let transfers = card.transfers.as_ref().map(|line| line.text.clone()).unwrap_or_default();
        let parts = answers.chain([transfers, card.also.join(" ")]).collect_vec();
        for (number, &(part, words, is_needed)) in CLAIMS.iter().enumerate() {
            let mut claims =
                parts[part].split_inclusive(". ").filter(|sentence| !sentence.contains(" not timed"));
            if let Some(claim) = claims.find(|sentence| sentence.contains(words)) {
                assert!(left.iter().copied().any(is_needed), "{}: {claim}", run.header.device.name);
                seen.insert(number);
            }
        }
    }
    assert!(seen.len() * 4 > CLAIMS.len() * 3, "only these claims were ever made: {seen:?}");
}

#[test]
fn stores_alone_say_nothing_of_reads() {
    let run = Simulation::of("write").run(|Sample { case, .. }| match case.pattern {
        Pattern::GroupStride(stride) if stride.0.is_power_of_two() => 4.0,
        _ => 1.0,
    });
    fixtures::snapshot!([super::tests::said(&run, 5)]);
}
