//! github-action-benchmark's `{name, unit, value}` points, with the identity that ATOM packs into their names.

use super::metric::Name;
use super::metric::{self, ACCURACY, OUTPUT_THROUGHPUT, TOTAL_THROUGHPUT, TPOT, TTFT, VALUE};
use super::{Better, CellResult, FaultKind, Load, Real, Run, Sample, Samples, Series, Status, Unit, Workload, unit};
use crate::util::secrets;
use crate::util::text::{format::clip, json::Json};
use indexmap::IndexMap;
use serde::Serialize;
use std::collections::BTreeMap;

/// One figure in github-action-benchmark's form.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Point {
    pub name: String,
    pub unit: String,
    pub value: f64,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub extra: String,
}

/// ATOM's label, its unit, the metric, and the factor from the metric to the published value.
const CELL_LABELS: [(&str, &str, &str, f64); 7] = [
    ("throughput (tok/s)", "tok/s", OUTPUT_THROUGHPUT, 1.0),
    ("Total Tput (tok/s)", "tok/s", TOTAL_THROUGHPUT, 1.0),
    ("TTFT (ms)", "ms", TTFT, 1.0),
    ("TPOT (ms)", "ms", TPOT, 1.0),
    ("Accept Length (tok/fwd)", "tok/fwd", "accept_length", 1.0),
    ("Acceptance Rate (%)", "%", "acceptance_rate", 100.0),
    ("Capacity (requests)", "requests", metric::MAX_CONCURRENCY, 1.0),
];
const GPU_COUNT: &str = "_gpu_count";

/// ATOM's files have one backend label that its own readers translate.
pub fn current_backend(label: &str) -> &str {
    if label == "OOT" { "ATOM-vLLM" } else { label }
}

impl Point {
    /// `None` unless the value has a name and a usable number.
    pub fn from_json(json: &Json) -> Option<Self> {
        Some(Self {
            name: secrets::hide_literals(json.get("name").text()?),
            unit: clip(json.get("unit").text().unwrap_or_default(), 40),
            value: json.get("value").number().filter(|value| metric::is_plausible(*value))?,
            extra: json.get("extra").string().unwrap_or_default(),
        })
    }

    /// A `Label: value` part of `extra`.
    pub fn label(&self, label: &str) -> Option<&str> {
        self.extra.split(" | ").find_map(|part| part.strip_prefix(label)?.strip_prefix(": ")).map(str::trim)
    }

    /// A serving cell has no figure that is truly zero, and nor has a time or a rate.
    pub fn is_unmeasured(&self) -> bool {
        self.value == 0.0 && (unit::zero_is_unmeasured(&self.unit) || self.identify().0.workload.lengths().is_some())
    }

    pub fn series(&self) -> Series {
        self.identify().0
    }

    pub fn is_score(&self) -> bool {
        self.identify().1 == ACCURACY
    }

    /// The series that the name stands for, and the label of the metric within it.
    fn identify(&self) -> (Series, &str) {
        let series = |prefixed: &str, workload, load| {
            let (backend, model) = prefixed.split_once("::").unwrap_or(("", prefixed));
            Series {
                backend: current_backend(backend).into(),
                model: model.into(),
                variant: String::new(),
                workload,
                load,
            }
        };
        let as_cell = || {
            let (head, tail) = self.name.rsplit_once(" c=")?;
            let (model, lengths) = head.rsplit_once(' ')?;
            let (isl, osl) = lengths.split_once('/')?;
            let (concurrency, mut label) = tail.split_once(' ')?;
            let mut qualifier = |key: &str| {
                let (value, rest) = label.strip_prefix(key)?.split_once(' ')?;
                let value = value.parse().ok().filter(|value: &f64| value.is_finite() && *value >= 0.0)?;
                label = rest;
                Some(Real(value))
            };
            let ratio = qualifier("ratio=");
            let rate = qualifier("rate=");
            let workload = Workload::Synthetic { isl: isl.parse().ok()?, osl: osl.parse().ok()?, ratio };
            let load = match concurrency {
                Load::AUTO => Load::SEARCHED,
                "inf" => Load::fixed(None, rate),
                number => Load::fixed(Some(number.parse().ok()?), rate),
            };
            Some((series(model, workload, load), label))
        };
        let as_evaluation = || {
            let (model, task) = self.name.strip_suffix(')')?.rsplit_once(" accuracy (")?;
            let workload = Workload::Evaluation { name: task.to_lowercase() };
            (0.0..=1.0).contains(&self.value).then(|| (series(model, workload, Load::default()), ACCURACY))
        };
        as_cell().or_else(as_evaluation).unwrap_or_else(|| {
            let workload = Workload::External { name: String::new() };
            let whole = Series { model: self.name.clone(), ..series("", workload, Load::default()) };
            (whole, VALUE)
        })
    }
}

