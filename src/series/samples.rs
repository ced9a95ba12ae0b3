//! Which of a cell's samples count. Files, cell records, reports of one run and merged ids all come through here.

use super::{FaultKind, Metrics, Purpose, Sample, Status};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

/// The samples that count for one cell in one run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Samples {
    /// The measurements as one.
    result: Sample,
    /// Empty when `result` is the only measurement.
    repeats: Vec<Sample>,
    /// With their controls, if the rerun was paired.
    confirmations: Vec<Sample>,
}

/// The attempt and the report that some samples come from. A later batch is greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Batch {
    attempt: u32,
    report: usize,
}

/// What some samples hold. Samples with metrics beat a later failure, which beats no result.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Substance {
    Nothing,
    Failure,
    Figures,
}

fn substance(samples: &[Sample]) -> Substance {
    if samples.iter().any(Sample::has_figures) {
        Substance::Figures
    } else if samples.iter().any(|sample| sample.status != Status::Missing) {
        Substance::Failure
    } else {
        Substance::Nothing
    }
}

fn has_same_figures(some: &[Sample], others: &[Sample]) -> bool {
    some.iter().map(|sample| &sample.metrics).eq(others.iter().map(|sample| &sample.metrics))
}

pub fn median(values: &mut [f64]) -> Option<f64> {
    values.sort_unstable_by(f64::total_cmp);
    let upper = values.get(values.len() / 2)?;
    let lower = values.get((values.len() - 1) / 2)?;
    Some((lower + upper) / 2.0)
}

impl Samples {
    pub fn one(sample: Sample) -> Self {
        Self { result: sample, ..Default::default() }
    }

    /// Each of `reports` is what one report of the run had, oldest first.
    ///
    /// The measurements of the latest attempt count, but one that crashed or is missing never displaces figures.
    /// Confirmations count only if they were taken after those measurements, and the latest do.
    pub fn count(reports: impl IntoIterator<Item = Vec<Sample>>) -> Self {
        let mut measured: BTreeMap<Batch, Vec<Sample>> = BTreeMap::new();
        let mut confirming: BTreeMap<Batch, Vec<Sample>> = BTreeMap::new();
        for (report, samples) in reports.into_iter().enumerate() {
            for sample in samples {
                let batches = if sample.purpose == Purpose::Measure { &mut measured } else { &mut confirming };
                batches.entry(Batch { attempt: sample.attempt, report }).or_default().push(sample);
            }
        }
        let standing = best_batch(&measured).and_then(|batch| measured.remove_entry(&batch));
        let Some((batch, standing)) = standing else { return Self::promote(confirming, Vec::new()) };
        if substance(&standing) < Substance::Figures {
            return Self::promote(confirming, standing);
        }
        // The same figures can be reported again under a later attempt, and are then still the ones confirmed.
        let same = measured.iter().find(|(_, samples)| has_same_figures(samples, &standing));
        let first_told = same.map_or(batch, |(earlier, _)| batch.min(*earlier));
        confirming.retain(|batch, _| *batch >= first_told);
        let confirmations = best_batch(&confirming).and_then(|batch| confirming.remove(&batch));
        Self { confirmations: confirmations.unwrap_or_default(), ..Self::of_measurements(standing) }
    }

    /// Where the measurement gave no figures, a confirmation that did is the measurement.
    fn promote(mut confirming: BTreeMap<Batch, Vec<Sample>>, measurements: Vec<Sample>) -> Self {
        let mut best = best_batch(&confirming).and_then(|batch| confirming.remove(&batch)).unwrap_or_default();
        best.retain(|sample| sample.purpose == Purpose::Confirm);
        if substance(&best) <= substance(&measurements) {
            return Self::of_measurements(measurements);
        }
        for sample in &mut best {
            sample.purpose = Purpose::Measure;
        }
        Self::of_measurements(best)
    }

    fn of_measurements(mut samples: Vec<Sample>) -> Self {
        if samples.len() <= 1 {
            return Self::one(samples.pop().unwrap_or_default());
        }
        to_common_units(&mut samples);
        Self { result: combine(&samples), repeats: samples, confirmations: Vec::new() }
    }

