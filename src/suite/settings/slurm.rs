//! `slurm`: the servers run on nodes that Slurm allocates.

use crate::spec::{ClientPlace, Slurm};
use crate::suite::at::At;
use crate::suite::scalars::{Number, Positive, Words, replace};
use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

/// These would make the job another's, or hide it from the benchgrid that must cancel it.
const OWN_FLAGS: [&str; 7] = ["--job-name", "-J", "--jobid", "--clusters", "-M", "--nodes", "-N"];

/// How to ask Slurm for nodes.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SlurmKeys {
    pub partition: Option<String>,
    pub account: Option<String>,
    /// The GPUs of one node. Default 8.
    pub gpus_per_node: Option<Positive>,
    /// The allocation's time limit, as Slurm writes it. Default: the job's `timeout_minutes`.
    #[schemars(with = "Option<serde_json::Value>")]
    pub time: Option<String>,
    /// How long a job may wait in the queue. Default 60.
    pub queue_minutes: Option<Number>,
    /// Whether it takes whole nodes, with all their memory. Default true.
    pub exclusive: Option<bool>,
    /// More arguments for salloc.
    pub flags: Option<Words>,
    /// More arguments for each srun.
    pub step_flags: Option<Words>,
    /// Run images through pyxis, and not through the container engine on each node.
    pub pyxis: Option<bool>,
    /// Where the client runs. Default: on a node if it has an image, and else on the runner.
    pub client: Option<ClientPlace>,
}

fn is_own_flag(word: &str) -> bool {
    let name = word.split('=').next().unwrap_or(word);
    OWN_FLAGS.iter().any(|own| name == *own || (own.len() == 2 && word.starts_with(own)))
}

impl SlurmKeys {
    pub fn merge(&mut self, keys: &Self, at: &At) -> Result<()> {
        at.key("queue_minutes").minutes(keys.queue_minutes)?;
        if let Some(time) = keys.time.as_ref().filter(|time| Slurm::minutes(time).is_none()) {
            return Err(at.key("time").error(format!("found `{time}`; expected minutes, or a time such as 4:00:00")));
        }
        for (key, words) in [("flags", &keys.flags), ("step_flags", &keys.step_flags)] {
            if let Some(word) = words.iter().flat_map(Words::to_vec).find(|word| is_own_flag(word)) {
                return Err(at.key(key).error(format!("found `{word}`, which benchgrid sets itself; remove it")));
            }
        }
        let Self {
            partition,
            account,
            gpus_per_node,
            time,
            queue_minutes,
            exclusive,
            flags,
            step_flags,
            pyxis,
            client,
        } = keys.clone();
        replace(&mut self.partition, partition);
        replace(&mut self.account, account);
        replace(&mut self.gpus_per_node, gpus_per_node);
        replace(&mut self.time, time);
        replace(&mut self.queue_minutes, queue_minutes);
        replace(&mut self.exclusive, exclusive);
        replace(&mut self.pyxis, pyxis);
        replace(&mut self.client, client);
        Words::add(&mut self.flags, &flags);
        Words::add(&mut self.step_flags, &step_flags);
        Ok(())
    }

    pub fn resolve(self) -> Slurm {
        Slurm {
            partition: self.partition,
            account: self.account,
            gpus_per_node: self.gpus_per_node.map_or(8, |gpus| gpus.0),
            time: self.time,
            queue_minutes: self.queue_minutes.map_or(60.0, |minutes| minutes.0),
            exclusive: self.exclusive.unwrap_or(true),
            flags: Words::of(&self.flags),
            step_flags: Words::of(&self.step_flags),
            pyxis: self.pyxis.unwrap_or(false),
            client: self.client,
        }
    }
}
