//! What one sample shows of the machine that took it.

use super::case::{Case, Reading};
use super::conditions_state::ConditionsState;
use super::evidence::Evidence;
use super::judgement::Cause;
use crate::series::metric::Kind;
use crate::series::{Machine, Metrics, Purpose, Series};

/// One sample against its cell's level.
pub struct Sighting<'a> {
    pub case: &'a Case<'a>,
    pub state: &'a ConditionsState,
    pub machine: Machine,
    pub is_rerun: bool,
    /// What a paired rerun of its cell has shown.
    pub cause: Option<Cause>,
    /// The most important metric that a machine can slow down.
    pub lead: Reading,
    /// How much worse than its level that metric is.
    pub shift: f64,
    /// A smaller shift is noise.
    pub margin: f64,
    /// The same shift for each metric, less any gain.
    pub shifts: Metrics,
}

/// The most important of these that a machine can slow down, and how much worse than its level it is.
pub fn lead_shift<'r>(state: &ConditionsState, readings: &'r [Reading]) -> Option<(&'r Reading, f64)> {
    let lead = readings.iter().find(|reading| reading.is_judged && reading.gauge.nature.kind != Kind::Score)?;
    Some((lead, lead.badness() - state.tracks.get(&lead.name)?.level()?))
}

impl<'a> Sighting<'a> {
    /// Those of a cell's result, and of its rerun.
    pub fn of(case: &'a Case, state: &'a ConditionsState, model: &Evidence, cause: Option<Cause>) -> Vec<Self> {
        let sighting = |readings: &[Reading], machine: &Machine, is_rerun: bool| {
            let (lead, shift) = lead_shift(state, readings)?;
            let margin = model.margins(lead, state.tracks.get(&lead.name)?).three;
            let mut shifts = Metrics::new();
            for reading in readings.iter().filter(|reading| reading.gauge.nature.kind != Kind::Score) {
                if let Some(level) = state.tracks.get(&reading.name).and_then(|track| track.level()) {
                    shifts.insert(reading.name.clone(), (reading.badness() - level).max(0.0));
                }
            }
            let machine = machine.clone();
            Some(Self { case, state, machine, is_rerun, cause, lead: lead.clone(), shift, margin, shifts })
        };
        let first = sighting(&case.readings, &case.cell.result().machine, false);
        let rerun =
            case.rerun_sample(Purpose::Confirm).and_then(|rerun| sighting(&case.read(&rerun), &rerun.machine, true));
        first.into_iter().chain(rerun).collect()
    }

    pub fn series(&self) -> &'a Series {
        &self.case.cell.series
    }
}
