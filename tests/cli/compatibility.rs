//! What an earlier version wrote must open in every later release. Never regenerate these fixtures; add new ones beside them.

use crate::support::*;

fn version_1() -> Project {
    let project = Project::new();
    project.copy(fixture("v1").to_str().unwrap(), ".");
    project
}

#[test]
fn a_version_1_suite_plans_the_same_cells() {
    let project = version_1();
    let stored = project.json("plan.json");
    let plan = project.plan("suite.yaml --event schedule --now 2026-01-09T02:00:00Z");
    for key in ["id", "server_args", "prompts", "warmups", "runner", "gpus"] {
        assert_eq!(column(&plan["cells"], key), column(&stored["cells"], key));
    }
}

#[test]
fn a_version_1_site_opens_whole_and_takes_a_version_1_plan_and_records() {
    let project = version_1();
    let history = project.tree("site/history");
    let exported = project.ok("history export --site site").out;
    let stored = project.read("export.csv");
    assert_eq!(exported.lines().count(), stored.lines().count());
    for (row, old_row) in exported.lines().zip(stored.lines()) {
        assert!(row.starts_with(&format!("{old_row},")), "only columns may be added: {row}");
    }
    has(project.ok("run --plan plan.json --dry-run").out, &["vllm serve org/m"]);
    let report = project.report("results --plan plan.json --site site");
    assert_eq!(column(&report["cells"], "verdict"), ["ok", "regressed", "null"]);
    assert_eq!(
        column(&project.ok("matrix suite.yaml --rerun report.json --cells failed").json()["include"], "id"),
        ["m-eval-gsm8k"]
    );
    has(&report["cells"][2]["reason"], &["the server died"]);
    lacks(project.ok("publish . --site site").err, &["damaged"]);
    has(project.read("site/view/data/suite/summary.js"), &["throughput -25%"]);
    for key in ["173ee195e8", "ec3f7458cf"] {
        has(project.tree("site/view/data/suite").into_values().collect::<String>(), &[key]);
    }
    has(
        project.read("site/view/data/suite/places.js"),
        &[project.json("report.json")["findings"][0]["series"].as_str().unwrap()],
    );
    assert_eq!(project.json("site/benchgrid.json")["version"], 4, "an older benchgrid must refuse the site now");
    let after = project.tree("site/history");
    assert!(after.len() == history.len() + 1 && history.iter().all(|(name, content)| after[name] == *content));
}

#[test]
fn the_page_of_version_1_follows_its_data_even_with_data_only() {
    let project = version_1();
    project.write("site/index.html", r#"<!-- Written by benchgrid --><script src="view/page/app.js"></script>"#);
    project.ok("publish . --site site --data-only");
    let page = project.read("site/index.html");
    has(&page, &["view/page/address.js"]);
    assert!(project.path("site/view/page/address.js").exists());
    project.write("site/index.html", format!("{page}<p>Our own footer</p>"));
    project.ok("history rebuild --site site --data-only");
    has(project.read("site/index.html"), &["Our own footer"]);
}

fn version_3() -> Project {
    let project = Project::new();
    project.copy(fixture("v3").to_str().unwrap(), ".");
    project
}

#[test]
fn a_version_3_site_opens_whole_and_knows_its_own_last_run() {
    let project = version_3();
    let history = project.tree("site/history");
    has(project.ok("publish . --site site").err, &["already has run 3"]);
    assert_eq!(project.tree("site/history"), history);
    assert_eq!(project.ok("history export --site site --all-cells").out, project.read("export.csv"));
    assert_eq!(project.json("site/benchgrid.json")["version"], 4);
}

#[test]
fn a_version_3_report_is_published_without_its_free_text() {
    let project = version_3();
    project.ok("publish . --site new");
    lacks(crate::privacy::all_text(&project, "new"), &["unannounced"]);
}
