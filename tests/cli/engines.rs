//! What `run` makes of the ways in which real engines fail.

use crate::stand_ins::*;
use crate::support::*;

const FIRST: &str = "run s.yaml --out o --filter c=1";

fn reason(project: &Project) -> String {
    column(&cells_with_nothing_left(project), "reason").remove(0)
}

#[test]
fn a_failed_start_is_told_by_its_first_error_and_only_once() {
    let project = project("server: { command: [sh, -c, 'cat crash.log; exit 1', '{port}'], shared: true }");
    let core = "(EngineCore pid=7) ERROR 01-02 03:04:05 [core.py:9]";
    let error = "ValueError: one request is too long (2 GiB KV cache is needed)";
    let aftermath = "  File \"a.py\", line 1\n".repeat(40);
    project.write(
        "crash.log",
        format!("{core} EngineCore failed to start.\n{core} {error}\n{aftermath}RuntimeError: See root cause above."),
    );
    let output = project.exits(1, "run s.yaml --out o");
    has(reason(&project), &["died before it was healthy", error, "the KV cache is too small: shorten"]);
    for text in [output.err, project.read("o/report/summary.md")] {
        assert_eq!(text.matches("EngineCore failed to start").count(), 1, "{text}");
        lacks(text, &["See root cause"]);
    }
    project.ok("publish o/report --site site --allow-local");
    let site = project.tree("site/history").into_values().collect::<String>();
    has(&site, &["kv_cache_too_small"]);
    lacks(site, &["ValueError"]);
}

#[test]
fn a_time_limit_shows_the_log_from_before_its_signal() {
    let server = "trap 'echo KeyboardInterrupt: ended; exit 1' TERM; echo loading shard 3; while :; do sleep 0.1; done";
    let project = project(&format!("timeout_minutes: 0.03, server: {{ command: [sh, -c, {server:?}, '{{port}}'] }}"));
    project.exits(1, FIRST);
    has(project.read("o/m-8-8-1-0.8/server.log"), &["KeyboardInterrupt"]);
    has(project.read("o/report/summary.md"), &["time limit", "loading shard 3"]);
    lacks(project.read("o/report/summary.md"), &["KeyboardInterrupt"]);
}

#[test]
fn refused_requests_are_told_by_the_clients_own_error() {
    let refused = r#"{"model_id": "org/m", "duration": 1, "num_prompts": 10, "completed": 0, "output_throughput": 0}"#;
    let listed = r#"{"aiperf_version": "1", "error_summary": [{"count": 10,
        "error_details": {"code": 400, "message": "This model's maximum context length is 4 tokens."}}]}"#;
    for (result, expected) in [(refused, "0 of 10 requests completed: Error 0: Not Found"), (listed, "is 4 tokens")] {
        let project = project("client: { command: [sh, -c, 'cat said; cp result $0', '{result_file}', '{port}'] }");
        project.write("result", result);
        project.write("said", format!("Error 0: Not Found\n{}", "Mean TTFT (ms): 0.00\n".repeat(40)));
        project.exits(1, FIRST);
        has(reason(&project), &[expected]);
        assert!(project.read("o/report/summary.md").matches("Mean TTFT").count() < 5);
    }
}

#[test]
fn a_server_stalls_only_if_a_request_is_open_and_nothing_moves() {
    let open = "vllm:num_requests_running{engine=\"0\"} 1.0\nvllm:prompt_tokens_total{engine=\"0\"} TOKENS\n";
    let idle = open.replace("1.0", "0.0");
    for (mode, metrics, limit, expected) in [
        ("stall", open, "0.3", "the server stalled"),
        ("slow", open, "0.3", "the client did not finish"),
        ("stall", &idle, "0.3", "the client did not finish"),
        ("stall", "vllm:num_requests_running 1\n", "0.3", "the client did not finish"),
        ("stall", open, "off", "the client did not finish"),
    ] {
        let minutes = if expected.contains("stalled") { 1.0 } else { 0.03 };
        let project = project(&format!(
            "args: {mode}, server: {{ stall_seconds: {limit} }}, client: {{ timeout_minutes: {minutes} }}"
        ));
        project.write("metrics", metrics);
        project.exits(1, FIRST);
        has(reason(&project), &[expected]);
    }
}

