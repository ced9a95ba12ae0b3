//! Turns a suite and a trigger into a plan: variants expand to cells, some are kept, and those are grouped into jobs.

use super::choice::choose_cells;
use super::durations::Durations;
use super::expand::{Expanded, every_variant, expand};
use super::image::{ImageNamer, Images, choose_images};
use super::{Branch, PastRuns, Subject, Trigger, cautions, estimate, jobs, narrowing, selection};
use crate::series::{ImageMode, RunInfo};
use crate::spec::{CellSpec, Plan, braced_names, events};
use crate::suite::{self, Suite, inputs};
use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexSet;
use std::sync::Arc;

/// A plan, with the reasoning behind it.
#[derive(Debug)]
pub struct Decision {
    pub plan: Plan,
    pub reason: String,
    /// What should fail its report, for `report --fail-on`.
    pub fail_on: String,
    /// Things that were asked for and will not happen.
    pub notices: Vec<String>,
    /// What the variants' own limits left out.
    pub dropped: Vec<String>,
    /// Why it must not run, if it costs more than the suite allows.
    pub refusal: Option<String>,
}

pub fn decide(suite: &Suite, trigger: &Trigger) -> Result<Decision> {
    cautions::refuse_near_misses(suite)?;
    let mut inputs = inputs::read(suite, &trigger.inputs)?;
    let mut request = selection::select(suite, trigger, &inputs)?;
    let mut notices = Vec::new();
    let param_lists = request.param_lists.clone();
    let has_choices =
        !inputs.ticked.is_empty() || inputs.models.is_some() || inputs.param_lists.is_some() || !inputs.axes.is_empty();
    if has_choices && !request.is_by_hand {
        notices.push(format!(
            "a {} run follows the suite's own rule, so checkboxes, models and param_lists were ignored",
            trigger.event
        ));
        inputs.axes.clear();
    }
    let branch = trigger.branch(&suite.main_branch);
    let on_main = branch == Branch::Main;
    let release = suite.publish.releases.as_ref().filter(|_| !on_main).and_then(|names| trigger.release(&names.0));
    let run = RunInfo { on_main, release, inputs: inputs.changed.clone(), ..trigger.run.clone() };
    let Expanded { mut cells, dropped } = choose_cells(suite, trigger, &mut request, &mut notices)?;
    let mut plain_jobs: Vec<_> = suite.jobs.iter().filter(|job| request.chosen.cells_of(&job.id).is_some()).collect();
    narrowing::by_axes(&inputs, &mut cells, &mut plain_jobs).with_context(|| suite.file.clone())?;
    trigger.narrowing.apply(suite, param_lists.as_deref(), &mut cells, &mut plain_jobs)?;
    if let Some(past) = &trigger.past {
        past.start_searches(&mut cells);
    }
    if param_lists.is_some() {
        notices.extend(dropped.iter().map(|line| format!("dropped from param_lists: {line}")));
    }

    let images = choose_images(
        &ImageNamer::new(suite, &run),
        &inputs,
        trigger,
        &mut cells,
        !plain_jobs.is_empty(),
        &mut notices,
    )?;
    if let (Branch::ForOtherCode(why), None) = (&branch, &run.release) {
        notices.push(format!("{why}, so this run is never published"));
    }

    let mut plan = assemble(suite, images, run, cells, &plain_jobs)?;
    plan.group = request.group;
    plan.follows_checkout = trigger.subjects.iter().any(|subject| matches!(subject, Subject::Checkout(_)));
    plan.publish = (on_main || plan.run.release.is_some()) && suite.publish.enabled && !inputs.publish_is_off;
    plan.param_lists = param_lists;
    plan.profile = inputs.profile;
    check_inputs_take_effect(suite, &plan)?;
    let cap = suite.manual.max_gpu_hours.map(|hours| hours.0).filter(|_| request.is_by_hand);
    if trigger.past.is_some() || cap.is_some() {
        notices.extend(estimate::arrange(
            &mut plan,
            &Durations::new(trigger.past.as_ref().unwrap_or(&PastRuns::default())),
        ));
        plan.validate().with_context(|| suite.file.clone())?;
    }
    let refusal =
        plan.estimate.as_ref().zip(cap).filter(|(estimate, cap)| estimate.gpu_hours > *cap).map(|(estimate, cap)| {
            let advice =
                if trigger.past.is_some() { "" } else { ", or pass --site or --remote for recorded durations" };
            format!(
                "{}: manual.max_gpu_hours is {cap}, and this run needs {}. Select less{advice}",
                suite.file,
                estimate.describe()
            )
        });
    notices.extend(cautions::long_queue(&plan));
    Ok(Decision { refusal, fail_on: fail_on(suite, trigger, &plan), plan, reason: request.reason, notices, dropped })
}

