use crate::support::*;
use serde_json::json;
use sha2::{Digest, Sha256};

fn throughputs(project: &Project) -> Vec<String> {
    project
        .ok("history export --site site")
        .out
        .lines()
        .skip(1)
        .map(|line| line.split(',').nth(10).unwrap().to_string())
        .collect()
}

#[test]
fn the_latest_attempt_wins_but_a_crash_never_replaces_a_pass() {
    let project = Project::new();
    project.night_with(1, &[(A, result(100.0))], "", "");
    project.night_with(2, &[(A, result(101.0)), (B, result(50.0))], "", "");
    project.night_with(2, &[(A, result(102.0)), (B, json!({"completed": 0, "duration": 1}))], "--attempt 2", "");
    assert_eq!(throughputs(&project), ["100", "102", "50"]);
    let site = project.tree("site");
    project.report("results --plan plan.json");
    has(project.ok("publish out --site site").err, &["already has"]);
    assert_eq!(project.tree("site"), site);
}

#[test]
fn everything_else_is_rebuilt_from_the_history() {
    let project = Project::with_suite(&format!("{SUITE}dashboard: {{ title: T, logo: logo.svg }}"));
    project.write("logo.svg", "<svg/>");
    project.verdicts(29, &[100.0, 100.0, 80.0, 80.0, 80.0]);
    project.ok("accept all --suite s --reason why --site site");
    project.verdicts(34, &[80.0]);
    project.copy("site/history", "bare/history");
    project.ok("history rebuild --site bare");
    assert_eq!(project.tree("bare"), project.tree("site"));
    assert!(project.tree("site/history").values().any(|content| content == "<svg/>"));
}

#[test]
fn only_known_fields_are_stored() {
    let project = Project::with_suite(&format!("{SUITE}args: --template sk-args\nenv: {{ KEY: sk-env }}"));
    project.night(
        1,
        &[(
            A,
            with(
                result(9.0),
                json!({"api_key": "sk-result", "generated_texts": ["sk-text"], "model_id": "/sk-path/a"}),
            ),
        )],
    );
    project
        .tree("site")
        .values()
        .for_each(|content| lacks(content, &["sk-args", "sk-env", "sk-result", "sk-text", "sk-path"]));
}

#[test]
fn other_peoples_files_are_not_overwritten_unasked() {
    let project = Project::new();
    project.plan_day(1, "");
    project.results("results", &[(A, result(9.0))]);
    project.report("results --plan plan.json");
    project.write("site/index.html", "<html>theirs</html>");
    project.write("site/data.js", "theirs");
    has(project.refuses("publish out --site site"), &["index.html was not written by benchgrid", "--adopt"]);
    assert_eq!(project.tree("site").len(), 2);
    project.ok("publish out --site site --data-only");
    has(project.refuses("publish out --site site"), &["--adopt"]);
    project.ok("publish out --site site --adopt");
    assert!(project.read("site/index.html").contains("benchgrid") && project.read("site/data.js") == "theirs");
}

#[test]
fn a_renamed_variant_keeps_its_history() {
    let suite = |variant: &str| SUITE.replace("path: org/a", &format!("path: org/a, variants: [{variant}]"));
    let project = Project::with_suite(&suite("{ suffix: -dp }"));
    project.night(1, &[("a-dp-128-16-4-0.8", result(100.0))]);
    let stored = project.tree("site/history");
    project.write("s.yaml", suite("{ suffix: -dpa }"));
    has(
        project.ok("check s.yaml --site site").out,
        &["no history: a-dpa-128-16-4-0.8", "matches no cell: B::a DP (128/16 c=4)"],
    );
    project.write("s.yaml", suite("{ suffix: -dpa, formerly: -dp }"));
    assert_eq!(project.night(2, &[("a-dpa-128-16-4-0.8", result(80.0))])["cells"][0]["verdict"], "suspect");
    assert!(stored.iter().all(|(name, content)| project.read(&format!("site/history/{name}")) == *content));
}

#[test]
fn local_runs_get_ids_of_their_own() {
    let project = Project::new();
    project.results("results", &[("x", result(9.0))]);
    for _ in 0..2 {
        project.report("results");
        project.ok("publish out --site site");
    }
    assert_eq!(throughputs(&project).len(), 2);
    has(project.refuses("publish out --remote nowhere.git"), &["--allow-local"]);
}

#[test]
fn a_large_night_is_packed_and_loses_no_figure() {
    let loads: Vec<u32> = (1..=150).collect();
    let project =
        Project::with_suite(&SUITE.replace("concurrency: 4", &format!("concurrency: {loads:?}, prompts: 40")));
    let speeds: Vec<f64> = loads.iter().map(|load| f64::from(*load).sqrt() * 100.0 / 7.0).collect();
    let ids: Vec<String> = loads.iter().map(|load| format!("a-128-16-{load}-0.8")).collect();
    let results: Vec<_> = ids.iter().zip(&speeds).map(|(id, speed)| (id.as_str(), result(*speed))).collect();
    project.night(1, &results);
    assert!(project.tree("site/history").keys().all(|name| name.ends_with(".json.gz")));
    let mut exported: Vec<f64> = throughputs(&project).iter().map(|text| text.parse().unwrap()).collect();
    exported.sort_by(f64::total_cmp);
    assert_eq!(exported, speeds);
}

/// A site keeps its checkpoints and pages while its manifest names the same generator, whichever binary wrote them.
#[test]
fn a_change_to_what_is_derived_raises_the_generator() {
    let project = Project::new();
    project.verdicts(1, &[100.0, 100.6, 99.5, 100.2, 99.8, 100.4, 80.0, 80.0, 100.0, 100.0, 120.0, 120.0, 120.0]);
    let mut derived = Sha256::new();
    // A figure's last digits depend on the machine.
    let last_digits = regex::Regex::new(r"(\.\d{6})\d+").unwrap();
    for (name, mut content) in project.tree("site/view") {
        if name.ends_with(".gz") {
            let packed = std::fs::File::open(project.path("site/view").join(&name)).unwrap();
            content = std::io::read_to_string(flate2::read::GzDecoder::new(packed)).unwrap();
        }
        if name.starts_with("state/") || name.starts_with("data/") {
            derived.update(format!("{name}\n{}", last_digits.replace_all(&content, "$1")));
        }
    }
    let digest: String = derived.finalize()[..6].iter().map(|byte| format!("{byte:02x}")).collect();
    let generator = project.json("site/view/manifest.json")["generator"].clone();
    assert_eq!(
        (generator.as_str().unwrap(), digest.as_str()),
        ("rule 6", "227f04f37f86"),
        "raise GENERATOR in src/site/manifest.rs, and put both new values here"
    );
}
