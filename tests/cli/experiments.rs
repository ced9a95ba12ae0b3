//! `compare`, `bisect`, paired reruns and profiles.

use crate::stand_ins::*;
use crate::support::*;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

const CELL: &str = "m-8-8-1-0.8";

/// Its client notes its turn in `turns`, and reports what the shell expression `speed` gives, with a little noise.
fn measuring(speed: &str, settings: &str) -> Project {
    let mut project = Project::new();
    let client = project.path("client");
    project.write(
        "s.yaml",
        format!("version: 1\nworkloads: [{{ isl: 8, osl: 8, concurrency: 1 }}]\nmodels: [{{ id: m, path: org/m }}]\nclient: {{ command: [{client:?}, '{{result_file}}'] }}\n{settings}"),
    );
    project.set("TURNS", project.path("turns").display());
    project.script(
        "client",
        &format!(
            r#"set -e; echo "$ARM" >> "$TURNS"; turn=$(wc -l < "$TURNS"); speed=$(({speed} + turn * 7 % 5))
echo '{{"num_prompts": 10, "completed": 10, "duration": 1, "output_throughput": '$speed'}}' > "$1""#
        ),
    );
    project
}

fn compared(project: &Project) -> Value {
    project.json("o/comparison.json")["cells"][0].take()
}

const COMPARE: &str = "compare s.yaml --input models=all --base env.ARM=0 --head env.ARM=1 --out o";

#[test]
fn arms_take_turns_until_the_change_is_known_whatever_the_drift() {
    let project = measuring("1000 - 100 * ARM - 4 * turn", "");
    let told = project.exits(1, &format!("{COMPARE} --fail-on regressed")).out;
    has(told.lines().last().unwrap(), &["head is 10% slower (", "3 pairs)"]);
    assert_eq!(lines(&project, "turns").concat(), "011001");
    insta::assert_snapshot!("comparison", project.read("o/summary.md"));
    let change = &compared(&project)["changes"]["output_throughput"];
    assert!(change["low"].as_f64() < Some(-0.1) && change["high"].as_f64() > Some(-0.1), "{change}");
}

#[test]
fn equal_arms_are_told_and_no_change_is_claimed() {
    let project = measuring("1000", "");
    has(project.ok(&COMPARE.replace("ARM=1", "ARM=0")).err, &["the two arms are equal"]);
    assert_eq!(compared(&project)["verdict"], "ok");
}

#[test]
fn an_undecided_cell_says_how_many_more_pairs_it_needs() {
    let project = measuring("1000 + 40 * ARM + 30 * (turn * turn % 7)", "");
    has(project.ok(&format!("{COMPARE} --max-pairs 4")).out, &["undecided (", "more would decide"]);
    assert!(compared(&project)["more_pairs"].as_u64() > Some(0));
}

#[test]
fn mistakes_cost_no_sample() {
    let project = measuring("1000", "image: { latest: org/i }");
    project.git("init --quiet");
    for (line, message) in [
        ("compare s.yaml --input models=all", "both arms are the suite as it is"),
        ("compare s.yaml --input models=all --head imgae=x", "unknown key `imgae`"),
        ("compare s.yaml --input models=all --head commit=nope", "`nope` is no commit"),
        ("compare s.yaml --head env.A=1", "no cell is selected"),
        ("compare s.yaml --input models=all --head image=b --no-container", "an image changes nothing"),
        ("bisect s.yaml --cell m-8 --images a,b", "`m-8` matches no"),
        ("bisect s.yaml --cell m --images a,a", "has a twice"),
    ] {
        has(project.refuses(&format!("{line} --out o")), &[message]);
    }
    has(project.ok("bisect s.yaml --cell m --images a,b,c --out o --dry-run").out, &["3 candidates", "--entrypoint"]);
    assert!(!project.path("turns").exists() && !project.path("o").exists());
}

#[test]
fn cells_share_each_start_and_a_failed_arm_ends_only_its_own() {
    let project = project("server: { shared: true }");
    project.exits(
        1,
        "compare s.yaml --input models=all --head env.STAND_IN_THROUGHPUT=120 env.STAND_IN_FAILS_AT=3 --out o",
    );
    let cells = project.json("o/comparison.json")["cells"].take();
    assert_eq!(
        (column(&cells, "verdict"), starts(&project)),
        (["improved", "improved", "null"].map(String::from).into(), 7)
    );
    has(&cells[2]["reason"], &["head failed"]);
    assert!(!is_anything_left(&project));
}

