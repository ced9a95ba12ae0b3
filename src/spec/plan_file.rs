//! The plan file, version 2. `plan_file_v1` brings an earlier one into this form.

use super::cell::CellSpec;
use super::container::Container;
use super::estimate::Estimate;
use super::image::ImageBuild;
use super::issue_routes::IssueRoutes;
use super::plan::{Job, Plan, RerunKind};
use super::plan_file_v1;
use super::runs_on::RunsOn;
use super::settings::{Recipe, Settings};
use super::workload::{Evaluation, LoadSearch, Random, WorkloadSpec};
use crate::series::axes::Axes;
use crate::series::{Branding, Image, Load, Metrics, Policy, Real, RunInfo, Series, VariantNames, Workload};
use crate::util::outputs::Output;
use crate::util::versioned::{self, Format, Version};
use crate::util::{files, limits, secrets, text};
use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

#[derive(Serialize, Deserialize)]
struct StoredPlan {
    version: Version<2>,
    suite: String,
    suite_file: String,
    main_branch: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    follows_checkout: bool,
    group: Option<String>,
    publish: bool,
    image: Image,
    run: RunInfo,
    param_lists: Option<String>,
    rerun: Option<RerunKind>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    profile: bool,
    max_parallel: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    estimate: Option<Estimate>,
    cells: Vec<StoredCell>,
    jobs: Vec<Job>,
    recipes: Vec<Arc<Recipe>>,
    builds: Vec<ImageBuild>,
    branch_image_prefixes: Vec<String>,
    container: Container,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    workflow_secrets: Vec<String>,
    policy: Policy,
    #[serde(default, skip_serializing_if = "IssueRoutes::is_empty")]
    issue_routes: IssueRoutes,
    names: Vec<VariantNames>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    former_suites: Vec<String>,
    look: Branding,
    logo_base64: Option<String>,
}

impl Format for StoredPlan {
    const WHAT: &str = "a plan from `benchgrid matrix --plan`";
    const VERSION: u64 = 2;
}

/// A cell as the plan file and a cell's record have it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredCell {
    pub id: String,
    /// The variant's display name.
    name: String,
    backend: String,
    /// One of the axes again, since scripts read it here.
    #[serde(default)]
    hardware: Option<String>,

    #[serde(default, skip_serializing_if = "Axes::is_empty")]
    axes: Arc<Axes>,
    model: String,
    variant: String,
    model_path: String,
    workload: Workload,
    isl: Option<u32>,
    osl: Option<u32>,
    concurrency: Option<u32>,
    ratio: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rate: Option<Real>,
    /// With no `concurrency`, the whole search. With one, a sample of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    search: Option<LoadSearch>,
    prompts: Option<u32>,
    warmups: Option<u32>,
    runner: RunsOn,
    #[serde(default)]
    timeout_minutes: f64,
    server_args: String,
    client_args: String,
    tp: u32,
    gpus: Option<u32>,
    #[serde(default)]
    image: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    image_key: Option<String>,
    #[serde(default = "one")]
    repeats: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    prefill_gpus: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    decode_gpus: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    dataset: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    dataset_name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    dataset_env: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    evaluation: Option<Evaluation>,
    /// An index into the plan's recipes.
    recipe: usize,
    /// In a rerun of suspects, the measurement that is in doubt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    first_sample: Option<Metrics>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    last_good_image: Option<String>,
}

fn one() -> u32 {
    1
}

impl StoredCell {
    pub fn new(cell: &CellSpec, recipe: usize) -> Self {
        let CellSpec { id, name, series, axes, workload, settings, image, image_key, first_sample, last_good_image } =
            cell.clone();
        Self {
            id,
            name,
            backend: series.backend,
            hardware: axes.get(crate::series::axes::HARDWARE).cloned(),

            axes,
            model: series.model,
            variant: series.variant,
            model_path: settings.path,
            workload: series.workload,
            isl: workload.random.map(|random| random.isl),
            osl: workload.random.map(|random| random.osl),
            concurrency: series.load.concurrency,
            ratio: workload.random.map(|random| random.ratio),
            rate: series.load.rate,
            search: workload.search,
            prompts: workload.prompts,
            warmups: workload.warmups,
            runner: settings.runner,
            timeout_minutes: settings.timeout_minutes,
            server_args: text::join_words(&settings.server_args),
            client_args: text::join_words(&settings.client_args),
            tp: settings.tp,
            gpus: settings.gpus,
            image,
            image_key,
            repeats: settings.repeats,
            prefill_gpus: settings.prefill_gpus,
            decode_gpus: settings.decode_gpus,
            dataset: workload.dataset,
            dataset_name: workload.dataset_name,
            dataset_env: workload.dataset_env,
            evaluation: workload.evaluation,
            recipe,
            first_sample,
            last_good_image,
        }
    }

    pub fn without_secrets(mut self) -> Self {
        let texts = [&mut self.server_args, &mut self.client_args, &mut self.model_path];
        for text in texts.into_iter().chain(&mut self.dataset) {
            *text = secrets::hide_literals(text);
        }
        self
    }

