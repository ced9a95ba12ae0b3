use crate::support::*;
use serde_json::{Value, json};

fn count(plan: &Value, key: &str) -> usize {
    plan[key].as_array().unwrap().len()
}

fn many_models(number: usize) -> Project {
    let models: String = (0..number).map(|index| format!("  - {{ id: m{index}, path: org/m }}\n")).collect();
    Project::with_suite(&format!("version: 1\nworkloads: [{{ isl: 1, osl: 1, concurrency: 1 }}]\nmodels:\n{models}"))
}

#[test]
fn past_256_jobs_it_shards_or_says_so() {
    assert_eq!(count(&many_models(256).ok("matrix s.yaml --input models=all").json(), "include"), 256);
    for number in [257, 278] {
        let project = many_models(number);
        has(project.refuses("matrix s.yaml --input models=all"), &[&number.to_string(), "--shard"]);
        let shards = project.ok("matrix s.yaml --input models=all --shard").json();
        let ids: Vec<_> = shards.as_array().unwrap().iter().flat_map(|shard| column(&shard["include"], "id")).collect();
        assert_eq!(ids, (0..number).map(|index| format!("m{index}-1-1-1-0.8")).collect::<Vec<_>>());
        assert_eq!(shards.as_array().unwrap().len(), 2);
    }
}

#[test]
fn an_output_too_large_for_github_is_refused() {
    let mut project = many_models(3000);
    project.set("GITHUB_OUTPUT", "outputs");
    has(project.refuses("matrix s.yaml --input models=all --shard"), &["--slim"]);
    assert!(!project.path("outputs").exists());
    project.ok("matrix s.yaml --input models=all --shard --slim");
    has(project.read("outputs"), &["job_count=3000"]);
}

#[test]
fn nothing_ticked_is_valid_json_and_a_flag() {
    let mut project = Project::new();
    project.set("GITHUB_OUTPUT", "outputs");
    assert_eq!(project.ok("matrix s.yaml").json(), json!({"include": []}));
    has(
        project.read("outputs"),
        &["matrix={\"include\":[]}\n", "has_jobs=false\n", "job_count=0\n", "image_mode=latest\n", "publish=true\n"],
    );
    assert_eq!(project.ok("matrix s.yaml --shard").json(), json!([]));
}