#[test]
fn an_interrupted_comparison_keeps_its_samples_and_goes_on() {
    let project = measuring("1000 + 100 * ARM + $([ $turn != 4 ] || sleep 60; echo 0)", "");
    let mut job = start(&project, COMPARE, "log");
    wait_until(|| lines(&project, "turns").len() == 4);
    kill_process(Pid::from_child(&job), Signal::INT).unwrap();
    assert_eq!((job.wait().unwrap().code(), &compared(&project)["pairs"]), (Some(1), &json!(1)));
    project.ok(&format!("{COMPARE} --resume"));
    assert_eq!(
        (&compared(&project)["verdict"], lines(&project, "turns").concat().as_str()),
        (&json!("improved"), "0110001")
    );
}

/// Thirty commits after the first. Each has its `speed`, and `broken` has none.
fn repository(project: &Project, first_slow: usize, broken: usize) -> Vec<String> {
    project.git("init --quiet --initial-branch main");
    let commit = |number: usize| {
        project.write(
            "speed",
            if number == broken {
                "("
            } else if number < first_slow {
                "1000"
            } else {
                "900"
            },
        );
        project.git("add speed");
        project.git(&format!("commit --quiet --allow-empty --message 'Change {number}'"));
        project.git("rev-parse HEAD").trim().to_string()
    };
    (0..=30).map(commit).collect()
}

#[test]
fn bisect_finds_the_commit_past_one_that_does_not_build_and_one_wrong_sample() {
    // The ninth sample is slow, whatever it is of.
    let project = measuring("$(cat speed) - (turn == 9) * 100", "");
    let commits = repository(&project, 22, 15);
    project.write("speed", "uncommitted");
    let git_folder = project.tree(".git");
    has(
        project.ok(&format!("bisect s.yaml --cell {CELL} --good main~30 --bad main --out o")).out,
        &["(Change 22); it is", "Skipped"],
    );
    let commit = regex::Regex::new("[0-9a-f]{9,40}").unwrap();
    insta::assert_snapshot!("bisection", commit.replace_all(&project.read("o/summary.md"), "COMMIT"));
    let found = project.json("o/bisect.json");
    assert_eq!([&found["last_good"], &found["first_bad"]], [&commits[21], &commits[22]]);
    assert_eq!((project.read("speed").as_str(), project.tree(".git")), ("uncommitted", git_folder));

    project.exits(1, "bisect s.yaml --cell m --good main~30 --bad main~20 --out same");
    assert_eq!(project.json("same/bisect.json")["first_bad"], Value::Null);
    has(project.refuses("bisect s.yaml --cell m --good main --bad main~3 --out o"), &["not an ancestor"]);
}

#[test]
fn bisect_builds_each_commit_once_and_names_a_skipped_neighbour() {
    let project =
        measuring("$(cat \"built/$(echo $IMAGE | tr / _)\")", "image: { latest: org/i }\nenv: { IMAGE: '{image}' }");
    let commits = repository(&project, 16, 15);
    let build = format!(
        r#"if [ $1 = build ]; then grep -q 0 speed && cp speed "{}/$(echo $4 | tr / _)"; exit; fi"#,
        project.path("built").display()
    );
    project.script("bin/docker", &format!("{build}\n{DOCKER}"));
    project.write("built/none", "");
    let told = project.ok("bisect s.yaml --cell m --good main~30 --bad main --out o");
    let found = project.json("o/bisect.json");
    assert_eq!((&found["first_bad"], &found["untested"]), (&json!(commits[16]), &json!([commits[15]])));
    has(told.out, &["or else one that was skipped", "does not build"]);
    let builds = project.tree("built").len() - 1;
    assert_eq!(told.err.matches("building the image").count(), builds + 1);
    lacks(project.read("docker.log"), &["pull ", "push "]);
}

