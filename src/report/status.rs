//! How the main branch is doing: one screen for a person, and the same as JSON.

use super::format::{self, SavedKnownIssue};
use crate::dashboard::commands;
use crate::series::{FailOn, Verdict};
use crate::site::Present;
use crate::util::text::format::{clip, count, list};
use crate::util::versioned::Version;
use crate::verdict::{CellState, DAY, Finding, Findings, KnownIssueStatus, StandingCell};
use chrono::{DateTime, Utc};
use indexmap::IndexMap;
use serde::Serialize;
use std::collections::BTreeMap;

/// With two lines for each, these fit on a screen.
const MOST_FINDINGS: usize = 8;
const MOST_KNOWN_ISSUES: usize = 4;
const SUMMARY_CHARS: usize = 200;

/// The suites of a site, as of their newest runs.
pub struct Status<'a> {
    suites: Vec<SuiteStatus<'a>>,
    site_flags: String,
    now: DateTime<Utc>,
}

struct SuiteStatus<'a> {
    present: &'a Present,
    cells: Vec<StandingCell<'a>>,
    findings: Findings,
}

#[derive(Serialize)]
struct File<'a> {
    version: Version<1>,
    suites: Vec<SavedSuite<'a>>,
    open_findings: Vec<OfSuite<'a, WithCommands>>,
    known_issues: Vec<OfSuite<'a, SavedKnownIssue>>,
}

#[derive(Serialize)]
struct SavedSuite<'a> {
    name: &'a str,
    last_run: DateTime<Utc>,
    is_overdue: bool,
    counts: IndexMap<String, usize>,
}

#[derive(Serialize)]
struct OfSuite<'a, Item> {
    suite: &'a str,
    #[serde(flatten)]
    item: Item,
}

#[derive(Serialize)]
struct WithCommands {
    #[serde(flatten)]
    finding: format::Finding,
    commands: Vec<String>,
}

fn trips(cell: &StandingCell, gate: FailOn) -> bool {
    let is_well = [CellState::Ok, CellState::Improved, CellState::Unjudged].contains(&cell.state);
    match gate {
        FailOn::Regressed => cell.state == CellState::Regressed || cell.flagged == Some(Verdict::Regressed),
        FailOn::Suspect => cell.state == CellState::Suspect || cell.flagged == Some(Verdict::Suspect),
        FailOn::Incomparable => [CellState::Incomparable, CellState::Lost].contains(&cell.state),
        // Only a comparison of two sets of samples is ever undecided.
        FailOn::Undecided => false,
        FailOn::New => cell.state == CellState::New,
        FailOn::Stale => cell.is_stale,
        FailOn::Failed => [CellState::Failed, CellState::Below].contains(&cell.state),
        FailOn::Partial => cell.state == CellState::Partial,
        FailOn::Missing => [CellState::Missing, CellState::Overdue].contains(&cell.state),
        FailOn::Acceptance => !is_well || cell.is_stale || cell.flagged.is_some(),
    }
}

impl SuiteStatus<'_> {
    /// The worst state comes first.
    fn counts(&self) -> IndexMap<String, usize> {
        let mut counts: BTreeMap<CellState, usize> = BTreeMap::new();
        for cell in &self.cells {
            *counts.entry(cell.state).or_default() += 1;
        }
        counts.into_iter().map(|(state, cells)| (state.name(), cells)).collect()
    }

    /// As on the dashboard, a run gets half a day to come in.
    fn is_overdue(&self, now: DateTime<Utc>) -> bool {
        self.present.cadence.due().is_some_and(|due| due + DAY / 2 < now.timestamp())
    }

    fn last_run(&self) -> DateTime<Utc> {
        DateTime::from_timestamp(self.present.cadence.last, 0).unwrap_or_default()
    }

    fn line(&self, now: DateTime<Utc>) -> String {
        let counts = list(self.counts().iter().map(|(state, cells)| format!("{cells} {state}")), usize::MAX);
        let mut line =
            format!("{}: {} on {}", self.present.suite, count(self.cells.len(), "cell"), self.last_run().date_naive());
        if !counts.is_empty() {
            line += &format!(": {counts}");
        }
        if self.is_overdue(now) {
            line +=
                &format!("; overdue, with no run for {}", count((now - self.last_run()).num_days() as usize, "day"));
        }
        line
    }
}

