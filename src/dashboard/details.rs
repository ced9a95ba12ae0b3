//! A finding as the overview lists it, and as its own page tells it.

use super::commands::{self, Command};
use super::data::per_mille;
use super::latest::Paired;
use super::state::DashboardState;
use crate::series::Explained;
use crate::series::metric::Name;
use crate::verdict::{CellState, Finding, FindingKind, KnownIssueStatus, RunRef, Stage};
use serde::Serialize;
use std::collections::HashMap;

/// A finding as the overview lists it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Headline<'a> {
    id: String,
    state: u8,
    /// The state of its drop, where a score has also crossed its threshold.
    #[serde(skip_serializing_if = "Option::is_none")]
    drop_state: Option<u8>,
    /// Less is more urgent, in any suite.
    urgency: (u8, i64),
    summary: &'a str,
    /// The sentences of its explanation.
    #[serde(skip_serializing_if = "Option::is_none")]
    why: Option<&'a str>,
    /// The slow machine, where the finding is of that and not of one model.
    #[serde(skip_serializing_if = "Option::is_none")]
    machine: Option<&'a str>,
    since: i64,
    /// The cell, the metric that is in trouble, and its change in thousandths.
    cells: Vec<(usize, Option<usize>, Option<i64>)>,
}

/// A finding as its own page shows it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Details<'a> {
    #[serde(flatten)]
    headline: Headline<'a>,
    is_retired: bool,
    /// Of each cell.
    texts: Vec<String>,
    last_good: Option<&'a RunRef>,
    first_bad: &'a RunRef,
    may_blame_the_code: bool,
    changes: Vec<String>,
    cause: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    explanation: Option<&'a Explained>,
    paired: Option<&'a Paired>,
    paired_cell: Option<usize>,
    commands: Vec<Command>,
}

/// A known issue as the overview lists it.
#[derive(Serialize)]
pub struct ShownKnownIssue<'a> {
    name: &'a str,
    reason: &'a str,
    link: Option<&'a str>,
    stage: Stage,
    standing: String,
    /// The cells of its variant.
    cells: Vec<usize>,
    concerns: Vec<Headline<'a>>,
}

/// A finding, with the number that the data files give each of its cells.
pub struct ShownFinding<'a> {
    pub finding: &'a Finding,
    /// In the order of the finding's cells.
    pub numbers: Vec<usize>,
}

impl DashboardState {
    pub(super) fn number_cells<'a>(&self, findings: &'a [Finding]) -> Vec<ShownFinding<'a>> {
        let numbers: HashMap<String, usize> = self.cells.keys().map(|series| series.key()).zip(0..).collect();
        let shown = |finding: &'a Finding| {
            let numbers = finding.cells.iter().map(|cell| numbers.get(&cell.key).copied()).collect::<Option<_>>()?;
            Some(ShownFinding { finding, numbers })
        };
        findings.iter().filter_map(shown).collect()
    }

    pub(super) fn headline<'a>(&self, shown: &ShownFinding<'a>) -> Headline<'a> {
        let finding = shown.finding;
        let metric = |name: &Option<Name>| self.metrics.get_index_of(name.as_ref()?);
        let cells = shown.numbers.iter().zip(&finding.cells);
        let is_drop_too = finding.state == CellState::Below && finding.kind == FindingKind::Drop;
        Headline {
            id: finding.id(),
            state: finding.state as u8,
            drop_state: is_drop_too.then_some(CellState::from(finding.verdict) as u8),
            urgency: finding.rank(),
            summary: &finding.summary,
            why: finding.onset.explained.as_ref().map(|explained| explained.text.as_str()),
            machine: finding.machine.as_ref().map(|_| finding.name.as_str()),
            since: finding.onset.first_bad.time.timestamp(),
            cells: cells.map(|(number, cell)| (*number, metric(&cell.metric), cell.change.map(per_mille))).collect(),
        }
    }

    pub(super) fn known_issue<'a>(&self, known: &'a KnownIssueStatus) -> ShownKnownIssue<'a> {
        let numbered = self.cells.keys().enumerate();
        ShownKnownIssue {
            name: &known.name,
            reason: &known.issue.reason,
            link: known.issue.link.as_deref(),
            stage: known.stage,
            standing: known.describe_stage(),
            cells: numbered
                .filter(|(_, series)| series.variant_id() == known.variant_id)
                .map(|(number, _)| number)
                .collect(),
            concerns: self.number_cells(&known.findings).iter().map(|shown| self.headline(shown)).collect(),
        }
    }

    pub(super) fn details<'a>(&'a self, suite: &str, shown: &ShownFinding<'a>) -> Details<'a> {
        let finding = shown.finding;
        let onset = &finding.onset;
        let paired_since_onset = |number: &usize| {
            let paired = self.cells[*number].paired.as_ref()?;
            (paired.time >= onset.first_bad.time.timestamp()).then_some((*number, paired))
        };
        let (paired_cell, paired) = shown.numbers.iter().find_map(paired_since_onset).unzip();
        Details {
            headline: self.headline(shown),
            is_retired: finding.is_dormant,
            texts: finding.cells.iter().map(|cell| cell.summary.clone()).collect(),
            last_good: onset.last_good.as_deref(),
            first_bad: &onset.first_bad,
            may_blame_the_code: onset.may_blame_the_code(),
            changes: onset.changes.iter().map(ToString::to_string).collect(),
            cause: onset.cause.map(|cause| cause.describe()),
            explanation: onset.explained.as_deref(),
            paired,
            paired_cell,
            commands: commands::for_finding(finding, suite, self.suite_file(suite).as_deref()),
        }
    }
}
