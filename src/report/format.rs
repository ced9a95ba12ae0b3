//! The parts of `report.json`, version 1, that later commands read back. They are a promise, and so types of their own.

use crate::dashboard::links;
use crate::series::metric::Name;
use crate::series::{Change, Explained, FormerVariant, KnownIssue, MachineName, Part, Verdict};
use crate::verdict::news::{News, NewsKind};
use crate::verdict::{self, Cause, CellState, FindingKind, KnownIssueStatus, Stage, TroubledCell};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A run, as `report.json` refers to it.
#[derive(Serialize, Deserialize)]
pub struct SavedRunRef {
    run: String,
    time: DateTime<Utc>,
    commit: Option<String>,
    image: Option<String>,
    repository_url: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_given_image: bool,
}

impl From<&verdict::RunRef> for SavedRunRef {
    fn from(mark: &verdict::RunRef) -> Self {
        let verdict::RunRef { run, time, commit, image, repository_url, has_given_image } = mark.clone();
        Self { run, time, commit, image, repository_url, has_given_image }
    }
}

impl SavedRunRef {
    fn into_mark(self) -> Arc<verdict::RunRef> {
        let Self { run, time, commit, image, repository_url, has_given_image } = self;
        Arc::new(verdict::RunRef { run, time, commit, image, repository_url, has_given_image })
    }
}

#[derive(Serialize, Deserialize)]
struct SetupChange {
    part: Part,
    name: Option<String>,
    from: Option<String>,
    to: Option<String>,
    text: String,
}

#[derive(Serialize, Deserialize)]
struct Onset {
    last_good: Option<SavedRunRef>,
    first_bad: SavedRunRef,
    is_gradual: bool,
    #[serde(default)]
    changed: Vec<SetupChange>,
    #[serde(default)]
    cause: Option<Cause>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_unmeasured: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    explanation: Option<Arc<Explained>>,
}

impl From<&verdict::Onset> for Onset {
    fn from(onset: &verdict::Onset) -> Self {
        let changed = |change: &Change| {
            let Change { part, name, from, to } = change.clone();
            SetupChange { part, name, from, to, text: change.to_string() }
        };
        Self {
            last_good: onset.last_good.as_deref().map(SavedRunRef::from),
            first_bad: (&*onset.first_bad).into(),
            is_gradual: onset.is_gradual,
            changed: onset.changes.iter().map(changed).collect(),
            explanation: onset.explained.clone(),
            cause: onset.cause,
            is_unmeasured: onset.is_unmeasured,
        }
    }
}

impl From<Onset> for verdict::Onset {
    fn from(onset: Onset) -> Self {
        let change = |SetupChange { part, name, from, to, .. }| Change { part, name, from, to };
        Self {
            last_good: onset.last_good.map(SavedRunRef::into_mark),
            first_bad: onset.first_bad.into_mark(),
            is_gradual: onset.is_gradual,
            confirmed_by: None,
            changes: onset.changed.into_iter().map(change).collect(),
            explained: onset.explanation,
            cause: onset.cause,
            is_unmeasured: onset.is_unmeasured,
        }
    }
}

/// One metric against its baseline, as `report.json` has it.
#[derive(Serialize, Deserialize)]
pub struct Comparison {
    pub metric: Name,
    value: f64,
    baseline: f64,
    pub change: f64,
    is_worse: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rerun: Option<f64>,
    pub verdict: Verdict,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    noise: Option<f64>,
    margin: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    onset: Option<Box<Onset>>,
}

impl Comparison {
    pub fn into_onset(self) -> Option<verdict::Onset> {
        Some((*self.onset?).into())
    }
}

impl From<&verdict::Comparison> for Comparison {
    fn from(comparison: &verdict::Comparison) -> Self {
        let verdict::Comparison { value, baseline, change, is_worse, rerun, verdict, noise, margin, .. } = *comparison;
        let onset = comparison.onset.as_deref().map(|onset| Box::new(onset.into()));
        Self {
            metric: comparison.metric.clone(),
            value,
            baseline,
            change,
            is_worse,
            rerun,
            verdict,
            noise,
            margin,
            onset,
        }
    }
}

