//! The dashboard: its page, and the data files that the page loads. The page computes no verdict of its own.
//!
//! A data file is a script of `benchgrid.add(path, value)` lines, so that it loads from `file://`
//! and a new run is appended without reading what is there.

mod badge;
mod board;
mod chunks;
mod data;
mod latest;
mod overview;
mod views;

pub use board::Board;
pub use data::{DATA_PREFIX, DataFile, FOLDER, index_file, month};

pub const INDEX: &str = "index.html";
/// In the first lines of the page.
pub const PAGE_MARKER: &str = "Written by benchgrid";

macro_rules! assets {
    ($($name:literal),+ $(,)?) => {
        [$((concat!("view/page/", $name), include_str!(concat!("../../templates/dashboard/", $name)))),+]
    };
}

/// The page's files by their path in a site, with `index.html` last, so that it never names a file that is not there.
pub fn page_files() -> impl Iterator<Item = (&'static str, &'static str)> {
    let assets = assets![
        "style.css",
        "dom.js",
        "format.js",
        "data.js",
        "state.js",
        "chart.js",
        "table.js",
        "overview.js",
        "trends.js",
        "tradeoff.js",
        "compare.js",
        "accuracy.js",
        "runs.js",
        "app.js",
    ];
    assets.into_iter().chain([(INDEX, include_str!("../../templates/dashboard/index.html"))])
}
