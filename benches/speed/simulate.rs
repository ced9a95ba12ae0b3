//! Simulated inputs, with the keys and sizes of real ones.

use anyhow::Result;
use chrono::{DateTime, Utc};
use fastrand::Rng;
use serde_json::{Value, json};
use std::fmt::Write;
use std::fs;
use std::path::Path;

const LENGTHS: [u32; 2] = [1024, 8192];
const CONCURRENCIES: [u32; 5] = [4, 8, 16, 32, 64];

#[derive(Clone, Copy)]
pub struct Cell {
    model: u32,
    isl: u32,
    concurrency: u32,
}

/// Ten cells for each model.
pub fn cells(models: u32) -> impl Iterator<Item = Cell> {
    let of_model = |model| {
        LENGTHS.into_iter().flat_map(move |isl| CONCURRENCIES.map(|concurrency| Cell { model, isl, concurrency }))
    };
    (0..models).flat_map(of_model)
}

pub fn suite(models: u32) -> String {
    let workloads =
        LENGTHS.map(|isl| format!("  - {{ isl: {isl}, osl: 1024, concurrency: {CONCURRENCIES:?} }}\n")).concat();
    let models: String =
        (0..models).map(|n| format!("  - {{ id: model-{n}, path: org/Model-{n}, family: moe, tp: 8 }}\n")).collect();
    format!(
        "version: 1\nbackend: Simulated\nserver: vllm\nclient: vllm\nimage: {{ latest: 'org/engine:latest' }}\n\
         schedule: {{ at: '23:00', timezone: Asia/Shanghai }}\n\
         families:\n  moe: {{ args: --kv-cache-dtype fp8 --trust-remote-code, env: {{ USE_FUSED_MOE: 1 }} }}\n\
         workloads:\n{workloads}models:\n{models}"
    )
}

pub fn night_time(night: u32) -> DateTime<Utc> {
    DateTime::UNIX_EPOCH + chrono::Duration::hours(i64::from(18_000 + night) * 24 + 15)
}

/// A figure with about 1% of noise.
fn near(level: f64, random: &mut Rng) -> f64 {
    level * (0.985 + 0.03 * random.f64())
}

impl Cell {
    /// Output throughput, total throughput, TTFT and TPOT.
    fn headline(self, random: &mut Rng) -> [f64; 4] {
        let output = near(f64::from(self.concurrency * (60 + self.model)), random);
        [output, output * 2.0, near(f64::from(self.isl) / 8.0, random), f64::from(self.concurrency) * 1000.0 / output]
    }

    /// What vLLM's client writes, with the fields that a workflow adds.
    fn result(self, random: &mut Rng) -> Value {
        let [output, total, ttft, tpot] = self.headline(random);
        let prompts = self.concurrency * 10;
        let mut result = json!({
            "date": "20260101-000000", "backend": "vllm", "model_id": format!("org/Model-{}", self.model),
            "tokenizer_id": format!("org/Model-{}", self.model), "best_of": 1, "num_prompts": prompts,
            "request_rate": "inf", "burstiness": 1.0, "max_concurrency": self.concurrency,
            "duration": near(150.0, random), "completed": prompts, "total_input_tokens": prompts * self.isl * 9 / 10,
            "total_output_tokens": prompts * 922, "request_throughput": output / 922.0, "request_goodput:": null,
            "output_throughput": output, "total_token_throughput": total, "random_input_len": self.isl,
            "random_output_len": 1024, "tensor_parallel_size": 8, "benchmark_backend": "Simulated",
            "benchmark_model_name": format!("Model {}", self.model),
        });
        for (quantity, mean) in [("ttft", ttft), ("tpot", tpot), ("itl", tpot), ("e2el", ttft + 922.0 * tpot)] {
            for (statistic, factor) in [("mean", 1.0), ("median", 0.9), ("std", 0.2), ("p99", 2.0)] {
                result[format!("{statistic}_{quantity}_ms")] = json!(mean * factor);
            }
        }
        result
    }

    fn write(self, folder: &Path, result: &Value) -> Result<()> {
        fs::create_dir_all(folder)?;
        let name = format!("model-{}-{}-1024-{}-0.8.json", self.model, self.isl, self.concurrency);
        Ok(fs::write(folder.join(name), result.to_string())?)
    }
}

pub fn small_results(folder: &Path, models: u32, random: &mut Rng) -> Result<()> {
    cells(models).try_for_each(|cell| cell.write(folder, &cell.result(random)))
}

