//! A known bug is visible and quiet until its date, and hides nothing else.

use crate::api::{call, connected, thread_store};
use crate::mock::{Mock, reply};
use crate::support::*;
use serde_json::{Value, json};

const GATE: &str = "report results --plan plan.json --site site --out gate --fail-on failed,regressed";

/// Gives the model `a` an entry with these further keys.
pub fn park(project: &Project, keys: &str) {
    let entry = format!("path: org/a, known_issue: {{ reason: No room, link: 'https://example.com/7', {keys} }}");
    project.write("s.yaml", SUITE.replace("path: org/a", &entry));
}

pub fn crash() -> Value {
    with(result(100.0), json!({"completed": 0, "output_throughput": 0}))
}

/// One night of cell A, in a few words: the open findings, the entry's stage, and whether the gate trips.
fn night(project: &Project, day: u32, result: Value) -> String {
    let report = project.night(day, &[(A, result)]);
    let status = project.command(GATE).output().unwrap().status.code().unwrap();
    let open = column(&report["open_findings"], "kind").join("+");
    format!("{open}/{}/{status}", column(&report["known_issues"], "stage").concat())
}

#[test]
fn a_crash_is_quiet_until_its_date_and_loud_after_it() {
    let project = steady();
    assert_eq!(night(&project, 9, crash()), "failure//1");
    park(&project, "until: 2026/1/20");
    assert_eq!(night(&project, 10, crash()), "/quiet/0");
    let report = project.json("out/report.json");
    assert_eq!(
        (&cell(&report, A)["status"], &cell(&report, A)["known_issue"]["is_quiet"]),
        (&json!("failed"), &json!(true))
    );
    has(
        project.read("out/summary.md"),
        &["[No room](https://example.com/7) (quiet until 20 Jan 2026)", "**failed** (known issue)"],
    );
    assert_eq!([20, 21].map(|day| night(&project, day, crash())), ["/ends_soon/0", "failure/ended/1"]);
    has(project.read("out/summary.md"), &["ended on 20 Jan 2026, and is loud again"]);
    has(project.ok("check s.yaml").err, &["the known issue has ended for a (on 2026-01-20)"]);
}

#[test]
fn an_entry_for_a_crash_hides_no_later_slowdown_even_with_a_new_date() {
    let project = steady();
    park(&project, "until: 2026-02-01");
    assert_eq!(
        [(9, crash()), (10, result(100.0))].map(|(day, result)| night(&project, day, result)),
        ["/quiet/0", "/well/0"]
    );
    park(&project, "until: 2026-03-01");
    assert_eq!([11, 12].map(|day| night(&project, day, result(70.0))), ["drop/quiet/0", "drop/quiet/1"]);
    let before = project.tree("site");
    project.ok("history rebuild --site site");
    assert!(before == project.tree("site"));
}

#[test]
fn an_entry_for_a_slowdown_gets_no_rerun_hides_no_crash_and_can_be_accepted() {
    let project = steady();
    park(&project, "until: 2026-02-01");
    assert_eq!(night(&project, 9, result(70.0)), "/quiet/0");
    assert_eq!(project.ok("matrix s.yaml --rerun out/report.json").json()["include"], json!([]));
    assert_eq!(night(&project, 10, result(70.0)), "/quiet/0");
    assert_eq!(night(&project, 11, crash()), "failure/quiet/1");
    project.ok("accept a --suite s --reason intended --site site");
    assert_eq!(night(&project, 12, result(70.0)), "/well/0");
}

#[test]
fn an_entry_holds_on_a_branch_and_with_no_history() {
    let project = Project::new();
    park(&project, "until: 2026-02-01");
    project.plan_day(1, "--ref refs/heads/fix");
    project.results("results", &[(A, crash()), (B, result(1.0)), (C, result(1.0))]);
    project.results("before", &[(A, result(1.0)), (B, result(1.0)), (C, result(1.0))]);
    for against in ["", "--baseline before"] {
        let report = project.report(&format!("results --plan plan.json --fail-on failed,regressed {against}"));
        assert_eq!((&report["findings"], &report["known_issues"][0]["variant_id"]), (&json!([]), &json!("a")));
    }
}

#[test]
fn a_skipped_model_runs_only_by_hand_and_is_not_overdue() {
    let project = steady();
    park(&project, "until: 2026-01-15, skip: true");
    project.write("s.yaml", project.read("s.yaml") + "schedule: { at: '00:00' }\n");
    let models = |day: u32, flags: &str| column(&project.plan_day(day, flags)["cells"], "model").concat();
    assert_eq!([models(15, "--event schedule"), models(16, "--event schedule"), models(15, "")], ["bc", "abc", "abc"]);
    for day in 9..=14 {
        let report = project.night_with(day, &[(B, result(1.0)), (C, result(1.0))], "--event schedule", "");
        assert_eq!(report["open_findings"], json!([]));
    }
    has(project.read("out/summary.md"), &["skipped until 15 Jan 2026", "overdue"]);
}

