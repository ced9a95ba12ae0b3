//! A record's name: `<suite>/<month>/<time>.<run id>.<attempt>.<fingerprint>.<kind>.json`, with `.gz` if it is large.
//!
//! It tells the record's place in history, so that most work needs only the listing, and its fingerprint shows damage.

use super::stored::{self, package_lists};
use crate::series::{Acceptance, Exclusion, Origin, Run, RunOrder, Verdict};
use crate::util::files;
use crate::util::versioned::{self, NewerFormat};
use anyhow::{Result, bail};
use chrono::{DateTime, Datelike, NaiveDateTime};
use std::path::Path;

pub const FOLDER: &str = "history";
const STAMP: &str = "%Y%m%dT%H%M%SZ";

/// What a history record is of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Run,
    Import,
    /// A run of a release branch or tag. No replay sees it, since its suite file may be an old one.
    Release,
    Acceptance,
    Exclusion,
}

impl Kind {
    const ALL: [Self; 5] = [Self::Run, Self::Import, Self::Release, Self::Acceptance, Self::Exclusion];

    fn name(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Import => "import",
            Self::Release => "release",
            Self::Acceptance => "accept",
            Self::Exclusion => "exclude",
        }
    }
}

/// One record of the history, known by its path.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Relative to the site.
    pub path: String,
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
        Kind::ALL.into_iter().find(|kind| self.part(4) == Some(kind.name()))
    }

    /// Whether it is of a run that the replay takes in.
    pub fn is_run(&self) -> bool {
        matches!(self.kind(), Some(Kind::Run | Kind::Import))
    }

    pub fn order(&self) -> Option<RunOrder> {
        let time = NaiveDateTime::parse_from_str(self.part(0)?, STAMP).ok()?;
        Some(RunOrder::from_file_name(time.and_utc().timestamp(), self.run_id().into()))
    }

    /// What the records of one run share.
    pub fn run_key(&self) -> [&str; 2] {
        [self.folder(), self.run_id()]
    }

    /// What the records of one attempt of one run share.
    pub fn attempt_key(&self) -> [&str; 4] {
        [self.folder(), self.run_id(), self.part(2).unwrap_or_default(), self.part(4).unwrap_or_default()]
    }

    /// The record's text, if it is as it was written.
    pub fn read(&self, root: &Path) -> Result<String> {
        let path = root.join(&self.path);
        let text = stored::read_text(&path)?;
        if self.part(3) == Some(&fingerprint(&text)) {
            return Ok(text);
        }
        if let Some(found) = versioned::version_of(&text).filter(|version| *version > stored::VERSION) {
            return Err(anyhow::Error::new(NewerFormat { found, known: stored::VERSION }).context(self.path.clone()));
        }
        bail!("{}: its content does not match the fingerprint in its name", path.display())
    }
}

