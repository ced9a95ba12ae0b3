//! NVIDIA's aiperf, and genai-perf before it. Every metric states its unit.

use crate::results::measurement::Measurement;
use crate::results::traits::Role;
use crate::series::{Real, metric, unit};
use crate::util::text::json::Json;

pub fn recognises(json: &Json) -> bool {
    let has_metrics = figures_of(json).entries().iter().any(|(_, value)| value.has("unit") && value.has("avg"));
    json.has("aiperf_version") || (json.has("input_config") && has_metrics)
}

/// Its first releases keep the figures under `records`.
fn figures_of(json: &Json) -> &Json {
    if json.get("records").entries().is_empty() { json } else { json.get("records") }
}

pub fn read(json: &Json) -> Vec<Measurement> {
    vec![measurement(json)]
}

fn measurement(json: &Json) -> Measurement {
    let config = json.get("input_config");
    let figures = figures_of(json);
    let average = |key: &str| figures.get(key).get("avg");
    let listed_errors = json.get("error_summary").items().iter().map(|error| error.get("count").whole().unwrap_or(1));
    let errors = listed_errors.fold(0, u32::saturating_add).max(average("error_request_count").whole().unwrap_or(0));
    let is_timed = config.first(&["loadgen.benchmark_duration", "phases.0.duration"]).number().is_some();
    let phases = config.get("phases").items().iter();
    let phase = phases.rev().find(|phase| phase.get("name").text() != Some("warmup")).unwrap_or(&Json::Null);
    let load = |paths: &[&str], key: &str| {
        [config.first(paths), phase.get(key)].into_iter().find_map(Json::number).map(Json::Number).unwrap_or_default()
    };
    let input_length = config.first(&[
        "input.prompt.input_tokens.mean",
        "input.synthetic_tokens.mean",
        "datasets.0.prompts.isl.mean",
        "synthetic_input_tokens_mean",
    ]);
    let output_length = config.first(&[
        "input.prompt.output_tokens.mean",
        "input.output_tokens.mean",
        "datasets.0.prompts.osl.mean",
        "output_tokens_mean",
    ]);
    let dataset = config.first(&["input.public_dataset", "input.custom_dataset_type"]).string();
    let dataset_file = config.first(&["input.file", "input_file", "datasets.0.path"]).text();
    let measuring = config.at("perf_analyzer.measurement");
    let genai_perf_count = measuring
        .get("num")
        .positive()
        .filter(|_| measuring.get("mode").text().is_some_and(|mode| mode.eq_ignore_ascii_case("request_count")));
    let mut found = Measurement {
        model: config
            .first(&["endpoint.model_names.0", "model_names.0", "models.items.0.name", "model.0", "model"])
            .string(),
        lengths: input_length
            .positive()
            .zip(output_length.positive())
            .filter(|_| dataset.is_none() && dataset_file.is_none()),
        concurrency: load(&["loadgen.concurrency", "perf_analyzer.stimulus.concurrency", "concurrency"], "concurrency")
            .positive(),
        rate: load(&["loadgen.request_rate", "perf_analyzer.stimulus.request_rate", "request_rate"], "rate")
            .number()
            .map(|rate| Some(Real(rate))),
        completed: average("request_count").whole().or((errors > 0).then_some(0)),
        requested: load(&["loadgen.request_count", "request_count"], "requests")
            .positive()
            .or(genai_perf_count)
            .filter(|_| !is_timed),
        errors: Some(errors),
        first_error: json.at("error_summary.0.error_details.message").string(),
        was_cancelled: json.get("was_cancelled").flag().unwrap_or(false),
        generates_nothing: config
            .first(&["endpoint.type", "endpoint_type"])
            .text()
            .is_some_and(|kind| kind.contains("embedding") || kind.contains("rank")),
        is_timed,
        dataset,
        ..Default::default()
    };
    found.date = json.get("start_time").string();
    found.traits.set("dataset file", Role::Identifies, dataset_file);
    for section in ["endpoint", "input", "loadgen"] {
        found.traits.add_unknown(section, config.get(section), Role::Changes);
    }
    for key in ["request_count", "error_request_count"] {
        found.count(key, average(key));
    }
    for (key, name) in [
        ("output_token_throughput", metric::OUTPUT_THROUGHPUT),
        ("total_token_throughput", metric::TOTAL_THROUGHPUT),
        ("input_token_throughput", metric::INPUT_THROUGHPUT),
        ("goodput", metric::GOODPUT),
        ("request_goodput", metric::GOODPUT),
        ("request_throughput", "request_throughput"),
        ("total_isl", "total_input_tokens"),
        ("total_osl", "total_output_tokens"),
        ("input_sequence_length", metric::INPUT_LENGTH),
        ("output_sequence_length", metric::OUTPUT_LENGTH),
    ] {
        found.set(name, average(key).number());
    }
    let milliseconds = |key: &str, statistic: &str| {
        Some(figures.get(key).get(statistic).number()? * unit::milliseconds_in(figures.get(key).get("unit").text()?)?)
    };
    found.set("duration_s", milliseconds("benchmark_duration", "avg").map(|ms| ms / 1000.0));
    // Their inter-token latency leaves out the first token, which makes it vLLM's TPOT and not its ITL.
    for (key, quantity) in [
        ("ttft", "ttft_ms"),
        ("time_to_first_token", "ttft_ms"),
        ("inter_token_latency", "tpot_ms"),
        ("request_latency", "e2el_ms"),
    ] {
        found.set_distribution(quantity, |statistic| match statistic {
            "mean" => milliseconds(key, "avg"),
            "median" => milliseconds(key, "p50"),
            _ => milliseconds(key, statistic),
        });
    }
    found
}