#[test]
fn bisect_finds_the_first_image_that_fails() {
    let project = measuring("1000 / (${IMAGE#i} < 6)", "env: { IMAGE: '{image}' }");
    project.ok("bisect s.yaml --cell m --images i1,i2,i3,i4,i5,i6,i7,i8,i9 --no-container --out o");
    assert_eq!(project.json("o/bisect.json")["first_bad"], "i6");
}

/// Eight good nights, a slow ninth, and its rerun at the speed that `rerun` gives for the image number `n`.
fn confirmed(rerun: &str, change: &str) -> (Project, String) {
    let project = measuring(
        "$(n=${IMAGE#i}; echo $(($(cat speed))))",
        "confirm: paired\nenv: { IMAGE: '{image}' }\nimage: { latest: i1 }",
    );
    for day in 1..=9 {
        let more = if day == 9 { change } else { "" };
        project.write(
            "s.yaml",
            project.read("s.yaml").replace(&format!("latest: i{}", day - 1), &format!("latest: i{day}")) + more,
        );
        project.plan_day(day, "");
        project.results("results", &[(CELL, json!({"num_prompts": 10, "completed": 10, "duration": 1, "output_throughput": if day == 9 { 880 } else { 1000 + day % 3 }}))]);
        project.report("results --plan plan.json --site site");
        project.ok("publish out --site site");
    }
    project.write("speed", rerun);
    let notices = project.ok("matrix --rerun out/report.json --plan rerun.json").err;
    project.ok("run --plan rerun.json --no-container --out results/again");
    project.report("results --plan plan.json --site site");
    project.ok("publish out --site site");
    (project, notices)
}

fn verdict_and_cause(project: &Project) -> String {
    let cell = project.json("out/report.json")["cells"][0].take();
    format!("{} {}", cell["verdict"].as_str().unwrap(), cell["cause"].as_str().unwrap_or("-"))
}

#[test]
fn a_paired_rerun_blames_the_image_the_machine_or_nothing() {
    for (rerun, expected, told) in [
        ("n == 9 ? 880 : 1000", "regressed image", "the cause is the image"),
        (
            "n == 9 ? 1000 : 1130",
            "regressed image",
            "benchgrid bisect s.yaml --cell m-8-8-1-0.8 --good c008 --bad c009",
        ),
        ("880", "suspect machine", "the cause is the machine"),
        ("1000", "ok -", ""),
        ("880 / (n == 9)", "regressed -", "the last good image could not be run"),
    ] {
        let (project, _) = confirmed(rerun, "");
        assert_eq!(verdict_and_cause(&project), expected, "{rerun}");
        has(project.read("out/summary.md"), &[told]);
        has(format!("{:?}", project.tree("site/view")), &[if told.starts_with("the cause") { told } else { "" }]);
    }
    let (project, notices) = confirmed("880", "\nclient_args: --slow");
    has(notices, &["a plain rerun, since the suite has changed too"]);
    assert_eq!(verdict_and_cause(&project), "regressed -");
}

#[test]
fn a_machine_that_stays_slow_is_a_finding_that_can_be_accepted() {
    let (project, _) = confirmed("880", "");
    let night = |day: u32, speed: &str| {
        project.plan_day(day, "");
        project.write("speed", speed);
        project.remove("results");
        project.ok("run --plan plan.json --no-container --out results");
        project.report("results --plan plan.json --site site");
        project.ok("publish out --site site");
        verdict_and_cause(&project)
    };
    assert_eq!(night(10, "880"), "regressed machine");
    has(project.read("out/summary.md"), &["throughput -12", "since 9 Jan", "no commit is blamed"]);
    lacks(project.read("out/summary.md"), &["bisect"]);
    project.ok("accept m --suite s --reason 'A new driver' --site site");
    assert_eq!([night(11, "880"), night(12, "790")], ["ok -", "suspect -"]);
}

