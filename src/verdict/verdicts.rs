//! What a suite's state says of one run, and of the suite as a whole.

use super::ending::Ended;
use super::finding::Finding;
use super::judgement::{Judgement, Note};
use super::known_issues::{KnownIssueStatus, KnownIssues};
use super::troubles::{self, Subject};
use crate::series::Run;
use std::collections::{BTreeMap, HashSet};

/// What was made of one run.
#[derive(Default)]
pub struct Verdicts {
    /// One for each cell of the run, absent where it did not pass or was withdrawn.
    pub judgements: Vec<Option<Judgement>>,
    /// Less those that a known issue keeps quiet.
    pub findings: Vec<Finding>,
    /// One for each cell of the run: whether a known issue keeps it quiet.
    pub are_quiet: Vec<bool>,
    pub known_issues: Vec<KnownIssueStatus>,
    /// For the cells that did not pass, by their place in the run.
    pub failure_notes: BTreeMap<usize, Note>,
}

impl Verdicts {
    /// For a run that no history comes before.
    pub(super) fn alone(run: &Run, judgements: Vec<Option<Judgement>>) -> Self {
        let mut known_issues = KnownIssues::default();
        known_issues.declare(run);
        Self::of_own_cells(run, judgements, &known_issues)
    }

    /// For a run that is judged by main, and moves none of its baselines.
    pub(super) fn of_own_cells(run: &Run, judgements: Vec<Option<Judgement>>, known_issues: &KnownIssues) -> Self {
        let subjects = run.cells.iter().zip(&judgements).map(|(cell, found)| Subject::of(cell, found.as_ref()));
        let mut findings = troubles::of(subjects);
        let are_quiet = known_issues.quiet_cells(run, &judgements);
        // One run of other code does not tell that a bug is mended on main.
        let mut known_issues = known_issues.take_quiet(&mut findings, run.info.time, |_| false);
        let ids: HashSet<String> =
            run.cells.iter().filter(|_| !known_issues.is_empty()).map(|cell| cell.series.variant_id()).collect();
        known_issues.retain(|known| ids.contains(&known.variant_id));
        Self { judgements, findings, are_quiet, known_issues, failure_notes: BTreeMap::new() }
    }
}

/// A suite's open findings, those that are kept quiet, and why the others of the last months have ended.
#[derive(Default)]
pub struct Findings {
    pub open: Vec<Finding>,
    pub known_issues: Vec<KnownIssueStatus>,
    pub ended: Vec<Ended>,
}
