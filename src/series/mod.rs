//! What is measured, and what makes two measurements the same benchmark. No I/O.

pub mod activity;
pub mod axes;
mod conditions;
mod explained;
mod fail_on;
mod identity;
pub mod image;
mod known_issue;
mod latency_target;
mod machine;
pub mod metric;
mod metric_map;
mod outcome;
pub mod packages;
pub mod points;
pub mod public;
mod reason;
pub mod renames;
mod run;
mod sample;
mod samples;
pub mod selector;
mod setup;
pub mod unit;
mod variant_names;

pub use conditions::Conditions;
pub use explained::{Explained, StepPart};
pub use fail_on::FailOn;
pub use identity::{KEY_LENGTH, Load, Real, Series, Workload};
pub use known_issue::KnownIssue;
pub use latency_target::{LatencyTarget, TOKENS_PER_USER};
pub use machine::{Machine, MachineName};
pub use metric::{Threshold, Thresholds};
pub use metric_map::Metrics;
pub use outcome::{CellResult, FindingKind, Verdict};
pub use packages::Packages;
pub use reason::{Fault, FaultKind, Reason};
pub use run::{
    Acceptance, Accepted, Branding, Event, Exclusion, Image, ImageMode, Move, Origin, Policy, Rule, Run, RunInfo,
    RunOrder,
};
pub use sample::{Purpose, Sample, Status};
pub use samples::{Samples, median};
pub use setup::{Change, Part, Parts, PublicSetup};
pub use unit::{Better, Unit, Units};
pub use variant_names::{FormerVariant, VariantNames, fold};
