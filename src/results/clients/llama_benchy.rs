//! llama-benchy's JSON report. It times the prompt and the generation apart, so their rates have no sum.

use crate::results::measurement::Measurement;
use crate::results::traits::Role;
use crate::series::metric;
use crate::util::text::json::Json;

pub fn recognises(json: &Json) -> bool {
    json.has("latency_mode") && json.get("benchmarks").items().iter().any(|test| test.has("prompt_size"))
}

pub fn read(json: &Json) -> Vec<Measurement> {
    json.get("benchmarks").items().iter().map(|test| read_test(json, test)).collect()
}

fn read_test(report: &Json, test: &Json) -> Measurement {
    let mut found = Measurement {
        model: report.get("model").string(),
        date: report.get("timestamp").string(),
        lengths: test.get("prompt_size").whole().zip(test.get("response_size").whole()),
        concurrency: test.get("concurrency").positive(),
        times_phases_apart: true,
        ..Default::default()
    };
    let loads_the_context = test.get("is_context_prefill_phase").flag() == Some(true);
    if let Some(depth) = test.get("context_size").positive() {
        found.marks.push(format!("d{depth}"));
        if loads_the_context {
            found.marks.push("context".into());
        } else if report.get("prefix_caching_enabled").flag() == Some(true) {
            found.marks.push("cached".into());
        }
    }
    found.traits.set("latency_mode", Role::Changes, report.get("latency_mode").text());

    // It drops a failed request without a word. Each batch that had an answer leaves one peak.
    let values = |key: &str| u32::try_from(test.get(key).get("values").items().len()).unwrap_or(u32::MAX);
    found.completed = Some(values("ttfr").max(values("e2e_ttft")));
    let sent = values("peak_throughput").saturating_mul(found.concurrency.unwrap_or(1));
    found.requested = Some(sent).filter(|sent| Some(*sent) > found.completed);

    let mean = |key: &str| test.get(key).get("mean").number();
    found.set(metric::OUTPUT_THROUGHPUT, mean("tg_throughput"));
    found.set(metric::INPUT_THROUGHPUT, mean("pp_throughput"));
    found.set(metric::TTFT, mean("e2e_ttft"));
    found.set("std_ttft_ms", test.at("e2e_ttft.std").number());
    found.set(metric::TPOT, mean("tg_req_throughput").map(|speed| 1000.0 / speed));
    // The speed of generation is taken between the first token and the last.
    found.generates_nothing = loads_the_context || test.get("response_size").whole() == Some(1);
    found
}
