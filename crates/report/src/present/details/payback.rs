//! Says how many launches repay a copy.

use super::{Statement, Summary};
use crate::analysis::findings::{Evidence, Finding};
use base::stats::{MARGIN, Verdict};
use base::text::TextTable;
use base::units::{duration, whole};

/// One comparison's sums. Pairs are on the device, and by way of the host.
struct Account<'a> {
    finding: Finding<'a>,
    copy_ns: [Option<f64>; 2],
    launch_ns: Option<f64>,
}

impl Account<'_> {
    fn gain_ns(&self) -> Option<f64> {
        Some(self.launch_ns? * (1.0 - 1.0 / self.finding.speedup?.median))
    }

    fn launches(&self) -> [String; 2] {
        self.copy_ns.map(|copy_ns| match (self.finding.verdict, copy_ns.zip(self.gain_ns())) {
            (Verdict::Faster, Some((copy_ns, gain_ns))) => whole((copy_ns / gain_ns).ceil()),
            (Verdict::Same | Verdict::Slower, _) => "never".into(),
            (Verdict::Unclear, _) => "unclear".into(),
            _ => "not measured".into(),
        })
    }

    fn row(&self) -> Vec<String> {
        let speedup = self.finding.speedup.map(|speedup| speedup.to_string()).unwrap_or_default();
        let gain = match self.finding.verdict {
            Verdict::Same => format!("within {}%", MARGIN * 100.0),
            Verdict::Unclear => "unclear".into(),
            _ => time(self.gain_ns()),
        };
        let times = [time(self.launch_ns), gain, time(self.copy_ns[0]), time(self.copy_ns[1])];
        [self.finding.condition.into(), speedup].into_iter().chain(times).chain(self.launches()).collect()
    }
}

fn time(ns: Option<f64>) -> String {
    ns.map_or("not measured".into(), duration)
}

pub fn add_to<'a>(
    statement: &mut Statement,
    evidence: &Evidence<'a>,
    findings: &[Finding<'a>],
    copies: &[[usize; 2]],
) {
    let account = |(&finding, copies): (&Finding<'a>, &[usize; 2])| Account {
        finding,
        copy_ns: copies.map(|case| Some(evidence.log(case)?.access_ns()?.median)),
        launch_ns: evidence.log(finding.pair.control).and_then(|log| Some(log.launch_ns()?.median)),
    };
    let accounts: Vec<Account> = findings.iter().zip(copies).map(account).collect();
    let gain = |account: &&Account| account.finding.speedup.map_or(0.0, |speedup| speedup.median);
    let gainers = accounts.iter().filter(|account| account.finding.verdict == Verdict::Faster);
    if let Some(best) = gainers.max_by(|a, b| gain(a).total_cmp(&gain(b))) {
        let [on_device, via_host] = best.launches();
        statement.summary = Summary::Found("repaid".into());
        statement.say(format!(
            "With launches of {}, a copy on the device is repaid by launch {on_device}, and one by way of the host by \
             launch {via_host}.",
            time(best.launch_ns)
        ));
    } else if findings.iter().all(|finding| finding.verdict != Verdict::Unclear) {
        statement.say("So the copy is never repaid.".to_owned());
    }
    let header = [
        "reads",
        "speedup",
        "launch",
        "gain",
        "copy on the device",
        "copy by the host",
        "launches to repay, device",
        "launches to repay, host",
    ];
    statement.table = Some(TextTable::new(header, accounts.iter().map(Account::row)));
}
