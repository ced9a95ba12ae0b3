//! The last step of planning: from cells, and from a suite's plain jobs, to jobs.

use super::{Cell, Job, Plan, placeholders};
use crate::suite;
use anyhow::{Result, anyhow};

/// One job for each cell, or for all the cells of a variant that shares its server.
pub fn group(cells: &[Cell]) -> Vec<Job> {
    let share_a_server =
        |a: &Cell, b: &Cell| a.settings.recipe.server.shared && a.series.variant_fields() == b.series.variant_fields();
    let mut jobs = Vec::new();
    for cells in cells.chunk_by(share_a_server) {
        let (first, id, name) = match cells {
            [] => continue,
            [only] => (only, only.id.clone(), only.title()),
            [first, ..] => (first, first.series.variant_id(), first.name.clone()),
        };
        jobs.push(Job {
            id,
            name,
            runner: first.settings.runner.clone(),
            timeout_minutes: first.settings.timeout_minutes,
            cells: cells.iter().map(|cell| cell.id.clone()).collect(),
            commands: Vec::new(),
            env: Default::default(),
        });
    }
    jobs
}

pub fn plain_job(plan: &Plan, job: &suite::Job) -> Result<Job> {
    let run = &plan.run;
    let mut values = placeholders::of_run(run);
    values.insert("job_id", job.id.clone());
    values.extend(plan.image.reference.clone().map(|image| ("image", image)));
    let templates = job.commands.iter().chain(job.on_main.iter().filter(|_| run.on_main));
    Ok(Job {
        id: job.id.clone(),
        name: job.name.clone(),
        runner: job.runner.clone(),
        timeout_minutes: job.timeout_minutes,
        cells: Vec::new(),
        commands: templates
            .map(|template| template.render(&values, &[]))
            .collect::<Result<_, _>>()
            .map_err(|error| anyhow!(error))?,
        env: job.env.iter().map(|(name, value)| (name.clone(), placeholders::fill(value, &values))).collect(),
    })
}
