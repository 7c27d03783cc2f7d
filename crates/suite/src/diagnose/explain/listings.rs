//! Makes listings of the timed kernels' code, whoever has compiled it.

use super::code::Code;
use base::text;
use itertools::Itertools;
use model::case::Case;
use model::results::explanation::{Explanation, Listing, gather};
use rayon::prelude::*;
use std::collections::HashMap;
use std::hash::Hash;

pub(super) const FROM_DRIVER: &str = "from the driver's program binary";

/// With more programs at once, a run that goes on meanwhile would wait for its cores.
const MOST_TOOLS: usize = 6;

pub type Binary = (Case, Vec<u8>);

/// A binary that is text ends at its first NUL.
pub(super) fn as_text(binary: &[u8]) -> String {
    String::from_utf8_lossy(binary.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

pub(super) fn no_kernel(name: &str) -> String {
    format!("the code has no kernel {name}")
}

/// What `work` makes of each case's input. Equal inputs are worked on once, the rest in parallel.
pub(super) fn each_distinct<I: Eq + Hash + Sync, T: Clone + Send>(
    inputs: &[(Case, I)],
    work: impl Fn(&I) -> T + Sync,
) -> Vec<(Case, T)> {
    let distinct = inputs.iter().map(|(_, input)| input).unique().collect_vec();
    // The work waits for other programs. In the shared pool, a run's checksums would queue behind it.
    let threads = rayon::current_num_threads().min(MOST_TOOLS);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().expect("threads can be started");
    let outputs: HashMap<_, _> =
        pool.install(|| distinct.par_iter().with_max_len(1).map(|&input| (input, work(input))).collect());
    inputs.iter().map(|(case, input)| (*case, outputs[input].clone())).collect()
}

/// Adds a listing of the cases that have code, and a remark on those that have none.
pub(super) fn add_listing(
    explanation: &mut Explanation,
    name: &str,
    origin: &str,
    codes: Vec<(Case, Result<Code, String>)>,
) {
    let (kernels, omitted): (Vec<_>, Vec<_>) = codes
        .into_iter()
        .map(|(case, code)| code.map(|code| code.describe(&case)).map_err(|reason| (case, reason)))
        .partition_result();
    if !kernels.is_empty() {
        explanation.listings.push(Listing { name: name.into(), origin: origin.into(), kernels });
    }
    explanation.remarks.extend(omissions(name, omitted));
}

/// One remark for each reason why cases are missing from the listing `name`.
pub(super) fn omissions(name: &str, omitted: impl IntoIterator<Item = (Case, String)>) -> Vec<String> {
    let remark = |(reason, cases): (String, Vec<Case>)| {
        let paths = cases.iter().map(|case| case.path.name).unique().collect_vec();
        let reason = text::without_folders(reason.trim_end_matches('.'));
        format!("{name} lacks {} of {}: {reason}.", text::count(cases.len(), "kernel"), text::list(&paths))
    };
    gather(omitted.into_iter().map(|(case, reason)| (reason, case))).into_iter().map(remark).collect()
}
