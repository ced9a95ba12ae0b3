//! Chooses the rule's numbers on all families of models but one, and scores them on that one, for each family in turn.

use crate::history::{Measured, Model};
use crate::share::Share;
use benchgrid::for_benchmarks::{
    OUTPUT_THROUGHPUT, Rule, Run, Samples, Series, SuiteState, TOTAL_THROUGHPUT, TPOT, Tuning, Verdict,
};
use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;
use std::collections::HashSet;

const ROWS: [&str; 6] = [
    "False alarms, per cell-night",
    "Real drops confirmed within three nights",
    "Real drops at least suspect on their first night",
    "A 5% step in one steady cell",
    "A 3% step across a model",
    "No step across a model, so by chance",
];

/// A share for each of `ROWS`.
#[derive(Clone, Copy, Default)]
struct Score([Share; ROWS.len()]);

impl Score {
    fn sum(scores: impl Iterator<Item = Self>) -> Self {
        let mut sum = Self::default();
        for score in scores {
            for (total, share) in sum.0.iter_mut().zip(score.0) {
                total.add(share);
            }
        }
        sum
    }

    /// A tenth of a percent of false alarms weighs as much as three percent of the drops of one kind.
    fn cost(self) -> f64 {
        let [false_alarms, real, _, in_cell, in_model, _] = self.0.map(Share::percent);
        30.0 * false_alarms - real - in_cell - in_model
    }
}

/// Smaller multiples raise alerts on over 1% of the nights of cells with plain normal noise.
fn candidates() -> Vec<Tuning> {
    let mut candidates = Vec::new();
    for two in [2.75, 3.5, 4.25] {
        for three in [1.5, 1.75, 2.0] {
            candidates.extend([2.5, 3.0, 3.5].map(|pooled| Tuning { two, three, pooled }));
        }
    }
    candidates
}

/// The verdict of each cell of a run, and whether it alerts.
fn judge(state: &mut SuiteState, run: &Run) -> IndexMap<Series, (Verdict, bool)> {
    let judged = run.cells.iter().zip(state.judge_cells(run));
    judged
        .filter_map(|(cell, found)| Some((cell.series.clone(), found.map(|found| (found.verdict, found.alert))?)))
        .collect()
}

/// The cells that alert in these runs, if those that `is_slowed` picks lose this share.
fn alerts_if_slowed(
    mut state: SuiteState,
    runs: &[Run],
    share: f64,
    is_slowed: impl Fn(&Series) -> bool,
) -> HashSet<Series> {
    let mut alerts = HashSet::new();
    for mut run in runs.iter().cloned() {
        for cell in run.cells.iter_mut().filter(|cell| is_slowed(&cell.series)) {
            let mut sample = cell.result().clone();
            for (name, factor) in
                [(OUTPUT_THROUGHPUT, 1.0 - share), (TOTAL_THROUGHPUT, 1.0 - share), (TPOT, 1.0 / (1.0 - share))]
            {
                if let Some(value) = sample.metrics.get(name).copied() {
                    sample.metrics.insert(name.into(), value * factor);
                }
            }
            cell.samples = Samples::one(sample);
        }
        let judged = judge(&mut state, &run).into_iter();
        alerts.extend(judged.filter(|(_, found)| *found == (Verdict::Regressed, true)).map(|(series, _)| series));
    }
    alerts
}

fn score(model: &Model, tuning: Tuning, rule: Rule) -> Score {
    let mut runs = model.runs.clone();
    let mut state = SuiteState::default();
    state.tuning = tuning;
    let mut states_before = Vec::new();
    let mut nights = Vec::new();
    for run in &mut runs {
        run.policy.rule = rule;
        states_before.push(state.clone());
        nights.push(judge(&mut state, run));
    }

    let mut score = Score::default();
    let [false_alarms, real, warned, in_cell, in_model, by_chance] = &mut score.0;
    let mut scored_by_night: Vec<Vec<(&Series, bool)>> = vec![Vec::new(); runs.len()];
    for (series, results) in &model.cells {
        let verdict = |result: &Measured| nights[result.night][series].0;
        for (place, result) in results.iter().enumerate() {
            let Some(hindsight) = result.hindsight else { continue };
            let night = result.night;
            scored_by_night[night].push((series, hindsight.is_steady));
            false_alarms.count(!hindsight.stays_worse && nights[night][series] == (Verdict::Regressed, true));
            if hindsight.begins_a_drop {
                real.count(results[place..place + 3].iter().any(|later| verdict(later) == Verdict::Regressed));
                warned.count(verdict(result).is_flagged());
            }
            // Every third is enough, and saves most of the time.
            if hindsight.is_steady && place % 3 == 0 {
                let span = &runs[night..=results[place + 2].night];
                in_cell.count(
                    alerts_if_slowed(states_before[night].clone(), span, 0.05, |other| other == series)
                        .contains(series),
                );
            }
        }
    }
    for (night, scored) in scored_by_night.iter().enumerate() {
        let steady: Vec<&Series> =
            scored.iter().filter(|(_, is_steady)| *is_steady).map(|(series, _)| *series).collect();
        if steady.len() >= 6 && 5 * steady.len() >= 3 * scored.len() {
            for (share, tally) in [(0.03, &mut *in_model), (0.0, &mut *by_chance)] {
                let alerts = alerts_if_slowed(states_before[night].clone(), &runs[night..night + 3], share, |_| true);
                tally.count(2 * steady.iter().filter(|series| alerts.contains(series)).count() >= steady.len());
            }
        }
    }
    score
}

pub fn print(models: &[Model]) {
    let scores_of = |tuning: Tuning, rule: Rule| -> Vec<Score> {
        models.par_iter().map(|model| score(model, tuning, rule)).collect()
    };
    let tried: Vec<(Tuning, Vec<Score>)> =
        candidates().into_iter().map(|tuning| (tuning, scores_of(tuning, Rule::Adaptive))).collect();
    let total = |scores: &[Score], is_counted: &dyn Fn(&str) -> bool| {
        Score::sum(models.iter().zip(scores).filter(|(model, _)| is_counted(&model.family)).map(|(_, score)| *score))
    };
    let best_for = |is_counted: &dyn Fn(&str) -> bool| {
        tried
            .iter()
            .min_by(|(_, one), (_, other)| total(one, is_counted).cost().total_cmp(&total(other, is_counted).cost()))
    };

    let mut left_out = Vec::new();
    for family in models.iter().map(|model| model.family.as_str()).collect::<IndexSet<_>>() {
        let Some((tuning, scores)) = best_for(&|other| other != family) else { continue };
        println!("Without {family}: {tuning:?}");
        left_out.push(total(scores, &|other| other == family));
    }
    if let Some((tuning, _)) = best_for(&|_| true) {
        println!("With all families: {tuning:?}\nIn use: {:?}\n", Tuning::default());
    }
    let [in_use, fixed] =
        [Rule::Adaptive, Rule::Fixed].map(|rule| Score::sum(scores_of(Tuning::default(), rule).into_iter()));
    let left_out = Score::sum(left_out.into_iter());
    println!("| | On the family left out | The numbers in use | The fixed rule |\n|---|--:|--:|--:|");
    for (place, row) in ROWS.iter().enumerate() {
        println!("| {row} | {} | {} | {} |", left_out.0[place], in_use.0[place], fixed.0[place]);
    }
}
