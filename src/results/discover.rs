//! Finds the files under the paths given, opening artifact zips on the way.

use super::absences::{UNDOWNLOADED_FILE, UNSTARTED_FILE, Undownloaded, Unstarted};
use super::record::{EARLIER_FOLDER, LOADS_FOLDER, PROFILES_FOLDER};
use crate::util::{files, limits, versioned};
use anyhow::{Context, Result, bail};
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// A file that gave no cell, and why.
#[derive(Clone, Debug)]
pub struct Stray {
    pub file: String,
    pub reason: String,
}

/// A file that may hold results.
#[derive(Debug)]
pub struct ResultFile {
    pub path: PathBuf,
    /// The path as the user knows it, which for a zip's member is not where it lies.
    pub shown: String,
    /// Given on the command line itself, so it is read whatever its name.
    pub is_named: bool,
}

impl ResultFile {
    pub fn name(&self) -> &str {
        &self.shown[memchr::memrchr(b'/', self.shown.as_bytes()).map_or(0, |slash| slash + 1)..]
    }

    /// The name less its `.json` or `.jsonl`, if it has one.
    pub fn json_stem(&self) -> Option<&str> {
        let (stem, extension) = self.name().rsplit_once('.')?;
        (extension.eq_ignore_ascii_case("json") || extension.eq_ignore_ascii_case("jsonl")).then_some(stem)
    }

    pub fn stray(&self, reason: impl Into<String>) -> Stray {
        Stray { file: self.shown.clone(), reason: crate::util::secrets::hide(&reason.into()) }
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }
}

/// All files under the paths that `report` was given.
#[derive(Debug, Default)]
pub struct Found {
    pub(super) files: Vec<ResultFile>,
    pub(super) strays: Vec<Stray>,
    /// The folders of samples that were taken for their traces.
    pub(super) profiles: Vec<ResultFile>,
    /// The names of artifacts that exist, and that a download failed to bring here.
    pub undownloaded: Vec<String>,
    /// The cells whose job no runner took.
    pub unstarted: std::collections::HashSet<String>,
    unpacked: Vec<TempDir>,
    zip_bytes: u64,
    zip_entries: usize,
    visited: HashSet<PathBuf>,
}

impl Found {
    /// A path that does not exist is named among the strays: when every job fails, no artifact folder is made.
    pub fn under(paths: &[PathBuf]) -> Self {
        let mut found = Self::default();
        for path in paths {
            found.walk(path, &path.to_string_lossy(), 0);
        }
        for note in found.files.extract_if(.., |file| file.name() == UNDOWNLOADED_FILE) {
            match versioned::read::<Undownloaded>(&note.path) {
                Ok(lost) => found.undownloaded.extend(lost.artifacts),
                Err(error) => found.strays.push(note.stray(format!("{error:#}"))),
            }
        }
        for note in found.files.extract_if(.., |file| file.name() == UNSTARTED_FILE) {
            match versioned::read::<Unstarted>(&note.path) {
                Ok(unstarted) => found.unstarted.extend(unstarted.cells),
                Err(error) => found.strays.push(note.stray(format!("{error:#}"))),
            }
        }
        found
    }

    /// The files of this name, at any depth.
    pub fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Path> {
        self.files.iter().filter(move |file| file.name() == name).map(|file| file.path.as_path())
    }

