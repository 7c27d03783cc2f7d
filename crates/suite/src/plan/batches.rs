//! Decides which cases are timed in the same rounds.

use crate::workload::Target;
use crate::workload::tables::{check_limits, footprint, share_of};
use base::units::Bytes;
use model::case::Case;
use model::results::{Outline, Pair};
use std::collections::BTreeMap;

/// Cases that are interleaved. Every comparison lies within one batch.
#[derive(Clone, Debug)]
pub struct Batch {
    pub experiment: String,
    pub cases: Vec<usize>,
    /// The cases that memory has no room for, with the reason.
    pub left_out: Vec<(usize, String)>,
}

impl Batch {
    pub fn all_cases(&self) -> impl Iterator<Item = usize> {
        self.cases.iter().copied().chain(self.left_out.iter().map(|&(case, _)| case))
    }

    pub(super) fn shifted(mut self, by: usize) -> Self {
        self.cases
            .iter_mut()
            .chain(self.left_out.iter_mut().map(|(case, _)| case))
            .for_each(|case| *case += by);
        self
    }
}

/// A batch is closed at about this many cases, so that an interrupted run keeps most of its work.
const ENOUGH_CASES: usize = 48;

pub(super) fn pack(cases: &[Case], outline: &Outline, target: &Target, max_memory: Bytes) -> Vec<Batch> {
    let need = |members: &[usize]| {
        footprint(
            members.iter().map(|&member| &cases[member]).filter(|case| check_limits(case, target).is_ok()),
        )
    };
    let room = share_of(max_memory);
    let mut batches: Vec<Batch> = Vec::new();
    for mut group in linked_groups(outline) {
        // Twins go first, and then whatever was added last: controls come early.
        group.sort_by_key(|&member| cases[member].twin);
        let mut batch = Batch { experiment: outline.name.clone(), cases: vec![], left_out: vec![] };
        let all_fit = need(&group) <= room;
        for &member in &group {
            batch.cases.push(member);
            if !all_fit && need(&batch.cases) > room {
                batch.cases.pop();
                let reason = format!(
                    "it and the cases that it is compared with need {}, and --max-memory leaves {} for tables",
                    need(&group).rounded(),
                    room.rounded()
                );
                batch.left_out.push((member, reason));
            }
        }
        let joined = |last: &Batch| need(&[&last.cases[..], &batch.cases].concat());
        match batches.last_mut().filter(|last| last.cases.len() < ENOUGH_CASES && joined(last) <= room) {
            Some(last) => {
                last.cases.extend(batch.cases);
                last.left_out.extend(batch.left_out);
            }
            None => batches.push(batch),
        }
    }
    batches
}

/// The sets of cases that comparisons tie together.
fn linked_groups(outline: &Outline) -> impl Iterator<Item = Vec<usize>> {
    let mut leaders: Vec<usize> = (0..outline.cases.len()).collect();
    let leader = |leaders: &mut [usize], mut case: usize| {
        while leaders[case] != case {
            leaders[case] = leaders[leaders[case]];
            case = leaders[case];
        }
        case
    };
    for Pair { subject, control } in outline.pairs() {
        let (a, b) = (leader(&mut leaders, subject), leader(&mut leaders, control));
        leaders[a.max(b)] = a.min(b);
    }
    let mut groups = BTreeMap::<usize, Vec<usize>>::new();
    for case in 0..outline.cases.len() {
        groups.entry(leader(&mut leaders, case)).or_default().push(case);
    }
    groups.into_values()
}
