//! Decides everything about one run, as data. The matrix, the dry run and the summary are views of it.
//! Only `file` does any I/O.

mod build;
pub mod cautions;
mod cell;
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
pub mod placeholders;
mod rerun;
pub mod rotation;
mod selection;
pub mod summary;
mod trigger;

pub use build::{Decision, decide, whole_plan};
pub use cell::Cell;
pub use image::Namer;
pub use model::{ImageBuild, Job, Plan, RerunKind};
pub use narrowing::Narrowing;
pub use rerun::{CONFIRM_PAIRS, Reported, Rerun, decide_rerun};
pub use trigger::{Input, Trigger};
