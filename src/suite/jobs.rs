//! The plain jobs of a suite.

use super::at::At;
use super::loaded::Job;
use super::raw::{RawJob, SuiteFile};
use super::settings::defaults::{DEFAULT_RUNNER, DEFAULT_TIMEOUT_MINUTES};
use super::settings::level::MergedSettings;
use crate::spec::RunsOn;
use crate::util::{limits, text};
use anyhow::Result;
use indexmap::IndexSet;
use std::collections::HashMap;

pub fn build(raw: &SuiteFile, base: &MergedSettings, placeholders: &[&str], at: &At) -> Result<Vec<Job>> {
    if raw.jobs.len() > limits::JOBS {
        return Err(at.key("jobs").error(format!("passes the limit of {} plain jobs", limits::JOBS)));
    }
    // Each job gets a copy of the suite's variables.
    let inherited: usize = base.env.iter().map(|(name, value)| name.len() + value.len() + limits::ENTRY_OVERHEAD).sum();
    if inherited.saturating_mul(raw.jobs.len()) > limits::EXPANDED_BYTES {
        let limit = limits::EXPANDED_BYTES >> 20;
        return Err(at
            .key("jobs")
            .error(format!("with the suite's `env` in each, they pass the limit of {limit} MiB of settings")));
    }
    let mut jobs = Vec::new();
    let mut places = HashMap::new();
    for (index, job) in raw.jobs.iter().enumerate() {
        let at = at.item("jobs", index);
        jobs.push(Job {
            needs: all_needs(job, &jobs, &places, &at.key("needs"))?,
            ..build_job(job, base, placeholders, &at)?
        });
        places.insert(&job.id, index);
    }
    Ok(jobs)
}

/// Only a job that stands above can be needed, so there is no cycle.
fn all_needs(job: &RawJob, above: &[Job], places: &HashMap<&String, usize>, at: &At) -> Result<Vec<String>> {
    let mut needs = IndexSet::new();
    for name in job.needs.iter().flat_map(|names| &names.0) {
        let Some(needed) = places.get(name).map(|place| &above[*place]) else {
            let advice = text::suggest(name, above.iter().map(|other| &other.id));
            return Err(at.error(format!("`{name}` is no plain job above this one; {advice}")));
        };
        needs.extend(needed.needs.iter().chain([name]).cloned());
    }
    if needs.len() > limits::NEEDS {
        return Err(at.error(format!("waits for {} jobs; the limit is {}", needs.len(), limits::NEEDS)));
    }
    Ok(needs.into_iter().collect())
}

fn build_job(job: &RawJob, base: &MergedSettings, placeholders: &[&str], at: &At) -> Result<Job> {
    at.key("id").id(&job.id)?;
    if job.commands.is_empty() {
        return Err(at.key("commands").error("is empty; expected at least one command"));
    }
    for (key, commands) in [("commands", &job.commands), ("on_main", &job.on_main)] {
        for (index, command) in commands.iter().enumerate() {
            command.check(placeholders).map_err(|error| at.item(key, index).error(error))?;
        }
    }
    job.env.keys().try_for_each(|name| at.key("env").key(name).variable(name))?;
    let timeout_minutes = at.key("timeout_minutes").minutes(job.timeout_minutes)?.or(base.timeout_minutes);
    let runner = at.runner(&job.runner)?.or(base.runner.clone()).unwrap_or(RunsOn::label(DEFAULT_RUNNER));
    runner.names().into_iter().try_for_each(|name| at.filled("runner", name))?;
    Ok(Job {
        id: job.id.clone(),
        name: job.name.clone().unwrap_or(job.id.clone()),
        checkbox: match job.checkbox.as_deref().map(|name| (name, text::flag(name))) {
            Some((_, Some(false))) => None,
            Some((name, None)) => Some(name.to_string()),
            _ => Some(job.id.clone()),
        },
        tags: job.tags.clone().unwrap_or_default().0,
        runner,
        timeout_minutes: timeout_minutes.unwrap_or(DEFAULT_TIMEOUT_MINUTES),
        needs: Vec::new(),
        commands: job.commands.clone(),
        on_main: job.on_main.clone(),
        env: base.env.clone().into_iter().chain(job.env.clone()).collect(),
    })
}
