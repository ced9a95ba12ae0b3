//! The settings of a cell, resolved once from all of a suite's levels.

use super::command::{Template, Values, braced_names, fill_known};
use super::container::Container;
use super::gates::Gates;
use super::image::ImageSource;
use super::process::{Env, Role, nodes_for};
use super::runs_on::RunsOn;
use super::slurm::Slurm;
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
    pub prefill_gpus: Option<u32>,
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
        self.server_args.iter().chain(&self.client_args).chain(self.recipe.texts())
    }

    /// Fills those of their placeholders that have a value.
    pub fn fill(&mut self, value_of: &dyn Fn(&str) -> Option<String>) {
        for word in self.server_args.iter_mut().chain(&mut self.client_args).filter(|word| word.contains('{')) {
            *word = fill_known(word, value_of);
        }
        // Cells share their recipe, unless this makes them differ.
        if self.recipe.texts().flat_map(|value| braced_names(value)).any(|name| value_of(name).is_some()) {
            let Recipe { env, roles, .. } = Arc::make_mut(&mut self.recipe);
            for value in env.values_mut().chain(roles.iter_mut().flat_map(Role::texts_mut)) {
                *value = fill_known(value, value_of);
            }
        }
    }

    /// What is to be started, in order. One `server` is a role of one instance.
    pub fn roles(&self) -> Result<Vec<Role>, String> {
        let Recipe { server, slurm, roles, .. } = &*self.recipe;
        let Some(command) = server.command.clone() else { return Ok(roles.clone()) };
        let gpus = self.gpus.unwrap_or(0);
        let nodes = nodes_for(gpus, None, slurm.as_ref()).map_err(|error| format!("the server {error}"))?;
        Ok(vec![Role {
            name: "server".into(),
            count: 1,
            gpus,
            tp: self.tp,
            nodes,
            command,
            args: if nodes > 1 { server.spanning_args.clone() } else { Vec::new() },
            follower_args: server.follower_args.clone(),
            profile_args: server.profile_args.clone(),
            port: Some(server.port).filter(|_| !server.any_port),
            health: server.health.clone(),
            ready_minutes: server.ready_minutes,
            ..Default::default()
        }])
    }
}

impl Recipe {
    pub fn has_server(&self) -> bool {
        self.server.command.is_some() || !self.roles.is_empty()
    }

    /// The commands of the server, the client and any roles.
    pub fn commands(&self) -> impl Iterator<Item = Option<&Template>> {
        let of_roles = self.roles.iter().map(|role| Some(&role.command));
        [self.server.command.as_ref(), self.client.command.as_ref()].into_iter().chain(of_roles)
    }

    pub fn texts(&self) -> impl Iterator<Item = &String> {
        self.env.values().chain(self.roles.iter().flat_map(Role::texts))
    }
}

impl Server {
    /// As `health`: it is ready once it listens.
    pub const LISTENS: &str = "port";
}

/// How a variant's cells are run and checked. A plan holds each distinct one once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub server: Server,
    /// In place of the server's command.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub roles: Vec<Role>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slurm: Option<Slurm>,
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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spanning_args: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub follower_args: Vec<String>,
    pub health: String,
    pub ready_minutes: f64,
    pub shared: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Client {
    pub command: Option<Template>,
    pub result: Option<String>,
    /// The role that it talks to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    pub timeout_minutes: Option<f64>,
}
