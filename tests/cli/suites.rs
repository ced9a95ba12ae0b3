use crate::support::*;
use serde_json::json;

fn error_of(suite: &str) -> String {
    Project::with_suite(suite).refuses("check s.yaml")
}

#[test]
fn mistakes_name_the_file_the_line_and_the_remedy() {
    has(
        error_of(&format!("{SUITE}  - id: d\n    pth: x\n")),
        &["s.yaml:9", "unknown key `pth`", "did you mean `path`?"],
    );
    has(error_of(&format!("{SUITE}backend: C\n")), &["s.yaml:8", "duplicate key `backend`", "line 2"]);
    has(error_of(&format!("{SUITE}tp: eight\n")), &["s.yaml:8", "`eight`", "a whole number"]);
    has(error_of(&format!("{SUITE}local_only: maybe\n")), &["s.yaml:8", "true or false"]);
    has(
        error_of(&format!("{SUITE}  - {{ id: d, path: x, family: qwn }}\nfamilies: {{ qwen: {{}} }}\n")),
        &["s.yaml:8", "did you mean `qwen`?"],
    );
    has(error_of(&format!("{SUITE}server: vlm\n")), &["s.yaml:8", "did you mean `vllm`?"]);
    has(error_of(&format!("{SUITE}client: {{ command: 'x {{promts}}' }}\n")), &["s.yaml:8", "did you mean `prompts`?"]);
    has(error_of(&format!("{SUITE}thresholds: {{ mean_ttft: 5% }}\n")), &["s.yaml:8", "did you mean `mean_ttft_ms`?"]);
    has(error_of(&format!("{SUITE}thresholds: {{ mean_ttft_ms: 0.05 }}\n")), &["percent sign"]);
    has(
        error_of(&format!("{SUITE}schedule: {{ at: '1:00', timezone: Asia/Shangai }}\n")),
        &["did you mean `Asia/Shanghai`?"],
    );
    has(
        error_of(&format!("{SUITE}pull_request: {{ models: a, fail_on: regresed }}\n")),
        &["did you mean `regressed`?"],
    );
    has(error_of(&format!("{SUITE}  - {{ id: ../d, path: x }}\n")), &["s.yaml:8", "`../d`"]);
    has(error_of("version: 2\nnew_key: 1\n"), &["s.yaml:1", "reads version 1"]);
    has(error_of("version: 1\nmodels: [\n"), &["s.yaml:", "not valid YAML"]);
}

