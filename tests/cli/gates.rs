use crate::support::*;
use serde_json::{Value, json};

#[test]
fn the_accuracy_gate_passes_an_equal_score_and_fails_an_absent_one() {
    let project = Project::new();
    let id = "deepseek-r1-fp8-tp4-gsm8k";
    project.plan(&format!("{} --input deepseek-r1-fp8-tp4=true", shipped("sglang-accuracy")));
    let other_task = json!({"results": {"mmlu": {"acc,none": 0.99}}, "versions": {}});
    let other_filter = json!({"results": {"gsm8k": {"exact_match,strict-match": 0.99}}, "versions": {}});
    for (result, reason) in [
        (evaluation(json!(0.91), 3, 1319), "null"),
        (evaluation(json!(0.90999), 3, 1319), "accuracy 0.90999 is below the minimum 0.91"),
        (evaluation(Value::Null, 3, 1319), "is null"),
        (evaluation(json!(0.99), 5, 1319), "few-shot count of 5"),
        (other_task, "expected the task gsm8k"),
        (other_filter, "exact_match,flexible-extract of gsm8k is missing"),
    ] {
        project.results("results", &[(&format!("{id}/org__m/results_2026-01-01"), result)]);
        let report = project.report("results --plan plan.json");
        assert_eq!(cell(&report, id)["status"], if reason == "null" { "passed" } else { "failed" });
        has(&cell(&report, id)["reason"], &[reason]);
    }
}

#[test]
fn bounds_and_fields_fail_when_they_are_not_measured() {
    let project = Project::with_suite(&format!(
        "{SUITE}gates: {{ min: {{ output_throughput: 50, extra.rate: 1 }}, fields: {{ extra.count: '{{prompts}}', label: }} }}"
    ));
    let extra = json!({"extra": {"rate": 1, "count": 40}, "label": "x"});
    let report =
        project.night(1, &[(A, with(result(50.0), extra.clone())), (B, with(result(49.0), extra)), (C, result(50.0))]);
    assert_eq!(column(&report["cells"], "status"), ["passed", "failed", "failed"]);
    has(
        &cell(&report, C)["reason"],
        &["extra.rate is missing", "field extra.count is missing", "field label is missing"],
    );
}

fn write_wav(project: &Project, name: &str, sample_rate: u32) {
    let spec =
        hound::WavSpec { channels: 1, sample_rate, bits_per_sample: 16, sample_format: hound::SampleFormat::Int };
    hound::WavWriter::create(project.path(name), spec).unwrap().finalize().unwrap();
}

#[test]
fn omni_checks_its_files_and_only_shows_eligibility() {
    let project = Project::new();
    let ids = column(&project.plan(&format!("{} --input models=all", shipped("omni")))["cells"], "id");
    let write_result = |id: &str, is_complete: bool| {
        let own = json!({"num_prompts": 4, "completed": 4, "total_output_tokens": 77, "mean_audio_rtf": 0.5,
            "omniinteract": {"artifacts_complete": is_complete, "eligible_for_official_eval": 3}});
        project.write(&format!("results/{id}.json"), with(result(9.0), own).to_string());
    };
    for id in &ids {
        write_result(id, true);
        project.write(&format!("results/{id}/official_eval_manifest.jsonl"), "");
        for video in 0..4 {
            ["wav_transcript", "events", "result"]
                .iter()
                .for_each(|name| project.write(&format!("results/{id}/v{video}/{name}.json"), "{}"));
            write_wav(&project, &format!("results/{id}/v{video}/output.wav"), 24_000);
        }
    }
    let report = project.report("results --plan plan.json");
    assert_eq!(
        (column(&report["cells"], "status"), &report["unmatched_files"]),
        (vec!["passed".to_string(); 3], &json!([]))
    );
    has(
        project.read("out/summary.md"),
        &[
            "| eligible | duration (s) | output tokens | TTFT (ms) | TPOT (ms) |",
            "audio RTF",
            "| 4 of 4 | 1 | 3 of 4 | 10 | 77 |",
        ],
    );

    write_result(&ids[0], false);
    write_wav(&project, &format!("results/{}/v0/output.wav", ids[1]), 16_000);
    project.write(&format!("results/{}/v1/output.wav", ids[1]), "not audio");
    std::fs::remove_file(project.path(&format!("results/{}/v3/events.json", ids[2]))).unwrap();
    let reasons = column(&project.report("results --plan plan.json")["cells"], "reason");
    has(&reasons[0], &["artifacts_complete is false"]);
    has(&reasons[1], &["has 16000 Hz; expected 24000 (2 of 4 files)"]);
    has(&reasons[2], &["events.json is missing: found 3 of 4"]);
}

#[test]
fn a_gate_sees_a_list_that_is_otherwise_passed_over() {
    let project = Project::with_suite(&format!("{SUITE}gates: {{ fields: {{ errors.0: fine }} }}"));
    let report = project.night(
        1,
        &[(A, with(result(9.0), json!({"errors": ["fine"]}))), (B, with(result(9.0), json!({"errors": ["boom"]})))],
    );
    assert_eq!(column(&report["cells"], "status")[..2], ["passed", "failed"]);
}
