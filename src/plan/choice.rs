//! From the selected variants to the cells that run: those named by id, those that changed, and those that fit a budget.

use super::expand::{Expanded, by_id, expand};
use super::selection::Selection;
use super::{Past, Since, Trigger, budget, changes};
use crate::spec::{Cell, events};
use crate::suite::Suite;
use anyhow::{Result, bail};
use std::collections::HashSet;

/// It adds to the selection's reason.
pub fn choose_cells(
    suite: &Suite,
    trigger: &Trigger,
    selection: &mut Selection,
    param_lists: Option<&str>,
    notices: &mut Vec<String>,
) -> Result<Expanded> {
    let budget = suite.schedule.as_ref().filter(|_| trigger.event == events::SCHEDULE);
    let budget = budget.and_then(|schedule| Some((schedule, schedule.budget_gpu_hours?)));
    let past = trigger.past.as_ref();
    // By now the history holds this very run, and would choose others.
    if let Some(first) =
        past.and_then(|past| past.first_attempt.as_ref()).filter(|_| budget.is_some() || selection.if_changed.is_some())
    {
        let ids: HashSet<&str> = first.cells.iter().map(|cell| cell.id.as_str()).collect();
        selection.reason += "; the cells of its first attempt";
        return Ok(Expanded { cells: by_id(suite, None, |id| ids.contains(id))?, dropped: Vec::new() });
    }

    let mut expanded = expand(suite, &selection.ids, param_lists)?;
    let mut further: HashSet<String> = selection.cells.keys().cloned().collect();
    if let Some((ids, since)) = selection.if_changed.as_ref().filter(|_| trigger.changed_since.is_none()) {
        let changed = changes::find(suite, ids, since, past, notices)?;
        selection.reason += &format!("; {}", changed.reason);
        further.extend(changed.cells.iter().map(|id| id.to_lowercase()));
    } else if let Some((ids, _)) = &selection.if_changed {
        expanded = expand(suite, &(ids | &selection.ids), param_lists)?;
    }
    if !further.is_empty() {
        further.extend(expanded.cells.iter().map(|cell| cell.id.to_lowercase()));
        expanded.cells = by_id(suite, param_lists, |id| further.contains(&id.to_lowercase()))?;
        let found: HashSet<String> = expanded.cells.iter().map(|cell| cell.id.to_lowercase()).collect();
        if let Some((_, error)) = selection.cells.iter().find(|(id, _)| !found.contains(*id)) {
            bail!("{error}");
        }
    }
    if let Some(commit) = &trigger.changed_since {
        let ids = expanded.cells.iter().map(|cell| cell.series.variant_id()).collect();
        let changed = changes::find(suite, &ids, &Since::Commit(commit.clone()), past, notices)?;
        let stands_in = |cell: &Cell| param_lists.is_some() && changed.variants.contains(&cell.series.variant_id());
        expanded.cells.retain(|cell| changed.cells.contains(&cell.id) || stands_in(cell));
        selection.reason += &format!("; {}", changed.reason);
    }
    if let Some((schedule, hours)) = budget {
        if past.is_none() {
            notices.push(
                "with no --site or --remote, a budget cannot know what has waited, and takes the first models".into(),
            );
        }
        let why = budget::fit(&mut expanded.cells, schedule, hours, past.unwrap_or(&Past::default()), trigger.run.time);
        selection.reason += &format!("; {why}");
    }
    Ok(expanded)
}
