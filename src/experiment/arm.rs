//! An arm: the suite as it is, with something replaced.

use crate::series::Purpose;
use crate::series::image::Reference;
use crate::spec::{CellSpec, Env, Setup, arguments};
use crate::util::machine::resolve_commit;
use crate::util::text::format::short_commit;
use crate::util::{secrets, text};
use anyhow::{Result, anyhow, bail};
use std::str::FromStr;
use std::sync::Arc;

/// One `KEY=VALUE`.
#[derive(Clone, Debug)]
pub enum Replacement {
    Image(String),
    Commit(String),
    Path(String),
    Args(Vec<String>),
    Variable { name: String, value: String },
}

impl FromStr for Replacement {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE, such as image=team/engine:next")?;
        let is_variable = |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if let Some(name) = key.strip_prefix("env.").filter(is_variable) {
            return Ok(Self::Variable { name: name.into(), value: value.into() });
        }
        match key {
            "image" => Reference::parse(value).map(|_| Self::Image(value.into())),
            "commit" | "path" if value.is_empty() => Err(format!("`{key}` is empty")),
            "commit" => Ok(Self::Commit(value.into())),
            "path" => Ok(Self::Path(value.into())),
            "args" => arguments::split(value).map(Self::Args),
            _ => Err(format!(
                "unknown key `{key}`; {}",
                text::suggest(key, ["image", "commit", "path", "args", "env.NAME"])
            )),
        }
    }
}

/// One side of an experiment: the suite with an image, a commit, a path, arguments or variables replaced.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Arm {
    /// Starts its samples' folders.
    pub name: String,
    pub purpose: Purpose,
    pub image: Option<String>,
    /// In full.
    pub commit: Option<String>,
    /// The plan is already that commit's, with its image. So the commit only gives the folder to run in.
    pub(super) is_planned: bool,
    path: Option<String>,
    args: Vec<String>,
    env: Env,
}

impl Arm {
    pub fn new(name: &str, replacements: &[Replacement]) -> Result<Self> {
        let mut arm = Self { name: name.into(), ..Default::default() };
        for replacement in replacements.iter().cloned() {
            match replacement {
                Replacement::Image(image) => arm.image = Some(image),
                Replacement::Commit(commit) => arm.commit = Some(resolve_commit(&commit)?),
                Replacement::Path(path) => arm.path = Some(path),
                Replacement::Args(args) => arm.args.extend(args),
                Replacement::Variable { name, value } => _ = arm.env.insert(name, value),
            }
        }
        if arm.image.is_some() && arm.commit.is_some() {
            bail!("{name} has both an image and a commit; expected one of them");
        }
        Ok(arm)
    }

    /// For a commit that is known to exist, or an image.
    pub fn at(commit: Option<String>, image: Option<String>) -> Self {
        let name = commit
            .as_deref()
            .map_or_else(|| crate::util::files::digest(image.as_deref().unwrap_or_default().as_bytes()), short_commit);
        Self { name, commit, image, ..Default::default() }
    }

    /// The plan as it is, run in a work tree of `commit`, or else in the checkout.
    pub fn as_planned(name: &str, commit: Option<String>) -> Self {
        Self { name: name.into(), commit, is_planned: true, ..Default::default() }
    }

    /// The commit whose own suite and image it takes.
    pub fn source_commit(&self) -> Option<&String> {
        self.commit.as_ref().filter(|_| !self.is_planned)
    }

    pub fn apply(&self, cell: &CellSpec) -> Result<CellSpec> {
        let mut cell = cell.clone();
        let settings = &mut cell.settings;
        settings.add_server_args(&self.args).map_err(|error| anyhow!(error))?;
        if let Some(path) = &self.path {
            settings.path.clone_from(path);
        }
        let recipe = Arc::make_mut(&mut settings.recipe);
        recipe.env.extend(self.env.clone());
        // A role's own come after the model's, and must not undo the arm's.
        for role in recipe.servers.iter_mut().filter(|role| role.serves_model) {
            role.env.retain(|name, _| !self.env.contains_key(name));
        }
        cell.image = self.image.clone().or(cell.image);
        crate::spec::placeholders::fill_cell(&mut cell)?;
        Ok(cell)
    }

    /// Whether its samples of this cell would be run just as the other arm's.
    pub fn equals(&self, other: &Self, cell: &CellSpec) -> Result<bool> {
        Ok(self.commit == other.commit && Setup::of(&self.apply(cell)?) == Setup::of(&other.apply(cell)?))
    }

    /// What was replaced, as it was typed, less any secret.
    pub fn describe(&self) -> String {
        let mut parts = Vec::from_iter(self.commit.as_deref().map(|commit| format!("commit {}", short_commit(commit))));
        parts.extend(self.image.as_ref().map(|image| format!("image {image}")));
        parts.extend(self.path.as_ref().map(|path| format!("model {}", secrets::hide(path))));
        if !self.args.is_empty() {
            parts.push(text::join_words(secrets::hide_in_words(&self.args)));
        }
        for (name, value) in &self.env {
            parts.push(format!("{name}={}", secrets::hide(&secrets::hide_literal_value(name, value))));
        }
        if parts.is_empty() { "the suite as it is".into() } else { parts.join(", ") }
    }
}
