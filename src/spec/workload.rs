//! What the client sends.

use super::settings::Settings;
use crate::series::{Load, Workload};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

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

/// One workload at one load: a cell, less its model.
#[derive(Clone, Debug)]
pub struct Shape {
    pub workload: Workload,
    pub load: Load,
    /// A named workload can have random prompts too.
    pub random: Option<Random>,
    /// Whether the id needs the load, because the named workload has several.
    pub id_has_load: bool,
    /// The place of its workload among the variant's.
    pub listed_at: usize,
    pub prompts: Option<u32>,
    pub warmups: Option<u32>,
    pub dataset: Option<String>,
    pub dataset_name: Option<String>,
    pub dataset_env: Option<String>,
    pub evaluation: Option<Evaluation>,
    pub client_args: Vec<String>,
    /// In place of the variant's, where the workload has settings of its own.
    pub settings: Option<Arc<Settings>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evaluation {
    pub task: String,
    pub fewshot: Option<u32>,
    pub metric: Option<String>,
    pub filter: Option<String>,
    pub retries: u32,
}
