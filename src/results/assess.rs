//! Decides one cell's status from one result.

use super::measurement::{Evaluated, Measurement};
use super::reading::{self, Content};
use super::{Assessed, Record, gates};
use crate::plan::Cell;
use crate::series::{Outcome, Status, Unit, metric};
use crate::suite::Gates;
use crate::text::format::{clip, figure, list};
use crate::{files, text};
use std::path::{Component, Path};

/// A planned cell for which nothing has been found yet.
pub fn missing(cell: &Cell, gates: &Gates, image: Option<&String>) -> Assessed {
    let mut outcome = Outcome::new(cell.id.clone(), cell.series(), cell.name.clone());
    outcome.set_status(Status::Missing, "no result was found");
    outcome.conditions.gpus = cell.gpus;
    outcome.requested = cell.prompts;
    outcome.accuracy_gate = gates.accuracy;
    outcome.setup.image = image.cloned();
    outcome.setup.server_args = Some(files::digest(cell.server_args.as_bytes()));
    Assessed::new(outcome, Some(cell.model_path.clone()))
}

/// Judges what `run` left in `folder`.
pub fn assess_record(record: &Record, folder: &Path) -> Assessed {
    let mut assessed = missing(&record.cell, &record.gates, record.image.reference.as_ref());
    let stays_inside = |name: &&String| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    match (&record.failure, record.result.as_ref().filter(stays_inside)) {
        (None, Some(name)) => assess_file(&mut assessed, &record.cell, &record.gates, &folder.join(name), Some(folder)),
        (failure, _) => {
            assessed.outcome.set_status(Status::Failed, failure.as_deref().unwrap_or("the client wrote no result"))
        }
    }
    assessed.outcome.setup.hardware = record.gpu_name.clone().or(assessed.outcome.setup.hardware);
    assessed.details.log_tail = record.log_tail.clone().filter(|_| !assessed.outcome.passed());
    assessed
}

/// Judges a planned cell by the last record in a file. `folder` holds the files that gates may ask for.
pub fn assess_file(assessed: &mut Assessed, cell: &Cell, gates: &Gates, path: &Path, folder: Option<&Path>) {
    let task = cell.evaluation.as_ref().map(|evaluation| &evaluation.task);
    let is_planned_task = |found: &Measurement| found.evaluation.as_ref().map(|evaluated| &evaluated.task) == task;
    let problem = match reading::read(path, gates::need_source(gates)) {
        Content::Records(mut records, None) => match records.iter().rposition(is_planned_task) {
            Some(last) => return assess_measurement(assessed, cell, gates, records.swap_remove(last), folder),
            None => {
                let tasks: Vec<_> =
                    records.iter().filter_map(|found| Some(clip(&found.evaluation.as_ref()?.task, 60))).collect();
                let holds = if tasks.is_empty() {
                    "no evaluation".into()
                } else {
                    format!("the evaluation {}", list(tasks, 5))
                };
                format!(
                    "the result holds {holds}; expected {}",
                    task.map_or("a benchmark".into(), |task| format!("the task {task}"))
                )
            }
        },
        Content::Records(_, Some(error)) => format!("unreadable last record: {}", without_content(&error)),
        Content::Unreadable(error) => format!("unreadable result: {}", without_content(&error)),
        Content::Unknown(why) => why,
        Content::Derived => "the file is a summary or report, not a result".into(),
    };
    assessed.outcome.set_status(Status::Failed, problem);
}

/// A parse error less the text that it quotes, since reasons are published.
pub fn without_content(error: &str) -> String {
    match (error.split_once("found `"), error.rsplit_once("`; expected")) {
        (Some((before, _)), Some((_, after))) => format!("{before}expected{after}"),
        _ => error.to_string(),
    }
}

