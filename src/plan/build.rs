//! Turns a suite and a trigger into a plan: variants expand to cells, some are kept, and those are grouped into jobs.

use super::expand::{Expanded, expand};
use super::image::{branch_image_prefix, build_of, choose_image};
use super::{Cell, Plan, RerunKind, Trigger, inputs, jobs, selection};
use crate::series::{Image, ImageMode, Metrics, RunInfo};
use crate::suite::{self, Suite};
use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexMap;
use std::collections::{BTreeSet, HashSet};

/// A plan, with the reasoning behind it.
#[derive(Debug)]
pub struct Decision {
    pub plan: Plan,
    pub reason: String,
    /// Things that were asked for and will not happen.
    pub notices: Vec<String>,
    /// What the variants' own limits left out.
    pub dropped: Vec<String>,
}

pub fn decide(suite: &Suite, trigger: &Trigger) -> Result<Decision> {
    let inputs = inputs::read(suite, &trigger.inputs)?;
    let selection = selection::select(suite, trigger, &inputs)?;
    let mut notices = Vec::new();
    let mut param_lists = None;
    if selection.is_by_hand {
        param_lists = inputs.param_lists.clone().or(suite.manual.param_lists.clone());
    } else if !inputs.ticked.is_empty() || inputs.models.is_some() || inputs.param_lists.is_some() {
        notices.push(format!(
            "a {} run follows the suite's own rule, so checkboxes, models and param_lists were ignored",
            trigger.event
        ));
    }
    let mut run = RunInfo { on_main: trigger.is_on(&suite.main_branch), ..trigger.run.clone() };
    let image = choose_image(suite, &inputs, &run, &mut notices)?;
    // Nothing has built an image of a checkout, so its branch decides only whether the run counts as main's.
    if let Some(branch) = trigger.checkout.as_ref().filter(|branch| run.on_main && **branch != suite.main_branch) {
        notices.push(format!("the checkout is on {branch}, not {}, so this run is never published", suite.main_branch));
        run.on_main = false;
    }

    let Expanded { mut cells, dropped } = expand(suite, &selection.ids, param_lists.as_deref())?;
    let mut plain_jobs = suite.jobs.iter().filter(|job| selection.ids.contains(&job.id)).collect();
    trigger.narrowing.apply(suite, &mut cells, &mut plain_jobs)?;
    if param_lists.is_some() {
        notices.extend(dropped.iter().map(|line| format!("dropped from param_lists: {line}")));
    }

    let mut plan = assemble(suite, image, run, cells, &plain_jobs)?;
    plan.group = selection.group;
    plan.publish = plan.run.on_main && suite.publish.enabled && !inputs.publish_is_off;
    plan.param_lists = param_lists;
    Ok(Decision { plan, reason: selection.reason, notices, dropped })
}

/// Every variant on its own workloads, whatever a manual run would default to.
pub fn whole_plan(suite: &Suite) -> Result<Plan> {
    let cells = expand(suite, &every_variant(suite), None)?.cells;
    assemble(suite, Image::default(), RunInfo::default(), cells, &[])
}

fn every_variant(suite: &Suite) -> BTreeSet<String> {
    suite.variants.iter().map(|variant| variant.named.id()).collect()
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
    /// Cell ids, each with what was first measured.
    pub cells: IndexMap<String, Metrics>,
}

pub fn decide_rerun(suite: &Suite, mut rerun: Rerun) -> Result<Decision> {
    if rerun.suite != suite.name {
        bail!("the report is of the suite `{}`, but {} is `{}`", rerun.suite, suite.file, suite.name);
    }
    let mut cells = expand(suite, &every_variant(suite), rerun.param_lists.as_deref())?.cells;
    cells.retain(|cell| rerun.cells.contains_key(&cell.id));
    let planned: HashSet<&String> = cells.iter().map(|cell| &cell.id).collect();
    if let Some(id) = rerun.cells.keys().find(|id| !planned.contains(id)) {
        bail!("{} no longer yields the cell `{id}`; rerun with the suite as it was for the first run", suite.file);
    }
    let reason = match rerun.kind {
        RerunKind::Suspects => {
            for cell in &mut cells {
                cell.in_doubt = rerun.cells.get(&cell.id).cloned();
            }
            "a rerun of the worst suspects"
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
        build: None,
        ..assemble(suite, rerun.image, rerun.run, cells, &[])?
    };
    Ok(Decision { plan, reason: reason.into(), notices: Vec::new(), dropped: Vec::new() })
}

/// A plan of these cells and plain jobs, which does not publish.
fn assemble(suite: &Suite, image: Image, run: RunInfo, cells: Vec<Cell>, plain_jobs: &[&suite::Job]) -> Result<Plan> {
    let mut plan = Plan {
        suite: suite.name.clone(),
        suite_file: suite.file.clone(),
        main_branch: suite.main_branch.clone(),
        group: None,
        publish: false,
        param_lists: None,
        rerun: None,
        max_parallel: suite.max_parallel,
        jobs: jobs::group(&cells),
        cells,
        build: build_of(suite, &run).filter(|_| image.mode == ImageMode::Build),
        branch_image_prefix: branch_image_prefix(suite, &run),
        container: suite.container.clone(),
        policy: suite.policy.clone(),
        names: suite.variants.iter().map(|variant| variant.named.clone()).collect(),
        look: suite.look.clone(),
        logo_base64: suite.logo.as_ref().map(|logo| BASE64_STANDARD.encode(logo)),
        image,
        run,
    };
    plan.set_image(plan.image.reference.clone());
    for job in plain_jobs {
        let job = jobs::plain_job(&plan, job).with_context(|| format!("{}: job `{}`", suite.file, job.id))?;
        plan.jobs.push(job);
    }
    plan.validate().with_context(|| suite.file.clone())?;
    Ok(plan)
}
