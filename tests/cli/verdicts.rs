use crate::support::*;
use serde_json::{Value, json};

#[test]
fn a_lasting_drop_stays_regressed_until_it_recovers() {
    let project = steady();
    assert_eq!(project.verdicts(9, &[80.3, 79.8, 80.0].repeat(4)), "suspect, regressed x11");
    let finding = project.json("out/report.json")["findings"][0].take();
    has(&finding["summary"], &["throughput -20", "usual noise 0.", "since 9 Jan"]);
    assert_eq!([&finding["last_good"]["commit"], &finding["first_bad"]["commit"]], ["c008", "c009"]);
    assert_eq!(project.night(21, &[])["open_findings"].as_array().unwrap().len(), 1, "a missing cell is no recovery");
    assert_eq!(project.verdicts(22, &[100.0, 80.0, 100.0]), "ok, regressed, ok");
    assert_eq!(
        project.json("out/report.json")["open_findings"].as_array().unwrap().len(),
        1,
        "one good night does not close it"
    );
    assert_eq!(project.verdicts(25, &[100.0, 100.0]), "ok x2");
    assert_eq!(project.json("out/report.json")["open_findings"], json!([]));
}

#[test]
fn one_bad_or_lucky_night_starts_nothing_and_a_lasting_gain_is_the_new_level() {
    let project = steady();
    assert_eq!(project.verdicts(9, &[85.0, 100.0, 100.0, 100.0, 130.0, 100.0, 100.0, 100.0]), "suspect, ok x7");
    assert_eq!(
        project.verdicts(17, &[120.0, 120.0, 120.0, 120.0, 100.0, 100.0]),
        "ok x2, improved, ok, suspect, regressed"
    );
}

#[test]
fn with_a_short_history_the_fixed_thresholds_apply_and_still_stick() {
    let project = Project::new();
    assert_eq!(project.verdicts(1, &[100.0, 100.0, 100.0, 80.0]), "new, ok x2, suspect");
    has(project.read("out/summary.md"), &["fewer than 5 earlier results"]);
    assert_eq!(project.verdicts(5, &[80.0, 80.0]), "regressed x2");
    assert_eq!(Project::new().verdicts(1, &[100.0, 130.0, 100.0, 100.0]), "new, ok x3");
}

#[test]
fn drift_is_caught_however_slow() {
    let decline =
        |step: f64, nights: i32| (1..=nights).map(|night| 100.0 * (1.0 - step).powi(night)).collect::<Vec<_>>();
    assert_eq!(steady().verdicts(9, &decline(0.02, 10)), "ok x2, regressed x8");
    let project = steady();
    assert_eq!(project.verdicts(9, &decline(0.003, 30)), "ok x21, regressed x9");
    has(project.read("out/summary.md"), &["drifting since before"]);
}

#[test]
fn a_further_drop_alerts_again_and_accept_ends_the_finding() {
    let project = steady();
    let alerts: Vec<Value> = (9..)
        .zip([80.0, 80.0, 80.0, 80.0, 60.0, 60.0, 60.0])
        .map(|(day, value)| cell(&project.night(day, &[(A, result(value))]), A)["alert"].clone())
        .collect();
    assert_eq!(alerts, [true, true, false, false, false, true, false]);
    has(project.refuses("accept b --suite s --reason why --site site"), &["`b` has no open finding"]);
    has(project.refuses("accept a --suite t --reason why --site site"), &["no suite `t`"]);
    project.ok("accept a --suite s --reason 'New allocator' --site site");
    has(project.ok("accept a --suite s --reason 'New allocator' --site site").err, &["already recorded"]);
    has(project.tree("site/history").into_values().collect::<String>(), &["New allocator"]);
    assert_eq!(project.verdicts(16, &[60.0, 60.0, 50.0, 50.0]), "ok x2, suspect, regressed");
}

