use crate::support::*;
use serde_json::{Value, json};

const WATCHED: &str = "\
version: 1
include: common.yaml
workloads: [{ isl: 128, osl: 16, concurrency: [4] }]
push: {}
pull_request: { forks: true, labels: { bench-b: b, bench: changed } }
models:
  - { id: a, path: org/a, paths: ['src/a/**', '!**.md'] }
  - { id: b, path: org/b, paths: src/b/** }
  - { id: c, path: org/c, family: f }
jobs: [{ id: release, commands: ['true'] }]
";

fn commit(project: &Project, file: &str, text: &str) -> String {
    project.write(file, text);
    project.git(&format!("add s.yaml common.yaml {file}"));
    project.git("commit --quiet --message change");
    project.git("rev-parse HEAD").trim().into()
}

fn repository() -> (Project, String) {
    let project = Project::with_suite(WATCHED);
    project.git("init --quiet --initial-branch main");
    let first = commit(&project, "common.yaml", "version: 1\nfamilies: { f: { args: --one } }");
    (project, first)
}

fn jobs(project: &Project, flags: &str) -> Vec<String> {
    let mut ids = column(&project.plan(&format!("s.yaml {flags}"))["jobs"], "id");
    ids.sort();
    ids
}

#[test]
fn only_what_differs_from_the_commit_runs() {
    let (project, _) = repository();
    let after = |file: &str, text: &str| {
        commit(&project, file, text);
        jobs(&project, "--changed-since HEAD~1")
    };
    assert_eq!(after("src/a/é.py", "1"), [A]);
    assert!(after("src/a/notes.md", "1").is_empty());
    assert_eq!(after("common.yaml", "version: 1\nfamilies: { f: { args: --two } }"), [C]);
    assert!(after("s.yaml", &format!("repeats: 2\ntimeout_minutes: 5\n{WATCHED}")).is_empty());
    assert!(after("s.yaml", &WATCHED.replace("id: b,", "id: bee, formerly: b,").replace("b: b", "b: bee")).is_empty());
    commit(&project, "s.yaml", WATCHED);
    assert_eq!(after("s.yaml", &WATCHED.replace("[4]", "[4, 8]")), [A, B, C].map(|id| id.replace("-4-", "-8-")));
    assert_eq!(jobs(&project, "--changed-since HEAD~1 --input models=b"), ["b-128-16-8-0.8"]);
    has(project.refuses("matrix s.yaml --changed-since nowhere"), &["`nowhere` is no commit"]);
}

#[test]
fn a_push_runs_what_changed_since_each_cell_was_measured() {
    let (project, first) = repository();
    let measure = |day: u32, commit: &str, models: &str, ids: &[&str]| {
        project.plan(&format!(
            "s.yaml --input models={models} --run-id {day} --now 2026-01-0{day}T00:00:00Z --commit {commit}"
        ));
        project.results("results", &ids.iter().map(|id| (*id, result(100.0))).collect::<Vec<_>>());
        project.report("results --plan plan.json --site site");
        project.ok("publish out --site site");
    };
    let push = |before: &str| {
        project.write("event.json", json!({"before": before}).to_string());
        jobs(&project, "--event push --event-path event.json --site site")
    };
    let dropped = commit(&project, "src/a/x.py", "1");
    assert_eq!(push(&first), [A]);
    measure(1, &first, "a,b,c", &[A, B, C]);
    // This night was of a later commit, and has no result of a.
    measure(2, &dropped, "a,c", &[C]);
    let last = commit(&project, "src/b/x.py", "1");
    assert_eq!(push(&dropped), [A, B]);
    measure(3, &last, "a,b", &[A, B]);
    assert!(push(&dropped).is_empty());
    assert!(jobs(&project, "--event push --ref refs/heads/other").is_empty());
}

#[test]
fn a_label_adds_its_models_and_covers_one_commit_of_a_fork() {
    let (project, first) = repository();
    commit(&project, "src/a/x.py", "1");
    let on = |action: &str, label: Value, from: &str| {
        let pull = json!({
            "number": 1, "labels": [{"name": "Bench-B"}, {"name": "docs"}], "head": {"repo": {"full_name": from}},
            "base": {"ref": "main", "sha": first, "repo": {"full_name": "o/r"}},
        });
        project
            .write("event.json", json!({"action": action, "label": {"name": label}, "pull_request": pull}).to_string());
        jobs(&project, "--event pull_request --event-path event.json")
    };
    assert_eq!(on("labeled", json!("Bench-B"), "o/r"), [B]);
    assert_eq!(on("labeled", json!("bench"), "o/r"), [A, B]);
    assert_eq!(on("synchronize", Value::Null, "o/r"), [B]);
    assert!(on("labeled", json!("docs"), "o/r").is_empty());
    assert_eq!(on("labeled", json!("bench"), "fork/r"), [A]);
    assert!(on("synchronize", Value::Null, "fork/r").is_empty());
}
