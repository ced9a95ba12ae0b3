//! What later commands read back from a `report.json`.

use super::format::{Comparison, Finding, SavedKnownIssue, SavedNews};
use crate::plan::{Reported, Rerun};
use crate::series::{Image, Metrics, RunInfo, Status, Verdict, metric};
use crate::spec::{IssueRoutes, RerunKind};
use crate::util::versioned::{self, Format, Version};
use crate::verdict;
use crate::verdict::doubts::{self, Doubt};
use crate::verdict::news::News;
use anyhow::Result;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::Path;

/// The parts of a `report.json` that later commands need.
#[derive(Deserialize)]
pub struct SavedReport {
    #[serde(rename = "version")]
    _version: Version<1>,
    pub suite: String,
    pub suite_file: Option<String>,
    param_lists: Option<String>,
    pub run: RunInfo,
    group: Option<String>,
    pub publish: bool,
    image: Image,
    pub dashboard_url: Option<String>,
    #[serde(default)]
    pub issue_routes: IssueRoutes,
    #[serde(default)]
    news: Vec<SavedNews>,
    open_findings: Option<Vec<Finding>>,
    #[serde(default)]
    known_issues: Vec<SavedKnownIssue>,
    #[serde(default)]
    ended_findings: Vec<verdict::Ended>,
    cells: Vec<SavedCell>,
}

impl Format for SavedReport {
    const WHAT: &str = "a report.json";
    const VERSION: u64 = 1;
}

#[derive(Deserialize)]
struct SavedCell {
    id: String,
    model: String,
    variant: String,
    status: Status,
    verdict: Option<Verdict>,
    #[serde(default)]
    alert: bool,
    known_issue: Option<Quietness>,
    metrics: Metrics,
    image: Option<String>,
    #[serde(default)]
    own_images: BTreeMap<String, String>,
    #[serde(default)]
    reruns: Vec<Metrics>,
    comparisons: Vec<Comparison>,
}

#[derive(Deserialize)]
struct Quietness {
    is_quiet: bool,
}

impl SavedCell {
    fn into_reported(self) -> Reported {
        let onset = self.comparisons.into_iter().find_map(Comparison::into_onset);
        let last_good_image = onset.as_ref().and_then(|onset| onset.last_good.as_ref()?.image.clone());
        Reported {
            metrics: self.metrics,
            image: self.image,
            own_images: self.own_images,
            last_good_image,
            changes: onset.map(|onset| onset.changes).unwrap_or_default(),
        }
    }

    fn severity(&self) -> (usize, i64) {
        let flagged = self.comparisons.iter().filter(|comparison| comparison.verdict.is_flagged());
        flagged.map(|comparison| metric::severity(&comparison.metric, comparison.change)).min().unwrap_or_default()
    }
}

impl SavedReport {
    /// Takes the file, or the folder that holds it.
    pub fn read(path: &Path) -> Result<Self> {
        versioned::read(&if path.is_dir() { path.join("report.json") } else { path.to_path_buf() })
    }

    pub fn take_news(&mut self) -> Vec<News> {
        self.news.drain(..).map(News::from).collect()
    }

    pub fn take_findings(&mut self) -> Option<verdict::Findings> {
        let open = self.open_findings.take()?.into_iter().map(verdict::Finding::from).collect();
        let known_issues = self.known_issues.drain(..).map(Into::into).collect();
        Some(verdict::Findings { open, known_issues, ended: std::mem::take(&mut self.ended_findings) })
    }

    /// At most `budget` cells to run again.
    pub fn into_rerun(self, kind: RerunKind, budget: usize) -> Rerun {
        let on_main = self.run.on_main;
        let mut doubts = Vec::new();
        for cell in self.cells {
            let verdict = cell.verdict.unwrap_or(Verdict::New);
            let is_wanted = match kind {
                RerunKind::Suspects => doubts::is_in_doubt(verdict, cell.alert, on_main) && cell.reruns.is_empty(),
                RerunKind::Failed => cell.status != Status::Passed,
                RerunKind::Profiles => verdict == Verdict::Regressed && cell.alert,
            };
            // Only a person asks for failed cells again. Nothing unattended spends GPU time on a known bug.
            let is_quiet = cell.known_issue.as_ref().is_some_and(|known| known.is_quiet);
            if is_wanted && (kind == RerunKind::Failed || !is_quiet) {
                let variant_id = format!("{}{}", cell.model, cell.variant);
                doubts.push(Doubt { variant_id, verdict, severity: cell.severity(), cell });
            }
        }
        let cells = doubts::in_order(doubts)
            .into_iter()
            .take(budget)
            .map(|cell| (cell.id.clone(), cell.into_reported()))
            .collect();
        let Self { suite, run, image, group, publish, param_lists, .. } = self;
        Rerun { kind, suite, run, image, group, publish, param_lists, cells }
    }
}
