//! What is remembered of one series under one set of conditions.

use super::case::Case;
use super::judgement::{Baseline, Judgement, Note, Onset, RunRef};
use super::metric_history::MetricHistory;
use super::rule::LONG_STREAK;
use crate::series::metric::{self, Name};
use crate::series::{Change, Conditions, Machine, Metrics, Part, PublicSetup, Sample, Units, Verdict, activity};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Mean prompt lengths that differ by more than this share did not measure the same thing.
const LENGTH_TOLERANCE: f64 = 0.2;

const KEPT_MACHINES: usize = 4;

/// The levels of one series under one set of conditions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ConditionsState {
    conditions: Conditions,
    units: Units,
    pub tracks: BTreeMap<Name, MetricHistory>,
    /// The latest value of each followed metric, in its base unit.
    pub latest: Metrics,
    /// The metrics that have been judged, and are expected to stay.
    pub expected: Vec<Name>,
    mean_input_length: Option<f64>,
    mean_output_length: Option<f64>,
    pub results: u32,
    /// The last few results, newest last.
    seen: Vec<Seen>,
    setup: PublicSetup,
    /// What the server counted in the latest result.
    #[serde(default, skip_serializing_if = "Metrics::is_empty")]
    activity: Metrics,
    /// The last few different machines that it has run on, the latest last.
    machines: Vec<Machine>,
    /// The last night's drop came again in a rerun that could not confirm it.
    pub was_reproduced: bool,
    /// The count of results at the last confirmed alert.
    pub alerted_at: Option<u32>,
    /// Present while the cell needs a person: it is part of a finding, or has lost a metric.
    pub standing: Option<Judgement>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Seen {
    run_ref: Arc<RunRef>,
    /// Since the result before it.
    changes: Vec<Change>,
    /// A place in `machines`, unless that has been forgotten.
    machine: Option<usize>,
    is_slow: bool,
}

/// One of a cell's latest results, as far as it tells of its machine.
pub struct Visit<'a> {
    pub machine: &'a Machine,
    pub is_slow: bool,
}

impl ConditionsState {
    /// The mean input and output length of the latest result.
    pub fn mean_lengths(&self) -> Option<(f64, f64)> {
        self.mean_input_length.zip(self.mean_output_length)
    }

    /// Whether the commit, the image or the setup may differ among the last few results.
    pub fn has_seen_a_change(&self) -> bool {
        self.seen.windows(2).any(|pair| {
            let commit = &pair[1].run_ref.commit;
            commit.is_none()
                || *commit != pair[0].run_ref.commit
                || pair[1].changes.iter().any(|change| !change.part.is_a_counter())
        })
    }

    pub fn is_down(&self) -> bool {
        self.tracks.values().any(|track| track.onset().is_some())
    }

    /// Why this sample cannot be compared with those here.
    pub fn conflict(&self, sample: &Sample) -> Option<String> {
        for (name, unit) in &sample.units {
            if let Some(known) = self.units.get(name)
                && unit.factor_to(known).is_none()
            {
                return Some(format!("the unit of {name} changed from `{}` to `{}`", known.unit, unit.unit));
            }
        }
        sample.conditions.conflict(&self.conditions)
    }

    fn changes(&self, sample: &Sample) -> Vec<Change> {
        let mut changes = sample.setup.changes_since(&self.setup);
        changes.extend(self.machines.last().into_iter().flat_map(|last| sample.machine.changes_since(last)));
        changes.extend(activity::changes(&self.activity, &sample.metrics));
        changes
    }

    pub fn path(&self) -> Option<&str> {
        Some(&self.setup.parts.as_ref()?.path)
    }

    pub fn latest_run(&self) -> Option<&Arc<RunRef>> {
        Some(&self.seen.last()?.run_ref)
    }

    pub fn baseline(&self, case: &Case) -> Option<Baseline> {
        let latest = self.latest_run()?.clone();
        let age = case.run.info.time - latest.time;
        let is_stale = age.num_seconds() > case.run.policy.max_baseline_age_days() * 86_400;
        Some(Baseline { latest, results: self.results, age_days: age.num_days(), is_stale })
    }

    /// How this sample differs from the last, in ways that may explain its figures.
    pub fn notes(&self, sample: &Sample) -> Vec<Note> {
        // Most nights bring another runner and other packages, so those are told only in a finding.
        let changes =
            self.changes(sample).into_iter().filter(|change| ![Part::Runner, Part::Package].contains(&change.part));
        let mut notes: Vec<Note> = changes.map(Note::Changed).collect();
        for (of, name, before) in [
            ("input", metric::INPUT_LENGTH, self.mean_input_length),
            ("output", metric::OUTPUT_LENGTH, self.mean_output_length),
        ] {
            if let (Some(&now), Some(before)) = (sample.metrics.get(name), before)
                && (now - before).abs() > LENGTH_TOLERANCE * now.max(before)
            {
                notes.push(Note::LengthsDiffer { of: of.into(), now, before });
            }
        }
        notes
    }

