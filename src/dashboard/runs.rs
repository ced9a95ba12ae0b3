//! A run's entry in the list of runs, and its own page, which has what is too long for a chart's.

use super::data::{Digits, Exact, Line, PAGE_RUNS, pages_folder, script};
use super::drawn::DrawnCell;
use crate::series::metric::{self, ACCURACY, HEADLINE, MAX_CONCURRENCY, Name, VALUE};
use crate::series::{CellResult, Origin, Purpose, Run, Status};
use crate::util::text::format::{clip, figure};
use crate::verdict::CellState;
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use std::collections::BTreeMap;

const LONGEST_NOTE: usize = 600;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Facts<'a> {
    number: u32,
    id: &'a str,
    time: i64,
    commit: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    repository: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<&'a str>,
    /// What it is: its group, or that it was imported or had a given image.
    label: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    #[serde(flatten)]
    facts: &'a Facts<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gpu_hours: Option<Digits<4>>,
    /// The cells that ran, and whose time or GPUs are not known.
    untimed: usize,
    /// By status, as pairs of a first cell and a count.
    cells: BTreeMap<&'a str, Vec<usize>>,
}

/// Each list has an entry for each cell, or none at all.
#[derive(Serialize)]
struct Page<'a> {
    #[serde(flatten)]
    facts: &'a Facts<'a>,
    cells: Vec<usize>,
    state: Vec<u8>,
    gpus: Column<u32>,
    /// These three are places in `texts`.
    image: Column<Option<usize>>,
    hardware: Column<Option<usize>>,
    notes: Column<Vec<usize>>,
    texts: IndexSet<String>,
    figures: IndexMap<&'static str, Vec<Option<Exact>>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Column<T> {
    Same { same: T },
    Each(Vec<T>),
}

impl<T: PartialEq> FromIterator<T> for Column<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let mut values: Vec<T> = values.into_iter().collect();
        let is_same = !values.is_empty() && values.iter().all(|value| *value == values[0]);
        if is_same { Self::Same { same: values.swap_remove(0) } } else { Self::Each(values) }
    }
}

fn ranges(numbers: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut ranges: Vec<usize> = Vec::new();
    for number in numbers {
        match &mut ranges[..] {
            [.., first, count] if *first + *count == number => *count += 1,
            _ => ranges.extend([number, 1]),
        }
    }
    ranges
}

fn gpu_seconds(cell: &CellResult) -> Option<f64> {
    let samples = cell.samples.measurements().iter().chain(cell.samples.reruns());
    let spent = samples.filter_map(|sample| {
        let seconds = sample.seconds.or(sample.metrics.get("duration_s").copied())?;
        Some(seconds * f64::from(sample.conditions.gpus?))
    });
    spent.reduce(|sum, seconds| sum + seconds)
}

fn notes(drawn: &DrawnCell) -> Vec<String> {
    let DrawnCell { cell, judgement, .. } = drawn;
    let mut notes = Vec::from_iter(cell.excluded.as_ref().map(|reason| format!("Withdrawn: {reason}")));
    notes.extend(cell.result().reason_text());
    // An imported score passes whatever its threshold, and so has no reason of its own.
    if let Some((score, gate)) = cell.metrics().get(ACCURACY).zip(cell.accuracy_gate)
        && cell.passed()
        && *score < gate
    {
        notes.push(format!("accuracy {} is under its threshold of {}", figure(*score), figure(gate)));
    }
    notes.extend(judgement.iter().flat_map(|found| &found.notes).map(ToString::to_string));
    if let Some(rerun) = cell.samples.rerun(Purpose::Confirm)
        && let Some((name, value)) = metric::headline(&rerun.metrics)
    {
        notes.push(format!("a rerun gave {} {}", metric::label(name), figure(value)));
    }
    notes
}

fn label(run: &Run) -> String {
    match &run.group {
        _ if !run.moves_baseline() => "given image or inputs".into(),
        _ if run.origin == Origin::Imported => "imported".into(),
        group => group.clone().unwrap_or_default(),
    }
}

fn page<'a>(facts: &'a Facts, cells: &[&DrawnCell]) -> Page<'a> {
    let mut texts = IndexSet::new();
    let mut text = |text: &String| texts.insert_full(clip(text, LONGEST_NOTE)).0;
    let image = cells.iter().map(|drawn| drawn.cell.result().setup.image.as_ref().map(&mut text)).collect();
    let hardware = cells.iter().map(|drawn| drawn.cell.result().machine.gpu.as_ref().map(&mut text)).collect();
    let notes = cells.iter().map(|drawn| notes(drawn).iter().map(&mut text).collect()).collect();
    let mut figures = IndexMap::new();
    for name in HEADLINE.into_iter().chain([ACCURACY, VALUE, MAX_CONCURRENCY]) {
        let column: Vec<_> =
            cells.iter().map(|drawn| drawn.figures.get(&Name::from(name)).copied().map(Digits)).collect();
        if column.iter().any(Option::is_some) {
            figures.insert(name, column);
        }
    }
    Page {
        facts,
        cells: ranges(cells.iter().map(|drawn| drawn.number)),
        state: cells.iter().map(|drawn| drawn.state as u8).collect(),
        gpus: cells.iter().map(|drawn| drawn.cell.result().conditions.gpus.unwrap_or(0)).collect(),
        image,
        hardware,
        notes,
        texts,
        figures,
    }
}

pub fn page_path(suite: &str, number: u32) -> String {
    format!("{}/runs/{}/{number}.js", pages_folder(suite), number / PAGE_RUNS)
}

pub fn list_path(suite: &str, number: u32) -> String {
    format!("{}/runs/{}/list.js", pages_folder(suite), number / PAGE_RUNS)
}

/// The run's entry, and its page.
pub fn lines(run: &Run, number: u32, cells: &[DrawnCell]) -> [Line; 2] {
    let mut cells: Vec<&DrawnCell> = cells.iter().collect();
    cells.sort_by_key(|drawn| drawn.number);
    let info = &run.info;
    let facts = &Facts {
        number,
        id: &info.id,
        time: info.time.timestamp(),
        commit: info.commit.as_deref(),
        repository: info.repository_url.as_deref(),
        url: info.url.as_deref(),
        label: label(run),
    };
    let counted_as = |drawn: &DrawnCell| match drawn.state {
        CellState::Withdrawn => "withdrawn",
        CellState::Below => "below",
        _ => drawn.cell.status().name(),
    };
    let mut by_status = BTreeMap::new();
    for status in Status::ALL.map(Status::name).into_iter().chain(["below", "withdrawn"]) {
        let numbers = ranges(cells.iter().filter(|drawn| counted_as(drawn) == status).map(|drawn| drawn.number));
        by_status.extend((!numbers.is_empty()).then_some((status, numbers)));
    }
    let seconds = cells.iter().filter_map(|drawn| gpu_seconds(drawn.cell)).reduce(|sum, seconds| sum + seconds);
    let ran = cells.iter().filter(|drawn| drawn.cell.status() != Status::Missing);
    let untimed = ran.filter(|drawn| gpu_seconds(drawn.cell).is_none()).count();
    let entry = Entry { facts, gpu_hours: seconds.map(|seconds| Digits(seconds / 3600.0)), untimed, cells: by_status };
    [
        Line { chain: "list".into(), path: list_path(&run.suite, number), text: script(&entry) },
        Line { chain: "run".into(), path: page_path(&run.suite, number), text: script(&page(facts, &cells)) },
    ]
}
