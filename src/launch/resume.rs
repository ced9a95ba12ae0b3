//! Goes on with a run that was left in an output folder.

use super::commands::Launcher;
use super::values::Turn;
use crate::plan::Cell;
use crate::plan::file::{self, StoredCell};
use crate::results::{self, RECORD_FILE, Record};
use crate::series::RunInfo;
use crate::{files, versioned};
use anyhow::{Context, Result};
use std::path::Path;

/// A local run's plan, in its output folder.
pub const PLAN_FILE: &str = "plan.json";

/// The next attempt of the run in `out`, or else `fresh`. Results of another commit are no part of this run.
pub fn resumed(out: &Path, suite: &str, fresh: RunInfo) -> RunInfo {
    match file::read(&out.join(PLAN_FILE)) {
        Ok(earlier) if earlier.suite == suite && earlier.run.commit == fresh.commit => {
            RunInfo { attempt: earlier.run.attempt.saturating_add(1), ..earlier.run }
        }
        _ => fresh,
    }
}

pub fn recipe_digest(cell: &Cell) -> String {
    files::digest(&serde_json::to_vec(&cell.settings.recipe).unwrap_or_default())
}

/// Whether an earlier `run` of the same commands left a pass for each sample of this cell.
pub fn has_passed(launcher: &Launcher, cell: &Cell) -> bool {
    let plan = launcher.plan;
    launcher.turns(cell).into_iter().all(|Turn { folder, .. }| {
        let Ok(record) = versioned::read::<Record>(&folder.join(RECORD_FILE)) else { return false };
        record.run.id == plan.run.id
            && record.cell == StoredCell::new(cell, 0)
            && record.recipe_digest == recipe_digest(cell)
            && record.image == plan.image
            && results::of_record(&record, cell, &folder).iter().all(|taken| taken.sample.passed())
    })
}

/// Moves an earlier run's files aside, so that they cannot be taken for this run's and are not lost either.
pub fn set_aside(out: &Path, turn: &Turn) -> Result<()> {
    if !turn.folder.exists() {
        return Ok(());
    }
    let shelf = out.join(results::EARLIER_FOLDER);
    files::create_dir(&shelf)?;
    let free = (1..).map(|number| shelf.join(format!("{}.{number}", turn.cell.id))).find(|path| !path.exists());
    std::fs::rename(&turn.folder, free.unwrap_or_default())
        .with_context(|| format!("cannot move the earlier results in {} aside", turn.folder.display()))
}