    /// The measurements of several runs, or of several cells that have become one, as repeats of each other.
    pub fn pool(all: impl IntoIterator<Item = Self>) -> Self {
        let mut measurements = Vec::new();
        let mut confirmations = Vec::new();
        for mut samples in all {
            confirmations.append(&mut samples.confirmations);
            measurements.extend(samples.into_all());
        }
        if measurements.iter().any(|sample| sample.status != Status::Missing) {
            measurements.retain(|sample| sample.status != Status::Missing);
        }
        // They are one batch from here on, and must stay one when they are stored and counted again.
        let attempt = measurements.iter().map(|sample| sample.attempt).max().unwrap_or(1);
        for sample in measurements.iter_mut().chain(&mut confirmations) {
            sample.attempt = attempt;
        }
        Self { confirmations, ..Self::of_measurements(measurements) }
    }

    /// The measurements as one: their medians, and a pass only if each of them passed.
    pub fn result(&self) -> &Sample {
        &self.result
    }

    pub fn measurements(&self) -> &[Sample] {
        if self.repeats.is_empty() { std::slice::from_ref(&self.result) } else { &self.repeats }
    }

    pub fn reruns(&self) -> &[Sample] {
        &self.confirmations
    }

    pub fn of_purpose(&self, purpose: Purpose) -> impl Iterator<Item = &Sample> {
        self.confirmations.iter().filter(move |sample| sample.purpose == purpose)
    }

    /// The confirmations, or their controls, as one. A failed one counts only if none passed, since it was taken again.
    pub fn rerun(&self, purpose: Purpose) -> Option<Sample> {
        let mut samples: Vec<Sample> = self.of_purpose(purpose).cloned().collect();
        if samples.iter().any(Sample::passed) {
            samples.retain(Sample::passed);
        }
        if samples.is_empty() { None } else { Some(Self::of_measurements(samples).result) }
    }

    /// One metric of each measurement that passed.
    pub fn values(&self, metric: &str) -> Vec<f64> {
        let passed = self.measurements().iter().filter(|sample| sample.passed());
        passed.filter_map(|sample| sample.metrics.get(metric).copied()).collect()
    }

    /// The least and the greatest of those values, if there are several.
    pub fn range(&self, metric: &str) -> Option<RangeInclusive<f64>> {
        let mut values = self.values(metric);
        values.sort_unstable_by(f64::total_cmp);
        let [least, .., greatest] = values[..] else { return None };
        Some(least..=greatest)
    }

    pub fn set_traits(&mut self, traits: &str) {
        for sample in self.repeats.iter_mut().chain([&mut self.result]) {
            sample.conditions.traits = Some(traits.trim_start_matches('-').into());
        }
    }

    pub fn into_all(self) -> Vec<Sample> {
        let mut all = if self.repeats.is_empty() { vec![self.result] } else { self.repeats };
        all.extend(self.confirmations);
        all
    }
}

fn best_batch(batches: &BTreeMap<Batch, Vec<Sample>>) -> Option<Batch> {
    let (batch, _) = batches.iter().max_by_key(|(batch, samples)| (substance(samples), **batch))?;
    Some(*batch)
}

/// Converts each sample to the units of the first that has the metric. One that cannot be compared with the first fails.
fn to_common_units(samples: &mut [Sample]) {
    let Some(first) = samples.iter().find(|sample| sample.passed()).cloned() else { return };
    for sample in samples.iter_mut().filter(|sample| sample.passed()) {
        let mut conflict = sample.conditions.conflict(&first.conditions);
        for (name, unit) in &mut sample.units {
            let (Some(common), Some(value)) = (first.units.get(name), sample.metrics.get(name)) else { continue };
            match unit.factor_to(common) {
                Some(factor) => {
                    sample.metrics.insert(name.clone(), value * factor);
                    unit.clone_from(common);
                }
                None => conflict = Some(format!("the unit changed from {} to {}", common.unit, unit.unit)),
            }
        }
        if let Some(conflict) = conflict {
            sample.set_status(
                Status::Failed,
                FaultKind::NoRepeat.told(format!("it is no repeat of the first, since {conflict}")),
            );
        }
    }
}

