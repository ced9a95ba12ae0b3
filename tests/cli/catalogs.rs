use crate::support::*;
use serde_json::{Value, json};

/// The warnings, the suite's text, and the plan of all its models.
fn import(catalogs: &[(&str, Value)]) -> (String, String, Value) {
    let project = Project::new();
    catalogs.iter().for_each(|(name, catalog)| project.write(name, utf16(&format!("{catalog:#}"))));
    let names: Vec<_> = catalogs.iter().map(|(name, _)| *name).collect();
    let warnings = project.ok(&format!("import {} --out new.yaml", names.join(" "))).err;
    assert_eq!(project.ok("check new.yaml").err, "");
    has(project.refuses(&format!("import {} --out s.yaml", names.join(" "))), &["--force"]);
    (warnings, project.read("new.yaml"), project.plan("new.yaml --input models=all"))
}

#[test]
fn a_flat_native_catalog_becomes_models_with_variants() {
    let entry = |suffix: &str, args: &str| {
        json!({
            "display": format!("M{}", suffix.replace('-', " ")), "path": "org/m", "prefix": "m", "suffix": suffix,
            "args": args, "runner": "gpu", "env_vars": "A=1\nB=",
        })
    };
    let params = json!([{"isl": 8, "osl": 4, "concurrency": [1, 2], "random_range_ratio": 1.0}]);
    let (warnings, suite, plan) = import(&[
        ("models.json", json!([entry("", "-tp 8"), entry("-x", "-tp 8 --json '{\"a\": 1}'")])),
        ("nightly_params.json", params),
    ]);
    assert_eq!(column(&plan["cells"], "id"), ["m-8-4-1-1", "m-8-4-2-1", "m-x-8-4-1-1", "m-x-8-4-2-1"]);
    assert_eq!(
        (&plan["cells"][2]["server_args"], &plan["recipes"][0]["env"]),
        (&json!("-tp 8 --json '{\"a\": 1}'"), &json!({"A": "1", "B": ""}))
    );
    assert_eq!([suite.matches("org/m").count(), suite.matches("-tp").count()], [1, 1]);
    has(warnings + &suite, &["schedules", "# schedule:"]);
}

#[test]
fn a_nested_native_catalog_keeps_its_bands() {
    let variants =
        json!([{"suffix": ""}, {"suffix": "-big", "label": "Big", "conc_min": 512, "conc_max": 1024, "path": "org/n"}]);
    let model =
        json!({"prefix": "m", "path": "org/m", "config": {"tp": 2, "trust_remote_code": true}, "variants": variants});
    let scenario = json!({"isl": 1, "osl": 1, "concurrency": [256, 512], "cadence": "weekly"});
    let (warnings, _, plan) = import(&[("models.json", json!({"default_scenarios": [scenario], "models": [model]}))]);
    has(warnings, &["were not carried over: cadence"]);
    assert_eq!(column(&plan["cells"], "id"), ["m-1-1-256-0.8", "m-big-1-1-512-0.8"]);
    assert_eq!(
        [&plan["cells"][1]["server_args"], &plan["cells"][1]["model_path"]],
        ["--kv_cache_dtype fp8 -tp 2 --trust-remote-code", "org/n"]
    );
}

#[test]
fn conflicts_are_resolved_visibly() {
    let variant = |prefix: &str, args: &str| {
        json!({
            "prefix": prefix, "display": prefix.to_uppercase() + " X", "dashboard_model": "Same", "extra_args": args,
        })
    };
    let variants = [variant("m", "--a"), variant("m", "--a"), variant("m", "--b"), variant("n", "--c")];
    let (warnings, suite, plan) = import(&[(
        "oot.json",
        json!({"families": [{"source_path": "org/m", "path": "/models/m", "variants": variants}]}),
    )]);
    assert_eq!(column(&plan["names"], "model"), ["m", "m-2", "n"]);
    assert_eq!(column(&plan["names"], "dashboard_name"), ["Same", "null", "null"]);
    [warnings, suite]
        .iter()
        .for_each(|text| has(text, &["kept once", "became `m-2`", "share the dashboard name `Same`"]));
}

#[test]
fn templates_become_families_of_their_own_names() {
    let long = "--attention-backend aiter --kv-cache-dtype fp8 --mem-fraction-static 0.85 --disable-radix-cache";
    let model = |prefix: &str, args: Value| {
        json!({
            "prefix": prefix, "path": format!("org/{prefix}"), "extra_args": args, "supported_input_output_pairs": ["64x8"],
        })
    };
    let models = [
        model("d-a", json!(["--tp-size 4", "usual"])),
        model("d-b", json!(["--tp-size 8", "usual"])),
        model("q", json!("usaul")),
    ];
    let (warnings, suite, plan) =
        import(&[("sglang.json", json!({"templates": {"extra_args": {"usual": long}}, "models": models}))]);
    assert_eq!(cell(&plan, "d-b-64-8-4-0.8")["server_args"], format!("--tp-size 8 {long}"));
    assert_eq!(suite.matches("--attention-backend").count(), 1);
    has(&suite, &["\n  usual:", "family: [tp-size, usual,"]);
    has(&plan["recipes"][0], &["--trust-remote-code", "atom.plugin.sglang.models"]);
    has(warnings, &["atom_sglang_test.sh", "`usaul` looks like a template's name"]);
}

