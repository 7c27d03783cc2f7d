//! Where the wall time went, in words.

use super::{launches, percent};
use base::text;
use base::units::{duration, whole};
use itertools::Itertools;
use model::account::Part;
use model::captured::Captured;

pub const HEADER: [&str; 4] = ["spent on", "share", "time", "what"];
/// A smaller part is left out of the summary.
const LEAST_SHARE: f64 = 0.02;

pub fn summary(captured: &Captured) -> String {
    let account = &captured.account;
    let own_ns = account.own_ns() as f64;
    let recording = match account.recording_ns {
        ns if 100 * ns < account.wall_ns => String::new(),
        ns => format!(", not counting {} of recording", duration(ns as f64)),
    };
    let parts = account.largest_first().into_iter().filter(|&(_, ns)| ns as f64 >= LEAST_SHARE * own_ns);
    let parts =
        parts.map(|(part, ns)| format!("{} to {}", percent(ns as f64, own_ns), name(part))).collect_vec();
    let parts = text::list(&parts).replacen(" to ", " went to ", 1);
    format!(
        "{} ran for {}{recording}. Of that, {parts}.",
        text::one_line(&captured.program),
        duration(own_ns)
    )
}

pub fn name(part: Part) -> &'static str {
    match part {
        Part::Kernels => "kernels",
        Part::Transfers => "transfers",
        Part::Builds => "builds",
        Part::Launches => "launch overhead",
        Part::Host => "the host",
    }
}

/// The largest part comes first.
pub fn rows(captured: &Captured) -> Vec<Vec<String>> {
    let account = &captured.account;
    let detail = |part| match part {
        Part::Kernels => text::count(captured.kernels.len(), "kernel"),
        Part::Transfers if account.transfers.is_empty() => "none".into(),
        Part::Transfers => {
            format!(
                "{}, of {} in all",
                whole(account.transfer_count() as f64),
                account.transferred().rounded()
            )
        }
        Part::Builds => text::count(account.builds as usize, "build"),
        Part::Launches if account.ns(part) == 0 && captured.launches() > 0 => {
            format!("{}, made while the device was busy", launches(captured.launches()))
        }
        Part::Launches => launches(captured.launches()),
        Part::Host => format!("{} of it before the first queue", duration(account.start_up_ns as f64)),
    };
    let row = |(part, ns): (Part, u64)| {
        vec![
            name(part).into(),
            percent(ns as f64, account.own_ns() as f64),
            duration(ns as f64),
            detail(part),
        ]
    };
    account.largest_first().map(row).into()
}
