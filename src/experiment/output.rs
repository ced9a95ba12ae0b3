//! `comparison.json`, `bisect.json` and their summaries.

use super::arm::Arm;
use super::bisect::{Bisection, Conclusion, Symptom};
use super::compare::{Arms, Compared, Problem, Side};
use crate::report::SUMMARY_FILE;
use crate::series::metric::{self, Kind};
use crate::series::{Better, RunInfo, Verdict};
use crate::spec::{CellSpec, Plan};
use crate::util::files;
use crate::util::outputs::{self, Output};
use crate::util::text::format::{change, count, field, list, percent, short_commit};
use crate::util::text::markdown::{Column, item, section, table, text};
use crate::util::versioned::{self, Format, Version};
use crate::verdict::Interval;
use crate::verdict::paired::MetricChange;
use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use std::path::Path;

const COMPARISON_FILE: &str = "comparison.json";
const BISECT_FILE: &str = "bisect.json";

/// Fails if an experiment in `out` would replace a file that is not an earlier one's.
pub fn check_folder(out: &Path) -> Result<()> {
    let results = [(COMPARISON_FILE, Output::Experiment), (BISECT_FILE, Output::Experiment)];
    outputs::check_folder(out, &[results[0], results[1], (SUMMARY_FILE, Output::Summary)])
}

/// How both files start.
#[derive(Serialize, Deserialize)]
pub struct Heading {
    version: Version<1>,
    pub suite: String,
    pub run: RunInfo,
    /// For a bisection, the key of the finding that its cell would be in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finding: Option<String>,
}

impl Format for Heading {
    const WHAT: &str = "the result of an experiment";
    const VERSION: u64 = 1;
}

impl Heading {
    fn new(plan: &Plan, finding: Option<String>) -> Self {
        Self { version: Version, suite: plan.suite.clone(), run: plan.run.clone(), finding }
    }

    /// The kind of experiment that a folder holds, and its heading, if it holds one.
    pub fn read(folder: &Path) -> Result<Option<(&'static str, Self)>> {
        for (kind, file) in [("comparison", COMPARISON_FILE), ("bisection", BISECT_FILE)] {
            if folder.join(file).exists() {
                return Ok(Some((kind, versioned::read(&folder.join(file))?)));
            }
        }
        Ok(None)
    }
}

#[derive(Serialize)]
struct ComparisonFile<'a> {
    #[serde(flatten)]
    heading: Heading,
    base: String,
    head: String,
    cells: Vec<ComparedCell<'a>>,
}

#[derive(Serialize)]
struct ComparedCell<'a> {
    id: &'a str,
    verdict: Option<Verdict>,
    pairs: usize,
    changes: IndexMap<&'a str, Interval>,
    more_pairs: Option<u32>,
    reason: Option<String>,
    /// Why each sample failed that was taken again.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    retried: Vec<String>,
}

#[derive(Serialize)]
struct BisectFile<'a> {
    #[serde(flatten)]
    heading: Heading,
    cell: &'a str,
    last_good: Option<&'a str>,
    first_bad: Option<&'a str>,
    /// Skipped candidates between those two, any of which may be the first bad one.
    untested: Vec<&'a str>,
    metric: Option<&'a str>,
    change: Option<Interval>,
    samples: u32,
    reason: Option<&'a str>,
}

/// What was written for a person.
pub struct ExperimentSummary {
    pub summary: String,
    pub sentence: String,
}

/// As `is 3.1% faster (2.2% to 4.0%`, for the caller to close.
fn phrase(lead: &MetricChange, interval: Interval) -> String {
    let Interval { change, low, high } = interval;
    let (near, far) = if change > 0.0 { (low, high) } else { (-high, -low) };
    let is_better = (change > 0.0) == (lead.better == Better::Higher);
    let size = percent(change.abs());
    let claim = match (lead.kind == Kind::Rate && metric::is_standard(&lead.metric), is_better) {
        (true, true) => format!("is {size} faster"),
        (true, false) => format!("is {size} slower"),
        (false, _) => {
            format!("is {size} {} in {}", if is_better { "better" } else { "worse" }, metric::label(&lead.metric))
        }
    };
    format!("{claim} ({} to {}", percent(near), percent(far))
}