#[test]
fn each_metric_has_its_own_direction_and_threshold() {
    let flagged = |thresholds: &str| {
        let project = Project::with_suite(&SUITE.replace("id: a,", &format!("id: a, thresholds: {{ {thresholds} }},")));
        let audio =
            |throughput, ttft, rtf| with(result(throughput), json!({"mean_ttft_ms": ttft, "mean_audio_rtf": rtf}));
        (1..=6).for_each(|day| drop(project.night(day, &[(A, audio(100.0, 100.0, 0.5))])));
        project.night(7, &[(A, audio(120.0, 120.0, 0.4))]);
        let report = project.night(8, &[(A, audio(120.0, 120.0, 0.4))]);
        cell(&report, A)["comparisons"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|c| c["verdict"] == "regressed")
            .map(|c| c["metric"].to_string())
            .collect::<String>()
    };
    assert_eq!(flagged(""), "\"mean_ttft_ms\"");
    assert_eq!([flagged("mean_ttft_ms: 30%"), flagged("mean_ttft_ms: off")], ["", ""]);
}

#[test]
fn a_worse_level_is_never_absorbed_and_failed_nights_do_not_count() {
    let project = Project::new();
    let rtf = |rtf: f64| [(A, with(result(100.0), json!({"mean_audio_rtf": rtf})))];
    (1..=7).for_each(|day| {
        drop(if day == 4 {
            project.night(day, &[(A, json!({"completed": 0, "duration": 1}))])
        } else {
            project.night(day, &rtf(0.3))
        })
    });
    let first = project.night(8, &rtf(0.396));
    assert_eq!((&cell(&first, A)["baseline"]["results"], &cell(&first, A)["verdict"]), (&json!(6), &json!("suspect")));
    (9..=18).for_each(|day| assert_eq!(cell(&project.night(day, &rtf(0.396)), A)["verdict"], "regressed"));
    has(project.read("out/summary.md"), &["audio RTF +32% (0.3 to 0.396)"]);
}

#[test]
fn accuracy_is_judged_by_its_standard_error_and_only_against_its_like() {
    let project = Project::with_suite("version: 1\nworkloads: [{ task: gsm8k }]\nmodels: [{ id: m, path: x }]");
    let night = |day, score: f64, fewshot, questions| {
        project.night(day, &[("m-gsm8k", evaluation(json!(score), fewshot, questions))])["cells"][0].take()
    };
    night(1, 0.944, 5, 200);
    assert_eq!(night(2, 0.933, 5, 200)["verdict"], "ok");
    has(project.read("out/summary.md"), &["standard error", "0.0177"]);
    assert_eq!(
        [night(3, 0.8, 5, 200)["verdict"].take(), night(4, 0.8, 5, 200)["verdict"].take()],
        ["suspect", "regressed"]
    );
    has(night(5, 0.7, 3, 200), &["incomparable", "few-shot count changed from 5 to 3"]);
    assert_eq!(night(6, 0.7, 3, 200)["verdict"], "ok");
    has(night(7, 0.7, 3, 1319), &["incomparable", "sample count changed"]);
    project.write("s.yaml", project.read("s.yaml").replace("gsm8k }", "gsm8k, filter: strict-match }"));
    has(night(8, 0.7, 3, 1319), &["incomparable", "filter changed"]);
}

#[test]
fn another_gpu_count_is_incomparable_once_and_other_changes_are_shown() {
    let project = Project::with_suite(&format!("{SUITE}image: {{ latest: 'org/i:1' }}"));
    project.night(1, &[(A, with(result(100.0), json!({"gpu_name": "X"})))]);
    project.write("s.yaml", format!("{SUITE}args: --fast\nimage: {{ latest: 'org/i:2' }}"));
    let report = project.night(2, &[(A, with(result(100.0), json!({"gpu_name": "Y"})))]);
    has(
        &cell(&report, A)["notes"],
        &["image changed from org/i:1 to org/i:2", "server argument --fast was added", "hardware changed from X to Y"],
    );
    project.write("s.yaml", format!("{SUITE}tp: 4"));
    assert_eq!(project.verdicts(3, &[50.0, 50.0]), "incomparable, ok");
}

