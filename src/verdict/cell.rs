//! What is remembered of one series, and how its metrics add up to one verdict.

use super::margins::{self, Margins, SHORT_HISTORY};
use super::track::{STREAK, Step, Track};
use super::{Baseline, Comparison, Judgement, Mark, Onset};
use crate::series::metric::{self, Judged, Kind, Name};
use crate::series::{Better, Conditions, Metrics, Outcome, Run, Setup, Verdict};
use crate::text::format::figure;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Mean prompt lengths that differ by more than this share did not measure the same thing.
const LENGTH_TOLERANCE: f64 = 0.2;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CellState {
    pub tracks: BTreeMap<Name, Track>,
    /// The runs of the last few results, newest last.
    marks: Vec<Arc<Mark>>,
    /// The judged metrics and mean lengths of the latest passed result.
    latest: Metrics,
    results: u32,
    conditions: Conditions,
    setup: Setup,
    last_alert: Option<Arc<Mark>>,
    last_verdict: Option<Verdict>,
    /// Present while the cell is part of an open finding.
    pub standing: Option<Standing>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub id: String,
    pub name: String,
    pub judgement: Judgement,
}

/// One metric of the sample being judged.
pub struct Reading<'a> {
    pub name: &'a Name,
    pub value: f64,
    pub judged: Judged,
    pub stderr: Option<f64>,
    /// Absent while the history is short.
    pub noise: Option<f64>,
}

impl Reading<'_> {
    pub fn margins(&self) -> Margins {
        Margins::new(self.judged, self.noise, self.stderr)
    }

    pub fn badness(&self) -> f64 {
        margins::badness(self.value, self.judged)
    }

    fn against(&self, baseline: f64, margin: f64, verdict: Verdict, onset: Option<Onset>) -> Comparison {
        let is_worse = if self.judged.better == Better::Higher { self.value < baseline } else { self.value > baseline };
        let change = if baseline > 0.0 { self.value / baseline - 1.0 } else { self.value };
        Comparison {
            metric: self.name.clone(),
            value: self.value,
            baseline,
            change,
            is_worse,
            verdict,
            noise: self.noise,
            margin,
            onset,
        }
    }

    fn against_level(&self, level: f64, margin: f64, verdict: Verdict, onset: Option<Onset>) -> Comparison {
        // Twelve digits undo the rounding of a trip through logarithms.
        let baseline = margins::value_of(level, self.judged);
        let scale = if baseline > 0.0 { 10f64.powi(11 - baseline.log10().floor() as i32) } else { 1.0 };
        self.against((baseline * scale).round() / scale, margins::share_of(margin, level, self.judged), verdict, onset)
    }
}

/// A judgement in the making, over one or more samples.
pub struct Draft {
    pub judgement: Judgement,
    mark: Arc<Mark>,
    has_new_drop: bool,
    is_recovering: bool,
}

impl CellState {
    pub fn is_open(&self) -> bool {
        self.tracks.values().any(|track| track.onset().is_some())
    }

    /// Starts on a cell's judgement. Under other conditions than before, the history starts again.
    pub fn begin(&mut self, run: &Run, cell: &Outcome, mark: Arc<Mark>) -> Draft {
        let baseline = self.marks.last().map(|latest| {
            let age_days = (run.info.time - latest.time).num_days();
            let is_stale = (run.info.time - latest.time).num_seconds() > run.policy.max_baseline_age_days() * 86_400;
            Baseline { latest: latest.clone(), results: self.results, age_days, is_stale }
        });
        let mut notes = cell.setup.changes(&self.setup);
        for (name, what) in [(metric::INPUT_LENGTH, "input"), (metric::OUTPUT_LENGTH, "output")] {
            let lengths = cell.metrics.get(name).zip(self.latest.get(name));
            if let Some((now, before)) =
                lengths.filter(|(now, before)| (*now - *before).abs() > LENGTH_TOLERANCE * now.max(**before))
            {
                notes.push(format!(
                    "the measured mean {what} lengths differ: {} against {}",
                    figure(*now),
                    figure(*before)
                ));
            }
        }
        let mut verdict = if baseline.is_some() { Verdict::Ok } else { Verdict::New };
        if let Some(conflict) = cell.conditions.conflict(&self.conditions) {
            notes.insert(0, format!("not comparable: {conflict}"));
            verdict = Verdict::Incomparable;
            *self = Self::default();
        }
        let has_short_history = (1..SHORT_HISTORY).contains(&self.results);
        let judgement =
            Judgement { verdict, alert: false, baseline, comparisons: Vec::new(), notes, has_short_history };
        Draft { judgement, mark, has_new_drop: false, is_recovering: false }
    }

