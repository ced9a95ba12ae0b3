//! The judge of two arms that take turns on one machine, which may be asked after every pair.

use super::case::{self, Reading};
use super::intervals::{self, Interval, RISK};
use super::trend::{Fit, Point};
use crate::series::metric::{self, Kind, Name};
use crate::series::{Better, Sample, Thresholds, Verdict};
use std::collections::BTreeSet;

/// With fewer, the noise is too uncertain for any interval to decide.
pub const FIRST_LOOK: u32 = 3;
/// The most that can be asked for.
pub const MOST_PAIRS: u32 = 200;

/// A sample, and how many the machine had taken before it.
#[derive(Clone)]
pub struct Timed {
    pub time: u32,
    pub sample: Sample,
}

/// One sample of each arm, taken one after the other.
pub struct Pair {
    pub base: Timed,
    pub head: Timed,
}

/// What the risk of a wrong interval is spread over.
#[derive(Clone, Copy)]
pub struct Design {
    pub cells: usize,
    pub max_pairs: u32,
}

impl Design {
    /// The risk of one cell at one look.
    pub fn risk(self) -> f64 {
        RISK / self.cells.max(1) as f64 / f64::from(self.max_pairs.saturating_sub(FIRST_LOOK) + 1)
    }
}

/// How one metric differs between two arms.
#[derive(Clone)]
pub struct MetricChange {
    pub metric: Name,
    pub kind: Kind,
    pub better: Better,
    pub interval: Interval,
    pub verdict: Verdict,
    threshold: f64,
    fit: Fit,
    /// For a score, the error that its questions bring, and the risk that this gets. Looking again does not change it.
    question_error: f64,
    question_risk: f64,
}

impl MetricChange {
    fn interval_of(&self, fit: Fit, risk: f64) -> Option<Interval> {
        Some(fit.interval(risk)?.with_error(self.question_error, self.question_risk))
    }

    /// Whether it would be undecided even with no noise from run to run.
    pub fn needs_more_questions(&self) -> bool {
        let change = self.interval.change;
        let narrowest =
            Interval { change, low: change, high: change }.with_error(self.question_error, self.question_risk);
        narrowest.verdict(self.better, self.threshold) == Verdict::Undecided
    }
}

/// The verdict on two arms so far.
#[derive(Clone)]
pub struct Paired {
    pub verdict: Verdict,
    /// Most important first.
    pub changes: Vec<MetricChange>,
    /// For an undecided cell, if any number that is worth trying would decide it.
    pub more_pairs: Option<u32>,
}

impl Paired {
    /// Whether another pair could decide it.
    pub fn wants_more_pairs(&self, taken: usize) -> bool {
        let mut undecided = self.changes.iter().filter(|change| change.verdict == Verdict::Undecided);
        self.verdict == Verdict::Undecided
            && (taken < FIRST_LOOK as usize || !undecided.all(MetricChange::needs_more_questions))
    }

    /// The most important of the metrics that decided the verdict.
    pub fn lead(&self) -> Option<&MetricChange> {
        self.changes.iter().find(|change| change.verdict == self.verdict)
    }
}

/// The logarithm of a metric in its base unit. A score can be zero.
pub fn log_of(sample: &Sample, metric: &str) -> Option<f64> {
    let to_base = sample.units.get(metric).map_or(1.0, |unit| unit.scale().factor);
    Some((sample.metrics.get(metric)? * to_base).max(1e-9).ln())
}

fn fit(pairs: &[Pair], metric: &str) -> Option<Fit> {
    let mut points = Vec::new();
    for Pair { base, head } in pairs {
        for (timed, is_after) in [(base, false), (head, true)] {
            points.push(Point { time: timed.time, is_after, value: log_of(&timed.sample, metric)? });
        }
    }
    Fit::of(&points)
}

