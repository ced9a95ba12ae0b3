//! The dashboard: its page, and the data files that the page loads. The page computes no verdict of its own.
//!
//! A data file is a script of `benchgrid.add(path, value)` lines, so that it loads from `file://`
//! and a new run is appended without reading what is there.

mod badge;
mod board;
mod chunks;

pub use board::Board;
pub use chunks::{month, run_chunks};

use crate::files;
use serde::Serialize;

/// Everything in this folder of a site is derived.
pub const FOLDER: &str = "view";
pub const INDEX: &str = "index.html";
/// In the first lines of the page.
pub const PAGE_MARKER: &str = "Written by benchgrid";
pub const DATA_PREFIX: &str = "benchgrid.add(";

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

/// A file's path in the site, and text for it.
pub type DataFile = (String, String);

/// `key` is the file's name under the data folder, less its extension.
fn data_file(key: &str, value: &impl Serialize) -> DataFile {
    let (name, value) = (serde_json::json!(key), serde_json::to_string(value).unwrap_or_default());
    (format!("{FOLDER}/data/{key}.js"), format!("{DATA_PREFIX}{name},{value});\n"))
}

/// The list of suites, which is the first thing that the page loads.
pub fn index_file<'a>(suites: impl Iterator<Item = &'a String>) -> DataFile {
    let folders: Vec<String> = suites.map(|suite| files::safe_name(suite)).collect();
    data_file("index", &serde_json::json!({"version": 1, "suites": folders}))
}

/// Six significant digits are more than a chart can show, and a third of the bytes.
fn rounded(value: f64) -> f64 {
    let scale = if value == 0.0 { 1.0 } else { 10f64.powi(5 - value.abs().log10().floor() as i32) };
    if scale >= 1.0 { (value * scale).round() / scale } else { value.round() }
}
