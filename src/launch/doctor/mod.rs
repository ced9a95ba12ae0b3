//! Whether this machine can run a plan, and how to mend what it lacks. It starts no server and pulls nothing.

mod check;
mod containers;
mod machine;
pub mod models;
mod programs;
mod slurm;

pub use check::{Check, Readiness};

use super::Launcher;

pub fn examine(launcher: &Launcher) -> Vec<Check> {
    let mut checks = machine::gpus(launcher);
    checks.extend(slurm::examine(launcher));
    checks.extend(containers::examine(launcher));
    checks.extend(models::examine(launcher));
    checks.extend(programs::examine(launcher));
    checks.extend(machine::ports(launcher.plan));
    checks.extend(machine::disk("the results", &launcher.out, 1));
    checks.extend(machine::secrets(launcher.plan));
    checks
}
