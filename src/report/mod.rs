//! One run's results and verdicts, and the files that tell of them.

mod atom;
pub mod baseline;
pub mod fit;
mod json;
pub mod markdown;
pub mod saved;
mod table;

use crate::history;
use crate::results::{Assessed, Details, Stray};
use crate::series::{Outcome, Run, Status, Verdict};
use crate::text::format::count;
use crate::verdict::{self, Finding, Judgement};
use anyhow::Result;
use foldhash::HashSet;

pub use atom::{action_list, regression_report};
pub use json::write_json;
pub use table::write_csv;

pub struct Report {
    pub run: Run,
    details: Vec<Details>,
    judgements: Vec<Option<Judgement>>,
    pub findings: Vec<Finding>,
    /// All of the suite's open findings after this run. Known only when it is the newest run on main of a site.
    pub open_findings: Option<Vec<Finding>>,
    pub warnings: Vec<String>,
    pub strays: Vec<Stray>,
    pub title: Option<String>,
    pub dashboard_url: Option<String>,
    pub suite_file: Option<String>,
    pub param_lists: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub cell: &'a Outcome,
    pub details: &'a Details,
    pub judgement: Option<&'a Judgement>,
}

impl<'a> Row<'a> {
    pub fn verdict(&self) -> Option<Verdict> {
        self.judgement.map(|judgement| judgement.verdict)
    }

