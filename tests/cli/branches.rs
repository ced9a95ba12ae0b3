//! Every command agrees on whether a run is the main branch's.

use crate::known_issues::crash;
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

#[test]
fn a_branch_is_told_whether_main_fails_in_the_same_way() {
    let project = steady();
    let note = |result: serde_json::Value| {
        cell(&project.night_with(11, &[(A, result)], "--ref refs/heads/fix", ""), A)["notes"].to_string()
    };
    assert_eq!(note(crash()), "[]");
    project.night(10, &[(A, crash())]);
    has(note(crash()), &["main fails in the same way, since 10 Jan: 0 of 40 requests completed"]);
    has(project.read("out/summary.md"), &["### What comes from main\n\n- a-128"]);
    has(note(with(result(100.0), serde_json::json!({"completed": 30}))), &["main fails too, but in another way"]);
    lacks(project.read("out/summary.md"), &["What comes from main"]);
}

#[test]
fn a_branch_at_mains_earlier_level_is_told_whether_it_is_behind() {
    let project = steady();
    project.git("init --quiet --initial-branch main");
    let [before, gain, after] = ["before", "gain", "after"].map(|message| {
        project.git(&format!("commit --quiet --allow-empty --message {message}"));
        project.git("rev-parse HEAD").trim().to_string()
    });
    let night = |day: u32, speed: f64, commit: &str, branch: &str| {
        let identity =
            format!("--now 2026-01-{day}T00:00:00Z --run-id {day} --commit {commit} --ref refs/heads/{branch}");
        project.plan(&format!("s.yaml --input models=a {identity}"));
        project.results("results", &[(A, result(speed))]);
        let report = project.report("results --plan plan.json --site site");
        project.ok("publish out --site site");
        cell(&report, A)["notes"].to_string()
    };
    for (day, commit) in [(10, &gain), (11, &after), (12, &after), (13, &after)] {
        night(day, 120.0, commit, "main");
    }
    has(night(14, 100.5, &before, "fix"), &[&format!("level from before 10 Jan ({}), and is behind main", &gain[..9])]);
    has(night(14, 100.5, &after, "fix"), &["undoes main's gain"]);
    has(night(14, 100.5, "not-here", "fix"), &["if it is behind main"]);
    assert_eq!(night(14, 85.0, &before, "fix"), "[]");
}
