//! What a team adds to a suite, and what GitHub does to a run.

use crate::support::*;
use serde_json::{Value, json};

fn suite(more: &str) -> Project {
    Project::with_suite(&format!("{SUITE}{more}"))
}

fn ids(project: &Project, flags: &str) -> Vec<String> {
    column(&project.plan(&format!("s.yaml {flags}"))["cells"], "id")
}

fn workflow(project: &Project, name: &str) -> Value {
    serde_yaml::from_str(&project.read(&format!(".github/workflows/{name}.yml"))).unwrap()
}

#[test]
fn one_cell_runs_by_its_id_and_a_sweep_by_all() {
    let project = suite("manual: { param_lists: '1,1,1,1' }");
    assert_eq!(ids(&project, &format!("--input models={B},a")), ["a-1-1-1-1", B]);
    project.report("none --plan plan.json");
    project.ok("matrix --rerun out/report.json --cells failed");
    assert_eq!(ids(&project, "--input models=all --input param_lists=ALL"), [A, B, C]);
    has(project.refuses("matrix s.yaml --input models=b-128-16-5-0.8"), &["`b-128-16-5-0.8` matches no"]);
}

#[test]
fn a_workload_has_its_own_client_arguments_and_time_limit() {
    let own = "{ task: gsm8k, client: lm-eval, args: --eager, timeout_minutes: 20 }";
    let mixed = SUITE.replace("4 }]", &format!("4 }}, {own}]"))
        + "server: vllm\nclient: vllm\nclient_args: --burst\ngates: { accuracy: 0.5 }";
    let project = Project::with_suite(&mixed);
    let commands = project.ok("run s.yaml --input a=true --dry-run").out;
    assert_eq!(["--burst", "--eager", "--tasks gsm8k"].map(|word| commands.matches(word).count()), [1, 1, 1]);
    assert_eq!(column(&project.plan("s.yaml --input a=true")["jobs"], "timeout_minutes"), ["180.0", "20.0"]);
    project.results("r", &[(A, result(9.0)), ("a-gsm8k", evaluation(0.4.into(), 5, 1319))]);
    assert_eq!(column(&project.report("r --plan plan.json")["cells"], "status"), ["passed", "failed"]);
    project.write("s.yaml", mixed.replace("client: lm-eval, ", ""));
    has(project.refuses("check s.yaml"), &["the client of a-gsm8k cannot run"]);
}

#[test]
fn an_own_input_stays_text_and_moves_no_baseline() {
    let project =
        suite("inputs: { version: { default: 0.10 }, mode: { default: a, options: [a, b] } }\nargs: --v {version}");
    has(project.ok("matrix s.yaml --input a=true").out, &["--v 0.10"]);
    let row = project.ok("matrix s.yaml --input a=true --input 'version=$(x) {commit} {mode}'").json();
    assert_eq!(row["include"][0]["server_args"], "--v '$(x) {commit} {mode}'");
    has(project.refuses("matrix s.yaml --input mode=c"), &["expected one of a, b"]);
    project.verdicts(1, &[100.0; 6]);
    let tried = project.night_with(7, &[(A, result(50.0))], "--input version=2", "");
    has(cell(&tried, A), &["regressed", "input version changed from 0.10 to 2"]);
    assert_eq!(project.verdicts(8, &[100.0]), "ok");
    has(suite("inputs: { tp: { default: 1 } }").refuses("check s.yaml"), &["one of benchgrid's own names"]);
    let oot = format!("matrix {} --input models=all --input vllm_commit=v1", shipped("vllm-oot"));
    has(project.refuses(&oot), &["this run builds no image"]);
    project.ok(&format!("{oot} --ref refs/heads/x --plan plan.json"));
    has(project.ok("build --plan plan.json --dry-run").out, &["VLLM_COMMIT=v1 "]);
}

#[test]
fn the_suite_chooses_what_fails_a_manual_run() {
    let mut project = suite("manual: { fail_on: failed, fail_on_branches: acceptance }\nschedule: { at: '01:00' }");
    project.set("GITHUB_OUTPUT", "outputs");
    for flags in ["", "--ref refs/heads/x", "--event schedule"] {
        project.ok(&format!("matrix s.yaml {flags}"));
    }
    let outputs = project.read("outputs");
    let gates: Vec<_> = outputs.lines().filter_map(|line| line.strip_prefix("fail_on=")).collect();
    assert_eq!(gates, ["failed", "acceptance", "failed,missing,partial"]);
}

