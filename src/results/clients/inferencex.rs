//! InferenceX's aggregated results: latencies in seconds, and throughput per GPU only.

use super::serving;
use crate::results::measurement::Measurement;
use crate::series::metric;
use crate::util::text::json::Json;

pub fn recognises(json: &Json) -> bool {
    ["tput_per_gpu", "conc", "hw"].iter().all(|key| json.has(key))
}

pub fn read(json: &Json) -> Vec<Measurement> {
    vec![measurement(json)]
}

/// What tells the rows of one model and framework apart.
fn marks(json: &Json) -> Vec<String> {
    let mut marks: Vec<String> =
        ["hw", "precision", "spec_decoding"].iter().filter_map(|key| json.get(key).string()).collect();
    marks.retain(|mark| mark != "none");
    for phase in ["", "prefill_", "decode_"] {
        let get = |key: &str| json.get(&format!("{phase}{key}"));
        let short = phase.get(..1).unwrap_or_default();
        marks.extend(get("tp").positive().map(|size| format!("{short}tp{size}")));
        for (key, name) in [("num_workers", "x"), ("ep", "ep"), ("pp", "pp"), ("dcp_size", "dcp"), ("pcp_size", "pcp")]
        {
            marks.extend(get(key).positive().filter(|size| *size > 1).map(|size| format!("{short}{name}{size}")));
        }
        marks.extend((get("dp_attention").flag() == Some(true)).then(|| format!("{short}dpa")));
    }
    let gpus = json.get("num_prefill_gpu").whole().zip(json.get("num_decode_gpu").whole());
    marks.extend(gpus.map(|(prefill, decode)| format!("{prefill}p{decode}d")));
    marks
}

fn measurement(json: &Json) -> Measurement {
    let mut found = Measurement {
        model: json.get("model").string(),
        backend: json.get("framework").string(),
        lengths: json.get("isl").positive().zip(json.get("osl").positive()),
        concurrency: json.get("conc").positive(),
        hardware: json.get("hw").string(),
        image: json.get("image").string(),
        marks: marks(json),
        is_aggregate: true,
        ..Default::default()
    };
    serving::read_metrics(json, &mut found);
    found.set("mean_power_per_gpu_w", json.get("avg_power_w").number());
    let size = |keys| json.first(keys).positive();
    // Across nodes, total throughput was divided by all GPUs but output by the decode GPUs alone.
    let is_split = json.get("is_multinode").flag() == Some(true) || !json.has("tp");
    let output_divisor = if is_split {
        found.decode_gpus = size(&["num_decode_gpu"]);
        found.prefill_gpus = size(&["num_prefill_gpu"]).filter(|_| found.decode_gpus.is_some());
        let prefill = json.get("num_prefill_gpu").whole();
        found.gpus = prefill
            .and_then(|prefill| prefill.checked_add(json.get("num_decode_gpu").whole()?))
            .filter(|gpus| *gpus > 0);
        found.decode_gpus.or(found.gpus)
    } else {
        let stages = size(&["pp"]).unwrap_or(1).saturating_mul(size(&["pcp_size", "pcp"]).unwrap_or(1));
        found.gpus = size(&["tp"]).map(|tensor| tensor.saturating_mul(stages));
        found.gpus
    };
    let output_share =
        if is_split && output_divisor.is_none() { metric::OUTPUT_PER_DECODE_GPU } else { metric::OUTPUT_PER_GPU };
    for (key, whole, share, divisor) in [
        ("tput_per_gpu", metric::TOTAL_THROUGHPUT, metric::TOTAL_PER_GPU, found.gpus),
        ("output_tput_per_gpu", metric::OUTPUT_THROUGHPUT, output_share, output_divisor),
    ] {
        match divisor {
            Some(gpus) => found.set(whole, json.get(key).number().map(|each| each * f64::from(gpus))),
            None => found.set(share, json.get(key).number()),
        }
    }
    found
}
