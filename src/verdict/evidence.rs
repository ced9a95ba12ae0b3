//! What the cells of one model show together: their usual noise, and a drop that they have in common.

use super::case::{Case, Reading};
use super::conditions_state::ConditionsState;
use super::metric_history::MetricHistory;
use super::rule::{MODEL_NOISE_WEIGHT, Margins, POOLED_CELLS, STREAK, Tuning};
use crate::series::median;
use crate::series::metric::{Kind, Name};
use std::collections::BTreeMap;

/// What a variant's cells show together, by metric.
pub struct Evidence {
    by_metric: BTreeMap<Name, OfMetric>,
    tuning: Tuning,
}

#[derive(Default)]
struct OfMetric {
    noise: Option<f64>,
    /// The typical cell's shift on each of the last three nights, and how many cells have that many.
    shifts: [f64; STREAK],
    cells: usize,
}

#[derive(Default)]
struct Gathered {
    noises: Vec<f64>,
    nights: [Vec<f64>; STREAK],
}

impl Evidence {
    pub fn gather<'a>(cells: impl Iterator<Item = (&'a ConditionsState, &'a Case<'a>)>, tuning: Tuning) -> Self {
        let mut by_metric: BTreeMap<&Name, Gathered> = BTreeMap::new();
        for (state, case) in cells {
            for reading in case.judged() {
                let Some(track) = state.tracks.get(&reading.name) else { continue };
                let gathered = by_metric.entry(&reading.name).or_default();
                gathered.noises.extend(track.noise().map(|noise| noise.size));
                if let Some(shifts) = track.shifts_with(reading.badness()) {
                    for (night, shift) in gathered.nights.iter_mut().zip(shifts) {
                        night.push(shift);
                    }
                }
            }
        }
        let mut evidence = Self { by_metric: BTreeMap::new(), tuning };
        for (name, mut gathered) in by_metric {
            let cells = gathered.nights[0].len();
            let shifts = gathered.nights.map(|mut night| median(&mut night).unwrap_or(0.0));
            evidence.by_metric.insert(name.clone(), OfMetric { noise: median(&mut gathered.noises), shifts, cells });
        }
        evidence
    }

    /// A cell's noise, pulled toward its model's, which ten results alone tell poorly.
    pub fn noise(&self, name: &str, track: &MetricHistory) -> Option<f64> {
        let own = track.noise()?;
        let shared = self.by_metric.get(name).and_then(|metric| metric.noise).unwrap_or(own.size);
        let steps = own.steps as f64;
        Some((own.size * steps + shared * MODEL_NOISE_WEIGHT) / (steps + MODEL_NOISE_WEIGHT))
    }

    pub fn margins(&self, reading: &Reading, track: &MetricHistory) -> Margins {
        reading.gauge.margins(self.noise(&reading.name, track), self.tuning)
    }

    /// What the typical cell has lost on three nights running, if that is past the pooled margin.
    pub fn common_drop(&self, reading: &Reading) -> Option<f64> {
        let metric = self.by_metric.get(&reading.name)?;
        if reading.gauge.nature.kind != Kind::Rate || metric.cells < POOLED_CELLS {
            return None;
        }
        let margin = reading.gauge.pooled_margin(metric.noise?, metric.cells, self.tuning);
        let typical = median(&mut metric.shifts.clone())?;
        let is_steady = metric.shifts.iter().all(|shift| *shift > 0.0);
        if typical > margin && is_steady { Some(typical) } else { None }
    }
}
