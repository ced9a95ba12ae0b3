//! What the views other than the first need of each cell.

use super::data::{Digits, Exact};
use super::state::DashboardState;
use super::streams::Stream;
use crate::series::axes::Axes;
use crate::series::{Better, LatencyTarget, metric};
use crate::verdict::CellState;
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

/// What a chart needs of each cell.
#[derive(Default, Serialize)]
pub struct Places<'a> {
    key: Vec<String>,
    id: Vec<&'a str>,
    stream: Vec<usize>,
    place: Vec<u32>,
    gpus: Vec<Option<u32>>,
    run: Vec<Option<u32>>,
    /// The metrics that it last had, as a place in `sets`.
    set: Vec<usize>,
    sets: IndexSet<Vec<usize>>,
    /// The cells that have run only on a given image.
    given: Vec<usize>,
    gates: IndexMap<usize, f64>,
    better: IndexMap<usize, Option<Better>>,
    streams: &'a [Stream],
}

/// Each cell's latest figures, and why it has none.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Figures<'a> {
    /// In the order of each cell's set.
    values: Vec<Vec<Exact>>,
    reasons: IndexMap<usize, &'a str>,
    /// The usual night-to-night move of each cell's throughput, in ten-thousandths.
    noise: Vec<Option<i64>>,
    last_below: IndexMap<usize, i64>,
    /// The cells whose last score was under its gate, including those that have since been retired.
    ended_below: Vec<usize>,
}

/// What a ranking needs of a variant.
#[derive(Default, Serialize)]
pub struct Configuration<'a> {
    /// Absent for imported history.
    path: Option<&'a str>,
    sweep: Option<&'a str>,
    axes: Option<&'a Axes>,
    target: Option<&'a LatencyTarget>,
}

impl DashboardState {
    pub(super) fn places(&self) -> Places<'_> {
        let mut places = Places { streams: &self.streams.all, ..Default::default() };
        for (number, (series, latest)) in self.cells.iter().enumerate() {
            places.key.push(series.key());
            places.id.push(&latest.id);
            places.stream.push(latest.slot.stream);
            places.place.push(latest.slot.place);
            places.gpus.push(latest.gpus);
            places.run.push(latest.measured.map(|measured| measured.run));
            let set = latest.metrics.keys().filter_map(|name| self.metrics.get_index_of(name)).collect();
            places.set.push(places.sets.insert_full(set).0);
            places.given.extend((!latest.is_settled).then_some(number));
            places.gates.extend(latest.gate.map(|gate| (number, gate)));
            places.better.extend(latest.units.get(metric::VALUE).map(|unit| (number, unit.better)));
        }
        places
    }

    pub(super) fn figures(&self) -> Figures<'_> {
        let mut figures = Figures::default();
        for (number, latest) in self.cells.values().enumerate() {
            figures.values.push(latest.metrics.values().copied().map(Digits).collect());
            figures.reasons.extend(latest.reason.as_deref().map(|reason| (number, reason)));
            figures.noise.push(latest.noise.map(|noise| (noise * 1e4).round() as i64));
            figures.last_below.extend(latest.last_below.map(|time| (number, time)));
            figures.ended_below.extend((latest.state == CellState::Below).then_some(number));
        }
        figures
    }

    /// By each variant's key.
    pub(super) fn configurations(&self) -> IndexMap<String, Configuration<'_>> {
        let mut oldest_first: Vec<_> = self.cells.iter().collect();
        oldest_first.sort_by_key(|(_, latest)| latest.time);
        let mut all: IndexMap<String, Configuration> = IndexMap::new();
        for (series, latest) in oldest_first {
            let own = all.entry(series.variant_key()).or_default();
            own.path = latest.path.as_deref().or(own.path);
            if let Some(described) = self.described.get(&series.variant_id()) {
                own.sweep = Some(&described.sweep);
                own.axes = Some(&described.axes);
                own.target = Some(&described.latency_target).filter(|target| !target.is_empty());
            }
        }
        all
    }
}
