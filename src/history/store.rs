//! The history folder: listing it, and adding to it.

use super::attempts;
use super::entry::{Entry, FOLDER, Kind, NewFile};
use super::storage::Folder;
use super::stored;
use crate::series::{Run, RunOrder};
use crate::util::files;
use crate::util::versioned::NewerFormat;
use anyhow::Result;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::Read;
use std::path::Path;
use std::rc::Rc;

/// The records of a site's history.
pub struct Store {
    pub folder: Rc<Folder>,
    /// Sorted by path.
    pub entries: Vec<Entry>,
}

impl Store {
    pub fn list(folder: Rc<Folder>) -> Result<Self> {
        let is_record =
            |path: &String| path.matches('/').count() == 3 && path.trim_end_matches(stored::PACKED).ends_with(".json");
        let entries = folder.list(FOLDER)?.into_iter().filter(is_record).map(|path| Entry { path }).collect();
        Ok(Self { folder, entries })
    }

    pub fn root(&self) -> &Path {
        &self.folder.root
    }

    /// Makes these records readable.
    pub fn bring<'a>(&self, entries: impl IntoIterator<Item = &'a Entry>) -> Result<()> {
        self.folder.bring(entries.into_iter().map(|entry| entry.path.as_str()))
    }

    pub fn suite_folders(&self) -> BTreeSet<&str> {
        self.entries.iter().map(Entry::folder).collect()
    }

    /// Changes whenever a file comes or goes.
    pub fn digest(&self) -> String {
        files::digest(self.entries.iter().map(|entry| entry.path.as_str()).collect::<String>().as_bytes())
    }

    /// Of the records that are readable.
    pub fn bytes(&self) -> u64 {
        self.folder.bytes(self.entries.iter().map(|entry| entry.path.as_str()))
    }

    /// Fails if any file is of a newer format. The version comes first in a file, so its start is usually enough.
    pub fn check_versions(&self) -> Result<()> {
        self.bring(&self.entries)?;
        let known: Vec<String> = (1..=stored::VERSION).map(|version| format!(r#"{{"version":{version},"#)).collect();
        for entry in &self.entries {
            let mut start = [0; 13];
            let read = std::fs::File::open(self.root().join(&entry.path)).and_then(|mut file| {
                if entry.path.ends_with(stored::PACKED) {
                    flate2::read::GzDecoder::new(file).read_exact(&mut start)
                } else {
                    file.read_exact(&mut start)
                }
            });
            if read.is_ok() && known.iter().any(|known| known.as_bytes() == start) {
                continue;
            }
            if let Err(error) = entry.read(self.root())
                && error.is::<NewerFormat>()
            {
                return Err(error);
            }
        }
        Ok(())
    }

    /// The files that the history lacks, each under the name that it must be written as.
    pub fn lacking(&self, files: &[NewFile]) -> Result<Vec<NewFile>> {
        let mut by_attempt: HashMap<_, Vec<&Entry>> = HashMap::new();
        for entry in &self.entries {
            by_attempt.entry(entry.attempt_key()).or_default().push(entry);
        }
        let wanted: Vec<Entry> = files.iter().map(|file| Entry { path: file.path.clone() }).collect();
        let others = wanted.iter().map(|entry| by_attempt.get(&entry.attempt_key()).map_or(&[][..], Vec::as_slice));
        let shared = wanted.iter().filter(|entry| entry.kind().is_none());
        self.bring(others.clone().flatten().copied().chain(shared))?;
        let mut lacking = Vec::new();
        for (file, others) in files.iter().zip(others) {
            if let Some(entry) = self.place_for(file).filter(|_| !self.repeats_the_last_word(file, others)) {
                lacking.push(NewFile { path: entry.path, ..file.clone() });
            }
        }
        Ok(lacking)
    }

    /// `None` if this very record is there. A damaged copy stays, and gets a sound one beside it.
    fn place_for(&self, file: &NewFile) -> Option<Entry> {
        let mut entry = Entry { path: file.path.clone() };
        while entry.kind().is_some() && self.root().join(&entry.path).exists() {
            if entry.read(self.root()).is_ok() {
                return None;
            }
            let (stem, ending) = entry.path.rsplit_once(".json")?;
            entry.path = format!("{stem}.again.json{ending}");
        }
        Some(entry)
    }

    /// Whether the latest of `others`, the records of the same attempt, already has these results.
    fn repeats_the_last_word(&self, file: &NewFile, others: &[&Entry]) -> bool {
        let path = &self.root().join(&file.path);
        let parse = |text: Result<String>| stored::parse_run(path, &text.ok()?).ok().map(|report| report.run);
        let stored = others.iter().filter_map(|entry| parse(entry.read(self.root())));
        let Some(last) = stored.max_by_key(Run::edition) else { return false };
        let Some(run) = parse(stored::unpack(path, &file.bytes)) else { return false };
        // An earlier release stored more of the same results.
        let as_stored_today = |run: &Run| {
            let mut bytes = Vec::new();
            stored::write_run(&mut bytes, run, run.cells.iter().map(|cell| (cell, None))).ok().map(|()| bytes)
        };
        as_stored_today(&Run { reported: last.reported, ..run }) == as_stored_today(&last)
    }

    pub fn add(&mut self, new: &[NewFile]) -> Result<()> {
        let mut folders = BTreeSet::new();
        for NewFile { path, bytes, .. } in new {
            let entry = Entry { path: path.clone() };
            self.folder.write(&entry.path, bytes, true)?;
            folders.extend(Path::new(&entry.path).ancestors().skip(1).map(|folder| self.root().join(folder)));
            if entry.kind().is_some() {
                self.entries.push(entry);
            }
        }
        self.entries.sort_by(|a, b| a.path.cmp(&b.path));
        self.entries.dedup_by(|a, b| a.path == b.path);
        folders.iter().filter(|_| self.folder.is_local()).try_for_each(|folder| files::sync_folder(folder))
    }

    /// The records that a replay takes in. A run that benchgrid measured itself says more than an imported copy of it.
    pub fn standing_entries(&self) -> impl Iterator<Item = &Entry> {
        let measured = self.entries.iter().filter(|entry| entry.kind() == Some(Kind::Run));
        let measured: HashSet<[&str; 2]> = measured.map(Entry::run_key).collect();
        self.entries.iter().filter(move |entry| match entry.kind() {
            Some(Kind::Import) => !measured.contains(&entry.run_key()),
            kind => kind != Some(Kind::Release),
        })
    }

    /// Where the records of one of a suite's runs begin: at its first attempt.
    pub fn place_of(&self, suite_folder: &str, run_id: &str) -> Option<RunOrder> {
        let ids = [Some(run_id), attempts::given_id(run_id)];
        let is_its =
            |entry: &&Entry| entry.folder() == suite_folder && ids.contains(&Some(entry.run_id())) && entry.is_run();
        self.standing_entries().filter(is_its).filter_map(Entry::order).min()
    }

    /// The run's first attempt that is stored.
    pub fn first_attempt(&self, suite: &str, run: &str) -> Result<Option<Run>> {
        let folder = files::safe_name(suite);
        let id = files::safe_name(run);
        let records = self
            .entries
            .iter()
            .filter(|entry| entry.run_id() == id && entry.folder() == folder && entry.kind() == Some(Kind::Run));
        self.bring(records.clone())?;
        let mut reports = Vec::new();
        for entry in records {
            let path = self.root().join(&entry.path);
            reports.extend(
                entry.read(self.root()).and_then(|text| stored::parse_run(&path, &text)).map(|report| report.run),
            );
        }
        Ok(attempts::first_of(reports.iter()).cloned())
    }

    /// The id under which the history will show a run that is not stored yet, if that is not its own.
    pub fn own_id_for(&self, run: &Run) -> Result<Option<String>> {
        let first = self.first_attempt(&run.suite, &run.info.id)?;
        Ok(first.filter(|first| first.info.attempt <= run.info.attempt).and_then(|first| attempts::own_id(&first, run)))
    }

    /// Sites of version 3 hold such an attempt under its own id. More reports of it must join it there.
    pub fn stored_own_id(&self, run: &Run) -> Option<String> {
        let id = attempts::id_by_image(run);
        let stored_id = files::safe_name(&id);
        let folder = files::safe_name(&run.suite);
        let is_its = |entry: &Entry| entry.run_id() == stored_id && entry.folder() == folder && entry.is_run();
        self.entries.iter().any(is_its).then_some(id)
    }
}