fn assess_measurement(
    assessed: &mut Assessed,
    cell: &Cell,
    gates: &Gates,
    mut found: Measurement,
    folder: Option<&Path>,
) {
    let contradiction = contradiction(cell, &found);
    let source = std::mem::take(&mut found.source);
    found.requested = found.requested.or(cell.prompts);
    if !found.is_aggregate || found.gpus.is_none() {
        (found.gpus, found.decode_gpus) = (cell.gpus.or(found.gpus), cell.decode_gpus.or(found.decode_gpus));
    }
    let scored_by = cell.evaluation.as_ref().map_or((None, None), |e| (e.metric.as_deref(), e.filter.as_deref()));
    take_in(assessed, found, scored_by);
    let outcome = &mut assessed.outcome;
    if let Some(contradiction) = contradiction {
        outcome.metrics = Default::default();
        return outcome.set_status(Status::Failed, contradiction);
    }
    if outcome.status == Status::Failed {
        return;
    }
    assessed.details.shown = gates::shown(gates, &outcome.metrics, &source);
    let missed = gates::missed(gates, cell, &outcome.metrics, &source, folder);
    if !missed.is_empty() {
        let reasons: Vec<String> = outcome.reason.take().into_iter().chain(missed).collect();
        outcome.set_status(Status::Failed, reasons.join("; "));
    }
    if let (Some(isl), Some(ratio), Some(measured)) = (cell.isl, cell.ratio, outcome.metrics.get(metric::INPUT_LENGTH))
    {
        // The allowance covers chat templates, which add a few dozen tokens.
        let expected = f64::from(isl) * (1.0 + ratio) / 2.0;
        if *measured < expected * 0.75 || *measured > expected * 1.25 + 64.0 {
            assessed.details.notes.push(format!(
                "the measured mean input length is {} tokens against {} planned",
                figure(*measured),
                figure(expected)
            ));
        }
    }
}

/// How the result shows that something other than the planned cell was run.
fn contradiction(cell: &Cell, found: &Measurement) -> Option<String> {
    let differs = |what: &str, found: Option<String>, planned: Option<String>| {
        let (found, planned) = found.zip(planned).filter(|(found, planned)| found != planned)?;
        Some(format!("the result has {what} {found}, but the plan has {planned}"))
    };
    let number = |number: Option<u32>| number.map(|number| number.to_string());
    let rate = |rate: Option<crate::series::Real>| rate.map_or("unlimited".into(), |rate| rate.to_string());
    let pair = |(isl, osl)| format!("{isl}/{osl}");
    // Clients that want the middle of the range are given that, and record it.
    let middle = |length: u32| (f64::from(length) * (1.0 + cell.ratio.unwrap_or(1.0)) / 2.0).round() as u32;
    let lengths = found.lengths.filter(|found| Some(*found) != cell.isl.map(middle).zip(cell.osl.map(middle)));
    let is_overridden = text::split_words(&cell.client_args)
        .is_ok_and(|words| words.iter().any(|word| word.starts_with("--num-prompts")));
    let is_cut_short =
        !found.is_timed && !is_overridden && found.completed == found.requested && found.requested < cell.prompts;
    let last_part = |path: &str| path.trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_lowercase();
    // A bare name may be a served alias, and a folder may be called anything; only another hub id is telling.
    let is_hub_id = |path: &&String| path.split('/').count() == 2 && !path.starts_with(['/', '.', '~']);
    let other_model = found
        .model
        .as_ref()
        .filter(is_hub_id)
        .filter(|model| is_hub_id(&&cell.model_path) && last_part(model) != last_part(&cell.model_path));
    let fewshot = found.evaluation.as_ref().and_then(|evaluated| evaluated.fewshot);
    let contradictions = [
        differs("concurrency", number(found.concurrency), number(cell.concurrency)),
        differs("lengths", lengths.map(pair), cell.isl.zip(cell.osl).map(pair)),
        differs("request rate", found.rate.map(rate), Some(rate(cell.rate))),
        differs(
            "the dataset",
            found.dataset.as_ref().map(|name| clip(name, 60)),
            cell.workload.lengths().map(|_| "random prompts".into()),
        ),
        differs("a prompt count of", number(found.requested).filter(|_| is_cut_short), number(cell.prompts)),
        differs("the model", other_model.map(|model| clip(model, 100)), Some(cell.model_path.clone())),
        differs(
            "a few-shot count of",
            number(fewshot),
            number(cell.evaluation.as_ref().and_then(|planned| planned.fewshot)),
        ),
    ];
    contradictions.into_iter().flatten().next()
}

