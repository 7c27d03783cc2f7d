//! Keeps a replacement from the captured launches on which it loses, and predicts what `apply` saves.

use super::needs::same;
use base::stats::Estimate;
use itertools::Itertools;
use model::captured::CapturedKernel;
use model::tuning::Variant;
use protocol::plan::{Need, Replacement, SAVING_FOR_CHECKS, check_ns};
use std::path::Path;
use tune::launch::Original;
use tune::launch::file::LaunchFile;

/// Adds the needs that tell the tuned launch from each on which the winner was slower.
pub fn avoid_losses(replacement: &mut Replacement, winner: &Variant, original: &Original) {
    for (file, _) in winner.losses() {
        // A value that counts steps differs too, so values decide only where the sizes are the same.
        let unmet = unmet_by(file, original).unwrap_or_default();
        let (values, sizes): (Vec<_>, Vec<_>) =
            unmet.into_iter().partition(|need| matches!(need, Need::Value { .. }));
        replacement.needs.extend(if sizes.is_empty() { values } else { sizes });
    }
    replacement.needs = replacement.needs.drain(..).unique().collect();
}

/// Compares another captured launch with the tuned one, and gives a need for each size or value in which it differs.
fn unmet_by(file: &Path, original: &Original) -> Option<Vec<Need>> {
    let tuned = &original.described;
    let other = LaunchFile::read(file).ok()?;
    let mut unmet = Vec::new();
    unmet.extend(((&other.global, &other.offset) != (&tuned.global, &tuned.offset)).then_some(Need::Range));
    unmet.extend((other.local != tuned.local).then_some(Need::Group));
    for (at, (own, others)) in tuned.arguments.iter().zip(&other.arguments).enumerate() {
        let differs = if own.bytes.is_some() { own.bytes != others.bytes } else { own.holds != others.holds };
        unmet.extend(differs.then(|| same(at, &original.launch.inputs[at])));
    }
    Some(unmet)
}

/// A launch on which a winner was not timed is taken to gain as much as the tuned one. The first check is paid for.
pub fn saving_ns(
    kernel: &CapturedKernel,
    original: &Original,
    replacements: &[(Replacement, &Variant)],
) -> f64 {
    let speedup_of = |file: Option<&Path>| {
        let unmet = file.and_then(|file| unmet_by(file, original));
        // Of a launch that was not recorded, we know only that it is another.
        let fails = |need: &Need| {
            unmet
                .as_ref()
                .map_or(matches!(need, Need::Range | Need::Value { .. }), |unmet| unmet.contains(need))
        };
        let (replacement, winner) =
            replacements.iter().find(|(replacement, _)| !replacement.needs.iter().any(fails))?;
        Some(
            file.and_then(|file| timed_on(file, winner))
                .map_or(replacement.speedup, |speedup| speedup.median),
        )
    };
    let savings = kernel.launches.iter().map(|each| {
        (each.usual_ns * each.launches) as f64
            * (1.0 - 1.0 / speedup_of(each.file.as_deref().ok()).unwrap_or(1.0))
    });
    let saving_ns: f64 = savings.sum();
    let written = original.launch.memories().filter(|&(at, _)| original.launch.is_compared(at));
    let check_ns = check_ns(written.map(|(_, data)| data.bytes.len()).sum()) as f64;
    if saving_ns > SAVING_FOR_CHECKS as f64 * check_ns { saving_ns - check_ns } else { 0.0 }
}

fn timed_on(file: &Path, winner: &Variant) -> Option<Estimate> {
    let is_it = |other: &Path| other.parent().map(Path::file_name) == file.parent().map(Path::file_name);
    winner
        .confirmation
        .as_ref()?
        .elsewhere
        .iter()
        .find(|(other, _)| is_it(other))
        .map(|&(_, speedup)| speedup)
}
