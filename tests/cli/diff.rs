//! Two stored runs, side by side.

use crate::known_issues::crash;
use crate::support::*;
use serde_json::{Value, json};

const SITE: &str = "--suite s --site site --out diff";

fn verdicts(project: &Project) -> Vec<String> {
    column(&project.json("diff/comparison.json")["cells"], "verdict")
}

/// Twenty nights, each on an image of its own. `a` is quiet, and `b` is noisy.
fn twenty_nights() -> Project {
    let project = Project::with_suite(&format!("{SUITE}image: {{ latest: 'example.com/engine:{{date}}' }}\n"));
    for day in 1..=20 {
        let wobble = [0.0, 1.0, -1.0, 0.5, -0.5][day as usize % 5];
        project.night(day, &[(A, result(100.0 + wobble / 5.0)), (B, result(100.0 + 4.0 * wobble)), (C, result(50.0))]);
    }
    project
}

#[test]
fn each_cell_is_judged_by_its_own_noise_and_a_new_failure_is_a_regression() {
    let project = twenty_nights();
    project.night(21, &[(A, result(96.0)), (B, result(93.0)), (C, result(50.4))]);
    project.exits(1, &format!("diff 20 21 {SITE} --fail-on regressed"));
    assert_eq!(verdicts(&project), ["regressed", "undecided", "ok"]);
    let change = &project.json("diff/comparison.json")["cells"][0]["changes"]["output_throughput"];
    assert_eq!((&change["base"], &change["head"]), (&json!(100.0), &json!(96.0)));
    assert!(change["low"].as_f64() < Some(-0.04) && change["high"].as_f64() < Some(0.0), "{change}");
    has(
        project.read("diff/summary.md"),
        &["100 to 96: -4%", "3 cells: image changed from example.com/engine:20260120"],
    );
    has(project.read("diff/report.html"), &["benchgrid reproduce s.yaml --run 21 --cell a-128-16-4-0.8 --site site"]);
    project.ok(&format!("diff 21 20 {SITE} --fail-on regressed"));
    assert_eq!(verdicts(&project), ["improved", "ok", "ok"]);

    project.night(22, &[(A, crash()), (B, result(100.0)), (C, result(50.0))]);
    has(project.exits(1, &format!("diff 20 22 {SITE} --fail-on regressed")).out, &["head failed: 0 of 40"]);
    project.ok(&format!("diff 22 20 {SITE} --fail-on regressed,failed"));
    assert_eq!(verdicts(&project), ["incomparable", "ok", "ok"]);
}

#[test]
fn a_run_is_named_by_id_date_image_or_commit_and_an_ambiguous_date_is_refused() {
    let project = twenty_nights();
    let base = |name: &str| {
        project.ok(&format!("diff {name} latest {SITE}"));
        project.json("diff/comparison.json")["base"].as_str().unwrap().split(" of").next().unwrap().to_string()
    };
    assert_eq!(["2", "2026/1/2", "example.com/engine:20260102", "20260102", "c002"].map(base), ["run 2"; 5]);
    project.night_with(2, &[(A, result(1.0))], "", "");
    project.plan("s.yaml --input models=a --now 2026-01-03T12:00:00Z --run-id 77");
    project.report("results --plan plan.json --site site");
    project.ok("publish out --site site");
    has(project.refuses(&format!("diff 2026-01-03 20 {SITE}")), &["2 runs on 2026-01-03", "77 (12:00, 1 cells)"]);
    has(project.refuses(&format!("diff nothing 20 {SITE}")), &["no run `nothing`", "20 (2026-01-20)"]);
    has(project.refuses(&format!("diff latest 20 {SITE}")), &["both run 20"]);
    project.exits(1, &format!("diff 20 77 {SITE} --fail-on missing"));
    assert_eq!(project.json("diff/comparison.json")["only_in_base"], json!([B, C]));
    project.write("mine/report.html", "<p>Mine</p>");
    project.refuses("diff 1 2 --suite s --site site --out mine");
}

#[test]
fn a_renamed_model_pairs_and_withdrawn_results_prove_nothing() {
    let project = steady();
    project.write("s.yaml", SUITE.replace("id: a,", "id: z, formerly: a,"));
    project.night(9, &[("z-128-16-4-0.8", result(100.0))]);
    project.ok(&format!("diff 1 9 {SITE} --fail-on regressed"));
    assert_eq!(verdicts(&project)[0], "ok");
    project.ok("exclude 9 --suite s --reason wrong --site site");
    has(project.exits(1, &format!("diff 1 9 {SITE} --fail-on regressed")).err, &["no cell could be compared"]);
    has(project.read("diff/summary.md"), &["head was withdrawn: wrong"]);
}

#[test]
fn a_release_is_kept_only_if_the_suite_asks_and_changes_nothing_of_main() {
    let project = steady();
    let without_history = |project: &Project| {
        let mut files = project.tree("site/view");
        files.retain(|path, _| !["manifest.json", "data/index.js"].contains(&path.as_str()));
        files
    };
    let before = without_history(&project);
    let release = |day: u32, speed: f64, flags: &str| project.night_with(day, &[(A, result(speed))], flags, "");
    assert_eq!(release(9, 100.0, "--ref refs/tags/v1")["publish"], false);
    // The release's own suite lacks a model, which must not retire it on main.
    let old_suite = SUITE.replace("  - { id: c, path: org/c }\n", "");
    project.write(
        "s.yaml",
        format!("{old_suite}publish: {{ releases: [v*, release/*] }}\npull_request: {{ models: all }}"),
    );
    assert_eq!(release(10, 100.0, "--ref refs/tags/v1")["publish"], true);
    assert_eq!(release(11, 80.0, "--ref refs/heads/release/2")["news"], json!([]));
    for flags in ["--ref refs/heads/fix", "--ref refs/heads/release/2 --event pull_request"] {
        assert_eq!(release(12, 1.0, flags)["publish"], false);
    }
    assert!(before == without_history(&project));
    project.ok("history rebuild --site site");
    assert!(before == without_history(&project));
    has(
        project.exits(1, &format!("diff v1 release/2 {SITE} --fail-on regressed")).out,
        &["release v1", "from 100 to 80"],
    );

    project.write("s.yaml", SUITE);
    let report = project.night(10, &[(A, result(100.0))]);
    assert!(report["open_findings"] != Value::Null, "a later release does not keep main's run from being the newest");
}
