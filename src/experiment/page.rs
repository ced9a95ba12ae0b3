//! `report.html`: a comparison as one file with no script, which needs no other file and no network.

use super::comparison::{ComparedCell, ComparedMetric, Comparison, Subject};
use crate::series::Verdict;
use crate::series::metric::{self, OUTPUT_THROUGHPUT, TOTAL_THROUGHPUT};
use crate::util::text::escape::web_url;
use crate::util::text::format::{change, count, field, figure, list, percent};
use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, Value};
use serde::Serialize;

/// The drawing of an interval reaches this far to each side, as a share.
const REACH: f64 = 0.2;
const MOST_MACHINES: usize = 12;

#[derive(Serialize)]
struct Page<'a> {
    suite: &'a str,
    sentence: String,
    sides: [Side<'a>; 2],
    tally: Vec<(&'static str, usize)>,
    differences: Vec<Difference>,
    models: Vec<Model<'a>>,
    method: &'static str,
    reach: String,
}

#[derive(Serialize)]
struct Side<'a> {
    title: &'static str,
    description: &'a str,
    url: Option<&'a str>,
    machines: String,
    /// Each with its result.
    own_cells: Vec<[&'a str; 2]>,
}

#[derive(Serialize)]
struct Difference {
    what: String,
    cells: String,
}

#[derive(Serialize)]
struct Model<'a> {
    name: &'a str,
    backend: &'a str,
    /// Of its worst cell.
    verdict: &'static str,
    extent: String,
    is_calm: bool,
    charts: Vec<Chart>,
    cells: Vec<Cell<'a>>,
    reproduce: Option<&'a str>,
}

/// The lead metric of one workload, at each load.
#[derive(Serialize)]
struct Chart {
    title: String,
    pairs: Vec<Bars>,
}

/// The heights are in hundredths of the chart's highest bar.
#[derive(Serialize)]
struct Bars {
    label: String,
    base: f64,
    head: f64,
    change: String,
    verdict: Verdict,
    description: String,
}

#[derive(Serialize)]
struct Cell<'a> {
    id: &'a str,
    shape: String,
    verdict: &'static str,
    reason: Option<&'a str>,
    why: Option<String>,
    known_issue: Option<&'a str>,
    samples: String,
    machines: String,
    metrics: Vec<Figures<'a>>,
}

/// The places are in hundredths of the drawing's width.
#[derive(Serialize)]
struct Figures<'a> {
    label: &'a str,
    base: String,
    head: String,
    change: String,
    bounds: String,
    noise: String,
    verdict: Verdict,
    low_place: f64,
    place: f64,
    high_place: f64,
}

fn hundredths(share: f64) -> f64 {
    (share * 1000.0).round() / 10.0
}

fn amount(value: f64, unit: &str) -> String {
    format!("{} {unit}", figure(value)).trim_end().into()
}

fn figures(own: &ComparedMetric) -> Figures<'_> {
    let place = |change: f64| hundredths(0.5 + change.clamp(-REACH, REACH) / (2.0 * REACH));
    Figures {
        label: metric::label(&own.name),
        base: amount(own.base, &own.unit),
        head: amount(own.head, &own.unit),
        change: change(own.change),
        bounds: field(own.interval.map(|interval| interval.bounds())),
        noise: field(own.noise.map(percent)),
        verdict: own.verdict,
        low_place: place(own.interval.map_or(own.change, |interval| interval.low)),
        place: place(own.change),
        high_place: place(own.interval.map_or(own.change, |interval| interval.high)),
    }
}

fn cell(cell: &ComparedCell) -> Cell<'_> {
    // Total throughput only repeats output throughput, unless their verdicts differ.
    let output = cell.metrics.iter().find(|own| own.name == OUTPUT_THROUGHPUT).map(|own| own.verdict);
    let shown = cell.metrics.iter().filter(|own| own.name != TOTAL_THROUGHPUT || Some(own.verdict) != output);
    let runners: IndexSet<&str> =
        [&cell.base, &cell.head].iter().filter_map(|side| side.result().machine.runner.as_deref()).collect();
    let [base_samples, head_samples] = cell.sample_counts();
    Cell {
        id: &cell.id,
        shape: cell.series.shape_label(),
        verdict: cell.verdict_name(),
        reason: cell.reason.as_deref(),
        why: cell.why(),
        known_issue: cell.known_issue.as_deref(),
        samples: if base_samples == head_samples {
            format!("{} each", count(head_samples, "sample"))
        } else {
            format!("{base_samples} and {head_samples} samples")
        },
        machines: Vec::from_iter(runners).join(", then "),
        metrics: shown.map(figures).collect(),
    }
}

