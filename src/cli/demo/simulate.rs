//! Made-up results with a little story: an image that is slower, a slowdown that is accepted, a gain, a bad night, a slow
//! runner, a dead server and a known bug.
//! Models take their parts by their position in the suite.

use crate::series::Purpose;
use crate::series::axes::HARDWARE;
use crate::spec::{CellSpec, Plan, Random};
use crate::util::files;
use serde_json::{Value, json};

const SLOWED_MODEL: usize = 0;
const IMPROVED_MODEL: usize = 2;
const SLOW_RUNNER_MODEL: usize = 3;
const CRASHED_MODEL: usize = 4;
pub const ACCEPTED_MODEL: usize = 5;
pub const ACCEPTED_DAYS_LEFT: u64 = 14;
const KNOWN_BUG_MODEL: usize = 6;
const KNOWN_BUG_DAYS_LEFT: u64 = 12;
/// The last line of that model in the suite, after which the demo puts its entry.
pub const KNOWN_BUG_PLACE: &str = "[qwen, qwen-397b]\n    tp: 8\n";

/// One simulated night, and which of its samples is being made.
#[derive(Clone, Copy)]
pub struct Night {
    /// Days until the last night.
    pub days_left: u64,
    pub purpose: Purpose,
    /// Tells the samples of a paired rerun apart.
    pub sample: u32,
}

/// A normal deviate that depends only on `seed`, so that the demo is the same each time.
fn noise(seed: &str) -> f64 {
    let mut random = fastrand::Rng::with_seed(u64::from_str_radix(&files::digest(seed.as_bytes()), 16).unwrap_or(0));
    (0..12).map(|_| random.f64()).sum::<f64>() - 6.0
}

/// Only the fleet, and the model whose runner gets slow, say where they ran.
pub fn runner(plan: &Plan, cell: &CellSpec, night: Night) -> Option<String> {
    let is_slowed = plan.suite == "sglang" && place_of(plan, cell) == SLOW_RUNNER_MODEL;
    fleet_runner(cell, night).or(is_slowed.then(|| "simulated-runner-4".into()))
}

fn place_of(plan: &Plan, cell: &CellSpec) -> usize {
    plan.names.iter().position(|named| named.model == cell.series.model).unwrap_or(0)
}

/// The fleet has two runners of each kind, which take turns. One is a little slow.
fn fleet_runner(cell: &CellSpec, night: Night) -> Option<String> {
    let number = if noise(&format!("{} {}", cell.id, night.days_left)) > 0.6 { 2 } else { 1 };
    Some(format!("simulated-{}-{number}", cell.axes.get(HARDWARE)?))
}

/// In the fleet, each kind of hardware and each backend has a strength of its own.
fn fleet_speed(cell: &CellSpec, night: Night) -> Option<f64> {
    let runner = fleet_runner(cell, night)?;
    let load = f64::from(cell.series.load.concurrency?);
    let of_hardware = if runner.contains("h200") { 1.15 } else { load.powf(0.06) };
    let of_backend = if cell.series.backend == "vllm" { 1.0 } else { 1.12 / load.powf(0.04) };
    let of_size = if cell.settings.tp == 1 { 2.5 } else { 1.0 };
    Some(of_hardware * of_backend * of_size * if runner.ends_with("mi355x-2") { 0.975 } else { 1.0 })
}

fn speed(model: usize, cell: &CellSpec, night: Night) -> f64 {
    if let Some(speed) = fleet_speed(cell, night) {
        return speed;
    }
    match (model, night.days_left) {
        (SLOW_RUNNER_MODEL, 0) => 0.88,
        (SLOWED_MODEL | ACCEPTED_MODEL, _) if night.purpose == Purpose::Control => 1.0,
        (SLOWED_MODEL, 0..=9) => 0.92,
        (ACCEPTED_MODEL, 0..=22) => 0.93,
        (IMPROVED_MODEL, 0..=18) => 1.09,
        (_, 11) if cell.series.load.concurrency == Some(8) && model == 1 && night.purpose == Purpose::Measure => 0.8,
        _ => 1.0,
    }
}

