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
fn a_workflow_stays_its_suites_and_an_orphan_is_named() {
    let project = Project::new();
    project.ok("generate s.yaml");
    for other in ["s-compare.yaml", "b/s.yaml"] {
        project.write(other, SUITE);
        has(project.refuses(&format!("generate {other}")), &["is the workflow of s.yaml"]);
    }
    std::fs::rename(project.path("s.yaml"), project.path("new.yaml")).unwrap();
    has(project.ok("generate new.yaml").err, &["s.yml still runs", "s-jobs.yml still runs"]);
    has(project.exits(1, "generate new.yaml --check").err, &["s.yml still runs"]);
    project.ok("generate b/s.yaml");
    project.ok("generate new.yaml b/s.yaml --check");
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
