//! `generate`.

use super::{Ending, say};
use crate::suite;
use crate::util::{files, limits, text};
use crate::workflow::owners::{self, Generated};
use crate::workflow::{self, Workflow};
use anyhow::{Result, bail};
use indexmap::IndexMap;
use std::path::{Path, PathBuf};

/// Write the GitHub workflows of suites
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  benchgrid generate benchmark/*.yaml\n  benchgrid generate benchmark/*.yaml --check"
)]
pub struct Args {
    #[arg(required = true, value_name = "SUITE")]
    suites: Vec<PathBuf>,
    /// Write nothing; show a diff and exit 1 if the workflows are out of date
    #[arg(long)]
    check: bool,
    /// Like --check for these suites' own workflows, but only warn
    #[arg(long, conflicts_with = "check")]
    warn: bool,
    #[arg(long, value_name = "DIR", default_value = ".github/workflows")]
    out: PathBuf,
    /// Overwrite workflows that benchgrid did not write
    #[arg(long)]
    adopt: bool,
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

fn render_all(args: &Args) -> Result<Vec<Workflow>> {
    let (mut workflows, mut publishing) = (Vec::new(), IndexMap::new());
    for path in &args.suites {
        let suite = suite::load(path)?;
        if suite.local_only {
            say::progress(&format!("{} is local only, and has no workflow", suite.file));
            continue;
        }
        suite.require_no_secret()?;
        let install = &suite.workflow.install;
        if install.action.is_none() && install.url.is_none() && !args.check && !args.warn {
            say::warning(&format!(
                "{}: workflow.install is not set, so the planning job needs benchgrid on its runner's PATH",
                suite.file
            ));
        }
        let path = path_in_repository(path)?;
        workflows.extend(workflow::for_suite(&suite, &path)?);
        if publishes(&suite) && !args.warn {
            publishing.insert(path, suite);
        }
    }
    // The shared workflows stay with the suite that they came from, for as long as that publishes.
    let owner = files::read_text(&args.out.join(workflow::ACCEPT_FILE), limits::CONFIG_BYTES)
        .ok()
        .and_then(|text| owners::owner(&text));
    let is_kept =
        |owner: &String| suite::load(&repository_root(Path::new(".")).join(owner)).is_ok_and(|suite| publishes(&suite));
    let shared = match owner.filter(|owner| publishing.contains_key(owner) || is_kept(owner)) {
        Some(owner) => publishing.get_key_value(&owner),
        None => publishing.first(),
    };
    if let Some((path, suite)) = shared {
        workflows.extend(workflow::for_deciding(suite, path)?);
    }
    let mut names = std::collections::HashSet::new();
    if let Some(twice) = workflows.iter().find(|workflow| !names.insert(workflow.file.to_lowercase())) {
        bail!("two suites would write {}; give one another `name`", twice.file);
    }
    Ok(workflows)
}

/// Fails if one of `workflows` would take the place of another suite's. Returns what to say of those that no suite gives.
fn check_owners(args: &Args, workflows: &[Workflow]) -> Result<Vec<String>> {
    let repository = repository_root(args.suites.first().map_or(Path::new("."), PathBuf::as_path));
    let mut orphans = Vec::new();
    for generated in owners::generated_in(&args.out, &repository) {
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

pub fn run(args: &Args) -> Result<Ending> {
    let workflows = render_all(args)?;
    // A night must not be lost to another suite's file.
    let orphans = if args.warn { Vec::new() } else { check_owners(args, &workflows)? };
    for orphan in &orphans {
        (if args.check { say::error } else { say::warning })(orphan);
    }
    let mut stale = Vec::new();
    for Workflow { file, text } in workflows {
        let path = args.out.join(file);
        let old = path
            .exists()
            .then(|| files::read_text(&path, limits::CONFIG_BYTES))
            .transpose()?
            .unwrap_or_default()
            .replace("\r\n", "\n");
        if old != text {
            stale.push((path, old, text));
        }
    }
    if args.check || args.warn {
        let command = text::join_words(
            ["benchgrid".into(), "generate".into()]
                .into_iter()
                .chain(args.suites.iter().map(|path| path.display().to_string())),
        );
        for (path, old, new) in &stale {
            let name = path.display().to_string();
            say::show(&similar::TextDiff::from_lines(old, new).unified_diff().header(&name, &name).to_string())?;
            (if args.warn { say::warning } else { say::error })(&format!(
                "{name} is out of date; run `{command}` and commit the result"
            ));
        }
        return Ok(Ending::unless(args.check && !(stale.is_empty() && orphans.is_empty())));
    }
    if let Some((path, ..)) =
        stale.iter().find(|(_, old, _)| !args.adopt && !old.is_empty() && !old.contains(workflow::HEADER))
    {
        bail!(
            "{} was not written by benchgrid; give the suite another `name`, or pass --adopt to overwrite it",
            path.display()
        );
    }
    for (path, _, text) in &stale {
        files::write(path, text.as_bytes())?;
        say::progress(&format!("wrote {}", path.display()));
    }
    if stale.is_empty() {
        say::progress("the workflows are up to date");
    }
    Ok(Ending::Done)
}
