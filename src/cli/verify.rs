//! `clmembench verify`.

use super::console::{self, Outcome};
use anyhow::{Context, Result};
use base::platform;
use base::text::wrap;
use itertools::Itertools;
use model::results;
use report::present::contribution;
use std::fs;
use std::path::{Path, PathBuf};
use suite::catalog;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Results files, or folders to search for them
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let mut failed = false;
    for file in results::find_files(&args.paths)? {
        let obstacles = obstacles(&file).unwrap_or_else(|error| vec![format!("{error:#}")]);
        failed |= !obstacles.is_empty();
        console::print(&match obstacles.iter().map(|obstacle| wrap("- ", obstacle)).join("\n") {
            none if none.is_empty() => {
                format!("{} is fit to publish. CONTRIBUTING.md says where to send it.", file.display())
            }
            list => format!("{} is not fit to publish:\n{list}", file.display()),
        })?;
    }
    Ok(Outcome::failed_if(failed))
}

fn obstacles(file: &Path) -> Result<Vec<String>> {
    let run = results::read(file)?.context("It holds no results.")?;
    let bytes = fs::read(file)?;
    Ok(contribution::obstacles(
        &run,
        &encoding_rs::UTF_8.decode(&bytes).0,
        &experiment_names(),
        &platform::host_name(),
    ))
}

pub fn experiment_names() -> Vec<&'static str> {
    catalog::EXPERIMENTS.iter().map(|experiment| experiment.name).collect()
}
