use crate::support::*;
use serde_json::json;

fn entry(key: &str, runner: &str, framework: &str, image: &str, shapes: &str) -> String {
    format!(
        "{key}:\n  image: {image}\n  model: org/M\n  model-prefix: m1.5\n  runner: '{runner}'\n  precision: fp8\n  \
         framework: {framework}\n  multinode: false\n  scenarios:\n    fixed-seq-len:\n    - {{ isl: 64, osl: 8, search-space: [{shapes}] }}\n"
    )
}

#[test]
fn a_master_catalog_becomes_axes() {
    let project = Project::new();
    let both = "{ tp: 4, conc-start: 4, conc-end: 12 }, { tp: 8, conc-start: 4, conc-end: 12 }";
    let catalog = [
        entry("m1.5-fp8-x1-vllm", "x1", "vllm", "org/vllm:1", both),
        entry("m1.5-fp8-x2-vllm", "cluster:x2", "vllm", "host.example#org/vllm:2", both),
        entry(
            "m1.5-fp8-x1-sglang-mtp",
            "x1",
            "sglang",
            "org/sgl:1",
            "{ tp: 8, ep: 8, dp-attn: true, spec-decoding: mtp, conc-list: [2], odd: 1 }",
        ),
        entry("m1.5-fp8-x1-trt", "x1", "trt", "org/trt:1", "{ tp: 2, pp: 2, conc-list: [2] }")
            + "    agentic-coding: []\n",
    ];
    project.write("master.yaml", catalog.concat());
    let said = project.ok("import master.yaml --out i.yaml").err;
    has(said, &["agentic-coding scenarios, in m1.5-fp8-x1-trt", "no ready-made server for trt", "carried over: odd"]);
    has(project.read("i.yaml"), &["hardware: [x1, x2], backend: vllm, tp: [4, 8]"]);
    let plan = project.plan("i.yaml --input models=all");
    assert_eq!(plan["cells"].as_array().unwrap().len(), 14);
    let last = cell(&plan, "m1.5-fp8-x2-vllm-tp8-64-8-12-0.8");
    assert_eq!([&last["runner"], &last["image"]], ["cluster:x2", "host.example/org/vllm:2"]);
    let wide = cell(&plan, "m1.5-fp8-ep8-dpa-mtp-x1-sglang-tp8-64-8-2-0.8");
    assert_eq!(wide["server_args"], "--ep-size 8 --tp-size 8 --attn-dp-size 8 --speculative-algorithm EAGLE");
    assert_eq!([&wide["gpus"], &cell(&plan, "m1.5-fp8-pp2-x1-trt-tp2-64-8-2-0.8")["gpus"]], [8, 4]);
}

#[test]
fn an_entry_for_several_machines_becomes_roles() {
    let project = Project::new();
    let shape = |workers: u32| {
        format!(
            "{{ conc-list: [2], spec-decoding: mtp, prefill: {{ num-worker: {workers}, tp: 4 }}, decode: {{ num-worker: 1, \
             tp: 16, ep: 16, dp-attn: true, additional-settings: [DECODE_NODES=2, DECODE_MTP_SIZE=2, FAST=1] }} }}"
        )
    };
    project
        .write("master.yaml", entry("m1.5-fp8-x1", "x1", "sglang-disagg", "org/i:1", &[shape(1), shape(2)].join(", ")));
    project.ok("import master.yaml --out i.yaml");
    let plan = project.plan("i.yaml --input models=all");
    assert_eq!([&plan["cells"][0]["gpus"], &plan["cells"][1]["gpus"]], [20, 24]);
    has(
        project.ok("run i.yaml --filter prefill2x4 --dry-run").out,
        &["--nodes=3", "FAST=1", "--attn-dp-size 16", "--speculative-num-steps 2", "--node-rank 1"],
    );
}

#[test]
fn serving_tests_keep_each_tests_parameters() {
    let project = Project::new();
    let tests = json!({
        "defaults": {
            "qps_list": [2, "inf"], "server_environment_variables": {"LAZY": 1},
            "server_parameters": {"model": "org/Tiny", "disable_log_stats": "", "max-model-len": 512},
            "client_parameters": {"model": "org/Tiny", "backend": "vllm", "num_prompts": 7},
        },
        "tests": [
            {"test_name": "serving_chat", "client_parameters": {"dataset_name": "sharegpt", "dataset_path": "chat.json"}},
            {"test_name": "serving_long", "qps_list": ["inf"], "max_concurrency_list": [3], "server_parameters": {"max_model_len": 2048},
             "client_parameters": {"dataset_name": "random", "random-input-len": 900, "random-output-len": 9, "burstiness": 2}},
        ],
    });
    project.write("serving-tests.json", tests.to_string());
    project.ok("import serving-tests.json --out i.yaml");
    let ids = column(&project.plan("i.yaml --input models=all")["cells"], "id");
    assert_eq!(ids, ["tiny-len512-sharegpt-r2", "tiny-len512-sharegpt", "tiny-len2048-900-9-3-1"]);
    let commands = |filter: &str| project.ok(&format!("run i.yaml --filter {filter} --dry-run")).out;
    has(
        commands("r2"),
        &[
            "LAZY=1 vllm serve org/Tiny",
            "--disable-log-stats --max-model-len 512",
            "--dataset-path chat.json --request-rate 2 --num-prompts 7",
        ],
    );
    has(
        commands("900"),
        &["--max-model-len 2048", "--random-input-len 900", "--max-concurrency 3", "--backend vllm --burstiness 2"],
    );

    project.write("other.json", tests.to_string().replacen("\"model\"", "\"model_path\"", 1));
    project.ok("import other.json --out j.yaml");
    has(project.ok("run j.yaml --filter 900 --dry-run").out, &["sglang.launch_server --model-path org/Tiny"]);
}

#[test]
fn a_catalog_of_another_kind_is_named_as_that() {
    let project = Project::new();
    for text in
        [r#"[{"test_name": "latency", "parameters": {}}]"#, r#"[{"name": "x", "args": "y"}]"#, "runners:\n  - a\n", ""]
    {
        project.write("other", text);
        has(project.refuses("import other --out i.yaml"), &["other: a catalog of an unknown kind"]);
    }
}
