//! What the placeholders in arguments, variables and images' names stand for.

use super::cell::CellSpec;
use super::command::{ARGUMENT_PLACEHOLDERS, Values, braced_names, fill_known};
use super::settings::Settings;
use crate::series::RunInfo;
use crate::util::text::format::short_commit;
use anyhow::{Result, bail};
use std::sync::Arc;

/// These stay open in a plan's cells. The image is pinned after planning, and a setup should not change with each commit.
const OF_THE_RUN: [&str; 2] = ["image", "commit"];

/// With several servers these stay open too, since each has its own.
pub const OF_A_ROLE: [&str; 2] = ["tp", "gpus"];

pub fn of_run(run: &RunInfo) -> Values {
    let commit = run.commit.clone().unwrap_or("local".into());
    Values::from([
        ("run_id".into(), run.id.clone()),
        ("attempt".into(), run.attempt.to_string()),
        ("short_commit".into(), short_commit(&commit)),
        ("commit".into(), commit),
        ("date".into(), run.time.format("%Y%m%d").to_string()),
    ])
}

pub fn fill(text: &str, values: &Values) -> String {
    fill_known(text, |name| values.get(name).cloned())
}

/// Fills in what the cell itself decides.
pub fn fill_cell(cell: &mut CellSpec) -> Result<()> {
    let tp = cell.settings.tp;
    let gpus = cell.settings.gpus;
    let random = cell.workload.random;
    let concurrency = cell.series.load.concurrency;
    let has_several_servers = cell.settings.recipe.has_several_servers();
    let search = cell.workload.search;
    let is_filled_later =
        |name: &str| (has_several_servers && OF_A_ROLE.contains(&name)) || (search.is_some() && name == "concurrency");
    if let Some(search) = search {
        size_servers_for(cell, search.most)?;
    }
    cell.settings.fill(&|name| {
        let number = match name {
            _ if is_filled_later(name) => return None,
            "tp" => tp,
            "gpus" => gpus.unwrap_or(0),
            "isl" => random?.isl,
            "osl" => random?.osl,
            "concurrency" => concurrency?,
            _ => return None,
        };
        Some(number.to_string())
    });
    for name in cell.settings.texts().flat_map(|text| braced_names(text)) {
        if ARGUMENT_PLACEHOLDERS.contains(&name) && !OF_THE_RUN.contains(&name) && !is_filled_later(name) {
            bail!("the arguments or variables of `{}` hold `{{{name}}}`, but its workload has no `{name}`", cell.id);
        }
    }
    Ok(())
}

/// A search keeps one server, so all but the client get the top of its range for `{concurrency}`.
fn size_servers_for(cell: &mut CellSpec, most: u32) -> Result<()> {
    let client_args = std::mem::take(&mut cell.settings.client_args);
    let client = Arc::make_mut(&mut cell.settings.recipe).client.take();
    cell.settings.fill(&|name| (name == "concurrency").then(|| most.to_string()));
    if let Some(client) = &client {
        let mut texts = client.command.words().chain(client.texts()).chain(&client_args);
        if !texts.any(|text| braced_names(text).any(|name| name == "concurrency")) {
            bail!("`{}` searches for its load, but its client is not told `{{concurrency}}`", cell.id);
        }
    }
    cell.settings.client_args = client_args;
    Arc::make_mut(&mut cell.settings.recipe).client = client;
    Ok(())
}

/// A cell's settings with its image and the run's commit and inputs filled in. One pass does it, so a value stays text.
pub fn completed(cell: &CellSpec, run: &RunInfo) -> Result<Settings> {
    let mut settings = cell.settings.clone();
    let image = cell.image.as_deref();
    if image.is_none() && settings.texts().flat_map(|text| braced_names(text)).any(|name| name == "image") {
        bail!("the arguments or variables of `{}` hold `{{image}}`, but the run has no image", cell.id);
    }
    settings.fill(&|name| match name {
        "image" => image.map(str::to_string),
        "commit" => of_run(run).remove("commit"),
        _ => cell.settings.recipe.inputs.get(name).cloned(),
    });
    Ok(settings)
}