fn reason(Problem { side, reason }: &Problem) -> String {
    match side {
        Some(side) => format!("{} failed: {reason}", if *side == Side::Base { "base" } else { "head" }),
        None => format!("the arms cannot be compared: {reason}"),
    }
}

fn sentence(compared: &Compared) -> String {
    let pairs = count(compared.pairs.len(), "pair");
    if let Some(problem) = &compared.problem {
        return reason(problem);
    }
    let Some((judged, lead)) =
        compared.judged.as_ref().and_then(|judged| Some((judged, judged.lead().or(judged.changes.first())?)))
    else {
        return format!("undecided after {pairs}");
    };
    let figures = format!(
        "{} {}, {}, {pairs}",
        metric::label(&lead.metric),
        change(lead.interval.change),
        lead.interval.bounds()
    );
    match (judged.verdict, judged.more_pairs) {
        (Verdict::Ok, _) => format!("head is no different from base ({figures})"),
        (Verdict::Undecided, _) if lead.needs_more_questions() => {
            format!("undecided ({figures}); that is within the score's standard error, so it needs more questions")
        }
        (Verdict::Undecided, Some(more)) => format!("undecided ({figures}); about {more} more would decide"),
        (Verdict::Undecided, None) => format!("undecided ({figures}); the noise is too large for more pairs to help"),
        _ => format!("head {}, {pairs})", phrase(lead, lead.interval)),
    }
}

fn verdict_name(compared: &Compared) -> &'static str {
    compared.verdict().map_or("failed", Verdict::name)
}

fn overall_sentence(cells: &[Compared]) -> String {
    let urgency = |compared: &&Compared| {
        let size =
            compared.judged.as_ref().and_then(|judged| judged.lead()).map_or(0.0, |lead| lead.interval.change.abs());
        (compared.verdict(), -(size * 1e6) as i64)
    };
    let Some(worst) = cells.iter().min_by_key(urgency) else { return "nothing was compared".into() };
    if cells.len() == 1 {
        return sentence(worst);
    }
    let mut tally: IndexMap<&str, usize> = IndexMap::new();
    for compared in cells {
        *tally.entry(verdict_name(compared)).or_default() += 1;
    }
    let tally = list(tally.iter().map(|(name, cells)| format!("{cells} {name}")), 5);
    format!("of {} cells, {tally}; in {}, {}", cells.len(), worst.cell.id, sentence(worst))
}

fn changes<'a>(compared: &'a Compared) -> IndexMap<&'a str, Interval> {
    let judged = compared.judged.iter().filter(|_| compared.problem.is_none());
    judged.flat_map(|judged| &judged.changes).map(|change| (change.metric.as_str(), change.interval)).collect()
}

pub fn write_comparison(out: &Path, plan: &Plan, arms: &Arms, cells: &[Compared]) -> Result<ExperimentSummary> {
    let base = arms.base.describe();
    let head = arms.head.describe();
    let stored = cells.iter().map(|compared| ComparedCell {
        id: &compared.cell.id,
        verdict: compared.verdict(),
        pairs: compared.pairs.len(),
        changes: changes(compared),
        more_pairs: compared
            .judged
            .as_ref()
            .and_then(|judged| judged.more_pairs)
            .filter(|_| compared.problem.is_none()),
        reason: compared.problem.as_ref().map(reason),
        retried: compared.retried.iter().filter(|_| compared.problem.is_none()).map(reason).collect(),
    });
    let file = ComparisonFile { heading: Heading::new(plan, None), base, head, cells: stored.collect() };
    files::write_json(&out.join(COMPARISON_FILE), &file)?;

    let mut columns = vec![
        Column::left("Cell", |cell: &&ComparedCell| text(cell.id)),
        Column::left("Verdict", |cell: &&ComparedCell| cell.verdict.map_or("**failed**", Verdict::name).into()),
        Column::right("Pairs", |cell: &&ComparedCell| {
            format!("{}{}", cell.pairs, field(cell.more_pairs.map(|more| format!(", needs about {more} more"))))
        }),
    ];
    for name in file.cells.iter().flat_map(|cell| cell.changes.keys().copied()).collect::<IndexSet<_>>() {
        columns.push(Column::right(metric::label(name), move |cell: &&ComparedCell| {
            field(cell.changes.get(name).map(|interval| format!("{} ({})", change(interval.change), interval.bounds())))
        }));
    }
    let problems =
        file.cells.iter().filter_map(|cell| Some(format!("- {}: {}\n", item(cell.id), text(cell.reason.as_ref()?))));
    let retried = file
        .cells
        .iter()
        .flat_map(|cell| cell.retried.iter().map(|why| format!("- {}: {}\n", item(cell.id), text(why))));
    let sentence = overall_sentence(cells);
    let summary = format!(
        "## Comparison: {}\n\n**{}.**\n\n- base: {}\n- head: {}\n{}{}{}\nEach change is head over base. The intervals hold together with 95%.\n",
        text(&plan.suite),
        text(&sentence),
        text(&file.base),
        text(&file.head),
        section("Failures", problems),
        section("Samples that failed and were taken again", retried),
        table("Cells", &columns, &file.cells),
    );
    files::write(&out.join(SUMMARY_FILE), summary.as_bytes())?;
    Ok(ExperimentSummary { summary, sentence })
}

