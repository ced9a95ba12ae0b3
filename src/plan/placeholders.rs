//! What the placeholders in arguments, variables and images' names stand for.

use super::Cell;
use crate::series::RunInfo;
use crate::suite::{ARGUMENT_PLACEHOLDERS, Settings, Values, braced_names, fill_known};
use crate::text::format::short_commit;
use anyhow::{Result, bail};

/// These stay open in a plan's cells. The image is pinned after planning, and a setup should not change with each commit.
const OF_THE_RUN: [&str; 2] = ["image", "commit"];

pub fn of_run(run: &RunInfo) -> Values {
    let commit = run.commit.clone().unwrap_or("local".into());
    Values::from([
        ("run_id", run.id.clone()),
        ("attempt", run.attempt.to_string()),
        ("short_commit", short_commit(&commit)),
        ("commit", commit),
        ("date", run.time.format("%Y%m%d").to_string()),
    ])
}

pub fn fill(text: &str, values: &Values) -> String {
    fill_known(text, |name| values.get(name).cloned())
}

/// Fills in what the cell itself decides.
pub fn fill_cell(cell: &mut Cell) -> Result<()> {
    let (tp, gpus, shape) = (cell.settings.tp, cell.settings.gpus, &cell.shape);
    cell.settings.fill(&|name| {
        let number = match name {
            "tp" => tp,
            "gpus" => gpus.unwrap_or(0),
            "isl" => shape.random?.isl,
            "osl" => shape.random?.osl,
            "concurrency" => shape.load.concurrency?,
            _ => return None,
        };
        Some(number.to_string())
    });
    for name in cell.settings.texts().flat_map(|text| braced_names(text)) {
        if ARGUMENT_PLACEHOLDERS.contains(&name) && !OF_THE_RUN.contains(&name) {
            bail!("the arguments or variables of `{}` hold `{{{name}}}`, but its workload has no `{name}`", cell.id);
        }
    }
    Ok(())
}

/// A cell's settings with the run's commit and `image` filled in.
pub fn completed(cell: &Cell, run: &RunInfo, image: Option<&str>) -> Result<Settings> {
    let mut settings = cell.settings.clone();
    if image.is_none() && settings.texts().flat_map(|text| braced_names(text)).any(|name| name == "image") {
        bail!("the arguments or variables of `{}` hold `{{image}}`, but the run has no image", cell.id);
    }
    settings.fill(&|name| match name {
        "image" => image.map(str::to_string),
        "commit" => of_run(run).remove("commit"),
        _ => None,
    });
    Ok(settings)
}
