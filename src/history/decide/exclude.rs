//! Which results `exclude` withdraws, or brings back.

use super::cells::select;
use super::{Decided, REASON_CHARS};
use crate::history::timeline::Timeline;
use crate::series::{CellResult, Exclusion, MachineName, Part, Run, RunOrder, VariantNames};
use crate::util::files;
use crate::util::text::{self, format::clip, format::list};
use crate::verdict::NamedCell;
use anyhow::{Context, Result, bail};
use chrono::{DateTime, NaiveDate, SubsecRound, Utc};
use indexmap::{IndexMap, IndexSet};
use std::collections::HashSet;

/// A request to withdraw results, or to bring them back. Each part that is given narrows it.
pub struct Withdrawal<'a> {
    pub suite: &'a str,
    pub run_id: Option<&'a str>,
    /// The first and the last day, in UTC.
    pub since: Option<NaiveDate>,
    pub until: Option<NaiveDate>,
    pub runner: Option<&'a str>,
    pub cells: Option<&'a str>,
    pub reason: &'a str,
    pub is_undo: bool,
}

/// One cell of one run, without its samples.
struct Listed {
    run: RunOrder,
    cell: CellResult,
}

impl Withdrawal<'_> {
    fn spans(&self, run: &RunOrder) -> bool {
        let day = DateTime::from_timestamp(run.second, 0).unwrap_or_default().date_naive();
        self.since.is_none_or(|since| since <= day) && self.until.is_none_or(|until| day <= until)
    }

    fn is_of_its_runner(&self, cell: &CellResult) -> bool {
        let Some(runner) = self.runner else { return true };
        let name = MachineName { part: Part::Runner, value: runner.into() };
        cell.samples.measurements().iter().any(|sample| sample.machine.is(&name))
    }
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

/// The cells that fit all but the selector, and the variants of their runs.
fn list_cells(timeline: &Timeline, asked: &Withdrawal) -> Result<(Vec<Listed>, Vec<VariantNames>)> {
    let mut runs = match asked.run_id {
        Some(id) => vec![find_run(timeline, asked.suite, id)?],
        None => timeline.runs(asked.suite).into_iter().cloned().collect(),
    };
    runs.retain(|run| asked.spans(run));
    if runs.is_empty() {
        bail!("{} has no such run within those dates, which are in UTC", asked.suite);
    }
    let mut listed = Vec::new();
    let mut variants = IndexMap::new();
    let mut runners = IndexSet::new();
    for order in runs {
        let Run { names, cells, .. } =
            timeline.run(asked.suite, &order)?.context("a run's record changed while it was read")?;
        variants.extend(names.into_iter().map(|named| (named.id(), named)));
        for cell in cells {
            runners.extend(cell.result().machine.runner.clone());
            if asked.is_of_its_runner(&cell) {
                listed.push(Listed { run: order.clone(), cell: CellResult { samples: Default::default(), ..cell } });
            }
        }
    }
    if let Some(runner) = asked.runner.filter(|_| listed.is_empty()) {
        bail!("no result of those runs is from the runner `{runner}`; {}", text::suggest(runner, runners));
    }
    Ok((listed, variants.into_values().collect()))
}

/// A record for each run in which a result changes.
pub fn exclusions(timeline: &Timeline, asked: &Withdrawal, now: DateTime<Utc>) -> Result<Decided<Vec<Exclusion>>> {
    timeline.require_suite(asked.suite)?;
    let (listed, variants) = list_cells(timeline, asked)?;
    let distinct: IndexMap<_, &CellResult> = listed.iter().map(|Listed { cell, .. }| (&cell.series, cell)).collect();
    let named: Vec<NamedCell> =
        distinct.values().map(|cell| NamedCell { series: &cell.series, id: &cell.id, name: &cell.name }).collect();
    let what = asked.run_id.map_or("cell of those runs".into(), |id| format!("cell of run {id}"));
    let chosen = select(asked.cells.unwrap_or("all"), &Vec::from_iter(&variants), &named, &what)?;
    let chosen: HashSet<_> = chosen.iter().map(|cell| cell.series).collect();

    let mut records = Vec::new();
    let mut ids = IndexSet::new();
    for of_run in listed.chunk_by(|one, other| one.run == other.run) {
        let run = &of_run[0].run;
        let cells: Vec<&CellResult> =
            of_run.iter().map(|listed| &listed.cell).filter(|cell| chosen.contains(&cell.series)).collect();
        if cells.iter().all(|cell| cell.excluded.is_none() == asked.is_undo) {
            continue;
        }
        ids.extend(cells.iter().map(|cell| cell.id.clone()));
        let is_whole_run = asked.cells.is_none() && asked.runner.is_none();
        records.push(Exclusion {
            suite: asked.suite.into(),
            number: timeline.exclusions(asked.suite, run).last().map_or(1, |last| last.number.saturating_add(1)),
            run: run.clone(),
            time: now.trunc_subsecs(0),
            reason: clip(asked.reason.trim(), REASON_CHARS),
            series: (!is_whole_run).then(|| cells.iter().map(|cell| cell.series.clone()).collect()),
            is_undo: asked.is_undo,
        });
    }
    Ok(Decided { record: records, cells: ids.into_iter().collect() })
}
