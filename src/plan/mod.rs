//! Decides everything about one run, as data. The matrix, the dry run and the summary are views of it.
//! Only `changes` asks git, and only `registry` the network.

mod branch;
mod budget;
mod build;
pub mod cautions;
mod changes;
mod choice;
mod durations;
mod estimate;
mod expand;
pub mod explain;
mod image;
mod jobs;
pub mod lint;
pub mod matrix;
mod narrowing;
mod past;
mod pinning;
mod planner;
mod preview;
pub mod registry;
mod rerun;
mod selection;
mod stored_cell;
mod subject;
pub mod summary;
mod trigger;

pub use branch::Branch;
pub use build::{Decision, decide, whole_plan};
pub use changes::Since;
pub use image::ImageNamer;
pub use narrowing::Narrowing;
pub use past::PastRuns;
pub use pinning::keep_first_images;
pub use pinning::pin_images;
pub use planner::Planner;
pub use rerun::{CONFIRM_PAIRS, Reported, Rerun};
pub use subject::Subject;
pub use trigger::Trigger;
