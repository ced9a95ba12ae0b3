//! The judge of a night on main: it waits for confirmation, and keeps a drop open until it recovers.

use super::blame::blame;
use super::case::{Case, Reading};
use super::conditions_state::ConditionsState;
use super::evidence::Evidence;
use super::judge;
use super::judgement::{Cause, Comparison, Judgement, Note, Onset};
use super::metric_history::{Move, Step, Support};
use super::rule::{self, STREAK};
use crate::series::metric::Kind;
use crate::series::{Purpose, Threshold, Verdict};

/// The drop that a cell is expected to be able to show.
const DROP_TO_SHOW: f64 = 0.05;

/// What one result did to a cell's tracks.
#[derive(Default)]
struct Round {
    comparisons: Vec<Comparison>,
    has_new_drop: bool,
    is_recovering: bool,
}

/// Why a result was taken, and what is known of its cause.
#[derive(Clone, Copy)]
struct Reason {
    is_rerun: bool,
    cause: Option<Cause>,
}

/// `is_on_slow_runner` is for a cell with no paired rerun of its own, where another cell's has blamed their runner.
pub fn night(
    mut state: ConditionsState,
    case: &Case,
    model: &Evidence,
    is_on_slow_runner: bool,
) -> (Judgement, ConditionsState) {
    let blame = blame(&state, case, model);
    let is_machine =
        blame.as_ref().map_or(is_on_slow_runner && !state.is_down(), |blame| blame.cause == Cause::Machine);
    if is_machine && let Some(judgement) = on_slow_machine(&state, case, model) {
        if !state.is_down() {
            state.standing = Some(judgement.clone());
        }
        return (judgement, state);
    }
    let mut opening = judge::opening(&state, case);
    opening.has_short_history = judge::has_short_history(&state);
    // A metric that is switched off leaves no drop open, whether or not it is still measured.
    state
        .tracks
        .retain(|name, _| case.threshold(name) != Some(Threshold::Off) || case.cell.metrics().contains_key(name));
    let was_down = state.is_down();

    let cause = blame.as_ref().map(|blame| blame.cause);
    let mut round = take_in(&mut state, case, &case.readings, Reason { is_rerun: false, cause }, model);
    if let Some(rerun) = blame.map(|blame| blame.readings).or_else(|| case.rerun(Purpose::Confirm)) {
        let first = round;
        round = take_in(&mut state, case, &rerun, Reason { is_rerun: true, cause }, model);
        round.has_new_drop |= first.has_new_drop;
        round.comparisons = judge::with_rerun(case, &first.comparisons, round.comparisons);
    }
    state.remember(case);

    let mut judgement = judge::conclude(opening, case, round.comparisons);
    if round.is_recovering && !judgement.verdict.is_flagged() {
        judgement.notes.push(Note::Recovering);
    }
    judgement.notes.extend(cause.map(Note::Blamed));
    judgement.notes.extend(too_noisy(case, &judgement));

    let standing = state.standing.as_ref().map(|standing| standing.verdict);
    // One event can take a few nights to show in each metric.
    let is_same_event = was_down && state.alerted_at.is_some_and(|at| state.results - at < STREAK as u32);
    judgement.alert = match judgement.verdict {
        Verdict::Regressed => round.has_new_drop && !is_same_event,
        Verdict::Suspect => !standing.is_some_and(Verdict::is_flagged),
        _ => false,
    };
    if judgement.alert && judgement.verdict == Verdict::Regressed {
        state.alerted_at = Some(state.results);
    }
    let keeps_its_finding = state.is_down() && judgement.verdict != Verdict::Regressed;
    if !keeps_its_finding {
        state.standing = standing_of(&judgement);
    }
    (judgement, state)
}

