//! The files that tell a suite's present state. The first view loads only `summary`, so that holds no more than it shows.

use super::details::{Details, Headline, ShownFinding, ShownKnownIssue};
use super::latest::Latest;
use super::state::{DashboardState, Described};
use super::streams::shelf;
use crate::history::NewFile;
use crate::series::axes::HARDWARE;
use crate::series::{Better, Load, Real, Series, Units, Workload, fold, metric};
use crate::util::files;
use crate::verdict::{CellState, Ending, Stage, SuiteState};

use super::data::{DataFile, Digits, FOLDER, Shown, suite_file};
use super::{badge, feed};
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use std::collections::HashMap;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Summary<'a> {
    name: &'a str,
    title: Option<&'a str>,
    logo: Option<String>,
    hue_offset: i32,
    updated: i64,
    /// By when its next run should have begun.
    due: Option<i64>,
    runs: u32,
    list_days: &'a [i64],
    list_bytes: usize,
    states: [CellState; CellState::ALL.len()],
    metrics: Vec<Metric<'a>>,
    variants: Vec<Variant<'a>>,
    shapes: Vec<Shape>,
    hardware: IndexSet<&'a str>,
    cells: Cells<'a>,
    concerns: Vec<Headline<'a>>,
    /// The first cell of each finding that was open when its cells last ran.
    retired_concerns: Vec<usize>,
    /// The keys of the variants that have lately left the suite with a finding open.
    left_with_findings: IndexSet<&'a str>,
    known_issues: Vec<ShownKnownIssue<'a>>,
}

#[derive(Serialize)]
struct Metric<'a> {
    name: &'a str,
    label: &'a str,
    unit: String,
    better: Option<Better>,
    rank: usize,
    shelf: usize,
}

/// `model` and `pairing` are left out where they are the name.
#[derive(Serialize)]
struct Variant<'a> {
    key: String,
    name: &'a str,
    backend: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pairing: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    price: Option<f64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Shape {
    kind: &'static str,
    workload: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    ratio: Option<Real>,
    #[serde(skip_serializing_if = "Option::is_none")]
    concurrency: Option<u32>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_searched: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    rate: Option<Real>,
}

/// A list for each field, with an entry for each cell. Numbers are places in the summary's other lists.
#[derive(Default, Serialize)]
struct Cells<'a> {
    variant: Vec<usize>,
    shape: Vec<usize>,
    hardware: Vec<usize>,
    state: Vec<u8>,
    /// Of its most important figure.
    metric: Vec<Option<usize>>,
    value: Vec<Option<Shown>>,
    /// In hours before the suite's newest run.
    age: Vec<Option<i64>>,
    /// Its latest results, from `a` for the least to `z` for the greatest.
    spark: Vec<String>,
    /// By cell, where the unit is its own.
    units: IndexMap<usize, &'a str>,
}

fn spark(values: &[f32]) -> String {
    let (least, greatest) =
        values.iter().fold((f32::MAX, f32::MIN), |(low, high), value| (low.min(*value), high.max(*value)));
    // A range of at least 12% keeps ordinary noise looking flat.
    let middle = (least + greatest) / 2.0;
    let range = (greatest - least).max(greatest.abs() * 0.12).max(f32::MIN_POSITIVE);
    values
        .iter()
        .map(|value| char::from(b'a' + (12.5 + 25.0 * (value - middle) / range).clamp(0.0, 25.0) as u8))
        .collect()
}

fn shape(workload: &Workload, load: Load) -> Shape {
    let kind = match workload {
        Workload::Synthetic { .. } | Workload::Dataset { .. } => "serving",
        Workload::Evaluation { .. } => "evaluation",
        Workload::External { .. } => "external",
    };
    let Load { concurrency, rate, is_searched } = load;
    Shape { kind, workload: workload.label(), ratio: workload.ratio(), concurrency, is_searched, rate }
}

impl DashboardState {
    pub fn files(&self, suite: &str, suite_state: &SuiteState) -> Vec<DataFile> {
        let states: Vec<CellState> =
            self.cells.iter().map(|(series, latest)| self.state_now(series, latest, suite_state)).collect();
        let findings = suite_state.findings();
        let shown = self.number_cells(&findings.open);
        let mut summary = self.summary(suite, &states, &shown);
        summary.known_issues = findings.known_issues.iter().map(|known| self.known_issue(known)).collect();
        let left = findings.ended.iter().filter(|ended| ended.ending == Ending::Left);
        summary.left_with_findings = left.map(|ended| ended.key.as_str()).collect();
        let quiet: Vec<ShownFinding> =
            findings.known_issues.iter().flat_map(|known| self.number_cells(&known.findings)).collect();
        let mut worst: HashMap<usize, CellState> = HashMap::new();
        let current = shown.iter().filter(|shown| !shown.finding.is_dormant);
        let of_findings = current.filter_map(|shown| Some((*shown.numbers.first()?, shown.finding.state)));
        let is_loud = |(number, _): &(usize, CellState)| {
            self.cells.get_index(*number).is_some_and(|(series, _)| !suite_state.is_quiet(series))
        };
        for (number, state) in states.iter().copied().enumerate().filter(is_loud).chain(of_findings) {
            if state != CellState::Retired && self.cells[number].is_settled {
                worst
                    .entry(summary.cells.variant[number])
                    .and_modify(|worst| *worst = state.min(*worst))
                    .or_insert(state);
            }
        }
        let details: Vec<Details> = shown.iter().chain(&quiet).map(|shown| self.details(suite, shown)).collect();
        let known_issues = findings.known_issues.iter().filter(|known| known.stage != Stage::Ended).count();
        let folder = files::safe_name(suite);
        vec![
            suite_file(suite, "places", &self.places()),
            suite_file(suite, "figures", &self.figures()),
            suite_file(suite, "configurations", &self.configurations()),
            suite_file(suite, "findings", &details),
            suite_file(suite, "runners", &self.runners.rows()),
            suite_file(suite, "summary", &summary),
            (
                format!("{FOLDER}/badges/{folder}.svg"),
                badge::render(suite, &Vec::from_iter(worst.into_values()), known_issues),
            ),
            (format!("{FOLDER}/feeds/{folder}.xml"), feed::render(self, suite, &shown)),
        ]
    }