/// What the points of one series add up to.
struct Gathered {
    sample: Sample,
    accuracy_gate: Option<f64>,
    original_names: BTreeMap<Name, String>,
}

impl Gathered {
    fn add(&mut self, point: &Point, label: &str, stated: Option<Better>) {
        let sample = &mut self.sample;
        if let Some(image) = point.label("Docker") {
            sample.setup.image = Some(clip(image, 200));
        }
        if let Some(gpu) = point.label("GPU") {
            sample.machine.gpu = Some(clip(gpu, 200));
        }
        if point.is_unmeasured() {
            return;
        }
        let standard = CELL_LABELS.iter().find(|(known, unit, ..)| *known == label && *unit == point.unit);
        let (name, value) = match standard {
            Some((.., name, factor)) => (*name, point.value / factor),
            None => (label, point.value),
        };
        if name == ACCURACY {
            sample.conditions.fewshot = point.label("fewshot").and_then(|shots| shots.parse().ok());
            let gate = point.label("Threshold").and_then(|gate| gate.parse::<f64>().ok());
            self.accuracy_gate = gate.filter(|gate| gate.is_finite());
        } else if standard.is_none() {
            let mut unit = Unit::infer(if name == VALUE { &point.name } else { name }, &point.unit, stated);
            if name.starts_with('_') {
                unit.better = None;
            }
            sample.units.insert(name.into(), unit);
        }
        if name == GPU_COUNT {
            sample.conditions.gpus = Json::Number(value).positive();
        }
        sample.metrics.insert(name.into(), value);
        self.original_names.insert(name.into(), point.name.clone());
    }
}

/// Gathers points into cells of one sample each. `stated` is the direction that their source gives them.
pub fn into_cells(points: &[Point], stated: Option<Better>, default_backend: &str, attempt: u32) -> Vec<CellResult> {
    let mut by_series: IndexMap<Series, Gathered> = IndexMap::new();
    for point in points {
        let (mut series, label) = point.identify();
        if series.backend.is_empty() && label != VALUE {
            series.backend = default_backend.into();
        }
        let gathered = by_series.entry(series).or_insert_with(|| Gathered {
            sample: Sample { attempt, status: Status::Passed, ..Default::default() },
            accuracy_gate: None,
            original_names: BTreeMap::new(),
        });
        gathered.add(point, label, stated);
    }
    let mut cells = Vec::with_capacity(by_series.len());
    for (series, Gathered { mut sample, accuracy_gate, original_names }) in by_series {
        metric::add_per_gpu(&mut sample.metrics, sample.conditions.gpus, None, None);
        if sample.metrics.keys().all(|name| name.starts_with('_')) {
            sample.set_status(Status::Failed, FaultKind::NothingMeasured);
        }
        let id = series.cell_id(true);
        let name = series.model.clone();
        cells.push(CellResult {
            accuracy_gate,
            original_names,
            ..CellResult::new(id, series, name, Samples::one(sample))
        });
    }
    cells
}

/// Splits a list so that no part has a name twice: the first of each name, then the second, and so on.
pub fn split_repeats(points: Vec<Point>) -> Vec<Vec<Point>> {
    let mut seen: IndexMap<String, usize> = IndexMap::new();
    let mut parts: Vec<Vec<Point>> = Vec::new();
    for point in points {
        let earlier = seen.entry(point.name.clone()).or_default();
        if *earlier == parts.len() {
            parts.push(Vec::new());
        }
        parts[*earlier].push(point);
        *earlier += 1;
    }
    parts
}

