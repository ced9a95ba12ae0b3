//! The way in to planning. Whatever comes after `plan` asks a planner, and never reads a suite itself.

use super::build::{Decision, decide, whole_plan};
use super::expand::expand;
use super::explain::{self, Row};
use super::lint::{self, Review};
use super::matrix::{self, Options};
use super::rerun::{Rerun, decide_rerun};
use super::{ImageNamer, PastRuns, Trigger, cautions, preview, stored_cell};
use crate::series::{CellResult, Run, RunInfo, VariantNames, fold};
use crate::spec::{CellSpec, ImageBuild, Plan, RerunKind};
use crate::suite::{self, Suite, inputs};
use anyhow::Result;
use chrono::{DateTime, Utc};
use indexmap::IndexSet;
use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

/// A loaded suite, and the questions that planning can answer about it.
pub struct Planner {
    suite: Suite,
    /// The suite as other commits have it. None where a commit has no valid one.
    at_commits: RefCell<HashMap<String, Option<Rc<Suite>>>>,
}

impl Planner {
    pub fn load(path: &Path) -> Result<Self> {
        Ok(Self { suite: suite::load(path)?, at_commits: RefCell::default() })
    }

    /// The suite as a commit has it. None if it has no such file.
    pub fn load_at(path: &Path, commit: &str) -> Result<Option<Self>> {
        Ok(suite::load_at(path, commit)?.map(|suite| Self { suite, at_commits: RefCell::default() }))
    }

    pub fn name(&self) -> &str {
        &self.suite.name
    }

    pub fn file(&self) -> &str {
        &self.suite.file
    }

    /// For a command whose output other people can see.
    pub fn require_no_secret(&self) -> Result<()> {
        self.suite.require_no_secret()
    }

    pub fn decide(&self, trigger: &Trigger) -> Result<Decision> {
        decide(&self.suite, trigger)
    }

    pub fn decide_rerun(&self, rerun: Rerun) -> Result<Decision> {
        decide_rerun(&self.suite, rerun)
    }

    /// One cell of a stored run again, under the identity `now`.
    pub fn plan_stored(&self, run: &Run, cell: &CellResult, now: RunInfo) -> Result<Plan> {
        stored_cell::plan(&self.suite, run, cell, now)
    }

    /// The most cells that a rerun of this kind takes by default.
    pub fn rerun_budget(&self, kind: RerunKind) -> usize {
        match kind {
            RerunKind::Suspects => self.suite.rerun_budget as usize,
            RerunKind::Profiles => self.suite.profile_budget.max(1) as usize,
            RerunKind::Failed => usize::MAX,
        }
    }

    /// Every variant on its own workloads.
    pub fn whole_plan(&self) -> Result<Plan> {
        whole_plan(&self.suite)
    }

    pub fn explain(&self, cell_id: &str) -> Result<Vec<Row>> {
        explain::explain(&self.suite, cell_id)
    }

    pub fn review(&self) -> Result<Review> {
        lint::review(&self.suite)
    }

    /// Warns of the variants of a history that a new axis has renamed. With no history, it looks at the last commit.
    pub fn orphaned_by_axes(&self, of_history: Option<Vec<&VariantNames>>) -> Vec<String> {
        if let Some(earlier) = of_history {
            return cautions::orphaned_by_axes(&self.suite, earlier.into_iter());
        }
        let has_axes = self.suite.variants.iter().any(|variant| !variant.named.axes.is_empty());
        match has_axes.then(|| self.at_commit("HEAD")).flatten() {
            Some(earlier) => {
                cautions::orphaned_by_axes(&self.suite, earlier.variants.iter().map(|variant| &variant.named))
            }
            None => Vec::new(),
        }
    }

    /// What the coming nights will run, in words.
    pub fn preview(&self, now: DateTime<Utc>, past: PastRuns) -> Result<String> {
        preview::coming_nights(&self.suite, now, past)
    }

    /// The plan as a GitHub matrix.
    pub fn matrix(&self, plan: &Plan, options: Options) -> Result<String> {
        let apart = if options.ordered { self.suite.ordered_jobs() } else { IndexSet::new() };
        matrix::render(plan, &apart, options)
    }

    /// The step outputs that go with the matrix.
    pub fn step_outputs(&self, decision: &Decision, options: Options) -> Result<Vec<(&'static str, String)>> {
        matrix::step_outputs(&self.suite, decision, options)
    }

    /// The image that the main branch would pull for this cell.
    pub fn latest_image(&self, cell: &CellSpec, run: &RunInfo) -> Result<Option<String>> {
        cell.settings.image.as_ref().map(|source| ImageNamer::new(&self.suite, run).latest(source)).transpose()
    }

    fn at_commit(&self, commit: &str) -> Option<Rc<Suite>> {
        let load = || suite::load_at(Path::new(&self.suite.file), commit).ok().flatten().map(Rc::new);
        self.at_commits.borrow_mut().entry(commit.into()).or_insert_with(load).clone()
    }

    /// A cell of `plan` as a commit's own suite sets it up, under today's names. None if that suite has no such cell.
    pub fn cell_at(&self, commit: &str, cell: &CellSpec, plan: &Plan) -> Option<CellSpec> {
        let suite = self.at_commit(commit)?;
        let named = plan.names.iter().find(|named| named.id() == cell.series.variant_id())?;
        let aliases = named.aliases();
        let ids =
            suite.variants.iter().map(|variant| variant.named.id()).filter(|id| aliases.contains(&fold(id))).collect();
        let on = |param_lists: Option<&str>| {
            let cells = expand(&suite, &ids, param_lists).ok()?.cells;
            cells.into_iter().find(|earlier| earlier.series.shape_id() == cell.series.shape_id())
        };
        let earlier = on(plan.param_lists.as_deref()).or_else(|| on(None))?;
        let mut own = CellSpec { workload: earlier.workload, settings: earlier.settings, ..cell.clone() };
        Arc::make_mut(&mut own.settings.recipe).inputs = inputs::input_values(&suite, &plan.run);
        inputs::apply_to_cells(&suite, &plan.run, std::slice::from_mut(&mut own)).ok()?;
        ImageNamer::new(&suite, &plan.run).name_own_images(&mut own).ok()?;
        Some(own)
    }

    /// How a commit builds the image of a cell of `plan`: as its own suite says, or else as today's does.
    pub fn build_at(&self, commit: &str, cell: &CellSpec, plan: &Plan) -> Option<ImageBuild> {
        let earlier = self.at_commit(commit);
        let own_source = self.cell_at(commit, cell, plan).and_then(|own| own.settings.image);
        let (suite, source) = match earlier.as_deref().zip(own_source.as_ref()) {
            Some(own) => own,
            None => (&self.suite, cell.settings.image.as_ref()?),
        };
        let run = RunInfo { commit: Some(commit.into()), ..plan.run.clone() };
        let build = ImageNamer::new(suite, &run).build(source).ok()?.build;
        // No attempt has this number, so the image is never taken for a branch's. It goes to today's repository.
        let image = ImageNamer::new(&self.suite, &RunInfo { attempt: 0, ..run })
            .build(cell.settings.image.as_ref()?)
            .ok()?
            .image;
        Some(ImageBuild { image, build })
    }
}
