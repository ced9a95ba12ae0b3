//! The stored records: immutable files, where they are kept, and what they say of a new run.

mod attempts;
mod before;
mod coverage;
pub mod decide;
mod entry;
mod former_series;
mod lineage;
mod lookup;
mod redact;
mod replay;
pub mod storage;
mod store;
mod stored;
mod timeline;

pub use before::{Before, Judged};
pub use coverage::coverage;
pub use entry::{Entry, Kind, NewFile};
pub use lookup::Lookup;
pub use replay::Step;
pub use store::Store;
pub use stored::{RUN_FILE, StoredReport, VERSION, read_run, write_run};
pub use timeline::Timeline;

#[cfg(any(test, fuzzing))]
pub use stored::parse_run;
