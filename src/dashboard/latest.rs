//! The latest state of one cell.

use super::data::rounded;
use crate::series::metric::{self, ACCURACY, Name};
use crate::series::{Metrics, Outcome, Run, Status, Units, Verdict};
use serde::{Deserialize, Serialize};

const SPARKLINE_POINTS: usize = 24;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Latest {
    pub id: String,
    pub name: String,
    /// When the cell last ran, and when it last gave figures.
    pub time: i64,
    pub measured: Option<i64>,
    pub status: Status,
    pub verdict: Option<Verdict>,
    pub reason: Option<String>,
    pub metrics: Metrics,
    /// The units in which its own metrics are drawn: the first of each kind that it had.
    pub units: Units,
    pub gpus: Option<u32>,
    pub hardware: Option<String>,
    pub gate: Option<f64>,
    pub sparkline: Vec<f64>,
    /// Known from a run that moves baselines, and not only from given images or withdrawn results.
    is_settled: bool,
}

impl Latest {
    /// What a figure of this cell is multiplied by to be drawn.
    pub fn factor(&self, cell: &Outcome, name: &str) -> f64 {
        match (cell.result().units.get(name), self.units.get(name)) {
            (Some(own), Some(drawn)) => own.factor_to(drawn).unwrap_or(1.0),
            _ => 1.0,
        }
    }

    /// The metrics of a result that the dashboard offers. The history keeps the rest.
    pub fn charted(&self, cell: &Outcome) -> Metrics {
        let is_charted = |name: &str| match metric::known(name) {
            Some(known) => known.better.is_some() || name == metric::ACCURACY_STDERR,
            None => cell.result().units.contains_key(name) && !name.starts_with('_'),
        };
        let charted = cell.metrics().iter().filter(|(name, _)| is_charted(name));
        charted.map(|(name, value)| (name.clone(), rounded(value * self.factor(cell, name)))).collect()
    }

    pub fn headline(&self) -> Option<(&Name, f64)> {
        metric::headline(&self.metrics)
    }

    pub fn unit(&self) -> Option<&str> {
        self.units.get(metric::VALUE).map(|unit| unit.unit.as_str())
    }

    pub fn update(&mut self, run: &Run, cell: &Outcome, verdict: Option<Verdict>) {
        let counts = run.moves_baseline() && cell.excluded.is_none();
        if self.is_settled && !counts {
            return;
        }
        if !self.is_settled {
            *self = Self { is_settled: counts, units: std::mem::take(&mut self.units), ..Default::default() };
        }
        let result = cell.result();
        for (name, unit) in &result.units {
            if self.units.get(name).is_none_or(|drawn| unit.factor_to(drawn).is_none()) {
                self.units.insert(name.clone(), unit.clone());
            }
        }
        self.id.clone_from(&cell.id);
        self.name.clone_from(&cell.name);
        self.time = run.info.time.timestamp_millis();
        self.status = result.status;
        self.verdict = verdict;
        self.reason.clone_from(&result.reason);
        self.gpus = result.conditions.gpus;
        self.hardware = result.machine.gpu.clone().or(self.hardware.take());
        self.gate = cell.accuracy_gate;
        // A score under its gate is a true figure. A partial run's figures flatter it, so the last good ones stay.
        if result.passed() || result.metrics.contains_key(ACCURACY) {
            self.measured = Some(self.time);
            self.metrics = self.charted(cell);
            if let Some((_, value)) = self.headline() {
                self.sparkline.push(value);
            }
            self.sparkline.drain(..self.sparkline.len().saturating_sub(SPARKLINE_POINTS));
        }
    }

    pub fn is_settled(&self) -> bool {
        self.is_settled
    }
}