#[test]
fn a_given_image_moves_no_baseline() {
    let project = steady();
    let report = project.night_with(9, &[(A, result(50.0))], "--input image=org/old:1", "");
    assert_eq!((&cell(&report, A)["verdict"], &report["open_findings"]), (&json!("regressed"), &Value::Null));
    has(project.tree("site/view/data/s/pages/runs").into_values().collect::<String>(), &["org/old:1", "given image"]);
    assert_eq!(cell(&project.night(10, &[(A, result(100.0))]), A)["baseline"]["run"], "8");
}

#[test]
fn a_rerun_confirms_or_clears_the_worst_suspects_the_same_night() {
    let mut project = Project::with_suite(&format!("{SUITE}rerun_budget: 2\nimage: {{ latest: 'org/i:1' }}"));
    project.set("GITHUB_REPOSITORY", "o/r");
    (1..=6).for_each(|day| drop(project.night(day, &[A, B, C].map(|id| (id, result(100.0))))));
    let first = project.night(7, &[(A, result(90.0)), (B, result(70.0)), (C, result(80.0))]);
    has(&first["warnings"], &["3 of 3 models fell together", "the machine or the image"]);
    project.write("s.yaml", project.read("s.yaml").replace("i:1", "i:2"));
    assert_eq!(column(&project.ok("matrix --rerun out/report.json --plan rerun.json").json()["include"], "id"), [B, C]);
    assert_eq!(
        (&project.json("rerun.json")["image"], &project.json("rerun.json")["run"]),
        (&first["image"], &first["run"])
    );

    project.results("again", &[(B, result(71.0)), (C, result(100.0))]);
    assert_eq!(column(&project.report("again --plan rerun.json --site site")["cells"], "verdict"), ["regressed", "ok"]);
    let merged = project.report("results --rerun again --plan plan.json --site site");
    assert_eq!(column(&merged["cells"], "verdict"), ["suspect", "regressed", "ok"]);
    assert_eq!(cell(&merged, C)["metrics"]["output_throughput"], 80.0, "a rerun is an extra sample");
    has(project.read("out/summary.md"), &["last good: c006 (6 Jan) on org/i:1", "/o/r/compare/c006...c007"]);
    project.ok("publish out --site site");
    assert_eq!(column(&project.night(8, &[])["open_findings"], "verdict"), ["regressed", "suspect"]);
    assert_eq!(column(&project.plan("s.yaml --rerun out --cells failed")["cells"], "id"), [A, B, C]);
}

#[test]
fn acceptance_needs_every_cell_good_against_a_fresh_baseline() {
    let project = Project::new();
    let good = [A, B, C].map(|id| (id, result(100.0)));
    let branch = |day, results: &[(&str, Value)], status| {
        project.plan_day(day, "--ref refs/heads/x");
        project.results("results", results);
        project.exits(status, "report results --plan plan.json --site site --out out --fail-on acceptance");
    };
    branch(1, &good, 1);
    project.night(1, &good);
    branch(2, &good, 0);
    branch(2, &[(A, result(150.0)), good[1].clone(), good[2].clone()], 0);
    branch(2, &[(A, result(90.0)), good[1].clone(), good[2].clone()], 1);
    branch(2, &good[..2], 1);
    branch(30, &good, 1);
}

fn normal(random: &mut fastrand::Rng) -> f64 {
    (0..12).map(|_| random.f64()).sum::<f64>() - 6.0
}

/// The flagged rows of a history in which `speed` gives each (model, concurrency) its throughput for a night.
fn backtest(models: u32, cells: u32, nights: u32, mut speed: impl FnMut(u32, u32) -> f64) -> Vec<Vec<String>> {
    let mut csv = "suite,run,date,commit,backend,model,gpus,isl,osl,concurrency,output_throughput,total_throughput,mean_ttft_ms,mean_tpot_ms\n".to_string();
    for (night, model, cell) in (1..=nights)
        .flat_map(|night| (0..models).flat_map(move |model| (1..=cells).map(move |cell| (night, model, cell))))
    {
        let value = speed(night, model);
        csv += &format!(
            "s,{night},2026-01-{night:02}T00:00:00Z,c,B,m{model},,8,8,{cell},{value},{},100,{}\n",
            value * 2.0,
            1000.0 / value
        );
    }
    let project = Project::new();
    project.write("history.csv", csv);
    has(project.ok("backtest history.csv").out, &["regression alerts", "\nfixed", "\nadaptive"]);
    project
        .ok("backtest history.csv --flagged")
        .out
        .lines()
        .skip(1)
        .map(|line| line.split(',').map(str::to_string).collect())
        .collect()
}

