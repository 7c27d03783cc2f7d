//! Shows how far a run is: a bar on a terminal, and a line for each experiment elsewhere.

use crate::base::stderr;
use crate::base::text::count;
use crate::model::device::Device;
use crate::model::results::Settings;
use indicatif::{HumanDuration, ProgressBar, ProgressState, ProgressStyle};
use std::fmt::Write;

/// Steps of the bar for each case.
const STEPS: f64 = 1000.0;

/// What a case takes with its builds and checks, in the published runs: on a GPU with memory of its own, and on a CPU.
const USUAL_SECONDS: [f64; 2] = [0.05, 0.25];
/// The share of that which a case of a quick run takes.
const QUICK_SHARE: f64 = 0.5;
/// About how many rounds a case gets when their number is not fixed.
const USUAL_ROUNDS: f64 = 12.0;

/// A guess before anything has been timed, in words. The bar then goes by this device's own pace.
pub fn expected_time(cases: usize, device: &Device, settings: &Settings) -> String {
    let rounds = (f64::from(settings.rounds) / USUAL_ROUNDS).max(1.0);
    let usual = USUAL_SECONDS[usize::from(device.is_cpu() || device.shares_host_memory)];
    match cases as f64 * rounds * usual * if settings.quick { QUICK_SHARE } else { 1.0 } {
        seconds @ ..55.0 => format!("{} seconds", (seconds / 5.0).ceil().max(1.0) * 5.0),
        seconds => count((seconds / 60.0).round() as usize, "minute"),
    }
}

pub struct Progress {
    bar: ProgressBar,
    done_cases: f64,
    experiment: String,
}

impl Progress {
    pub fn new(cases: usize) -> Self {
        let style = ProgressStyle::with_template("{msg:13} {wide_bar} {percent:>3}% {left:24}");
        let style = style.expect("the template is valid").with_key("left", time_left);
        let bar = ProgressBar::new((cases as f64 * STEPS) as u64).with_style(style);
        Self { bar, done_cases: 0.0, experiment: String::new() }
    }

    pub fn enter(&mut self, experiment: &str) {
        if self.experiment != experiment && self.bar.is_hidden() {
            stderr::say(&format!("  {experiment}"));
        }
        self.experiment = experiment.into();
        self.bar.set_message(self.experiment.clone());
    }

    pub fn advance(&mut self, cases: f64) {
        self.done_cases += cases;
        self.bar.set_position((self.done_cases * STEPS) as u64);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

/// From the whole run so far: the pace of the last seconds swings between building and timing.
fn time_left(state: &ProgressState, out: &mut dyn Write) {
    let done = state.fraction();
    if done > 0.02 {
        let _ = write!(out, "about {} left", HumanDuration(state.elapsed().mul_f32((1.0 - done) / done)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::units::Bytes;
    use crate::testing::{simulated_cpu, simulated_gpu};

    #[test]
    fn the_expected_time_follows_the_device_and_the_kind_of_run() {
        let expected = |cases, device, quick| {
            let (max_memory_bytes, axes) = (Bytes::gib(1), Default::default());
            let settings =
                Settings { quick, rounds: 8, most_rounds: None, max_memory_bytes, axes, filter: None };
            expected_time(cases, &device, &settings)
        };
        assert_eq!(expected(527, simulated_gpu(), true), "15 seconds");
        assert_eq!(expected(529, simulated_cpu(), true), "1 minute");
        assert_eq!(expected(1026, simulated_cpu(), false), "4 minutes");
    }
}
