//! Reads what benchmark clients write, and decides what became of each cell.

mod assess;
mod clients;
mod discover;
mod gates;
mod measurement;
mod planned;
mod reading;
mod record;
mod unplanned;

pub use assess::assess_record;
pub use discover::Found;
pub use gates::files_under;
pub use planned::walk_plan;
#[cfg(any(test, fuzzing))]
pub use reading::read_bytes;
pub use record::{EARLIER_FOLDER, RECORD_FILE, Record};
pub use unplanned::{cells_without_plan, recorded_run};

use crate::series::Outcome;
use indexmap::IndexMap;

#[derive(Clone, Debug)]
pub struct Assessed {
    pub outcome: Outcome,
    pub details: Details,
}

/// What the report shows of a cell and the history does not keep.
#[derive(Clone, Debug, Default)]
pub struct Details {
    pub notes: Vec<String>,
    /// Values that the suite asks to see.
    pub shown: IndexMap<String, String>,
    pub log_tail: Option<String>,
    pub file: Option<String>,
    /// The model's hub id or folder.
    pub model_path: Option<String>,
    pub forbids_publishing: bool,
}

impl Assessed {
    pub fn new(outcome: Outcome, model_path: Option<String>) -> Self {
        Self { outcome, details: Details { model_path, ..Default::default() } }
    }

    fn found_in(mut self, file: &discover::ResultFile) -> Self {
        self.details.file = Some(file.shown.clone());
        self
    }
}

/// A file that gave no cell, and why.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Stray {
    pub file: String,
    pub reason: String,
}

#[derive(Debug, Default)]
pub struct Collected {
    pub cells: Vec<Assessed>,
    pub strays: Vec<Stray>,
}
