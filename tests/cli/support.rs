//! A scratch project, and the few things that most tests do in one.

use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const SUITE: &str = "\
version: 1
backend: B
workloads: [{ isl: 128, osl: 16, concurrency: 4 }]
models:
  - { id: a, path: org/a }
  - { id: b, path: org/b }
  - { id: c, path: org/c }
";
pub const A: &str = "a-128-16-4-0.8";
pub const B: &str = "b-128-16-4-0.8";
pub const C: &str = "c-128-16-4-0.8";

pub fn shipped(name: &str) -> String {
    format!("'{}/benchmark/{name}.yaml'", env!("CARGO_MANIFEST_DIR"))
}

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// A healthy vLLM result with this output throughput.
pub fn result(throughput: f64) -> Value {
    json!({
        "num_prompts": 40, "completed": 40, "duration": 10.0, "request_rate": "inf", "output_throughput": throughput,
        "total_token_throughput": throughput * 2.0, "mean_ttft_ms": 100.0, "mean_tpot_ms": 1000.0 / throughput,
    })
}

pub fn with(mut base: Value, changes: Value) -> Value {
    base.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    base
}

pub fn evaluation(score: Value, fewshot: u32, questions: u32) -> Value {
    json!({
        "results": {"gsm8k": {"alias": "gsm8k", "exact_match,strict-match": 0.1, "exact_match,flexible-extract": score}},
        "versions": {"gsm8k": 3}, "n-shot": {"gsm8k": fewshot}, "n-samples": {"gsm8k": {"effective": questions}},
    })
}

pub fn cell<'a>(report: &'a Value, id: &str) -> &'a Value {
    report["cells"]
        .as_array()
        .unwrap()
        .iter()
        .find(|cell| cell["id"] == id)
        .unwrap_or_else(|| panic!("no cell {id} in {report:#}"))
}

/// One field of each item of a list, as text.
pub fn column(list: &Value, key: &str) -> Vec<String> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item[key].as_str().map_or(item[key].to_string(), str::to_string))
        .collect()
}

#[track_caller]
pub fn has(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    parts.iter().for_each(|part| assert!(text.contains(part), "`{part}` is not in:\n{text}"));
}

#[track_caller]
pub fn lacks(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    parts.iter().for_each(|part| assert!(!text.contains(part), "`{part}` is in:\n{text}"));
}

pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect()
}

pub struct Output {
    pub out: String,
    pub err: String,
}

impl Output {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

pub struct Project {
    folder: tempfile::TempDir,
    pub env: BTreeMap<String, String>,
}

impl Project {
    pub fn new() -> Self {
        Self::with_suite(SUITE)
    }

