//! Slurm, through its own commands: one allocation for a job, and a step for each process.

mod allocation;
mod allocation_state;
mod pyxis;
mod queue;
mod request;

pub use allocation::{Allocation, Granted};
pub use allocation_state::AllocationState;
pub use pyxis::Pyxis;
pub use request::AllocationRequest;

use super::places::Node;
use crate::spec::Slurm;
use std::time::Duration;

/// A busy controller is slow to answer.
const PATIENCE: Duration = Duration::from_secs(60);

/// A runner may itself be a Slurm job, whose variables must not steer ours.
fn tool(words: &[&str]) -> Vec<String> {
    let mut command = Vec::new();
    if std::env::var_os("SLURM_JOB_ID").is_some() {
        command.push("env".into());
        for name in std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
            if name.starts_with("SLURM_") && !name.starts_with("SLURM_CONF") && name != "SLURM_JWT" {
                command.extend(["-u".into(), name]);
            }
        }
    }
    command.extend(words.iter().map(|word| word.to_string()));
    command
}

fn node(settings: &Slurm, job: &str, name: &str, host: String) -> Node {
    let job = format!("--jobid={job}");
    let place = format!("--nodelist={name}");
    let mut step =
        tool(&["srun", &job, &place, "--overlap", "-N1", "-n1", "--cpu-bind=none", "--export=ALL", "--unbuffered"]);
    step.extend(settings.step_flags.clone());
    Node { name: Some(name.into()), host, step }
}

/// For a dry run.
pub fn dry_run_node(settings: &Slurm, index: usize) -> Node {
    let name = format!("NODE{}", index + 1);
    node(settings, "JOB", &name, name.clone())
}