fn charts(cells: &[&ComparedCell]) -> Vec<Chart> {
    let mut by_title: IndexMap<String, Vec<(String, &ComparedMetric)>> = IndexMap::new();
    for cell in cells {
        let Some(first) = cell.metrics.first() else { continue };
        let unit = if first.unit.is_empty() { String::new() } else { format!(" ({})", first.unit) };
        let title = format!("{}: {}{unit}", cell.series.workload.label(), metric::label(&first.name));
        by_title.entry(title).or_default().push((cell.series.load.label(), first));
    }
    let mut charts = Vec::new();
    for (title, points) in by_title {
        let highest = points.iter().map(|(_, own)| own.base.max(own.head)).fold(f64::MIN_POSITIVE, f64::max);
        let bars = |(label, own): (String, &ComparedMetric)| Bars {
            description: format!("{label}: {} in base, {} in head", figure(own.base), amount(own.head, &own.unit)),
            label,
            base: hundredths(own.base / highest),
            head: hundredths(own.head / highest),
            change: change(own.change),
            verdict: own.verdict,
        };
        charts.push(Chart { title, pairs: points.into_iter().map(bars).collect() });
    }
    charts
}

/// Worst first.
fn models(comparison: &Comparison) -> Vec<Model<'_>> {
    let mut by_variant: IndexMap<_, Vec<&ComparedCell>> = IndexMap::new();
    for cell in &comparison.cells {
        by_variant.entry(cell.series.variant_fields()).or_default().push(cell);
    }
    by_variant.sort_by_cached_key(|_, cells| cells.iter().map(|cell| cell.urgency()).min());
    let is_only_model = by_variant.len() == 1;
    let mut models = Vec::new();
    for mut cells in by_variant.into_values() {
        cells.sort_by_key(|cell| (&cell.series.workload, cell.series.load));
        let Some(worst) = cells.iter().copied().min_by_key(|cell| cell.urgency()) else { continue };
        let alike = cells.iter().filter(|cell| cell.verdict == worst.verdict).count();
        let is_well = worst.verdict == Some(Verdict::Ok);
        models.push(Model {
            name: &worst.name,
            backend: &worst.series.backend,
            verdict: worst.verdict_name(),
            extent: format!("{alike} of {}", count(cells.len(), "cell")),
            is_calm: is_well && !is_only_model,
            charts: charts(&cells),
            reproduce: worst.reproduce.as_deref().filter(|_| !is_well),
            cells: cells.into_iter().map(cell).collect(),
        });
    }
    models
}

fn side<'a>(title: &'static str, subject: &'a Subject, machines: IndexSet<String>) -> Side<'a> {
    Side {
        title,
        description: &subject.description,
        url: subject.url.as_deref().and_then(web_url),
        machines: list(machines, MOST_MACHINES),
        own_cells: subject.own_cells.iter().map(|cell| [cell.id.as_str(), &cell.result]).collect(),
    }
}

pub fn render(comparison: &Comparison) -> Result<String> {
    let difference = |(what, ids): (String, Vec<&str>)| {
        let cells = if ids.len() == comparison.cells.len() { "all cells".into() } else { list(ids, 3) };
        Difference { what, cells }
    };
    let page = Page {
        suite: &comparison.suite,
        sentence: comparison.sentence(),
        sides: [
            side("Base", &comparison.base, comparison.machines(|cell| &cell.base)),
            side("Head", &comparison.head, comparison.machines(|cell| &cell.head)),
        ],
        tally: comparison.tally().into_iter().collect(),
        differences: comparison.differences().into_iter().map(difference).collect(),
        models: models(comparison),
        method: comparison.describe_method(),
        reach: percent(REACH),
    };
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    // By its ending, the template escapes every value.
    environment.add_template("comparison.html", include_str!("../../templates/comparison.html"))?;
    Ok(environment.get_template("comparison.html")?.render(Value::from(Serde(&page)))?)
}
