//! All the workflows that some suites give their repository, and how they stand to those that it has.

use super::owners::{self, Generated};
use super::render::{self, Workflow};
use crate::suite;
use crate::util::{files, limits};
use anyhow::{Result, bail};
use indexmap::IndexMap;
use std::path::{Path, PathBuf};

/// The workflows of some suites.
#[derive(Default)]
pub struct Rendered {
    pub workflows: Vec<Workflow>,
    /// The files of the suites that are local only, and have no workflow.
    pub local_only: Vec<String>,
    /// The files of the suites that do not say where their workflow gets benchgrid.
    pub without_install: Vec<String>,
}

/// The suite's path as a job sees it: from the repository's root, or else from here.
fn path_in_repository(path: &Path) -> Result<String> {
    Ok(path.canonicalize()?.strip_prefix(repository_root(path)).unwrap_or(path).display().to_string())
}

fn repository_root(path: &Path) -> PathBuf {
    let whole = |path: &Path| path.canonicalize().unwrap_or(path.into());
    whole(path).ancestors().find(|folder| folder.join(".git").exists()).map_or(whole(Path::new(".")), Path::to_path_buf)
}

fn publishes(suite: &suite::Suite) -> bool {
    suite.publish.enabled && !suite.variants.is_empty() && !suite.local_only
}

/// `out` is the folder that they go to. `with_shared` adds the workflows that serve every suite.
pub fn render_all(suites: &[PathBuf], out: &Path, with_shared: bool) -> Result<Rendered> {
    let mut rendered = Rendered::default();
    let mut workflows = Vec::new();
    let mut publishing = IndexMap::new();
    for path in suites {
        let suite = suite::load(path)?;
        if suite.local_only {
            rendered.local_only.push(suite.file);
            continue;
        }
        suite.require_no_secret()?;
        let install = &suite.workflow.install;
        if install.action.is_none() && install.url.is_none() {
            rendered.without_install.push(suite.file.clone());
        }
        let path = path_in_repository(path)?;
        workflows.extend(render::for_suite(&suite, &path)?);
        if publishes(&suite) && with_shared {
            publishing.insert(path, suite);
        }
    }
    // The shared workflows stay with the suite that they came from, for as long as that publishes.
    let owner = files::read_text(&out.join(render::ACCEPT_FILE), limits::CONFIG_BYTES)
        .ok()
        .and_then(|text| owners::owner(&text));
    let is_kept =
        |owner: &String| suite::load(&repository_root(Path::new(".")).join(owner)).is_ok_and(|suite| publishes(&suite));
    let shared = match owner.filter(|owner| publishing.contains_key(owner) || is_kept(owner)) {
        Some(owner) => publishing.get_key_value(&owner),
        None => publishing.first(),
    };
    if let Some((path, suite)) = shared {
        workflows.extend(render::for_deciding(suite, path)?);
    }
    let mut names = std::collections::HashSet::new();
    if let Some(twice) = workflows.iter().find(|workflow| !names.insert(workflow.file.to_lowercase())) {
        bail!("two suites would write {}; give one another `name`", twice.file);
    }
    Ok(Rendered { workflows, ..rendered })
}

/// Fails if one of `workflows` would take the place of another suite's. Returns what to say of those that no suite gives.
pub fn check_owners(suites: &[PathBuf], out: &Path, workflows: &[Workflow]) -> Result<Vec<String>> {
    let repository = repository_root(suites.first().map_or(Path::new("."), PathBuf::as_path));
    let mut orphans = Vec::new();
    for generated in owners::generated_in(out, &repository) {
        let Generated { path, owner, is_orphan } = &generated;
        let name = path.file_name().unwrap_or_default();
        match workflows.iter().find(|workflow| name.eq_ignore_ascii_case(&workflow.file)) {
            None if *is_orphan => {
                orphans.push(format!(
                    "{} still runs, but {owner} is gone or no longer gives it; delete it",
                    path.display()
                ));
            }
            Some(new) if !is_orphan && !generated.is_shared() && owners::owner(&new.text).as_ref() != Some(owner) => {
                bail!("{} is the workflow of {owner}; give one of the suites another `name`", path.display());
            }
            _ => {}
        }
    }
    Ok(orphans)
}
