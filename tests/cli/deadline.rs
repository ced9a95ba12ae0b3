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
