//! Turns results into samples, each with its status.

use super::cause::Cause;
use super::found_sample::{Details, FoundSample};
use super::measurement::{Evaluated, Measurement};
use super::reading::{self, Content};
use super::record::{Overload, Power, Queued, Record};
use super::requests::{self, Requests};
use super::{counters, gates, named_paths, plan_check, tokens};
use crate::series::{FaultKind, Machine, Reason, Sample, Status, Unit, Workload, metric};
use crate::spec::{CellSpec, Evaluation, OwnMetric, Setup};
use crate::util::text::format::{clip, count, figure, list};
use crate::util::text::json::Json;
use crate::util::{limits, secrets};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

/// In a shorter run, the first and the last requests weigh too much.
const SHORT_SECONDS: f64 = 10.0;

/// What is known of a sample of a planned cell before anything is found for it.
pub fn missing(cell: &CellSpec, attempt: u32) -> FoundSample {
    let mut sample =
        Sample { attempt, setup: Setup::of(cell).published(), requested: cell.workload.prompts, ..Default::default() };
    sample.set_status(Status::Missing, FaultKind::NoResult);
    sample.conditions.gpus = cell.settings.gpus;
    if let (Workload::Dataset { .. }, Some(random)) = (&cell.series.workload, cell.workload.random) {
        sample.conditions.lengths = Some(format!("{}/{} at ratio {}", random.isl, random.osl, random.ratio));
    }
    if cell.series.load.is_searched {
        sample.conditions.latency_target = Some(cell.gates().latency_target.to_string());
    }
    let details = Details {
        model_path: Some(secrets::hide_literals(&cell.settings.path)),
        latency_target: cell.gates().latency_target.clone(),
        ..Default::default()
    };
    FoundSample { sample, details, run: None }
}

pub fn failed(mut taken: FoundSample, reason: impl Into<Reason>) -> FoundSample {
    taken.sample.set_status(Status::Failed, reason);
    taken
}

/// The samples that `run` left in `folder`. `cell` is the record's.
pub fn of_record(record: &Record, cell: &CellSpec, folder: &Path) -> Vec<FoundSample> {
    let mut blank = missing(cell, record.run.attempt);
    blank.run = Some(record.run.id.clone());
    blank.details.image_id.clone_from(&record.image_id);
    blank.details.observed.clone_from(&record.observed);
    blank.sample.purpose = record.purpose();
    blank.sample.setup.parts = record.setup.clone().map(Arc::new);
    blank.sample.setup.packages.clone_from(&record.observed.packages);
    blank.sample.machine =
        Machine { runner: record.runner.clone(), gpu: record.gpu_name.clone(), driver: record.driver.clone() };

    let stays_inside = |name: &&String| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    let answer = record.observed.search.as_ref().and_then(|searched| searched.answer);
    let mut all = match (record.failure_reason(), record.result.as_ref().filter(stays_inside), answer) {
        (Some(failure), ..) => vec![failed(blank, failure)],
        (None, None, _) => vec![failed(blank, FaultKind::ClientWroteNothing)],
        (None, Some(name), None) => of_file(&blank, cell, &folder.join(name), Some(folder)),
        (None, Some(name), Some(load)) => {
            // Gates look only in the folder of the answer's own sample.
            let own_folder: PathBuf = Path::new(name).components().take(2).collect();
            of_file(&blank, &cell.at_load(load), &folder.join(name), Some(&folder.join(own_folder)))
        }
    };
    if let (Some(first), Some(client)) = (all.first_mut(), record.client_seconds) {
        first.sample.seconds = Some(client + record.server_start_seconds.unwrap_or(0.0));
        first.sample.start_seconds = record.server_start_seconds;
    }
    for taken in &mut all {
        if !taken.sample.passed() {
            taken.details.log_tail.clone_from(&record.log_tail);
        }
        if let Some(searched) = &record.observed.search {
            taken.details.notes.extend(searched.notes(cell));
        }
        if let Some(Queued { job, seconds, nodes }) = &record.queued {
            let job = clip(job, 20);
            let nodes = clip(nodes, 100);
            taken.details.notes.push(format!("Slurm's job {job} waited {seconds:.0} s in the queue, for {nodes}"));
        }
        if let Some(Overload { load, cores }) = record.observed.overload {
            let cores = count(cores, "core");
            taken.details.notes.push(format!(
                "the client's machine had a load of {load:.0} on {cores}, so the client may have set the pace"
            ));
        }
        if let Some(power) = record.power.as_ref().filter(|_| !taken.sample.metrics.is_empty()) {
            add_power(taken, power);
        }
    }
    all
}

