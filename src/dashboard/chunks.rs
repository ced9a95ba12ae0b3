//! What each run and acceptance appends to the files of its month.

use super::{DataFile, data_file, rounded};
use crate::files;
use crate::series::{Acceptance, Outcome, Run, Status, metric};
use crate::verdict::Judgement;
use chrono::{DateTime, Utc};
use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

pub fn month(time: DateTime<Utc>) -> String {
    time.format("%Y-%m").to_string()
}

/// The metrics of a cell that the dashboard offers. The history keeps the rest.
pub fn charted(cell: &Outcome) -> impl Iterator<Item = (&str, f64)> {
    let is_charted = |name: &str| match metric::known(name) {
        Some(known) => known.better.is_some() || name == metric::ACCURACY_STDERR,
        None => cell.units.contains_key(name) && !name.starts_with('_'),
    };
    cell.metrics.iter().filter(move |(name, _)| is_charted(name)).map(|(name, value)| (name.as_str(), rounded(*value)))
}

fn describe(run: &Run, image: Option<&String>) -> Value {
    let info = &run.info;
    json!({
        "id": info.id, "time": info.time.timestamp_millis(), "commit": info.commit, "commitUrl": info.commit_url(),
        "url": info.url,
        "image": image, "given": !run.moves_baseline(),
    })
}

fn point(cell: &Outcome, judgement: Option<&Judgement>, names: &IndexSet<&str>) -> Value {
    let values: IndexMap<&str, f64> = charted(cell).collect();
    let comparison = |name: &str| judgement?.comparisons.iter().find(|comparison| comparison.metric == name);
    let entry = |name: &&str| match (values.get(name), comparison(name)) {
        (Some(value), Some(c)) => json!([value, rounded(c.baseline), (c.margin * 1e4).round() / 1e4, c.verdict]),
        (value, _) => json!(value),
    };
    let mut point =
        json!({"key": cell.series.key(), "status": cell.status, "values": names.iter().map(entry).collect::<Value>()});
    let notes: Vec<&String> =
        cell.reason.iter().chain(judgement.iter().flat_map(|judgement| &judgement.notes)).collect();
    let optional = [
        ("verdict", json!(judgement.map(|judgement| judgement.verdict))),
        ("alert", json!(judgement.filter(|judgement| judgement.alert).map(|_| true))),
        ("gate", json!(cell.accuracy_gate)),
        ("notes", json!(Some(notes).filter(|notes| !notes.is_empty()))),
    ];
    optional.into_iter().filter(|(_, value)| !value.is_null()).for_each(|(key, value)| point[key] = value);
    point
}

pub fn run_chunks(run: &Run, judgements: &[Option<Judgement>]) -> Vec<DataFile> {
    let folder = format!("{}/{}", files::safe_name(&run.suite), month(run.info.time));
    let mut variants: IndexMap<_, Vec<(&Outcome, Option<&Judgement>)>> = IndexMap::new();
    for (cell, judgement) in run.cells.iter().zip(judgements) {
        variants.entry(cell.series.variant_fields()).or_default().push((cell, judgement.as_ref()));
    }
    let mut chunks = Vec::new();
    let mut keys = Vec::new();
    for cells in variants.values() {
        let Some((first, _)) = cells.first() else { continue };
        let names: IndexSet<&str> = cells.iter().flat_map(|(cell, _)| charted(cell)).map(|(name, _)| name).collect();
        let points: Value = cells.iter().map(|(cell, judgement)| point(cell, *judgement, &names)).collect();
        let image = cells.iter().find_map(|(cell, _)| cell.setup.image.as_ref());
        let key = first.series.variant_key();
        chunks.push(data_file(
            &format!("{folder}/{key}"),
            &json!({"run": describe(run, image), "metrics": names, "points": points}),
        ));
        keys.push(key);
    }
    let tally = |status| run.cells.iter().filter(|cell| cell.status == status).count();
    let problem =
        |cell: &Outcome| json!({"key": cell.series.key(), "id": cell.id, "status": cell.status, "reason": cell.reason});
    let mut summary =
        describe(run, run.image.reference.as_ref().or(run.cells.iter().find_map(|cell| cell.setup.image.as_ref())));
    summary["group"] = json!(run.group);
    summary["imported"] = json!(run.origin == crate::series::Origin::Imported);
    summary["variants"] = json!(keys);
    summary["counts"] = [Status::Passed, Status::Partial, Status::Failed, Status::Missing]
        .iter()
        .map(|s| (s.name(), tally(*s)))
        .collect();
    summary["problems"] = run.cells.iter().filter(|cell| !cell.passed()).map(problem).collect();
    chunks.push(data_file(&format!("{folder}/runs"), &summary));
    chunks
}

/// Filed with the last run before it. `month_of` gives the latest month in which a variant has data.
pub fn acceptance_chunks<'a>(acceptance: &Acceptance, month_of: impl Fn(&str) -> Option<&'a String>) -> Vec<DataFile> {
    let mut variants: IndexMap<String, Vec<String>> = IndexMap::new();
    acceptance.series.iter().for_each(|series| variants.entry(series.variant_key()).or_default().push(series.key()));
    let chunk = |(variant, cells): (String, Vec<String>)| {
        let accepted =
            json!({"time": acceptance.after.second.saturating_mul(1000), "reason": acceptance.reason, "cells": cells});
        Some(data_file(
            &format!("{}/{}/{variant}", files::safe_name(&acceptance.suite), month_of(&variant)?),
            &json!({"accepted": accepted}),
        ))
    };
    variants.into_iter().filter_map(chunk).collect()
}