    /// The onset of a trouble that begins with this sample, which is not remembered.
    pub fn onset_at(&self, sample: &Sample, run_ref: &Arc<RunRef>) -> Onset {
        Onset { changes: self.changes(sample), ..Onset::between(self.latest_run().cloned(), run_ref.clone()) }
    }

    /// The onset of a drop that spans the last `span` remembered results, of which the last is of the run `newest`.
    pub fn onset_spanning(&self, span: usize, newest: &Arc<RunRef>) -> Onset {
        let began = self.seen.get(self.seen.len().saturating_sub(span));
        let first_bad = began.map_or(newest, |seen| &seen.run_ref).clone();
        // A rerun is a second result of the same run.
        let place = self.seen.iter().position(|seen| seen.run_ref.run == first_bad.run).unwrap_or(0);
        let last_good = self.seen[..place].last().map(|seen| seen.run_ref.clone());
        let changes = self.seen.get(place).map(|seen| seen.changes.clone()).unwrap_or_default();
        Onset { changes, ..Onset::between(last_good, first_bad) }
    }

    /// Notes where a sample of the case came from, before the tracks take it in.
    pub fn see(&mut self, case: &Case, machine: &Machine, is_slow: bool) {
        let sample = case.cell.result();
        let changes = self.changes(sample);
        let known = self.machines.iter().position(|known| known == machine);
        if let Some(gone) = known.or((self.machines.len() == KEPT_MACHINES).then_some(0)) {
            self.machines.remove(gone);
            for seen in &mut self.seen {
                seen.machine = match seen.machine {
                    Some(place) if place == gone => known.map(|_| self.machines.len()),
                    place => place.map(|place| place - usize::from(place > gone)),
                };
            }
        }
        self.seen.push(Seen { run_ref: case.run_ref.clone(), changes, machine: Some(self.machines.len()), is_slow });
        self.seen.drain(..self.seen.len().saturating_sub(LONG_STREAK + 1));
        self.machines.push(machine.clone());
        self.setup.clone_from(&sample.setup);
        self.activity = activity::of(&sample.metrics);
    }

    pub fn machines(&self) -> &[Machine] {
        &self.machines
    }

    /// Oldest first.
    pub fn visits(&self) -> impl Iterator<Item = Visit<'_>> {
        self.seen
            .iter()
            .filter_map(|seen| Some(Visit { machine: self.machines.get(seen.machine?)?, is_slow: seen.is_slow }))
    }

    /// Makes the case's result the latest.
    pub fn remember(&mut self, case: &Case) {
        let sample = case.cell.result();
        self.results = self.results.saturating_add(1);
        self.conditions.learn(&sample.conditions);
        self.units.extend(sample.units.clone());
        self.mean_input_length = sample.metrics.get(metric::INPUT_LENGTH).copied();
        self.mean_output_length = sample.metrics.get(metric::OUTPUT_LENGTH).copied();
        self.latest.extend(case.readings.iter().map(|reading| (reading.name.clone(), reading.value * reading.to_base)));
        // What is measured and no longer judged is not expected either.
        self.expected.retain(|name| !sample.metrics.contains_key(name));
        self.expected.extend(case.judged().map(|reading| reading.name.clone()));
    }

    /// Takes the present level as normal. Returns how far each metric had dropped.
    pub fn accept_drop(&mut self) -> Metrics {
        if let Some(standing) = self.standing.as_mut().filter(|standing| standing.verdict.is_flagged()) {
            standing.verdict = Verdict::Incomparable;
        }
        self.standing.take_if(|standing| !standing.has_lost_a_metric());
        self.tracks.iter_mut().filter_map(|(name, track)| Some((name.clone(), track.accept()?))).collect()
    }

    /// Takes the present set of metrics as normal.
    pub fn accept_lost_metrics(&mut self) {
        let Some(standing) = &mut self.standing else { return };
        for note in standing.notes.extract_if(.., |note| matches!(note, Note::Vanished(_))) {
            if let Note::Vanished(name) = note {
                self.tracks.remove(&name);
                self.expected.retain(|expected| *expected != name);
            }
        }
        self.standing.take_if(|standing| !standing.verdict.is_flagged());
    }
}
