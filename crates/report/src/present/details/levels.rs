//! Finds cache levels: the flat stretches of a latency curve.

use super::{Statement, Summary};
use crate::analysis::findings::Evidence;
use base::stats::{Estimate, FEWEST_ROUNDS};
use base::text::{TextTable, count, list};
use base::units::{Bytes, duration, figure};
use model::results::Topic;
use std::ops::Range;

/// A stretch is flat while its latencies stay within this factor of each other.
const FLAT: f64 = 1.3;
/// Neighbouring stretches are different levels only if they are this far apart.
const STEP: f64 = 1.6;
/// A last stretch that goes on past this size is taken to lead to main memory.
const LARGEST_LEVEL: Bytes = Bytes::mib(64);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Level {
    /// The first and last sizes of the flat stretch.
    flat: (Bytes, Bytes),
    pub latency_ns: Estimate,
    /// The largest table in which at most about a quarter of the loads miss; `None` for the last.
    pub holds: Option<Bytes>,
    /// Whether noise could have made or moved its step.
    pub is_noisy: bool,
}

/// The levels in these cases, which are in order of size.
pub fn of(evidence: &Evidence, latency: &[usize]) -> Vec<Level> {
    let point =
        |&case: &usize| Some((evidence.outline.cases[case].size_bytes, evidence.log(case)?.access_ns()?));
    detect(&latency.iter().filter_map(point).collect::<Vec<_>>())
}

/// The levels in latencies that are in order of size.
pub fn detect(curve: &[(Bytes, Estimate)]) -> Vec<Level> {
    // Latency cannot fall as a table grows, so a point above a later one was disturbed.
    let mut ns: Vec<f64> = curve.iter().map(|(_, latency)| latency.median).collect();
    for at in (1..ns.len()).rev() {
        ns[at - 1] = ns[at - 1].min(ns[at]);
    }
    let middle = |stretch: &Range<usize>| (stretch.start + stretch.end - 1) / 2;
    let mut stretches: Vec<Range<usize>> = Vec::new();
    let mut start = 0;
    while start < curve.len() {
        let end = (start..curve.len()).find(|&at| ns[at] > ns[start] * FLAT).unwrap_or(curve.len());
        // The ends of the curve count however short they are; a slope in between does not.
        let is_level = start == 0 || end == curve.len() || curve[end - 1].0.0 / 2 >= curve[start].0.0;
        match stretches.last_mut() {
            _ if !is_level => {}
            // Latency creeps up towards DRAM's, as ever fewer loads hit the last cache.
            Some(last) if ns[middle(&(start..end))] < ns[middle(last)] * STEP => {
                if end == curve.len() && last.start > 0 && curve[end - 1].0 > LARGEST_LEVEL {
                    *last = start..end;
                }
            }
            _ => stretches.push(start..end),
        }
        start = if is_level { end } else { start + 1 };
    }
    let level = |(position, stretch): (usize, &Range<usize>)| {
        let holds = stretches.get(position + 1).and_then(|next| {
            let (here, there) = (ns[middle(stretch)], ns[middle(next)]);
            (0..next.end).rfind(|&at| ns[at] <= here + (there - here) / 4.0).map(|at| curve[at].0)
        });
        let typical = stretch.clone().min_by(|&a, &b| {
            let off = |at: usize| (curve[at].1.median - ns[middle(stretch)]).abs();
            off(a).total_cmp(&off(b))
        });
        // The largest table is the one that the last cache helps least.
        let is_memory = holds.is_none() && position > 0 && curve[stretch.end - 1].0 > LARGEST_LEVEL;
        let latency_ns = curve[if is_memory { stretch.end - 1 } else { typical.unwrap_or(stretch.start) }].1;
        let at_step = curve.iter().skip_while(|&&(size, _)| Some(size) != holds).take(2).map(|&(_, ns)| ns);
        let is_noisy =
            at_step.chain([latency_ns]).any(|ns| ns.rounds < FEWEST_ROUNDS || ns.high > ns.low * STEP);
        Level { flat: (curve[stretch.start].0, curve[stretch.end - 1].0), latency_ns, holds, is_noisy }
    };
    stretches.iter().enumerate().map(level).collect()
}

