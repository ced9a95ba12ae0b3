//! The ready-made commands measure the same thing each night.

use crate::support::*;

fn project(settings: &str) -> Project {
    Project::with_suite(&format!(
        "version: 1\nworkloads: [{{ isl: 100, osl: 10, concurrency: 2 }}]\nmodels: [{{ id: m, path: org/m, {settings} }}]"
    ))
}

fn commands(project: &Project) -> String {
    project.ok("run s.yaml --input models=all --dry-run").out
}

#[test]
fn a_client_fixes_what_its_tool_leaves_open_unless_the_suite_does() {
    for (settings, present, absent) in [
        ("client: vllm", "--temperature 0", "--seed"),
        ("client: vllm, client_args: --temperature=0.6", "--temperature=0.6", "--temperature 0"),
        ("client: vllm, client_args: --backend openai-embeddings", "embeddings", "--temperature"),
        ("client: { preset: vllm, command: mine }", "mine", "--temperature"),
        ("client: aiperf", "temperature:0 --no-gpu-telemetry --no-server-metrics", "--no-such"),
        ("client: aiperf, client_args: --gpu-telemetry x --tokenizer t", "--random-seed", "--no-gpu-telemetry"),
        ("client: aiperf, client_args: --tokenizer t", "--tokenizer t", "--tokenizer org/m"),
        ("client: sglang-1", "--dataset-name random-ids", "--no-such"),
        (
            "client: sglang-1, workloads: [{ name: w, dataset_name: sharegpt, concurrency: 1 }]",
            "sharegpt",
            "random-ids",
        ),
        ("client: guidellm", "prompt_tokens_min=80,prompt_tokens_max=100,output_tokens=9,", "poisson"),
        ("client: lm-eval-chat, workloads: [{ task: t }]", "/v1/chat/completions", "/v1/completions"),
        ("client: vllm, args: --served-model-name x", "--model org/m --served-model-name x", "name org/m"),
    ] {
        let commands = commands(&project(&format!("server: vllm, {settings}")));
        has(&commands, &[present]);
        lacks(commands, &[absent]);
    }
}

#[test]
fn a_gguf_file_is_local_and_can_name_its_tokenizer() {
    let project = project("server: llama.cpp, client: aiperf, tokenizer: org/words, gpus: 0");
    project.write("s.yaml", project.read("s.yaml").replace("org/m", "weights/m.gguf"));
    has(project.exits(1, "doctor s.yaml").out, &["weights/m.gguf is missing"]);
    project.write("weights/m.gguf", "GGUF");
    has(project.exits(1, "doctor s.yaml").out, &["weights/m.gguf is at"]);
    has(commands(&project), &["llama-server --model /", "--metrics", "--tokenizer org/words"]);
}

#[test]
fn a_finding_names_what_a_preset_began_to_fix() {
    let project = project("server: vllm, client: { command: old }");
    let night = |day: u32, throughput: f64| {
        let shape = serde_json::json!({"max_concurrency": 2, "num_prompts": 20, "completed": 20});
        project.night(day, &[("m-100-10-2-0.8", with(result(throughput), shape))])
    };
    for day in 1..=6 {
        night(day, 100.0);
    }
    project.write("s.yaml", project.read("s.yaml").replace("{ command: old }", "vllm"));
    night(7, 80.0);
    has(&night(8, 80.0)["findings"], &["--temperature"]);
}

#[test]
fn what_is_said_of_a_suite_is_so() {
    let project = project("server: vllm, client: vllm");
    project.write("s.yaml", project.read("s.yaml") + "\nlatency_target: { mean_ttft_ms: 500 }");
    let explained = project.ok("check s.yaml --explain m-100-10-2-0.8").out;
    let row = explained.lines().find(|line| line.contains("mean_ttft_ms")).unwrap();
    has(row, &["s.yaml:4"]);
    lacks(row, &["gates"]);
    has(project.ok("run s.yaml").err, &["choose with --input models=all"]);
    lacks(project.ok("run s.yaml --input models=all --dry-run --site site").err, &["longest job"]);
}

#[test]
fn init_writes_a_suite_for_each_engine_with_or_without_a_container() {
    for (engine, program) in [("vllm", "vllm"), ("SGLang", "sglang."), ("atom", "atom."), ("llama.cpp", "llama-server")]
    {
        for flag in ["", "--no-container"] {
            let project = Project::new();
            project.script("bin/docker", "true");
            project.write("s.yaml", "");
            project.ok(&format!("init s.yaml --engine {engine} {flag}"));
            lacks(project.ok("check s.yaml").err, &["warning"]);
            let commands = commands(&project);
            has(&commands, &[program]);
            assert_eq!(commands.contains("docker run"), flag.is_empty(), "{commands}");
        }
    }
}
