//! Downloads a run's artifacts, and finds earlier runs on main.

use super::api::{Api, ApiError, Reply};
use crate::files;
use anyhow::{Context, Result};
use serde_json::Value;
use std::collections::BTreeMap;
use std::io::{Read, Seek};
use std::ops::ControlFlow;
use std::path::Path;
use wildmatch::WildMatch;

#[derive(Default)]
pub struct Downloaded {
    pub saved: usize,
    pub expired: usize,
    pub failed: usize,
}

/// Saves the newest artifact of each matching name: a zip as `<name>.zip`, any other file under its own name.
pub fn download(api: &Api, run: &str, pattern: &str, out: &Path) -> Result<Downloaded> {
    let pattern = WildMatch::new(pattern);
    let mut listed = api.all(&format!("actions/runs/{run}/artifacts"), &[], "artifacts")?;
    listed.sort_by_key(|artifact| artifact["id"].as_u64());
    let named = listed
        .iter()
        .filter_map(|artifact| Some((artifact["name"].as_str().filter(|name| pattern.matches(name))?, artifact)));
    let mut downloaded = Downloaded::default();
    files::create_dir(out)?;
    for (name, artifact) in named.collect::<BTreeMap<_, _>>() {
        let fetch = || {
            save(api.download(&format!("actions/artifacts/{}/zip", artifact["id"].as_u64().unwrap_or(0)))?, name, out)
        };
        match (artifact["expired"] != true).then(fetch) {
            Some(Ok(())) => downloaded.saved += 1,
            Some(Err(error)) if error.downcast_ref().is_some_and(|error: &ApiError| error.is_rate_limit) => {
                return Err(error);
            }
            Some(Err(error)) if !ApiError::has_status(&error, &[410]) => {
                api.warn(&format!("artifact {name} could not be downloaded: {error:#}"));
                downloaded.failed += 1;
            }
            _ => {
                api.warn(&format!("artifact {name} has expired"));
                downloaded.expired += 1;
            }
        }
    }
    Ok(downloaded)
}

fn save(mut reply: Reply, name: &str, out: &Path) -> Result<()> {
    let mut start = [0; 2];
    let is_zip = reply.body.read_exact(&mut start).is_ok() && start == *b"PK";
    reply.body.rewind()?;
    let name = name.replace(|c: char| c.is_control() || "/\\".contains(c), "_");
    let name = if name.starts_with('.') || name.is_empty() { format!("_{name}") } else { name };
    let path = out.join(if is_zip && !name.ends_with(".zip") { format!("{name}.zip") } else { name });
    let mut staged = tempfile::NamedTempFile::new_in(out)?;
    std::io::copy(&mut reply.body, &mut staged)?;
    staged.persist(&path).map(drop).with_context(|| format!("cannot write {}", path.display()))
}

/// The ids of a workflow's latest finished runs on a branch of this repository, newest first, however they ended.
pub fn earlier_runs(
    api: &Api,
    workflow: &str,
    branch: &str,
    current: Option<&str>,
    most: usize,
) -> Result<Vec<String>> {
    // A fork's branch can be called main too.
    let is_ours = |run: &Value| {
        let is_elsewhere = run["head_repository"]["full_name"]
            .as_str()
            .is_some_and(|name| !name.eq_ignore_ascii_case(api.repository()));
        let is_pull_request = run["event"].as_str().is_some_and(|event| event.starts_with("pull_request"));
        let is_finished = run["status"].as_str().is_none_or(|status| status == "completed");
        run["head_branch"].as_str() == Some(branch) && is_finished && !is_elsewhere && !is_pull_request
    };
    let mut runs = Vec::new();
    api.each_page(&format!("actions/workflows/{workflow}/runs"), &[("branch", branch)], "workflow_runs", |page| {
        let dated = page
            .iter()
            .filter(|run| is_ours(run))
            .filter_map(|run| Some((run["created_at"].as_str().map(str::to_string), run["id"].as_u64()?)));
        runs.extend(dated.filter(|(_, id)| current != Some(&id.to_string())));
        Ok(if runs.len() >= most { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    runs.sort_by(|a, b| b.cmp(a));
    Ok(runs.into_iter().take(most).map(|(_, id)| id.to_string()).collect())
}
