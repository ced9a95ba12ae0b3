//! All that the dashboard remembers of a suite from one run to the next.

use super::data::{Line, PAGE_RUNS};
use super::drawn::DrawnCell;
use super::latest::Latest;
use super::runners::Runners;
use super::streams::{Streams, shelf};
use super::{points, runs};
use crate::series::axes::{self, Axes};
use crate::series::metric::Name;
use crate::series::{Acceptance, Branding, LatencyTarget, Origin, Run, Series, VariantNames};
use crate::verdict::{Cadence, CellState, DAY, Judgement, SuiteState};
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// What the data files of one suite are made from, beside the suite's state.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DashboardState {
    /// Absent while the suite has only imported runs.
    pub(super) look: Option<Branding>,
    max_age_days: i64,
    pub cadence: Cadence,
    pub(super) runs: u32,
    /// The day on which each page of the list of runs begins, and the size of those pages together.
    pub(super) list_days: Vec<i64>,
    pub(super) list_bytes: usize,
    /// Data files name a metric or a cell by its place here, so these only grow.
    pub(super) metrics: IndexSet<Name>,
    #[serde(with = "indexmap::map::serde_seq")]
    pub(super) cells: IndexMap<Series, Latest>,
    /// By variant id.
    pub(super) described: BTreeMap<String, Described>,
    pub(super) streams: Streams,
    pub(super) runners: Runners,
    /// Since its last run, another suite has taken over all of its history.
    pub is_renamed: bool,
}

/// What the suite file last said of a variant.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Described {
    /// Its name without the axes.
    pub stem: String,
    /// The same for one configuration under every backend.
    pub pairing: String,
    pub price: Option<f64>,
    /// The id that its other combinations of axes share.
    pub sweep: String,
    pub axes: Axes,
    pub latency_target: LatencyTarget,
}

impl Described {
    fn of(named: &VariantNames) -> Self {
        let spaced = |words: Vec<String>| words.iter().map(|word| format!(" {word}")).collect::<String>();
        let stem = named.name.strip_suffix(&spaced(axes::words(&named.axes))).unwrap_or(&named.name);
        let mut others = named.axes.clone();
        others.remove(axes::BACKEND);
        let pairing = named.dashboard_name.clone().unwrap_or(format!("{stem}{}", spaced(axes::words(&others))));
        Self {
            stem: stem.into(),
            pairing,
            price: named.price,
            sweep: named.stem(),
            axes: named.axes.clone(),
            latency_target: named.latency_target.clone(),
        }
    }
}

impl DashboardState {
    pub fn is_empty(&self) -> bool {
        self.runs == 0
    }

    pub fn is_shown(&self) -> bool {
        !self.is_empty() && !self.is_renamed
    }

    /// None while the suite has only imported runs.
    pub fn suite_file(&self, suite: &str) -> Option<String> {
        Some(self.look.as_ref()?.suite_file.clone().unwrap_or(format!("benchmark/{suite}.yaml")))
    }

    pub fn add_run(&mut self, run: &Run, judgements: &[Option<Judgement>]) -> Vec<Line> {
        let number = self.runs;
        let time = run.info.time.timestamp();
        self.note_run(run);
        let no_target = LatencyTarget::default();
        let target_of =
            |series: &Series| self.described.get(&series.variant_id()).map_or(&no_target, |own| &own.latency_target);
        for (cell, judgement) in run.cells.iter().zip(judgements) {
            if !self.cells.contains_key(&cell.series) {
                let latest = Latest { slot: self.streams.seat(&cell.series), ..Default::default() };
                self.cells.insert(cell.series.clone(), latest);
            }
            self.cells[&cell.series].update(run, number, cell, judgement.as_ref(), target_of(&cell.series));
        }
        let mut cells = Vec::with_capacity(run.cells.len());
        for (cell, judgement) in run.cells.iter().zip(judgements.iter().map(Option::as_ref)) {
            let Some((number, _, latest)) = self.cells.get_full(&cell.series) else { continue };
            let figures = latest.charted(cell, judgement, target_of(&cell.series));
            self.metrics.extend(figures.keys().cloned());
            cells.push(DrawnCell { number, cell, judgement, latest, state: CellState::of(cell, judgement), figures });
        }
        if run.moves_baseline() {
            self.runners.add_run(time, &cells);
        }
        let mut lines = Vec::from(runs::lines(run, number, &cells));
        self.list_bytes += lines[0].text.len();
        let mut by_stream: BTreeMap<usize, Vec<&DrawnCell>> = BTreeMap::new();
        for drawn in &cells {
            by_stream.entry(drawn.latest.slot.stream).or_default().push(drawn);
        }
        let night = points::Night { number, time, is_given: !run.moves_baseline(), metrics: &self.metrics };
        for (stream, cells) in by_stream {
            let used = cells.iter().flat_map(|drawn| drawn.figures.keys()).map(|name| shelf(name));
            self.streams.advance(stream, time / DAY, used);
            lines.extend(self.streams.lines(&run.suite, stream, |shelf| points::line(&night, &cells, shelf)));
        }
        lines
    }

    fn note_run(&mut self, run: &Run) {
        let time = run.info.time.timestamp();
        if self.runs.is_multiple_of(PAGE_RUNS) {
            self.list_days.push(time / DAY);
        }
        if self.is_empty() || run.cells.iter().any(|cell| cell.excluded.is_none()) {
            self.cadence.note(time);
            self.max_age_days = run.policy.max_baseline_age_days();
            if run.origin != Origin::Imported {
                self.look = Some(run.look.clone());
            }
        }
        self.runs += 1;
        self.is_renamed = false;
        self.described.extend(run.names.iter().map(|named| (named.id(), Described::of(named))));
    }

    pub fn accept(&mut self, acceptance: &Acceptance) -> Vec<Line> {
        let mut by_stream: BTreeMap<usize, Vec<u32>> = BTreeMap::new();
        let accepted: IndexSet<&Series> = acceptance.findings.iter().flat_map(|accepted| &accepted.series).collect();
        for series in accepted {
            let Some(latest) = self.cells.get_mut(series) else { continue };
            if latest.state > CellState::Below {
                latest.reason = None;
            }
            by_stream.entry(latest.slot.stream).or_default().push(latest.slot.place);
        }
        let mut lines = Vec::new();
        for (stream, places) in by_stream {
            let text = points::acceptance(acceptance.after.second, &acceptance.reason, &places);
            lines.extend(self.streams.lines(&acceptance.suite, stream, |_| text.clone()));
        }
        lines
    }

    /// What a cell is as of the suite's newest run.
    pub(super) fn state_now(&self, series: &Series, latest: &Latest, suite_state: &SuiteState) -> CellState {
        // A cell that has run only on given images is not part of the suite's state.
        let is_old = self.cadence.last - latest.time > self.max_age_days * DAY;
        suite_state.state_of(series).unwrap_or(if is_old { CellState::Retired } else { latest.state })
    }

    pub fn page_paths(&self, suite: &str) -> Vec<String> {
        let mut paths = self.streams.paths(suite);
        paths.extend((0..self.runs).map(|number| runs::page_path(suite, number)));
        paths.extend((0..self.runs).step_by(PAGE_RUNS as usize).map(|number| runs::list_path(suite, number)));
        paths
    }
}
