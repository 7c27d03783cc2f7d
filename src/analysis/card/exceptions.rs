//! Keeps a No's bound true of all that is shown beside it: a larger figure is either covered or named.
//!
//! | question | the bound covers | an exception may be |
//! | --- | --- | --- |
//! | `__constant` | an argument | `max_constant_size`, program scope |
//! | one address | ordinary `__global` pointers | any other path |
//! | overlap | its cost, less what a longer vector costs anyway | the length, `volatile` |
//! | width | vector pointers | `vloadN` |
//! | strides | loads from a buffer | stores, images |

use super::{Answer, YesOrNo};
use crate::analysis::facts::Contrast;
use crate::analysis::words::times;
use crate::base::stats::Verdict;
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Exception {
    /// Follows the ratio, as in "1.46x slower for stores".
    pub scope: String,
    pub ratio: f64,
}

/// Contrasts that a question's section shows, and that its verdict does not rest on.
pub struct Aside<'a> {
    pub contrasts: &'a [Contrast],
    /// As in [`Exception`].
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
            self.exceptions.push(Exception { scope: aside.scope.into(), ratio: largest.times() });
        }
    }
}
