//! Goes on with a run that was left in an output folder.

use super::commands::Launcher;
use super::processes::{Progress, Supervisor};
use super::record::blank_record;
use super::values::SampleRequest;
use crate::results::{self, FoundSample, RECORD_FILE, Record};
use crate::series::{PublicSetup, RunInfo};
use crate::spec::{CellSpec, plan_file};
use crate::util::{files, versioned};
use anyhow::{Context, Result};
use std::path::Path;
use std::sync::Arc;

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

/// What an earlier attempt left in a sample's folder.
pub enum Earlier {
    /// Nothing that passed.
    Nothing,
    Usable(Box<FoundSample>),
    /// A sample that passed, and why it does not count now.
    Outdated(String),
}

/// Why a record is not of the sample that is wanted, if it is not.
fn difference(found: &Record, wanted: &Record) -> Option<String> {
    if found.run.id != wanted.run.id || found.run.commit != wanted.run.commit {
        return Some("the checkout is on another commit, or the sample is of another run".into());
    }
    if found.edits != wanted.edits {
        return Some("the checkout has been edited".into());
    }
    if found.setup_digest == wanted.setup_digest && found.image == wanted.image {
        return None;
    }
    let public = |record: &Record| PublicSetup {
        image: record.image.reference.clone(),
        parts: record.setup.clone().map(Arc::new),
        ..Default::default()
    };
    match public(wanted).changes_since(&public(found)).first() {
        Some(change) => Some(format!("the {change}")),
        None => Some("its setup has changed".into()),
    }
}

pub fn earlier_sample(launcher: &Launcher, request: &SampleRequest) -> Earlier {
    let Ok(found) = versioned::read::<Record>(&request.folder.join(RECORD_FILE)) else { return Earlier::Nothing };
    if let Some(why) = difference(&found, &blank_record(launcher, request)) {
        return if found.failure.is_none() { Earlier::Outdated(why) } else { Earlier::Nothing };
    }
    let worst =
        results::of_record(&found, request.cell, &request.folder).into_iter().min_by_key(|taken| taken.sample.status);
    match worst {
        Some(worst) if worst.sample.passed() || (request.is_profile && found.failure.is_none()) => {
            Earlier::Usable(Box::new(worst))
        }
        _ => Earlier::Nothing,
    }
}

/// Whether an earlier attempt has all of the cell's samples. It says why, if one that passed no longer counts.
pub fn has_passed(launcher: &Launcher, cell: &CellSpec, supervisor: &Supervisor) -> bool {
    for request in launcher.requests(cell) {
        match earlier_sample(launcher, &request) {
            Earlier::Usable(_) => {}
            Earlier::Nothing => return false,
            Earlier::Outdated(why) => {
                (supervisor.progress)(Progress::Note(&format!("{} is measured again, since {why}", cell.id)));
                return false;
            }
        }
    }
    true
}

/// Moves an earlier run's files aside, so that they cannot be taken for this run's and are not lost either.
pub fn set_aside(out: &Path, request: &SampleRequest) -> Result<()> {
    if !request.folder.exists() {
        return Ok(());
    }
    let shelf = out.join(results::EARLIER_FOLDER);
    files::create_dir(&shelf)?;
    let free = (1..).map(|number| shelf.join(format!("{}.{number}", request.cell.id))).find(|path| !path.exists());
    std::fs::rename(&request.folder, free.unwrap_or_default())
        .with_context(|| format!("cannot move the earlier results in {} aside", request.folder.display()))
}
