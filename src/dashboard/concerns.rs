//! What needs a person, worst first: the ledger's findings, and the troubles that are no finding there.

use super::board::Board;
use super::latest::{Latest, Paired};
use super::state::State;
use crate::series::metric::{self, ACCURACY, Name};
use crate::series::{Series, Verdict};
use crate::util::text::format::{change, clip, figure};
use crate::util::text::join_words;
use crate::verdict::{Finding, FindingKind, Ledger, Onset};
use indexmap::IndexMap;
use std::collections::{HashMap, HashSet};

pub struct Concern<'a> {
    /// The same for as long as it is open.
    pub id: String,
    pub state: State,
    /// Its cells have not run for long.
    pub is_retired: bool,
    pub summary: String,
    /// Worst first.
    pub cells: Vec<Troubled<'a>>,
    pub onset: Onset,
    finding: Option<Finding>,
}

pub struct Troubled<'a> {
    pub number: usize,
    pub series: &'a Series,
    pub latest: &'a Latest,
    /// The metric that is in trouble, and its change from the level, or from the threshold.
    pub metric: Option<Name>,
    pub change: Option<f64>,
}

impl<'a> Troubled<'a> {
    fn of(number: usize, series: &'a Series, latest: &'a Latest, ledger: &Ledger) -> Self {
        let (mut metric, mut change) = (latest.headline().map(|(name, _)| name.clone()), None);
        let lead =
            ledger.standing(series).and_then(|standing| standing.lead()).filter(|lead| lead.verdict.is_flagged());
        if let Some(lead) = lead.filter(|_| !latest.state.is_failing()) {
            (metric, change) = (Some(lead.metric.clone()), Some(lead.change));
        } else if let (State::Below, Some(score), Some(gate)) =
            (latest.state, latest.metrics.get(ACCURACY), latest.gate)
        {
            change = Some(score / gate - 1.0);
        }
        Self { number, series, latest, metric, change }
    }

    pub fn describe(&self, state: State) -> String {
        let Latest { metrics, gate, reason, cadence, .. } = self.latest;
        match (state, metrics.get(ACCURACY).zip(*gate), self.metric.as_ref().zip(self.change)) {
            (State::Overdue, ..) => format!("due about every {}", period(cadence.longest_gap())),
            (State::Below, Some((score, gate)), _) => {
                format!("accuracy {} against a threshold of {}", figure(*score), figure(gate))
            }
            (State::Regressed | State::Suspect, _, Some((name, share))) => {
                format!("{} {}", metric::label(name), change(share))
            }
            _ => clip(reason.as_deref().unwrap_or("no result arrived"), 300),
        }
    }
}

fn period(seconds: i64) -> String {
    match (seconds + 43_200) / 86_400 {
        ..=1 => "day".into(),
        days => format!("{days} days"),
    }
}

impl Concern<'_> {
    /// Failures, scores under their threshold, regressions, suspects, and what did not run. Within each, the larger loss.
    /// What has never worked is no loss, and comes after the regressions.
    pub fn urgency(&self) -> (u8, i64) {
        let has_worked = self.cells.iter().any(|cell| cell.latest.measured.is_some());
        let group = match self.state {
            State::Below => 1,
            State::Regressed => 2,
            State::Suspect => 4,
            State::Lost => 5,
            State::Overdue => 6,
            _ if has_worked => 0,
            _ => 3,
        };
        // Twice the latency is as bad as half the throughput.
        let loss = |change: f64| if change > 0.0 { change / (1.0 + change) } else { -change };
        let size = self.finding.as_ref().map(|finding| finding.change).or(self.cells[0].change).map_or(1.0, loss);
        (group, (size * -1e6) as i64)
    }

    pub fn paired(&self) -> Option<(&Troubled<'_>, &Paired)> {
        let since = self.onset.first_bad.time.timestamp();
        self.cells
            .iter()
            .find_map(|cell| Some((cell, cell.latest.paired.as_ref().filter(|paired| paired.time >= since)?)))
    }

    /// By what each does. The page adds the site's flags.
    pub fn commands(&self, suite: &str, suite_file: Option<&str>) -> IndexMap<&'static str, String> {
        let cells = self.cells.iter().map(|cell| cell.latest.id.as_str()).collect::<Vec<_>>().join(",");
        let (mut commands, finding) = (IndexMap::new(), self.finding.as_ref());
        let confirmed = finding.map(|finding| Finding { verdict: Verdict::Regressed, ..finding.clone() });
        commands.extend(
            confirmed.zip(suite_file).and_then(|(finding, file)| Some(("bisect", finding.bisect_command(file)?))),
        );
        let is_drop =
            finding.is_some_and(|finding| finding.kind == FindingKind::Drop && finding.verdict == Verdict::Regressed);
        if is_drop || self.state == State::Lost {
            commands.insert(
                "accept",
                join_words(["benchgrid", "accept", &cells, "--suite", suite, "--reason", "Why this is fine"]),
            );
        }
        if self.state != State::Overdue {
            let run = &self.onset.first_bad.run;
            commands.insert(
                "exclude",
                join_words([
                    "benchgrid",
                    "exclude",
                    run,
                    "--suite",
                    suite,
                    "--cells",
                    &cells,
                    "--reason",
                    "Why this run is wrong",
                ]),
            );
        }
        commands
    }
}

