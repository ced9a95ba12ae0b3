//! The one finding of a slow machine, whichever models it has slowed.

use super::cell_state::CellState;
use super::finding::{Finding, TroubledCell};
use super::judgement::loss_of;
use super::series_state::SeriesState;
use super::slow_machines::Slowdown;
use super::tonight::FastMap;
use crate::series::{FindingKind, Series, median, metric};
use crate::util::text::format::{change, count};
use std::collections::HashSet;

/// None if all of its cells have left the suite.
pub fn of(slowdown: &Slowdown, all: &FastMap<Series, SeriesState>) -> Option<Finding> {
    let mut slow = Vec::new();
    for (series, cell) in &slowdown.cells {
        slow.extend(all.get(series).filter(|state| !state.is_retired).map(|state| (series, state, cell)));
    }
    slow.sort_by_key(|(_, state, cell)| (metric::severity(&cell.metric, cell.change), &state.id));
    let (worst_series, _, worst) = *slow.first()?;
    let alike = slow.iter().filter(|(.., cell)| cell.metric == worst.metric);
    let typical = median(&mut alike.map(|(.., cell)| cell.change).collect::<Vec<_>>())?;
    let models: HashSet<&String> = slow.iter().map(|(series, ..)| &series.model).collect();
    let proof =
        if slowdown.is_paired { "the last good image was as slow there" } else { "these cells are slow only there" };
    let summary = format!(
        "{} {} in {} of {}, since {}; the cause is the machine: {proof}",
        metric::label(&worst.metric),
        change(typical),
        count(slow.len(), "cell"),
        count(models.len(), "model"),
        slowdown.onset.first_bad.time.format("%-d %b"),
    );
    let cells = slow.iter().map(|(series, state, cell)| TroubledCell {
        id: state.id.clone(),
        key: series.key(),
        run: state.last_run.as_ref().map_or(&slowdown.onset.first_bad, |last| &last.run_ref).run.clone(),
        metric: Some(cell.metric.clone()),
        change: Some(cell.change),
        summary: format!("{} {} on {}", metric::label(&cell.metric), change(cell.change), slowdown.machine),
    });
    Some(Finding {
        key: slowdown.machine.key(),
        kind: FindingKind::Drop,
        state: CellState::from(slowdown.verdict()),
        name: slowdown.machine.to_string(),
        machine: Some(slowdown.machine.clone()),
        model: worst_series.model.clone(),
        variant_id: worst_series.variant_id(),
        verdict: slowdown.verdict(),
        alert: false,
        is_dormant: false,
        summary,
        metric: worst.metric.clone(),
        change: typical,
        worst: worst.change.abs(),
        loss: slow.iter().map(|(.., cell)| loss_of(cell.change)).fold(0.0, f64::max),
        cells: cells.collect(),
        onset: slowdown.onset.clone(),
        formerly: Vec::new(),
    })
}
