//! Where the wall time went, in words.

use super::habits::{Diagnosis, diagnoses};
use super::{launches, percent};
use base::text::{self, bullets, one_line, paragraphs, table, wrap};
use base::units::{duration, whole};
use itertools::Itertools;
use model::account::Part;
use model::captured::Captured;

pub const HEADER: [&str; 4] = ["share", "time", "spent on", ""];

pub fn text(captured: &Captured) -> String {
    let (lead, others) = findings(captured);
    let aligned = rows(captured).into_iter().update(|row| row[0] = format!("{:>5}", row[0]));
    let rows = [HEADER.map(String::from).into()].into_iter().chain(aligned).collect_vec();
    paragraphs([wrap("", &lead), table(&rows), bullets("Also:", others)])
}

/// The largest part with what to do about it, and then whatever else is worth changing.
pub fn findings(captured: &Captured) -> (String, Vec<String>) {
    let account = &captured.account;
    let (part, ns) = account.largest_first()[0];
    let mut others = diagnoses(captured);
    let own = others.iter().position(|diagnosis| diagnosis.part == part && 4 * diagnosis.ns >= ns);
    let advice = own.map_or_else(|| usual_advice(captured, part), |at| others.remove(at).text);
    let recording = match account.recording_ns {
        ns if 100 * ns < account.wall_ns => String::new(),
        ns => format!(", not counting {} of recording", duration(ns as f64)),
    };
    let lead = format!(
        "The program ran for {}{recording}. {} went to {}. {advice}",
        duration(account.own_ns() as f64),
        match percent(ns as f64, account.own_ns() as f64) {
            share if 2 * ns > account.own_ns() => format!("Most of that, {share},"),
            share => format!("The largest part, {share},"),
        },
        name(part)
    );
    (lead, others.into_iter().map(|Diagnosis { text, .. }| text).collect())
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

fn usual_advice(captured: &Captured, part: Part) -> String {
    let account = &captured.account;
    match part {
        Part::Kernels => {
            format!("Start with {}, which takes the longest.", one_line(&captured.kernels[0].name))
        }
        Part::Transfers => format!(
            "They moved {}. Keep data on the device between kernels. For the rest, `clmembench run transfer` times \
             pinned and mapped memory on this device, and says what to write.",
            account.transferred().rounded()
        ),
        Part::Builds => {
            "Keep the binaries from one run to the next. Your driver may do so by itself, and OpenCV and \
                         pyopencl do outside `capture`, so see first whether a second run is faster."
                .into()
        }
        Part::Launches => "Make fewer and larger launches, and wait less often.".into(),
        Part::Host if 2 * account.start_up_ns > account.ns(Part::Host) => format!(
            "{} of it was start-up, before the program had an OpenCL queue. To see what matters in a long run, capture a \
             longer one.",
            duration(account.start_up_ns as f64)
        ),
        Part::Host => {
            "That is its own code and the driver's, which no faster kernel shortens. Look at it with a profiler such as perf."
                .into()
        }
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
            percent(ns as f64, account.own_ns() as f64),
            duration(ns as f64),
            name(part).into(),
            detail(part),
        ]
    };
    account.largest_first().map(row).into()
}

/// Ends a long report with a reminder, if the kernels are not where the time goes.
pub fn reminder(captured: &Captured) -> Option<String> {
    let account = &captured.account;
    let kernel_ns = account.ns(Part::Kernels);
    (account.bound_by() != Part::Kernels).then_some(())?;
    let larger = diagnoses(captured).into_iter().find(|diagnosis| diagnosis.ns > kernel_ns);
    Some(format!(
        "Kernels take {} of the program's time, and more goes to {}.{}",
        percent(kernel_ns as f64, account.own_ns() as f64).replace('<', "under "),
        name(larger.as_ref().map_or(account.bound_by(), |diagnosis| diagnosis.part)),
        larger.map(|diagnosis| format!(" {}", diagnosis.text)).unwrap_or_default()
    ))
}
