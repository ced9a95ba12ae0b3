use crate::stand_ins::*;
use crate::support::*;

fn suite(settings: &str) -> Project {
    Project::with_suite(&format!("{}client: vllm\n{settings}", SUITE.replace("concurrency: 4", "concurrency: [4, 8]")))
}

fn dry_run(project: &Project, flags: &str) -> String {
    project.ok(&format!("run s.yaml --input a=true --dry-run {flags}")).out
}

#[test]
fn arguments_and_variables_are_filled_and_other_braces_pass() {
    let project = suite(
        r#"server: vllm
image: { latest: "org/i:{date}" }
args: [--seqs, "{concurrency}", --json, '{"a": {isl}, "b": "{model}"}', --typo, "up to {concurency}"]
env: { FROM: "{image} {commit} ${tp}" }"#,
    );
    has(
        dry_run(&project, "--commit abc --now 2026-03-04T00:00:00Z --no-container"),
        &["--seqs 4 ", "--seqs 8 ", r#"{"a": 128, "b": "{model}"}"#, "FROM='org/i:20260304 abc ${tp}'"],
    );
    has(project.ok("check s.yaml").err, &["did you mean `{concurrency}`", "downloads its model again"]);
    has(suite("args: --x {osl}\n").ok("matrix s.yaml --input a=true").out, &["--x 16"]);
    has(suite("server: { command: 'serve {imgae}' }").refuses("check s.yaml"), &["`{imgae}`", "image"]);
}

#[test]
fn samples_on_one_server_get_their_own_seeds_unless_the_suite_has_one() {
    let seeds = |settings: &str| -> Vec<String> {
        let commands = dry_run(&suite(settings), "");
        commands.split("--seed ").skip(1).map(|rest| rest.split_whitespace().next().unwrap().to_string()).collect()
    };
    let shared = "server: { preset: vllm, shared: true }\nrepeats: 2\n";
    assert_eq!(seeds(shared).iter().collect::<std::collections::HashSet<_>>().len(), 4);
    assert_eq!(seeds(shared), seeds(shared));
    assert_eq!(seeds(&format!("{shared}client_args: --seed 7")), ["7"; 4]);
    assert!(seeds("server: vllm").is_empty());
}

#[test]
fn a_shared_server_is_started_again_for_a_cell_that_needs_other_arguments() {
    let project = project("server: { shared: true }, repeats: 2, args: 'c{concurrency}'");
    project.ok("run s.yaml --out o");
    assert_eq!(lines(&project, "starts"), ["c1", "c2", "c3"]);
}

#[test]
fn a_branch_builds_its_base_first_and_is_warned_if_its_code_is_left_out() {
    let project = suite(
        "image: { latest: org/i, build: { base: { dockerfile: Overlay }, args: { FROM: '{base}', RUN: '{run_id}' } } }",
    );
    project.script("bin/docker", "true");
    project.write("Dockerfile", "FROM x\nCOPY --from=y /a /b\n");
    project.write("Overlay", "FROM x\n");
    project.plan("s.yaml --input a=true --ref refs/heads/topic --run-id 5 --commit abc");
    let built = project.ok("build --plan plan.json --dry-run");
    assert_eq!(
        built.out.replace("org/i:s-benchmark-5-1-abc", "IMAGE"),
        "# job build\ndocker build --pull --tag IMAGE-base --file Overlay .\n\
         docker build --tag IMAGE --file Dockerfile --build-arg FROM=IMAGE-base --build-arg RUN=5 .\ndocker push IMAGE\n"
    );
    has(built.err, &["copies nothing from the checkout"]);
    project.write("Overlay", "FROM x\ncopy . /app\n");
    assert_eq!(project.ok("build --plan plan.json --dry-run").err, "");
}

#[test]
fn aiperf_holds_the_length_unless_lengths_are_not_checked() {
    for (gates, count) in [("", 1), ("gates: { token_lengths: off }", 0)] {
        let project = Project::with_suite(&format!("{SUITE}client: aiperf\n{gates}"));
        assert_eq!(dry_run(&project, "").matches("ignore_eos:true").count(), count);
    }
}
