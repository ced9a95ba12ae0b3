//! All that is known of one suite after some of its runs and decisions. It alone makes findings.

use super::cadence::DAY;
use super::case::Case;
use super::cell_state::CellState;
use super::conditions_state::ConditionsState;
use super::ending::{Ending, Endings};
use super::evidence::Evidence;
use super::finding::{self, Finding};
use super::judgement::{Judgement, Note};
use super::known_issues::{KnownIssues, SeenTrouble};
use super::last_run::LastRun;
use super::rule::{LEVEL_RESULTS, REPEATED, Tuning};
use super::series_state::{SeriesState, Trouble};
use super::slow_machines::SlowMachines;
use super::tonight::{FastMap, Group, Remembered, RunRefs, groups, tells_of_machines};
use super::troubles::{self, Subject, TrackRecord};
use super::verdicts::{Findings, Verdicts};
use super::{judge, machine_finding, night, two_runs};
use crate::series::metric::Name;
use crate::series::{
    Acceptance, Accepted, Event, FindingKind, FormerVariant, Metrics, Move, Origin, Rule, Run, Series, Verdict, fold,
};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// A cell that the suite still has, and that ran regularly, is overdue for this long before it is dormant.
const LONGEST_OVERDUE: i64 = 60 * DAY;

/// The state of a suite. Runs and decisions are folded into it in order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SuiteState {
    /// The time of the newest run, which is the present for all of its cells.
    newest: i64,
    max_age_days: i64,
    /// Metrics that are followed even where they are not judged, so that a threshold added later has a history.
    watched: BTreeSet<Name>,
    #[serde(with = "indexmap::map::serde_seq")]
    cells: FastMap<Series, SeriesState>,
    slow_machines: SlowMachines,
    endings: Endings,
    known_issues: KnownIssues,
    /// Only the benchmark that chooses these numbers sets others.
    #[serde(skip)]
    pub tuning: Tuning,
}

/// A cell that has a history.
pub struct KnownCell<'a> {
    pub series: &'a Series,
    pub name: &'a str,
    /// Its model's, in the form that is published.
    pub path: Option<&'a str>,
    /// When it last ran.
    pub last_second: i64,
    pub is_retired: bool,
}

/// A cell as it stands after the suite's newest run.
pub struct StandingCell<'a> {
    pub id: &'a str,
    pub state: CellState,
    /// The verdict of a drop that is open, even if the cell has failed since.
    pub flagged: Option<Verdict>,
    pub is_quiet: bool,
    pub is_stale: bool,
}

/// A cell, with what a selector knows it by.
pub struct NamedCell<'a> {
    pub series: &'a Series,
    pub id: &'a str,
    pub name: &'a str,
}

impl SuiteState {
    pub fn watching(watched: BTreeSet<Name>) -> Self {
        Self { watched, ..Default::default() }
    }

    pub fn take_in(&mut self, event: &Event) {
        match event {
            Event::Run(run) if run.moves_baseline() => _ = self.advance(run),
            Event::Run(_) => {}
            Event::Acceptance(acceptance) => self.accept(acceptance),
            Event::Departure(step) => self.depart(step),
        }
    }

    /// Judges a run by those before it. It becomes part of the state only if it moves the baseline.
    pub fn judge_cells(&mut self, run: &Run) -> Vec<Option<Judgement>> {
        if run.moves_baseline() { self.advance(run) } else { self.judge_aside(run) }
    }

