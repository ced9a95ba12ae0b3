//! The judge of a night on main: it waits for confirmation, and keeps a drop open until it recovers.

use super::blame::blame;
use super::case::{Case, Reading};
use super::conditions_state::ConditionsState;
use super::evidence::Evidence;
use super::judge;
use super::judgement::{Cause, Comparison, Judgement, Note, Onset};
use super::metric_history::{Move, Step, Support};
use super::rule::{self, REPEATED, SECOND_LOOK, STREAK};
use super::sighting::lead_shift;
use super::slow_machines::Slowdown;
use crate::series::metric::Kind;
use crate::series::{Machine, Purpose, Threshold, Verdict};

/// The drop that a cell is expected to be able to show.
const DROP_TO_SHOW: f64 = 0.05;

/// What one result did to a cell's tracks.
#[derive(Default)]
struct Round {
    comparisons: Vec<Comparison>,
    has_new_drop: bool,
    is_recovering: bool,
}

/// One sample of a night, and what is known of it.
struct Look<'a> {
    readings: &'a [Reading],
    machine: &'a Machine,
    is_rerun: bool,
    /// It is to settle a suspect, so less than the usual second margin does.
    is_second_look: bool,
    cause: Option<Cause>,
}

/// `is_model_cleared` says that each of the model's reruns was back at its level.
pub fn night(
    mut state: ConditionsState,
    case: &Case,
    model: &Evidence,
    is_model_cleared: bool,
) -> (Judgement, ConditionsState) {
    // A machine that a pair has blamed is by now a handicap of the readings.
    let blame = blame(&state, case, model).filter(|blame| blame.cause == Cause::Image);
    let mut opening = judge::opening(&state, case);
    opening.has_short_history = judge::has_short_history(&state);
    // A metric that is switched off leaves no drop open, whether or not it is still measured.
    state
        .tracks
        .retain(|name, _| case.threshold(name) != Some(Threshold::Off) || case.cell.metrics().contains_key(name));
    let was_down = state.is_down();

    let cause = blame.as_ref().map(|blame| blame.cause);
    let machine = &case.cell.result().machine;
    let is_second_look = std::mem::take(&mut state.was_reproduced);
    let first = Look { readings: &case.readings, machine, is_rerun: false, is_second_look, cause };
    let repeated_share = repeated_share(&state, case, model);
    let before = is_model_cleared.then(|| state.clone());
    let mut round = take_in(&mut state, case, &first, model);
    // The reruns were good, so tonight's first samples must not be what confirms a drop.
    if let Some(before) = before.filter(|_| round.has_new_drop && !was_down) {
        state = before;
        round.has_new_drop = false;
        for comparison in round.comparisons.iter_mut().filter(|comparison| comparison.verdict == Verdict::Regressed) {
            comparison.verdict = Verdict::Suspect;
        }
        opening.notes.push(Note::ClearedByRerun);
    }
    if let Some(rerun) = case.rerun_sample(Purpose::Confirm) {
        let readings = blame.map_or_else(|| case.read(&rerun), |blame| blame.readings);
        let second = Look { readings: &readings, machine: &rerun.machine, is_rerun: true, is_second_look: true, cause };
        let mut after_rerun = state.clone();
        let mut of_rerun = take_in(&mut after_rerun, case, &second, model);
        let doubt = if machine.is_same_runner(&rerun.machine) {
            Some(Note::SameRunner)
        } else {
            repeated_share.filter(|share| !REPEATED.contains(share)).map(|_| Note::OtherSize)
        };
        if let Some(doubt) = doubt.filter(|_| of_rerun.has_new_drop && cause.is_none()) {
            state.was_reproduced = true;
            opening.notes.push(doubt);
            round.comparisons = judge::with_rerun(case, &round.comparisons, round.comparisons.clone());
        } else {
            state = after_rerun;
            of_rerun.has_new_drop |= round.has_new_drop;
            of_rerun.comparisons = judge::with_rerun(case, &round.comparisons, of_rerun.comparisons);
            round = of_rerun;
        }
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

/// The share of its first sample's loss that a cell's rerun has lost too, in the most important metric that was down.
pub fn repeated_share(state: &ConditionsState, case: &Case, model: &Evidence) -> Option<f64> {
    let rerun = case.rerun(Purpose::Confirm)?;
    for first in case.judged() {
        let Some((track, level)) = state.tracks.get(&first.name).and_then(|track| Some((track, track.level()?))) else {
            continue;
        };
        let loss = first.badness() - level;
        if loss > model.margins(first, track).three {
            let again = rerun.iter().find(|again| again.name == first.name)?;
            return Some((again.badness() - level) / loss);
        }
    }
    None
}

/// Makes a cell that is as usual for its slow machine part of that machine's finding.
pub fn blame_the_machine(judgement: &mut Judgement, case: &Case, slowdown: &Slowdown) {
    judgement.notes.push(Note::SlowMachine(slowdown.machine.clone()));
    if judgement.verdict.is_flagged() {
        return;
    }
    for comparison in &mut judgement.comparisons {
        let Some(reading) = case.judged().find(|reading| reading.name == comparison.metric) else { continue };
        let nature = reading.gauge.nature;
        let level = rule::badness(comparison.baseline * reading.to_base, nature) - reading.handicap;
        let Comparison { baseline, change, is_worse, .. } =
            Reading { handicap: 0.0, ..reading.clone() }.against_level(level, 0.0);
        *comparison = Comparison { baseline, change, is_worse, verdict: Verdict::Ok, ..comparison.clone() };
        let is_lead = slowdown.cells.get(&case.cell.series).is_some_and(|cell| cell.metric == reading.name);
        if is_lead || (is_worse && change.abs() > comparison.margin) {
            comparison.verdict = slowdown.verdict();
            comparison.onset = Some(Box::new(slowdown.onset.clone()));
        }
    }
    judgement.verdict = slowdown.verdict();
    judgement.alert = slowdown.is_news_in(&case.run.info.id);
}

pub fn standing_of(judgement: &Judgement) -> Option<Judgement> {
    if judgement.verdict.is_flagged() || judgement.has_lost_a_metric() { Some(judgement.clone()) } else { None }
}

/// Whether the sample is slow, be that owed to its machine or not.
fn is_slow(state: &ConditionsState, readings: &[Reading], model: &Evidence) -> bool {
    let Some((lead, shift)) = lead_shift(state, readings) else { return false };
    state.tracks.get(&lead.name).is_some_and(|track| shift + lead.handicap > model.margins(lead, track).one)
}

fn take_in(state: &mut ConditionsState, case: &Case, look: &Look, model: &Evidence) -> Round {
    let readings = look.readings;
    state.see(case, look.machine, is_slow(state, readings, model));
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
        if !look.is_rerun {
            support.common = noise.and_then(|_| model.common_drop(reading));
        }
        if look.is_second_look && track.last_shift() > Some(margins.one) {
            support.is_proved = look.is_rerun && look.cause == Some(Cause::Image);
            // Where the pairs have proved it, any loss will do.
            margins.two = margins.one * if support.is_proved { 0.25 } else { SECOND_LOOK };
        }
        let onset = |span: usize| Onset { cause: look.cause, ..state.onset_spanning(span, &case.run_ref) };
        let Some(Move { step, level }) = track.advance(reading.badness(), margins, support, onset) else { continue };

        // Total throughput and time per token only repeat a loss of throughput.
        let is_echo = was_slower && reading.gauge.nature.kind != Kind::Wait;
        round.has_new_drop |= step == Step::DroppedFurther || (step == Step::Dropped && !is_echo);
        round.is_recovering |= step == Step::Recovering;
        let (verdict, onset) = match step {
            Step::Steady | Step::Recovering => (Verdict::Ok, None),
            Step::Improved => (Verdict::Improved, None),
            Step::Suspect => (Verdict::Suspect, Some(onset(track.span_of_loss(level)))),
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
