//! Keeps a No's bound true of all that is shown beside it: a larger figure is either covered or named.
//!
//! | question | the bound covers | an exception may be |
//! | --- | --- | --- |
//! | `__constant` | an argument | `max_constant_size`, program scope |
//! | one address | ordinary `__global` pointers | any other path |
//! | overlap | its cost, less what a longer vector costs anyway | the length, `volatile` |
//! | width | vector pointers, and elements over 4 B | `vloadN`, narrower elements |
//! | strides | loads from a buffer | stores, images |

use super::{Answer, Question, YesOrNo};
use crate::analysis::facts::Contrast;
use crate::present::words::times;
use base::stats::Verdict;
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct Exception {
    /// Follows the ratio, as in "1.46x slower for stores".
    pub scope: String,
    pub ratio: f64,
    #[serde(skip)]
    pub contrast: Contrast,
}

impl Exception {
    pub(super) fn new(scope: String, contrast: Contrast) -> Self {
        Self { scope, ratio: contrast.times(), contrast }
    }

    /// `1.46x slower for stores`.
    pub fn words(&self, question: &Question) -> String {
        format!("{} {} {}", times(self.ratio), question.measured.direction(), self.scope)
    }
}

/// Contrasts that a question's section shows, and that its verdict does not rest on.
pub struct Aside<'a> {
    pub contrasts: &'a [Contrast],
    pub scope: &'a str,
    /// A sentence with no full stop, in which `{}` stands for the ratio.
    pub sentence: &'a str,
}

impl Answer {
    /// Names each of the `asides` that is over the bound of a No or an Unclear.
    pub(super) fn except(&mut self, asides: &[Aside]) {
        let is_bounded = matches!(self.verdict, YesOrNo::No | YesOrNo::Unclear);
        let Some(bound) = self.ratio.filter(|_| is_bounded) else { return };
        for aside in asides {
            let Some(largest) = Contrast::largest(aside.contrasts).filter(|largest| largest.times() > bound)
            else {
                continue;
            };
            let is_sure = Verdict::of(Some(largest.figure), None) == Verdict::Faster;
            let doubt = if is_sure { "" } else { ", which may be noise" };
            self.say(format!("{}{doubt}.", aside.sentence.replace("{}", &times(largest.times()))));
            self.exceptions.push(Exception::new(aside.scope.into(), largest));
        }
    }
}
