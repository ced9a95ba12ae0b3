//! The dashboard: its page, and the data files that the page loads. It shows the states and findings of `verdict`.
//!
//! A data file is a script of `add(value)` lines, so that it loads from `file://` and can be added to. Its types are
//! repeated in `templates/dashboard/types.js`. Times are seconds since 1970.

mod badge;
mod cells;
pub mod commands;
mod data;
mod details;
mod drawn;
mod feed;
mod latest;
pub mod links;
mod points;
mod runners;
mod runs;
mod state;
mod streams;
mod summary;

pub use data::{FOLDER, INDEX_DATA, Line, index_file, pages_folder};
pub use state::DashboardState;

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
        "theme.js",
        "dom.js",
        "patch.js",
        "place.js",
        "format.js",
        "data.js",
        "address.js",
        "selection.js",
        "filters.js",
        "table.js",
        "app.js",
        "history.js",
        "chart.js",
        "tip.js",
        "plot.js",
        "overview.js",
        "finding.js",
        "trends.js",
        "weights.js",
        "ranking.js",
        "tradeoff.js",
        "fleet.js",
        "compare.js",
        "accuracy.js",
        "runs.js",
    ];
    assets.into_iter().chain([(INDEX, include_str!("../../templates/dashboard/index.html"))])
}
