//! Plans some cells of a reported run again.

use super::Decision;
use super::build::assemble;
use super::expand::by_id;
use super::image::Images;
use crate::series::{Change, Image, Metrics, Part, RunInfo};
use crate::spec::{CellSpec, Plan, RerunKind};
use crate::suite::{Confirm, Suite};
use anyhow::{Result, bail};
use indexmap::IndexMap;
use std::collections::{BTreeMap, HashSet};

/// A paired rerun stops sooner if it can.
pub const CONFIRM_PAIRS: u32 = 5;
const LONGEST_JOB_MINUTES: f64 = 7200.0;

/// What the report says of a cell.
pub struct Reported {
    pub metrics: Metrics,
    pub image: Option<String>,
    /// The images that its processes had of their own, by the process's name.
    pub own_images: BTreeMap<String, String>,
    pub last_good_image: Option<String>,
    /// Since the last good sample.
    pub changes: Vec<Change>,
}

impl Reported {
    /// The image to set against `tonight`, or why the pair would prove nothing.
    fn control(&self, tonight: Option<&String>) -> Result<String, String> {
        let image = self.last_good_image.clone().filter(|_| tonight.is_some()).ok_or("it has no last good image")?;
        let not_of_suite = [Part::Image, Part::Package, Part::Gpu, Part::Driver, Part::Runner];
        let is_of_suite = |change: &&Change| !not_of_suite.contains(&change.part) && !change.part.is_a_counter();
        if let Some(change) = self.changes.iter().find(is_of_suite) {
            return Err(format!("the suite has changed too ({change})"));
        }
        if tonight == Some(&image) && !image.contains('@') {
            return Err(format!("{image} was not pinned, so the last good image is gone"));
        }
        Ok(image)
    }

    /// Makes the cell take turns with its last good image, or says why it cannot.
    fn pair(&self, cell: &mut CellSpec, pairs: u32) -> Result<(), String> {
        if cell.settings.recipe.container.checkout.is_some() {
            return Err("the last good image would run tonight's code".into());
        }
        cell.last_good_image = Some(self.control(cell.image.as_ref())?);
        cell.settings.timeout_minutes = (cell.settings.timeout_minutes * f64::from(2 * pairs)).min(LONGEST_JOB_MINUTES);
        Ok(())
    }
}

/// Some cells of an earlier run, to be run again under its identity and on its image.
pub struct Rerun {
    pub kind: RerunKind,
    pub suite: String,
    pub run: RunInfo,
    pub image: Image,
    pub group: Option<String>,
    pub publish: bool,
    pub param_lists: Option<String>,
    /// By id.
    pub cells: IndexMap<String, Reported>,
}

pub fn decide_rerun(suite: &Suite, mut rerun: Rerun) -> Result<Decision> {
    if rerun.suite != suite.name {
        bail!("the report is of the suite `{}`, but {} is `{}`", rerun.suite, suite.file, suite.name);
    }
    let mut cells = by_id(suite, rerun.param_lists.as_deref(), |id| rerun.cells.contains_key(id))?;
    let planned: HashSet<&String> = cells.iter().map(|cell| &cell.id).collect();
    if let Some(id) = rerun.cells.keys().find(|id| !planned.contains(id)) {
        bail!("{} no longer yields the cell `{id}`; rerun with the suite as it was for the first run", suite.file);
    }
    for cell in &mut cells {
        cell.image = rerun.image.reference.clone().or(rerun.cells[&cell.id].image.clone());
        cell.search_from(&rerun.cells[&cell.id].metrics);
        let had = &rerun.cells[&cell.id].own_images;
        cell.replace_own_images(|process, image| Some(had.get(process).unwrap_or(image).clone()));
    }
    let mut notices = Vec::new();
    let reason = match rerun.kind {
        RerunKind::Suspects => {
            for cell in &mut cells {
                let reported = &rerun.cells[&cell.id];
                cell.first_sample = Some(reported.metrics.clone());
                if suite.confirm != Confirm::Paired || !rerun.run.on_main {
                    continue;
                }
                if let Err(why) = reported.pair(cell, CONFIRM_PAIRS) {
                    notices.push(format!("{} gets a plain rerun, since {why}", cell.id));
                }
            }
            "a rerun of the worst suspects"
        }
        RerunKind::Profiles => {
            for cell in &mut cells {
                if let Err(why) = rerun.cells[&cell.id].pair(cell, 1) {
                    notices.push(format!("{} is profiled alone, since {why}", cell.id));
                }
            }
            "profiles of the worst new regressions"
        }
        RerunKind::Failed => {
            rerun.run.attempt = rerun.run.attempt.saturating_add(1);
            "a rerun of the missing, partial and failed cells"
        }
    };
    let plan = Plan {
        group: rerun.group,
        publish: rerun.publish,
        param_lists: rerun.param_lists,
        rerun: Some(rerun.kind),
        ..assemble(suite, Images { run: rerun.image, ..Default::default() }, rerun.run, cells, &[])?
    };
    Ok(Decision { plan, reason: reason.into(), fail_on: String::new(), notices, dropped: Vec::new(), refusal: None })
}
