//! What is remembered of one series: a state for each set of conditions, and a failure that goes on.

use super::cadence::Cadence;
use super::cell_state::CellState;
use super::conditions_state::ConditionsState;
use super::ending::Ending;
use super::judgement::{Judgement, Note, Onset, RunRef};
use super::last_run::LastRun;
use super::rule::LEVEL_RESULTS;
use crate::series::metric::{self, Name};
use crate::series::{CellResult, Explained, Fault, FindingKind, Metrics, Sample, Status, Verdict};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// All that the suite's state remembers of one series.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SeriesState {
    pub id: String,
    pub name: String,
    /// The most recently used is last.
    states: Vec<ConditionsState>,
    /// How many results in a row the last state has had.
    unbroken: usize,
    failure: Option<Failure>,
    pub last_run: Option<LastRun>,
    /// Its latest explanation, with the time of that run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explained: Option<(DateTime<Utc>, Arc<Explained>)>,
    pub cadence: Cadence,
    /// The suite has listed this cell, as it has not one from `param_lists`.
    pub was_listed: bool,
    /// The suite no longer has it.
    pub is_retired: bool,
}

/// A cell that did not pass on its latest nights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub onset: Onset,
    pub reason: String,
    faults: Vec<Fault>,
    /// On its latest night, no result came at all, or the run was cancelled.
    is_missing: bool,
    /// Suspect, or regressed once it is confirmed. Absent while it may be only a lost artifact.
    pub verdict: Option<Verdict>,
    pub alert: bool,
    /// The main metric of the last pass, and how it has changed where the failed cell still has figures.
    pub metric: Option<Name>,
    pub change: Option<f64>,
}

impl Failure {
    /// What to tell a branch whose own sample did not pass. A result that never came says nothing of main's code.
    pub fn note_for(&self, sample: &Sample) -> Option<Note> {
        if self.verdict.is_none() || self.is_missing != sample.is_unmeasured() {
            return None;
        }
        let is_alike = Fault::are_alike(sample.faults(), &self.faults);
        Some(Note::MainFailsToo { is_alike, reason: self.reason.clone(), since: self.onset.first_bad.time })
    }
}

/// A cell's part in a finding.
pub struct Trouble {
    pub kind: FindingKind,
    /// The metric that has dropped, or is lost.
    metric: Option<Name>,
    /// That drop is under other conditions than the cell's latest.
    is_of_earlier_conditions: bool,
}

impl Trouble {
    pub fn of_kind(kind: FindingKind) -> Self {
        Self { kind, metric: None, is_of_earlier_conditions: false }
    }

    /// Why it is over, given that it is after this result.
    pub fn ending(&self, cell: &CellResult, judgement: Option<&Judgement>) -> Ending {
        let Some(metric) = &self.metric else { return Ending::Recovered };
        let is_compared = judgement.is_some_and(|found| found.comparisons.iter().any(|own| own.metric == *metric));
        let is_back = self.kind == FindingKind::LostMetric && cell.metrics().contains_key(metric);
        if is_back || (is_compared && !self.is_of_earlier_conditions) {
            Ending::Recovered
        } else {
            Ending::NoLongerCompared
        }
    }
}

impl SeriesState {
    /// Less being overdue, which depends on the suite's other runs.
    pub fn troubles(&self) -> Vec<Trouble> {
        let mut troubles = Vec::new();
        let is_below = self.last_run.as_ref().is_some_and(|last| last.state == CellState::Below);
        if is_below || self.failure.as_ref().is_some_and(|failure| failure.verdict.is_some()) {
            troubles.push(Trouble::of_kind(FindingKind::Failure));
        }
        let Some(standing) = self.standing() else { return troubles };
        let is_of_earlier_conditions = self.latest_state().is_some_and(|state| state.standing.is_none());
        if let Some(lead) = standing.lead().filter(|lead| lead.verdict.is_flagged()) {
            troubles.push(Trouble {
                kind: FindingKind::Drop,
                metric: Some(lead.metric.clone()),
                is_of_earlier_conditions,
            });
        }
        if let Some(name) = standing.lost_metric() {
            troubles.push(Trouble {
                kind: FindingKind::LostMetric,
                metric: Some(name.clone()),
                is_of_earlier_conditions,
            });
        }
        troubles
    }

    pub fn state_for(&self, sample: &Sample) -> Option<&ConditionsState> {
        self.states.iter().rfind(|state| state.conflict(sample).is_none())
    }

    pub fn latest_state(&self) -> Option<&ConditionsState> {
        self.states.last()
    }

    /// Takes out the state that this sample belongs to. [`Self::keep`] puts it back.
    pub fn take_state_for(&mut self, sample: &Sample) -> Option<ConditionsState> {
        let place = self.states.iter().rposition(|state| state.conflict(sample).is_none());
        if place.is_none_or(|place| place + 1 < self.states.len()) {
            self.unbroken = 0;
        }
        Some(self.states.remove(place?))
    }