    fn onset_at(marks: &[Arc<Mark>], first_bad: &Arc<Mark>) -> Onset {
        let last_good = marks.iter().take_while(|mark| mark.run != first_bad.run).last().cloned();
        Onset { last_good, first_bad: first_bad.clone(), is_gradual: false }
    }

    /// The fixed rule: each metric against the latest passed result.
    pub fn compare_with_latest(&self, draft: &Draft, readings: &[Reading]) -> Vec<Comparison> {
        let compare = |reading: &Reading| {
            let baseline = *self.latest.get(reading.name)?;
            let share = margins::fixed_share(reading.judged, reading.stderr);
            let allowed = if reading.judged.kind == Kind::Score { share } else { share * baseline };
            let margin = if baseline > 0.0 { allowed / baseline } else { share };
            let mut comparison = Comparison { noise: None, ..reading.against(baseline, margin, Verdict::Ok, None) };
            if (reading.value - baseline).abs() >= allowed * (1.0 - 1e-9) {
                comparison.verdict = if comparison.is_worse { Verdict::Regressed } else { Verdict::Improved };
                comparison.onset = comparison.is_worse.then(|| Self::onset_at(&self.marks, &draft.mark));
            }
            Some(comparison)
        };
        readings.iter().filter_map(compare).collect()
    }

    /// For a run that no next night follows: each metric against the present level and noise.
    pub fn compare_with_level(&self, draft: &Draft, readings: &[Reading]) -> Vec<Comparison> {
        let compare = |reading: &Reading| {
            let level = self.tracks.get(reading.name)?.level()?;
            let (shift, margin) = (reading.badness() - level, reading.margins().decisive());
            let verdict = if shift.abs() <= margin {
                Verdict::Ok
            } else if shift > 0.0 {
                Verdict::Regressed
            } else {
                Verdict::Improved
            };
            let onset = verdict.is_flagged().then(|| Self::onset_at(&self.marks, &draft.mark));
            Some(reading.against_level(level, margin, verdict, onset))
        };
        readings.iter().filter_map(compare).collect()
    }

    pub fn push(&mut self, draft: &Draft, readings: &[Reading]) {
        self.marks.push(draft.mark.clone());
        self.marks.drain(..self.marks.len().saturating_sub(STREAK + 2));
        readings
            .iter()
            .for_each(|reading| self.tracks.entry(reading.name.clone()).or_default().push(reading.badness()));
    }

    /// The adaptive rule, on the sample just pushed. `common_drop` gives what the model's cells lost together.
    pub fn step(
        &mut self,
        draft: &mut Draft,
        readings: &[Reading],
        is_rerun: bool,
        common_drop: impl Fn(&Name) -> Option<f64>,
    ) -> Vec<Comparison> {
        let was_open = self.is_open();
        let is_down = |reading: &Reading| self.tracks.get(reading.name).is_some_and(|track| track.onset().is_some());
        let has_lost_rate = readings.iter().any(|reading| reading.judged.kind == Kind::Rate && is_down(reading));
        let (marks, last_alert) = (&self.marks, &self.last_alert);
        let onset =
            |count: usize| Self::onset_at(marks, marks.get(marks.len().saturating_sub(count)).unwrap_or(&draft.mark));
        let mut comparisons = Vec::with_capacity(readings.len());
        for reading in readings {
            let Some(track) = self.tracks.get_mut(reading.name) else { continue };
            let only_echoes = has_lost_rate && reading.judged.kind != Kind::Wait && track.onset().is_none();
            let mut margins = reading.margins();
            if is_rerun {
                margins.two = margins.decisive();
            }
            let common = common_drop(reading.name).filter(|drop| margins.pooled.is_some_and(|floor| *drop > floor));
            let Some((step, level)) = track.step(margins, common, onset) else { continue };
            let verdict = match step {
                Step::Steady | Step::Recovered | Step::Recovering { clearly: true } => Verdict::Ok,
                Step::Suspect => Verdict::Suspect,
                Step::Dropped(_) | Step::StillDown | Step::Recovering { clearly: false } => Verdict::Regressed,
                Step::Improved => Verdict::Improved,
            };
            // A second metric that confirms the same drop later is no news.
            let is_known =
                |count| was_open && last_alert.as_ref().is_some_and(|alert| onset(count).first_bad.time < alert.time);
            draft.has_new_drop |= matches!(step, Step::Dropped(count) if !only_echoes && !is_known(count));
            draft.is_recovering |= matches!(step, Step::Recovering { .. });
            let began = track.onset().cloned().or_else(|| (step == Step::Suspect).then(|| onset(1)));
            comparisons.push(reading.against_level(level, margins.one, verdict, began));
        }
        comparisons
    }

