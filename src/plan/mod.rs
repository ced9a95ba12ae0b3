//! Decides everything about one run, as data. The matrix, the dry run and the summary are views of it. No I/O.

mod build;
mod file;
pub mod inputs;
pub mod lint;
pub mod matrix;
pub mod rotation;
mod selection;
pub mod summary;
mod trigger;

pub use build::{Decision, Rerun, decide, decide_rerun, whole_plan};
pub use file::{Cell, Job, Plan, RerunKind};
pub use trigger::{Input, Trigger};