fn combine(samples: &[Sample]) -> Sample {
    let passed: Vec<&Sample> = samples.iter().filter(|sample| sample.passed()).collect();
    let with_figures: Vec<&Sample> = samples.iter().filter(|sample| sample.has_figures()).collect();
    let counted = if passed.is_empty() { &with_figures } else { &passed };
    let problem = samples.iter().filter(|sample| !sample.passed()).min_by_key(|sample| sample.status);
    let mut result = counted.first().copied().or(problem).cloned().unwrap_or_default();

    let names: BTreeSet<_> = counted.iter().flat_map(|sample| sample.metrics.keys()).collect();
    result.metrics = Metrics::new();
    for name in names {
        let mut values: Vec<f64> = counted.iter().filter_map(|sample| sample.metrics.get(name).copied()).collect();
        if let Some(middle) = median(&mut values) {
            result.metrics.insert(name.clone(), middle);
        }
    }
    for sample in counted {
        result.units.extend(sample.units.clone());
    }
    result.seconds = samples.iter().filter_map(|sample| sample.seconds).reduce(|sum, seconds| sum + seconds);

    let Some(problem) = problem else { return result };
    let reason = problem.reason.clone().unwrap_or(FaultKind::Other.into());
    if passed.is_empty() {
        result.set_status(problem.status, reason);
    } else {
        let counts = FaultKind::FewSamples.with([passed.len() as f64, samples.len() as f64]);
        let detail = format!("{counts}; in another, {reason}");
        result.set_status(Status::Partial, counts.and(reason).told_as_stored(&detail));
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A speed of 0 is a crash.
    fn sample(purpose: Purpose, attempt: u32, speed: f64) -> Sample {
        let mut sample = Sample { purpose, attempt, status: Status::Passed, ..Default::default() };
        if speed > 0.0 {
            sample.metrics.insert("speed".into(), speed);
        } else {
            sample.set_status(Status::Failed, FaultKind::ServerDied);
        }
        sample
    }

    #[test]
    fn which_samples_count() {
        let measure = |attempt, speed| sample(Purpose::Measure, attempt, speed);
        let confirm = |attempt, speed| sample(Purpose::Confirm, attempt, speed);
        for (case, reports, status, speed, confirmations) in [
            ("repeats", vec![vec![measure(1, 9.0), measure(1, 1.0), measure(1, 8.0)]], Status::Passed, 8.0, 0),
            ("a crashed repeat", vec![vec![measure(1, 9.0), measure(1, 0.0)]], Status::Partial, 9.0, 0),
            ("a later attempt", vec![vec![measure(2, 5.0), measure(1, 9.0)]], Status::Passed, 5.0, 0),
            ("a later crash", vec![vec![measure(1, 9.0)], vec![measure(2, 0.0)]], Status::Passed, 9.0, 0),
            ("a later report", vec![vec![measure(1, 9.0)], vec![measure(1, 5.0)]], Status::Passed, 5.0, 0),
            ("a rerun", vec![vec![measure(1, 9.0), confirm(1, 5.0)]], Status::Passed, 9.0, 1),
            ("an old rerun", vec![vec![measure(1, 9.0), confirm(1, 5.0), measure(2, 7.0)]], Status::Passed, 7.0, 0),
            (
                "the same figures again",
                vec![vec![measure(1, 9.0), confirm(1, 5.0)], vec![measure(2, 9.0)]],
                Status::Passed,
                9.0,
                1,
            ),
            ("only the rerun measured", vec![vec![measure(1, 0.0), confirm(1, 5.0)]], Status::Passed, 5.0, 0),
        ] {
            let counted = Samples::count(reports);
            assert_eq!(counted.result().status, status, "{case}");
            assert_eq!(counted.result().metrics.get("speed"), Some(&speed), "{case}");
            assert_eq!(counted.reruns().len(), confirmations, "{case}");
        }
    }
}
