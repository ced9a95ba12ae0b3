//! Jobs that no runner takes. GitHub cannot cancel one job, so a run is cancelled once nothing else is left of it.

use super::api::{Api, ApiError};
use super::replies::RunJob;
use super::runs::Workflow;
use crate::spec::{Job, Plan};
use anyhow::Result;
use chrono::{DateTime, Duration, Utc};

/// A runner that has just ended one job may be about to take the next.
const QUIET: Duration = Duration::minutes(10);

fn jobs_of(api: &Api, run: &str) -> Result<Vec<RunJob>> {
    api.all(&format!("actions/runs/{run}/jobs"), &[])
}

fn only_waits(jobs: &[RunJob], now: DateTime<Utc>) -> bool {
    let any_is = |status: &str| jobs.iter().any(|job| job.status.as_deref() == Some(status));
    let mut times = jobs.iter().flat_map(|job| [job.created_at, job.completed_at]).flatten();
    any_is("queued") && !any_is("in_progress") && times.all(|time| now - time >= QUIET)
}

/// Cancels the workflow's runs that are past the deadline and only wait for runners. Returns their ids.
pub fn give_up(api: &Api, workflow: &Workflow, hours: f64, now: DateTime<Utc>) -> Result<Vec<u64>> {
    let mut cancelled = Vec::new();
    for status in ["queued", "in_progress"] {
        for run in workflow.runs(api, &[("status", status)], usize::MAX, |_| true)? {
            let is_late = run.run_started_at.is_some_and(|start| (now - start).as_seconds_f64() >= hours * 3600.0);
            if !is_late || cancelled.contains(&run.id) || !only_waits(&jobs_of(api, &run.id.to_string())?, now) {
                continue;
            }
            match api.create(&format!("actions/runs/{}/cancel", run.id), None, || Ok(false)) {
                Ok(()) => cancelled.push(run.id),
                // It has ended meanwhile.
                Err(error) if ApiError::has_status(&error, &[409]) => {}
                Err(error) => return Err(error),
            }
        }
    }
    Ok(cancelled)
}

/// The plan's jobs that were cancelled before any runner took them.
pub fn unstarted<'a>(api: &Api, run: &str, plan: &'a Plan) -> Result<Vec<&'a Job>> {
    let mut listed = jobs_of(api, run)?;
    listed.retain(|job| {
        job.conclusion.as_deref() == Some("cancelled") && job.runner_name.as_deref().is_none_or(str::is_empty)
    });
    // GitHub puts the calling jobs' names in front.
    let is_listed = |job: &&Job| {
        let endings = [format!(" / {}", job.name), format!(" / {}", job.short_name())];
        listed.iter().any(|other| endings.iter().any(|ending| other.name.ends_with(ending)))
    };
    Ok(plan.jobs.iter().filter(is_listed).collect())
}
