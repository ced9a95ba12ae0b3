use crate::support::*;
use serde_json::json;

fn throughputs(project: &Project) -> Vec<String> {
    project
        .ok("history export --site site")
        .out
        .lines()
        .skip(1)
        .map(|line| line.split(',').nth(10).unwrap().to_string())
        .collect()
}

#[test]
fn the_latest_attempt_wins_but_a_crash_never_replaces_a_pass() {
    let project = Project::new();
    project.night_with(1, &[(A, result(100.0))], "", "");
    project.night_with(2, &[(A, result(101.0)), (B, result(50.0))], "", "");
    project.night_with(2, &[(A, result(102.0)), (B, json!({"completed": 0, "duration": 1}))], "--attempt 2", "");
    assert_eq!(throughputs(&project), ["100", "102", "50"]);
    let site = project.tree("site");
    project.report("results --plan plan.json");
    has(project.ok("publish out --site site").err, &["already has"]);
    assert_eq!(project.tree("site"), site);
}

#[test]
fn everything_else_is_rebuilt_from_the_history() {
    let project = Project::with_suite(&format!("{SUITE}dashboard: {{ title: T, logo: logo.svg }}"));
    project.write("logo.svg", "<svg/>");
    project.verdicts(29, &[100.0, 100.0, 80.0, 80.0, 80.0]);
    project.ok("accept all --suite s --reason why --site site");
    project.verdicts(34, &[80.0]);
    project.copy("site/history", "bare/history");
    project.ok("history rebuild --site bare");
    assert_eq!(project.tree("bare"), project.tree("site"));
    assert!(project.tree("site/history").values().any(|content| content == "<svg/>"));
}

#[test]
fn only_known_fields_are_stored() {
    let project = Project::with_suite(&format!("{SUITE}args: --api-key sk-args\nenv: {{ KEY: sk-env }}"));
    project.night(
        1,
        &[(
            A,
            with(
                result(9.0),
                json!({"api_key": "sk-result", "generated_texts": ["sk-text"], "model_id": "/sk-path/a"}),
            ),
        )],
    );
    project
        .tree("site")
        .values()
        .for_each(|content| lacks(content, &["sk-args", "sk-env", "sk-result", "sk-text", "sk-path"]));
}

#[test]
fn other_peoples_files_are_not_overwritten_unasked() {
    let project = Project::new();
    project.plan_day(1, "");
    project.results("results", &[(A, result(9.0))]);
    project.report("results --plan plan.json");
    project.write("site/index.html", "<html>theirs</html>");
    project.write("site/data.js", "theirs");
    has(project.refuses("publish out --site site"), &["index.html was not written by benchgrid", "--adopt"]);
    assert_eq!(project.tree("site").len(), 2);
    project.ok("publish out --site site --data-only");
    has(project.refuses("publish out --site site"), &["--adopt"]);
    project.ok("publish out --site site --adopt");
    assert!(project.read("site/index.html").contains("benchgrid") && project.read("site/data.js") == "theirs");
}

#[test]
fn a_renamed_variant_keeps_its_history() {
    let suite = |variant: &str| SUITE.replace("path: org/a", &format!("path: org/a, variants: [{variant}]"));
    let project = Project::with_suite(&suite("{ suffix: -dp }"));
    project.night(1, &[("a-dp-128-16-4-0.8", result(100.0))]);
    let stored = project.tree("site/history");
    project.write("s.yaml", suite("{ suffix: -dpa }"));
    has(
        project.ok("check s.yaml --site site").out,
        &["no history: a-dpa-128-16-4-0.8", "matches no cell: B::a DP (128/16 c=4)"],
    );
    project.write("s.yaml", suite("{ suffix: -dpa, formerly: -dp }"));
    assert_eq!(project.night(2, &[("a-dpa-128-16-4-0.8", result(80.0))])["cells"][0]["verdict"], "suspect");
    assert!(stored.iter().all(|(name, content)| project.read(&format!("site/history/{name}")) == *content));
}

#[test]
fn local_runs_get_ids_of_their_own() {
    let project = Project::new();
    project.results("results", &[("x", result(9.0))]);
    for _ in 0..2 {
        project.report("results");
        project.ok("publish out --site site");
    }
    assert_eq!(throughputs(&project).len(), 2);
    has(project.refuses("publish out --remote nowhere.git"), &["--allow-local"]);
}
