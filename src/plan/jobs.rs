//! The last step of planning: from cells, and from a suite's plain jobs, to jobs.

use crate::series::RunInfo;
use crate::spec::{CellSpec, Job, placeholders};
use crate::suite::{self, inputs};
use anyhow::{Result, anyhow};

/// Each cell by itself, or all the cells of a variant that shares its server.
pub fn by_server(cells: &[CellSpec]) -> impl Iterator<Item = &[CellSpec]> {
    cells.chunk_by(|a, b| a.settings.recipe.shares_servers && a.series.variant_fields() == b.series.variant_fields())
}

pub fn of_cells(cells: &[CellSpec]) -> Job {
    let (first, id, name) = match cells {
        [] => return Job::default(),
        [only] => (only, only.id.clone(), only.title()),
        [first, ..] => (first, first.series.variant_id(), first.name.clone()),
    };
    Job {
        id,
        name,
        runner: first.settings.runner.clone(),
        timeout_minutes: cells.iter().map(|cell| cell.settings.timeout_minutes).fold(0.0, f64::max),
        cells: cells.iter().map(|cell| cell.id.clone()).collect(),
        ..Default::default()
    }
}

pub fn plain_job(suite: &suite::Suite, run: &RunInfo, image: Option<&String>, job: &suite::Job) -> Result<Job> {
    let mut values = inputs::run_values(suite, run);
    values.insert("job_id".into(), job.id.clone());
    values.extend(image.map(|image| ("image".into(), image.clone())));
    // The runner fills `$NAME` in variables, and an input's value must stay text.
    let escaped = values.iter().map(|(name, value)| (name.clone(), value.replace('$', "$$"))).collect();
    let templates = job.commands.iter().chain(job.on_main.iter().filter(|_| run.on_main));
    Ok(Job {
        id: job.id.clone(),
        name: job.name.clone(),
        runner: job.runner.clone(),
        timeout_minutes: job.timeout_minutes,
        needs: job.needs.clone(),
        has_main_commands: run.on_main && !job.on_main.is_empty(),
        cells: Vec::new(),
        commands: templates
            .map(|template| template.render(&values, &[]))
            .collect::<Result<_, _>>()
            .map_err(|error| anyhow!(error))?,
        env: job.env.iter().map(|(name, value)| (name.clone(), placeholders::fill(value, &escaped))).collect(),
    })
}