fn add_power(taken: &mut FoundSample, power: &Power) {
    let throttled = f64::from(power.throttled) / f64::from(power.readings.max(1));
    let figures = [
        (metric::POWER, power.mean_watts),
        (metric::PEAK_POWER, power.peak_watts),
        (metric::THROTTLED, Some(throttled)),
    ];
    for (name, value) in figures {
        if let Some(value) = value {
            taken.sample.metrics.insert(name.into(), value);
        }
    }
    if let Some((watts, speed)) = power.mean_watts.zip(taken.sample.metrics.get(metric::OUTPUT_THROUGHPUT).copied()) {
        taken.sample.metrics.insert(metric::ENERGY.into(), watts / speed);
    }
    if power.throttled > 0 {
        let causes = list(power.throttled_by.iter().map(|cause| clip(cause, 40)), 4);
        let readings = count(power.readings as usize, "reading");
        taken.details.notes.push(format!("a GPU was throttled by {causes}, in {} of {readings}", power.throttled));
    }
}

/// A sample for each record in a file, on top of what `blank` knows. `folder` holds the files that gates may ask for.
pub fn of_file(blank: &FoundSample, cell: &CellSpec, path: &Path, folder: Option<&Path>) -> Vec<FoundSample> {
    let problem = match reading::read(path, cell.gates()) {
        Content::Records(records, None) => match of_planned_task(cell, records) {
            Ok(records) => {
                return less_retried(
                    records.into_iter().map(|found| of_measurement(blank, cell, found, folder)).collect(),
                );
            }
            Err(problem) => return vec![failed(blank.clone(), FaultKind::OtherCell.told(problem))],
        },
        Content::Records(_, Some(error)) => format!("unreadable last record: {}", without_content(&error)),
        Content::Unreadable(error) => format!("unreadable result: {}", without_content(&error)),
        Content::Unknown(why) => why,
        Content::Derived => "the file is a summary or report, not a result".into(),
    };
    vec![failed(blank.clone(), FaultKind::Unreadable.told(problem))]
}

fn of_planned_task(cell: &CellSpec, mut records: Vec<Measurement>) -> Result<Vec<Measurement>, String> {
    let task = cell.workload.evaluation.as_ref().map(|evaluation| &evaluation.task);
    let tasks: Vec<_> = records.iter().filter_map(|found| Some(clip(&found.evaluation.as_ref()?.task, 60))).collect();
    records.retain(|found| found.evaluation.as_ref().map(|evaluated| &evaluated.task) == task);
    if !records.is_empty() {
        return Ok(records);
    }
    let holds = if tasks.is_empty() { "no evaluation".into() } else { format!("the evaluation {}", list(tasks, 5)) };
    let expected = task.map_or("a benchmark".into(), |task| format!("the task {task}"));
    Err(format!("the result holds {holds}; expected {expected}"))
}

/// Clients append to their file. A record with no figures of the cell, and a pass after it, is a try that was repeated.
fn less_retried(mut all: Vec<FoundSample>) -> Vec<FoundSample> {
    if !all.last().is_some_and(|last| last.sample.passed()) {
        return all;
    }
    let reasons: Vec<Reason> =
        all.extract_if(.., |taken| !taken.sample.has_figures()).filter_map(|taken| taken.sample.reason).collect();
    if let (Some(last), Some(reason)) = (all.last_mut(), reasons.first()) {
        last.details
            .notes
            .push(format!("passed over {} in its file: {reason}", count(reasons.len(), "earlier record")));
    }
    all
}

/// A parse error less the text that it quotes, since a reason is shown in a pull request's comment.
pub fn without_content(error: &str) -> String {
    match (error.split_once("found `"), error.rsplit_once("`; expected")) {
        (Some((before, _)), Some((_, after))) => format!("{before}expected{after}"),
        _ => error.to_string(),
    }
}

