//! What the page loads. `templates/dashboard/data.js` has the same types. Times are milliseconds since 1970.

use crate::series::metric::Name;
use crate::series::{Better, Real, Status, Verdict};
use crate::verdict::FindingKind;
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use std::collections::BTreeSet;

/// Ordered from worst to best.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ModelState {
    Failing,
    /// It has left the suite.
    Retired,
    #[serde(untagged)]
    Judged(Verdict),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CellKind {
    Serving,
    Evaluation,
    External,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary<'a> {
    pub name: &'a str,
    pub folder: &'a str,
    pub title: Option<&'a str>,
    pub logo: Option<String>,
    pub updated: i64,
    pub max_age_days: i64,
    pub months: &'a BTreeSet<String>,
    pub metrics: Vec<Metric<'a>>,
    pub findings: Vec<Finding<'a>>,
    pub variants: Vec<Variant<'a>>,
}

#[derive(Serialize)]
pub struct Metric<'a> {
    pub name: &'a str,
    pub label: &'a str,
    pub unit: String,
    pub better: Option<Better>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding<'a> {
    pub variant: &'a str,
    pub kind: FindingKind,
    pub verdict: Verdict,
    pub label: &'a str,
    pub summary: &'a str,
    pub change: f64,
    pub link: String,
    pub compare_url: Option<String>,
    pub last_good: Option<Mark<'a>>,
    pub first_bad: Mark<'a>,
    pub changes: Vec<String>,
}

#[derive(Serialize)]
pub struct Mark<'a> {
    pub run: &'a str,
    pub time: i64,
    pub commit: Option<&'a str>,
}

#[derive(Serialize)]
pub struct Variant<'a> {
    pub key: String,
    /// The same for one model under every backend.
    pub pairing: String,
    pub name: &'a str,
    pub backend: &'a str,
    pub hue: i64,
    pub kinds: IndexSet<CellKind>,
    pub state: ModelState,
    pub failing: usize,
    pub cells: usize,
    pub ran: i64,
    pub measured: Option<i64>,
    pub headline: Option<Headline<'a>>,
    pub months: Option<&'a BTreeSet<String>>,
    pub workloads: IndexSet<String>,
    pub concurrencies: IndexSet<String>,
    pub hardware: IndexSet<&'a str>,
}

#[derive(Serialize)]
pub struct Headline<'a> {
    pub cell: String,
    pub shape: String,
    pub metric: &'a str,
    pub value: f64,
    pub unit: Option<&'a str>,
    pub sparkline: &'a [f64],
}

/// A cell's latest state. What is unknown is left out, to keep the file small.
#[derive(Serialize)]
pub struct Cell<'a> {
    pub key: String,
    pub variant: String,
    pub id: &'a str,
    pub kind: CellKind,
    pub workload: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ratio: Option<Real>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub concurrency: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<Real>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpus: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hardware: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub measured: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gate: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<&'a str>,
    /// The verdict, or the status if it did not pass.
    pub state: &'a str,
    /// In the order of the suite's metrics.
    pub figures: Vec<Option<f64>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RunFacts<'a> {
    pub id: &'a str,
    pub time: i64,
    pub commit: Option<&'a str>,
    pub commit_url: Option<String>,
    pub url: Option<&'a str>,
    pub image: Option<&'a str>,
    /// It ran on a given image, and moves no baseline.
    pub given: bool,
}

#[derive(Serialize)]
pub struct Run<'a> {
    #[serde(flatten)]
    pub facts: RunFacts<'a>,
    pub group: Option<&'a str>,
    pub imported: bool,
    pub variants: Vec<String>,
    pub counts: IndexMap<&'a str, usize>,
    pub problems: Vec<Problem<'a>>,
    /// How many of its cells were withdrawn.
    pub withdrawn: usize,
}

#[derive(Serialize)]
pub struct Problem<'a> {
    pub key: String,
    pub id: &'a str,
    pub status: Status,
    pub reason: Option<&'a str>,
}

/// One run of one variant.
#[derive(Serialize)]
pub struct Chunk<'a> {
    pub run: RunFacts<'a>,
    pub metrics: IndexSet<Name>,
    pub points: Vec<Point<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Point<'a> {
    pub key: String,
    pub status: Status,
    /// In the order of the chunk's metrics.
    pub values: Vec<Option<Reading>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub alert: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gate: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image_change: Option<String>,
    /// The reason, if it was withdrawn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub withdrawn: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Reading {
    Unjudged(f64),
    /// The value, its baseline and its margin. There are many, so they go without names.
    Judged(f64, f64, f64, Verdict),
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision<'a> {
    Accepted { time: i64, reason: &'a str, cells: Vec<String> },
}
