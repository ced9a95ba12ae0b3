//! What one suite's fold sees of a timeline: renames resolved, and imported series joined to their suites.

use super::lineage::Lineage;
use super::timeline::{RunFiles, SuiteFiles, Timeline, read_merged};
use crate::series::renames::{Resolver, pool_by_series};
use crate::series::{Acceptance, CellResult, Event, Origin, Run, RunOrder, Series};
use crate::verdict::SuiteState;
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// The suites whose history leads into one, each with the last time at which any of it did.
type Sources<'a> = BTreeMap<&'a str, &'a RunOrder>;

/// One thing that happens as a suite's history is replayed.
pub enum Step<'a> {
    /// One of the suite's own runs, under the names that it had.
    Own {
        run: &'a Run,
        is_withdrawn: bool,
    },
    Event(Event),
    /// One of its own runs is over, whether or not that was an event.
    After(&'a RunOrder),
}

impl Timeline {
    /// A suite's state before the first run that this timeline holds.
    pub fn first_state(&self, suite: &str) -> SuiteState {
        self.start.clone().unwrap_or_else(|| SuiteState::watching(self.declared(suite).watched))
    }

    /// A suite's state, after all that comes before `until`.
    pub fn suite_state(&self, suite: &str, until: Option<&RunOrder>) -> Result<SuiteState> {
        let mut suite_state = self.first_state(suite);
        self.replay(suite, until, |event| {
            suite_state.take_in(&event);
            Ok(())
        })?;
        Ok(suite_state)
    }

    /// Visits what a suite's fold sees, in order, stopping before `until`.
    pub fn replay(
        &self,
        name: &str,
        until: Option<&RunOrder>,
        mut visit: impl FnMut(Event) -> Result<()>,
    ) -> Result<()> {
        self.walk(name, until, |step| if let Step::Event(event) = step { visit(event) } else { Ok(()) })
    }

    pub fn walk(&self, name: &str, until: Option<&RunOrder>, mut visit: impl FnMut(Step) -> Result<()>) -> Result<()> {
        let Some((name, suite)) = self.suites.get_key_value(name) else { return Ok(()) };
        let lineage = Lineage::new(self.suites.iter().map(|(name, suite)| (name, &suite.declared)));
        let sources = lineage.sources_of(name);
        let is_in_time = |order: &RunOrder| until.is_none_or(|until| order < until);
        let mut decisions = self.decisions_seen_by(name, &sources, &lineage);
        decisions.retain(|(after, _)| is_in_time(after));
        let mut decisions = decisions.into_iter().peekable();

        for (files, home) in self.runs_seen_by(name, &sources, until) {
            if !is_in_time(&files.order) {
                break;
            }
            while let Some((_, decision)) = decisions.next_if(|(after, _)| *after < files.order) {
                visit(Step::Event(decision))?;
            }
            let run = read_merged(files, home)?;
            let is_own = std::ptr::eq(home, suite);
            if let Some(run) = run.as_ref().filter(|_| is_own) {
                visit(Step::Own { run, is_withdrawn: suite.is_wholly_excluded(&files.order) })?;
            }
            if let Some(run) = run.and_then(|run| as_inherited_by(name, run, &sources, &lineage)) {
                visit(Step::Event(Event::Run(run.into())))?;
            }
            if is_own {
                visit(Step::After(&files.order))?;
            }
        }
        decisions.try_for_each(|(_, decision)| visit(Step::Event(decision)))
    }

