//! llama.cpp's llama-bench, as JSON or JSON lines. A test reads a prompt, generates, or does both.

use crate::results::measurement::Measurement;
use crate::results::traits::Role;
use crate::series::metric;
use crate::util::text::json::Json;

/// What a run can sweep: the key, a short name, and the values that are not worth naming.
const SETTINGS: [(&str, &str, &[&str]); 20] = [
    ("n_depth", "d", &["0"]),
    ("n_threads", "t", &[]),
    ("n_batch", "b", &["2048"]),
    ("n_ubatch", "ub", &["512"]),
    ("n_gpu_layers", "ngl", &["99", "999", "-1"]),
    ("n_cpu_moe", "ncmoe", &["0"]),
    ("type_k", "ctk", &["f16"]),
    ("type_v", "ctv", &["f16"]),
    ("flash_attn", "fa", &["0"]),
    ("split_mode", "sm", &["layer"]),
    ("main_gpu", "mg", &["0"]),
    ("devices", "dev", &["auto"]),
    ("tensor_split", "ts", &["0.00"]),
    ("tensor_buft_overrides", "ot", &["none"]),
    ("no_kv_offload", "nkvo", &["0"]),
    ("no_op_offload", "nopo", &["0"]),
    ("use_mmap", "mmap", &["1"]),
    ("embeddings", "embd", &["0"]),
    ("poll", "poll", &["50"]),
    ("cpu_mask", "cpus", &["0x0"]),
];

pub fn recognises(json: &Json) -> bool {
    ["avg_ts", "n_prompt", "n_gen"].iter().all(|key| json.has(key))
}

pub fn read(json: &Json) -> Vec<Measurement> {
    let lengths = json.get("n_prompt").whole().zip(json.get("n_gen").whole());
    let mut found = Measurement {
        model: json
            .first(&["model_filename", "model_type"])
            .text()
            .map(|file| file.trim_end_matches(".gguf").replace('\\', "/")),
        backend: json.get("backends").string(),
        hardware: json.get("gpu_info").string().or(json.get("cpu_info").string()),
        lengths,
        is_offline: true,
        ..Default::default()
    };
    found.date = json.get("test_time").string();
    for key in ["build_commit", "model_type", "cpu_info"] {
        found.traits.set(key, Role::Changes, json.get(key).text());
    }
    for (key, name, usual) in SETTINGS {
        let value = match json.get(key) {
            Json::Null => continue,
            Json::Bool(flag) => u8::from(*flag).to_string(),
            other => other.describe(),
        };
        if !usual.contains(&value.as_str()) {
            found.marks.push(format!("{name}{value}"));
        }
    }
    let name = match lengths {
        Some((_, 0)) => metric::INPUT_THROUGHPUT,
        Some((0, _)) => metric::OUTPUT_THROUGHPUT,
        _ => metric::TOTAL_THROUGHPUT,
    };
    found.set(name, json.get("avg_ts").number());
    vec![found]
}
