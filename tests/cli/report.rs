use crate::support::*;
use serde_json::{Value, json};

fn planned(results: &[(&str, Value)]) -> (Project, Value) {
    let project = Project::new();
    let report = project.night(1, results);
    (project, report)
}

#[test]
fn refused_requests_make_a_partial_cell_that_is_never_a_baseline() {
    let project = Project::new();
    project.night(1, &[(A, result(100.0))]);
    let report = project.night(2, &[(A, with(result(300.0), json!({"completed": 34, "num_prompts": 50})))]);
    assert_eq!((&cell(&report, A)["status"], &cell(&report, A)["verdict"]), (&json!("partial"), &Value::Null));
    has(project.read("out/summary.md"), &["34 of 50"]);
    assert_eq!(cell(&project.night_with(3, &[(A, result(100.0))], "", "--rule fixed"), A)["verdict"], "ok");
}

#[test]
fn a_dead_cell_is_named_and_the_rest_are_reported() {
    let dead =
        json!({"num_prompts": 128, "completed": 0, "duration": 0.1, "output_throughput": 0.0, "mean_ttft_ms": 0.0});
    let (project, report) = planned(&[(A, dead), (B, result(100.0))]);
    assert_eq!(column(&report["cells"], "status"), ["failed", "passed", "missing"]);
    assert_eq!(cell(&report, A)["metrics"], json!({}));
    has(project.read("out/summary.md"), &[&format!("{A} | **failed** | 0 of 128"), "new (no baseline)"]);
    let history = project.ok("history export --site site").out;
    assert_eq!((history.lines().count(), history.contains(B)), (2, true));
}

#[test]
fn the_plan_supplies_the_count_that_sglang_leaves_out() {
    let project = Project::with_suite(&format!("{SUITE}prompts: 3000"));
    let line = |completed| {
        format!(
            r#"{{"request_rate": Infinity, "total_output_tokens_retokenized": 9, "output_throughput": 9, "completed": {completed}}}"#
        )
    };
    project.plan_day(1, "");
    project.write(&format!("results/{A}.jsonl"), format!("{}\n{}\n", line(3000), line(1648)));
    has(&cell(&project.report("results --plan plan.json"), A)["reason"], &["1648 of 3000"]);
    assert_eq!(column(&project.report("results")["cells"], "status"), ["passed", "passed"]);
    has(project.read("out/summary.md"), &["completeness is unknown"]);
}

#[test]
fn missing_cells_and_stray_files_are_listed() {
    let project = Project::with_suite(&SUITE.replace("concurrency: 4", "concurrency: [1, 2, 3, 4], prompts: 40"));
    let ids = column(&project.plan_day(1, "")["cells"], "id");
    project.results("results", &ids[..9].iter().map(|id| (id.as_str(), result(9.0))).collect::<Vec<_>>());
    project.write("results/deep/other.json", result(1.0).to_string());
    project.write("results/notes.json", "{}");
    has(
        project.exits(1, "report results --plan plan.json --out results/out --fail-on regressed,missing").err,
        &["--fail-on missing: 3 cells"],
    );
    let report = project.report("results --plan plan.json");
    assert_eq!(report["counts"]["missing"], 3);
    assert_eq!(column(&report["unmatched_files"], "file"), ["results/deep/other.json", "results/notes.json"]);
    assert_eq!(project.read("out/results.csv").lines().count(), 13);
}

#[test]
fn a_run_in_which_everything_failed_gets_a_report() {
    let project = Project::new();
    project.plan_day(1, "");
    assert_eq!(project.report("never-downloaded --plan plan.json")["counts"]["missing"], 3);
    project.write(&format!("results/{A}.json"), format!("{}\n{{\"completed\": 4", result(1.0)));
    project.write(&format!("results/{B}.json"), "");
    project.write(&format!("results/{C}.json"), "Traceback in /home/someone");
    assert_eq!(project.report("results --plan plan.json")["counts"]["failed"], 3);
    lacks(project.read("out/run.json"), &["Traceback"]);
}

#[test]
fn a_result_that_contradicts_its_cell_fails() {
    for (change, reason) in [
        (json!({"max_concurrency": 8}), "concurrency 8, but the plan has 4"),
        (json!({"random_input_len": "256", "random_output_len": 16}), "lengths 256/16"),
        (json!({"request_rate": 2.5}), "request rate 2.5"),
        (json!({"model_id": "org/other"}), "the model org/other"),
        (json!({"num_prompts": 8, "completed": 8}), "prompt count of 8"),
    ] {
        let (_, report) =
            planned(&[(A, with(result(9.0), change)), (B, with(result(9.0), json!({"model_id": "/models/org/b"})))]);
        assert_eq!(column(&report["cells"], "status")[..2], ["failed", "passed"]);
        has(&cell(&report, A)["reason"], &[reason]);
    }
}

