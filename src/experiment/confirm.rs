//! The paired rerun of suspects: the last good image in turns with tonight's. `report` draws the conclusion.

use super::arm::Arm;
use super::arm_sampler::{ArmLauncher, ArmSampler, Which};
use super::compare::{self, Arms, Side};
use crate::launch::{Launcher, Supervisor};
use crate::plan::CONFIRM_PAIRS;
use crate::series::Purpose;
use crate::spec::{CellSpec, Job, RerunKind};
use crate::verdict::paired::Design;
use anyhow::Result;

fn arm(name: &str, purpose: Purpose, image: Option<String>) -> Arm {
    let mut arm = Arm::at(None, image);
    arm.name = name.into();
    arm.purpose = purpose;
    arm
}

pub(super) fn tonight() -> Arm {
    arm("rerun", Purpose::Confirm, None)
}

pub(super) fn last_good(cell: &CellSpec) -> Arm {
    arm("last-good", Purpose::Control, cell.last_good_image.clone())
}

/// With no container, and no `{image}` in its commands, a cell cannot tell two images apart.
fn can_pair(cell: &CellSpec) -> bool {
    cell.last_good_image.is_some() && cell.image.is_some()
}

/// A job's commands, and those of the images that its cells take turns with.
pub fn dry_run(launcher: &Launcher, job: &Job) -> Result<String> {
    let mut text = launcher.dry_run(job)?;
    for cell in launcher.cells_of(job).into_iter().filter(|cell| can_pair(cell)) {
        let which = if launcher.plan.rerun == Some(RerunKind::Profiles) { Which::Profile } else { Which::Number(1) };
        text += &ArmLauncher { launcher, planner: None }.dry_run(&last_good(cell), &[cell], &[which])?;
    }
    Ok(text)
}

/// Returns whether tonight's image passed. A last good image that is gone leaves a plain rerun.
pub fn run(launcher: &Launcher, cells: &[&CellSpec], supervisor: &Supervisor, resumes: bool) -> Result<bool> {
    if cells.is_empty() {
        return Ok(true);
    }
    let mut sampler = ArmSampler::new(ArmLauncher { launcher, planner: None }, supervisor, resumes);
    let tonight = tonight();
    let mut have_passed = true;
    for alike in cells.chunk_by(|a, b| a.last_good_image == b.last_good_image) {
        let mut plain = alike.to_vec();
        if can_pair(alike[0]) {
            let arms = Arms { base: &last_good(alike[0]), head: &tonight };
            plain.clear();
            for compared in compare::run(&mut sampler, &arms, alike, Design { cells: 1, max_pairs: CONFIRM_PAIRS })? {
                match compared.problem.and_then(|problem| problem.side) {
                    Some(Side::Base) if compared.pairs.is_empty() => plain.push(compared.cell),
                    Some(Side::Head) => have_passed = false,
                    _ => {}
                }
            }
        }
        have_passed &= sampler.round(&tonight, &plain)?.iter().all(|timed| timed.sample.passed());
    }
    have_passed &= !sampler.is_interrupted();
    sampler.close();
    Ok(have_passed)
}
