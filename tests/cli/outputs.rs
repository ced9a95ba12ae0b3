//! No output replaces a file that benchgrid did not write.

use crate::stand_ins;
use crate::support::*;

#[track_caller]
fn refuses_to_replace(project: &Project, file: &str, content: &str, command: &str) {
    project.write(file, content);
    let before = project.tree("");
    has(project.refuses(command), &[file]);
    assert_eq!(project.tree(""), before);
    std::fs::remove_file(project.path(file)).unwrap();
}

#[test]
fn a_plan_or_a_report_replaces_only_its_like() {
    let project = Project::new();
    project.results("mine", &[(A, result(100.0))]);
    for (name, content) in
        [("summary.md", "## Notes"), ("results.csv", "a,b"), ("run.json", "{}"), ("report.json", "{}")]
    {
        refuses_to_replace(&project, &format!("mine/{name}"), content, "report mine --out mine");
    }
    project.ok("report mine --out mine");
    project.ok("report mine --out mine");
    refuses_to_replace(&project, "mine/results.csv", "id;status;my notes", "report mine --out mine");
    refuses_to_replace(&project, "t.yaml", SUITE, "matrix t.yaml --plan t.yaml");
    refuses_to_replace(&project, "r.json", &project.read("mine/report.json"), "matrix s.yaml --plan r.json");
    project.ok("matrix s.yaml --plan /dev/stdout");
}

#[test]
fn a_run_looks_before_it_starts_a_server() {
    let project = stand_ins::project("");
    refuses_to_replace(&project, "o/plan.json", "{}", "run s.yaml --out o");
    refuses_to_replace(&project, "o/report/summary.md", "## Notes", "run s.yaml --out o");
    refuses_to_replace(&project, "o/summary.md", "## Notes", "compare s.yaml --head args=x --out o");
}

#[test]
fn an_import_never_replaces_its_catalog() {
    let catalog = r#"[{"display": "M", "path": "org/m", "prefix": "m", "args": "", "runner": "r", "env_vars": ""}]"#;
    refuses_to_replace(&Project::new(), "models.json", catalog, "import models.json --out ./models.json --force");
}

#[test]
fn a_workflow_stays_its_suites_and_goes_with_it() {
    let project = Project::new();
    project.ok("generate s.yaml");
    for other in ["s-jobs.yaml", "b/s.yaml"] {
        project.write(other, SUITE);
        has(project.refuses(&format!("generate {other}")), &["is the workflow of s.yaml"]);
    }
    project.write(".github/workflows/mine.yml", project.read(".github/workflows/s.yml"));
    std::fs::rename(project.path("s.yaml"), project.path("new.yaml")).unwrap();
    has(project.exits(1, "generate new.yaml --check").err, &["s.yml still runs"]);
    has(project.ok("generate new.yaml").err, &["removed .github/workflows/s.yml", "mine.yml still runs"]);
    assert_eq!(
        Vec::from_iter(project.tree(".github/workflows").into_keys()),
        ["benchgrid-decisions.yml", "benchgrid-experiments.yml", "mine.yml", "new-jobs.yml", "new.yml"]
    );
}

#[test]
fn an_earlier_releases_workflows_go_when_their_own_suite_is_generated() {
    let project = Project::new();
    project.write("t.yaml", SUITE);
    for suite in ["s", "t"] {
        let text = format!("# Written by `benchgrid generate {suite}.yaml`. Edit the suite.\nname: {suite} compare\n");
        project.write(&format!(".github/workflows/{suite}-compare.yml"), text);
    }
    let accept = "# Written by `benchgrid generate s.yaml`, for every suite.\nname: Accept a regression\n";
    project.write(".github/workflows/benchgrid-accept.yml", accept);
    let said = project.ok("generate s.yaml").err;
    has(said, &["removed .github/workflows/s-compare.yml", "removed .github/workflows/benchgrid-accept.yml"]);
    has(project.exits(1, "generate s.yaml --check").err, &["t-compare.yml still runs", "generate that suite too"]);
    project.ok("generate t.yaml");
    project.ok("generate s.yaml --check");

    let forms = project.read(".github/workflows/benchgrid-experiments.yml");
    has(&forms, &["options: [s, t]"]);
    project.write("t.yaml", "models: [");
    has(project.ok("generate s.yaml").err, &["t.yaml is not valid"]);
    assert_eq!(project.read(".github/workflows/benchgrid-experiments.yml"), forms);
}

#[test]
fn a_folder_is_no_site_for_having_a_history_folder() {
    let project = Project::new();
    project.results("results", &[(A, result(100.0))]);
    project.report("results");
    project.write("site/history/a/2026-01/x.json", "{}");
    project.write("site/view/manifest.json", "theirs");
    has(project.refuses("publish out --site site"), &["--adopt"]);
    assert_eq!(project.read("site/view/manifest.json"), "theirs");
}
