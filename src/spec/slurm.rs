//! What a cell asks of Slurm.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Where the client runs when the servers are on Slurm's nodes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClientPlace {
    Runner,
    Node,
}

/// The settings under `slurm`, with their defaults applied.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slurm {
    pub partition: Option<String>,
    pub account: Option<String>,
    pub gpus_per_node: u32,
    pub time: Option<String>,
    pub queue_minutes: f64,
    pub exclusive: bool,
    pub flags: Vec<String>,
    pub step_flags: Vec<String>,
    pub pyxis: bool,
    pub client: Option<ClientPlace>,
}

impl Slurm {
    /// A time as Slurm writes it.
    pub fn minutes(time: &str) -> Option<f64> {
        if ["unlimited", "infinite"].iter().any(|word| time.eq_ignore_ascii_case(word)) {
            return Some(f64::INFINITY);
        }
        let parts: Vec<u32> =
            time.splitn(2, '-').flat_map(|part| part.split(':')).map(str::parse).collect::<Result<_, _>>().ok()?;
        let units = [1440.0, 60.0, 1.0, 1.0 / 60.0];
        let first = match parts.len() {
            2..=4 if time.contains('-') => 0,
            3 => 1,
            1 | 2 => 2,
            _ => return None,
        };
        Some(parts.iter().zip(&units[first..]).map(|(part, unit)| f64::from(*part) * unit).sum())
    }
}