#[test]
fn each_cell_has_its_own_baseline() {
    let project = Project::new();
    project.night(1, &[(A, result(100.0)), (B, result(50.0))]);
    project.night(2, &[(A, result(101.0))]);
    let report = project.night(3, &[(A, result(100.0)), (B, result(50.0))]);
    assert_eq!([&cell(&report, A)["baseline"]["run"], &cell(&report, B)["baseline"]["run"]], ["2", "1"]);
    has(project.read("out/summary.md"), &["1 result, 2 days old"]);
    has(&project.night(40, &[(A, result(100.0))])["warnings"], &["Stale baseline"]);
}

#[test]
fn pull_requests_are_compared_with_main_and_stay_out_of_it() {
    let project = Project::new();
    project.night(1, &[(A, result(100.0))]);
    let site = project.tree("site");
    for (day, rule) in [(2, "fixed"), (3, "adaptive")] {
        let report =
            project.night_with(day, &[(A, result(80.0))], "--ref refs/pull/7/merge", &format!("--rule {rule}"));
        assert_eq!(
            (&cell(&report, A)["verdict"], &cell(&report, A)["comparisons"][0]["baseline"]),
            (&json!("regressed"), &json!(100.0))
        );
    }
    assert_eq!(project.tree("site"), site);
}

fn against(before: Value, after: Value) -> (Project, Value) {
    let project = Project::new();
    project.results("before", &[("x", with(result(100.0), before))]);
    project.results("after", &[("x", with(result(100.0), after))]);
    let mut report = project.report("after --baseline before --rule fixed");
    (project, report["cells"][0].take())
}

#[test]
fn the_fixed_rule_is_inclusive() {
    for (metric, flagged, passes) in
        [("output_throughput", 95.0, 95.01), ("mean_ttft_ms", 110.0, 109.99), ("mean_tpot_ms", 11.0, 10.999)]
    {
        assert_eq!(against(json!({}), json!({metric: flagged})).1["verdict"], "regressed", "{metric}");
        assert_eq!(against(json!({}), json!({metric: passes})).1["verdict"], "ok", "{metric}");
    }
}

#[test]
fn a_zero_baseline_is_not_comparable_and_changes_say_their_direction() {
    let (project, cell) = against(json!({"mean_tpot_ms": 0}), json!({"mean_tpot_ms": 12, "mean_ttft_ms": 230}));
    has(&cell["notes"], &["TPOT is not comparable"]);
    has(project.read("out/summary.md"), &["| 100 ms | 230 ms | +130%, worse |"]);
    project.tree("out").values().for_each(|text| lacks(text, &["NaN", "Infinity", "inf%"]));
}

#[test]
fn differing_measured_lengths_are_pointed_out() {
    let (_, cell) = against(json!({"total_input_tokens": 128 * 40}), json!({"total_input_tokens": 60 * 40}));
    has(&cell["notes"], &["mean input lengths differ: 60 against 128"]);
}

#[test]
fn without_a_plan_cells_are_joined_by_identity() {
    let project = Project::new();
    let of = |model: &str, throughput, rate: &str| {
        with(result(throughput), json!({"model_id": model, "request_rate": rate}))
    };
    project.results("before", &[("1", of("A", 10.0, "inf")), ("2", of("B", 20.0, "inf")), ("3", of("C", 30.0, "inf"))]);
    project.results("after", &[("1", of("C", 30.0, "inf")), ("2", of("A", 10.0, "inf")), ("3", of("A", 1.0, "2"))]);
    let report = project.report("after --baseline before --default-backend X");
    assert_eq!(column(&report["cells"], "id"), ["C", "A", "A-r2", "B"]);
    assert_eq!(column(&report["cells"], "verdict"), ["ok", "ok", "new", "null"]);
    assert_eq!([&cell(&report, "B")["status"], &cell(&report, "A")["backend"]], ["missing", "X"]);
}

#[test]
fn per_gpu_figures_use_the_real_count() {
    for (settings, gpus) in [
        ("tp: 4\nargs: --data-parallel-size 4", 16.0),
        ("args: -tp 8 --dp_size=8 --enable-dp-attention", 8.0),
        ("tp: 4\ngpus: 24\ndecode_gpus: 16", 24.0),
    ] {
        let project = Project::with_suite(&format!("{SUITE}{settings}"));
        let metrics = cell(&project.night(1, &[(A, result(6000.0))]), A)["metrics"].clone();
        assert_eq!(
            [&metrics["output_throughput_per_gpu"], &metrics["total_throughput_per_gpu"]],
            [6000.0 / gpus, 12000.0 / gpus]
        );
        if gpus == 24.0 {
            has(
                project.read("out/summary.md"),
                &["throughput per GPU (tok/s) | throughput per decode GPU (tok/s)", "| 250 | 375 |"],
            );
        }
    }
}

