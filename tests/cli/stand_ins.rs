//! Projects whose server, client, GPU tools and container engine are stand-ins.

use crate::support::*;
use rustix::process::{Pid, test_kill_process};
use serde_json::Value;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

pub fn project_with(settings: &str) -> Project {
    let stand_in = Path::new(env!("CARGO_BIN_EXE_benchgrid")).with_file_name("examples/stand-in");
    assert!(stand_in.exists(), "run all of `cargo test`, or `cargo build --example stand-in` first");
    let project = Project::with_suite(&format!(
        "version: 1
manual: {{ nothing_ticked: all }}
workloads: [{{ isl: 8, osl: 8, concurrency: [1, 2, 3] }}]
server: {{ command: [{stand_in:?}, server, {{port}}] }}
client: {{ command: [{stand_in:?}, client, {{port}}, {{result_file}}, {{concurrency}}, {{prompts}}] }}
{settings}"
    ));
    project.script("bin/nvidia-smi", "exit 9");
    project.script("bin/rocm-smi", "exit 9");
    project.script("bin/amd-smi", "exit 9");
    project
}

pub fn project(model: &str) -> Project {
    project_with(&format!("models: [{{ id: m, path: org/m, {model} }}]"))
}

/// An nvidia-smi that answers from the files `gpus`, `apps` and `power`.
pub fn nvidia(project: &Project, used_mib: &[u32]) {
    project.script("bin/nvidia-smi", "case $1 in *apps*) cat apps;; *power*) cat power;; *) cat gpus;; esac");
    let row = |(index, used): (usize, &u32)| format!("{index}, GPU-{index}a, Made-up GPU, 580.1, {used}, 81559\n");
    project.write("gpus", used_mib.iter().enumerate().map(row).collect::<String>());
}

/// The act tests' stand-in, with some images to list and a pull that can fail.
pub const DOCKER: &str = concat!(
    "DOCKER_LOG=docker.log\n",
    include_str!("../act/stand-ins/docker"),
    r#"case $1 in
  images) printf 'org/i:%s\n' s-benchmark-8-1-x s-benchmark-9-1-abc s-benchmark-10-1-x other-benchmark-8-1-x latest ;;
  pull|image|manifest) [ ! -e offline ] ;;
esac"#
);

pub fn lines(project: &Project, file: &str) -> Vec<String> {
    std::fs::read_to_string(project.path(file)).unwrap_or_default().lines().map(str::to_string).collect()
}

pub fn starts(project: &Project) -> usize {
    lines(project, "starts").len()
}

/// Starts a command whose messages go to the file `log`.
pub fn start(project: &Project, line: &str, log: &str) -> Child {
    let log = std::fs::File::create(project.path(log)).unwrap();
    project.command(line).stdout(Stdio::null()).stderr(log).spawn().unwrap()
}

#[track_caller]
pub fn wait_until(is_so: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Only Linux lets a process find a descendant that has left its group and lost its parent.
pub fn is_anything_left(project: &Project) -> bool {
    let runs = |pid: &String| {
        let is_zombie = std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "));
        test_kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap()).is_ok() && !is_zombie
    };
    cfg!(target_os = "linux") && lines(project, "pids").iter().any(runs)
}

#[track_caller]
pub fn cells_with_nothing_left(project: &Project) -> Value {
    assert!(!is_anything_left(project));
    project.json("o/report/report.json")["cells"].take()
}
