//! What a run's profiles left: where a cell's traces are, and what they explain.

use super::discover::ResultFile;
use super::found_sample::Assessed;
use super::record::{PROFILES_FOLDER, RECORD_FILE, Record};
use crate::series::Explained;
use crate::util::files;
use crate::util::versioned::{self, Format, Version};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::sync::Arc;

/// The file `ID.outcome.json`. It is small, so that a report need not fetch the traces.
#[derive(Serialize, Deserialize)]
struct ProfileOutcome {
    version: Version<1>,
    run: String,
    explanation: Option<Explained>,
    /// Why there is no explanation.
    problem: Option<String>,
}

impl Format for ProfileOutcome {
    const WHAT: &str = "the outcome of a profile";
    const VERSION: u64 = 1;
}

fn outcome_file(id: &str) -> String {
    format!("{id}.outcome.json")
}

pub fn write_profile_outcome(out: &Path, run: &str, id: &str, found: Result<Explained>) -> Result<()> {
    let problem = found.as_ref().err().map(|error| format!("{error:#}"));
    let outcome = ProfileOutcome { version: Version, run: run.into(), explanation: found.ok(), problem };
    files::write_json(&out.join(PROFILES_FOLDER).join(outcome_file(id)), &outcome)
}

/// Adds to a cell what one folder of profiles holds of it, from this run.
pub(super) fn add(cell: &mut Assessed, run: &str, profiles: &ResultFile) {
    let id = &cell.outcome.id;
    if let Ok(record) = versioned::read::<Record>(&profiles.path.join(id).join(RECORD_FILE))
        && record.run.id == run
    {
        cell.details.notes.push(match record.failure {
            Some(failure) => format!("its profile failed: {failure}"),
            None => format!("its traces are in {}/{id}/traces", profiles.shown),
        });
    }
    let path = profiles.path.join(outcome_file(id));
    if !path.exists() {
        return;
    }
    let problem = match versioned::read::<ProfileOutcome>(&path) {
        Ok(outcome) if outcome.run != run => None,
        Ok(outcome) => {
            cell.outcome.explained = outcome.explanation.map(Arc::new).or(cell.outcome.explained.take());
            outcome.problem
        }
        Err(error) => Some(format!("{error:#}")),
    };
    cell.details.notes.extend(problem.map(|problem| format!("its profile explains nothing: {problem}")));
}
