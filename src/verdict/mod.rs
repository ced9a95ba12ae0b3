//! Levels, noise, verdicts and findings: a pure fold over runs and acceptances. No I/O.
//! `docs/reference/verdicts.md` has the rule.

mod blame;
mod case;
mod evidence;
mod findings;
mod folders;
mod intervals;
mod judge;
mod judgement;
mod ledger;
mod memory;
mod night;
pub mod paired;
mod rule;
mod state;
mod track;
pub mod trend;

pub use findings::{Finding, FindingKind, common_cause};
pub use folders::{against_folder, by_intervals};
pub use intervals::Interval;
pub use judgement::{Cause, Comparison, Judgement, Mark, Note, Onset};
pub use ledger::{Ledger, Verdicts};
