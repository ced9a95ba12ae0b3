//! What people really type in a suite works, or is an error that names the line.

use crate::support::*;
use serde_json::json;

/// The settings start on line 8.
fn suite(settings: &str) -> Project {
    Project::with_suite(&format!("{SUITE}{settings}\nserver: vllm\nclient: vllm"))
}

#[test]
fn what_would_run_as_something_else_is_refused() {
    for (settings, line, advice) in [
        ("args: >\n  --one 1\n  # --off 2\n  --three 3", 10, "start the value with `|`"),
        ("client_args: >-\n  --one 1 # for now\n  --three 3", 9, "start the value with `|`"),
        ("args: \"--one 1 # for now\n  --three 3\"", 8, "start the value with `|`"),
        ("env: { KEY: '${{ secrets.KEY }}' }", 8, "container.secrets"),
        ("args: |\n  --one 1\n  --two ${{ inputs.two }}", 10, "only under `workflow`"),
        ("args: --config {\"a\":1}", 8, "single ones"),
        ("args:\n  - --eager\n  - --max-model-len 8192", 9, "an item each"),
        ("args: –-eager", 8, "no hyphen"),
        ("jobs: [{ id: j, commands: [FAST=1 make] }]", 8, "under `env`"),
        ("jobs: [{ id: j, commands: [[make, --key=$KEY]] }]", 8, "no shell fills"),
        ("main_branch: origin/main", 8, "such as main"),
        ("runner: '{pool}'\ninputs: { pool: { default: a } }", 5, "nothing fills `{pool}`"),
        ("args: --seqs {concurency}", 5, "did you mean `{concurrency}`"),
        ("client_args: --log {output_dir}/a.log", 5, "`command`"),
    ] {
        for command in ["check s.yaml", "matrix s.yaml --input models=all"] {
            has(suite(settings).refuses(command), &[&format!("s.yaml:{line}:"), advice]);
        }
    }
}

#[test]
fn pasted_lines_and_their_comments_work() {
    for args in [
        ">\n  --one 1 \\\n  --three 3",
        "|\n  --one 1 \\\n  # --off 2\n  --three 3",
        ">\n  --one 1\n  --three 3\n  # --off 2",
    ] {
        let matrix = suite(&format!("args: {args}")).ok("matrix s.yaml --input a=true").json();
        assert_eq!(matrix["include"][0]["server_args"], "--one 1 --three 3");
    }
}

#[test]
fn labels_and_branches_are_read_as_they_were_meant() {
    let project = suite("runner: self-hosted, gpu-{gpus}\ntp: 4\nmain_branch: refs/heads/trunk");
    let plan = project.plan("s.yaml --input a=true --ref refs/heads/trunk");
    assert_eq!(plan["jobs"][0]["runner"], json!(["self-hosted", "gpu-4"]));
    assert_eq!(plan["publish"], true);
}

#[test]
fn variables_are_filled_where_the_job_runs_and_must_be_set() {
    let mut project = crate::stand_ins::project_with(
        "env: { CACHE: ~/hf, MODELS: $CACHE/hub }\ninputs: { note: { default: a } }\ncontainer: { secrets: [LICENCE] }
models: [{ id: m, path: org/m, client_args: 'ok $MODELS --licence=${LICENCE} $$HOME {note}' }]",
    );
    project.set("LICENCE", "known-when-planning");
    project.plan("s.yaml --input 'note=$HOME'");
    lacks(project.read("plan.json"), &["known-when-planning"]);
    let run = "run --plan plan.json --job m-8-8-1-0.8 --out o";
    project.env.clear();
    has(project.refuses(run), &["m-8-8-1-0.8 needs the variable LICENCE"]);
    has(project.ok(&format!("{run} --dry-run")).out, &["--licence=${LICENCE}"]);
    assert!(!project.path("starts").exists());
    project.set("LICENCE", "known-when-running");
    project.ok(run);
    let home = project.path("").display().to_string();
    assert_eq!(
        project.read("client-arguments"),
        format!("ok\n{home}/hf/hub\n--licence=known-when-running\n$HOME\n$HOME\n")
    );
    lacks(format!("{:?}", project.tree("o")), &["known-when-running"]);
}