/// A finding as `report.json` has it.
#[derive(Serialize, Deserialize)]
pub struct Finding {
    #[serde(skip_deserializing)]
    id: String,
    key: String,
    #[serde(default)]
    kind: FindingKind,
    #[serde(default)]
    state: CellState,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_dormant: bool,
    name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    machine: Option<MachineName>,
    model: String,
    variant_id: String,
    verdict: Verdict,
    alert: bool,
    summary: String,
    metric: Name,
    change: f64,
    cells: Vec<String>,
    series: String,
    /// A run in which the first of its cells had the trouble.
    #[serde(default)]
    seen_in_run: Option<String>,
    #[serde(flatten)]
    onset: Onset,
    compare_url: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    formerly: Vec<FormerVariant>,
}

impl From<&verdict::Finding> for Finding {
    fn from(finding: &verdict::Finding) -> Self {
        Self {
            id: finding.id(),
            key: finding.key.clone(),
            kind: finding.kind,
            state: finding.state,
            is_dormant: finding.is_dormant,
            name: finding.name.clone(),
            machine: finding.machine.clone(),
            model: finding.model.clone(),
            variant_id: finding.variant_id.clone(),
            verdict: finding.verdict,
            alert: finding.alert,
            summary: finding.summary.clone(),
            metric: finding.metric.clone(),
            change: finding.change,
            cells: finding.cells.iter().map(|cell| cell.id.clone()).collect(),
            series: finding.cells.first().map(|cell| cell.key.clone()).unwrap_or_default(),
            seen_in_run: finding.cells.first().map(|cell| cell.run.clone()),
            onset: (&finding.onset).into(),
            compare_url: links::compare_url(finding),
            formerly: finding.formerly.clone(),
        }
    }
}

impl From<Finding> for verdict::Finding {
    fn from(saved: Finding) -> Self {
        let onset = verdict::Onset::from(saved.onset);
        let mut cells: Vec<TroubledCell> =
            saved.cells.into_iter().map(|id| TroubledCell { id, ..Default::default() }).collect();
        if let Some(worst) = cells.first_mut() {
            worst.key = saved.series;
            worst.run = saved.seen_in_run.unwrap_or(onset.first_bad.run.clone());
        }
        Self {
            key: saved.key,
            kind: saved.kind,
            state: saved.state,
            is_dormant: saved.is_dormant,
            name: saved.name,
            machine: saved.machine,
            model: saved.model,
            variant_id: saved.variant_id,
            verdict: saved.verdict,
            alert: saved.alert,
            summary: saved.summary,
            metric: saved.metric,
            change: saved.change,
            worst: saved.change.abs(),
            loss: verdict::loss_of(saved.change),
            cells,
            onset,
            formerly: saved.formerly,
        }
    }
}

/// A known issue as `report.json` and `status` have it.
#[derive(Serialize, Deserialize)]
pub struct SavedKnownIssue {
    variant_id: String,
    name: String,
    #[serde(flatten)]
    issue: KnownIssue,
    stage: Stage,
    findings: Vec<Finding>,
}

impl From<&KnownIssueStatus> for SavedKnownIssue {
    fn from(known: &KnownIssueStatus) -> Self {
        let KnownIssueStatus { variant_id, name, issue, stage, findings } = known.clone();
        Self { variant_id, name, issue, stage, findings: findings.iter().map(Finding::from).collect() }
    }
}

impl From<SavedKnownIssue> for KnownIssueStatus {
    fn from(SavedKnownIssue { variant_id, name, issue, stage, findings }: SavedKnownIssue) -> Self {
        Self { variant_id, name, issue, stage, findings: findings.into_iter().map(verdict::Finding::from).collect() }
    }
}

/// A piece of news as `report.json` has it.
#[derive(Serialize, Deserialize)]
pub struct SavedNews {
    kind: NewsKind,
    finding: Finding,
}

impl From<&News> for SavedNews {
    fn from(news: &News) -> Self {
        Self { kind: news.kind, finding: (&news.finding).into() }
    }
}

impl From<SavedNews> for News {
    fn from(saved: SavedNews) -> Self {
        Self { kind: saved.kind, finding: saved.finding.into() }
    }
}
