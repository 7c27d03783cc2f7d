//! What a results file shows of a GPU's conflicts.

use super::card::YesOrNo;
use super::details::banks;
use super::fleet::Fleet;
use crate::analysis::{channels, names};
use model::case::Pattern;
use model::gpu::{Basis, Gpu, OneAddress, USUAL_BANKS};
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
    Some(Gpu {
        name: names::known_name(&header.device),
        basis: Basis::ResultsFile,
        wave_lanes: measured.wave_in_use(&header.device, &header.traits).max(1),
        banks: banks::count(&facts).unwrap_or(USUAL_BANKS),
        channels: strided.find_map(|case| channels::fit(&facts, case)),
        one_address: if one_address_conflicts { OneAddress::Always } else { OneAddress::ThroughVolatile },
        compute_units: measured.units_in_use(&header.device),
    })
}
