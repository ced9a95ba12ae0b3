//! What a job takes of its machine, and what it leaves there.

use crate::stand_ins::*;
use crate::support::*;
use rustix::process::{Pid, Signal, kill_process};

const FIRST: &str = "run s.yaml --out o --filter c=1";
const HANGING: &str = "run s.yaml --out h --filter c=2";

fn stop(mut job: std::process::Child) {
    kill_process(Pid::from_child(&job), Signal::TERM).unwrap();
    job.wait().unwrap();
}

fn gpus_seen(project: &Project) -> Vec<String> {
    lines(project, "seen").iter().map(|line| line.split_once(' ').unwrap().1.to_string()).collect()
}

#[test]
fn two_jobs_get_their_own_port_and_gpus_around_a_busy_one() {
    let project = project("client_args: hang-at-2, gpus: 2");
    nvidia(&project, &[0, 40_000, 0, 3, 0]);
    let other = start(&project, HANGING, "log");
    wait_until(|| project.path("hanging").exists());
    project.ok(FIRST);
    stop(other);
    let seen = lines(&project, "seen");
    assert_ne!(seen[0][..5], seen[1][..5]);
    assert_eq!(gpus_seen(&project), ["0,2", "3,4"]);
}

#[test]
fn a_job_waits_for_another_jobs_gpus_or_fixed_port() {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    for (settings, wait) in
        [(String::new(), "other jobs have 1"), (format!("server: {{ port: {port} }}"), "another job has")]
    {
        let project = project(&format!("client_args: hang-at-2, {settings}"));
        nvidia(&project, &[0]);
        let other = start(&project, HANGING, "other");
        wait_until(|| project.path("hanging").exists());
        let mut job = start(&project, FIRST, "log");
        wait_until(|| project.read("log").contains(wait));
        assert_eq!(starts(&project), 1);
        stop(other);
        assert!(job.wait().unwrap().success());
    }
}

#[test]
fn a_server_waits_until_memory_is_freed() {
    let project = project("");
    nvidia(&project, &[60_000]);
    let mut job = start(&project, FIRST, "log");
    wait_until(|| project.read("log").contains("waiting for GPU memory"));
    assert_eq!(starts(&project), 0);
    project.write("freed", project.read("gpus").replace("60000", "4"));
    std::fs::rename(project.path("freed"), project.path("gpus")).unwrap();
    assert!(job.wait().unwrap().success());
}

#[test]
fn too_few_gpus_or_a_strangers_fail_the_cell() {
    for (settings, reason) in [
        ("gpus: 4", "it needs 4 GPUs, and this machine has 2"),
        ("gpus: 2, env: { CUDA_VISIBLE_DEVICES: GPU-0 }", "CUDA_VISIBLE_DEVICES leaves 1"),
        ("gpus: 2, server: { ready_minutes: 0.001 }", "GPU 1 has 1011 MiB in use by python3 (process 1474)"),
    ] {
        let project = project(settings);
        nvidia(&project, &[0, 1011]);
        project.write("apps", "GPU-1a, 1474, python3, 1002\nGPU-0a, 7, monitor, 8\n");
        project.exits(1, FIRST);
        has(&cells_with_nothing_left(&project)[0]["reason"], &[reason]);
        assert_eq!(starts(&project), 0);
    }
}

#[test]
fn the_report_has_the_gpu_its_power_and_its_throttling() {
    let mut project = project("gpus: 2");
    project.set("CUDA_VISIBLE_DEVICES", "2,1");
    nvidia(&project, &[0, 0, 0]);
    project.write(
        "power",
        "0, 700.00, 0x0000000000000008\n1, 100.25, 0x0000000000000001\n2, 300.00, 0x0000000000000020\n",
    );
    let summary = project.ok(FIRST).out;
    has(summary, &["on Made-up GPU (driver 580.1)", "power (W)", "400.3", "a GPU was throttled by heat, in "]);
    assert_eq!(gpus_seen(&project), ["2,1"]);
    assert_eq!(cells_with_nothing_left(&project)[0]["metrics"]["mean_power_w"], 400.25);
}

