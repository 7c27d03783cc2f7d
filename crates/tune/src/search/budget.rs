//! The time that a search may take.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

const SHORTEST: Duration = Duration::from_millis(1);

#[derive(Clone)]
pub struct Budget {
    start: Instant,
    pub length: Duration,
    is_interrupted: Arc<AtomicBool>,
}

impl Budget {
    pub fn starting_now(length: Duration) -> Self {
        Self { start: Instant::now(), length, is_interrupted: Arc::default() }
    }

    /// Gives a part of this budget from now on, which the same interruption ends. It is shorter if less is left.
    pub fn part(&self, length: Duration) -> Self {
        Self {
            start: Instant::now(),
            length: length.min(self.length.saturating_sub(self.elapsed())).max(SHORTEST),
            ..self.clone()
        }
    }

    /// Ends the budget now, and says whether that had been done before.
    pub fn interrupt(&self) -> bool {
        self.is_interrupted.swap(true, Ordering::Relaxed)
    }

    pub fn is_interrupted(&self) -> bool {
        self.is_interrupted.load(Ordering::Relaxed)
    }

    pub fn elapsed(&self) -> Duration {
        self.start.elapsed()
    }

    /// The share that has been used.
    pub fn spent(&self) -> f64 {
        if self.is_interrupted() { f64::INFINITY } else { self.elapsed().div_duration_f64(self.length) }
    }
}
