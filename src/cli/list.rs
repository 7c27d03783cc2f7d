//! `clmembench list`.

use crate::cli::console::{self, Outcome};
use anyhow::Result;
use base::text;
use model::path::PATHS;
use model::route::ROUTES;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use suite::catalog::{EXPERIMENTS, Experiment};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub fn run(args: &Args) -> Result<Outcome> {
    if args.json {
        let paths = PATHS
            .iter()
            .map(|path| json!({"name": path.name, "declaration": path.declaration, "buffer": path.buffer}));
        let experiments: Vec<Value> = EXPERIMENTS.iter().copied().map(describe).collect();
        let paths: Vec<Value> = paths.collect();
        let routes = ROUTES.map(|route| json!({"name": route.name, "calls": route.buffer}));
        console::print_json(&json!({"experiments": experiments, "paths": paths, "routes": routes}))?;
        return Ok(Outcome::Done);
    }
    let mut lines = vec!["Experiments, with the values of their axes in a full run:".to_owned()];
    for experiment in EXPERIMENTS {
        lines.push(format!("\n{:14}{}", experiment.name, experiment.question));
        for sweep in experiment.sweeps {
            let values: Vec<_> = sweep.defaults(false).iter().map(|value| value.replace(' ', "")).collect();
            lines.push(text::wrap(&format!("  {:14}", sweep.axis.name()), &values.join(", ")));
        }
    }
    lines.push("\nAxes, for --set AXIS=VALUE,VALUE:".into());
    let sweeps = EXPERIMENTS.iter().flat_map(|experiment| experiment.sweeps);
    let axes: BTreeMap<_, _> = sweeps.map(|sweep| (sweep.axis.name(), sweep.axis.about())).collect();
    lines.extend(axes.iter().map(|(name, about)| text::wrap(&format!("  {name:14}"), about)));
    lines.push("\nPaths:".into());
    for path in PATHS {
        lines.push(format!("  {:18}{}", path.name, path.declaration));
        lines.push(text::wrap(&" ".repeat(20), &format!("buffer: {}", path.buffer)));
    }
    lines.push("\nRoutes, for transfer:".into());
    lines.extend(ROUTES.map(|route| text::wrap(&format!("  {:18}", route.name), route.buffer)));
    console::print(&lines.join("\n"))?;
    Ok(Outcome::Done)
}

fn describe(experiment: &Experiment) -> Value {
    let axes = experiment.sweeps.iter().map(|sweep| {
        json!({"name": sweep.axis.name(), "about": sweep.axis.about(), "values": sweep.defaults(false), "quick_values": sweep.defaults(true)})
    });
    json!({"name": experiment.name, "question": experiment.question, "axes": axes.collect::<Vec<_>>()})
}
