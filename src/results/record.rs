//! What `run` writes beside each cell's result: what ran, and how it ended.

use crate::files::Version1;
use crate::plan::Cell;
use crate::series::{Image, RunInfo};
use crate::suite::Gates;
use serde::{Deserialize, Serialize};

pub const RECORD_FILE: &str = "benchgrid-cell.json";
/// Where `run` keeps the results that it found in its way. `report` does not look there.
pub const EARLIER_FOLDER: &str = ".earlier";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub version: Version1,
    pub suite: String,
    pub run: RunInfo,
    pub publish: bool,
    /// An extra sample that confirms or clears a suspect.
    pub is_confirmation: bool,
    pub cell: Cell,
    pub gates: Gates,
    /// Tells whether the commands or the environment have changed since.
    pub recipe_digest: String,
    pub image: Image,
    pub server_command: Option<Vec<String>>,
    pub client_command: Vec<String>,
    pub server_start_seconds: Option<f64>,
    pub client_seconds: Option<f64>,
    pub gpu_name: Option<String>,
    /// The GPUs that the machine has. The cell may use fewer.
    pub gpu_count: Option<u32>,
    /// The client's result, relative to this file's folder.
    pub result: Option<String>,
    /// Why the cell failed before there was a result to judge.
    pub failure: Option<String>,
    pub log_tail: Option<String>,
}