#[test]
fn a_fatal_line_ends_its_cell_and_the_next_gets_a_new_server() {
    for (says, expected) in [
        ("bad luck, on GPU 2\n", "logged a fatal error: bad luck, on GPU 2"),
        ("torch.OutOfMemoryError: no room\nEngineDeadError: see above\n", "no room (it ran out of memory: lower"),
    ] {
        let project =
            project("client_args: hang-at-1, server: { shared: true, fatal_log: ['luck, on GPU \\d', EngineDead] }");
        project.write("says", says);
        project.exits(1, "run s.yaml --out o");
        has(reason(&project), &[expected]);
        assert_eq!(column(&cells_with_nothing_left(&project), "status"), ["failed", "passed", "passed"]);
        assert_eq!(starts(&project), 2);
    }
}

#[test]
fn a_number_in_the_log_counts_only_for_the_cell_that_it_was_logged_in() {
    let project = project(
        "server: { shared: true }, gates: { min: { acceptance: 70 } },
         metrics: { acceptance: { log: 'accepted ([0-9.]+)%', unit: '%', better: higher } }",
    );
    project.write("says", "accepted 10%\naccepted 20%, then \x1b[1maccepted\x1b[0m 71.5%\n");
    project.exits(1, "run s.yaml --out o");
    let cells = cells_with_nothing_left(&project);
    assert_eq!((&cells[0]["status"], &cells[0]["metrics"]["acceptance"]), (&"passed".into(), &71.5.into()));
    has(&cells[1]["reason"], &["acceptance is missing"]);
}

#[test]
fn a_workload_that_cannot_fit_sends_no_load_and_spares_the_server() {
    let project = project(
        "server: { shared: true }, client: { command: [sh, -c, 'echo $0 $1 >> asked', '{served_model}', '{isl}', '{port}'] },
         workloads: [{ isl: 9, osl: 8, concurrency: 1 }, { isl: 8, osl: 8, concurrency: 1 }]",
    );
    project.write("models", r#"{"data": [{"id": "alias", "max_model_len": 16}]}"#);
    project.exits(1, "run s.yaml --out o");
    has(project.read("o/m-9-8-1-0.8/benchgrid-cell.json"), &["takes 16 tokens", "context is too short"]);
    assert_eq!((lines(&project, "asked"), starts(&project)), (vec!["alias 8".to_string()], 1));
}

#[test]
fn a_server_that_already_runs_is_checked_and_never_ended() {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1/", server.server_addr());
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let page = r#"{"data": [{"id": "/models/M"}]}"#;
            _ = request.respond(tiny_http::Response::from_string(page));
        }
    });
    let project = project_with(&format!(
        "families: {{ given: {{ server: {{ url: '{url}' }} }} }}
models: [{{ id: m, path: org/m, family: given, tp: 8 }}, {{ id: other, path: org/other, family: given }},
  {{ id: down, path: org/m, server: {{ url: 'http://127.0.0.1:1', ready_minutes: 0.01 }} }}]"
    ));
    nvidia(&project, &[70_000]);
    project.exits(1, FIRST);
    let reasons = column(&cells_with_nothing_left(&project), "reason");
    assert_eq!((reasons[0].as_str(), starts(&project)), ("null", 0));
    has(&reasons[1], &["serves /models/M, and not org/other"]);
    has(&reasons[2], &["was not healthy after"]);
}

#[test]
fn check_refuses_what_could_only_fail_in_a_run() {
    for (settings, expected) in [
        ("server: { fatal_log: '(' }", "unclosed group"),
        ("server: { fatal_log: [a, 'b*'] }", "matches any line"),
        ("server: { stall_seconds: -1 }", "seconds above 0, or `off`"),
        ("server: { url: 'host:8000' }", "such as http://host:8000"),
        ("server: { url: 'http://me:hunter2@host' }", "no user or password"),
        ("server: { url: 'http://host', command: serve }", "keep one"),
        ("slurm: { pyxis: true }, container: { mounts: ['cache:/root/.cache'] }", "no named volumes"),
        ("metrics: { a: { log: 'rate \\d+' } }", "with 0 groups"),
        ("metrics: { a: { log: 'rate (\\d+)', path: a } }", "keep one"),
    ] {
        let refusal = project(settings).refuses("check s.yaml");
        has(&refusal, &["s.yaml:", expected]);
        lacks(refusal, &["hunter2"]);
    }
}

#[test]
fn profiles_follow_the_measurements_and_are_in_the_report() {
    let project = project("server: { shared: true }, workloads: [{ isl: 8, osl: 8, concurrency: [1, 2] }]");
    project.ok("run s.yaml --profile --out o");
    let asked: Vec<_> = lines(&project, "requests").into_iter().filter(|line| !line.contains("health")).collect();
    assert_eq!(asked[..3], ["GET /v1/completions", "GET /v1/completions", "POST /start_profile"]);
    assert_eq!(starts(&project), 3);
    has(project.read("o/report/summary.md"), &["its traces are in", "m-8-8-2-0.8/traces"]);
}

