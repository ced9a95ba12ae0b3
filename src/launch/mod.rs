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
mod resume;

pub use commands::Launcher;
pub use job::{Progress, run_job};
pub use machine::{current_branch, current_commit};
pub use process::Interrupt;
pub use resume::{PLAN_FILE, has_passed, resumed};
