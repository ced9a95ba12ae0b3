//! What one run has changed among a suite's confirmed findings. A team hears of each of these once.

use super::ending::Ending;
use super::finding::Finding;
use super::verdicts::Findings;
use crate::series::{FindingKind, Run, Verdict};
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, HashSet};

/// How a finding has changed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NewsKind {
    /// It was confirmed, or its known issue has ended.
    Opened,
    Worsened,
    Recovered,
}

/// One piece of news.
#[derive(Clone, Debug)]
pub struct News {
    pub kind: NewsKind,
    /// For a recovery, as it last stood.
    pub finding: Finding,
}

fn confirmed(findings: &[Finding]) -> impl Iterator<Item = &Finding> {
    findings.iter().filter(|finding| finding.verdict == Verdict::Regressed)
}

/// `told` are the open findings that the team has heard of, and `now` is what stands after `run`. Bad news comes first.
pub fn between(told: &[Finding], now: &Findings, run: &Run) -> Vec<News> {
    let mut earlier: HashMap<(&str, FindingKind), &Finding> = HashMap::new();
    for finding in confirmed(told) {
        earlier.entry(finding.subject()).or_insert(finding);
    }
    let mut news = Vec::new();
    for finding in confirmed(&now.open).filter(|finding| !finding.is_dormant) {
        let kind = match earlier.get(&finding.subject()) {
            None => NewsKind::Opened,
            Some(earlier) if finding.alert && finding.is_much_worse_than(earlier) => NewsKind::Worsened,
            Some(_) => continue,
        };
        news.push(News { kind, finding: finding.clone() });
    }
    let recovered = confirmed(told).filter(|finding| std::ptr::eq(earlier[&finding.subject()], *finding));
    let recoveries = Recoveries::new(now, run);
    for finding in recovered.filter(|finding| recoveries.include(finding)) {
        news.push(News { kind: NewsKind::Recovered, finding: finding.clone() });
    }
    news
}

/// What tells a recovery from the other ways in which a finding can go.
struct Recoveries<'a> {
    still_confirmed: HashSet<(&'a str, FindingKind)>,
    ended_otherwise: HashSet<(&'a str, FindingKind)>,
    /// By the keys of their series.
    troubled_cells: HashSet<(&'a str, FindingKind)>,
    run: &'a Run,
}

impl<'a> Recoveries<'a> {
    fn new(now: &'a Findings, run: &'a Run) -> Self {
        let quiet = now.known_issues.iter().flat_map(|known| &known.findings);
        let mut still_confirmed = HashSet::new();
        let mut troubled_cells = HashSet::new();
        for finding in now.open.iter().chain(quiet) {
            if finding.verdict == Verdict::Regressed && !finding.is_dormant {
                still_confirmed.insert(finding.subject());
            }
            troubled_cells.extend(finding.cells.iter().map(|cell| (cell.key.as_str(), finding.kind)));
        }
        let tonight = now.ended.iter().filter(|ended| ended.second == run.info.time.timestamp());
        let otherwise = tonight.filter(|ended| ended.ending != Ending::Recovered);
        let ended_otherwise = otherwise.filter_map(|ended| Some((ended.key.as_str(), ended.kind?))).collect();
        Self { still_confirmed, ended_otherwise, troubled_cells, run }
    }

    fn include(&self, finding: &Finding) -> bool {
        if self.still_confirmed.contains(&finding.subject()) || self.ended_otherwise.contains(&finding.subject()) {
            return false;
        }
        let keys = finding.cells.iter().map(|cell| cell.key.as_str());
        let cleared: HashSet<&str> = keys.filter(|key| !self.troubled_cells.contains(&(*key, finding.kind))).collect();
        self.run.cells.iter().any(|cell| cell.passed() && cleared.contains(cell.series.key().as_str()))
    }
}