/// A suspect whose samples join no baseline. None if the cell is not slow at all.
fn on_slow_machine(state: &ConditionsState, case: &Case, model: &Evidence) -> Option<Judgement> {
    let reason = Reason { is_rerun: false, cause: Some(Cause::Machine) };
    let mut comparisons = take_in(&mut state.clone(), case, &case.readings, reason, model).comparisons;
    for comparison in comparisons.iter_mut().filter(|comparison| comparison.verdict.is_flagged()) {
        comparison.verdict = Verdict::Suspect;
        comparison.onset =
            Some(Box::new(Onset { cause: reason.cause, ..state.onset_at(case.cell.result(), &case.run_ref) }));
    }
    let mut judgement = judge::conclude(judge::opening(state, case), case, comparisons);
    judgement.notes.push(Note::Blamed(Cause::Machine));
    judgement.alert = state.standing.is_none();
    (judgement.verdict == Verdict::Suspect).then_some(judgement)
}

pub fn standing_of(judgement: &Judgement) -> Option<Judgement> {
    if judgement.verdict.is_flagged() || judgement.has_lost_a_metric() { Some(judgement.clone()) } else { None }
}

fn take_in(state: &mut ConditionsState, case: &Case, readings: &[Reading], reason: Reason, model: &Evidence) -> Round {
    state.see(case);
    let is_down = |reading: &&Reading| state.tracks.get(&reading.name).is_some_and(|track| track.onset().is_some());
    let was_slower = readings.iter().filter(is_down).any(|reading| reading.gauge.nature.kind == Kind::Rate);
    let trusts_lone_baseline = state.results > 1 && state.has_seen_a_change();
    let mut tracks = std::mem::take(&mut state.tracks);
    let mut round = Round::default();
    for reading in readings {
        let track = tracks.entry(reading.name.clone()).or_default();
        if !reading.is_judged {
            track.follow(reading.badness());
            continue;
        }
        let noise = model.noise(&reading.name, track);
        let mut margins = model.margins(reading, track);
        let mut support = Support { trusts_lone_baseline, ..Default::default() };
        if !reason.is_rerun {
            support.common = noise.and_then(|_| model.common_drop(reading));
        } else if reason.cause == Some(Cause::Image) && track.last_shift() > Some(margins.one) {
            // The pairs have proved it, so any loss will do.
            margins.two = margins.one / 4.0;
            support.is_proved = true;
        } else {
            // A rerun was asked for to settle the matter, so a second suspect result does.
            margins.two = margins.one;
        }
        let onset = |span: usize| Onset { cause: reason.cause, ..state.onset_spanning(span, &case.run_ref) };
        let Some(Move { step, level }) = track.advance(reading.badness(), margins, support, onset) else { continue };

        // Total throughput and time per token only repeat a loss of throughput.
        let is_echo = was_slower && reading.gauge.nature.kind != Kind::Wait;
        round.has_new_drop |= step == Step::DroppedFurther || (step == Step::Dropped && !is_echo);
        round.is_recovering |= step == Step::Recovering;
        let (verdict, onset) = match step {
            Step::Steady | Step::Recovering => (Verdict::Ok, None),
            Step::Improved => (Verdict::Improved, None),
            Step::Suspect => (Verdict::Suspect, Some(onset(1))),
            Step::Dropped | Step::DroppedFurther | Step::StillDown => (Verdict::Regressed, track.onset().cloned()),
        };
        let comparison = reading.against_level(level, margins.one);
        round.comparisons.push(Comparison {
            verdict,
            noise,
            depth: track.depth(),
            onset: onset.map(Box::new),
            ..comparison
        });
    }
    state.tracks = tracks;
    round
}

fn too_noisy(case: &Case, judgement: &Judgement) -> Option<Note> {
    let lead = case.judged().next().filter(|lead| matches!(lead.gauge.nature.kind, Kind::Rate | Kind::Cost))?;
    let noise = judgement.comparisons.iter().find(|comparison| comparison.metric == lead.name)?.noise?;
    let drop = lead.gauge.threshold.unwrap_or(0.0).max(DROP_TO_SHOW);
    let repeats = rule::repeats_needed(drop, noise, case.cell.samples.measurements().len())?;
    Some(Note::TooNoisy { drop, repeats })
}
