//! Follows a variant's history from suite to suite, by the moves that the suites have declared.

use crate::series::renames::{Declarations, Resolver, pool_by_series, rename_variants};
use crate::series::{Acceptance, FormerVariant, Move, Run, RunOrder, VariantNames, fold};
use std::collections::{BTreeMap, HashMap};

/// What all suites have declared, ready to be asked.
pub struct Lineage<'a> {
    pub resolvers: BTreeMap<&'a str, Resolver<'a>>,
    /// By the suite that was left, and by today's id there in folded form. A whole suite's have no id.
    moves: HashMap<(&'a str, Option<String>), Vec<&'a Move>>,
}

impl<'a> Lineage<'a> {
    pub fn new(suites: impl Iterator<Item = (&'a String, &'a Declarations)> + Clone) -> Self {
        let resolvers = suites.clone().map(|(name, declared)| (name.as_str(), declared.resolver())).collect();
        let mut lineage = Self { resolvers, moves: HashMap::new() };
        for step in suites.flat_map(|(_, declared)| &declared.moves) {
            let id = step.ids.as_ref().map(|(from, _)| fold(&lineage.id_today(&step.from_suite, from, &step.at)));
            lineage.moves.entry((&step.from_suite, id)).or_default().push(step);
        }
        lineage
    }

    fn variant(&self, suite: &str, id: &str, at: &RunOrder) -> Option<&VariantNames> {
        self.resolvers.get(suite)?.current(id, at)
    }

    /// What a suite calls today what it called `id` at the time `at`.
    pub fn id_today(&self, suite: &str, id: &str, at: &RunOrder) -> String {
        self.variant(suite, id, at).map_or(id.into(), VariantNames::id)
    }

    /// The suites whose history may lead into `suite`, each with the last time at which any of it did.
    pub fn sources_of(&self, suite: &'a str) -> BTreeMap<&'a str, &'a RunOrder> {
        let mut sources: BTreeMap<&str, &RunOrder> = BTreeMap::new();
        let mut unvisited = vec![suite];
        while let Some(heir) = unvisited.pop() {
            for step in self.moves.values().flatten().filter(|step| step.to_suite == heir) {
                if !sources.contains_key(step.from_suite.as_str()) {
                    unvisited.push(&step.from_suite);
                }
                let latest = sources.entry(&step.from_suite).or_insert(&step.at);
                *latest = (*latest).max(&step.at);
            }
        }
        sources
    }

    /// The id in `target` of the variant that has `id` in `suite` today, if its results of the time `at` lead there.
    pub fn follow(&self, suite: &str, id: &str, at: &RunOrder, target: &str) -> Option<String> {
        let moves_of = |id: Option<String>| self.moves.get(&(suite, id)).cloned().unwrap_or_default();
        let mut onward = [moves_of(Some(fold(id))), moves_of(None)].concat();
        onward.retain(|step| step.at > *at);
        let found = onward.into_iter().find_map(|step| {
            let new_id = step.ids.as_ref().map_or(id, |(_, to)| to);
            self.follow(&step.to_suite, &self.id_today(&step.to_suite, new_id, &step.at), &step.at, target)
        });
        found.or_else(|| (suite == target).then(|| id.into()))
    }

    /// The variant that has `id` in `suite` today.
    fn heir(&self, suite: &str, id: &str) -> Option<&VariantNames> {
        self.variant(suite, id, &RunOrder::new(i64::MAX, ""))
    }

    /// The part of a run that `target` continues, under its names. The run has the names of today in its own suite.
    pub fn hand_over(&self, mut run: Run, target: &str) -> Option<Run> {
        let at = run.info.order();
        let source = run.suite.clone();
        let ids = run.cells.iter().map(|cell| cell.series.variant_id()).chain(run.names.iter().map(VariantNames::id));
        let heirs: HashMap<String, String> =
            ids.filter_map(|id| Some((id.clone(), self.follow(&source, &id, &at, target)?))).collect();
        run.cells.retain(|cell| heirs.contains_key(&cell.series.variant_id()));
        run.names.retain(|named| heirs.contains_key(&named.id()));
        run.policy.thresholds.retain(|id, _| heirs.contains_key(id));
        run.policy.known_issues.retain(|id, _| heirs.contains_key(id));
        run.former_variants.retain(|id, _| heirs.contains_key(id));
        if source != target {
            for cell in &run.cells {
                let former = FormerVariant { suite: source.clone(), key: cell.series.variant_key() };
                run.former_variants.entry(cell.series.variant_id()).or_default().push(former);
            }
            run.inherited_from = Some(source);
        }
        rename_variants(&mut run, |id| self.heir(target, heirs.get(id)?));
        run.cells = pool_by_series(run.cells);
        run.suite = target.into();
        (run.inherited_from.is_none() || !run.cells.is_empty()).then_some(run)
    }

    /// The same for an acceptance, which has the names of its own time.
    pub fn hand_over_acceptance(&self, mut acceptance: Acceptance, target: &str) -> Option<Acceptance> {
        let source = std::mem::replace(&mut acceptance.suite, target.into());
        let at = &acceptance.after;
        for accepted in &mut acceptance.findings {
            accepted.series.retain_mut(|series| {
                let id = self.id_today(&source, &series.variant_id(), at);
                let Some(new_id) = self.follow(&source, &id, at, target) else { return false };
                if let Some(named) = self.heir(target, &new_id).or(self.heir(&source, &id)) {
                    *series = named.series(series.workload.clone(), series.load);
                }
                true
            });
        }
        acceptance.findings.retain(|accepted| !accepted.series.is_empty());
        (!acceptance.findings.is_empty()).then_some(acceptance)
    }
}
