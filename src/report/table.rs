//! `results.csv`: one row for each cell, missing ones too.

use super::finished::Report;
use crate::series::Status;
use crate::series::metric::{self, HEADLINE};
use crate::util::text::escape::spreadsheet;
use crate::util::text::format::field;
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
    metrics.extend(
        report.run.cells.iter().flat_map(|cell| cell.result().units.keys()).map(|name| name.as_str()).take(1000),
    );
    let shown: IndexSet<&String> = report.rows().flat_map(|row| row.details.shown.keys()).collect();
    let mut writer = csv::Writer::from_writer(out);
    let named =
        metrics.iter().copied().chain(shown.iter().map(|label| label.as_str())).chain(["reason", "notes", "samples"]);
    writer.write_record(IDENTITY.into_iter().chain(named).map(|name| spreadsheet(name).into_owned()))?;
    let mut digits = Vec::new();
    for row in report.rows() {
        let cell = row.cell;
        let series = &row.cell.series;
        let verdict = row.verdict().map_or("", |verdict| verdict.name());
        let workload = series.workload.name().unwrap_or_default();
        for text in
            [&cell.id, cell.status().name(), verdict, &series.backend, &series.variant_id(), &cell.name, workload]
        {
            writer.write_field(spreadsheet(text).as_bytes())?;
        }
        let (isl, osl) = series.workload.lengths().unzip();
        let shape = [
            field(isl),
            field(osl),
            field(series.workload.ratio()),
            field(series.load.concurrency_text()),
            field(series.load.rate),
        ];
        let result = cell.result();
        for text in shape.into_iter().chain([result.conditions.gpus, result.completed, result.requested].map(field)) {
            writer.write_field(text)?;
        }
        for name in &metrics {
            digits.clear();
            if let Some(value) = result.metrics.get(name) {
                serde_json::to_writer(&mut digits, value)?;
            }
            writer.write_field(&digits)?;
        }
        for label in &shown {
            writer.write_field(spreadsheet(row.details.shown.get(*label).map_or("", String::as_str)).as_bytes())?;
        }
        writer.write_field(spreadsheet(&result.reason_text().unwrap_or_default()).as_bytes())?;
        writer.write_field(spreadsheet(&row.notes().join("; ")).as_bytes())?;
        let samples = cell.samples.measurements().iter().filter(|sample| sample.status != Status::Missing);
        writer.write_record([samples.count().to_string()])?;
    }
    Ok(writer.flush()?)
}
