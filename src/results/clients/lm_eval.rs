//! lm-evaluation-harness, before and after 0.4. Each task is a measurement.

use super::marks::setting;
use crate::results::measurement::{Evaluated, Measurement, Score};
use crate::results::traits::{Role, Traits};
use crate::series::{Better, public};
use crate::util::text::format::clip;
use crate::util::text::json::Json;
use std::collections::BTreeMap;

/// These keys of its `config` are read as conditions.
const CONDITIONS: [&str; 2] = ["num_fewshot", "limit"];

pub fn recognises(json: &Json) -> bool {
    let tasks = json.get("results").entries();
    let has_filtered_scores = || tasks.iter().any(|(_, task)| task.entries().iter().any(|(key, _)| key.contains(',')));
    !tasks.is_empty() && (json.has("versions") || has_filtered_scores())
}

pub fn read(json: &Json) -> Vec<Measurement> {
    let arguments = json.at("config.model_args");
    let argument = |key: &str| arguments.text().and_then(|text| setting(text, key)).or(arguments.get(key).text());
    // `config.model` is the adapter, such as `hf`, and not the model.
    let model = json.get("model_name").text().or(argument("pretrained")).or(argument("model"));
    let mut traits = Traits::default();
    for (key, value) in json.get("config").entries().iter().filter(|(key, _)| !CONDITIONS.contains(&key.as_str())) {
        traits.add_unknown(key, value, Role::Changes);
    }
    traits.add_unknown("chat_template_sha", json.get("chat_template_sha"), Role::Changes);
    let measure = |(task, results): &(compact_str::CompactString, Json)| Measurement {
        model: model.map(str::to_string),
        traits: traits.clone(),
        stated: stated(json, task),
        evaluation: Some(Evaluated {
            task: task.to_string(),
            fewshot: json.get("n-shot").get(task).whole().or(json.at("config.num_fewshot").whole()),
            questions: json
                .get("n-samples")
                .get(task)
                .get("effective")
                .positive()
                .or(json.at("config.limit").positive()),
            all_questions: json.get("n-samples").get(task).get("original").positive(),
            scores: scores(results, json.get("higher_is_better").get(task)),
        }),
        ..Default::default()
    };
    // A heading of a group of tasks has an alias and nothing else.
    let tasks = json.get("results").entries();
    tasks
        .iter()
        .filter(|(_, results)| tasks.len() == 1 || !scores(results, &Json::Null).is_empty())
        .map(measure)
        .collect()
}

/// What decides a score beside the model, and can change while the suite does not.
fn stated(json: &Json, task: &str) -> BTreeMap<String, String> {
    let mut stated = BTreeMap::new();
    for (name, value) in
        [("task's version", json.get("versions").get(task)), ("harness's version", json.get("lm_eval_version"))]
    {
        if !value.is_null() {
            stated.insert(name.into(), public::label(&clip(&value.describe(), 40)));
        }
    }
    let config = json.get("configs").get(task);
    for (name, value) in [
        ("chat template", json.first(&["chat_template_sha", "chat_template"])),
        ("system instruction", json.first(&["system_instruction_sha", "system_instruction"])),
        ("few-shot layout", json.get("fewshot_as_multiturn")),
        ("task's dataset", config.get("dataset_path")),
        ("task's generation settings", config.get("generation_kwargs")),
        ("generation settings", json.at("config.gen_kwargs")),
    ] {
        if !value.is_null() {
            stated.insert(name.into(), public::fingerprint(&value.to_serde().to_string()));
        }
    }
    stated
}

/// `higher_is_better` has an answer for each metric.
fn scores(results: &Json, higher_is_better: &Json) -> Vec<Score> {
    let score = |(key, value): &(compact_str::CompactString, Json)| {
        let (metric, filter) = key.split_at(key.find(',').unwrap_or(key.len()));
        let is_score = !metric.ends_with("_stderr")
            && !["alias", "name", "sample_len", "sample_count", "samples", ""].contains(&metric.trim());
        let usable =
            |json: &Json| json.number().filter(|value| *value >= 0.0 && crate::series::metric::is_plausible(*value));
        is_score.then(|| Score {
            key: key.to_string(),
            value: usable(value),
            better: higher_is_better
                .get(metric)
                .flag()
                .map(|is_higher| if is_higher { Better::Higher } else { Better::Lower }),
            stderr: usable(results.get(&format!("{metric}_stderr{filter}"))),
        })
    };
    results.entries().iter().filter_map(score).collect()
}
