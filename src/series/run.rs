//! One run of a suite, and what people decide about runs.

use super::{
    CellResult, FindingKind, FormerVariant, KnownIssue, MachineName, Sample, Samples, Series, Thresholds, VariantNames,
};
use chrono::{DateTime, Utc};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The identity of a run: its id, attempt, time and commit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunInfo {
    pub id: String,
    pub attempt: u32,
    /// When the run was planned.
    pub time: DateTime<Utc>,
    pub commit: Option<String>,
    /// The repository's web address.
    pub repository_url: Option<String>,
    /// The run's own page.
    pub url: Option<String>,
    /// Made outside Actions, under an id that benchgrid made up.
    pub local: bool,
    pub on_main: bool,
    /// The release branch or tag that it is of, if the suite keeps such runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub release: Option<String>,
    /// Those of the suite's own inputs that were given another value than their default.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub inputs: BTreeMap<String, String>,
}

impl RunInfo {
    pub fn order(&self) -> RunOrder {
        RunOrder::new(self.time.timestamp(), &self.id)
    }

    pub fn commit_url(&self) -> Option<String> {
        let url = format!("{}/commit/{}", self.repository_url.as_ref()?, self.commit.as_ref()?);
        crate::util::text::escape::web_url(&url).map(str::to_string)
    }
}

/// A run's place in history: its planned second, then its id, with numbers in numeric order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RunOrder {
    pub second: i64,
    id_length: usize,
    /// The id as it appears in file names.
    pub id: String,
}

impl RunOrder {
    pub fn new(second: i64, id: &str) -> Self {
        Self::from_file_name(second, crate::util::files::safe_name(id))
    }

    pub fn from_file_name(second: i64, id: String) -> Self {
        Self { second, id_length: id.len(), id }
    }
}

/// How a run came by its image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ImageMode {
    #[default]
    Latest,
    Specified,
    Build,
}

impl ImageMode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Latest => "latest",
            Self::Specified => "specified",
            Self::Build => "build",
        }
    }
}

/// The image of a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub mode: ImageMode,
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    /// The framework versions that a built image holds.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub versions: BTreeMap<String, String>,
}

/// How results are judged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    /// Against each cell's own level and noise, with confirmation
    #[default]
    Adaptive,
    /// Against the latest passed result: throughput down 5%, or latency up 10%
    Fixed,
}

impl Rule {
    pub fn name(self) -> &'static str {
        if self == Self::Fixed { "fixed" } else { "adaptive" }
    }
}

/// How a run is judged.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    pub rule: Rule,
    /// Thresholds by variant id, for the variants that have any.
    pub thresholds: BTreeMap<String, Thresholds>,
    /// Likewise, with those that have ended.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub known_issues: BTreeMap<String, KnownIssue>,
    pub max_baseline_age_days: Option<u32>,
    pub specified_image_moves_baseline: bool,
}

impl Policy {
    /// The known issue of a cell's variant, unless it has ended.
    pub fn known_issue_at(&self, series: &Series, time: DateTime<Utc>) -> Option<&KnownIssue> {
        self.known_issues.get(&series.variant_id()).filter(|issue| issue.holds_at(time))
    }

    pub fn max_baseline_age_days(&self) -> i64 {
        self.max_baseline_age_days.map_or(14, i64::from)
    }
}

/// How a suite appears on the dashboard.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Branding {
    pub title: Option<String>,
    /// The logo's file name, which holds a fingerprint of its content.
    pub logo: Option<String>,
    pub hue_offset: i32,
    /// For the commands that the dashboard offers. Only a path within the repository is kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suite_file: Option<String>,
    /// The page's own address on the web, for the links in its feeds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

/// Where a run's cells got their names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// From a suite file, by way of a plan.
    Planned,
    /// From the result files themselves.
    #[default]
    Unplanned,
    Imported,
}

/// One run of a suite, with the results of its cells.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    pub suite: String,
    pub info: RunInfo,
    pub origin: Origin,
    /// The suite of the `data.js` that an imported run came from.
    pub imported_from: Option<String>,
    pub group: Option<String>,
    pub publish: bool,
    pub image: Image,
    pub policy: Policy,
    pub look: Branding,
    /// Every variant that the suite had at the time, planned or not.
    pub names: Vec<VariantNames>,
    /// What the suite was called before.
    pub former_suites: Vec<String>,
    /// Not stored: the suite that made this run, where another has taken over some of its cells.
    pub inherited_from: Option<String>,
    /// Not stored: by variant id, where those variants stood whose names have been brought up to date.
    pub former_variants: BTreeMap<String, Vec<FormerVariant>>,
    /// When the report was made, which orders two reports of one attempt.
    pub reported: Option<DateTime<Utc>>,
    pub cells: Vec<CellResult>,
}

