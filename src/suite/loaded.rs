//! A suite once its defaults are applied and everything in it has been checked.

use super::Schedule;
use super::origins::{Level, Origins};
use super::sections::{Confirm, Manual, OwnInput, Publishing, PullRequests, Pushes};
use super::settings::Limits;
use super::settings::workloads::{Shape, ShapeDefaults};
use super::workflow::Workflow;
use super::yaml::Source;
use crate::series::{Look, Named, Policy, Thresholds};
use crate::spec::{Container, Env, ImageSource, RunsOn, Settings, Template};
use crate::util::text;
use indexmap::{IndexMap, IndexSet};
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use wildmatch::WildMatch;

#[derive(Debug)]
pub struct Suite {
    pub name: String,
    pub file: String,
    pub main_branch: String,
    pub max_parallel: Option<u32>,
    pub local_only: bool,
    pub variants: Vec<Variant>,
    pub jobs: Vec<Job>,
    /// The families that models use, in the order of first use.
    pub families: Vec<String>,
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
    pub look: Look,
    pub logo: Option<Vec<u8>>,
    pub workflow: Workflow,
    pub rerun_budget: u32,
    pub confirm: Confirm,
    pub profile_budget: u32,
    pub policy: Policy,
    pub(super) sources: Vec<Source>,
}

/// One way to serve one model.
#[derive(Debug)]
pub struct Variant {
    pub named: Named,
    /// The model's display name, without the variant's label.
    pub model_name: String,
    /// `file:line`, for messages.
    pub place: String,
    /// Its tags, its families' names and its axes.
    pub tags: Vec<String>,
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
}

fn bytes_of(words: &[String]) -> usize {
    words.iter().map(|word| word.len() + 32).sum()
}

impl Variant {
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
            + bytes_of(&self.tags)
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

/// A variant or a plain job, as a selection sees it.
struct Selectable<'a> {
    id: String,
    /// The id less its axes.
    stem: String,
    model: &'a str,
    tags: &'a [String],
}

/// The names in a selection.
pub fn terms(selection: &str) -> Vec<String> {
    text::narrow(selection)
        .split([',', ';', '\n'])
        .map(str::trim)
        .filter(|term| !term.is_empty())
        .map(String::from)
        .collect()
}

impl Suite {
    /// The image of each variant that has one, and the suite's own.
    pub fn images(&self) -> impl Iterator<Item = &Arc<ImageSource>> {
        let own = self.image.iter().filter(|_| !self.jobs.is_empty());
        self.variants.iter().flat_map(|variant| &variant.settings.image).chain(own)
    }

    pub fn has_several_images(&self) -> bool {
        let first = self.images().next();
        self.images().any(|image| Some(image) != first)
    }

    /// The values that the variants have on an axis.
    pub fn values_of(&self, axis: &str) -> IndexSet<&String> {
        self.variants.iter().filter_map(|variant| variant.named.axes.get(axis)).collect()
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

    fn selectable(&self) -> impl Iterator<Item = Selectable<'_>> {
        let variants = self.variants.iter().map(|Variant { named, tags, .. }| Selectable {
            id: named.id(),
            stem: named.stem(),
            model: &named.model,
            tags,
        });
        let jobs = self.jobs.iter().map(|Job { id, tags, .. }| Selectable {
            id: id.clone(),
            stem: id.clone(),
            model: id,
            tags,
        });
        variants.chain(jobs)
    }

    pub fn tagged(&self, tag: &str) -> BTreeSet<String> {
        let has_tag = |tags: &[String]| tags.iter().any(|own| own.eq_ignore_ascii_case(tag));
        let variants = self.variants.iter().filter(|variant| has_tag(&variant.tags)).map(|variant| variant.named.id());
        variants.chain(self.jobs.iter().filter(|job| has_tag(&job.tags)).map(|job| job.id.clone())).collect()
    }

    /// `tagged` for every tag at once, in lower case.
    pub fn by_tag(&self) -> HashMap<String, BTreeSet<String>> {
        let mut by_tag: HashMap<_, BTreeSet<_>> = HashMap::new();
        for Selectable { id, tags, .. } in self.selectable() {
            for tag in tags {
                by_tag.entry(tag.to_ascii_lowercase()).or_default().insert(id.clone());
            }
        }
        by_tag
    }

    /// The ids of the variants and plain jobs that a comma-separated selection names.
    pub fn select(&self, selection: &str) -> Result<BTreeSet<String>, String> {
        let mut selected = BTreeSet::new();
        for term in terms(selection) {
            selected.extend(self.select_term(&term).or_else(|error| self.select_common(&term, error))?);
        }
        Ok(selected)
    }

    /// For `r1+h200+tp=8`: what all of its parts name. `error` is that of the term as one name.
    fn select_common(&self, term: &str, error: String) -> Result<BTreeSet<String>, String> {
        let Some((first, others)) = term.split_once('+') else { return Err(error) };
        let mut common = self.select_term(first.trim())?;
        for part in others.split('+') {
            common = &common & &self.select_term(part.trim())?;
        }
        if common.is_empty() {
            Err(format!("nothing is all of `{}`", text::format::clip(term, 200)))
        } else {
            Ok(common)
        }
    }

    /// An id wins over a group, and a group over a tag, so that a name never runs more than it says.
    fn select_term(&self, term: &str) -> Result<BTreeSet<String>, String> {
        let pattern = WildMatch::new_case_insensitive(if term.eq_ignore_ascii_case("all") { "*" } else { term });
        let by_id = self
            .selectable()
            .filter(|item| [&item.id, &item.stem, item.model].iter().any(|name| pattern.matches(name)));
        let groups = || self.schedule.iter().flat_map(|schedule| &schedule.groups);
        let group = || groups().find(|group| group.name.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(term)));
        let found = Some(by_id.map(|item| item.id).collect::<BTreeSet<_>>())
            .filter(|ids| !ids.is_empty())
            .or_else(|| group().map(|group| group.members.clone()))
            .unwrap_or_else(|| self.tagged(term));
        if !found.is_empty() {
            return Ok(found);
        }
        let mut known = IndexSet::new();
        for Selectable { id, model, tags, .. } in self.selectable() {
            known.extend([model.to_string(), id].into_iter().chain(tags.iter().cloned()));
        }
        known.extend(groups().filter_map(|group| group.name.clone()));
        Err(format!(
            "`{}` matches no model, tag or group; {}",
            text::format::clip(term, 200),
            text::suggest(term, known)
        ))
    }
}
