//! vLLM's serving benchmark and its relatives: ATOM, InferenceX raw, vllm-omni and SGLang.

use crate::results::measurement::Measurement;
use crate::results::traits::{Role, Traits};
use crate::series::Real;
use crate::series::metric::{self, Name};
use crate::util::text::json::Json;
use compact_str::format_compact;

/// The keys that are read as something else, and the measurements whose names do not show it.
const NO_TRAITS: &[&str] = &[
    "model_id",
    "model",
    "benchmark_model_name",
    "dashboard_backend",
    "benchmark_backend",
    "dashboard_publish_allowed",
    "dataset_name",
    "random_input_len",
    "random_output_len",
    "input_len",
    "output_len",
    "random_range_ratio",
    "max_concurrency",
    "request_rate",
    "num_prompts",
    "gpu_count",
    "num_gpus",
    "gpu_name",
    "docker_image",
    "date",
    "completed",
    "failed",
    "concurrency",
    "max_concurrent_requests",
    "max_output_tokens_per_s",
    "rtfx",
    "accept_length",
    "acceptance_rate",
    "tensor_parallel_size",
    "data_parallel_size",
    "pipeline_parallel_size",
    "tp",
    "dp",
    "pp",
];
/// Clients write these when nobody has set them, and some releases leave them out.
const DEFAULTS: [(&str, &str); 3] = [("burstiness", "1"), ("best_of", "1"), ("use_beam_search", "false")];

pub fn recognises(json: &Json) -> bool {
    let has_figures =
        || ["duration", "output_throughput", "audio_throughput", "mean_audio_rtf"].iter().any(|key| json.has(key));
    json.has("total_output_tokens_retokenized")
        || json.has("output_throughput")
        || (json.has("completed") && has_figures())
        || ["mean_ttft_ms", "median_ttft_ms", "mean_tpot_ms", "mean_e2el_ms"]
            .iter()
            .any(|key| json.get(key).number().is_some())
}

pub fn read(json: &Json) -> Vec<Measurement> {
    vec![measurement(json)]
}

fn measurement(json: &Json) -> Measurement {
    let mut found = Measurement::default();
    read_metrics(json, &mut found);
    // SGLang writes the random lengths for every dataset, so they count only for a random one.
    let dataset = json.get("dataset_name").string().filter(|name| !name.starts_with("random"));
    let length = |keys| json.first(keys).positive().filter(|_| dataset.is_none());
    let size = |keys| json.first(keys).positive();
    let tensor = size(&["tensor_parallel_size", "server_info.tp_size", "tp"]);
    let gpus = tensor.map(|tensor| {
        let data = size(&["data_parallel_size", "server_info.dp_size", "dp"]).unwrap_or(1);
        let pipeline = size(&["pipeline_parallel_size", "server_info.pp_size", "pp"]).unwrap_or(1);
        let dp_attention = json.first(&["enable_dp_attention", "server_info.enable_dp_attention"]).flag();
        metric::gpu_count(tensor, data, pipeline, dp_attention.unwrap_or(false))
    });
    let backend = json.first(&["dashboard_backend", "benchmark_backend"]).text();
    Measurement {
        model: json
            .first(&["model_id", "server_info.model_path", "server_info.server_args.model_path", "model"])
            .string(),
        name: json.get("benchmark_model_name").string(),
        backend: backend.map(|backend| crate::series::points::current_backend(backend).into()),
        lengths: length(&["random_input_len", "input_len"]).zip(length(&["random_output_len", "output_len"])),
        ratio: json.get("random_range_ratio").number().map(Real),
        concurrency: json.get("max_concurrency").positive(),
        rate: json.has("request_rate").then(|| json.get("request_rate").number().map(Real)),
        completed: found.count("completed", json.get("completed")),
        requested: found.count("num_prompts", json.get("num_prompts")).filter(|sent| *sent > 0),
        errors: found.count("failed", json.get("failed")),
        retokenized: json.get("total_output_tokens_retokenized").number(),
        generates_nothing: !json.has("output_throughput") && !json.has("total_output_tokens"),
        gpus: size(&["gpu_count", "num_gpus"]).or(gpus),
        hardware: json.get("gpu_name").string(),
        image: json.first(&["docker_image", "oot_image_tag", "sglang_image_tag"]).string(),
        traits: traits(json),
        date: json.get("date").string(),
        dataset,
        ..found
    }
}

/// vLLM's `--metadata` and its sweeps add keys of the user's own.
fn traits(json: &Json) -> Traits {
    let mut traits = Traits::default();
    for (key, value) in json.entries() {
        let is_measured = || key.starts_with("spec_decode_") || metric_of(key).is_some();
        let is_default = || DEFAULTS.iter().any(|(name, default)| key == name && value.describe() == *default);
        if metric::split_statistic(key).is_some() || is_measured() || NO_TRAITS.contains(&key.as_str()) || is_default()
        {
            continue;
        }
        match key.as_str() {
            "tokenizer_id" | "endpoint_type" if [json.get("model_id"), json.get("backend")].contains(&value) => {}
            // vLLM has changed its default from one of these to the other.
            "backend" if matches!(value.text(), Some("vllm" | "openai")) => {
                traits.set(key, Role::Changes, value.text())
            }
            // These hold every default of the server, which each release changes.
            "server_info" | "enable_dp_attention" => traits.add_unknown(key, value, Role::Changes),
            _ => traits.add_unknown(key, value, Role::Identifies),
        }
    }
    for key in ["tensor_parallel_size", "data_parallel_size", "pipeline_parallel_size", "tp", "dp", "pp"] {
        let size = json.get(key);
        traits.set(key, Role::Changes, size.number().map(|_| size.describe()));
    }
    traits
}

/// Copies the known figures, and nothing else: a file can also hold keys, paths and generated text.
pub fn read_metrics(json: &Json, found: &mut Measurement) {
    let figure = |(key, value): &(Name, Json)| {
        let (name, scale) = metric_of(key)?;
        Some((name, scale(value.number()?)))
    };
    found.set_all(json.entries().iter().filter_map(figure));
}

type Scale = fn(f64) -> f64;

/// The metric that a key holds, and what brings it to that metric's unit.
fn metric_of(key: &Name) -> Option<(Name, Scale)> {
    let name = match (key.as_str(), metric::split_statistic(key)) {
        (_, Some((_, quantity))) if metric::is_distribution(quantity) => key.clone(),
        (_, Some((statistic, "e2e_latency_ms"))) => format_compact!("{statistic}_e2el_ms"),
        (_, Some((_, "ttft" | "tpot" | "itl" | "e2el"))) => {
            return Some((format_compact!("{key}_ms"), |seconds| seconds * 1000.0));
        }
        ("spec_decode_acceptance_rate", _) => return Some(("acceptance_rate".into(), |percent| percent / 100.0)),
        ("spec_decode_acceptance_length", _) => "accept_length".into(),
        ("total_token_throughput", _) => metric::TOTAL_THROUGHPUT.into(),
        ("request_goodput:", _) => metric::GOODPUT.into(),
        ("duration", _) => "duration_s".into(),
        _ if metric::is_reported_by_clients(key) => key.clone(),
        _ => return None,
    };
    Some((name, std::convert::identity))
}
