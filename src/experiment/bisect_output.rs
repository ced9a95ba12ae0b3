//! `bisect.json` and its summary.

use super::arm::Arm;
use super::bisect::{Bisection, Conclusion, Symptom};
use super::output::{BISECT_FILE, ExperimentSummary, Heading, phrase};
use crate::report::SUMMARY_FILE;
use crate::spec::{CellSpec, Plan};
use crate::util::files;
use crate::util::text::format::{count, list, short_commit};
use crate::util::text::markdown::{item, section, text};
use crate::verdict::Interval;
use anyhow::Result;
use serde::Serialize;
use std::path::Path;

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
        heading: Heading::new(&plan.suite, &plan.run, Some(cell.series.variant_key())),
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
