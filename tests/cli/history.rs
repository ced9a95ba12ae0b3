use crate::support::*;
use serde_json::{Value, json};

/// A run's id, and its points.
type Entry<'a> = (u32, Vec<(&'a str, f64)>);

pub fn data_js(entries: &[Entry]) -> String {
    let entry = |(index, (run, points)): (usize, &Entry)| {
        let point = |(name, value): &(&str, f64)| {
            let unit = name.rsplit_once('(').map_or("ns/iter", |(_, unit)| unit.trim_end_matches(')'));
            json!({
                "name": name, "unit": unit, "value": value,
                "extra": format!("Run: https://example.com/o/r/actions/runs/{run} | GPU: X"),
            })
        };
        let commit = json!({
            "id": format!("c{run}"), "author": {"name": "Some Person", "email": "person@example.com"},
            "message": "by Some Person",
        });
        json!({
            "commit": commit, "date": 1_760_000_000_000u64 + u64::from(*run) * 86_400_000 + index as u64,
            "tool": "customBiggerIsBetter", "benches": points.iter().map(point).collect::<Value>(),
        })
    };
    format!(
        "window.BENCHMARK_DATA = {:#}",
        json!({
            "repoUrl": "https://example.com/o/r",
            "entries": {"Benchmark": entries.iter().enumerate().map(entry).collect::<Value>()},
        })
    )
}

const SPEED: &str = "B::Old Name 128/16 c=4 throughput (tok/s)";
const WAIT: &str = "B::Old Name 128/16 c=4 TTFT (ms)";

#[test]
fn an_import_accounts_for_every_point_and_comes_back_out() {
    let project = Project::new();
    let entries = [
        (501, vec![(SPEED, 100.0), (WAIT, 0.0)]),
        (501, vec![(SPEED, 100.0), ("fib", 7.0)]),
        (502, vec![(SPEED, 90.0), (SPEED, 91.0), (WAIT, 5.0)]),
    ];
    project.write("data.js", data_js(&entries).replace("17600", "17200"));
    has(
        project.ok("history import data.js --site site").err,
        &["kept 5 of 7 points, in 2 runs", "1 were a zero", "1 repeated a point"],
    );
    let site = project.tree("site");
    site.values().for_each(|content| lacks(content, &["Some Person", "person@"]));
    project.write("data.js", utf16(&(project.read("data.js") + ";\n")));
    project.ok("history import data.js --site site");
    assert_eq!(project.tree("site"), site);

    let exported = project.ok("history export --site site --format data-js").out;
    let exported: Value = serde_json::from_str(exported.strip_prefix("window.BENCHMARK_DATA = ").unwrap()).unwrap();
    let points = exported["entries"]["Benchmark"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|entry| entry["benches"].as_array().unwrap());
    let points: std::collections::BTreeSet<_> =
        points.map(|point| format!("{}={}", point["name"].as_str().unwrap(), point["value"])).collect();
    assert_eq!(
        points,
        [
            format!("{SPEED}=100.0"),
            format!("{SPEED}=90.0"),
            format!("{SPEED}=91.0"),
            format!("{WAIT}=5.0"),
            "fib=7.0".into()
        ]
        .into()
    );
}

#[test]
fn imported_series_are_judged_in_their_true_direction_and_continue_into_a_suite() {
    let project = Project::with_suite(&SUITE.replace("id: a,", "id: a, formerly: old-name,"));
    let entries: Vec<_> = (51..=58)
        .map(|run| {
            (
                run,
                vec![
                    (SPEED, 100.0),
                    ("fib", if run > 56 { 20.0 } else { 10.0 }),
                    ("Other::b 128/16 c=4 throughput (tok/s)", 5.0),
                ],
            )
        })
        .collect();
    project.write("data.js", data_js(&entries));
    project.ok("history import data.js --site site");
    has(project.ok("backtest --site site --flagged").out, &["imported,58,,,,regressed,true,fib"]);
    let report = project.night(1, &[(A, result(80.0)), (B, result(80.0))]);
    assert_eq!(column(&report["cells"], "verdict")[..2], ["suspect", "new"]);
    assert_eq!(cell(&report, A)["baseline"]["results"], 8);
    lacks(project.read("site/view/data/imported/summary.js"), &["Old Name"]);
    has(project.ok("history export --site site --format data-js").out, &[SPEED, "B::a 128/16 c=4 throughput (tok/s)"]);
}

