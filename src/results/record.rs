//! What `run` writes beside each sample's result: what ran, and how it ended. This is version 1 of that file.

use super::cause::Cause;
use super::searched::Searched;
use crate::series::{Fault, Image, Packages, Parts, Purpose, Reason, RunInfo};
use crate::spec::plan_file::StoredCell;
use crate::spec::{CellSpec, Gates, Process, Recipe, Template};
use crate::util::versioned::{Format, Version};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

pub const RECORD_FILE: &str = "benchgrid-cell.json";
/// Where `run` keeps the results that it found in its way. `report` does not look there.
pub const EARLIER_FOLDER: &str = ".earlier";
/// Where the samples with a profiler on go. `report` does not look there either.
pub const PROFILES_FOLDER: &str = "benchgrid-profiles";
/// Where a search keeps its samples, within its cell's folder. `report` reads only the one that the cell's record names.
pub const LOADS_FOLDER: &str = "benchgrid-loads";

/// The file `benchgrid-cell.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub version: Version<1>,
    pub suite: String,
    pub run: RunInfo,
    pub publish: bool,
    /// An extra sample that confirms or clears a suspect.
    pub is_confirmation: bool,
    /// One of the last good image, which the confirmations are set against.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_control: bool,
    pub cell: StoredCell,
    pub gates: Gates,
    /// Tells whether the setup has changed since.
    #[serde(rename = "recipe_digest")]
    pub setup_digest: String,
    /// In an experiment, a digest of the checkout's uncommitted changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edits: Option<String>,
    pub setup: Option<Parts>,
    pub image: Image,
    /// What its name stood for on this machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image_id: Option<String>,
    pub server_command: Option<Vec<String>>,
    /// Each process of `servers`, or of a server on Slurm.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub servers: Vec<Started>,
    /// Only in the sample that waited for the allocation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub queued: Option<Queued>,
    pub client_command: Vec<String>,
    /// Absent where the sample found its server running.
    pub server_start_seconds: Option<f64>,
    pub client_seconds: Option<f64>,
    pub runner: Option<String>,
    pub gpu_name: Option<String>,
    /// The GPUs that the machine has. The cell may use fewer.
    pub gpu_count: Option<u32>,
    /// The ones that its server was given, by their numbers in the maker's tool.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gpus_used: Vec<u32>,
    pub driver: Option<String>,
    pub power: Option<Power>,
    /// The client's result, relative to this file's folder.
    pub result: Option<String>,
    /// Why the cell failed before there was a result to judge.
    pub failure: Option<String>,
    /// The same, as it may be published.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<Fault>,
    /// The lines around the error, or else the end of the log.
    pub log_tail: Option<String>,
    #[serde(default)]
    pub observed: Observed,
}

/// What `run` learned of a sample that the client's result does not hold.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Observed {
    /// Why requests failed, as a log tells it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_error: Option<Cause>,
    /// The suite's metrics that were found in the server's log.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub log_metrics: BTreeMap<String, f64>,
    /// The metrics that its counters gave.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub counters: BTreeMap<String, f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub packages: Option<Packages>,
    /// What the server called the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub served_model: Option<String>,
    /// Only where the client had to compete for a core.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overload: Option<Overload>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub search: Option<Searched>,
}

/// A machine that has far more to run than it has cores.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Overload {
    /// The load average of the last minute.
    pub load: f64,
    pub cores: usize,
}

/// One server process that was started for a sample.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Started {
    /// Its role, its number and its node.
    pub title: String,
    pub url: String,
    pub command: Vec<String>,
}

/// A wait for Slurm. It counts neither as a server's start nor as GPU time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Queued {
    pub job: String,
    pub seconds: f64,
    pub nodes: String,
}

/// What the server's GPUs drew together while the client ran.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Power {
    pub readings: u32,
    pub mean_watts: Option<f64>,
    pub peak_watts: Option<f64>,
    /// The readings at which any of the GPUs was held back.
    pub throttled: u32,
    pub throttled_by: Vec<String>,
}

impl Format for Record {
    const WHAT: &str = "a cell's record";
    const VERSION: u64 = 1;
}

impl Record {
    pub fn purpose(&self) -> Purpose {
        if self.is_control {
            Purpose::Control
        } else if self.is_confirmation {
            Purpose::Confirm
        } else {
            Purpose::Measure
        }
    }

    pub fn set_failure(&mut self, reason: Option<&Reason>) {
        self.failure = reason.map(Reason::to_string);
        self.faults = reason.map(|reason| reason.faults().to_vec()).unwrap_or_default();
    }

    pub fn failure_reason(&self) -> Option<Reason> {
        let text = self.failure.as_ref()?;
        Some(Reason::of_faults(self.faults.clone()).unwrap_or_else(|| Reason::of_text(text)).told(text))
    }

    /// The cell as it was planned, with the client's command as it ran.
    pub fn cell(&self) -> Result<CellSpec> {
        let client = Process::client(Template::of_words(self.client_command.clone()));
        let recipe = Recipe { gates: self.gates.clone(), client: Some(client), ..Default::default() };
        self.cell.clone().into_cell(Arc::new(recipe), &self.image)
    }
}
