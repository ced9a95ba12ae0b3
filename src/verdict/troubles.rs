//! Makes findings of the cells that are in trouble, one for each variant and kind.

use super::cadence::{Cadence, DAY};
use super::cell_state::CellState;
use super::finding::{self, Finding, TroubledCell};
use super::judgement::{Cause, Comparison, Judgement, Onset, loss_of};
use super::last_run::LastRun;
use super::series_state::Failure;
use crate::series::metric;
use crate::series::{CellResult, Change, Explained, FindingKind, Part, Series, Verdict, Workload, median};
use crate::util::text::format::{change, clip, field, figure, list, percent};
use chrono::{DateTime, Utc};
use indexmap::{IndexMap, IndexSet};
use std::sync::Arc;

/// A cell's state is confirmed once it has lasted for so many runs.
const CONFIRMING_RUNS: u32 = 2;
/// An overdue cell is confirmed once it has not run for so many of its longest recent intervals.
const OVERDUE_INTERVALS: i64 = 3;
/// A finding names its worst cell if that has lost so much more than is typical of them.
const LOSS_WORTH_NAMING: f64 = 0.015;
const REASON_CHARS: usize = 300;
const MOST_REASONS: usize = 4;

/// One cell, with all that may make it part of a finding.
pub struct Subject<'a> {
    pub series: &'a Series,
    pub id: &'a str,
    pub name: &'a str,
    pub state: CellState,
    pub judgement: Option<&'a Judgement>,
    pub failure: Option<&'a Failure>,
    pub explained: Option<&'a (DateTime<Utc>, Arc<Explained>)>,
    /// Absent where only one run's own findings are wanted.
    pub record: Option<TrackRecord<'a>>,
}

/// How a cell has run up to its suite's newest run.
#[derive(Clone, Copy)]
pub struct TrackRecord<'a> {
    pub last_run: &'a LastRun,
    pub cadence: &'a Cadence,
    /// The seconds from its last run to the suite's.
    pub idle_seconds: i64,
    /// A suite file has named it. An imported or hand-made cell that goes wrong is never confirmed, and gets no issue.
    pub was_listed: bool,
}

impl<'a> Subject<'a> {
    pub fn of(cell: &'a CellResult, judgement: Option<&'a Judgement>) -> Self {
        let state = CellState::of(cell, judgement);
        Self {
            series: &cell.series,
            id: &cell.id,
            name: &cell.name,
            state,
            judgement,
            failure: None,
            explained: None,
            record: None,
        }
    }

    fn is_dormant(&self) -> bool {
        self.state == CellState::Retired
    }

    /// How its last run ended, whether or not it is overdue or dormant by now.
    fn last_state(&self) -> CellState {
        self.record.map_or(self.state, |record| record.last_run.state)
    }

    fn missed_gate(&self) -> Option<(f64, f64)> {
        self.record?.last_run.missed_gate
    }

    /// The cell as a finding of this state lists it.
    fn troubled(&self, kind: FindingKind, state: CellState) -> TroubledCell {
        let last_run = self.record.map(|record| record.last_run);
        let mut cell = TroubledCell { id: self.id.into(), key: self.series.key(), ..Default::default() };
        cell.metric =
            last_run.and_then(|last| last.headline.clone()).or(self.failure.and_then(|failure| failure.metric.clone()));
        let lead = self.judgement.and_then(Judgement::lead).filter(|lead| lead.verdict.is_flagged());
        let worst = lead.and(self.judgement).and_then(Judgement::worst_loss);
        let losses = lead.zip(worst).filter(|_| !self.last_state().is_failing());
        if let Some((_, worst)) = losses {
            cell.metric = Some(worst.metric.clone());
            cell.change = Some(worst.change);
        } else if let Some((score, gate)) = self.missed_gate() {
            cell.change = Some(score / gate - 1.0);
        }
        let began = match kind {
            FindingKind::Drop => lead.and_then(|lead| lead.onset.as_deref()),
            FindingKind::Failure => self.failure.map(|failure| &failure.onset).or(last_run.map(|last| &last.onset)),
            FindingKind::LostMetric => last_run.map(|last| &last.onset),
            FindingKind::Overdue => None,
        };
        let run_ref = began.map(|onset| &onset.first_bad).or(last_run.map(|last| &last.run_ref));
        cell.run = run_ref.map(|run_ref| run_ref.run.clone()).unwrap_or_default();
        cell.summary = match (state, self.missed_gate(), losses) {
            (CellState::Overdue, ..) => {
                format!("due about every {}", period(self.record.map_or(0, |record| record.cadence.longest_gap())))
            }
            (CellState::Below, Some((score, gate)), _) => {
                format!("accuracy {} against a threshold of {}", figure(score), figure(gate))
            }
            (CellState::Regressed | CellState::Suspect, _, Some((lead, worst))) if lead.metric != worst.metric => {
                format!("{}, {}", describe(worst), describe(lead))
            }
            (CellState::Regressed | CellState::Suspect, _, Some((lead, _))) => describe(lead),
            _ => clip(last_run.and_then(|last| last.reason.as_deref()).unwrap_or("no result arrived"), REASON_CHARS),
        };
        cell
    }
}

