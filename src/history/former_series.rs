//! Points out a new cell that is likely an old one under another name, since its history would else be lost unsaid.

use crate::series::{CellResult, Origin, Run, Series, Verdict, Workload, fold};
use crate::util::text::format::count;
use crate::verdict::{DAY, Judgement, KnownCell, SuiteState};
use indexmap::IndexMap;
use std::collections::HashMap;

/// A cell that stopped longer ago than this has not just vanished.
const RECENT_DAYS: i64 = 30;
const MOST_WARNINGS: usize = 10;

/// A cell of this suite or of another.
struct Candidate<'a> {
    suite: &'a str,
    cell: KnownCell<'a>,
}

/// Whether any cell of the run would have too short a history to be judged by it.
pub fn has_young_cells(run: &Run, suite_state: &SuiteState) -> bool {
    run.origin == Origin::Planned && run.cells.iter().any(|cell| cell.passed() && suite_state.is_young(&cell.series))
}

impl Candidate<'_> {
    /// A suite that was renamed never runs again, so its cells cannot be known to have left it.
    fn may_have_vanished(&self, run: &Run, cell: &CellResult, judgement: &Judgement) -> bool {
        if self.cell.is_retired || self.suite == run.suite {
            return self.cell.is_retired;
        }
        let backend = &self.cell.series.backend;
        let has_run_since =
            judgement.baseline.as_ref().is_some_and(|known| self.cell.last_second >= known.latest.time.timestamp());
        !has_run_since
            && self.cell.series.variant_id() == cell.series.variant_id()
            && (*backend == cell.series.backend || backend == self.suite)
    }

    /// More is likelier, and 0 is not at all.
    fn likeness(&self, run: &Run, cell: &CellResult) -> u32 {
        let old = self.cell.series;
        let old_id = old.variant_id();
        let path = cell.result().setup.parts.as_ref().map(|parts| parts.path.as_str());
        let has_more_axes =
            run.names.iter().any(|named| named.id() == cell.series.variant_id() && named.has_more_axes_than(&old_id));
        let signs = [
            (old_id == cell.series.variant_id(), 8),
            (fold(self.cell.name) == fold(&cell.name) || has_more_axes, 4),
            (path.is_some_and(|path| !path.is_empty()) && path == self.cell.path, 2),
        ];
        let likeness: u32 = signs.iter().filter(|(holds, _)| *holds).map(|(_, weight)| weight).sum();
        if likeness == 0 { 0 } else { likeness + u32::from(old.variant == cell.series.variant) }
    }
}

/// What a workload's identity holds that a person may change without meaning a new benchmark.
fn former_setting(old: &Workload, new: &Workload) -> Option<String> {
    match (old.lengths(), new.lengths()) {
        (Some(old_lengths), Some(lengths)) if old_lengths == lengths => Some(format!("ratio: {}", old.ratio()?)),
        (None, None) => Some(format!("name: {}", old.name()?)),
        _ => None,
    }
}

fn of_other_name(run: &Run, id: &str, former: &Candidate, is_new_suite: bool) -> String {
    let old_id = former.cell.series.variant_id();
    if former.suite == run.suite {
        return format!(
            "`{id}` starts a new history, and may be `{old_id}` under another id. If so, give it `formerly: {old_id}`, \
             and its baselines and findings come back."
        );
    }
    let suite = former.suite;
    let whole = if is_new_suite {
        format!(" If the suite was renamed, give the suite `formerly: [{suite}]`.")
    } else {
        String::new()
    };
    format!(
        "`{id}` starts a new history, and may be `{suite}/{old_id}`. If so, give it `formerly: [{suite}/{old_id}]`, and \
         its baselines and findings come back.{whole}"
    )
}

/// `own` is the state of the run's suite after that run. `others` are those of the site's other suites.
pub fn warnings(
    run: &Run,
    judgements: &[Option<Judgement>],
    own: &SuiteState,
    others: &[(String, SuiteState)],
) -> Vec<String> {
    let mut young = Vec::new();
    for (cell, judgement) in run.cells.iter().zip(judgements).filter(|_| run.origin == Origin::Planned) {
        let is_young = |found: &&Judgement| found.verdict == Verdict::New || found.has_short_history;
        young.extend(judgement.as_ref().filter(is_young).map(|judgement| (cell, judgement)));
    }
    let is_new_suite = young.len() == judgements.iter().flatten().count();
    let mut by_shape: HashMap<_, Vec<&Candidate>> = HashMap::new();
    let mut left_by_variant: HashMap<_, Vec<&Series>> = HashMap::new();
    let states =
        others.iter().map(|(name, state)| (name, state)).chain([(&run.suite, own)]).filter(|_| !young.is_empty());
    let mut candidates: Vec<Candidate> =
        states.flat_map(|(suite, state)| state.known_cells().map(|cell| Candidate { suite, cell })).collect();
    candidates.retain(|old| run.info.time.timestamp() - old.cell.last_second < RECENT_DAYS * DAY);
    for old in candidates.iter().filter(|old| old.cell.is_retired || old.suite != run.suite) {
        let series = old.cell.series;
        by_shape.entry((&series.workload, series.load)).or_default().push(old);
        if old.suite == run.suite {
            left_by_variant.entry((series.variant_id(), series.load)).or_default().push(series);
        }
    }

    let mut warnings: IndexMap<String, String> = IndexMap::new();
    for (cell, judgement) in young {
        let id = cell.series.variant_id();
        if warnings.len() > MOST_WARNINGS {
            break;
        }
        let alike = by_shape.get(&(&cell.series.workload, cell.series.load)).into_iter().flatten();
        let vanished = alike.filter(|old| old.may_have_vanished(run, cell, judgement) && old.likeness(run, cell) > 0);
        let unclaimed = vanished.filter(|old| !own.continues(old.suite, old.cell.series));
        if let Some(former) = unclaimed.max_by_key(|old| old.likeness(run, cell)) {
            let old_id = format!("{}/{}", former.suite, former.cell.series.variant_id());
            warnings.entry(old_id).or_insert_with(|| of_other_name(run, &id, former, is_new_suite));
        }
        for old in left_by_variant.get(&(id, cell.series.load)).into_iter().flatten() {
            let Some(setting) = former_setting(&old.workload, &cell.series.workload) else { continue };
            let warning = format!(
                "`{}` starts a new history, and `{}` has left the suite. Results on different workloads are not \
                 compared. If that was not meant, put back `{setting}`.",
                cell.id,
                old.cell_id(false)
            );
            warnings.entry(setting).or_insert(warning);
        }
    }
    let is_cut = warnings.len() > MOST_WARNINGS;
    let mut warnings: Vec<String> = warnings.into_values().take(MOST_WARNINGS).collect();
    warnings
        .extend(is_cut.then(|| format!("Only the first {} of this kind are shown.", count(MOST_WARNINGS, "warning"))));
    warnings
}
