//! What a new run is judged by.

use super::former_series;
use super::timeline::Timeline;
use crate::series::renames::Declarations;
use crate::series::{Origin, Run, RunOrder};
use crate::util::clock;
use crate::util::text::format::count;
use crate::verdict::news::{self, News};
use crate::verdict::{Finding, Findings, SuiteState, Verdicts};
use anyhow::Result;
use chrono::{DateTime, Utc};
use std::collections::HashSet;

/// A suite's state just before a run, which that run is judged by.
pub struct Before {
    suite_state: SuiteState,
    declared: Declarations,
    /// Nothing that counts comes later in the suite's history.
    is_newest: bool,
    /// The open findings after an earlier attempt of this run, which has told of them.
    told_by_attempt: Option<Vec<Finding>>,
    warnings: Vec<String>,
    /// The site's other suites, where a cell may have come from one of them.
    pub other_suites: Vec<(String, SuiteState)>,
}

/// A run's verdicts, and what the history has to say of it.
#[derive(Default)]
pub struct Judged {
    pub verdicts: Verdicts,
    /// All of the suite's findings after this run. Known only when it is the newest run on main.
    pub findings: Option<Findings>,
    pub news: Vec<News>,
    pub warnings: Vec<String>,
}

impl Before {
    pub fn replay(mut timeline: Timeline, run: &Run, now: DateTime<Utc>) -> Result<Self> {
        // A run stands at its first attempt.
        let order = run.info.order();
        let stored = timeline.runs(&run.suite).into_iter().find(|other| other.id == order.id);
        let place = stored.map_or(&order, |stored| stored.min(&order)).clone();

        let mut later: Vec<&RunOrder> = timeline.standing_runs(&run.suite);
        later.retain(|other| **other > place && other.id != place.id);
        let mut warnings = Vec::new();
        if let Some(newest) = later.last().filter(|newest| clock::is_future(newest.second, run.info.time)) {
            warnings.push(format!(
                "This run is dated {}, before {} of the history, up to run {} of {}. It is judged only by earlier ones. \
                 If a clock was wrong, withdraw the misdated run with `benchgrid exclude`.",
                run.info.time.format("%Y-%m-%d"),
                count(later.len(), "run"),
                newest.id,
                DateTime::from_timestamp(newest.second, 0).unwrap_or_default().format("%Y-%m-%d"),
            ));
        }
        // A run with a wrong clock must not keep every later one from being the newest.
        let present = now.max(run.info.time);
        let is_newest = later.iter().all(|other| clock::is_future(other.second, present))
            && timeline
                .acceptances(&run.suite)
                .iter()
                .all(|acceptance| acceptance.after < place || clock::is_future(acceptance.after.second, present));

        let published = if run.info.attempt > 1 && is_newest { timeline.run(&run.suite, &place)? } else { None };
        timeline.declared_mut(&run.suite).absorb(run);
        let mut told_by_attempt = None;
        if published.is_some_and(|published| published.info.attempt < run.info.attempt) {
            told_by_attempt = Some(timeline.suite_state(&run.suite, None)?.open_findings());
        }
        let mut suite_state = timeline.start.take().unwrap_or_else(|| timeline.first_state(&run.suite));
        timeline.replay(&run.suite, Some(&place), |event| {
            suite_state.take_in(&event);
            Ok(())
        })?;
        Ok(Self {
            suite_state,
            declared: timeline.declared(&run.suite),
            is_newest,
            told_by_attempt,
            warnings,
            other_suites: Vec::new(),
        })
    }

    pub fn has_young_cells(&self, run: &Run) -> bool {
        former_series::has_young_cells(run, &self.suite_state)
    }

    pub fn suite_state(&self) -> &SuiteState {
        &self.suite_state
    }

    /// Judges each of the run's cells under the name that the history knows it by.
    pub fn judge(mut self, run: &Run) -> Judged {
        // What is not published would be news again every night.
        let makes_news = self.is_newest && run.moves_baseline() && run.publish;
        let told = makes_news.then(|| self.told_by_attempt.take().unwrap_or_else(|| self.suite_state.open_findings()));
        let verdicts = if run.origin == Origin::Planned || self.declared.is_empty() {
            self.suite_state.judge(run)
        } else {
            self.suite_state.judge(&self.claimed(run))
        };
        self.warnings.extend(former_series::warnings(run, &verdicts.judgements, &self.suite_state, &self.other_suites));
        let mut findings = (self.is_newest && run.moves_baseline()).then(|| self.suite_state.findings());
        for finding in findings.iter_mut().flat_map(|findings| &mut findings.open) {
            finding.alert = verdicts.findings.iter().any(|tonight| tonight.alert && tonight.is_same_as(finding));
        }
        let news = told.zip(findings.as_ref()).map(|(told, now)| news::between(&told, now, run)).unwrap_or_default();
        Judged { verdicts, findings, news, warnings: self.warnings }
    }

    fn claimed(&self, run: &Run) -> Run {
        let resolver = self.declared.resolver();
        let mut claimed = run.clone();
        let mut taken = HashSet::new();
        for cell in &mut claimed.cells {
            if let Some(continued) = resolver.claim(cell).into_iter().next()
                && taken.insert(continued.series.clone())
            {
                cell.series = continued.series;
            }
        }
        claimed
    }
}
