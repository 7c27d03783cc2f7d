//! `clmembench report`.

use super::args::ReportArgs;
use crate::cli::console::{self, Outcome};
use crate::model::results;
use crate::present;
use anyhow::Result;
use rayon::prelude::*;

pub fn run(args: &ReportArgs) -> Result<Outcome> {
    let read: Vec<_> = results::find_files(&args.paths)?.par_iter().map(|file| results::read(file)).collect();
    let (mut runs, mut failed) = (Vec::new(), false);
    for result in read {
        match result {
            Ok(run) => runs.extend(run),
            Err(error) => {
                console::say_error(&error);
                failed = true;
            }
        }
    }
    // One bad file in a shared folder does not hold up the others.
    let page = present::write(&runs, &args.out, args.png)?;
    console::print(&format!("Report: {}", page.display()))?;
    Ok(Outcome::failed_if(failed))
}