fn of_measurement(blank: &FoundSample, cell: &CellSpec, mut found: Measurement, folder: Option<&Path>) -> FoundSample {
    let mut taken = blank.clone();
    // A client that was told the server's name for the model repeats it.
    if found.model.is_some() && found.model == blank.details.observed.served_model {
        found.model = None;
    }
    let source = found.source.take().unwrap_or_default();
    named_paths::set_usual_metrics(&mut found, cell.gates(), &source);
    let is_of_unknown_form = found.is_of_unknown_form;
    let contradiction = plan_check::contradiction(cell, &found);
    taken.details.notes = plan_check::notes(cell, &found);
    let shortfall = plan_check::too_few_questions(cell, &found);
    found.requested = found.requested.or(plan_check::planned_prompts(cell).filter(|_| !is_of_unknown_form));
    if !found.is_aggregate || found.gpus.is_none() {
        found.gpus = cell.settings.gpus.or(found.gpus);
        found.prefill_gpus = cell.settings.prefill_gpus.or(found.prefill_gpus);
        found.decode_gpus = cell.settings.decode_gpus.or(found.decode_gpus);
    }
    take_in(&mut taken, found, Some(cell));
    if let Some(contradiction) = contradiction {
        taken.sample.metrics = Default::default();
        return failed(taken, contradiction);
    }
    if taken.sample.status == Status::Failed {
        return taken;
    }
    if let Some(shortfall) = shortfall {
        taken.sample.set_status(Status::Partial, shortfall);
    }
    add_named_metrics(&mut taken, cell, &source);
    if is_of_unknown_form && taken.sample.metrics.is_empty() {
        return failed(taken, FaultKind::NothingMeasured);
    }
    counters::add(&mut taken, cell);
    if let Some(load) = cell.series.load.concurrency.filter(|_| cell.workload.search.is_some()) {
        taken.sample.metrics.insert(metric::MAX_CONCURRENCY.into(), load.into());
    }
    taken.details.shown = gates::shown(cell, &taken.sample.metrics, &source);
    let missed = gates::missed(cell, &taken.sample.metrics, &source, folder);
    let Some(missed) = missed.into_iter().reduce(Reason::and) else { return taken };
    match taken.sample.reason.take() {
        Some(earlier) => failed(taken, earlier.and(missed)),
        None => failed(taken, missed),
    }
}

/// The suite's own `metrics`.
fn add_named_metrics(taken: &mut FoundSample, cell: &CellSpec, source: &Json) {
    for (name, OwnMetric { path, log, unit, better }) in &cell.gates().metrics {
        let path = path.as_ref().unwrap_or(name);
        let (value, lack) = match log {
            Some(_) => (
                taken.details.observed.log_metrics.get(name).copied(),
                "no line of the server's log matched while the client ran".into(),
            ),
            None => (source.at(path).number(), format!("the result has no number at {path}")),
        };
        match value.filter(|value| metric::is_plausible(*value)) {
            Some(_) if metric::is_standard(name) => {}
            Some(value) => {
                taken.sample.metrics.insert(name.into(), value);
                taken.sample.units.insert(name.into(), Unit { unit: unit.clone(), better: *better });
            }
            None => taken.details.notes.push(format!("the metric {name} is missing: {lack}")),
        }
    }
}

/// `price` is that of one GPU for an hour.
pub fn add_cost(sample: &mut Sample, price: f64) {
    if let Some(speed) = sample.metrics.get(metric::OUTPUT_PER_GPU).filter(|speed| **speed > 0.0 && price > 0.0) {
        sample.metrics.insert(metric::COST.into(), price * 1e6 / (speed * 3600.0));
    }
}

