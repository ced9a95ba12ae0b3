//! For each model and workload, the highest load that meets the suite's latency target.

use super::finished::{Report, Row};
use crate::series::metric::OUTPUT_THROUGHPUT;
use crate::series::{LatencyTarget, Load, Real};
use crate::util::text::format::{field, figure};
use crate::util::text::markdown::{Column, table, text};
use indexmap::IndexMap;
use serde::Serialize;

/// The highest load at which a variant meets the latency target on one workload.
#[derive(Serialize)]
pub struct Capacity<'a> {
    name: &'a str,
    variant: String,
    workload: String,
    target: &'a LatencyTarget,
    /// These four are null if no load meets the target.
    cell: Option<&'a str>,
    concurrency: Option<u32>,
    rate: Option<Real>,
    output_throughput: Option<f64>,
    /// Why the next higher load does not meet it, if one was run.
    limited_by: Option<String>,
}

pub fn of(report: &Report) -> Vec<Capacity<'_>> {
    let mut groups: IndexMap<_, Vec<Row>> = IndexMap::new();
    for row in report.rows().filter(|row| !row.details.latency_target.is_empty()) {
        if !matches!(row.cell.series.workload, crate::series::Workload::Evaluation { .. }) {
            groups.entry((row.cell.series.variant_fields(), &row.cell.series.workload)).or_default().push(row);
        }
    }
    let mut all = Vec::new();
    for mut rows in groups.into_values() {
        rows.sort_by_key(|row| row.cell.measured_load().weight());
        let highest = rows.iter().rposition(|row| row.miss().is_none());
        let first = rows[0];
        let best = highest.map(|place| rows[place].cell);
        let of_search = highest
            .and_then(|place| rows[place].details.observed.search.as_ref())
            .map(|searched| searched.limit().map_or("the top of the search's range".into(), ToString::to_string));
        all.push(Capacity {
            name: &first.cell.name,
            variant: first.cell.series.variant_id(),
            workload: first.cell.series.workload.label(),
            target: &first.details.latency_target,
            cell: best.map(|cell| cell.id.as_str()),
            concurrency: best.and_then(|cell| cell.measured_load().concurrency),
            rate: best.and_then(|cell| cell.series.load.rate),
            output_throughput: best.and_then(|cell| cell.metrics().get(OUTPUT_THROUGHPUT).copied()),
            limited_by: of_search.or_else(|| rows.get(highest.map_or(0, |place| place + 1)).and_then(Row::miss)),
        });
    }
    all
}

pub fn render(report: &Report) -> String {
    let columns = [
        Column::left("Model", |row: &Capacity| text(row.name)),
        Column::left("Workload", |row: &Capacity| text(&row.workload)),
        Column::left("Target", |row: &Capacity| text(&row.target.to_string())),
        Column::left("Highest load", |row: &Capacity| match Load::fixed(row.concurrency, row.rate).label() {
            _ if row.cell.is_none() => "**none**".into(),
            label if label.is_empty() => "unlimited".into(),
            label => label,
        }),
        Column::right("throughput (tok/s)", |row: &Capacity| field(row.output_throughput.map(figure))),
        Column::left("Limited by", |row: &Capacity| {
            text(row.limited_by.as_deref().unwrap_or("no higher load was run").trim())
        }),
    ];
    table("Highest load within the latency target", &columns, of(report))
}
