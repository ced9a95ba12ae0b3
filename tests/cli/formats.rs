use crate::support::*;
use serde_json::{Value, json};
use std::io::Write;

/// Whether everything in `part` is in `whole`. A null asks that the key is absent.
fn holds(whole: &Value, part: &Value) -> bool {
    match part {
        Value::Object(fields) => fields.iter().all(|(key, value)| holds(&whole[key], value)),
        Value::Array(items) => whole
            .as_array()
            .is_some_and(|all| all.len() == items.len() && all.iter().zip(items).all(|(a, b)| holds(a, b))),
        Value::Number(number) => whole.as_f64() == number.as_f64(),
        _ => whole == part,
    }
}

#[test]
fn each_form_is_read_with_the_right_figures() {
    let expected = json!({
        "vllm-2024.json": [{"status": "passed", "metrics": {"total_throughput": 50, "median_ttft_ms": 4, "p99.9_ttft_ms": 9}}],
        "vllm-appended.json": [{"id": "m-org-100-10-inf-r4", "status": "passed"}, {"rate": 8, "status": "partial", "metrics": {"acceptance_rate": 0.5}}],
        "vllm-latencies-only.json": [{"status": "passed", "concurrency": 4, "metrics": {"mean_ttft_ms": 40, "output_throughput": null}}],
        "aiperf-early.json": [{"status": "passed", "completed": 10, "metrics": {"output_throughput": 80, "mean_ttft_ms": 30, "mean_tpot_ms": 6}}],
        "vllm-embedding.json": [{"status": "passed", "metrics": {"output_throughput": null, "total_throughput": 40}}],
        "vllm-dead-engine.json": [{"status": "failed", "metrics": {"total_throughput": null}}],
        "sglang-new.jsonl": [{"id": "m-a2a0d8-64-8-32-0.5", "gpus": 8, "metrics": {"mean_e2el_ms": 90, "p90_ttft_ms": 19, "total_throughput_per_gpu": 45}}],
        "sglang-old.jsonl": [{"isl": null, "workload": "sharegpt", "metrics": {"mean_ttft_ms": null, "total_throughput": 75}}],
        "atom.json": [{"name": "M MTP3", "backend": "ATOM-vLLM", "gpus": 8, "hardware": "GPU X", "isl": 8}],
        "inferencex-multinode.json": [{"gpus": 24, "metrics": {"output_throughput_per_gpu": 250, "output_throughput_per_decode_gpu": 375, "mean_tpot_ms": 250}}],
        "omni-speech.json": [{"status": "passed", "metrics": {"mean_audio_rtf": 0.25, "output_throughput": null}}],
        "omni-placeholder.json": [{"status": "failed"}],
        "genai-perf.json": [{"status": "passed", "concurrency": 2, "metrics": {"mean_ttft_ms": 4, "median_ttft_ms": 3, "mean_tpot_ms": 6}}],
        "aiperf-errors.json": [{"status": "partial", "completed": 8, "requested": 10}],
        "guidellm-2.json": [{"status": "passed", "isl": 256, "concurrency": 4, "metrics": {"mean_tpot_ms": 5, "mean_e2el_ms": 500}}, {"status": "partial", "rate": 2.5}],
        "lm-eval-old.json": [{"id": "m-org-one", "status": "failed", "metrics": {"accuracy": 0}}, {"metrics": {"accuracy": 0.5, "accuracy_stderr": 0.02}}],
        "llmperf.json": [{"status": "partial", "isl": 550, "metrics": {"median_ttft_ms": 125, "request_throughput": 2, "mean_tpot_ms": null}}],
        "inference-perf.json": [{"status": "passed", "rate": 2, "metrics": {"p90_ttft_ms": 500, "mean_tpot_ms": 31.25}}],
        "llama-bench.json": [{"metrics": {"input_throughput": 4000, "output_throughput": null}}, {"metrics": {"output_throughput": 90}}, {"name": "m-q4 fa1"}],
        "vllm-throughput.json": [{"status": "passed", "metrics": {"total_throughput": 4000, "output_throughput": null}}],
        "vllm-latency.json": [{"status": "passed", "metrics": {"mean_e2el_ms": 1500, "p90_e2el_ms": 1750}}],
        "one-batch.jsonl": [{"concurrency": 8, "metrics": {"output_throughput": 256, "mean_ttft_ms": 125}}, {"metrics": {"output_throughput": 200}}],
        "omni-image.json": [{"status": "passed", "metrics": {"image_throughput": 0.5, "output_throughput": null}}],
        "custom.json": [{"id": "parse", "metrics": {"value": 120}}, {"status": "passed", "metrics": {"value": 0}}],
    });
    let project = Project::new();
    for (name, cells) in expected.as_object().unwrap() {
        let text = std::fs::read_to_string(fixture("results").join(name)).unwrap();
        for content in [text.clone().into_bytes(), utf16(&text), format!("\u{feff}{text}").into_bytes()] {
            project.write(name, content);
            let report = project.report(name);
            assert!(holds(&report["cells"], cells), "{name}: {:#}", report["cells"]);
            lacks(project.read("out/run.json"), &["sk-hidden", "/data/private", "beyond"]);
        }
    }
}

