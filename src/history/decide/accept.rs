//! Which findings `accept` ends.

use super::cells::{catalog, is_named};
use super::{Decided, REASON_CHARS};
use crate::history::timeline::Timeline;
use crate::series::selector::{Selection, terms};
use crate::series::{Acceptance, Accepted, Event, FindingKind, VariantNames, public};
use crate::util::clock;
use crate::util::text::format::clip;
use crate::verdict::{CellState, Finding, NamedCell, SuiteState};
use anyhow::{Context, Result, bail};
use chrono::{DateTime, SubsecRound, Utc};
use indexmap::IndexMap;
use std::collections::HashMap;

/// An open finding, and those of its cells that are to be accepted.
struct Chosen<'a> {
    finding: &'a Finding,
    cells: Vec<&'a NamedCell<'a>>,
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
        if let Event::Run(run) = &event {
            after = Some(run.info.order());
            is_repeat = false;
        } else if let Event::Acceptance(earlier) = &event {
            is_repeat |= earlier.selector == selector && earlier.reason == reason;
        }
        Ok(())
    })?;
    if is_repeat {
        return Ok(None);
    }
    let Decided { record: findings, cells } = decide(&suite_state, &timeline.declared(suite).current(), selector)
        .with_context(|| format!("nothing was accepted in {suite}"))?;
    let after = after.with_context(|| format!("{suite} has no run"))?;
    let time = now.trunc_subsecs(0);
    let record = Acceptance { suite: suite.into(), after, time, selector: selector.into(), reason, findings };
    Ok(Some(Decided { record, cells }))
}

fn decide(suite_state: &SuiteState, known: &[&VariantNames], selector: &str) -> Result<Decided<Vec<Accepted>>> {
    let findings = suite_state.standing_findings();
    let all_cells = suite_state.current_cells();
    let mut decided = Decided { record: Vec::new(), cells: Vec::new() };
    for Chosen { finding, mut cells } in choose(&findings, &all_cells, known, selector)? {
        decided.cells.extend(cells.iter().map(|cell| cell.id.to_string()));
        let hidden_failure = failure_behind(finding, &cells, &findings);
        // The model's other cells may have begun to drop too, and would bring the finding back.
        if finding.kind == FindingKind::Drop && finding.machine.is_none() && cells.len() == finding.cells.len() {
            let variant = cells.first().map(|cell| cell.series.variant_fields());
            cells = all_cells.iter().filter(|cell| Some(cell.series.variant_fields()) == variant).collect();
        }
        let series = cells.iter().map(|cell| cell.series.clone()).collect();
        decided.record.push(Accepted { kind: finding.kind, series, machine: finding.machine.clone() });
        decided.record.extend(hidden_failure);
    }
    Ok(decided)
}

/// An imported score that has dropped to under its threshold is one finding. Its second half must end with the first, or
/// it would stay open under another id.
fn failure_behind(finding: &Finding, cells: &[&NamedCell], all: &[Finding]) -> Option<Accepted> {
    let has_own_finding = all.iter().any(|other| other.subject() == (&finding.key, FindingKind::Failure));
    let series = cells.iter().map(|cell| cell.series.clone()).collect();
    let failure = Accepted { kind: FindingKind::Failure, series, machine: None };
    (finding.state == CellState::Below && !has_own_finding).then_some(failure)
}

/// A term is a finding's id or a slow machine's name, or else names cells as everywhere.
fn choose<'a>(
    findings: &'a [Finding],
    cells: &'a [NamedCell<'a>],
    known: &[&VariantNames],
    selector: &str,
) -> Result<Vec<Chosen<'a>>> {
    let by_key: HashMap<String, &NamedCell> = cells.iter().map(|cell| (cell.series.key(), cell)).collect();
    let whole = |finding: &'a Finding| Chosen {
        finding,
        cells: finding.cells.iter().filter_map(|cell| by_key.get(&cell.key).copied()).collect(),
    };
    let mut chosen: IndexMap<String, Chosen> = IndexMap::new();
    let mut of_cells = Vec::new();
    for term in terms(selector) {
        let is_its = |finding: &&Finding| {
            finding.id() == term || finding.machine.as_ref().is_some_and(|name| public::is_same(&name.value, &term))
        };
        match findings.iter().find(is_its) {
            Some(finding) => _ = chosen.insert(finding.id(), whole(finding)),
            None if Finding::is_an_id(&term) => bail!("the finding `{term}` is not open"),
            None => of_cells.push(term),
        }
    }

    let catalog = catalog(known, cells);
    let selection = catalog.select(&of_cells.join(","), Selection::default())?;
    for term in of_cells.iter().filter(|term| !term.starts_with('!')) {
        let of_term = catalog.term(term)?;
        let mut named: Vec<Chosen> = findings.iter().map(whole).collect();
        named.retain(|found| found.cells.iter().any(|cell| is_named(&of_term, cell)));
        if named.is_empty() {
            bail!("`{term}` has no open finding");
        }
        // A failure that is accepted comes back with the next run, and a slow machine bears on other models too.
        // So a term ends those only if it names nothing else.
        let is_plain = |found: &Chosen| match found.finding.machine {
            Some(_) => found.cells.iter().all(|cell| is_named(&of_term, cell)),
            None => found.finding.kind != FindingKind::Failure,
        };
        if named.iter().any(is_plain) {
            named.retain(is_plain);
        }
        for mut found in named {
            found.cells.retain(|cell| is_named(&selection, cell));
            if !found.cells.is_empty() {
                chosen.entry(found.finding.id()).or_insert(found);
            }
        }
    }
    if chosen.is_empty() {
        bail!("the selector names no cell of an open finding; expected ids, patterns or all");
    }
    Ok(chosen.into_values().collect())
}
