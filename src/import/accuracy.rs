//! ATOM's accuracy catalogs: GSM8K through lm-eval, with a threshold for each model.

use super::atom_scripts::Pipeline;
use super::draft::{Draft, Model, Settings, each, required, slug};
use crate::series::metric;
use crate::spec::arguments;
use crate::util::text;
use crate::util::text::format::clip;
use crate::util::text::json::Json;
use anyhow::Result;
use serde_json::{Value, json};

const KNOWN: &[&str] = &[
    "model_name",
    "model_path",
    "extraArgs",
    "test_level",
    "priority",
    "accuracy_threshold",
    "accuracy_test_threshold",
    "client_command",
    "mtp_accept_threshold",
    "lm_eval_num_fewshot",
    "lm_eval_num_concurrent",
    "lm_eval_use_chat_completions",
    "lm_eval_extra_model_args",
];

/// What ATOM's scripts fill in a `client_command`.
const VARIABLES: [(&str, &str); 4] = [
    ("MODEL_PATH", "{model}"),
    ("OUTPUT_PATH", "{output_dir}"),
    ("LM_EVAL_NUM_FEWSHOT", "{fewshot}"),
    ("VLLM_PORT", "{port}"),
];
/// The line for the whole run. Those for an interval start with `[MTP Stats Interval]`.
const ACCEPTANCE_LINE: &str = r"\[MTP Stats *\].*Acceptance rate: ([0-9.]+)%";

/// The command that ATOM's scripts run for an entry that has none of its own.
fn client(entry: &Json) -> Value {
    let is_chat = entry.get("lm_eval_use_chat_completions").flag().unwrap_or(false);
    let extra = entry.get("lm_eval_extra_model_args").text().map(|extra| format!(",{extra}"));
    let (adapter, endpoint, flag) = if is_chat {
        ("local-chat-completions", "chat/completions", " --apply_chat_template")
    } else {
        ("local-completions", "completions", "")
    };
    let settings = format!(
        "model={{model}},base_url={{url}}/v1/{endpoint},num_concurrent={{concurrency}},max_retries={{retries}},\
         tokenized_requests=False,trust_remote_code=True"
    );
    let settings = text::join_words([settings + &extra.unwrap_or_default()]);
    let command = format!(
        "lm_eval --model {adapter}{flag} --model_args {settings} --tasks {{task}} --num_fewshot {{fewshot}} \
         --output_path {{output_dir}}"
    );
    json!({"preset": "lm-eval", "command": command})
}

/// The catalog's own lm-eval command, with benchgrid's placeholders for its variables. The workload gets its figures.
fn own_command(typed: &str, workload: &mut Value) -> Result<Value, String> {
    let mut words = arguments::split(typed)?;
    for word in &mut words {
        for (variable, placeholder) in VARIABLES {
            *word =
                word.replace(&format!("${{{variable}}}"), placeholder).replace(&format!("${variable}"), placeholder);
        }
        for address in ["localhost:8000", "127.0.0.1:8000", "localhost:{port}", "127.0.0.1:{port}"] {
            *word = word.replace(&format!("http://{address}"), "{url}");
        }
    }
    arguments::check_command(&words)?;
    if !words.first().is_some_and(|program| ["lm_eval", "lm-eval"].contains(&program.as_str())) {
        return Err("it does not run lm_eval".into());
    }
    if ["{url}", "{output_dir}"].iter().any(|needed| words.iter().all(|word| !word.contains(needed))) {
        return Err("it does not name both the server's usual address and ${OUTPUT_PATH}".into());
    }
    let parts: Vec<&str> = words.iter().flat_map(|word| word.split([',', '='])).collect();
    let after = |name: &str| parts.windows(2).find(|pair| pair[0] == name).map(|pair| pair[1]);
    for (name, key) in [("--num_fewshot", "fewshot"), ("num_concurrent", "concurrency")] {
        match after(name).map(str::parse::<u32>) {
            Some(Ok(number)) => workload[key] = number.into(),
            // The task's own count applies, which the plan cannot know.
            None if key == "fewshot" => _ = workload.as_object_mut().and_then(|keys| keys.shift_remove(key)),
            _ => {}
        }
    }
    workload["task"] = after("--tasks").unwrap_or("gsm8k").into();
    Ok(json!({"preset": "lm-eval", "command": text::join_words(&words)}))
}

/// ATOM's own engine logs its acceptance in percent. The plugins' engines count theirs.
fn add_acceptance_gate(pipeline: Pipeline, least: f64, settings: &mut Settings, gates: &mut Value) {
    if pipeline == Pipeline::Native {
        settings.set("metrics", json!({"mtp_acceptance": {"log": ACCEPTANCE_LINE, "unit": "%"}}));
        gates["min"] = json!({"mtp_acceptance": (least * 1e6).round() / 1e4});
        return;
    }
    gates["min"] = json!({metric::DRAFT_ACCEPTANCE: least});
    if pipeline == Pipeline::Sglang && settings.options.iter().all(|option| option[0] != "--enable-metrics") {
        settings.add_words(["--enable-metrics".into()]);
    }
}

fn read_entry(draft: &mut Draft, entry: &Json, pipeline: Pipeline) -> Result<()> {
    draft.note_unknown_keys(entry, KNOWN);
    let name = required(entry, &["model_name"])?;
    let mut problems = Vec::new();
    let mut settings = Settings::default();
    settings.set("path", required(entry, &["model_path"])?);
    settings.read_common(entry)?;
    pipeline.add_server(draft, &mut settings);
    settings.add_args(entry.first(&["extraArgs", "extra_args"]).text().unwrap_or_default())?;
    let tags = ["test_level", "priority"].iter().filter_map(|key| entry.get(key).text());
    settings.set("tags", tags.map(slug).collect::<Value>());

    let mut gates = json!({});
    match entry.first(&["accuracy_test_threshold", "accuracy_threshold"]).number() {
        Some(threshold) => gates["accuracy"] = threshold.into(),
        None => problems.push("it has no threshold, so its score has no gate".to_string()),
    }
    if let Some(least) = entry.get("mtp_accept_threshold").number() {
        add_acceptance_gate(pipeline, least, &mut settings, &mut gates);
    }
    settings.set("gates", gates);

    let mut workload = json!({
        "task": "gsm8k", "fewshot": entry.get("lm_eval_num_fewshot").whole().unwrap_or(3), "metric": "exact_match",
        "filter": "flexible-extract", "concurrency": entry.get("lm_eval_num_concurrent").positive().unwrap_or(65),
    });
    settings.set("client", client(entry));
    if let Some(typed) = entry.get("client_command").text().filter(|typed| !typed.trim().is_empty()) {
        match own_command(typed, &mut workload) {
            Ok(client) => settings.set("client", client),
            Err(why) => problems.push(format!("its client_command was not carried over, since {why}: {typed}")),
        }
    }
    settings.set("workloads", json!([workload]));

    let mut model = Model::single(slug(&name).to_lowercase(), name, None, settings);
    for problem in problems {
        draft.warnings.push(format!("`{}`: {}", model.id, clip(&problem, 300)));
        model.comments.push(format!("Check: {problem}"));
    }
    draft.models.push(model);
    Ok(())
}

pub fn read(draft: &mut Draft, file: &str, entries: &[Json]) -> Result<()> {
    let pipeline = Pipeline::of(file, entries);
    each(entries, |entry| read_entry(draft, entry, pipeline))
}