#[test]
fn an_error_shows_the_line_that_it_is_about() {
    insta::assert_snapshot!(error_of(&format!("{SUITE}  - {{ id: d, path: x, family: qwn }}\n")), @r"
    error: s.yaml:8: models[3].family: unknown family `qwn`; there is none to choose from
      |
    8 |   - { id: d, path: x, family: qwn }
      |   ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
    error: 1 of 1 suite did not pass
    ");
}

#[test]
fn check_finds_clashes_and_dead_configuration() {
    has(error_of(&format!("{SUITE}  - {{ id: A, path: x }}\n")), &["s.yaml:8", "duplicate id `A`", "s.yaml:5"]);
    has(error_of(&format!("{SUITE}  - {{ id: d, name: a, path: x }}\n")), &["would share a series"]);
    has(
        error_of(&format!("{SUITE}  - {{ id: d, path: x, variants: [{{}}, {{ args: --fast }}] }}\n")),
        &["duplicate id", "share a series"],
    );
    let dead = format!("{SUITE}  - {{ id: d, path: x, limits: {{ min_concurrency: 128 }} }}\n");
    let groups = "schedule: { at: '1:00', groups: { G: { days: mon, models: d } } }";
    has(
        error_of(&format!("{dead}{groups}")),
        &["s.yaml:8: `d` can never yield a cell", "group `G` can never yield a cell"],
    );
}

#[test]
fn check_shows_each_trigger_and_weekday() {
    let out = Project::new().ok(&format!("check {}", shipped("sglang"))).out;
    has(
        out,
        &[
            "Mon 23:00 Asia/Shanghai  A-DEEPSEEK: 50 jobs",
            "B-QWEN35: 20 jobs",
            "C-ALL: 70 jobs",
            "Sun 23:00 Asia/Shanghai  nothing",
        ],
    );
}

#[test]
fn levels_merge_in_order() {
    let project = Project::with_suite(
        r#"
version: 1
include: common/shared.yaml
args: --suite
env: { KEPT: 3.10, GONE: x }
workloads: [{ isl: 8, osl: 8, concurrency: 2, prompts: 7, warmups: 0 }]
models:
  - id: m
    path: org/m
    family: f
    args: >-
      --config '{"a": [1, "b c"], "d": "{model}"}'
    variants:
      - {}
      - { suffix: -x, args: [null, --only], env: { GONE: null }, workloads: [{ isl: 9, osl: 9, ratio: 1.0, concurrency: "3" }] }
      - { suffix: -y, args: null, env: null }
"#,
    );
    project.write("common/shared.yaml", "version: 1\nfamilies: { f: { args: --family, env: { FROM: family } } }");
    let rows = project.ok("matrix s.yaml --input m=true --with-env").json()["include"].take();
    assert_eq!(column(&rows, "id"), ["m-8-8-2-0.8", "m-x-9-9-3-1", "m-y-8-8-2-0.8"]);
    let words = shlex::split(rows[0]["server_args"].as_str().unwrap()).unwrap();
    assert_eq!(words, ["--suite", "--family", "--config", r#"{"a": [1, "b c"], "d": "{model}"}"#]);
    assert_eq!(column(&rows, "server_args")[1..], ["--only", ""]);
    assert_eq!([&rows[1]["env"], &rows[2]["env"]], [&json!({"KEPT": "3.10", "FROM": "family"}), &json!({})]);
    assert_eq!(
        (column(&rows, "prompts"), column(&rows, "warmups")),
        (["7", "30", "7"].map(String::from).into(), ["0", "6", "0"].map(String::from).into())
    );
}

#[test]
fn suites_as_people_save_them_plan_the_same() {
    let suite = format!("{SUITE}schedule: {{ at: '01:00', groups: {{ G: {{ days: [mon, tue], models: a }} }} }}\n");
    let project = Project::with_suite(&suite);
    let rows = || project.ok("matrix s.yaml --event schedule --now 2026-05-18T02:00:00Z").out;
    let clean = rows();
    has(&clean, &[A]);
    let as_json = serde_yaml::from_str::<serde_json::Value>(&suite).unwrap().to_string();
    let typed = suite.replace("[mon, tue]", "[Monday, TUE]").replace("isl: 128", "isl: '128'");
    let typed = typed.replace("version: 1", "version: '1'\ngpus: '1'\nrerun_budget: '3'\nserver: { port: '8000' }");
    for variant in [utf16(&suite), format!("\u{feff}{suite}").into(), as_json.into(), typed.into()] {
        project.write("s.yaml", variant);
        assert_eq!(rows(), clean);
    }
    project.write("s.yaml", suite.replace("backend: ", "backend:\u{a0}"));
    has(project.refuses("check s.yaml"), &["line 2 has a no-break space"]);
}

#[test]
fn the_starter_works_as_it_is() {
    let project = Project::new();
    project.ok("init");
    has(project.ok("check benchmark/suite.yaml").out, &["everything: 9 jobs"]);
    has(project.ok("run benchmark/suite.yaml --filter tp2 --dry-run").out, &["--tensor-parallel-size 2"]);
    project.ok("generate benchmark/suite.yaml");
    has(project.refuses("init"), &["already exists"]);
    assert_eq!(
        project.read("benchmark/suite.schema.json"),
        include_str!("../../benchmark/suite.schema.json"),
        "run `benchgrid schema`"
    );
}

#[test]
fn every_command_has_examples_and_completions() {
    let project = Project::new();
    for command in
        "init,import,check,generate,matrix,doctor,build,run,compare,bisect,explain,report,publish,accept,exclude,history import,backtest,github issues,demo"
            .split(',')
    {
        has(project.ok(&format!("{command} --help")).out, &["Example", &format!("  benchgrid {command}")]);
    }
    ["bash", "zsh", "fish"]
        .iter()
        .for_each(|shell| has(project.ok(&format!("completions {shell}")).out, &["pin-image"]));
}

#[test]
fn suites_share_settings_models_and_their_installation() {
    let project = Project::with_suite(
        "version: 1\ninclude: common/all.yaml\nimage: { build: { target: own } }\nargs: --own\nmodels: [{ id: b, path: org/b }]",
    );
    let shared = "version: 1
image: { latest: org/engine:latest, input: engine_image }
args: --shared
workloads: [{ isl: 8, osl: 8, concurrency: 1 }]
models: [{ id: a, path: org/a }]
workflow: { install: { action: team/benchgrid@abc }, runner: small }
";
    project.write("common/all.yaml", shared);
    let plan = project.plan("s.yaml --input models=all --input engine_image=org/engine:7");
    assert_eq!(column(&plan["cells"], "model"), ["a", "b"]);
    assert_eq!([&plan["cells"][0]["server_args"], &plan["image"]["ref"]], ["--shared --own", "org/engine:7"]);
    assert_eq!(project.plan("s.yaml --input a=true --ref refs/heads/x")["builds"][0]["build"]["target"], "own");
    has(project.ok("check s.yaml --explain a-8-8-1-0.8").out, &["common/all.yaml:3", "s.yaml:4"]);
    lacks(project.ok("generate s.yaml").err, &["warning"]);
    has(project.read(".github/workflows/s.yml"), &["team/benchgrid@abc", "runs-on: small"]);
    project.write("common/all.yaml", shared.replace("id: a", "id: B"));
    has(project.refuses("check s.yaml"), &["duplicate id `b`", "common/all.yaml:5"]);
}
