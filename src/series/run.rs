//! One run of a suite, and the acceptances between runs.

use super::names::Named;
use super::{Outcome, Series, Thresholds};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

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
}

impl RunInfo {
    pub fn order(&self) -> RunOrder {
        RunOrder::new(self.time.timestamp(), &self.id)
    }

    pub fn commit_url(&self) -> Option<String> {
        let url = format!("{}/commit/{}", self.repository_url.as_ref()?, self.commit.as_ref()?);
        crate::text::escape::web_url(&url).map(str::to_string)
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
        Self::from_file_name(second, crate::files::safe_name(id))
    }

    pub fn from_file_name(second: i64, id: String) -> Self {
        Self { second, id_length: id.len(), id }
    }
}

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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub mode: ImageMode,
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    /// The framework versions that a built image holds.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub versions: BTreeMap<String, String>,
}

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
    pub max_baseline_age_days: Option<u32>,
    pub specified_image_moves_baseline: bool,
}

impl Policy {
    pub fn max_baseline_age_days(&self) -> i64 {
        self.max_baseline_age_days.map_or(14, i64::from)
    }
}

/// How a suite appears on the dashboard.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Look {
    pub title: Option<String>,
    /// The logo's file name, which holds a fingerprint of its content.
    pub logo: Option<String>,
    pub hue_offset: i32,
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
    pub look: Look,
    /// Every variant that the suite had at the time, planned or not.
    pub names: Vec<Named>,
    pub cells: Vec<Outcome>,
}

impl Run {
    /// Whether later runs are judged by this one. A given image may be an old one.
    pub fn moves_baseline(&self) -> bool {
        self.info.on_main && (self.image.mode != ImageMode::Specified || self.policy.specified_image_moves_baseline)
    }

    /// Lays a later attempt of the same run over this one. The run keeps its first place in history.
    pub fn merge_attempt(&mut self, mut later: Run) {
        let mut cells = std::mem::take(&mut self.cells);
        let places: BTreeMap<Series, usize> = cells.iter().map(|cell| cell.series.clone()).zip(0..).collect();
        for mut cell in std::mem::take(&mut later.cells) {
            match places.get(&cell.series).map(|place| &mut cells[*place]) {
                Some(earlier) if cell.replaces(earlier) => {
                    if cell.reruns.is_empty() && cell.metrics == earlier.metrics {
                        cell.reruns = std::mem::take(&mut earlier.reruns);
                    }
                    *earlier = cell;
                }
                Some(_) => {}
                None => cells.push(cell),
            }
        }
        later.info.time = later.info.time.min(self.info.time);
        *self = Run { cells, ..later };
    }
}

/// A decision that some series' regressed level is the new normal.
#[derive(Clone, Debug, PartialEq)]
pub struct Acceptance {
    pub suite: String,
    /// The newest run that the person had seen. The acceptance takes effect just after it.
    pub after: RunOrder,
    pub time: DateTime<Utc>,
    pub selector: String,
    pub reason: String,
    pub series: Vec<Series>,
}

/// One step of a suite's history.
pub enum Event {
    Run(Box<Run>),
    Acceptance(Acceptance),
}
