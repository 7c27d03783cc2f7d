//! The card: six questions, each with a verdict, the size of the effect, and what to write.
//! Each question has a file, which picks its cases from the [`Facts`].

mod also;
#[cfg(test)]
mod claim_tests;
mod constant;
mod copy;
mod cures;
mod exceptions;
#[cfg(test)]
mod gpu_tests;
mod overlap;
mod reads;
mod same_address;
mod small_launch;
mod speeds;
mod strides;
#[cfg(test)]
pub mod tests;
mod transfers;
mod weigh;
mod width;
mod width_in_loops;
mod width_without_loops;

pub use exceptions::Exception;
pub use speeds::{Filling, Speeds};
pub use transfers::TransferAdvice;

use super::words::{bound, times};
use crate::analysis::facts::{Contrast, Facts};
use serde::Serialize;
use weigh::Weighed;

pub struct Question {
    /// Its name in `answers.json`, which is a compatibility promise.
    pub id: &'static str,
    pub text: &'static str,
    /// The experiment that times its cases.
    pub experiment: &'static str,
    pub measured: Measured,
    /// `None` if the facts lack those cases.
    answer: fn(&Facts) -> Option<Answer>,
}

/// What the ratios of a question's contrasts are.
#[derive(Clone, Copy, PartialEq)]
pub enum Measured {
    Speedup,
    Slowdown,
}

impl Measured {
    pub fn direction(self) -> &'static str {
        match self {
            Self::Speedup => "faster",
            Self::Slowdown => "slower",
        }
    }
}

pub const QUESTIONS: [&Question; 6] = [
    &constant::QUESTION,
    &copy::QUESTION,
    &same_address::QUESTION,
    &overlap::QUESTION,
    &width::QUESTION,
    &strides::QUESTION,
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, derive_more::Display)]
#[serde(rename_all = "kebab-case")]
pub enum YesOrNo {
    /// It holds on the paths that people ordinarily write.
    Yes,
    No,
    /// It holds only on unusual paths, or in some conditions.
    Depends,
    Unclear,
    #[default]
    #[display("Not measured")]
    NotMeasured,
}

impl YesOrNo {
    pub fn is_settled(self) -> bool {
        matches!(self, Self::Yes | Self::No | Self::Depends)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub verdict: YesOrNo,
    /// The size of the effect; where none was found, the most that it can be.
    pub ratio: Option<f64>,
    /// The kernels that the ratio is about, as in "in a loop", if the question has others that were not timed.
    pub scope: &'static str,
    /// Where the verdict, or its bound, does not hold. The text has a sentence on each.
    pub exceptions: Vec<Exception>,
    /// The finding in one short sentence with no full stop, for the title of a chart.
    pub headline: String,
    pub text: String,
    pub advice: String,
    /// OpenCL C that follows the advice.
    pub code: &'static str,
    /// The contrast that a chart should point at.
    pub marked: Option<Contrast>,
    /// The headline and the marked contrast of a second chart, if the answer has two parts.
    pub second: Option<(String, Contrast)>,
    /// The contrasts that the verdict rests on, each with the ratio that the question asks about.
    pub contrasts: Vec<Contrast>,
}

impl Answer {
    /// Starts the answer for an effect that was shown. It still needs its words.
    fn found(verdict: YesOrNo, lead: Contrast) -> Self {
        Self { verdict, ratio: Some(lead.times()), marked: Some(lead), ..Self::default() }
    }

    /// Where no effect was shown. `no` has the words for ruling one out, and `effect` names it, as in "a gain".
    fn not_found(experiment: &str, weighed: &Weighed, effect: &str, no: Self) -> Option<Self> {
        let largest = weighed.largest()?;
        let answer = Self { ratio: Some(weighed.bound), marked: no.marked.or(Some(largest)), ..no };
        if weighed.is_ruled_out() {
            return Some(Self { verdict: YesOrNo::No, ..answer });
        }
        // An interval narrows with the square root of the rounds. Aim at half of what a "no" allows.
        let narrower = 2.0 * weighed.bound.ln() / weighed.stakes.loosest_bound.ln();
        let rounds =
            ((largest.ratio.rounds as f64 * narrower.powi(2)) as u32).clamp(50, 500).next_multiple_of(50);
        Some(Self {
            verdict: YesOrNo::Unclear,
            headline: format!(
                "The times are too noisy to rule out {effect} of up to {}",
                bound(weighed.bound)
            ),
            text: format!("The times are too noisy to rule out {effect} of up to {}.", bound(weighed.bound)),
            advice: format!(
                "To settle it, run `clmembench run {experiment} --rounds {rounds}` on an idle machine."
            ),
            code: "",
            ..answer
        })
    }

    fn say(&mut self, sentence: impl Into<Option<String>>) {
        self.text.extend(sentence.into().map(|sentence| format!(" {sentence}")));
    }

    /// The one figure that stands beside the verdict.
    pub fn figure(&self, question: &Question) -> String {
        let figure = match (self.verdict, self.ratio) {
            (_, None) => return String::new(),
            (YesOrNo::No, Some(ratio)) => format!("under {}", bound(ratio)),
            (YesOrNo::Unclear, Some(ratio)) => format!("0 to {}", bound(ratio)),
            (_, Some(ratio)) => format!("{} {}", times(ratio), question.measured.direction()),
        };
        format!("{figure} {}", self.scope).trim_end().into()
    }

    /// The exception that stands beside the verdict.
    pub fn largest_exception(&self) -> Option<&Exception> {
        self.exceptions.iter().max_by(|a, b| a.ratio.total_cmp(&b.ratio))
    }
}

pub struct Card {
    pub speeds: Speeds,
    /// The answers are in the order of [`QUESTIONS`].
    pub answers: [Answer; 6],
    pub transfers: Option<TransferAdvice>,
    /// Other advice, weightiest first.
    pub also: Vec<String>,
}

impl Card {
    pub fn new(facts: &Facts) -> Self {
        let answer = |question: &Question| {
            (question.answer)(facts).unwrap_or_else(|| {
                let (text, advice) = match facts.has_experiment(question.experiment) {
                    true => {
                        ("The cases that answer it were left out, unsupported or failed.", "with no --set")
                    }
                    false => ("It was not part of the run.", "to find out"),
                };
                let advice = format!("Run `clmembench run {}` {advice}.", question.experiment);
                Answer { text: text.into(), advice, ..Answer::default() }
            })
        };
        Self {
            speeds: Speeds::of(facts),
            answers: QUESTIONS.map(answer),
            transfers: transfers::advice(facts),
            also: also::advice(facts),
        }
    }

    pub fn questions(&self) -> impl Iterator<Item = (&'static Question, &Answer)> {
        QUESTIONS.into_iter().zip(&self.answers)
    }
}
