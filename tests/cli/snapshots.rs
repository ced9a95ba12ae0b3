//! Each output that people read, whole. `INSTA_UPDATE=always cargo test snapshots` writes them again.

use crate::api::{call, connected, thread_store};
use crate::support::*;
use insta::assert_snapshot;
use serde_json::json;

/// Two good nights, and two on which `a` is slower and `b` completes nothing.
fn troubled(project: &Project) {
    let dead = json!({"num_prompts": 40, "completed": 0, "duration": 1});
    for day in 1..=4 {
        let (a, b) = if day <= 2 { (result(100.0), result(200.0)) } else { (result(80.0), dead.clone()) };
        project.night(day, &[(A, a), (B, b), (C, result(50.0))]);
    }
}

#[test]
fn the_help() {
    assert_snapshot!("help", Project::new().ok("--help").out);
}

#[test]
fn the_help_lists_every_command() {
    let project = Project::new();
    let help = project.ok("--help").out;
    let script = project.ok("completions fish").out;
    let at_the_top = script.lines().filter(|line| line.contains("needs_command"));
    let commands: Vec<&str> = at_the_top.filter_map(|line| line.split(" -a \"").nth(1)?.split('"').next()).collect();
    assert!(commands.len() > 10);
    for command in commands.into_iter().filter(|command| !["help", "guard"].contains(command)) {
        has(&help, &[&format!("\n  {command} ")]);
    }
}

#[test]
fn what_is_said_before_a_run() {
    let mut project = Project::new();
    project.write("s.yaml", "");
    project.ok("init s.yaml");
    project.script("bin/docker", "exit 1");
    let root = project.path("").canonicalize().unwrap().display().to_string();
    assert_snapshot!("check", project.ok("check s.yaml").out);
    assert_snapshot!("explain", project.ok("check s.yaml --explain qwen3-0.6b-1024-1024-4-0.8").out);
    assert_snapshot!("preview", project.ok("matrix s.yaml --preview --now 2026-01-01T00:00:00Z").out);
    let commands = project.ok("run s.yaml --filter qwen3-0.6b-1024-1024-4- --no-container --dry-run").out;
    assert_snapshot!("dry_run", commands.replace(&root, "."));
    project.set("GITHUB_STEP_SUMMARY", project.path("step.md").display());
    project.ok("matrix s.yaml --input models=all");
    assert_snapshot!("plan_summary", project.read("step.md"));
}

#[test]
fn what_is_said_of_a_troubled_night() {
    let api = thread_store(Vec::new());
    let project = connected(&api);
    troubled(&project);
    assert_snapshot!("summary", project.read("out/summary.md"));
    assert_snapshot!("results_csv", project.read("out/results.csv"));
    assert_snapshot!("report_log", project.ok("report results --plan plan.json --site site --out again").err);
    assert_snapshot!("backtest", project.ok("backtest --site site").out);
    assert_snapshot!("feed", project.read("site/view/feeds/s.xml"));
    assert_snapshot!("badge", project.read("site/view/badges/s.svg"));
    call(&project, 0, "issues out");
    let issues = api
        .asked("POST")
        .into_iter()
        .map(|post| format!("# {}\n{}\n", post.body["title"], post.body["body"].as_str().unwrap()));
    assert_snapshot!("issues", issues.collect::<String>());
}
