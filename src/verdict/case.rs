//! What a judge is given: one passed cell of one run, and the readings of its samples.

use super::judgement::{Comparison, RunRef};
use super::rule::{self, Gauge};
use crate::series::metric::{self, Kind, Name};
use crate::series::{Better, CellResult, MachineName, Metrics, Purpose, Run, Sample, Threshold, Thresholds, Verdict};
use std::collections::BTreeSet;
use std::sync::Arc;

/// One passed cell of one run, ready to be judged.
pub struct Case<'a> {
    pub run: &'a Run,
    pub cell: &'a CellResult,
    pub run_ref: Arc<RunRef>,
    thresholds: Option<&'a Thresholds>,
    /// Metrics that are followed even where they are not judged.
    watched: &'a BTreeSet<Name>,
    /// Of the cell's result, most important first.
    pub readings: Vec<Reading>,
    /// For each machine that is known to be slow, how much worse it makes each metric of this cell.
    handicaps: Vec<(MachineName, Metrics)>,
}

/// One metric of one sample.
#[derive(Clone)]
pub struct Reading {
    pub name: Name,
    pub value: f64,
    /// Brings the value to its base unit, in which histories are kept.
    pub to_base: f64,
    pub gauge: Gauge,
    pub is_judged: bool,
    /// The part of its badness that is owed to a slow machine.
    pub handicap: f64,
}

impl<'a> Case<'a> {
    pub fn new(run: &'a Run, cell: &'a CellResult, run_ref: Arc<RunRef>, watched: &'a BTreeSet<Name>) -> Self {
        let mut case =
            Self { run, cell, run_ref, thresholds: None, watched, readings: Vec::new(), handicaps: Vec::new() };
        if !run.policy.thresholds.is_empty() {
            case.thresholds = run.policy.thresholds.get(&cell.series.variant_id());
        }
        case.readings = case.read(cell.result());
        case
    }

    pub fn set_handicaps(&mut self, handicaps: Vec<(MachineName, Metrics)>) {
        self.handicaps = handicaps;
        self.readings = self.read(self.cell.result());
    }

    /// The slow machine that its result was measured on, if any.
    pub fn slow_machine(&self) -> Option<&MachineName> {
        self.handicaps.iter().map(|(name, _)| name).find(|name| self.cell.result().machine.is(name))
    }

    pub fn threshold(&self, name: &str) -> Option<Threshold> {
        self.thresholds?.get(name).copied()
    }

    pub fn judged(&self) -> impl Iterator<Item = &Reading> {
        self.readings.iter().filter(|reading| reading.is_judged)
    }

    /// The same night's rerun, if one passed under the same conditions.
    pub fn rerun_sample(&self, purpose: Purpose) -> Option<Sample> {
        let rerun = self.cell.samples.rerun(purpose)?;
        (rerun.passed() && rerun.conditions.conflict(&self.cell.result().conditions).is_none()).then_some(rerun)
    }

    pub fn rerun(&self, purpose: Purpose) -> Option<Vec<Reading>> {
        Some(self.read(&self.rerun_sample(purpose)?))
    }

    pub fn read(&self, sample: &Sample) -> Vec<Reading> {
        let mut readings = readings(sample, self.thresholds, self.watched);
        for (_, shifts) in self.handicaps.iter().filter(|(name, _)| sample.machine.is(name)) {
            for reading in &mut readings {
                reading.handicap += shifts.get(&reading.name).copied().unwrap_or(0.0);
            }
        }
        readings
    }
}

/// Most important first. `watched` metrics are read although they are not judged.
pub fn readings(sample: &Sample, thresholds: Option<&Thresholds>, watched: &BTreeSet<Name>) -> Vec<Reading> {
    let is_of_a_search = metric::is_of_a_search(&sample.metrics, &sample.units);
    let usual_threshold = is_of_a_search.then_some(rule::SEARCH_THRESHOLD);
    let mut readings = Vec::new();
    for (name, &value) in sample.metrics.iter() {
        let threshold = thresholds.and_then(|thresholds| thresholds.get(name)).copied();
        let nature = match metric::main_nature(name, &sample.metrics, &sample.units) {
            None if threshold.is_some() || watched.contains(name) => metric::nature(name, &sample.units),
            main => main,
        };
        let Some(nature) = nature.filter(|_| value >= 0.0) else { continue };
        let (is_judged, threshold) = match threshold {
            Some(Threshold::Share(share)) => (true, Some(share)),
            Some(Threshold::Off) => (false, None),
            None => (nature.is_main, usual_threshold),
        };
        let stderr = if nature.kind == Kind::Score {
            sample.score_error()
        } else {
            is_of_a_search.then_some(rule::SEARCH_ERROR * value)
        };
        let to_base = sample.units.get(name).map_or(1.0, |unit| unit.scale().factor);
        let gauge = Gauge { nature, threshold, stderr };
        readings.push(Reading { name: name.clone(), value, to_base, gauge, is_judged, handicap: 0.0 });
    }
    readings.sort_by_key(|reading| metric::rank(&reading.name));
    readings
}

impl Reading {
    /// As it would have been on a sound machine.
    pub fn badness(&self) -> f64 {
        rule::badness(self.value * self.to_base, self.gauge.nature) - self.handicap
    }

    /// The standard error of its logarithm that is owed to a score's questions, or to a search's steps. Others have none.
    pub fn question_error(&self) -> f64 {
        self.gauge.stderr.filter(|_| self.value > 0.0).map_or(0.0, |error| error / self.value)
    }

    /// An `ok` comparison with a baseline in this reading's unit. `margin` is a share.
    pub fn against(&self, baseline: f64, margin: f64) -> Comparison {
        let is_worse = match self.gauge.nature.better {
            Better::Higher => self.value < baseline,
            Better::Lower => self.value > baseline,
        };
        Comparison {
            metric: self.name.clone(),
            value: self.value,
            baseline,
            change: if baseline > 0.0 { self.value / baseline - 1.0 } else { self.value },
            is_worse,
            rerun: None,
            verdict: Verdict::Ok,
            noise: None,
            margin,
            depth: None,
            onset: None,
            interval: None,
        }
    }

    /// The same, for a level and a margin in badness. The baseline is what that level comes to on this machine.
    pub fn against_level(&self, level: f64, margin: f64) -> Comparison {
        let baseline = rule::value_of(level + self.handicap, self.gauge.nature) / self.to_base;
        // Twelve digits undo the rounding of a trip through logarithms.
        let scale = if baseline > 0.0 { 10f64.powi(11 - baseline.log10().floor() as i32) } else { 1.0 };
        self.against((baseline * scale).round() / scale, rule::share_of(margin, level, self.gauge.nature))
    }
}
