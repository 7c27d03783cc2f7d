//! Chooses the cheapest cure for a conflict.

use crate::present::words::times;
use model::results::CURE_MARGIN;

/// A change that was timed, and its speedup over the kernel that has the conflict.
pub struct Cure {
    /// An imperative, with no full stop.
    pub advice: &'static str,
    pub code: &'static str,
    pub gain: f64,
}

/// The advice and code of the first cure that wins back the `penalty`, or else as much as any does.
pub fn cheapest(cures: &[Cure], penalty: f64) -> Option<(String, &'static str)> {
    let best = cures.iter().map(|cure| cure.gain).fold(1.0, f64::max);
    let enough = (best.min(penalty) / (1.0 + CURE_MARGIN)).max(penalty.sqrt().min(1.0 + CURE_MARGIN));
    let cure = cures.iter().find(|cure| cure.gain >= enough)?;
    let is_partial = cure.gain * (1.0 + CURE_MARGIN).powi(2) < penalty;
    let shortfall =
        if is_partial { format!(", which wins back {} of it", times(cure.gain)) } else { String::new() };
    Some((format!("{}{shortfall}.", cure.advice), cure.code))
}
