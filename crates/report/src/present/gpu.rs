//! What a results file shows of a GPU's conflicts.

use super::card::YesOrNo;
use super::details::banks;
use super::fleet::Fleet;
use super::launches::group_start_ns;
use crate::analysis::{channels, lines, names};
use base::units::Bytes;
use model::case::{Case, Pattern};
use model::gpu::{Banks, Basis, Gpu, GroupStart, OneAddress, Sharing};
use model::results::Run;

/// `None` if the run measured nothing.
pub fn measured_in(run: &Run) -> Option<Gpu> {
    let fleet = Fleet::new(std::slice::from_ref(run));
    let member = fleet.members.first().filter(|member| !member.evidence.is_empty())?;
    let facts = member.facts();
    let header = &run.header;
    let measured = header.measured.unwrap_or_default();
    let mut strided = facts.cases().filter(|case| matches!(case.pattern, Pattern::GroupStride(_)));
    let one_address_conflicts = member
        .card
        .questions()
        .any(|(question, answer)| question.experiment == "same-address" && answer.verdict == YesOrNo::Yes);
    let banks = banks::count(&facts).map(Banks::plain);
    let is_plain_read = |case: &Case| case.pattern == Pattern::Stride(1) && facts.is_in_dram(*case);
    let gb_per_s = facts.cases().filter(is_plain_read).find_map(|case| facts.gb_per_s(case));
    let group_start = group_start_ns(&facts).zip(gb_per_s);
    let wave_lanes = measured.wave_in_use(&header.device, &header.traits).max(1);
    // Other work on a GPU makes it seem to have more units, so more are believed only where the driver states one.
    let units = measured.units_in_use(&header.device);
    let stated_units = header.device.compute_units;
    let compute_units = if stated_units > 1 { units.min(stated_units) } else { units };
    Some(Gpu {
        line: lines::length(&facts),
        banks,
        channels: strided.find_map(|case| channels::fit(&facts, case)),
        one_address: if one_address_conflicts { OneAddress::Always } else { OneAddress::ThroughVolatile },
        sharing: if banks.is_none() && header.device.local_is_global {
            Sharing::Cache
        } else {
            Sharing::Local
        },
        compute_units,
        group_start: group_start.map(|(ns, rate)| GroupStart { ns, worth: Bytes((ns * rate.median) as u64) }),
        ..Gpu::with_wave(&names::known_name(&header.device), Basis::ResultsFile, wave_lanes)
    })
}
