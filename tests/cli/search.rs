//! The search for the highest load that meets a latency target.

use crate::stand_ins::*;
use crate::support::*;
use serde_json::Value;

const ID: &str = "m-8-8-auto-0.8";

/// The stand-in's first token takes 10 ms for each user, so its capacity is 150.
fn searching(model: &str) -> Project {
    let workloads = "workloads: [{ isl: 8, osl: 8, concurrency: { search: [1, 1024] } }]";
    let project = project(&format!("gpus: 0, latency_target: {{ mean_ttft_ms: 1500 }}, {workloads}, {model}"));
    project.write("wait-per-user", "10");
    project
}

fn samples(project: &Project) -> usize {
    std::fs::read_dir(project.path(&format!("o/{ID}/benchgrid-loads"))).unwrap().count()
}

fn once(project: &Project, status: i32) -> Value {
    project.exits(status, "run s.yaml --out o");
    cells_with_nothing_left(project)[0].take()
}

fn night(project: &Project, day: u32) -> Value {
    project.plan_day(day, if day > 1 { "--site site" } else { "" });
    project.remove("o");
    project.ok("run --plan plan.json --out o");
    let mut report = project.report("o --plan plan.json --site site");
    project.ok("publish out --site site");
    report["cells"][0].take()
}

fn capacity(cell: &Value) -> u32 {
    cell["metrics"]["max_concurrency"].as_f64().unwrap_or_else(|| panic!("{cell:#}")) as u32
}

#[test]
fn one_server_serves_the_search_and_the_figures_are_those_of_the_answer() {
    let project = searching("args: 'ok --seqs {concurrency}', client_args: 'ok load={concurrency}'");
    let dry_run = project.ok("run s.yaml --dry-run").out;
    has(dry_run, &["--seqs 1024", "each load that the search tries from 1 to 1024"]);
    let cell = once(&project, 0);
    let found = capacity(&cell);
    assert!((143..=150).contains(&found) && samples(&project) <= 10, "{cell:#}");
    assert_eq!((cell["id"].as_str(), starts(&project)), (Some(ID), 1));
    assert_eq!(cell["metrics"]["mean_ttft_ms"], f64::from(10 * found));
    assert_eq!(cell["requested"], 10 * found);
    assert!(lines(&project, "client-arguments").contains(&format!("load={found}")));
    let highest = &project.json("o/report/report.json")["highest_loads"][0];
    assert_eq!(highest["concurrency"], found);
    has(&highest["limited_by"], &["has TTFT 15"]);
    has(project.ok("run s.yaml --out o --resume").err, &["skipped"]);
}

#[test]
fn a_night_begins_at_the_last_answer_and_the_capacity_can_regress() {
    let project = searching("");
    let first = capacity(&night(&project, 1));
    let second = night(&project, 2);
    assert_eq!((capacity(&second), samples(&project), second["verdict"].as_str()), (first, 4, Some("ok")));
    project.write("wait-per-user", "14");
    assert_eq!(night(&project, 3)["verdict"], "suspect");
    assert_eq!(night(&project, 4)["verdict"], "regressed");
    has(project.read("out/summary.md"), &["**regressed** m: capacity -2"]);

    project.write("s.yaml", project.read("s.yaml").replace("1500", "700"));
    has(&night(&project, 5)["notes"], &["not comparable: the latency target changed"]);

    let exported = project.ok("history export --site site").out;
    project.write("history.csv", &exported);
    project.ok("history import history.csv --site copy");
    has(project.ok("history export --site copy").out, &[",8,8,auto,", &format!(",{first},")]);
}

#[test]
fn a_server_that_falls_over_is_a_bound() {
    let project = searching("");
    project.write("most-users", "40");
    let cell = once(&project, 0);
    assert!((38..=40).contains(&capacity(&cell)), "{cell:#}");
    has(&cell["notes"], &["fell over: the server died during the benchmark"]);
}

#[test]
fn the_ends_of_the_range_are_said() {
    let project = searching("limits: { max_concurrency: 64 }");
    let cell = once(&project, 0);
    assert_eq!(capacity(&cell), 64);
    has(&cell["notes"], &["the top of the range, 64, meets the target"]);
    project.write("wait-per-user", "2000");
    assert_eq!(once(&project, 1)["reason"], "no load from 1 to 64 meets the latency target: c=1 has TTFT 2000 ms");
}

#[test]
fn what_no_load_can_mend_ends_the_search_early() {
    for (model, reason, taken) in
        [("args: die", "died before it was healthy", 1), ("client_args: fail", "at c=1, the client failed", 3)]
    {
        let project = searching(model);
        has(&once(&project, 1)["reason"], &[reason]);
        assert_eq!(samples(&project), taken, "{model}");
    }
    let project = searching("");
    project.write("s.yaml", project.read("s.yaml").replace("mean_ttft_ms", "p99_ttft_ms"));
    assert_eq!(once(&project, 1)["reason"], "the result has no p99_ttft_ms for the latency target");
    assert_eq!(samples(&project), 1);
}

#[test]
fn a_gate_is_for_the_answer_alone() {
    assert!(capacity(&once(&searching("gates: { min: { max_concurrency: 140 } }"), 0)) >= 140);
    has(&once(&searching("gates: { min: { max_concurrency: 200 } }"), 1)["reason"], &["is below the minimum 200"]);
}

#[test]
fn one_result_is_no_search() {
    let project = searching("");
    project.plan_day(1, "");
    project.results("results", &[(ID, result(100.0))]);
    has(&project.report("results --plan plan.json")["cells"][0]["reason"], &["only `benchgrid run` can make"]);
}

#[test]
fn a_search_that_cannot_work_is_refused() {
    for (before, now, error) in [
        ("latency_target: { mean_ttft_ms: 1500 }, ", "", "has no target"),
        ("[1, 1024]", "[64, 8]", "found a search of [64, 8]"),
        ("[1, 1024]", "[8]", "found a search of [8]"),
        ("search:", "serach:", "serach"),
        ("[1, 1024] }", "[1, 1024] }, rate: 2", "a search varies only the concurrency"),
        ("{concurrency}", "4", "its client is not told `{concurrency}`"),
    ] {
        let project = searching("");
        project.write("s.yaml", project.read("s.yaml").replace(before, now));
        has(project.refuses("check s.yaml"), &[error]);
    }
}

#[test]
fn a_comparison_of_searches_claims_no_more_than_their_steps_allow() {
    let project = searching("");
    has(project.ok("compare s.yaml --head env.OTHER=1 --out c").out, &["no different", "capacity +0%, -4"]);
}
