//! What the client sends.

use serde::{Deserialize, Serialize};

/// Prompts with lengths from `ratio` times these up to these.
#[derive(Clone, Copy, Debug)]
pub struct Random {
    pub isl: u32,
    pub osl: u32,
    pub ratio: f64,
}

impl Random {
    /// The middle of the range of a length.
    pub fn mean(self, length: u32) -> f64 {
        f64::from(length) * (1.0 + self.ratio) / 2.0
    }
}

/// What the client sends in one cell, beyond the lengths and the load that name its series.
#[derive(Clone, Debug, Default)]
pub struct WorkloadSpec {
    /// A named workload can have random prompts too.
    pub random: Option<Random>,
    pub prompts: Option<u32>,
    pub warmups: Option<u32>,
    pub dataset: Option<String>,
    /// The client's word for the kind of dataset.
    pub dataset_name: Option<String>,
    /// A variable that may name a local copy of the dataset.
    pub dataset_env: Option<String>,
    pub evaluation: Option<Evaluation>,
    pub search: Option<LoadSearch>,
}

/// The concurrencies among which a cell looks for the highest that meets its latency target.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoadSearch {
    pub least: u32,
    pub most: u32,
    /// These two are the counts that grow with the concurrency. A fixed count is the workload's.
    pub prompts_per_user: Option<u32>,
    pub warmups_per_user: Option<u32>,
    /// Where it begins, if an earlier search is known.
    pub last_answer: Option<u32>,
}

/// An lm-eval task, and which of its figures is the score.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evaluation {
    pub task: String,
    pub fewshot: Option<u32>,
    pub metric: Option<String>,
    pub filter: Option<String>,
    pub retries: u32,
}