#[test]
fn an_accuracy_catalog_becomes_gates() {
    let entry = json!({"model_name": "M TP8", "model_path": "org/m", "extraArgs": "-tp \
        8", "test_level": "pr", "accuracy_threshold": 0.9,
        "accuracy_test_threshold": 0.93, "lm_eval_num_fewshot": 5, "lm_eval_use_chat_completions": "1", "mtp_accept_threshold": 0.5});
    let (warnings, _, plan) = import(&[("models_accuracy.json", json!([entry]))]);
    assert_eq!(
        (&plan["recipes"][0]["gates"]["accuracy"], &cell(&plan, "m-tp8-gsm8k")["evaluation"]["fewshot"]),
        (&json!(0.93), &json!(5))
    );
    has(&plan["recipes"][0]["client"], &["local-chat-completions"]);
    assert_eq!(plan["recipes"][0]["gates"]["min"], json!({"server_draft_acceptance_rate": 0.5}));
    has(&plan["recipes"][0]["servers"], &["--async-scheduling", "--no-enable-prefix-caching"]);
    has(warnings, &["atom_oot_test.sh"]);
}

#[test]
fn a_catalogs_client_command_and_its_gate_on_acceptance_are_kept() {
    let entry = |name: &str, command: &str| {
        json!({"model_name": name, "model_path": "org/m", "extraArgs": "--kv_cache_dtype fp8", "accuracy_threshold": 0.9,
            "mtp_accept_threshold": 0.622, "client_command": command})
    };
    let command = "lm_eval --model_args model=${MODEL_PATH},base_url=http://localhost:8000/v1/chat/completions,num_concurrent=32 \
        --tasks gsm8k --num_fewshot 16 --output_path $OUTPUT_PATH";
    let catalog = json!([entry("kept", command), entry("piped", &format!("{command} | tee log"))]);
    let (warnings, suite, plan) = import(&[("models_accuracy.json", catalog)]);
    let kept = cell(&plan, "kept-gsm8k");
    assert_eq!([&kept["evaluation"]["fewshot"], &kept["concurrency"]], [16, 32]);
    has(warnings, &["`piped`: its client_command was not carried over, since", "needs a shell"]);
    has(
        Project::with_suite(&suite).ok("run s.yaml --input kept=true --dry-run").out,
        &["model=org/m,base_url=http://127.0.0.1:"],
    );

    let gates = &plan["recipes"][0]["gates"];
    assert_eq!(gates["min"], json!({"mtp_acceptance": 62.2}));
    let pattern = regex::Regex::new(gates["metrics"]["mtp_acceptance"]["log"].as_str().unwrap()).unwrap();
    assert_eq!(
        &pattern.captures("[MTP Stats   ] Average toks/fwd: 2.7, Acceptance rate: 56.01%, more").unwrap()[1],
        "56.01"
    );
    assert!(!pattern.is_match("[MTP Stats Interval] Acceptance rate: 9.00%"));
}

#[test]
fn omni_lists_are_zipped() {
    let test = |params: Value| json!([{"test_name": "test_t", "mark": [{"hardware_marks": {"num_cards": 2}}, "local_model"], "server_params": {"model": "org/m", "stage_overrides": {"0": {"x": 1}}}, "benchmark_params": params}]);
    let sweep = json!({
        "dataset_name": "random", "random_input_len": 100, "random_output_len": 10, "num_prompts": [10, 40],
        "max_concurrency": [1, 4], "ignore_eos": true, "extra_body": {"a": 1}, "off": false,
    });
    let rates = json!({
        "dataset_name": "speech", "dataset_path": "org/d@1", "num_prompts": 5, "request_rate": [0.5, 1],
        "num_warmups": 0,
    });
    let (_, suite, plan) = import(&[("perf.json", test(json!([sweep, rates])))]);
    assert_eq!(column(&plan["cells"], "id"), ["t-100-10-1-1", "t-100-10-4-1", "t-speech-r0.5", "t-speech-r1"]);
    assert_eq!(
        [column(&plan["cells"], "prompts"), column(&plan["cells"], "warmups")],
        [["10", "40", "5", "5"], ["2", "4", "0", "0"]]
    );
    assert_eq!(
        [&plan["cells"][0]["client_args"], &plan["cells"][0]["server_args"]],
        ["--ignore-eos --extra-body '{\"a\":1}'", "--stage-overrides '{\"0\":{\"x\":1}}'"]
    );
    assert!(suite.contains("local_only: true") && column(&plan["jobs"], "id") == ["t"]);

    let project = Project::new();
    project.write("perf.json", test(json!([{"num_prompts": [1, 2], "max_concurrency": [1, 2, 3]}])).to_string());
    has(project.refuses("import perf.json --out new.yaml"), &["perf.json", "`test_t`", "3 values", "has 2"]);
}
