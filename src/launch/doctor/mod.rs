//! Whether this machine can run a plan, and how to mend what it lacks. It starts no server and pulls nothing.

mod containers;
mod machine;
pub mod models;
mod programs;
mod slurm;

use super::Launcher;

/// Whether the machine has one thing that it needs.
#[derive(Clone, Copy, PartialEq)]
pub enum Readiness {
    Ok,
    /// It may be fine, or could not be checked.
    Doubtful,
    Lacking,
}

/// One thing that `doctor` looked at, and how to mend it.
pub struct Check {
    pub topic: &'static str,
    pub state: Readiness,
    pub found: String,
    pub mend: Option<String>,
}

impl Check {
    fn ok(topic: &'static str, found: impl Into<String>) -> Self {
        Self { topic, state: Readiness::Ok, found: found.into(), mend: None }
    }

    fn doubtful(topic: &'static str, found: impl Into<String>, mend: impl Into<String>) -> Self {
        Self { topic, state: Readiness::Doubtful, found: found.into(), mend: Some(mend.into()) }
    }

    fn lacking(topic: &'static str, found: impl Into<String>, mend: impl Into<String>) -> Self {
        Self { state: Readiness::Lacking, ..Self::doubtful(topic, found, mend) }
    }
}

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
