//! What each run and acceptance appends to the files of its month.

use super::data::{DataFile, data_file, month, rounded};
use super::latest::Latest;
use super::views::{self, Reading};
use crate::files;
use crate::series::metric::Name;
use crate::series::{Acceptance, Metrics, Origin, Outcome, Part, Run, Status};
use crate::verdict::{Judgement, Note};
use indexmap::{IndexMap, IndexSet};

/// One cell of a run, with all that is needed to draw it.
pub struct Shown<'a> {
    pub cell: &'a Outcome,
    pub judgement: Option<&'a Judgement>,
    pub latest: &'a Latest,
}

fn facts<'a>(run: &'a Run, image: Option<&'a str>) -> views::RunFacts<'a> {
    let info = &run.info;
    views::RunFacts {
        id: &info.id,
        time: info.time.timestamp_millis(),
        commit: info.commit.as_deref(),
        commit_url: info.commit_url(),
        url: info.url.as_deref(),
        image,
        given: !run.moves_baseline(),
    }
}

fn image_of(cell: &Outcome) -> Option<&str> {
    cell.result().setup.image.as_deref()
}

fn point<'a>(shown: &Shown<'a>, figures: &Metrics, names: &IndexSet<Name>) -> views::Point<'a> {
    let Shown { cell, judgement, latest } = *shown;
    let comparisons = judgement.map_or(&[][..], |judgement| &judgement.comparisons);
    let reading = |name: &Name| {
        let value = *figures.get(name)?;
        let Some(compared) = comparisons.iter().find(|comparison| comparison.metric == name) else {
            return Some(Reading::Unjudged(value));
        };
        let baseline = rounded(compared.baseline * latest.factor(cell, name));
        Some(Reading::Judged(value, baseline, (compared.margin * 1e4).round() / 1e4, compared.verdict))
    };
    let mut point = views::Point {
        key: cell.series.key(),
        status: cell.status(),
        values: names.iter().map(reading).collect(),
        verdict: judgement.map(|judgement| judgement.verdict),
        alert: judgement.is_some_and(|judgement| judgement.alert),
        gate: cell.accuracy_gate,
        image_change: None,
        withdrawn: cell.excluded.as_deref(),
        notes: cell.result().reason.iter().cloned().collect(),
    };
    for note in judgement.iter().flat_map(|judgement| &judgement.notes) {
        match note {
            Note::Changed(change) if change.part == Part::Image => point.image_change = Some(note.to_string()),
            _ => point.notes.push(note.to_string()),
        }
    }
    point
}

/// `variants` holds the run's cells by their variant's key.
pub fn of_run(run: &Run, variants: &IndexMap<String, Vec<Shown>>) -> Vec<DataFile> {
    let folder = format!("{}/{}", files::safe_name(&run.suite), month(run.info.time));
    let mut chunks = Vec::new();
    for (key, cells) in variants {
        let figures: Vec<Metrics> = cells.iter().map(|shown| shown.latest.charted(shown.cell)).collect();
        let metrics: IndexSet<Name> = figures.iter().flat_map(Metrics::keys).cloned().collect();
        let points = cells.iter().zip(&figures).map(|(shown, figures)| point(shown, figures, &metrics)).collect();
        let run = facts(run, cells.iter().find_map(|shown| image_of(shown.cell)));
        chunks.push(data_file(&format!("{folder}/{key}"), &views::Chunk { run, metrics, points }));
    }
    let tally = |status: Status| (status.name(), run.cells.iter().filter(|cell| cell.status() == status).count());
    let problems = run.cells.iter().filter(|cell| !cell.passed()).map(|cell| views::Problem {
        key: cell.series.key(),
        id: &cell.id,
        status: cell.status(),
        reason: cell.result().reason.as_deref(),
    });
    let summary = views::Run {
        facts: facts(run, run.image.reference.as_deref().or(run.cells.iter().find_map(image_of))),
        group: run.group.as_deref(),
        imported: run.origin == Origin::Imported,
        variants: variants.keys().cloned().collect(),
        counts: Status::ALL.map(tally).into(),
        problems: problems.collect(),
        withdrawn: run.cells.iter().filter(|cell| cell.excluded.is_some()).count(),
    };
    chunks.push(data_file(&format!("{folder}/runs"), &summary));
    chunks
}

/// Filed with the last run before it. `month_of` gives the latest month in which a variant has data.
pub fn of_acceptance<'a>(acceptance: &Acceptance, month_of: impl Fn(&str) -> Option<&'a String>) -> Vec<DataFile> {
    let mut variants: IndexMap<String, Vec<String>> = IndexMap::new();
    for series in &acceptance.series {
        variants.entry(series.variant_key()).or_default().push(series.key());
    }
    let mut chunks = Vec::new();
    for (variant, cells) in variants {
        let Some(month) = month_of(&variant) else { continue };
        let time = acceptance.after.second.saturating_mul(1000);
        let accepted = views::Decision::Accepted { time, reason: &acceptance.reason, cells };
        chunks.push(data_file(&format!("{}/{month}/{variant}", files::safe_name(&acceptance.suite)), &accepted));
    }
    chunks
}
