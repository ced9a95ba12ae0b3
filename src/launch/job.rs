//! Runs one job of a plan.

use super::commands::Launcher;
use super::places::Invocation;
use super::processes::Supervisor;
use super::processes::logs::Output;
use super::sampler::Sampler;
use super::variables::filled_env;
use crate::spec::{CellSpec, Job};
use anyhow::Result;

/// Runs the job's `cells`, or its commands if it is a plain job. Returns whether everything passed.
pub fn run_job(launcher: &Launcher, job: &Job, cells: &[&CellSpec], supervisor: &Supervisor) -> Result<bool> {
    let passed =
        if job.cells.is_empty() { Ok(run_commands(job, supervisor)) } else { run_cells(launcher, cells, supervisor) };
    supervisor.watch.end_orphans();
    passed
}

fn run_cells(launcher: &Launcher, cells: &[&CellSpec], supervisor: &Supervisor) -> Result<bool> {
    let mut sampler = Sampler::new(launcher, supervisor);
    let plan = launcher.plan;
    let mut all_passed = true;
    for request in launcher.requests_of(cells) {
        // A red job would keep the run red. The report knows what the entry is for, and has the last word.
        let has_known_issue = plan.policy.known_issue_at(&request.cell.series, plan.run.time).is_some();
        all_passed &=
            sampler.take(&request)?.sample.passed() || (has_known_issue && !supervisor.watch.is_interrupted());
    }
    sampler.close();
    Ok(all_passed)
}

fn run_commands(job: &Job, supervisor: &Supervisor) -> bool {
    for command in &job.commands {
        supervisor.say(&crate::util::text::join_words(command));
        let invocation = Invocation::direct(command.clone(), filled_env(&job.env));
        let problem = match supervisor.finish(&invocation, Output::Console, || None) {
            Ok(status) if status.success() => continue,
            Ok(status) => format!("the command ended with {status}"),
            Err(failure) => failure.reason.to_string(),
        };
        supervisor.say(&format!("failed: {problem}"));
        return false;
    }
    true
}