fn describe(comparison: &Comparison) -> String {
    format!("{} {}", metric::label(&comparison.metric), change(comparison.change))
}

/// All findings of these cells, the most urgent first.
pub fn of<'a>(subjects: impl Iterator<Item = Subject<'a>>) -> Vec<Finding> {
    let mut variants: IndexMap<_, Vec<Subject>, foldhash::fast::RandomState> = IndexMap::default();
    for subject in subjects {
        variants.entry((subject.series.variant_fields(), subject.is_dormant())).or_default().push(subject);
    }
    let mut found = Vec::new();
    for cells in variants.values() {
        found.extend(failure(cells).or_else(|| by_state(cells, FindingKind::Failure)));
        found.extend(drop(cells));
        found.extend(by_state(cells, FindingKind::LostMetric));
        found.extend(by_state(cells, FindingKind::Overdue));
    }
    finding::sort(&mut found);
    found
}

/// A suspect finding of these cells, which are worst first, less its words and figures.
fn blank(kind: FindingKind, state: CellState, cells: &[&Subject], onset: Onset) -> Option<Finding> {
    let worst = cells.first()?;
    Some(Finding {
        key: worst.series.variant_key(),
        kind,
        state,
        name: worst.name.into(),
        machine: None,
        model: worst.series.model.clone(),
        variant_id: worst.series.variant_id(),
        verdict: Verdict::Suspect,
        alert: false,
        is_dormant: worst.is_dormant(),
        summary: String::new(),
        metric: Default::default(),
        change: -1.0,
        worst: 1.0,
        loss: 1.0,
        cells: cells.iter().map(|cell| cell.troubled(kind, state)).collect(),
        onset,
        formerly: Vec::new(),
    })
}

/// The middle onset, since one noisy cell may have slipped a night before the rest. It gets all that changed that night.
fn typical_onset(mut onsets: Vec<&Onset>) -> Option<Onset> {
    onsets.sort_by_key(|onset| onset.first_bad.time);
    let mut typical = (*onsets.get(onsets.len().checked_sub(1)? / 2)?).clone();
    let of_that_night = onsets.iter().filter(|onset| onset.first_bad.run == typical.first_bad.run);
    // Each cell may have had a runner of its own.
    let of_others = of_that_night.flat_map(|onset| &onset.changes).filter(|change| change.part != Part::Runner);
    let changes: IndexSet<&Change> = typical.changes.iter().chain(of_others).collect();
    let mut changes: Vec<Change> = changes.into_iter().cloned().collect();
    // Each cell has its own counts, and one cell's are enough.
    let mut counters = IndexSet::new();
    changes.retain(|change| !change.part.is_a_counter() || counters.insert(change.name.clone()));
    changes.sort_by_key(Change::order);
    typical.changes = changes;
    Some(typical)
}

/// Each different reason, with the number of its cells where there are several.
fn reasons<'a>(failures: impl Iterator<Item = &'a Failure>) -> String {
    let mut cells_by_reason: IndexMap<String, usize> = IndexMap::new();
    for failure in failures {
        *cells_by_reason.entry(clip(&failure.reason, REASON_CHARS)).or_default() += 1;
    }
    if cells_by_reason.len() == 1 {
        return cells_by_reason.into_keys().collect();
    }
    list(cells_by_reason.iter().map(|(reason, cells)| format!("{reason} (in {cells})")), MOST_REASONS)
}

