//! Goes on with a run that was left in an output folder.

use super::commands::Launcher;
use super::record::blank_record;
use super::values::Turn;
use crate::results::{self, RECORD_FILE, Record, Taken};
use crate::series::RunInfo;
use crate::spec::{Cell, plan_file};
use crate::util::{files, versioned};
use anyhow::{Context, Result};
use std::path::Path;

/// A local run's plan, in its output folder.
pub const PLAN_FILE: &str = "plan.json";

/// The next attempt of the run in `out`, or else `fresh`. Results of another commit are no part of this run.
pub fn resumed(out: &Path, suite: &str, fresh: RunInfo) -> RunInfo {
    match plan_file::read(&out.join(PLAN_FILE)) {
        Ok(earlier) if earlier.suite == suite && earlier.run.commit == fresh.commit => {
            RunInfo { attempt: earlier.run.attempt.saturating_add(1), ..earlier.run }
        }
        _ => fresh,
    }
}

/// What an earlier attempt of this run left of this very sample, if it passed.
pub fn passed_before(launcher: &Launcher, turn: &Turn) -> Option<Taken> {
    let (found, wanted): (Record, _) =
        (versioned::read(&turn.folder.join(RECORD_FILE)).ok()?, blank_record(launcher, turn));
    let identity = |record: &Record| (record.run.id.clone(), record.run.commit.clone(), record.recipe_digest.clone());
    if identity(&found) != identity(&wanted) || found.cell != wanted.cell || found.image != wanted.image {
        return None;
    }
    let worst =
        results::of_record(&found, turn.cell, &turn.folder).into_iter().min_by_key(|taken| taken.sample.status)?;
    (worst.sample.passed() || (turn.is_profile && found.failure.is_none())).then_some(worst)
}

pub fn has_passed(launcher: &Launcher, cell: &Cell) -> bool {
    launcher.turns(cell).iter().all(|turn| passed_before(launcher, turn).is_some())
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
