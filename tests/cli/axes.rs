use crate::support::*;
use serde_json::{Value, json};

const FLEET: &str = "\
version: 1
args: --suite
hardware:
  h200: { runner: gpu-h200, price: 2, args: --hardware, container: { options: [--gpus, all] } }
  mi355x: { runner: gpu-mi355x, container: { devices: [/dev/kfd], secrets: [ROCM_KEY] } }
backends:
  vllm: { server: vllm, client: vllm, args: '--max-num-seqs {seqs}', image: { latest: 'org/vllm:1' } }
  sglang: { server: sglang, client: sglang, args: '--max-running-requests {seqs}', image: 'org/sglang:1' }
image: { build: { repository: team/fleet, dockerfile: '{backend}-{hardware}' } }
overrides:
  - { where: { hardware: mi355x, backend: vllm }, image: 'rocm/vllm:1', args: --override }
families:
  big: { args: --family }
workloads: [{ isl: 128, osl: 16, concurrency: 4 }]
models:
  - id: r1
    path: org/r1
    family: big
    args: --model
    variants: [{}, { suffix: -mtp, args: --variant }]
    matrix:
      tp: [4, 8]
      seqs: 64
      backend: [vllm, sglang]
      hardware: [h200, mi355x]
      exclude: [{ hardware: h200, tp: 4 }]
";
const AMD: &str = "r1-mtp-mi355x-vllm-seqs64-tp4-128-16-4-0.8";

fn ids(plan: &Value) -> Vec<String> {
    column(&plan["cells"], "id").iter().map(|id| id.replace("-seqs64", "").replace("-128-16-4-0.8", "")).collect()
}

fn images(plan: &Value) -> Vec<String> {
    let mut images = column(&plan["cells"], "image");
    images.sort();
    images.dedup();
    images
}

#[test]
fn each_combination_gets_its_own_settings_in_the_stated_order() {
    let project = Project::with_suite(FLEET);
    let plan = project.plan("s.yaml --input models=all");
    assert_eq!(ids(&plan).len(), 12);
    let amd = cell(&plan, AMD);
    assert_eq!(
        amd["server_args"],
        "--tensor-parallel-size 4 --suite --max-num-seqs 64 --family --model --variant --override"
    );
    assert_eq!(
        json!([amd["hardware"], amd["backend"], amd["gpus"], amd["image"], amd["runner"], plan["image"]["ref"]]),
        json!(["mi355x", "vllm", 4, "rocm/vllm:1", "gpu-mi355x", null])
    );
    let commands = project.ok(&format!("run --plan plan.json --job {AMD} --dry-run")).out;
    has(&commands, &["--device /dev/kfd", "--env ROCM_KEY", "rocm/vllm:1 serve"]);
    lacks(&commands, &["--gpus"]);
    project.results("results", &[(AMD, result(100.0))]);
    let report = project.report("results --plan plan.json");
    assert_eq!(cell(&report, AMD)["axes"], json!({"backend": "vllm", "hardware": "mi355x", "seqs": "64", "tp": "4"}));

    project.ok("matrix --rerun out/report.json --cells failed --plan plan.json");
    assert_eq!(images(&project.json("plan.json")), ["org/sglang:1", "org/vllm:1", "rocm/vllm:1"]);
}

#[test]
fn selections_know_the_axes() {
    let project = Project::with_suite(FLEET);
    let chosen = |inputs: &str| ids(&project.plan(&format!("s.yaml {inputs}")));
    assert_eq!(chosen("--input models=r1-mtp+h200"), ["r1-mtp-h200-vllm-tp8", "r1-mtp-h200-sglang-tp8"]);
    assert_eq!(chosen("--input models=sglang+tp=4"), ["r1-mi355x-sglang-tp4", "r1-mtp-mi355x-sglang-tp4"]);
    assert_eq!(
        chosen("--input r1=true --input hardware=H200 --input backend=vllm"),
        ["r1-h200-vllm-tp8", "r1-mtp-h200-vllm-tp8"]
    );
    assert!(chosen("--input hardware=h200").is_empty());
    has(project.refuses("matrix s.yaml --input models=h200+tp=4"), &["nothing is all of"]);
    has(project.refuses("matrix s.yaml --input models=all --input hardware=b200"), &["b200", "h200, mi355x"]);
    project.ok("generate s.yaml");
    has(project.read(".github/workflows/s.yml"), &["options: [all, h200, mi355x]", "matrix.build.image"]);
    has(project.read(".github/workflows/s-jobs.yml"), &["ROCM_KEY: ${{ secrets.ROCM_KEY }}"]);
}

