//! The last row of a dataset suite's table, whose cells are parts of one whole.

use super::finished::Report;
use crate::series::Workload;
use crate::util::text::format::figure;

/// The metrics that add up.
const AMOUNTS: [&str; 2] = ["duration_s", "total_output_tokens"];

/// The sums over all cells of a report.
pub struct Totals<'a>(&'a Report);

impl<'a> Totals<'a> {
    pub fn of(report: &'a Report) -> Option<Self> {
        let cells = &report.run.cells;
        let are_datasets = cells.iter().all(|cell| matches!(cell.series.workload, Workload::Dataset { .. }));
        (cells.len() > 1 && are_datasets).then_some(Self(report))
    }

    pub fn passed(&self) -> String {
        format!("{} of {} passed", self.0.rows().filter(|row| row.cell.passed()).count(), self.0.run.cells.len())
    }

    pub fn requests(&self) -> String {
        let completed: u64 = self.0.rows().filter_map(|row| row.cell.result().completed).map(u64::from).sum();
        let requested: Option<u64> = self.0.rows().map(|row| row.cell.result().requested.map(u64::from)).sum();
        requested.map_or(completed.to_string(), |requested| format!("{completed} of {requested}"))
    }

    /// For a column of counts such as `3 of 4`. A cell that shows none counts as none of its requests.
    pub fn shown(&self, label: &str) -> Option<String> {
        let mut part = 0;
        let mut whole = 0;
        for row in self.0.rows() {
            let Some(value) = row.details.shown.get(label) else {
                whole += u64::from(row.cell.result().requested?);
                continue;
            };
            let (own_part, own_whole) = value.split_once(" of ")?;
            part += u64::from(own_part.parse::<u32>().ok()?);
            whole += u64::from(own_whole.parse::<u32>().ok()?);
        }
        Some(format!("{part} of {whole}"))
    }

    pub fn metric(&self, name: &str) -> Option<String> {
        AMOUNTS.contains(&name).then(|| figure(self.0.rows().filter_map(|row| row.cell.metrics().get(name)).sum()))
    }
}