fn fingerprint(text: &str) -> String {
    // git may have changed the line's end.
    let mut line = format!("{}\n", text.trim_end());
    if line.starts_with(r#"{"version":1,"#) {
        // Version 1 left the verdicts out.
        for verdict in Verdict::ALL {
            line = line.replace(&format!(r#","verdict":"{}","metrics":"#, verdict.name()), r#","metrics":"#);
        }
    }
    files::digest(line.as_bytes())
}

/// A record that is ready to be added.
#[derive(Clone, Debug)]
pub struct NewFile {
    /// None for a logo, or a list of packages.
    pub suite: Option<String>,
    pub path: String,
    pub bytes: Vec<u8>,
}

impl NewFile {
    fn new(suite: &str, order: &RunOrder, number: u32, kind: Kind, mut bytes: Vec<u8>) -> Result<Self> {
        let Some(time) = DateTime::from_timestamp(order.second, 0).filter(|time| (1970..=9999).contains(&time.year()))
        else {
            bail!("run {} is dated outside the years 1970 to 9999", order.id);
        };
        let mut name =
            format!("{}.{}.{number}.{}.{}.json", time.format(STAMP), order.id, files::digest(&bytes), kind.name());
        if let Some(packed) = stored::pack(&bytes)? {
            name += stored::PACKED;
            bytes = packed;
        }
        bytes.shrink_to_fit();
        Ok(Self {
            path: format!("{FOLDER}/{}/{}/{name}", files::safe_name(suite), time.format("%Y-%m")),
            suite: Some(suite.into()),
            bytes,
        })
    }

    /// A record with the place of `entry`, and this text.
    pub fn in_place_of(entry: &Entry, suite: String, text: String) -> Result<Self> {
        let old_fingerprint = format!(".{}.", entry.part(3).unwrap_or_default());
        let mut path =
            entry.path.trim_end_matches(stored::PACKED).replace(&old_fingerprint, &format!(".{}.", fingerprint(&text)));
        let packed = stored::pack(text.as_bytes())?;
        if packed.is_some() {
            path += stored::PACKED;
        }
        Ok(Self { suite: Some(suite), path, bytes: packed.unwrap_or(text.into_bytes()) })
    }

    /// `verdicts` are those of the run's cells, or empty. The record comes last, after the lists of packages that it names.
    pub fn of_run(run: &Run, verdicts: &[Option<Verdict>]) -> Result<Vec<Self>> {
        let cells = run.cells.iter().enumerate().map(|(place, cell)| (cell, verdicts.get(place).copied().flatten()));
        let mut bytes = Vec::new();
        let mut files = Vec::new();
        for list in stored::write_run_for_site(&mut bytes, run, cells)? {
            let path = Self::package_list_path(&package_lists::digest(&list));
            files.push(Self { suite: None, path, bytes: package_lists::file(&list)? });
        }
        let kind = match (run.origin, &run.info.release) {
            (Origin::Imported, _) => Kind::Import,
            (_, Some(_)) => Kind::Release,
            (_, None) => Kind::Run,
        };
        files.push(Self::new(&run.suite, &run.info.order(), run.info.attempt, kind, bytes)?);
        Ok(files)
    }

    pub fn package_list_path(digest: &str) -> String {
        format!("{FOLDER}/{}", package_lists::file_name(digest))
    }

    pub fn of_acceptance(acceptance: &Acceptance) -> Result<Self> {
        Self::new(&acceptance.suite, &acceptance.after, 0, Kind::Acceptance, stored::acceptance_file(acceptance)?)
    }

    pub fn of_exclusion(exclusion: &Exclusion) -> Result<Self> {
        let bytes = stored::exclusion_file(exclusion)?;
        Self::new(&exclusion.suite, &exclusion.run, exclusion.number, Kind::Exclusion, bytes)
    }

    /// A logo is kept with the history, since nothing else could bring it back.
    pub fn of_logo(name: &str, bytes: Vec<u8>) -> Self {
        Self { path: Self::logo_path(name), suite: None, bytes }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_tells_the_kind_and_the_place() {
        for (name, kind, second) in [
            ("20260102T000000Z.7.1.abc.run.json", Some(Kind::Run), Some(1_767_312_000)),
            ("20260102T000001Z.7.1.abc.import.json.gz", Some(Kind::Import), Some(1_767_312_001)),
            ("20260102T000000Z.7.1.abc.accept.json", Some(Kind::Acceptance), Some(1_767_312_000)),
            ("notes.json", None, None),
        ] {
            let entry = Entry { path: format!("history/s/2026-01/{name}") };
            assert_eq!(entry.kind(), kind, "{name}");
            assert_eq!(entry.order().map(|order| order.second), second, "{name}");
        }
    }

    #[test]
    fn only_a_change_of_content_changes_the_fingerprint() {
        let record = r#"{"version":1,"id":"a","metrics":{"x":1}}"#;
        for (other, is_same) in [
            (format!("{record}\r\n"), true),
            (record.replace(r#","metrics"#, r#","verdict":"ok","metrics"#), true),
            (record.replace(":1}", ":2}"), false),
        ] {
            assert_eq!(fingerprint(&other) == fingerprint(record), is_same, "{other}");
        }
    }
}
