//! The programs that a cell starts. One server, each role of several servers, and the client are all processes.

use super::{Slurm, Template};
use crate::util::limits;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Environment variables, in the order in which they were written.
pub type Env = IndexMap<String, String>;

/// One program of a cell. It may have several instances, and an instance may span several nodes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Process {
    /// `server`, `client`, or the name of its role.
    pub name: String,
    /// Empty in a suite that only plans, and has no client either.
    pub command: Template,
    /// Its own arguments, which follow the model's.
    pub args: Vec<String>,
    /// Its own variables, which override the model's.
    pub env: Env,
    /// Its own image, in place of the cell's.
    pub image: Option<String>,
    /// Whether it runs the model, and so gets the model's arguments and variables. A router does not.
    pub serves_model: bool,
    /// The number of its instances.
    pub count: u32,
    /// The GPUs of one instance.
    pub gpus: u32,
    pub tp: u32,
    /// The nodes that one instance spans.
    pub nodes: u32,
    pub phase: Option<Phase>,
    /// More arguments, for an instance that spans nodes.
    pub spanning_args: Vec<String>,
    /// Yet more, for all its nodes but the first.
    pub follower_args: Vec<String>,
    /// The arguments that switch its profiler on.
    pub profile_args: Vec<String>,
    /// A command that prints `name==version` lines where it runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub versions: Option<Template>,
    /// None if any free port will do.
    pub port: Option<u16>,
    /// The path that answers 200 once it is ready, or [`Self::LISTENS`].
    pub health: String,
    pub ready_minutes: f64,
    /// Patterns. A line of its log that matches one ends the cell.
    pub fatal_log: Vec<String>,
    /// The processes that must be healthy before it starts.
    pub needs: Vec<String>,
}

/// A server that already runs. benchgrid neither starts nor ends it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GivenServer {
    /// With no `/` or `/v1` at its end.
    pub url: String,
    pub health: String,
    pub ready_minutes: f64,
}

/// Arguments by which a client's preset fixes what its tool leaves to a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClientDefault {
    pub args: Vec<String>,
    /// They are left out if `client_args` holds one of these texts.
    pub unless: Vec<String>,
    #[serde(default)]
    pub only_for_random_prompts: bool,
}

/// The half of disaggregated serving that a process does.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Prefill,
    Decode,
}

impl Process {
    /// The name of the process that a suite's `server` describes.
    pub const SERVER: &str = "server";
    pub const CLIENT: &str = "client";
    /// As `health`, this means that it is ready once it listens.
    pub const LISTENS: &str = "port";

    /// A client that runs this command.
    pub fn client(command: Template) -> Self {
        Self { name: Self::CLIENT.into(), command, count: 1, nodes: 1, ..Default::default() }
    }

    /// Its own arguments on one node of an instance. Ranks count from 0.
    pub fn args_at(&self, rank: u32) -> Vec<String> {
        let mut args = self.args.clone();
        if self.nodes > 1 {
            args.extend(self.spanning_args.iter().cloned());
        }
        if rank > 0 {
            args.extend(self.follower_args.iter().cloned());
        }
        args
    }

    /// Its arguments and its variables' values, which may hold placeholders.
    pub fn texts(&self) -> impl Iterator<Item = &String> {
        self.args.iter().chain(&self.spanning_args).chain(&self.follower_args).chain(self.env.values())
    }

    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let args = self.args.iter_mut().chain(&mut self.spanning_args).chain(&mut self.follower_args);
        args.chain(self.env.values_mut())
    }
}

/// The nodes that an instance of so many GPUs spans, each with an equal share.
pub fn nodes_for(gpus: u32, given: Option<u32>, slurm: Option<&Slurm>) -> Result<u32, String> {
    let Some(Slurm { gpus_per_node, .. }) = slurm else {
        return match given {
            Some(nodes @ 2..) => Err(format!("spans {nodes} nodes, which needs `slurm`")),
            _ => Ok(1),
        };
    };
    let nodes = given.unwrap_or(gpus.div_ceil(*gpus_per_node).max(1));
    if nodes > limits::PROCESSES || !gpus.is_multiple_of(nodes) || gpus / nodes > *gpus_per_node {
        return Err(format!("has {gpus} GPUs, which cannot be shared equally by {nodes} nodes of {gpus_per_node}"));
    }
    Ok(nodes)
}
