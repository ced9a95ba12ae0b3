//! The plan of an experiment: its cells, each on the image that an arm starts from.

use super::arm::Arm;
use crate::plan::{Decision, Planner, Trigger};
use crate::series::ImageMode;
use anyhow::{Result, bail};

pub fn decide(planner: &Planner, mut trigger: Trigger, arms: &[Arm], uses_containers: bool) -> Result<Decision> {
    // Only an arm with a commit builds an image. The others take the one that main would.
    trigger.git_ref = arms.iter().all(|arm| arm.commit.is_some()).then(|| "refs/experiment".into());
    trigger.subjects.clear();
    let mut decision = planner.decide(&trigger)?;
    let plan = &mut decision.plan;
    let Some(first) = plan.cells.first() else {
        bail!(
            "{}: no cell is selected ({}); choose with --input models=…, --tag or --filter",
            planner.file(),
            decision.reason
        );
    };
    let replaces_image = |arm: &Arm| arm.image.is_some() || (arm.commit.is_some() && uses_containers);
    let other = plan.cells.iter().find(|cell| cell.settings.image != first.settings.image);
    if let Some(other) = other.filter(|_| arms.iter().any(replaces_image)) {
        bail!("{} and {} have different images, and an arm has one; select the cells of one", first.id, other.id);
    }

    let builds = std::mem::take(&mut plan.builds);
    let of_arm = arms.iter().find_map(|arm| arm.image.clone());
    for cell in &mut plan.cells {
        cell.image.take_if(|image| builds.iter().any(|built| built.image == *image));
        if cell.image.is_none() {
            cell.image = planner.latest_image(cell, &plan.run)?;
        }
        if cell.image.is_none() && of_arm.is_some() && arms.iter().any(|arm| arm.image.is_none()) {
            bail!("{}: the suite has no image, so both arms need one", planner.file());
        }
        cell.image = cell.image.take().or(of_arm.clone());
    }
    plan.name_common_image();
    plan.publish = false;
    plan.run.on_main = false;
    plan.run.release = None;
    plan.image.mode = ImageMode::Specified;
    Ok(decision)
}
