//! Goes on with a run that was left in an output folder.

use super::commands::Launcher;
use crate::plan::Cell;
use crate::plan::file::{self, StoredCell};
use crate::results::{self, RECORD_FILE, Record};
use crate::series::RunInfo;
use crate::{files, versioned};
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
    (1..=cell.settings.repeats).all(|repeat| {
        let folder = launcher.folder(cell, repeat);
        let Ok(record) = versioned::read::<Record>(&folder.join(RECORD_FILE)) else { return false };
        record.run.id == plan.run.id
            && record.cell == StoredCell::new(cell, 0)
            && record.recipe_digest == recipe_digest(cell)
            && record.image == plan.image
            && results::of_record(&record, cell, &folder).iter().all(|taken| taken.sample.passed())
    })
}