/// Scores and speeds are counted apart, as the dashboard lists them.
fn extent(troubled: &[&Subject], all: &[Subject]) -> String {
    let is_score = |cell: &Subject| matches!(cell.series.workload, Workload::Evaluation { .. });
    let alike = all.iter().filter(|cell| troubled.iter().any(|own| is_score(own) == is_score(cell))).count();
    if alike > 1 { format!("{} of {alike} cells, ", troubled.len()) } else { String::new() }
}

fn since(onset: &Onset) -> String {
    let since = if onset.is_gradual { "drifting since before" } else { "since" };
    format!("{since} {}", onset.first_bad.time.format("%-d %b"))
}

fn period(seconds: i64) -> String {
    match (seconds + DAY / 2) / DAY {
        ..=1 => "day".into(),
        days => format!("{days} days"),
    }
}

/// The cells that crash, miss a gate, or keep giving no result.
fn failure(all: &[Subject]) -> Option<Finding> {
    let mut failures: Vec<(&Subject, &Failure)> = all.iter().filter_map(|cell| Some((cell, cell.failure?))).collect();
    failures.retain(|(_, failure)| failure.verdict.is_some());
    failures.sort_by_key(|(cell, failure)| (failure.verdict, cell.id));
    let (worst, lead) = *failures.first()?;
    let confirmed = failures.iter().filter(|(_, failure)| failure.verdict == lead.verdict);
    let onset = typical_onset(confirmed.clone().map(|(_, failure)| &failure.onset).collect())?;
    let cells: Vec<&Subject> = failures.iter().map(|(cell, _)| *cell).collect();

    let change = lead.change.unwrap_or(-1.0);
    let reasons = reasons(failures.iter().map(|(_, failure)| *failure));
    Some(Finding {
        verdict: lead.verdict?,
        alert: confirmed.clone().any(|(_, failure)| failure.alert),
        summary: format!("{}{reasons}, {}", extent(&cells, all), since(&onset)),
        metric: lead.metric.clone().unwrap_or_default(),
        change,
        worst: change.abs(),
        loss: loss_of(change),
        ..blank(FindingKind::Failure, worst.last_state().min(CellState::Below), &cells, onset)?
    })
}

/// Whether a cell's state alone puts it into a finding of this kind. One that a verdict already covers is left out.
fn is_in_state(cell: &Subject, kind: FindingKind) -> bool {
    let has_failure = cell.failure.is_some_and(|failure| failure.verdict.is_some());
    let has_drop = cell.judgement.is_some_and(|judgement| judgement.verdict.is_flagged());
    let state = match kind {
        // Only an imported score can be under its gate and still have passed.
        FindingKind::Failure => CellState::Below,
        FindingKind::LostMetric => CellState::Lost,
        FindingKind::Overdue => CellState::Overdue,
        FindingKind::Drop => return false,
    };
    cell.state == state && !has_failure && !has_drop && cell.record.is_some()
}

/// The cells whose state is the trouble: a score under its gate, a lost metric, or no run.
fn by_state(all: &[Subject], kind: FindingKind) -> Option<Finding> {
    let mut cells: Vec<&Subject> = all.iter().filter(|cell| is_in_state(cell, kind)).collect();
    let shortfall = |cell: &Subject| cell.missed_gate().map_or(0.0, |(score, gate)| score / gate - 1.0);
    cells.sort_by(|a, b| shortfall(a).total_cmp(&shortfall(b)));
    let worst = cells.first()?;
    let TrackRecord { last_run, cadence, idle_seconds, was_listed } = worst.record?;
    let is_confirmed = match worst.state {
        CellState::Overdue => idle_seconds >= OVERDUE_INTERVALS * cadence.longest_gap(),
        _ => last_run.streak >= CONFIRMING_RUNS,
    };
    let (onset, when) = match kind {
        FindingKind::Overdue => (Onset::between(None, last_run.run_ref.clone()), "last ran on"),
        _ => (last_run.onset.clone(), "since"),
    };
    let date = onset.first_bad.time.format("%-d %b");
    let mut finding = blank(kind, worst.state, &cells, onset)?;
    let lead = finding.cells.first()?;
    let extent = if cells.len() > 1 { format!("{} cells", cells.len()) } else { worst.series.shape_label() };
    let text = format!("{}, {when} {date}", lead.summary);
    finding.summary = if extent.is_empty() { text } else { format!("{extent}, {text}") };
    finding.metric = lead.metric.clone().unwrap_or_default();
    finding.change = lead.change.unwrap_or(-1.0);
    finding.loss = loss_of(finding.change);
    if is_confirmed && was_listed {
        finding.verdict = Verdict::Regressed;
    }
    Some(finding)
}

