//! A cell of a run's record, with its samples.

use super::is_default;
use super::series::StoredSeries;
use crate::series::metric::Name;
use crate::series::{
    CellResult, Conditions, Explained, Machine, Metrics, Packages, Parts, PublicSetup, Purpose, Sample, Samples,
};
use crate::series::{Fault, Reason, Status, Units, Verdict, public};
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A cell as a history record has it.
#[derive(Serialize, Deserialize)]
pub struct StoredCell<'a> {
    id: Cow<'a, str>,
    name: Cow<'a, str>,
    series: StoredSeries,
    /// As reported at the time. Nothing is derived from it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub verdict: Option<Verdict>,
    #[serde(default, skip_serializing_if = "is_default")]
    accuracy_gate: Option<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    original_names: BTreeMap<Name, String>,
    /// Only an imported cell comes withdrawn. Others are withdrawn by a record of their own.
    #[serde(default, skip_serializing_if = "is_default")]
    excluded: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    explained: Option<Arc<Explained>>,
    samples: Vec<StoredSample>,
}

#[derive(Serialize, Deserialize)]
struct StoredSample {
    #[serde(default, skip_serializing_if = "is_default")]
    purpose: Purpose,
    attempt: u32,
    status: Status,
    #[serde(default, skip_serializing_if = "is_default")]
    faults: Vec<Fault>,
    /// Up to version 3. It is free text, which may quote a log, so it is never written.
    #[serde(default, skip_serializing)]
    reason: Option<String>,
    /// Only in version 2.
    #[serde(default, skip_serializing)]
    metrics: Metrics,
    /// An index into the record's lists of names.
    #[serde(default, skip_serializing_if = "is_default")]
    names: usize,
    #[serde(default)]
    values: Vec<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    units: Units,
    #[serde(default, skip_serializing_if = "is_default")]
    seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    start_seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    completed: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    requested: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    gpus: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    fewshot: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    filter: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    questions: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    lengths: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    latency_target: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    traits: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    image: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    prompts: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    warmups: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    server_args_digest: Option<String>,
    /// An index into the record's setups.
    #[serde(default, skip_serializing_if = "is_default")]
    setup: Option<usize>,
    #[serde(default, skip_serializing_if = "is_default")]
    stated: BTreeMap<String, String>,
    /// An index into the record's lists of packages.
    #[serde(default, skip_serializing_if = "is_default")]
    packages: Option<usize>,
    #[serde(default, skip_serializing_if = "is_default")]
    runner: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    hardware: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    driver: Option<String>,
}

/// The parts of a setup as a history record has them.
#[derive(Serialize, Deserialize)]
pub struct StoredSetup {
    path: String,
    #[serde(default, skip_serializing_if = "is_default")]
    dataset: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    commands: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    args: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "is_default")]
    client_args: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "is_default")]
    env: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "is_default")]
    inputs: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "is_default")]
    settings: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "is_default")]
    images: BTreeMap<String, String>,
}

impl From<&Parts> for StoredSetup {
    fn from(parts: &Parts) -> Self {
        let Parts { path, dataset, commands, args, client_args, env, inputs, settings, images } = parts.clone();
        let path = public::location(&path);
        let dataset = dataset.as_deref().map(public::location);
        Self {
            path,
            dataset,
            commands,
            args,
            client_args,
            env,
            inputs: public_labels(inputs),
            settings: public_labels(settings),
            images: images.into_iter().map(|(name, image)| (name, public::image(&image))).collect(),
        }
    }
}

pub fn public_labels(labels: BTreeMap<String, String>) -> BTreeMap<String, String> {
    labels.into_iter().map(|(name, value)| (name, public::label(&value))).collect()
}

impl From<StoredSetup> for Parts {
    fn from(stored: StoredSetup) -> Self {
        let StoredSetup { path, dataset, commands, args, client_args, env, inputs, settings, images } = stored;
        Self { path, dataset, commands, args, client_args, env, inputs, settings, images }
    }
}

/// What the samples of a record share, as it is written.
#[derive(Default)]
pub struct Shared<'a> {
    /// Outside Actions a machine goes by its host's name, which nobody chose for the public.
    pub is_local: bool,
    pub setups: IndexSet<&'a Parts>,
    pub packages: IndexSet<&'a Packages>,
    pub metric_names: IndexSet<Vec<&'a Name>>,
}

