use crate::stand_ins::*;
use crate::support::*;
use rustix::process::{Pid, Signal, kill_process};
use std::net::TcpListener;

#[test]
fn each_cell_gets_a_fresh_server_unless_they_share_one() {
    for (settings, expected) in [("", 3), ("server: { shared: true }", 1)] {
        let project = project(settings);
        let output = project.ok("run s.yaml --out o");
        has(output.err + &output.out, &["[3/3] m-8-8-3-0.8 passed", "3 of 3 cells passed"]);
        assert_eq!(
            (starts(&project), column(&cells_with_nothing_left(&project), "status")),
            (expected, vec!["passed".to_string(); 3])
        );
        has(project.read("o/m-8-8-2-0.8/client.log"), &["sent 20 prompts"]);
    }
}

#[test]
fn each_failure_gives_its_cause_and_the_end_of_the_log() {
    for (settings, cause, log) in [
        ("args: die", "died before it was healthy (exit status: 3)", "HIP out of memory"),
        ("args: unhealthy, server: { ready_minutes: 0.03 }", "not healthy after", "loading weights"),
        ("args: crash", "died during the benchmark", "segmentation fault"),
        ("client_args: hang, client: { timeout_minutes: 0.03 }", "did not finish within", "sent 10 prompts"),
        ("client_args: silent", "wrote no result", "sent 10 prompts"),
        ("client_args: fail", "the client failed", "sent 10 prompts"),
        ("gates: { min: { output_throughput: 101 } }", "below the minimum", "sent 10 prompts"),
        ("client: { command: no-such-program }", "cannot start `no-such-program`", ""),
    ] {
        let project =
            project_with(&format!("models: [{{ id: bad, path: org/m, {settings} }}, {{ id: good, path: org/m }}]"));
        project.exits(1, "run s.yaml --out o --filter 8-1-0.8");
        assert_eq!(column(&cells_with_nothing_left(&project), "status"), ["failed", "passed"], "{settings}");
        has(project.read("o/report/report.json"), &[cause]);
        has(project.read("o/report/summary.md"), &[log]);
    }
}

#[test]
fn a_taken_port_fails_the_cell_without_measuring_the_stranger() {
    let stranger = TcpListener::bind("127.0.0.1:0").unwrap();
    let project = project(&format!("server: {{ shared: true, port: {} }}", stranger.local_addr().unwrap().port()));
    project.exits(1, "run s.yaml --out o");
    column(&cells_with_nothing_left(&project), "reason").iter().for_each(|reason| has(reason, &["already taken"]));
    assert_eq!(starts(&project), 0);
}

#[test]
fn an_earlier_result_is_neither_used_nor_lost() {
    let project = project("");
    project.ok("run s.yaml --out o --filter c=1");
    project.write("s.yaml", project.read("s.yaml") + "\nclient_args: silent");
    project.exits(1, "run s.yaml --out o --filter c=1 --resume");
    has(&cells_with_nothing_left(&project)[0]["reason"], &["wrote no result"]);
    assert!(project.tree("o/.earlier").values().any(|content| content.contains("output_throughput")));
}

#[test]
fn a_signal_ends_everything_keeps_results_and_can_be_resumed() {
    for signal in [Signal::TERM, Signal::INT] {
        let project = project("client_args: hang-at-2, server: { shared: true }");
        let mut child = start(&project, "run s.yaml --out o", "log");
        wait_until(|| project.path("hanging").exists());
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(1));
        assert_eq!(
            column(&cells_with_nothing_left(&project), "reason"),
            ["null", "the run was interrupted", "not run: the run was interrupted"]
        );
        has(
            project.ok("run s.yaml --out o --resume --filter c=1 --filter c=3").err,
            &["m-8-8-1-0.8 skipped", "m-8-8-3-0.8 passed"],
        );
        assert_eq!(column(&cells_with_nothing_left(&project), "status"), ["passed", "passed"]);
    }
}

#[test]
fn the_jobs_time_limit_ends_it() {
    let project = project("client_args: hang, timeout_minutes: 0.02, server: { shared: true }");
    project.exits(1, "run s.yaml --out o");
    column(&cells_with_nothing_left(&project), "reason")
        .iter()
        .for_each(|reason| has(reason, &["time limit of 0.02 minutes"]));
}

