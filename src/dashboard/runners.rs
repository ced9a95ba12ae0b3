//! Which runners have lately been slow or flaky, compared with the others.

use super::data::{Digits, Shown};
use super::drawn::DrawnCell;
use crate::series::{Verdict, median};
use crate::verdict::DAY;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const KEPT: i64 = 30 * DAY;
const KEPT_RUNS: usize = 60;
const FEWEST: usize = 3;
/// How much slower than the other runners is slow.
const SLOW: f64 = 0.02;
/// A flaky runner fails this share of its cells, and twice as large a share as the others do.
const FLAKY: f64 = 0.05;

/// What one runner did in one run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Shift {
    time: i64,
    cells: usize,
    failed: usize,
    /// The median change of its cells from their levels. Less than 0 is worse.
    speed: Option<f32>,
}

/// The recent runs of each runner, by its name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Runners(BTreeMap<String, Vec<Shift>>);

/// One runner, as the page lists it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row<'a> {
    name: &'a str,
    runs: usize,
    cells: usize,
    failed: usize,
    speed: Option<Shown>,
    is_slow: bool,
    is_flaky: bool,
}

/// A cell that has regressed is slow on every runner.
fn speed(drawn: &DrawnCell) -> Option<f64> {
    let lead = drawn.judgement.filter(|found| found.verdict != Verdict::Regressed)?.comparisons.first()?;
    Some(if lead.is_worse { -lead.change.abs() } else { lead.change.abs() })
}

impl Runners {
    pub fn add_run(&mut self, time: i64, cells: &[DrawnCell]) {
        let mut by_runner: BTreeMap<&String, Vec<&DrawnCell>> = BTreeMap::new();
        for drawn in cells.iter().filter(|drawn| drawn.cell.excluded.is_none()) {
            if let Some(runner) = &drawn.cell.result().machine.runner {
                by_runner.entry(runner).or_default().push(drawn);
            }
        }
        for (runner, cells) in by_runner {
            let failed = cells.iter().filter(|drawn| drawn.state.is_failing()).count();
            let speed = median(&mut cells.iter().filter_map(|drawn| speed(drawn)).collect::<Vec<_>>());
            let shift = Shift { time, cells: cells.len(), failed, speed: speed.map(|speed| speed as f32) };
            self.0.entry(runner.clone()).or_default().push(shift);
        }
        self.0.retain(|_, shifts| {
            shifts.drain(..shifts.len().saturating_sub(KEPT_RUNS));
            shifts.retain(|shift| time - shift.time <= KEPT);
            !shifts.is_empty()
        });
    }

    pub fn rows(&self) -> Vec<Row<'_>> {
        let speeds =
            |shifts: &[Shift]| -> Vec<f64> { shifts.iter().filter_map(|shift| shift.speed.map(f64::from)).collect() };
        let mut typical: Vec<f64> = self.0.values().filter_map(|shifts| median(&mut speeds(shifts))).collect();
        typical.sort_by(f64::total_cmp);
        // Of two middle runners this takes the faster, so that one of two can be slow.
        let usual = typical.get(typical.len() / 2).copied().unwrap_or(0.0);
        let all_cells: usize = self.0.values().flatten().map(|shift| shift.cells).sum();
        let all_failed: usize = self.0.values().flatten().map(|shift| shift.failed).sum();
        let mut rows = Vec::new();
        for (name, shifts) in &self.0 {
            let cells: usize = shifts.iter().map(|shift| shift.cells).sum();
            let failed: usize = shifts.iter().map(|shift| shift.failed).sum();
            let share = failed as f64 / cells as f64;
            let mut own = speeds(shifts);
            let of_others = (all_failed - failed) as f64 / (all_cells - cells) as f64;
            let speed = median(&mut own).map(|speed| speed - usual);
            let is_slow = own.len() >= FEWEST && speed < Some(-SLOW);
            let bad_runs = shifts.iter().filter(|shift| shift.failed > 0).count();
            let is_flaky = bad_runs >= FEWEST - 1 && failed >= FEWEST && share >= FLAKY && share >= 2.0 * of_others;
            rows.push(Row { name, runs: shifts.len(), cells, failed, speed: speed.map(Digits), is_slow, is_flaky });
        }
        rows
    }
}
