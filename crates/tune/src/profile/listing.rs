//! Lists the accesses as the user is to see them, with their problems and in the order of their cost.

use super::costs::Costs;
use super::counting::Row;
use super::subject::Subject;
use super::tracing::{Footprint, Trace};
use base::units::Bytes;
use itertools::{Itertools, chain};
use model::profile::*;
use source::syntax::AccessSite;
use std::collections::{BTreeSet, HashMap, HashSet};

/// A problem is named only if its accesses are this share of the kernel's transactions.
const LEAST_SHARE: f64 = 0.02;

/// Gives an access for each row, in their order, and then those that have no counts.
pub fn accesses(subject: &Subject, trace: &Trace, rows: &[Row]) -> Vec<ProfiledAccess> {
    let uncounted = |site: &AccessSite, activity| ProfiledAccess {
        whereabouts: subject.whereabouts(site.node, 0),
        variable: subject.name_in_source(site, 0),
        space: site.space.unwrap_or(Space::Private),
        operations: site.operations,
        activity,
        diagnosis: None,
        line_speedup: None,
    };
    let counted = rows.iter().map(|row| {
        let site = &subject.sites[row.site];
        let image = subject.launch.inputs.iter().find(|input| input.name() == row.variable);
        let texel =
            image.and_then(|input| Some(input.bytes().0 / input.image()?.size.iter().product::<u64>()));
        let counts = Counts { size: texel.map_or(row.counts.size, Bytes), ..row.counts.clone() };
        ProfiledAccess {
            whereabouts: subject.whereabouts(site.node, row.caller),
            variable: row.variable.clone(),
            space: row.space,
            ..uncounted(site, Activity::Counted(counts.into()))
        }
    });
    let idle = subject.sites.iter().zip(&trace.sizes).filter(|&(_, &size)| size == 0);
    let idle = idle.map(|(site, _)| uncounted(site, Activity::NeverRan));
    let in_registers = subject.in_registers.iter().map(|site| uncounted(site, Activity::InRegisters));
    chain!(counted, idle, in_registers).collect()
}

pub fn not_covered(
    subject: &Subject,
    trace: &Trace,
    rows: &[Row],
    strays: &BTreeSet<usize>,
) -> Vec<(Whereabouts, Unfollowed)> {
    let counted: HashSet<_> = rows.iter().map(|row| row.site).collect();
    let missed = subject.sites.iter().enumerate().filter_map(|(at, site)| match strays.contains(&at) {
        true => Some((site.node, Unfollowed::OutOfBounds)),
        false => {
            (trace.sizes[at] > 0 && !counted.contains(&at)).then_some((site.node, Unfollowed::OutsideSample))
        }
    });
    let all = chain(subject.unfollowed.iter().copied(), missed);
    all.map(|(node, why)| (subject.whereabouts(node, 0), why)).collect()
}

/// Each problem of a variable with its rows, the heaviest first.
pub fn suspects(accesses: &[ProfiledAccess], problems: &[Option<Problem>]) -> Vec<(Problem, Vec<usize>)> {
    let weight = |rows: &[usize]| rows.iter().map(|&row| accesses[row].transactions()).sum::<f64>();
    let all = weight(&Vec::from_iter(0..accesses.len()));
    let named = problems
        .iter()
        .enumerate()
        .filter_map(|(row, problem)| Some((((*problem)?, &accesses[row].variable), row)));
    let suspects = named.into_group_map().into_iter().map(|((problem, _), rows)| (problem, rows));
    let suspects = suspects.filter(|(_, rows)| weight(rows) >= LEAST_SHARE * all);
    suspects.sorted_by(|a, b| weight(&b.1).total_cmp(&weight(&a.1)).then(a.1.cmp(&b.1))).collect()
}

pub fn traffic(
    subject: &Subject,
    footprints: &HashMap<usize, Footprint>,
    is_counted: bool,
    accesses: &[ProfiledAccess],
) -> Traffic {
    let requested = |access: &ProfiledAccess| {
        let bytes = access.counts().map_or(0.0, |counts| counts.totals.lanes * counts.size.0 as f64);
        bytes.round() as u64 * access.operations.len() as u64
    };
    // Which texels a filter takes is not known, so an image counts as touched as far as its requests could go.
    let images = subject.launch.inputs.iter().filter(|input| input.image().is_some()).map(|input| {
        let own = accesses.iter().filter(|access| access.variable == input.name());
        own.map(requested).sum::<u64>().min(input.bytes().0)
    });
    let images: u64 = images.sum();
    let off_chip = accesses
        .iter()
        .filter(|access| matches!(access.space, Space::Global | Space::Constant | Space::Image));
    Traffic {
        requested: Bytes(off_chip.map(requested).sum()),
        touched: Bytes(images + footprints.values().map(|each| each.touched.0).sum::<u64>()),
        moved: Bytes(images + footprints.values().map(|each| each.moved.0).sum::<u64>()),
        is_counted,
    }
}

/// Puts the costs on the accesses, and sorts both. Times order them only if they are from the GPU that is counted for.
pub fn diagnoses(
    subject: &Subject,
    rows: &[Row],
    accesses: &mut [ProfiledAccess],
    suspects: &[(Problem, Vec<usize>)],
    costs: &Costs,
    goes_by_time: bool,
) -> Vec<Diagnosis> {
    // What could not be timed may cost anything, so it comes before what is shown to cost nothing.
    let gain = |cost: &Result<Cost, Untimed>| match cost {
        _ if !goes_by_time => 0.0,
        Ok(cost) => cost.largest(),
        Err(_) => LEAST_GAIN,
    };
    let ranked = suspects.iter().zip(&costs.each).sorted_by(|a, b| gain(b.1).total_cmp(&gain(a.1)));
    let mut diagnoses = Vec::new();
    for ((problem, own), cost) in ranked {
        for &row in own {
            accesses[row].diagnosis = Some(diagnoses.len());
            accesses[row].line_speedup = costs.lines.get(&row).copied();
        }
        diagnoses.push(Diagnosis {
            problem: *problem,
            variable: accesses[own[0]].variable.clone(),
            is_volatile: own.iter().any(|&row| subject.sites[rows[row].site].is_volatile),
            is_serial_table: rows[own[0]].is_serial_table,
            cost: cost.clone(),
        });
    }
    accesses.sort_by_key(|access| {
        (access.diagnosis.unwrap_or(usize::MAX), -access.transactions() as i64, access.whereabouts.place)
    });
    diagnoses
}
