//! The judges that decide at once and change no state, and what every judge ends with.

use super::case::{Case, Reading};
use super::conditions_state::ConditionsState;
use super::evidence::Evidence;
use super::judgement::{Comparison, Judgement, Note, RunRef};
use super::rule::LEVEL_RESULTS;
use crate::series::metric::Kind;
use crate::series::{Purpose, Threshold, Verdict};
use std::sync::Arc;

/// The fixed rule: each metric against the latest passed result.
pub fn fixed(state: &ConditionsState, case: &Case) -> Judgement {
    at_once(state, case, |reading| {
        let baseline = state.latest.get(&reading.name)? / reading.to_base;
        let share = reading.gauge.fixed_share();
        let allowed = if reading.gauge.nature.kind == Kind::Score { share } else { share * baseline };
        let comparison = reading.against(baseline, if baseline > 0.0 { allowed / baseline } else { share });
        let distance = (reading.value - baseline).abs();
        Some(decided(comparison, distance > 0.0 && distance >= allowed * (1.0 - 1e-9)))
    })
}

/// For a run that no next night follows: each metric against the present level and noise.
pub fn one_off(state: &ConditionsState, case: &Case, model: &Evidence) -> Judgement {
    let mut judgement = at_once(state, case, |reading| {
        let track = state.tracks.get(&reading.name)?;
        let level = track.level()?;
        let noise = model.noise(&reading.name, track);
        let margin = model.margins(reading, track).one;
        let comparison = Comparison { noise, ..reading.against_level(level, margin) };
        Some(decided(comparison, (reading.badness() - level).abs() > margin))
    });
    judgement.has_short_history = has_short_history(state);
    if state.is_down() {
        judgement.notes.push(Note::MainIsRegressed);
    }
    if let Some(gain) = lacked_gain(state, case, model, &judgement) {
        judgement.notes.push(Note::AtEarlierLevel { gain, has_gain: None });
    }
    judgement
}

/// The run with which main got better, if each metric that is down is only where main's was before.
fn lacked_gain(state: &ConditionsState, case: &Case, model: &Evidence, judgement: &Judgement) -> Option<Arc<RunRef>> {
    let mut gain = None;
    for comparison in judgement.comparisons.iter().filter(|comparison| comparison.verdict.is_flagged()) {
        let reading = case.judged().find(|reading| reading.name == comparison.metric)?;
        let track = state.tracks.get(&reading.name)?;
        let own = track.gain_since(reading.badness(), model.margins(reading, track).one)?;
        gain.get_or_insert(own.clone());
    }
    gain
}

pub fn has_short_history(state: &ConditionsState) -> bool {
    (1..LEVEL_RESULTS).contains(&(state.results as usize))
}

fn decided(mut comparison: Comparison, is_past_margin: bool) -> Comparison {
    if is_past_margin {
        comparison.verdict = if comparison.is_worse { Verdict::Regressed } else { Verdict::Improved };
    }
    comparison
}

/// Where nothing later can confirm a drop, a rerun that does not show it clears it.
pub fn at_once(state: &ConditionsState, case: &Case, compare: impl Fn(&Reading) -> Option<Comparison>) -> Judgement {
    let mut comparisons: Vec<Comparison> = case.judged().filter_map(&compare).collect();
    if comparisons.iter().any(|comparison| comparison.verdict.is_flagged())
        && let Some(rerun) = case.rerun(Purpose::Confirm)
    {
        let of_rerun = rerun.iter().filter(|reading| reading.is_judged).filter_map(&compare).collect();
        comparisons = with_rerun(case, &comparisons, of_rerun);
    }
    for comparison in comparisons.iter_mut().filter(|comparison| comparison.verdict.is_flagged()) {
        comparison.onset = Some(Box::new(state.onset_at(case.cell.result(), &case.run_ref)));
    }
    let mut judgement = conclude(opening(state, case), case, comparisons);
    judgement.alert = judgement.verdict.is_flagged();
    judgement
}

/// A rerun's verdicts, with the figures of the cell's own result, which is what every table shows beside them.
pub fn with_rerun(case: &Case, first: &[Comparison], mut of_rerun: Vec<Comparison>) -> Vec<Comparison> {
    let measured = case.cell.samples.rerun(Purpose::Confirm).unwrap_or_default().metrics;
    for comparison in &mut of_rerun {
        let Some(first) = first.iter().find(|first| first.metric == comparison.metric) else { continue };
        // A good rerun clears a drop. It takes two good samples to make a gain.
        if comparison.verdict == Verdict::Improved && first.verdict != Verdict::Improved {
            comparison.verdict = Verdict::Ok;
        }
        let Comparison { value, baseline, change, is_worse, .. } = *first;
        let rerun = measured.get(&first.metric).copied();
        *comparison = Comparison { value, baseline, change, is_worse, rerun, ..comparison.clone() };
    }
    of_rerun
}

/// All that can be said of a case before its figures are compared.
pub fn opening(state: &ConditionsState, case: &Case) -> Judgement {
    let sample = case.cell.result();
    let mut notes = state.notes(sample);
    for name in &state.expected {
        if !sample.metrics.contains_key(name) && case.threshold(name) != Some(Threshold::Off) {
            notes.push(Note::Vanished(name.clone()));
        }
    }
    let baseline = state.baseline(case);
    Judgement {
        verdict: Verdict::New,
        alert: false,
        baseline,
        comparisons: Vec::new(),
        notes,
        has_short_history: false,
    }
}

/// The cell's verdict is the worst of its metrics'.
pub fn conclude(mut judgement: Judgement, case: &Case, comparisons: Vec<Comparison>) -> Judgement {
    if judgement.baseline.is_none() {
        return judgement;
    }
    for reading in case.judged() {
        if comparisons.iter().all(|comparison| comparison.metric != reading.name) {
            judgement.notes.push(Note::NoBaselineFor(reading.name.clone()));
        }
    }
    judgement.verdict = match comparisons.iter().map(|comparison| comparison.verdict).min() {
        Some(worst) => worst,
        None if case.judged().next().is_none() => Verdict::Ok,
        None => Verdict::Incomparable,
    };
    if judgement.has_lost_a_metric() {
        judgement.verdict = judgement.verdict.min(Verdict::Incomparable);
    }
    if judgement.verdict.is_flagged() && judgement.baseline.as_ref().is_some_and(|baseline| baseline.results == 1) {
        judgement.notes.push(Note::LoneBaseline);
    }
    judgement.comparisons = comparisons;
    judgement
}

/// Turns the judgement of a first result under new conditions into one that says why there is no baseline.
pub fn incomparable(judgement: &mut Judgement, earlier: &ConditionsState, case: &Case) {
    let Some(conflict) = earlier.conflict(case.cell.result()) else { return };
    judgement.verdict = Verdict::Incomparable;
    judgement.baseline = earlier.baseline(case);
    judgement.notes.push(Note::NotComparable(conflict));
    judgement.notes.extend(earlier.notes(case.cell.result()));
}
