//! What became of one cell in one run.

use super::metric::{MAX_CONCURRENCY, Name};
use super::{Explained, Load, Metrics, Sample, Samples, Series, Status};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Ordered from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Regressed,
    Suspect,
    Incomparable,
    /// An interval is too wide to tell.
    Undecided,
    Improved,
    Ok,
    New,
}

impl Verdict {
    pub const ALL: [Self; 7] =
        [Self::Regressed, Self::Suspect, Self::Incomparable, Self::Undecided, Self::Improved, Self::Ok, Self::New];

    pub fn name(self) -> &'static str {
        match self {
            Self::Regressed => "regressed",
            Self::Suspect => "suspect",
            Self::Incomparable => "incomparable",
            Self::Undecided => "undecided",
            Self::Improved => "improved",
            Self::Ok => "ok",
            Self::New => "new",
        }
    }

    pub fn is_flagged(self) -> bool {
        self <= Self::Suspect
    }
}

/// What is wrong with a finding's cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    /// They crash, miss a gate, or give no result.
    Failure,
    /// They pass, with worse figures.
    #[default]
    Drop,
    /// They no longer report a metric that is judged.
    LostMetric,
    /// They ran regularly, and have stopped.
    Overdue,
}

impl FindingKind {
    pub const ALL: [Self; 4] = [Self::Failure, Self::Drop, Self::LostMetric, Self::Overdue];

    /// Its word in a finding's id.
    pub fn word(self) -> &'static str {
        match self {
            Self::Failure => "failing",
            Self::Drop => "drop",
            Self::LostMetric => "lost",
            Self::Overdue => "overdue",
        }
    }
}

/// One cell of one run, with all its samples.
#[derive(Clone, Debug, PartialEq)]
pub struct CellResult {
    pub id: String,
    pub series: Series,
    /// The variant's display name.
    pub name: String,
    pub samples: Samples,
    /// The lowest accuracy that passes.
    pub accuracy_gate: Option<f64>,
    /// For an imported cell, the name under which each metric was first published.
    pub original_names: BTreeMap<Name, String>,
    /// Why it was withdrawn from baselines and findings, if it was.
    pub excluded: Option<String>,
    /// Only where this run profiled it against the last good image.
    pub explained: Option<Arc<Explained>>,
}

impl CellResult {
    pub fn new(id: String, series: Series, name: String, samples: Samples) -> Self {
        Self {
            id,
            series,
            name,
            samples,
            accuracy_gate: None,
            original_names: BTreeMap::new(),
            excluded: None,
            explained: None,
        }
    }

    pub fn result(&self) -> &Sample {
        self.samples.result()
    }

    pub fn metrics(&self) -> &Metrics {
        &self.result().metrics
    }

    /// The load that its figures are of. For a search that has an answer, it is that answer.
    pub fn measured_load(&self) -> Load {
        match self.metrics().get(MAX_CONCURRENCY).filter(|_| self.series.load.is_searched) {
            Some(answer) => Load::fixed(Some(*answer as u32), None),
            None => self.series.load,
        }
    }

    pub fn status(&self) -> Status {
        self.result().status
    }

    pub fn passed(&self) -> bool {
        self.result().passed()
    }
}