    pub fn with_suite(suite: &str) -> Self {
        let project = Self { folder: tempfile::tempdir().unwrap(), env: BTreeMap::new() };
        project.write("s.yaml", suite);
        project
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.env.insert(name.into(), value.to_string());
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn script(&self, name: &str, body: &str) {
        // Written by a child, since a file that this process holds open for writing cannot be run by another thread's
        // child.
        self.write("script.txt", format!("#!/bin/sh\n{body}\n"));
        let line = format!("mkdir -p \"$(dirname {name})\" && cp script.txt {name} && chmod +x {name}");
        assert!(self.program("sh").args(["-c", &line]).status().unwrap().success());
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    pub fn remove(&self, name: &str) {
        _ = fs::remove_dir_all(self.path(name));
    }

    /// Every file under a folder, by relative path.
    pub fn tree(&self, name: &str) -> BTreeMap<String, String> {
        let root = self.path(name);
        let files = walkdir::WalkDir::new(&root).into_iter().flatten().filter(|entry| entry.file_type().is_file());
        let text = |path: &Path| String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned();
        files
            .map(|entry| (entry.path().strip_prefix(&root).unwrap().display().to_string(), text(entry.path())))
            .collect()
    }

    pub fn copy(&self, from: &str, to: &str) {
        for name in self.tree(from).keys() {
            self.write(&format!("{to}/{name}"), fs::read(self.path(from).join(name)).unwrap());
        }
    }

    /// A program with none of the caller's settings: no git identity, no proxy and no `GITHUB_*`.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let path = format!("{}:{}", self.path("bin").display(), std::env::var("PATH").unwrap());
        command
            .env_clear()
            .env("PATH", path)
            .env("HOME", self.path(""))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("BENCHGRID_LOCKS", self.path(".locks"))
            .envs(&self.env);
        command.current_dir(self.path("")).stdin(Stdio::null());
        command
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_benchgrid"));
        command.args(shlex::split(line).unwrap());
        command
    }

    #[track_caller]
    pub fn exits(&self, status: i32, line: &str) -> Output {
        let output = self.command(line).output().unwrap();
        let out = String::from_utf8(output.stdout).unwrap();
        let err = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(status), "benchgrid {line}\n{err}");
        Output { out, err }
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Output {
        self.exits(0, line)
    }

    /// The message of a command that must refuse its input.
    #[track_caller]
    pub fn refuses(&self, line: &str) -> String {
        self.exits(2, line).err
    }

    #[track_caller]
    pub fn git(&self, line: &str) -> String {
        let output = self
            .program("git")
            .args(["-c", "user.name=T", "-c", "user.email=t@example.com"])
            .args(shlex::split(line).unwrap())
            .output()
            .unwrap();
        assert!(output.status.success(), "git {line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    pub fn plan(&self, arguments: &str) -> Value {
        self.ok(&format!("matrix {arguments} --plan plan.json --shard"));
        self.json("plan.json")
    }

    /// Plans all models for a day counted from 1 January 2026, with that number as the run id.
    pub fn plan_day(&self, day: u32, flags: &str) -> Value {
        let time =
            chrono::DateTime::from_timestamp(1_767_225_600 + i64::from(day - 1) * 86_400, 0).unwrap().to_rfc3339();
        self.plan(&format!("s.yaml --input models=all --now {time} --run-id {day} --commit c{day:03} {flags}"))
    }

    pub fn results(&self, folder: &str, results: &[(&str, Value)]) {
        self.remove(folder);
        fs::create_dir_all(self.path(folder)).unwrap();
        results.iter().for_each(|(id, result)| self.write(&format!("{folder}/{id}.json"), result.to_string()));
    }

    #[track_caller]
    pub fn report(&self, arguments: &str) -> Value {
        self.ok(&format!("report {arguments} --out out"));
        self.json("out/report.json")
    }

    /// Plans, reports against the site, and publishes.
    #[track_caller]
    pub fn night_with(&self, day: u32, results: &[(&str, Value)], matrix_flags: &str, report_flags: &str) -> Value {
        self.plan_day(day, matrix_flags);
        self.results("results", results);
        let report = self.report(&format!("results --plan plan.json --site site {report_flags}"));
        self.ok("publish out --site site");
        report
    }

    #[track_caller]
    pub fn night(&self, day: u32, results: &[(&str, Value)]) -> Value {
        self.night_with(day, results, "", "")
    }

    /// The verdicts of cell A over nights with these throughputs, as `new, ok x3, suspect`.
    pub fn verdicts(&self, first_day: u32, throughputs: &[f64]) -> String {
        let mut verdicts = Vec::new();
        for (day, throughput) in (first_day..).zip(throughputs) {
            verdicts
                .push(cell(&self.night(day, &[(A, result(*throughput))]), A)["verdict"].as_str().unwrap().to_string());
        }
        let stretch =
            |same: &[String]| if same.len() > 1 { format!("{} x{}", same[0], same.len()) } else { same[0].clone() };
        verdicts.chunk_by(|a, b| a == b).map(stretch).collect::<Vec<_>>().join(", ")
    }
}

const STEADY: [f64; 8] = [100.0, 100.6, 99.5, 100.2, 99.8, 100.4, 99.6, 100.0];

/// Eight steady nights of cell A.
pub fn steady() -> Project {
    let project = Project::new();
    assert_eq!(project.verdicts(1, &STEADY), "new, ok x7");
    project
}
