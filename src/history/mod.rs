//! The stored records: immutable files, the ways in and out of them, and what they say of a new run.

mod attempts;
pub mod backtest;
mod before;
mod coverage;
pub mod csv;
pub mod csv_columns;
mod csv_rows;
pub mod data_js;
pub mod decide;
mod entry;
pub mod export;
mod import;
mod redact;
mod replay;
mod source;
mod spreadsheet;
mod store;
mod stored;
mod timeline;

pub use before::{Before, Judged};
pub use coverage::coverage;
pub use entry::{Entry, Kind, NewFile};
pub use import::Import;
pub use replay::Step;
pub use source::{import_file, read_csv};
pub use store::Store;
#[cfg(any(test, fuzzing))]
pub use stored::parse_run;
pub use stored::{RUN_FILE, StoredReport, VERSION, read_run, write_run};
pub use timeline::Timeline;
