//! `run` and `build`.

use super::site_flags::SiteFlags;
use super::trigger_flags::TriggerFlags;
use super::{Ending, matrix, report, say};
use crate::launch::{self, Interrupt, Launcher, Progress};
use crate::plan::{self, Input, Job, Plan, inputs, summary};
use crate::series::metric;
use crate::suite::{self, Suite};
use crate::text::format::{figure, list};
use crate::{files, text};
use anyhow::{Result, bail};
use std::cell::Cell;
use std::path::{Path, PathBuf};

/// Run one job of a plan, or a suite on this machine
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  benchgrid run benchmark/omni.yaml --input models=all --dry-run
  benchgrid run benchmark/sglang.yaml --filter qwen --input param_lists=1024,1024,8,0.8 --resume
  benchgrid run --plan plan.json --job deepseek-r1-fp8-tp8-1024-1024-4-0.8 --out results")]
pub struct Args {
    #[arg(required_unless_present = "plan", conflicts_with = "plan")]
    suite: Option<PathBuf>,
    /// A plan from `matrix`
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// The job to run [default: all of the plan's, one after another]
    #[arg(long, value_name = "ID", requires = "plan")]
    job: Option<String>,
    /// Only models with this tag or family; repeatable
    #[arg(long = "tag", value_name = "TAG", conflicts_with = "plan")]
    tags: Vec<String>,
    /// Only cells whose id or name holds this text; repeatable
    #[arg(long = "filter", value_name = "TEXT", conflicts_with = "plan")]
    filters: Vec<String>,
    /// Skip the cells that already passed in the output folder
    #[arg(long)]
    resume: bool,
    /// Print the commands, and run nothing
    #[arg(long)]
    dry_run: bool,
    /// Run the commands on this machine, even if the suite has an image
    #[arg(long)]
    no_container: bool,
    /// Gets a folder for each cell, with its result and logs
    #[arg(long, value_name = "DIR", default_value = "benchgrid-results")]
    out: PathBuf,
    #[command(flatten)]
    trigger: TriggerFlags,
    #[command(flatten)]
    site: SiteFlags,
}

/// Build and push the image of a branch's plan
#[derive(clap::Args)]
#[command(after_help = "Example:\n  benchgrid build --plan plan.json")]
pub struct Build {
    #[arg(long, value_name = "FILE")]
    plan: PathBuf,
    /// Print the commands, and run nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn build(args: &Build) -> Result<()> {
    let plan = matrix::read_plan(&args.plan)?;
    let commands = launch::image::build_commands(&plan);
    if commands.is_empty() {
        say::progress("this plan builds no image");
        return Ok(());
    }
    let job = Job {
        id: "build".into(),
        name: String::new(),
        runner: Default::default(),
        timeout_minutes: f64::MAX,
        cells: Vec::new(),
        commands,
        env: Default::default(),
    };
    let launcher = Launcher::new(&plan, Path::new("."), false)?;
    if args.dry_run {
        return say::show(&launcher.dry_run(&job)?);
    }
    anyhow::ensure!(execute(&launcher, &[&job], false)?, "the image was not built and pushed");
    Ok(())
}

pub fn run(args: &Args) -> Result<Ending> {
    let mut plan = match (&args.plan, &args.suite) {
        (Some(path), _) => matrix::read_plan(path)?,
        (None, path) => plan_locally(&suite::load(path.as_deref().unwrap_or(Path::new("")))?, args)?,
    };
    plan.run.attempt = args.trigger.run.attempt.unwrap_or(plan.run.attempt);
    if args.no_container {
        plan.image.reference = None;
    }
    let jobs = args.job.as_ref().map_or(Ok(plan.jobs.iter().collect()), |id| plan.job(id).map(|job| vec![job]))?;
    let launcher = Launcher::new(&plan, &args.out, !args.no_container)?;
    // A mistake in the last job's command should not be found hours into the run.
    let commands = jobs.iter().map(|job| launcher.dry_run(job)).collect::<Result<Vec<_>>>()?;
    if args.dry_run || jobs.is_empty() {
        return say::show(&commands.join("\n")).map(|()| Ending::Done);
    }
    let reports = args.suite.is_some() && !plan.cells.is_empty();
    let plan_file = args.out.join("plan.json");
    if reports {
        files::write_json(&plan_file, &plan)?;
    }
    let has_passed = execute(&launcher, &jobs, args.resume)?;
    if reports {
        let out = args.out.join("report");
        let flags = report::Args {
            results: vec![args.out.clone()],
            plan: Some(plan_file),
            site: args.site.clone(),
            out,
            ..Default::default()
        };
        report::run(&flags)?;
        say::show(&files::read_text(&flags.out.join(report::SUMMARY_FILE), crate::limits::DATA_BYTES)?)?;
    }
    Ok(Ending::unless(!has_passed))
}

