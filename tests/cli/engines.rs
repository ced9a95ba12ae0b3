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
