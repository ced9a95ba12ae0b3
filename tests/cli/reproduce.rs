//! A stored cell is run again with the suite, the files and the image of its own run.

use crate::support::*;

const SUITE: &str = r#"
version: 1
gpus: 0
image: { latest: "example.com/engine:1" }
container: { engine: none }
inputs: { factor: { default: 1 } }
client: { command: [sh, client.sh, "{result_file}", "{image}"] }
client_args: "{factor}"
workloads: [{ isl: 8, osl: 8, concurrency: 1, prompts: 4 }]
models: [{ id: m, path: org/m }]
"#;
const CELL: &str = "m-8-8-1-0.8";

/// The speed is the script's own, times the image's tag, the input and the variable MACHINE.
fn commit_client(project: &Project, speed: u32) {
    let speed = format!("$(({speed} * ${{2##*:}} * $3 * ${{MACHINE:-1}}))");
    let result = format!(r#"{{\"completed\": 4, \"duration\": 1, \"output_throughput\": {speed}}}"#);
    project.write("client.sh", format!("[ {speed} != 0 ] && echo \"{result}\" > $1"));
    project.git("add client.sh s.yaml");
    project.git("commit --quiet --message change");
}

fn night(project: &Project, id: u32, flags: &str) {
    _ = project.command(&format!("run s.yaml --input models=all --run-id {id} --out o{id} {flags}")).output();
    project.ok(&format!("publish o{id}/report --site site"));
}

fn again(id: u32, cell: &str) -> String {
    format!("reproduce s.yaml --run {id} --cell {cell} --site site --out again")
}

fn committed() -> Project {
    let project = Project::with_suite(SUITE);
    project.git("init --quiet --initial-branch main");
    commit_client(&project, 100);
    project
}

#[test]
fn it_runs_with_the_script_the_image_and_the_inputs_of_that_run() {
    let mut project = committed();
    night(&project, 1, "");
    night(&project, 2, "--input factor=3 --input image=example.com/engine:2 --input param_lists=16,8,2,1");
    project.write("s.yaml", SUITE.replace("engine:1", "engine:5").replace("id: m,", "id: n, formerly: m,"));
    commit_client(&project, 7);
    night(&project, 3, "");

    has(project.ok(&again(1, "n-8-8-1-0.8")).out, &["the same result: throughput went from 100 to 100"]);
    has(project.read("again/report.html"), &["the same again, on"]);
    has(
        project.ok(&format!("{} --dry-run", again(2, "m-16-8-2-1"))).out,
        &["# in a work tree of", "example.com/engine:2 3"],
    );
    lacks(project.ok(&format!("{} --dry-run", again(3, "n-8-8-1-0.8"))).out, &["work tree"]);
    project.set("MACHINE", 2);
    has(project.exits(1, &again(1, CELL)).out, &["another result: throughput went from 100 to 200"]);
    project.set("MACHINE", 0);
    has(project.exits(1, &again(1, CELL)).out, &["it fails (the client failed", "then it passed"]);
}

#[test]
fn a_failure_that_comes_again_is_the_same_result() {
    let mut project = committed();
    project.set("MACHINE", 0);
    night(&project, 1, "");
    has(project.ok(&again(1, CELL)).out, &["the same result: it fails as it did then"]);
    project.set("MACHINE", 1);
    has(project.exits(1, &again(1, CELL)).out, &["it passes, and then it did not"]);
}

#[test]
fn it_says_which_of_the_commit_and_the_image_is_gone() {
    let project = committed();
    night(&project, 1, &format!("--commit {}", "a".repeat(40)));
    has(project.refuses(&again(1, CELL)), &["the commit of run 1, aaaa", "is gone"]);
    has(project.refuses(&again(1, "m-8-8-2-0.8")), &["no cell `m-8-8-2-0.8`; did you mean"]);

    project.write("s.yaml", SUITE.replace("engine: none", "engine: docker"));
    commit_client(&project, 100);
    project.plan(&format!("s.yaml --input models=all --run-id 2 --commit {}", project.git("rev-parse HEAD").trim()));
    project.results("results", &[(CELL, result(100.0))]);
    project.report("results --plan plan.json");
    project.ok("publish out --site site");
    project.script("bin/docker", "echo manifest unknown >&2; exit 1");
    has(project.refuses(&again(2, CELL)), &["was not pinned", "the image of run 2 is gone", "example.com/engine:1"]);
}
