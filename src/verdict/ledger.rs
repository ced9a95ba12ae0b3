//! The state of the fold for one suite.

use super::cell::{CellState, Draft, Reading};
use super::margins::{MODEL_NOISE_WEIGHT, POOLED_CELLS, SHORT_HISTORY};
use super::track::{STREAK, median};
use super::{Finding, Judgement, Mark, findings};
use crate::series::metric::{self, Name};
use crate::series::{Acceptance, Event, Metrics, Outcome, Rule, Run, Series, Threshold, Thresholds, Verdict};
use indexmap::IndexMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

const CELLS_WORTH_THREADS: usize = 1000;

type FastMap<K, V> = IndexMap<K, V, foldhash::fast::RandomState>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    #[serde(with = "indexmap::map::serde_seq")]
    cells: FastMap<Series, CellState>,
}

/// One passed cell while its run is being judged.
struct Work<'a> {
    index: usize,
    cell: &'a Outcome,
    state: CellState,
    draft: Draft,
    readings: Vec<Reading<'a>>,
}

impl Ledger {
    /// Judges a run by those before it: one entry for each cell, absent where it did not pass.
    /// The run becomes part of the state only if it moves the baseline.
    pub fn judge(&mut self, run: &Run) -> Vec<Option<Judgement>> {
        let mut variants: FastMap<_, Vec<Work>> = FastMap::default();
        let mut last_mark: Option<Arc<Mark>> = None;
        for (index, cell) in run.cells.iter().enumerate().filter(|(_, cell)| cell.passed()) {
            let mark =
                last_mark.take().filter(|mark| mark.image == cell.setup.image).unwrap_or_else(|| mark_of(run, cell));
            let known = self.cells.get_mut(&cell.series);
            let mut state = known
                .map(|state| if run.moves_baseline() { std::mem::take(state) } else { state.clone() })
                .unwrap_or_default();
            let draft = state.begin(run, cell, last_mark.insert(mark).clone());
            let work = Work { index, cell, state, draft, readings: Vec::new() };
            variants.entry(cell.series.variant_fields()).or_default().push(work);
        }
        let mut variants: Vec<Vec<Work>> = variants.into_values().collect();
        if run.cells.len() < CELLS_WORTH_THREADS {
            variants.iter_mut().for_each(|works| judge_variant(run, works));
        } else {
            variants.par_iter_mut().for_each(|works| judge_variant(run, works));
        }
        let mut judgements = vec![None; run.cells.len()];
        self.cells.reserve(run.cells.len().saturating_sub(self.cells.len()));
        for Work { index, cell, state, draft, .. } in variants.into_iter().flatten() {
            judgements[index] = Some(draft.judgement);
            match self.cells.get_mut(&cell.series) {
                _ if !run.moves_baseline() => {}
                Some(known) => *known = state,
                None => drop(self.cells.insert(cell.series.clone(), state)),
            }
        }
        judgements
    }

    pub fn accept(&mut self, acceptance: &Acceptance) {
        acceptance.series.iter().for_each(|series| self.cells.get_mut(series).into_iter().for_each(CellState::accept));
    }

    pub fn take_in(&mut self, event: &Event) {
        match event {
            Event::Run(run) => drop(self.judge(run)),
            Event::Acceptance(acceptance) => self.accept(acceptance),
        }
    }

    /// The regressed cells: series, id and display name.
    pub fn regressed(&self) -> impl Iterator<Item = (&Series, &str, &str)> {
        let standing = self.cells.iter().filter_map(|(series, state)| Some((series, state.standing.as_ref()?)));
        standing
            .filter(|(_, s)| s.judgement.verdict == Verdict::Regressed)
            .map(|(series, s)| (series, s.id.as_str(), s.name.as_str()))
    }

    /// All findings that still stand, whether or not their cells ran last.
    pub fn open_findings(&self) -> Vec<Finding> {
        findings(self.cells.iter().map(|(series, state)| {
            (series, state.standing.as_ref().map(|s| (s.id.as_str(), s.name.as_str(), &s.judgement)))
        }))
    }
}

fn mark_of(run: &Run, cell: &Outcome) -> Arc<Mark> {
    let info = run.info.clone();
    Arc::new(Mark {
        run: info.id,
        time: info.time,
        commit: info.commit,
        image: cell.setup.image.clone(),
        repository_url: info.repository_url,
    })
}

