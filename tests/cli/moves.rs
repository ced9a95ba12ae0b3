//! History that follows a model through renames, reverts and other suites.

use crate::support::*;
use serde_json::Value;

/// A suite with this heading and these models, each of which has the same path as its first id had.
pub fn rewrite(project: &Project, heading: &str, models: &[&str]) {
    let lines: String = models.iter().map(|model| format!("  - {{ id: {model} }}\n")).collect();
    project.write("s.yaml", format!("{}{heading}\nmodels:\n{lines}", SUITE.split("models:").next().unwrap()));
}

/// One night on which the suite's first model has this speed, and the others their usual.
pub fn night(project: &Project, day: u32, speed: f64) -> Value {
    let ids = column(&project.plan_day(day, "")["cells"], "id");
    let speeds = std::iter::once(speed).chain(std::iter::repeat(100.0));
    project.night(day, &ids.iter().zip(speeds).map(|(id, speed)| (id.as_str(), result(speed))).collect::<Vec<_>>())
}

/// `m` in the suite `s`: six good nights, and two at 70.
pub fn regress(project: &Project) {
    rewrite(project, "name: s", &["m, path: org/m", "other, path: org/other"]);
    for day in 1..=8 {
        night(project, day, if day > 6 { 70.0 } else { 100.0 });
    }
}

fn regressed() -> Project {
    let project = Project::new();
    regress(&project);
    project
}

#[track_caller]
fn equals_its_rebuild(project: &Project) {
    let before = project.tree("site");
    project.ok("history rebuild --site site");
    assert!(before == project.tree("site"));
}

#[test]
fn a_model_takes_its_finding_to_another_suite() {
    let project = regressed();
    rewrite(&project, "name: t", &["n, path: org/m, formerly: [s/m]"]);
    let report = night(&project, 9, 70.0);
    has(&report["open_findings"][0]["summary"], &["throughput -30%", "since 7 Jan"]);
    assert_eq!((&report["warnings"], &report["open_findings"][0]["alert"]), (&serde_json::json!([]), &false.into()));
    lacks(project.read("site/view/badges/s.svg"), &["regressed"]);
    night(&project, 10, 70.0);
    equals_its_rebuild(&project);

    // What is decided about the old suite's runs still counts.
    project.ok("exclude --since 2026-01-01 --until 2026-01-06 --suite s --reason wrong --site site");
    lacks(project.read("site/view/badges/t.svg"), &["regressed"]);
    equals_its_rebuild(&project);
}

#[test]
fn an_acceptance_moves_too_and_a_model_can_move_back() {
    let project = regressed();
    project.ok("accept m --suite s --reason intended --site site");
    rewrite(&project, "name: t", &["m, path: org/m, formerly: s/m"]);
    assert_eq!(
        [9, 10, 11]
            .map(|day| night(&project, day, 70.0 - 20.0 * f64::from(day.min(10) - 9))["cells"][0]["verdict"].take()),
        ["ok", "suspect", "regressed"]
    );
    rewrite(&project, "name: s", &["m, path: org/m, formerly: t/m"]);
    has(&night(&project, 12, 50.0)["open_findings"][0]["summary"], &["(70 to 50)", "since 10 Jan"]);
    lacks(project.read("site/view/badges/t.svg"), &["regressed"]);
    equals_its_rebuild(&project);
}

#[test]
fn a_renamed_suite_goes_on_and_the_old_name_leaves_the_page() {
    let project = regressed();
    rewrite(&project, "name: t", &["m, path: org/m", "other, path: org/other"]);
    has(&night(&project, 9, 70.0)["warnings"], &["`formerly: [s/m]`", "give the suite `formerly: [s]`"]);
    rewrite(&project, "name: t\nformerly: [s]", &["m, path: org/m", "other, path: org/other"]);
    let report = night(&project, 10, 70.0);
    assert_eq!(
        (&report["cells"][0]["verdict"], &report["cells"][1]["baseline"]["results"]),
        (&"regressed".into(), &9.into())
    );
    lacks(&report["warnings"], &["formerly"]);
    lacks(project.read("site/view/data/index.js"), &["\"s\""]);
    equals_its_rebuild(&project);
}

#[test]
fn a_reverted_rename_keeps_the_history_of_both_names() {
    let project = regressed();
    rewrite(&project, "name: s", &["n, path: org/m, formerly: m"]);
    night(&project, 9, 70.0);
    rewrite(&project, "name: s", &["m, path: org/m"]);
    let cell = night(&project, 10, 70.0)["cells"][0].take();
    assert_eq!((&cell["verdict"], &cell["baseline"]["results"]), (&"regressed".into(), &9.into()));
}

#[test]
fn a_new_cell_is_matched_with_one_that_has_just_vanished() {
    let project = regressed();
    rewrite(&project, "name: s", &["n, path: org/m", "fresh, path: org/fresh"]);
    let warnings = night(&project, 9, 70.0)["warnings"].to_string();
    has(&warnings, &["`n` starts a new history", "`formerly: m`"]);
    lacks(&warnings, &["fresh"]);

    let project = regressed();
    project.write("s.yaml", project.read("s.yaml").replace("osl: 16,", "osl: 16, ratio: 1,"));
    has(&night(&project, 9, 70.0)["warnings"], &["`m-128-16-4-0.8` has left the suite", "put back `ratio: 0.8`"]);
}

#[test]
fn a_model_that_two_living_suites_run_is_no_move() {
    let project = regressed();
    rewrite(&project, "name: t", &["m, path: org/m"]);
    project.write("s.yaml", project.read("s.yaml").replace("backend: B", "backend: C"));
    lacks(&night(&project, 9, 70.0)["warnings"], &["formerly"]);
}

#[test]
fn a_rename_after_a_withdrawn_run_gives_the_site_of_a_rebuild() {
    let project = Project::new();
    rewrite(&project, "name: s", &["m, path: org/m"]);
    night(&project, 1, 100.0);
    project.ok("exclude 1 --suite s --reason wrong --site site");
    rewrite(&project, "name: s", &["n, path: org/m, formerly: m"]);
    night(&project, 2, 100.0);
    equals_its_rebuild(&project);
}

#[test]
fn a_suite_whose_only_run_was_withdrawn_has_no_history() {
    let project = Project::new();
    rewrite(&project, "name: s", &["m, path: org/m"]);
    night(&project, 1, 100.0);
    project.ok("exclude 1 --suite s --reason wrong --site site");
    has(&night(&project, 2, 100.0)["warnings"], &["no history yet"]);
    lacks(&night(&project, 3, 100.0)["warnings"], &["no history yet"]);
}

#[test]
fn a_finding_does_not_take_over_the_issue_of_withdrawn_results() {
    let project = Project::new();
    rewrite(&project, "name: s", &["m, path: org/m"]);
    night(&project, 1, 100.0);
    project.ok("exclude 1 --suite s --reason wrong --site site");
    rewrite(&project, "name: s", &["n, path: org/m, formerly: m"]);
    let reports = [2, 3, 4, 5].map(|day| night(&project, day, if day > 3 { 50.0 } else { 100.0 }));
    let finding = &reports[3]["open_findings"][0];
    assert_eq!((&finding["verdict"], &finding["formerly"]), (&"regressed".into(), &Value::Null));
}
