//! The settings of a cell, resolved once from all of a suite's levels.

use super::raw::FileGate;
use super::{Env, Labels, Template};
use crate::series::Threshold;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub path: String,
    pub runner: Labels,
    pub timeout_minutes: f64,
    pub server_args: Vec<String>,
    pub client_args: Vec<String>,
    pub tp: u32,
    pub gpus: Option<u32>,
    pub decode_gpus: Option<u32>,
    /// How many samples are taken.
    pub repeats: u32,
    pub recipe: Arc<Recipe>,
}

/// How a variant's cells are run and checked. A plan holds each distinct one once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub server: Server,
    pub client: Client,
    pub env: Env,
    pub gates: Gates,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Server {
    /// Absent when the client needs no server, or finds one running.
    pub command: Option<Template>,
    pub port: u16,
    pub health: String,
    pub ready_minutes: f64,
    pub shared: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Client {
    pub command: Option<Template>,
    pub result: Option<String>,
    pub timeout_minutes: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Gates {
    pub accuracy: Option<f64>,
    pub min: IndexMap<String, f64>,
    pub max: IndexMap<String, f64>,
    pub fields: IndexMap<String, Option<String>>,
    pub files: Vec<FileGate>,
    pub show: IndexMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed_requests: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token_lengths: Option<Threshold>,
}
