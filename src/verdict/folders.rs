//! Judges a run against another set of results, where there is no history and no next night.

use super::case::Case;
use super::conditions_state::ConditionsState;
use super::intervals::{self, Interval, MIN_SAMPLES, RISK};
use super::judge;
use super::judgement::{Comparison, Judgement, RunRef};
use super::suite_state::Verdicts;
use super::troubles::{self, Subject};
use crate::series::metric::Kind;
use crate::series::{CellResult, Run, Series, Verdict};
use foldhash::HashMap;
use rayon::prelude::*;
use std::collections::BTreeSet;

fn passed_by_series(run: &Run) -> HashMap<&Series, &CellResult> {
    run.cells.iter().filter(|cell| cell.passed()).map(|cell| (&cell.series, cell)).collect()
}

/// By intervals where both sides have enough samples, and else by the fixed rule.
pub fn against_folder(run: &Run, baseline: &Run) -> Verdicts {
    let earlier = passed_by_series(baseline);
    let passed = run.cells.par_iter().map(|cell| {
        if cell.passed() { Some(judge_cell(run, cell, baseline, earlier.get(&cell.series).copied())) } else { None }
    });
    with_findings(run, passed.collect())
}

/// Judges again, by intervals, the cells that have enough samples in both runs.
pub fn by_intervals(verdicts: Verdicts, run: &Run, baseline: &Run) -> Verdicts {
    let earlier = passed_by_series(baseline);
    let mut judgements = verdicts.judgements.clone();
    let mut has_intervals = false;
    for (cell, judgement) in run.cells.iter().zip(&mut judgements) {
        if let Some(before) = earlier.get(&cell.series).filter(|before| have_enough_samples(before, cell)) {
            *judgement = Some(judge_cell(run, cell, baseline, Some(before)));
            has_intervals = true;
        }
    }
    if has_intervals { with_findings(run, judgements) } else { verdicts }
}

fn with_findings(run: &Run, judgements: Vec<Option<Judgement>>) -> Verdicts {
    let subjects = run.cells.iter().zip(&judgements).map(|(cell, judgement)| Subject::of(cell, judgement.as_ref()));
    Verdicts { findings: troubles::of(subjects), judgements }
}

fn have_enough_samples(before: &CellResult, after: &CellResult) -> bool {
    [before, after].iter().all(|cell| cell.passed() && cell.samples.measurements().len() >= MIN_SAMPLES)
}

fn judge_cell(run: &Run, cell: &CellResult, baseline: &Run, before: Option<&CellResult>) -> Judgement {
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
    if have_enough_samples(before, cell) { intervals(&state, &case, &earlier) } else { judge::fixed(&state, &case) }
}

fn intervals(state: &ConditionsState, case: &Case, earlier: &Case) -> Judgement {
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
        let Some(interval) = Interval::between(&before, &case.cell.samples.values(&name), risk) else { continue };
        let threshold = now.gauge.interval_share();
        let verdict = interval.verdict(now.gauge.nature.better, threshold);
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
