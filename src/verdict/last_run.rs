//! How a cell ended its latest run on the main branch, and since when it has ended so.

use super::cell_state::CellState;
use super::judgement::{Judgement, Note, Onset, RunRef};
use crate::series::CellResult;
use crate::series::metric::{self, ACCURACY, Name};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A cell's latest run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastRun {
    pub state: CellState,
    pub run_ref: Arc<RunRef>,
    /// Where its present state began. All ways of failing count as one state.
    pub onset: Onset,
    /// How many runs in a row it has been in that state.
    pub streak: u32,
    /// Why it did not pass, or which metric it has lost.
    pub reason: Option<String>,
    /// Its score, and the gate that this is under.
    pub missed_gate: Option<(f64, f64)>,
    /// Its most important metric, once it has had any figure.
    pub headline: Option<Name>,
}

impl LastRun {
    pub fn after(
        earlier: Option<Self>,
        cell: &CellResult,
        judgement: Option<&Judgement>,
        run_ref: Arc<RunRef>,
    ) -> Self {
        let state = CellState::of(cell, judgement);
        let lost =
            judgement.iter().flat_map(|judgement| &judgement.notes).find(|note| matches!(note, Note::Vanished(_)));
        let score = cell.metrics().get(ACCURACY).copied();
        let headline = metric::headline(cell.metrics()).filter(|_| cell.passed() || score.is_some());
        let mut last = Self {
            state,
            onset: Onset::between(earlier.as_ref().map(|earlier| earlier.run_ref.clone()), run_ref.clone()),
            run_ref,
            streak: 1,
            reason: cell.result().reason_text().or(lost.map(Note::to_string)),
            missed_gate: score.zip(cell.accuracy_gate).filter(|_| state == CellState::Below),
            headline: headline.map(|(name, _)| name.clone()),
        };
        let Some(earlier) = earlier else { return last };
        if earlier.state == state || (earlier.state.is_failing() && state.is_failing()) {
            last.onset = earlier.onset;
            last.streak = earlier.streak.saturating_add(1);
        }
        last.headline = last.headline.or(earlier.headline);
        last
    }
}
