//! `comparison.json`, its summary and its page.

use super::comparison::{ComparedCell, ComparedMetric, Comparison, LoneCell, Method};
use super::output::{COMPARISON_FILE, ExperimentSummary, Heading, PAGE_FILE};
use super::page;
use crate::report::SUMMARY_FILE;
use crate::series::{Verdict, metric};
use crate::trace::Explanation;
use crate::util::files;
use crate::util::text::format::{change, count, field, figure};
use crate::util::text::markdown::{Column, item, section, table, text};
use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use std::path::Path;

#[derive(Serialize)]
struct File<'a> {
    #[serde(flatten)]
    heading: Heading,
    base: &'a str,
    head: &'a str,
    cells: Vec<SavedCell<'a>>,
    only_in_base: Vec<&'a str>,
    only_in_head: Vec<&'a str>,
}

#[derive(Serialize)]
struct SavedCell<'a> {
    id: &'a str,
    verdict: Option<Verdict>,
    pairs: usize,
    changes: IndexMap<&'a str, SavedChange>,
    more_pairs: Option<u32>,
    reason: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    retried: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    known_issue: Option<&'a str>,
    base_samples: usize,
    head_samples: usize,
    changed: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    explanation: Option<&'a Explanation>,
}

#[derive(Serialize)]
struct SavedChange {
    change: f64,
    low: Option<f64>,
    high: Option<f64>,
    base: f64,
    head: f64,
    verdict: Verdict,
}

fn saved_cell(cell: &ComparedCell) -> SavedCell<'_> {
    let mut changes = IndexMap::new();
    for own in &cell.metrics {
        let ComparedMetric { change, base, head, verdict, .. } = *own;
        let (low, high) = own.interval.map(|interval| (interval.low, interval.high)).unzip();
        changes.insert(own.name.as_str(), SavedChange { change, low, high, base, head, verdict });
    }
    let [base_samples, head_samples] = cell.sample_counts();
    SavedCell {
        id: &cell.id,
        verdict: cell.verdict,
        pairs: cell.pairs,
        changes,
        more_pairs: cell.more_pairs,
        reason: cell.reason.as_deref(),
        retried: &cell.retried,
        known_issue: cell.known_issue.as_deref(),
        base_samples,
        head_samples,
        changed: cell.differences().iter().map(ToString::to_string).collect(),
        explanation: cell.explanation.iter().flatten().next(),
    }
}

fn cell_table(comparison: &Comparison) -> String {
    let mut columns = vec![
        Column::left("Cell", |cell: &&ComparedCell| text(&cell.id)),
        Column::left("Verdict", |cell: &&ComparedCell| {
            let known = if cell.known_issue.is_some() { " (known issue)" } else { "" };
            format!("{}{known}", cell.verdict.map_or("**failed**", Verdict::name))
        }),
    ];
    columns.push(match comparison.method {
        Method::Pairs => Column::right("Pairs", |cell: &&ComparedCell| {
            format!("{}{}", cell.pairs, field(cell.more_pairs.map(|more| format!(", needs about {more} more"))))
        }),
        Method::NightlyNoise => Column::right("Samples", |cell: &&ComparedCell| {
            cell.sample_counts().map(|samples| samples.to_string()).join(" and ")
        }),
    });
    let names: IndexSet<&str> =
        comparison.cells.iter().flat_map(|cell| &cell.metrics).map(|own| own.name.as_str()).collect();
    for name in names {
        columns.push(Column::right(metric::label(name), move |cell: &&ComparedCell| {
            let Some(own) = cell.metrics.iter().find(|own| own.name == name) else { return String::new() };
            let bounds = field(own.interval.map(|interval| format!(" ({})", interval.bounds())));
            format!("{} to {}: {}{bounds}", figure(own.base), figure(own.head), change(own.change))
        }));
    }
    let mut cells: Vec<&ComparedCell> = comparison.cells.iter().collect();
    cells.sort_by_key(|cell| cell.verdict);
    table("Cells", &columns, cells)
}

fn explanation(cell: &ComparedCell) -> Option<String> {
    let tables: String = cell.explanation.iter().flatten().map(Explanation::tables).collect();
    Some(format!("\n## Why: {}\n\n{}\n{tables}", text(&cell.id), text(&cell.why()?)))
}

fn summary(comparison: &Comparison, sentence: &str) -> String {
    let line = |id: &str, what: &str| format!("- {}: {}\n", item(id), text(what));
    let cells = &comparison.cells;
    let failures = cells.iter().filter_map(|cell| Some(line(&cell.id, cell.reason.as_ref()?)));
    let retried = cells.iter().flat_map(|cell| cell.retried.iter().map(|why| line(&cell.id, why)));
    let lone = |cells: &[LoneCell]| Vec::from_iter(cells.iter().map(|cell| line(&cell.id, &cell.result)));
    // The arms' own descriptions say how they differ.
    let differences = comparison.differences().into_iter().filter(|_| comparison.method != Method::Pairs);
    let sections = [
        section("Failures", failures),
        section("Samples that failed and were taken again", retried),
        section("What differs in the setup", differences.map(|(what, ids)| line(&count(ids.len(), "cell"), &what))),
        cell_table(comparison),
        section("Only in base", lone(&comparison.base.own_cells)),
        section("Only in head", lone(&comparison.head.own_cells)),
    ];
    format!(
        "## Comparison: {}\n\n**{}.**\n\n- base: {}\n- head: {}\n{}\n{}\n{}",
        text(&comparison.suite),
        text(sentence),
        text(&comparison.base.description),
        text(&comparison.head.description),
        sections.concat(),
        comparison.describe_method(),
        cells.iter().filter_map(explanation).collect::<String>(),
    )
}

pub fn write_comparison(out: &Path, comparison: &Comparison) -> Result<ExperimentSummary> {
    let [only_in_base, only_in_head] =
        [&comparison.base, &comparison.head].map(|side| side.own_cells.iter().map(|cell| cell.id.as_str()).collect());
    let file = File {
        heading: Heading::new(&comparison.suite, &comparison.run, None),
        base: &comparison.base.description,
        head: &comparison.head.description,
        cells: comparison.cells.iter().map(saved_cell).collect(),
        only_in_base,
        only_in_head,
    };
    files::write_json(&out.join(COMPARISON_FILE), &file)?;
    let sentence = comparison.sentence();
    let summary = summary(comparison, &sentence);
    files::write(&out.join(SUMMARY_FILE), summary.as_bytes())?;
    files::write(&out.join(PAGE_FILE), page::render(comparison)?.as_bytes())?;
    Ok(ExperimentSummary { summary, sentence })
}