#[test]
fn amd_gpus_are_read_and_numbered_as_hip_does() {
    let project = project("server: { ready_minutes: 0.001 }");
    let card = |node: u32, used: u64| {
        serde_json::json!({"Card Series": "Made-up APU", "Node ID": node.to_string(), "VRAM Total Memory (B)": "206141652992",
            "VRAM Total Used Memory (B)": used.to_string(), "Current Socket Graphics Package Power (W)": "748.0",
            "Max Graphics Package Power (W)": "750.0"})
    };
    let system = serde_json::json!({"Driver version": "6.10.5", "PID77": "trainer, 1, 90000000000, 0, unknown"});
    project.script("bin/rocm-smi", "echo 'WARNING: low power'; cat cards");
    project.write(
        "cards",
        serde_json::json!({"card0": card(3, 297_000_000), "card1": card(2, 90_000_000_000), "system": system})
            .to_string(),
    );
    has(project.ok(FIRST).out, &["on Made-up APU (driver 6.10.5)", "748", "throttled by its power cap"]);
    assert_eq!(gpus_seen(&project), ["1"]);
    project.write("s.yaml", project.read("s.yaml") + "\ngpus: 2");
    has(project.exits(1, FIRST).err, &["in use by trainer (process 77)"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_kill_leaves_nothing_running_and_no_secret_even_if_the_guard_dies_too() {
    for kills_guard in [false, true] {
        let mut project = project_with(
            "models: [{ id: m, path: org/m, client_args: hang-at-2 }]\ncontainer: { secrets: [STAND_IN_SECRET] }",
        );
        project.set("STAND_IN_SECRET", "hf_very_secret");
        let mut job = start(&project, HANGING, "log");
        wait_until(|| {
            project.path("hanging").exists() && project.read("h/m-8-8-2-0.8/server.log").contains("with ***")
        });
        if kills_guard {
            let children = procfs::process::all_processes().unwrap().flatten();
            let mut children = children.filter(|child| child.stat().is_ok_and(|stat| stat.ppid == job.id() as i32));
            let guard = children.find(|child| child.cmdline().unwrap().contains(&"guard".into())).unwrap();
            kill_process(Pid::from_raw(guard.pid).unwrap(), Signal::KILL).unwrap();
        }
        job.kill().unwrap();
        job.wait().unwrap();
        if kills_guard {
            assert!(is_anything_left(&project));
            project.ok(FIRST);
        }
        wait_until(|| !is_anything_left(&project));
        lacks(format!("{:?}", project.tree("h")), &["hf_very_secret"]);
        has(&project.report("h")["cells"][0]["reason"], &["killed"]);
    }
}

#[test]
fn a_secret_in_a_result_is_hidden_before_it_is_shown() {
    let mut project = project_with(
        "container: { secrets: [KEY] }\ngates: { show: { key: api_key } }\nmodels: [{ id: m, path: org/m, client: { command: [./client, {result_file}] } }]",
    );
    let result = with(result(100.0), serde_json::json!({"api_key": "$KEY", "num_prompts": 10, "completed": 10}));
    project.script("client", &format!("cat > $1 <<END\n{result}\nEND"));
    project.set("KEY", "sk-12345678");
    has(project.ok(FIRST).out, &["\\*\\*\\*"]);
    lacks(format!("{:?}", project.tree("o")), &["sk-1234"]);
}

#[test]
fn in_actions_a_cell_is_a_group_and_a_plain_jobs_output_is_no_command() {
    let mut project =
        project_with("models: [{ id: m, path: org/m }]\njobs: [{ id: j, commands: [[echo, '::error::x']] }]");
    project.set("GITHUB_ACTIONS", "true");
    has(
        project.ok(FIRST).err,
        &["::group::m-8-8-1-0.8\nm-8-8-1-0.8: starting the server\n", "::endgroup::\n[1/1] m-8-8-1-0.8 passed"],
    );
    has(project.ok("run s.yaml --filter j").err, &["\n: :error::x\n"]);
}

#[test]
fn mounts_are_expanded_and_podman_gets_a_full_name() {
    let mut project = project_with(
        "models: [{ id: m, path: org/m }]\nimage: { latest: org/i }\ncontainer: { engine: podman, mounts: ['~/c:/c', '$WORK/w:/w'] }",
    );
    project.script("bin/podman", "exit 1");
    has(project.refuses(FIRST), &["container.mounts", "needs the variable WORK"]);
    project.set("WORK", "/work");
    let home = format!("--volume {}/c:/c ", project.path("").display());
    has(project.ok(&format!("{FIRST} --dry-run")).out, &[&home, "--volume /work/w:/w ", " docker.io/org/i server"]);
}

#[test]
fn a_file_that_an_upload_would_refuse_is_renamed_and_still_read() {
    let project = project("client: { command: [./client, '{output_dir}'], result: '*.json' }");
    let result = with(result(100.0), serde_json::json!({"num_prompts": 10, "completed": 10}));
    project
        .script("client", &format!("cd $1; mkdir a:b; touch a:b/1_0.log a:b/1:0.log; echo '{result}' > 'a:b/r?.json'"));
    project.ok(FIRST);
    assert_eq!(
        project.tree("o/m-8-8-1-0.8/output").into_keys().collect::<Vec<_>>(),
        ["a_b/1_0.log", "a_b/_1_0.log", "a_b/r_.json"]
    );
}

#[test]
fn with_no_container_engine_nothing_is_pinned_pulled_or_built() {
    let project = project_with(
        "image: { latest: '8646' }\ncontainer: { engine: none }\nmodels: [{ id: m, path: org/m, client_args: 'ok {image}' }]",
    );
    project.script("bin/docker", "touch asked");
    for branch in ["main", "topic"] {
        let planned = project.ok(&format!("matrix s.yaml --ref refs/heads/{branch} --pin-image --plan plan.json"));
        lacks(planned.err, &["cannot pin"]);
        assert!(project.json("plan.json")["builds"].as_array().is_none_or(Vec::is_empty));
        project.ok("run --plan plan.json --job m-8-8-1-0.8 --out o");
    }
    assert_eq!(lines(&project, "client-arguments"), ["ok", "8646", "ok", "8646"]);
    assert!(!project.path("asked").exists());
}

#[test]
fn a_pod_gets_only_the_gpus_that_its_file_names() {
    let project = project("image: org/i, container: { devices: [/dev/kfd, /dev/dri], devices_file: pod }");
    let dry_run = || project.ok("run s.yaml --filter c=1 --dry-run").out;
    has(dry_run(), &["--device /dev/kfd --device /dev/dri "]);
    project.write("pod", "--group-add 110 --device /dev/dri/renderD136\n");
    has(dry_run(), &["--device /dev/kfd", "--group-add 110 --device /dev/dri/renderD136"]);
    lacks(dry_run(), &["/dev/dri "]);
}

#[test]
fn amd_smi_alone_assigns_checks_and_meters() {
    use serde_json::json;
    let gpu = |number: u32, used: u32, process: serde_json::Value| {
        json!({"gpu": number, "node_id": 3 - number, "asic": {"market_name": "Made-up APU"}, "driver": {"version": "7.1"},
            "mem_usage": {"total_vram": {"value": 196_000, "unit": "MB"}, "used_vram": {"value": used, "unit": "MB"}},
            "power": {"socket_power": {"value": 748, "unit": "W"}}, "process_list": [{"process_info": process}]})
    };
    let trainer = json!({"name": "trainer", "pid": 77, "memory_usage": {"vram_mem": {"value": 9e10, "unit": "B"}}});
    let gpus = json!([gpu(0, 283, json!("No running processes detected")), gpu(1, 86_000, trainer)]);
    for reply in [json!({"gpu_data": gpus}), gpus] {
        let project = project("server: { ready_minutes: 0.05 }");
        project.script("bin/amd-smi", "echo '[WARNING] low power'; cat cards");
        project.write("cards", reply.to_string());
        has(project.ok(FIRST).out, &["on Made-up APU (driver 7.1)", "748"]);
        assert_eq!(gpus_seen(&project), ["1"]);
        project.write("s.yaml", project.read("s.yaml") + "\ngpus: 2");
        has(project.exits(1, FIRST).err, &["in use by trainer (process 77)"]);
    }
}

#[test]
fn a_model_is_downloaded_once_and_never_used_in_part() {
    let project = project("container: { model_dirs: [absent, models] }");
    project.write("models/other/config.json", "{}");
    project.script("bin/hf", "echo part > $4/weights; echo 'GatedRepoError: no access'; exit 1");
    has(project.exits(1, FIRST).err, &["org/m could not be downloaded", "the model is missing or gated"]);
    project.script("bin/hf", "echo 'Returning existing local_dir `x` as remote repo cannot be accessed'");
    has(project.exits(1, FIRST).err, &["the hub cannot be reached"]);
    assert_eq!((project.path("models/org/m").exists(), starts(&project)), (false, 0));

    project.script("bin/hf", "echo $2 >> downloads; sleep 1; echo whole > $4/weights");
    let jobs = ["a", "b"].map(|out| start(&project, &format!("run s.yaml --out {out}"), &format!("{out}.log")));
    for mut job in jobs {
        assert!(job.wait().unwrap().success());
    }
    assert_eq!(
        (lines(&project, "downloads"), project.read("models/org/m/weights")),
        (vec!["org/m".into()], "whole\n".into())
    );
}