impl Board {
    /// `states` are those of the cells now.
    pub(super) fn concerns(&self, ledger: &Ledger, states: &[State]) -> Vec<Concern<'_>> {
        let mut concerns = self.of_findings(ledger, states);
        let told: HashSet<usize> = concerns.iter().flat_map(|concern| &concern.cells).map(|cell| cell.number).collect();
        let is_told_failing: HashSet<usize> = concerns
            .iter()
            .filter(|concern| concern.state <= State::Below)
            .flat_map(|concern| &concern.cells)
            .map(|cell| cell.number)
            .collect();
        let mut others: IndexMap<_, Vec<Troubled>> = IndexMap::new();
        for (number, ((series, latest), state)) in self.cells.iter().zip(states).enumerate() {
            let is_untold =
                if *state <= State::Below { !is_told_failing.contains(&number) } else { !told.contains(&number) };
            if latest.is_settled
                && is_untold
                && (*state <= State::Below || matches!(state, State::Lost | State::Overdue))
            {
                others
                    .entry((series.variant_key(), *state as u8))
                    .or_default()
                    .push(Troubled::of(number, series, latest, ledger));
            }
        }
        concerns
            .extend(others.into_iter().filter_map(|((key, _), cells)| of_cells(&key, states[cells[0].number], cells)));
        concerns.sort_by_cached_key(|concern| (concern.is_retired, concern.urgency(), concern.id.clone()));
        concerns
    }

    fn of_findings(&self, ledger: &Ledger, states: &[State]) -> Vec<Concern<'_>> {
        let mut concerns = Vec::new();
        let mut numbers: HashMap<&str, Vec<usize>> = HashMap::new();
        for (number, latest) in self.cells.values().enumerate() {
            numbers.entry(&latest.id).or_default().push(number);
        }
        for is_retired in [false, true] {
            let is_chosen = |number: usize| (states[number] == State::Retired) == is_retired;
            for finding in ledger.findings_among(|series| self.cells.get_index_of(series).is_some_and(is_chosen)) {
                let troubled = |number: &usize| {
                    let (series, latest) = self.cells.get_index(*number).filter(|_| is_chosen(*number))?;
                    (series.variant_key() == finding.key).then(|| Troubled::of(*number, series, latest, ledger))
                };
                let of_id = finding.cells.iter().filter_map(|id| numbers.get(id.as_str()));
                let cells: Vec<Troubled> = of_id.filter_map(|numbers| numbers.iter().find_map(troubled)).collect();
                concerns.extend(of_finding(finding, cells, is_retired));
            }
        }
        concerns
    }
}

fn of_finding(finding: Finding, cells: Vec<Troubled>, is_retired: bool) -> Option<Concern> {
    let (worst, mut summary) = (cells.first()?, finding.summary.clone());
    let state = match (finding.kind, worst.latest.state) {
        (FindingKind::Drop, State::Below) => {
            summary += &format!("; its threshold is {}", figure(worst.latest.gate?));
            State::Below
        }
        (FindingKind::Drop, _) => finding.verdict.into(),
        (FindingKind::Failure, state) => state.min(State::Below),
    };
    let kind = if finding.kind == FindingKind::Failure { "failing" } else { finding.verdict.name() };
    let id = format!("{}-{kind}{}", finding.key, if is_retired { "-old" } else { "" });
    Some(Concern { id, state, is_retired, summary, cells, onset: finding.onset.clone(), finding: Some(finding) })
}

fn of_cells<'a>(variant: &str, state: State, mut cells: Vec<Troubled<'a>>) -> Option<Concern<'a>> {
    cells.sort_by(|a, b| a.change.unwrap_or(0.0).total_cmp(&b.change.unwrap_or(0.0)));
    let worst = cells.first()?;
    let (onset, when) = if state == State::Overdue {
        let last = worst.latest.last_mark()?.clone();
        (Onset { last_good: None, first_bad: last, is_gradual: false, changes: Vec::new(), cause: None }, "last ran on")
    } else {
        (worst.latest.onset.clone()?, "since")
    };
    let extent = if cells.len() > 1 { format!("{} cells", cells.len()) } else { worst.series.shape_label() };
    let text = format!("{}, {when} {}", worst.describe(state), onset.first_bad.time.format("%-d %b"));
    let summary = if extent.is_empty() { text } else { format!("{extent}, {text}") };
    Some(Concern {
        id: format!("{variant}-{}", state.name()),
        state,
        is_retired: false,
        summary,
        cells,
        onset,
        finding: None,
    })
}
