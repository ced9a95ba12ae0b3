//! Judges a run against another set of results, where there is no history and no next night.

use super::case::Case;
use super::conditions_state::ConditionsState;
use super::intervals::{self, Interval, RISK};
use super::judge;
use super::judgement::{Comparison, Judgement, RunRef};
use super::spread::{MIN_SAMPLES, Prior, Spread};
use super::verdicts::Verdicts;
use crate::series::metric::{Kind, Name};
use crate::series::{CellResult, Run, Series, Verdict};
use foldhash::HashMap;
use rayon::prelude::*;
use std::collections::BTreeSet;

fn passed_by_series(run: &Run) -> HashMap<&Series, &CellResult> {
    run.cells.iter().filter(|cell| cell.passed()).map(|cell| (&cell.series, cell)).collect()
}

/// What the intervals of one comparison share.
struct Family {
    /// How many cells get intervals.
    cells: usize,
    priors: HashMap<Name, Prior>,
}

impl Family {
    fn of(run: &Run, earlier: &HashMap<&Series, &CellResult>) -> Self {
        let mut cells = 0;
        let mut spreads: HashMap<&Name, Vec<Spread>> = HashMap::default();
        for cell in run.cells.iter().filter(|cell| cell.samples.measurements().len() >= MIN_SAMPLES) {
            let Some(before) = earlier.get(&cell.series).filter(|before| have_enough_samples(before, cell)) else {
                continue;
            };
            cells += 1;
            for name in cell.metrics().keys() {
                let of_sides = [before, cell].map(|side| Spread::of(&side.samples.values(name)));
                spreads.entry(name).or_default().extend(of_sides.into_iter().flatten());
            }
        }
        let priors = spreads.into_iter().filter_map(|(name, spreads)| Some((name.clone(), Prior::of(&spreads)?)));
        Self { cells, priors: priors.collect() }
    }
}

/// By intervals where both sides have enough samples, and else by the fixed rule.
pub fn against_folder(run: &Run, baseline: &Run) -> Verdicts {
    let earlier = passed_by_series(baseline);
    let family = Family::of(run, &earlier);
    let passed = run.cells.par_iter().map(|cell| {
        if cell.passed() {
            Some(judge_cell(run, cell, baseline, earlier.get(&cell.series).copied(), &family))
        } else {
            None
        }
    });
    Verdicts::alone(run, passed.collect())
}

/// Judges again, by intervals, the cells that have enough samples in both runs.
pub fn by_intervals(verdicts: Verdicts, run: &Run, baseline: &Run) -> Verdicts {
    let earlier = passed_by_series(baseline);
    let mut judgements = verdicts.judgements.clone();
    let family = Family::of(run, &earlier);
    for (cell, judgement) in run.cells.iter().zip(&mut judgements) {
        if let Some(before) = earlier.get(&cell.series).filter(|before| have_enough_samples(before, cell)) {
            *judgement = Some(judge_cell(run, cell, baseline, Some(before), &family));
        }
    }
    if family.cells == 0 {
        return verdicts;
    }
    Verdicts { failure_notes: verdicts.failure_notes, ..Verdicts::alone(run, judgements) }
}

fn have_enough_samples(before: &CellResult, after: &CellResult) -> bool {
    [before, after].iter().all(|cell| cell.passed() && cell.samples.measurements().len() >= MIN_SAMPLES)
}

fn judge_cell(run: &Run, cell: &CellResult, baseline: &Run, before: Option<&CellResult>, family: &Family) -> Judgement {
    let unwatched = BTreeSet::new();
    let case = Case::new(run, cell, RunRef::new(run, cell.result().setup.image.as_ref()), &unwatched);
    let Some(before) = before else { return judge::fixed(&ConditionsState::default(), &case) };
    // Tonight's thresholds say which of the baseline's metrics are read.
    let earlier = Case::new(run, before, RunRef::new(baseline, before.result().setup.image.as_ref()), &unwatched);
    let mut state = ConditionsState::default();
    state.see(&earlier, &before.result().machine, false);
    state.remember(&earlier);
    state.results = before.samples.measurements().len() as u32;
    if state.conflict(cell.result()).is_some() {
        let mut judgement = judge::fixed(&ConditionsState::default(), &case);
        judge::incomparable(&mut judgement, &state, &case);
        return judgement;
    }
    if have_enough_samples(before, cell) {
        intervals(&state, &case, &earlier, family)
    } else {
        judge::fixed(&state, &case)
    }
}

fn intervals(state: &ConditionsState, case: &Case, earlier: &Case, family: &Family) -> Judgement {
    // Throughput and time per token move as one, and waits by themselves. Each group gets its share of the risk.
    let groups: BTreeSet<bool> = case.judged().map(|reading| reading.gauge.nature.kind == Kind::Wait).collect();
    let risk = RISK / groups.len().max(1) as f64;
    let mut judgement = judge::fixed(state, case);
    for comparison in &mut judgement.comparisons {
        let name = comparison.metric.clone();
        let Some(now) = case.judged().find(|reading| reading.name == name) else { continue };
        let Some(then) = earlier.readings.iter().find(|reading| reading.name == name) else { continue };
        let mut before = earlier.cell.samples.values(&name);
        for value in &mut before {
            *value *= then.to_base / now.to_base;
        }
        let spread = |values: &[f64]| Some(Spread::of(values)?.moderated(family.priors.get(&name)));
        let Some((before, after)) = spread(&before).zip(spread(&case.cell.samples.values(&name))) else { continue };
        let threshold = now.gauge.interval_share();
        let judged_at = |risk: f64| {
            let interval = Interval::between(before, after, risk)?
                .with_error(now.question_error().hypot(then.question_error()), risk);
            Some((interval, interval.verdict(now.gauge.nature.better, threshold)))
        };
        // One changed cell fails a gate, so the cells share that risk. All must be equal to pass one, so that needs no
        // sharing (Berger, Technometrics 24, 1982).
        let as_equal = judged_at(risk).filter(|(_, verdict)| *verdict == Verdict::Ok);
        let Some((interval, verdict)) = as_equal.or_else(|| judged_at(risk / family.cells as f64)) else { continue };
        let onset = verdict.is_flagged().then(|| Box::new(state.onset_at(case.cell.result(), &case.run_ref)));
        *comparison =
            Comparison { verdict, onset, interval: Some(interval), ..now.against(comparison.baseline, threshold) };
    }
    if !judgement.comparisons.is_empty() {
        let verdicts: Vec<Verdict> = judgement.comparisons.iter().map(|comparison| comparison.verdict).collect();
        judgement.verdict = intervals::overall(&verdicts);
        if judgement.has_lost_a_metric() {
            judgement.verdict = judgement.verdict.min(Verdict::Incomparable);
        }
        judgement.alert = judgement.verdict.is_flagged();
    }
    judgement
}
