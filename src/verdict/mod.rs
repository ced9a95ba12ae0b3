//! Levels, noise and verdicts: a pure fold over runs and acceptances. `docs/verdicts.md` explains the method. No I/O.

mod cell;
mod findings;
mod ledger;
mod margins;
mod track;

pub use findings::{Finding, common_cause, findings};
pub use ledger::Ledger;

use crate::series::{Verdict, metric};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A run, as a verdict refers to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub run: String,
    pub time: DateTime<Utc>,
    pub commit: Option<String>,
    pub image: Option<String>,
    pub repository_url: Option<String>,
}

/// Where a drop began.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Onset {
    pub last_good: Option<Arc<Mark>>,
    pub first_bad: Arc<Mark>,
    /// A slow drift, which began before `first_bad`.
    pub is_gradual: bool,
}

/// One metric of one cell against its baseline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub metric: metric::Name,
    pub value: f64,
    pub baseline: f64,
    /// Relative to the baseline, with its plain sign: 1.3 is +130%.
    pub change: f64,
    pub is_worse: bool,
    pub verdict: Verdict,
    /// The usual night-to-night move, as a share. Absent while the history is short.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub noise: Option<f64>,
    /// How far one result may be from the baseline and still be ok, as a share.
    pub margin: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub onset: Option<Onset>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    /// The latest passed result before this one.
    #[serde(flatten)]
    pub latest: Arc<Mark>,
    /// How many passed results the cell has had under these conditions.
    pub results: u32,
    pub age_days: i64,
    pub is_stale: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    pub verdict: Verdict,
    /// The cell newly became suspect or regressed, or fell further.
    pub alert: bool,
    pub baseline: Option<Baseline>,
    pub comparisons: Vec<Comparison>,
    pub notes: Vec<String>,
    /// The fixed thresholds stood in, because there were too few results to know the noise.
    pub has_short_history: bool,
}

impl Judgement {
    /// The most important of the metrics that decided the verdict.
    pub fn lead(&self) -> Option<&Comparison> {
        self.comparisons.iter().find(|comparison| comparison.verdict == self.verdict)
    }
}
