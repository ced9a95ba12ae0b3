use crate::support::*;
use serde_json::{Value, json};
use std::collections::BTreeMap;

fn suite(models: &str, rest: &str) -> Project {
    Project::with_suite(&format!(
        "version: 1\ntp: 2\nworkloads: [{{ isl: 128, osl: 16, concurrency: 4 }}]\nmodels: [{models}]\n{rest}\n"
    ))
}

fn plain_models(names: &str) -> String {
    names.split(' ').map(|name| format!("{{ id: {name}, path: m }}")).collect::<Vec<_>>().join(", ")
}

fn lasting(hours: f64) -> Value {
    with(result(100.0), json!({"duration": hours * 3600.0}))
}

/// Runs one night, and returns its cells' ids. The first night runs everything.
fn night(project: &Project, day: u32, result_of: impl Fn(&str) -> Value) -> Vec<String> {
    let ids = column(&project.plan_day(day, if day == 1 { "" } else { "--event schedule --site site" })["cells"], "id");
    project.results("results", &ids.iter().map(|id| (id.as_str(), result_of(id))).collect::<Vec<_>>());
    project.report("results --plan plan.json --site site");
    project.ok("publish out --site site");
    ids
}

#[test]
fn the_estimate_says_what_is_a_guess_and_the_longest_job_goes_first() {
    let rest = "price: 3\nmanual: { max_gpu_hours: 20 }";
    let project = suite(&plain_models("a b"), rest);
    assert_eq!(project.plan("s.yaml --input models=all --site site")["estimate"]["gpu_hours"], 12.0);
    night(&project, 1, |id| lasting(if id == A { 1.0 } else { 2.0 }));
    project.write("s.yaml", project.read("s.yaml").replace("models: [", "models: [{ id: c, path: m, tp: 4 }, "));
    let plan = project.plan("s.yaml --input models=all --site site");
    assert_eq!(column(&plan["jobs"], "id"), [B, C, A]);
    let estimate = &plan["estimate"];
    assert_eq!([&estimate["gpu_hours"], &estimate["guessed_gpu_hours"], &estimate["cost"]], [12.0, 6.0, 36.0]);
    has(
        project.ok("matrix s.yaml --input models=all --site site").err,
        &["12 GPU-hours, costing 36.00; 50% of that is a guess", "120 minutes"],
    );

    project.write("s.yaml", project.read("s.yaml") + "repeats: 2\nschedule: { at: '02:00' }\n");
    has(project.refuses("matrix s.yaml --input models=all --site site"), &["max_gpu_hours is 20", "24 GPU-hours"]);
    project.ok("matrix s.yaml --event schedule --site site");
}

#[test]
fn server_starts_count_and_a_long_job_is_split() {
    let project = suite(
        "{ id: a, path: m, workloads: [{ isl: 128, osl: 16, concurrency: [1, 2, 3, 4] }] }",
        "timeout_minutes: 60\nserver: { command: serve, shared: true }\nclient: { command: 'cp result.json {result_file}' }",
    );
    let plan = project.plan_day(1, "");
    for (place, planned) in plan["cells"].as_array().unwrap().iter().enumerate() {
        let id = planned["id"].as_str().unwrap();
        let sent = &planned["prompts"];
        project.write(
            &format!("results/{id}/r.json"),
            with(result(100.0), json!({"num_prompts": sent, "completed": sent})).to_string(),
        );
        let record = json!({
            "version": 1, "suite": "s", "run": plan["run"], "publish": true, "is_confirmation": false, "cell": planned,
            "gates": plan["recipes"][0]["gates"], "recipe_digest": "", "image": plan["image"], "client_command": [],
            "server_start_seconds": (place == 0).then_some(600), "client_seconds": 1200, "result": "r.json",
        });
        project.write(&format!("results/{id}/benchgrid-cell.json"), record.to_string());
    }
    project.report("results --plan plan.json");
    project.ok("publish out --site site");
    let plan = project.plan_day(2, "--site site");
    assert_eq!(column(&plan["jobs"], "id"), ["a-part1", "a-part2"]);
    assert_eq!(plan["estimate"]["longest_job_minutes"], 50.0);
}

#[test]
fn no_model_starves_under_a_budget() {
    let wide = "{ id: wide, path: m, workloads: [{ isl: 128, osl: 16, concurrency: [1, 2, 3], prompts: 40 }] }";
    let project = suite(
        &format!("{wide}, {}", plain_models("huge broken a b c")),
        "schedule: { at: '00:00', budget_gpu_hours: 4 }",
    );
    let result_of = |id: &str| match &id[..4] {
        "huge" => lasting(5.0),
        "brok" => json!({}),
        _ => lasting(1.0),
    };
    night(&project, 1, result_of);
    let mut counts: BTreeMap<String, u32> = BTreeMap::new();
    for day in 2..=15 {
        let ids = night(&project, day, result_of);
        assert!(ids.len() <= 2 && (ids.len() == 1 || ids.iter().all(|id| !id.starts_with("huge"))), "{ids:?}");
        ids.into_iter().for_each(|id| *counts.entry(id).or_default() += 1);
    }
    assert!(counts.len() == 8 && counts.values().all(|count| (2..=4).contains(count)), "{counts:?}");
}

#[test]
fn a_suspect_goes_first_and_the_preview_and_a_second_attempt_agree_with_the_night() {
    let project = suite(&plain_models("a b c"), "schedule: { at: '00:00', budget_gpu_hours: 2 }");
    night(&project, 1, |_| lasting(1.0));
    let preview = project.ok("matrix s.yaml --site site --preview --now 2026-01-01T12:00:00Z").out;
    assert_eq!(preview.lines().skip(1).step_by(2).map(str::trim).collect::<String>(), "abcabca");
    has(&preview, &["Fri 2026-01-02 00:00: 1 job, 1 cell, about 2 GPU-hours"]);
    assert_eq!(night(&project, 2, |_| with(lasting(1.0), json!({"output_throughput": 50}))), [A]);
    assert_eq!(night(&project, 3, |_| lasting(1.0)), [A]);
    assert_eq!(night(&project, 4, |_| lasting(1.0)), [B]);
    assert_eq!(column(&project.plan_day(4, "--event schedule --site site --attempt 2")["cells"], "id"), [B]);
}
