//! Levels, noise, verdicts and findings: a pure fold over runs and acceptances. No I/O.
//! `docs/reference/verdicts.md` has the rule.

mod blame;
mod cadence;
mod case;
mod cell_state;
mod evidence;
mod finding;
mod findings;
mod folders;
mod intervals;
mod judge;
mod judgement;
mod last_run;
mod ledger;
mod memory;
mod night;
pub mod paired;
mod rule;
mod state;
mod track;
pub mod trend;

pub use cadence::Cadence;
pub use cadence::DAY;
pub use cell_state::CellState;
pub use finding::TroubledCell;
pub use finding::{Finding, FindingKind, common_cause};
pub use folders::{against_folder, by_intervals};
pub use intervals::Interval;
pub use judgement::{Cause, Comparison, Judgement, Mark, Note, Onset};
pub use ledger::{Ledger, Verdicts};
