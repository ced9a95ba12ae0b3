//! Resolves renamed and imported series to a suite's current ones. History itself is never rewritten.

use super::{Load, Origin, Outcome, Run, Series, Workload};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// The names of one variant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Named {
    pub backend: String,
    pub model: String,
    pub variant: String,
    pub name: String,
    /// Its name in github-action-benchmark's files, where that differs.
    pub dashboard_name: Option<String>,
    /// Earlier ids and display names.
    pub former: Vec<String>,
}

impl Named {
    pub fn id(&self) -> String {
        [self.model.as_str(), &self.variant].concat()
    }

    /// Every name that leads to this variant, folded.
    pub fn aliases(&self) -> BTreeSet<String> {
        [&self.id(), &self.name]
            .into_iter()
            .chain(&self.dashboard_name)
            .chain(&self.former)
            .map(|name| fold(name))
            .collect()
    }

    fn adopt(&self, workload: Workload, load: Load) -> Series {
        Series {
            backend: self.backend.clone(),
            model: self.model.clone(),
            variant: self.variant.clone(),
            workload,
            load,
        }
    }
}

/// Names are matched without regard to case, and a space equals a hyphen.
pub fn fold(name: &str) -> String {
    name.trim().to_lowercase().replace(' ', "-")
}

/// All variants and workloads that a suite's runs have declared.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NameTable {
    variants: BTreeMap<String, Named>,
    shapes: BTreeSet<(Workload, Load)>,
}

impl NameTable {
    /// Takes in a run's declarations. Runs must come in order, since later ones win.
    pub fn absorb(&mut self, run: &Run) {
        if run.origin == Origin::Planned {
            self.declare(&run.names, run.cells.iter().map(|cell| &cell.series));
        }
    }

    pub fn declare<'a>(&mut self, names: &[Named], series: impl Iterator<Item = &'a Series>) {
        let given_up: BTreeSet<String> = names.iter().flat_map(|named| &named.former).map(|name| fold(name)).collect();
        self.variants.retain(|id, _| !given_up.contains(&fold(id)));
        self.variants.extend(names.iter().map(|named| (named.id(), named.clone())));
        self.shapes.extend(series.map(|series| (series.workload.clone(), series.load)));
    }

    pub fn resolver(&self) -> Resolver<'_> {
        let by_alias = self.variants.values().flat_map(|named| named.aliases().into_iter().map(move |a| (a, named)));
        Resolver { table: self, by_alias: by_alias.collect() }
    }
}

pub struct Resolver<'a> {
    table: &'a NameTable,
    by_alias: HashMap<String, &'a Named>,
}

impl Resolver<'_> {
    /// The variant that one of the suite's own series is called today.
    fn current(&self, series: &Series) -> Option<&Named> {
        let id = series.variant_id();
        self.table.variants.get(&id).or_else(|| self.by_alias.get(&fold(&id)).copied())
    }

    pub fn rename_series(&self, series: &Series) -> Series {
        self.current(series).map_or_else(|| series.clone(), |named| named.adopt(series.workload.clone(), series.load))
    }

    /// Gives a planned cell its current names.
    pub fn rename(&self, cell: &mut Outcome) {
        if let Some(named) = self.current(&cell.series) {
            cell.series = named.adopt(cell.series.workload.clone(), cell.series.load);
            cell.name.clone_from(&named.name);
        }
    }

    /// The suite's cells that an imported or unplanned cell continues into. A field that it lacks matches anything.
    pub fn claim(&self, cell: &Outcome) -> Vec<Outcome> {
        let Series { backend, workload, load, .. } = &cell.series;
        let is_same_backend = |named: &&&Named| backend.is_empty() || fold(backend) == fold(&named.backend);
        let by_name = |name: &str| self.by_alias.get(&fold(name));
        let Some(named) = by_name(&cell.series.variant_id()).or_else(|| by_name(&cell.name)).filter(is_same_backend)
        else {
            return Vec::new();
        };
        let is_like = |other: &Workload| match (workload, other) {
            (Workload::Synthetic { ratio, .. }, _) => {
                workload.lengths() == other.lengths() && (ratio.is_none() || *ratio == other.ratio())
            }
            _ => workload.name().map(fold) == other.name().map(fold),
        };
        let fits = |other: &Load| {
            (load.concurrency.is_none() || load.concurrency == other.concurrency)
                && (load.rate.is_none() || load.rate == other.rate)
        };
        let mut shapes: Vec<_> = self.table.shapes.iter().filter(|(w, l)| is_like(w) && fits(l)).cloned().collect();
        if shapes.iter().any(|(_, other)| other == load) {
            shapes.retain(|(_, other)| other == load);
        }
        // A concurrency that the suite no longer runs stays with its model; another kind of benchmark does not.
        let is_sibling = |other: &Workload| other.lengths().is_some() && workload.lengths().is_some();
        if shapes.is_empty() && self.table.shapes.iter().any(|(other, _)| is_sibling(other)) {
            shapes.push((workload.clone(), *load));
        }
        let continued = |(workload, load)| {
            let series = named.adopt(workload, load);
            Outcome { id: series.cell_id(false), series, name: named.name.clone(), ..cell.clone() }
        };
        shapes.into_iter().map(continued).collect()
    }
}
