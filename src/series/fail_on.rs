//! What can be asked to fail a report.

use crate::util::text::format::{count, list};
use clap::ValueEnum;

/// A status or a verdict that makes `report` or `status` exit with 1.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum FailOn {
    Regressed,
    Suspect,
    Incomparable,
    /// An interval too wide to tell
    Undecided,
    /// A cell with no baseline
    New,
    /// A baseline older than the suite allows
    Stale,
    Failed,
    Partial,
    Missing,
    /// Anything short of every cell passed, and ok or improved, against a baseline that is not stale
    Acceptance,
}

impl FailOn {
    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_string()).unwrap_or_default()
    }

    /// What it has caught among `all` cells, in words. None if it has not tripped.
    pub fn describe_catch(self, ids: &[&str], all: usize) -> Option<String> {
        if !ids.is_empty() {
            return Some(format!("--fail-on {}: {} ({})", self.name(), count(ids.len(), "cell"), list(ids, 3)));
        }
        (self == Self::Acceptance && all == 0).then(|| "--fail-on acceptance: nothing was measured".into())
    }

    pub fn names() -> impl Iterator<Item = String> {
        Self::value_variants().iter().map(|gate| gate.name())
    }
}
