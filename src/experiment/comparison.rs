//! Two sets of results side by side, whether they come from two arms or from two stored runs.

use crate::series::metric::{self, Name};
use crate::series::{Change, Part, RunInfo, Samples, Series, Verdict};
use crate::trace::Explanation;
use crate::util::text::format::list;
use crate::verdict::Interval;
use indexmap::{IndexMap, IndexSet};

/// All that `compare`, `diff` and `reproduce` have found.
pub struct Comparison {
    pub suite: String,
    pub run: RunInfo,
    pub method: Method,
    pub base: Subject,
    pub head: Subject,
    /// Those that both sides have.
    pub cells: Vec<ComparedCell>,
}

/// Where the intervals come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Pairs,
    NightlyNoise,
}

/// One side of a comparison.
#[derive(Default)]
pub struct Subject {
    pub description: String,
    /// The run's own page.
    pub url: Option<String>,
    /// The cells that the other side does not have.
    pub own_cells: Vec<LoneCell>,
}

/// A cell that only one side has.
pub struct LoneCell {
    pub id: String,
    /// Its most important figure, or why it has none.
    pub result: String,
}

/// One cell on both sides.
pub struct ComparedCell {
    pub id: String,
    pub name: String,
    pub series: Series,
    pub base: Samples,
    pub head: Samples,
    /// None if a side failed.
    pub verdict: Option<Verdict>,
    pub sentence: String,
    /// Most important first.
    pub metrics: Vec<ComparedMetric>,
    /// Why it could not be compared.
    pub reason: Option<String>,
    /// The reason of the known issue that keeps it from tripping a gate.
    pub known_issue: Option<String>,
    pub pairs: usize,
    pub more_pairs: Option<u32>,
    /// Why each sample failed that was taken again.
    pub retried: Vec<String>,
    /// The command that runs head's side again.
    pub reproduce: Option<String>,
    /// What its profiles showed, or why they show nothing. None if it was not profiled.
    pub explanation: Option<anyhow::Result<Explanation>>,
}

/// One metric of one cell on both sides. The figures are medians, in head's unit.
pub struct ComparedMetric {
    pub name: Name,
    pub unit: String,
    pub base: f64,
    pub head: f64,
    /// Head over base, less 1. Pairs allow for the machine's drift, so it may differ a little from that of the medians.
    pub change: f64,
    pub verdict: Verdict,
    pub interval: Option<Interval>,
    /// The usual move from night to night.
    pub noise: Option<f64>,
}

impl ComparedMetric {
    pub fn new(name: &Name, cell: &ComparedCell, change: f64, verdict: Verdict) -> Option<Self> {
        let base = cell.base.result();
        let head = cell.head.result();
        let unit = metric::unit_of(name, &head.units);
        let to_heads_unit = metric::unit_of(name, &base.units).factor_to(&unit).unwrap_or(1.0);
        Some(Self {
            name: name.clone(),
            unit: unit.unit,
            base: base.metrics.get(name)? * to_heads_unit,
            head: *head.metrics.get(name)?,
            change,
            verdict,
            interval: None,
            noise: None,
        })
    }
}

impl ComparedCell {
    /// One with no samples yet.
    pub fn new(id: &str, name: &str, series: &Series) -> Self {
        Self {
            id: id.into(),
            name: name.into(),
            series: series.clone(),
            base: Samples::default(),
            head: Samples::default(),
            verdict: None,
            sentence: String::new(),
            metrics: Vec::new(),
            reason: None,
            known_issue: None,
            pairs: 0,
            more_pairs: None,
            retried: Vec::new(),
            reproduce: None,
            explanation: None,
        }
    }

    /// A cell that passed in base, and now fails, has lost more than any that is slower.
    pub fn has_regressed(&self) -> bool {
        self.verdict == Some(Verdict::Regressed) || (self.verdict.is_none() && self.base.result().passed())
    }

    /// What its profiles showed, in plain text.
    pub fn why(&self) -> Option<String> {
        Some(match self.explanation.as_ref()? {
            Ok(explanation) => explanation.sentences(),
            Err(problem) => format!("Its profiles explain nothing: {problem:#}."),
        })
    }

    pub fn verdict_name(&self) -> &'static str {
        self.verdict.map_or("failed", Verdict::name)
    }

    /// The most important of the metrics that decided the verdict.
    pub fn lead(&self) -> Option<&ComparedMetric> {
        self.metrics.iter().find(|own| Some(own.verdict) == self.verdict).or(self.metrics.first())
    }

    /// Less is more urgent. A cell that failed on both sides is no change, and ranks with the incomparable ones.
    pub fn urgency(&self) -> (bool, Option<Verdict>, i64) {
        let has_base_failed = self.base.result().reason.is_some();
        let verdict = self.verdict.or(has_base_failed.then_some(Verdict::Incomparable));
        let size = self.lead().map_or(0.0, |lead| lead.change.abs());
        (self.known_issue.is_some(), verdict, -(size * 1e6) as i64)
    }

    /// How many samples of each side passed.
    pub fn sample_counts(&self) -> [usize; 2] {
        [&self.base, &self.head].map(|side| side.measurements().iter().filter(|sample| sample.passed()).count())
    }

    /// How head's setup and machine differ from base's.
    pub fn differences(&self) -> Vec<Change> {
        let base = self.base.result();
        let head = self.head.result();
        [head.setup.changes_since(&base.setup), head.machine.changes_since(&base.machine)].concat()
    }
}

impl Comparison {
    /// The number of cells with each verdict, worst first.
    pub fn tally(&self) -> IndexMap<&'static str, usize> {
        let mut cells: Vec<&ComparedCell> = self.cells.iter().collect();
        cells.sort_by_key(|cell| cell.verdict);
        let mut tally = IndexMap::new();
        for cell in cells {
            *tally.entry(cell.verdict_name()).or_default() += 1;
        }
        tally
    }

    pub fn sentence(&self) -> String {
        let Some(worst) = self.cells.iter().min_by_key(|cell| cell.urgency()) else {
            return "nothing was compared".into();
        };
        if self.cells.len() == 1 {
            return worst.sentence.clone();
        }
        let tally = list(self.tally().iter().map(|(name, cells)| format!("{cells} {name}")), usize::MAX);
        format!("of {} cells, {tally}; in {}, {}", self.cells.len(), worst.id, worst.sentence)
    }

    /// Each difference in the setup, with the cells that have it. Runners are told with the machines.
    pub fn differences(&self) -> IndexMap<String, Vec<&str>> {
        let mut cells_by_difference: IndexMap<String, Vec<&str>> = IndexMap::new();
        for cell in &self.cells {
            for change in cell.differences().iter().filter(|change| change.part != Part::Runner) {
                cells_by_difference.entry(change.to_string()).or_default().push(&cell.id);
            }
        }
        cells_by_difference
    }

    /// The machines that one side ran on, in words.
    pub fn machines(&self, side: fn(&ComparedCell) -> &Samples) -> IndexSet<String> {
        let samples = self.cells.iter().flat_map(|cell| side(cell).measurements());
        samples.filter_map(|sample| sample.machine.describe()).collect()
    }

    pub fn describe_method(&self) -> &'static str {
        match self.method {
            Method::Pairs => "Each change is head over base. The intervals hold together with 95%.",
            Method::NightlyNoise => {
                "Each change is head over base. Its interval comes from how much that cell moves from night to night, and \
                 widens with the number of cells. A change with no interval is judged by the fixed thresholds."
            }
        }
    }
}
