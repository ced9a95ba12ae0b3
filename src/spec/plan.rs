//! The plan. It holds all that later commands need, so that they never read the suite again.

use super::cell::CellSpec;
use super::container::Container;
use super::estimate::Estimate;
use super::image::ImageBuild;
use super::issue_routes::IssueRoutes;
use super::process::Env;
use super::runs_on::RunsOn;
use crate::series::{Branding, Image, Origin, Policy, Run, RunInfo, VariantNames};
use crate::util::{files, text};
use anyhow::{Result, bail};
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, HashSet};

/// All that one run will do.
#[derive(Clone, Debug)]
pub struct Plan {
    pub suite: String,
    pub suite_file: String,
    pub main_branch: String,
    /// Whether the folder's branch decided if this is a run of the main one.
    pub follows_checkout: bool,
    pub group: Option<String>,
    pub publish: bool,
    pub image: Image,
    pub run: RunInfo,
    /// The sets that replaced the workloads, if any did.
    pub param_lists: Option<String>,
    pub rerun: Option<RerunKind>,
    /// Whether each cell gets one more sample, with the profiler on.
    pub profile: bool,
    pub max_parallel: Option<u32>,
    /// Present where the history was at hand.
    pub estimate: Option<Estimate>,
    pub cells: Vec<CellSpec>,
    pub jobs: Vec<Job>,
    /// The images that this run builds.
    pub builds: Vec<ImageBuild>,
    /// What the branch builds of each of its images are called, up to the run id.
    pub branch_image_prefixes: Vec<String>,
    pub container: Container,
    /// The variables that the workflow fills from its secrets.
    pub workflow_secrets: Vec<String>,
    pub policy: Policy,
    pub issue_routes: IssueRoutes,
    pub names: Vec<VariantNames>,
    /// What the suite was called before.
    pub former_suites: Vec<String>,
    pub look: Branding,
    pub logo_base64: Option<String>,
}

/// Which cells of a reported run are planned again.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum RerunKind {
    /// The worst suspects, as extra samples that confirm or clear them
    Suspects,
    /// The missing, partial and failed cells, as a later attempt
    Failed,
    /// The worst new regressions, each for one unmeasured sample with the profiler on
    Profiles,
}

/// What one runner does: some cells that share their servers, or a plain job's commands.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    pub id: String,
    pub name: String,
    pub runner: RunsOn,
    pub timeout_minutes: f64,
    /// The plain jobs that must succeed first, if they are in the plan.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<String>,
    /// Whether it ends with `on_main` commands, which a late re-run must not repeat over a newer run's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_main_commands: bool,
    /// The ids of its cells. A plain job has none.
    pub cells: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<Vec<String>>,
    #[serde(default, skip_serializing_if = "Env::is_empty")]
    pub env: Env,
}

impl Job {
    /// GitHub's API cuts a name at 100 characters, with those of the calling jobs in front. This one leaves them room.
    pub fn short_name(&self) -> String {
        const MOST: usize = 64;
        const KEPT: usize = 26;
        let characters: Vec<char> = self.name.chars().collect();
        if characters.len() <= MOST {
            return self.name.clone();
        }
        let start = String::from_iter(&characters[..KEPT]);
        let end = String::from_iter(&characters[characters.len() - KEPT..]);
        format!("{start}…{end} #{}", &files::digest(self.id.as_bytes())[..6])
    }
}

impl Plan {
    /// Ids become file names, and a plan may have been edited.
    pub fn validate(&self) -> Result<()> {
        let is_safe = |id: &str| {
            id.starts_with(|c: char| c.is_ascii_alphanumeric())
                && id.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        let ids = self.cells.iter().map(|cell| &cell.id).chain(self.jobs.iter().map(|job| &job.id));
        if let Some(id) = ids.chain([&self.suite]).chain(&self.look.logo).find(|id| !is_safe(id)) {
            bail!("found the id `{id}`; expected letters, digits, `.`, `_` and `-`");
        }
        if self.cells.len() > crate::util::limits::PLAN_CELLS {
            bail!("has {} cells; the limit is {}", self.cells.len(), crate::util::limits::PLAN_CELLS);
        }
        let mut cells = HashSet::new();
        for cell in &self.cells {
            if !cells.insert(cell.id.as_str()) {
                bail!("duplicate id: two cells are called `{}`; rename a model, variant or workload", cell.id);
            }
        }
        let mut jobs = HashSet::new();
        for job in &self.jobs {
            if !jobs.insert(&job.id) {
                bail!("duplicate id: two jobs are called `{}`; rename one", job.id);
            }
            if let Some(id) = job.cells.iter().find(|id| !cells.contains(id.as_str())) {
                bail!("job `{}` holds the cell `{id}`, which the plan does not have", job.id);
            }
        }
        Ok(())
    }

    pub fn job(&self, id: &str) -> Result<&Job> {
        match self.jobs.iter().find(|job| job.id == id) {
            Some(job) => Ok(job),
            None => bail!("the plan has no job `{id}`; {}", text::suggest(id, self.jobs.iter().map(|job| &job.id))),
        }
    }

    /// Of one GPU for an hour, by variant id.
    pub fn prices(&self) -> HashMap<String, f64> {
        self.names.iter().filter_map(|named| Some((named.id(), named.price?))).collect()
    }

    pub fn cells_by_id(&self) -> HashMap<&str, &CellSpec> {
        self.cells.iter().map(|cell| (cell.id.as_str(), cell)).collect()
    }

    /// Gives the run the image that all of its cells share, or none.
    pub fn name_common_image(&mut self) {
        if let Some(first) = self.cells.first() {
            self.image.reference =
                first.image.clone().filter(|_| self.cells.iter().all(|cell| cell.image == first.image));
        }
    }

    /// Each image of the run, once.
    pub fn images(&self) -> IndexSet<&String> {
        self.image.reference.iter().chain(self.cells.iter().flat_map(|cell| &cell.image)).collect()
    }

    pub fn builds_image(&self, image: &str) -> bool {
        self.builds.iter().any(|built| built.image == image)
    }

    /// The suite's container, and each that a cell makes of it.
    pub fn containers(&self) -> Vec<Container> {
        let mut all = vec![self.container.clone()];
        for cell in &self.cells {
            if !all.contains(&cell.settings.recipe.container) {
                all.push(cell.settings.recipe.container.clone());
            }
        }
        all
    }

    /// The variables that the suite asks for as secrets.
    pub fn secrets(&self) -> Vec<String> {
        let names: IndexSet<String> = self.containers().into_iter().flat_map(|container| container.secrets).collect();
        names.into_iter().collect()
    }

    /// For a run with no container. Results then name an image only where the commands do.
    pub fn drop_unnamed_images(&mut self) {
        self.cells.iter_mut().for_each(CellSpec::drop_unnamed_images);
        if self.cells.iter().all(|cell| cell.image.is_none()) {
            self.image.reference = None;
        }
    }

    /// This plan's run, with no results yet.
    pub fn empty_run(&self) -> Run {
        Run {
            suite: self.suite.clone(),
            info: self.run.clone(),
            origin: Origin::Planned,
            group: self.group.clone(),
            publish: self.publish,
            image: self.image.clone(),
            policy: self.policy.clone(),
            look: self.look.clone(),
            names: self.names.clone(),
            former_suites: self.former_suites.clone(),
            ..Default::default()
        }
    }
}