fn fail_on(suite: &Suite, trigger: &Trigger, plan: &Plan) -> String {
    let manual = &suite.manual;
    let broken = "failed,missing,partial";
    let is_called_for_a_pull_request =
        trigger.event == events::CALL && trigger.subjects.contains(&Subject::PullRequest);
    let (gates, usual) = if trigger.is_pull_request() || is_called_for_a_pull_request {
        (suite.pull_request.as_ref().and_then(|rules| rules.fail_on.as_ref()), "failed,missing,partial,regressed")
    } else if trigger.event == events::SCHEDULE {
        (None, broken)
    } else {
        (manual.fail_on_branches.as_ref().filter(|_| !plan.run.on_main).or(manual.fail_on.as_ref()), broken)
    };
    gates.filter(|gates| !gates.0.is_empty()).map_or(usual.into(), |gates| gates.0.join(","))
}

/// A run that is labelled with a version must not have measured another.
fn check_inputs_take_effect(suite: &Suite, plan: &Plan) -> Result<()> {
    let sources = || plan.cells.iter().flat_map(|cell| &cell.settings.image).chain(&suite.image);
    for name in plan.run.inputs.keys().filter(|_| plan.image.mode != ImageMode::Build) {
        let holds = |text: &String| braced_names(text).any(|own| own == name);
        let is_in_build = sources().any(|source| {
            source.build.args.values().chain(source.build.base.iter().flat_map(|base| base.args.values())).any(holds)
        });
        let is_in_image = plan.image.mode == ImageMode::Latest && sources().any(|source| holds(&source.latest));
        if is_in_build && !is_in_image && !plan.cells.iter().any(|cell| cell.settings.texts().any(holds)) {
            bail!(
                "{}: input `{name}` only fills a build argument, and this run builds no image; run it on a branch",
                suite.file
            );
        }
    }
    Ok(())
}

/// Every variant on its own workloads, whatever a manual run would default to.
pub fn whole_plan(suite: &Suite) -> Result<Plan> {
    let mut cells = expand(suite, &every_variant(suite), None)?.cells;
    for cell in &mut cells {
        cell.image = cell.settings.image.as_ref().map(|source| source.latest.clone());
    }
    assemble(suite, Images::default(), RunInfo::default(), cells, &[])
}

/// A plan of these cells and plain jobs, which does not publish.
pub(super) fn assemble(
    suite: &Suite,
    images: Images,
    run: RunInfo,
    mut cells: Vec<CellSpec>,
    plain_jobs: &[&suite::Job],
) -> Result<Plan> {
    inputs::apply_to_cells(suite, &run, &mut cells).with_context(|| suite.file.clone())?;
    let namer = ImageNamer::new(suite, &run);
    let mut prefixes = IndexSet::new();
    for cells in cells.chunk_by_mut(|a, b| a.settings.image == b.settings.image) {
        let Some(source) = cells[0].settings.image.clone() else { continue };
        prefixes.extend(namer.prefix(&source).ok());
        let key = namer.key(&source);
        for cell in cells {
            cell.image_key.clone_from(&key);
        }
    }
    for cell in &mut cells {
        namer.name_own_images(cell).with_context(|| suite.file.clone())?;
    }
    prefixes.extend(suite.image.iter().filter(|_| images.own.is_some()).flat_map(|source| namer.prefix(source)));
    let mut plan = Plan {
        suite: suite.name.clone(),
        suite_file: suite.file.clone(),
        main_branch: suite.main_branch.clone(),
        follows_checkout: false,
        group: None,
        publish: false,
        param_lists: None,
        rerun: None,
        profile: false,
        max_parallel: suite.max_parallel,
        estimate: None,
        jobs: jobs::by_server(&cells).map(jobs::of_cells).collect(),
        cells,
        builds: images.builds,
        branch_image_prefixes: prefixes.into_iter().collect(),
        container: suite.container.clone(),
        workflow_secrets: suite.workflow.secret_variables(),
        policy: suite.policy.clone(),
        issue_routes: suite.issue_routes.clone(),
        names: suite.variants.iter().map(|variant| variant.named.clone()).collect(),
        former_suites: suite.former_names.clone(),
        look: suite.look.clone(),
        logo_base64: suite.logo.as_ref().map(|logo| BASE64_STANDARD.encode(logo)),
        image: images.run,
        run,
    };
    plan.name_common_image();
    let inputs = inputs::input_values(suite, &plan.run);
    for cell in plan.cells.iter_mut().filter(|_| !inputs.is_empty()) {
        Arc::make_mut(&mut cell.settings.recipe).inputs.clone_from(&inputs);
    }
    for job in plain_jobs {
        let job = jobs::plain_job(suite, &plan.run, images.own.as_ref(), job)
            .with_context(|| format!("{}: job `{}`", suite.file, job.id))?;
        plan.jobs.push(job);
    }
    plan.validate().with_context(|| suite.file.clone())?;
    Ok(plan)
}