#[test]
fn a_job_whose_only_failure_is_known_is_not_red() {
    let project = Project::new();
    for (until, status) in [("2999-01-01", 0), ("2020-01-01", 1)] {
        park(&project, &format!("until: {until}"));
        project.write("s.yaml", project.read("s.yaml") + "gpus: 0\nclient: { command: ['false'] }\n");
        project.exits(status, "run s.yaml --input models=a --out o");
        assert_eq!(project.json("o/report/report.json")["cells"][0]["status"], "failed");
    }
}

#[test]
fn a_bad_entry_is_refused_at_its_place() {
    for (entry, expected) in [
        ("{ reason: x }", "`until`"),
        ("{ until: 2026-01-01 }", "`reason`"),
        ("{ reason: ' ', until: 2026-01-01 }", "expected the bug"),
        ("{ reason: x, until: 03/04/2026 }", "found `03/04/2026`; expected a date with the year first"),
        ("{ reason: x, until: 2026-01-01, link: 'javascript:1' }", "expected a web address"),
    ] {
        has(
            Project::with_suite(&format!("{SUITE}known_issue: {entry}")).refuses("check s.yaml"),
            &["s.yaml:8", expected],
        );
    }
}

#[test]
fn the_page_and_the_badge_show_it_and_the_feed_does_not() {
    let project = steady();
    park(&project, "until: 2026-02-01");
    for day in [9, 10] {
        project.night(day, &[(A, crash()), (B, result(1.0)), (C, result(1.0))]);
    }
    has(project.read("site/view/data/s/summary.js"), &["\"concerns\":[],", "No room", "quiet until 1 Feb 2026"]);
    has(project.read("site/view/data/s/findings.js"), &["benchgrid reproduce s.yaml --run 9 --cell a-128-16-4-0.8"]);
    has(project.read("site/view/badges/s.svg"), &["1 known issue"]);
    lacks(project.read("site/view/feeds/s.xml"), &["<entry>"]);
}

#[test]
fn its_issue_rests_until_the_date_unless_the_entry_links_to_it() {
    for (link, states) in [("example.com/7", vec!["closed", "open"]), ("github.com/O/r/issues/0#top", vec![])] {
        let api = thread_store(Vec::new());
        let project = connected(&api);
        for day in 1..=6 {
            if day == 4 {
                park(&project, "until: 2026-01-05");
                project.write("s.yaml", project.read("s.yaml").replace("example.com/7", link));
            }
            project.night(day, &[(A, if day > 1 { crash() } else { result(100.0) })]);
            call(&project, 0, "issues out --site site");
        }
        let changes = api.asked("PATCH");
        assert_eq!(Vec::from_iter(changes.iter().filter_map(|change| change.body["state"].as_str())), states);
        assert_eq!(api.asked("POST").len(), 1);
    }
}

#[test]
fn an_issue_gets_its_models_labels_and_assignees_and_outlives_a_refusal_of_those() {
    let api = Mock::start(|request, _| match &request.body {
        Value::Null => reply(200, json!([])),
        body if body["assignees"].is_array() => reply(422, json!({"message": "Validation Failed"})),
        _ => reply(201, json!({})),
    });
    let project = connected(&api);
    let own = "path: org/a, issue: { labels: 'model: a', assignees: '@ann, lead' }";
    project.write("s.yaml", SUITE.replace("path: org/a", own) + "issue: { labels: [gpu], assignees: [lead] }");
    project.verdicts(1, &[100.0, 50.0, 50.0]);
    has(call(&project, 0, "issues out --site site"), &["cannot assign lead, ann", "1 opened"]);
    let posts = api.asked("POST");
    assert_eq!((&posts[0].body["assignees"], &posts[1].body["assignees"]), (&json!(["lead", "ann"]), &Value::Null));
    assert_eq!(posts[1].body["labels"], json!(["performance", "regression", "gpu", "model: a"]));
    has(
        &posts[1].body["body"],
        &["benchgrid reproduce s.yaml --run 2 --cell a-128-16-4-0.8 --site site", "benchgrid bisect"],
    );
    lacks(project.tree("site").into_values().collect::<String>(), &["\"ann\""]);
    project.write("s.yaml", format!("{SUITE}issue: {{ assignees: org/team }}"));
    has(project.refuses("check s.yaml"), &["s.yaml:8", "no team"]);
}
