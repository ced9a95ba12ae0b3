//! What planning needs of a suite's history: how long each cell takes, and when it last ran.

use crate::series::{Origin, Run, Sample, Series, Status, median};
use crate::spec::{CellSpec, Plan};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// Enough to outvote one slow download.
const KEPT_DURATIONS: usize = 3;

/// What planning remembers of a suite's runs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PastRuns {
    #[serde(with = "indexmap::map::serde_seq")]
    pub(super) cells: IndexMap<Series, PastCell>,
    /// When each variant came into the suite, in seconds.
    joined: BTreeMap<String, i64>,
    pub(super) last_commit: Option<String>,
    /// The variants with a suspect that is still open.
    #[serde(skip)]
    pub suspects: BTreeSet<String>,
    /// For a run that is planned again.
    #[serde(skip)]
    pub first_attempt: Option<Run>,
}

/// How long one cell has taken, and when it last ran.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct PastCell {
    /// In seconds, for the latest samples that passed.
    client: Vec<f64>,
    start: Vec<f64>,
    /// When it was last planned on the main branch, whatever came of that.
    planned: Option<i64>,
    /// The last commit that it gave a result on, good or bad.
    commit: Option<String>,
    /// The last answer on the main branch, if it is a search.
    capacity: Option<u32>,
}

impl PastCell {
    pub fn client_seconds(&self) -> Option<f64> {
        median(&mut self.client.clone())
    }

    pub fn start_seconds(&self) -> Option<f64> {
        median(&mut self.start.clone())
    }

    fn time(&mut self, sample: &Sample) {
        let of_run = sample.seconds.map(|seconds| seconds - sample.start_seconds.unwrap_or(0.0));
        let client = of_run.or(sample.metrics.get("duration_s").copied());
        for (kept, seconds) in [(&mut self.client, client), (&mut self.start, sample.start_seconds)] {
            kept.extend(seconds.filter(|seconds| (0.0..1e9).contains(seconds)));
            kept.drain(..kept.len().saturating_sub(KEPT_DURATIONS));
        }
    }
}

impl PastRuns {
    pub fn take_in(&mut self, run: &Run) {
        let counts = run.moves_baseline();
        let second = run.info.time.timestamp();
        for named in &run.names {
            self.joined.entry(named.id()).or_insert(second);
        }
        for cell in run.cells.iter().filter(|cell| cell.excluded.is_none()) {
            let spent = self.cells.entry(cell.series.clone()).or_default();
            for sample in cell.samples.measurements().iter().filter(|sample| sample.passed()) {
                spent.time(sample);
            }
            if counts {
                spent.planned = Some(second);
            }
            if counts && cell.series.load.is_searched {
                spent.capacity = cell.measured_load().concurrency.or(spent.capacity);
            }
            if counts && cell.status() != Status::Missing && run.origin == Origin::Planned {
                spent.commit.clone_from(&run.info.commit);
                self.last_commit.clone_from(&run.info.commit);
            }
        }
    }

    /// As if the plan had run, and had settled its suspects.
    pub fn assume_run(&mut self, plan: &Plan) {
        for cell in &plan.cells {
            self.cells.entry(cell.series.clone()).or_default().planned = Some(plan.run.time.timestamp());
            self.suspects.remove(&cell.series.variant_id());
        }
    }

    /// Makes each search begin at its last answer.
    pub(super) fn start_searches(&self, cells: &mut [CellSpec]) {
        for cell in cells {
            if let Some(search) = &mut cell.workload.search {
                search.last_answer = self.cells.get(&cell.series).and_then(|past| past.capacity);
            }
        }
    }

    pub(super) fn last_planned(&self, cell: &CellSpec) -> Option<i64> {
        self.cells.get(&cell.series)?.planned
    }

    pub(super) fn waits_since(&self, cell: &CellSpec) -> Option<i64> {
        self.last_planned(cell).or_else(|| self.joined.get(&cell.series.variant_id()).copied())
    }

    pub(super) fn last_measured(&self, cell: &CellSpec) -> Option<&String> {
        self.cells.get(&cell.series)?.commit.as_ref()
    }
}
