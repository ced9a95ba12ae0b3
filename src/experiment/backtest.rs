//! Replays a history through the judges that `report` uses, and counts what they raise.

use crate::convert::CsvHistory;
use crate::history::Timeline;
use crate::series::metric::Name;
use crate::series::{Event, Rule, Run, Threshold, Verdict};
use crate::util::text::escape::spreadsheet;
use crate::verdict::{FindingKind, SuiteState};
use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;
use std::collections::BTreeSet;

/// The rule and the thresholds that a history is replayed with.
pub struct Trial<'a> {
    pub rule: Rule,
    /// Tried on every model.
    pub thresholds: &'a [(Name, Threshold)],
    pub lists_flagged: bool,
}

/// What one rule made of a history.
#[derive(Default)]
pub struct Tally {
    pub runs: usize,
    pub cell_nights: usize,
    pub suspects: usize,
    pub alerts: usize,
    pub runs_with_alert: usize,
    pub flagged: Vec<Flagged>,
}

/// A night on which a cell was suspect or regressed.
#[derive(Serialize)]
pub struct Flagged {
    suite: String,
    run: String,
    isl: Option<u32>,
    osl: Option<u32>,
    concurrency: Option<u32>,
    verdict: Verdict,
    alert: bool,
    model: String,
    cell_id: String,
    metric: String,
    change: String,
}

impl Flagged {
    pub const COLUMNS: [&str; 11] =
        ["suite", "run", "isl", "osl", "concurrency", "verdict", "alert", "model", "cell_id", "metric", "change"];
}

impl Tally {
    fn add(&mut self, other: Self) {
        self.runs += other.runs;
        self.cell_nights += other.cell_nights;
        self.suspects += other.suspects;
        self.alerts += other.alerts;
        self.runs_with_alert += other.runs_with_alert;
        self.flagged.extend(other.flagged);
    }
}

impl Trial<'_> {
    pub fn of_csv(&self, history: &CsvHistory) -> Tally {
        let replay_suite = |suite: &&String| {
            let mut suite_state = SuiteState::watching(BTreeSet::new());
            let mut tally = Tally::default();
            for run in history.runs(suite) {
                self.judge(run, &mut suite_state, &mut tally);
            }
            tally
        };
        let tallies: Vec<Tally> = history.suites().collect::<Vec<_>>().par_iter().map(replay_suite).collect();
        let mut total = Tally::default();
        for tally in tallies {
            total.add(tally);
        }
        total
    }

    pub fn of_site(&self, timeline: &Timeline) -> Result<Tally> {
        let mut tally = Tally::default();
        for suite in timeline.suites() {
            let mut suite_state = SuiteState::watching(timeline.declared(suite).watched);
            timeline.replay(suite, None, |event| {
                match event {
                    Event::Run(run) => self.judge(*run, &mut suite_state, &mut tally),
                    decision => suite_state.take_in(&decision),
                }
                Ok(())
            })?;
        }
        Ok(tally)
    }

    fn judge(&self, mut run: Run, suite_state: &mut SuiteState, tally: &mut Tally) {
        run.policy.rule = self.rule;
        if !self.thresholds.is_empty() {
            for cell in &run.cells {
                let own = run.policy.thresholds.entry(cell.series.variant_id()).or_default();
                own.extend(self.thresholds.iter().cloned());
            }
        }
        let verdicts = suite_state.judge(&run);
        tally.runs += 1;
        let mut drops = verdicts.findings.iter().filter(|finding| finding.kind == FindingKind::Drop);
        if drops.any(|finding| finding.alert && finding.verdict == Verdict::Regressed) {
            tally.runs_with_alert += 1;
        }
        for (cell, judgement) in run.cells.iter().zip(&verdicts.judgements) {
            let Some(judgement) = judgement else { continue };
            tally.cell_nights += 1;
            match judgement.verdict {
                Verdict::Suspect if judgement.alert => tally.suspects += 1,
                Verdict::Regressed if judgement.alert => tally.alerts += 1,
                _ => {}
            }
            if self.lists_flagged
                && judgement.verdict.is_flagged()
                && let Some(lead) = judgement.lead()
            {
                let (isl, osl) = cell.series.workload.lengths().unzip();
                let text = |text: &str| spreadsheet(text).into_owned();
                tally.flagged.push(Flagged {
                    suite: text(&run.suite),
                    run: text(&run.info.id),
                    isl,
                    osl,
                    concurrency: cell.series.load.concurrency,
                    verdict: judgement.verdict,
                    alert: judgement.alert,
                    model: text(&cell.name),
                    cell_id: text(&cell.id),
                    metric: text(&lead.metric),
                    change: format!("{:.4}", lead.change),
                });
            }
        }
    }
}
