use crate::mock::{Mock, reply};
use crate::support::*;
use serde_json::{Value, json};

fn ago(minutes: i64) -> String {
    (chrono::DateTime::<chrono::Utc>::from(std::time::SystemTime::now()) - chrono::Duration::minutes(minutes))
        .to_rfc3339()
}

fn connected(mock: &Mock) -> Project {
    let mut project = Project::new();
    project.set("GITHUB_API_URL", &mock.url);
    project.set("GITHUB_REPOSITORY", "o/r");
    project.set("GITHUB_TOKEN", "t");
    project
}

#[test]
fn only_a_late_run_that_does_nothing_but_wait_is_given_up() {
    let job = |status: &str, ended: Option<i64>| json!({"name": "j", "status": status, "created_at": ago(500), "completed_at": ended.map(ago)});
    let others =
        [job("completed", Some(60)), job("in_progress", None), job("completed", Some(1)), job("completed", Some(60))];
    let mock = Mock::start(move |request, _| {
        let run = request.line.split('/').nth(6).and_then(|id| id.parse::<usize>().ok());
        let started = |id: usize| json!({"id": id, "run_started_at": ago(if id == 3 { 100 } else { 500 })});
        match run {
            Some(_) if request.line.starts_with("POST") => reply(202, json!({})),
            Some(id) => reply(200, json!({"total_count": 2, "jobs": [job("queued", None), others[id]]})),
            None => reply(200, json!({"workflow_runs": (0..4).map(started).collect::<Value>()})),
        }
    });
    has(connected(&mock).ok("github deadline --workflow s.yml --hours 8").err, &["gave up run 0"]);
    let cancels: Vec<_> = mock.asked("POST").into_iter().map(|request| request.line).collect();
    assert_eq!(cancels, ["POST /repos/o/r/actions/runs/0/cancel"]);
}

#[test]
fn a_cell_that_no_runner_took_is_missing_for_that_reason() {
    let job = |model: &str, runner: Value| json!({"name": format!("run 0 / {model} 128/16 c=4"), "conclusion": "cancelled", "runner_name": runner});
    let jobs = json!({"total_count": 2, "jobs": [job("b", json!("")), job("c", json!("gpu-1"))]});
    let mock = Mock::start(move |_, _| reply(200, jobs.clone()));
    let project = connected(&mock);
    project.plan_day(1, "");
    project.results("results", &[(A, result(100.0))]);
    project.ok("github unstarted --plan plan.json --out results");
    let report = project.report("results --plan plan.json");
    assert_eq!(column(&report["cells"], "status"), ["passed", "missing", "missing"]);
    assert_eq!(cell(&report, B)["reason"], "its job was still queued for self-hosted when the run was given up");
    assert_eq!(cell(&report, C)["reason"], "no result was found");
    assert_eq!(report["publish"], true);
}

#[test]
fn long_names_that_start_alike_are_told_apart_within_what_the_api_keeps() {
    let name = "N".repeat(120);
    let suite = SUITE
        .replace("id: a,", &format!("id: a, name: {name}a{name},"))
        .replace("id: b,", &format!("id: b, name: {name}b{name},"));
    let rows = Project::with_suite(&suite).ok("matrix s.yaml --input models=all --slim").json();
    let listed = format!("nightly / run 0 / {}", rows["include"][1]["name"].as_str().unwrap());
    assert!(listed.chars().count() <= 100, "{listed}");
    let mock = Mock::start(move |_, _| reply(200, json!({"jobs": [{"name": listed, "conclusion": "cancelled"}]})));
    let project = connected(&mock);
    project.write("s.yaml", suite);
    project.plan_day(1, "");
    has(project.ok("github unstarted --plan plan.json --out results").err, &["1 job never got a runner"]);
}

#[test]
fn a_called_suite_finds_its_runs_under_their_callers() {
    let run = |id: u32, file: &str| {
        let called = json!([{"path": format!("O/r/.github/workflows/{file}@abc")}]);
        json!({"id": id, "head_branch": "main", "conclusion": "success", "run_started_at": ago(500), "referenced_workflows": called})
    };
    let mock = Mock::start(move |request, _| match request.line.split('?').next().unwrap() {
        "GET /repos/o/r/actions/runs" => reply(200, json!({"workflow_runs": [run(9, "other-s.yml"), run(8, "s.yml")]})),
        "GET /repos/o/r/actions/workflows/s.yml/runs" => reply(200, json!({"workflow_runs": []})),
        line if line.ends_with("/jobs") => reply(200, json!({"jobs": [{"name": "j", "status": "queued"}]})),
        _ => reply(200, json!({"artifacts": []})),
    });
    let mut project = connected(&mock);
    project.set("GITHUB_RUN_ID", 7);
    project.set("GITHUB_REF_NAME", "main");
    project.ok("github newest --workflow s.yml");
    has(project.refuses("github newest --workflow s.yml --callers"), &["run 8 has succeeded"]);
    has(project.ok("github deadline --workflow s.yml --callers --hours 8").err, &["gave up run 8", "1 run given up"]);
    project.ok("github baseline --workflow s.yml --callers --out baseline");
    assert_eq!(mock.asked("GET /repos/o/r/actions/runs/8/artifacts").len(), 1);
    assert!(mock.asked("GET /repos/o/r/actions/runs/9").is_empty());
}

#[test]
fn another_label_waits_for_the_commits_verdict_and_repeats_it() {
    for (conclusion, current, status, said) in [
        ("success", 7, 0, "run 5 of this commit passed"),
        ("failure", 7, 2, "`failure`"),
        ("success", 3, 2, "no run yet"),
    ] {
        let mut has_ended = false;
        let mock = Mock::start(move |_, _| {
            let previous = match std::mem::replace(&mut has_ended, true) {
                true => json!({"id": 5, "status": "completed", "conclusion": conclusion}),
                false => json!({"id": 5, "status": "in_progress"}),
            };
            let runs = json!([{"id": 7, "status": "in_progress"}, previous, {"id": 4, "conclusion": "success"}]);
            reply(200, json!({"workflow_runs": runs}))
        });
        let mut project = connected(&mock);
        project.write("event.json", json!({"pull_request": {"head": {"sha": "abc"}}}).to_string());
        project.set("GITHUB_EVENT_PATH", "event.json");
        project.set("GITHUB_RUN_ID", current);
        has(project.exits(status, "github verdict --workflow s.yml").err, &[said]);
        has(&mock.asked("GET")[0].line, &["head_sha=abc&event=pull_request"]);
    }
}
