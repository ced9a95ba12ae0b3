//! The history folder: `<suite>/<month>/<time>.<run id>.<attempt>.<fingerprint>.<kind>.json`.
//! A name tells a file's place in history, so that most work needs only the listing.

use super::stored;
use crate::files;
use crate::series::{Acceptance, Origin, Run, RunOrder, Verdict};
use anyhow::{Context, Result, bail};
use chrono::{DateTime, Datelike, NaiveDateTime};
use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

const FOLDER: &str = "history";
const STAMP: &str = "%Y%m%dT%H%M%SZ";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Run,
    Import,
    Acceptance,
}

impl Kind {
    const NAMES: [(Self, &str); 3] = [(Self::Run, "run"), (Self::Import, "import"), (Self::Acceptance, "accept")];
}

#[derive(Clone, Debug)]
pub struct Entry {
    /// Relative to the site.
    pub path: String,
    pub size: u64,
}

impl Entry {
    /// The name of the suite's folder.
    pub fn folder(&self) -> &str {
        self.path.split('/').nth(1).unwrap_or_default()
    }

    fn part(&self, index: usize) -> Option<&str> {
        self.path.rsplit('/').next()?.split('.').nth(index)
    }

    /// The run's id, as it appears in file names.
    pub fn run_id(&self) -> &str {
        self.part(1).unwrap_or_default()
    }

    pub fn kind(&self) -> Option<Kind> {
        Kind::NAMES.iter().find(|(_, name)| self.part(4) == Some(name)).map(|(kind, _)| *kind)
    }

    pub fn order(&self) -> Option<RunOrder> {
        let time = NaiveDateTime::parse_from_str(self.part(0)?, STAMP).ok()?;
        Some(RunOrder::from_file_name(time.and_utc().timestamp(), self.run_id().into()))
    }
}

/// A record that is ready to be added.
#[derive(Debug)]
pub struct NewFile {
    pub path: String,
    pub bytes: Vec<u8>,
}

impl NewFile {
    fn new(suite: &str, order: &RunOrder, attempt: u32, kind: Kind, identity: &[u8], bytes: Vec<u8>) -> Result<Self> {
        let Some(time) = DateTime::from_timestamp(order.second, 0).filter(|time| (1970..=9999).contains(&time.year()))
        else {
            bail!("run {} is dated outside the years 1970 to 9999", order.id);
        };
        let kind = Kind::NAMES.iter().find(|(known, _)| *known == kind).map_or("", |(_, name)| name);
        let name = format!("{}.{}.{attempt}.{}.{kind}.json", time.format(STAMP), order.id, files::digest(identity));
        Ok(Self { path: format!("{FOLDER}/{}/{}/{name}", files::safe_name(suite), time.format("%Y-%m")), bytes })
    }

    /// The fingerprint leaves out the verdicts, so that reporting the same results again adds nothing.
    pub fn of_run(run: &Run, verdicts: &[Option<Verdict>]) -> Result<Self> {
        let identity = stored::run_file(run, run.cells.iter().map(|cell| (cell, None)))?;
        let bytes = if verdicts.is_empty() {
            identity.clone()
        } else {
            stored::run_file(run, run.cells.iter().zip(verdicts.iter().copied()))?
        };
        let kind = if run.origin == Origin::Imported { Kind::Import } else { Kind::Run };
        Self::new(&run.suite, &run.info.order(), run.info.attempt, kind, &identity, bytes)
    }

    pub fn of_acceptance(acceptance: &Acceptance) -> Result<Self> {
        let bytes = stored::acceptance_file(acceptance)?;
        Self::new(&acceptance.suite, &acceptance.after, 0, Kind::Acceptance, &bytes.clone(), bytes)
    }

    /// A logo is kept with the history, since nothing else could bring it back.
    pub fn of_logo(name: &str, bytes: Vec<u8>) -> Self {
        Self { path: Self::logo_path(name), bytes }
    }

    /// The name comes from a record, so it is not trusted to stay in its folder.
    pub fn logo_name(name: &str) -> String {
        let name = name.trim_start_matches("logo-").replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
        format!("logo-{name}")
    }

    pub fn logo_path(name: &str) -> String {
        format!("{FOLDER}/{}", Self::logo_name(name))
    }
}

#[derive(Debug)]
pub struct Store {
    pub root: PathBuf,
    /// Sorted by path.
    pub entries: Vec<Entry>,
}

impl Store {
    pub fn list(root: &Path) -> Result<Self> {
        let folder = root.join(FOLDER);
        let mut entries = Vec::new();
        for found in walkdir::WalkDir::new(&folder)
            .follow_links(true)
            .min_depth(3)
            .max_depth(3)
            .into_iter()
            .filter(|_| folder.exists())
        {
            let found = found.with_context(|| format!("cannot list {}", folder.display()))?;
            if found.file_type().is_file() && found.path().extension().is_some_and(|extension| extension == "json") {
                let path = found.path().strip_prefix(root)?.to_string_lossy().into_owned();
                entries.push(Entry { path, size: found.metadata()?.len() });
            }
        }
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(Self { root: root.to_path_buf(), entries })
    }

    /// Changes whenever a file comes, goes or changes its size.
    pub fn digest(&self) -> String {
        let listing: String =
            self.entries.iter().flat_map(|entry| [entry.path.clone(), entry.size.to_string()]).collect();
        files::digest(listing.as_bytes())
    }

    /// Fails if any file is of a newer format. The version comes first in a file, so its start is enough.
    pub fn check_versions(&self) -> Result<()> {
        for path in self.entries.iter().map(|entry| self.root.join(&entry.path)) {
            let mut start = [0; 13];
            let is_current = std::fs::File::open(&path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
                && start == *br#"{"version":1,"#;
            if !is_current
                && let Some(error) = stored::read_run(&path).err().filter(|error| error.is::<files::NewerFormat>())
            {
                return Err(error);
            }
        }
        Ok(())
    }

    /// The path at which the file must be written, or `None` if the history has it. A damaged copy stays, and gets a
    /// sound one beside it.
    pub fn missing(&self, file: &NewFile) -> Option<Entry> {
        let mut entry = Entry { path: file.path.clone(), size: file.bytes.len() as u64 };
        loop {
            let path = self.root.join(&entry.path);
            let is_sound = match entry.kind() {
                _ if !path.exists() => return Some(entry),
                _ if std::fs::read(&path).is_ok_and(|bytes| bytes == file.bytes) => true,
                Some(Kind::Run | Kind::Import) => stored::read_run(&path).is_ok(),
                Some(Kind::Acceptance) => stored::read_acceptance(&path).is_ok(),
                None => return Some(entry),
            };
            if is_sound {
                return None;
            }
            entry.path = format!("{}.again.json", entry.path.trim_end_matches(".json"));
        }
    }

    pub fn add(&mut self, new: Vec<(Entry, &[u8])>) -> Result<()> {
        let mut folders = BTreeSet::new();
        for (entry, bytes) in new {
            files::write_via(&self.root, &self.root.join(&entry.path), bytes, true)?;
            folders.extend(Path::new(&entry.path).ancestors().skip(1).map(|folder| self.root.join(folder)));
            self.entries.extend(entry.kind().map(|_| entry));
        }
        self.entries.sort_by(|a, b| a.path.cmp(&b.path));
        self.entries.dedup_by(|a, b| a.path == b.path);
        folders.iter().try_for_each(|folder| files::sync_folder(folder))
    }
}
