//! GuideLLM: one file holds many benchmarks.

use super::marks::setting;
use crate::results::measurement::Measurement;
use crate::results::traits::Role;
use crate::series::{Real, metric};
use crate::util::text::json::Json;
use crate::util::text::scanner;

/// What it writes as `max_concurrency` when none was asked for.
const DEFAULT_CAP: u32 = 10_240;

/// Where a file names its model, best first. With no `--model`, only the tokenizer may tell.
const MODEL_PATHS: [&str; 6] = [
    "args.model",
    "args.backend_kwargs.model",
    "config.spec.backend.model",
    "benchmarks.0.request_loader.processor",
    "args.processor",
    "config.spec.tokenizer.model",
];

pub fn recognises(json: &Json) -> bool {
    json.get("benchmarks").items().iter().any(|benchmark| benchmark.has("metrics"))
}

pub fn read(json: &Json) -> Vec<Measurement> {
    json.get("benchmarks")
        .items()
        .iter()
        .enumerate()
        .map(|(place, benchmark)| read_benchmark(benchmark, place, json))
        .collect()
}

/// Lengths are inside a string, as `prompt_tokens=256,output_tokens=128` or as JSON.
fn lengths(data: &Json) -> Option<(u32, u32)> {
    let text = data.text().unwrap_or_default().trim_matches(['[', ']', '\'']);
    let parsed = scanner::parse(text).unwrap_or_default();
    let length = |key| {
        setting(text, key).and_then(|n| n.parse().ok()).or(parsed.get(key).positive()).or(data.get(key).positive())
    };
    length("prompt_tokens").zip(length("output_tokens"))
}

/// The end of a timed run cuts off what is in flight: one request for each stream, or a few percent at a steady rate.
fn unfinished(totals: &Json, strategy: &Json) -> Option<u32> {
    let count = |key| totals.get(key).whole().unwrap_or(0);
    let cut_off = count("incomplete");
    let share = f64::from(cut_off) / (f64::from(cut_off) + f64::from(count("successful")));
    // This strategy floods the server on purpose.
    let usual_share = if strategy.get("type_").text() == Some("throughput") { 0.5 } else { 0.15 };
    (cut_off > strategy.get("streams").positive().unwrap_or(1) && share > usual_share).then_some(cut_off)
}

/// With no `--model`, it asks the server for one, and records that only in its requests.
fn requested_model(benchmark: &Json) -> Option<String> {
    let arguments = benchmark.at("requests.successful.0.request_args");
    let parsed = arguments.text().and_then(|text| scanner::parse(text).ok());
    parsed.as_ref().unwrap_or(arguments).first(&["body.model", "model"]).string()
}

fn read_benchmark(benchmark: &Json, place: usize, file: &Json) -> Measurement {
    let totals = benchmark.first(&["request_totals", "metrics.request_totals", "scheduler_metrics.requests_made"]);
    let strategy = benchmark.first(&["args.strategy", "config.strategy", "scheduler.strategy"]);
    let completed = totals.get("successful").whole();
    let errors = totals.get("errored").whole();
    let data = [
        benchmark.first(&["request_loader.data", "config.requests.data.0", "config.requests.data"]),
        file.first(&["args.data.0", "config.spec.data.0", "config.data.0"]),
    ];
    let is_synchronous = strategy.get("type_").text() == Some("synchronous");
    let mut found = Measurement {
        model: benchmark
            .first(&["worker.backend_model", "config.backend.model"])
            .string()
            .or_else(|| requested_model(benchmark))
            .or_else(|| MODEL_PATHS.iter().find_map(|path| file.at(path).string())),
        lengths: data.into_iter().find_map(lengths),
        concurrency: if is_synchronous {
            Some(1)
        } else {
            strategy.first(&["streams", "max_concurrency"]).positive().filter(|cap| *cap != DEFAULT_CAP)
        },
        rate: strategy.get("rate").number().filter(|rate| *rate > 0.0).map(|rate| Some(Real(rate))),
        // Requests still in flight when a timed run ends are normal, so they are not counted as asked for.
        requested: completed.map(|completed| completed.saturating_add(errors.unwrap_or(0))),
        is_timed: true,
        unfinished: unfinished(totals, strategy),
        completed,
        errors,
        ..Default::default()
    };
    if found.lengths.is_none() {
        found.traits.set(
            "data",
            Role::Identifies,
            data.iter().find_map(|data| data.text().or(data.get("path").text())),
        );
    }
    found.traits.add_unknown("backend", benchmark.first(&["config.backend", "worker"]), Role::Changes);
    for key in ["successful", "errored", "incomplete"] {
        found.count(key, totals.get(key));
    }
    let profile = benchmark.first(&["args.profile", "config.profile"]).first(&["type_", "kind"]);
    // A sweep measures its rates anew each time, so only its steps' numbers are the same from run to run.
    if profile.text().or(file.at("args.profile").text()) == Some("sweep") && found.rate.take().is_some() {
        // Its cap on a step is no load that anyone asked for.
        found.concurrency = None;
        let step = benchmark.first(&["args.strategy_index", "config.run_index"]).whole();
        found.marks.push(format!("step{}", step.map_or(place, |step| step as usize) + 1));
    }
    let figure =
        |key: &str, statistic: &str| benchmark.get("metrics").get(key).get("successful").at(statistic).number();
    found.set("duration_s", benchmark.get("duration").number());
    for (key, name) in [
        ("output_tokens_per_second", metric::OUTPUT_THROUGHPUT),
        // Good for following one series, but it has been seen to disagree with other tools' totals.
        ("tokens_per_second", metric::TOTAL_THROUGHPUT),
        ("request_goodput", metric::GOODPUT),
        ("requests_per_second", "request_throughput"),
        ("prompt_token_count", metric::INPUT_LENGTH),
        ("output_token_count", metric::OUTPUT_LENGTH),
    ] {
        found.set(name, figure(key, "mean"));
    }
    // Its `time_per_output_token_ms` includes the first token, so TPOT is its inter-token latency.
    for (key, quantity, to_ms) in [
        ("time_to_first_token_ms", "ttft_ms", 1.0),
        ("inter_token_latency_ms", "tpot_ms", 1.0),
        ("request_latency", "e2el_ms", 1000.0),
    ] {
        found.set_distribution(quantity, |statistic| {
            let value = match statistic {
                "mean" | "median" => figure(key, statistic),
                "std" => figure(key, "std_dev"),
                percentile => figure(key, &format!("percentiles.{percentile}")),
            };
            Some(value? * to_ms)
        });
    }
    found
}