    /// Keeps the state after a pass.
    pub fn keep(&mut self, state: ConditionsState) {
        self.states.push(state);
        self.unbroken += 1;
        self.failure = None;
    }

    /// The worst judgement that still stands. One under earlier conditions does until the new ones have a level.
    pub fn standing(&self) -> Option<&Judgement> {
        let in_use = if self.unbroken >= LEVEL_RESULTS { 1 } else { self.states.len() };
        let standing = self.states.iter().rev().take(in_use).filter_map(|state| state.standing.as_ref());
        standing.min_by_key(|judgement| judgement.verdict)
    }

    pub fn failure(&self) -> Option<&Failure> {
        self.failure.as_ref()
    }

    /// Ends its part in a finding of this kind. Returns how far each metric had dropped, if that is the kind.
    pub fn accept(&mut self, kind: FindingKind) -> Metrics {
        let mut depths = Metrics::new();
        let latest = self.states.len().saturating_sub(1);
        let states =
            self.states.iter_mut().enumerate().filter(|(place, state)| *place == latest || state.standing.is_some());
        match kind {
            FindingKind::Drop => states.for_each(|(_, state)| depths.absorb(state.accept_drop())),
            FindingKind::LostMetric => states.for_each(|(_, state)| state.accept_lost_metrics()),
            FindingKind::Overdue => self.cadence.forget_gaps(),
            FindingKind::Failure => {
                self.failure = None;
                self.cadence.forget_gaps();
            }
        }
        let has_failed = |last: &&mut LastRun| kind == FindingKind::Failure && last.state <= CellState::Below;
        let standing = self.standing_state();
        if let Some(last) = self.last_run.as_mut().filter(has_failed) {
            // It has not passed, so it must not look well. It rests until it runs again.
            last.state = standing.unwrap_or(CellState::Retired);
            last.missed_gate = None;
        }
        self.show_what_stands();
        depths
    }

    fn standing_state(&self) -> Option<CellState> {
        let verdict = self.standing()?.verdict;
        Some(if verdict.is_flagged() { verdict.into() } else { CellState::Lost })
    }

    /// After an acceptance, a cell that passed shows only the trouble that is left.
    pub fn show_what_stands(&mut self) {
        let standing = self.standing_state();
        if let Some(last) = &mut self.last_run
            && (CellState::Regressed..=CellState::Lost).contains(&last.state)
        {
            last.state = standing.unwrap_or(CellState::Ok);
        }
    }

    /// Lets its next result be worse by these depths, and takes that as its level.
    pub fn allow(&mut self, depths: &Metrics) {
        for (name, track) in self.states.last_mut().into_iter().flat_map(|state| &mut state.tracks) {
            if let Some(depth) = depths.get(name) {
                track.allow(*depth);
            }
        }
    }

    /// The time of its latest pass.
    pub fn last_passed(&self) -> Option<DateTime<Utc>> {
        Some(self.latest_state()?.latest_run()?.time)
    }

    /// Takes in a night on which the cell did not pass.
    pub fn fail(&mut self, cell: &CellResult, run_ref: &Arc<RunRef>) {
        let sample = cell.result();
        let earlier = self.failure.take();
        // A missing result says little: nothing of a cell that never passed, and nothing new of a troubled one.
        let is_missing = sample.is_unmeasured();
        let is_troubled =
            self.standing().is_some() || earlier.as_ref().is_some_and(|failure| failure.verdict.is_some());
        let is_missing_again = earlier.as_ref().is_some_and(|failure| failure.is_missing);
        if is_missing && (self.states.is_empty() || (is_troubled && !is_missing_again)) {
            self.failure = earlier.map(|failure| Failure { alert: false, ..failure });
            return;
        }
        let earlier_verdict = earlier.as_ref().and_then(|failure| failure.verdict);
        let has_missed_a_gate = !is_missing && sample.status == Status::Failed && sample.has_figures();
        let verdict = if has_missed_a_gate || earlier_verdict.is_some() {
            Some(Verdict::Regressed)
        } else if is_missing && earlier.is_none() {
            None
        } else {
            Some(Verdict::Suspect)
        };
        let never_passed = ConditionsState::default();
        let state = self.latest_state().unwrap_or(&never_passed);
        let lead = metric::headline(&state.latest);
        let change = lead.and_then(|(name, before)| {
            let to_base = sample.units.get(name).map_or(1.0, |unit| unit.scale().factor);
            Some(sample.metrics.get(name)? * to_base / before - 1.0).filter(|change| change.is_finite())
        });
        let onset = match earlier {
            Some(failure) if is_missing || !failure.onset.is_unmeasured => failure.onset,
            _ => Onset { is_unmeasured: is_missing, ..state.onset_at(sample, run_ref) },
        };
        self.failure = Some(Failure {
            onset,
            reason: sample.reason_text().unwrap_or(sample.status.name().into()),
            faults: sample.faults().to_vec(),
            is_missing,
            alert: verdict != earlier_verdict,
            metric: lead.map(|(name, _)| name.clone()),
            change,
            verdict,
        });
    }
}
