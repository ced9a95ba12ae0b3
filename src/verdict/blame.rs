//! What a paired rerun says of a suspect: whether the image is slower, or the machine.

use super::case::{Case, Reading};
use super::conditions_state::ConditionsState;
use super::evidence::Evidence;
use super::intervals::{Interval, RISK};
use super::judgement::Cause;
use super::rule;
use super::spread::Spread;
use crate::series::{Purpose, Verdict};

/// What a paired rerun blames for a drop.
pub struct Blame {
    pub cause: Cause,
    /// Tonight's image, as it would have measured on a machine where the last good one is at its usual level.
    pub readings: Vec<Reading>,
}

/// None without a paired rerun, or where it shows neither.
pub fn blame(state: &ConditionsState, case: &Case, model: &Evidence) -> Option<Blame> {
    let controls = case.rerun(Purpose::Control)?;
    let mut readings = case.rerun(Purpose::Confirm)?;
    let mut cause = None;
    for tonight in &mut readings {
        let Some(track) = state.tracks.get(&tonight.name) else { continue };
        let same = |reading: &&Reading| reading.name == tonight.name;
        let (Some(level), Some(first), Some(control)) =
            (track.level(), case.judged().find(same), controls.iter().find(same))
        else {
            continue;
        };
        let drop = first.badness() - level;
        let gap = tonight.badness() - control.badness();
        if drop > model.margins(first, track).one && cause.is_none() {
            if gap > drop / 3.0 && is_proved_worse(case, tonight) {
                cause = Some(Cause::Image);
            } else if gap < drop / 2.0 && control.badness() - level > drop / 2.0 {
                cause = Some(Cause::Machine);
            }
        }
        tonight.value = rule::value_of(level + gap + tonight.handicap, tonight.gauge.nature) / tonight.to_base;
    }
    Some(Blame { cause: cause?, readings })
}

fn is_proved_worse(case: &Case, reading: &Reading) -> bool {
    let values = |purpose: Purpose| -> Vec<f64> {
        case.cell
            .samples
            .of_purpose(purpose)
            .filter(|sample| sample.passed())
            .filter_map(|sample| sample.metrics.get(&reading.name).copied())
            .collect()
    };
    let spreads = Spread::of(&values(Purpose::Control)).zip(Spread::of(&values(Purpose::Confirm)));
    let interval = spreads.and_then(|(controls, reruns)| Interval::between(controls, reruns, RISK));
    interval.is_some_and(|interval| interval.verdict(reading.gauge.nature.better, 0.0) == Verdict::Regressed)
}
