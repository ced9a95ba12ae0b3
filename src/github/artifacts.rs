//! Downloads a run's artifacts.

use super::api::{Api, ApiError, Reply};
use super::replies::Artifact;
use crate::results::{UNDOWNLOADED_FILE, Undownloaded};
use crate::util::files;
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::io::{Read, Seek};
use std::path::Path;
use wildmatch::WildMatch;

/// What became of a run's artifacts.
#[derive(Default)]
pub struct Downloaded {
    pub saved: usize,
    pub expired: usize,
    /// The names of those that could not be had.
    pub failed: Vec<String>,
}

/// Saves the newest artifact of each matching name: a zip as `<name>.zip`, any other file under its own name.
pub fn download(api: &Api, run: &str, pattern: &str, out: &Path) -> Result<Downloaded> {
    let pattern = WildMatch::new(pattern);
    let mut listed: Vec<Artifact> = api.all(&format!("actions/runs/{run}/artifacts"), &[])?;
    listed.retain(|artifact| pattern.matches(&artifact.name));
    // Ids are not in order of time.
    listed.sort_by(|a, b| (&a.created_at, a.id).cmp(&(&b.created_at, b.id)));
    let newest: BTreeMap<&str, &Artifact> = listed.iter().map(|artifact| (artifact.name.as_str(), artifact)).collect();
    let mut downloaded = Downloaded::default();
    files::create_dir(out)?;
    let mut is_rate_limited = false;
    for (name, artifact) in newest {
        if is_rate_limited {
            downloaded.failed.push(name.into());
            continue;
        }
        match fetch(api, artifact, out) {
            Ok(Fetched::Saved) => downloaded.saved += 1,
            Ok(Fetched::Expired) => {
                api.warn(&format!("artifact {name} has expired"));
                downloaded.expired += 1;
            }
            Err(error) => {
                is_rate_limited = error.downcast_ref().is_some_and(|error: &ApiError| error.is_rate_limit);
                api.warn(&format!("artifact {name} could not be downloaded: {error:#}"));
                downloaded.failed.push(name.into());
            }
        }
    }
    // The report names these.
    let note = out.join(UNDOWNLOADED_FILE);
    if downloaded.failed.is_empty() {
        _ = std::fs::remove_file(note);
    } else {
        files::write_json(&note, &Undownloaded { version: Default::default(), artifacts: downloaded.failed.clone() })?;
    }
    Ok(downloaded)
}

enum Fetched {
    Saved,
    Expired,
}

fn fetch(api: &Api, artifact: &Artifact, out: &Path) -> Result<Fetched> {
    if artifact.expired {
        return Ok(Fetched::Expired);
    }
    match api.download(&format!("actions/artifacts/{}/zip", artifact.id)) {
        Ok(reply) => save(reply, &artifact.name, out).map(|()| Fetched::Saved),
        Err(error) if ApiError::has_status(&error, &[410]) => Ok(Fetched::Expired),
        Err(error) => Err(error),
    }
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
