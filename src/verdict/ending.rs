//! Why a finding is no longer open. An issue is closed with this.

use crate::series::{FindingKind, FormerVariant};
use serde::{Deserialize, Serialize};
use std::fmt;

/// What ended a finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Recovered,
    /// With the person's reason.
    Accepted(String),
    Withdrawn(String),
    /// Its cells are no longer in the suite.
    Left,
    /// Another suite continues its cells.
    Moved(String),
    /// Its cells run under other conditions, or their metric has no threshold.
    NoLongerCompared,
    MachineGone,
    NotTheMachine,
}

/// The latest end of a finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ended {
    /// As a finding's.
    pub key: String,
    /// Absent for a withdrawal, which may have ended a finding of any kind.
    pub kind: Option<FindingKind>,
    /// The time of the run that ended it, or that it was ended after.
    pub second: i64,
    pub ending: Ending,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub formerly: Vec<FormerVariant>,
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Recovered => f.write_str("this has recovered"),
            Self::Accepted(reason) => write!(f, "this was accepted, with the reason: {reason}"),
            Self::Withdrawn(reason) => write!(f, "its results were withdrawn, with the reason: {reason}"),
            Self::Left => {
                f.write_str("its cells left the suite while this was open, so nothing says that it is mended")
            }
            Self::Moved(suite) => {
                write!(f, "its cells moved to the suite {suite} while this was open, and it goes on there")
            }
            Self::NoLongerCompared => f.write_str(
                "its cells are no longer compared with the earlier level, since their conditions or thresholds changed",
            ),
            Self::MachineGone => {
                f.write_str("this machine has run nothing for some time, so nothing says that it is mended")
            }
            Self::NotTheMachine => {
                f.write_str("its cells were as slow on another machine, so this one was not the cause")
            }
        }
    }
}
