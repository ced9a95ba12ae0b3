//! What GitHub's events mean for a plan.

use crate::support::*;
use serde_json::{Value, json};

const MAIN: &str = "--ref refs/heads/main";

/// The plan, and all that planning says and puts out.
fn planned(more: &str, event: &str, payload: Value, flags: &str) -> (Value, String) {
    let mut project = Project::with_suite(&format!("{SUITE}{more}"));
    project.set("GITHUB_SHA", "tip");
    project.set("GITHUB_OUTPUT", project.path("outputs").display());
    project.write("event.json", payload.to_string());
    let said = project.ok(&format!("matrix s.yaml --event {event} --event-path event.json --plan plan.json {flags}"));
    (project.json("plan.json"), said.err + &project.read("outputs"))
}

fn pull_request(from: &str, sender: &str) -> Value {
    let base = json!({"ref": "main", "repo": {"full_name": "org/r"}});
    json!({"sender": {"login": sender}, "pull_request": {"head": {"repo": {"full_name": from}}, "base": base}})
}

#[test]
fn the_first_push_runs_all_that_a_push_can() {
    let (plan, said) = planned("push: { models: [a, b] }", "push", json!({"before": "0".repeat(40)}), MAIN);
    assert_eq!(column(&plan["cells"], "model"), ["a", "b"]);
    has(said, &["the first push to main"]);
}

#[test]
fn a_run_after_another_workflow_is_of_that_workflows_commit() {
    let earlier = json!({"workflow_run": {"head_branch": "main", "head_sha": "built"}});
    for (flag, commit) in [("", "built"), ("--commit given", "given")] {
        let (plan, _) = planned("", "workflow_run", earlier.clone(), &format!("{MAIN} --input models=a {flag}"));
        assert_eq!(plan["run"]["commit"], commit);
    }
}

#[test]
fn a_call_from_a_pull_request_fails_on_a_regression() {
    let flags = format!("{MAIN} --input models=a");
    has(
        planned("", "workflow_call", pull_request("org/r", "ann"), &flags).1,
        &["fail_on=failed,missing,partial,regressed\n"],
    );
    has(planned("", "workflow_call", json!({}), &flags).1, &["fail_on=failed,missing,partial\n"]);
}

#[test]
fn a_pull_request_with_no_secrets_is_skipped_only_if_it_would_push_an_image() {
    let image = "image: org/engine:latest\n";
    for (more, compare, from, sender, skipped_for) in [
        (image, false, "fork/r", "ann", Some("a fork")),
        (image, false, "org/r", "dependabot[bot]", Some("Dependabot")),
        (image, false, "org/r", "ann", None),
        (image, true, "fork/r", "ann", None),
        ("", false, "org/r", "dependabot[bot]", None),
    ] {
        let more = format!("{more}pull_request: {{ models: a, forks: true, compare: {compare} }}");
        let (plan, said) = planned(&more, "pull_request", pull_request(from, sender), "--ref refs/pull/1/merge");
        assert_eq!(plan["cells"] == json!([]), skipped_for.is_some(), "{more} {from} {sender}");
        if let Some(whose) = skipped_for {
            has(said, &[&format!("a pull request of {whose} gets no secrets")]);
        }
    }
}

#[test]
fn an_image_that_a_branch_ignores_says_how_to_allow_it() {
    let flags = "--ref refs/heads/release-1 --input models=a --input image=org/engine:1";
    has(planned("image: org/engine:latest", "workflow_dispatch", json!({}), flags).1, &["image.allow_on_branches"]);
}

#[test]
fn two_groups_on_one_day_both_run_and_a_model_can_be_left_to_runs_by_hand() {
    let schedule = "schedule:
  at: '23:00'
  except: c
  groups: { daily: { days: [mon, tue, wed], models: a }, weekly: { days: [wed, fri], models: 'all,!a' } }";
    for (day, group, models) in
        [("1,2", "daily", vec!["a"]), ("3", "daily+weekly", vec!["a", "b"]), ("5", "weekly", vec!["b"])]
    {
        let (plan, _) = planned(schedule, "schedule", json!({"schedule": format!("0 23 * * {day}")}), MAIN);
        assert_eq!(plan["group"], group);
        assert_eq!(column(&plan["cells"], "model"), models);
    }
    let project = Project::with_suite(&format!("{SUITE}{schedule}"));
    assert_eq!(project.ok("check s.yaml").err, "");
    assert_eq!(column(&project.plan("s.yaml --input models=weekly,c")["cells"], "model"), ["b", "c"]);
    project.ok("generate s.yaml");
    has(project.read(".github/workflows/s.yml"), &["\"0 23 * * 3\" # daily+weekly"]);
    project.write("s.yaml", format!("{SUITE}schedule: {{ at: '23:00', models: a }}"));
    has(project.ok("check s.yaml").err, &["never scheduled: b, c", "schedule.except"]);
}
