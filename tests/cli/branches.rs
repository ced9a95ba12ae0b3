//! Every command agrees on whether a run is the main branch's.

use crate::support::*;
use serde_json::json;

const PLAN: &str = "s.yaml --input models=all";

fn checkout() -> Project {
    let project =
        Project::with_suite("version: 1\njobs: [{ id: j, commands: [touch ran], on_main: [touch released] }]");
    project.git("init --quiet --initial-branch main");
    project.git("commit --quiet --allow-empty --message first");
    project.results("results", &[(A, result(100.0))]);
    project
}

#[test]
fn outside_actions_the_checkout_decides() {
    let project = checkout();
    assert_eq!(project.plan(PLAN)["publish"], true);
    assert_eq!(project.report("results")["publish"], true);
    for other in ["-b feature", "--detach"] {
        project.git(&format!("checkout --quiet {other}"));
        assert_eq!(project.report("results")["publish"], false);
        assert_eq!(project.plan(&format!("{PLAN} --ref refs/heads/main"))["publish"], true);
        assert_eq!(project.plan(PLAN)["publish"], false);
        project.ok("run --plan plan.json");
        assert!(project.path("ran").exists() && !project.path("released").exists());
    }
}

#[test]
fn mains_plan_does_not_run_on_another_branch() {
    let project = checkout();
    project.plan(PLAN);
    project.git("checkout --quiet -b feature");
    has(project.refuses("run --plan plan.json"), &["the checkout is on feature"]);
    project.git("checkout --quiet main");
    project.ok("run --plan plan.json");
    assert!(project.path("released").exists());
}

#[test]
fn a_call_for_a_pull_request_is_not_mains() {
    let mut project = checkout();
    project.write("event.json", json!({"pull_request": {"number": 7}}).to_string());
    project.set("GITHUB_EVENT_NAME", "workflow_call");
    project.set("GITHUB_EVENT_PATH", "event.json");
    project.set("GITHUB_REF", "refs/heads/main");
    has(project.ok(&format!("matrix {PLAN}")).err, &["for a pull request", "never published"]);
    assert_eq!(project.plan(PLAN)["publish"], false);
    assert_eq!(project.report("results")["publish"], false);
}
