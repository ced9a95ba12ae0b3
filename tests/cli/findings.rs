use crate::support::*;
use serde_json::{Value, json};

fn open(report: &Value) -> Vec<String> {
    let findings = report["open_findings"].as_array().unwrap();
    findings
        .iter()
        .map(|found| format!("{} {} {}", found["name"], found["kind"], found["verdict"]).replace('"', ""))
        .collect()
}

fn dead() -> Value {
    json!({"num_prompts": 40, "completed": 0, "duration": 1})
}

#[test]
fn a_model_that_starts_to_crash_is_a_finding_until_it_passes() {
    let project = steady();
    assert_eq!(open(&project.night(9, &[(A, dead())])), ["a failure suspect"]);
    let second = project.night(10, &[(A, dead())]);
    assert_eq!(open(&second), ["a failure regressed"]);
    assert_eq!(
        [&second["findings"][0]["last_good"]["commit"], &second["findings"][0]["first_bad"]["commit"]],
        ["c008", "c009"]
    );
    let third = project.night(11, &[(A, dead())]);
    assert_eq!([&second["findings"][0]["alert"], &third["findings"][0]["alert"]], [true, false]);
    assert_eq!(open(&project.night(12, &[])), ["a failure regressed"]);
    assert!(open(&project.night(13, &[(A, result(100.0))])).is_empty());
}

#[test]
fn one_missing_night_is_no_finding_and_several_are() {
    let project = steady();
    let story = [9, 10, 11].map(|day| open(&project.night(day, &[])).join(""));
    assert_eq!(story, ["", "a failure suspect", "a failure regressed"]);
}

#[test]
fn a_score_under_its_gate_is_confirmed_at_once_and_can_be_exported() {
    let project = Project::with_suite(
        "version: 1\nworkloads: [{ task: gsm8k }]\nmodels: [{ id: m, path: x }]\ngates: { accuracy: 0.9 }",
    );
    project.night(1, &[("m-gsm8k", evaluation(json!(0.95), 5, 1319))]);
    let report = project.night(2, &[("m-gsm8k", evaluation(json!(0.19), 5, 1319))]);
    assert_eq!(open(&report), ["m failure regressed"]);
    assert_eq!(report["findings"][0]["change"].as_f64().map(|change| (change * 100.0).round()), Some(-80.0));
    lacks(project.ok("history export --site site").out, &[",0.19,"]);
    has(project.ok("history export --site site --all-cells").out, &[",0.19,", ",failed,accuracy 0.19 is below"]);
}

