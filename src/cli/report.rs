//! `clmembench report`.

use crate::cli::console::{self, Outcome};
use anyhow::Result;
use model::results;
use rayon::prelude::*;
use report::present;
use std::path::PathBuf;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Results files, or folders to search for them
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    /// The folder to write the report in
    #[arg(long, value_name = "DIR", default_value = "report")]
    pub out: PathBuf,
    /// Also write each chart as a PNG
    #[arg(long)]
    pub png: bool,
}

pub fn run(args: &Args) -> Result<Outcome> {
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
