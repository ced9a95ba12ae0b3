//! A finished report.

use crate::results::{Details, Stray};
use crate::series::{CellResult, FailOn, Run, Status, Verdict};
use crate::spec::IssueRoutes;
use crate::util::machine;
use crate::util::text::escape::web_url;
use crate::util::text::format::count;
use crate::verdict::news::News;
use crate::verdict::{self, CellState, Findings, Judgement, Note, Verdicts};
use foldhash::HashSet;
use std::collections::{BTreeMap, HashMap};

/// One run's cells, verdicts and findings, ready to be written.
#[derive(Default)]
pub struct Report {
    pub run: Run,
    /// One for each cell of the run.
    pub details: Vec<Details>,
    pub verdicts: Verdicts,
    /// All of the suite's findings after this run. Known only when it is the newest run on main of a site.
    pub findings: Option<Findings>,
    pub news: Vec<News>,
    /// It was set against a folder that a person picked.
    pub has_chosen_baseline: bool,
    pub warnings: Vec<String>,
    pub strays: Vec<Stray>,
    pub title: Option<String>,
    pub dashboard_url: Option<String>,
    /// How a person names the site in a command, if the run was judged by one.
    pub site_flags: Option<String>,
    pub suite_file: Option<String>,
    pub issue_routes: IssueRoutes,
    pub param_lists: Option<String>,
    pub logo_base64: Option<String>,
}

/// One cell of a report.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub cell: &'a CellResult,
    pub details: &'a Details,
    pub judgement: Option<&'a Judgement>,
    pub failure_note: Option<&'a Note>,
    /// A known issue keeps it from tripping any gate.
    pub is_quiet: bool,
}

/// The number of cells that have a status or a verdict.
pub struct Count {
    pub name: &'static str,
    pub cells: usize,
}

impl Row<'_> {
    pub fn verdict(&self) -> Option<Verdict> {
        self.judgement.map(|judgement| judgement.verdict)
    }

    pub fn notes(&self) -> Vec<String> {
        let judged = self.judgement.iter().flat_map(|judgement| &judgement.notes).chain(self.failure_note);
        self.details.notes.iter().cloned().chain(judged.map(ToString::to_string)).collect()
    }

    /// Why its load does not count as served: it did not pass, or it misses the latency target.
    pub fn miss(&self) -> Option<String> {
        let load = self.cell.series.load.label();
        if !self.cell.passed() {
            return Some(format!("{load} is {}", self.cell.status().name()));
        }
        self.details.latency_target.miss(self.cell.metrics()).map(|miss| format!("{load} has {miss}"))
    }

    /// What says that its trouble is main's, and not this run's.
    pub fn excuse(&self) -> Option<&Note> {
        let mut notes = self.judgement.iter().flat_map(|judgement| &judgement.notes).chain(self.failure_note);
        notes.find(|note| match note {
            Note::MainFailsToo { is_alike, .. } => *is_alike,
            Note::AtEarlierLevel { has_gain, .. } => *has_gain != Some(true),
            _ => false,
        })
    }

    fn has_stale_baseline(&self) -> bool {
        self.judgement.and_then(|judgement| judgement.baseline.as_ref()).is_some_and(|baseline| baseline.is_stale)
    }

    fn trips(&self, gate: FailOn) -> bool {
        match gate {
            FailOn::Regressed => self.verdict() == Some(Verdict::Regressed),
            FailOn::Suspect => self.verdict() == Some(Verdict::Suspect),
            FailOn::Incomparable => self.verdict() == Some(Verdict::Incomparable),
            FailOn::Undecided => self.verdict() == Some(Verdict::Undecided),
            FailOn::New => self.verdict() == Some(Verdict::New),
            FailOn::Stale => self.has_stale_baseline(),
            FailOn::Failed => self.cell.status() == Status::Failed,
            FailOn::Partial => self.cell.status() == Status::Partial,
            FailOn::Missing => self.cell.status() == Status::Missing,
            FailOn::Acceptance => {
                !matches!(self.verdict(), Some(Verdict::Ok | Verdict::Improved)) || self.has_stale_baseline()
            }
        }
    }
}

