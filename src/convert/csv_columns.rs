//! The columns of the history CSV, and the row that a cell of a run is written as.

use crate::series::metric::{self, HEADLINE};
use crate::series::{Better, CellResult, Run, Series, Workload};
use crate::util::text::escape::spreadsheet;
use crate::util::text::format::field;
use chrono::SecondsFormat;

pub const IDENTITY: [&str; 10] =
    ["suite", "run", "date", "commit", "backend", "model", "gpus", "isl", "osl", "concurrency"];
const ADDED: [&str; 9] =
    ["ratio", "cell_id", "rate", "kind", "workload", "fewshot", "moves_baseline", "unit", "filter"];
const MORE_METRICS: [&str; 4] = [metric::ACCURACY, metric::ACCURACY_STDERR, "mean_audio_rtf", metric::VALUE];
const STANDING: [&str; 5] = ["better", "samples", "status", "reason", "excluded"];
pub const METRIC_COLUMNS: usize = HEADLINE.len() + MORE_METRICS.len();

pub fn metric_columns() -> impl Iterator<Item = &'static str> {
    HEADLINE.into_iter().chain(MORE_METRICS)
}

pub fn header() -> Vec<&'static str> {
    [&IDENTITY[..], &HEADLINE, &ADDED, &MORE_METRICS, &STANDING].concat()
}

pub fn row(run: &Run, cell: &CellResult) -> Vec<String> {
    let text = |text: &str| spreadsheet(text).into_owned();
    let Series { backend, workload, load, .. } = &cell.series;
    let result = cell.result();
    let kind = match workload {
        Workload::Synthetic { .. } => "synthetic",
        Workload::Dataset { .. } => "dataset",
        Workload::Evaluation { .. } => "evaluation",
        Workload::External { .. } => "external",
    };
    let (isl, osl) = workload.lengths().unzip();
    // An evaluation's score goes under `accuracy` whatever its name, which `filter` gives.
    let score = result.score_name();
    let own_unit = result.units.get(metric::VALUE).or(result.units.get(&score));
    let figure = |name: &str| match result.metrics.get(name) {
        None if name == metric::ACCURACY => field(result.metrics.get(&score)),
        None if name == metric::VALUE && load.is_searched => field(result.metrics.get(metric::MAX_CONCURRENCY)),
        value => field(value),
    };
    let mut row = vec![
        text(&run.suite),
        text(&run.info.id),
        run.info.time.to_rfc3339_opts(SecondsFormat::Secs, true),
        field(run.info.commit.as_deref().map(text)),
        text(backend),
        text(&cell.name),
    ];
    row.extend([result.conditions.gpus, isl, osl].map(field));
    row.push(field(load.concurrency_text()));
    row.extend(HEADLINE.map(figure));
    row.extend([
        field(workload.ratio()),
        text(&cell.id),
        field(load.rate),
        kind.into(),
        field(workload.name().map(text)),
        field(result.conditions.fewshot),
        run.moves_baseline().to_string(),
        field(own_unit.map(|unit| text(&unit.unit))),
        field(result.conditions.filter.as_deref().map(text)),
    ]);
    row.extend(MORE_METRICS.map(figure));
    row.extend([
        field(own_unit.and_then(|unit| unit.better).map(Better::name)),
        cell.samples.measurements().len().to_string(),
        result.status.name().into(),
        field(result.reason_text().as_deref().map(text)),
        field(cell.excluded.as_deref().map(text)),
    ]);
    row
}
