//! `cases.csv` and `findings.csv`. Released columns must keep their names and meanings.

use crate::present::fleet::Fleet;
use anyhow::Result;
use base::stats::Estimate;
use base::text::one_line;
use model::results::CaseLog;

/// Text that a spreadsheet will not take for a formula.
fn text(text: &str) -> String {
    let text = one_line(text);
    if text.starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}

/// Six significant figures, with no exponent.
fn number(value: f64) -> String {
    format!("{value:.*}", (5.0 - value.log10().floor()).clamp(0.0, 20.0) as usize)
}

fn interval(estimate: Option<Estimate>) -> [String; 3] {
    estimate.map(|estimate| [estimate.median, estimate.low, estimate.high].map(number)).unwrap_or_default()
}

/// An empty kernel was measured, and moves no bytes.
fn rate(log: &CaseLog) -> [String; 3] {
    match log.gb_per_s() {
        None if log.launch_ns().is_some() => ["0"; 3].map(String::from),
        rate => interval(rate),
    }
}

pub fn cases(fleet: &Fleet) -> Result<Vec<u8>> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(
        "device,experiment,case,operation,path,pattern,width,size_bytes,beyond_cache,status,reason,timer,gb_per_s,\
         gb_per_s_low,gb_per_s_high,ns_per_access,launch_ns,rounds,groups,group_size,unroll,driver,run,kernel_hash"
            .split(','),
    )?;
    for member in &fleet.members {
        for evidence in &member.evidence {
            let header = &evidence.run.header;
            for (facts, log) in evidence.cases() {
                let names = [
                    &member.label,
                    &evidence.outline.name,
                    &facts.id,
                    &facts.operation,
                    &facts.path,
                    &facts.pattern,
                ];
                let shape = log.launch().map(|launch| {
                    [log.rounds() as u64, launch.groups, launch.group_size.into(), launch.unroll.into()]
                        .map(|count| count.to_string())
                });
                let row = [
                    &names.map(|name| text(name))[..],
                    &[
                        facts.width.to_string(),
                        facts.size_bytes.0.to_string(),
                        facts.beyond_cache.to_string(),
                    ],
                    &[
                        log.state.status.name(),
                        &log.state.reason,
                        log.launch().map_or("", |launch| launch.timer.name()),
                    ]
                    .map(text),
                    &rate(log),
                    &[log.access_ns(), log.launch_ns()]
                        .map(|ns| ns.map(|ns| number(ns.median)).unwrap_or_default()),
                    &shape.unwrap_or_default(),
                    &[&header.device.driver_version, &header.started, &evidence.kernel_hash().to_owned()]
                        .map(|fact| text(fact)),
                ];
                csv.write_record(row.concat())?;
            }
        }
    }
    Ok(csv.into_inner()?)
}

pub fn findings(fleet: &Fleet) -> Result<Vec<u8>> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(
        "device,experiment,topic,condition,subject,control,speedup,low,high,verdict".split(','),
    )?;
    for member in &fleet.members {
        for evidence in &member.evidence {
            let outline = evidence.outline;
            let compared = outline.topics.iter().flat_map(|topic| {
                evidence.findings(topic).into_iter().map(|finding| (topic.label.as_str(), finding))
            });
            let twins = outline.twins.iter().map(|&pair| ("twin", evidence.finding(pair, "")));
            for (topic, finding) in compared.chain(twins) {
                let cases = [finding.pair.subject, finding.pair.control];
                // Both sides are then rows of cases.csv.
                if cases.iter().all(|&case| evidence.log(case).is_some()) {
                    let [subject, control] = cases.map(|case| outline.cases[case].id.as_str());
                    let names =
                        [&member.label, &outline.name, topic, finding.condition, subject, control].map(text);
                    csv.write_record(
                        [&names[..], &interval(finding.speedup), &[finding.verdict.name().into()]].concat(),
                    )?;
                }
            }
        }
    }
    Ok(csv.into_inner()?)
}