#[test]
fn among_200_noisy_series_the_real_drop_stands_out() {
    let mut random = fastrand::Rng::with_seed(13);
    let rows = backtest(200, 1, 30, |night, model| {
        (if model == 0 && night > 20 { 85.0 } else { 100.0 }) * (1.0 + 0.03 * normal(&mut random))
    });
    let real: Vec<_> = rows
        .iter()
        .filter(|row| row[7] == "m0" && row[1].parse::<u32>().unwrap() > 20)
        .map(|row| row[5].as_str())
        .collect();
    assert_eq!((real[0], &real[2..]), ("suspect", &["regressed"; 8][..]));
    let false_alarms = rows
        .iter()
        .filter(|row| {
            row[7] != "m0" && row[5] == "regressed" && row[6] == "true" && row[1].parse::<u32>().unwrap() > 10
        })
        .count();
    assert!(false_alarms * 1000 <= 199 * 20 * 15, "{false_alarms} alarms in {} cell-nights", 199 * 20);
}

#[test]
fn a_small_drop_is_found_only_when_a_models_cells_share_it() {
    let regressed = |cells| {
        backtest(1, cells, 14, |night, _| if night > 10 { 98.3 } else { 100.0 })
            .iter()
            .filter(|row| row[1] == "13")
            .count()
    };
    assert_eq!([regressed(1), regressed(8)], [0, 8]);
}

#[test]
fn backtest_agrees_with_night_by_night_reports() {
    for seed in 0..3 {
        let mut random = fastrand::Rng::with_seed(seed);
        let project = Project::with_suite(&SUITE.replace("concurrency: 4", "concurrency: [1, 2, 3, 4], prompts: 40"));
        let ids = column(&project.plan_day(1, "")["cells"], "id");
        let mut levels = [100.0; 3];
        let mut expected = Vec::new();
        for day in 20..45 {
            levels
                .iter_mut()
                .for_each(|level| *level *= random.choice([1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 0.97, 0.85, 1.15]).unwrap());
            let mut results: Vec<_> = ids
                .iter()
                .enumerate()
                .map(|(index, id)| (id.as_str(), result(levels[index / 4] * (1.0 + 0.015 * normal(&mut random)))))
                .collect();
            results.retain(|_| random.f64() > 0.1);
            let report = project.night(day, &results);
            let flagged = report["cells"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|cell| cell["verdict"] == "suspect" || cell["verdict"] == "regressed");
            expected
                .extend(flagged.map(|cell| {
                    format!("{day},{},{},{}", cell["verdict"], cell["alert"], cell["id"]).replace('"', "")
                }));
        }
        assert!(expected.len() > 20);
        project.write("history.csv", project.ok("history export --site site").out);
        for source in ["--site site", "history.csv"] {
            let rows = project.ok(&format!("backtest {source} --flagged")).out;
            let rows = rows
                .lines()
                .skip(1)
                .map(|line| line.split(',').collect::<Vec<_>>())
                .map(|row| [row[1], row[5], row[6], row[8]].join(","));
            assert_eq!(rows.collect::<Vec<_>>(), expected, "seed {seed}, {source}");
        }
    }
}

#[test]
fn where_nothing_changes_a_noisy_cell_is_seldom_regressed() {
    let mut random = fastrand::Rng::with_seed(21);
    let rows = backtest(20, 10, 31, |_, _| 100.0 * (0.05 * normal(&mut random)).exp());
    let regressed = rows.iter().filter(|row| row[5] == "regressed" && row[1].parse::<u32>().unwrap() > 11).count();
    assert!(regressed * 100 <= 200 * 20 * 3, "{regressed} of {} cell-nights", 200 * 20);
}

