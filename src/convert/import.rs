//! What an import gives.

use crate::history::NewFile;
use indexmap::IndexMap;

/// Runs read from another tool's history, with an account of every point.
#[derive(Debug, Default)]
pub struct Import {
    pub files: Vec<NewFile>,
    pub runs: usize,
    pub points: usize,
    /// The points that were not kept, by reason.
    pub dropped: IndexMap<&'static str, usize>,
    pub notes: Vec<String>,
}

impl Import {
    pub fn count_dropped(&mut self, reason: &'static str, count: usize) {
        if count > 0 {
            *self.dropped.entry(reason).or_default() += count;
        }
    }
}

/// The name for one of a file's `sources` suites, when the user has named the import. Several suites stay apart.
pub fn given_name(given: &str, source: &str, sources: usize) -> String {
    if sources > 1 { format!("{given}-{}", crate::util::text::format::clip(source, 80)) } else { given.to_string() }
}
