//! Decides everything about one run, as data. The matrix, the dry run and the summary are views of it.
//! Only `file` and `changes` do any I/O.

mod branch;
mod budget;
mod build;
pub mod cautions;
mod cell;
mod changes;
mod choice;
mod durations;
mod estimate;
mod expand;
pub mod explain;
pub mod file;
mod image;
pub mod inputs;
mod jobs;
pub mod lint;
pub mod matrix;
mod model;
mod narrowing;
mod past;
pub mod placeholders;
pub mod preview;
pub mod registry;
mod rerun;
pub mod rotation;
mod selection;
pub mod summary;
mod trigger;

pub use branch::{Branch, Subject};
pub use build::{Decision, decide, whole_plan};
pub use cell::Cell;
pub use changes::Since;
pub use estimate::Estimate;
pub use image::Namer;
pub use model::{ImageBuild, Job, Plan, RerunKind};
pub use narrowing::Narrowing;
pub use past::Past;
pub use rerun::{CONFIRM_PAIRS, Reported, Rerun, decide_rerun};
pub use trigger::{Input, Trigger};