#[test]
fn a_finding_names_what_changed_for_as_long_as_it_is_open() {
    let suite = |settings: &str| SUITE.replace("path: org/a", settings);
    let project = Project::with_suite(&suite("path: org/a, args: --seqs 128 --template old-text, env: { FAST: 1 }"));
    project.verdicts(1, &[100.0; 6]);
    project
        .write("s.yaml", suite("path: org/other, args: --seqs=256 --template new-text --eager, env: { MODE: slow }"));
    project.verdicts(7, &[70.0; 9]);
    let summary = project.read("out/summary.md");
    insta::assert_snapshot!(summary.split("### ").nth(1).unwrap().split("  - [chart]").next().unwrap(), @r"
    Findings

    - **regressed** a: throughput -30% (100 to 70), usual noise 0%, since 7 Jan
      - last good: c006 (6 Jan)
      - first bad: c007 (7 Jan)
      - between them: model path changed from org/a to org/other, server argument --eager was added, server argument --seqs changed from 128 to 256, server argument --template changed, variable FAST was removed, variable MODE was added
      - to find where it began: `benchgrid bisect s.yaml --cell a-128-16-4-0.8 --good c006 --bad c007 --out bisect`
      - to run it again as it ran then: `benchgrid reproduce s.yaml --run 7 --cell a-128-16-4-0.8 --site site`
    ");
    for content in project.tree("site").values() {
        lacks(content, &["old-text", "new-text"]);
    }
}

#[test]
fn a_night_on_other_gpus_erases_no_finding_and_a_move_to_them_ends_it() {
    let project = steady();
    project.verdicts(9, &[70.0; 3]);
    project.write("s.yaml", format!("{SUITE}tp: 2"));
    assert_eq!(project.verdicts(12, &[140.0]), "incomparable");
    assert_eq!(open(&project.json("out/report.json")), ["a drop regressed"]);
    project.write("s.yaml", SUITE);
    assert_eq!(project.verdicts(13, &[70.0]), "regressed");
    project.write("s.yaml", format!("{SUITE}tp: 2"));
    assert_eq!(project.verdicts(14, &[140.0; 5]), "ok x5");
    assert!(open(&project.json("out/report.json")).is_empty());
}

#[test]
fn a_model_or_a_cell_that_left_the_suite_has_no_finding() {
    for smaller in
        [SUITE.replace("  - { id: a, path: org/a }\n", ""), SUITE.replace("concurrency: 4", "concurrency: 8")]
    {
        let project = steady();
        project.verdicts(9, &[70.0; 3]);
        assert_eq!(open(&project.night_with(12, &[], "--input models=b", "")), ["a drop regressed"]);
        project.write("s.yaml", smaller);
        assert!(open(&project.night(13, &[])).is_empty());
        lacks(project.read("site/view/badges/s.svg"), &["regressed"]);
    }
}

#[test]
fn a_model_alerts_once_and_again_only_for_a_much_larger_drop() {
    let project = Project::with_suite(&SUITE.replace("concurrency: 4", "concurrency: [4, 8], prompts: 40"));
    let speeds =
        [[100.0, 100.0]; 6].into_iter().chain([[80.0, 100.0]; 2]).chain([[80.0, 80.0]; 5]).chain([[80.0, 40.0]; 2]);
    let mut alerts = Vec::new();
    for (day, [first, second]) in (1..).zip(speeds) {
        let report = project.night(day, &[(A, result(first)), ("a-128-16-8-0.8", result(second))]);
        if report["findings"].as_array().unwrap().iter().any(|finding| finding["alert"] == true) {
            alerts.push(day);
        }
    }
    assert_eq!(alerts, [7, 8, 15]);
}

#[test]
fn a_lost_metric_is_a_finding_in_the_report_and_on_the_page() {
    let project = steady();
    let without_ttft = [(A, with(result(100.0), json!({"mean_ttft_ms": null})))];
    assert_eq!(open(&project.night(9, &without_ttft)), ["a lost_metric suspect"]);
    let report = project.night(10, &without_ttft);
    assert_eq!(open(&report), ["a lost_metric regressed"]);
    let summary = report["open_findings"][0]["summary"].as_str().unwrap();
    for file in ["out/summary.md", "site/view/data/s/summary.js", "site/view/feeds/s.xml"] {
        has(project.read(file), &[summary]);
    }
    project.ok("accept a --suite s --reason gone --site site");
    assert!(open(&project.night(11, &without_ttft)).is_empty());
}

#[test]
fn a_model_that_stops_running_is_a_finding_until_it_runs_or_is_accepted() {
    let project = steady();
    let without_a = |day| open(&project.night_with(day, &[(B, result(100.0))], "--input models=b", ""));
    assert!(without_a(9).is_empty());
    assert_eq!(without_a(10), ["a overdue suspect"]);
    assert_eq!(without_a(11), ["a overdue regressed"]);
    has(project.read("out/summary.md"), &["**overdue** a: 128/16 c=4, due about every day, last ran on 8 Jan"]);
    project.copy("site", "rested");
    project.ok("accept a --suite s --reason resting --site rested");
    lacks(project.read("rested/view/feeds/s.xml"), &["overdue"]);
    assert!(open(&project.night(12, &[(A, result(100.0)), (B, result(100.0))])).is_empty());
}

const A8: &str = "a-128-16-8-0.8";

/// Six steady nights of a model with two cells.
fn two_steady_cells() -> Project {
    let project = Project::with_suite(&SUITE.replace("concurrency: 4", "concurrency: [4, 8], prompts: 40"));
    for day in 1..=6 {
        project.night(day, &[(A, result(100.0)), (A8, result(100.0)), (B, result(100.0))]);
    }
    project
}

#[test]
fn a_models_drop_is_listed_once_and_accepted_whole() {
    for second_cell in [vec![(A8, result(70.0))], vec![]] {
        let project = two_steady_cells();
        project.night(7, &[(A, result(70.0)), (A8, result(100.0)), (B, result(100.0))]);
        let report = project.night(8, &[vec![(A, result(70.0)), (B, result(100.0))], second_cell].concat());
        assert_eq!(open(&report), ["a drop regressed"]);
        project.ok("accept a --suite s --reason intended --site site");
        for day in 9..=11 {
            assert!(open(&project.night(day, &[(A, result(70.0)), (A8, result(70.0)), (B, result(100.0))])).is_empty());
        }
    }
}

#[test]
fn a_failure_gives_each_reason_and_can_be_ended_without_touching_another_finding() {
    let project = two_steady_cells();
    let broken = [(A, dead()), (A8, with(result(100.0), json!({"completed": 25}))), (B, result(70.0))];
    project.night(7, &broken);
    let report = project.night(8, &broken);
    has(&report["findings"][0]["summary"], &["0 of 40 requests completed", "25 of 40 requests completed"]);
    has(project.refuses("accept c --suite s --reason why --site site"), &["`c` has no open finding"]);
    project.copy("site", "wide");
    project.ok("accept all --suite s --reason why --site wide");
    has(project.read("wide/view/feeds/s.xml"), &["0 of 40"]);

    project.ok("accept a --suite s --reason 'Off the schedule' --site site");
    assert_eq!(open(&project.night_with(9, &[(B, result(70.0))], "--input models=b", "")), ["b drop regressed"]);
    assert!(open(&project.night(10, &broken)).contains(&"a failure suspect".into()));
}

#[test]
fn a_findings_id_accepts_only_that_finding_where_backends_share_cell_ids() {
    let project = Project::new();
    let mut csv = "suite,run,date,commit,backend,model,gpus,isl,osl,concurrency,output_throughput,total_throughput,mean_ttft_ms,mean_tpot_ms\n".to_string();
    for (day, backend) in (1..=8).flat_map(|day| [(day, "X"), (day, "Y")]) {
        csv += &format!("s,{day},2026-01-0{day},c{day},{backend},m,1,8,8,4,{},,,\n", if day > 6 { 70 } else { 100 });
    }
    project.write("old.csv", csv);
    project.ok("history import old.csv --site site");
    let details = project.read("site/view/data/s/findings.js");
    let command = details.split("\"accept\",\"text\":\"benchgrid ").nth(1).unwrap().split('"').next().unwrap();
    project.ok(&format!("{command} --site site"));
    assert_eq!(project.read("site/view/feeds/s.xml").matches("<entry>").count(), 1);
}

#[test]
fn a_finding_says_so_if_nothing_changed_and_one_baseline_sample_proves_nothing() {
    let project = Project::new();
    let night = |day: u32, speed: f64| {
        project.plan(&format!("s.yaml --input models=a --now 2026-01-0{day}T00:00:00Z --run-id {day} --commit same"));
        project.results("results", &[(A, result(speed))]);
        let report = project
            .report(&format!("results {} --plan plan.json --site site", if day > 1 { "--rerun results" } else { "" }));
        project.ok("publish out --site site");
        report["cells"][0]["verdict"].clone()
    };
    assert_eq!([night(1, 100.0), night(2, 70.0)], ["new", "suspect"]);
    has(project.read("out/summary.md"), &["nothing changed", "the baseline is one result"]);
}

#[test]
fn a_drop_on_a_given_image_is_searched_for_among_images() {
    let project = Project::with_suite(&format!("{SUITE}image: {{ latest: 'org/i:1' }}"));
    project.verdicts(1, &[100.0; 6]);
    project.night_with(7, &[(A, result(50.0))], "--input image=org/other:2", "");
    has(project.read("out/summary.md"), &["--images org/i:1,org/other:2"]);
    lacks(project.read("out/summary.md"), &["--good"]);
}

#[test]
fn a_score_is_not_hidden_by_an_impossible_error_and_its_finding_names_the_tasks_changes() {
    let project = Project::with_suite("version: 1\nworkloads: [{ task: gsm8k }]\nmodels: [{ id: m, path: x }]");
    for (day, (score, version)) in (1..).zip([[(0.8, 2); 6].as_slice(), &[(0.55, 3); 2]].concat()) {
        let mut found = with(
            evaluation(json!(score), 5, 1319),
            json!({"versions": {"gsm8k": version}, "chat_template_sha": version}),
        );
        found["results"]["gsm8k"]["exact_match_stderr,flexible-extract"] = json!(0.12);
        project.night(day, &[("m-gsm8k", found)]);
    }
    has(
        project.read("out/summary.md"),
        &["**regressed** m", "task's version changed from 2 to 3", "the chat template changed", "0.12 is impossible"],
    );
}

#[test]
fn a_finding_is_ranked_by_the_worst_loss_of_any_cell_which_it_names() {
    let project = Project::with_suite(&SUITE.replace("concurrency: 4", "concurrency: [4, 8], prompts: 40"));
    let night = |day: u32, is_bad: bool| {
        let at = |speed: f64, ttft: u32| match is_bad {
            true => with(result(speed), json!({"mean_ttft_ms": ttft})),
            false => result(100.0),
        };
        let others = [("a-128-16-8-0.8", at(100.0, 219)), ("b-128-16-8-0.8", at(70.0, 100))];
        project.night(day, &[&[(A, at(87.0, 100)), (B, at(70.0, 100))], &others[..]].concat())
    };
    for day in 1..10 {
        night(day, day > 6);
    }
    let report = night(10, true);
    let drops: Vec<&Value> =
        report["findings"].as_array().unwrap().iter().filter(|own| own["kind"] == "drop").collect();
    assert_eq!([&drops[0]["name"], &drops[1]["name"]], ["a", "b"]);
    has(&drops[0]["summary"], &["throughput -13%", "the worst is TTFT +119% at 128/16 c=8"]);
    assert_eq!(drops[0]["cells"][0], "a-128-16-8-0.8");
    lacks(&drops[1]["summary"], &["the worst"]);
}

#[test]
fn an_imported_score_that_fell_under_its_threshold_ends_with_one_acceptance() {
    let project = Project::new();
    let entries: Vec<_> =
        (1..=9).map(|run| (run, vec![("m accuracy (GSM8K)", if run > 6 { 0.1 } else { 0.9 })])).collect();
    project.write("data.js", crate::history::data_js(&entries).replace("GPU: X", "Threshold: 0.8"));
    project.ok("history import data.js --site site");
    let open = || project.ok("status --site site --json").json()["open_findings"].take();
    assert_eq!(column(&open(), "state"), ["below"]);
    project.ok(&format!("accept {} --suite imported --reason known --site site", column(&open(), "id")[0]));
    assert_eq!(open(), json!([]));
}
