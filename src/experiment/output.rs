//! What the outputs of all experiments have in common.

use crate::report::SUMMARY_FILE;
use crate::series::metric::{self, Kind};
use crate::series::{Better, RunInfo};
use crate::util::outputs::{self, Output};
use crate::util::text::format::percent;
use crate::util::versioned::{self, Format, Version};
use crate::verdict::Interval;
use crate::verdict::paired::MetricChange;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::path::Path;

pub const COMPARISON_FILE: &str = "comparison.json";
pub const BISECT_FILE: &str = "bisect.json";
pub const PAGE_FILE: &str = "report.html";

/// Fails if an experiment in `out` would replace a file that is not an earlier one's.
pub fn check_folder(out: &Path) -> Result<()> {
    let files = [
        (COMPARISON_FILE, Output::Experiment),
        (BISECT_FILE, Output::Experiment),
        (SUMMARY_FILE, Output::Summary),
        (PAGE_FILE, Output::Page),
    ];
    outputs::check_folder(out, &files)
}

/// How both files start.
#[derive(Serialize, Deserialize)]
pub struct Heading {
    version: Version<1>,
    pub suite: String,
    pub run: RunInfo,
    /// For a bisection, the key of the finding that its cell would be in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finding: Option<String>,
}

impl Format for Heading {
    const WHAT: &str = "the result of an experiment";
    const VERSION: u64 = 1;
}

impl Heading {
    pub(super) fn new(suite: &str, run: &RunInfo, finding: Option<String>) -> Self {
        Self { version: Version, suite: suite.into(), run: run.clone(), finding }
    }

    /// The kind of experiment that a folder holds, and its heading, if it holds one.
    pub fn read(folder: &Path) -> Result<Option<(&'static str, Self)>> {
        for (kind, file) in [("comparison", COMPARISON_FILE), ("bisection", BISECT_FILE)] {
            if folder.join(file).exists() {
                return Ok(Some((kind, versioned::read(&folder.join(file))?)));
            }
        }
        Ok(None)
    }
}

/// What was written for a person.
pub struct ExperimentSummary {
    pub summary: String,
    pub sentence: String,
}

/// As `is 3.1% faster (2.2% to 4.0%`, for the caller to close.
pub fn phrase(lead: &MetricChange, interval: Interval) -> String {
    let Interval { change, low, high } = interval;
    let (near, far) = if change > 0.0 { (low, high) } else { (-high, -low) };
    let is_better = (change > 0.0) == (lead.better == Better::Higher);
    let size = percent(change.abs());
    let claim = match (lead.kind == Kind::Rate && metric::is_standard(&lead.metric), is_better) {
        (true, true) => format!("is {size} faster"),
        (true, false) => format!("is {size} slower"),
        (false, _) => {
            format!("is {size} {} in {}", if is_better { "better" } else { "worse" }, metric::label(&lead.metric))
        }
    };
    format!("{claim} ({} to {}", percent(near), percent(far))
}
