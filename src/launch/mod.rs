//! Runs a job: server, readiness, client, teardown. The same code serves a runner, a laptop and a dry run.

mod commands;
mod container;
mod health;
pub mod image;
mod invocation;
mod job;
mod logs;
mod machine;
mod process;

pub use commands::Launcher;
pub use job::{Progress, has_passed, run_job};
pub use machine::current_commit;
pub use process::Interrupt;