#[test]
fn a_profile_is_one_more_sample_that_is_never_measured() {
    let project = project("");
    project.ok("run s.yaml --filter c=3 --profile --out o");
    let asked: Vec<_> = lines(&project, "requests").into_iter().filter(|line| !line.contains("health")).collect();
    assert_eq!(asked, ["GET /v1/completions", "POST /start_profile", "GET /v1/completions", "POST /stop_profile"]);
    assert!(project.path("o/benchgrid-profiles/m-8-8-3-0.8/traces/trace.json").exists());
    has(project.read("o/benchgrid-profiles/m-8-8-3-0.8/client.log"), &["sent 6 prompts"]);
    assert_eq!((&cells_with_nothing_left(&project)[0]["samples"], starts(&project)), (&json!(1), 2));

    project.ok("compare s.yaml --filter c=1 --head env.A=1 --profile --out c");
    assert_eq!(project.tree("c/benchgrid-profiles").keys().filter(|name| name.ends_with("trace.json")).count(), 2);
    let vllm = Project::with_suite(&format!("{SUITE}server: vllm\nclient: vllm"));
    has(vllm.ok("run s.yaml --filter a-128 --profile --dry-run").out, &["--profiler-config", "/traces\"}"]);
    has(measuring("1", "").refuses("run s.yaml --filter m --profile"), &["nothing to profile"]);
}

#[test]
fn each_arm_runs_the_suite_of_its_own_commit() {
    let project = measuring("$SPEED", "env: { SPEED: 1000 }");
    project.git("init --quiet --initial-branch main");
    project.git("commit --quiet --allow-empty --message 'No suite yet'");
    for speed in ["1000", "800"] {
        project.write("s.yaml", project.read("s.yaml").replace("SPEED: 1000", &format!("SPEED: {speed}")));
        project.git("add s.yaml");
        project.git("commit --quiet --message change");
    }
    let compare = "compare s.yaml --input models=all --head commit=main --out o";
    project.ok(&format!("{compare} --base commit=main~1"));
    let change = compared(&project)["changes"]["output_throughput"]["change"].as_f64().unwrap();
    assert!((change + 0.2).abs() < 0.01, "{change}");
    has(
        project.ok(&format!("{compare} --base commit=main~2 --dry-run")).out,
        &["so the checkout's is used", "SPEED=800"],
    );
}

#[test]
fn a_resumed_comparison_says_why_it_measures_again() {
    let project = measuring("$(cat speed)", "");
    repository(&project, 99, 99);
    let resume = format!("{COMPARE} --resume");
    project.ok(COMPARE);
    lacks(project.ok(&resume).err, &["measured again"]);
    project.write("speed", "900");
    has(project.ok(&resume).err, &["is measured again, since the checkout has been edited"]);
    project.git("commit --quiet --all --message edit");
    has(project.ok(&resume).err, &["is measured again, since the checkout is on another commit"]);
}

#[test]
fn an_arm_is_labelled_with_what_was_typed_less_its_secrets() {
    let project = measuring("1000", "");
    let arms = "--base 'args=-t 2' env.OWN=/a --head 'args=-t 4 --api-key hunter2-key' env.OWN=/b";
    let commands = project.ok(&format!("compare s.yaml --input models=all {arms} --out o --dry-run")).out;
    has(&commands, &["# base: -t 2, OWN=/a", "# head: -t 4 --api-key "]);
    lacks(commands, &["hunter2"]);
}

#[test]
fn a_sample_that_fails_by_chance_is_taken_again_and_named() {
    let project = measuring("(1000 - 100 * ARM) / (turn != 1) / (turn != 5)", "");
    has(project.ok(COMPARE).out, &["slower (", "failed and were taken again"]);
    assert_eq!(compared(&project)["retried"].as_array().unwrap().len(), 2);
}

#[test]
fn a_bisection_tells_equal_ends_from_noisy_ones() {
    let bisect = "bisect s.yaml --cell m --images i1,i2,i3 --no-container --out o";
    for (speed, told) in
        [("1000", "the two ends do not differ (throughput"), ("1000 + 90 * (turn * turn % 7)", "undecided whether")]
    {
        has(measuring(speed, "env: { IMAGE: '{image}' }").exits(1, bisect).out, &[told, "% to "]);
    }
}