/// The points of some cells of one run: under their original names if they have them, else named as ATOM does.
pub fn from_cells(run: &Run, cells: &[CellResult]) -> Vec<Point> {
    let mut ratios: IndexMap<_, Vec<Option<Real>>> = IndexMap::new();
    for CellResult { series, .. } in cells {
        ratios
            .entry((series.variant_fields(), series.workload.lengths(), series.load))
            .or_default()
            .push(series.workload.ratio());
    }
    let has_twin = |s: &Series| ratios[&(s.variant_fields(), s.workload.lengths(), s.load)].len() > 1;
    cells.iter().flat_map(|cell| cell_points(run, cell, has_twin(&cell.series))).collect()
}

fn cell_points(run: &Run, cell: &CellResult, shows_ratio: bool) -> Vec<Point> {
    let result = cell.result();
    let labelled = [
        ("Run", run.info.url.clone()),
        ("Threshold", cell.accuracy_gate.map(|gate| gate.to_string())),
        ("GPU", result.machine.gpu.clone()),
        ("Docker", result.setup.image.clone()),
        ("fewshot", result.conditions.fewshot.map(|shots| shots.to_string())),
    ];
    let extra: Vec<_> =
        labelled.into_iter().filter_map(|(label, value)| Some(format!("{label}: {}", value?))).collect();
    let point = |name: String, metric: &str, value: f64, scale: f64| {
        let standard = CELL_LABELS.iter().find(|(.., known, _)| *known == metric);
        let unit = if metric == ACCURACY { "score".into() } else { metric::unit_of(metric, &result.units).unit };
        let (unit, factor) = standard.map_or((unit, 1.0), |(_, unit, _, factor)| (unit.to_string(), *factor));
        let value = if scale > 0.0 || factor != 1.0 { rounded(value * factor, scale) } else { value };
        Point { name, unit, value, extra: if metric.starts_with('_') { String::new() } else { extra.join(" | ") } }
    };
    if !cell.original_names.is_empty() {
        let original =
            |(metric, name): (&Name, &String)| Some(point(name.clone(), metric, *result.metrics.get(metric)?, 0.0));
        return cell.original_names.iter().filter_map(original).collect();
    }
    // A score under its gate is a true measurement, and the old page shows it against its threshold.
    if !cell.passed() && !result.metrics.contains_key(ACCURACY) {
        return Vec::new();
    }
    let Series { backend, workload, load, .. } = &cell.series;
    let named = run.names.iter().find(|named| named.model == cell.series.model && named.variant == cell.series.variant);
    let name = named.and_then(|named| named.dashboard_name.as_ref()).unwrap_or(&cell.name);
    let model = if backend.is_empty() { name.clone() } else { format!("{backend}::{name}") };
    if let Some(score) = result.metrics.get(ACCURACY) {
        return vec![point(format!("{model} accuracy ({})", workload.label().to_uppercase()), ACCURACY, *score, 1e4)];
    }
    let parts = [
        Some(model),
        Some(workload.label()).filter(|label| !label.is_empty()),
        load.concurrency_text().map(|c| format!("c={c}")).or(workload.lengths().map(|_| "c=inf".into())),
        workload.ratio().filter(|_| shows_ratio).map(|ratio| format!("ratio={ratio}")),
        load.rate.map(|rate| format!("rate={rate}")),
    ];
    let stem = parts.into_iter().flatten().collect::<Vec<_>>().join(" ");
    let mut points = Vec::new();
    for (label, _, metric, _) in CELL_LABELS {
        points.extend(result.metrics.get(metric).map(|value| point(format!("{stem} {label}"), metric, *value, 100.0)));
    }
    for (metric, value) in
        result.metrics.iter().filter(|(name, _)| result.units.contains_key(*name) || *name == "mean_audio_rtf")
    {
        let name = if metric == VALUE { stem.clone() } else { format!("{stem} {}", metric::label(metric)) };
        points.push(point(name, metric, *value, 0.0));
    }
    let gpus = result.conditions.gpus.filter(|_| workload.lengths().is_some());
    points.extend(gpus.map(|gpus| point(format!("{stem} {GPU_COUNT}"), GPU_COUNT, gpus.into(), 0.0)));
    points
}

/// Rounds to `1 / scale`; a scale of zero only removes the dust of a unit conversion.
fn rounded(value: f64, scale: f64) -> f64 {
    let scale = if scale > 0.0 && value.abs() * scale >= 1.0 { scale } else { 1e10 };
    (value * scale).round() / scale
}
