//! Resolves renamed and imported series to a suite's current ones. History itself is never rewritten.

use super::metric::Name;
use super::{CellResult, Load, Origin, Run, RunOrder, Samples, Series, VariantNames, Workload, fold};
use indexmap::IndexMap;
use indexmap::map::Entry;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// All that a suite's runs have declared. How the earlier runs are read depends on it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Declarations {
    variants: BTreeMap<String, VariantNames>,
    /// By the id that was given up, oldest first. An id can be used again, so a rename holds only for the runs before it.
    renames: BTreeMap<String, Vec<Rename>>,
    shapes: BTreeSet<(Workload, Load)>,
    /// The metrics that were ever given a threshold. They are followed from the first run on.
    pub watched: BTreeSet<Name>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Rename {
    at: RunOrder,
    to: String,
}

/// A cell that no suite file named, and that a suite may claim.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stray {
    series: Series,
    name: String,
}

impl Stray {
    pub fn of(cell: &CellResult) -> Self {
        Self { series: cell.series.clone(), name: cell.name.clone() }
    }
}

impl Declarations {
    /// Whether runs that had declared `earlier` are read by `other` just as they are by these.
    pub fn reads_alike(&self, other: &Self, earlier: &Self) -> bool {
        let identity = |declared: &Self, id: &String| {
            declared.variants.get(id).map(|named| [&named.backend, &named.model, &named.name].map(String::clone))
        };
        let heirs = self.renames.values().flatten().map(|rename| &rename.to);
        self.renames == other.renames
            && self.watched == other.watched
            && earlier.variants.keys().chain(heirs).all(|id| identity(self, id) == identity(other, id))
    }

    pub fn claims_alike(&self, other: &Self, strays: &BTreeSet<Stray>) -> bool {
        let ours = self.resolver();
        let theirs = other.resolver();
        strays.iter().all(|Stray { series, name }| ours.heirs(series, name) == theirs.heirs(series, name))
    }

    /// Takes in a run's declarations. Runs must come in order, since later ones win.
    pub fn absorb(&mut self, run: &Run) {
        if run.origin == Origin::Planned {
            self.declare(&run.info.order(), &run.names, run.cells.iter().map(|cell| &cell.series));
            self.watched.extend(run.policy.thresholds.values().flat_map(|thresholds| thresholds.keys().cloned()));
        }
    }

    pub fn declare<'a>(&mut self, at: &RunOrder, names: &[VariantNames], series: impl Iterator<Item = &'a Series>) {
        let present: BTreeSet<String> = names.iter().map(VariantNames::id).collect();
        let mut heirs = HashMap::new();
        for named in names {
            heirs.extend(named.former.iter().map(|former| (fold(former), named)));
        }
        self.variants.retain(|id, old| {
            let heir = heirs.get(&fold(id)).or_else(|| heirs.get(&fold(&old.name)));
            let Some(heir) = heir.filter(|_| !present.contains(id)) else { return true };
            self.renames.entry(id.clone()).or_default().push(Rename { at: at.clone(), to: heir.id() });
            false
        });
        self.variants.extend(names.iter().map(|named| (named.id(), named.clone())));
        self.shapes.extend(series.map(|series| (series.workload.clone(), series.load)));
    }

    pub fn is_empty(&self) -> bool {
        self.variants.is_empty()
    }

    pub fn current(&self) -> Vec<&VariantNames> {
        self.variants.values().collect()
    }

    /// The variants that are not among `names`, and that none of those continues.
    pub fn departed(&self, names: &[VariantNames]) -> Vec<&VariantNames> {
        let present: BTreeSet<String> = names.iter().map(VariantNames::id).collect();
        self.variants.iter().filter(|(id, _)| !present.contains(*id)).map(|(_, named)| named).collect()
    }

    pub fn resolver(&self) -> Resolver<'_> {
        let mut by_alias = HashMap::new();
        for named in self.variants.values() {
            by_alias.extend(named.aliases().into_iter().map(|alias| (alias, named)));
        }
        Resolver { declared: self, by_alias }
    }
}

/// Tells which of today's variants continues an earlier or an imported series.
pub struct Resolver<'a> {
    declared: &'a Declarations,
    by_alias: HashMap<String, &'a VariantNames>,
}

