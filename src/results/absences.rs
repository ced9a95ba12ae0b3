//! The notes that stand beside the artifacts, and tell why some are not there.

use crate::util::versioned::{Format, Version};
use serde::{Deserialize, Serialize};

pub const UNDOWNLOADED_FILE: &str = "benchgrid-undownloaded.json";
pub const UNSTARTED_FILE: &str = "benchgrid-unstarted.json";

/// The artifacts of a run that could not be downloaded.
#[derive(Serialize, Deserialize)]
pub struct Undownloaded {
    pub version: Version<1>,
    pub artifacts: Vec<String>,
}

impl Format for Undownloaded {
    const WHAT: &str = "a list of artifacts that were not downloaded";
    const VERSION: u64 = 1;
}

/// The cells whose job no runner took.
#[derive(Serialize, Deserialize)]
pub struct Unstarted {
    pub version: Version<1>,
    /// The ids of the cells whose job no runner took.
    pub cells: Vec<String>,
}

impl Format for Unstarted {
    const WHAT: &str = "a list of cells that never started";
    const VERSION: u64 = 1;
}