#[test]
fn a_long_summary_is_cut_with_problems_first() {
    let sweep: Vec<_> = (1..=5000).collect();
    let name = "long-".repeat(30);
    let mut project = Project::with_suite(&format!(
        "version: 1\nworkloads: [{{ isl: 1, osl: 1, prompts: 40, concurrency: {sweep:?} }}]\nmodels: [{{ id: m, name: {name}, path: x }}]"
    ));
    project.plan_day(1, "");
    (1..5000).for_each(|c| project.write(&format!("results/m-1-1-{c}-0.8.json"), result(9.0).to_string()));
    project.set("GITHUB_STEP_SUMMARY", "step");
    project.set("GITHUB_OUTPUT", "outputs");
    has(
        project.ok("report results --plan plan.json --out out --title Nightly").err,
        &["::error::m-1-1-5000-0.8 missing"],
    );
    for summary in [project.read("step"), project.read("out/summary.md")] {
        assert!(summary.len() <= 1 << 20 && summary.starts_with("## Nightly"));
        has(&summary[..600], &["m-1-1-5000-0.8 | **missing**"]);
        has(summary.lines().last().unwrap(), &["Cut to fit", "more rows (All results)"]);
    }
    assert_eq!(project.read("out/summary-full.md").matches(&name).count(), 5000);
    has(project.read("outputs"), &["passed=4999\n", "missing=1\n", "has_regressions=false\n"]);
}

#[test]
fn text_from_results_stays_text() {
    let mut project = Project::new();
    project.set("GITHUB_ACTIONS", "true");
    let name = "=SUM(A1) <img src=x> @team [x](y) | #12\n::error::boom ##[group]";
    project.results("results", &[("x", with(result(9.0), json!({"benchmark_model_name": name, "completed": 1})))]);
    let log = project.ok("report results --out out").err;
    assert_eq!(log.lines().filter(|line| line.trim_start().starts_with("::")).count(), 1);
    lacks(log, &["##["]);
    lacks(project.read("out/summary.md"), &["<img", "@team", "[x](y)", " | #12", "#12", "\n::"]);
    let csv = project.read("out/results.csv");
    assert!(
        csv::Reader::from_reader(csv.as_bytes())
            .records()
            .all(|row| row.unwrap().iter().all(|field| !field.starts_with('=')))
    );
}

#[test]
fn results_that_forbid_publishing_are_not_published() {
    let withheld = with(result(9.0), json!({"dashboard_publish_allowed": "no"}));
    let (project, report) = planned(&[(A, withheld.clone())]);
    assert!(report["publish"] == false && !project.path("site").exists());
    project.night(2, &[(A, withheld), (B, result(9.0))]);
    let history = project.ok("history export --site site").out;
    assert!(history.contains(B) && !history.contains(A));
}

#[test]
fn it_writes_the_files_of_the_old_pipeline() {
    let project = Project::with_suite(&SUITE.replace("id: a,", "id: a, dashboard_name: Old A,"));
    project.night(1, &[(A, result(100.0))]);
    project.night_with(2, &[(A, result(80.123))], "", "--rule fixed --atom-report --action-list");
    let atom = project.json("out/regression_report.json");
    assert_eq!((&atom["regression_count"], &atom["regressions"][0]["conc"]), (&json!(1), &json!(4)));
    assert_eq!(
        atom["regressions"][0]["metrics"]["total_token_throughput"],
        json!({"current": 160.246, "baseline": 200.0, "pct": -19.88})
    );
    assert_eq!(
        project.json("out/benchmark-action.json")[0],
        json!({"name": "B::Old A 128/16 c=4 throughput (tok/s)", "unit": "tok/s", "value": 80.12})
    );
}

#[test]
fn the_demo_ends_in_a_report_and_a_dashboard() {
    let mut project = Project::new();
    project.set("GITHUB_REF", "refs/pull/1/merge");
    has(project.ok("demo --out demo").out, &["demo/report/summary.md", "demo/site/index.html", "simulated"]);
    let report = project.json("demo/report/report.json");
    lacks(project.ok("status --site demo/site").out, &["overdue"]);
    assert!(!project.json("demo/fleet/report/report.json")["rankings"][0]["cells"][1].is_null());
    assert_eq!([&report["counts"]["failed"], &report["counts"]["regressed"], &report["counts"]["ok"]], [2, 10, 48]);
    has(project.read("demo/site/view/badges/sglang.svg"), &["1 failing"]);
    has(project.read("demo/report/summary.md"), &["the cause is the image", "the cause is the machine"]);
    has(project.read("demo/report/summary.md"), &["why: Simulated: A decode step takes", "in place of"]);
    has(project.refuses("demo --out ."), &["not empty"]);
}