impl Report {
    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> + Clone {
        let verdicts = &self.verdicts;
        let parts = self.run.cells.iter().zip(&self.details).zip(&verdicts.judgements).enumerate();
        parts.map(|(place, ((cell, details), judgement))| Row {
            cell,
            details,
            judgement: judgement.as_ref(),
            failure_note: verdicts.failure_notes.get(&place),
            is_quiet: verdicts.are_quiet.get(place) == Some(&true),
        })
    }

    /// The site learns the address too, unless it is a path or may hold a login.
    pub fn link_to_dashboard(&mut self, url: Option<String>) {
        let public = url.as_deref().and_then(web_url).filter(|url| !url.contains(['@', '?', '#']));
        self.run.look.url = public.map(str::to_string);
        self.dashboard_url = url;
    }

    /// Asks git whether a branch holds the commit with which main got better. A shallow clone cannot tell.
    pub(super) fn learn_what_the_branch_holds(&mut self) {
        let Some(own) = &self.run.info.commit else { return };
        let mut answers: HashMap<String, Option<bool>> = HashMap::new();
        for note in self.verdicts.judgements.iter_mut().flatten().flat_map(|judgement| &mut judgement.notes) {
            if let Note::AtEarlierLevel { gain, has_gain } = note
                && let Some(commit) = &gain.commit
            {
                *has_gain = *answers.entry(commit.clone()).or_insert_with(|| machine::is_ancestor(commit, own));
            }
        }
    }

    pub(super) fn withhold_what_must_not_be_published(&mut self) {
        let withheld = self.details.iter().filter(|details| details.forbids_publishing).count();
        if withheld > 0 && self.run.publish {
            let has_others = self.rows().any(|row| row.cell.passed() && !row.details.forbids_publishing);
            self.run.publish = has_others;
            let results = count(withheld, "result");
            self.warnings.push(format!("{results} will not be published: dashboard_publish_allowed is false."));
        }
    }

    /// A warning for each image's name that stood for more than one image.
    fn moved_tags(&self) -> Vec<String> {
        let mut ids_by_name: BTreeMap<&String, HashSet<&String>> = BTreeMap::new();
        for row in self.rows() {
            if let Some((name, id)) = row.cell.result().setup.image.as_ref().zip(row.details.image_id.as_ref()) {
                ids_by_name.entry(name).or_default().insert(id);
            }
        }
        ids_by_name.retain(|name, ids| ids.len() > 1 && !name.contains('@'));
        let warning = |(name, ids): (&&String, &HashSet<&String>)| {
            format!("{name} was not pinned, and the cells ran on {} different images of that name.", ids.len())
        };
        ids_by_name.iter().map(warning).collect()
    }

    /// Then no regression could have shown.
    fn pairs_with_nothing(&self) -> bool {
        let is_compared = |row: Row| {
            row.verdict() == Some(Verdict::Ok) || row.judgement.is_some_and(|found| !found.comparisons.is_empty())
        };
        self.has_chosen_baseline && !self.rows().any(is_compared)
    }

    pub(super) fn warn_of_patterns(&mut self) {
        if self.pairs_with_nothing() {
            self.warnings.push("No cell pairs with the baseline, so nothing was compared.".into());
        }
        let compared = self.rows().filter(|row| row.verdict().is_some_and(|verdict| verdict != Verdict::New));
        let models = compared.map(|row| &row.cell.series.model).collect::<HashSet<_>>().len();
        self.warnings.extend(verdict::common_cause(&self.verdicts.findings, models));
        self.warnings.extend(self.moved_tags());
        let stale = self.rows().filter(Row::has_stale_baseline).count();
        if stale > 0 {
            let cells = count(stale, "cell");
            let days = self.run.policy.max_baseline_age_days();
            self.warnings
                .push(format!("Stale baseline: for {cells} the latest result on main is more than {days} days old."));
        }
    }

    /// The metrics that any cell has.
    pub(super) fn measured(&self) -> HashSet<&str> {
        let mut unlike: Vec<_> = self.run.cells.iter().map(CellResult::metrics).collect();
        unlike.dedup_by(|a, b| a.keys().eq(b.keys()));
        unlike.into_iter().flat_map(|metrics| metrics.keys()).map(|name| name.as_str()).collect()
    }

