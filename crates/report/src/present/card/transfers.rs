//! The card's line on transfers.

use super::weigh::{GAIN, Scales};
use crate::analysis::facts::{Contrast, Facts};
use crate::present::routes::{InPlace, Repaid, largest_gain};
use crate::present::words::{bound, times};
use base::text::sentence_case;
use base::units::figure;
use itertools::Itertools;
use model::case::Operation;
use model::route::{MAPPED, PINNED, SVM, USE_HOST_PTR};

pub struct TransferAdvice {
    pub text: String,
    pub advice: String,
    /// Host code that follows the advice.
    pub code: &'static str,
}

const PINNED_CODE: &str = "// Make the host's array once.\n\
    cl_mem pinned = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, size, NULL, &error);\n\
    float *data = clEnqueueMapBuffer(queue, pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size, 0, NULL, NULL, &error);\n\
    // Use it as any other, in every transfer.\n\
    clEnqueueWriteBuffer(queue, table, CL_TRUE, 0, size, data, 0, NULL, NULL);";
const MAP_CODE: &str = "float *data = clEnqueueMapBuffer(queue, table, CL_TRUE, CL_MAP_WRITE, 0, size, 0, NULL, NULL, &error);\n\
    // Make the data here, and then give it back to the kernels.\n\
    clEnqueueUnmapMemObject(queue, table, data, 0, NULL, NULL);";
const SVM_CODE: &str = "clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, data, size, 0, NULL, NULL);\n\
    // Make the data here, and then give it back to the kernels.\n\
    clEnqueueSVMUnmap(queue, data, 0, NULL, NULL);";
const PLAIN_CODE: &str = "clEnqueueWriteBuffer(queue, table, CL_TRUE, 0, size, data, 0, NULL, NULL);";

/// A copy that is repaid by this many reads is worth making for nearly any kernel.
const FEW_READS: u64 = 2;

pub fn advice(facts: &Facts) -> Option<TransferAdvice> {
    let routes = [
        (MAPPED, "create your buffers with that flag, and map them.", MAP_CODE),
        (USE_HOST_PTR, "create your buffers with that flag, over whole pages, and map them.", MAP_CODE),
        (SVM, "allocate with clSVMAlloc, and map that.", SVM_CODE),
    ];
    let mut shared = routes
        .into_iter()
        .filter_map(|(route, advice, code)| Some((InPlace::of(facts, route)?, advice, code)));
    let soon_repaid = |in_place: &InPlace| matches!(in_place.repaid, Repaid::From { reads: ..=FEW_READS });
    let sentence = |in_place: &InPlace| {
        sentence_case(&format!(
            "{} copies nothing, and {}.",
            in_place.cost.subject.path.words,
            in_place.clause()
        ))
    };
    if let Some((in_place, advice, code)) = shared.clone().find(|(in_place, ..)| !soon_repaid(in_place)) {
        let advice = match in_place.repaid {
            Repaid::From { .. } => format!("For fewer reads, {advice}"),
            _ => sentence_case(advice),
        };
        return Some(TransferAdvice { text: sentence(&in_place), advice, code });
    }
    let mut advice = pinning(facts)?;
    advice.text.extend(shared.next().map(|(in_place, ..)| format!(" {}", sentence(&in_place))));
    Some(advice)
}

fn pinning(facts: &Facts) -> Option<TransferAdvice> {
    let directions = [Operation::ToDevice, Operation::ToHost];
    let gains: Vec<Contrast> =
        directions.into_iter().filter_map(|each| largest_gain(facts, PINNED, each)).collect();
    let weighed = Scales::new(GAIN, &[&gains]).weigh(gains.clone());
    let direction = |gain: &Contrast| {
        if gain.subject.operation == Operation::ToDevice { "to the device" } else { "to the host" }
    };
    let mut shown = weighed.shown.iter().sorted_by_key(|gain| gain.subject.operation != Operation::ToDevice);
    let Some(lead) = shown.next() else {
        let first = gains.first()?;
        let rate =
            format!("Ordinary memory goes {} at {} GB/s", direction(first), figure(first.gb_per_s[1].median));
        return Some(match weighed.is_ruled_out() {
            true => TransferAdvice {
                text: format!("{rate}, and any gain from pinning it is under {}.", bound(weighed.bound)),
                advice: "Transfer from ordinary memory.".into(),
                code: PLAIN_CODE,
            },
            false => TransferAdvice {
                text: format!("{rate}. The times are too noisy to tell what pinning it gains."),
                advice: "To settle it, run `clmembench run transfer --rounds 50` on an idle machine.".into(),
                code: "",
            },
        });
    };
    let other = shown.next().map(|gain| format!(" and {} {}", times(gain.times()), direction(gain)));
    Some(TransferAdvice {
        text: format!(
            "Pinned memory is {} faster {} ({} at {} GB/s){}.",
            times(lead.times()),
            direction(lead),
            lead.subject.size,
            figure(lead.gb_per_s[0].median),
            other.unwrap_or_default()
        ),
        advice: "Map a CL_MEM_ALLOC_HOST_PTR buffer once, and use it as your host array.".into(),
        code: PINNED_CODE,
    })
}
