//! Whether a result is of what was planned.

use super::measurement::Measurement;
use super::model_name;
use crate::series::public::is_hub_id;
use crate::series::{FaultKind, Real, Reason, Threshold, metric};
use crate::spec::{CellSpec, Random};
use crate::util::text::format::clip;
use std::ops::RangeInclusive;

/// Decoding random tokens and encoding them again changes their number by a few percent.
const LENGTH_TOLERANCE: f64 = 0.1;
/// What a chat template with a system prompt can add to the input.
const CHAT_TEMPLATE_TOKENS: f64 = 128.0;

fn differs<T: PartialEq + std::fmt::Display>(what: &str, found: Option<T>, planned: Option<T>) -> Option<Reason> {
    match (found, planned) {
        (Some(found), Some(planned)) if found != planned => {
            Some(FaultKind::OtherCell.told(format!("the result has {what} {found}, but the plan has {planned}")))
        }
        _ => None,
    }
}

/// How the result shows that something other than the planned cell was run.
pub fn contradiction(cell: &CellSpec, found: &Measurement) -> Option<Reason> {
    let shape = &cell.workload;
    let rate = |rate: Option<Real>| rate.map_or("unlimited".into(), |rate| rate.to_string());
    let fewshot = found.evaluation.as_ref().and_then(|evaluated| evaluated.fewshot);
    let no_search = "the plan has a search for the load, which only `benchgrid run` can make, and this is one result";
    let contradictions = [
        cell.series.load.is_searched.then(|| FaultKind::OtherCell.told(no_search)),
        differs("concurrency", found.concurrency, cell.series.load.concurrency),
        other_lengths(cell, found),
        differs("request rate", found.rate.map(rate), Some(rate(cell.series.load.rate))),
        differs(
            "the dataset",
            found.dataset.as_ref().map(|name| clip(name, 60)),
            cell.series.workload.lengths().map(|_| "random prompts".into()),
        ),
        fewer_prompts(cell, found),
        other_model(cell, found),
        other_output_length(cell, found),
        other_input_length(cell, found),
        differs("a few-shot count of", fewshot, shape.evaluation.as_ref().and_then(|planned| planned.fewshot)),
    ];
    contradictions.into_iter().flatten().next()
}

fn other_lengths(cell: &CellSpec, found: &Measurement) -> Option<Reason> {
    let planned = cell.workload.random?;
    let (isl, osl) = found.lengths?;
    // Clients that want the middle of the range are given that, and record it.
    if [isl, osl] == [planned.isl, planned.osl].map(|length| planned.mean(length).round() as u32) {
        return None;
    }
    differs("lengths", Some(format!("{isl}/{osl}")), Some(format!("{}/{}", planned.isl, planned.osl)))
}

/// The prompt count, unless the client's own arguments overrule it.
pub fn planned_prompts(cell: &CellSpec) -> Option<u32> {
    let flags = ["--num-prompts", "--request-count", "--num-requests"];
    let is_overruled = cell.settings.client_args.iter().any(|word| flags.iter().any(|flag| word.starts_with(flag)));
    cell.workload.prompts.filter(|_| !is_overruled)
}

fn fewer_prompts(cell: &CellSpec, found: &Measurement) -> Option<Reason> {
    let planned = planned_prompts(cell);
    if found.is_timed || found.completed != found.requested || found.requested >= planned {
        return None;
    }
    differs("a prompt count of", found.requested, planned)
}

/// The mean lengths that prompts drawn for a planned length can have.
fn fitting_means(cell: &CellSpec, found: &Measurement, planned: Random, length: u32) -> Option<RangeInclusive<f64>> {
    let tolerance = match cell.gates().token_lengths {
        Some(Threshold::Off) => return None,
        Some(Threshold::Share(share)) => share,
        None => LENGTH_TOLERANCE,
    };
    let requests = f64::from(found.completed.or(cell.workload.prompts).unwrap_or(1).max(1));
    // Three standard errors of the mean of a uniform draw.
    let chance = 3.0 * f64::from(length) * (1.0 - planned.ratio) / (12.0 * requests).sqrt();
    let shortest = planned.mean(length) * (1.0 - tolerance) - chance - 1.0;
    // A client that spreads lengths to both sides has the nominal one as its mean.
    let longest = f64::from(length) * (1.0 + tolerance) + chance + 1.0;
    Some(shortest..=longest)
}

