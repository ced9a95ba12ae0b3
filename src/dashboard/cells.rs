//! What the views other than the first need of each cell.

use super::data::{Digits, Exact};
use super::state::DashboardState;
use super::streams::Stream;
use crate::series::{Better, metric};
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
#[derive(Serialize)]
pub struct Figures<'a> {
    /// In the order of each cell's set.
    values: Vec<Vec<Exact>>,
    reasons: IndexMap<usize, &'a str>,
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
        let reasons =
            self.cells.values().enumerate().filter_map(|(number, latest)| Some((number, latest.reason.as_deref()?)));
        let values = self.cells.values().map(|latest| latest.metrics.values().copied().map(Digits).collect());
        Figures { values: values.collect(), reasons: reasons.collect() }
    }
}