#[derive(Clone, Copy)]
struct Dropped<'a> {
    cell: &'a Subject<'a>,
    alert: bool,
    lead: &'a Comparison,
    worst: &'a Comparison,
}

/// The cells with worse figures. Where some are confirmed, those give the figures, and the suspects come after them.
fn drop(all: &[Subject]) -> Option<Finding> {
    let mut cells = Vec::new();
    for cell in all {
        if let Some(judgement) = cell.judgement.filter(|judgement| judgement.verdict.is_flagged())
            && judgement.cause() != Some(Cause::Machine)
            && let Some(lead) = judgement.lead()
        {
            cells.push(Dropped { cell, alert: judgement.alert, lead, worst: judgement.worst_loss().unwrap_or(lead) });
        }
    }
    cells.sort_by_key(|dropped| (dropped.lead.verdict, (dropped.worst.loss() * -1e6) as i64, dropped.cell.id));
    let subjects: Vec<&Subject> = cells.iter().map(|dropped| dropped.cell).collect();
    let deepest = *cells.iter().rev().max_by(|a, b| a.worst.loss().total_cmp(&b.worst.loss()))?;
    // The most important metric names the finding, though another may have lost more.
    let named = cells.iter().min_by_key(|dropped| (dropped.lead.verdict, dropped.lead.severity()))?;
    let Dropped { cell: leading, lead, .. } = *named;
    let verdict = lead.verdict;
    cells.retain(|cell| cell.lead.verdict == verdict);
    let leads: Vec<&Comparison> = cells.iter().map(|cell| cell.lead).filter(|own| own.metric == lead.metric).collect();
    let typical = median(&mut leads.iter().map(|lead| lead.change).collect::<Vec<_>>())?;
    let noise = median(&mut leads.iter().filter_map(|lead| lead.noise).collect::<Vec<_>>());
    let mut onset = typical_onset(leads.iter().filter_map(|lead| lead.onset.as_deref()).collect())?;
    // Only the worst few cells are run again.
    onset.cause = cells.iter().filter_map(|cell| cell.lead.onset.as_ref()?.cause).min();
    let of_this_drop =
        subjects.iter().filter_map(|cell| cell.explained).find(|(time, _)| *time >= onset.first_bad.time);
    onset.explained = of_this_drop.map(|(_, explained)| explained.clone());

    let mut summary =
        format!("{}{} {}", extent(&subjects[..cells.len()], all), metric::label(&lead.metric), change(typical));
    if leads.len() == 1 {
        let rerun = field(lead.rerun.map(|value| format!(", and {} in a rerun", figure(value))));
        summary += &format!(" ({} to {}{rerun})", figure(lead.baseline), figure(lead.value));
    }
    if leads.len() < cells.len() {
        summary += &format!(" in {} of them", leads.len());
    }
    if let Some(noise) = noise {
        summary += &format!(", usual noise {}", percent(noise));
    }
    summary += &format!(", {}", since(&onset));
    if subjects.len() > cells.len() {
        summary += &format!("; {} more suspect", subjects.len() - cells.len());
    }
    if deepest.worst.loss() > loss_of(typical) + LOSS_WORTH_NAMING {
        let doubt = if deepest.worst.verdict > verdict { ", not yet confirmed" } else { "" };
        summary +=
            &format!("; the worst is {} at {}{doubt}", describe(deepest.worst), deepest.cell.series.shape_label());
    }
    if let Some(cause) = onset.cause {
        summary += &format!("; {}", cause.describe());
    }
    let mut state = CellState::from(verdict);
    if let Some((_, gate)) = leading.missed_gate() {
        summary += &format!("; its threshold is {}", figure(gate));
        state = CellState::Below;
    }
    Some(Finding {
        verdict,
        alert: cells.iter().any(|cell| cell.alert),
        summary,
        metric: lead.metric.clone(),
        change: typical,
        worst: leads.iter().map(|lead| lead.depth.unwrap_or(lead.change.abs())).fold(0.0, f64::max),
        loss: deepest.worst.loss(),
        ..blank(FindingKind::Drop, state, &subjects, onset)?
    })
}
