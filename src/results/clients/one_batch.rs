//! SGLang's `bench_one_batch` and `bench_one_batch_server`. The batch's size is the cell's concurrency.

use crate::results::measurement::Measurement;
use crate::series::metric;
use crate::util::text::json::Json;

pub fn recognises(json: &Json) -> bool {
    ["run_name", "batch_size", "input_len", "output_len"].iter().all(|key| json.has(key))
}

pub fn read(json: &Json) -> Vec<Measurement> {
    let mut found = Measurement {
        lengths: json.get("input_len").positive().zip(json.get("output_len").positive()),
        concurrency: json.get("batch_size").positive(),
        marks: Vec::from_iter(json.get("run_name").string().filter(|name| name != "default")),
        is_offline: true,
        ..Default::default()
    };
    // Both write to result.jsonl, and one has no server in the way.
    found.marks.extend(json.has("prefill_latency").then(|| "offline".into()));
    for (keys, name, factor) in [
        (&["output_throughput", "median_decode_throughput"][..], metric::OUTPUT_THROUGHPUT, 1.0),
        (&["input_throughput", "prefill_throughput"], metric::INPUT_THROUGHPUT, 1.0),
        (&["overall_throughput"], metric::TOTAL_THROUGHPUT, 1.0),
        (&["latency", "total_latency"], metric::E2EL, 1000.0),
        (&["prefill_latency"], metric::TTFT, 1000.0),
        (&["last_ttft"], "p100_ttft_ms", 1000.0),
        (&["median_decode_latency"], "median_tpot_ms", 1000.0),
        (&["acc_length"], "accept_length", 1.0),
    ] {
        found.set(name, json.first(keys).number().map(|value| value * factor));
    }
    vec![found]
}
