//! What must agree for two results of a series to be compared.

use serde::{Deserialize, Serialize};
use std::fmt::Display;

/// An unknown condition agrees with anything.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conditions {
    pub gpus: Option<u32>,
    pub fewshot: Option<u32>,
    /// The evaluation's metric and filter, as `exact_match,flexible-extract`.
    pub filter: Option<String>,
    pub questions: Option<u32>,
    /// The lengths of a named workload's random prompts. Other workloads have theirs in their identity.
    pub lengths: Option<String>,
    /// What a search for the load had to meet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub latency_target: Option<String>,
    /// With no plan: the digest of what the result says of itself, where its series does not hold that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub traits: Option<String>,
}

fn difference<T: PartialEq + Display>(what: &str, before: &Option<T>, now: &Option<T>) -> Option<String> {
    match (before, now) {
        (Some(before), Some(now)) if before != now => Some(format!("{what} changed from {before} to {now}")),
        _ => None,
    }
}

impl Conditions {
    /// Why these cannot be compared with `earlier` ones.
    pub fn conflict(&self, earlier: &Self) -> Option<String> {
        let differences = [
            difference("the GPU count", &earlier.gpus, &self.gpus),
            difference("the few-shot count", &earlier.fewshot, &self.fewshot),
            difference("the filter", &earlier.filter, &self.filter),
            difference("the sample count", &earlier.questions, &self.questions),
            difference("the lengths", &earlier.lengths, &self.lengths),
            difference("the latency target", &earlier.latency_target, &self.latency_target),
            difference("what the result says of itself", &earlier.traits, &self.traits),
        ];
        let found: Vec<String> = differences.into_iter().flatten().collect();
        if found.is_empty() { None } else { Some(found.join("; ")) }
    }

    /// Tells a cell under these conditions from one under others, as `8gpus` or `5shot-1319q`.
    pub fn label(&self) -> String {
        let parts = [
            self.gpus.map(|gpus| format!("{gpus}gpus")),
            self.fewshot.map(|shots| format!("{shots}shot")),
            self.questions.map(|questions| format!("{questions}q")),
            self.filter.clone(),
            self.lengths.clone(),
        ];
        let known: Vec<String> = parts.into_iter().flatten().collect();
        if known.is_empty() { "unstated".into() } else { known.join("-") }
    }

    /// Takes on whatever `later` knows.
    pub fn learn(&mut self, later: &Self) {
        self.gpus = later.gpus.or(self.gpus);
        self.fewshot = later.fewshot.or(self.fewshot);
        self.filter = later.filter.clone().or(self.filter.take());
        self.questions = later.questions.or(self.questions);
        self.lengths = later.lengths.clone().or(self.lengths.take());
        self.latency_target = later.latency_target.clone().or(self.latency_target.take());
        self.traits = later.traits.clone().or(self.traits.take());
    }
}