    /// The same, with the run's findings.
    pub fn judge(&mut self, run: &Run) -> Verdicts {
        if !run.moves_baseline() {
            let mut verdicts = Verdicts::of_own_cells(run, self.judge_aside(run), &self.known_issues_for(run));
            for (place, cell) in run.cells.iter().enumerate().filter(|(_, cell)| !cell.passed()) {
                let of_main = self.cells.get(&cell.series).and_then(SeriesState::failure);
                verdicts
                    .failure_notes
                    .extend(of_main.and_then(|failure| Some((place, failure.note_for(cell.result())?))));
            }
            return verdicts;
        }
        let open_before = self.open_findings();
        let judgements = self.advance(run);
        let subjects = run.cells.iter().zip(&judgements).map(|(cell, judgement)| Subject {
            failure: self.cells.get(&cell.series).and_then(SeriesState::failure).filter(|_| cell.excluded.is_none()),
            explained: self.cells.get(&cell.series).and_then(|state| state.explained.as_ref()),
            ..Subject::of(cell, judgement.as_ref())
        });
        let mut findings = troubles::of(subjects);
        for slowdown in self.slow_machines.open().filter(|slowdown| slowdown.was_slow_in(&run.info.id)) {
            let alert = slowdown.is_news_in(&run.info.id);
            findings.extend(machine_finding::of(slowdown, &self.cells).map(|finding| Finding { alert, ..finding }));
        }
        finding::sort(&mut findings);
        finding::suppress_repeated_alerts(&mut findings, &open_before);
        self.known_issues.take_quiet(&mut findings, run.info.time, |_| false);
        let are_quiet = self.known_issues.quiet_cells(run, &judgements);
        let known_issues = if self.known_issues.is_empty() { Vec::new() } else { self.findings().known_issues };
        Verdicts { judgements, findings, are_quiet, known_issues, failure_notes: BTreeMap::new() }
    }

    /// The known issues as a run has them. A new one is for what is wrong before that run.
    fn known_issues_for(&self, run: &Run) -> KnownIssues {
        let mut known_issues = self.known_issues.clone();
        if known_issues.declare(run) {
            known_issues.settle(self.troubles_of_unsettled(&known_issues, Verdict::Suspect));
        }
        known_issues
    }

    /// By variant id. A drop counts only from the verdict `least`, and a missing result never does.
    fn troubles_of_unsettled(&self, known_issues: &KnownIssues, least: Verdict) -> BTreeMap<String, Vec<SeenTrouble>> {
        let mut troubles: BTreeMap<String, Vec<SeenTrouble>> = BTreeMap::new();
        for (series, series_state) in self.cells.iter().filter(|_| !known_issues.is_empty()) {
            if series_state.is_retired || !known_issues.is_unsettled(&series.variant_id()) {
                continue;
            }
            let has_dropped = series_state.standing().is_some_and(|standing| standing.verdict <= least);
            for Trouble { kind, .. } in series_state.troubles() {
                if kind != FindingKind::Drop || has_dropped {
                    troubles
                        .entry(series.variant_id())
                        .or_default()
                        .push(SeenTrouble { series_key: series.key(), kind });
                }
            }
        }
        troubles
    }

    /// Judges `head` against `base`, by the noise that this state knows.
    pub fn judge_between(&self, base: &Run, head: &Run) -> Verdicts {
        let judgements = two_runs::judge(Remembered { cells: &self.cells, tuning: self.tuning }, base, head);
        Verdicts::of_own_cells(head, judgements, &self.known_issues_for(head))
    }

    /// For a branch or a given image.
    fn judge_aside(&self, run: &Run) -> Vec<Option<Judgement>> {
        let mut judgements = vec![None; run.cells.len()];
        let no_history = ConditionsState::default();
        let remembered = Remembered { cells: &self.cells, tuning: self.tuning };
        let mut groups = groups(run, &self.watched);
        if run.policy.rule == Rule::Adaptive {
            remembered.set_handicaps(&mut groups, &self.slow_machines);
        }
        for group in groups {
            let model = remembered.evidence(&group);
            for (place, case) in &group {
                let state = remembered.state_of(case).unwrap_or(&no_history);
                let mut judgement = match run.policy.rule {
                    Rule::Adaptive => judge::one_off(state, case, &model),
                    Rule::Fixed => judge::fixed(state, case),
                };
                if judgement.verdict == Verdict::New
                    && let Some(earlier) = self.cells.get(&case.cell.series).and_then(SeriesState::latest_state)
                {
                    judge::incomparable(&mut judgement, earlier, case);
                }
                judgement.notes.extend(case.slow_machine().cloned().map(Note::SlowMachine));
                judgements[*place] = Some(judgement);
            }
        }
        judgements
    }

