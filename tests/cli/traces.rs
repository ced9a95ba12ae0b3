//! `explain`, and the profiles that are explained, on simulated traces.

use crate::stand_ins::*;
use crate::support::*;
use serde_json::{Value, json};
use std::io::Write;

/// A name and microseconds. `idle` is a gap, and a name that starts with `|` runs on a second stream.
type Launch = (&'static str, f64);

const STEP: [Launch; 6] =
    [("embed", 20.0), ("gemm_64", 300.0), ("norm", 180.0), ("gemm_64", 300.0), ("sample", 100.0), ("idle", 100.0)];

/// `step` gives each step's annotation, if it has one, and its launches.
fn trace(steps: usize, step: impl Fn(usize) -> (&'static str, Vec<Launch>)) -> Value {
    let mut random = fastrand::Rng::with_seed(steps as u64);
    let mut events = Vec::new();
    let mut now = 7.5e12;
    for number in 0..steps {
        let (annotation, launches) = step(number);
        let start = now;
        for (name, microseconds) in launches {
            let dur = microseconds * (0.995 + 0.01 * random.f64());
            let cat = if name.starts_with("Memcpy") { "gpu_memcpy" } else { "kernel" };
            let tid = if name.starts_with('|') { 9 } else { 7 };
            if name != "idle" {
                let args = json!({"grid": [1, 1], "note": "} \" ]"});
                let name = name.trim_start_matches('|');
                events.push(
                    json!({"ph": "X", "cat": cat, "name": name, "tid": tid, "ts": now, "dur": dur, "args": args}),
                );
            }
            now += if tid == 7 { dur } else { 0.0 };
        }
        for late in [0.0, 5.0] {
            let dur = now - start - 50.0;
            events.push(
                json!({"ph": "X", "cat": "gpu_user_annotation", "name": annotation, "ts": start + late, "dur": dur}),
            );
        }
    }
    random.shuffle(&mut events);
    json!({"schemaVersion": 1, "traceEvents": events})
}

fn plain(steps: usize, launches: &[Launch]) -> Value {
    trace(steps, |_| ("", launches.to_vec()))
}

fn with_more(launches: &[Launch]) -> Vec<Launch> {
    [&STEP[..2], launches, &STEP[2..]].concat()
}

fn explained(base: &Value, head: &Value) -> (Value, String) {
    let project = Project::new();
    project.write("base.json", base.to_string());
    project.write("head.json", head.to_string());
    let said = project.ok("explain base.json head.json --out o").out;
    (project.json("o/explanation.json"), said)
}

fn assert_near(found: &Value, expected: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() < 0.03, "{found} is not near {expected}");
}

#[test]
fn a_step_is_compared_whatever_the_length_of_the_traces() {
    let (found, said) =
        explained(&plain(20, &STEP), &plain(55, &with_more(&[("Memcpy DtoD (Device -> Device)", 700.0)])));
    assert_near(&found["change"], 0.7);
    assert_eq!(column(&found["causes"], "kind"), ["memory"]);
    assert_near(&found["causes"][0]["share"], 1.0);
    has(said, &["longer", "a new copy on the GPU, Memcpy DtoD."]);

    let (found, said) = explained(&plain(20, &with_more(&[("idle", 250.0)])), &plain(9, &STEP));
    assert_near(&found["change"], -0.2);
    has(said, &["less time", "waiting for the host"]);
}

#[test]
fn nothing_is_claimed_within_the_spread_or_from_one_pause() {
    let uneven = |extra: f64| trace(40, move |step| ("", with_more(&[("idle", extra + 200.0 * (step % 5) as f64)])));
    let paused = trace(30, |step| ("", with_more(&[("idle", if step == 7 { 5e6 } else { 0.0 })])));
    for (base, head) in [(uneven(0.0), uneven(120.0)), (plain(20, &STEP), paused), (plain(20, &STEP), plain(31, &STEP))]
    {
        let (found, said) = explained(&base, &head);
        assert_eq!(found["causes"], json!([]));
        has(said, &["as long as before"]);
    }
}

#[test]
fn a_kernel_in_every_fourth_step_does_not_make_four_steps_into_one() {
    let head = trace(201, |step| ("", if step % 4 == 0 { with_more(&[("compact", 800.0)]) } else { STEP.to_vec() }));
    let (found, _) = explained(&plain(40, &STEP), &head);
    assert_near(&found["change"], 0.2);
    assert_eq!(column(&found["causes"], "name"), ["compact"]);
}

#[test]
fn a_renamed_kernel_is_no_cause_and_a_replaced_one_is_set_beside_the_old() {
    for renamed in ["gemm_128", "Cijk_Alik_Bljk", "product"] {
        let head = [STEP[0], (renamed, 300.0), ("other", 380.0), (renamed, 300.0), STEP[4], STEP[5]];
        // With nothing in their names to go by, neighbours are matched as one.
        let (found, said) = explained(&plain(20, &STEP), &plain(20, &head));
        assert_eq!(column(&found["causes"], "kind"), ["compute"]);
        assert_near(&found["causes"][0]["share"], 1.0);
        has(said, &[if renamed == "product" { "product, in place of gemm_64" } else { "other, in place of norm" }]);
    }
}

#[test]
fn overlapping_streams_count_once() {
    let base = plain(20, &with_more(&[("|ncclDevKernel_AllReduce", 100.0)]));
    let hidden = plain(20, &with_more(&[("|ncclDevKernel_AllReduce", 500.0), ("|prefetch", 400.0), ("new", 100.0)]));
    let (found, _) = explained(&base, &hidden);
    assert_eq!(column(&found["causes"], "name"), ["new"]);
    let exposed = plain(20, &with_more(&[("|ncclDevKernel_AllReduce", 400.0), ("idle", 300.0)]));
    assert_eq!(column(&explained(&base, &exposed).0["causes"], "kind"), ["communication"]);
}

#[test]
fn prefill_and_decode_are_kept_apart() {
    let mixed = |every: usize, prefill: f64| {
        trace(60, move |step| match step % every {
            0 => ("execute_context_1(512)_generation_0(0)", with_more(&[("flash_prefill", prefill)])),
            _ => ("execute_context_0(0)_generation_4(4)", STEP.to_vec()),
        })
    };
    assert_eq!(explained(&mixed(10, 9000.0), &mixed(3, 9000.0)).0["causes"], json!([]));
    let (found, said) = explained(&mixed(10, 9000.0), &mixed(3, 14000.0));
    assert_eq!(column(&found["causes"], "phase"), ["prefill"]);
    has(said, &["A prefill step takes", "a slower kernel, flash_prefill", "A decode step takes as long as before"]);
}

#[test]
fn the_slowest_rank_is_named_with_its_own_cause() {
    let project = Project::new();
    for rank in 0..3 {
        let late = if rank == 1 { [("idle", 400.0), ("rccl", 50.0)] } else { [("idle", 0.0), ("rccl", 450.0)] };
        for (side, more) in [("base", &[("rccl", 50.0)][..]), ("head", &late)] {
            let own = with(plain(20, &with_more(more)), json!({"distributedInfo": {"rank": rank}}));
            project.write(&format!("{side}/worker-{}.pt.trace.json", (rank + 1) % 3), own.to_string());
        }
    }
    project.write("head/front-end.json", r#"{"traceEvents": []}"#);
    has(project.ok("explain base head --out o").out, &["waiting for the host", "Rank 1 is the slowest of 3"]);
}

#[test]
fn a_trace_that_cannot_be_used_is_named() {
    let project = Project::new();
    let whole = plain(20, &STEP).to_string();
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packer.write_all(whole.as_bytes()).unwrap();
    let packed = packer.finish().unwrap();
    project.write("base.json.gz", &packed);
    for (content, message) in [
        (&packed[..packed.len() / 2], "cut off"),
        (&whole.as_bytes()[..whole.len() / 2], "cut off"),
        (br#"{"traceEvents": [{"cat": "cpu_op"}]}"#, "no GPU events"),
        (br#"[{"cat": "kernel", "ts": "soon", "dur": 1}]"#, "line 1: an event has `ts` \"soon\""),
        (plain(1, &STEP).to_string().as_bytes(), "expected at least 3"),
    ] {
        project.write("head", content);
        has(project.refuses("explain base.json.gz head --out o"), &["head", message]);
    }
    project.write("o/summary.md", "## Mine");
    has(project.refuses("explain base.json.gz base.json.gz --out o"), &["would be replaced"]);
}

#[test]
fn compare_ends_with_the_explanation_and_a_bad_trace_loses_no_measurement() {
    let project = project("");
    project.write("fast", plain(20, &STEP).to_string());
    project.write("slow", plain(20, &with_more(&[("<b>gelu", 300.0)])).to_string());
    project.write("cut", "{\"traceEvents\": [");
    let line = "compare s.yaml --filter c=1 --base env.TRACE=fast --profile --head env.TRACE";
    has(project.ok(&format!("{line}=slow --out o")).out, &["## Why", "a new kernel", "Where a step's time went"]);
    assert_eq!(project.json("o/comparison.json")["cells"][0]["explanation"]["causes"][0]["name"], "<b>gelu");
    has(project.read("o/report.html"), &["a new kernel, &lt;b&gt;gelu"]);
    has(project.ok(&format!("{line}=cut --out p")).out, &["explain nothing", "cut off"]);
    assert_eq!(project.json("p/comparison.json")["cells"][0]["pairs"], 3);
}

#[test]
fn a_new_regression_is_profiled_on_both_images_and_its_finding_says_why() {
    let project = project_with(
        "models: [{ id: m, path: org/m, workloads: [{ isl: 8, osl: 8, concurrency: 1 }] }]
profile_budget: 1\nenv: { TRACE: '{image}' }\nimage: { latest: i1 }",
    );
    project.write("i6", plain(20, &STEP).to_string());
    project.write("i8", plain(20, &with_more(&[("/home/me/kernel", 300.0)])).to_string());
    let night = |day: u32, speed: u32| {
        let suite = project.read("s.yaml");
        project.write("s.yaml", suite.replace(&format!("latest: i{} ", day - 1), &format!("latest: i{day} ")));
        project.plan_day(day, "");
        let result = json!({"num_prompts": 10, "completed": 10, "duration": 1, "output_throughput": speed});
        project.results("results", &[("m-8-8-1-0.8", result)]);
        project.report("results --plan plan.json --site site");
        project.ok("publish out --site site");
        project.read("out/summary.md")
    };
    for day in 1..=8 {
        night(day, if day < 7 { 1000 } else { 700 });
    }
    project.ok("matrix --rerun out/report.json --cells profiles --plan profiles.json");
    project.ok("run --plan profiles.json --no-container --out results/profiles");
    assert_eq!(starts(&project), 2);
    project.report("results --plan plan.json --site site");
    project.ok("publish out --site site");
    has(project.read("out/summary.md"), &["why: A step takes", "a new kernel", "compute: █"]);
    let site = format!("{:?}", project.tree("site"));
    has(&site, &["a new kernel"]);
    lacks(site, &["/home/me"]);

    has(night(9, 700), &["why: A step takes"]);
    let later: Vec<String> = (10..=19).map(|day| night(day, if day < 18 { 1000 } else { 700 })).collect();
    has(&later[9], &["**regressed**"]);
    lacks(&later[9], &["why:"]);
}
