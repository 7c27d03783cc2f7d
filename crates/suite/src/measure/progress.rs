//! Shows how far a run is: a bar on a terminal, and elsewhere a line for each experiment and now and then.

use base::stderr;
use base::text::count;
use indicatif::{HumanDuration, ProgressBar, ProgressState, ProgressStyle};
use model::device::Device;
use model::results::Settings;
use std::fmt::Write;
use std::sync::mpsc::Sender;
use std::time::Duration;

const STEPS: f64 = 1000.0;

/// Where there is no bar, a line is printed this often.
const LINE_PERIOD: Duration = Duration::from_secs(30);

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
    /// The lines stop when this is dropped.
    _ticker: Option<Sender<()>>,
}

impl Progress {
    pub fn new(cases: usize) -> Self {
        let style = ProgressStyle::with_template("{msg:13} {wide_bar} {percent:>3}% {left:24}");
        let style = style.expect("the template is valid").with_key("left", time_left);
        let bar = ProgressBar::new((cases as f64 * STEPS) as u64).with_style(style);
        let ticker = bar.is_hidden().then(|| tick(bar.clone(), LINE_PERIOD, |line| stderr::say(&line)));
        Self { bar, done_cases: 0.0, experiment: String::new(), _ticker: ticker }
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

fn tick(bar: ProgressBar, period: Duration, say: impl Fn(String) + Send + 'static) -> Sender<()> {
    stderr::every(period, move || {
        say(line(bar.position() as f32 / bar.length().unwrap_or(0).max(1) as f32, bar.elapsed()));
    })
}

fn line(done: f32, elapsed: Duration) -> String {
    let left = estimate(done, elapsed).unwrap_or("too little to tell how long the rest will take".into());
    format!("    {:.0}% done after {}, {left}", done * 100.0, HumanDuration(elapsed))
}

/// The estimate comes from the whole run so far, since the pace of the last seconds swings between building and timing.
fn estimate(done: f32, elapsed: Duration) -> Option<String> {
    (0.02..=1.0)
        .contains(&done)
        .then(|| format!("about {} left", HumanDuration(elapsed.mul_f32((1.0 - done) / done))))
}

fn time_left(state: &ProgressState, out: &mut dyn Write) {
    let _ = out.write_str(&estimate(state.fraction(), state.elapsed()).unwrap_or_default());
}

#[cfg(test)]
mod tests {
    use super::*;
    use base::units::Bytes;
    use fixtures::{simulated_cpu, simulated_gpu};
    use std::sync::mpsc;

    #[test]
    fn lines_come_while_nothing_else_happens_and_stop_with_the_run() {
        let bar = ProgressBar::hidden().with_position(25);
        bar.set_length(100);
        let (sender, lines) = mpsc::channel();
        let ticker = tick(bar, Duration::from_millis(1), move |line| sender.send(line).unwrap());
        assert!(lines.iter().take(2).all(|line| line.contains("25% done")));
        drop(ticker);
        lines.iter().for_each(drop);
        assert_eq!(
            line(0.25, Duration::from_secs(120)),
            "    25% done after 2 minutes, about 6 minutes left"
        );
    }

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
