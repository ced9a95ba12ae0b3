//! Runs a job: server, readiness, client, teardown. The same code serves a runner, a laptop and a dry run.

mod commands;
mod conclusion;
pub mod disk;
pub mod doctor;
mod download;
mod dry_run;
mod gpus;
mod job;
mod load;
mod models;
mod names;
pub mod places;
pub mod processes;
mod record;
mod resume;
mod sampler;
pub mod search;
mod servers;
mod slurm;
mod values;
mod variables;
mod versions;

pub use commands::Launcher;
pub use gpus::Inventory;
pub use job::run_job;
pub use places::{Engine, Node, expand};
pub use processes::{Failure, Progress, Supervisor, Watch, run_guard};
pub use record::blank_record;
pub use resume::{Earlier, PLAN_FILE, earlier_sample, has_passed, resumed};
pub use sampler::Sampler;
#[cfg(any(test, fuzzing))]
pub use servers::activity::read_pages;
pub use servers::profile::trace_folder;
pub use slurm::AllocationRequest;
pub use values::{SampleRequest, unrunnable};
pub use variables::{filled_cell, filled_env};
