//! Commits of the current repository, and copies of them that leave its checkout and its `.git` alone.

use crate::launch::processes::lease::FolderLease;
use crate::launch::{Failure, Supervisor};
use crate::util::machine::{git, git_bytes, resolve_commit};
use crate::util::{files, limits};
use anyhow::{Context, Result, bail};
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// How git lists a submodule.
const SUBMODULE_MODE: &str = "160000 ";

/// From `good` to `bad`, both included, along the first parents: a merged branch counts as one step.
pub fn between(good: &str, bad: &str) -> Result<Vec<String>> {
    let first = resolve_commit(good)?;
    let last = resolve_commit(bad)?;
    if first == last {
        bail!("`{good}` and `{bad}` are the same commit");
    }
    if git(&["merge-base", "--is-ancestor", &first, &last]).is_none() {
        bail!("`{good}` is not an ancestor of `{bad}`; --good is the earlier one");
    }
    let listing = git(&["rev-list", "--first-parent", "--reverse", &format!("{first}..{last}")])
        .context("cannot list the commits")?;
    let commits: Vec<String> = std::iter::once(first).chain(listing.lines().map(String::from)).collect();
    anyhow::ensure!(
        commits.len() <= limits::CANDIDATES,
        "there are {} commits; the limit is {}",
        commits.len(),
        limits::CANDIDATES
    );
    Ok(commits)
}

/// A copy of one commit, which is removed when it is dropped.
pub struct WorkTree {
    _root: TempDir,
    _lease: FolderLease,
    /// The folder in it that the current one is in the checkout.
    pub here: PathBuf,
}

struct Fetcher<'a> {
    log: &'a Path,
    supervisor: &'a Supervisor<'a>,
}

fn ask(repository: &Path, words: &[&str]) -> Option<String> {
    git(&[&["-C", &repository.to_string_lossy()], words].concat())
}

impl Fetcher<'_> {
    /// Checks out a commit of the repository `source` in the empty folder `target`, with its submodules.
    fn copy(&self, source: &Path, commit: &str, target: &Path) -> Result<(), Failure> {
        let run = |words: &[&str]| {
            self.supervisor.run_in(target, ["git"].iter().chain(words).map(|word| word.to_string()).collect(), self.log)
        };
        let address = source.to_string_lossy();
        run(&["init", "--quiet"])?;
        run(&["fetch", "--quiet", "--depth=1", "--no-tags", &address, commit])?;
        run(&["checkout", "--quiet", "--detach", commit])?;
        if !target.join(".gitmodules").exists() {
            return Ok(());
        }
        // A submodule's address can be relative to this one.
        run(&["remote", "add", "origin", &ask(source, &["remote", "get-url", "origin"]).unwrap_or(address.into())])?;
        let listing = ask(target, &["ls-files", "--stage", "-z"]).unwrap_or_default();
        let submodules = listing.split('\0').filter_map(|entry| entry.strip_prefix(SUBMODULE_MODE)?.split_once(" 0\t"));
        for (commit, path) in submodules {
            // The checkout's own copy may have a commit that was never pushed, and needs no network.
            let own = source.join(path);
            if own.join(".git").exists() && ask(&own, &["cat-file", "-e", commit]).is_some() {
                self.copy(&own, commit, &target.join(path))?;
            } else {
                run(&["submodule", "update", "--init", "--recursive", "--", path])?;
            }
        }
        Ok(())
    }
}

impl WorkTree {
    pub fn of(commit: &str, parent: &Path, log: &Path, supervisor: &Supervisor) -> Result<Self, Failure> {
        let source = git(&["rev-parse", "--show-toplevel"]).context("this is no git checkout")?;
        let root = tempfile::Builder::new()
            .prefix(".benchgrid-commit-")
            .tempdir_in(parent)
            .context("cannot make a work tree")?;
        let lease = FolderLease::take(root.path())?;
        let fetcher = Fetcher { log, supervisor };
        fetcher.copy(Path::new(&source), commit, root.path())?;
        let here = root.path().join(git(&["rev-parse", "--show-prefix"]).unwrap_or_default());
        Ok(Self { _root: root, _lease: lease, here })
    }
}

/// A digest of the changes to tracked files, if there are any. Those to the suite show in each cell's own setup.
pub fn uncommitted_edits(suite_file: &str) -> Option<String> {
    let diff = |paths: &[&str]| git_bytes(&[&["diff", "--binary", "--no-ext-diff", "HEAD", "--"], paths].concat());
    // git refuses a path that lies outside the repository.
    let edits = diff(&[":/", &format!(":(exclude,literal){suite_file}")]).or_else(|| diff(&[":/"]))?;
    (!edits.is_empty()).then(|| files::digest(&edits))
}
