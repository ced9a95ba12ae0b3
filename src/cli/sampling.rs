//! What the commands share that take an experiment's samples.

use super::progress::Display;
use super::say;
use crate::experiment::{self, ArmLauncher, ArmSampler, ExperimentSummary};
use crate::github::runner;
use crate::launch::{self, Progress, Supervisor, Watch};
use crate::spec::plan_file;
use crate::util::files;
use anyhow::Result;

/// Sets up the machine and a display for so many samples, and lends them to `work`.
pub fn with_sampler<T>(
    arm_launcher: ArmLauncher,
    samples: u32,
    resumes: bool,
    work: impl FnOnce(&mut ArmSampler) -> Result<T>,
) -> Result<T> {
    let launcher = arm_launcher.launcher;
    launcher.check_variables(&launcher.plan.jobs.iter().collect::<Vec<_>>())?;
    let _lock = files::lock_folder(&launcher.out)?;
    experiment::check_folder(&launcher.out)?;
    plan_file::write_without_secrets(launcher.plan, &launcher.out.join(launch::PLAN_FILE))?;
    let watch = Watch::begin(launcher.uses_containers())?;
    let display = Display::new(samples);
    let progress = |progress: Progress| display.show(progress);
    let supervisor = Supervisor::new(&watch, &progress);
    let mut sampler = ArmSampler::new(arm_launcher, &supervisor, resumes);
    let outcome = work(&mut sampler);
    sampler.close();
    outcome
}

pub fn tell(ExperimentSummary { summary, sentence }: ExperimentSummary) -> Result<()> {
    runner::add_summary(&summary, "the artifact")?;
    // The summary opens with the sentence in bold. A terminal gets it once, at the end, where scripts look for it.
    let mut paragraphs: Vec<&str> = summary.split("\n\n").collect();
    if let Some(place) = paragraphs.iter().position(|paragraph| paragraph.starts_with("**")) {
        paragraphs.remove(place);
    }
    say::show(&format!("{}\n{sentence}\n", paragraphs.join("\n\n")))
}
