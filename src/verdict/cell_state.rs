//! How a cell stands, in one word: its status, its verdict, and whether it still runs.

use super::Judgement;
use crate::series::metric::ACCURACY;
use crate::series::{CellResult, FindingKind, Status, Verdict};
use serde::{Deserialize, Serialize};

/// How a cell stands, ordered from worst to best. The page gets each one's place, and so can tell the worst of several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CellState {
    Failed,
    Missing,
    Partial,
    /// Its accuracy is under its threshold.
    Below,
    Regressed,
    Suspect,
    /// A metric that was judged is no longer measured.
    Lost,
    /// It was due, and did not run.
    Overdue,
    Incomparable,
    Improved,
    Ok,
    #[default]
    New,
    /// Nothing says which way is better, or its thresholds are off.
    Unjudged,
    Withdrawn,
    /// It has left the suite, or has not run for long.
    Retired,
}

impl CellState {
    pub const ALL: [Self; 15] = [
        Self::Failed,
        Self::Missing,
        Self::Partial,
        Self::Below,
        Self::Regressed,
        Self::Suspect,
        Self::Lost,
        Self::Overdue,
        Self::Incomparable,
        Self::Improved,
        Self::Ok,
        Self::New,
        Self::Unjudged,
        Self::Withdrawn,
        Self::Retired,
    ];

    pub fn of(cell: &CellResult, judgement: Option<&Judgement>) -> Self {
        let score = cell.metrics().get(ACCURACY);
        match (cell.status(), judgement) {
            _ if cell.excluded.is_some() => Self::Withdrawn,
            _ if score.zip(cell.accuracy_gate).is_some_and(|(score, gate)| *score < gate) => Self::Below,
            (Status::Failed, _) => Self::Failed,
            (Status::Missing, _) => Self::Missing,
            (Status::Partial, _) => Self::Partial,
            (Status::Passed, Some(found)) if found.has_lost_a_metric() && !found.verdict.is_flagged() => Self::Lost,
            (Status::Passed, Some(found)) if !(found.verdict == Verdict::Ok && found.comparisons.is_empty()) => {
                found.verdict.into()
            }
            (Status::Passed, _) => Self::Unjudged,
        }
    }

    pub fn is_failing(self) -> bool {
        self <= Self::Partial
    }

    /// The kind of finding that a cell in this state is part of, or would be if it lasted.
    pub fn trouble(self) -> Option<FindingKind> {
        match self {
            Self::Failed | Self::Missing | Self::Partial | Self::Below => Some(FindingKind::Failure),
            Self::Regressed | Self::Suspect => Some(FindingKind::Drop),
            Self::Lost => Some(FindingKind::LostMetric),
            Self::Overdue => Some(FindingKind::Overdue),
            _ => None,
        }
    }

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl From<Verdict> for CellState {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Regressed => Self::Regressed,
            Verdict::Suspect => Self::Suspect,
            Verdict::Incomparable => Self::Incomparable,
            Verdict::Undecided => Self::Unjudged,
            Verdict::Improved => Self::Improved,
            Verdict::Ok => Self::Ok,
            Verdict::New => Self::New,
        }
    }
}