    /// Settles the verdict, once every sample has been compared.
    pub fn conclude(&self, draft: &mut Draft, readings: &[Reading], is_adaptive_night: bool) {
        let judgement = &mut draft.judgement;
        if judgement.verdict != Verdict::Ok {
            return;
        }
        let is_compared = |name: &Name| judgement.comparisons.iter().any(|comparison| comparison.metric == *name);
        let unmatched = readings.iter().filter(|reading| !is_compared(reading.name));
        let unmatched = unmatched.map(|reading| {
            format!("{} is not comparable: the baseline did not measure it", metric::label(reading.name))
        });
        let lost = self
            .latest
            .keys()
            .filter(|name| self.tracks.contains_key(*name) && readings.iter().all(|reading| reading.name != *name));
        let notes: Vec<String> = unmatched
            .chain(lost.map(|name| format!("{} is no longer measured or judged", metric::label(name))))
            .collect();
        let worst = judgement.comparisons.iter().map(|comparison| comparison.verdict).min();
        judgement.verdict = worst.unwrap_or(if readings.is_empty() { Verdict::Ok } else { Verdict::Incomparable });
        judgement.notes.extend(notes);
        if draft.is_recovering
            && judgement.comparisons.iter().all(|c| c.onset.is_none() || !c.is_worse || c.change.abs() < c.margin)
        {
            judgement.notes.push("back at its earlier level; one more such result closes the finding".into());
        }
        let is_new = self.last_verdict != Some(judgement.verdict) || draft.has_new_drop || !is_adaptive_night;
        judgement.alert = judgement.verdict.is_flagged() && is_new;
    }

    /// Makes a judged result part of the history.
    pub fn remember(&mut self, cell: &Outcome, draft: &Draft, readings: &[Reading], keeps_open_drops: bool) {
        let lengths = [metric::INPUT_LENGTH, metric::OUTPUT_LENGTH]
            .into_iter()
            .filter_map(|name| Some((name.into(), *cell.metrics.get(name)?)));
        self.latest = readings.iter().map(|reading| (reading.name.clone(), reading.value)).chain(lengths).collect();
        self.results = self.results.saturating_add(1);
        self.conditions.learn(&cell.conditions);
        self.setup.clone_from(&cell.setup);
        let judgement = &draft.judgement;
        self.last_verdict = Some(judgement.verdict);
        if judgement.alert && judgement.verdict == Verdict::Regressed {
            self.last_alert = Some(draft.mark.clone());
        }
        let is_still_open = keeps_open_drops && self.is_open();
        let was_regressed =
            self.standing.as_ref().is_some_and(|standing| standing.judgement.verdict == Verdict::Regressed);
        if judgement.verdict == Verdict::Regressed
            || (judgement.verdict == Verdict::Suspect && !(is_still_open && was_regressed))
        {
            self.standing =
                Some(Standing { id: cell.id.clone(), name: cell.name.clone(), judgement: judgement.clone() });
        } else if !is_still_open {
            self.standing = None;
        }
    }

    /// Forgets the metrics that the suite no longer judges, so that their drops do not stay open for ever.
    pub fn drop_tracks(&mut self, is_off: impl Fn(&Name) -> bool) {
        self.tracks.retain(|name, _| !is_off(name));
    }

    pub fn accept(&mut self) {
        let Some(Standing { judgement, .. }) = self.standing.take() else { return };
        let is_regressed =
            |name: &Name| judgement.comparisons.iter().any(|c| c.metric == *name && c.verdict == Verdict::Regressed);
        self.tracks
            .iter_mut()
            .filter(|(name, track)| track.onset().is_some() || is_regressed(name))
            .for_each(|(_, track)| track.accept());
        self.last_verdict = Some(Verdict::Ok);
    }
}
