//! inference-perf's lifecycle metrics, of one stage or of all. Latencies are in seconds, and no model is named.

use crate::results::measurement::Measurement;
use crate::series::{Real, metric};
use crate::util::text::json::Json;

pub fn recognises(json: &Json) -> bool {
    json.has("load_summary") && json.has("successes")
}

pub fn read(json: &Json) -> Vec<Measurement> {
    let load = json.get("load_summary");
    let successes = json.get("successes");
    let concurrency = load.get("concurrency").positive();
    // A stage with a concurrency has a made-up rate, high enough to keep it busy.
    let rate = load.get("requested_rate").number().filter(|rate| *rate > 0.0 && concurrency.is_none());
    let mut found = Measurement { concurrency, rate: rate.map(|rate| Some(Real(rate))), ..Default::default() };
    found.completed = found.count("successes.count", successes.get("count"));
    found.requested = found.count("load_summary.count", load.get("count")).filter(|sent| *sent > 0);
    found.errors = found.count("failures.count", json.at("failures.count"));
    found.set("duration_s", json.get("benchmark_time_seconds").number());
    for (paths, name) in [
        (&["throughput.output_tokens_per_sec"][..], metric::OUTPUT_THROUGHPUT),
        (&["throughput.total_tokens_per_sec"], metric::TOTAL_THROUGHPUT),
        (&["throughput.input_tokens_per_sec"], metric::INPUT_THROUGHPUT),
        (&["throughput.requests_per_sec"], "request_throughput"),
        (&["goodput_metrics.request_goodput"], metric::GOODPUT),
        (&["prompt_len.mean", "prompt_tokens.mean"], metric::INPUT_LENGTH),
        (&["output_len.mean"], metric::OUTPUT_LENGTH),
    ] {
        found.set(name, successes.first(paths).number());
    }
    for (key, quantity) in [
        ("time_to_first_token", "ttft_ms"),
        ("time_per_output_token", "tpot_ms"),
        ("inter_token_latency", "itl_ms"),
        ("request_latency", "e2el_ms"),
    ] {
        let latency = successes.get("latency").get(key);
        found.set_distribution(quantity, |statistic| {
            let older = if statistic == "median" { "p50" } else { statistic };
            Some(latency.first(&[statistic, older]).number()? * 1000.0)
        });
    }
    vec![found]
}
