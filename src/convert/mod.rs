//! Other tools' histories, in and out: github-action-benchmark's `data.js`, and CSV.

mod csv;
pub mod csv_columns;
mod csv_rows;
pub mod data_js;
pub mod export;
mod import;
mod source;
mod spreadsheet;

pub use csv::CsvHistory;
pub use source::import_file;
pub use source::read_csv;
