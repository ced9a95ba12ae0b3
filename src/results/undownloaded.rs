//! The note that a download leaves beside the artifacts, of those that it could not get.

use crate::versioned::{Format, Version};
use serde::{Deserialize, Serialize};

pub const UNDOWNLOADED_FILE: &str = "benchgrid-undownloaded.json";

#[derive(Serialize, Deserialize)]
pub struct Undownloaded {
    pub version: Version<1>,
    pub artifacts: Vec<String>,
}

impl Format for Undownloaded {
    const WHAT: &str = "a list of artifacts that were not downloaded";
    const VERSION: u64 = 1;
}
