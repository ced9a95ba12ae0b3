//! `report.json`, version 1.

use super::{Report, Row};
use crate::files::Version1;
use crate::results::Stray;
use crate::series::{Image, Metrics, Real, Rule, RunInfo, Status, Verdict};
use crate::verdict::{Baseline, Comparison, Finding};
use indexmap::IndexMap;
use serde::Serialize;

#[derive(Serialize)]
struct File<'a> {
    version: Version1,
    suite: &'a str,
    suite_file: Option<&'a str>,
    param_lists: Option<&'a str>,
    run: &'a RunInfo,
    group: Option<&'a str>,
    publish: bool,
    image: &'a Image,
    rule: Rule,
    dashboard_url: Option<&'a str>,
    counts: IndexMap<&'a str, usize>,
    warnings: &'a [String],
    findings: &'a [Finding],
    open_findings: Option<&'a [Finding]>,
    unmatched_files: &'a [Stray],
    cells: [(); 0],
}

#[derive(Serialize)]
struct Cell<'a> {
    id: &'a str,
    status: Status,
    verdict: Option<Verdict>,
    alert: bool,
    reason: Option<&'a str>,
    name: &'a str,
    backend: &'a str,
    model: &'a str,
    variant: &'a str,
    workload: Option<&'a str>,
    isl: Option<u32>,
    osl: Option<u32>,
    ratio: Option<Real>,
    concurrency: Option<u32>,
    rate: Option<Real>,
    gpus: Option<u32>,
    completed: Option<u32>,
    requested: Option<u32>,
    metrics: &'a Metrics,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    reruns: &'a [Metrics],
    baseline: Option<&'a Baseline>,
    comparisons: &'a [Comparison],
    short_history: bool,
    notes: Vec<&'a String>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    shown: &'a IndexMap<String, String>,
    image: Option<&'a str>,
    hardware: Option<&'a str>,
    file: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    log_tail: Option<&'a str>,
}

fn cell<'a>(row: &'a Row) -> Cell<'a> {
    let Row { cell, details, judgement } = *row;
    let series = &cell.series;
    let (isl, osl) = series.workload.lengths().unzip();
    Cell {
        id: &cell.id,
        status: cell.status,
        verdict: row.verdict(),
        alert: judgement.is_some_and(|judgement| judgement.alert),
        reason: cell.reason.as_deref(),
        name: &cell.name,
        backend: &series.backend,
        model: &series.model,
        variant: &series.variant,
        workload: series.workload.name(),
        isl,
        osl,
        ratio: series.workload.ratio(),
        concurrency: series.load.concurrency,
        rate: series.load.rate,
        gpus: cell.conditions.gpus,
        completed: cell.completed,
        requested: cell.requested,
        metrics: &cell.metrics,
        reruns: &cell.reruns,
        baseline: judgement.and_then(|judgement| judgement.baseline.as_ref()),
        comparisons: judgement.map_or(&[], |judgement| &judgement.comparisons),
        short_history: judgement.is_some_and(|judgement| judgement.has_short_history),
        notes: row.notes().collect(),
        shown: &details.shown,
        image: cell.setup.image.as_deref(),
        hardware: cell.setup.hardware.as_deref(),
        file: details.file.as_deref(),
        log_tail: details.log_tail.as_deref(),
    }
}

/// The head is indented for reading, and each cell has one line, so that `grep` finds it whole.
pub fn write_json(report: &Report, mut out: impl std::io::Write) -> anyhow::Result<()> {
    let run = &report.run;
    let head = serde_json::to_vec_pretty(&File {
        version: Version1,
        suite: &run.suite,
        suite_file: report.suite_file.as_deref(),
        param_lists: report.param_lists.as_deref(),
        run: &run.info,
        group: run.group.as_deref(),
        publish: run.publish,
        image: &run.image,
        rule: run.policy.rule,
        dashboard_url: report.dashboard_url.as_deref(),
        counts: report.counts().into_iter().collect(),
        warnings: &report.warnings,
        findings: &report.findings,
        open_findings: report.open_findings.as_deref(),
        unmatched_files: &report.strays,
        cells: [],
    })?;
    out.write_all(&head[..head.len() - "]\n}".len()])?;
    for (index, row) in report.rows().enumerate() {
        out.write_all(if index == 0 { b"\n    " } else { b",\n    " })?;
        serde_json::to_writer(&mut out, &cell(&row))?;
    }
    Ok(out.write_all(b"\n  ]\n}\n")?)
}
