//! Runs a job: server, readiness, client, teardown. The same code serves a runner, a laptop and a dry run.

mod bench;
mod commands;
mod container;
pub mod disk;
mod dry_run;
mod family;
mod gpus;
pub mod health;
pub mod image;
mod job;
mod layout;
mod lease;
mod locks;
mod logs;
mod names;
mod node;
mod place;
pub mod port;
mod process;
mod profile;
mod record;
mod resume;
mod seating;

mod servers;
mod slurm;
mod supervisor;
mod values;
mod variables;
mod wiring;

pub use bench::Bench;
pub use commands::Launcher;
pub use container::{Engine, expand};
pub use gpus::Inventory;
pub use job::run_job;
pub use lease::stand_guard;
pub use logs::tail;
pub use node::Node;
pub use record::blank_record;
pub use resume::{PLAN_FILE, has_passed, passed_before, resumed};
pub use slurm::Request;
pub use supervisor::{Failure, Progress, Supervisor, Watch};
pub use values::{Turn, unrunnable};
pub use variables::{filled_cell, filled_env};