impl<'a> Status<'a> {
    /// `site_flags` are how a person names the site in a command.
    pub fn new(presents: &'a [Present], site_flags: String, now: DateTime<Utc>) -> Self {
        let of = |present: &'a Present| SuiteStatus {
            present,
            cells: present.state.standing_cells(now),
            findings: present.state.findings(),
        };
        Self { suites: presents.iter().map(of).collect(), site_flags, now }
    }

    /// Of all suites, worst first.
    fn open_findings(&self) -> Vec<(&Present, &Finding)> {
        let mut all = Vec::new();
        for suite in &self.suites {
            all.extend(suite.findings.open.iter().map(|finding| (suite.present, finding)));
        }
        all.sort_by_key(|(_, finding)| (finding.is_dormant, finding.rank()));
        all
    }

    fn known_issues(&self) -> Vec<(&Present, &KnownIssueStatus)> {
        let mut all = Vec::new();
        for suite in &self.suites {
            all.extend(suite.findings.known_issues.iter().map(|known| (suite.present, known)));
        }
        all.sort_by_key(|(_, known)| (known.stage, known.issue.until));
        all
    }

    fn commands(&self, present: &Present, finding: &Finding) -> Vec<String> {
        let commands = commands::for_finding(finding, &present.suite, present.suite_file.as_deref());
        commands.iter().map(|command| command.line(&self.site_flags)).collect()
    }

    /// The name of a model or a machine, with its suite where there are several.
    fn title(&self, present: &Present, name: &str) -> String {
        if self.suites.len() > 1 { format!("{name} in {}", present.suite) } else { name.into() }
    }

    pub fn screen(&self, shows_all: bool) -> String {
        let most = |fitting: usize| if shows_all { usize::MAX } else { fitting };
        let mut lines: Vec<String> = self.suites.iter().map(|suite| suite.line(self.now)).collect();
        lines.push(String::new());
        let mut findings = self.open_findings();
        let all_findings = findings.len();
        findings.retain(|(_, finding)| shows_all || !finding.is_dormant);
        findings.truncate(most(MOST_FINDINGS));
        for (present, finding) in &findings {
            let title = self.title(present, &finding.name);
            let retired = if finding.is_dormant { " (retired)" } else { "" };
            lines.push(format!(
                "{:9}  {title}{retired}: {}",
                finding.label(),
                clip(&finding.summary, most(SUMMARY_CHARS))
            ));
            lines.extend(self.commands(present, finding).first().map(|command| format!("{:9}  {command}", "")));
        }
        if all_findings == 0 {
            lines.push("No finding is open.".into());
        }
        let known_issues = self.known_issues();
        for (present, known) in known_issues.iter().take(most(MOST_KNOWN_ISSUES)) {
            let link = known.issue.link.as_ref().map(|link| format!(" {link}")).unwrap_or_default();
            let title = self.title(present, &known.name);
            lines.push(format!("{:9}  {title}: {}{link} ({})", "known", known.issue.reason, known.describe_stage()));
        }
        let mut left_out = Vec::new();
        if all_findings > findings.len() {
            left_out.push(count(all_findings - findings.len(), "more finding"));
        }
        if known_issues.len() > most(MOST_KNOWN_ISSUES) {
            left_out.push(count(known_issues.len() - MOST_KNOWN_ISSUES, "more known issue"));
        }
        if !left_out.is_empty() {
            lines.push(format!("--all shows {}.", left_out.join(" and ")));
        }
        lines.iter().map(|line| line.replace('\n', " ") + "\n").collect()
    }

    pub fn json(&self) -> anyhow::Result<String> {
        let mut file =
            File { version: Version, suites: Vec::new(), open_findings: Vec::new(), known_issues: Vec::new() };
        for suite in &self.suites {
            file.suites.push(SavedSuite {
                name: &suite.present.suite,
                last_run: suite.last_run(),
                is_overdue: suite.is_overdue(self.now),
                counts: suite.counts(),
            });
        }
        for (present, finding) in self.open_findings() {
            let item = WithCommands { finding: finding.into(), commands: self.commands(present, finding) };
            file.open_findings.push(OfSuite { suite: &present.suite, item });
        }
        for (present, known) in self.known_issues() {
            file.known_issues.push(OfSuite { suite: &present.suite, item: known.into() });
        }
        // The runner would take `##[` in a model's name for a command.
        Ok(serde_json::to_string_pretty(&file)?.replace("##[", "#\\u0023[") + "\n")
    }

    /// What each of these gates caught.
    pub fn tripped(&self, gates: &[FailOn]) -> Vec<String> {
        let cells = || self.suites.iter().flat_map(|suite| &suite.cells);
        let mut tripped = Vec::new();
        for &gate in gates {
            let ids: Vec<&str> =
                cells().filter(|cell| !cell.is_quiet && trips(cell, gate)).map(|cell| cell.id).collect();
            tripped.extend(gate.describe_catch(&ids, cells().count()));
        }
        tripped
    }
}
