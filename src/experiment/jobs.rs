//! Runs a plan's jobs one after another on this machine. A suspect's paired rerun makes a job an experiment.

use super::{confirm, profiles};
use crate::launch::{self, Launcher, Progress, Supervisor};
use crate::plan::CONFIRM_PAIRS;
use crate::spec::{CellSpec, Job, RerunKind};
use anyhow::Result;
use std::collections::HashSet;

fn samples_of(launcher: &Launcher, cell: &CellSpec) -> u32 {
    match (&cell.last_good_image, launcher.plan.rerun) {
        (None, _) => launcher.requests(cell).len() as u32,
        (Some(_), Some(RerunKind::Profiles)) => 2,
        (Some(_), _) => 2 * CONFIRM_PAIRS,
    }
}

/// The most samples that these jobs take.
pub fn count_samples(launcher: &Launcher, jobs: &[&Job]) -> u32 {
    jobs.iter().flat_map(|job| launcher.cells_of(job)).map(|cell| samples_of(launcher, cell)).sum()
}

/// Returns whether everything passed.
pub fn run(launcher: &Launcher, jobs: &[&Job], supervisor: &Supervisor, resumes: bool) -> Result<bool> {
    let mut failed = HashSet::new();
    for job in jobs {
        let mut cells = Vec::new();
        for cell in launcher.cells_of(job) {
            if resumes && launch::has_passed(launcher, cell, supervisor) {
                (supervisor.progress)(Progress::Skipped { id: &cell.id, samples: samples_of(launcher, cell) });
            } else {
                cells.push(cell);
            }
        }
        if supervisor.watch.is_interrupted() {
            return Ok(false);
        }
        if let Some(needed) = job.needs.iter().find(|id| failed.contains(id)) {
            (supervisor.progress)(Progress::Note(&format!("{}: not run, since {needed} failed", job.id)));
            continue;
        }
        if job.cells.is_empty() {
            (supervisor.progress)(Progress::PlainJob(&job.id));
        } else if cells.is_empty() {
            continue;
        }
        supervisor.allow(job.timeout_minutes);
        let (paired, plain): (Vec<_>, Vec<_>) = cells.into_iter().partition(|cell| cell.last_good_image.is_some());
        let have_plain_passed = launch::run_job(launcher, job, &plain, supervisor)?;
        let have_paired_passed = if launcher.plan.rerun == Some(RerunKind::Profiles) {
            profiles::note_unpaired(launcher, &plain)?;
            profiles::run(launcher, &paired, supervisor, resumes)?
        } else {
            confirm::run(launcher, &paired, supervisor, resumes)?
        };
        if !(have_plain_passed && have_paired_passed) {
            failed.insert(&job.id);
        }
    }
    Ok(failed.is_empty())
}
