//! From the selected variants to the cells that run: those named by id, those that changed, and those that fit a budget.

use super::expand::expand_selection;
use super::expand::{Expanded, by_id};
use super::selection::Request;
use super::{PastRuns, Since, Trigger, budget, changes};
use crate::spec::{CellSpec, events};
use crate::suite::Suite;
use crate::util::text::format::list;
use anyhow::Result;
use indexmap::IndexSet;
use std::collections::HashSet;

/// It adds to the request's reason.
pub fn choose_cells(
    suite: &Suite,
    trigger: &Trigger,
    request: &mut Request,
    notices: &mut Vec<String>,
) -> Result<Expanded> {
    let budget = suite.schedule.as_ref().filter(|_| trigger.event == events::SCHEDULE);
    let budget = budget.and_then(|schedule| Some((schedule, schedule.budget_gpu_hours?)));
    let past = trigger.past.as_ref();
    // By now the history holds this very run, and would choose others.
    if let Some(first) =
        past.and_then(|past| past.first_attempt.as_ref()).filter(|_| budget.is_some() || request.if_changed.is_some())
    {
        let ids: HashSet<&str> = first.cells.iter().map(|cell| cell.id.as_str()).collect();
        request.reason += "; the cells of its first attempt";
        return Ok(Expanded { cells: by_id(suite, None, |id| ids.contains(id))?, dropped: Vec::new() });
    }

    let param_lists = request.param_lists.as_deref();
    let mut expanded = expand_selection(suite, &request.chosen, param_lists)?;
    if let Some((candidates, since)) = &request.if_changed {
        let mut further = expand_selection(suite, candidates, param_lists)?.cells;
        if trigger.changed_since.is_none() {
            let changed = changes::find(suite, &candidates.ids(), since, past, notices)?;
            request.reason += &format!("; {}", changed.reason);
            further.retain(|cell| changed.cells.contains(&cell.id));
        }
        let wanted: HashSet<String> = further.into_iter().chain(expanded.cells).map(|cell| cell.id).collect();
        expanded.cells = by_id(suite, param_lists, |id| wanted.contains(id))?;
    }
    if let Some(commit) = &trigger.changed_since {
        let ids = expanded.cells.iter().map(|cell| cell.series.variant_id()).collect();
        let changed = changes::find(suite, &ids, &Since::Commit(commit.clone()), past, notices)?;
        let stands_in = |cell: &CellSpec| param_lists.is_some() && changed.variants.contains(&cell.series.variant_id());
        expanded.cells.retain(|cell| changed.cells.contains(&cell.id) || stands_in(cell));
        request.reason += &format!("; {}", changed.reason);
    }
    if !request.is_by_hand {
        leave_out_skipped(suite, trigger, &mut expanded.cells, notices);
    }
    if let Some((schedule, hours)) = budget {
        if past.is_none() {
            notices.push(
                "with no --site or --remote, a budget cannot know what has waited, and takes the first models".into(),
            );
        }
        let why =
            budget::fit(&mut expanded.cells, schedule, hours, past.unwrap_or(&PastRuns::default()), trigger.run.time);
        request.reason += &format!("; {why}");
    }
    Ok(expanded)
}

fn leave_out_skipped(suite: &Suite, trigger: &Trigger, cells: &mut Vec<CellSpec>, notices: &mut Vec<String>) {
    let is_skipped = |cell: &mut CellSpec| {
        suite.policy.known_issue_at(&cell.series, trigger.run.time).is_some_and(|issue| issue.skip)
    };
    let skipped: IndexSet<String> = cells.extract_if(.., is_skipped).map(|cell| cell.series.variant_id()).collect();
    if !skipped.is_empty() {
        notices.push(format!("skipped for a known issue: {}", list(skipped, 20)));
    }
}