    pub fn notes(self) -> impl Iterator<Item = &'a String> {
        self.details.notes.iter().chain(self.judgement.into_iter().flat_map(|judgement| &judgement.notes))
    }

    fn has_stale_baseline(&self) -> bool {
        self.judgement.and_then(|judgement| judgement.baseline.as_ref()).is_some_and(|baseline| baseline.is_stale)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum FailOn {
    Regressed,
    Suspect,
    Incomparable,
    /// A cell with no baseline
    New,
    /// A baseline older than the suite allows
    Stale,
    Failed,
    Partial,
    Missing,
    /// Anything short of every cell passed, and ok or improved, against a baseline that is not stale
    Acceptance,
}

impl FailOn {
    fn matches(self, row: &Row) -> bool {
        match self {
            Self::Regressed => row.verdict() == Some(Verdict::Regressed),
            Self::Suspect => row.verdict() == Some(Verdict::Suspect),
            Self::Incomparable => row.verdict() == Some(Verdict::Incomparable),
            Self::New => row.verdict() == Some(Verdict::New),
            Self::Stale => row.has_stale_baseline(),
            Self::Failed => row.cell.status == Status::Failed,
            Self::Partial => row.cell.status == Status::Partial,
            Self::Missing => row.cell.status == Status::Missing,
            Self::Acceptance => {
                !matches!(row.verdict(), Some(Verdict::Ok | Verdict::Improved)) || row.has_stale_baseline()
            }
        }
    }
}

impl Report {
    /// `judge` gives one entry for each cell of the run.
    pub fn new(
        mut run: Run,
        cells: Vec<Assessed>,
        judge: impl FnOnce(&Run) -> Result<Vec<Option<Judgement>>>,
    ) -> Result<Self> {
        let details: Vec<Details>;
        (run.cells, details) = cells.into_iter().map(|assessed| (assessed.outcome, assessed.details)).unzip();
        let judgements = judge(&run)?;
        let judged = run
            .cells
            .iter()
            .zip(&judgements)
            .map(|(cell, j)| (&cell.series, j.as_ref().map(|j| (cell.id.as_str(), cell.name.as_str(), j))));
        let findings = verdict::findings(judged);
        let (title, dashboard_url, suite_file, param_lists) = Default::default();
        let mut report = Self {
            run,
            details,
            judgements,
            findings,
            title,
            dashboard_url,
            suite_file,
            param_lists,
            open_findings: None,
            warnings: Vec::new(),
            strays: Vec::new(),
        };
        report.note_withheld();
        report.warn_of_patterns();
        Ok(report)
    }

    fn note_withheld(&mut self) {
        let withheld = self.details.iter().filter(|details| details.forbids_publishing).count();
        if withheld > 0 && self.run.publish {
            let has_others = self.rows().any(|row| row.cell.passed() && !row.details.forbids_publishing);
            self.run.publish = has_others;
            self.warnings.push(format!(
                "{} will not be published: dashboard_publish_allowed is false.",
                count(withheld, "result")
            ));
        }
    }

    fn warn_of_patterns(&mut self) {
        let compared: HashSet<_> = self
            .rows()
            .filter(|row| row.verdict().is_some_and(|v| v != Verdict::New))
            .map(|row| &row.cell.series.model)
            .collect();
        let common_cause = verdict::common_cause(&self.findings, compared.len());
        self.warnings.extend(common_cause);
        let stale = self.rows().filter(Row::has_stale_baseline).count();
        if stale > 0 {
            let days = self.run.policy.max_baseline_age_days();
            self.warnings.push(format!(
                "Stale baseline: for {} the latest result on main is more than {days} days old.",
                count(stale, "cell")
            ));
        }
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> + Clone {
        let parts = self.run.cells.iter().zip(&self.details).zip(&self.judgements);
        parts.map(|((cell, details), judgement)| Row { cell, details, judgement: judgement.as_ref() })
    }

    /// The metrics that any cell has.
    fn measured(&self) -> HashSet<&str> {
        let mut unlike: Vec<_> = self.run.cells.iter().map(|cell| &cell.metrics).collect();
        unlike.dedup_by(|a, b| a.keys().eq(b.keys()));
        unlike.into_iter().flat_map(|metrics| metrics.keys()).map(|name| name.as_str()).collect()
    }

    /// The number of cells with each status, and then with each verdict.
    pub fn counts(&self) -> Vec<(&'static str, usize)> {
        let statuses = [Status::Passed, Status::Partial, Status::Failed, Status::Missing];
        let by_status =
            statuses.map(|status| (status.name(), self.run.cells.iter().filter(|cell| cell.status == status).count()));
        let by_verdict = Verdict::ALL
            .map(|verdict| (verdict.name(), self.rows().filter(|row| row.verdict() == Some(verdict)).count()));
        [&by_status[..], &by_verdict].concat()
    }

    /// As `48 of 50 cells passed, 1 failed, 1 missing; 9 regressed, 39 ok`.
    pub fn headline(&self) -> String {
        let counts = self.counts();
        let listed = |counts: &[(&str, usize)]| {
            let words = |(name, number): &(&str, usize)| {
                format!("{number} {}", if *name == "new" { "new (no baseline)" } else { name })
            };
            counts.iter().filter(|(_, number)| *number > 0).map(words).collect::<Vec<_>>()
        };
        let passed = format!("{} of {} passed", counts[0].1, count(self.run.cells.len(), "cell"));
        let statuses = [vec![passed], listed(&counts[1..4])].concat().join(", ");
        [statuses, listed(&counts[4..]).join(", ")].join("; ").trim_end_matches("; ").to_string()
    }

    /// What each of these gates caught.
    pub fn tripped(&self, gates: &[FailOn]) -> Vec<String> {
        let caught = |gate: &FailOn| {
            let name = clap::ValueEnum::to_possible_value(gate)?;
            let ids: Vec<_> = self.rows().filter(|row| gate.matches(row)).map(|row| &row.cell.id).collect();
            match ids.len() {
                0 if *gate == FailOn::Acceptance && self.run.cells.is_empty() => {
                    Some("--fail-on acceptance: nothing was measured".into())
                }
                0 => None,
                number => Some(format!(
                    "--fail-on {}: {} ({})",
                    name.get_name(),
                    count(number, "cell"),
                    crate::text::format::list(ids, 3)
                )),
            }
        };
        gates.iter().filter_map(caught).collect()
    }

    /// The run's record for `publish`.
    pub fn write_record(&self, out: impl std::io::Write) -> Result<()> {
        history::write_run(
            out,
            &self.run,
            self.rows().filter(|row| !row.details.forbids_publishing).map(|row| (row.cell, row.verdict())),
        )
    }
}