/// The first cell's, at half its speed.
pub fn slow_result(folder: &Path, random: &mut Rng) -> Result<()> {
    cells(1).take(1).try_for_each(|cell| {
        let mut result = cell.result(random);
        result["output_throughput"] = json!(result["output_throughput"].as_f64().map(|speed| speed / 2.0));
        cell.write(folder, &result)
    })
}

/// Twenty results of 27 MB, as `--save-detailed` writes them.
pub fn detailed_results(folder: &Path, random: &mut Rng) -> Result<()> {
    const REQUESTS: usize = 1140;
    let words = ["the", "model", "said,", "\"yes\"", "[1]", "and\n", "tokens", "of", "naïve", "a"];
    let text = |_| (0..900).map(|_| words[random.usize(..words.len())]).collect::<Vec<_>>().join(" ");
    let texts: Vec<String> = (0..REQUESTS).map(text).collect();
    let itls: Vec<Vec<f64>> = (0..REQUESTS).map(|_| (0..922).map(|_| near(0.02, random)).collect()).collect();
    let mut result = json!({
        "input_lens": vec![922; REQUESTS], "output_lens": vec![922; REQUESTS], "ttfts": itls[0], "itls": itls,
        "generated_texts": texts, "errors": vec![""; REQUESTS],
    });
    cells(2).try_for_each(|cell| {
        cell.result(random).as_object().into_iter().flatten().for_each(|(key, value)| result[key] = value.clone());
        cell.write(folder, &result)
    })
}

/// Seventy-five cells a night.
pub fn history_csv(nights: u32, random: &mut Rng) -> Result<String> {
    let mut csv = "suite,run,date,commit,backend,model,gpus,isl,osl,concurrency,".to_string();
    csv += "output_throughput,total_throughput,mean_ttft_ms,mean_tpot_ms\n";
    for (night, cell) in (1..=nights).flat_map(|night| cells(8).take(75).map(move |cell| (night, cell))) {
        let Cell { model, isl, concurrency } = cell;
        let time = night_time(night).to_rfc3339();
        let figures = cell.headline(random).map(|value| format!("{value:.2}")).join(",");
        writeln!(
            csv,
            "nightly,{night},{time},{night:09x},Simulated,Model {model},8,{isl},1024,{concurrency},{figures}"
        )?;
    }
    Ok(csv)
}

/// A history of github-action-benchmark, with 75 points in an entry.
pub fn data_js(entries: u32, random: &mut Rng) -> Result<String> {
    let mut entry = |night: u32| {
        let extra =
            format!("Run: https://example.com/actions/runs/{night} | GPU: Simulated | Docker: org/engine:{night}");
        let mut points = Vec::new();
        for cell in cells(12).skip(night as usize % 8 * 15).take(15) {
            let [output, total, ttft, tpot] = cell.headline(random);
            let series = format!("Simulated::Model {} {}/1024 c={}", cell.model, cell.isl, cell.concurrency);
            let figures = [
                ("throughput (tok/s)", "tok/s", output),
                ("Total Tput (tok/s)", "tok/s", total),
                ("TTFT (ms)", "ms", ttft),
                ("TPOT (ms)", "ms", tpot),
                ("_gpu_count", "", 8.0),
            ];
            points.extend(figures.map(|(name, unit, value)| {
                json!({
                    "name": format!("{series} {name}"), "value": (value * 100.0).round() / 100.0, "unit": unit,
                    "extra": extra,
                })
            }));
        }
        let commit = json!({"id": format!("{night:040x}")});
        let date = night_time(night).timestamp_millis();
        json!({"commit": commit, "date": date, "tool": "customBiggerIsBetter", "benches": points})
    };
    let data = json!({"entries": {"Benchmark": (1..=entries).map(&mut entry).collect::<Value>()}});
    Ok(format!("window.BENCHMARK_DATA = {data:#}"))
}

/// A catalog in InferenceX's form, of 336 cells on 12 images.
pub fn master_catalog() -> String {
    let mut text = String::new();
    for model in 0..4 {
        for runner in ["x1", "x2"] {
            for framework in ["vllm", "sglang", "atom"] {
                text += &format!(
                    "m{model}-fp8-{runner}-{framework}:
  image: org/{framework}:{runner}-{}
  model: org/M{model}
  model-prefix: m{model}
  runner: {runner}
  precision: fp8
  framework: {framework}
  scenarios:
    fixed-seq-len:
    - {{ isl: 8192, osl: 1024, search-space: [{{ tp: 4, conc-start: 4, conc-end: 256 }}, {{ tp: 8, conc-start: 1, conc-end: 64 }}] }}
",
                    model % 2
                );
            }
        }
    }
    text
}
