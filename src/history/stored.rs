//! Version 1 of the stored records. These types are a promise to users, so they are kept apart from the internal ones,
//! and they list every field that may be published.

use crate::files::{self, Version1};
use crate::series::metric::Name;
use crate::series::names::Named;
use crate::series::{
    Acceptance, Conditions, Image, ImageMode, Load, Look, Metrics, Origin, Outcome, Policy, Real, Rule,
};
use crate::series::{Run, RunInfo, RunOrder, Series, Setup, Status, Thresholds, Units, Verdict, Workload};
use anyhow::{Result, bail};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

/// The run's record in a report's folder.
pub const RUN_FILE: &str = "run.json";

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Serialize, Deserialize)]
struct StoredRun<'a> {
    version: Version1,
    suite: String,
    id: String,
    attempt: u32,
    time: DateTime<Utc>,
    commit: Option<String>,
    repository_url: Option<String>,
    url: Option<String>,
    local: bool,
    on_main: bool,
    publish: bool,
    origin: Origin,
    imported_from: Option<String>,
    group: Option<String>,
    image_mode: ImageMode,
    image: Option<String>,
    versions: BTreeMap<String, String>,
    rule: Rule,
    thresholds: BTreeMap<String, Thresholds>,
    max_baseline_age_days: Option<u32>,
    specified_image_moves_baseline: bool,
    title: Option<String>,
    logo: Option<String>,
    hue_offset: i32,
    names: Vec<StoredName>,
    cells: Vec<StoredCell<'a>>,
}

#[derive(Serialize, Deserialize)]
struct StoredName {
    backend: String,
    model: String,
    variant: String,
    name: String,
    dashboard_name: Option<String>,
    former: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum WorkloadKind {
    Synthetic,
    Dataset,
    Evaluation,
    External,
}

#[derive(Serialize, Deserialize)]
struct StoredSeries {
    backend: String,
    model: String,
    #[serde(default, skip_serializing_if = "is_default")]
    variant: String,
    kind: WorkloadKind,
    #[serde(default, skip_serializing_if = "is_default")]
    workload: String,
    #[serde(default, skip_serializing_if = "is_default")]
    lengths: Option<(u32, u32)>,
    #[serde(default, skip_serializing_if = "is_default")]
    ratio: Option<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    concurrency: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    rate: Option<f64>,
}

#[derive(Serialize, Deserialize)]
struct StoredCell<'a> {
    id: Cow<'a, str>,
    name: Cow<'a, str>,
    series: StoredSeries,
    status: Status,
    #[serde(default, skip_serializing_if = "is_default")]
    reason: Option<String>,
    /// As reported at the time. Nothing is derived from it.
    #[serde(default, skip_serializing_if = "is_default")]
    verdict: Option<Verdict>,
    metrics: Cow<'a, Metrics>,
    #[serde(default, skip_serializing_if = "is_default")]
    reruns: Vec<Metrics>,
    #[serde(default, skip_serializing_if = "is_default")]
    units: Units,
    #[serde(default, skip_serializing_if = "is_default")]
    gpus: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    fewshot: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    filter: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    questions: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    image: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    server_args_digest: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    hardware: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    completed: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    requested: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    accuracy_gate: Option<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    original_names: BTreeMap<Name, String>,
}

#[derive(Serialize, Deserialize)]
struct StoredAcceptance {
    version: Version1,
    suite: String,
    after_second: i64,
    after_run: String,
    time: DateTime<Utc>,
    selector: String,
    reason: String,
    series: Vec<StoredSeries>,
}

impl From<&Series> for StoredSeries {
    fn from(series: &Series) -> Self {
        Self {
            backend: series.backend.clone(),
            model: series.model.clone(),
            variant: series.variant.clone(),
            kind: match series.workload {
                Workload::Synthetic { .. } => WorkloadKind::Synthetic,
                Workload::Dataset { .. } => WorkloadKind::Dataset,
                Workload::Evaluation { .. } => WorkloadKind::Evaluation,
                Workload::External { .. } => WorkloadKind::External,
            },
            workload: series.workload.name().unwrap_or_default().into(),
            lengths: series.workload.lengths(),
            ratio: series.workload.ratio().map(|ratio| ratio.0),
            concurrency: series.load.concurrency,
            rate: series.load.rate.map(|rate| rate.0),
        }
    }
}

impl From<StoredSeries> for Series {
    fn from(stored: StoredSeries) -> Self {
        let (name, (isl, osl)) = (stored.workload, stored.lengths.unwrap_or_default());
        let workload = match stored.kind {
            WorkloadKind::Synthetic => Workload::Synthetic { isl, osl, ratio: stored.ratio.map(Real) },
            WorkloadKind::Dataset => Workload::Dataset { name },
            WorkloadKind::Evaluation => Workload::Evaluation { name },
            WorkloadKind::External => Workload::External { name },
        };
        let load = Load { concurrency: stored.concurrency, rate: stored.rate.map(Real) };
        Self { backend: stored.backend, model: stored.model, variant: stored.variant, workload, load }
    }
}

fn store_cell(cell: &Outcome, verdict: Option<Verdict>) -> StoredCell<'_> {
    StoredCell {
        id: cell.id.as_str().into(),
        name: cell.name.as_str().into(),
        series: (&cell.series).into(),
        status: cell.status,
        reason: cell.reason.clone(),
        verdict,
        metrics: Cow::Borrowed(&cell.metrics),
        reruns: cell.reruns.clone(),
        units: cell.units.clone(),
        gpus: cell.conditions.gpus,
        fewshot: cell.conditions.fewshot,
        filter: cell.conditions.filter.clone(),
        questions: cell.conditions.questions,
        image: cell.setup.image.clone(),
        server_args_digest: cell.setup.server_args.clone(),
        hardware: cell.setup.hardware.clone(),
        completed: cell.completed,
        requested: cell.requested,
        accuracy_gate: cell.accuracy_gate,
        original_names: cell.original_names.clone(),
    }
}