#[test]
fn one_more_right_answer_in_twenty_is_no_gain() {
    let project = Project::with_suite(
        "version: 1\nworkloads: [{ task: gsm8k }]\nmodels: [{ id: m, path: x }]\nclient: { command: [score, '{result_file}'] }",
    );
    project.script("bin/score", "cp $ARM.json $1");
    for (arm, score) in [0.65, 0.7].into_iter().enumerate() {
        project.write(&format!("{arm}.json"), evaluation(json!(score), 5, 20).to_string());
    }
    has(project.ok(COMPARE).out, &["undecided", "3 pairs", "needs more questions"]);
}

#[test]
fn a_second_experiment_is_kept_out_of_a_folder_and_a_killed_one_leaves_no_copies() {
    let mut project = measuring("1000 + $(sleep 60; echo 0)", "");
    repository(&project, 99, 99);
    project.write("scratch/keep", "");
    project.set("TMPDIR", project.path("scratch").display());
    let line = "compare s.yaml --input models=all --base commit=main~1 --head commit=main --out o";
    let mut job = start(&project, line, "log");
    wait_until(|| lines(&project, "turns").len() == 1);
    has(project.refuses(line), &["another benchgrid is writing to", "/o; wait"]);
    let folders = || std::fs::read_dir(project.path("scratch")).unwrap().count();
    assert!(folders() > 1);
    job.kill().unwrap();
    job.wait().unwrap();
    wait_until(|| folders() == 1);
}

#[test]
fn a_submodules_commit_that_only_the_checkout_has_is_run() {
    let project = measuring("$(cat lib/speed)", "");
    project.git("init --quiet --initial-branch main");
    project.git("init --quiet lib");
    project.write(".gitmodules", "[submodule \"lib\"]\npath = lib\nurl = ./nowhere\n");
    for speed in ["1000", "800"] {
        project.write("lib/speed", speed);
        project.git("-C lib add speed");
        project.git("-C lib commit --quiet --message change");
        project.git("add lib .gitmodules");
        project.git("commit --quiet --message change");
    }
    has(
        project.ok("compare s.yaml --input models=all --base commit=main~1 --head commit=main --out o").out,
        &["slower"],
    );
}

#[test]
fn a_cancelled_night_blames_no_commit() {
    let project = measuring("1000 + $([ ! -e hang ] || sleep 60; echo 0)", "");
    let night = |day: u32| {
        project.plan_day(day, "");
        project.remove("results");
        let mut job = start(&project, "run --plan plan.json --out results", "log");
        if day > 1 {
            wait_until(|| lines(&project, "turns").len() == day as usize);
            kill_process(Pid::from_child(&job), Signal::TERM).unwrap();
        }
        job.wait().unwrap();
        project.write("hang", "");
        let findings = project.report("results --plan plan.json --site site")["open_findings"].take();
        project.ok("publish out --site site");
        findings.as_array().unwrap().len()
    };
    assert_eq!([1, 2, 3].map(night), [0, 0, 1]);
    has(project.read("out/summary.md"), &["no commit is blamed"]);
    lacks(project.read("out/summary.md"), &["first bad"]);
}

#[test]
fn a_runners_results_within_some_days_can_be_withdrawn() {
    let mut project = measuring("1000", "");
    for day in 1..=5 {
        project.set("RUNNER_NAME", format!("node{}", day % 2));
        project.plan_day(day, "");
        project.remove("results");
        project.ok("run --plan plan.json --out results");
        project.report("results --plan plan.json --site site");
        project.ok("publish out --site site");
    }
    let exclude = "exclude --suite s --reason 'A failed fan' --site site";
    let runs = || {
        let rows = project.ok("history export --site site").out;
        rows.lines()
            .skip(1)
            .filter(|row| !row.ends_with("fan"))
            .map(|row| row.split(',').nth(1).unwrap().to_string())
            .collect::<String>()
    };
    has(project.ok(&format!("{exclude} --runner node1 --since 2026-01-02")).err, &["withdrew 1 cell in 2 runs"]);
    assert_eq!(runs(), "124");
    project.ok(&format!("{exclude} --until 2026/01/03 --undo"));
    assert_eq!(runs(), "1234");
    has(project.refuses(&format!("{exclude} --runner node7")), &["no result of those runs is from the runner `node7`"]);
    has(project.refuses(&format!("{exclude} --since 03.01.2026")), &["with the year first"]);
}
