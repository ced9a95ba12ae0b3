//! Findings: the troubled cells of one variant, told as one event.

use super::judgement::{Comparison, Judgement, Onset};
use super::memory::Failure;
use crate::series::metric::{self, Name};
use crate::series::{Outcome, Series, Verdict, median};
use crate::util::text::escape::web_url;
use crate::util::text::format::{change, clip, field, figure, percent};
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

/// A model that is already down alerts again only for a drop this many times as large.
const LOUDER: f64 = 1.5;

/// Ordered by urgency.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    /// Cells crash, or miss a gate.
    Failure,
    /// Cells pass, with worse figures.
    #[default]
    Drop,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// The same for as long as the variant keeps its id.
    pub key: String,
    pub kind: FindingKind,
    pub name: String,
    pub model: String,
    pub variant_id: String,
    /// Suspect, or regressed once it is confirmed.
    pub verdict: Verdict,
    /// This run brought news of the model.
    pub alert: bool,
    /// The finding in one line of plain text, less the name.
    pub summary: String,
    /// Empty for a failure of cells that never passed.
    pub metric: Name,
    /// The median change of that metric over the cells; -1 where they give no figures.
    pub change: f64,
    /// The size of the deepest drop in one cell.
    pub worst: f64,
    /// Cell ids, worst first.
    pub cells: Vec<String>,
    /// The dashboard's key for the worst cell.
    pub series: String,
    pub onset: Onset,
}

impl Finding {
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.key == other.key && self.kind == other.kind && self.verdict == other.verdict
    }

    /// What a reader calls it.
    pub fn label(&self) -> &'static str {
        if self.kind == FindingKind::Failure { "failing" } else { self.verdict.name() }
    }

    /// The part of a dashboard address that opens this finding's chart.
    pub fn fragment(&self) -> String {
        let mut metric = String::new();
        for byte in self.metric.bytes() {
            if byte.is_ascii_alphanumeric() || byte == b'_' {
                metric.push(char::from(byte));
            } else {
                metric += &format!("%{byte:02X}");
            }
        }
        format!("#view=trends&variant={}&metric={metric}&cell={}", self.key, self.series)
    }

    /// The command that finds the first bad commit, or else tries the two images, if it can be written.
    pub fn bisect_command(&self, suite_file: &str) -> Option<String> {
        let (good, bad) = (self.onset.last_good.as_ref()?, &self.onset.first_bad);
        let differing =
            |good: &Option<String>, bad: &Option<String>| good.clone().zip(bad.clone()).filter(|(a, b)| a != b);
        let mut words = ["benchgrid", "bisect", suite_file, "--cell", self.cells.first()?].map(String::from).to_vec();
        match differing(&good.commit, &bad.commit) {
            Some((good, bad)) => words.extend(["--good".into(), good, "--bad".into(), bad]),
            None => {
                let (good, bad) = differing(&good.image, &bad.image)?;
                words.extend(["--images".into(), format!("{good},{bad}")]);
            }
        }
        words.extend(["--out".into(), "bisect".into()]);
        (self.verdict == Verdict::Regressed).then(|| crate::util::text::join_words(words))
    }

    /// The commits between the last good and the first bad run.
    pub fn compare_url(&self) -> Option<String> {
        let good = self.onset.last_good.as_ref()?.commit.as_ref()?;
        let bad = self.onset.first_bad.commit.as_ref().filter(|bad| *bad != good)?;
        let url = format!("{}/compare/{good}...{bad}", self.onset.first_bad.repository_url.as_ref()?);
        web_url(&url).map(str::to_string)
    }
}

/// One cell in view.
pub struct Subject<'a> {
    pub series: &'a Series,
    pub id: &'a str,
    pub name: &'a str,
    pub judgement: Option<&'a Judgement>,
    pub failure: Option<&'a Failure>,
}

impl<'a> Subject<'a> {
    pub fn of(cell: &'a Outcome, judgement: Option<&'a Judgement>) -> Self {
        Self { series: &cell.series, id: &cell.id, name: &cell.name, judgement, failure: None }
    }
}

/// Worst findings come first.
pub fn of<'a>(subjects: impl Iterator<Item = Subject<'a>>) -> Vec<Finding> {
    let mut variants: IndexMap<_, Vec<Subject>, foldhash::fast::RandomState> = IndexMap::default();
    for subject in subjects {
        variants.entry(subject.series.variant_fields()).or_default().push(subject);
    }
    let mut found = Vec::new();
    for cells in variants.values() {
        found.extend(failure(cells));
        found.extend(drop(cells, Verdict::Regressed));
        found.extend(drop(cells, Verdict::Suspect));
    }
    found.sort_by(|a, b| {
        let urgency = |finding: &Finding| (finding.verdict, finding.kind, metric::rank(&finding.metric));
        urgency(a).cmp(&urgency(b)).then(b.change.abs().total_cmp(&a.change.abs())).then(a.key.cmp(&b.key))
    });
    found
}

/// An alert is raised once for a model: cells that follow it into a finding that is open raise none.
pub fn quieten(findings: &mut [Finding], open_before: &[Finding]) {
    let mut open: HashMap<(&str, FindingKind), Vec<&Finding>> = HashMap::new();
    for finding in open_before {
        open.entry((&finding.key, finding.kind)).or_default().push(finding);
    }
    for finding in findings {
        let Some(earlier) = open.get(&(finding.key.as_str(), finding.kind)) else { continue };
        let is_known = earlier.iter().any(|earlier| {
            let is_larger = finding.worst >= LOUDER * earlier.worst && finding.metric == earlier.metric;
            let is_weightier = metric::rank(&finding.metric) < metric::rank(&earlier.metric);
            earlier.verdict <= finding.verdict && (finding.kind == FindingKind::Failure || !(is_larger || is_weightier))
        });
        if is_known {
            finding.alert = false;
        }
    }
}

