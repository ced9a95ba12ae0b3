//! What `trtllm-bench` writes to `--report_json`. It runs the engine itself, with no server.

use crate::results::measurement::Measurement;
use crate::results::traits::Role;
use crate::series::metric;
use crate::util::text::json::Json;

pub fn recognises(json: &Json) -> bool {
    json.has("request_info") && json.get("performance").has("system_output_throughput_tok_s")
}

/// The nearest of 1, 2, 3, 4, 6, 8, 12, 16 and so on.
fn usual_load_near(mean: f64) -> Option<u32> {
    let loads = (0..20).flat_map(|power| [1u32 << power, 3 << power]);
    let distance = |load: &u32| (f64::from(*load) / mean).ln().abs();
    loads.filter(|_| mean > 0.0).min_by(|a, b| distance(a).total_cmp(&distance(b)))
}

pub fn read(json: &Json) -> Vec<Measurement> {
    let mut found = Measurement {
        model: json.at("engine.model").string(),
        hardware: json.at("machine.name").string(),
        gpus: json.at("world_info.world_size").positive(),
        is_offline: true,
        ..Default::default()
    };
    found.completed = found.count("num_requests", json.at("request_info.num_requests"));
    found.requested = found.count("dataset.num_requests", json.at("dataset.num_requests")).or(found.completed);
    // The report has no concurrency, only the mean number of open requests, which differs a little from run to run.
    let load = json.at("request_info.avg_num_concurrent_requests").number().and_then(usual_load_near);
    found.marks.extend(load.map(|load| format!("about-c{load}")));
    for (section, keys) in [
        ("engine", &["backend", "version", "dtype", "kv_cache_dtype", "quantization"][..]),
        ("world_info", &["tp_size", "pp_size", "ep_size", "max_batch_size", "max_num_tokens", "scheduling_policy"]),
        ("decoding_stats", &["mode"]),
    ] {
        for key in keys {
            let value = json.get(section).get(key);
            found.traits.set(key, Role::Changes, (!value.is_null()).then(|| value.describe()));
        }
    }
    for (path, name) in [
        ("performance.system_output_throughput_tok_s", metric::OUTPUT_THROUGHPUT),
        ("performance.system_total_throughput_tok_s", metric::TOTAL_THROUGHPUT),
        ("performance.request_throughput_req_s", "request_throughput"),
        ("request_info.avg_input_length", metric::INPUT_LENGTH),
        ("request_info.avg_output_length", metric::OUTPUT_LENGTH),
    ] {
        found.set(name, json.at(path).number());
    }
    found.set(metric::DURATION, json.at("performance.total_latency_ms").number().map(|ms| ms / 1000.0));
    for (mean, percentiles, quantity) in [
        ("performance.avg_request_latency_ms", "performance.request_latency_percentiles_ms", "e2el_ms"),
        ("streaming_metrics.avg_ttft_ms", "streaming_metrics.ttft_percentiles", "ttft_ms"),
        ("streaming_metrics.avg_tpot_ms", "streaming_metrics.tpot_percentiles", "tpot_ms"),
    ] {
        found.set_distribution(quantity, |statistic| match statistic {
            "mean" => json.at(mean).number(),
            "median" => json.at(percentiles).get("p50").number(),
            percentile => json.at(percentiles).get(percentile).number(),
        });
    }
    vec![found]
}
