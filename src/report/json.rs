//! `report.json`, version 1.

use super::capacity::{self, Capacity};
use super::finished::{Report, Row};
use super::format::{Comparison, Finding, SavedKnownIssue, SavedNews, SavedRunRef};
use super::ranking::{self, Ranking};
use crate::series::axes::Axes;
use crate::series::{Image, KnownIssue, Metrics, Purpose, Real, Rule, RunInfo, Samples, Status, Verdict};
use crate::spec::IssueRoutes;
use crate::util::versioned::Version;
use crate::verdict::{Cause, Ended};
use indexmap::IndexMap;
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};

#[derive(Serialize)]
struct File<'a> {
    version: Version<1>,
    suite: &'a str,
    suite_file: Option<&'a str>,
    param_lists: Option<&'a str>,
    run: &'a RunInfo,
    group: Option<&'a str>,
    publish: bool,
    image: &'a Image,
    rule: Rule,
    dashboard_url: Option<&'a str>,
    #[serde(skip_serializing_if = "IssueRoutes::is_empty")]
    issue_routes: &'a IssueRoutes,
    counts: IndexMap<&'a str, usize>,
    warnings: &'a [String],
    news: Vec<SavedNews>,
    findings: Vec<Finding>,
    open_findings: Option<Vec<Finding>>,
    known_issues: Vec<SavedKnownIssue>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    ended_findings: &'a [Ended],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    highest_loads: Vec<Capacity<'a>>,
    rankings: Vec<Ranking<'a>>,
    unmatched_files: Vec<Unmatched<'a>>,
    cells: [(); 0],
}

#[derive(Serialize)]
struct Unmatched<'a> {
    file: &'a str,
    reason: &'a str,
}

#[derive(Serialize)]
struct Baseline {
    #[serde(flatten)]
    latest: SavedRunRef,
    results: u32,
    age_days: i64,
    is_stale: bool,
}

#[derive(Serialize)]
struct Spread {
    min: f64,
    max: f64,
}

#[derive(Serialize)]
struct Interval {
    change: f64,
    low: f64,
    high: f64,
}

#[derive(Serialize)]
struct CellsKnownIssue<'a> {
    #[serde(flatten)]
    issue: &'a KnownIssue,
    /// False once it has ended, and for a trouble that it is not for.
    is_quiet: bool,
}

#[derive(Serialize)]
struct Cell<'a> {
    id: &'a str,
    status: Status,
    verdict: Option<Verdict>,
    cause: Option<Cause>,
    alert: bool,
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    known_issue: Option<CellsKnownIssue<'a>>,
    name: &'a str,
    backend: &'a str,
    model: &'a str,
    variant: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    axes: Option<&'a Axes>,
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
    samples: usize,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    spread: IndexMap<&'a str, Spread>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reruns: Vec<&'a Metrics>,
    baseline: Option<Baseline>,
    comparisons: Vec<Comparison>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    changes: IndexMap<&'a str, Interval>,
    short_history: bool,
    notes: Vec<String>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    shown: &'a IndexMap<String, String>,
    image: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    own_images: Option<&'a BTreeMap<String, String>>,
    hardware: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    driver: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    runner: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    seconds: Option<f64>,
    file: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    log_tail: Option<&'a str>,
}

fn spread(samples: &Samples) -> IndexMap<&str, Spread> {
    let mut spread = IndexMap::new();
    if samples.measurements().len() > 1 {
        for name in samples.result().metrics.keys() {
            if let Some(range) = samples.range(name) {
                spread.insert(name.as_str(), Spread { min: *range.start(), max: *range.end() });
            }
        }
    }
    spread
}

