//! Chooses what a night runs within its GPU-hours.

use super::durations::Durations;
use super::{PastRuns, jobs};
use crate::spec::CellSpec;
use crate::suite::Schedule;
use crate::util::text::format::{count, figure};
use chrono::{DateTime, Utc};
use std::collections::HashSet;

/// Cells that run together or not at all: a variant's, or just one where the variant is larger than the budget.
struct Candidate<'a> {
    cells: &'a [CellSpec],
    gpu_hours: f64,
}

/// Less goes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Priority {
    /// Suspects must not keep the others waiting for ever.
    can_wait: bool,
    is_calm: bool,
    /// A failed night counts too, so a model that always fails takes no more than its share.
    last_planned: Option<i64>,
}

fn candidates<'a>(cells: &'a [CellSpec], budget: f64, durations: &Durations) -> Vec<Candidate<'a>> {
    let candidate = |cells: &'a [CellSpec]| Candidate {
        cells,
        gpu_hours: jobs::by_server(cells).map(|job| durations.of_job(job).gpu_hours).sum(),
    };
    let mut all = Vec::new();
    for cells in cells.chunk_by(|a, b| a.series.variant_fields() == b.series.variant_fields()) {
        let whole = candidate(cells);
        // A time limit says nothing of the parts of a job.
        let is_opaque = cells[0].settings.recipe.shares_servers && durations.of_job(cells).is_time_limit;
        if whole.gpu_hours <= budget || is_opaque {
            all.push(whole);
        } else {
            all.extend(cells.chunks(1).map(candidate));
        }
    }
    all
}

/// Keeps the night's cells, and returns why.
pub fn fit(cells: &mut Vec<CellSpec>, schedule: &Schedule, budget: f64, past: &PastRuns, now: DateTime<Utc>) -> String {
    let mut all = candidates(cells, budget, &Durations::new(past));
    let nights = (all.iter().map(|candidate| candidate.gpu_hours).sum::<f64>() / budget).ceil();
    let nights_a_week = schedule.groups.iter().map(|group| group.days.len()).sum::<usize>().max(1);
    // Packing can leave up to half of a night empty.
    let longest_wait = (2.0 * nights + 1.0) * 7.0 / nights_a_week as f64 * 86_400.0;
    all.sort_by_cached_key(|Candidate { cells, .. }| Priority {
        can_wait: cells
            .iter()
            .filter_map(|cell| past.waits_since(cell))
            .all(|since| (now.timestamp() - since) as f64 <= longest_wait),
        is_calm: !past.suspects.contains(&cells[0].series.variant_id()),
        last_planned: cells.iter().map(|cell| past.last_planned(cell)).min().flatten(),
    });
    let mut chosen = HashSet::new();
    let mut spent = 0.0;
    for candidate in all {
        // What is larger than the budget gets a night to itself, when its turn has come.
        if spent + candidate.gpu_hours <= budget * (1.0 + 1e-9) || spent == 0.0 {
            spent += candidate.gpu_hours;
            chosen.extend(candidate.cells.iter().map(|cell| cell.id.clone()));
        }
    }
    let waiting = count(cells.len() - chosen.len(), "cell");
    cells.retain(|cell| chosen.contains(&cell.id));
    let how = if spent > budget * (1.0 + 1e-9) { "is larger than" } else { "fits" };
    format!("what has waited longest, and {how} the budget of {} GPU-hours; {waiting} left for later", figure(budget))
}