impl Run {
    /// Whether later runs are judged by this one. A given image may be an old one.
    pub fn moves_baseline(&self) -> bool {
        let is_usual_image = self.image.mode != ImageMode::Specified || self.policy.specified_image_moves_baseline;
        self.info.on_main && is_usual_image && self.info.inputs.is_empty()
    }

    /// The image of each cell that has one, by its id.
    pub fn images(&self) -> BTreeMap<&str, &str> {
        self.cells.iter().filter_map(|cell| Some((cell.id.as_str(), cell.result().setup.image.as_deref()?))).collect()
    }

    /// The reports of one run as one. The run keeps its first place in history, and all else of its last report.
    pub fn merge(mut reports: Vec<Run>) -> Option<Run> {
        if reports.len() == 1 {
            return reports.pop();
        }
        reports.sort_by_cached_key(Run::edition);
        let time = reports.iter().map(|report| report.info.time).min()?;
        let mut by_series: IndexMap<Series, Vec<CellResult>> = IndexMap::new();
        for cell in reports.iter_mut().flat_map(|report| std::mem::take(&mut report.cells)) {
            by_series.entry(cell.series.clone()).or_default().push(cell);
        }
        let mut run = reports.pop()?;
        run.info.time = time;
        for mut tellings in by_series.into_values() {
            let told: Vec<Vec<Sample>> =
                tellings.iter_mut().map(|cell| std::mem::take(&mut cell.samples).into_all()).collect();
            let explained = tellings.iter().rev().find_map(|cell| cell.explained.clone());
            run.cells.extend(tellings.pop().map(|last| CellResult {
                samples: Samples::count(told),
                explained,
                ..last
            }));
        }
        Some(run)
    }

    /// Where this report stands among those of its run.
    pub fn edition(&self) -> Edition {
        Edition {
            attempt: self.info.attempt,
            reported: self.reported,
            confirmations: self.cells.iter().map(|cell| cell.samples.reruns().len()).sum(),
            passes: self.cells.iter().filter(|cell| cell.passed()).count(),
        }
    }
}

/// Version 1 of the history has no time of reporting. There, the report that holds more came later.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Edition {
    attempt: u32,
    reported: Option<DateTime<Utc>>,
    confirmations: usize,
    passes: usize,
}

/// A decision to withdraw a run's results from baselines and findings, or to take that back.
#[derive(Clone, Debug, PartialEq)]
pub struct Exclusion {
    pub suite: String,
    pub run: RunOrder,
    /// Orders the decisions about one run, which no clock can be trusted to do.
    pub number: u32,
    pub time: DateTime<Utc>,
    pub reason: String,
    /// Under the names that they had in that run. Absent for the whole run.
    pub series: Option<Vec<Series>>,
    pub is_undo: bool,
}

/// A decision to end some findings. For a drop, the present level is then the new normal.
#[derive(Clone, Debug, PartialEq)]
pub struct Acceptance {
    pub suite: String,
    /// The newest run that the person had seen. The acceptance takes effect just after it.
    pub after: RunOrder,
    pub time: DateTime<Utc>,
    pub selector: String,
    pub reason: String,
    pub findings: Vec<Accepted>,
}

/// One finding that an acceptance ends, or some of its cells.
#[derive(Clone, Debug, PartialEq)]
pub struct Accepted {
    pub kind: FindingKind,
    pub series: Vec<Series>,
    /// The machine, if the finding is that it is slow.
    pub machine: Option<MachineName>,
}

/// A suite's word that it continues the history of another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Move {
    pub from_suite: String,
    pub to_suite: String,
    /// The variant's id there and here. Absent where the whole suite was renamed.
    pub ids: Option<(String, String)>,
    /// The first run that said so. The history before it moves.
    pub at: RunOrder,
}

/// One step of a suite's history.
pub enum Event {
    Run(Box<Run>),
    Acceptance(Acceptance),
    /// Another suite has taken over one of its variants, or all of them.
    Departure(Move),
}
