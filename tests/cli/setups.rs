//! What counts as a change, the images of single processes, and the selector in each place that takes one.

use crate::mock::{Mock, reply};
use crate::stand_ins::DOCKER;
use crate::support::*;
use serde_json::{Value, json};

const ONE_MODEL: &str = "\
version: 1
image: org/engine:1
workloads: [{ isl: 128, osl: 16, concurrency: 4 }]
models: [{ id: a, path: org/a }]
";

fn committed(suite: &str) -> Project {
    let project = Project::with_suite(suite);
    project.write("src/a.py", "");
    project.git("init --quiet --initial-branch main");
    project.git("add .");
    project.git("commit --quiet --message first");
    project
}

fn ids(plan: &Value) -> Vec<String> {
    column(&plan["cells"], "id")
}

#[test]
fn whatever_can_move_a_result_is_a_change() {
    let served = format!("{ONE_MODEL}server: {{ preset: vllm }}\nclient: {{ preset: vllm }}\n");
    let project = committed(&served);
    let with_key = |owner: &str, key: &str| served.replace(&format!("{owner}: {{"), &format!("{owner}: {{ {key},"));
    let changes = [
        "gpus: 2",
        "runner: other",
        "container: { options: [--cpus=1] }",
        "slurm: { partition: p }",
        "gates: { min: { output_throughput: 1 } }",
        "backend: other",
        "warmups: 1",
    ];
    let mut suites: Vec<String> = changes.iter().map(|line| format!("{served}{line}")).collect();
    suites.extend([
        with_key("server", "shared: true"),
        with_key("server", "env: { A: 1 }"),
        with_key("client", "image: org/c"),
    ]);
    for suite in suites {
        project.write("s.yaml", &suite);
        assert_eq!(ids(&project.plan("s.yaml --changed-since HEAD")), [A], "{suite}");
    }
    for line in ["timeout_minutes: 5", "repeats: 3", "tags: fast", "price: 2"] {
        project.write("s.yaml", format!("{served}{line}"));
        assert!(ids(&project.plan("s.yaml --changed-since HEAD")).is_empty(), "{line}");
    }
}

#[test]
fn a_finding_names_each_part_that_changed() {
    let project = Project::with_suite(&format!("{ONE_MODEL}client: {{ preset: vllm, image: org/client:1 }}"));
    project.verdicts(1, &[100.0]);
    let changes = "runner: gpu-b\nwarmups: 1\ncontainer: { options: [--cpus=1] }";
    project.write("s.yaml", format!("{ONE_MODEL}client: {{ preset: vllm, image: org/client:2 }}\n{changes}"));
    project.verdicts(2, &[50.0, 50.0]);
    let summary = project.read("out/summary.md");
    let line = summary.lines().find(|line| line.contains("between them")).unwrap();
    has(
        line,
        &[
            "runner changed from self-hosted to gpu-b",
            "number of warm-ups changed from 8 to 1",
            "container.options was added",
            "image of client changed from org/client:1 to org/client:2",
        ],
    );
    lacks(project.tree("site/history").into_values().collect::<String>(), &["--cpus"]);
}

#[test]
fn a_path_pattern_that_matches_no_file_is_named() {
    let project = committed(ONE_MODEL);
    for pattern in ["src/", "src", "./src/**", "/src/**"] {
        project.write("s.yaml", format!("{ONE_MODEL}paths: ['{pattern}']"));
        has(project.ok("check s.yaml").err, &[&format!("`{pattern}` under `paths`"), "did you mean `src/**`?"]);
    }
    project.write("s.yaml", format!("{ONE_MODEL}paths: [src/**, '!**.md']"));
    lacks(project.ok("check s.yaml").err, &["paths"]);
}

#[test]
fn a_later_preset_leaves_nothing_of_an_earlier_one() {
    let recipes = |of_suite: &str, of_model: &str| {
        let suite = ONE_MODEL.replace("path: org/a", &format!("path: org/a, {of_model}"));
        Project::with_suite(&format!("{suite}{of_suite}")).plan("s.yaml --input models=all")["recipes"].take()
    };
    for (earlier, later) in [
        ("server: vllm-omni", "server: vllm"),
        ("server: { preset: sglang, tp_flag: --tp }", "server: atom"),
        ("servers: { w: sglang-prefill }", "servers: { w: vllm }"),
        ("client: { preset: aiperf, image: org/aiperf }", "client: vllm"),
        ("client: aiperf", "client: { command: 'own {result_file}' }"),
    ] {
        assert_eq!(recipes(earlier, later), recipes("", later), "{later} after {earlier}");
    }
}