#[test]
fn a_raw_result_and_its_aggregate_count_once() {
    let project = Project::new();
    let aggregate = json!({
        "hw": "x", "conc": 4, "model": "m", "isl": 8, "osl": 4, "tp": 8, "tput_per_gpu": 25.0,
        "output_tput_per_gpu": 12.5, "mean_ttft": 0.1, "mean_tpot": 0.01,
    });
    project.results("results", &[("agg_x", aggregate), ("x", with(result(100.0), json!({"max_concurrency": 4})))]);
    assert!(holds(
        &project.report("results")["cells"],
        &json!([{"isl": 8, "completed": 40, "metrics": {"total_throughput_per_gpu": 25}}])
    ));
}

#[test]
fn unknown_files_are_named_and_earlier_reports_are_skipped() {
    let project = Project::new();
    project.results("results", &[("x", result(1.0)), ("x.pytorch", json!([{}])), ("odd", json!({"speed": 1}))]);
    project.write("results/table.xlsx", "PK");
    project.ok("report results --out results/report --atom-report --action-list");
    let report = project.report("results");
    assert_eq!(column(&report["cells"], "file"), ["results/x.json"]);
    assert_eq!(column(&report["unmatched_files"], "file"), ["results/odd.json", "results/table.xlsx"]);
}

pub fn zip_of(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, content) in members {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn artifact_zips_are_opened() {
    let project = Project::new();
    project.plan_day(1, "");
    let content = result(9.0).to_string();
    project.write("results/one.zip", zip_of(&[(&format!("deep\\{A}.json"), content.as_bytes())]));
    project.write("results/broken.zip", "PK\x03\x04 cut off");
    project.write("artifact", zip_of(&[("inner.zip", &zip_of(&[(&format!("{B}.json"), content.as_bytes())]))]));
    let report = project.report("results artifact --plan plan.json");
    assert_eq!(column(&report["cells"], "status"), ["passed", "passed", "missing"]);
    assert_eq!(column(&report["unmatched_files"], "file"), ["results/broken.zip"]);
}

#[test]
fn any_benchmark_can_join_through_a_custom_list() {
    let project = Project::with_suite(
        "version: 1\nworkloads: [{ name: micro }]\nmodels: [{ id: lib }]\ngates: { max: { heap: 10 } }",
    );
    let list = |time: f64, heap: f64| json!([{"name": "parse", "unit": "us", "value": time}, {"name": "heap", "unit": "MB", "value": heap}]);
    project.night(1, &[("lib-micro", list(10.0, 5.0))]);
    assert_eq!(project.night(2, &[("lib-micro", list(13.0, 5.0))])["findings"][0]["metric"], "parse");
    has(
        &project.night(3, &[("lib-micro", list(10.0, 11.0))])["cells"][0]["reason"],
        &["heap 11 is above the maximum 10"],
    );
    let with_hole = json!([{"name": "parse", "unit": "us", "value": null}, {"name": "heap", "unit": "MB", "value": 5}]);
    has(&project.night(4, &[("lib-micro", with_hole)])["cells"][0], &["partial", "1 of the list's 2 entries"]);
    has(&project.report("results")["unmatched_files"], &["1 of the list's 2 entries"]);
}

#[test]
fn records_pair_up_by_what_they_say_and_not_by_their_place() {
    let project = Project::new();
    let text = std::fs::read_to_string(fixture("results/llama-bench.json")).unwrap();
    let mut records: Vec<Value> = serde_json::from_str(&text).unwrap();
    project.write("before/bench.json", &text);
    let ids = column(&project.report("before")["cells"], "id");
    records.reverse();
    records.remove(1);
    project.write("after/other-name.json", json!(records).to_string());
    let report = project.report("after --baseline before");
    for id in [&ids[0], &ids[2]] {
        assert_eq!(cell(&report, id)["verdict"], "ok");
    }
}

#[test]
fn records_that_cannot_be_told_apart_are_repeats() {
    let project = Project::new();
    let record = |speed| with(result(speed), json!({"model_id": "org/m", "max_concurrency": 4}));
    project.write("runs.jsonl", [90.0, 130.0, 100.0].map(|speed| record(speed).to_string()).join("\n"));
    let report = project.report("runs.jsonl");
    assert!(holds(&report["cells"], &json!([{"metrics": {"output_throughput": 100}}])), "{report:#}");
    has(project.read("out/summary.md"), &["repeats"]);
}

#[test]
fn a_guidellm_sweep_pairs_up_by_step_though_its_rates_differ() {
    let project = Project::new();
    for (folder, rate) in [("before", 2.31), ("after", 2.47)] {
        let benchmark = json!({
            "config": {"profile": {"kind": "sweep"}, "run_index": 2, "strategy": {"type_": "constant", "rate": rate, "max_concurrency": 512}},
            "metrics": {"request_totals": {"successful": 9, "errored": 0, "incomplete": 0}, "output_tokens_per_second": {"successful": {"mean": 50}}},
        });
        project.write(&format!("{folder}/benchmarks.json"), json!({"benchmarks": [benchmark]}).to_string());
    }
    let cells = &project.report("after --baseline before")["cells"];
    assert!(holds(cells, &json!([{"verdict": "ok", "concurrency": null, "rate": null}])), "{cells:#}");
}
