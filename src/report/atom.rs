//! The files that ATOM's scripts and github-action-benchmark expect, for teams that are moving over.

use super::finished::{Report, Row};
use crate::series::Verdict;
use crate::series::metric::{HEADLINE, TOTAL_THROUGHPUT};
use crate::series::points::{self, Point};
use serde_json::{Map, Value, json};

fn atom_key(metric: &str) -> String {
    if metric == TOTAL_THROUGHPUT { "total_token_throughput" } else { metric }.into()
}

fn identity(row: &Row) -> Map<String, Value> {
    let series = &row.cell.series;
    let (isl, osl) = series.workload.lengths().unwrap_or_default();
    let fields =
        [("backend", json!(series.backend)), ("model", json!(row.cell.name)), ("isl", json!(isl)), ("osl", json!(osl))];
    fields
        .into_iter()
        .chain([("conc", json!(series.load.concurrency.unwrap_or(0)))])
        .map(|(key, value)| (key.into(), value))
        .collect()
}

/// ATOM's `regression_report.json`.
pub fn regression_report(report: &Report) -> Value {
    let regression = |row: Row| {
        let comparisons = row.judgement.into_iter().flat_map(|judgement| &judgement.comparisons);
        let metrics = comparisons.map(|c| {
            (
                atom_key(&c.metric),
                json!({"current": c.value, "baseline": c.baseline, "pct": (c.change * 1e4).round() / 100.0}),
            )
        });
        let mut entry = identity(&row);
        entry.extend([("model_id".into(), json!(row.details.model_path)), ("metrics".into(), metrics.collect())]);
        entry
    };
    let result = |row: Row| {
        let mut entry = identity(&row);
        entry.extend(HEADLINE.map(|name| (atom_key(name), json!(row.cell.metrics().get(name)))));
        entry
    };
    let regressions: Vec<_> = report
        .rows()
        .filter(|row| row.verdict() == Some(Verdict::Regressed) && !row.is_quiet)
        .map(regression)
        .collect();
    let all_results: Vec<_> = report.rows().filter(|row| row.cell.passed()).map(result).collect();
    json!({
        "timestamp": report.run.info.time, "regression_count": regressions.len(), "regressions": regressions,
        "all_results": all_results,
    })
}

/// The input of github-action-benchmark. It is empty for a run that does not publish.
pub fn action_list(report: &Report) -> Vec<Point> {
    let publishable = report.rows().filter(|row| report.run.publish && !row.details.forbids_publishing);
    points::from_cells(&report.run, &publishable.map(|row| row.cell.clone()).collect::<Vec<_>>())
}
