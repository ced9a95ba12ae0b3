//! `matrix`.

use super::say;
use super::site_flags::SiteFlags;
use super::trigger_flags::TriggerFlags;
use crate::github::runner;
use crate::plan::matrix::{self, MAX_OUTPUT_CHARS};
use crate::plan::{Decision, Planner, keep_first_images, pin_images, summary};
use crate::report::saved::SavedReport;
use crate::spec::{Plan, RerunKind, plan_file};
use crate::util::machine::variable;
use anyhow::{Context, Result, bail};

use std::path::{Path, PathBuf};

/// Decide what runs, and print it as a GitHub matrix
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  benchgrid matrix benchmark/sglang.yaml --input models=qwen --plan plan.json
  benchgrid matrix benchmark/sglang.yaml --event schedule --now 2026-05-18T20:10:00Z
  benchgrid matrix benchmark/fleet.yaml --changed-since origin/main
  benchgrid matrix benchmark/fleet.yaml --remote origin --preview
  benchgrid matrix benchmark/sglang.yaml --rerun report/report.json --plan rerun.json")]
pub struct Args {
    #[arg(required_unless_present = "rerun")]
    suite: Option<PathBuf>,
    /// Write the plan, which `run` and `report` read
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Print a list of matrices of up to 256 jobs each
    #[arg(long)]
    shard: bool,
    /// Keep rows to id, name, runner and timeout_minutes
    #[arg(long)]
    slim: bool,
    /// Add each job's environment to its row; GitHub drops an output that holds a secret's value
    #[arg(long)]
    with_env: bool,
    /// Put the plain jobs that `needs` orders in the step output `ordered`, and not in the matrix
    #[arg(long)]
    ordered: bool,
    /// Resolve each image's tag to a digest, by asking its registry
    #[arg(long)]
    pin_image: bool,
    /// Print what the next seven scheduled nights would run, and plan nothing
    #[arg(long, conflicts_with_all = ["rerun", "plan"])]
    preview: bool,
    /// Plan some cells of a reported run again, on the same image
    #[arg(long, value_name = "REPORT")]
    rerun: Option<PathBuf>,
    /// Which cells to run again
    #[arg(long, value_name = "WHICH", default_value = "suspects", requires = "rerun")]
    cells: RerunKind,
    /// The most cells to run again [default: the suite's rerun_budget or profile_budget, else all]
    #[arg(long, value_name = "N", requires = "rerun")]
    budget: Option<usize>,
    #[command(flatten)]
    trigger: TriggerFlags,
    #[command(flatten)]
    site: SiteFlags,
}

pub fn read_plan(path: &Path) -> Result<Plan> {
    let mut plan = plan_file::read(path)?;
    runner::update_attempt(&mut plan.run);
    Ok(plan)
}

fn decide(args: &Args, planner: &Planner, report: Option<SavedReport>) -> Result<Decision> {
    let Some(report) = report else {
        let mut trigger = args.trigger.trigger()?;
        trigger.past = args.site.past(planner.name(), &trigger.run)?;
        let mut decision = planner.decide(&trigger)?;
        if let Some(refusal) = decision.refusal {
            bail!(refusal);
        }
        if let Some(first) = trigger.past.and_then(|past| past.first_attempt) {
            decision.notices.extend(keep_first_images(&mut decision.plan, &first));
        }
        return Ok(decision);
    };
    let budget = args.budget.unwrap_or(planner.rerun_budget(args.cells));
    planner.decide_rerun(report.into_rerun(args.cells, budget))
}

pub fn run(args: &Args) -> Result<()> {
    let report = args.rerun.as_deref().map(SavedReport::read).transpose()?;
    let recorded = report.as_ref().and_then(|report| report.suite_file.as_ref()).map(PathBuf::from);
    let path = args.suite.clone().or(recorded).context("the report was made without a plan, so name its suite file")?;
    let planner = Planner::load(&path)?;
    planner.require_no_secret()?;
    if args.preview {
        let run = args.trigger.trigger()?.run;
        let past = args.site.past(planner.name(), &run)?.unwrap_or_default();
        return say::show(&planner.preview(run.time, past)?);
    }
    let mut decision = decide(args, &planner, report)?;
    if args.pin_image {
        for warning in pin_images(&mut decision.plan) {
            say::warning(&warning);
        }
    }
    let plan = &decision.plan;
    let options =
        matrix::Options { shard: args.shard, slim: args.slim, with_env: args.with_env, ordered: args.ordered };
    // The runner would take `##[` in a model's name for a command.
    let json = planner.matrix(plan, options)?.replace("##[", "#\\u0023[");
    let size = if json.len() > MAX_OUTPUT_CHARS { json.encode_utf16().count() } else { 0 };
    if size > MAX_OUTPUT_CHARS {
        let advice = if args.slim { "select less" } else { "pass --slim, or select less" };
        let problem = format!(
            "the matrix has {size} characters, and GitHub allows a job's outputs about {MAX_OUTPUT_CHARS}; {advice}"
        );
        if variable("GITHUB_OUTPUT").is_some() {
            bail!(problem);
        }
        say::warning(&problem);
    }
    if let Some(path) = &args.plan {
        plan_file::write(plan, path)?;
    }
    runner::set_outputs(&[(if args.shard { "shards" } else { "matrix" }, json.clone())])?;
    runner::set_outputs(&planner.step_outputs(&decision, options)?)?;
    if runner::is_in_actions() {
        runner::add_summary(&summary::step_summary(&decision), "the plan file")?;
    }
    say::at_most_ten(say::notice, &decision.notices, "the step summary");
    say::progress(&format!("{}: {} ({})", plan.suite, summary::size(plan), decision.reason));
    if let Some(estimate) = plan.estimate.as_ref().filter(|_| !plan.cells.is_empty()) {
        say::progress(&estimate.describe());
    }
    say::data(&(json + "\n"))
}
