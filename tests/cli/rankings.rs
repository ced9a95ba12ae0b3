//! The configurations of one model, ranked in the report.

use crate::support::*;
use serde_json::{Value, json};

const SWEEP: &str = "\
version: 1
price: 3.6
prompts: 40
latency_target: { tokens_per_user: 50 }
workloads: [{ isl: 128, osl: 16, concurrency: [4, 8] }]
models:
  - { id: m, path: org/m, gpus: 2, args: '--kv {kv} --graphs {graphs}', matrix: { kv: [bf16, fp8], graphs: [0, 1] } }
  - { id: wide, path: org/m, gpus: 8 }
  - { id: other, path: org/other, gpus: 1 }
";

/// `fp8` gives a fifth more, and graphs 1% more. With `fp8` and no graphs, 8 users are served too slowly.
fn night(project: &Project, day: u32, change: impl Fn(&str, Value) -> Value) -> Value {
    let mut results = Vec::new();
    let plan = project.plan_day(day, "");
    for cell in plan["cells"].as_array().unwrap() {
        let id = cell["id"].as_str().unwrap();
        let load = cell["concurrency"].as_f64().unwrap();
        let gain = |word: &str, factor: f64| if id.contains(word) { factor } else { 1.0 };
        let wobble = 1.0 + f64::from(day % 2) / 100.0;
        let speed = 100.0 * load * gain("fp8", 1.2) * gain("graphs1", 1.01) * gain("wide", 2.0) * wobble;
        let tpot = if id.contains("graphs0-kvfp8") && load == 8.0 { 21 } else { 10 };
        results.push((id, change(id, with(result(speed), json!({"mean_tpot_ms": tpot})))));
    }
    project.night(day, &results)["rankings"].take()
}

#[test]
fn each_configurations_best_load_within_the_target_is_ranked_per_gpu() {
    let project = Project::with_suite(SWEEP);
    let rankings = night(&project, 2, |_, result| result);
    let best = [
        "m-graphs1-kvfp8-128-16-8",
        "m-graphs1-kvbf16-128-16-8",
        "m-graphs0-kvbf16-128-16-8",
        "m-graphs0-kvfp8-128-16-4",
        "wide-128-16-8",
    ];
    assert_eq!(rankings[0]["cells"], json!(best.map(|id| format!("{id}-0.8"))));
    assert_eq!(
        (column(&rankings, "path"), column(&rankings, "workload")),
        (vec!["org/m".into()], vec!["128/16".into()])
    );
    has(
        project.read("out/summary.md"),
        &[
            "at ≥ 50 tok/s for each user: m graphs1 kvfp8 at c=8 gives 484.8 tok/s for each GPU, costing 2.06 a million",
            "next is m graphs1 kvbf16, 16.7% behind, and the noise is not known yet",
            "graphs 1 against 0: +51.5%, the median of 2 pairs",
            "kv fp8 against bf16: -10%, the median of 2 pairs",
        ],
    );
}

#[test]
fn a_lead_is_set_against_the_noise_and_trouble_is_named() {
    let project = Project::with_suite(SWEEP);
    for day in 1..=7 {
        night(&project, day, |_, result| result);
    }
    assert_eq!(night(&project, 8, |_, result| result)[0]["is_within_noise"], false);
    let crash = |id: &str, result: Value| match id {
        _ if id.contains("graphs1-kvfp8") || id == "m-graphs1-kvbf16-128-16-4-0.8" => {
            json!({"completed": 0, "duration": 1})
        }
        _ => result,
    };
    assert_eq!(night(&project, 9, crash)[0]["is_within_noise"], true);
    has(
        project.read("out/summary.md"),
        &[
            "m graphs1 kvbf16 (**failing**) at c=8 gives",
            "1% behind, which is within the noise",
            "| m graphs1 kvfp8 (**failing**) | none: c=4 is failed |",
        ],
    );
}
