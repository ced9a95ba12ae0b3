//! Resolves renamed and imported series to a suite's current ones. History itself is never rewritten.

use super::metric::Name;
use super::{
    CellResult, FormerVariant, Load, Move, Origin, Run, RunOrder, Samples, Series, VariantNames, Workload, fold,
};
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
    /// The history that it has taken over from other suites.
    pub moves: Vec<Move>,
    /// The variants of its withdrawn runs. Those declare nothing, and are still shown under today's names.
    withdrawn_ids: BTreeSet<String>,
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
        let reads_withdrawn_alike = || {
            let resolvers = [self.resolver(), other.resolver()];
            let heir = |resolver: &Resolver, id: &str| {
                resolver
                    .by_id_or_alias(id)
                    .map(|named| [&named.backend, &named.model, &named.variant, &named.name].map(String::clone))
            };
            earlier.withdrawn_ids.iter().all(|id| heir(&resolvers[0], id) == heir(&resolvers[1], id))
        };
        self.renames == other.renames
            && self.watched == other.watched
            && (earlier.withdrawn_ids.is_empty() || reads_withdrawn_alike())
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
            self.declare(run, run.cells.iter().map(|cell| &cell.series));
            self.watched.extend(run.policy.thresholds.values().flat_map(|thresholds| thresholds.keys().cloned()));
        }
    }

    pub fn absorb_withdrawn(&mut self, run: &Run) {
        if run.origin == Origin::Planned {
            self.withdrawn_ids.extend(run.names.iter().map(VariantNames::id));
        }
    }

    /// `series` are the cells that the suite has.
    pub fn declare<'a>(&mut self, run: &Run, series: impl Iterator<Item = &'a Series>) {
        let at = &run.info.order();
        let names = &run.names;
        self.note_moves(run, at);
        let present: BTreeSet<String> = names.iter().map(VariantNames::id).collect();
        let mut heirs = HashMap::new();
        for named in names {
            heirs.extend(self.reverted_by(named).map(|id| (fold(id), named)));
        }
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

    /// What a variant was renamed to, if it has now come back under its earlier id.
    fn reverted_by(&self, named: &VariantNames) -> Option<&str> {
        let id = named.id();
        let mut rename = self.renames.get(&id)?.last().filter(|_| !self.variants.contains_key(&id))?;
        while let Some(later) =
            self.renames.get(&rename.to).and_then(|all| all.iter().find(|later| later.at > rename.at))
        {
            rename = later;
        }
        Some(&rename.to)
    }

    /// A former name with a slash in it may be `suite/id`.
    fn note_moves(&mut self, run: &Run, at: &RunOrder) {
        let mut claims: Vec<(&str, Option<(&str, String)>)> =
            run.former_suites.iter().map(|suite| (suite.as_str(), None)).collect();
        for named in &run.names {
            for (suite, id) in named.former.iter().filter_map(|former| former.split_once('/')) {
                claims.push((suite.trim(), Some((id.trim(), named.id()))));
            }
        }
        let known =
            self.moves.iter().map(|known| (known.from_suite.clone(), known.ids.as_ref().map(|(from, _)| fold(from))));
        let mut known: BTreeSet<_> = known.collect();
        for (suite, ids) in claims {
            if suite != run.suite && known.insert((suite.into(), ids.as_ref().map(|(from, _)| fold(from)))) {
                let ids = ids.map(|(from, to)| (from.to_string(), to));
                self.moves.push(Move { from_suite: suite.into(), to_suite: run.suite.clone(), ids, at: at.clone() });
            }
        }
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
    pub fn current(&self, id: &str, at: &RunOrder) -> Option<&VariantNames> {
        let mut id = id;
        let mut at = at;
        while let Some(renames) = self.declared.renames.get(id)
            && let Some(rename) = renames.iter().find(|rename| rename.at > *at)
        {
            id = &rename.to;
            at = &rename.at;
        }
        self.by_id_or_alias(id)
    }

    fn by_id_or_alias(&self, id: &str) -> Option<&VariantNames> {
        self.declared.variants.get(id).or_else(|| self.by_alias.get(&fold(id)).copied())
    }

    /// Gives a planned run's cells, variants and thresholds their current names.
    pub fn rename(&self, run: &mut Run) {
        let at = run.info.order();
        rename_variants(run, |id| self.current(id, &at));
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

/// Gives a run's cells, variants and policy the names that `heir_of` has for their variants' ids.
pub fn rename_variants<'a>(run: &mut Run, heir_of: impl Fn(&str) -> Option<&'a VariantNames>) {
    let mut former_variants = BTreeMap::new();
    for (id, former) in std::mem::take(&mut run.former_variants) {
        former_variants.entry(heir_of(&id).map_or(id, VariantNames::id)).or_insert_with(Vec::new).extend(former);
    }
    for cell in &mut run.cells {
        let Some(named) = heir_of(&cell.series.variant_id()) else { continue };
        let series = named.series(cell.series.workload.clone(), cell.series.load);
        if series.variant_fields() != cell.series.variant_fields() {
            let former = FormerVariant { suite: run.suite.clone(), key: cell.series.variant_key() };
            former_variants.entry(named.id()).or_default().push(former);
        }
        cell.series = series;
        cell.name.clone_from(&named.name);
    }
    run.former_variants = former_variants;
    for old in &mut run.names {
        if let Some(named) = heir_of(&old.id()).filter(|named| named.id() != old.id()) {
            *old = VariantNames { shapes: std::mem::take(&mut old.shapes), ..named.clone() };
        }
    }
    for (id, thresholds) in std::mem::take(&mut run.policy.thresholds) {
        run.policy.thresholds.insert(heir_of(&id).map_or(id, VariantNames::id), thresholds);
    }
    for (id, issue) in std::mem::take(&mut run.policy.known_issues) {
        run.policy.known_issues.insert(heir_of(&id).map_or(id, VariantNames::id), issue);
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
