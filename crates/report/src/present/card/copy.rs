use super::reads::{self, RESTRICT_CODE, circumstances};
use super::small_launch::SmallLaunchGain;
use super::weigh::{GAIN, Scales};
use super::{Answer, Measured, Question, YesOrNo};
use crate::analysis::facts::{Contrast, Facts};
use crate::present::words::{bound, times};
use base::units::{Bytes, duration, whole};
use model::case::{Case, Operation, Pattern};
use model::path::READ_ONLY_COPY;

pub const QUESTION: Question = Question {
    id: "copy-helps",
    text: "Does a CL_MEM_READ_ONLY copy help?",
    experiment: "copy",
    measured: Measured::Speedup,
    answer,
};

const COPY_CODE: &str = "cl_mem copy = clCreateBuffer(\n    context, CL_MEM_READ_ONLY, size, NULL, &error);\n\
    clEnqueueCopyBuffer(\n    queue, table, copy, 0, 0, size, 0, NULL, NULL);";
const NO_COPY_CODE: &str = "// One buffer serves the writer and the readers.\n\
    cl_mem table = clCreateBuffer(\n    context, CL_MEM_READ_WRITE, size, NULL, &error);";

fn answer(facts: &Facts) -> Option<Answer> {
    let contrasts = reads::gains(facts, READ_ONLY_COPY);
    let gain = reads::weigh(Scales::new(GAIN, &[&contrasts]), contrasts.clone()).over_gaps();
    let mut answer = match gain.lead() {
        Some(lead) => {
            let repaid = gain
                .strongest()
                .find_map(|&contrast| Some((contrast.subject.size, reads_to_repay(facts, contrast)?)));
            let (advice, code) = match (reads::restrict_does_as_well(facts, lead), repaid) {
                (true, _) => (
                    "Add restrict to the pointer instead: it gains as much, with no copy.".into(),
                    RESTRICT_CODE,
                ),
                (_, Some((size, reads))) => (
                    format!(
                        "Copy it on the device: {size} is repaid once it has been read {} times over.",
                        whole(reads)
                    ),
                    COPY_CODE,
                ),
                (_, None) => ("Copy it on the device, if many launches read it.".into(), COPY_CODE),
            };
            Answer {
                headline: format!("Reads of a read-only copy are up to {} faster", times(lead.times())),
                text: format!(
                    "Reads of the copy are up to {} faster{}.",
                    times(lead.times()),
                    circumstances(&gain)
                ),
                advice,
                code,
                ..Answer::found(if gain.holds_in_most() { YesOrNo::Yes } else { YesOrNo::Depends }, lead)
            }
        }
        None => {
            let sizes =
                facts.cases().filter(|case| case.operation == Operation::DeviceCopy).map(|case| case.size);
            let cost = sizes.max().and_then(|size| {
                Some(format!(", and copying {size} takes {}", duration(copy_ns(facts, size)?)))
            });
            let no = Answer {
                headline: format!("A read-only copy gains under {} on the original", bound(gain.bound)),
                text: format!("Any gain is under {}{}.", bound(gain.bound), cost.unwrap_or_default()),
                advice: "Skip the copy.".into(),
                code: NO_COPY_CODE,
                marked: contrasts
                    .iter()
                    .copied()
                    .rfind(|contrast| contrast.subject.pattern == Pattern::Consecutive),
                ..Answer::default()
            };
            Answer::not_found(QUESTION.experiment, &gain, "a gain", no)?
        }
    };
    if let Some(gain) = SmallLaunchGain::of_path(facts, READ_ONLY_COPY) {
        answer.add_small_launch(&gain, "the copy", "");
    }
    Some(Answer { contrasts, ..answer })
}

fn copy_ns(facts: &Facts, size: Bytes) -> Option<f64> {
    let copy =
        Case { operation: Operation::DeviceCopy, ..Case::read(READ_ONLY_COPY, Pattern::Consecutive, size) };
    Some(facts.log(copy)?.access_ns()?.median)
}

/// How many times the table's size has to be read before the time saved adds up to that of the copy.
fn reads_to_repay(facts: &Facts, gain: Contrast) -> Option<f64> {
    let read_ns = gain.control.size.0 as f64 / facts.gb_per_s(gain.control)?.median;
    Some((copy_ns(facts, gain.control.size)? / (read_ns * (1.0 - 1.0 / gain.times()))).ceil())
}
