//! The data files' names and form.

use crate::util::files;
use serde::{Serialize, Serializer};

/// Everything in this folder of a site is derived.
pub const FOLDER: &str = "view";
pub const INDEX_DATA: &str = "view/data/index.js";
/// So many runs fill a page.
pub const PAGE_RUNS: u32 = 32;

/// A file's path in the site, and its text.
pub type DataFile = (String, String);

/// Text for the end of a page. A chain's pages follow each other, and only its last one grows.
pub struct Line {
    pub chain: String,
    pub path: String,
    pub text: String,
}

pub fn script(value: &impl Serialize) -> String {
    format!("add({});\n", serde_json::to_string(value).unwrap_or_default())
}

pub fn suite_file(suite: &str, name: &str, value: &impl Serialize) -> DataFile {
    (format!("{FOLDER}/data/{}/{name}.js", files::safe_name(suite)), script(value))
}

pub fn pages_folder(suite: &str) -> String {
    format!("{FOLDER}/data/{}/pages", files::safe_name(suite))
}

/// The first thing that the page loads. `edition` goes into the others' addresses, so that no cache mixes two days.
pub fn index_file<'a>(suites: impl Iterator<Item = &'a String>, edition: usize) -> DataFile {
    let folders: Vec<String> = suites.map(|suite| files::safe_name(suite)).collect();
    (INDEX_DATA.into(), script(&serde_json::json!({"version": 3, "edition": edition, "suites": folders})))
}

/// A number with so many significant digits, and all of its whole ones. The history keeps the rest.
#[derive(Clone, Copy)]
pub struct Digits<const N: i32>(pub f64);

/// As many as the page shows.
pub type Shown = Digits<4>;
/// Enough to work out a change from.
pub type Exact = Digits<6>;

impl<const N: i32> Serialize for Digits<N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let magnitude = if self.0 == 0.0 { 0 } else { self.0.abs().log10().floor() as i32 };
        let scale = |digits: i32| 10f64.powi(digits - 1 - magnitude).max(1.0);
        let mut rounded = (self.0 * scale(N)).round() / scale(N);
        // The page rounds again, and must not be left halfway between two figures.
        if ((rounded * scale(4)).fract().abs() - 0.5).abs() < 1e-6 {
            rounded = self.0;
        }
        if rounded.fract() == 0.0 && rounded.abs() < 1e15 {
            serializer.serialize_i64(rounded as i64)
        } else {
            serializer.serialize_f64(rounded)
        }
    }
}

pub fn per_mille(share: f64) -> i64 {
    (share * 1000.0).round() as i64
}