impl From<StoredCell<'_>> for Outcome {
    fn from(cell: StoredCell) -> Self {
        Self {
            id: cell.id.into_owned(),
            series: cell.series.into(),
            name: cell.name.into_owned(),
            status: cell.status,
            reason: cell.reason,
            metrics: cell.metrics.into_owned(),
            reruns: cell.reruns,
            units: cell.units,
            conditions: Conditions {
                gpus: cell.gpus,
                fewshot: cell.fewshot,
                filter: cell.filter,
                questions: cell.questions,
            },
            setup: Setup { image: cell.image, server_args: cell.server_args_digest, hardware: cell.hardware },
            completed: cell.completed,
            requested: cell.requested,
            accuracy_gate: cell.accuracy_gate,
            original_names: cell.original_names,
        }
    }
}

pub fn run_file<'a>(run: &Run, cells: impl Iterator<Item = (&'a Outcome, Option<Verdict>)>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    write_run(&mut bytes, run, cells)?;
    bytes.shrink_to_fit();
    Ok(bytes)
}

/// Writes the stored form of a run with these cells, each with its verdict as reported.
pub fn write_run<'a>(
    out: impl Write,
    run: &Run,
    cells: impl Iterator<Item = (&'a Outcome, Option<Verdict>)>,
) -> Result<()> {
    let (info, image, policy, look) = (run.info.clone(), run.image.clone(), run.policy.clone(), run.look.clone());
    let name = |Named { backend, model, variant, name, dashboard_name, former }| StoredName {
        backend,
        model,
        variant,
        name,
        dashboard_name,
        former,
    };
    let stored = StoredRun {
        version: Version1,
        suite: run.suite.clone(),
        id: info.id,
        attempt: info.attempt,
        time: info.time,
        commit: info.commit,
        repository_url: info.repository_url,
        url: info.url,
        local: info.local,
        on_main: info.on_main,
        publish: run.publish,
        origin: run.origin,
        imported_from: run.imported_from.clone(),
        group: run.group.clone(),
        image_mode: image.mode,
        image: image.reference,
        versions: image.versions,
        rule: policy.rule,
        thresholds: policy.thresholds,
        max_baseline_age_days: policy.max_baseline_age_days,
        specified_image_moves_baseline: policy.specified_image_moves_baseline,
        title: look.title,
        logo: look.logo,
        hue_offset: look.hue_offset,
        names: run.names.iter().cloned().map(name).collect(),
        cells: cells.map(|(cell, verdict)| store_cell(cell, verdict)).collect(),
    };
    write_line(out, &stored)
}

fn write_line(mut out: impl Write, value: &impl Serialize) -> Result<()> {
    serde_json::to_writer(&mut out, value)?;
    Ok(out.write_all(b"\n")?)
}

/// A stored run, and each cell's verdict as it was reported.
pub fn read_run(path: &Path) -> Result<(Run, Vec<Option<Verdict>>)> {
    let run: StoredRun = files::read_stored(path, "a run's record")?;
    let values =
        run.cells.iter().flat_map(|cell| cell.metrics.values().chain(cell.reruns.iter().flat_map(Metrics::values)));
    if let Some(value) = values.copied().find(|value| value.abs() > 1e60) {
        bail!("{}: holds the value {value:e}; expected a measurement", path.display());
    }
    let verdicts = run.cells.iter().map(|cell| cell.verdict).collect();
    let name = |StoredName { backend, model, variant, name, dashboard_name, former }| Named {
        backend,
        model,
        variant,
        name,
        dashboard_name,
        former,
    };
    let StoredRun { id, attempt, time, commit, repository_url, url, local, on_main, .. } = run;
    let StoredRun { rule, thresholds, max_baseline_age_days, specified_image_moves_baseline, .. } = run;
    let run = Run {
        suite: run.suite,
        info: RunInfo { id, attempt, time, commit, repository_url, url, local, on_main },
        origin: run.origin,
        imported_from: run.imported_from,
        group: run.group,
        publish: run.publish,
        image: Image { mode: run.image_mode, reference: run.image, versions: run.versions },
        policy: Policy { rule, thresholds, max_baseline_age_days, specified_image_moves_baseline },
        look: Look { title: run.title, logo: run.logo, hue_offset: run.hue_offset },
        names: run.names.into_iter().map(name).collect(),
        cells: run.cells.into_iter().map(Outcome::from).collect(),
    };
    Ok((run, verdicts))
}

pub fn acceptance_file(acceptance: &Acceptance) -> Result<Vec<u8>> {
    let Acceptance { suite, after, time, selector, reason, series } = acceptance.clone();
    let series = series.iter().map(StoredSeries::from).collect();
    let stored = StoredAcceptance {
        version: Version1,
        suite,
        after_second: after.second,
        after_run: after.id,
        time,
        selector,
        reason,
        series,
    };
    let mut bytes = Vec::new();
    write_line(&mut bytes, &stored)?;
    Ok(bytes)
}

pub fn read_acceptance(path: &Path) -> Result<Acceptance> {
    let StoredAcceptance { suite, after_second, after_run, time, selector, reason, series, .. } =
        files::read_stored(path, "an acceptance")?;
    let after = RunOrder::from_file_name(after_second, after_run);
    Ok(Acceptance { suite, after, time, selector, reason, series: series.into_iter().map(Series::from).collect() })
}