#[test]
fn a_cell_too_noisy_for_a_small_drop_says_how_many_repeats_it_needs() {
    let project = Project::new();
    project.verdicts(1, &[100.0, 104.0, 99.0, 103.0, 98.0, 102.0, 100.0]);
    has(project.read("out/summary.md"), &["too noisy to show a 5% drop; about 7 repeats would"]);
    lacks(steady().read("out/summary.md"), &["too noisy"]);
}

#[test]
fn a_score_is_judged_in_the_direction_that_its_source_gives() {
    let project = Project::with_suite("version: 1\nworkloads: [{ task: asr }]\nmodels: [{ id: m, path: x }]");
    let scored = |score: f64| json!({"results": {"asr": {"miss,none": score}}, "versions": {}, "higher_is_better": {"asr": {"miss": false}}});
    for (day, score) in (1..).zip([0.05, 0.05, 0.4, 0.4]) {
        project.night(day, &[("m-asr", scored(score))]);
    }
    has(project.read("out/summary.md"), &["**regressed** m: miss +700% (0.05 to 0.4)"]);
    project.write("history.csv", project.ok("history export --site site").out);
    has(project.ok("backtest history.csv --flagged").out, &["regressed,true,m,m-asr,miss,7.0000"]);
}

#[test]
fn units_are_converted_or_the_cell_is_incomparable() {
    let project = Project::with_suite("version: 1\nworkloads: [{ name: micro }]\nmodels: [{ id: lib }]");
    let night = |day, value: f64, unit: &str| {
        project.night(day, &[("lib-micro", json!([{"name": "load", "unit": unit, "value": value}]))])["cells"][0].take()
    };
    night(1, 900.0, "ms");
    assert_eq!(night(2, 0.9, "s")["verdict"], "ok");
    let slower = night(3, 1.8, "s");
    assert_eq!([&slower["comparisons"][0]["baseline"], &slower["comparisons"][0]["change"]], [0.9, 1.0]);
    has(project.read("site/view/data/s/pages/0/0.0.js"), &["[[1800,1000,"]);
    has(night(4, 5.0, "MB"), &["incomparable", "the unit of load changed from `s` to `MB`"]);
}

#[test]
fn a_threshold_added_today_uses_the_history_that_is_there() {
    let project = Project::new();
    let tail = |p99: f64| [(A, with(result(100.0), json!({"p99_ttft_ms": p99})))];
    for day in 1..=6 {
        project.night(day, &tail(200.0));
    }
    project.write("s.yaml", format!("{SUITE}thresholds: {{ p99_ttft_ms: 20% }}"));
    assert_eq!(cell(&project.night(7, &tail(900.0)), A)["verdict"], "suspect");
}

#[test]
fn a_named_workload_with_other_lengths_is_incomparable_and_another_revision_is_named() {
    let suite = |workload: &str| {
        format!("version: 1\nworkloads: [{{ name: w, concurrency: 4, {workload} }}]\nmodels: [{{ id: m, path: x }}]")
    };
    let project = Project::new();
    let night = |day, workload: &str| {
        project.write("s.yaml", suite(workload));
        project.night(day, &[("m-w", result(100.0))])["cells"][0].take()
    };
    night(1, "isl: 128, osl: 16");
    has(night(2, "isl: 256, osl: 16"), &["incomparable", "the lengths changed from 128/16 at ratio 0.8 to 256/16"]);
    night(3, "dataset: org/set@v1");
    has(night(4, "dataset: org/set@v2"), &["dataset changed from org/set@v1 to org/set@v2"]);
}

#[test]
fn a_judged_metric_that_vanishes_is_incomparable_until_that_is_accepted() {
    let project = steady();
    let without_waits = [(A, with(result(100.0), json!({"mean_ttft_ms": null})))];
    for day in 9..=20 {
        has(cell(&project.night(day, &without_waits), A), &["incomparable", "TTFT is no longer measured"]);
    }
    project.ok("accept a --suite s --reason 'Another client' --site site");
    assert_eq!(cell(&project.night(21, &without_waits), A)["verdict"], "ok");
}