    fn advance(&mut self, run: &Run) -> Vec<Option<Judgement>> {
        let second = run.info.time.timestamp();
        self.endings.note_former_variants(run);
        self.known_issues = self.known_issues_for(run);
        let troubles_before: Vec<_> = run.cells.iter().map(|cell| self.troubles_of(&cell.series)).collect();
        let mut run_refs = RunRefs::new(run);
        for cell in run.cells.iter().filter(|cell| cell.excluded.is_none()) {
            if !self.cells.contains_key(&cell.series) {
                self.cells.insert(cell.series.clone(), SeriesState::default());
            }
            let series_state = &mut self.cells[&cell.series];
            series_state.id.clone_from(&cell.id);
            series_state.name.clone_from(&cell.name);
            series_state.is_retired = false;
            if let Some(explained) = &cell.explained {
                series_state.explained = Some((run.info.time, explained.clone()));
            }
            if !cell.passed() {
                series_state.fail(cell, &run_refs.of(cell));
            }
        }
        let mut judgements = vec![None; run.cells.len()];
        let watched = self.watched.clone();
        let mut groups = groups(run, &watched);
        if run.policy.rule == Rule::Adaptive && (tells_of_machines(run) || !self.slow_machines.is_empty()) {
            self.judge_machines(run, &mut groups);
        }
        for group in groups {
            let mut states = Vec::with_capacity(group.len());
            for (_, case) in &group {
                states.push(self.cells[&case.cell.series].take_state_for(case.cell.result()).unwrap_or_default());
            }
            let model = Evidence::gather(states.iter().zip(group.iter().map(|(_, case)| case)), self.tuning);
            let repeated =
                group.iter().zip(&states).filter_map(|((_, case), state)| night::repeated_share(state, case, &model));
            let is_cleared = repeated.reduce(f64::max).is_some_and(|most| most < *REPEATED.start());
            for ((place, case), state) in group.iter().zip(states) {
                let (mut judgement, state) = match run.policy.rule {
                    Rule::Adaptive => night::night(state, case, &model, is_cleared),
                    Rule::Fixed => fixed_night(state, case, &model),
                };
                let series_state = &mut self.cells[&case.cell.series];
                if judgement.verdict == Verdict::New
                    && let Some(earlier) = series_state.latest_state()
                {
                    judge::incomparable(&mut judgement, earlier, case);
                }
                series_state.keep(state);
                if let Some(slowdown) =
                    self.slow_machines.open().find(|open| Some(&open.machine) == case.slow_machine())
                {
                    night::blame_the_machine(&mut judgement, case, slowdown);
                }
                judgements[*place] = Some(judgement);
            }
        }
        self.note_last_runs(run, &judgements);
        for ((cell, judgement), before) in run.cells.iter().zip(&judgements).zip(troubles_before) {
            if let Some(reason) = &cell.excluded {
                self.endings.note(cell.series.variant_key(), None, second, Ending::Withdrawn(reason.clone()));
            }
            for trouble in before {
                if self.troubles_of(&cell.series).iter().all(|now| now.kind != trouble.kind) {
                    let ending = trouble.ending(cell, judgement.as_ref());
                    self.endings.note(cell.series.variant_key(), Some(trouble.kind), second, ending);
                }
            }
        }
        self.retire_what_left(run);
        self.endings.forget_old(second);
        self.known_issues.settle(self.troubles_of_unsettled(&self.known_issues, Verdict::Regressed));
        judgements
    }