/// What the cell's client would have written.
pub fn result(plan: &Plan, cell: &CellSpec, night: Night) -> Value {
    let model = place_of(plan, cell);
    let wobble = |what: &str, size: f64| {
        1.0 + size * noise(&format!("{} {} {:?} {} {what}", cell.id, night.days_left, night.purpose, night.sample))
    };
    if let Some(evaluation) = &cell.workload.evaluation {
        let score = (cell.gates().accuracy.unwrap_or(0.9) + 0.022) * wobble("score", 0.004);
        let scores = json!({
            "exact_match,flexible-extract": score,
            "exact_match_stderr,flexible-extract": (score * (1.0 - score) / 1319.0).sqrt(),
        });
        return json!({
            "results": {&evaluation.task: scores}, "versions": {}, "n-shot": {&evaluation.task: evaluation.fewshot},
        });
    }
    let random = cell.workload.random.unwrap_or(Random { isl: 1, osl: 1, ratio: 1.0 });
    let isl = f64::from(random.isl);
    let osl = f64::from(random.osl);
    let [concurrency, prompts] =
        [cell.series.load.concurrency, cell.workload.prompts].map(|number| f64::from(number.unwrap_or(1)));
    let is_broken = match model {
        CRASHED_MODEL => night.days_left == 0,
        KNOWN_BUG_MODEL => night.days_left <= KNOWN_BUG_DAYS_LEFT,
        _ => false,
    };
    let is_dead = is_broken && cell.axes.is_empty() && concurrency == 64.0 && isl > 4096.0;
    let base = (9.0 + 1.4 * noise(&cell.series.model).clamp(-1.5, 1.5)) * (8.0 / f64::from(cell.settings.tp)).powf(0.3);
    let tpot = base * (1.0 + concurrency.powf(0.8) * (0.035 + isl / 300_000.0)) / speed(model, cell, night)
        * wobble("speed", 0.007);
    let ttft = (45.0 + isl / 40.0) * (1.0 + concurrency / 24.0) * wobble("wait", 0.03);
    let length = (1.0 + random.ratio) / 2.0;
    let duration = prompts / concurrency * (ttft + tpot * osl * length) / 1000.0;
    let alive = if is_dead { 0.0 } else { 1.0 };
    let [input, output] = [isl, osl].map(|tokens| (tokens * length * prompts).round() * alive);
    json!({
        "model_id": cell.settings.path, "num_prompts": prompts, "max_concurrency": concurrency, "request_rate": "inf",
        "gpu_name": "Simulated GPU",
        "duration": duration, "completed": prompts * alive, "total_input_tokens": input, "total_output_tokens": output,
        "output_throughput": output / duration, "total_token_throughput": (input + output) / duration,
        "mean_ttft_ms": ttft * alive, "p99_ttft_ms": ttft * 2.6 * alive, "mean_tpot_ms": tpot * alive,
        "p99_tpot_ms": tpot * 1.2 * alive,
    })
}

/// What the profiler would have written. The slower image has another attention kernel.
pub fn trace(plan: &Plan, cell: &CellSpec, night: Night) -> Value {
    let model = place_of(plan, cell);
    let extra = 12_000.0 * (1.0 / speed(model, cell, night) - 1.0);
    let attention = if extra > 0.0 { "simulated_attention_v3" } else { "simulated_flash_attention" };
    let kernels = [("simulated_gemm", 6500.0), (attention, 3500.0 + extra), ("simulated_all_reduce", 1400.0)];
    let mut events = Vec::new();
    let mut now = 0.0;
    for step in 0..40 {
        let start = now;
        for (name, usual) in kernels {
            let duration = usual * (1.0 + 0.004 * noise(&format!("{step} {name} {extra}")));
            events.push(json!({"cat": "kernel", "name": name, "ts": now, "dur": duration}));
            now += duration;
        }
        events.push(json!({"cat": "gpu_user_annotation", "name": "step[DECODE]", "ts": start, "dur": now - start}));
        now += 600.0;
    }
    json!({"traceEvents": events})
}
