//! A finding: something about a variant that needs a person. The report, the issues, the page, the badges and the
//! feeds all show the same ones, in the same order.

use super::cell_state::CellState;
use super::judgement::Onset;
use crate::series::metric::{self, Name};
use crate::series::{FindingKind, FormerVariant, KEY_LENGTH, MachineName, Verdict};
use indexmap::{IndexMap, IndexSet};
use std::collections::HashMap;

/// A model that is already down alerts again only if its drop has grown by this factor.
const LOUDER: f64 = 1.5;

/// The cells of one variant or one machine that have the same trouble, told as one event.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// The key of the variant or the machine, which is the same for as long as that keeps its name.
    pub key: String,
    pub kind: FindingKind,
    /// The state of its worst cell.
    pub state: CellState,
    pub name: String,
    /// The slow machine, where that is the trouble. `model` and `variant_id` are then those of the worst cell.
    pub machine: Option<MachineName>,
    pub model: String,
    pub variant_id: String,
    /// Suspect, or regressed once it is confirmed. Only a confirmed finding gets an issue.
    pub verdict: Verdict,
    /// This run brought news of the model.
    pub alert: bool,
    /// Its cells have not run for long, so it ranks last.
    pub is_dormant: bool,
    /// The finding in one line of plain text, less the name.
    pub summary: String,
    /// Empty if its cells have never had a figure.
    pub metric: Name,
    /// The median change of that metric over the cells; -1 where they give no figures.
    pub change: f64,
    /// The size of the deepest drop in one cell.
    pub worst: f64,
    /// The greatest loss in any metric of any of its cells, from 0 to 1. It ranks the finding.
    pub loss: f64,
    /// Worst first.
    pub cells: Vec<TroubledCell>,
    pub onset: Onset,
    /// Where its variant stood before. An issue from there follows it.
    pub formerly: Vec<FormerVariant>,
}

/// One cell of a finding.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TroubledCell {
    pub id: String,
    /// The key of its series.
    pub key: String,
    /// The id of a run in which it had this trouble. For an overdue cell, that of its last run.
    pub run: String,
    /// The metric that is in trouble.
    pub metric: Option<Name>,
    /// That metric's change from its level, or from its gate.
    pub change: Option<f64>,
    /// Its trouble in a few words.
    pub summary: String,
}

impl Finding {
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.key == other.key && self.kind == other.kind && self.verdict == other.verdict
    }

    /// What a team follows as one thing, also while it is a suspect or dormant.
    pub fn subject(&self) -> (&str, FindingKind) {
        (&self.key, self.kind)
    }

    /// Whether it is worth a second alert. A failure cannot get worse.
    pub fn is_much_worse_than(&self, earlier: &Self) -> bool {
        let is_larger = self.worst >= LOUDER * earlier.worst && self.metric == earlier.metric;
        let is_more_important = metric::rank(&self.metric) < metric::rank(&earlier.metric);
        self.kind != FindingKind::Failure && (is_larger || is_more_important)
    }

    /// What a reader calls it.
    pub fn label(&self) -> &'static str {
        if self.kind == FindingKind::Drop { self.verdict.name() } else { self.kind.word() }
    }

    /// The same for as long as it is open. Links, feeds and `accept` use it.
    pub fn id(&self) -> String {
        format!("{}-{}{}", self.key, self.kind.word(), if self.is_dormant { "-old" } else { "" })
    }

    /// Whether a text has the form of a finding's id.
    pub fn is_an_id(text: &str) -> bool {
        let Some((key, word)) = text.trim_end_matches("-old").split_once('-') else { return false };
        let is_key = key.len() == KEY_LENGTH && key.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_key && FindingKind::ALL.iter().any(|kind| kind.word() == word)
    }

    pub fn cell_ids(&self) -> Vec<&str> {
        self.cells.iter().map(|cell| cell.id.as_str()).collect()
    }

    /// Less is more urgent, in any suite: first the class of the trouble, and then the size of the loss.
    pub fn rank(&self) -> (u8, i64) {
        let has_worked = self.cells.iter().any(|cell| cell.metric.is_some());
        let class = match self.state {
            CellState::Below => 1,
            CellState::Regressed => 2,
            CellState::Suspect => 4,
            CellState::Lost => 5,
            CellState::Overdue => 6,
            _ if has_worked => 0,
            // What has never worked is no loss.
            _ => 3,
        };
        (class, (self.loss * -1e6) as i64)
    }
}

/// Puts the most urgent first.
pub fn sort(findings: &mut [Finding]) {
    findings.sort_by_cached_key(|finding| (finding.is_dormant, finding.rank(), finding.id()));
}

/// An alert is raised once for a model: cells that follow it into a finding that is open raise none.
pub fn suppress_repeated_alerts(findings: &mut [Finding], open_before: &[Finding]) {
    let mut open: HashMap<(&str, FindingKind), Vec<&Finding>> = HashMap::new();
    for finding in open_before {
        open.entry(finding.subject()).or_default().push(finding);
    }
    for finding in findings {
        let Some(earlier) = open.get(&finding.subject()) else { continue };
        let is_known =
            earlier.iter().any(|earlier| earlier.verdict <= finding.verdict && !finding.is_much_worse_than(earlier));
        if is_known {
            finding.alert = false;
        }
    }
}

/// Says so when most of the `judged_models` fell on one night.
pub fn common_cause(findings: &[Finding], judged_models: usize) -> Option<String> {
    let mut by_night: IndexMap<_, IndexSet<&String>> = IndexMap::new();
    for finding in findings.iter().filter(|finding| finding.kind == FindingKind::Drop && finding.machine.is_none()) {
        let night = &finding.onset.first_bad;
        by_night.entry((&night.run, night.time)).or_default().insert(&finding.model);
    }
    let ((_, time), models) =
        by_night.iter().find(|(_, models)| models.len() >= 2 && models.len() * 2 > judged_models)?;
    Some(format!(
        "{} of {judged_models} models fell together on {}: the machine or the image is the likely cause.",
        models.len(),
        time.format("%-d %b")
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::Run;
    use crate::verdict::{RunRef, loss_of};

    #[test]
    fn findings_rank_by_their_class_and_then_by_their_loss() {
        let in_order = [
            (CellState::Failed, -1.0, true, false),
            (CellState::Below, -0.01, true, false),
            (CellState::Regressed, 1.19, true, false),
            (CellState::Regressed, -0.13, true, false),
            (CellState::Failed, -1.0, false, false),
            (CellState::Suspect, -0.5, true, false),
            (CellState::Lost, -1.0, true, false),
            (CellState::Overdue, -1.0, true, false),
            (CellState::Failed, -1.0, true, true),
        ];
        let expected = in_order.map(|(state, change, has_worked, is_dormant)| Finding {
            key: String::new(),
            kind: FindingKind::Drop,
            state,
            name: String::new(),
            machine: None,
            formerly: Vec::new(),
            model: String::new(),
            variant_id: String::new(),
            verdict: Verdict::Regressed,
            alert: false,
            is_dormant,
            summary: String::new(),
            metric: Name::default(),
            change,
            worst: 0.0,
            loss: loss_of(change),
            cells: vec![TroubledCell { metric: has_worked.then(Name::default), ..Default::default() }],
            onset: Onset::between(None, RunRef::new(&Run::default(), None)),
        });
        let mut findings = expected.clone();
        findings.reverse();
        sort(&mut findings);
        assert_eq!(findings, expected);
    }
}