    /// The findings that a cell is part of.
    fn troubles_of(&self, series: &Series) -> Vec<Trouble> {
        let Some(series_state) = self.cells.get(series) else { return Vec::new() };
        let mut troubles = series_state.troubles();
        let is_late = series_state.cadence.due().is_some_and(|due| self.newest > due);
        if is_late && !series_state.is_retired {
            troubles.push(Trouble::of_kind(FindingKind::Overdue));
        }
        troubles
    }

    /// Takes a cell out of the suite, and with it out of its findings.
    fn retire(&mut self, place: usize, second: i64, ending: &Ending) {
        let Some((series, _)) = self.cells.get_index(place) else { return };
        let key = || series.variant_key();
        let is_news = !self.cells[place].is_retired || *ending != Ending::Left;
        for trouble in self.troubles_of(series).iter().filter(|_| is_news) {
            self.endings.note(key(), Some(trouble.kind), second, ending.clone());
        }
        for slowdown in self.slow_machines.open().filter(|slowdown| is_news && slowdown.cells.contains_key(series)) {
            self.endings.note(slowdown.machine.key(), Some(FindingKind::Drop), second, ending.clone());
        }
        self.cells[place].is_retired = true;
    }

    pub fn depart(&mut self, step: &Move) {
        let has_moved =
            |series: &Series| step.ids.as_ref().is_none_or(|(id, _)| fold(id) == fold(&series.variant_id()));
        let moved: Vec<usize> =
            self.cells.keys().enumerate().filter(|(_, series)| has_moved(series)).map(|(place, _)| place).collect();
        for place in moved {
            self.retire(place, step.at.second, &Ending::Moved(step.to_suite.clone()));
        }
    }

    fn note_last_runs(&mut self, run: &Run, judgements: &[Option<Judgement>]) {
        let mut run_refs = RunRefs::new(run);
        for (cell, judgement) in run.cells.iter().zip(judgements).filter(|(cell, _)| cell.excluded.is_none()) {
            self.newest = run.info.time.timestamp();
            self.max_age_days = run.policy.max_baseline_age_days();
            let series_state = &mut self.cells[&cell.series];
            series_state.cadence.note(self.newest);
            series_state.last_run =
                Some(LastRun::after(series_state.last_run.take(), cell, judgement.as_ref(), run_refs.of(cell)));
        }
    }

    /// Follows the slow machines, looks for new ones, and gives the cells their handicaps.
    fn judge_machines(&mut self, run: &Run, groups: &mut [Group]) {
        let remembered = Remembered { cells: &self.cells, tuning: self.tuning };
        let second = run.info.time.timestamp();
        if !self.slow_machines.is_empty() {
            let max_age_days = run.policy.max_baseline_age_days();
            for (machine, ending) in self.slow_machines.follow(&remembered.sightings(groups), second, max_age_days) {
                self.endings.note(machine.key(), Some(FindingKind::Drop), second, ending);
            }
            remembered.set_handicaps(groups, &self.slow_machines);
        }
        if self.slow_machines.detect(&mut remembered.sightings(groups)) {
            remembered.set_handicaps(groups, &self.slow_machines);
        }
    }

    fn retire_what_left(&mut self, run: &Run) {
        if run.origin != Origin::Planned || run.cells.iter().all(|cell| cell.excluded.is_some()) {
            return;
        }
        let shapes: HashMap<String, &BTreeSet<String>> =
            run.names.iter().map(|named| (named.id(), &named.shapes)).collect();
        let has_run: BTreeSet<usize> =
            run.cells.iter().filter_map(|cell| self.cells.get_index_of(&cell.series)).collect();
        let mut left = Vec::new();
        for (place, (series, series_state)) in self.cells.iter_mut().enumerate() {
            let Some(shapes) = shapes.get(&series.variant_id()) else {
                // Another suite's run knows only the variants that came from there.
                left.extend(run.inherited_from.is_none().then_some(place));
                continue;
            };
            let is_listed = shapes.contains(&series.shape_id());
            if series_state.was_listed && !is_listed && !shapes.is_empty() && !has_run.contains(&place) {
                left.push(place);
            } else {
                series_state.is_retired = false;
            }
            series_state.was_listed |= is_listed;
        }
        for place in left {
            self.retire(place, run.info.time.timestamp(), &Ending::Left);
        }
    }