#[test]
fn two_parallel_sizes_are_refused_for_a_role_too() {
    for keys in
        ["tp: 8\nargs: --tp-size 4\nservers: { w: vllm }", "servers: { w: { preset: vllm, tp: 8, args: -tp 4 } }"]
    {
        has(
            Project::with_suite(&format!("{ONE_MODEL}{keys}")).refuses("check s.yaml"),
            &["is 8, but the arguments say"],
        );
    }
}

#[test]
fn each_process_has_its_own_image_and_variables() {
    let processes = "
servers: { worker: vllm, router: { preset: vllm-router, image: 'org/router:{date}' } }
client: { preset: aiperf, image: org/client:1, env: { ONLY_CLIENT: 1 } }";
    let project = Project::with_suite(&format!("{ONE_MODEL}{processes}"));
    project.script("bin/docker", DOCKER);
    let commands = project
        .ok("compare s.yaml --input models=all --head image=org/engine:2 --now 2026-01-02T00:00:00Z --out o --dry-run")
        .out;
    let head = commands.split("# head").nth(1).unwrap();
    has(head, &["vllm org/engine:2 serve", "vllm-router org/router:20260102", "aiperf org/client:1 profile"]);
    assert_eq!(head.matches("ONLY_CLIENT").count(), 1);
    lacks(project.ok("run s.yaml --input models=all --no-container --dry-run").out, &["org/client", "docker"]);
}

#[test]
fn a_clients_image_is_pinned_and_a_rerun_keeps_it() {
    let digest = format!("sha256:{}", "ab".repeat(32));
    let stated = digest.clone();
    let registry = Mock::start(move |_, _| reply(200, Value::Null).header("docker-content-digest", &stated));
    let image = format!("{}/team/client:1", registry.url.trim_start_matches("http://"));
    let project = Project::with_suite(&format!("{SUITE}client: {{ preset: vllm, image: '{image}' }}"));
    let pinned = json!(format!("{image}@{digest}"));
    project.night_with(1, &[(A, result(100.0))], "", "");
    project.night_with(2, &[(A, result(50.0))], "--pin-image", "");
    assert_eq!(project.json("plan.json")["recipes"][0]["client"]["image"], pinned);
    assert_eq!(project.plan("--rerun out/report.json")["recipes"][0]["client"]["image"], pinned);
    assert_eq!(project.plan_day(2, "--attempt 2 --site site")["recipes"][0]["client"]["image"], pinned);
}

#[test]
fn one_selector_serves_inputs_filters_schedules_and_decisions() {
    let project = Project::with_suite(
        "
version: 1
workloads: [{ isl: 128, osl: 16, concurrency: [4, 8] }]
families: { big: {} }
models: [{ id: a, name: Mighty, path: org/a, family: big }, { id: b, path: org/b }]
schedule: { at: '02:00', groups: { light: { days: thu, models: [all, '!*-8-0.8'] }, heavy: { days: fri, models: big } } }",
    );
    let all_of_a = [A, "a-128-16-8-0.8"];
    for (selector, cells) in
        [("Mighty", all_of_a), ("big", all_of_a), ("all,!b", all_of_a), ("light", [A, B]), ("*-4-0.8", [A, B])]
    {
        assert_eq!(ids(&project.plan(&format!("s.yaml --input 'models={selector}'"))), cells, "{selector}");
    }
    assert_eq!(ids(&project.plan("s.yaml --event schedule --now 2026-01-01T03:00:00Z")), [A, B]);
    assert_eq!(ids(&project.plan("s.yaml --input a=true --input 'models=!*-8-0.8'")), [A]);
    assert_eq!(ids(&project.plan("s.yaml --input 'models=a-*-0.8' --input param_lists=1,1,2,0.8")), ["a-1-1-2-0.8"]);
    has(project.refuses("matrix s.yaml --input 'models=!b'"), &["write `all,!b`"]);

    for (day, throughput) in [(1, 100.0), (2, 50.0), (3, 50.0)] {
        project.night(day, &[(A, result(throughput)), (B, result(throughput))]);
    }
    has(project.ok("accept heavy --suite s --reason x --site site").err, &[&format!("accepted 1 cell: {A}")]);
    has(
        project.ok("exclude 3 --cells 'all,!big' --suite s --reason x --site site").err,
        &[&format!("withdrew 2 cells: {B}")],
    );
}

#[test]
fn a_filter_takes_a_selector_or_a_part_of_a_name() {
    let project = Project::with_suite(&format!("{}client: vllm", SUITE.replace("org/b", "org/b, tags: fast")));
    for (filter, expected) in [("fast", vec![B]), ("!fast", vec![A, C]), ("c-128,fast", vec![B, C])] {
        let commands = project.ok(&format!("run s.yaml --filter '{filter}' --dry-run")).out;
        assert_eq!(commands.lines().filter_map(|line| line.strip_prefix("# job ")).collect::<Vec<_>>(), expected);
    }
}
