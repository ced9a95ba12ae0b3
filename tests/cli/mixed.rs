//! With no plan, records are repeats only if nothing in them says that they differ.

use crate::privacy::all_text;
use crate::support::*;
use serde_json::{Value, json};

/// As vLLM writes it, with no nominal lengths.
fn record(speed: f64, input: u32, output: u32, changes: Value) -> Value {
    let own = json!({"model_id": "org/m", "max_concurrency": 4, "backend": "openai", "label": null, "burstiness": 1.0,
        "total_input_tokens": 40 * input, "total_output_tokens": 40 * output});
    with(with(result(speed), own), changes)
}

fn usual(changes: Value) -> Value {
    record(100.0, 1024, 1024, changes)
}

#[test]
fn token_totals_tell_lengths_apart_and_pair_them_up() {
    let project = Project::new();
    let of = |speed, input, output| record(speed, input, output, json!({}));
    project.results("a", &[("1", of(2000.0, 128, 128)), ("2", of(1000.0, 1024, 1024)), ("3", of(500.0, 8192, 1024))]);
    project.results("b", &[("1", of(250.0, 8195, 1024)), ("2", of(2000.0, 131, 128)), ("3", of(1000.0, 1060, 1024))]);
    let cells = project.report("b --baseline a")["cells"].take();
    assert_eq!(column(&cells, "verdict"), ["regressed", "ok", "ok"]);
    assert_eq!(cells[0]["id"], "m-org-mean-8192-1024-4");
}

#[test]
fn where_it_cannot_be_told_it_says_so_and_judges_nothing() {
    let project = Project::new();
    let drawn = |total: u32| usual(json!({"total_input_tokens": total}));
    project.results("a", &[("1", drawn(20_001))]);
    project.results("b", &[("1", drawn(25_001))]);
    let cells = project.report("b --baseline a")["cells"].take();
    assert_eq!(column(&cells, "verdict"), ["new", "null"]);
    has(&cells[0]["notes"], &["input lengths differ: 625 against 500", "cannot be told"]);
}

#[test]
fn what_differs_makes_a_cell_of_its_own_under_an_id_that_lasts() {
    for (key, first, second, name) in [
        ("model_id", json!("org/m"), json!("other/m"), "m (owner other)"),
        ("model_id", json!("/srv/old/m"), json!("/srv/unannounced/m"), "m (model folder #"),
        ("gpu_name", json!("H100"), json!("H200"), "m (hardware H200)"),
        ("label", Value::Null, json!("tuned"), "m (label tuned)"),
        ("backend", json!("vllm"), json!("sglang"), "m (backend sglang)"),
        ("deployment", json!("blue"), json!("green"), "m (deployment green)"),
        ("max_num_seqs", json!(4), json!(8), "m (max_num_seqs 8)"),
    ] {
        let project = Project::new();
        project.results("results", &[("b", usual(json!({key: first})))]);
        let alone = project.report("results")["cells"][0]["id"].take();
        project.write("results/a.json", usual(json!({key: second})).to_string());
        let cells = project.report("results")["cells"].take();
        assert_eq!(column(&cells, "samples"), ["1", "1"], "{key}");
        assert_eq!(cells[1]["id"], alone, "{key}");
        has(&cells[0]["name"], &[name]);
        project.ok("publish out --site site");
        lacks(all_text(&project, "site"), &["unannounced"]);
    }
}

#[test]
fn a_date_a_runs_number_and_a_copy_set_nothing_apart() {
    let project = Project::new();
    let run = |number: u32| {
        let own =
            json!({"run_number": number, "date": format!("2026010{number}-030000"), "max_concurrent_requests": number});
        record(100.0 + f64::from(number), 1024, 1024, own)
    };
    project.results("results", &[("run=1", run(1)), ("run=2", run(2)), ("summary", json!([run(1), run(2)]))]);
    assert_eq!(column(&project.report("results")["cells"], "samples"), ["2"]);
}

#[test]
fn a_commit_sets_apart_only_the_records_of_one_side() {
    let project = Project::new();
    let on = |speed, commit: &str, gpu: &str| record(speed, 1024, 1024, json!({"commit": commit, "gpu_name": gpu}));
    project.results("both", &[("1", on(100.0, "aaa", "H100")), ("2", on(50.0, "bbb", "H100"))]);
    assert_eq!(column(&project.report("both")["cells"], "name"), ["m (commit aaa)", "m (commit bbb)"]);
    project.results("a", &[("1", on(100.0, "aaa", "H100"))]);
    project.results("b", &[("1", on(50.0, "bbb", "H200"))]);
    let cell = project.report("b --baseline a")["cells"][0].take();
    has(cell, &["regressed", "commit from aaa to bbb, hardware from H100 to H200"]);
}

