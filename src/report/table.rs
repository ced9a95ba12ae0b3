//! `results.csv`: one row for each cell, missing ones too.

use super::Report;
use crate::history::csv::field;
use crate::series::metric::{self, HEADLINE};
use crate::text::escape::spreadsheet;
use anyhow::Result;
use indexmap::IndexSet;

const IDENTITY: [&str; 15] = [
    "id",
    "status",
    "verdict",
    "backend",
    "model",
    "name",
    "workload",
    "isl",
    "osl",
    "ratio",
    "concurrency",
    "rate",
    "gpus",
    "completed",
    "requested",
];

pub fn write_csv(report: &Report, out: impl std::io::Write) -> Result<()> {
    let mut metrics: IndexSet<&str> = HEADLINE.into_iter().collect();
    let measured = report.measured();
    metrics.extend(metric::KNOWN.iter().map(|known| known.name).filter(|name| measured.contains(name)));
    metrics.extend(report.run.cells.iter().flat_map(|cell| cell.units.keys()).map(|name| name.as_str()).take(1000));
    let shown: IndexSet<&String> = report.rows().flat_map(|row| row.details.shown.keys()).collect();
    let mut writer = csv::Writer::from_writer(out);
    let named = metrics.iter().copied().chain(shown.iter().map(|label| label.as_str())).chain(["reason", "notes"]);
    writer.write_record(IDENTITY.into_iter().chain(named).map(|name| spreadsheet(name).into_owned()))?;
    let mut digits = Vec::new();
    for row in report.rows() {
        let (cell, series) = (row.cell, &row.cell.series);
        let verdict = row.verdict().map_or("", |verdict| verdict.name());
        let workload = series.workload.name().unwrap_or_default();
        for text in [&cell.id, cell.status.name(), verdict, &series.backend, &series.variant_id(), &cell.name, workload]
        {
            writer.write_field(spreadsheet(text).as_bytes())?;
        }
        let (isl, osl) = series.workload.lengths().unzip();
        let shape = [
            field(isl),
            field(osl),
            field(series.workload.ratio()),
            field(series.load.concurrency),
            field(series.load.rate),
        ];
        shape
            .into_iter()
            .chain([cell.conditions.gpus, cell.completed, cell.requested].map(field))
            .try_for_each(|text| writer.write_field(text))?;
        for name in &metrics {
            digits.clear();
            cell.metrics.get(name).into_iter().try_for_each(|value| serde_json::to_writer(&mut digits, value))?;
            writer.write_field(&digits)?;
        }
        let notes = row.notes().map(String::as_str).collect::<Vec<_>>().join("; ");
        let texts = shown.iter().map(|label| row.details.shown.get(*label)).chain([cell.reason.as_ref(), Some(&notes)]);
        writer.write_record(texts.map(|text| spreadsheet(text.map_or("", String::as_str)).into_owned()))?;
    }
    Ok(writer.flush()?)
}
