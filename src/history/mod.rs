//! The stored records: immutable files, and the ways in and out of them.

mod coverage;
pub mod csv;
pub mod data_js;
pub mod export;
mod source;
mod spreadsheet;
mod store;
mod stored;
mod timeline;

pub use coverage::coverage;
pub use source::{import_file, read_csv};
pub use store::{Entry, Kind, NewFile, Store};
pub use stored::{RUN_FILE, read_run, write_run};
pub use timeline::{Timeline, resolve_own};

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