    pub fn accept(&mut self, acceptance: &Acceptance) {
        for Accepted { kind, series, machine } in &acceptance.findings {
            let keys: BTreeSet<String> = match machine {
                Some(machine) => [machine.key()].into(),
                None => series.iter().map(Series::variant_key).collect(),
            };
            for key in keys {
                self.endings.note(
                    key,
                    Some(*kind),
                    acceptance.after.second,
                    Ending::Accepted(acceptance.reason.clone()),
                );
            }
            if let Some(machine) = machine {
                self.slow_machines.accept(machine);
                for series in series {
                    self.cells.get_mut(series).into_iter().for_each(SeriesState::show_what_stands);
                }
                continue;
            }
            let mut deepest: HashMap<_, (Metrics, Option<DateTime<Utc>>)> = HashMap::new();
            for series in series {
                let Some(series_state) = self.cells.get_mut(series) else { continue };
                let (depths, newest) = deepest.entry(series.variant_fields()).or_default();
                *newest = series_state.last_passed().max(*newest);
                for (name, depth) in series_state.accept(*kind).iter() {
                    depths.insert(name.clone(), depth.max(depths.get(name).copied().unwrap_or(0.0)));
                }
            }
            // A cell that missed the model's last night has yet to show the drop that was accepted.
            for series in series {
                if let (Some(series_state), Some((depths, newest))) =
                    (self.cells.get_mut(series), deepest.get(&series.variant_fields()))
                    && series_state.last_passed() < *newest
                {
                    series_state.allow(depths);
                }
            }
        }
    }

    /// Each series, with the mean input and output length of its latest pass.
    pub fn series(&self) -> impl Iterator<Item = (&Series, Option<(f64, f64)>)> {
        self.cells
            .iter()
            .map(|(series, series_state)| (series, series_state.latest_state().and_then(ConditionsState::mean_lengths)))
    }

    /// Whether a cell has too few results for its noise to be known.
    pub fn is_young(&self, series: &Series) -> bool {
        let state = self.cells.get(series).and_then(SeriesState::latest_state);
        state.is_none_or(|state| (state.results as usize) < LEVEL_RESULTS)
    }

