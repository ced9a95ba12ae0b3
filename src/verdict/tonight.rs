//! A run's passed cells, model by model, each with what is remembered of it.

use super::blame::blame;
use super::case::Case;
use super::conditions_state::ConditionsState;
use super::evidence::Evidence;
use super::judgement::RunRef;
use super::rule::Tuning;
use super::series_state::SeriesState;
use super::sighting::Sighting;
use super::slow_machines::SlowMachines;
use crate::series::metric::Name;
use crate::series::{CellResult, Machine, Run, Series};
use indexmap::IndexMap;
use std::collections::BTreeSet;
use std::sync::Arc;

pub type FastMap<K, V> = IndexMap<K, V, foldhash::fast::RandomState>;

/// The cells of one model, by their place in the run.
pub type Group<'a> = Vec<(usize, Case<'a>)>;

/// Cells on one image share their reference to the run.
pub struct RunRefs<'a> {
    run: &'a Run,
    last: Arc<RunRef>,
}

impl<'a> RunRefs<'a> {
    pub fn new(run: &'a Run) -> Self {
        Self { run, last: RunRef::new(run, None) }
    }

    pub fn of(&mut self, cell: &CellResult) -> Arc<RunRef> {
        let image = &cell.result().setup.image;
        if self.last.image != *image {
            self.last = RunRef::new(self.run, image.as_ref());
        }
        self.last.clone()
    }
}

pub fn groups<'a>(run: &'a Run, watched: &'a BTreeSet<Name>) -> Vec<Group<'a>> {
    let mut run_refs = RunRefs::new(run);
    let mut by_model: FastMap<_, Group> = FastMap::default();
    for (place, cell) in run.cells.iter().enumerate() {
        if cell.passed() && cell.excluded.is_none() {
            let case = Case::new(run, cell, run_refs.of(cell), watched);
            by_model.entry(cell.series.variant_fields()).or_default().push((place, case));
        }
    }
    by_model.into_values().collect()
}

/// What the suite's state remembers, before it takes in a run.
#[derive(Clone, Copy)]
pub struct Remembered<'a> {
    pub cells: &'a FastMap<Series, SeriesState>,
    pub tuning: Tuning,
}

impl<'a> Remembered<'a> {
    pub fn state_of(self, case: &Case) -> Option<&'a ConditionsState> {
        self.cells.get(&case.cell.series)?.state_for(case.cell.result())
    }

    pub fn evidence(self, group: &Group) -> Evidence {
        Evidence::gather(group.iter().filter_map(|(_, case)| Some((self.state_of(case)?, case))), self.tuning)
    }

    /// In the order of the groups' cells.
    pub fn sightings(self, groups: &'a [Group]) -> Vec<Sighting<'a>> {
        let mut sightings = Vec::new();
        for group in groups {
            let model = self.evidence(group);
            for (_, case) in group {
                let Some(state) = self.state_of(case) else { continue };
                let cause = blame(state, case, &model).map(|blame| blame.cause);
                sightings.extend(Sighting::of(case, state, &model, cause));
            }
        }
        sightings
    }

    /// Gives each cell the handicaps of the slow machines that it ran on.
    pub fn set_handicaps(self, groups: &mut [Group], machines: &SlowMachines) {
        for group in groups.iter_mut().filter(|_| !machines.is_empty()) {
            let model = self.evidence(group);
            for (_, case) in group {
                case.set_handicaps(Vec::new());
                let Some(state) = self.state_of(case) else { continue };
                let handicaps = machines.handicaps(&Sighting::of(case, state, &model, None));
                case.set_handicaps(handicaps);
            }
        }
    }
}

/// Whether a run says anything of its machines.
pub fn tells_of_machines(run: &Run) -> bool {
    run.cells.iter().any(|cell| cell.result().machine != Machine::default() || !cell.samples.reruns().is_empty())
}
