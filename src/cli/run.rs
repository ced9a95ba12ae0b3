//! `run` and `build`.

use super::ending::Ending;
use super::progress::Display;
use super::site_flags::SiteFlags;
use super::trigger_flags::TriggerFlags;
use super::{matrix, report, say};
use crate::experiment::{confirm, jobs};
use crate::launch::{self, Engine, Launcher, Progress, Supervisor, Watch};
use crate::plan::{self, Branch, Narrowing, Planner, summary};
use crate::report::{Against, Extras, Report, Request, Source};
use crate::series::{FailOn, Rule};
use crate::spec::{ImageBuild, Job, Plan, plan_file};
use crate::util::text;
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};

const REPORT_FOLDER: &str = "report";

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
    /// Only the cells that this selector names, or whose id or name holds it; repeatable
    #[arg(long = "filter", value_name = "SELECTOR", conflicts_with = "plan")]
    filters: Vec<String>,
    /// Skip the cells that already passed in the output folder
    #[arg(long)]
    resume: bool,
    /// Take one more sample of each cell, unmeasured, with the server's profiler on
    #[arg(long)]
    profile: bool,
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

/// Build and push the images of a branch's plan
#[derive(clap::Args)]
#[command(after_help = "Example:\n  benchgrid build --plan plan.json")]
pub struct Build {
    #[arg(long, value_name = "FILE")]
    plan: PathBuf,
    /// Only this one of its images
    #[arg(long, value_name = "REF")]
    image: Option<String>,
    /// Print the commands, and run nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn build(args: &Build) -> Result<()> {
    let plan = matrix::read_plan(&args.plan)?;
    let is_wanted = |built: &&ImageBuild| args.image.as_ref().is_none_or(|image| *image == built.image);
    let builds: Vec<&ImageBuild> = plan.builds.iter().filter(is_wanted).collect();
    if let Some(image) = args.image.as_ref().filter(|_| builds.is_empty()) {
        bail!(
            "the plan does not build {image}; {}",
            text::suggest(image, plan.builds.iter().map(|built| &built.image))
        );
    }
    if builds.is_empty() {
        say::progress("this plan builds no image");
    }
    let launcher = Launcher::new(&plan, Path::new("."), false)?;
    for built in builds {
        if let Some(warning) = launch::places::image::lacks_the_checkout(&plan, &built.build) {
            say::warning(&warning);
        }
        let job = launch::places::image::build_job(&plan, built);
        if args.dry_run {
            say::show(&launcher.dry_run(&job)?)?;
            continue;
        }
        anyhow::ensure!(execute(&launcher, &[&job], false)?, "the image was not built and pushed");
        // Only now, since the build may have used their layers.
        launch::places::image::prune_branch_images(&plan, &Engine::new(&plan.container, &built.image));
    }
    Ok(())
}

pub fn run(args: &Args) -> Result<Ending> {
    let mut plan = match (&args.plan, &args.suite) {
        (Some(path), _) => matrix::read_plan(path)?,
        (None, path) => plan_locally(&Planner::load(path.as_deref().unwrap_or(Path::new("")))?, args)?,
    };
    plan.run.attempt = args.trigger.run.attempt.unwrap_or(plan.run.attempt);
    plan.profile |= args.profile;
    if args.no_container {
        plan.drop_unnamed_images();
    }
    let jobs = args.job.as_ref().map_or(Ok(plan.jobs.iter().collect()), |id| plan.job(id).map(|job| vec![job]))?;
    let launcher = Launcher::new(&plan, &args.out, !args.no_container)?;
    // A mistake in the last job's command should not be found hours into the run.
    let commands = jobs.iter().map(|job| confirm::dry_run(&launcher, job)).collect::<Result<Vec<_>>>()?;
    if args.dry_run || jobs.is_empty() {
        return say::show(&commands.join("\n")).map(|()| Ending::Done);
    }
    launcher.check_variables(&jobs)?;
    if plan.follows_checkout
        && plan.run.on_main
        && let Branch::ForOtherCode(why) = args.trigger.run.trigger()?.branch(&plan.main_branch)
    {
        bail!("the plan was made on {}, and now {why}; make a new plan", plan.main_branch);
    }
    let reports = args.suite.is_some() && !plan.cells.is_empty();
    if reports {
        crate::report::check_folder(&args.out.join(REPORT_FOLDER), Extras::default())?;
        plan_file::write_without_secrets(&plan, &args.out.join(launch::PLAN_FILE))?;
    }
    let mut has_passed = execute(&launcher, &jobs, args.resume)?;
    if reports {
        has_passed &= report_on(&plan, args)?.tripped(&[FailOn::Failed, FailOn::Partial]).is_empty();
    }
    Ok(Ending::unless(!has_passed))
}

fn report_on(plan: &Plan, args: &Args) -> Result<Report> {
    let out = args.out.join(REPORT_FOLDER);
    let site = args.site.optional()?;
    let mut finished = crate::report::make(&Request {
        results: std::slice::from_ref(&args.out),
        source: Source::Plan { plan, reruns: &[] },
        against: site.as_ref().map_or(Against::Nothing, Against::Site),
        rule: Rule::Adaptive,
    })?;
    finished.link_to_dashboard(args.site.page_url(&out));
    finished.site_flags = args.site.as_typed();
    let summary = crate::report::write(&finished, &out, Extras::default())?;
    report::announce(&finished, &summary)?;
    say::show(&summary)?;
    say::progress(&format!("the report is in {}", out.display()));
    Ok(finished)
}

fn plan_locally(planner: &Planner, args: &Args) -> Result<Plan> {
    let mut trigger = args.trigger.trigger()?;
    trigger.narrowing = Narrowing { tags: args.tags.clone(), filters: args.filters.clone() };
    trigger.run.commit = trigger.run.commit.or_else(crate::util::machine::current_commit);

    if args.resume {
        trigger.run = launch::resumed(&args.out, planner.name(), trigger.run);
    }
    trigger.past = args.site.past(planner.name(), &trigger.run)?;
    let plan::Decision { plan, reason, notices, refusal, .. } = planner.decide(&trigger)?;
    if let Some(refusal) = refusal.filter(|_| !args.dry_run) {
        bail!(refusal);
    }
    for notice in &notices {
        say::notice(notice);
    }
    let hint = if plan.jobs.is_empty() { "; choose with --input models=all, --tag or --filter" } else { "" };
    say::progress(&format!("{}: {} ({reason}){hint}", plan.suite, summary::size(&plan)));
    Ok(plan)
}

/// Returns whether everything passed.
fn execute(launcher: &Launcher, jobs: &[&Job], resumes: bool) -> Result<bool> {
    let watch = Watch::begin(launcher.uses_containers())?;
    let display = Display::new(jobs::count_samples(launcher, jobs));
    let progress = |progress: Progress| display.show(progress);
    jobs::run(launcher, jobs, &Supervisor::new(&watch, &progress), resumes)
}
