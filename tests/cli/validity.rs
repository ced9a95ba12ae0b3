//! A pass means that the planned thing was measured.

use crate::support::*;
use serde_json::{Value, json};

fn only_cell(settings: &str, found: Value) -> Value {
    let project = Project::with_suite(&format!("version: 1\nmodels: [{{ id: a, path: org/a }}]\n{settings}"));
    let id = project.plan("s.yaml --input models=all")["cells"][0]["id"].take();
    project.results("results", &[(id.as_str().unwrap(), found)]);
    project.report("results --plan plan.json")["cells"][0].take()
}

#[track_caller]
fn check(settings: &str, found: Value, status: &str, said: &str) {
    let cell = only_cell(settings, found);
    assert_eq!(cell["status"], status, "{settings}: {cell}");
    has(format!("{} {}", cell["reason"], cell["notes"]), &[said]);
}

const LONG: &str = "workloads: [{ isl: 1000, osl: 1000, concurrency: 4 }]\n";

fn lengths(input: u32, output: u32) -> Value {
    with(result(100.0), json!({"total_input_tokens": 40 * input, "total_output_tokens": 40 * output}))
}

#[test]
fn token_lengths_must_be_the_planned_ones() {
    for (settings, found, status, said) in [
        ("", lengths(900, 900), "passed", ""),
        ("", lengths(1100, 1000), "passed", ""),
        ("", lengths(900, 100), "failed", "output length is 100 tokens, against 900 planned; the server stopped early"),
        ("", lengths(900, 750), "failed", "output length is 750"),
        ("", lengths(900, 2000), "failed", "output length is 2000"),
        ("", lengths(128, 900), "failed", "input length is 128 tokens, against 900"),
        ("", lengths(8000, 900), "failed", "input length is 8000"),
        ("client_args: --random-prefix-len 7100", lengths(8000, 900), "passed", ""),
        ("ratio: 0", lengths(400, 400), "passed", ""),
        ("gates: { token_lengths: 20% }", lengths(900, 750), "passed", ""),
        ("gates: { token_lengths: off }", lengths(9, 9), "passed", ""),
        ("", with(lengths(900, 9), json!({"audio_throughput": 3})), "passed", ""),
    ] {
        check(&format!("{LONG}{settings}"), found, status, said);
    }
}

#[test]
fn request_counts_must_be_possible_and_only_the_stated_share_may_fail() {
    let counts =
        |sent: Value, completed: u32| with(result(100.0), json!({"num_prompts": sent, "completed": completed}));
    let tolerant = "prompts: 1000\ngates: { failed_requests: 0.7% }";
    for (settings, found, status, said) in [
        ("", counts(json!(40), 41), "failed", "impossible: 41 of 40"),
        ("", with(result(100.0), json!({"completed": -40})), "failed", "completed is negative"),
        ("", with(result(100.0), json!({"failed": 0.5})), "failed", "impossible"),
        ("", with(result(100.0), json!({"total_output_tokens": -1})), "failed", "impossible"),
        ("", with(result(100.0), json!({"duration": 1})), "passed", "1 s, which is too short to mean much"),
        (
            "",
            with(result(100.0), json!({"model_id": "other/a"})),
            "failed",
            "the model other/a, but the plan has org/a",
        ),
        ("", counts(Value::Null, 400), "failed", "impossible: 400 of 40"),
        ("client_args: --num-prompts 400", counts(Value::Null, 400), "passed", ""),
        ("", counts(json!(80), 80), "passed", "80 requests were sent, against 40 planned"),
        ("", counts(json!(40), 39), "partial", "39 of 40"),
        (tolerant, counts(json!(1000), 993), "passed", "993 of 1000 requests completed, within the 0.7% that may fail"),
        (tolerant, counts(json!(1000), 992), "partial", "0.8% failed, and 0.7% may"),
        (tolerant, with(counts(json!(1000), 1000), json!({"failed": 50})), "partial", "and 50 failed"),
    ] {
        check(&format!("{LONG}{settings}"), found, status, said);
    }
    let project = Project::with_suite(&format!("{SUITE}gates: {{ failed_requests: 0.01 }}"));
    has(project.refuses("check s.yaml"), &["s.yaml:8", "0.01", "with a percent sign"]);
}

