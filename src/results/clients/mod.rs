//! One reader for each family of clients. Files are recognised by content, never by name.

mod aiperf;
mod custom;
mod genai_bench;
mod guidellm;
mod inference_perf;
mod inferencex;
mod llama_bench;
mod llama_benchy;
mod llmperf;
mod lm_eval;
mod marks;
mod one_batch;
mod serving;
mod trtllm_bench;
mod vllm_offline;

use super::measurement::Measurement;

use crate::util::text::json::Json;

struct Format {
    recognises: fn(&Json) -> bool,
    read: fn(&Json) -> Vec<Measurement>,
}

/// The first that recognises a value reads it, so the most general comes last.
const FORMATS: &[Format] = &[
    Format { recognises: custom::recognises, read: custom::read },
    Format { recognises: genai_bench::recognises, read: genai_bench::read },
    Format { recognises: llama_benchy::recognises, read: llama_benchy::read },
    Format { recognises: trtllm_bench::recognises, read: trtllm_bench::read },
    Format { recognises: guidellm::recognises, read: guidellm::read },
    Format { recognises: aiperf::recognises, read: aiperf::read },
    Format { recognises: lm_eval::recognises, read: lm_eval::read },
    Format { recognises: inferencex::recognises, read: inferencex::read },
    Format { recognises: inference_perf::recognises, read: inference_perf::read },
    Format { recognises: llmperf::recognises, read: llmperf::read },
    Format { recognises: llama_bench::recognises, read: llama_bench::read },
    Format { recognises: one_batch::recognises, read: one_batch::read },
    Format { recognises: vllm_offline::recognises, read: vllm_offline::read },
    Format { recognises: serving::recognises, read: serving::read },
];

/// The measurements in one JSON value, or `None` if its form is unknown.
pub fn read(json: &Json) -> Option<Vec<Measurement>> {
    let Some(format) = FORMATS.iter().find(|format| (format.recognises)(json)) else {
        let of_items: Vec<Vec<Measurement>> = json.items().iter().map(read).collect::<Option<_>>()?;
        return if of_items.is_empty() { None } else { Some(of_items.concat()) };
    };
    let mut found = (format.read)(json);
    for measurement in &mut found {
        measurement.forbids_publishing = json.get("dashboard_publish_allowed").flag() == Some(false);
        measurement.derive();
    }
    Some(found)
}

/// Whether a key holds per-request detail, which can be tens of megabytes and which only a gate can need.
pub fn is_bulk(key: &str) -> bool {
    matches!(
        key,
        "itls"
            | "ttfts"
            | "latencies"
            | "queue_times"
            | "start_times"
            | "input_lens"
            | "output_lens"
            | "generated_texts"
            | "errors"
            | "e2els"
            | "tpots"
            | "cumulative_distribution_function"
            | "pdf"
            | "successful"
            | "errored"
            | "incomplete"
            | "total"
            | "request_samples"
            | "individual_request_metrics"
            | "throughput_over_time"
            | "requests_throughput_over_time"
            | "cached_tokens"
            | "cached_tokens_details"
    )
}
