//! Turns a suite and a trigger into a plan.

use super::inputs::{self, Inputs};
use super::{Cell, Job, Plan, RerunKind, Trigger, selection};
use crate::series::image::Reference;
use crate::series::{Image, ImageMode, Metrics, RunInfo, Series};
use crate::suite::{self, ParamSet, Shape, Suite, Values, Variant};
use crate::text::format::{list, short_commit};
use crate::{files, limits, text};
use anyhow::{Context, Result, anyhow, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexMap;
use std::collections::BTreeSet;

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
    let run = RunInfo { on_main: trigger.is_on(&suite.main_branch), ..trigger.run.clone() };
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
    let mut plan = empty_plan(suite, choose_image(suite, &inputs, &run, &mut notices)?, run);
    plan.group = selection.group;
    plan.publish = plan.run.on_main && suite.publish.enabled && !inputs.publish_is_off;
    plan.param_lists = param_lists;
    let dropped = fill(&mut plan, suite, &selection.ids)?;
    if plan.param_lists.is_some() {
        notices.extend(dropped.iter().map(|line| format!("dropped from param_lists: {line}")));
    }
    Ok(Decision { plan, reason: selection.reason, notices, dropped })
}

/// Every variant on its own workloads, whatever a manual run would default to.
pub fn whole_plan(suite: &Suite) -> Result<Plan> {
    let mut plan = empty_plan(suite, Image::default(), RunInfo::default());
    fill(&mut plan, suite, &every_variant(suite))?;
    Ok(plan)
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

pub fn decide_rerun(suite: &Suite, rerun: Rerun) -> Result<Decision> {
    if rerun.suite != suite.name {
        bail!("the report is of the suite `{}`, but {} is `{}`", rerun.suite, suite.file, suite.name);
    }
    let mut plan = empty_plan(suite, rerun.image, rerun.run);
    (plan.group, plan.publish, plan.param_lists) = (rerun.group, rerun.publish, rerun.param_lists);
    (plan.rerun, plan.build) = (Some(rerun.kind), None);
    fill(&mut plan, suite, &every_variant(suite))?;
    plan.retain_cells(|cell| rerun.cells.contains_key(&cell.id));
    let planned = plan.cells_by_id();
    if let Some(id) = rerun.cells.keys().find(|id| !planned.contains_key(id.as_str())) {
        bail!("{} no longer yields the cell `{id}`; rerun with the suite as it was for the first run", suite.file);
    }
    let reason = match rerun.kind {
        RerunKind::Suspects => {
            plan.cells.iter_mut().for_each(|cell| cell.first_sample = rerun.cells.get(&cell.id).cloned());
            "a rerun of the worst suspects"
        }
        RerunKind::Failed => {
            plan.run.attempt = plan.run.attempt.saturating_add(1);
            "a rerun of the missing, partial and failed cells"
        }
    };
    Ok(Decision { plan, reason: reason.into(), notices: Vec::new(), dropped: Vec::new() })
}

fn branch_image_prefix(suite: &Suite) -> Option<String> {
    let rules = suite.image.as_ref()?;
    let repository =
        rules.build.repository.as_deref().or(Reference::parse(&rules.latest).ok().map(|latest| latest.repository))?;
    Some(format!("{repository}:{}-benchmark-", suite.name.chars().take(40).collect::<String>()))
}

fn choose_image(suite: &Suite, inputs: &Inputs, run: &RunInfo, notices: &mut Vec<String>) -> Result<Image> {
    let rules = suite.image.as_ref();
    let image = |mode, reference| Image { mode, reference, versions: Default::default() };
    match &inputs.image {
        Some(given) if run.on_main || rules.is_some_and(|rules| rules.allow_on_branches) => {
            Reference::parse(given).map_err(|error| anyhow!("input `{}`: {error}", suite.image_input()))?;
            return Ok(image(ImageMode::Specified, Some(given.clone())));
        }
        Some(given) => notices.push(format!(
            "{} ({given}) was ignored: only {} takes a given image",
            suite.image_input(),
            suite.main_branch
        )),
        None if run.on_main => return Ok(image(ImageMode::Latest, rules.map(|rules| rules.latest.clone()))),
        None => {}
    }
    let commit = run.commit.as_deref().map_or("local".into(), |commit| files::safe_name(&short_commit(commit)));
    let tag = |prefix| format!("{prefix}{}-{}-{commit}", files::safe_name(&run.id), run.attempt);
    let is_version =
        |name: &str| ["VERSION", "REF", "COMMIT"].iter().any(|ending| name.to_uppercase().ends_with(ending));
    let versions =
        rules.iter().flat_map(|rules| rules.build.args.clone()).filter(|(name, _)| is_version(name)).collect();
    Ok(Image { versions, ..image(ImageMode::Build, branch_image_prefix(suite).map(tag)) })
}

fn empty_plan(suite: &Suite, image: Image, run: RunInfo) -> Plan {
    Plan {
        version: Default::default(),
        suite: suite.name.clone(),
        suite_file: suite.file.clone(),
        group: None,
        publish: false,
        param_lists: None,
        rerun: None,
        max_parallel: suite.max_parallel,
        cells: Vec::new(),
        jobs: Vec::new(),
        recipes: Vec::new(),
        build: suite.image.as_ref().filter(|_| image.mode == ImageMode::Build).map(|rules| rules.build.clone()),
        branch_image_prefix: branch_image_prefix(suite),
        container: suite.container.clone(),
        policy: suite.policy.clone(),
        names: suite.variants.iter().map(|variant| variant.named.clone()).collect(),
        look: suite.look.clone(),
        logo_base64: suite.logo.as_ref().map(|logo| BASE64_STANDARD.encode(logo)),
        image,
        run,
    }
}

fn param_sets(suite: &Suite, text: &str) -> Result<Vec<ParamSet>> {
    let sets = suite::parse_param_lists(text).map_err(|error| anyhow!(error))?;
    if sets.is_empty() {
        bail!("`{text}` holds no set; expected isl,osl,concurrency,ratio");
    }
    if !suite.takes_param_lists() {
        bail!("the suite has no workload with lengths for it to replace");
    }
    if let Some(allowed) = suite.manual.allowed_concurrency.as_ref().map(|list| &list.0)
        && let Some(set) = sets.iter().find(|set| allowed.iter().all(|number| number.0 != set.concurrency))
    {
        bail!(
            "concurrency {} is not allowed; expected one of {}",
            set.concurrency,
            list(allowed.iter().map(|number| number.0.to_string()), 30)
        );
    }
    Ok(sets)
}

/// Adds the selected cells and jobs, and says what limits dropped.
fn fill(plan: &mut Plan, suite: &Suite, ids: &BTreeSet<String>) -> Result<Vec<String>> {
    let sets = plan.param_lists.as_deref().map(|text| param_sets(suite, text)).transpose();
    let sets = sets.with_context(|| format!("{}: input `param_lists`", suite.file))?;
    let mut dropped = Vec::new();
    let mut bytes = 0;
    for variant in suite.variants.iter().filter(|variant| ids.contains(&variant.named.id())) {
        if let Some(sets) = &sets {
            bytes += variant.bytes_per_cell().saturating_mul(sets.len());
            if plan.cells.len() + sets.len() > limits::PLAN_CELLS || bytes > limits::EXPANDED_BYTES {
                bail!(
                    "param_lists passes the limit of {} cells or {} MiB in a plan",
                    limits::PLAN_CELLS,
                    limits::EXPANDED_BYTES >> 20
                );
            }
        }
        let given: Option<Vec<Shape>> =
            sets.as_ref().map(|sets| sets.iter().map(|set| set.shape(variant.defaults)).collect());
        let mut refused: IndexMap<String, Vec<String>> = IndexMap::new();
        let mut shapes = Vec::new();
        for shape in given.as_ref().unwrap_or(&variant.shapes) {
            let has_lengths = || variant.shapes.iter().any(|own| own.workload.lengths().is_some());
            let misfit = (given.is_some() && !has_lengths()).then(|| "it has no workload with lengths".to_string());
            match misfit.or_else(|| variant.limits.refuses(shape)) {
                Some(why) => {
                    refused.entry(why).or_default().push(format!("{} {}", shape.workload.label(), shape.load.label()))
                }
                None => shapes.push(shape),
            }
        }
        dropped.extend(
            refused.into_iter().map(|(why, shapes)| format!("{}: {} ({why})", variant.named.id(), list(shapes, 8))),
        );
        add_variant(plan, variant, &shapes);
    }
    for job in suite.jobs.iter().filter(|job| ids.contains(&job.id)) {
        let job = plain_job(plan, job).with_context(|| format!("{}: job `{}`", suite.file, job.id))?;
        plan.jobs.push(job);
    }
    plan.validate().with_context(|| suite.file.clone())?;
    Ok(dropped)
}

fn add_variant(plan: &mut Plan, variant: &Variant, shapes: &[&Shape]) {
    if shapes.is_empty() {
        return;
    }
    let recipe = plan.recipes.iter().position(|known| *known == variant.recipe).unwrap_or_else(|| {
        plan.recipes.push(variant.recipe.clone());
        plan.recipes.len() - 1
    });
    let server_args = text::join_words(&variant.server_args);
    let cells: Vec<Cell> = shapes.iter().map(|shape| cell(variant, shape, &server_args, recipe)).collect();
    let job = |id: String, name: String, cells: &[Cell]| Job {
        id,
        name,
        runner: variant.runner.clone(),
        timeout_minutes: variant.timeout_minutes,
        cells: cells.iter().map(|cell| cell.id.clone()).collect(),
        commands: Vec::new(),
        env: Default::default(),
    };
    if variant.recipe.server.shared && cells.len() > 1 {
        plan.jobs.push(job(variant.named.id(), variant.named.name.clone(), &cells));
    } else {
        plan.jobs.extend(cells.iter().map(|cell| job(cell.id.clone(), cell.title(), std::slice::from_ref(cell))));
    }
    plan.cells.extend(cells);
}

fn cell(variant: &Variant, shape: &Shape, server_args: &str, recipe: usize) -> Cell {
    let named = variant.named.clone();
    let series = Series {
        backend: named.backend,
        model: named.model,
        variant: named.variant,
        workload: shape.workload.clone(),
        load: shape.load,
    };
    Cell {
        id: series.cell_id(shape.id_has_load),
        name: named.name,
        backend: series.backend,
        model: series.model,
        variant: series.variant,
        model_path: variant.path.clone(),
        workload: series.workload,
        isl: shape.random.map(|(isl, ..)| isl),
        osl: shape.random.map(|(_, osl, _)| osl),
        concurrency: shape.load.concurrency,
        ratio: shape.random.map(|(.., ratio)| ratio),
        rate: shape.load.rate,
        prompts: shape.prompts,
        warmups: shape.warmups,
        runner: variant.runner.clone(),
        server_args: server_args.to_string(),
        client_args: text::join_words(variant.client_args.iter().chain(&shape.client_args)),
        tp: variant.tp,
        gpus: variant.gpus,
        decode_gpus: variant.decode_gpus,
        dataset: shape.dataset.clone(),
        dataset_name: shape.dataset_name.clone(),
        dataset_env: shape.dataset_env.clone(),
        evaluation: shape.evaluation.clone(),
        recipe,
        first_sample: None,
    }
}

fn plain_job(plan: &Plan, job: &suite::Job) -> Result<Job> {
    let run = &plan.run;
    let commit = run.commit.clone().unwrap_or("local".into());
    let mut values = Values::from([
        ("job_id", job.id.clone()),
        ("run_id", run.id.clone()),
        ("attempt", run.attempt.to_string()),
        ("short_commit", short_commit(&commit)),
        ("commit", commit),
        ("date", run.time.format("%Y%m%d").to_string()),
    ]);
    values.extend(plan.image.reference.clone().map(|image| ("image", image)));
    let templates = job.commands.iter().chain(job.on_main.iter().filter(|_| run.on_main));
    Ok(Job {
        id: job.id.clone(),
        name: job.name.clone(),
        runner: job.runner.clone(),
        timeout_minutes: job.timeout_minutes,
        cells: Vec::new(),
        commands: templates
            .map(|template| template.render(&values, &[]))
            .collect::<Result<_, _>>()
            .map_err(|error| anyhow!(error))?,
        env: job.env.clone(),
    })
}
