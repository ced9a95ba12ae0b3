//! Which results `exclude` withdraws, or brings back.

use super::cells::select;
use super::{Decided, REASON_CHARS};
use crate::history::timeline::Timeline;
use crate::series::{Exclusion, RunOrder, Series};
use crate::util::files;
use crate::util::text::format::{clip, list};
use crate::verdict::NamedCell;
use anyhow::{Context, Result, bail};
use chrono::{DateTime, SubsecRound, Utc};
use indexmap::IndexMap;

/// A request to withdraw a run's results, or to bring them back.
pub struct Withdrawal<'a> {
    pub suite: &'a str,
    pub run_id: &'a str,
    /// Absent for the whole run.
    pub cells: Option<&'a str>,
    pub reason: &'a str,
    pub is_undo: bool,
}

fn find_run(timeline: &Timeline, suite: &str, run_id: &str) -> Result<RunOrder> {
    let id = files::safe_name(run_id.trim());
    let find = |suite: &str| timeline.runs(suite).into_iter().find(|run| run.id == id);
    if let Some(run) = find(suite) {
        return Ok(run.clone());
    }
    if let Some(other) = timeline.suites().find(|other| find(other).is_some()) {
        bail!("{suite} has no run `{run_id}`, but {other} has; pass --suite {other}");
    }
    let latest = timeline.runs(suite).into_iter().rev().map(|run| &run.id);
    bail!("{suite} has no run `{run_id}`; its latest are {}", list(latest, 5))
}

/// `None` if the cells already are as asked.
pub fn exclusion(timeline: &Timeline, asked: &Withdrawal, now: DateTime<Utc>) -> Result<Option<Decided<Exclusion>>> {
    timeline.require_suite(asked.suite)?;
    let order = find_run(timeline, asked.suite, asked.run_id)?;
    let run = timeline.run(asked.suite, &order)?.context("the run's record changed while it was read")?;
    let candidates: Vec<NamedCell> =
        run.cells.iter().map(|cell| NamedCell { series: &cell.series, id: &cell.id, name: &cell.name }).collect();
    let chosen = select(
        asked.cells.unwrap_or("all"),
        &Vec::from_iter(&run.names),
        &candidates,
        &format!("cell of run {}", run.info.id),
    )?;
    let chosen: IndexMap<Series, String> = chosen.iter().map(|cell| (cell.series.clone(), cell.id.into())).collect();
    let mut changing = run.cells.iter().filter(|cell| chosen.contains_key(&cell.series));
    if changing.all(|cell| cell.excluded.is_none() == asked.is_undo) {
        return Ok(None);
    }
    let (series, cells) = chosen.into_iter().unzip();
    let record = Exclusion {
        suite: asked.suite.into(),
        number: timeline.exclusions(asked.suite, &order).last().map_or(1, |last| last.number.saturating_add(1)),
        run: order,
        time: now.trunc_subsecs(0),
        reason: clip(asked.reason.trim(), REASON_CHARS),
        series: if asked.cells.is_some() { Some(series) } else { None },
        is_undo: asked.is_undo,
    };
    Ok(Some(Decided { record, cells }))
}
