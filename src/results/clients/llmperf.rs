//! LLMPerf's summary. Its inter-token latency includes the wait for the first token, so it is no TPOT and is left out.

use crate::results::measurement::Measurement;
use crate::results::traits::Role;
use crate::series::metric;
use crate::util::text::json::Json;

pub fn recognises(json: &Json) -> bool {
    json.has("num_concurrent_requests") && json.has("results_num_requests_started")
}

pub fn read(json: &Json) -> Vec<Measurement> {
    let result = |key: &str| json.get(&format!("results_{key}"));
    let mut found = Measurement {
        model: json.get("model").string(),
        lengths: json.get("mean_input_tokens").positive().zip(json.get("mean_output_tokens").positive()),
        concurrency: json.get("num_concurrent_requests").positive(),
        ..Default::default()
    };
    found.completed = found.count("num_completed_requests", result("num_completed_requests"));
    found.requested = found.count("num_requests_started", result("num_requests_started"));
    found.errors = found.count("number_errors", result("number_errors"));
    let is_read =
        |key: &str| key.starts_with("results_") || ["model", "name", "num_concurrent_requests"].contains(&key);
    for (key, value) in json.entries().iter().filter(|(key, _)| !is_read(key)) {
        let role = if value.number().is_some() { Role::Changes } else { Role::Identifies };
        found.traits.add_unknown(key, value, role);
    }
    found.set(metric::OUTPUT_THROUGHPUT, result("mean_output_throughput_token_per_s").number());
    found.set("request_throughput", result("num_completed_requests_per_min").number().map(|rate| rate / 60.0));
    found.set(metric::INPUT_LENGTH, result("number_input_tokens_mean").number());
    found.set(metric::OUTPUT_LENGTH, result("number_output_tokens_mean").number());
    for (key, quantity) in [("ttft_s", "ttft_ms"), ("end_to_end_latency_s", "e2el_ms")] {
        found.set_distribution(quantity, |statistic| {
            let theirs = match statistic {
                "mean" => "mean".into(),
                "std" => "stddev".into(),
                "median" => "quantiles_p50".into(),
                percentile => format!("quantiles_{percentile}"),
            };
            Some(result(&format!("{key}_{theirs}")).number()? * 1000.0)
        });
    }
    vec![found]
}