#[test]
fn a_plain_job_does_not_run_after_one_that_it_needs_has_failed() {
    let jobs = "version: 1\njobs:\n- { id: a, commands: ['false'] }\n- { id: b, needs: a, commands: [touch b] }\n- { id: c, needs: b, commands: [touch c] }\n- { id: d, commands: [touch d] }";
    let project = Project::with_suite(jobs);
    project.exits(1, "run s.yaml --input models=a,c,d");
    assert_eq!(["c", "d"].map(|name| project.path(name).exists()), [false, true]);
    has(Project::with_suite(&jobs.replace("needs: a", "needs: c")).refuses("check s.yaml"), &["no plain job above"]);
}

#[test]
fn an_attempt_on_another_image_is_a_run_of_its_own() {
    let project = suite("image: { latest: org/i:1 }");
    project.verdicts(1, &[100.0, 101.0]);
    project.write("s.yaml", project.read("s.yaml").replace("i:1", "i:2"));
    assert_eq!(project.plan("s.yaml --run-id 1 --attempt 2 --site site")["image"]["ref"], "org/i:1");
    for attempt in [2, 3] {
        project.plan(&format!("s.yaml --input a=true --run-id 1 --attempt {attempt} --now 2026-01-05T00:00:00Z"));
        project.results("r", &[(A, result(70.0))]);
        has(&project.report("r --plan plan.json --site site")["warnings"], &["filed as run 1-"]);
        project.ok("publish out --site site");
    }
    let export = project.ok("history export --site site").out;
    has(&export, &[",100,200,", ",101,202,", ",70,140,"]);
    assert_eq!(export.lines().count(), 4);
}

#[test]
fn the_default_branch_is_noticed_and_patterns_are_githubs() {
    let mut project = suite("schedule: { at: '01:00' }\npull_request: { models: a, branches: ['release/v[0-9]+'] }");
    has(project.refuses("matrix s.yaml --event schedule --ref refs/heads/master"), &["main_branch: master"]);
    project.git("init --quiet --initial-branch master");
    project.ok("init new.yaml");
    project.ok("matrix new.yaml --event schedule --ref refs/heads/master");
    project.set("GITHUB_BASE_REF", "release/v12");
    assert_eq!(ids(&project, "--event pull_request"), [A]);
    project.write("e.json", json!({"pull_request": {"head": {"repo": null}}}).to_string());
    assert!(ids(&project, "--event pull_request --event-path e.json").is_empty());
}