#[test]
fn a_score_must_be_of_the_questions_that_were_asked_for() {
    let scored = |questions: u32| {
        let counts = json!({"n-samples": {"gsm8k": {"original": 1319, "effective": questions}}});
        with(with(evaluation(json!(0.9), 3, 0), counts), json!({"model_name": "/private/models/other"}))
    };
    for (settings, questions, status, said) in [
        ("", 1319, "passed", "names the model other, and the plan a"),
        ("", 5, "partial", "only 5 of 1319 questions"),
        ("client_args: --limit 200", 200, "passed", "scored on 200 of the task's 1319 questions"),
        ("client_args: --limit=200", 100, "partial", "only 100 of 200"),
        ("client_args: --limit 5000", 1319, "passed", ""),
        ("client: { command: evaluate --limit 0.1 }", 132, "passed", ""),
    ] {
        check(&format!("workloads: [{{ task: gsm8k }}]\n{settings}"), scored(questions), status, said);
    }
}

#[test]
fn other_clients_lose_requests_in_their_own_words() {
    let guidellm = |strategy: Value, successful: u32, incomplete: u32| {
        let totals = json!({"successful": successful, "errored": 0, "incomplete": incomplete});
        let metrics = json!({"request_totals": totals, "output_tokens_per_second": {"successful": {"mean": 9}}});
        json!({"benchmarks": [{"config": {"strategy": strategy}, "metrics": metrics}]})
    };
    let genai_perf = |mode: &str| {
        json!({
            "request_count": {"unit": "count", "avg": 9}, "output_token_throughput": {"unit": "tokens/sec", "avg": 9},
            "input_config": {"perf_analyzer": {"measurement": {"mode": mode, "num": 10}}},
        })
    };
    for (found, status) in [
        (guidellm(json!({"type_": "constant", "rate": 2}), 95, 5), "passed"),
        (guidellm(json!({"type_": "constant", "rate": 2}), 60, 40), "partial"),
        (guidellm(json!({"type_": "concurrent", "streams": 64}), 128, 64), "passed"),
        (genai_perf("request_count"), "partial"),
        (genai_perf("interval"), "passed"),
    ] {
        let project = Project::new();
        project.write("x.json", found.to_string());
        assert_eq!(project.report("x.json")["cells"][0]["status"], status, "{found}");
    }
}

#[test]
fn a_name_never_starts_a_nested_list() {
    let project = Project::new();
    project.write("1. x.json", "{}");
    project.plan("s.yaml --input a=true");
    project.report("'1. x.json' --plan plan.json");
    has(project.read("out/summary.md"), &["\n- 1\\. x.json"]);
}

#[test]
fn where_the_client_holds_every_length_the_token_count_is_exact() {
    let short_by = |tokens: u32| with(lengths(1000, 1000), json!({"total_output_tokens": 40_000 - tokens}));
    for (settings, found, status, said) in [
        ("client: vllm\nratio: 1", short_by(0), "passed", ""),
        ("client: vllm\nratio: 1", short_by(1), "failed", "39999 output tokens came, and 40000 were asked for"),
        ("client: sglang\nratio: 1", short_by(1), "failed", "were asked for"),
        ("client: vllm\nratio: 1\ngates: { token_lengths: 1% }", short_by(1), "passed", ""),
        ("client: vllm", short_by(1), "passed", ""),
        ("client: aiperf\nratio: 1", short_by(1), "passed", ""),
        ("client: { command: my-client }\nratio: 1", short_by(1), "passed", ""),
    ] {
        check(&format!("{LONG}{settings}"), found, status, said);
    }
}

#[test]
fn empty_replies_and_a_score_of_zero_fail() {
    let retokenized = |tokens: u32| with(lengths(900, 900), json!({"total_output_tokens_retokenized": tokens}));
    check(LONG, retokenized(35_000), "passed", "");
    check(LONG, retokenized(0), "failed", "the replies hold 0 tokens, and the client counted 36000");
    let task = "workloads: [{ task: gsm8k }]\n";
    check(task, evaluation(json!(0), 3, 100), "failed", "the score is 0");
    check(&format!("{task}gates: {{ accuracy: 0 }}"), evaluation(json!(0), 3, 100), "passed", "");
}
