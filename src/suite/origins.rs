//! The lines that a variant's settings came from.

use super::at::At;
use super::yaml::{Source, join};

/// A part of a suite file that went into a variant's settings.
#[derive(Clone, Debug)]
pub struct Level {
    file: String,
    path: String,
    /// The keys whose inherited value it dropped.
    clears: Vec<&'static str>,
}

impl Level {
    pub fn new(at: &At, clears: Vec<&'static str>) -> Self {
        Self { file: at.source.file.clone(), path: at.path.clone(), clears }
    }
}

/// The levels of one cell, in the order in which they merge.
pub struct Origins<'a> {
    sources: &'a [Source],
    levels: Vec<Level>,
}

impl<'a> Origins<'a> {
    /// `workload` is the place of the cell's among the variant's.
    pub(super) fn new(sources: &'a [Source], levels: &[Level], workload: usize) -> Self {
        let mut origins = Self { sources, levels: levels.to_vec() };
        if let Some(lister) = origins.levels.iter().rfind(|level| origins.place(level, "workloads").is_some()) {
            let path = join(&lister.path, &format!("workloads[{workload}]"));
            origins.levels.push(Level { file: lister.file.clone(), path, clears: Vec::new() });
        }
        origins
    }

    fn place(&self, level: &Level, key: &str) -> Option<String> {
        let source = self.source(level)?;
        let path = join(&level.path, key);
        // An image's name may stand alone.
        let is_short = key == "image.latest" && !source.has_keys(&join(&level.path, "image"));
        let path = if is_short { join(&level.path, "image") } else { path };
        source.has(&path).then(|| source.place(&path))
    }

    fn source(&self, level: &Level) -> Option<&Source> {
        self.sources.iter().find(|source| source.file == level.file)
    }

    /// Each line that adds to a key.
    pub fn all(&self, key: &str) -> Vec<String> {
        let top = key.split('.').next().unwrap_or(key);
        let first = self.levels.iter().rposition(|level| level.clears.contains(&top)).unwrap_or(0);
        self.levels[first..].iter().filter_map(|level| self.place(level, key)).collect()
    }

    pub fn workload(&self) -> Option<String> {
        let level = self.levels.last()?;
        Some(self.source(level)?.place(&level.path))
    }

    /// The last line that gives a server or a client its command, in any of the three ways.
    pub fn command(&self, role: &str) -> Option<String> {
        self.levels.iter().rev().find_map(|level| {
            let is_name = !self.source(level)?.has_keys(&join(&level.path, role));
            let by_key = ["command", "preset"].iter().find_map(|key| self.place(level, &format!("{role}.{key}")));
            by_key.or_else(|| self.place(level, role).filter(|_| is_name))
        })
    }

    /// The last line that sets any of these keys.
    pub fn last(&self, keys: &[&str]) -> Option<String> {
        self.levels.iter().rev().find_map(|level| keys.iter().find_map(|key| self.place(level, key)))
    }
}