pub fn write_bisection(
    out: &Path,
    plan: &Plan,
    cell: &CellSpec,
    candidates: &[Arm],
    bisection: &Bisection,
) -> Result<ExperimentSummary> {
    let name =
        |index: usize| candidates[index].commit.as_deref().or(candidates[index].image.as_deref()).unwrap_or_default();
    let shown = |index: usize| match &candidates[index].commit {
        Some(commit) => format!(
            "{} ({})",
            short_commit(commit),
            crate::util::machine::git(&["log", "-1", "--format=%s", commit]).unwrap_or_default()
        ),
        None => name(index).into(),
    };
    let mut file = BisectFile {
        heading: Heading::new(plan, Some(cell.series.variant_key())),
        cell: &cell.id,
        last_good: None,
        first_bad: None,
        untested: Vec::new(),
        metric: None,
        change: None,
        samples: bisection.samples,
        reason: None,
    };
    let mut facts = vec![
        format!("cell: {}", cell.id),
        format!("{} among {} candidates", count(file.samples as usize, "sample"), candidates.len()),
    ];
    if let Some(Symptom::Change(lead)) = &bisection.symptom {
        file.metric = Some(&lead.metric);
        facts.push(format!("the bad end {})", phrase(lead, lead.interval)));
    }
    let sentence = match &bisection.conclusion {
        Conclusion::Nothing(why) => {
            file.reason = Some(why);
            format!("nothing is blamed: {why}")
        }
        &Conclusion::Found { good, bad, change } => {
            file.last_good = Some(name(good));
            file.first_bad = Some(name(bad));
            file.change = change;
            file.untested = (good + 1..bad).map(name).collect();
            let effect = match (&bisection.symptom, change) {
                (Some(Symptom::Change(lead)), Some(change)) => format!("it {})", phrase(lead, change)),
                (Some(Symptom::Failure(reason)), _) => format!("it fails, as the bad end does ({reason})"),
                _ => String::new(),
            };
            let doubt = if bad > good + 1 {
                format!(", or else one that was skipped before it: {}", list((good + 1..bad).map(shown), 5))
            } else {
                String::new()
            };
            facts.push(format!("last good: {}", shown(good)));
            format!("the first bad one is {}{doubt}; {effect}", shown(bad))
        }
    };
    files::write_json(&out.join(BISECT_FILE), &file)?;
    let facts: String = facts.iter().map(|fact| format!("- {}\n", item(fact))).collect();
    let skipped =
        bisection.skipped.iter().map(|(index, reason)| format!("- {}: {}\n", item(&shown(*index)), text(reason)));
    let summary = format!(
        "## Bisection: {}\n\n**{}.**\n\n{facts}{}",
        text(&plan.suite),
        text(&sentence),
        section("Skipped", skipped)
    );
    files::write(&out.join(SUMMARY_FILE), summary.as_bytes())?;
    Ok(ExperimentSummary { summary, sentence })
}