#[test]
fn other_clients_records_say_how_they_differ_too() {
    let aiperf = |file: &str| {
        json!({"aiperf_version": "1", "request_count": {"unit": "requests", "avg": 9},
            "output_token_throughput": {"unit": "tokens/sec", "avg": 9},
            "input_config": {"endpoint": {"model_names": ["org/m"]}, "input": {"file": file}}})
    };
    let guidellm = |model: &str| {
        let request = json!({"request_args": json!({"body": {"model": model}}).to_string()});
        let metrics =
            json!({"request_totals": {"successful": 9}, "output_tokens_per_second": {"successful": {"mean": 9}}});
        json!({"benchmarks": [{"config": {"backend": {"model": ""}}, "metrics": metrics, "requests": {"successful": [request, {}]}}]})
    };
    let stage: Value = serde_json::from_slice(&std::fs::read(fixture("results/inference-perf.json")).unwrap()).unwrap();
    for (name, one, other) in [
        ("profile_export_aiperf", aiperf("data/chat.jsonl"), aiperf("data/code.jsonl")),
        ("benchmarks", guidellm("org/a"), guidellm("org/b")),
        ("stage_0_lifecycle_metrics", stage.clone(), stage),
    ] {
        let project = Project::new();
        for (folder, record) in [("one/run1", &one), ("one/run2", &one), ("other", &other)] {
            project.write(&format!("results/{folder}/{name}.json"), record.to_string());
        }
        assert_eq!(column(&project.report("results")["cells"], "samples"), ["2", "1"], "{name}");
    }
}

fn night(project: &Project, day: u32, result: Value) -> Value {
    project.results("results", &[("r", result)]);
    let report = project.report(&format!("results --site site --run-id {day} --now 2026-01-{day:02}T00:00:00Z"));
    project.ok("publish out --site site");
    report["cells"][0].clone()
}

#[test]
fn a_series_goes_on_while_its_lengths_wander_and_through_a_crash() {
    let project = Project::new();
    let first = night(&project, 1, record(100.0, 914, 1024, json!({"version": "1"})));
    let crashed = night(&project, 2, usual(json!({"completed": 0})));
    let slow = night(&project, 3, record(50.0, 936, 1024, json!({"version": "2"})));
    assert_eq!([&crashed["id"], &slow["id"]], [&first["id"]; 2]);
    assert_eq!(slow["verdict"], "suspect");
    assert_eq!(night(&project, 4, record(50.0, 8192, 1024, json!({})))["verdict"], "new");
}

#[test]
fn a_series_of_an_earlier_release_goes_on_with_one_owners_model() {
    let project = Project::new();
    // It named every such result as this one, which says no more.
    assert_eq!(night(&project, 1, with(result(100.0), json!({"model_id": "m", "max_concurrency": 4})))["id"], "m-4");
    has(night(&project, 2, record(50.0, 1024, 1024, json!({}))), &[r#""id":"m-4""#, "suspect"]);
    assert_eq!(night(&project, 3, usual(json!({"model_id": "other/m"})))["verdict"], "incomparable");
}

const HEADER: &str = "suite,run,date,commit,backend,model,gpus,isl,osl,concurrency,output_throughput,total_throughput,mean_ttft_ms,mean_tpot_ms";

fn csv_row(run: u32, day: u32, gpus: u32, more: &str) -> String {
    format!("s,{run},2026-01-{day:02}T03:00:00Z,c{run},B,m,{gpus},8,8,4,100,200,50,10{more}\n")
}

fn imported(more_columns: &str, rows: &[String]) -> (Project, String) {
    let project = Project::new();
    project.write("h.csv", format!("{HEADER}{more_columns}\n{}", rows.concat()));
    let said = project.ok("history import h.csv --site site").err;
    (project, said)
}

fn exported_names(project: &Project) -> Vec<String> {
    let export = project.ok("history export --site site").out;
    export.lines().skip(1).map(|row| row.split(',').nth(5).unwrap().to_string()).collect()
}

#[test]
fn rows_of_a_csv_that_differ_are_kept_apart() {
    let (project, said) = imported("", &[csv_row(1, 1, 4, ""), csv_row(1, 1, 8, ""), csv_row(2, 2, 8, "")]);
    assert_eq!(exported_names(&project), ["m (4gpus)", "m (8gpus)", "m (8gpus)"]);
    has(said, &["differ in gpus"]);
    let rows = [csv_row(1, 1, 8, ",H100,90,0.5"), csv_row(1, 1, 8, ",H100,91,0.6"), csv_row(1, 1, 8, ",H200,80,0.7")];
    let (project, said) = imported(",Hardware,p99_ttft_ms,hit_rate", &rows);
    assert_eq!(exported_names(&project), ["m (hardware H100)", "m (hardware H200)"]);
    has(said, &["differ in hardware", "left out the columns that benchgrid does not know: hit_rate"]);
    has(all_text(&project, "site/history"), &["p99_ttft_ms"]);
}

#[test]
fn a_csv_that_could_be_read_two_ways_is_refused() {
    let project = Project::new();
    let continental = format!("{HEADER}\ns,1,14.03.2026,c,B,m,8,8,8,4,1.234,987,50,10").replace(',', ";");
    for (content, said) in [
        (
            format!("{HEADER}\n{}{}", csv_row(1, 1, 8, ""), csv_row(1, 2, 8, "")),
            "line 3: run `1` has this cell on 2026-01-02",
        ),
        (format!("{HEADER}\n{}{}", csv_row(1, 1, 8, ""), csv_row(1, 1, 8, "").replace("c1", "d2")), "of the commit d2"),
        (continental.clone(), "output_throughput `1.234` is ambiguous"),
    ] {
        project.write("h.csv", content);
        has(project.refuses("history import h.csv --site site"), &[said]);
    }
    project.write("h.csv", continental.replace(";10", ";10.5"));
    project.ok("history import h.csv --site site");
}
