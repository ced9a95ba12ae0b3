//! Runs a job: server, readiness, client, teardown. The same code serves a runner, a laptop and a dry run.

mod bench;
mod commands;
pub mod disk;
pub mod doctor;
mod dry_run;
mod gpus;
mod job;
mod names;
pub mod places;
pub mod processes;
mod record;
mod resume;

mod servers;
mod slurm;
mod values;
mod variables;

pub use bench::Bench;
pub use commands::Launcher;
pub use gpus::Inventory;
pub use job::run_job;
pub use places::{Engine, Node, expand};
pub use processes::{Failure, Progress, Supervisor, Watch, stand_guard, tail};
pub use record::blank_record;
pub use resume::Earlier;
pub use resume::earlier_sample;
pub use resume::{PLAN_FILE, has_passed, resumed};
pub use slurm::Request;
pub use values::{Turn, unrunnable};
pub use variables::{filled_cell, filled_env};
