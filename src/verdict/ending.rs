//! Why a finding is no longer open. An issue is closed with this.

use super::cadence::DAY;
use crate::series::{FindingKind, FormerVariant, Run};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// An issue is closed after the next run, which is well within this.
const KEPT_DAYS: i64 = 60;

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

/// What a suite's issues need beside its open findings: why others have ended, and what each was called before.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Endings {
    /// By a finding's key.
    ended: BTreeMap<String, Vec<Ended>>,
    former_variants: BTreeMap<String, BTreeSet<FormerVariant>>,
    /// What withdrawn results were called. An issue of that name is closed, and no later finding goes on in it.
    withdrawn_variants: BTreeMap<String, BTreeSet<FormerVariant>>,
}

impl Endings {
    pub fn note(&mut self, key: String, kind: Option<FindingKind>, second: i64, ending: Ending) {
        let of_key = self.ended.entry(key.clone()).or_default();
        of_key.retain(|earlier| earlier.kind != kind);
        of_key.push(Ended { key, kind, second, ending, formerly: Vec::new() });
    }

    pub fn forget_old(&mut self, now: i64) {
        self.ended.retain(|_, of_key| {
            of_key.retain(|ended| now - ended.second < KEPT_DAYS * DAY);
            !of_key.is_empty()
        });
    }

    pub fn note_former_variants(&mut self, run: &Run) {
        for cell in run.cells.iter().filter(|_| !run.former_variants.is_empty()) {
            if let Some(former) = run.former_variants.get(&cell.series.variant_id()) {
                let names =
                    if cell.excluded.is_some() { &mut self.withdrawn_variants } else { &mut self.former_variants };
                names.entry(cell.series.variant_key()).or_default().extend(former.iter().cloned());
            }
        }
    }

    pub fn former_variants(&self, key: &str) -> Vec<FormerVariant> {
        self.former_variants.get(key).into_iter().flatten().cloned().collect()
    }

    pub fn is_former(&self, variant: &FormerVariant) -> bool {
        self.former_variants.values().any(|former| former.contains(variant))
    }

    /// Those of one key are in the order of their time.
    pub fn list(&self) -> Vec<Ended> {
        let mut all: Vec<Ended> = self.ended.values().flatten().cloned().collect();
        for ended in &mut all {
            let names = [&self.former_variants, &self.withdrawn_variants];
            let names: BTreeSet<&FormerVariant> =
                names.into_iter().filter_map(|names| names.get(&ended.key)).flatten().collect();
            ended.formerly = names.into_iter().cloned().collect();
        }
        all
    }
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
