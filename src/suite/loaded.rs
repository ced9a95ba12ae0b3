//! A suite once its defaults are applied and everything in it has been checked.

use super::Schedule;
use super::origins::{Level, Origins};
use super::sections::{Confirm, Manual, OwnInput, Publishing, PullRequests, Pushes};
use super::settings::Limits;
use super::settings::workloads::{ParamSet, Shape, ShapeDefaults};
use super::workflow::Workflow;
use super::yaml::Source;
use crate::series::axes::{BACKEND, HARDWARE};
use crate::series::selector::{Catalog, CellName, Selectable, Selection, SelectorError};
use crate::series::{Branding, KnownIssue, Policy, Thresholds, VariantNames};
use crate::spec::{Container, Env, ImageSource, IssueRoute, IssueRoutes, RunsOn, Settings, Template, events};
use crate::util::text::flexible::Labels;
use indexmap::{IndexMap, IndexSet};
use std::sync::Arc;

/// A suite that has been read and checked.
#[derive(Debug)]
pub struct Suite {
    pub name: String,
    pub former_names: Vec<String>,
    pub file: String,
    pub main_branch: String,
    pub max_parallel: Option<u32>,
    pub local_only: bool,
    pub variants: Vec<Variant>,
    pub jobs: Vec<Job>,
    pub inputs: IndexMap<String, OwnInput>,
    pub manual: Manual,
    pub schedule: Option<Schedule>,
    pub pull_request: Option<PullRequests>,
    pub push: Option<Pushes>,
    /// That of the suite's own level, which its plain jobs get.
    pub image: Option<Arc<ImageSource>>,
    pub image_input: String,
    pub takes_image_on_branches: bool,
    pub container: Container,
    pub publish: Publishing,
    pub look: Branding,
    pub logo: Option<Vec<u8>>,
    pub workflow: Workflow,
    pub rerun_budget: u32,
    pub confirm: Confirm,
    pub profile_budget: u32,
    pub policy: Policy,
    pub issue_routes: IssueRoutes,
    pub(super) sources: Vec<Source>,
}

/// One way to serve one model.
#[derive(Debug)]
pub struct Variant {
    pub named: VariantNames,
    /// The model's display name, without the variant's label.
    pub model_name: String,
    /// `file:line`, for messages.
    pub place: String,

    /// Patterns of the files that it depends on.
    pub paths: Vec<String>,
    pub(super) levels: Vec<Level>,
    /// Its axes that change none of its settings.
    pub idle_axes: Vec<String>,
    pub settings: Settings,
    pub shapes: Vec<Shape>,
    pub defaults: ShapeDefaults,
    pub limits: Limits,
    pub thresholds: Thresholds,
    pub known_issue: Option<KnownIssue>,
    pub issue_route: IssueRoute,
}

fn bytes_of(words: &[String]) -> usize {
    words.iter().map(|word| word.len() + 32).sum()
}

impl Variant {
    fn cell_names(&self, given: Option<&[ParamSet]>) -> Vec<CellName> {
        let name = |shape: &Shape, needs_exact_id: bool| {
            let id = self.named.series(shape.workload.clone(), shape.load).cell_id(shape.id_has_load);
            self.limits.refuses(shape).is_none().then(|| CellName { variant_id: self.named.id(), id, needs_exact_id })
        };
        let mut names: Vec<CellName> = self.shapes.iter().filter_map(|shape| name(shape, given.is_some())).collect();
        if self.shapes.iter().any(|shape| shape.workload.lengths().is_some()) {
            names.extend(given.into_iter().flatten().filter_map(|set| name(&set.shape(self.defaults), false)));
        }
        names
    }

    /// What each cell costs in memory, since it carries its own copy of these settings.
    pub fn bytes_per_cell(&self) -> usize {
        let names = self.settings.path.len() + self.named.name.len() + self.named.backend.len();
        bytes_of(&self.settings.server_args)
            + bytes_of(&self.settings.client_args)
            + bytes_of(&self.settings.runner.labels)
            + names
            + if self.settings.recipe.texts().any(|text| text.contains('{')) { self.recipe_bytes() } else { 0 }
    }

    fn recipe_bytes(&self) -> usize {
        serde_json::to_vec(&self.settings.recipe).map_or(0, |json| json.len() * 4)
    }

