//! genai-bench, llama-benchy, trtllm-bench and unknown clients. The results here are simulated, in the shape that each tool's source writes.

use crate::support::*;
use serde_json::{Value, json};

fn cells(files: &[(&str, Value)]) -> Value {
    let project = Project::new();
    project.results("results", files);
    project.report("results")["cells"].take()
}

fn genai(scenario: &str, errors: u32, unit: &str, ttft: f64) -> Value {
    json!({
        "aggregated_metrics": {
            "scenario": scenario, "num_concurrency": 4, "batch_size": 1, "iteration_type": "num_concurrency",
            "run_duration": 60.0, "mean_output_throughput_tokens_per_s": 400.0, "requests_per_second": 4.0,
            "mean_total_tokens_throughput_tokens_per_s": 800.0, "num_completed_requests": 240, "num_error_requests": errors,
            "stats": {"ttft": {"mean": ttft, "p50": ttft}, "num_input_tokens": {"mean": 100}, "num_output_tokens": {"mean": 100}},
        },
        "individual_request_metrics": [{"ttft": ttft}], "_time_unit": unit,
    })
}

#[test]
fn genai_bench_is_read_in_either_unit_and_kept_apart_by_folder() {
    let found = cells(&[
        ("llama_20260101_120000/D100_100_num_concurrency_4_time_60s", genai("D(100,100)", 0, "s", 0.05)),
        ("llama_20260102_120000/D100_100_num_concurrency_4_time_61s", genai("D(100,100)", 0, "ms", 50.0)),
        ("qwen_20260101_120000/D100_100_num_concurrency_4_time_60s", genai("D(100,100)", 3, "s", 0.07)),
        ("qwen_20260101_120000/N_num_concurrency_4_time_60s", genai("N(100,10)/(100,10)", 0, "s", 0.07)),
    ]);
    let mut seen: Vec<_> = column(&found, "status").into_iter().zip(column(&found, "samples")).collect();
    seen.sort();
    assert_eq!(seen, [("partial", "1"), ("passed", "1"), ("passed", "2")].map(|(a, b)| (a.to_string(), b.to_string())));
    let pooled = found.as_array().unwrap().iter().find(|cell| cell["samples"] == 2).unwrap();
    assert_eq!([&pooled["metrics"]["mean_ttft_ms"], &pooled["metrics"]["output_throughput"]], [50.0, 400.0]);
}

#[test]
fn llama_benchy_shows_the_requests_that_it_dropped() {
    let figure = |mean: f64, count: usize| json!({"mean": mean, "std": 1.0, "values": vec![mean; count]});
    let test = |depth: u32, answered: usize| {
        json!({
            "concurrency": 2, "context_size": depth, "prompt_size": 2048, "response_size": 32, "is_context_prefill_phase": false,
            "pp_throughput": figure(4000.0, 3), "tg_throughput": figure(90.0, 3), "tg_req_throughput": figure(50.0, answered),
            "peak_throughput": figure(99.0, 3), "ttfr": figure(500.0, answered), "e2e_ttft": figure(510.0, answered),
        })
    };
    let dead = json!({"concurrency": 2, "context_size": 8192, "prompt_size": 2048, "response_size": 32, "tg_throughput": null});
    let silent = with(test(9000, 6), json!({"tg_throughput": null, "tg_req_throughput": null}));
    let tests = [test(0, 6), test(4096, 5), dead, silent];
    let found =
        cells(&[("r", json!({"version": "0.4.0", "latency_mode": "api", "model": "org/m", "benchmarks": tests}))]);
    assert_eq!(column(&found, "status"), ["passed", "partial", "failed", "failed"]);
    let metrics = &found[0]["metrics"];
    assert_eq!(
        [&metrics["output_throughput"], &metrics["mean_ttft_ms"], &metrics["mean_tpot_ms"]],
        [90.0, 510.0, 20.0]
    );
    assert!(metrics["total_throughput"].is_null());
}

#[test]
fn trtllm_bench_runs_are_repeats_only_at_about_one_load() {
    let report = |open: f64, speed: f64| {
        json!({
            "engine": {"model": "org/m", "version": "1.2", "backend": "Pytorch"}, "world_info": {"tp_size": 2, "world_size": 2},
            "request_info": {"num_requests": 640, "avg_num_concurrent_requests": open, "avg_input_length": 128.0, "avg_output_length": 128.0},
            "performance": {"total_latency_ms": 20000.0, "system_output_throughput_tok_s": speed, "avg_request_latency_ms": 900.0},
            "streaming_metrics": {"avg_ttft_ms": 40.0, "ttft_percentiles": {"p50": 38.0, "p99": 70.0}},
            "dataset": {"num_requests": 640},
        })
    };
    let found = cells(&[("a", report(63.1, 4000.0)), ("b", report(61.7, 4100.0)), ("c", report(7.9, 900.0))]);
    assert_eq!(column(&found, "samples"), ["2", "1"]);
    has(&found[0]["id"], &["about-c64"]);
    let metrics = &found[1]["metrics"];
    assert_eq!(
        [&metrics["output_throughput_per_gpu"], &metrics["p99_ttft_ms"], &metrics["duration_s"]],
        [450.0, 70.0, 20.0]
    );
}

#[test]
fn any_json_is_read_through_the_suites_paths_and_the_refusal_shows_how() {
    let own = |speed: f64| json!({"summary": {"tokens_per_second": speed, "wait": 20, "errors": 0}});
    let project = Project::new();
    has(
        &project.night(1, &[(A, own(100.0))])["cells"][0]["reason"],
        &["output_throughput: { path: summary.tokens_per_second }"],
    );

    let metrics =
        "metrics: { output_throughput: { path: summary.tokens_per_second }, mean_ttft_ms: { path: summary.wait } }";
    project.write("s.yaml", format!("{SUITE}{metrics}\ngpus: 2\ngates: {{ max: {{ summary.errors: 0 }} }}"));
    let mut verdicts = Vec::new();
    for (day, speed) in (2..).zip([100.0, 100.0, 100.0, 70.0, 70.0]) {
        let report = project.night(day, &[(A, own(speed))]);
        assert_eq!(cell(&report, A)["metrics"]["output_throughput_per_gpu"], speed / 2.0);
        verdicts.push(cell(&report, A)["verdict"].clone());
    }
    assert_eq!(verdicts, ["new", "ok", "ok", "suspect", "regressed"]);

    let with_errors = json!({"summary": {"tokens_per_second": 5, "errors": 2}});
    let report = project.night(7, &[(A, own(0.0)), (B, json!({"summary": {}})), (C, with_errors)]);
    assert_eq!(column(&report["cells"], "status"), ["failed"; 3]);
    has(&cell(&report, B)["reason"], &["summary.tokens_per_second, summary.wait"]);
    project.write("s.yaml", format!("{SUITE}metrics: {{ mean_ttft_ms: {{ path: a, unit: s }} }}"));
    has(project.refuses("check s.yaml"), &["give it only a `path`"]);
}