/// The middle onset, since one noisy cell may have slipped a night before the rest.
fn typical_onset(mut onsets: Vec<&Onset>) -> Option<Onset> {
    onsets.sort_by_key(|onset| onset.first_bad.time);
    Some((*onsets.get(onsets.len().checked_sub(1)? / 2)?).clone())
}

fn extent(troubled: usize, all: usize) -> String {
    if all > 1 { format!("{troubled} of {all} cells, ") } else { String::new() }
}

fn since(onset: &Onset) -> String {
    let since = if onset.is_gradual { "drifting since before" } else { "since" };
    format!("{since} {}", onset.first_bad.time.format("%-d %b"))
}

fn failure(all: &[Subject]) -> Option<Finding> {
    let mut cells: Vec<(&Subject, &Failure)> = all.iter().filter_map(|cell| Some((cell, cell.failure?))).collect();
    cells.retain(|(_, failure)| failure.verdict.is_some());
    cells.sort_by_key(|(cell, failure)| (failure.verdict, cell.id));
    let (worst, lead) = *cells.first()?;
    let confirmed = cells.iter().filter(|(_, failure)| failure.verdict == lead.verdict);
    let onset = typical_onset(confirmed.clone().map(|(_, failure)| &failure.onset).collect())?;
    let change = lead.change.unwrap_or(-1.0);
    Some(Finding {
        key: worst.series.variant_key(),
        kind: FindingKind::Failure,
        name: worst.name.into(),
        model: worst.series.model.clone(),
        variant_id: worst.series.variant_id(),
        verdict: lead.verdict?,
        alert: confirmed.clone().any(|(_, failure)| failure.alert),
        summary: format!("{}{}, {}", extent(cells.len(), all.len()), clip(&lead.reason, 300), since(&onset)),
        metric: lead.metric.clone().unwrap_or_default(),
        change,
        worst: change.abs(),
        cells: cells.iter().map(|(cell, _)| cell.id.to_string()).collect(),
        series: worst.series.key(),
        onset,
    })
}

struct Dropped<'a> {
    cell: &'a Subject<'a>,
    alert: bool,
    lead: &'a Comparison,
}

fn drop(all: &[Subject], verdict: Verdict) -> Option<Finding> {
    let mut cells = Vec::new();
    for cell in all {
        if let Some(judgement) = cell.judgement.filter(|judgement| judgement.verdict == verdict)
            && let Some(lead) = judgement.lead()
        {
            cells.push(Dropped { cell, alert: judgement.alert, lead });
        }
    }
    cells.sort_by(|a, b| {
        let by_metric = metric::rank(&a.lead.metric).cmp(&metric::rank(&b.lead.metric));
        by_metric.then(b.lead.change.abs().total_cmp(&a.lead.change.abs())).then(a.cell.id.cmp(b.cell.id))
    });
    let Dropped { cell: worst, lead, .. } = *cells.first()?;
    let leads: Vec<&Comparison> = cells.iter().map(|cell| cell.lead).filter(|own| own.metric == lead.metric).collect();
    let typical = median(&mut leads.iter().map(|lead| lead.change).collect::<Vec<_>>())?;
    let noise = median(&mut leads.iter().filter_map(|lead| lead.noise).collect::<Vec<_>>());
    let mut onset = typical_onset(leads.iter().filter_map(|lead| lead.onset.as_deref()).collect())?;
    // Only the worst few cells are run again.
    onset.cause = cells.iter().filter_map(|cell| cell.lead.onset.as_ref()?.cause).min();

    let mut summary = format!("{}{} {}", extent(cells.len(), all.len()), metric::label(&lead.metric), change(typical));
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
    if let Some(cause) = onset.cause {
        summary += &format!("; {}", cause.describe());
    }
    Some(Finding {
        key: worst.series.variant_key(),
        kind: FindingKind::Drop,
        name: worst.name.into(),
        model: worst.series.model.clone(),
        variant_id: worst.series.variant_id(),
        verdict,
        alert: cells.iter().any(|cell| cell.alert),
        summary,
        metric: lead.metric.clone(),
        change: typical,
        worst: leads.iter().map(|lead| lead.depth.unwrap_or(lead.change.abs())).fold(0.0, f64::max),
        cells: cells.iter().map(|dropped| dropped.cell.id.to_string()).collect(),
        series: worst.series.key(),
        onset,
    })
}

/// Says so when most of the `judged_models` fell on one night.
pub fn common_cause(findings: &[Finding], judged_models: usize) -> Option<String> {
    let mut by_night: IndexMap<_, IndexSet<&String>> = IndexMap::new();
    for finding in findings.iter().filter(|finding| finding.kind == FindingKind::Drop) {
        let night = &finding.onset.first_bad;
        by_night.entry((&night.run, night.time)).or_default().insert(&finding.model);
    }
    let ((_, time), models) =
        by_night.iter().find(|(_, models)| models.len() >= 2 && models.len() * 2 > judged_models)?;
    Some(format!(
        "{} of {judged_models} models fell together on {}: the machine or the image is the likely cause.",
        models.len(),
        time.format("%-d %b")
    ))
}
