use crate::support::*;
use serde_json::{Value, json};

fn lines(speeds: &[f64]) -> String {
    speeds.iter().map(|speed| format!("{}\n", result(*speed))).collect()
}

#[test]
fn results_of_one_cell_in_a_file_or_a_folder_are_its_samples() {
    let project = Project::new();
    project.plan_day(1, "");
    project.write(&format!("results/{A}.jsonl"), lines(&[100.0, 70.0]));
    project.write(&format!("results/again/{A}.json"), lines(&[101.0]));
    let report = project.report("results --plan plan.json");
    let found = cell(&report, A);
    assert_eq!((&found["samples"], &found["metrics"]["output_throughput"]), (&json!(3), &json!(100.0)));
    assert_eq!(found["spread"]["output_throughput"], json!({"min": 70.0, "max": 101.0}));
    has(
        project.read("out/summary.md"),
        &["| 3 | 70 to 101 (31%) |", "3 results are of this one cell, and count as repeats"],
    );
}

#[test]
fn a_cell_with_fewer_passes_than_its_repeats_is_partial_and_a_retry_is_not() {
    let project = Project::with_suite(&SUITE.replace("id: a,", "id: a, repeats: 3,"));
    project.plan_day(1, "");
    project.write(&format!("results/{A}.jsonl"), lines(&[100.0, 101.0]));
    project
        .write(&format!("results/{B}.jsonl"), format!("{}\n{}", json!({"completed": 0, "duration": 1}), lines(&[9.0])));
    let report = project.report("results --plan plan.json");
    assert_eq!(column(&report["cells"], "status"), ["partial", "passed", "missing"]);
    has(&cell(&report, A)["reason"], &["2 of 3 samples passed"]);
    has(&cell(&report, B)["notes"], &["passed over 1 earlier record in its file"]);
    project.ok("publish out --site site");
    has(project.ok("history export --site site --all-cells").out, &["2 of 3 samples passed"]);
}

fn two_folders(before: &[f64], after: &[f64]) -> Value {
    let project = Project::new();
    project.write("before/x.jsonl", lines(before));
    project.write("after/x.jsonl", lines(after));
    project.report("after --baseline before")["cells"][0].take()
}

#[test]
fn two_folders_are_judged_at_once_and_by_intervals_from_three_samples() {
    let steady = [100.0, 100.3, 99.7, 100.1];
    for (after, verdict, has_interval) in [
        (&[90.0][..], "regressed", false),
        (&[97.0, 97.2], "ok", false),
        (&[97.0, 97.2, 96.9], "regressed", true),
        (&[103.0, 103.2, 102.9], "improved", true),
        (&[100.2, 99.9, 100.0], "ok", true),
        (&[80.0, 93.0, 108.0], "undecided", true),
    ] {
        let found = two_folders(&steady, after);
        assert_eq!(
            (found["verdict"].as_str(), found["changes"].is_object()),
            (Some(verdict), has_interval),
            "{after:?}"
        );
    }
    let interval = two_folders(&steady, &[97.0, 97.2, 96.9])["changes"]["output_throughput"].take();
    assert!(interval["low"].as_f64() < Some(-0.03) && interval["high"].as_f64() > Some(-0.03), "{interval}");
}

#[test]
fn without_a_plan_results_under_other_conditions_are_no_repeats() {
    let project = Project::new();
    let on = |gpus: u32| with(result(9.0), json!({"model_id": "org/m", "num_gpus": gpus}));
    project.results("results", &[("1", on(4)), ("2", on(8)), ("3", on(4))]);
    let cells = project.report("results")["cells"].take();
    assert_eq!([column(&cells, "id"), column(&cells, "samples")], [["m-org-4gpus", "m-org-8gpus"], ["2", "1"]]);
}

#[test]
fn the_later_of_two_reports_of_one_attempt_counts() {
    let project = Project::new();
    for speed in [500.0, 100.0, 300.0, 100.0] {
        project.night(1, &[(A, result(speed))]);
        has(project.ok("history export --site site").out, &[&format!(",4,{speed},")]);
    }
}