#[test]
fn the_string_false_ticks_nothing_and_a_schedule_has_its_own_rule() {
    let project =
        Project::with_suite(&format!("{SUITE}  - {{ id: d, path: x }}\nschedule: {{ at: '1:00', models: d }}"));
    project.write("event.json", r#"{"inputs": {"a": "false", "b": true, "c": "true", "d": "", "their_own": "x"}}"#);
    assert_eq!(column(&project.plan("s.yaml --event-path event.json")["cells"], "id"), [B, C]);
    assert_eq!(column(&project.plan("s.yaml --event schedule --event-path event.json")["cells"], "model"), ["d"]);
    project.write("event.json", r#"{"inputs": null}"#);
    assert_eq!(count(&project.plan("s.yaml --event-path event.json"), "cells"), 0);
    has(project.refuses("matrix s.yaml --input a=perhaps"), &["expected true or false"]);
}

#[test]
fn environment_values_stay_out_of_outputs_and_an_empty_plan_is_an_error() {
    let mut project = Project::with_suite(&format!("{SUITE}env: {{ HF_TOKEN: dummy }}"));
    project.set("GITHUB_OUTPUT", "outputs");
    project.set("GITHUB_STEP_SUMMARY", "summary");
    let output = project.ok("matrix s.yaml --input models=all --plan plan.json");
    lacks(output.out + &output.err + &project.read("outputs") + &project.read("summary"), &["dummy"]);
    has(project.read("plan.json"), &["dummy"]);
    project.write("plan.json", "");
    has(project.refuses("report . --plan plan.json --out out"), &["plan.json: empty"]);
}

#[test]
fn models_are_chosen_by_text_and_a_typo_is_refused() {
    let project = Project::new();
    let models = |selection: &str| {
        let mut models =
            column(&project.plan(&format!("{} --input 'models={selection}'", shipped("native")))["cells"], "model");
        models.dedup();
        models
    };
    assert_eq!(models("deepseek-r1*, glm-5.1-fp4"), ["deepseek-r1-0528", "deepseek-r1-0528-mxfp4", "glm-5.1-fp4"]);
    assert_eq!(models("remote-code，"), ["kimi-k25-mxfp4", "MiniMax-M2.7", "MiniMax-M2.7-MXFP4"]);
    assert_eq!(count(&project.plan(&format!("{} --input models=B-QWEN35", shipped("sglang"))), "cells"), 20);
    assert_eq!(
        count(
            &project.plan(&format!("{} --input glm-5_1-fp4=true --input MiniMax-M2.7=true", shipped("native"))),
            "cells"
        ),
        2
    );
    has(
        project.refuses(&format!("matrix {} --input models=gpt-os-120b", shipped("native"))),
        &["did you mean `gpt-oss-120b`?"],
    );
    has(project.refuses("matrix s.yaml --input modles=a"), &["did you mean `models`?"]);
}

#[test]
fn param_lists_runs_exactly_what_it_says_within_limits() {
    let mut project =
        Project::with_suite(&format!("{SUITE}  - {{ id: d, path: x, limits: {{ max_concurrency: 4 }} }}"));
    project.set("GITHUB_STEP_SUMMARY", "summary");
    let output = project.ok("matrix s.yaml --input models=a,d --input 'param_lists=1024，1024，4，0.8； 1024, 1024, 8, 1.0;1024,1024,4,0.80;'");
    assert_eq!(column(&output.json()["include"], "id"), ["a-1024-1024-4-0.8", "a-1024-1024-8-1", "d-1024-1024-4-0.8"]);
    has(output.err, &["3 jobs", "::notice::dropped from param_lists: d: 1024/1024 c=8"]);
    has(project.read("summary"), &["3 jobs", "**Why:** models is a,d", "Dropped", "is 4"]);
    has(project.refuses("matrix s.yaml --input a=true --input param_lists=1,1,4,0,8"), &["set 1", "decimal point"]);
    has(
        project.refuses(&format!("matrix {} --input models=all --input param_lists=1,1,128,1", shipped("vllm-oot"))),
        &["128 is not allowed"],
    );
}

#[test]
fn a_late_cron_keeps_its_group() {
    let project = Project::new();
    let group = |cron: &str, now: &str| {
        project.write("event.json", json!({"schedule": cron}).to_string());
        project.plan(&format!("{} --event schedule --event-path event.json --now {now}", shipped("sglang")))["group"]
            .take()
    };
    assert_eq!(group("0 15 * * 1-5", "2026-05-18T20:10:00Z"), "A-DEEPSEEK");
    assert_eq!(group("0 15 * * 1-5", "2026-05-23T14:59:00Z"), "C-ALL");
    assert_eq!(group("0 15 * * *", "2026-05-23T15:00:00Z"), Value::Null);
    assert_eq!(group("0 15 * * 2,4", "2026-05-23T15:00:00Z"), "B-QWEN35");
    assert_eq!(group("0 23 * * MON,WED", "2026-05-22T15:00:00Z"), "A-DEEPSEEK");
}

#[test]
fn only_main_publishes_or_takes_an_image() {
    let project = Project::new();
    let decided = |flags: &str| {
        let plan = project.plan(&format!(
            "{} --input models=qwen --run-id 77 --attempt 2 --commit 0123456789abc {flags}",
            shipped("sglang")
        ));
        format!("{} {} {}", plan["publish"], plan["image"]["mode"], plan["image"]["ref"]).replace('"', "")
    };
    let built = "false build rocm/atom-dev:sglang-benchmark-77-2-012345678";
    assert_eq!(decided(""), "true latest rocm/atom-dev:sglang-latest");
    assert_eq!(decided("--input sglang_image=x/y:z"), "true specified x/y:z");
    assert_eq!(decided("--input publish_to_dashboard=false"), "false latest rocm/atom-dev:sglang-latest");
    assert_eq!(decided("--ref refs/heads/x --input sglang_image=x/y:z --input publish_to_dashboard=true"), built);
    assert_eq!(decided("--ref refs/tags/main"), built);
    assert_eq!(decided("--ref refs/heads/main --event pull_request_target"), built);
    has(
        project.ok("build --plan plan.json --dry-run").out,
        &["--file docker/Dockerfile", "--build-arg SGLANG_REF=v0.5.17", " push rocm/atom-dev:sglang-benchmark-77"],
    );
    has(
        project.refuses(&format!("matrix {} --input 'sglang_image=x\nhas_jobs=true'", shipped("sglang"))),
        &["not an image reference"],
    );
}

#[test]
fn the_accuracy_suite_follows_its_triggers() {
    let project = Project::new();
    let jobs = |event: &str, pull: Value| {
        project.write(
            "event.json",
            json!({"pull_request": with(json!({"state": "open", "base": {"ref": "main"}}), pull)}).to_string(),
        );
        count(&project.plan(&format!("{} --event {event} --event-path event.json", shipped("sglang-accuracy"))), "jobs")
    };
    assert_eq!(jobs("schedule", json!({})), 8);
    assert_eq!(jobs("pull_request", json!({"draft": false})), 3);
    let fork = json!({"head": {"repo": {"full_name": "x/r"}}, "base": {"ref": "main", "repo": {"full_name": "o/r"}}});
    for pull in [json!({"draft": true}), json!({"state": "closed"}), json!({"base": {"ref": "dev"}}), fork] {
        assert_eq!(jobs("pull_request", pull), 0);
    }
}

#[test]
fn omni_shares_a_server_and_release_follows_its_checkboxes() {
    let project = Project::new();
    let omni = project.plan(&format!("{} --input models=all", shipped("omni")));
    assert_eq!((count(&omni, "jobs"), column(&omni["cells"], "warmups")), (1, vec!["0".to_string(); 3]));
    assert_eq!(count(&project.plan(&format!("{} --event schedule", shipped("omni"))), "jobs"), 0);
    let release = |flags: &str| project.plan(&format!("{} {flags}", shipped("release")))["jobs"].take();
    assert_eq!(column(&release(""), "id"), ["native", "oot", "sglang"]);
    assert_eq!(column(&release("--event schedule"), "id"), ["native", "oot", "sglang"]);
    assert_eq!(column(&release("--input only_release_oot=true"), "id"), ["oot"]);
    assert_eq!(
        column(&release("--input only_release_oot=true --input only_release_sglang=true"), "id"),
        ["oot", "sglang"]
    );
    has(release(""), &["atom-dev:latest"]);
    lacks(release("--ref refs/heads/x"), &["latest"]);
}

#[test]
fn a_line_break_cannot_add_an_output() {
    let mut project = Project::new();
    project.night(1, &[]);
    let mut report = project.json("out/report.json");
    report["group"] = "x\npublish=true".into();
    project.write("out/report.json", report.to_string());
    project.set("GITHUB_OUTPUT", "outputs");
    project.ok("matrix s.yaml --rerun out --cells failed");
    let outputs = project.read("outputs");
    let delimiter = outputs.lines().find_map(|line| line.strip_prefix("group<<")).unwrap();
    has(&outputs, &[&format!("\nx\npublish=true\n{delimiter}\n")]);
}