fn other_output_length(cell: &CellSpec, found: &Measurement) -> Option<Reason> {
    let planned = cell.workload.random?;
    let measured = found.get(metric::OUTPUT_LENGTH)?;
    let fitting = fitting_means(cell, found, planned, planned.osl)?;
    // Speech ends with its text, however many tokens were allowed.
    if fitting.contains(&measured) || found.has_media() {
        return None;
    }
    let hint =
        if measured < *fitting.start() { "; the server stopped early, as it may without ignore_eos" } else { "" };
    let reason = FaultKind::OutputLength.with([measured, planned.mean(planned.osl)]);
    let detail = format!("{reason}{hint}");
    Some(reason.told(detail))
}

fn other_input_length(cell: &CellSpec, found: &Measurement) -> Option<Reason> {
    let planned = cell.workload.random?;
    let measured = found.get(metric::INPUT_LENGTH)?;
    let fitting = fitting_means(cell, found, planned, planned.isl)?;
    let adds_input = |word: &str| ["prefix", "-mm", "image", "audio", "video"].iter().any(|part| word.contains(part));
    let has_more_input = cell.client_words().any(|word| word.starts_with("--") && adds_input(word))
        || cell.workload.dataset_name.as_deref().is_some_and(adds_input);
    if measured >= *fitting.start() && (has_more_input || measured <= fitting.end() + CHAT_TEMPLATE_TOKENS) {
        return None;
    }
    Some(FaultKind::InputLength.with([measured, planned.mean(planned.isl)]))
}

/// The questions that the suite asks for, of a task that has `all`. lm-eval takes a limit below 1 as a share.
fn planned_questions(cell: &CellSpec, all: Option<u32>) -> Option<u32> {
    let words: Vec<&str> = cell.client_words().flat_map(|word| word.splitn(2, '=')).collect();
    if words.iter().any(|word| ["--samples", "-E"].contains(word)) {
        return None;
    }
    let flag = words.windows(2).rfind(|pair| ["--limit", "-L"].contains(&pair[0]));
    let limit = flag.and_then(|pair| pair[1].parse::<f64>().ok()).or(cell.workload.prompts.map(f64::from));
    match limit {
        None => all,
        Some(share) if share < 1.0 => Some((share * f64::from(all?)) as u32),
        Some(limit) => Some((limit as u32).min(all?)),
    }
}

pub fn too_few_questions(cell: &CellSpec, found: &Measurement) -> Option<Reason> {
    let evaluated = found.evaluation.as_ref()?;
    let scored = evaluated.questions?;
    let planned = planned_questions(cell, evaluated.all_questions)?;
    let reason = FaultKind::FewQuestions.with([scored, planned]);
    let detail = format!("{reason}; to ask for fewer, put --limit in client_args");
    (scored < planned).then(|| reason.told(detail))
}

/// A bare name may be a served alias, and a folder may be called anything; only another hub id is telling.
fn other_model(cell: &CellSpec, found: &Measurement) -> Option<Reason> {
    let model = found.model.as_ref()?;
    let planned = &cell.settings.path;
    if !is_hub_id(model) || !is_hub_id(planned) || model.eq_ignore_ascii_case(planned) {
        return None;
    }
    differs("the model", Some(clip(model, 100)), Some(planned.clone()))
}

/// What is odd about a result without failing it.
pub fn notes(cell: &CellSpec, found: &Measurement) -> Vec<String> {
    let mut notes = Vec::new();
    let planned = &cell.settings.path;
    if let Some(model) = found.model.as_deref().map(model_name::of)
        && !model.eq_ignore_ascii_case(model_name::of(planned))
    {
        notes.push(format!(
            "the result names the model {}, and the plan {}",
            clip(model, 100),
            model_name::of(planned)
        ));
    }
    if let (Some(sent), Some(planned)) = (found.requested, planned_prompts(cell))
        && sent > planned
        && !found.is_timed
    {
        notes.push(format!("{sent} requests were sent, against {planned} planned"));
    }
    notes
}
