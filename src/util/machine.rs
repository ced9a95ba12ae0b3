//! Asks the machine's own tools short questions.

use anyhow::{Context, Result};
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;
use wait_timeout::ChildExt;

/// What a command prints, if it succeeds in time.
pub fn capture(command: &[impl AsRef<std::ffi::OsStr>], patience: Duration) -> Option<String> {
    Some(String::from_utf8_lossy(&capture_bytes(command, patience)?).into_owned())
}

fn capture_bytes(command: &[impl AsRef<std::ffi::OsStr>], patience: Duration) -> Option<Vec<u8>> {
    finish(command, patience, Stdio::null()).filter(|finished| finished.has_succeeded).map(|finished| finished.output)
}

/// What a command says on standard error, as it succeeds or as it fails.
pub fn capture_errors(command: &[String], patience: Duration) -> Result<String, String> {
    let mut errors = tempfile::tempfile().map_err(|error| error.to_string())?;
    let finished = finish(command, patience, errors.try_clone().map_err(|error| error.to_string())?.into());
    let mut said = String::new();
    _ = errors.rewind().and_then(|()| errors.read_to_string(&mut said));
    let said = said.trim().replace('\n', "; ");
    if finished.is_some_and(|finished| finished.has_succeeded) { Ok(said) } else { Err(said) }
}

struct Finished {
    has_succeeded: bool,
    output: Vec<u8>,
}

fn finish(command: &[impl AsRef<std::ffi::OsStr>], patience: Duration, errors: Stdio) -> Option<Finished> {
    let (program, arguments) = command.split_first()?;
    let mut file = tempfile::tempfile().ok()?;
    let mut command = Command::new(program);
    command.args(arguments).process_group(0).stdin(Stdio::null()).stderr(errors).stdout(file.try_clone().ok()?);
    let mut child = command.spawn().ok()?;
    _ = child.wait_timeout(patience);
    _ = child.kill();
    let has_succeeded = child.wait().ok()?.success();
    let mut output = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut output)).ok()?;
    Some(Finished { has_succeeded, output })
}

pub fn is_installed(program: &str) -> bool {
    which::which(program).is_ok()
}

/// What git prints in the current folder, if it succeeds.
pub fn git(arguments: &[&str]) -> Option<String> {
    Some(String::from_utf8_lossy(&git_bytes(arguments)?).trim().to_string())
}

pub fn git_bytes(arguments: &[&str]) -> Option<Vec<u8>> {
    capture_bytes(&[&["git"], arguments].concat(), Duration::from_secs(60))
}

/// The full name of a commit of the current folder's repository.
pub fn resolve_commit(name: &str) -> Result<String> {
    git(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")]).with_context(|| {
        format!("`{name}` is no commit of the repository here; a shallow clone may need `git fetch --unshallow`")
    })
}

/// Whether the commit `later` holds `earlier`. None if the repository here lacks either, or some of their history.
pub fn is_ancestor(earlier: &str, later: &str) -> Option<bool> {
    let earlier = resolve_commit(earlier).ok()?;
    let later = resolve_commit(later).ok()?;
    if git(&["merge-base", "--is-ancestor", &earlier, &later]).is_some() {
        return Some(true);
    }
    (git(&["rev-parse", "--is-shallow-repository"])? == "false").then_some(false)
}

pub fn current_commit() -> Option<String> {
    git(&["rev-parse", "HEAD"])
}

pub fn is_in_a_checkout() -> bool {
    std::env::current_dir().is_ok_and(|here| here.ancestors().any(|folder| folder.join(".git").exists()))
}

/// The branch that the current folder's repository is on, if git tells of one.
pub fn current_branch() -> Option<String> {
    git(&["branch", "--show-current"]).filter(|branch| !branch.is_empty())
}

/// The default branch of the current folder's repository, as far as it can be told without a network.
pub fn default_branch() -> Option<String> {
    if let Some(remote) = git(&["symbolic-ref", "refs/remotes/origin/HEAD"]) {
        return remote.strip_prefix("refs/remotes/origin/").map(str::to_string);
    }
    let exists = |name: &&str| git(&["show-ref", "--verify", &format!("refs/heads/{name}")]).is_some();
    let usual = ["main", "master"].into_iter().find(exists).map(str::to_string);
    usual.or_else(|| git(&["symbolic-ref", "--short", "HEAD"]))
}

/// An empty variable counts as unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_string()).filter(|value| !value.is_empty())
}
