//! `compare` and `bisect`.

use super::ending::Ending;
use super::sampling::{tell, with_sampler};
use super::say;
use super::trigger_flags::TriggerFlags;
use crate::experiment::bisect::{self, Conclusion};
use crate::experiment::compare::{self, Arms};
use crate::experiment::{self, Arm, ArmLauncher, Replacement, Which, of_pairs, planning, profiles};
use crate::launch::{self, Launcher};
use crate::plan::{Narrowing, Planner, Trigger};
use crate::series::Verdict;
use crate::series::image::Reference;
use crate::spec::events::{self, Input};
use crate::spec::{CellSpec, Plan};
use crate::util::text::format::{count, list};
use crate::verdict::paired::{Design, FIRST_LOOK, MOST_PAIRS};
use anyhow::{Result, bail};
use std::collections::HashMap;
use std::path::PathBuf;

#[derive(clap::Args)]
struct Common {
    suite: PathBuf,
    /// Gets the result, summary.md, for a comparison report.html, and a folder for each sample
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The most pairs of samples in one comparison
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u32).range(i64::from(FIRST_LOOK)..=i64::from(MOST_PAIRS)))]
    max_pairs: u32,
    /// Use the samples that are already in the output folder
    #[arg(long)]
    resume: bool,
    /// Print the commands, and run nothing
    #[arg(long)]
    dry_run: bool,
    /// Run the commands on this machine, even if the suite has an image
    #[arg(long)]
    no_container: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FailOn {
    Regressed,
    Undecided,
}

/// Run two arms in turns on this machine, until their difference is known
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  benchgrid compare benchmark/sglang.yaml --filter qwen --base commit=main --head commit=HEAD --out compare
  benchgrid compare benchmark/sglang.yaml --input models=deepseek-r1-fp8-tp8 --head 'args=--page-size 16' --out compare

A KEY is image, commit, path, args (appended) or env.NAME. An arm that is not given is the suite as it is.")]
pub struct Compare {
    #[command(flatten)]
    common: Common,
    /// What is replaced in the first arm; repeatable
    #[arg(long, value_name = "KEY=VALUE", num_args = 1..)]
    base: Vec<Replacement>,
    /// What is replaced in the second arm; repeatable
    #[arg(long, value_name = "KEY=VALUE", num_args = 1..)]
    head: Vec<Replacement>,
    /// Exit 1 if any cell is one of these. An arm that fails always does
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    fail_on: Vec<FailOn>,
    /// Take one more sample of each arm, unmeasured, with the server's profiler on, and explain the difference
    #[arg(long)]
    profile: bool,
    /// Only models with this tag or family; repeatable
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// Only the cells that this selector names, or whose id or name holds it; repeatable
    #[arg(long = "filter", value_name = "SELECTOR")]
    filters: Vec<String>,
    #[command(flatten)]
    trigger: TriggerFlags,
}

/// Find the first commit or image at which a cell got slower, or began to fail
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  benchgrid bisect benchmark/sglang.yaml --cell deepseek-r1-fp8-tp8-1024-1024-4-0.8 --good v1.2 --bad main --out bisect
  benchgrid bisect benchmark/sglang.yaml --cell deepseek-r1-fp8-tp8-1024-1024-4-0.8 --images i:mon,i:tue,i:wed --out bisect")]
pub struct Bisect {
    #[command(flatten)]
    common: Common,
    #[arg(long, value_name = "ID")]
    cell: String,
    /// The earlier commit
    #[arg(long, value_name = "COMMIT", requires = "bad", required_unless_present = "images")]
    good: Option<String>,
    /// The later commit
    #[arg(long, value_name = "COMMIT", requires = "good")]
    bad: Option<String>,
    /// Images in place of commits, oldest first
    #[arg(long, value_name = "OLDEST,...,NEWEST", value_delimiter = ',', conflicts_with = "good")]
    images: Vec<String>,
    #[command(flatten)]
    trigger: TriggerFlags,
}

impl Common {
    fn plan(&self, planner: &Planner, mut trigger: Trigger, arms: &[Arm]) -> Result<Plan> {
        trigger.run.commit = trigger.run.commit.or_else(crate::util::machine::current_commit);

        if self.resume {
            trigger.run = launch::resumed(&self.out, planner.name(), trigger.run);
        }
        let decision = planning::decide(planner, trigger, arms, !self.no_container)?;
        say::at_most_ten(say::notice, &decision.notices, "the plan");
        Ok(decision.plan)
    }
}