/// None until there are enough pairs for an interval. An error says why the arms cannot be compared.
pub fn paired(pairs: &[Pair], thresholds: Option<&Thresholds>, design: Design) -> Result<Option<Paired>, String> {
    let Some(first) = pairs.first() else { return Ok(None) };
    let mut judged: Vec<Reading> = case::readings(&first.base.sample, thresholds, &BTreeSet::new());
    judged.retain(|reading| reading.is_judged);
    if judged.is_empty() {
        return Err("its result has no metric that is judged".into());
    }
    for Reading { name, .. } in &judged {
        if pairs.iter().any(|pair| [&pair.base, &pair.head].iter().any(|arm| !arm.sample.metrics.contains_key(name))) {
            return Err(format!("{} is missing from a sample", metric::label(name)));
        }
    }
    // A client's throughputs are one figure times a constant, so they share one part of the risk.
    let is_throughput =
        |reading: &&Reading| reading.gauge.nature.kind == Kind::Rate && metric::is_standard(&reading.name);
    let parts = judged.len() - judged.iter().filter(is_throughput).count().saturating_sub(1);
    let risk = design.risk() / parts as f64;
    let mut changes = Vec::new();
    let of_head = case::readings(&first.head.sample, thresholds, &BTreeSet::new());
    let question_risk = RISK / design.cells.max(1) as f64;
    for reading in judged {
        let head_error = of_head.iter().find(|head| head.name == reading.name).map_or(0.0, Reading::question_error);
        let question_error = reading.question_error().hypot(head_error);
        let Reading { name, gauge, .. } = reading;
        let Some(fit) = fit(pairs, &name) else { return Ok(None) };
        let Some(interval) = fit.interval(risk) else { return Ok(None) };
        let interval = interval.with_error(question_error, question_risk);
        let nature = gauge.nature;
        let threshold = gauge.interval_share();
        let verdict = interval.verdict(nature.better, threshold);
        changes.push(MetricChange {
            metric: name,
            kind: nature.kind,
            better: nature.better,
            interval,
            verdict,
            threshold,
            fit,
            question_error,
            question_risk,
        });
    }
    let taken = pairs.len() as u32;
    let mut verdict = intervals::overall(&changes.iter().map(|change| change.verdict).collect::<Vec<_>>());
    if taken < FIRST_LOOK {
        verdict = Verdict::Undecided;
    }
    let more_pairs = if verdict == Verdict::Undecided { more_pairs(&changes, taken, risk) } else { None };
    Ok(Some(Paired { verdict, changes, more_pairs }))
}

/// How many more would decide, if the changes and the noise stayed as they are.
fn more_pairs(changes: &[MetricChange], taken: u32, risk: f64) -> Option<u32> {
    let decides = |total: &u32| {
        let foreseen = |change: &MetricChange| {
            let interval = change.interval_of(change.fit.grown_by(f64::from(*total) / f64::from(taken)), risk);
            interval.map_or(Verdict::Undecided, |interval| interval.verdict(change.better, change.threshold))
        };
        intervals::overall(&changes.iter().map(foreseen).collect::<Vec<_>>()) != Verdict::Undecided
    };
    let totals = std::iter::successors(Some(taken + 1), |total| Some(total + 1 + total / 10));
    Some(totals.take_while(|total| *total <= MOST_PAIRS).find(decides)? - taken)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdict at which a comparison stops, on a machine that drifts, with noise of its own in each metric.
    fn stops_at(random: &mut fastrand::Rng, gain: f64) -> Verdict {
        let mut take = |time: u32, gain: f64| {
            let mut sample = Sample::default();
            for (name, sign) in [(metric::OUTPUT_THROUGHPUT, 1.0), (metric::TPOT, -1.0), (metric::TTFT, -1.0)] {
                let noise = (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
                sample.metrics.insert(name.into(), (sign * (gain - 0.01 * f64::from(time)) + 0.04 * noise).exp());
            }
            Timed { time, sample }
        };
        let mut pairs = Vec::new();
        for number in 0..8 {
            pairs
                .push(Pair { base: take(2 * number + number % 2, 0.0), head: take(2 * number + 1 - number % 2, gain) });
            let judged = paired(&pairs, None, Design { cells: 1, max_pairs: 8 }).unwrap();
            if let Some(judged) = judged.filter(|judged| judged.verdict != Verdict::Undecided) {
                return judged.verdict;
            }
        }
        Verdict::Undecided
    }

    #[test]
    fn looking_after_every_pair_keeps_false_claims_under_five_percent() {
        let mut random = fastrand::Rng::with_seed(3);
        let claims = (0..400).filter(|_| [Verdict::Regressed, Verdict::Improved].contains(&stops_at(&mut random, 0.0)));
        assert!(claims.count() <= 20);
        assert!((0..50).filter(|_| stops_at(&mut random, -0.15) == Verdict::Regressed).count() >= 48);
    }
}
