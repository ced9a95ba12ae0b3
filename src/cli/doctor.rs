//! `doctor`.

use super::ending::Ending;
use super::say;
use crate::github::runner;
use crate::launch::Launcher;
use crate::launch::doctor::{self, Readiness};
use crate::plan::{Narrowing, Planner, Trigger};
use crate::spec::events::{self, Input};
use crate::util::clock;
use crate::util::text::format::count;
use anyhow::Result;
use std::path::PathBuf;

/// Tell whether this machine can run a suite, and how to mend what it lacks
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  benchgrid doctor benchmark/sglang.yaml\n  benchgrid doctor benchmark/sglang.yaml --tag qwen"
)]
pub struct Args {
    suite: PathBuf,
    /// Only models with this tag or family; repeatable
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// Only the cells that this selector names, or whose id or name holds it; repeatable
    #[arg(long = "filter", value_name = "SELECTOR")]
    filters: Vec<String>,
    /// Look for the programs on this machine, even if the suite has an image
    #[arg(long)]
    no_container: bool,
    /// Where the results would go
    #[arg(long, value_name = "DIR", default_value = "benchgrid-results")]
    out: PathBuf,
}

pub fn run(args: &Args) -> Result<Ending> {
    let planner = Planner::load(&args.suite)?;
    let given = runner::Given { id: None, attempt: None, commit: crate::util::machine::current_commit() };
    let trigger = Trigger {
        event: events::MANUAL.into(),
        inputs: vec![Input::models("all")],
        narrowing: Narrowing { tags: args.tags.clone(), filters: args.filters.clone() },
        run: runner::run_info(given, clock::now()?),
        ..Default::default()
    };
    let plan = planner.decide(&trigger)?.plan;
    let launcher = Launcher::new(&plan, &args.out, !args.no_container)?;

    let checks = doctor::examine(&launcher);
    let mut text = String::new();
    for check in &checks {
        let state = match check.state {
            Readiness::Ok => "ok",
            Readiness::Doubtful => "warning",
            Readiness::Lacking => "FAILED",
        };
        text += &format!("{state:8}{:8}{}\n", check.topic, check.found);
        if let Some(mend) = &check.mend {
            text += &format!("{:16}fix: {mend}\n", "");
        }
    }
    let problems = checks.iter().filter(|check| check.state == Readiness::Lacking).count();
    text += &match problems {
        0 => format!("\nThis machine can run {}.\n", plan.suite),
        _ => format!("\nThis machine cannot run {}: {}.\n", plan.suite, count(problems, "problem")),
    };
    say::show(&text)?;
    Ok(Ending::unless(problems > 0))
}