#[test]
fn a_record_places_its_result_and_values_are_never_shell_text() {
    let project = project(r#"client_args: [ok, "$(touch pwned); `x` {port}"]"#);
    nvidia(&project, &[0, 0]);
    project.plan("s.yaml --run-id 9 --commit abc");
    project.ok("run --plan plan.json --job m-8-8-2-0.8 --out artifact");
    assert_eq!(project.read("client-arguments"), "ok\n$(touch pwned); `x` {port}\n");
    let record = project.json("artifact/m-8-8-2-0.8/benchgrid-cell.json");
    assert!(
        record["gpu_count"] == 2 && record["client_seconds"].is_number() && record["server_start_seconds"].is_number()
    );
    let report = project.report("artifact");
    assert_eq!(
        [&report["run"]["commit"], &report["suite"], &report["cells"][0]["id"], &report["cells"][0]["hardware"]],
        ["abc", "s", "m-8-8-2-0.8", "Made-up GPU"]
    );
    project.plan("s.yaml --run-id 10");
    has(&project.report("artifact --plan plan.json")["unmatched_files"], &["left by another run (9 of s)"]);
    has(project.refuses("run --plan plan.json --job m-8-8-2"), &["did you mean"]);
}

#[test]
fn rerunning_failed_jobs_gives_one_complete_run() {
    let mut project = project("");
    project.script(
        "bin/rocm-smi",
        r#"echo 'WARNING: low power'; echo '{"card0": {"Card Series": "Made-up APU"}, "system": {}}'"#,
    );
    project.set("GITHUB_RUN_ID", 9);
    project.plan("s.yaml");
    project.ok("run --plan plan.json --job m-8-8-1-0.8 --out all/z1");
    project.set("STAND_IN_THROUGHPUT", 0);
    project.exits(1, "run --plan plan.json --job m-8-8-2-0.8 --out all/z2");
    project.set("GITHUB_RUN_ATTEMPT", 2);
    project.exits(1, "run --plan plan.json --job m-8-8-1-0.8 --out all/a1");
    project.set("STAND_IN_THROUGHPUT", 77);
    project.ok("run --plan plan.json --job m-8-8-2-0.8 --out all/a2");
    let report = project.report("all --plan plan.json");
    assert_eq!(
        (column(&report["cells"], "status"), &report["run"]["attempt"]),
        (["passed", "passed", "missing"].map(String::from).into(), &2.into())
    );
    assert_eq!(report["cells"][1]["hardware"], "Made-up APU");
}

#[test]
fn with_an_image_it_runs_in_containers_of_its_own() {
    let container = "container: { devices: [/dev/kfd], mounts: ['/cache:/cache'], secrets: [STAND_IN_SECRET], model_dirs: [models] }";
    let mut project = project_with(&format!(
        "models: [{{ id: m, path: org/m }}]\nenv: {{ A: b }}\nimage: {{ latest: org/i }}\n{container}"
    ));
    project.script("bin/docker", DOCKER);
    project.write("models/org/m/config.json", "{}");
    project.set("STAND_IN_SECRET", "hf_very_secret");
    let output = project.ok("run s.yaml --out o --filter c=1 --ref refs/heads/x --run-id 9 --commit abc");
    cells_with_nothing_left(&project);
    let log = project.read("docker.log");
    let lines = |verb: &str| log.lines().filter_map(|line| line.strip_prefix(verb)).collect::<Vec<_>>();
    assert_eq!((lines("pull "), lines("rmi ")), (vec!["org/i:s-benchmark-9-1-abc"], vec!["org/i:s-benchmark-8-1-x"]));
    let names: Vec<_> =
        lines("run --rm --init --name ").iter().rev().map(|line| line.split(' ').next().unwrap()).collect();
    assert_eq!((names.len(), lines("rm --force ")), (2, names));
    has(
        lines("run ")[0],
        &["--device /dev/kfd", "--volume /cache:/cache", "/models/org/m:/", "--env A=b", "--env STAND_IN_SECRET --"],
    );
    has(project.read("o/m-8-8-1-0.8/server.log"), &["loading weights with ***"]);
    lacks(format!("{log}{}{}{:?}", output.out, output.err, project.tree("o")), &["hf_very_secret"]);

    project.write("offline", "");
    project.exits(1, "run s.yaml --out o --filter c=1 --run-id 10");
    has(&cells_with_nothing_left(&project)[0]["reason"], &["cannot pull org/i"]);
}

#[test]
fn plain_jobs_run_their_commands_until_one_fails() {
    let project = Project::with_suite(
        "version: 1\njobs: [{ id: j, commands: ['touch {job_id}-{run_id}', 'test -e go'], on_main: [touch moved] }]",
    );
    project.exits(1, "run s.yaml --filter j --run-id 4");
    project.write("go", "");
    project.ok("run s.yaml --filter j --ref refs/heads/x");
    assert!(project.path("j-4").exists() && !project.path("moved").exists());
    project.ok("run s.yaml --filter j");
    assert!(project.path("moved").exists());
}

#[test]
fn dry_runs_show_the_exact_commands() {
    let mut project = Project::new();
    let dry_run = |project: &Project, suite: &str, flags: &str| {
        project.ok(&format!("run {} --input models=all --dry-run {flags}", shipped(suite))).out
    };
    let omni = dry_run(&project, "omni", "");
    let counts = [
        "\nvllm serve ",
        "\nvllm bench serve --omni",
        "--num-warmups 0 ",
        "OmniInteract@e195f75fe2666fcc5fe74f537ae49ca143a79969",
    ]
    .map(|text| omni.matches(text).count());
    assert_eq!(counts, [1, 3, 3, 3]);
    has(
        dry_run(&project, "sglang", "--tag qwen"),
        &["sglang.launch_server --model-path Qwen/", "--random-range-ratio 0.8 ", "--device /dev/kfd"],
    );
    has(
        dry_run(&project, "sglang-accuracy", ""),
        &["num_concurrent=65,max_retries=1", "--tasks gsm8k --num_fewshot 3"],
    );
    has(dry_run(&project, "native", ""), &["--server-port 8000 -tp 8", "--num-prompts 1280 --num-warmups 256"]);
    let checkout = format!("--volume {}:/workspace", project.path("").canonicalize().unwrap().display());
    has(dry_run(&project, "native", "--input rtl=on"), &[&checkout, "--workdir /workspace", "RTL=on"]);
    has(dry_run(&project, "vllm-oot", "--no-container"), &[" vllm serve openai/gpt-oss-120b"]);
    has(dry_run(&project, "release", ""), &["docker push rocm/atom-dev:vllm-latest"]);
    has(dry_run(&project, "cpu-smoke", ""), &["llama-server", "--isl 32 --isl-stddev 0"]);
    has(project.refuses(&format!("run {} --filter llama", shipped("sglang"))), &["--filter llama matches nothing"]);
    project.set("OMNIINTERACT_ROOT", project.path("").display());
    lacks(dry_run(&project, "omni", ""), &["lucky-lance"]);
    assert_eq!(project.tree("").len(), 1, "a dry run writes nothing");
}

#[test]
fn vllm_is_given_the_same_range_of_lengths_in_its_own_terms() {
    let project =
        Project::with_suite(&format!("{}client: vllm", SUITE.replace("isl: 128, osl: 16", "isl: 1000, osl: 100")));
    has(
        project.ok("run s.yaml --input a=true --dry-run").out,
        &["--random-input-len 900 --random-output-len 90 --random-range-ratio 0.1111 "],
    );
}

#[test]
fn each_repeat_gets_a_fresh_server_and_local_runs_are_samples_of_each_other() {
    let mut project = project("repeats: 2");
    for (folder, speed) in [("a/1", 100), ("a/2", 101), ("b/1", 90), ("b/2", 91)] {
        project.set("STAND_IN_THROUGHPUT", speed);
        project.ok(&format!("run s.yaml --filter c=1 --out {folder}"));
    }
    assert_eq!((starts(&project), &project.json("a/1/report/report.json")["cells"][0]["samples"]), (8, &2.into()));
    let found = project.report("b --baseline a")["cells"][0].take();
    assert_eq!((&found["samples"], &found["verdict"]), (&4.into(), &"regressed".into()));
    assert!(found["changes"]["output_throughput"]["high"].as_f64().unwrap() < -0.05);
}

#[test]
fn a_local_run_on_a_feature_branch_is_not_of_main() {
    let project = Project::with_suite("version: 1\njobs: [{ id: j, commands: ['true'], on_main: [touch moved] }]");
    project.git("init --quiet --initial-branch feature");
    has(project.ok("run s.yaml --filter j").err, &["the checkout is on feature, not main"]);
    assert!(!project.path("moved").exists());
    project.git("switch --quiet --create main");
    project.ok("run s.yaml --filter j");
    assert!(project.path("moved").exists());
}

#[test]
fn a_server_that_outlives_its_engine_fails_the_sample_and_serves_no_other() {
    let project = project("server: { shared: true }, args: lose-engine");
    project.exits(1, "run s.yaml --out o");
    let cells = cells_with_nothing_left(&project);
    assert_eq!(column(&cells, "status"), ["failed", "passed", "passed"]);
    has(&cells[0], &["the server crashed or hung during the benchmark: /health answered 503", "EngineDeadError"]);
    assert_eq!(starts(&project), 2);
}

#[test]
fn a_tag_that_moves_within_a_run_is_told_and_confirms_nothing() {
    let project = project_with("models: [{ id: m, path: org/m }]\nimage: org/i:latest");
    project.script("bin/docker", &format!("[ \"$1\" = image ] && cat image-id\n{DOCKER}"));
    project.plan("s.yaml");
    for (id, job, out) in [("old", 1, "first"), ("new", 2, "first"), ("new", 1, "again")] {
        project.write("image-id", format!("sha256:{id}"));
        project.ok(&format!("run --plan plan.json --job m-8-8-{job}-0.8 --out results/{out}"));
    }
    has(&project.report("results/first --plan plan.json")["warnings"], &["org/i:latest", "2 different images"]);
    has(&project.report("results --plan plan.json")["cells"][0], &["partial", "tag has moved"]);
}
