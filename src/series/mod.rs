//! What is measured, and what makes two measurements the same benchmark. No I/O.

mod identity;
pub mod image;
pub mod metric;
mod metric_map;
pub mod names;
mod outcome;
pub mod points;
mod run;

pub use identity::{Load, Real, Series, Workload};
pub use metric::{Better, Threshold, Thresholds, Unit, Units};
pub use metric_map::Metrics;
pub use outcome::{Conditions, Outcome, Setup, Status, Verdict};
pub use run::{Acceptance, Event, Image, ImageMode, Look, Origin, Policy, Rule, Run, RunInfo, RunOrder};
