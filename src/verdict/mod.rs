//! Levels, noise, verdicts and findings: a pure fold over runs and acceptances. No I/O.
//! `docs/reference/verdicts.md` has the rule.

mod blame;
mod cadence;
mod case;
mod cell_state;
mod conditions_state;
pub mod doubts;
mod ending;
mod evidence;
mod finding;
mod folders;
mod intervals;
mod judge;
mod judgement;
mod known_issues;
mod last_run;
mod machine_finding;
mod metric_history;
pub mod news;
mod night;
mod noise;
pub mod paired;
mod rule;
mod series_state;
mod sighting;
mod slow_machines;
mod spread;
#[cfg(test)]
mod stories;
mod suite_state;
mod suspicion;
mod tonight;
pub mod trend;
mod troubles;
mod two_runs;
mod verdicts;

pub use crate::series::FindingKind;
pub use cadence::Cadence;
pub use cadence::DAY;
pub use cell_state::CellState;
pub use ending::{Ended, Ending};
pub use finding::TroubledCell;
pub use finding::{Finding, common_cause};
pub use folders::{against_folder, by_intervals};
pub use intervals::Interval;
pub use judgement::{Cause, Comparison, Judgement, Note, Onset, RunRef, loss_of};
pub use known_issues::{KnownIssueStatus, Stage};
pub use rule::{SEARCH_ERROR, Tuning};
pub use suite_state::{KnownCell, NamedCell, StandingCell, SuiteState};
pub use verdicts::{Findings, Verdicts};