pub fn compare(args: &Compare) -> Result<Ending> {
    let common = &args.common;
    let planner = Planner::load(&common.suite)?;
    if args.base.is_empty() && args.head.is_empty() {
        bail!("both arms are the suite as it is; say what differs with --base or --head KEY=VALUE");
    }
    let both = [Arm::new("base", &args.base)?, Arm::new("head", &args.head)?];
    let arms = Arms { base: &both[0], head: &both[1] };
    let narrowing = Narrowing { tags: args.tags.clone(), filters: args.filters.clone() };
    let plan = common.plan(&planner, Trigger { narrowing, ..args.trigger.trigger()? }, &both)?;
    let launcher = Launcher::new(&plan, &common.out, !common.no_container)?;
    let arm_launcher = ArmLauncher { launcher: &launcher, planner: Some(&planner) };
    let jobs: Vec<Vec<&CellSpec>> = plan.jobs.iter().map(|job| launcher.cells_of(job)).collect();

    let mut commands = format!("# these take turns, up to {} times each\n", common.max_pairs);
    let samples = if args.profile { &[Which::Number(1), Which::Profile][..] } else { &[Which::Number(1)] };
    for cells in jobs.iter().filter(|cells| !cells.is_empty()) {
        for arm in &both {
            commands += &arm_launcher.dry_run(arm, cells, samples)?;
        }
    }
    if plan.cells.iter().all(|cell| arms.base.equals(arms.head, cell).unwrap_or(false)) {
        say::warning("the two arms are equal, so this measures only the machine's noise");
    }
    if common.dry_run {
        return say::show(&commands).map(|()| Ending::Done);
    }
    let design = Design { cells: plan.cells.len(), max_pairs: common.max_pairs };
    let most = (2 * (design.max_pairs + u32::from(args.profile))).saturating_mul(design.cells as u32);
    let mut compared = Vec::new();
    let mut is_whole = true;
    let mut explanations = HashMap::new();
    with_sampler(arm_launcher, most, common.resume, |sampler| {
        for cells in &jobs {
            compared.extend(compare::run(sampler, &arms, cells, design)?);
        }
        for cell in compared.iter().filter(|compared| args.profile && compared.problem.is_none()) {
            let profiled = profiles::take(sampler, &arms, cell.cell)?;
            is_whole &= profiled.failed_arm.is_none();
            explanations.insert(&cell.cell.id, profiled.explanation);
        }
        is_whole &= !sampler.is_interrupted();
        Ok(())
    })?;
    let mut comparison = of_pairs::comparison(&plan, &arms, &compared);
    for cell in &mut comparison.cells {
        cell.explanation = explanations.remove(&cell.id);
    }
    tell(experiment::write_comparison(&common.out, &comparison)?)?;
    let trips = |verdict: Option<Verdict>| match verdict {
        Some(Verdict::Regressed) => args.fail_on.contains(&FailOn::Regressed),
        Some(Verdict::Undecided) => args.fail_on.contains(&FailOn::Undecided),
        other => other.is_none(),
    };
    Ok(Ending::unless(!is_whole || compared.iter().any(|cell| trips(cell.verdict()))))
}

fn candidates(args: &Bisect) -> Result<Vec<Arm>> {
    if let (Some(good), Some(bad)) = (&args.good, &args.bad) {
        return Ok(experiment::between(good, bad)?.into_iter().map(|commit| Arm::at(Some(commit), None)).collect());
    }
    let mut images = indexmap::IndexSet::new();
    for image in args.images.iter().map(|image| image.trim()).filter(|image| !image.is_empty()) {
        Reference::parse(image).map_err(|error| anyhow::anyhow!("--images: {error}"))?;
        anyhow::ensure!(images.insert(image), "--images has {image} twice");
    }
    anyhow::ensure!(images.len() >= 2, "--images has {}; expected at least two", count(images.len(), "image"));
    Ok(images.into_iter().map(|image| Arm::at(None, Some(image.into()))).collect())
}

pub fn bisect(args: &Bisect) -> Result<Ending> {
    let common = &args.common;
    let planner = Planner::load(&common.suite)?;
    let candidates = candidates(args)?;
    let mut trigger = Trigger { event: events::MANUAL.into(), ..args.trigger.trigger()? };
    trigger.inputs.push(Input::models(&args.cell));
    let plan = common.plan(&planner, trigger, &candidates)?;
    let [cell] = plan.cells.as_slice() else {
        bail!(
            "--cell {} names {} cells; expected one, such as {}",
            args.cell,
            plan.cells.len(),
            list(plan.cells.iter().map(|cell| &cell.id), 3)
        );
    };
    let launcher = Launcher::new(&plan, &common.out, !common.no_container)?;
    let arm_launcher = ArmLauncher { launcher: &launcher, planner: Some(&planner) };
    let samples = bisect::usual_samples(candidates.len());
    let mut commands =
        format!("# {} candidates, and about {samples} samples; the two ends come first\n", candidates.len());
    for end in candidates.first().into_iter().chain(candidates.last()) {
        commands += &arm_launcher.dry_run(end, &[cell], &[Which::Number(1)])?;
    }
    if common.dry_run {
        return say::show(&commands).map(|()| Ending::Done);
    }
    let bisection = with_sampler(arm_launcher, samples, common.resume, |sampler| {
        bisect::run(sampler, cell, &candidates, common.max_pairs)
    })?;
    tell(experiment::write_bisection(&common.out, &plan, cell, &candidates, &bisection)?)?;
    Ok(Ending::unless(matches!(bisection.conclusion, Conclusion::Nothing(_))))
}
