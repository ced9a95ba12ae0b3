//! A cell of a version 1 record, which is only ever read.

use super::series::StoredSeries;
use crate::series::metric::{ACCURACY, Name};
use crate::series::{
    CellResult, Conditions, Machine, Metrics, PublicSetup, Purpose, Reason, Sample, Samples, Status, Units, Verdict,
};
use serde::Deserialize;
use std::collections::BTreeMap;

/// A cell as version 1 of the history has it.
#[derive(Deserialize)]
pub struct CellV1 {
    id: String,
    name: String,
    series: StoredSeries,
    status: Status,
    reason: Option<String>,
    pub verdict: Option<Verdict>,
    metrics: Metrics,
    #[serde(default)]
    reruns: Vec<Metrics>,
    #[serde(default)]
    units: Units,
    gpus: Option<u32>,
    fewshot: Option<u32>,
    filter: Option<String>,
    questions: Option<u32>,
    image: Option<String>,
    server_args_digest: Option<String>,
    hardware: Option<String>,
    completed: Option<u32>,
    requested: Option<u32>,
    accuracy_gate: Option<f64>,
    #[serde(default)]
    original_names: BTreeMap<Name, String>,
}

impl CellV1 {
    pub fn into_outcome(self, attempt: u32) -> CellResult {
        let Self { gpus, fewshot, filter, questions, .. } = self;
        let shared = Sample {
            attempt,
            setup: PublicSetup { image: self.image, server_args: self.server_args_digest, ..Default::default() },
            machine: Machine { gpu: self.hardware, ..Default::default() },
            status: self.status,
            reason: self.reason.as_deref().map(Reason::of_text),
            units: self.units,
            conditions: Conditions { gpus, fewshot, filter, questions, ..Default::default() },
            completed: self.completed,
            requested: self.requested,
            ..Default::default()
        };
        let mut samples = Vec::new();
        for metrics in self.reruns {
            samples.push(Sample { purpose: Purpose::Confirm, metrics, ..shared.clone() });
        }
        samples.push(Sample { metrics: self.metrics, ..shared });
        for sample in &mut samples {
            // Version 1 called every score up to 1 an accuracy, an error rate too.
            if let Some(score) = sample.metrics.remove(ACCURACY) {
                sample.set_score(score, None);
            }
        }
        let outcome = CellResult::new(self.id, self.series.into(), self.name, Samples::count([samples]));
        CellResult { accuracy_gate: self.accuracy_gate, original_names: self.original_names, ..outcome }
    }
}
