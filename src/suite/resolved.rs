//! The settings of a cell, resolved once from all of a suite's levels.

use super::image::ImageSource;
use super::raw::FileGate;
use super::settings::Container;
use super::{Env, RunsOn, Template, Values, braced_names, fill_known};
use crate::series::Threshold;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub path: String,
    pub runner: RunsOn,
    pub timeout_minutes: f64,
    pub server_args: Vec<String>,
    pub client_args: Vec<String>,
    pub tp: u32,
    pub gpus: Option<u32>,
    pub decode_gpus: Option<u32>,
    /// How many samples are taken.
    pub repeats: u32,
    pub recipe: Arc<Recipe>,
    /// Known while planning. A plan has the image that came of it.
    pub image: Option<Arc<ImageSource>>,
}

impl Settings {
    /// The arguments and the variables' values, which may hold placeholders.
    pub fn texts(&self) -> impl Iterator<Item = &String> {
        self.server_args.iter().chain(&self.client_args).chain(self.recipe.env.values())
    }

    /// Fills those of their placeholders that have a value.
    pub fn fill(&mut self, value_of: &dyn Fn(&str) -> Option<String>) {
        for word in self.server_args.iter_mut().chain(&mut self.client_args).filter(|word| word.contains('{')) {
            *word = fill_known(word, value_of);
        }
        // Cells share their recipe, unless this makes them differ.
        if self.recipe.env.values().flat_map(|value| braced_names(value)).any(|name| value_of(name).is_some()) {
            for value in Arc::make_mut(&mut self.recipe).env.values_mut() {
                *value = fill_known(value, value_of);
            }
        }
    }
}

/// How a variant's cells are run and checked. A plan holds each distinct one once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub server: Server,
    pub client: Client,
    pub env: Env,
    pub gates: Gates,
    /// The run's values of the suite's own inputs.
    #[serde(default, skip_serializing_if = "Values::is_empty")]
    pub inputs: Values,
    /// What it adds to the suite's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub container: Option<Container>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Server {
    /// Absent when the client needs no server, or finds one running.
    pub command: Option<Template>,
    pub port: u16,
    /// Whether any free port may take the place of `port`.
    #[serde(default)]
    pub any_port: bool,
    /// The server uses whatever GPUs it likes, even ones that are in use.
    #[serde(default)]
    pub shares_gpus: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub profile_args: Vec<String>,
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