    /// The acceptances that bear on a suite, and the moves out of it, in order. Each comes with the run that it follows.
    fn decisions_seen_by(&self, name: &str, sources: &Sources, lineage: &Lineage) -> Vec<(RunOrder, Event)> {
        let deciding = self.suites.iter().filter(|(other, _)| *other == name || sources.contains_key(other.as_str()));
        let mut acceptances: Vec<&Acceptance> = deciding.flat_map(|(_, files)| &files.acceptances).collect();
        acceptances.sort_by_key(|acceptance| acceptance.time);
        let mut decisions = Vec::new();
        for acceptance in acceptances {
            let seen = lineage.hand_over_acceptance(acceptance.clone(), name);
            decisions.extend(seen.map(|seen| (acceptance.after.clone(), Event::Acceptance(seen))));
        }
        let all_moves = self.departures.clone().unwrap_or_else(|| self.moves());
        for mut step in all_moves.into_iter().filter(|step| step.from_suite == name) {
            if let Some((from, _)) = &mut step.ids {
                *from = lineage.id_today(name, from, &step.at);
            }
            decisions.push((step.at.clone(), Event::Departure(step)));
        }
        decisions.sort_by(|(one, _), (other, _)| one.cmp(other));
        decisions
    }

    /// A suite's own runs, and those of other suites that it may continue, in order. Each comes with its own suite.
    fn runs_seen_by(
        &self,
        name: &str,
        sources: &Sources,
        upcoming: Option<&RunOrder>,
    ) -> Vec<(&RunFiles, &SuiteFiles)> {
        let Some(suite) = self.suites.get(name) else { return Vec::new() };
        let mut runs: Vec<_> = suite.runs.iter().map(|files| (files, suite)).collect();
        if suite.declared.is_empty() {
            return runs;
        }
        // An imported copy of a measured run says nothing new.
        let measuring = sources.keys().copied().chain([name]);
        let measured_ids: BTreeSet<&String> =
            measuring.flat_map(|suite| self.runs(suite)).chain(upcoming).map(|order| &order.id).collect();
        for (other_name, other) in self.suites.iter().filter(|(other, _)| *other != name) {
            let moved_at = sources.get(other_name.as_str());
            let is_seen = |files: &&RunFiles| {
                moved_at.is_some_and(|at| files.order < **at)
                    || (files.is_import && !measured_ids.contains(&files.order.id))
            };
            runs.extend(other.runs.iter().filter(is_seen).map(|files| (files, other)));
        }
        runs.sort_by_key(|(files, _)| &files.order);
        runs
    }
}

/// What a suite sees of a run, by itself and through the suites whose history it has taken over.
fn as_inherited_by(suite: &str, run: Run, sources: &Sources, lineage: &Lineage) -> Option<Run> {
    if sources.is_empty() {
        return as_seen_by(suite, run, &lineage.resolvers);
    }
    let mut viewers = vec![run.suite.as_str()];
    if run.origin == Origin::Imported {
        viewers = [suite].into_iter().chain(sources.keys().copied()).collect();
    }
    let view = |viewer: &str| lineage.hand_over(as_seen_by(viewer, run.clone(), &lineage.resolvers)?, suite);
    let mut views = viewers.into_iter().filter_map(view);
    let mut seen = views.next()?;
    for other in views {
        let known: HashSet<Series> = seen.cells.iter().map(|cell| cell.series.clone()).collect();
        seen.cells.extend(other.cells.into_iter().filter(|cell| !known.contains(&cell.series)));
    }
    Some(seen)
}

/// An imported cell appears in the suites that continue it, and in its own only if none does.
fn as_seen_by(suite: &str, mut run: Run, resolvers: &BTreeMap<&str, Resolver>) -> Option<Run> {
    let ours = resolvers.get(suite)?;
    let theirs = resolvers.get(run.suite.as_str())?;
    let is_claimed_at_home = |cell: &CellResult| !theirs.claim(cell).is_empty();
    if run.origin != Origin::Imported {
        ours.resolve(&mut run);
        return Some(run);
    }
    if run.suite == suite {
        run.cells
            .retain(|cell| is_claimed_at_home(cell) || resolvers.values().all(|other| other.claim(cell).is_empty()));
        ours.resolve(&mut run);
    } else {
        let claimed = run.cells.iter().filter(|cell| !is_claimed_at_home(cell)).flat_map(|cell| ours.claim(cell));
        run.cells = pool_by_series(claimed.collect());
        run.suite = suite.into();
    }
    if run.cells.is_empty() { None } else { Some(run) }
}
