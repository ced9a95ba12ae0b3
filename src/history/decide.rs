//! Turns what a person asks for into the record of an acceptance or an exclusion.

use super::timeline::Timeline;
use crate::series::selector::{Catalog, CellName, Selectable, Selection, terms};
use crate::series::{Acceptance, Event, Exclusion, RunOrder, Series, VariantNames};
use crate::util::text::format::{clip, list};
use crate::util::{clock, files, text};
use anyhow::{Context, Result, bail};
use chrono::{DateTime, SubsecRound, Utc};
use indexmap::{IndexMap, IndexSet};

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

/// The candidates that a selector names, with their ids. `known` are the suite's variants, and `what` describes a candidate.
fn select(
    selector: &str,
    known: &[&VariantNames],
    candidates: &[Candidate],
    what: &str,
) -> Result<IndexMap<Series, String>> {
    let mut items: IndexMap<String, Selectable> =
        known.iter().map(|named| (named.id(), Selectable::of(named))).collect();
    for Candidate { series, name, .. } in candidates {
        let undeclared =
            || Selectable { id: series.variant_id(), wider_ids: vec![series.model.clone()], ..Default::default() };
        items.entry(series.variant_id()).or_insert_with(undeclared).display_names.push(name);
    }
    let cell_name =
        |cell: &Candidate| CellName { variant_id: cell.series.variant_id(), id: cell.id.into(), needs_exact_id: false };
    let catalog = Catalog::new(items.into_values().collect(), || candidates.iter().map(cell_name).collect());
    let among = |selection: &Selection| -> IndexMap<Series, String> {
        let named = candidates.iter().filter(|cell| selection.includes(&cell.series.variant_id(), cell.id));
        named.map(|cell| (cell.series.clone(), cell.id.to_string())).collect()
    };
    for term in terms(selector).iter().filter(|term| !term.starts_with('!')) {
        if among(&catalog.term(term).unwrap_or_default()).is_empty() {
            let ids: IndexSet<String> = candidates.iter().map(|cell| cell.series.variant_id()).collect();
            bail!("`{term}` matches no {what}; {}", text::suggest(term, ids));
        }
    }
    let chosen = among(&catalog.select(selector, Selection::default())?);
    if chosen.is_empty() {
        bail!("the selector names no {what}; expected ids, patterns or all");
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

    let mut suite_state = timeline.first_state(suite);
    let mut after = None;
    let mut is_repeat = false;
    timeline.replay(suite, until, |event| {
        suite_state.take_in(&event);
        match event {
            Event::Run(run) => (after, is_repeat) = (Some(run.info.order()), false),
            Event::Acceptance(earlier) => is_repeat |= earlier.selector == selector && earlier.reason == reason,
        }
        Ok(())
    })?;
    if is_repeat {
        return Ok(None);
    }
    let acceptable = suite_state.acceptable();
    let candidates: Vec<Candidate> =
        acceptable.iter().map(|cell| Candidate { series: cell.series, id: cell.id, name: cell.name }).collect();
    let declared = timeline.declared(suite);
    let (series, cells) =
        select(selector, &declared.current(), &candidates, &format!("regressed cell of {suite}"))?.into_iter().unzip();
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
    let candidates: Vec<Candidate> =
        run.cells.iter().map(|cell| Candidate { series: &cell.series, id: &cell.id, name: &cell.name }).collect();
    let chosen = select(
        asked.cells.unwrap_or("all"),
        &Vec::from_iter(&run.names),
        &candidates,
        &format!("cell of run {}", run.info.id),
    )?;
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::{Load, Workload};

    #[test]
    fn a_decision_reaches_only_the_cells_that_its_selector_names() {
        let variant =
            |model: &str, tag: &str| VariantNames { model: model.into(), tags: vec![tag.into()], ..Default::default() };
        // The healthy model `c` has the name of a tag of `b`.
        let known = [variant("a", "big"), variant("b", "c"), variant("c", "big")];
        let series =
            known.each_ref().map(|named| named.series(Workload::External { name: "w".into() }, Load::default()));
        let candidates = [
            Candidate { series: &series[0], id: "a-w", name: "Alpha" },
            Candidate { series: &series[1], id: "b-w", name: "Beta" },
        ];
        for (selector, expected) in [
            ("all", Some("a-w b-w")),
            ("big", Some("a-w")),
            ("beta", Some("b-w")),
            ("all,!big", Some("b-w")),
            ("c", None),
            ("a,typo", None),
            ("a,!a", None),
            ("", None),
        ] {
            let chosen = select(selector, &known.each_ref(), &candidates, "cell").ok();
            assert_eq!(
                chosen.map(|chosen| Vec::from_iter(chosen.into_values()).join(" ")).as_deref(),
                expected,
                "{selector}"
            );
        }
    }
}
