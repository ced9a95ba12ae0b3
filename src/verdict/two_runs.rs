//! Judges one stored run against another, by how much each cell moves from one night to the next.

use super::case::{Case, Reading};
use super::folders::against_folder;
use super::intervals::{self, Interval, RISK};
use super::judgement::{Comparison, Judgement};
use super::noise::Noise;
use super::tonight::{Remembered, groups};
use crate::series::metric::{Kind, Name};
use crate::series::{Better, Run, Verdict, median};
use std::collections::{BTreeMap, BTreeSet};
use std::f64::consts::SQRT_2;

/// What other cells tell of a cell's noise counts for this many of its own steps.
const BORROWED_STEPS: usize = 10;
const FEWEST_OF_A_MODEL: usize = 3;
const FEWEST_OF_A_SUITE: usize = 8;
/// Waits have so many spikes that one is in doubt only once it has doubled.
const LARGE_WAIT: f64 = 1.0;
/// A median of steps tells the noise about as well as a variance of half as many results.
const FREEDOM_OF_A_STEP: f64 = 0.5;

/// One for each cell of `head`, absent where it did not pass. Where no noise is known, a cell is judged as between two
/// folders: by its repeats, or else by the fixed rule.
pub fn judge(remembered: Remembered, base: &Run, head: &Run) -> Vec<Option<Judgement>> {
    let mut judgements = against_folder(head, base).judgements;
    let compared = judgements.iter().flatten().filter(|judgement| !judgement.comparisons.is_empty()).count();
    // One changed cell fails a gate, so the cells share the risk. So do a cell's speed and its waits.
    let risk = RISK / (2 * compared.max(1)) as f64;
    let unwatched = BTreeSet::new();
    let groups = groups(head, &unwatched);
    let of_suite = typical_noise(remembered, groups.iter().flatten(), FEWEST_OF_A_SUITE);
    for group in &groups {
        let of_model = typical_noise(remembered, group.iter(), FEWEST_OF_A_MODEL);
        for (place, case) in group {
            let Some(judgement) = &mut judgements[*place] else { continue };
            for comparison in &mut judgement.comparisons {
                let name = &comparison.metric;
                let Some(reading) = case.judged().find(|reading| reading.name == *name) else { continue };
                let noise = match (own_noise(remembered, case, name), of_model.get(name)) {
                    (Some(own), Some(typical)) => pooled(own, *typical),
                    (Some(own), None) => own,
                    // Repeats tell more of a young cell than other cells do.
                    (None, _) if comparison.interval.is_some() => continue,
                    (None, typical) => match typical.or(of_suite.get(name)) {
                        Some(size) => Noise { size: *size, steps: BORROWED_STEPS },
                        None => continue,
                    },
                };
                let night_margin = reading.gauge.margins(Some(noise.size), remembered.tuning).one;
                if let Some(interval) = interval(comparison, reading, &noise, night_margin, risk) {
                    comparison.verdict = verdict(interval, comparison, reading);
                    comparison.interval = Some(interval);
                    comparison.noise = Some(noise.size);
                }
            }
            if !judgement.comparisons.is_empty() {
                judgement.verdict =
                    intervals::overall(&Vec::from_iter(judgement.comparisons.iter().map(|own| own.verdict)));
            }
            if judgement.has_lost_a_metric() {
                judgement.verdict = judgement.verdict.min(Verdict::Incomparable);
            }
        }
    }
    judgements
}

fn own_noise(remembered: Remembered, case: &Case, metric: &str) -> Option<Noise> {
    remembered.state_of(case)?.tracks.get(metric)?.long_run_noise()
}

/// The median noise of each metric, where at least `fewest` of these cells have one.
fn typical_noise<'a>(
    remembered: Remembered,
    cells: impl Iterator<Item = &'a (usize, Case<'a>)>,
    fewest: usize,
) -> BTreeMap<Name, f64> {
    let mut sizes: BTreeMap<&Name, Vec<f64>> = BTreeMap::new();
    for (_, case) in cells {
        for Reading { name, .. } in case.judged() {
            sizes.entry(name).or_default().extend(own_noise(remembered, case, name).map(|noise| noise.size));
        }
    }
    sizes.retain(|_, sizes| sizes.len() >= fewest);
    sizes.into_iter().filter_map(|(name, mut sizes)| Some((name.clone(), median(&mut sizes)?))).collect()
}

fn pooled(own: Noise, typical: f64) -> Noise {
    let steps = own.steps + BORROWED_STEPS;
    Noise { size: (own.size * own.steps as f64 + typical * BORROWED_STEPS as f64) / steps as f64, steps }
}

/// `night_margin` is how far one night may be off its level. It allows for a score's questions, and a wait's spikes.
fn interval(
    comparison: &Comparison,
    reading: &Reading,
    noise: &Noise,
    night_margin: f64,
    risk: f64,
) -> Option<Interval> {
    let Comparison { value, baseline, change, .. } = *comparison;
    if baseline <= 0.0 {
        return None;
    }
    if reading.gauge.nature.kind == Kind::Score {
        return Some(Interval {
            change,
            low: change - night_margin / baseline,
            high: change + night_margin / baseline,
        });
    }
    let difference = (value / baseline).max(1e-9).ln();
    let by_noise = Interval::around(difference, SQRT_2 * noise.size, FREEDOM_OF_A_STEP * noise.steps as f64, risk)?;
    if reading.gauge.nature.kind == Kind::Wait && by_noise.high.ln_1p() - difference < night_margin {
        return Some(Interval::reaching(difference, night_margin));
    }
    Some(by_noise)
}

/// Two single nights can seldom prove that nothing changed. So a cell is ok if it has lost less than the fixed rule
/// allows, and undecided if it has lost more and its noise could explain that.
fn verdict(interval: Interval, comparison: &Comparison, reading: &Reading) -> Verdict {
    let gauge = reading.gauge;
    let (least_gain, most_gain) = match gauge.nature.better {
        Better::Higher => (interval.low, interval.high),
        Better::Lower => (-interval.high, -interval.low),
    };
    let size = interval.change.abs();
    let matters = gauge.nature.kind == Kind::Score || size >= gauge.interval_share();
    let large_loss = if gauge.nature.kind == Kind::Wait { LARGE_WAIT } else { gauge.fixed_share() };
    if matters && most_gain < 0.0 {
        Verdict::Regressed
    } else if matters && least_gain > 0.0 {
        Verdict::Improved
    } else if comparison.is_worse && size >= large_loss && gauge.nature.kind != Kind::Score {
        Verdict::Undecided
    } else {
        Verdict::Ok
    }
}
