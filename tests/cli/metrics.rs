//! Metrics beyond speed: goodput, energy, cost, a suite's own, and the load that a latency target allows.

use crate::support::*;
use serde_json::{Value, json};

/// The verdict of cell A on the second of two nights that bring `after`, following eight that bring `before`.
fn verdict_after(settings: &str, before: &Value, after: &Value) -> Value {
    let project = Project::with_suite(&format!("{SUITE}{settings}"));
    let mut report = Value::Null;
    for day in 1..=10 {
        report = project.night(day, &[(A, with(result(100.0), if day > 8 { after } else { before }.clone()))]);
    }
    cell(&report, A)["verdict"].clone()
}

#[test]
fn a_suites_own_metric_is_judged_in_its_own_direction() {
    let high = json!({"cache": {"hits": 80}});
    let low = json!({"cache": {"hits": 40}});
    let own = |better| format!("metrics: {{ hit_rate: {{ path: cache.hits, unit: '%', better: {better} }} }}");
    assert_eq!(verdict_after(&own("higher"), &high, &low), "regressed");
    assert_eq!(verdict_after(&own("lower"), &high, &low), "ok");
    assert_eq!(verdict_after(&own("null"), &high, &low), "ok");
    let project = Project::with_suite(&format!("{SUITE}metrics: {{ mean_ttft_ms: {{ unit: s }} }}"));
    has(project.refuses("check s.yaml"), &["s.yaml:8", "benchgrid's own"]);
}

#[test]
fn goodput_and_energy_are_judged_once_a_threshold_names_them() {
    for (name, before, after) in [("request_goodput", 4.0, 2.0), ("joules_per_output_token", 2.0, 4.0)] {
        let before = json!({name: before});
        let after = json!({name: after});
        assert_eq!(verdict_after(&format!("thresholds: {{ {name}: 5% }}"), &before, &after), "regressed");
    }
}

#[test]
fn a_price_gives_the_cost_of_a_million_tokens() {
    let project = Project::with_suite(&format!("{SUITE}tp: 2\nprice: 1.8"));
    // Two GPUs cost 3.6 an hour, in which they write 360,000 tokens.
    let cost = cell(&project.night(1, &[(A, result(100.0))]), A)["metrics"]["cost_per_million_tokens"].as_f64();
    assert!((cost.unwrap() - 10.0).abs() < 1e-9, "{cost:?}");
}

#[test]
fn the_highest_load_within_a_latency_target_is_named() {
    let suite = SUITE.replace("concurrency: 4", "concurrency: [4, 8, 16], prompts: 40");
    let project = Project::with_suite(&format!("{suite}latency_target: {{ p99_ttft_ms: 500 }}"));
    let at = |ttft: u32| with(result(100.0), json!({"p99_ttft_ms": ttft}));
    let results =
        [(A, at(200)), ("a-128-16-8-0.8", at(500)), ("a-128-16-16-0.8", at(501)), (B, result(100.0)), (C, at(100))];
    let loads = &project.night(1, &results)["highest_loads"];
    assert_eq!(column(loads, "concurrency"), ["8", "null", "4"]);
    has(column(loads, "limited_by").join("; "), &["501 ms", "has no", "is missing"]);
    has(project.read("out/summary.md"), &["Highest load within the latency target"]);
    let project = Project::with_suite(&format!("{SUITE}latency_target: {{ ttft: 500 }}"));
    has(project.refuses("check s.yaml"), &["unknown latency `ttft`"]);
}
