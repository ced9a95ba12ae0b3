//! `vllm bench throughput` and `vllm bench latency`, which use no server. Older files name no model.

use crate::results::measurement::Measurement;
use crate::series::metric;
use crate::util::text::json::Json;

pub fn recognises(json: &Json) -> bool {
    (json.has("elapsed_time") && json.has("tokens_per_second")) || (json.has("avg_latency") && json.has("percentiles"))
}

pub fn read(json: &Json) -> Vec<Measurement> {
    let mut found = Measurement { model: json.get("model_id").string(), is_offline: true, ..Default::default() };
    found.completed = found.count("num_requests", json.get("num_requests"));
    found.requested = found.completed;
    found.marks.push(if json.has("avg_latency") { "latency" } else { "throughput" }.into());
    // It counts input and output together.
    found.set(metric::TOTAL_THROUGHPUT, json.get("tokens_per_second").number());
    found.set("request_throughput", json.get("requests_per_second").number());
    found.set("duration_s", json.get("elapsed_time").number());
    found.set_distribution("e2el_ms", |statistic| {
        let seconds = match statistic {
            "mean" => json.get("avg_latency"),
            "median" => json.at("percentiles.50"),
            percentile => json.get("percentiles").get(percentile.strip_prefix('p')?),
        };
        Some(seconds.number()? * 1000.0)
    });
    vec![found]
}
