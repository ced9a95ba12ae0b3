//! `exclude` and `accept`, and runs with a wrong clock.

use crate::support::*;

const FAR_DAY: u32 = 36_500;

#[test]
fn withdrawn_results_leave_the_baseline_stay_in_the_history_and_can_come_back() {
    let project = steady();
    project.verdicts(9, &[200.0; 4]);
    let each_run = |flags: &str| {
        for run in 9..=12 {
            project.ok(&format!("exclude {run} --suite s --reason 'Client bug' {flags} --site site"));
        }
    };
    each_run("");
    has(project.ok("exclude 9 --suite s --reason again --site site").err, &["already withdrawn"]);
    assert_eq!(project.verdicts(13, &[100.0]), "ok");
    has(project.ok("history export --site site").out, &[",200,", ",passed,,Client bug"]);
    has(project.tree("site/view/data/s/pages").into_values().collect::<String>(), &["Withdrawn: Client bug"]);
    each_run("--undo");
    assert_eq!(project.verdicts(14, &[100.0]), "regressed");
}

#[test]
fn some_cells_can_be_withdrawn_and_mistakes_are_named() {
    let project = Project::new();
    project.night(1, &[(A, result(100.0)), (B, result(100.0))]);
    project.night(2, &[(A, result(10.0)), (B, result(10.0))]);
    has(project.refuses("exclude 3 --suite s --reason why --site site"), &["no run `3`", "its latest are 2, 1"]);
    has(project.refuses("exclude 2 --suite s --reason why --cells z --site site"), &["`z` matches no cell of run 2"]);
    has(project.ok("exclude 2 --suite s --reason why --undo --site site").err, &["nothing to undo"]);
    project.ok("exclude 2 --suite s --reason why --cells a --site site");
    let report = project.night(3, &[(A, result(100.0)), (B, result(100.0))]);
    assert_eq!([&cell(&report, A)["baseline"]["run"], &cell(&report, B)["baseline"]["run"]], ["1", "2"]);
}

#[test]
fn a_run_from_the_future_is_named_and_blocks_nothing() {
    let project = steady();
    project.night(FAR_DAY, &[(A, result(100.0))]);
    has(project.ok("publish out --site site").err, &["is dated 2125-12-07, which is in the future"]);
    assert_eq!(project.verdicts(9, &[70.0; 2]), "suspect, regressed");
    let report = project.json("out/report.json");
    has(&report["warnings"], &["before 1 run of the history, up to run 36500"]);
    assert_eq!(report["open_findings"].as_array().unwrap().len(), 1);
    project.ok("accept a --suite s --reason why --site site");
    assert_eq!(project.verdicts(11, &[70.0]), "ok");
    project.ok(&format!("exclude {FAR_DAY} --suite s --reason clock --site site"));
    lacks(&project.night(12, &[])["warnings"], &["36500"]);
    has(project.read("site/view/badges/s.svg"), &["failing"]);
}

#[test]
fn a_run_from_the_past_is_warned_of() {
    let project = steady();
    project.plan("s.yaml --input models=a --now 2000-01-01T00:00:00Z");
    project.results("results", &[(A, result(50.0))]);
    has(&project.report("results --plan plan.json --site site")["warnings"], &["dated 2000-01-01, before 8 runs"]);
}

#[test]
fn a_level_accepted_before_the_rule_confirmed_it_stays_accepted() {
    let project = steady();
    project.night_with(9, &[(A, result(94.0))], "", "--rule fixed");
    project.ok("accept a --suite s --reason why --site site");
    assert_eq!(project.verdicts(10, &[94.0; 5]), "ok x5");
}
