//! How a cell is run and checked, resolved once from all of a suite's levels.

use super::{
    ClientDefault, Container, Env, Gates, GivenServer, ImageSource, Process, RunsOn, Slurm, Values, braced_names,
    fill_known, nodes_for, parallelism,
};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The settings of one cell. Those that a variant's cells usually share are in the recipe.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The model's hub id or folder.
    pub path: String,
    pub runner: RunsOn,
    pub timeout_minutes: f64,
    /// The model's arguments, for each process that serves it.
    pub server_args: Vec<String>,
    pub client_args: Vec<String>,
    pub tp: u32,
    /// The GPUs of all its servers together.
    pub gpus: Option<u32>,
    pub prefill_gpus: Option<u32>,
    pub decode_gpus: Option<u32>,
    /// How many samples are taken.
    pub repeats: u32,
    pub recipe: Arc<Recipe>,
    /// Known while planning. A plan file has only the image that came of it.
    pub image: Option<Arc<ImageSource>>,
}

/// A cell's processes, where they run, and what their result must meet. A plan holds each distinct recipe once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recipe {
    /// In the order in which they start. Empty if the client needs no server, or finds one running.
    pub servers: Vec<Process>,
    pub given_server: Option<GivenServer>,
    /// How long a server may have a request open and make no token. Absent, there is no limit.
    pub stall_seconds: Option<f64>,
    /// Absent in a suite that only plans.
    pub client: Option<Process>,
    pub client_defaults: Vec<ClientDefault>,
    /// The hub id or folder of the model's tokenizer, where the model itself has none that a client can load.
    pub tokenizer: Option<String>,
    /// The model's variables, for the client and for each process that serves the model.
    pub env: Env,
    /// Whether one start of the servers serves all cells of the variant.
    pub shares_servers: bool,
    /// Whether the servers use whatever GPUs they like, even busy ones.
    pub shares_gpus: bool,
    /// Where the client looks if the suite starts no server. A dry run shows it in place of a free port.
    pub usual_port: u16,
    /// The server that the client talks to. Absent, it is the last one.
    pub client_target: Option<String>,
    pub client_timeout_minutes: Option<f64>,
    /// A pattern for the result in the client's folder. Absent, the client writes `{result_file}`.
    pub result_pattern: Option<String>,
    pub container: Container,
    pub slurm: Option<Slurm>,
    pub gates: Gates,
    /// The run's values of the suite's own inputs.
    pub inputs: Values,
}

impl Settings {
    /// The arguments and the variables' values, which may hold placeholders.
    pub fn texts(&self) -> impl Iterator<Item = &String> {
        self.server_args.iter().chain(&self.client_args).chain(self.recipe.texts())
    }

    /// Adds arguments that override the model's own, with the GPUs that they ask for.
    pub fn add_server_args(&mut self, added: &[String]) -> Result<(), String> {
        let before = parallelism::of(&self.server_args);
        self.server_args.extend(added.iter().cloned());
        let after = parallelism::of(&self.server_args);
        let recipe = Arc::make_mut(&mut self.recipe);
        if after != before && !recipe.has_several_servers() {
            self.tp = after.tp;
            self.gpus = self.gpus.map(|_| after.gpus);
            for server in &mut recipe.servers {
                server.tp = self.tp;
                server.gpus = self.gpus.unwrap_or(0);
                server.nodes = nodes_for(server.gpus, None, recipe.slurm.as_ref())
                    .map_err(|error| format!("the server {error}"))?;
            }
        }
        // A role's own come after the model's, and must not undo these.
        for role in recipe.servers.iter_mut().filter(|role| role.serves_model) {
            let is_also_the_roles =
                |flag: String| role.args.iter().any(|own| parallelism::flag_name(own).as_ref() == Some(&flag));
            if added.iter().filter_map(|word| parallelism::flag_name(word)).any(is_also_the_roles) {
                role.args.extend(added.iter().cloned());
            }
        }
        Ok(())
    }

    /// Fills those of their placeholders that have a value.
    pub fn fill(&mut self, value_of: &dyn Fn(&str) -> Option<String>) {
        // An input that was left empty is no argument.
        let is_argument = |word: &String| !word.contains('{') || !fill_known(word, value_of).is_empty();
        self.server_args.retain(is_argument);
        self.client_args.retain(is_argument);
        for word in self.server_args.iter_mut().chain(&mut self.client_args).filter(|word| word.contains('{')) {
            *word = fill_known(word, value_of);
        }
        // Cells share their recipe, unless this makes them differ.
        if self.recipe.texts().flat_map(|text| braced_names(text)).any(|name| value_of(name).is_some()) {
            let Recipe { env, servers, client, .. } = Arc::make_mut(&mut self.recipe);
            for process in servers.iter_mut().chain(client.as_mut()) {
                process.args.retain(is_argument);
            }
            let of_processes = servers.iter_mut().chain(client).flat_map(Process::texts_mut);
            for text in env.values_mut().chain(of_processes) {
                *text = fill_known(text, value_of);
            }
        }
    }
}

impl Recipe {
    pub fn has_server(&self) -> bool {
        !self.servers.is_empty()
    }

    /// If not, the cell's `tp` and `gpus` are its server's too, and that server need not be kept to some of the GPUs.
    pub fn has_several_servers(&self) -> bool {
        self.servers.len() > 1 || self.servers.iter().any(|server| server.count > 1)
    }

    /// The servers, and then the client.
    pub fn processes(&self) -> impl Iterator<Item = &Process> {
        self.servers.iter().chain(&self.client)
    }

    pub fn processes_mut(&mut self) -> impl Iterator<Item = &mut Process> {
        self.servers.iter_mut().chain(&mut self.client)
    }

    pub fn texts(&self) -> impl Iterator<Item = &String> {
        self.env.values().chain(self.processes().flat_map(Process::texts))
    }
}
