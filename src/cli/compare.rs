//! `clmembench compare`.

use crate::cli::console::{self, Outcome};
use anyhow::{Result, bail};
use base::Usage;
use model::results::{self, Run};
use report::present::compare::RunComparison;
use report::present::comparison as show;
use report::present::fleet::{Fleet, Member};
use std::path::{Path, PathBuf};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A results file, or the folder of one device
    pub old: PathBuf,
    /// The same, to hold against it
    pub new: PathBuf,
    /// Exit with 1 if a case got slower, was lost, or is too noisy to judge
    #[arg(long)]
    pub fail_on_slower: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let (old, new) = (read(&args.old)?, read(&args.new)?);
    let (old, new) = (Fleet::new(&old), Fleet::new(&new));
    let comparison = RunComparison::new(only_device(&old, &args.old)?, only_device(&new, &args.new)?);
    if args.json {
        console::print_json(&show::json(&comparison))?;
    } else {
        console::print(&show::text(&comparison))?;
    }
    match comparison.regression().filter(|_| args.fail_on_slower) {
        Some(reason) => bail!("--fail-on-slower: {reason}"),
        None => Ok(Outcome::Done),
    }
}

fn read(path: &Path) -> Result<Vec<Run>> {
    results::find_files(&[path.into()])?.iter().filter_map(|file| results::read(file).transpose()).collect()
}

fn only_device<'a>(fleet: &'a Fleet<'a>, path: &Path) -> Result<&'a Member<'a>> {
    match &fleet.members[..] {
        [] => bail!("{} holds no results. Name the file of a run that measured something", path.display()),
        [one] => Ok(one),
        several => {
            let newest = |member: &Member| {
                format!("\n  {}  ({})", member.runs[member.runs.len() - 1].file.display(), member.label)
            };
            bail!(Usage(format!(
                "{} holds runs of several devices or drivers. Name one file, such as:{}",
                path.display(),
                several.iter().map(newest).collect::<String>()
            )))
        }
    }
}