impl Resolver<'_> {
    /// What the variant that had this id at the time `at` is called today.
    fn current(&self, id: &str, at: &RunOrder) -> Option<&VariantNames> {
        let mut id = id;
        let mut at = at;
        while let Some(renames) = self.declared.renames.get(id)
            && let Some(rename) = renames.iter().find(|rename| rename.at > *at)
        {
            id = &rename.to;
            at = &rename.at;
        }
        self.declared.variants.get(id).or_else(|| self.by_alias.get(&fold(id)).copied())
    }

    pub fn rename_series(&self, series: &Series, at: &RunOrder) -> Series {
        match self.current(&series.variant_id(), at) {
            Some(named) => named.series(series.workload.clone(), series.load),
            None => series.clone(),
        }
    }

    /// Gives a planned run's cells, variants and thresholds their current names.
    pub fn rename(&self, run: &mut Run) {
        let at = run.info.order();
        for cell in &mut run.cells {
            if let Some(named) = self.current(&cell.series.variant_id(), &at) {
                cell.series = named.series(cell.series.workload.clone(), cell.series.load);
                cell.name.clone_from(&named.name);
            }
        }
        for old in &mut run.names {
            if let Some(named) = self.current(&old.id(), &at).filter(|named| named.id() != old.id()) {
                *old = VariantNames { shapes: std::mem::take(&mut old.shapes), ..named.clone() };
            }
        }
        for (id, thresholds) in std::mem::take(&mut run.policy.thresholds) {
            let id = self.current(&id, &at).map_or(id, VariantNames::id);
            run.policy.thresholds.insert(id, thresholds);
        }
    }

    /// Makes one of the suite's own runs what its fold sees: current names, and one cell for each series.
    pub fn resolve(&self, run: &mut Run) {
        if run.origin == Origin::Planned {
            self.rename(run);
            run.cells = pool_by_series(std::mem::take(&mut run.cells));
            return;
        }
        let mut cells = Vec::new();
        for cell in std::mem::take(&mut run.cells) {
            let claimed = self.claim(&cell);
            if claimed.is_empty() {
                cells.push(cell);
            }
            cells.extend(claimed);
        }
        run.cells = pool_by_series(cells);
    }

    /// The suite's cells that an imported or unplanned cell continues into. A field that it lacks matches anything.
    pub fn claim(&self, cell: &CellResult) -> Vec<CellResult> {
        let heirs = self.heirs(&cell.series, &cell.name).into_iter();
        heirs
            .map(|(series, name)| CellResult { id: series.cell_id(false), series, name: name.into(), ..cell.clone() })
            .collect()
    }

    /// Each with its display name.
    fn heirs(&self, series: &Series, name: &str) -> Vec<(Series, &str)> {
        let by_name = |name: &str| self.by_alias.get(&fold(name));
        let Some(named) = by_name(&series.variant_id()).or_else(|| by_name(name)) else { return Vec::new() };
        if !series.backend.is_empty() && fold(&series.backend) != fold(&named.backend) {
            return Vec::new();
        }
        let shapes = self.shapes_like(&series.workload, series.load).into_iter();
        shapes.map(|(workload, load)| (named.series(workload, load), named.name.as_str())).collect()
    }

    fn shapes_like(&self, workload: &Workload, load: Load) -> Vec<(Workload, Load)> {
        let is_like = |other: &Workload| match workload {
            Workload::Synthetic { ratio, .. } => {
                workload.lengths() == other.lengths() && (ratio.is_none() || *ratio == other.ratio())
            }
            _ => workload.name().map(fold) == other.name().map(fold),
        };
        let fits = |other: &Load| {
            (load.concurrency.is_none() || load.concurrency == other.concurrency)
                && (load.rate.is_none() || load.rate == other.rate)
        };
        let declared = &self.declared.shapes;
        let mut shapes: Vec<_> = declared.iter().filter(|(other, at)| is_like(other) && fits(at)).cloned().collect();
        if shapes.iter().any(|(_, other)| *other == load) {
            shapes.retain(|(_, other)| *other == load);
        }
        // A concurrency that the suite no longer runs stays with its model; another kind of benchmark does not.
        let has_siblings = workload.lengths().is_some() && declared.iter().any(|(other, _)| other.lengths().is_some());
        if shapes.is_empty() && has_siblings {
            shapes.push((workload.clone(), load));
        }
        shapes
    }
}

/// Two old names can lead to one series. Their results are then repeats of each other, less any that was withdrawn.
pub fn pool_by_series(cells: Vec<CellResult>) -> Vec<CellResult> {
    let mut by_series: IndexMap<Series, CellResult> = IndexMap::with_capacity(cells.len());
    for cell in cells {
        match by_series.entry(cell.series.clone()) {
            Entry::Vacant(place) => _ = place.insert(cell),
            Entry::Occupied(_) if cell.excluded.is_some() => {}
            Entry::Occupied(mut first) if first.get().excluded.is_some() => _ = first.insert(cell),
            Entry::Occupied(first) => {
                let first = first.into_mut();
                first.samples = Samples::pool([std::mem::take(&mut first.samples), cell.samples]);
            }
        }
    }
    by_series.into_values().collect()
}