/// Judges one variant's cells together, a sample at a time: first the run's, then each rerun's.
fn judge_variant<'a>(run: &Run, works: &mut [Work<'a>]) {
    let no_thresholds = Thresholds::new();
    let thresholds = works
        .first()
        .and_then(|work| run.policy.thresholds.get(&work.cell.series.variant_id()))
        .unwrap_or(&no_thresholds);
    let is_adaptive_night = run.moves_baseline() && run.policy.rule == Rule::Adaptive;
    works.iter_mut().for_each(|work| work.state.drop_tracks(|name| thresholds.get(name) == Some(&Threshold::Off)));
    let rounds = works.iter().map(|work| work.cell.reruns.len() + 1).max().unwrap_or(0);
    let keeps_before = run.policy.rule == Rule::Fixed && rounds > 1;
    let before: Vec<_> = works.iter().map(|work| keeps_before.then(|| Box::new(work.state.clone()))).collect();
    for round in 0..rounds {
        let sample_of = |work: &Work<'a>| work.cell.samples().nth(round);
        let mut noises = ModelNoise::default();
        let readings: Vec<_> =
            works.iter().map(|work| Some(read(work, sample_of(work)?, thresholds, works, &mut noises))).collect();
        let mut active = Vec::new();
        for ((work, readings), before) in works.iter_mut().zip(readings).zip(&before) {
            let Some(readings) = readings else { continue };
            let at_once = match run.policy.rule {
                Rule::Fixed => {
                    Some(before.as_deref().unwrap_or(&work.state).compare_with_latest(&work.draft, &readings))
                }
                Rule::Adaptive => (!is_adaptive_night).then(|| work.state.compare_with_level(&work.draft, &readings)),
            };
            // Where nothing later can confirm a drop, a rerun that does not show it clears it.
            let worst =
                |comparisons: &[super::Comparison]| comparisons.iter().map(|comparison| comparison.verdict).min();
            let standing = &mut work.draft.judgement.comparisons;
            if let Some(comparisons) =
                at_once.filter(|_| round == 0 || worst(standing).is_some_and(Verdict::is_flagged))
            {
                *standing = comparisons;
            }
            if run.moves_baseline() {
                work.state.push(&work.draft, &readings);
            }
            work.readings = readings;
            active.push(work);
        }
        if run.moves_baseline() {
            let drops = if round == 0 { common_drops(&active) } else { Metrics::new() };
            for work in active {
                let comparisons =
                    work.state.step(&mut work.draft, &work.readings, round > 0, |name| drops.get(name).copied());
                if is_adaptive_night {
                    work.draft.judgement.comparisons = comparisons;
                }
            }
        }
    }
    for Work { cell, state, draft, readings, .. } in works {
        let readings = &std::mem::take(readings);
        state.conclude(draft, readings, is_adaptive_night);
        draft.judgement.has_short_history &= run.policy.rule == Rule::Adaptive;
        if run.moves_baseline() {
            state.remember(cell, draft, readings, is_adaptive_night);
        } else if state.is_open() {
            draft
                .judgement
                .notes
                .push("main has an open regression here, and this is judged against its lower level".into());
        }
    }
}

/// The median noise of a variant's cells, for each metric.
type ModelNoise = std::collections::BTreeMap<Name, Option<f64>>;

fn read<'a>(
    work: &Work<'a>,
    sample: &'a Metrics,
    thresholds: &Thresholds,
    all: &[Work],
    model: &mut ModelNoise,
) -> Vec<Reading<'a>> {
    let reading = |(name, value, judged): (&'a Name, f64, _)| {
        let track = work.state.tracks.get(name).filter(|track| track.results() >= SHORT_HISTORY as usize);
        let noise = track.and_then(|track| track.noise()).map(|(own, steps)| {
            let own_noises =
                || all.iter().filter_map(|work| Some(work.state.tracks.get(name)?.noise()?.0)).collect::<Vec<_>>();
            let shared = model.entry(name.clone()).or_insert_with(|| median(&mut own_noises())).unwrap_or(own);
            (own * steps as f64 + shared * MODEL_NOISE_WEIGHT) / (steps as f64 + MODEL_NOISE_WEIGHT)
        });
        Reading { name, value, judged, stderr: sample.get(metric::ACCURACY_STDERR).copied(), noise }
    };
    metric::judged(sample, &work.cell.units, thresholds).into_iter().map(reading).collect()
}

/// For each metric, the drop that the typical cell has shown on three nights running.
fn common_drops(works: &[&mut Work]) -> Metrics {
    let mut shifts: FastMap<&Name, Vec<[f64; STREAK]>> = FastMap::default();
    for work in works {
        for reading in work.readings.iter().filter(|reading| reading.judged.kind == metric::Kind::Rate) {
            let streak = work.state.tracks.get(reading.name).and_then(|track| track.streak_shifts());
            shifts.entry(reading.name).or_default().extend(streak);
        }
    }
    let common = |cells: &[[f64; STREAK]]| {
        let mut nights = [0, 1, 2]
            .map(|night| median(&mut cells.iter().map(|shifts| shifts[night]).collect::<Vec<_>>()).unwrap_or(0.0));
        let (tonight, is_steady) = (nights[STREAK - 1], nights.iter().all(|shift| *shift > 0.0));
        median(&mut nights)
            .filter(|_| is_steady && cells.len() >= POOLED_CELLS)
            .map(|typical| typical.min(2.0 * tonight))
    };
    shifts.into_iter().filter_map(|(name, cells)| Some((name.clone(), common(&cells)?))).collect()
}
