//! The history folder: listing it, and adding to it.

use super::entry::{Entry, FOLDER, NewFile};
use super::stored;
use crate::files;
use crate::series::Run;
use crate::versioned::NewerFormat;
use anyhow::{Context, Result};
use std::collections::{BTreeSet, HashMap};
use std::io::Read;
use std::path::{Path, PathBuf};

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
        if !folder.exists() {
            return Ok(Self { root: root.to_path_buf(), entries });
        }
        for found in walkdir::WalkDir::new(&folder).follow_links(true).min_depth(3).max_depth(3) {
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

    /// Fails if any file is of a newer format. The version comes first in a file, so its start is usually enough.
    pub fn check_versions(&self) -> Result<()> {
        let known: Vec<String> = (1..=stored::VERSION).map(|version| format!(r#"{{"version":{version},"#)).collect();
        for entry in &self.entries {
            let mut start = [0; 13];
            let read =
                std::fs::File::open(self.root.join(&entry.path)).and_then(|mut file| file.read_exact(&mut start));
            if read.is_ok() && known.iter().any(|known| known.as_bytes() == start) {
                continue;
            }
            if let Err(error) = entry.read(&self.root)
                && error.is::<NewerFormat>()
            {
                return Err(error);
            }
        }
        Ok(())
    }

    /// The files that the history lacks, each with the entry that it must be written as.
    pub fn lacking<'a>(&self, files: &'a [NewFile]) -> Vec<(Entry, &'a [u8])> {
        let mut by_attempt: HashMap<_, Vec<&Entry>> = HashMap::new();
        for entry in &self.entries {
            by_attempt.entry(entry.attempt_key()).or_default().push(entry);
        }
        let mut lacking = Vec::new();
        for file in files {
            let Some(entry) = self.place_for(file) else { continue };
            let others = by_attempt.get(&entry.attempt_key()).map_or(&[][..], Vec::as_slice);
            if !self.repeats_the_last_word(file, others) {
                lacking.push((entry, file.bytes.as_slice()));
            }
        }
        lacking
    }

    /// `None` if this very file is there. A damaged copy stays, and gets a sound one beside it.
    fn place_for(&self, file: &NewFile) -> Option<Entry> {
        let mut entry = Entry { path: file.path.clone(), size: file.bytes.len() as u64 };
        while let Ok(present) = std::fs::read(self.root.join(&entry.path)) {
            if present.trim_ascii_end() == file.bytes.trim_ascii_end() {
                return None;
            }
            if entry.kind().is_none() {
                break;
            }
            entry.path = format!("{}.again.json", entry.path.trim_end_matches(".json"));
        }
        Some(entry)
    }

    /// Whether the latest of `others`, the records of the same attempt, already has these results.
    fn repeats_the_last_word(&self, file: &NewFile, others: &[&Entry]) -> bool {
        let parse = |text: &str| stored::parse_run(Path::new(&file.path), text).ok().map(|report| report.run);
        let stored = others.iter().filter_map(|entry| parse(&entry.read(&self.root).ok()?));
        let Some(last) = stored.max_by_key(Run::edition) else { return false };
        let Some(run) = parse(&String::from_utf8_lossy(&file.bytes)) else { return false };
        Run { reported: last.reported, ..run } == last
    }

    pub fn add(&mut self, new: Vec<(Entry, &[u8])>) -> Result<()> {
        let mut folders = BTreeSet::new();
        for (entry, bytes) in new {
            files::write_via(&self.root, &self.root.join(&entry.path), bytes, true)?;
            folders.extend(Path::new(&entry.path).ancestors().skip(1).map(|folder| self.root.join(folder)));
            if entry.kind().is_some() {
                self.entries.push(entry);
            }
        }
        self.entries.sort_by(|a, b| a.path.cmp(&b.path));
        self.entries.dedup_by(|a, b| a.path == b.path);
        folders.iter().try_for_each(|folder| files::sync_folder(folder))
    }
}
