//! ATOM's accuracy catalogs: GSM8K through lm-eval, with a threshold for each model.

use super::draft::{Draft, Model, Settings, each, required, slug};
use super::plugin;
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

fn client(entry: &Json) -> Value {
    let is_chat = entry.get("lm_eval_use_chat_completions").flag().unwrap_or(false);
    let extra = entry.get("lm_eval_extra_model_args").text().map(|extra| format!(",{extra}"));
    if !is_chat && extra.is_none() {
        return "lm-eval".into();
    }
    let (adapter, endpoint, flag) = if is_chat {
        ("local-chat-completions", "chat/completions", " --apply_chat_template")
    } else {
        ("local-completions", "completions", "")
    };
    let settings = format!(
        "model={{model}},base_url={{url}}/v1/{endpoint},num_concurrent={{concurrency}},max_retries={{retries}},tokenized_requests=False"
    );
    let settings = crate::util::text::join_words([settings + &extra.unwrap_or_default()]);
    let command = format!(
        "lm_eval --model {adapter}{flag} --model_args {settings} --tasks {{task}} --num_fewshot {{fewshot}} \
         --output_path {{output_dir}}"
    );
    json!({"preset": "lm-eval", "command": command})
}

pub fn read(draft: &mut Draft, file: &str, entries: &[Json]) -> Result<()> {
    let (backend, server) = plugin::engine(file, entries).unwrap_or(("ATOM", "atom"));
    draft.backends.insert(backend);
    each(entries, |entry| {
        draft.note_unknown_keys(entry, KNOWN);
        let name = required(entry, &["model_name"])?;
        let threshold = entry.first(&["accuracy_test_threshold", "accuracy_threshold"]).number();
        let mut settings = Settings::default();
        settings.set("path", required(entry, &["model_path"])?);
        settings.set("server", server);
        settings.set("client", client(entry));
        settings.read_common(entry)?;
        settings.add_args(entry.first(&["extraArgs", "extra_args"]).text().unwrap_or_default())?;
        settings.set(
            "tags",
            ["test_level", "priority"].iter().filter_map(|key| entry.get(key).text()).map(slug).collect::<Value>(),
        );
        settings.set("gates", threshold.map(|threshold| json!({"accuracy": threshold})));
        let fewshot = entry.get("lm_eval_num_fewshot").whole();
        let concurrency = entry.get("lm_eval_num_concurrent").positive();
        let workload = json!({
            "task": "gsm8k", "fewshot": fewshot.unwrap_or(3), "metric": "exact_match", "filter": "flexible-extract",
            "concurrency": concurrency.unwrap_or(65),
        });
        settings.set("workloads", json!([workload]));

        let mut model = Model::single(slug(&name).to_lowercase(), name, None, settings);
        let lost = [
            threshold.is_none().then(|| "it has no threshold, so its score has no gate".to_string()),
            entry
                .get("client_command")
                .text()
                .map(|command| format!("its client_command is shell text, and was not carried over: {command}")),
            entry.get("mtp_accept_threshold").number().map(|least| {
                format!("its mtp_accept_threshold of {least} was not carried over: lm-eval does not report that rate")
            }),
        ];
        for problem in lost.into_iter().flatten() {
            draft.warnings.push(format!("`{}`: {}", model.id, crate::util::text::format::clip(&problem, 140)));
            model.comments.push(format!("Check: {problem}"));
        }
        draft.models.push(model);
        Ok(())
    })
}
