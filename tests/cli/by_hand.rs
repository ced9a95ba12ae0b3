//! The inputs `args`, `runner` and `profile`.

use crate::support::*;

const SERVED: &str = "server: vllm\nclient: vllm\nmanual: { runners: [gpu-a, gpu-b] }\n";
const TRIAL: &str = r#"--input runner=gpu-b --input 'args=-tp 2 --config '"'"'{"a": 1}'"'""#;

#[test]
fn arguments_and_a_runner_reach_the_cells_and_their_reruns_and_move_no_baseline() {
    let project = Project::with_suite(&format!("{SUITE}{SERVED}"));
    project.verdicts(1, &[100.0, 100.0, 100.0]);
    for day in [4, 5] {
        let report = project.night_with(day, &[(A, result(50.0))], TRIAL, "");
        assert_eq!(cell(&report, A)["baseline"]["run"], "3");
    }
    for plan in [project.json("plan.json"), project.plan("--rerun out/report.json --cells failed")] {
        let first = &plan["cells"][0];
        assert_eq!([&first["runner"], &first["server_args"]], ["gpu-b", r#"-tp 2 --config '{"a": 1}'"#]);
        assert_eq!(first["gpus"], 2);
    }
    assert_eq!(project.verdicts(6, &[100.0]), "ok");
}

#[test]
fn the_form_offers_them_and_takes_nothing_else() {
    let project = Project::with_suite(&format!("{SUITE}{SERVED}"));
    project.ok("generate s.yaml");
    has(project.read(".github/workflows/s.yml"), &["  args: {", "  profile: {", "[as in the suite, gpu-a, gpu-b]"]);
    let untouched = project.plan("s.yaml --input a=true --input args= --input 'runner=as in the suite'");
    assert!(untouched["run"]["inputs"].is_null(), "{untouched}");
    has(project.refuses("matrix s.yaml --input runner=other"), &["expected one of gpu-a, gpu-b"]);
    has(project.refuses("matrix s.yaml --input 'args=--a | tee'"), &["input `args`", "needs a shell"]);
    lacks(project.refuses("matrix s.yaml --input 'args=--api-key hunter2hunter2'"), &["hunter2"]);
    has(Project::new().refuses("matrix s.yaml --input runner=gpu-a"), &["manual.runners"]);
    project.plan("s.yaml --input a=true --input profile=true");
    has(project.ok("run --plan plan.json --dry-run").out, &["--profiler-config"]);
}

#[test]
fn a_suites_own_input_keeps_its_name_and_is_no_argument_when_empty() {
    let own = "inputs: { args: { default: '' } }\nargs: --one {args} --two ''";
    let project = Project::with_suite(&format!("{SUITE}{SERVED}{own}"));
    has(project.ok("run s.yaml --input a=true --dry-run").out, &["--one --two ''"]);
    has(project.ok("run s.yaml --input a=true --input 'args=x y' --dry-run").out, &["--one 'x y' --two"]);
    project.write("s.yaml", format!("{SUITE}  - {{ id: profile, path: p }}\n{SERVED}"));
    let plan = project.plan("s.yaml --input profile=true");
    assert_eq!(column(&plan["cells"], "model"), ["profile"]);
    assert!(plan["profile"].is_null());
}
