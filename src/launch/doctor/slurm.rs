//! Whether Slurm would grant what the jobs ask for. Nothing is queued.

use super::Check;
use crate::launch::{AllocationRequest, Launcher};
use crate::util::machine::is_installed;

const SLURM: &str = "Slurm";

pub fn examine(launcher: &Launcher) -> Vec<Check> {
    let mut checks = Vec::new();
    let mut tried = Vec::new();
    for job in &launcher.plan.jobs {
        for deployment in launcher.cells_of(job).into_iter().filter_map(|cell| launcher.deployment(cell).ok()) {
            let Some(request) = AllocationRequest::of(&deployment.layout).filter(|request| !tried.contains(request))
            else {
                continue;
            };
            if let Some(tool) = ["salloc", "srun", "squeue", "sinfo", "scancel"].iter().find(|tool| !is_installed(tool))
            {
                return vec![Check::lacking(SLURM, format!("{tool} is not installed"), "run this on a login node")];
            }
            checks.push(match request.try_out(job.timeout_minutes) {
                Ok(()) => Check::ok(SLURM, format!("{request} can be had")),
                Err(said) => {
                    Check::lacking(SLURM, format!("{request}: {said}"), "compare `slurm` with what `sinfo` shows")
                }
            });
            tried.push(request);
        }
    }
    checks
}