    fn walk(&mut self, root: &Path, shown_root: &str, zip_depth: usize) {
        let shown = |path: &Path| match path.as_os_str().as_encoded_bytes().get(root.as_os_str().len()..) {
            Some(rest @ [_, ..]) => {
                [shown_root.trim_end_matches('/'), "/", String::from_utf8_lossy(rest).trim_start_matches('/')].concat()
            }
            _ => shown_root.to_string(),
        };
        // Paths of one folder differ only at the end, so comparing them whole is the same order, and faster.
        let by_name = |a: &walkdir::DirEntry, b: &walkdir::DirEntry| a.path().as_os_str().cmp(b.path().as_os_str());
        let mut walker =
            walkdir::WalkDir::new(root).follow_links(true).max_depth(limits::NESTING).sort_by(by_name).into_iter();
        while let Some(entry) = walker.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let reason = error
                        .io_error()
                        .map_or("a link that leads back to its own folder".into(), |e| format!("cannot be read: {e}"));
                    self.strays.push(Stray { file: shown(error.path().unwrap_or(root)), reason });
                    continue;
                }
            };
            let is_named = entry.depth() == 0;
            // Two ways to one folder or named file must not count its results twice.
            let needs_check = entry.file_type().is_dir() || entry.path_is_symlink() || is_named;
            let is_repeat = needs_check && entry.path().canonicalize().is_ok_and(|real| !self.visited.insert(real));
            if entry.file_type().is_dir()
                && (is_repeat
                    || (!is_named
                        && [".git", EARLIER_FOLDER, LOADS_FOLDER, PROFILES_FOLDER]
                            .iter()
                            .any(|name| entry.file_name() == *name)))
            {
                if !is_repeat && entry.file_name() == PROFILES_FOLDER {
                    self.profiles.push(ResultFile { shown: shown(entry.path()), path: entry.into_path(), is_named });
                }
                walker.skip_current_dir();
            } else if entry.file_type().is_dir() && entry.depth() == limits::NESTING {
                let reason = format!("not searched: folders are nested deeper than the limit of {}", limits::NESTING);
                self.strays.push(Stray { file: shown(entry.path()), reason });
            } else if is_repeat || entry.file_type().is_dir() {
            } else if entry.path().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zip"))
                || (is_named && is_zip(&entry))
            {
                if let Err(error) = self.unzip(entry.path(), &shown(entry.path()), zip_depth) {
                    self.strays.push(Stray { file: shown(entry.path()), reason: format!("{error:#}") });
                }
            } else if entry.file_type().is_file() || is_named {
                self.files.push(ResultFile { shown: shown(entry.path()), path: entry.into_path(), is_named });
            }
        }
    }

    fn unzip(&mut self, path: &Path, shown: &str, depth: usize) -> Result<()> {
        if depth >= limits::ZIP_DEPTH {
            bail!("zips are nested deeper than the limit of {}", limits::ZIP_DEPTH);
        }
        let mut archive = zip::ZipArchive::new(File::open(path)?).context("not a readable zip")?;
        let sizes =
            (0..archive.len()).map(|index| Ok(archive.by_index_raw(index)?.size())).collect::<Result<Vec<u64>>>()?;
        let bytes = sizes.iter().fold(self.zip_bytes, |sum, size| sum.saturating_add(*size));
        if bytes > limits::ZIP_BYTES || self.zip_entries + sizes.len() > limits::ZIP_ENTRIES {
            bail!(
                "unpacked, the zips would pass the limit of {} MiB or {} files",
                limits::ZIP_BYTES >> 20,
                limits::ZIP_ENTRIES
            );
        }
        self.zip_bytes = bytes;
        self.zip_entries += sizes.len();
        let scratch = tempfile::tempdir().context("cannot make a folder to unpack it in")?;
        let root = scratch.path().join(path.file_stem().filter(|stem| *stem != "..").unwrap_or("zip".as_ref()));
        files::create_dir(&root)?;
        self.unpacked.push(scratch);
        for index in 0..archive.len() {
            let name =
                archive.by_index_raw(index).map(|member| String::from_utf8_lossy(member.name_raw()).into_owned())?;
            if let Err(error) = extract(&mut archive, index, &name, &root) {
                self.strays.push(Stray { file: format!("{shown}/{name}"), reason: format!("{error:#}") });
            }
        }
        self.walk(&root, shown, depth + 1);
        Ok(())
    }
}

fn is_zip(entry: &walkdir::DirEntry) -> bool {
    let mut start = [0; 4];
    entry.file_type().is_file()
        && File::open(entry.path()).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *b"PK\x03\x04"
}

fn extract(archive: &mut zip::ZipArchive<File>, index: usize, name: &str, root: &Path) -> Result<()> {
    let member = archive.by_index(index)?;
    let name = name.replace('\\', "/");
    if member.is_dir() || name.starts_with("__MACOSX/") {
        return Ok(());
    }
    if member.is_symlink() || name.starts_with('/') || name.split('/').any(|part| part == "..") {
        bail!("not unpacked: it is a link, or its path leaves the zip");
    }
    let size = member.size();
    if size > limits::DATA_BYTES {
        bail!(limits::too_large(limits::DATA_BYTES));
    }
    let target = root.join(name);
    files::create_dir(target.parent().unwrap_or(root))?;
    // One byte more than it declares is enough to tell that it lied.
    let copied = std::io::copy(&mut member.take(size + 1), &mut File::create(&target)?);
    if !copied.as_ref().is_ok_and(|copied| *copied == size) {
        fs::remove_file(&target)?;
        copied?;
        bail!("it does not have the size that the zip declares");
    }
    Ok(())
}
