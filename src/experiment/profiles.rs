//! Profiles a cell on two arms, and explains the difference while the traces are still on this machine.

use super::arm_sampler::{ArmLauncher, ArmSampler};
use super::compare::Arms;
use super::confirm;
use crate::launch::{Launcher, Progress, Supervisor};
use crate::results::write_profile_outcome;
use crate::spec::CellSpec;
use crate::trace::{self, Explanation};
use anyhow::{Result, anyhow};

/// What came of one cell's two profiles.
pub struct Profiled {
    /// The arm that failed, if one did. Traces that explain nothing are no failure.
    pub failed_arm: Option<String>,
    pub explanation: Result<Explanation>,
}

/// Head goes first, since its trace is of use even alone.
pub fn take(sampler: &mut ArmSampler, arms: &Arms, cell: &CellSpec) -> Result<Profiled> {
    for arm in [arms.head, arms.base] {
        let mut reason = "the run was interrupted".to_string();
        if !sampler.is_interrupted() {
            let sample = sampler.profile(arm, cell)?;
            if sample.passed() {
                continue;
            }
            reason = sample.reason_text().unwrap_or_default();
        }
        let explanation = Err(anyhow!("the profile of {} failed: {reason}", arm.name));
        return Ok(Profiled { failed_arm: Some(arm.name.clone()), explanation });
    }
    let [base, head] = [arms.base, arms.head].map(|arm| sampler.arm_launcher.trace_folder(arm, cell));
    Ok(Profiled { failed_arm: None, explanation: trace::explain(&base, &head) })
}

/// Profiles regressions on their last good image and on tonight's. Returns whether tonight's passed.
pub fn run(launcher: &Launcher, cells: &[&CellSpec], supervisor: &Supervisor, resumes: bool) -> Result<bool> {
    if cells.is_empty() {
        return Ok(true);
    }
    let mut sampler = ArmSampler::new(ArmLauncher { launcher, planner: None }, supervisor, resumes);
    let tonight = confirm::tonight();
    let mut have_passed = true;
    for cell in cells {
        let profiled = take(&mut sampler, &Arms { base: &confirm::last_good(cell), head: &tonight }, cell)?;
        have_passed &= profiled.failed_arm.as_ref() != Some(&tonight.name);
        let explained = profiled.explanation.map(Explanation::published);
        let told = explained.as_ref().map_or_else(|error| format!("{error:#}"), |explained| explained.text.clone());
        (supervisor.progress)(Progress::Note(&format!("{}: {told}", cell.id)));
        write_profile_outcome(&launcher.out, &launcher.plan.run.id, &cell.id, explained)?;
    }
    have_passed &= !sampler.is_interrupted();
    sampler.close();
    Ok(have_passed)
}

/// Tells the report why cells that were profiled alone have no explanation.
pub fn note_unpaired(launcher: &Launcher, cells: &[&CellSpec]) -> Result<()> {
    for cell in cells {
        let problem = anyhow!("there is no last good image to set it against; use `compare --profile`");
        write_profile_outcome(&launcher.out, &launcher.plan.run.id, &cell.id, Err(problem))?;
    }
    Ok(())
}
