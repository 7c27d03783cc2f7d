//! Shows how far a search is: a bar on a terminal, and a line every few seconds elsewhere.

use super::budget::Budget;
use base::stderr;
use base::text::count;
use base::units::ratio;
use indicatif::{ProgressBar, ProgressStyle};
use std::time::Duration;

const BETWEEN_LINES: Duration = Duration::from_secs(5);

pub struct Progress {
    bar: ProgressBar,
    budget: Budget,
    last_line: Option<Duration>,
    is_quiet: bool,
}

impl Progress {
    pub fn new(budget: &Budget, is_quiet: bool) -> Self {
        let style = ProgressStyle::with_template("{bar:30} {pos} of at most {len} s  {wide_msg}")
            .expect("the template is valid");
        Self {
            bar: ProgressBar::new(budget.length.as_secs()).with_style(style),
            budget: budget.clone(),
            last_line: None,
            is_quiet,
        }
    }

    pub fn tick(&self) {
        self.bar.set_position(self.budget.elapsed().as_secs());
    }

    pub fn show(&mut self, timed: usize, best: f64) {
        let text = format!(
            "{} timed; the best so far is {}x",
            count(timed.saturating_sub(1), "variant"),
            ratio(best)
        );
        let now = self.budget.elapsed();
        if !self.bar.is_hidden() || self.last_line.is_none_or(|last| now > last + BETWEEN_LINES) {
            self.last_line = Some(now);
            self.say(&text);
        }
    }

    pub fn say(&self, text: &str) {
        if self.bar.is_hidden() && !self.is_quiet {
            stderr::say(&format!("{:3} s  {text}", self.budget.elapsed().as_secs()));
        }
        self.bar.set_message(text.to_owned());
        self.tick();
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
