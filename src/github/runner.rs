//! What the Actions runner provides: variables, the output and summary files, and annotations.

use crate::report::fit;
use crate::series::RunInfo;
use crate::util::machine::variable;
use crate::util::text::format::clip;
use crate::util::text::json::Json;
use crate::util::text::scanner;
use anyhow::{Context, Result};
use chrono::{DateTime, Utc};
use std::io::Write;
use std::path::PathBuf;

pub fn is_in_actions() -> bool {
    variable("GITHUB_ACTIONS").as_deref() == Some("true") || variable("GITHUB_STEP_SUMMARY").is_some()
}

pub fn token() -> Option<String> {
    variable("GITHUB_TOKEN").or_else(|| variable("GH_TOKEN"))
}

pub fn server_url() -> String {
    variable("GITHUB_SERVER_URL").map_or("https://github.com".into(), |url| url.trim_end_matches('/').into())
}

/// Where Pages serves a repository of github.com, with a slash at the end.
pub fn pages_url(repository: &str) -> Option<String> {
    let (owner, name) = repository.split_once('/')?;
    let host = format!("{}.github.io", owner.to_lowercase());
    Some(if name.eq_ignore_ascii_case(&host) { format!("https://{host}/") } else { format!("https://{host}/{name}/") })
}

/// The payload of the event that started the run, from `path` or else from the runner.
pub fn event(path: Option<PathBuf>) -> Result<Option<Json>> {
    let Some(path) = path.or_else(|| variable("GITHUB_EVENT_PATH").map(PathBuf::from)) else { return Ok(None) };
    let text = crate::util::files::read_text(&path, crate::util::limits::EVENT_BYTES)?;
    Ok(Some(scanner::parse(&text).with_context(|| path.display().to_string())?))
}

pub fn attempt() -> Option<u32> {
    variable("GITHUB_RUN_ATTEMPT")?.parse().ok()
}

/// What flags say of a run. They win over the runner's variables.
pub struct Given {
    pub id: Option<String>,
    pub attempt: Option<u32>,
    pub commit: Option<String>,
}

/// The identity of a run that starts at `time`. With no id, it gets one that is unique and sorts by time.
pub fn run_info(Given { id, attempt, commit }: Given, time: DateTime<Utc>) -> RunInfo {
    let id = id.or_else(|| variable("GITHUB_RUN_ID"));
    let repository_url = variable("GITHUB_REPOSITORY").map(|repository| format!("{}/{repository}", server_url()));
    RunInfo {
        url: repository_url.as_ref().zip(id.as_ref()).map(|(repository, id)| format!("{repository}/actions/runs/{id}")),
        local: id.is_none(),
        id: id.unwrap_or_else(|| format!("local-{:014x}{:04x}", time.timestamp_micros(), fastrand::u16(..))),
        attempt: attempt.or_else(self::attempt).unwrap_or(1),
        commit: commit.or_else(|| variable("GITHUB_SHA")),
        on_main: false,
        release: None,
        inputs: Default::default(),
        repository_url,
        time,
    }
}

/// A plan is made once, and re-running failed jobs uses it under a later attempt.
pub fn update_attempt(run: &mut RunInfo) {
    if variable("GITHUB_RUN_ID").is_none_or(|id| id == run.id) {
        run.attempt = run.attempt.max(attempt().unwrap_or(1));
    }
}

fn append(file_variable: &str, text: impl FnOnce(u64) -> String) -> Result<()> {
    let Some(path) = variable(file_variable) else { return Ok(()) };
    let write = || {
        let mut file = std::fs::OpenOptions::new().create(true).append(true).open(&path)?;
        file.write_all(text(file.metadata()?.len()).as_bytes())
    };
    write().with_context(|| format!("cannot write {path}, the file of {file_variable}"))
}

fn assignment(name: &str, value: &str) -> String {
    if !value.contains(['\n', '\r']) {
        return format!("{name}={value}\n");
    }
    // A value cannot hold its own fingerprint, so it cannot end the block early.
    let delimiter = format!("benchgrid_{}", crate::util::files::sha256(value.as_bytes()));
    format!("{name}<<{delimiter}\n{value}\n{delimiter}\n")
}

pub fn set_outputs(outputs: &[(&str, String)]) -> Result<()> {
    append("GITHUB_OUTPUT", |_| outputs.iter().map(|(name, value)| assignment(name, value)).collect())
}

/// Sets variables for the job's later steps.
pub fn set_variables(variables: &[(String, String)]) -> Result<()> {
    anyhow::ensure!(variable("GITHUB_ENV").is_some(), "this works only in Actions");
    append("GITHUB_ENV", |_| variables.iter().map(|(name, value)| assignment(name, value)).collect())
}

/// Adds to the step summary, within what is left of its limit.
pub fn add_summary(markdown: &str, rest_is: &str) -> Result<()> {
    append("GITHUB_STEP_SUMMARY", |used| {
        fit::fit(markdown, fit::SUMMARY_BYTES.saturating_sub(used as usize), rest_is).into_owned()
    })
}

/// The line that makes an annotation. `level` is error, warning or notice.
pub fn annotation(level: &str, message: &str) -> String {
    let message = crate::util::text::escape::log(&clip(message, 4000));
    format!("::{level}::{}", message.replace('%', "%25").replace('\n', "%0A"))
}
