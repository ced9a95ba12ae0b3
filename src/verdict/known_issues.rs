//! Which troubles a suite's known issues keep quiet.
//!
//! An entry does not say what it is for. It is for the troubles that its variant had when the entry came, or else for
//! the first that the variant shows afterwards. So an entry for a crash hides no later slowdown.

use super::cell_state::CellState;
use super::finding::Finding;
use super::judgement::Judgement;
use crate::series::{CellResult, FindingKind, KnownIssue, Origin, Run, Series};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// From this many days before its end, an entry is said to end soon.
const NOTICE_DAYS: i64 = 7;

/// The known issues of a suite, by variant id.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KnownIssues(BTreeMap<String, Entry>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Entry {
    issue: KnownIssue,
    name: String,
    /// What it is for, in any cell of the variant. Until that is known, it keeps every trouble quiet.
    kind: Option<FindingKind>,
    /// The lesser troubles that single cells had at that time, by the key of their series.
    also: BTreeSet<(String, FindingKind)>,
}

/// A cell's part in a trouble of its variant.
pub struct SeenTrouble {
    pub series_key: String,
    pub kind: FindingKind,
}

/// How a known issue stands. The first that fits counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Ended,
    /// Its cells have run, and none has the trouble.
    Well,
    EndsSoon,
    Quiet,
}

/// A known issue as of some run, with the findings that it keeps quiet.
#[derive(Clone, Debug, PartialEq)]
pub struct KnownIssueStatus {
    pub variant_id: String,
    pub name: String,
    pub issue: KnownIssue,
    pub stage: Stage,
    pub findings: Vec<Finding>,
}

impl KnownIssues {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes over the entries of the suite as a run had it. Returns whether any is new.
    pub fn declare(&mut self, run: &Run) -> bool {
        if run.origin != Origin::Planned {
            return false;
        }
        let declared = &run.policy.known_issues;
        // Another suite's run knows only the variants that came from there.
        let is_unknown = |id: &String| run.inherited_from.is_some() && run.names.iter().all(|named| named.id() != *id);
        self.0.retain(|id, entry| {
            declared.get(id).map_or_else(|| is_unknown(id), |issue| issue.is_same_bug(&entry.issue))
        });
        let count_before = self.0.len();
        for named in run.names.iter().filter(|_| !declared.is_empty()) {
            let Some(issue) = declared.get(&named.id()) else { continue };
            let blank = || Entry { issue: issue.clone(), name: String::new(), kind: None, also: BTreeSet::new() };
            let entry = self.0.entry(named.id()).or_insert_with(blank);
            entry.issue = issue.clone();
            entry.name.clone_from(&named.name);
        }
        self.0.len() > count_before
    }

    /// Whether the variant has an entry of which it is not known yet what it is for.
    pub fn is_unsettled(&self, variant_id: &str) -> bool {
        self.0.get(variant_id).is_some_and(|entry| entry.kind.is_none())
    }

    /// Gives each entry that is for nothing yet the troubles of its variant, by variant id.
    pub fn settle(&mut self, troubles: BTreeMap<String, Vec<SeenTrouble>>) {
        for (id, troubles) in troubles {
            let Some(entry) = self.0.get_mut(&id).filter(|entry| entry.kind.is_none()) else { continue };
            entry.kind = troubles.iter().map(|trouble| trouble.kind).min();
            let lesser = troubles.into_iter().filter(|trouble| Some(trouble.kind) != entry.kind);
            entry.also = lesser.map(|trouble| (trouble.series_key, trouble.kind)).collect();
        }
    }

    fn holding(&self, variant_id: &str, time: DateTime<Utc>) -> Option<&Entry> {
        self.0.get(variant_id).filter(|entry| entry.issue.holds_at(time))
    }

    /// Whether a cell is quiet that has this trouble, or none.
    pub fn keeps_cell_quiet(&self, series: &Series, trouble: Option<FindingKind>, time: DateTime<Utc>) -> bool {
        if self.is_empty() {
            return false;
        }
        let Some(entry) = self.holding(&series.variant_id(), time) else { return false };
        trouble.is_none_or(|kind| entry.covers(&series.key(), kind))
    }

    /// For each cell of a run, whether it is quiet.
    pub fn quiet_cells(&self, run: &Run, judgements: &[Option<Judgement>]) -> Vec<bool> {
        let is_quiet = |(cell, judgement): (&CellResult, &Option<Judgement>)| {
            self.keeps_cell_quiet(&cell.series, CellState::of(cell, judgement.as_ref()).trouble(), run.info.time)
        };
        run.cells.iter().zip(judgements).map(is_quiet).collect()
    }

    /// Takes the quiet findings out of `findings`. `has_passed` tells whether all of a variant's cells passed when they last ran.
    pub fn take_quiet(
        &self,
        findings: &mut Vec<Finding>,
        time: DateTime<Utc>,
        has_passed: impl Fn(&str) -> bool,
    ) -> Vec<KnownIssueStatus> {
        let mut quiet: BTreeMap<String, Vec<Finding>> = BTreeMap::new();
        for finding in findings.extract_if(.., |finding| self.keeps_quiet(finding, time)) {
            quiet.entry(finding.variant_id.clone()).or_default().push(Finding { alert: false, ..finding });
        }
        let mut all = Vec::new();
        for (id, Entry { issue, name, .. }) in &self.0 {
            let findings = quiet.remove(id).unwrap_or_default();
            let stage = if !issue.holds_at(time) {
                Stage::Ended
            } else if findings.is_empty() && has_passed(id) {
                Stage::Well
            } else if (issue.until - time.date_naive()).num_days() < NOTICE_DAYS {
                Stage::EndsSoon
            } else {
                Stage::Quiet
            };
            all.push(KnownIssueStatus {
                variant_id: id.clone(),
                name: name.clone(),
                issue: issue.clone(),
                stage,
                findings,
            });
        }
        all.sort_by_key(|known| known.stage);
        all
    }

    /// A slow machine is no bug of one model.
    fn keeps_quiet(&self, finding: &Finding, time: DateTime<Utc>) -> bool {
        let Some(entry) = self.holding(&finding.variant_id, time) else { return false };
        finding.machine.is_none() && finding.cells.iter().all(|cell| entry.covers(&cell.key, finding.kind))
    }
}

impl Entry {
    fn covers(&self, series_key: &str, kind: FindingKind) -> bool {
        if kind == FindingKind::Overdue {
            return self.issue.skip;
        }
        self.kind.is_none_or(|own| own == kind) || self.also.contains(&(series_key.to_string(), kind))
    }
}

impl KnownIssueStatus {
    /// Its date, and what to do about it, in words.
    pub fn describe_stage(&self) -> String {
        let until = self.issue.until.format("%-d %b %Y");
        let quiet = if self.issue.skip { "skipped" } else { "quiet" };
        match self.stage {
            Stage::Ended => format!("ended on {until}, and is loud again; remove the entry, or give it a later date"),
            Stage::Well => format!("{quiet} until {until}, but its cells are well; remove the entry if it is mended"),
            Stage::EndsSoon => format!("{quiet} until {until}, which is near; mend it, or give the entry a later date"),
            Stage::Quiet => format!("{quiet} until {until}"),
        }
    }
}
