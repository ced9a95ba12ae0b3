//! What the page shows of one cell's latest run.

use super::streams::Slot;
use crate::series::metric::{self, ACCURACY, Name};
use crate::series::{CellResult, LatencyTarget, Metrics, Purpose, Run, Units};
use crate::verdict::{CellState, Judgement, Note};
use serde::{Deserialize, Serialize};

const SPARKLINE_POINTS: usize = 16;

/// One cell's latest figures, and where its history is drawn.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Latest {
    pub id: String,
    pub name: String,
    pub slot: Slot,
    /// When it last ran.
    pub time: i64,
    /// The run that gave its figures.
    pub measured: Option<Measured>,
    /// How that run ended. Once the cell is settled, the suite's state has the last word.
    pub state: CellState,
    pub reason: Option<String>,
    pub metrics: Metrics,
    /// The units in which its own metrics are drawn: the first of each kind that it had.
    pub units: Units,
    pub gpus: Option<u32>,
    pub hardware: Option<String>,
    pub gate: Option<f64>,
    /// When its score was last under that gate.
    pub last_below: Option<i64>,
    /// The weights' hub id, or a fingerprint of their path.
    pub path: Option<String>,
    /// The usual night-to-night move of its throughput.
    pub noise: Option<f64>,
    pub sparkline: Vec<f32>,
    pub paired: Option<Paired>,
    /// Known from a run that moves baselines, and not only from given images or withdrawn results.
    pub is_settled: bool,
}

/// The run that gave a cell's latest figures.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Measured {
    pub run: u32,
    pub time: i64,
}

/// The medians of a paired rerun.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Paired {
    pub time: i64,
    pub metric: Name,
    pub last_good: f64,
    pub rerun: f64,
    pub pairs: usize,
}

impl Paired {
    fn of(cell: &CellResult, judgement: Option<&Judgement>, time: i64) -> Option<Self> {
        let control = cell.samples.rerun(Purpose::Control)?;
        let rerun = cell.samples.rerun(Purpose::Confirm)?;
        let lead = judgement.and_then(Judgement::lead).map(|lead| &lead.metric);
        let metric = lead.or(metric::headline(&rerun.metrics).map(|(name, _)| name))?.clone();
        let pairs = cell.samples.of_purpose(Purpose::Control).count();
        Some(Self {
            time,
            last_good: *control.metrics.get(&metric)?,
            rerun: *rerun.metrics.get(&metric)?,
            metric,
            pairs,
        })
    }
}

impl Latest {
    /// What a figure of this cell is multiplied by to be drawn.
    pub fn factor(&self, cell: &CellResult, name: &str) -> f64 {
        match (cell.result().units.get(name), self.units.get(name)) {
            (Some(own), Some(drawn)) => own.factor_to(drawn).unwrap_or(1.0),
            _ => 1.0,
        }
    }

    /// The figures of a result that the dashboard offers. The history keeps the rest.
    pub fn charted(&self, cell: &CellResult, judgement: Option<&Judgement>, target: &LatencyTarget) -> Metrics {
        // A score under its gate is a true figure. A partial run's figures flatter it.
        if !cell.passed() && !cell.metrics().contains_key(ACCURACY) {
            return Metrics::new();
        }
        let is_judged =
            |name: &str| judgement.is_some_and(|found| found.comparisons.iter().any(|own| own.metric == name));
        let is_charted = |name: &str| match metric::known(name) {
            Some(known) => known.better.is_some() || name == metric::ACCURACY_STDERR,
            None if target.0.contains_key(name) => true,
            None => (cell.result().units.contains_key(name) && !name.starts_with('_')) || is_judged(name),
        };
        let charted = cell.metrics().iter().filter(|(name, _)| is_charted(name));
        charted.map(|(name, value)| (name.clone(), value * self.factor(cell, name))).collect()
    }

    pub fn headline(&self) -> Option<(&Name, f64)> {
        metric::headline(&self.metrics)
    }

    pub fn unit(&self) -> Option<&str> {
        self.units.get(metric::VALUE).map(|unit| unit.unit.as_str())
    }

    /// `number` counts the suite's runs.
    pub fn update(
        &mut self,
        run: &Run,
        number: u32,
        cell: &CellResult,
        judgement: Option<&Judgement>,
        target: &LatencyTarget,
    ) {
        let counts = run.moves_baseline() && cell.excluded.is_none();
        if self.is_settled && !counts {
            return;
        }
        if !self.is_settled {
            *self = Self {
                is_settled: counts,
                slot: self.slot,
                units: std::mem::take(&mut self.units),
                ..Default::default()
            };
        }
        let result = cell.result();
        let time = run.info.time.timestamp();
        for (name, unit) in &result.units {
            if self.units.get(name).is_none_or(|drawn| unit.factor_to(drawn).is_none()) {
                self.units.insert(name.clone(), unit.clone());
            }
        }
        self.id.clone_from(&cell.id);
        self.name.clone_from(&cell.name);
        self.time = time;
        self.state = CellState::of(cell, judgement);
        let mut notes = judgement.iter().flat_map(|found| &found.notes);
        self.reason =
            result.reason_text().or(notes.find(|note| matches!(note, Note::Vanished(_))).map(Note::to_string));
        self.gpus = result.conditions.gpus.or(self.gpus.filter(|_| !cell.passed()));
        self.hardware = result.machine.gpu.clone().or(self.hardware.take());
        self.gate = cell.accuracy_gate;
        if self.state == CellState::Below {
            self.last_below = Some(time);
        }
        let path = result.setup.parts.as_ref().map(|parts| &parts.path).filter(|path| !path.is_empty());
        self.path = path.cloned().or(self.path.take());
        self.paired = Paired::of(cell, judgement, time).or(self.paired.take());
        let figures = self.charted(cell, judgement, target);
        if !figures.is_empty() {
            self.measured = Some(Measured { run: number, time });
            self.metrics = figures;
            self.noise = judgement.and_then(Judgement::throughput_noise);
            self.sparkline.extend(self.headline().map(|(_, value)| value as f32));
            self.sparkline.drain(..self.sparkline.len().saturating_sub(SPARKLINE_POINTS));
        }
    }
}
