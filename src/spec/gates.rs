//! What a result must meet to pass, and what more is read from it.

use crate::series::{LatencyTarget, Threshold};
use crate::util::text::flexible::maybe_whole;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a result must meet to pass.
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
    /// These two fail no cell. They are here since they too say how a result is read.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub metrics: IndexMap<String, OwnMetric>,
    #[serde(default, skip_serializing_if = "LatencyTarget::is_empty")]
    pub latency_target: LatencyTarget,
}

/// Files that the client must have written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileGate {
    /// A file name or pattern, looked for at any depth in the cell's folder.
    pub path: String,
    /// Expect one for each prompt, not just one.
    #[serde(default)]
    pub per_prompt: bool,
    /// Each must be a WAV file of this format. Its length is not checked.
    pub wav: Option<WavFormat>,
}

/// The format that a WAV file must have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WavFormat {
    #[serde(default, deserialize_with = "maybe_whole")]
    pub sample_rate: Option<u32>,
    /// Bits of one PCM sample.
    #[serde(default, deserialize_with = "maybe_whole")]
    pub bits: Option<u16>,
    #[serde(default, deserialize_with = "maybe_whole")]
    pub channels: Option<u16>,
}

/// A number in a result, or in the server's log. One with a usual name, such as `output_throughput`, takes only a `path`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OwnMetric {
    /// Where it is in the result, with dots between keys. Default: the metric's name.
    pub path: Option<String>,
    /// In place of `path`, a pattern with one group. The metric is its last match in the server's log while the client ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
    #[serde(default)]
    pub unit: String,
    /// Without it, the metric is kept and shown, and not judged.
    #[schemars(extend("enum" = ["higher", "lower", null]), with = "Option<String>")]
    pub better: Option<crate::series::Better>,
}