#[test]
fn a_file_that_does_not_parse_leaves_the_site_untouched() {
    let project = Project::new();
    project.night(1, &[(A, result(9.0))]);
    let site = project.tree("site");
    let whole = data_js(&[(1, vec![(SPEED, 1.0)])]);
    for (content, complaint) in [
        ("", "empty"),
        (&whole[..whole.len() - 9], "cut off"),
        ("window.BENCHMARK_DATA = {\n \"lastUpdate\": Date.now(), \"entries\": {}};", "line 2: found `Date.now`"),
        ("<html>404</html>", "found no header"),
    ] {
        project.write("data.js", content);
        has(project.refuses("history import data.js --site site"), &["data.js", complaint]);
        project.refuses("history import data.js --site fresh");
    }
    assert!(project.tree("site") == site && !project.path("fresh").exists());
}

const CSV: &str = "\
suite,run,date,commit,backend,model,gpus,isl,osl,concurrency,output_throughput,total_throughput,mean_ttft_ms,mean_tpot_ms
s,23092471281,2026-03-04T22:33:00Z,abc,B,m,8,1024,1024,4,1234.5,2469,68.125,10.63
s,23092471282,2026-03-14T22:33:00Z,abd,B,m,,1024,1024,4,1200,2400.25,70,
";

#[test]
fn a_csv_saved_by_a_spreadsheet_gives_the_same_history() {
    let project = Project::new();
    let import = |content: &[u8]| {
        project.remove("site");
        project.write("h.csv", content);
        project.ok("history import h.csv --site site");
        project.ok("history export --site site").out
    };
    let clean = import(CSV.as_bytes());
    has(&clean, &["s,23092471281,2026-03-04T22:33:00Z,abc,B,m,8,1024,1024,4,1234.5,2469,68.125,10.63,"]);
    let german = CSV
        .replace(',', ";")
        .replace('.', ",")
        .replace("1234,5", "1.234,5")
        .replace("23092471281", "23.092.471.281,0")
        .replace("2026-03-04T22:33:00Z", "04.03.2026 22:33");
    let titled = format!(
        "sep=;\nNightly results;;\n\n{};;;\n",
        german.replacen("suite;run", "Suite; RUN", 1).replace("\ns;", "\n;;\ns;")
    );
    let american = CSV
        .replace("23092471281", "\"23,092,471,281\"")
        .replace("2469", "\"2,469\"")
        .replace("2026-03-04T22:33:00Z", "3/4/2026 10:33 PM")
        .replace("2026-03-14T22:33:00Z", "3/14/2026 22:33");
    for variant in [utf16(&CSV.replace(',', "\t")), titled.into(), american.into(), clean.clone().into()] {
        assert_eq!(import(&variant), clean);
    }
}

#[test]
fn an_ambiguous_csv_is_refused_with_the_cause() {
    let project = Project::new();
    let header = CSV.lines().next().unwrap();
    for (row, complaint) in [
        ("s,1,03/04/2026,c,B,m,8,1,1,4,1,2,3,4", "line 2: date `03/04/2026` is ambiguous"),
        ("s,1,2026-03-04,c,B,m,8,1,1,4,\"1,234\",2,3,4", "output_throughput `1,234` is ambiguous"),
        ("s,2.30925E+10,2026-03-04,c,B,m,8,1,1,4,1,2,3,4", "rounded by a spreadsheet"),
        ("s,1,2026-03-04,c,B,m,8,1,1,4,1,5,2,3,4", "has 15 fields; expected 14"),
        ("s,1,2026-03-04,c,B,m,8,1,1,4,fast,2,3,4", "`fast` is not a number"),
    ] {
        project.write("h.csv", format!("{header}\n{row}\n"));
        has(project.refuses("backtest h.csv"), &["h.csv", complaint]);
    }
}

#[test]
fn the_suites_of_one_file_stay_apart_under_a_given_name() {
    let project = Project::new();
    project.write("h.csv", CSV.replace("\ns,23092471282", "\nt,23092471281"));
    project.ok("history import h.csv --suite x --site site");
    has(project.ok("history export --site site").out, &["\nx-s,23092471281,", "\nx-t,23092471281,"]);
}

#[test]
fn a_name_whose_only_value_is_zero_is_dropped_and_counted() {
    let project = Project::new();
    let entries = [(1, vec![("idle (point)", 0.0), ("hits (%)", 45.0)]), (2, vec![("hits (%)", 0.0)])];
    project.write("data.js", data_js(&entries));
    has(project.ok("history import data.js --site site").err, &["kept 2 of 3 points", "1 were 0 under a name"]);
    lacks(project.ok("history export --site site --all-cells").out, &["idle"]);
}

#[test]
fn a_point_that_is_dropped_is_counted_once() {
    let project = Project::new();
    let points = vec![("kept", 5.0), ("zero", 0.0), ("zero", 0.0)];
    let mut text = data_js(&[(1, points)]);
    let last_unit = text.rfind("ns/iter").unwrap();
    text.replace_range(last_unit..last_unit + "ns/iter".len(), "errors");
    project.write("data.js", text);
    has(project.ok("history import data.js --site site").err, &["kept 1 of 3 points"]);
}
