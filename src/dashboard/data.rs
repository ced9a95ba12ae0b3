//! The data files' names and form.

use crate::files;
use chrono::{DateTime, Utc};
use serde::Serialize;

/// Everything in this folder of a site is derived.
pub const FOLDER: &str = "view";
pub const DATA_PREFIX: &str = "benchgrid.add(";

/// A file's path in the site, and text for it.
pub type DataFile = (String, String);

/// `key` is the file's name under the data folder, less its extension.
pub fn data_file(key: &str, value: &impl Serialize) -> DataFile {
    let (name, value) = (serde_json::json!(key), serde_json::to_string(value).unwrap_or_default());
    (format!("{FOLDER}/data/{key}.js"), format!("{DATA_PREFIX}{name},{value});\n"))
}

/// The list of suites, which is the first thing that the page loads.
pub fn index_file<'a>(suites: impl Iterator<Item = &'a String>) -> DataFile {
    let folders: Vec<String> = suites.map(|suite| files::safe_name(suite)).collect();
    data_file("index", &serde_json::json!({"version": 1, "suites": folders}))
}

/// Six significant digits are more than a chart can show, and a third of the bytes.
pub fn rounded(value: f64) -> f64 {
    let scale = if value == 0.0 { 1.0 } else { 10f64.powi(5 - value.abs().log10().floor() as i32) };
    if scale >= 1.0 { (value * scale).round() / scale } else { value.round() }
}

pub fn month(time: DateTime<Utc>) -> String {
    time.format("%Y-%m").to_string()
}
