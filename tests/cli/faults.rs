use crate::history::data_js;
use crate::remote::{publish_together, reports};
use crate::support::*;
use std::collections::BTreeMap;
use std::process::Stdio;

/// A site with an open regression over two months, and a report and a `data.js` that it lacks.
fn prepared() -> Project {
    let project = Project::new();
    project.verdicts(29, &[100.0, 100.0, 100.0, 80.0, 80.0]);
    project.plan_day(34, "");
    project.report("results --plan plan.json --site site");
    project.write("data.js", data_js(&(51..57).map(|run| (run, vec![("fib", 7.0)])).collect::<Vec<_>>()));
    project
}

const WRITERS: [&str; 3] = ["publish out", "accept a --suite s --reason why", "history import data.js"];

/// An acceptance holds the time at which it was made, which two sites do not share.
fn timeless(mut tree: BTreeMap<String, String>) -> BTreeMap<String, String> {
    tree.retain(|name, _| !name.ends_with(".accept.json") && name != "view/manifest.json");
    tree
}

/// After any interruption: the site opens, nothing earlier has changed, and repeating the command finishes the job.
fn check_recovery(project: &Project, writer: &str) {
    let before = project.tree("site/history");
    let after = project.tree("hurt/history");
    assert!(before.iter().all(|(name, content)| after.get(name) == Some(content)));
    let data = project.tree("hurt/view/data");
    assert!(data.values().all(|content| content.ends_with(");\n")));
    let index: serde_json::Value =
        serde_json::from_str(data["index.js"].trim_start_matches("add(").trim_end_matches(");\n")).unwrap();
    assert!(
        index["suites"]
            .as_array()
            .unwrap()
            .iter()
            .all(|suite| data.contains_key(&format!("{}/summary.js", suite.as_str().unwrap())))
    );
    project.ok(&format!("{writer} --site hurt"));
    assert_eq!(timeless(project.tree("hurt")), timeless(project.tree("whole")), "{writer}");
    assert_eq!(project.tree("hurt/history").len(), project.tree("whole/history").len());
}

fn fresh_copy(project: &Project, name: &str) {
    project.remove(name);
    project.copy("site", name);
}

#[test]
fn a_killed_writer_loses_nothing() {
    let project = prepared();
    for writer in WRITERS {
        fresh_copy(&project, "whole");
        project.ok(&format!("{writer} --site whole"));
        let records = |site: &str| walkdir::WalkDir::new(project.path(site).join("history")).into_iter().count();
        let mut kills_in_mid_write = 0;
        for step in 0..200 {
            fresh_copy(&project, "hurt");
            let before = records("hurt");
            let mut child = project.command(&format!("{writer} --site hurt")).stderr(Stdio::null()).spawn().unwrap();
            while records("hurt") == before && child.try_wait().unwrap().is_none() {}
            std::thread::sleep(std::time::Duration::from_micros(step % 5 * 700));
            child.kill().unwrap();
            child.wait().unwrap();
            if timeless(project.tree("hurt")) != timeless(project.tree("whole")) {
                kills_in_mid_write += 1;
            }
            check_recovery(&project, writer);
            if kills_in_mid_write == 5 {
                break;
            }
        }
        assert_eq!(kills_in_mid_write, 5, "{writer} was too seldom killed between its history and its manifest");
    }
}

/// A limit on file size makes writes fail part of the way through, as a full disk does.
#[test]
fn a_write_that_runs_out_of_room_loses_nothing() {
    let project = prepared();
    for writer in WRITERS {
        fresh_copy(&project, "whole");
        project.ok(&format!("{writer} --site whole"));
        let mut failures = 0;
        for blocks in 0..6 {
            fresh_copy(&project, "hurt");
            let line = format!(
                "trap '' XFSZ; ulimit -f {blocks}; exec '{}' {writer} --site hurt",
                env!("CARGO_BIN_EXE_benchgrid")
            );
            let output = project.program("sh").args(["-c", &line]).output().unwrap();
            failures += usize::from(
                output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains("cannot write"),
            );
            check_recovery(&project, writer);
        }
        assert!(failures >= 3, "{writer}");
    }
}

#[test]
fn several_local_writers_lose_nothing() {
    let project = Project::new();
    reports(&project, 12);
    publish_together(&project, 12, "--site site");
    let site = project.tree("site");
    project.ok("history rebuild --site site");
    assert_eq!(project.tree("site"), site);
}

#[test]
fn damaged_derived_files_are_rebuilt() {
    let project = prepared();
    fresh_copy(&project, "whole");
    project.ok("publish out --site whole");
    for (name, content) in project.tree("site").iter().filter(|(name, _)| !name.starts_with("history")) {
        let is_checked_by_size = name.contains("/pages/");
        for damaged in [
            Some("garbage".to_string()),
            Some(String::new()),
            (!is_checked_by_size && name.starts_with("view")).then(|| content.replace('8', "9")),
        ]
        .into_iter()
        .flatten()
        {
            fresh_copy(&project, "hurt");
            project.write(&format!("hurt/{name}"), damaged);
            project.ok("publish out --site hurt");
            assert!(project.tree("hurt") == project.tree("whole"), "{name}");
        }
    }
}

#[test]
fn a_damaged_run_file_is_named_and_left_alone() {
    let project = prepared();
    project.ok("publish out --site site");
    let name = format!("site/history/{}", project.tree("site/history").pop_last().unwrap().0);
    project.write(&name, "{\"version\":1,\"suite\":");
    has(project.ok("publish out --site site").err, &["damaged", &name[5..], "added run 34"]);
    has(&project.night(35, &[(A, result(80.0))])["warnings"], &[&name[5..]]);
    assert_eq!(project.read(&name), "{\"version\":1,\"suite\":");
    assert_eq!(project.ok("history export --site site").out.lines().count(), 8);
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let project = prepared();
    let run_file = format!("history/{}", project.tree("site/history").pop_first().unwrap().0);
    for name in ["benchgrid.json", &run_file] {
        fresh_copy(&project, "newer");
        project.write(&format!("newer/{name}"), r#"{"version": 9, "other": []}"#);
        let before = project.tree("newer");
        for command in WRITERS.into_iter().chain(["report results --plan plan.json --out x", "history rebuild"]) {
            let adopt = if command.starts_with("report") { "" } else { "--adopt" };
            has(project.refuses(&format!("{command} --site newer {adopt}")), &["version 9 is newer", "upgrade"]);
        }
        assert_eq!(project.tree("newer"), before);
    }
    project.write("plan.json", project.read("plan.json").replacen("\"version\": 2", "\"version\": 3", 1));
    has(project.refuses("run --plan plan.json"), &["version 3 is newer"]);
}

#[test]
fn a_changed_digit_is_damage_and_a_changed_line_end_is_not() {
    let project = Project::new();
    project.night(1, &[(A, result(996.0))]);
    let (name, record) = project.tree("site/history").pop_first().unwrap();
    project.write(&format!("site/history/{name}"), record.replace('\n', "\r\n"));
    lacks(project.ok("history rebuild --site site").err, &["damaged"]);
    project.write(&format!("site/history/{name}"), record.replace("996.0", "196.0"));
    has(project.ok("history rebuild --site site").err, &[&name, "does not match the fingerprint"]);
}
