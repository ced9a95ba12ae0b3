//! Secrets stay out of every output, though the suite lists none.

use crate::stand_ins::*;
use crate::support::*;
use serde_json::json;

const RUN: &str = "run s.yaml --filter 8-8-1- --out o";

/// A model whose server prints its arguments and its environment, and dies.
fn with_talkative_server(settings: &str, model: &str) -> Project {
    let project = project_with(&format!(
        "{settings}\nmodels: [{{ id: m, path: org/m, server: {{ command: [./server, {{port}}] }}, {model} }}]"
    ));
    project.script("server", "for word in \"$@\"; do echo \"got $word\"; done; env | cut -d= -f2- | sort; exit 1");
    project
}

fn everything(project: &Project, output: Output) -> String {
    format!("{}{}{:?}", output.out, output.err, project.tree("o"))
}

#[test]
fn what_is_named_like_a_secret_is_hidden() {
    let mut project = with_talkative_server(
        "env: { VLLM_API_KEY: from-the-suite }",
        "args: '--api-key from-a-flag --hf-token=with-equals --source https://me:in-an-address@example.com/a --size 12345678'",
    );
    project.set("HF_TOKEN", "from-the-runner");
    let written = everything(&project, project.exits(1, RUN));
    lacks(&written, &["from-the-suite", "from-a-flag", "with-equals", "in-an-address", "from-the-runner"]);
    has(&written, &["got ***", "got 12345678"]);
    lacks(project.ok(&format!("{RUN} --dry-run")).out, &["from-the-suite", "from-a-flag", "in-an-address"]);
}

#[test]
fn what_the_workflow_takes_from_its_secrets_is_hidden() {
    let workflow = r#"workflow: { jobs: { run: { env: { MIRROR: "${{ secrets.MIRROR }}" } } } }"#;
    let mut project = with_talkative_server(workflow, "");
    project.plan("s.yaml");
    project.set("MIRROR", "only-the-plan-can-tell");
    let written = everything(&project, project.exits(1, "run --plan plan.json --out o"));
    lacks(written, &["only-the-plan"]);
}

#[test]
fn a_variable_that_is_only_named_like_a_secret_breaks_no_result() {
    let mut project = project("");
    project.set("SORT_KEY", "throughput");
    project.ok(RUN);
    assert_eq!(project.json("o/report/report.json")["cells"][0]["metrics"]["output_throughput"], json!(100.0));
}

#[test]
fn a_killed_job_leaves_no_secret_in_its_clients_files() {
    let mut project = project("client: { command: [./client, '{output_dir}'] }");
    project.script("client", "echo \"$HF_TOKEN\" > $1/arguments.txt; touch hanging; sleep 100");
    project.set("HF_TOKEN", "from-the-runner");
    let mut job = start(&project, RUN, "log");
    wait_until(|| project.path("hanging").exists());
    job.kill().unwrap();
    job.wait().unwrap();
    wait_until(|| project.read("o/m-8-8-1-0.8/output/arguments.txt") == "***\n");
}

#[test]
fn a_secret_in_a_suite_is_refused_before_it_reaches_a_plan() {
    for (settings, line) in [
        ("args: |\n  --eager\n  --api-key hunter22", "s.yaml:10"),
        ("args: [--hf-token, hunter22]", "s.yaml:8"),
        ("env: { VLLM_API_KEY: hunter22 }", "s.yaml:8"),
        ("container: { options: [--env, HF_TOKEN=hunter22] }", "s.yaml:8"),
        ("client_args: --dataset-path https://me:hunter22@example.com/a.json", "s.yaml:8"),
        ("inputs: { api_key: { default: hunter22 } }", "s.yaml:8"),
    ] {
        let project = Project::with_suite(&format!("{SUITE}{settings}"));
        for command in ["check s.yaml", "generate s.yaml", "matrix s.yaml --input models=all --plan plan.json"] {
            let message = project.refuses(command);
            has(&message, &[line, "container.secrets"]);
            lacks(&message, &["hunter22"]);
        }
        assert!(!project.path("plan.json").exists());
    }
    let project = Project::with_suite(&format!("{SUITE}args: --api-key EMPTY\ninputs: {{ source: {{ default: a }} }}"));
    project.ok("check s.yaml");
    lacks(project.refuses("matrix s.yaml --input source=https://me:hunter22@example.com"), &["hunter22"]);
}
