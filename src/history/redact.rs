//! Takes a private text out of the records. This is the one change that rewrites any.

use super::entry::{Entry, FOLDER, Kind, NewFile};
use super::store::Store;
use super::stored::{self, package_lists};
use crate::util::{files, limits};
use anyhow::{Context, Result, bail};
use serde_json::Value;
use std::path::Path;

/// What stands in the text's place.
const REDACTED: &str = "redacted";
/// A shorter text would also hit what was not meant.
const SHORTEST: usize = 4;

/// A record that holds the text, and the one that takes its place.
pub struct Redacted {
    pub old: Entry,
    pub new: NewFile,
}

/// Returns whether the text was found.
fn replace_in(json: &mut Value, text: &str) -> bool {
    let mut is_found = false;
    match json {
        Value::String(own) if own.contains(text) => {
            *own = own.replace(text, REDACTED);
            is_found = true;
        }
        Value::Array(items) => {
            for item in items {
                is_found |= replace_in(item, text);
            }
        }
        Value::Object(entries) => {
            for value in entries.values_mut() {
                is_found |= replace_in(value, text);
            }
        }
        _ => {}
    }
    is_found
}

/// The record's suite, if the text is still a record of the entry's kind.
fn suite_of(entry: &Entry, text: &str) -> Result<String> {
    let path = Path::new(&entry.path);
    Ok(match entry.kind() {
        Some(Kind::Acceptance) => stored::parse_acceptance(path, text)?.suite,
        Some(Kind::Exclusion) => stored::parse_exclusion(path, text)?.suite,
        _ => stored::parse_run(path, text)?.run.suite,
    })
}

fn redact(entry: &Entry, record: &str, text: &str) -> Result<Option<Redacted>> {
    let before: Value = serde_json::from_str(record)?;
    let mut after = before.clone();
    if !replace_in(&mut after, text) {
        return Ok(None);
    }
    if ["suite", "id", "run", "after_run"].iter().any(|key| before[key] != after[key]) {
        bail!("the text is part of a suite's name or a run's id, by which records are filed");
    }
    let record = format!("{after}\n");
    let suite = suite_of(entry, &record).context("the text is part of the format itself; give a longer one")?;
    Ok(Some(Redacted { old: entry.clone(), new: NewFile::in_place_of(entry, suite, record)? }))
}

impl Store {
    /// The records that hold `text`. Nothing is written yet.
    pub fn redactions(&self, text: &str) -> Result<Vec<Redacted>> {
        if text.trim().chars().count() < SHORTEST || REDACTED.contains(text) {
            bail!("the text is too short; expected at least {SHORTEST} characters that are private");
        }
        self.bring(&self.entries)?;
        let mut redactions = Vec::new();
        for entry in self.entries.iter().filter(|entry| entry.kind().is_some()) {
            let record =
                entry.read(self.root()).context("a damaged record could hold the text; restore or delete it")?;
            redactions.extend(redact(entry, &record, text).with_context(|| entry.path.clone())?);
        }
        Ok(redactions)
    }

    /// Returns how many held the text. They keep their names, by which records find them.
    pub fn redact_package_lists(&self, text: &str) -> Result<usize> {
        let mut paths = self.folder.list(FOLDER)?;
        paths.retain(|path| path.rsplit('/').next().is_some_and(package_lists::is_file_name));
        self.folder.bring(paths.iter().map(String::as_str))?;
        let mut changed = 0;
        for path in paths {
            let stored = files::read_text(&self.root().join(&path), limits::DATA_BYTES)?;
            let mut list: Value = serde_json::from_str(&stored)
                .with_context(|| format!("{path} is damaged and could hold the text; restore or delete it"))?;
            if replace_in(&mut list, text) {
                self.folder.write(&path, format!("{list}\n").as_bytes(), true)?;
                changed += 1;
            }
        }
        Ok(changed)
    }

    /// The new records go first, so that a kill loses no result.
    pub fn replace(&mut self, redactions: &[Redacted]) -> Result<()> {
        self.add(&redactions.iter().map(|redacted| redacted.new.clone()).collect::<Vec<_>>())?;
        for Redacted { old, .. } in redactions {
            self.folder.remove(&old.path);
            anyhow::ensure!(!self.root().join(&old.path).exists(), "cannot remove {}", self.folder.shown(&old.path));
            self.entries.retain(|entry| entry.path != old.path);
        }
        Ok(())
    }
}