#[test]
fn the_servers_counters_are_metrics_of_the_clients_run_and_can_be_gated() {
    let project = project("args: counting, gates: { min: { server_draft_acceptance_rate: 0.5 } }");
    project.write("metrics", "vllm:num_preemptions_total TOKENS\n");
    project.exits(1, FIRST);
    let cell = cells_with_nothing_left(&project)[0].take();
    has(&cell["reason"], &["server_draft_acceptance_rate"]);
    has(&cell["notes"], &["the server preempted requests"]);

    let drafts =
        "vllm:spec_decode_num_draft_tokens_total TOKENS0\nvllm:spec_decode_num_accepted_tokens_total TOKENS0\n";
    project.write("metrics", format!("vllm:num_preemptions_total 500\n{drafts}"));
    project.ok(FIRST);
    let metrics = cells_with_nothing_left(&project)[0]["metrics"].take();
    assert_eq!([&metrics["server_preemptions"], &metrics["server_draft_acceptance_rate"]], [0.0, 1.0]);
}

#[test]
fn a_finding_names_the_package_that_moved_and_what_the_server_did() {
    let mut project = project(
        "args: counting, server: { versions: [cat, packages] }, workloads: [{ isl: 8, osl: 8, concurrency: [1, 2] }]",
    );
    for day in 1..=8 {
        let (speed, triton, preempted) = if day < 7 { (1000, "3.4.0", "0") } else { (700, "3.5.1", "TOKENS0") };
        project.set("STAND_IN_THROUGHPUT", speed);
        project.write("packages", format!("numpy==2.2.6\ntriton=={triton}\nown @ https://private.example/own.whl\n"));
        project.write("version", format!(r#"{{"version": "0.{day}"}}"#));
        project.write("metrics", format!("vllm:num_preemptions_total {preempted}\n"));
        project.plan_day(day, "");
        project.remove("results");
        project.ok("run --plan plan.json --out results");
        project.report("results --plan plan.json --site site");
        project.ok("publish out --site site");
    }
    let summary = project.read("out/summary.md");
    has(
        &summary,
        &["preemptions rose from 0 to", "server changed from 0.6 to 0.7, package triton changed from 3.4.0 to 3.5.1"],
    );
    lacks(summary, &["numpy"]);
    assert_eq!(project.read("out/run.json").matches("numpy").count(), 1);
    lacks(format!("{:?} {:?}", project.tree("site"), project.tree("results")), &["private.example"]);

    std::fs::remove_file(project.path("packages")).unwrap();
    has(project.ok(FIRST).err, &["no versions are recorded for the server"]);
}

#[test]
fn a_list_of_packages_is_stored_once_and_is_fetched_redacted_and_healed() {
    let mut project = project("server: { versions: [cat, packages] }, workloads: [{ isl: 8, osl: 8, concurrency: 1 }]");
    project.git("init -q --bare site.git");
    let remote = format!("--remote {}", project.path("site.git").display());
    for day in 1..=8 {
        let (speed, triton) = if day < 7 { (1000, "3.4") } else { (700, "3.5") };
        project.set("STAND_IN_THROUGHPUT", speed);
        project.write("packages", format!("customer-x==1\ntriton=={triton}\n"));
        project.plan_day(day, "");
        project.remove("results");
        project.ok("run --plan plan.json --out results");
        project.report(&format!("results --plan plan.json {remote}"));
        project.ok(&format!("publish out {remote}"));
    }
    let moved = "triton changed from 3.4 to 3.5";
    has(project.read("out/summary.md"), &[moved]);
    project.git("clone -q -b gh-pages site.git before");
    let history = project.tree("before/benchmark-dashboard/history");
    assert_eq!(history.values().filter(|text| text.contains("customer-x")).count(), 2);

    project.ok(&format!("history redact customer-x {remote}"));
    project.git("clone -q -b gh-pages site.git after");
    let site = format!("{:?}", project.tree("after/benchmark-dashboard"));
    has(&site, &[moved]);
    lacks(site, &["customer-x"]);

    let site = "before/benchmark-dashboard";
    for name in history.keys().filter(|name| name.contains("packages-")) {
        project.write(&format!("{site}/history/{name}"), "damaged");
    }
    project.ok(&format!("history rebuild --site {site}"));
    has(project.read(&format!("{site}/view/data/s/findings.js")), &["throughput -30%"]);
    project.ok(&format!("publish out --site {site}"));
    has(format!("{:?}", project.tree(&format!("{site}/history"))), &["triton==3.5"]);
}