    /// The run's own image, where it has one, is that of all its cells.
    pub fn into_cell(self, recipe: Arc<Recipe>, run_image: &Image) -> Result<CellSpec> {
        let words = |text: &str| text::split_words(text).map_err(|error| anyhow!("cell `{}`: {error}", self.id));
        let settings = Settings {
            server_args: words(&self.server_args)?,
            client_args: words(&self.client_args)?,
            path: self.model_path,
            runner: self.runner,
            timeout_minutes: self.timeout_minutes,
            tp: self.tp,
            gpus: self.gpus,
            prefill_gpus: self.prefill_gpus,
            decode_gpus: self.decode_gpus,
            repeats: self.repeats.clamp(1, crate::util::limits::REPEATS),
            recipe,
            image: None,
        };
        let is_searched = self.search.is_some() && self.concurrency.is_none();
        let load = Load { concurrency: self.concurrency, rate: self.rate, is_searched };
        let workload = WorkloadSpec {
            random: self.isl.zip(self.osl).map(|(isl, osl)| Random { isl, osl, ratio: self.ratio.unwrap_or(1.0) }),
            search: self.search,
            prompts: self.prompts,
            warmups: self.warmups,
            dataset: self.dataset,
            dataset_name: self.dataset_name,
            dataset_env: self.dataset_env,
            evaluation: self.evaluation,
        };
        let series =
            Series { backend: self.backend, model: self.model, variant: self.variant, workload: self.workload, load };
        let image = run_image.reference.clone().or(self.image);
        Ok(CellSpec {
            id: self.id,
            name: self.name,
            series,
            axes: self.axes,
            workload,
            settings,
            image,
            image_key: self.image_key,
            first_sample: self.first_sample,
            last_good_image: self.last_good_image,
        })
    }
}

pub fn write(plan: &Plan, path: &Path) -> Result<()> {
    Output::Plan.check(path)?;
    files::write_json(path, &to_stored(plan)?)
}

/// For a run on this machine, whose suite and arms may hold a secret. Only its report reads this copy.
pub fn write_without_secrets(plan: &Plan, path: &Path) -> Result<()> {
    Output::Plan.check(path)?;
    let mut json = serde_json::to_value(to_stored(plan)?)?;
    for part in ["cells", "jobs", "recipes", "builds", "container"] {
        if let Some(part) = json.get_mut(part) {
            secrets::hide_literals_in_json(part);
        }
    }
    files::write_json(path, &json)
}

fn to_stored(plan: &Plan) -> Result<StoredPlan> {
    let mut recipes: Vec<Arc<Recipe>> = Vec::new();
    let mut places: HashMap<Vec<u8>, usize> = HashMap::new();
    let mut cells: Vec<StoredCell> = Vec::with_capacity(plan.cells.len());
    for cell in &plan.cells {
        let recipe = &cell.settings.recipe;
        // A variant's cells follow each other, so its recipe is usually the last cell's.
        let place = match cells.last() {
            Some(last) if recipes[last.recipe] == *recipe => last.recipe,
            _ => *places.entry(serde_json::to_vec(recipe)?).or_insert(recipes.len()),
        };
        if place == recipes.len() {
            recipes.push(recipe.clone());
        }
        cells.push(StoredCell::new(cell, place));
    }

    Ok(StoredPlan {
        version: Version,
        cells,
        recipes,
        suite: plan.suite.clone(),
        suite_file: plan.suite_file.clone(),
        main_branch: Some(plan.main_branch.clone()),
        follows_checkout: plan.follows_checkout,
        group: plan.group.clone(),
        publish: plan.publish,
        image: plan.image.clone(),
        run: plan.run.clone(),
        param_lists: plan.param_lists.clone(),
        rerun: plan.rerun,
        profile: plan.profile,
        max_parallel: plan.max_parallel,
        estimate: plan.estimate.clone(),
        jobs: plan.jobs.clone(),
        builds: plan.builds.clone(),
        branch_image_prefixes: plan.branch_image_prefixes.clone(),
        container: plan.container.clone(),
        workflow_secrets: plan.workflow_secrets.clone(),
        policy: plan.policy.clone(),
        issue_routes: plan.issue_routes.clone(),
        names: plan.names.clone(),
        former_suites: plan.former_suites.clone(),
        look: plan.look.clone(),
        logo_base64: plan.logo_base64.clone(),
    })
}

pub fn read(path: &Path) -> Result<Plan> {
    let mut text = files::read_text(path, limits::DATA_BYTES)?;
    if versioned::version_of(&text) == Some(1) {
        text = plan_file_v1::upgrade(&text).with_context(|| format!("{}: not {}", path.display(), StoredPlan::WHAT))?;
    }
    versioned::parse::<StoredPlan>(path, &text)?.into_plan().with_context(|| path.display().to_string())
}

impl StoredPlan {
    fn into_plan(self) -> Result<Plan> {
        let mut cells = Vec::with_capacity(self.cells.len());
        for cell in self.cells {
            let recipe = self.recipes.get(cell.recipe).cloned().with_context(|| {
                format!("cell `{}` uses recipe {}, which the plan does not have", cell.id, cell.recipe)
            })?;
            cells.push(cell.into_cell(recipe, &self.image)?);
        }

        let plan = Plan {
            cells,
            suite: self.suite,
            suite_file: self.suite_file,
            main_branch: self.main_branch.unwrap_or("main".into()),
            follows_checkout: self.follows_checkout,
            group: self.group,
            publish: self.publish,
            image: self.image,
            run: self.run,
            param_lists: self.param_lists,
            rerun: self.rerun,
            profile: self.profile,
            max_parallel: self.max_parallel,
            estimate: self.estimate,
            jobs: self.jobs,
            builds: self.builds,
            branch_image_prefixes: self.branch_image_prefixes,
            container: self.container,
            workflow_secrets: self.workflow_secrets,
            policy: self.policy,
            issue_routes: self.issue_routes,
            names: self.names,
            former_suites: self.former_suites,
            look: self.look,
            logo_base64: self.logo_base64,
        };
        plan.validate()?;
        Ok(plan)
    }
}