fn cell<'a>(row: &'a Row, axes: Option<&'a Axes>, known_issue: Option<&'a KnownIssue>) -> Cell<'a> {
    let Row { cell, details, judgement, is_quiet, .. } = *row;
    let series = &cell.series;
    let result = cell.result();
    let comparisons = judgement.map_or(&[][..], |judgement| &judgement.comparisons);
    let mut changes = IndexMap::new();
    for comparison in comparisons {
        if let Some(crate::verdict::Interval { change, low, high }) = comparison.interval {
            changes.insert(comparison.metric.as_str(), Interval { change, low, high });
        }
    }
    let baseline = judgement.and_then(|judgement| judgement.baseline.as_ref()).map(|baseline| Baseline {
        latest: (&*baseline.latest).into(),
        results: baseline.results,
        age_days: baseline.age_days,
        is_stale: baseline.is_stale,
    });
    let (isl, osl) = series.workload.lengths().unzip();
    Cell {
        id: &cell.id,
        status: result.status,
        verdict: row.verdict(),
        cause: judgement.and_then(|judgement| judgement.cause()),
        alert: !is_quiet && judgement.is_some_and(|judgement| judgement.alert),
        reason: result.reason_text(),
        known_issue: known_issue.map(|issue| CellsKnownIssue { issue, is_quiet }),
        name: &cell.name,
        backend: &series.backend,
        model: &series.model,
        variant: &series.variant,
        axes,
        workload: series.workload.name(),
        isl,
        osl,
        ratio: series.workload.ratio(),
        concurrency: series.load.concurrency,
        rate: series.load.rate,
        gpus: result.conditions.gpus,
        completed: result.completed,
        requested: result.requested,
        metrics: &result.metrics,
        samples: cell.samples.measurements().iter().filter(|sample| sample.status != Status::Missing).count(),
        spread: spread(&cell.samples),
        reruns: cell
            .samples
            .of_purpose(Purpose::Confirm)
            .filter(|rerun| rerun.passed())
            .map(|rerun| &rerun.metrics)
            .collect(),
        baseline,
        comparisons: comparisons.iter().map(Comparison::from).collect(),
        changes,
        short_history: judgement.is_some_and(|judgement| judgement.has_short_history),
        notes: row.notes(),
        shown: &details.shown,
        image: result.setup.image.as_deref(),
        own_images: result.setup.parts.as_ref().map(|parts| &parts.images).filter(|images| !images.is_empty()),
        hardware: result.machine.gpu.as_deref(),
        driver: result.machine.driver.as_deref(),
        runner: result.machine.runner.as_deref(),
        seconds: result.seconds,
        file: details.file.as_deref(),
        log_tail: details.log_tail.as_deref(),
    }
}

/// The head is indented for reading, and each cell has one line, so that `grep` finds it whole.
pub fn write(report: &Report, mut out: impl std::io::Write) -> anyhow::Result<()> {
    let run = &report.run;
    let head = serde_json::to_vec_pretty(&File {
        version: Version,
        suite: &run.suite,
        suite_file: report.suite_file.as_deref(),
        param_lists: report.param_lists.as_deref(),
        run: &run.info,
        group: run.group.as_deref(),
        publish: run.publish,
        image: &run.image,
        rule: run.policy.rule,
        dashboard_url: report.dashboard_url.as_deref(),
        issue_routes: &report.issue_routes,
        counts: report.counts().map(|count| (count.name, count.cells)).collect(),
        warnings: &report.warnings,
        news: report.news.iter().map(SavedNews::from).collect(),
        findings: report.verdicts.findings.iter().map(Finding::from).collect(),
        open_findings: report.findings.as_ref().map(|findings| findings.open.iter().map(Finding::from).collect()),
        known_issues: report.verdicts.known_issues.iter().map(SavedKnownIssue::from).collect(),
        ended_findings: report.findings.as_ref().map_or(&[], |findings| &findings.ended),
        highest_loads: capacity::of(report),
        rankings: ranking::of(report),
        unmatched_files: report
            .strays
            .iter()
            .map(|stray| Unmatched { file: &stray.file, reason: &stray.reason })
            .collect(),
        cells: [],
    })?;
    out.write_all(&head[..head.len() - "]\n}".len()])?;
    let with_axes = run.names.iter().filter(|named| !named.axes.is_empty());
    let axes: HashMap<String, &Axes> = with_axes.map(|named| (named.id(), &named.axes)).collect();
    for (index, row) in report.rows().enumerate() {
        out.write_all(if index == 0 { b"\n    " } else { b",\n    " })?;
        let id = row.cell.series.variant_id();
        serde_json::to_writer(&mut out, &cell(&row, axes.get(&id).copied(), run.policy.known_issues.get(&id)))?;
    }
    Ok(out.write_all(b"\n  ]\n}\n")?)
}
