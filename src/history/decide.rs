//! Turns what a person asks for into the record of an acceptance or an exclusion.

use super::timeline::Timeline;
use crate::series::{Acceptance, Event, Exclusion, RunOrder, Series};
use crate::util::text::format::{clip, list};
use crate::util::{clock, files, text};
use anyhow::{Context, Result, bail};
use chrono::{DateTime, SubsecRound, Utc};
use indexmap::{IndexMap, IndexSet};
use wildmatch::WildMatch;

const REASON_CHARS: usize = 2000;

/// A record, and the ids of the cells that it is about.
pub struct Decided<T> {
    pub record: T,
    pub cells: Vec<String>,
}

struct Candidate<'a> {
    series: &'a Series,
    id: &'a str,
    name: &'a str,
}

/// The cells that a selector names, with their ids. `what` describes the candidates.
fn select(selector: &str, candidates: &[Candidate], what: &str) -> Result<IndexMap<Series, String>> {
    let mut chosen = IndexMap::new();
    for term in text::narrow(selector).split(',').map(str::trim).filter(|term| !term.is_empty()) {
        let pattern = WildMatch::new_case_insensitive(if term.eq_ignore_ascii_case("all") { "*" } else { term });
        let mut has_match = false;
        for Candidate { series, id, name } in candidates {
            if [*id, name, &series.model, &series.variant_id()].iter().any(|name| pattern.matches(name)) {
                chosen.insert((*series).clone(), id.to_string());
                has_match = true;
            }
        }
        if !has_match {
            let known: IndexSet<String> = candidates.iter().map(|cell| cell.series.variant_id()).collect();
            bail!("`{term}` matches no {what}; {}", text::suggest(term, known));
        }
    }
    if chosen.is_empty() {
        bail!("the selector is empty; expected ids, patterns or all");
    }
    Ok(chosen)
}

/// `None` if this very acceptance is already the last word, as when a command is repeated.
pub fn acceptance(
    timeline: &Timeline,
    suite: &str,
    selector: &str,
    reason: &str,
    now: DateTime<Utc>,
) -> Result<Option<Decided<Acceptance>>> {
    timeline.require_suite(suite)?;
    let reason = clip(reason.trim(), REASON_CHARS);
    // An acceptance after a run from the future would do nothing for the nights in between.
    let runs = timeline.runs(suite);
    let first_future = runs.iter().skip(1).find(|run| clock::is_future(run.second, now));
    let has_present = runs.first().is_some_and(|run| !clock::is_future(run.second, now));
    let until = first_future.copied().filter(|_| has_present);

    let mut ledger = timeline.first_ledger(suite);
    let (mut after, mut is_repeat) = (None, false);
    timeline.replay(suite, until, |event| {
        ledger.take_in(&event);
        match event {
            Event::Run(run) => (after, is_repeat) = (Some(run.info.order()), false),
            Event::Acceptance(earlier) => is_repeat |= earlier.selector == selector && earlier.reason == reason,
        }
        Ok(())
    })?;
    if is_repeat {
        return Ok(None);
    }
    let acceptable = ledger.acceptable();
    let candidates: Vec<Candidate> =
        acceptable.iter().map(|cell| Candidate { series: cell.series, id: cell.id, name: cell.name }).collect();
    let (series, cells) = select(selector, &candidates, &format!("regressed cell of {suite}"))?.into_iter().unzip();
    let after = after.with_context(|| format!("{suite} has no run"))?;
    let record = Acceptance {
        suite: suite.into(),
        after,
        time: now.trunc_subsecs(0),
        selector: selector.into(),
        reason,
        series,
    };
    Ok(Some(Decided { record, cells }))
}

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
    let candidates: Vec<Candidate> =
        run.cells.iter().map(|cell| Candidate { series: &cell.series, id: &cell.id, name: &cell.name }).collect();
    let chosen = select(asked.cells.unwrap_or("all"), &candidates, &format!("cell of run {}", run.info.id))?;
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