#[test]
fn the_branch_rules_hold_for_each_image() {
    let project = Project::with_suite(FLEET);
    let plan = project.plan("s.yaml --input models=all --input image=vllm=a/b:2,h200/vllm=a/b:3");
    assert_eq!(images(&plan), ["a/b:2", "a/b:3", "org/sglang:1"]);
    assert_eq!(plan["image"]["mode"], "specified");
    assert_eq!(project.plan("s.yaml --input models=sglang --input image=a/b:2")["image"]["ref"], "a/b:2");
    has(project.refuses("matrix s.yaml --input models=all --input image=a/b:2"), &["3 images", "h200/vllm=REF"]);
    has(project.refuses("matrix s.yaml --input models=sglang --input image=vllm=a/b:2"), &["fits no selected cell"]);

    let plan = project.plan("s.yaml --input models=vllm --ref refs/heads/x --run-id 7");
    let built = images(&plan);
    let commands = project.ok("build --plan plan.json --dry-run").out;
    assert_eq!((built.len(), &plan["publish"]), (2, &json!(false)));
    has(&commands, &["--file vllm-h200", "--file vllm-mi355x", &built[0], &built[1]]);
    lacks(&commands, &["sglang"]);
    lacks(project.ok(&format!("build --plan plan.json --dry-run --image {}", built[0])).out, &[&built[1]]);
}

#[test]
fn a_second_attempt_keeps_each_of_the_first_ones_images() {
    let project = Project::with_suite(FLEET);
    project.night(1, &[(AMD, result(100.0))]);
    project.write("s.yaml", FLEET.replace(":1'", ":2'"));
    assert_eq!(images(&project.plan_day(1, "--attempt 2 --site site")), ["org/sglang:1", "org/vllm:1", "rocm/vllm:1"]);
    project.plan_day(1, "--attempt 2");
    has(project.report("results --plan plan.json --site site")["warnings"].to_string(), &["another image"]);
}

#[test]
fn explain_names_the_line_of_each_setting() {
    let text = Project::with_suite(FLEET).ok(&format!("check s.yaml --explain {AMD}")).out;
    let row = |setting: &str| text.lines().find(|line| line.starts_with(&format!("{setting} "))).unwrap();
    for (setting, ending) in [
        ("runner", "# s.yaml:5"),
        ("server", "# s.yaml:7"),
        ("image.latest", "# s.yaml:11"),
        ("image.build.dockerfile", "# s.yaml:9"),
        ("tp", "# s.yaml:22"),
        ("args", "# s.yaml:2, s.yaml:7, s.yaml:13, s.yaml:19, s.yaml:20, s.yaml:11"),
        ("workload", "# s.yaml:14"),
        ("repeats", "# (default or derived)"),
    ] {
        assert!(row(setting).ends_with(ending), "{text}");
    }
}

#[test]
fn a_slip_in_the_axes_is_named() {
    let values = format!("[{}]", (1..=100).map(|value| value.to_string()).collect::<Vec<_>>().join(", "));
    let huge = format!("seqs: {values}\n      x: {values}\n      y: {values}\n      z: {values}");
    for (from, to, message) in [
        ("[h200, mi355x]", "[h200, mi355]", "s.yaml:25: models[0].matrix.hardware: `mi355` is not under `hardware`"),
        ("hardware: h200, tp: 4", "hardware: h200, tp: 2", "found `2`; expected one of 4, 8"),
        ("where: { hardware", "where: { hardwar", "unknown axis `hardwar`"),
        ("[4, 8]", "[4, 8, 4]", "listed twice"),
        ("[4, 8]", "[4, eight]", "found `eight`"),
        ("seqs: 64", "concurrency: 64", "own names"),
        ("seqs: 64", &huge, "passes the limit"),
        ("{ hardware: h200, tp: 4 }", "{ tp: [4, 8] }", "leaves no combination"),
        ("models:\n", "models:\n  - { id: x, path: x, matrix: { backend: vllm, hardware: h200 } }\n", "has no `seqs`"),
    ] {
        has(Project::with_suite(&FLEET.replace(from, to)).refuses("check s.yaml"), &[message]);
    }
    let idle = Project::with_suite(&FLEET.replace("seqs: 64", "seqs: 64\n      graph: [a, b]"));
    has(idle.ok("check s.yaml").err, &["nothing holds `{graph}`"]);
}

#[test]
fn formerly_carries_a_history_across_a_new_axis() {
    let project = steady();
    let suite = |model: &str, rest: &str| {
        project.write("s.yaml", SUITE.replace("org/a }", &format!("org/a, matrix: {{ tp: [1, 2] }}{model} }}")) + rest);
    };
    suite("", "");
    has(project.ok("check s.yaml --site site").err, &["a new axis has turned `a` into", "formerly: a"]);
    suite(", formerly: a", "");
    has(project.refuses("check s.yaml"), &["could continue as any of a-tp1, a-tp2"]);
    suite("", "overrides: [{ where: { model: a, tp: 1 }, formerly: a }]\n");
    lacks(project.ok("check s.yaml --site site").err, &["new axis"]);
    let [one, two] = ["a-tp1-128-16-4-0.8", "a-tp2-128-16-4-0.8"];
    let report = project.night(9, &[(one, result(100.0)), (two, result(100.0))]);
    assert_eq!([&cell(&report, one)["verdict"], &cell(&report, two)["verdict"]], ["ok", "new"]);
}