/// Fills a sample from a measurement, and sets its status as far as the result alone decides it.
pub fn take_in(taken: &mut FoundSample, found: Measurement, planned: Option<&CellSpec>) {
    let sample = &mut taken.sample;
    sample.status = Status::Passed;
    sample.reason = None;
    if let Some(evaluated) = &found.evaluation {
        take_score(sample, evaluated, planned.and_then(|cell| cell.workload.evaluation.as_ref()));
        if planned.and_then(CellSpec::accuracy_gate).is_none() {
            fail_a_score_of_zero(sample);
        }
        if let (Some(stated), Some(largest)) =
            (sample.metrics.get(metric::ACCURACY_STDERR), sample.largest_score_error())
            && *stated > 2.0 * largest
        {
            taken.details.notes.push(format!(
                "its standard error of {} is impossible on so many questions, so {} is used",
                figure(*stated),
                figure(largest)
            ));
        }
        if let (Some(questions), Some(all)) = (evaluated.questions, evaluated.all_questions)
            && questions < all
        {
            taken.details.notes.push(format!("scored on {questions} of the task's {all} questions"));
        }
    } else if !found.points.is_empty() {
        take_points(sample, &found);
    } else {
        match requests::check(&found, planned.and_then(|cell| cell.gates().failed_requests).unwrap_or(0.0)) {
            Requests::Complete => {}
            Requests::Tolerated(note) => taken.details.notes.push(note),
            Requests::Problem(status, mut reason) => {
                let stated = found.first_error.as_deref().map(Cause::of_message);
                if let Some(cause) = stated.as_ref().or(taken.details.observed.request_error.as_ref()) {
                    reason = cause.explain(reason);
                }
                sample.set_status(status, reason);
            }
        }
        if let Some(reason) = tokens::check(&found, planned).filter(|_| sample.passed()) {
            sample.set_status(Status::Failed, reason);
        }
        if let Some(seconds) = found.get(metric::DURATION).filter(|seconds| *seconds < SHORT_SECONDS && sample.passed())
        {
            let note = format!("it lasted {} s, which is too short to mean much; send more prompts", figure(seconds));
            taken.details.notes.push(note);
        }
    }
    if sample.status != Status::Failed {
        sample.metrics.absorb(found.metrics);
        metric::add_per_gpu(&mut sample.metrics, found.gpus, found.prefill_gpus, found.decode_gpus);
    }
    if sample.passed() && found.requested.is_none() && found.errors.is_none() && found.completed.is_some() {
        taken.details.notes.push("completeness is unknown: the file does not say how many requests were sent".into());
    }
    sample.setup.stated = found.stated;
    sample.completed = found.completed;
    sample.requested = found.requested;
    sample.conditions.gpus = found.gpus;
    sample.machine.gpu = sample.machine.gpu.take().or(found.hardware.map(|name| clip(&name, 200)));
    sample.setup.image = sample.setup.image.take().or(found.image.map(|name| clip(&name, 300)));
    taken.details.forbids_publishing = found.forbids_publishing;
}

/// A server that answers with nothing, or with noise, scores 0. A suite that expects so says `gates.accuracy: 0`.
pub fn fail_a_score_of_zero(sample: &mut Sample) {
    if sample.metrics.get(metric::ACCURACY) == Some(&0.0) {
        sample.set_status(Status::Failed, FaultKind::ZeroScore);
    }
}

fn take_points(sample: &mut Sample, found: &Measurement) {
    if found.points.len() > limits::METRICS {
        let detail = format!("it has more than the limit of {} metrics", limits::METRICS);
        return sample.set_status(Status::Failed, FaultKind::Unreadable.told(detail));
    }
    let points = found.points.iter().filter(|point| !point.is_unmeasured());
    sample.metrics.extend(points.clone().map(|point| (point.name.as_str().into(), point.value)));
    for point in points {
        sample.units.insert(point.name.as_str().into(), Unit::infer(&point.name, &point.unit, None));
    }
    if sample.metrics.is_empty() {
        sample.set_status(Status::Failed, FaultKind::NothingMeasured);
    } else if let Some(reason) = found.lost_points() {
        sample.set_status(Status::Partial, FaultKind::Unreadable.told(reason));
    }
}

fn take_score(sample: &mut Sample, evaluated: &Evaluated, planned: Option<&Evaluation>) {
    let score_metric = planned.and_then(|planned| planned.metric.as_deref());
    let filter = planned.and_then(|planned| planned.filter.as_deref());
    let Some(score) = evaluated.score(score_metric, filter) else {
        let wanted = [score_metric, filter].into_iter().flatten().collect::<Vec<_>>().join(",");
        let present = list(evaluated.scores.iter().map(|score| clip(&score.key, 60)), 5);
        let reason = format!("the score {wanted} of {} is missing; the result has: {present}", evaluated.task);
        return sample.set_status(Status::Failed, FaultKind::NoScore.told(reason));
    };
    let Some(value) = score.value else {
        let detail = format!("the score {} of {} is null", score.key, evaluated.task);
        return sample.set_status(Status::Failed, FaultKind::NoScore.told(detail));
    };
    sample.conditions.fewshot = evaluated.fewshot;
    sample.conditions.questions = evaluated.questions;
    sample.conditions.filter = Some(clip(&score.key, 100));
    sample.set_score(value, score.better);
    let binomial = evaluated.questions.map(|questions| (value * (1.0 - value) / f64::from(questions)).sqrt());
    if sample.metrics.contains_key(metric::ACCURACY)
        && let Some(error) = score.stderr.or(binomial)
    {
        sample.metrics.insert(metric::ACCURACY_STDERR.into(), error);
    }
}
