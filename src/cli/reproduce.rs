//! `reproduce`.

use super::ending::Ending;
use super::sampling::{tell, with_sampler};
use super::say;
use super::site_flags::SiteFlags;
use super::trigger_flags::RunFlags;
use crate::experiment::reproduce::Original;
use crate::experiment::{self, ArmLauncher, Which};
use crate::launch::Launcher;
use crate::plan::Planner;
use crate::util::text::format::short_commit;
use anyhow::{Context, Result};
use std::path::PathBuf;

/// Run a stored cell again as it ran then, and say whether the result is the same
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  benchgrid reproduce benchmark/sglang.yaml --run 123456 --cell deepseek-r1-fp8-tp8-1024-1024-4-0.8 --remote origin

Exit status: 0 the same result, be it a failure; 1 another result; 2 it could not be run.")]
pub struct Args {
    /// Today's suite file. It is run as that run's commit has it
    suite: PathBuf,
    /// The stored run, named as for diff
    #[arg(long, value_name = "ID")]
    run: String,
    #[arg(long, value_name = "ID")]
    cell: String,
    /// Gets each sample's folder, and a comparison with the stored result
    #[arg(long, value_name = "DIR", default_value = "benchgrid-reproduced")]
    out: PathBuf,
    /// Print the commands, and run nothing
    #[arg(long)]
    dry_run: bool,
    /// Run the commands on this machine, even if the suite has an image
    #[arg(long)]
    no_container: bool,
    #[command(flatten)]
    site: SiteFlags,
}

pub fn run(args: &Args) -> Result<Ending> {
    let today = Planner::load(&args.suite)?;
    let site_flags = args.site.as_typed().unwrap_or_default();
    let original =
        args.site.existing()?.read(|site| Original::find(site, today.name(), &args.run, &args.cell, site_flags))?;
    let stored = &original.run.info;
    let planner = original.planner(&args.suite)?;
    let mut plan = planner
        .plan_stored(&original.run, &original.cell, RunFlags::default().trigger()?.run)
        .with_context(|| format!("cannot run {} of run {} again", original.cell.id, stored.id))?;
    if args.no_container {
        plan.drop_unnamed_images();
    }
    let cell = plan.cells.first().context("the plan has no cell")?;
    let launcher = Launcher::new(&plan, &args.out, !args.no_container)?;
    if let Some(image) = cell.image.as_ref().filter(|image| launcher.has_container(cell) && !image.contains('@')) {
        say::warning(&format!("{image} was not pinned, so that name may stand for another image by now"));
    }
    let arm = original.arm(&planner)?;
    let arm_launcher = ArmLauncher { launcher: &launcher, planner: Some(&planner) };
    let commands = arm_launcher.dry_run(&arm, &[cell], &[Which::Number(1)])?;
    if args.dry_run {
        let commit = short_commit(stored.commit.as_deref().unwrap_or_default());
        say::show(&format!("# as in run {} of {}, at {commit}\n{commands}", stored.id, stored.time.date_naive()))?;
        return Ok(Ending::Done);
    }
    let samples =
        with_sampler(arm_launcher, cell.settings.repeats, false, |sampler| original.take_samples(sampler, &arm, cell))?;
    let reproduction = original.compare_with(&plan, samples);
    tell(experiment::write_comparison(&args.out, &reproduction.comparison)?)?;
    Ok(Ending::unless(!reproduction.is_same))
}