#[test]
fn earlier_reports_judge_as_a_site_does() {
    let project = Project::new();
    for (number, (day, speed)) in [(1, 100.0), (2, 100.0), (3, 80.0), (3, 80.5)].into_iter().enumerate() {
        project.night_with(day, &[(A, result(speed))], &format!("--attempt {}", number + 1), "");
        project.copy("out", &format!("earlier/{number}"));
    }
    project.plan_day(4, "");
    project.results("results", &[(A, result(99.0))]);
    let with_site = project.report("results --plan plan.json --site site")["cells"].take();
    assert_eq!(project.report("results --plan plan.json --baseline earlier")["cells"], with_site);
}

#[test]
fn a_rows_figure_and_change_belong_together_after_a_rerun() {
    for (earlier_nights, flags) in [(1, ""), (6, ""), (6, "--ref refs/heads/topic")] {
        let project = Project::new();
        project.verdicts(1, &vec![206.0; earlier_nights]);
        project.plan_day(7, flags);
        project.results("results", &[(A, result(145.0))]);
        project.results("again", &[(A, result(245.0))]);
        let report = project.report("results --rerun again --plan plan.json --site site");
        let found = cell(&report, A);
        let compared = &cell(&report, A)["comparisons"][0];
        assert_eq!((&found["verdict"], &found["samples"]), (&json!("ok"), &json!(1)));
        assert_eq!([&compared["value"], &compared["baseline"], &compared["rerun"]], [145.0, 206.0, 245.0]);
        has(project.read("out/summary.md"), &["| 145 |", "throughput -29.6%; 245 in a rerun"]);
    }
}

#[test]
fn a_chosen_baseline_is_compared_whatever_it_ran_on_or_else_trips_the_gate() {
    let compare = "report results --plan plan.json --baseline rc1 --fail-on regressed --out out";
    for (day, flags) in [(1, "--input image=org/i:rc1"), (1, "--ref refs/heads/release"), (3, "")] {
        let project = Project::new();
        project.night_with(day, &[(A, result(100.0))], flags, "");
        project.copy("out", "rc1");
        project.plan_day(2, "--input image=org/i:rc2");
        project.results("results", &[(A, result(50.0))]);
        has(project.exits(1, compare).err, &["1 regressed"]);
        project.results("results", &[(A, result(100.0))]);
        project.ok(compare);
        project.results("results", &[(B, result(100.0))]);
        has(project.exits(1, compare).err, &["no cell pairs with the baseline"]);
    }
}

#[test]
fn what_was_fetched_of_main_may_hold_no_baseline() {
    let project = Project::new();
    project.night_with(1, &[(A, result(100.0))], "--input image=org/i:old", "");
    project.copy("out", "base/1");
    project.write("base/.benchgrid-main", "");
    project.plan_day(2, "");
    project.results("results", &[(A, result(50.0))]);
    let report = project.report("results --plan plan.json --baseline base --fail-on regressed");
    assert_eq!(cell(&report, A)["verdict"], "new");
}

#[test]
fn among_many_equal_cells_only_a_real_drop_trips_the_gate() {
    let project = Project::new();
    let mut random = fastrand::Rng::with_seed(2);
    let mut regressed = |slow_cell: u32| {
        for (side, concurrency) in (1..=40).flat_map(|concurrency| [("a", concurrency), ("b", concurrency)]) {
            let level = if side == "b" && concurrency == slow_cell { 930.0 } else { 1000.0 };
            let noise = |_| level + 10.0 * ((0..12).map(|_| random.f64()).sum::<f64>() - 6.0);
            let line = |speed: f64| {
                format!("{}\n", with(result(speed), json!({"model_id": "m", "max_concurrency": concurrency})))
            };
            project.write(&format!("{side}/{concurrency}.jsonl"), (0..3).map(noise).map(line).collect::<String>());
        }
        project.report("b --baseline a")["counts"]["regressed"].as_u64().unwrap()
    };
    assert!((0..10).map(|_| regressed(0)).sum::<u64>() <= 1);
    assert_eq!(regressed(7), 1);
}
