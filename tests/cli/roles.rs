//! `servers` on one machine. `tests/slurm` has several.

use crate::stand_ins::*;
use crate::support::*;
use std::path::Path;

fn with_roles(worker: &str, router: &str) -> Project {
    let stand_in = Path::new(env!("CARGO_BIN_EXE_benchgrid")).with_file_name("examples/stand-in");
    project(&format!(
        "servers: {{ worker: {{ command: [{stand_in:?}, server, {{port}}], {worker} }},
  router: {{ gpus: 0, command: [{stand_in:?}, server, {{port}}, {router}, '{{worker.urls}}'] }} }}"
    ))
}

fn dry_run(settings: &str) -> String {
    let project = Project::with_suite(&format!(
        "version: 1\nclient: sglang\nworkloads: [{{ isl: 8, osl: 8, concurrency: 1 }}]\nmodels: [{{ id: m, path: org/m }}]\n{settings}"
    ));
    project.ok("run s.yaml --input models=all --dry-run").out
}

#[test]
fn instances_get_gpus_that_do_not_overlap() {
    let project = with_roles("count: 2, gpus: 2", "routes");
    nvidia(&project, &[0, 50_000, 0, 0, 0]);
    project.ok("run s.yaml --out o");
    let seen = lines(&project, "seen");
    let mut gpus: Vec<&str> = seen.iter().map(|line| line.split_once(' ').unwrap().1).collect();
    assert_eq!(gpus.pop(), Some(""), "the router starts last, and sees no GPU");
    gpus.sort_unstable();
    assert_eq!(gpus, ["0,2", "3,4"]);
    let cells = cells_with_nothing_left(&project);
    assert_eq!(cells[2]["id"], "m-worker2x2-8-8-3-0.8");
    assert_eq!(cells[2]["metrics"]["output_throughput_per_gpu"], 25.0);
}

#[test]
fn a_role_waits_for_those_that_it_names() {
    let project = with_roles("count: 2, gpus: 1, args: unhealthy, ready_minutes: 0.01", "routes");
    project.exits(1, "run s.yaml --out o");
    assert_eq!(lines(&project, "starts"), ["unhealthy"; 2]);
    has(cells_with_nothing_left(&project)[0]["reason"].to_string(), &["worker 1 was not healthy"]);
}

#[test]
fn a_role_that_dies_is_named_with_its_log() {
    let project = with_roles("gpus: 1", "die");
    has(project.exits(1, "run s.yaml --out o").out, &["the router died before it was healthy", "HIP out of memory"]);
    cells_with_nothing_left(&project);
}

#[test]
fn only_roles_with_gpus_get_the_models_arguments() {
    let commands = dry_run(
        "args: --size {tp}\nenv: { A: b }\nservers:
  worker: { count: 2, tp: 2, command: 'w {port}', args: '--n {instance}' }
  router: { gpus: 0, command: [r, '{port}', '{worker.urls}', [--also, '{worker.port}'], '--all={worker.urls}'] }",
    );
    has(
        commands,
        &[
            "A=b CUDA_VISIBLE_DEVICES=2,3 w 8003 --size 2 --n 1\n",
            "\nCUDA_VISIBLE_DEVICES='' r 8006 http://127.0.0.1:8000 http://127.0.0.1:8003 --also 8000 --also 8003 ",
            "--all=http://127.0.0.1:8000,http://127.0.0.1:8003",
        ],
    );
}

#[test]
fn pyxis_starts_the_image_and_an_instance_spans_nodes() {
    let commands = dry_run(
        "image: host.example/org/i:1\nslurm: { pyxis: true, account: lab, time: '2:00:00', flags: --qos=high }
servers: { prefill: { preset: vllm-prefill, gpus: 4 }, decode: { preset: vllm-decode, gpus: 16 }, router: vllm-pd-router }",
    );
    has(
        commands,
        &[
            "--nodes=3",
            "--account=lab",
            "--time=2:00:00",
            "--qos=high",
            "--container-image=host.example#org/i:1",
            ":no_exec --container-writable",
            "--tensor-parallel-size 16 --nnodes 2 --node-rank 1 --master-addr NODE1 --master-port 8005 --headless",
            "--prefill http://NODE3:8000 --decode http://NODE1:8003",
        ],
    );
}

#[test]
fn roles_that_cannot_work_are_refused() {
    for (servers, message) in [
        ("a: { command: 'a {port} {b.url}' }, b: { command: 'b {port} {a.url}' }", "wait for each other"),
        (
            "a: { command: 'a {port} {workr.urls}' }, worker: { command: 'b {port}' }",
            "unknown placeholder `{workr.urls}`",
        ),
        ("a: { command: 'a {port}' }, b: { command: 'b {port}' }", "name one in `client.target`"),
        ("a: { count: 2, command: 'a {port}' }", "add a router"),
        ("a: { nodes: 2, gpus: 2, command: 'a {port}' }", "needs `slurm`"),
        (
            "a: { count: 2, port: 80, command: a }, b: { command: 'b {port} {a.urls}' }",
            "two servers would listen on port 80",
        ),
        ("a: { count: 4000000000, command: 'a {port}' }", "limit of 256"),
    ] {
        has(project(&format!("servers: {{ {servers} }}")).refuses("check s.yaml"), &[message]);
    }
}