/// The same, as it is read.
pub struct Tables {
    pub setups: Vec<Arc<Parts>>,
    pub packages: Vec<Option<Packages>>,
    pub metric_names: Vec<Vec<Name>>,
}

impl<'a> StoredCell<'a> {
    pub fn new(cell: &'a CellResult, verdict: Option<Verdict>, shared: &mut Shared<'a>) -> Self {
        let samples = cell.samples.measurements().iter().chain(cell.samples.reruns());
        Self {
            id: cell.id.as_str().into(),
            name: cell.name.as_str().into(),
            series: (&cell.series).into(),
            verdict,
            accuracy_gate: cell.accuracy_gate,
            original_names: cell.original_names.clone(),
            excluded: cell.excluded.clone(),
            explained: cell.explained.clone(),
            samples: samples.map(|sample| StoredSample::new(sample, shared)).collect(),
        }
    }

    pub fn into_outcome(self, tables: &Tables) -> CellResult {
        let samples = self.samples.into_iter().map(|sample| sample.into_sample(tables)).collect();
        CellResult {
            id: self.id.into_owned(),
            series: self.series.into(),
            name: self.name.into_owned(),
            samples: Samples::count([samples]),
            accuracy_gate: self.accuracy_gate,
            original_names: self.original_names,
            excluded: self.excluded,
            explained: self.explained,
        }
    }
}

impl StoredSample {
    fn new<'a>(sample: &'a Sample, shared: &mut Shared<'a>) -> Self {
        let Conditions { gpus, fewshot, filter, questions, lengths, latency_target, traits } =
            sample.conditions.clone();
        let Machine { runner, gpu, driver } = sample.machine.clone();
        Self {
            purpose: sample.purpose,
            attempt: sample.attempt,
            status: sample.status,
            faults: sample.faults().to_vec(),
            reason: None,
            metrics: Metrics::new(),
            names: shared.metric_names.insert_full(sample.metrics.keys().collect()).0,
            values: sample.metrics.values().copied().collect(),
            units: sample.units.clone(),
            seconds: sample.seconds,
            start_seconds: sample.start_seconds,
            completed: sample.completed,
            requested: sample.requested,
            gpus,
            fewshot,
            filter,
            questions,
            lengths,
            latency_target,
            traits,
            image: sample.setup.image.as_deref().map(public::image),
            prompts: sample.setup.prompts,
            warmups: sample.setup.warmups,
            server_args_digest: sample.setup.server_args.clone(),
            setup: sample.setup.parts.as_deref().map(|parts| shared.setups.insert_full(parts).0),
            stated: public_labels(sample.setup.stated.clone()),
            packages: sample.setup.packages.as_ref().map(|packages| shared.packages.insert_full(packages).0),
            runner: runner.as_deref().map(if shared.is_local { public::private } else { public::label }),
            hardware: gpu.as_deref().map(public::label),
            driver: driver.as_deref().map(public::label),
        }
    }

    fn into_sample(self, tables: &Tables) -> Sample {
        let Self { gpus, fewshot, filter, questions, lengths, latency_target, traits, .. } = self;
        let parts = self.setup.and_then(|index| tables.setups.get(index)).cloned();
        let mut metrics = self.metrics;
        metrics.extend(tables.metric_names.get(self.names).into_iter().flatten().cloned().zip(self.values));
        Sample {
            purpose: self.purpose,
            attempt: self.attempt,
            setup: PublicSetup {
                image: self.image,
                prompts: self.prompts,
                warmups: self.warmups,
                server_args: self.server_args_digest,
                parts,
                stated: self.stated,
                packages: self.packages.and_then(|index| tables.packages.get(index)?.clone()),
            },
            machine: Machine { runner: self.runner, gpu: self.hardware, driver: self.driver },
            seconds: self.seconds,
            start_seconds: self.start_seconds,
            status: self.status,
            reason: Reason::of_faults(self.faults).or(self.reason.as_deref().map(Reason::of_text)),
            metrics,
            units: self.units,
            conditions: Conditions { gpus, fewshot, filter, questions, lengths, latency_target, traits },
            completed: self.completed,
            requested: self.requested,
        }
    }
}