fn plan_locally(suite: &Suite, args: &Args) -> Result<Plan> {
    let mut trigger = args.trigger.trigger()?;
    trigger.run.commit = trigger.run.commit.or_else(launch::current_commit);
    let chosen = inputs::read(suite, &trigger.inputs)?;
    if chosen.ticked.is_empty() && chosen.models.is_none() && !(args.tags.is_empty() && args.filters.is_empty()) {
        trigger.inputs.push(Input { name: inputs::MODELS.into(), value: "all".into(), is_explicit: true });
    }
    let earlier = matrix::read_plan(&args.out.join("plan.json"))
        .ok()
        .filter(|earlier| args.resume && earlier.suite == suite.name);
    trigger.run = earlier.map_or(trigger.run, |earlier| crate::series::RunInfo {
        attempt: earlier.run.attempt.saturating_add(1),
        ..earlier.run
    });
    let plan::Decision { mut plan, reason, notices, .. } = plan::decide(suite, &trigger)?;
    notices.iter().for_each(|notice| say::notice(notice));
    narrow(&mut plan, "--tag", &args.tags, |tag, variant, _| suite.tagged(tag).contains(variant))?;
    narrow(&mut plan, "--filter", &args.filters, |text, _, names| names.to_lowercase().contains(&text.to_lowercase()))?;
    let hint = if plan.jobs.is_empty() { "; choose with --input models=all, --tag or --filter" } else { "" };
    say::progress(&format!("{}: {} ({reason}){hint}", plan.suite, summary::size(&plan)));
    Ok(plan)
}

/// Keeps what any term matches. `matches` gets a term, a variant's or plain job's id, and the names of the cell or job.
fn narrow(plan: &mut Plan, flag: &str, terms: &[String], matches: impl Fn(&str, &str, &str) -> bool) -> Result<()> {
    let of_cell = |term: &str, cell: &plan::Cell| {
        matches(term, &cell.series().variant_id(), &format!("{}\n{}", cell.id, cell.title()))
    };
    let of_job =
        |term: &str, job: &Job| job.cells.is_empty() && matches(term, &job.id, &format!("{}\n{}", job.id, job.name));
    if let Some(term) = terms.iter().find(|term| {
        !plan.cells.iter().any(|cell| of_cell(term, cell)) && !plan.jobs.iter().any(|job| of_job(term, job))
    }) {
        bail!(
            "{flag} {} matches nothing; the selected jobs are {}",
            text::join_words([term]),
            list(plan.jobs.iter().map(|job| &job.id), 5)
        );
    }
    if !terms.is_empty() {
        plan.jobs.retain(|job| !job.cells.is_empty() || terms.iter().any(|term| of_job(term, job)));
        plan.retain_cells(|cell| terms.iter().any(|term| of_cell(term, cell)));
    }
    Ok(())
}

/// Returns whether everything passed.
fn execute(launcher: &Launcher, jobs: &[&Job], resume: bool) -> Result<bool> {
    let interrupt = Interrupt::watch()?;
    let (done, total) = (Cell::new(0), jobs.iter().map(|job| job.cells.len()).sum::<usize>());
    let count_off =
        |message: String| say::progress(&format!("[{}/{total}] {message}", done.replace(done.get() + 1) + 1));
    let progress = |progress: Progress| match progress {
        Progress::Step(id, message) => say::progress(&format!("{id}: {message}")),
        Progress::Finished(assessed) => {
            let cell = &assessed.outcome;
            let lead = cell.metrics.iter().min_by_key(|(name, _)| metric::rank(name));
            let detail =
                cell.reason.clone().or(lead.map(|(name, value)| format!("{} {}", metric::label(name), figure(*value))));
            count_off(format!("{} {}: {}", cell.id, cell.status.name(), detail.unwrap_or_default()));
            assessed
                .details
                .log_tail
                .iter()
                .flat_map(|tail| tail.lines())
                .for_each(|line| say::progress(&format!("  | {line}")));
        }
    };
    let mut all_passed = true;
    for job in jobs {
        let (skipped, cells): (Vec<_>, Vec<_>) =
            launcher.cells_of(job).into_iter().partition(|cell| resume && launch::has_passed(launcher, cell));
        skipped.iter().for_each(|cell| count_off(format!("{} skipped: it has passed", cell.id)));
        if interrupt.has_come() {
            return Ok(false);
        }
        if !cells.is_empty() || job.cells.is_empty() {
            all_passed &= launch::run_job(launcher, job, &cells, &interrupt, &progress)?;
        }
    }
    Ok(all_passed)
}
