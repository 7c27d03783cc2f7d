//! Prefers a finalist that asks much less of the user, and gains nearly as much.

use super::candidates::Candidates;
use super::strategy::Choice;
use model::tuning::PassedOver;

/// A simpler candidate has to reach this share of what the fastest gains.
const NEARLY: f64 = 0.9;
const TIMES_SHORTER: usize = 3;

/// Moves the fastest such finalist to the front, and says which one that passes over. With `keeps_layouts`, any finalist
/// goes before one that stores data in another order.
pub fn prefer(
    candidates: &mut Candidates,
    finalists: &mut [Choice],
    keeps_layouts: bool,
) -> Option<PassedOver> {
    let fastest = finalists.first()?.clone();
    let speedup = candidates.gain(&fastest);
    let (lines, changes_layout) = burden(candidates, &fastest);
    let simpler = finalists.iter().skip(1).position(|choice| {
        let is_near = candidates.gain(choice) - 1.0 >= NEARLY * (speedup - 1.0);
        let is_wanted_anyway = keeps_layouts && changes_layout;
        (is_near || is_wanted_anyway)
            && match burden(candidates, choice) {
                (_, own) if own != changes_layout => changes_layout,
                (own, _) => is_near && lines > 0 && own * TIMES_SHORTER <= lines,
            }
    })?;
    finalists[..simpler + 2].rotate_right(1);
    let steps = fastest.iter().map(|&step| candidates.step(step).clone()).collect();
    Some(PassedOver { steps, speedup, changed_lines: lines })
}

/// The lines that its patch changes, and whether the host has to store data in another order.
fn burden(candidates: &mut Candidates, choice: &Choice) -> (usize, bool) {
    let at = candidates.position(choice);
    let Ok(launch) = &candidates.all[at].launch else { return (usize::MAX / TIMES_SHORTER, true) };
    let lines = source::patch(&launch.source.files).map_or(0, |patch| patch.changed_lines);
    (lines, launch.inputs.iter().any(|input| input.rearranged.is_some()))
}
