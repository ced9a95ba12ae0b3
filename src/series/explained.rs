//! What a regression's profiles showed, as far as the history keeps it.

use serde::{Deserialize, Serialize};

/// The sentences of an explanation, and the figures of its chart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Explained {
    pub text: String,
    /// Of the phase that changed most. They add up to a step.
    pub parts: Vec<StepPart>,
}

/// One kind of work in a step, on the last good image and on the new one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepPart {
    pub kind: String,
    pub base_ms: f64,
    pub head_ms: f64,
}
