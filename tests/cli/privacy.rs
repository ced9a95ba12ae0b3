//! A site is often public, and keeps what it gets for good.

use crate::stand_ins::*;
use crate::support::*;
use std::io::Read;

/// All that a folder holds, with what is gzipped unpacked.
pub fn all_text(project: &Project, folder: &str) -> String {
    let mut all = String::new();
    for (name, content) in project.tree(folder) {
        all += &name;
        if name.ends_with(".gz") {
            let file = std::fs::File::open(project.path(folder).join(&name)).unwrap();
            flate2::read::GzDecoder::new(file).read_to_string(&mut all).unwrap();
        } else {
            all += &content;
        }
    }
    all
}

#[test]
fn the_report_tells_the_whole_reason_and_the_site_its_kind() {
    let project = project_with(
        "models:
  - { id: a, path: org/a, server: { command: [/opt/unannounced/serve, {port}] } }
  - { id: b, path: org/b, args: die }",
    );
    project.exits(1, "run s.yaml --filter 8-8-1- --out o");
    has(project.read("o/report/summary.md"), &["cannot start", "/opt/unannounced/serve", "HIP out of memory"]);
    project.ok("publish o/report --site site");
    let site = all_text(&project, "site");
    lacks(&site, &["unannounced", "HIP out of memory"]);
    has(
        &site,
        &[
            r#""faults":[{"kind":"server_died_starting","figures":[3.0]},{"kind":"out_of_memory"}]"#,
            "a command could not be started",
        ],
    );
    let export = project.ok("history export --site site --all-cells").out;
    has(&export, &["the server died before it was healthy (exit status 3)"]);
    project.write("export.csv", export.replace("a command could not be started", "no file /opt/unannounced/serve"));
    project.ok("history import export.csv --site copy");
    lacks(all_text(&project, "copy"), &["unannounced"]);
    has(project.ok("history export --site copy --all-cells").out, &["(exit status 3)"]);
}

#[test]
fn a_private_value_is_a_fingerprint_that_still_shows_a_change() {
    let suite =
        "version: 1\ninputs: { wheel: { default: /home/ann/a.whl } }\nmodels: [{ id: m, path: hidden-team/next }]
workloads: [{ name: chat, dataset: data/customer.jsonl, concurrency: 4 }]";
    let project = Project::with_suite(suite);
    project.write("hidden-team/next/config.json", "{}");
    let night = |day| {
        let result = with(result(100.0), serde_json::json!({"docker_image": "/home/ann/engine.sif"}));
        project.night(day, &[("m-chat", result)])["cells"][0]["notes"].to_string()
    };
    night(1);
    assert_eq!(night(2), "[]");
    project.write("s.yaml", suite.replace("customer", "other"));
    assert_eq!(night(3), r#"["dataset changed"]"#);
    lacks(all_text(&project, "site"), &["/home/ann", "customer", "hidden-team"]);
}

#[test]
fn a_model_that_is_named_by_an_address_keeps_only_its_name() {
    let project = Project::new();
    let address = "https://store.internal.example/m?se=2027&sig=abcdefgh12345678";
    project.results("results", &[("r", with(result(100.0), serde_json::json!({"model_id": address})))]);
    assert_eq!(project.report("results --atom-report")["cells"][0]["name"], "m");
    project.ok("publish out --site site");
    lacks(all_text(&project, "site"), &["store.internal", "se=2027"]);
    lacks(all_text(&project, "out"), &["abcdefgh"]);
}

#[test]
fn what_was_published_can_be_redacted_and_no_result_is_lost() {
    let project = Project::new();
    project.copy(fixture("v3").to_str().unwrap(), ".");
    project.ok("history rebuild --site site");
    has(all_text(&project, "site/view"), &["/opt/unannounced"]);
    project.git("init --quiet --bare pages.git");
    project.git("-C site init --quiet --initial-branch gh-pages");
    for line in ["add .", "commit --quiet --message site", "push --quiet ../pages.git gh-pages"] {
        project.git(&format!("-C site {line}"));
    }
    project.remove("site/.git");
    let before = project.tree("site");
    for unfit in ["opt", "passed", "suite"] {
        project.refuses(&format!("history redact {unfit} --site site"));
    }
    assert_eq!(project.tree("site"), before);
    for site in ["--site site", "--remote pages.git --dir ."] {
        has(project.ok(&format!("history redact /opt/unannounced {site}")).err, &["3 records", "git's history"]);
        let export = project.ok(&format!("history export --all-cells {site}"));
        assert_eq!(export.out, project.read("export.csv").replace("/opt/unannounced", "redacted"));
        assert_eq!(export.err, "");
    }
    project.git("clone --quiet --branch gh-pages pages.git clone");
    project.remove("clone/.git");
    lacks(all_text(&project, "site") + &all_text(&project, "clone"), &["unannounced"]);
}

#[test]
fn a_redacted_record_of_version_1_stays_sound() {
    let project = Project::new();
    project.copy(fixture("v1").to_str().unwrap(), ".");
    let before = project.ok("history export --site site").out;
    lacks(project.ok("history redact Simulated --site site").err, &["damaged"]);
    assert_eq!(project.ok("history export --site site").out, before.replace("Simulated", "redacted"));
}