    pub fn approximate_bytes(&self) -> usize {
        let shape = |shape: &Shape| bytes_of(&shape.client_args) + shape.spec.dataset.as_ref().map_or(0, String::len);
        let own = |shape: &Shape| {
            shape
                .settings
                .as_ref()
                .map_or(0, |own| bytes_of(&own.server_args) + bytes_of(&own.client_args) + self.recipe_bytes())
        };
        let image =
            self.settings.image.as_ref().and_then(|image| serde_json::to_vec(image).ok()).map_or(0, |json| json.len());
        let cells = self.shapes.iter().map(own).sum::<usize>()
            + self.bytes_per_cell() * (self.shapes.len() + 1)
            + self.shapes.iter().map(shape).sum::<usize>();
        self.recipe_bytes()
            + bytes_of(&self.named.tags)
            + bytes_of(&self.paths)
            + 100 * self.levels.len()
            + image
            + bytes_of(&self.named.former)
            + cells
    }
}

/// A job with no workload.
#[derive(Debug)]
pub struct Job {
    pub id: String,
    pub name: String,
    pub checkbox: Option<String>,
    pub tags: Vec<String>,
    pub runner: RunsOn,
    pub timeout_minutes: f64,
    /// The jobs that it waits for, and those that they do.
    pub needs: Vec<String>,
    pub commands: Vec<Template>,
    pub on_main: Vec<Template>,
    pub env: Env,
}

impl Suite {
    /// The image of each variant that has one, and the suite's own.
    pub fn images(&self) -> impl Iterator<Item = &Arc<ImageSource>> {
        let own = self.image.iter().filter(|_| !self.jobs.is_empty());
        self.variants.iter().flat_map(|variant| &variant.settings.image).chain(own)
    }

    /// Whether a run of another branch than main has an image to build.
    pub fn builds_on_branches(&self) -> bool {
        let builds = |settings: &Settings| settings.image.is_some() && !settings.recipe.container.is_off();
        let builds_for_jobs = !self.jobs.is_empty() && self.image.is_some() && !self.container.is_off();
        builds_for_jobs || self.variants.iter().any(|variant| builds(&variant.settings))
    }

    /// Whether another workflow can call the suite's.
    pub fn is_callable(&self) -> bool {
        self.workflow.on.contains_key(events::CALL)
    }

    /// Whether its runs on the main branch go to a site.
    pub fn publishes(&self) -> bool {
        self.publish.enabled && !self.variants.is_empty()
    }

    pub fn has_several_images(&self) -> bool {
        let first = self.images().next();
        self.images().any(|image| Some(image) != first)
    }

    /// The values that the variants have on an axis.
    pub fn values_of(&self, axis: &str) -> IndexSet<&String> {
        self.variants.iter().filter_map(|variant| variant.named.axes.get(axis)).collect()
    }

    /// The axes that have an input of their own.
    pub fn narrowing_axes(&self) -> Vec<&'static str> {
        [HARDWARE, BACKEND].into_iter().filter(|axis| !self.values_of(axis).is_empty()).collect()
    }

    /// The variables that any container is given by name.
    pub fn secrets(&self) -> IndexSet<&String> {
        let added = self.variants.iter().map(|variant| &variant.settings.recipe.container);
        [&self.container].into_iter().chain(added).flat_map(|container| &container.secrets).collect()
    }

    pub fn origins(&self, variant: &Variant, shape: &Shape) -> Origins<'_> {
        Origins::new(&self.sources, &variant.levels, shape.listed_at)
    }

    /// The plain jobs that wait, or are waited for.
    pub fn ordered_jobs(&self) -> IndexSet<&String> {
        let waiting = self.jobs.iter().filter(|job| !job.needs.is_empty());
        waiting.flat_map(|job| job.needs.iter().chain([&job.id])).collect()
    }

    /// Whether `param_lists` can stand in for the workloads.
    pub fn takes_param_lists(&self) -> bool {
        self.variants.iter().flat_map(|variant| &variant.shapes).any(|shape| shape.workload.lengths().is_some())
    }

    /// All that a selector can name. `given` are the shapes that `param_lists` puts in the place of the workloads.
    pub fn catalog<'a>(&'a self, given: Option<&'a [ParamSet]>) -> Catalog<'a> {
        let groups_of = |id: &str| {
            let groups = self.schedule.iter().flat_map(|schedule| &schedule.groups);
            groups.filter_map(|group| Some((group.name.as_deref()?, group.members.cells_of(id)?.clone()))).collect()
        };
        let mut items: Vec<Selectable> = self.variants.iter().map(|variant| Selectable::of(&variant.named)).collect();
        for Job { id, name, tags, .. } in &self.jobs {
            items.push(Selectable { id: id.clone(), display_names: vec![name], tags, ..Default::default() });
        }
        for item in &mut items {
            item.groups = groups_of(&item.id);
        }
        Catalog::new(items, move || self.variants.iter().flat_map(|variant| variant.cell_names(given)).collect())
    }

    /// What a selector among the suite's own keys names.
    pub fn select(&self, selector: &Labels) -> Result<Selection, SelectorError> {
        self.catalog(None).select(&selector.0.join(","), Selection::default())
    }
}