    /// The cells that have passed at some time, and that a suite file has listed.
    pub fn known_cells(&self) -> impl Iterator<Item = KnownCell<'_>> {
        self.cells.iter().filter(|(_, series_state)| series_state.was_listed).filter_map(|(series, series_state)| {
            Some(KnownCell {
                series,
                name: &series_state.name,
                path: series_state.latest_state()?.path(),
                last_second: series_state.cadence.last,
                is_retired: series_state.is_retired,
            })
        })
    }

    /// Whether this suite has taken over the history of a series of `suite`.
    pub fn continues(&self, suite: &str, series: &Series) -> bool {
        self.endings.is_former(&FormerVariant { suite: suite.into(), key: series.variant_key() })
    }

    /// How a cell stands as of the suite's newest run. None if it has had no run that moves baselines.
    pub fn state_of(&self, series: &Series) -> Option<CellState> {
        self.state_now(self.cells.get(series)?)
    }

    fn state_now(&self, series_state: &SeriesState) -> Option<CellState> {
        let state = series_state.last_run.as_ref()?.state;
        let due = series_state.cadence.due();
        let max_age = self.max_age_days * DAY;
        let mut longest_wait = max_age.max(2 * series_state.cadence.longest_gap()).min(max_age + LONGEST_OVERDUE);
        if due.is_some() && series_state.was_listed {
            longest_wait = longest_wait.max(LONGEST_OVERDUE);
        }
        if series_state.is_retired || self.newest - series_state.cadence.last > longest_wait {
            return Some(CellState::Retired);
        }
        Some(if due.is_some_and(|due| self.newest > due) { state.min(CellState::Overdue) } else { state })
    }

    /// How each cell stands that is not retired. It is stale if it last ran too long before `now`.
    pub fn standing_cells(&self, now: DateTime<Utc>) -> Vec<StandingCell<'_>> {
        let mut cells = Vec::new();
        for (series, series_state) in &self.cells {
            let Some(state) = self.state_now(series_state).filter(|state| *state != CellState::Retired) else {
                continue;
            };
            cells.push(StandingCell {
                id: &series_state.id,
                state,
                flagged: series_state
                    .standing()
                    .map(|standing| standing.verdict)
                    .filter(|verdict| verdict.is_flagged()),
                is_quiet: self.is_quiet(series),
                is_stale: now.timestamp() - series_state.cadence.last > self.max_age_days * DAY,
            });
        }
        cells
    }

    /// The cells that have not left the suite.
    pub fn current_cells(&self) -> Vec<NamedCell<'_>> {
        let current = self.cells.iter().filter(|(_, series_state)| !series_state.is_retired);
        current
            .map(|(series, series_state)| NamedCell { series, id: &series_state.id, name: &series_state.name })
            .collect()
    }

    /// The time of the newest run.
    pub fn present(&self) -> DateTime<Utc> {
        DateTime::from_timestamp(self.newest, 0).unwrap_or_default()
    }

    /// Whether a known issue keeps a cell quiet as it now stands.
    pub fn is_quiet(&self, series: &Series) -> bool {
        let trouble = self.state_of(series).and_then(CellState::trouble);
        self.known_issues.keeps_cell_quiet(series, trouble, self.present())
    }

    pub fn open_findings(&self) -> Vec<Finding> {
        self.findings().open
    }

    pub fn findings(&self) -> Findings {
        let mut open = self.standing_findings();
        let mut worst: HashMap<String, CellState> = HashMap::new();
        for (series, series_state) in self.cells.iter().filter(|_| !self.known_issues.is_empty()) {
            if let Some(state) = self.state_now(series_state).filter(|state| *state != CellState::Retired) {
                worst.entry(series.variant_id()).and_modify(|worst| *worst = state.min(*worst)).or_insert(state);
            }
        }
        let has_passed = |id: &str| worst.get(id).is_some_and(|state| state.trouble().is_none());
        let known_issues = self.known_issues.take_quiet(&mut open, self.present(), has_passed);
        Findings { open, known_issues, ended: self.endings.list() }
    }

    /// All findings that still stand, quiet or not, and whether or not their cells ran last.
    pub fn standing_findings(&self) -> Vec<Finding> {
        let current = self.cells.iter().filter(|(_, series_state)| !series_state.is_retired);
        let mut findings = troubles::of(current.filter_map(|(series, series_state)| {
            let record = TrackRecord {
                last_run: series_state.last_run.as_ref()?,
                cadence: &series_state.cadence,
                idle_seconds: self.newest - series_state.cadence.last,
                was_listed: series_state.was_listed,
            };
            Some(Subject {
                series,
                id: &series_state.id,
                name: &series_state.name,
                state: self.state_now(series_state)?,
                judgement: series_state.standing(),
                failure: series_state.failure(),
                explained: series_state.explained.as_ref(),
                record: Some(record),
            })
        }));
        findings.extend(self.slow_machines.open().filter_map(|slowdown| machine_finding::of(slowdown, &self.cells)));
        finding::sort(&mut findings);
        for finding in &mut findings {
            finding.alert = false;
            finding.formerly = self.endings.former_variants(&finding.key);
        }
        findings
    }
}

/// The tracks go on, so that the history is there when the suite changes its rule. The fixed rule keeps no drop open.
fn fixed_night(state: ConditionsState, case: &Case, model: &Evidence) -> (Judgement, ConditionsState) {
    let judgement = judge::fixed(&state, case);
    let (_, mut state) = night::night(state, case, model, false);
    state.standing = night::standing_of(&judgement);
    (judgement, state)
}
