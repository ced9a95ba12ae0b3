//! `run` and `build`.

use super::site_flags::SiteFlags;
use super::trigger_flags::TriggerFlags;
use super::{Ending, matrix, report, say};
use crate::launch::{self, Interrupt, Launcher, Progress};
use crate::plan::{self, Job, Narrowing, Plan, summary};
use crate::report::{Against, Extras, Request, Source};
use crate::series::{Rule, metric};
use crate::suite::{self, Suite};
use crate::text::format::figure;
use anyhow::Result;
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
        plan.set_image(None);
    }
    let jobs = args.job.as_ref().map_or(Ok(plan.jobs.iter().collect()), |id| plan.job(id).map(|job| vec![job]))?;
    let launcher = Launcher::new(&plan, &args.out, !args.no_container)?;
    // A mistake in the last job's command should not be found hours into the run.
    let commands = jobs.iter().map(|job| launcher.dry_run(job)).collect::<Result<Vec<_>>>()?;
    if args.dry_run || jobs.is_empty() {
        return say::show(&commands.join("\n")).map(|()| Ending::Done);
    }
    let reports = args.suite.is_some() && !plan.cells.is_empty();

    if reports {
        plan::file::write(&plan, &args.out.join(launch::PLAN_FILE))?;
    }
    let has_passed = execute(&launcher, &jobs, args.resume)?;
    if reports {
        report_on(&plan, args)?;
    }
    Ok(Ending::unless(!has_passed))
}

fn report_on(plan: &Plan, args: &Args) -> Result<()> {
    let (out, site) = (args.out.join("report"), args.site.optional()?);
    let mut finished = crate::report::make(&Request {
        results: std::slice::from_ref(&args.out),
        source: Source::Plan { plan, reruns: &[] },
        against: site.as_ref().map_or(Against::Nothing, Against::Site),
        rule: Rule::Adaptive,
    })?;
    finished.dashboard_url = args.site.page_url(&out);
    let summary = crate::report::write(&finished, &out, Extras::default())?;
    report::announce(&finished, &summary)?;
    report::say_headline(&finished, &out);
    say::show(&summary)
}

fn plan_locally(suite: &Suite, args: &Args) -> Result<Plan> {
    let mut trigger = args.trigger.trigger()?;
    trigger.narrowing = Narrowing { tags: args.tags.clone(), filters: args.filters.clone() };
    trigger.run.commit = trigger.run.commit.or_else(launch::current_commit);
    if trigger.git_ref.is_none() {
        trigger.checkout = launch::current_branch();
    }
    if args.resume {
        trigger.run = launch::resumed(&args.out, &suite.name, trigger.run);
    }
    let plan::Decision { plan, reason, notices, .. } = plan::decide(suite, &trigger)?;
    for notice in &notices {
        say::notice(notice);
    }
    let hint = if plan.jobs.is_empty() { "; choose with --input models=all, --tag or --filter" } else { "" };
    say::progress(&format!("{}: {} ({reason}){hint}", plan.suite, summary::size(&plan)));
    Ok(plan)
}

/// Returns whether everything passed.
fn execute(launcher: &Launcher, jobs: &[&Job], resume: bool) -> Result<bool> {
    let interrupt = Interrupt::watch()?;
    let (done, total) = (
        Cell::new(0),
        jobs.iter().flat_map(|job| launcher.cells_of(job)).map(|cell| cell.settings.repeats).sum::<u32>(),
    );
    let count_off =
        |message: String| say::progress(&format!("[{}/{total}] {message}", done.replace(done.get() + 1) + 1));
    let progress = |progress: Progress| match progress {
        Progress::Step(id, message) => say::progress(&format!("{id}: {message}")),
        Progress::Finished(id, taken) => {
            let sample = &taken.sample;
            let lead = metric::headline(&sample.metrics)
                .map(|(name, value)| format!("{} {}", metric::label(name), figure(value)));
            count_off(format!("{id} {}: {}", sample.status.name(), sample.reason.clone().or(lead).unwrap_or_default()));
            for line in taken.details.log_tail.iter().flat_map(|tail| tail.lines()) {
                say::progress(&format!("  | {line}"));
            }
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
