//! Whether a result is of what was planned.

use super::measurement::Measurement;
use crate::plan::Cell;
use crate::series::{Real, metric};
use crate::text::format::{clip, figure};

fn differs<T: PartialEq + std::fmt::Display>(what: &str, found: Option<T>, planned: Option<T>) -> Option<String> {
    match (found, planned) {
        (Some(found), Some(planned)) if found != planned => {
            Some(format!("the result has {what} {found}, but the plan has {planned}"))
        }
        _ => None,
    }
}

/// How the result shows that something other than the planned cell was run.
pub fn contradiction(cell: &Cell, found: &Measurement) -> Option<String> {
    let shape = &cell.shape;
    let rate = |rate: Option<Real>| rate.map_or("unlimited".into(), |rate| rate.to_string());
    let fewshot = found.evaluation.as_ref().and_then(|evaluated| evaluated.fewshot);
    let contradictions = [
        differs("concurrency", found.concurrency, shape.load.concurrency),
        other_lengths(cell, found),
        differs("request rate", found.rate.map(rate), Some(rate(shape.load.rate))),
        differs(
            "the dataset",
            found.dataset.as_ref().map(|name| clip(name, 60)),
            shape.workload.lengths().map(|_| "random prompts".into()),
        ),
        fewer_prompts(cell, found),
        other_model(cell, found),
        differs("a few-shot count of", fewshot, shape.evaluation.as_ref().and_then(|planned| planned.fewshot)),
    ];
    contradictions.into_iter().flatten().next()
}

fn other_lengths(cell: &Cell, found: &Measurement) -> Option<String> {
    let (planned, (isl, osl)) = (cell.shape.random?, found.lengths?);
    // Clients that want the middle of the range are given that, and record it.
    if [isl, osl] == [planned.isl, planned.osl].map(|length| planned.mean(length).round() as u32) {
        return None;
    }
    differs("lengths", Some(format!("{isl}/{osl}")), Some(format!("{}/{}", planned.isl, planned.osl)))
}

fn fewer_prompts(cell: &Cell, found: &Measurement) -> Option<String> {
    let is_overridden = cell.settings.client_args.iter().any(|word| word.starts_with("--num-prompts"));
    if found.is_timed || is_overridden || found.completed != found.requested || found.requested >= cell.shape.prompts {
        return None;
    }
    differs("a prompt count of", found.requested, cell.shape.prompts)
}

fn last_part(path: &str) -> String {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_lowercase()
}

/// A bare name may be a served alias, and a folder may be called anything; only another hub id is telling.
fn other_model(cell: &Cell, found: &Measurement) -> Option<String> {
    let is_hub_id = |path: &str| path.split('/').count() == 2 && !path.starts_with(['/', '.', '~']);
    let (model, planned) = (found.model.as_ref()?, &cell.settings.path);
    if !is_hub_id(model) || !is_hub_id(planned) || last_part(model) == last_part(planned) {
        return None;
    }
    differs("the model", Some(clip(model, 100)), Some(planned.clone()))
}

/// What is odd about a result without failing it.
pub fn notes(cell: &Cell, found: &Measurement) -> Vec<String> {
    let mut notes = Vec::new();
    if let (Some(planned), Some(measured)) = (cell.shape.random, found.get(metric::INPUT_LENGTH)) {
        // The allowance covers chat templates, which add a few dozen tokens.
        let expected = planned.mean(planned.isl);
        if measured < expected * 0.75 || measured > expected * 1.25 + 64.0 {
            let (measured, expected) = (figure(measured), figure(expected));
            notes.push(format!("the measured mean input length is {measured} tokens against {expected} planned"));
        }
    }
    notes
}