pub fn statement<'a>(
    evidence: &Evidence<'a>,
    topic: &Topic,
    latency: &[usize],
    bandwidth: &[usize],
    claimed: Option<Bytes>,
) -> Statement<'a> {
    let levels = of(evidence, latency);
    let measured = |case: &&usize| evidence.log(**case).is_some_and(|log| log.launch().is_some());
    let Some(largest) = latency.iter().rfind(measured).map(|&case| &evidence.outline.cases[case]) else {
        let state = latency.first().and_then(|&case| evidence.log(case)).map(|log| log.state.reason.as_str());
        return Statement::not_measured(topic, state.unwrap_or("the run did not time it"));
    };
    let gb_per_s = |level: &Level| {
        let within = |case: &&usize| {
            (level.flat.0..=level.flat.1).contains(&evidence.outline.cases[**case].size_bytes)
        };
        let rates: Vec<f64> = bandwidth
            .iter()
            .filter(within)
            .filter_map(|&case| Some(evidence.log(case)?.gb_per_s()?.median))
            .collect();
        // The smaller tables of a stretch still get many hits in the level before.
        Estimate::of(rates[rates.len() / 2..].iter().copied())
            .map_or("not measured".into(), |rate| figure(rate.median))
    };
    let reach = |level: &Level| match level.holds {
        Some(bytes) => format!("up to about {bytes}"),
        None if largest.beyond_cache && level.flat.1 == largest.size_bytes => "in DRAM".into(),
        None => format!("to {} at least", largest.size_bytes),
    };
    let steps: Vec<_> = levels
        .iter()
        .map(|level| format!("{} {}", duration(level.latency_ns.median), reach(level)))
        .collect();
    let path = largest.case().map_or(largest.path.as_str(), |case| case.path.words);
    let text = format!("Through {path}, a load takes {}.", list(&steps));
    let mut statement = match levels.len() {
        _ if levels.iter().any(|level| level.is_noisy) => Statement::new(
            Summary::Unclear,
            format!("{text} The latencies are noisy, so these steps are rough."),
            None,
        ),
        1 => Statement::new(
            Summary::Found("no clear step".into()),
            format!("{text} There is no clear step."),
            None,
        ),
        levels => Statement::new(Summary::Found(count(levels, "level")), text, None),
    };
    statement.say(claimed.map(|bytes| format!("The driver claims one cache of {}.", bytes.rounded())));
    let steps_on_cpu = evidence.run.header.device.is_cpu() && levels.len() > 1;
    statement
        .say(steps_on_cpu.then(|| "On a CPU a step may come from the page tables, and not a cache.".into()));
    let row = |(position, level): (usize, &Level)| {
        let Estimate { median, low, high, .. } = level.latency_ns;
        vec![
            (position + 1).to_string(),
            reach(level),
            format!("{} [{}, {}]", figure(median), figure(low), figure(high)),
            gb_per_s(level),
        ]
    };
    let table = TextTable::new(["level", "size", "latency, ns", "GB/s"], levels.iter().enumerate().map(row));
    Statement { table: Some(table), ..statement }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sizes that the levels hold, on a simulated curve from 1 KiB that doubles at each point.
    fn sizes_kib(ns: &[f64]) -> Vec<Option<u64>> {
        let curve: Vec<_> = ns
            .iter()
            .zip(0..)
            .map(|(&ns, power)| (Bytes::kib(1 << power), Estimate::of([ns]).unwrap()))
            .collect();
        detect(&curve).iter().map(|level| level.holds.map(|bytes| bytes.0 >> 10)).collect()
    }

    #[test]
    fn steps_are_found_and_the_slope_between_them_is_no_level() {
        assert_eq!(sizes_kib(&[20., 20., 21., 50., 140., 141., 150., 400., 410.]), [Some(8), Some(64), None]);
    }

    #[test]
    fn noise_and_a_gentle_rise_make_no_step() {
        assert_eq!(sizes_kib(&[20., 41., 40., 20., 22., 24., 27., 29.]), [None]);
        assert_eq!(sizes_kib(&[]), []);
    }
}