#[test]
fn githubs_own_keys_pass_through_and_only_expressions_name_secrets() {
    let project = suite(
        r#"runner: { group: gpus, labels: [h200] }
container: { secrets: [HF_TOKEN] }
workflow:
  concurrency: gpus
  retention_days: 3
  jobs: { run: { permissions: { id-token: write, contents: none }, environment: lab } }
  steps:
    before_job:
      - run: source ~/secrets.env
        env: { A: "${{ secrets['X'] }}", B: "${{ Secrets.hf_token || hashFiles('secrets.y') || steps.secrets.z }}" }"#,
    );
    project.ok("generate s.yaml");
    let main = workflow(&project, "s");
    let jobs = workflow(&project, "s-jobs");
    assert_eq!(main["jobs"]["run"]["secrets"], json!({"HF_TOKEN": "${{ secrets.HF_TOKEN }}", "X": "${{ secrets.X }}"}));
    let granted = json!({"contents": "read", "actions": "read", "id-token": "write"});
    assert_eq!([&main["jobs"]["run"]["permissions"], &jobs["jobs"]["job"]["permissions"]], [&granted; 2]);
    assert_eq!(
        [&main["concurrency"], &jobs["jobs"]["job"]["environment"], &main["jobs"]["outcome"]["name"]],
        ["gpus", "lab", "s"]
    );
    has(jobs, &[r#""retention-days":3"#]);
    assert_eq!(
        project.ok("matrix s.yaml --input a=true").json()["include"][0]["runner"],
        json!({"group": "gpus", "labels": "h200"})
    );
    has(suite("workflow: { on: { push: {} } }").refuses("generate s.yaml"), &["which `models`"]);
    has(project.refuses("matrix s.yaml --event workflow_call"), &["names no `models`"]);
}

#[test]
fn one_suite_never_changes_anothers_files() {
    let project = suite("workflow: { install: { action: ./ } }");
    project.write("t.yaml", SUITE);
    project.ok("generate s.yaml");
    project.ok("generate t.yaml");
    project.ok("generate s.yaml --check");
    project.ok("generate t.yaml s.yaml --check");
    std::fs::remove_file(project.path("s.yaml")).unwrap();
    has(project.ok("generate t.yaml").err, &["benchgrid-decisions.yml"]);
}

#[test]
fn the_action_offers_every_flag_of_matrix() {
    let action: Value = serde_yaml::from_str(include_str!("../../action.yml")).unwrap();
    let help = Project::new().ok("matrix --help").out;
    let flags = help.lines().filter_map(|line| line.trim().strip_prefix("--")?.split(' ').next());
    // Two are for commands that write to the site, and a preview plans nothing.
    for flag in flags.filter(|flag| !["adopt", "data-only", "preview"].contains(flag)) {
        assert!(action["inputs"][flag].is_object(), "{flag}");
    }
}

#[test]
fn a_branch_that_was_there_keeps_its_jekyll_site() {
    let project = Project::new();
    project.night(1, &[(A, result(9.0))]);
    project.git("init --quiet --bare remote.git");
    project.git("init --quiet");
    project.git("commit --quiet --allow-empty --message docs");
    project.git("push --quiet remote.git HEAD:refs/heads/y");
    project.ok("publish out --remote remote.git --branch refs/heads/y");
    assert_eq!(project.git("-C remote.git ls-tree --name-only y"), "benchmark-dashboard\n");
    assert!(project.refuses("publish out --remote remote.git --branch 'a b'").ends_with("such as gh-pages\n"));
}

#[test]
fn a_dataset_suite_has_a_total_row() {
    let project = Project::with_suite(
        "version: 1\nprompts: 4\nworkloads: [{ name: x, dataset: d }, { name: y, dataset: d }]\nmodels: [{ id: m, path: p }]\ngates: { show: { good: 'n of {prompts}' } }",
    );
    project.plan("s.yaml --input models=all");
    let with_good = |good: u32| with(result(9.0), json!({"num_prompts": 4, "completed": 4, "n": good}));
    project.results("r", &[("m-x", with_good(3)), ("m-y", with_good(4))]);
    project.report("r --plan plan.json");
    has(project.read("out/summary.md"), &["| 3 of 4 |", "| **Total** |  | 2 of 2 passed | 8 of 8 |  | 7 of 8 | 20 |"]);
}

#[test]
fn a_long_queue_is_warned_of() {
    let models: String = (0..120).map(|index| format!("  - {{ id: m{index}, path: x }}\n")).collect();
    assert_eq!(suite(&models).ok("check s.yaml").err, "");
    has(suite(&models).ok("matrix s.yaml --input models=all").err, &["123 jobs", "24 hours"]);
    let models = models + "schedule: { at: '1:07' }\n";
    has(suite(&models).ok("check s.yaml").err, &["123 jobs", "24 hours"]);
    assert_eq!(suite(&(models + "max_parallel: 4")).ok("check s.yaml").err, "");
}

#[cfg(target_os = "linux")]
#[test]
fn the_action_finds_the_source_that_names_its_cache() {
    let action: Value = serde_yaml::from_str(include_str!("../../action.yml")).unwrap();
    let step = action["runs"]["steps"].as_array().unwrap().iter().find(|step| step["id"] == "source").unwrap();
    let mut project = Project::new();
    project.set("GITHUB_ACTION_PATH", env!("CARGO_MANIFEST_DIR"));
    project.set("GITHUB_OUTPUT", project.path("output").display());
    let ran = project.program("bash").args(["-eo", "pipefail", "-c", step["run"].as_str().unwrap()]).status();
    assert!(ran.unwrap().success());
    has(project.read("output"), &["digest="]);
}
