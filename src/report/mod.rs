//! One run's results and verdicts, and the files that tell of them.

mod atom;
mod capacity;
pub mod chat;
mod finished;
pub mod fit;
mod folder;
mod format;
mod json;
mod make;
pub mod markdown;
mod ranking;
mod ranking_text;
mod results_table;
pub mod saved;
pub mod status;
mod table;
mod totals;
mod write;

pub use finished::Report;
pub use folder::{OF_MAIN_FILE, passed_series};
pub use make::{Against, Request, Source, Unplanned, make};
pub use write::{Extras, SUMMARY_FILE, check_folder, write};
