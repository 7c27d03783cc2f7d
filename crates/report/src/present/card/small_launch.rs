//! Finds the changes that gain nothing on a full device, and do gain in a launch with few work-items.

use super::weigh::{GAIN, Scales};
use super::{Answer, Exception, YesOrNo};
use crate::analysis::facts::{Contrast, Facts};
use crate::present::words::{times, work_items};
use itertools::Itertools;
use model::case::Case;
use model::path::{GLOBAL_CONST, Path};

pub struct SmallLaunchGain {
    /// The fewest work-items that were timed and did not gain, above all that did.
    below_work_items: u32,
    lead: Contrast,
}

impl SmallLaunchGain {
    pub fn of_path(facts: &Facts, path: &Path) -> Option<Self> {
        Self::find(facts, |case| (case.path == path).then_some(Case { path: GLOBAL_CONST, ..case }))
    }

    pub fn of_width(facts: &Facts) -> Option<Self> {
        Self::find(facts, |case| Some(case.width(1)))
    }

    fn find(facts: &Facts, control_of: impl Fn(Case) -> Option<Case>) -> Option<Self> {
        let gains = facts.by_work_items().gains(control_of);
        let scales = Scales::new(GAIN, &[&gains]);
        let on_one_table = |size| {
            let weighed =
                scales.weigh(gains.iter().copied().filter(|gain| gain.subject.size == size).collect());
            // What is still gained by the largest launch is not owed to a lack of work-items.
            let largest_launch = weighed.tested.iter().max_by_key(|gain| gain.subject.work_items)?;
            let enough = GAIN.in_some * largest_launch.times().max(1.0);
            let large = weighed.shown.iter().filter(|gain| gain.times() >= enough);
            let most = large.filter_map(|gain| gain.subject.work_items).max()?;
            let timed = weighed.tested.iter().filter_map(|gain| gain.subject.work_items);
            Some(Self { below_work_items: timed.filter(|&items| items > most).min()?, lead: weighed.lead()? })
        };
        let sizes = gains.iter().map(|gain| gain.subject.size).unique();
        sizes.filter_map(on_one_table).reduce(|a, b| Self {
            below_work_items: a.below_work_items.max(b.below_work_items),
            lead: if b.times() > a.times() { b.lead } else { a.lead },
        })
    }

    pub fn times(&self) -> f64 {
        self.lead.times()
    }

    pub fn width(&self) -> u32 {
        self.lead.subject.element.width
    }
}

impl Answer {
    /// Says that `subject` gains in a small launch, unless it gains in any. `ending` closes the sentence.
    pub(super) fn add_small_launch(&mut self, gain: &SmallLaunchGain, subject: &str, ending: &str) {
        if self.verdict != YesOrNo::Yes {
            let items = work_items(gain.below_work_items);
            self.say(format!("Below {items}, {subject} is up to {} faster{ending}.", times(gain.times())));
            self.exceptions.push(Exception::new(format!("below {items}"), gain.lead));
        }
    }
}
