use crate::formats::zip_of;
use crate::support::*;

/// Runs with 1 GiB of address space, and returns the messages.
#[track_caller]
fn capped(project: &Project, status: i32, line: &str) -> String {
    let cap = if cfg!(target_os = "linux") { "ulimit -v 1048576;" } else { "" };
    let output = project
        .program("sh")
        .args(["-c", &format!("{cap} exec '{}' {line}", env!("CARGO_BIN_EXE_benchgrid"))])
        .output()
        .unwrap();
    let messages = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(status), "{line}: {messages}");
    messages
}

#[test]
fn suites_past_the_limits_are_refused() {
    let aliases: String =
        (1..12).map(|level| format!("l{level}: &l{level} [{}]\n", format!("*l{},", level - 1).repeat(10))).collect();
    let sweep = format!("{:?}", (1..=20_000).collect::<Vec<_>>());
    let long_args = format!("args: {}\n", "x".repeat(100_000));
    for (suite, complaint) in [
        (format!("l0: &l0 x\n{aliases}"), "aliases expanded"),
        (format!("a: {}{}", "[".repeat(100), "]".repeat(100)), "nested deeper than the limit of 64"),
        (format!("{SUITE}#{}", "x".repeat(5 << 20)), "limit of 4 MiB"),
        (SUITE.replace("concurrency: 4", &format!("concurrency: {sweep}")), "limit of 50000 cells"),
        (SUITE.replace("concurrency: 4", &format!("concurrency: {sweep}, rate: {sweep}")), "limit of 50000 cells"),
        (SUITE.replace("concurrency: 4", &format!("concurrency: {sweep}")) + &long_args, "MiB of settings"),
    ] {
        has(capped(&Project::with_suite(&suite), 2, "matrix s.yaml --input models=all --shard"), &[complaint]);
    }
    let project = Project::with_suite(&format!("{SUITE}include: loop.yaml"));
    project.write("loop.yaml", "version: 1\ninclude: loop.yaml");
    capped(&project, 0, "check s.yaml");
}

#[test]
fn results_past_the_limits_fail_their_cell_and_nothing_else() {
    let project = Project::new();
    project.plan_day(1, "");
    project.write(&format!("results/{A}.json"), "[".repeat(100_000));
    project.write(&format!("results/{B}.json"), format!("[{}0]", "0,".repeat(2_000_000)));
    std::fs::File::create(project.path(&format!("results/{C}.json"))).unwrap().set_len(4 << 30).unwrap();
    has(
        capped(&project, 0, "report results --plan plan.json --out out"),
        &["nested deeper", "limit of 96 MiB", "limit of 512 MiB"],
    );
    has(capped(&project, 2, &format!("history import results/{C}.json --site site")), &["limit of 512 MiB"]);
}

#[test]
fn a_zip_cannot_write_outside_or_expand_without_bound() {
    let mut project = Project::new();
    project.plan_day(1, "");
    project.write("tmp/keep", "");
    project.set("TMPDIR", project.path("tmp").display());
    let content = result(9.0).to_string();
    let absolute = project.path("escaped").display().to_string();
    project.write(
        "results/slip.zip",
        zip_of(&[("../../../escaped", b"x"), (&absolute, b"x"), (&format!("{A}.json"), content.as_bytes())]),
    );
    let declaring = |size: u32| {
        let mut zip = zip_of(&[("a.json", &[b' '; 9000]), ("b.json", &[b' '; 9000])]);
        let headers: Vec<usize> =
            zip.windows(4).enumerate().filter(|(_, bytes)| *bytes == b"PK\x01\x02").map(|(at, _)| at).collect();
        headers.into_iter().for_each(|at| zip[at + 24..at + 28].copy_from_slice(&size.to_le_bytes()));
        zip
    };
    project.write("results/bomb.zip", declaring(0xF000_0000));
    project.write("results/liar.zip", declaring(10));
    project.write("results/nest.zip", zip_of(&[("1.zip", &zip_of(&[("2.zip", &zip_of(&[]))]))]));
    let messages = capped(&project, 0, "report results --plan plan.json --out out");
    has(
        messages,
        &[
            "its path leaves the zip",
            "bomb.zip: unpacked, the zips would pass the limit",
            "liar.zip/a.json",
            "nested deeper",
            "1 of 3 cells passed",
        ],
    );
    assert!(!project.path("escaped").exists() && project.tree("tmp").len() == 1);
}

#[test]
fn a_symlink_loop_does_not_hang_or_count_twice() {
    let project = Project::new();
    project.results("results/deep", &[("x", result(9.0))]);
    std::os::unix::fs::symlink("..", project.path("results/deep/up")).unwrap();
    std::os::unix::fs::symlink("deep", project.path("results/same")).unwrap();
    assert_eq!(column(&project.report("results")["cells"], "status"), ["passed"]);
}

#[test]
fn no_id_leads_outside_its_folder() {
    let project = Project::new();
    project.plan_day(1, "");
    project.write("plan.json", project.read("plan.json").replace(A, "../escaped"));
    has(project.refuses("run --plan plan.json --out deep/o"), &["`../escaped`"]);
    project.results(
        "results",
        &[("x", with(result(9.0), serde_json::json!({"benchmark_model_name": "../../../escaped"})))],
    );
    project.report("results --suite ../../escaped --run-id ../../../../escaped");
    project.ok("publish out --site a/b/c/d/site");
    assert!(project.tree("a").keys().all(|name| name.starts_with("b/c/d/site/")) && !project.path("escaped").exists());
}

#[test]
fn too_many_series_are_refused_and_a_repeated_name_costs_no_more_than_its_values() {
    let project = Project::new();
    let points = |names: Vec<String>| {
        names
            .iter()
            .map(|name| format!(r#"{{"name": "{name}", "unit": "ms", "value": 1}}"#))
            .collect::<Vec<_>>()
            .join(",")
    };
    let history = |points: &str| {
        format!(r#"window.BENCHMARK_DATA = {{"entries": {{"B": [{{"date": 1767225600000, "benches": [{points}]}}]}}}}"#)
    };
    let many = points((0..50_001).map(|number| format!("t{number}")).collect());
    project.write("data.js", history(&many));
    has(capped(&project, 2, "history import data.js --site site"), &["data.js", "limit of 50000"]);
    project.write("list.json", format!("[{many}]"));
    has(capped(&project, 0, "report list.json --out out"), &["limit of 50000"]);

    let repeats: String =
        (1..=100).map(|value| format!(r#"{{"name": "again", "unit": "ms", "value": {value}}},"#)).collect();
    project.write("data.js", history(&(repeats + &points((0..3000).map(|number| format!("t{number}")).collect()))));
    capped(&project, 0, "history import data.js --site site");
}

#[test]
fn jobs_times_a_large_environment_are_refused() {
    let env: String = (0..4000).map(|number| format!("  V{number}: x\n")).collect();
    let jobs =
        |count| (0..count).map(|number| format!("  - {{ id: j{number}, commands: [make] }}\n")).collect::<String>();
    for (suite, complaint) in [
        (format!("version: 1\nenv:\n{env}jobs:\n{}", jobs(4000)), "MiB of settings"),
        (format!("version: 1\njobs:\n{}", jobs(5001)), "limit of 5000"),
    ] {
        has(capped(&Project::with_suite(&suite), 2, "check s.yaml"), &[complaint]);
    }
}
