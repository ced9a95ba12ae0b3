//! All the workflows that some suites give their repository, and how they stand to those that it has.

use super::context::WorkflowContext;
use super::owners::{self, Generated};
use super::render::{self, Workflow};
use super::shared::{self, Member};
use crate::suite;
use anyhow::{Context, Result, bail};
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

/// The workflows of some suites.
#[derive(Default)]
pub struct Rendered {
    pub workflows: Vec<Workflow>,
    /// The files of the suites that are local only, and have no workflow.
    pub local_only: Vec<String>,
    /// The files of the suites that do not say where their workflow gets benchgrid.
    pub without_install: Vec<String>,
    /// Generated workflows that no suite gives any more, and that may be removed.
    pub left_over: Vec<PathBuf>,
    /// What else is wrong in the folder, and must be mended by hand.
    pub problems: Vec<String>,
}

/// What has become of the suite that a generated workflow names.
enum Owner {
    Member(Box<Member>),
    /// It has been removed, or made local.
    Gone,
    Broken,
}

fn repository_root(path: &Path) -> PathBuf {
    let whole = |path: &Path| path.canonicalize().unwrap_or(path.into());
    whole(path).ancestors().find(|folder| folder.join(".git").exists()).map_or(whole(Path::new(".")), Path::to_path_buf)
}

/// The suite's path as a job sees it: from the repository's root, or else from here.
fn path_in_repository(path: &Path) -> Result<String> {
    Ok(path.canonicalize()?.strip_prefix(repository_root(path)).unwrap_or(path).display().to_string())
}

/// None for a suite that is local only.
fn member(path: &Path) -> Result<Option<Member>> {
    let suite = suite::load(path)?;
    if suite.local_only {
        return Ok(None);
    }
    suite.require_no_secret()?;
    let context = WorkflowContext::new(&suite, &path_in_repository(path)?).with_context(|| suite.file.clone())?;
    Ok(Some(Member { suite, context }))
}

impl Owner {
    fn of(member: Option<Member>) -> Self {
        member.map_or(Self::Gone, |member| Self::Member(Box::new(member)))
    }

    fn at(path: &Path) -> Self {
        if path.exists() { member(path).map_or(Self::Broken, Self::of) } else { Self::Gone }
    }

    /// A broken suite is given the benefit of the doubt.
    fn gives(&self, file: &String) -> bool {
        match self {
            Self::Member(member) => render::files_of(&member.suite).contains(file),
            Self::Gone => false,
            Self::Broken => true,
        }
    }
}

/// The suites' own workflows, and each suite by its path in the repository.
fn render_given(suites: &[PathBuf]) -> Result<(Rendered, BTreeMap<String, Owner>)> {
    let mut rendered = Rendered::default();
    let mut owners = BTreeMap::new();
    for path in suites {
        let member = member(path)?;
        match &member {
            Some(Member { suite, context }) => {
                rendered.workflows.extend(render::for_suite(suite, context)?);
                rendered.without_install.extend((!suite.workflow.install.is_set()).then(|| suite.file.clone()));
            }
            None => rendered.local_only.push(path.display().to_string()),
        }
        owners.insert(path_in_repository(path)?, Owner::of(member));
    }
    let mut names: HashSet<String> = shared::FILES.map(String::from).into();
    if let Some(twice) = rendered.workflows.iter().find(|workflow| !names.insert(workflow.file.to_lowercase())) {
        bail!("two workflows would be called {}; give a suite another `name`", twice.file);
    }
    Ok((rendered, owners))
}

/// Only the suites' own workflows, with no look at any other.
pub fn render_own(suites: &[PathBuf]) -> Result<Rendered> {
    Ok(render_given(suites)?.0)
}

/// With those that serve all suites: these, and the others that have a workflow in `out`.
pub fn render_all(suites: &[PathBuf], out: &Path) -> Result<Rendered> {
    let (mut rendered, mut owners) = render_given(suites)?;
    let given: HashSet<String> = owners.keys().cloned().collect();
    let repository = repository_root(suites.first().map_or(Path::new("."), PathBuf::as_path));
    // Elsewhere, a suite that seems gone may only be in another repository.
    let is_in_repository = out.canonicalize().is_ok_and(|out| out.starts_with(&repository));
    let present = owners::generated_in(out);

    for Generated { path, file, owner: name, is_a_copy } in &present {
        let Some(name) = name else { continue };
        let owner = owners.entry(name.clone()).or_insert_with(|| Owner::at(&repository.join(name)));
        let is_replaced = rendered.workflows.iter().any(|workflow| workflow.file.eq_ignore_ascii_case(file));
        let shown = path.display();
        if owner.gives(file) {
            if is_replaced && !given.contains(name) {
                bail!("{shown} is the workflow of {name}; give one of the suites another `name`");
            }
        } else if is_replaced {
            continue;
        } else if *is_a_copy || !is_in_repository {
            rendered
                .problems
                .push(format!("{shown} still runs, but {name} does not give it; delete it, or its first line"));
        } else if given.contains(name) || matches!(owner, Owner::Gone) {
            rendered.left_over.push(path.clone());
        } else {
            rendered
                .problems
                .push(format!("{shown} still runs, but {name} no longer gives it; generate that suite too"));
        }
    }

    let mut members = Vec::new();
    for (name, owner) in owners {
        match owner {
            Owner::Member(member) => members.push(*member),
            Owner::Gone => {}
            Owner::Broken => {
                rendered.problems.push(format!("{name} is not valid, so the workflows for all suites were left alone"));
                return Ok(rendered);
            }
        }
    }
    rendered.workflows.extend(shared::for_members(&members)?);
    for Generated { path, file, .. } in present.into_iter().filter(|old| shared::FILES.contains(&old.file.as_str())) {
        if is_in_repository && rendered.workflows.iter().all(|workflow| workflow.file != file) {
            rendered.left_over.push(path);
        }
    }
    Ok(rendered)
}
