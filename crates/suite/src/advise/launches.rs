//! Times a kernel with one element for each work-item in other launches: wider elements, and other groups.

use crate::measure::Session;
use crate::workload::one_element::WIDEST_BYTES;
use anyhow::Result;
use base::stats::{MARGIN, Verdict};
use device::engine::rounds::confirmed_winner;
use itertools::Itertools;
use model::advice::{LaunchRanking, LaunchResult};
use model::case::{Case, Element, USUAL_GROUP_SIZE};
use model::device::Device;
use model::results::{Pair, RunLog};

const GROUP_SIZES: [u32; 6] = [32, 64, 128, 256, 512, 1024];

/// The launch as it is comes first, and the others by how little they change.
pub fn cases(plain: Case, device: &Device) -> Vec<Case> {
    let Some(own_size) = plain.group_size else { return vec![] };
    let others = GROUP_SIZES.map(|size| size.min(device.max_group_size));
    let others = others.into_iter().sorted_by_key(|size| size.abs_diff(USUAL_GROUP_SIZE));
    let group_sizes = [own_size].into_iter().chain(others).unique();
    let widths = std::iter::successors(Some(plain.element.bytes()), |bytes| Some(bytes * 2));
    let elements =
        widths.take_while(|&bytes| bytes <= WIDEST_BYTES).map(|bytes| Element::of_bytes(bytes as u32));
    let launch = |(element, size)| Case { element, group_size: Some(size), ..plain };
    elements.cartesian_product(group_sizes).map(launch).collect()
}

/// The session's log numbers the `cases` from `first` on. `None` if the launch as it is has no figure.
pub fn rank(session: &mut Session<RunLog>, cases: &[Case], first: usize) -> Result<Option<LaunchRanking>> {
    let numbers = Vec::from_iter(first..first + cases.len());
    let pairs = numbers.iter().map(|&subject| Pair { subject, control: first }).collect_vec();
    session.start_batch(numbers.iter().copied().zip(cases.iter().copied()));
    let times = session.time(&numbers, &pairs)?;
    let result = |(case, &pair): (&Case, &Pair)| {
        let speedup = times.speedup(pair)?;
        Some(LaunchResult {
            element_bytes: case.element.bytes(),
            group_size: case.group_size?,
            gb_per_s: session.sink.case(pair.subject)?.gb_per_s()?.median,
            speedup,
            verdict: Verdict::of(Some(speedup), None),
        })
    };
    let mut results = cases.iter().zip(&pairs).map(result).collect_vec();
    let Some(own) = results.first().copied().flatten() else { return Ok(None) };

    let gains = pairs.iter().map(|&pair| times.gain(pair)).collect();
    let winner = confirmed_winner(gains, MARGIN, |winner| {
        let fresh = session.time_again(pairs[winner])?;
        let verdict = Verdict::of(fresh, None);
        results[winner] =
            results[winner].zip(fresh).map(|(first, speedup)| LaunchResult { speedup, verdict, ..first });
        Ok(verdict == Verdict::Faster)
    })?;
    let choice = winner.and_then(|winner| results[winner]).unwrap_or(own);
    Ok(Some(LaunchRanking { own, choice, results: results.into_iter().flatten().collect() }))
}
