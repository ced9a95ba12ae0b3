//! The latest state of every cell of a suite, from which the overview and the badge are drawn.

use super::chunks::{self, Shown};
use super::data::{DataFile, month};
use super::latest::Latest;
use crate::series::{Acceptance, Look, Origin, Run, Series, Verdict};
use crate::verdict::Judgement;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Board {
    /// Absent while the suite has only imported runs.
    pub(super) look: Option<Look>,
    pub(super) max_age_days: i64,
    pub(super) updated: i64,
    pub(super) months: BTreeSet<String>,
    /// The months in which each variant has data, by its key.
    pub(super) variant_months: BTreeMap<String, BTreeSet<String>>,
    /// By variant id. Backends describe one model in their own words, and share this name.
    pub(super) dashboard_names: BTreeMap<String, String>,
    #[serde(with = "indexmap::map::serde_seq")]
    pub(super) cells: IndexMap<Series, Latest>,
}

impl Board {
    /// Returns what the run adds to the files of its month.
    pub fn add_run(&mut self, run: &Run, judgements: &[Option<Judgement>]) -> Vec<DataFile> {
        let month = month(run.info.time);
        if self.months.is_empty() || run.cells.iter().any(|cell| cell.excluded.is_none()) {
            self.updated = run.info.time.timestamp_millis();
            self.max_age_days = run.policy.max_baseline_age_days();
            if run.origin != Origin::Imported {
                self.look = Some(run.look.clone());
            }
        }
        for named in &run.names {
            if let Some(name) = &named.dashboard_name {
                self.dashboard_names.insert(named.id(), name.clone());
            }
        }
        for (cell, judgement) in run.cells.iter().zip(judgements) {
            let verdict = judgement.as_ref().map(|judgement| judgement.verdict);
            self.cells.entry(cell.series.clone()).or_default().update(run, cell, verdict);
        }
        let mut variants: IndexMap<_, Vec<Shown>> = IndexMap::new();
        for (cell, judgement) in run.cells.iter().zip(judgements) {
            let shown = Shown { cell, judgement: judgement.as_ref(), latest: &self.cells[&cell.series] };
            variants.entry(cell.series.variant_fields()).or_default().push(shown);
        }
        let variants: IndexMap<String, Vec<Shown>> =
            variants.into_values().map(|cells| (cells[0].cell.series.variant_key(), cells)).collect();
        for key in variants.keys() {
            self.variant_months.entry(key.clone()).or_default().insert(month.clone());
        }
        self.months.insert(month);
        chunks::of_run(run, &variants)
    }

    /// Returns what the acceptance adds to the monthly files.
    pub fn accept(&mut self, acceptance: &Acceptance) -> Vec<DataFile> {
        for series in &acceptance.series {
            if let Some(latest) = self.cells.get_mut(series).filter(|latest| latest.verdict.is_some()) {
                latest.verdict = Some(Verdict::Ok);
            }
        }
        chunks::of_acceptance(acceptance, |variant| self.variant_months.get(variant)?.last())
    }
}