    fn with_status(&self, status: Status) -> Count {
        Count { name: status.name(), cells: self.run.cells.iter().filter(|cell| cell.status() == status).count() }
    }

    pub fn with_verdict(&self, verdict: Verdict) -> Count {
        Count { name: verdict.name(), cells: self.rows().filter(|row| row.verdict() == Some(verdict)).count() }
    }

    /// For each status, and then for each verdict.
    pub fn counts(&self) -> impl Iterator<Item = Count> {
        let statuses = Status::ALL.map(|status| self.with_status(status));
        statuses.into_iter().chain(Verdict::ALL.map(|verdict| self.with_verdict(verdict)))
    }

    /// As `48 of 50 cells passed, 1 failed, 1 missing; 9 regressed, 39 ok`.
    pub fn headline(&self) -> String {
        let passed = self.with_status(Status::Passed).cells;
        let mut headline = format!("{passed} of {} passed", count(self.run.cells.len(), "cell"));
        for status in [Status::Partial, Status::Failed, Status::Missing] {
            if let Count { name, cells: cells @ 1.. } = self.with_status(status) {
                headline += &format!(", {cells} {name}");
            }
        }
        let mut separator = ";";
        for verdict in Verdict::ALL {
            if let Count { name, cells: cells @ 1.. } = self.with_verdict(verdict) {
                let gloss = if verdict == Verdict::New { " (no baseline)" } else { "" };
                headline += &format!("{separator} {cells} {name}{gloss}");
                separator = ",";
            }
        }
        let quiet =
            self.rows().filter(|row| row.is_quiet && CellState::of(row.cell, row.judgement).trouble().is_some());
        if let cells @ 1.. = quiet.count() {
            headline += &format!("; {cells} with a known issue");
        }
        headline
    }

    /// What each of these gates caught.
    pub fn tripped(&self, gates: &[FailOn]) -> Vec<String> {
        let mut tripped = Vec::new();
        for &gate in gates {
            let caught = self.rows().filter(|row| row.trips(gate) && !row.is_quiet);
            let ids: Vec<&str> = caught.map(|row| row.cell.id.as_str()).collect();
            if let Some(catch) = gate.describe_catch(&ids, self.run.cells.len()) {
                tripped.push(catch);
            } else if gate == FailOn::Regressed && self.pairs_with_nothing() {
                tripped.push("--fail-on regressed: no cell pairs with the baseline".into());
            }
        }
        tripped
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::{Load, Sample, Samples, Series, Workload};

    #[test]
    fn each_gate_trips_on_its_own_word_and_acceptance_on_anything_unproved() {
        for (status, verdict, tripped) in [
            (Status::Passed, Some(Verdict::Ok), ""),
            (Status::Passed, Some(Verdict::Improved), ""),
            (Status::Passed, Some(Verdict::New), "new acceptance"),
            (Status::Passed, Some(Verdict::Suspect), "suspect acceptance"),
            (Status::Passed, Some(Verdict::Regressed), "regressed acceptance"),
            (Status::Partial, None, "partial acceptance"),
            (Status::Failed, None, "failed acceptance"),
            (Status::Missing, None, "missing acceptance"),
        ] {
            let workload = Workload::External { name: "w".into() };
            let series = Series {
                backend: "b".into(),
                model: "m".into(),
                variant: String::new(),
                workload,
                load: Load::default(),
            };
            let cell = CellResult::new(
                "m-w".into(),
                series,
                "m".into(),
                Samples::one(Sample { status, ..Default::default() }),
            );
            let judgement = verdict.map(|verdict| Judgement {
                verdict,
                alert: false,
                baseline: None,
                comparisons: Vec::new(),
                notes: Vec::new(),
                has_short_history: false,
            });
            let row = Row {
                cell: &cell,
                details: &Details::default(),
                judgement: judgement.as_ref(),
                failure_note: None,
                is_quiet: false,
            };
            let gates = <FailOn as clap::ValueEnum>::value_variants().iter().filter(|gate| row.trips(**gate));
            assert_eq!(gates.map(|gate| gate.name()).collect::<Vec<_>>().join(" "), tripped);
        }
    }
}