    fn summary<'a>(&'a self, suite: &'a str, states: &[CellState], shown: &[ShownFinding<'a>]) -> Summary<'a> {
        let mut cells = Cells::default();
        let mut shapes = IndexSet::new();
        let mut hardware = IndexSet::new();
        let mut units = Units::new();
        let mut newest: IndexMap<_, (&Series, &Latest)> = IndexMap::new();
        for (number, ((series, latest), state)) in self.cells.iter().zip(states).enumerate() {
            let variant = newest.entry(series.variant_fields());
            cells.variant.push(variant.index());
            let known = variant.or_insert((series, latest));
            if latest.time > known.1.time {
                *known = (series, latest);
            }
            let axis = self
                .described
                .get(&series.variant_id())
                .and_then(|described| described.axes.get(HARDWARE))
                .map(String::as_str);
            cells.hardware.push(hardware.insert_full(axis.or(latest.hardware.as_deref()).unwrap_or_default()).0);
            cells.shape.push(shapes.insert_full((&series.workload, series.load)).0);
            cells.state.push(*state as u8);
            cells.metric.push(latest.headline().and_then(|(name, _)| self.metrics.get_index_of(name)));
            cells.value.push(latest.headline().map(|(_, value)| Digits(value)));
            cells.age.push(latest.measured.map(|measured| (self.cadence.last - measured.time) / 3600));
            cells.spark.push(if *state == CellState::Retired { String::new() } else { spark(&latest.sparkline) });
            cells.units.extend(latest.unit().map(|unit| (number, unit)));
            units.extend(
                latest
                    .units
                    .iter()
                    .filter(|(name, _)| *name != metric::VALUE)
                    .map(|(name, unit)| (name.clone(), unit.clone())),
            );
        }
        let current = shown.iter().filter(|shown| !shown.finding.is_dormant);
        let dormant = shown.iter().filter(|shown| shown.finding.is_dormant);
        Summary {
            name: suite,
            title: self.look.as_ref().and_then(|look| look.title.as_deref()),
            logo: self.look.as_ref().and_then(|look| look.logo.as_deref()).map(NewFile::logo_path),
            hue_offset: self.look.as_ref().map_or(0, |look| look.hue_offset),
            updated: self.cadence.last,
            due: self.cadence.due().filter(|_| self.look.is_some()),
            runs: self.runs,
            list_days: &self.list_days,
            list_bytes: self.list_bytes,
            states: CellState::ALL,
            metrics: self.metrics.iter().map(|name| describe_metric(name, &units)).collect(),
            variants: self.variants(newest.into_values().collect()),
            shapes: shapes.into_iter().map(|(workload, load)| shape(workload, load)).collect(),
            hardware,
            cells,
            concerns: current.map(|shown| self.headline(shown)).collect(),
            known_issues: Vec::new(),
            retired_concerns: dormant.filter_map(|shown| shown.numbers.first().copied()).collect(),
            left_with_findings: IndexSet::new(),
        }
    }

    /// From the newest cell of each. A model goes by the shortest name among its variants.
    fn variants<'a>(&'a self, newest: Vec<(&'a Series, &'a Latest)>) -> Vec<Variant<'a>> {
        let described = |series: &Series| self.described.get(&series.variant_id());
        let mut models: HashMap<&str, &str> = HashMap::new();
        for (series, _) in &newest {
            if let Some(Described { stem, .. }) = described(series) {
                let known = models.entry(&series.model).or_insert(stem);
                let shared = known
                    .split(' ')
                    .zip(stem.split(' '))
                    .take_while(|(a, b)| a == b)
                    .map(|(word, _)| word.len() + 1)
                    .sum::<usize>();
                *known = if shared > 0 { &known[..shared - 1] } else { known };
            }
        }
        let variant = |(series, latest): (&'a Series, &'a Latest)| {
            let is_other = |name: &&str| fold(name) != fold(&latest.name);
            Variant {
                key: series.variant_key(),
                name: &latest.name,
                backend: &series.backend,
                model: models.get(series.model.as_str()).copied().filter(is_other),
                pairing: described(series).map(|described| described.pairing.as_str()).filter(is_other),
                price: described(series).and_then(|described| described.price),
            }
        };
        newest.into_iter().map(variant).collect()
    }
}

fn describe_metric<'a>(name: &'a str, units: &Units) -> Metric<'a> {
    let unit = metric::unit_of(name, units);
    Metric {
        name,
        label: metric::label(name),
        unit: unit.unit,
        better: unit.better,
        rank: metric::rank(name),
        shelf: shelf(name),
    }
}