/// Fills an outcome from a measurement, and sets its status as far as the result alone decides it.
pub fn take_in(assessed: &mut Assessed, mut found: Measurement, (score_metric, filter): (Option<&str>, Option<&str>)) {
    let outcome = &mut assessed.outcome;
    let problem = match found.evaluation.take() {
        Some(evaluated) => take_score(outcome, &evaluated, score_metric, filter).map(|reason| (Status::Failed, reason)),
        None if found.points.is_empty() => found.problem(found.requested),
        None => {
            let points = found.points.iter().filter(|point| !point.is_unmeasured());
            outcome.metrics.extend(points.clone().map(|point| (point.name.as_str().into(), point.value)));
            outcome
                .units
                .extend(points.map(|point| (point.name.as_str().into(), Unit::infer(&point.name, &point.unit))));
            let nothing = outcome.metrics.is_empty().then(|| (Status::Failed, "nothing was measured".into()));
            nothing.or(found.lost_points().map(|reason| (Status::Partial, reason)))
        }
    };
    (outcome.status, outcome.reason) =
        problem.map_or((Status::Passed, None), |(status, reason)| (status, Some(reason)));
    if outcome.status != Status::Failed {
        outcome.metrics.absorb(found.metrics);
        metric::add_per_gpu(&mut outcome.metrics, found.gpus, found.decode_gpus);
    }
    if outcome.passed() && found.requested.is_none() && found.errors.is_none() && found.completed.is_some() {
        assessed
            .details
            .notes
            .push("completeness is unknown: the file does not say how many requests were sent".into());
    }
    (outcome.completed, outcome.requested) = (found.completed, found.requested);
    outcome.conditions.gpus = found.gpus;
    outcome.setup.hardware = found.hardware.map(|name| clip(&name, 200));
    outcome.setup.image = outcome.setup.image.take().or(found.image.map(|name| clip(&name, 300)));
    assessed.details.forbids_publishing = found.forbids_publishing;
}

/// Returns why there is no score, if there is none.
fn take_score(
    outcome: &mut Outcome,
    evaluated: &Evaluated,
    score_metric: Option<&str>,
    filter: Option<&str>,
) -> Option<String> {
    let wanted = [score_metric, filter].into_iter().flatten().collect::<Vec<_>>().join(",");
    let Some(score) = evaluated.score(score_metric, filter) else {
        let present = list(evaluated.scores.iter().map(|score| clip(&score.key, 60)), 5);
        return Some(format!("the score {wanted} of {} is missing; the result has: {present}", evaluated.task));
    };
    let Some(value) = score.value else {
        return Some(format!("the score {} of {} is null", score.key, evaluated.task));
    };
    outcome.conditions.fewshot = evaluated.fewshot;
    outcome.conditions.questions = evaluated.questions;
    outcome.conditions.filter = Some(clip(&score.key, 100));
    if value > 1.0 {
        // A perplexity or a BLEU score is no share of questions, so it keeps its own name.
        let name = clip(score.key.split(',').next().unwrap_or_default(), 60);
        outcome.units.insert(name.as_str().into(), Unit::infer(&name, ""));
        outcome.metrics.insert(name.into(), value);
        return None;
    }
    let binomial = evaluated.questions.map(|questions| (value * (1.0 - value) / f64::from(questions)).sqrt());
    outcome.metrics.insert(metric::ACCURACY.into(), value);
    outcome.metrics.extend(score.stderr.or(binomial).map(|error| (metric::ACCURACY_STDERR.into(), error)));
    None
}
