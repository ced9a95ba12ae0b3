//! The programs that a cell starts.

use super::command::Template;
use super::slurm::Slurm;
use crate::util::limits;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Environment variables, in the order in which they were written.
pub type Env = IndexMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Role {
    pub name: String,
    pub count: u32,
    /// Of one instance.
    pub gpus: u32,
    pub tp: u32,
    /// That one instance spans.
    pub nodes: u32,
    pub phase: Option<Phase>,
    /// Empty in a suite that only plans, and has no client either.
    pub command: Template,
    pub args: Vec<String>,
    pub follower_args: Vec<String>,
    pub profile_args: Vec<String>,
    pub env: Env,
    pub port: Option<u16>,
    pub health: String,
    pub ready_minutes: f64,
    pub needs: Vec<String>,
}

impl Role {
    /// The arguments and the variables' values.
    pub fn texts(&self) -> impl Iterator<Item = &String> {
        self.args.iter().chain(&self.follower_args).chain(self.env.values())
    }

    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.args.iter_mut().chain(&mut self.follower_args).chain(self.env.values_mut())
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

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Prefill,
    Decode,
}
