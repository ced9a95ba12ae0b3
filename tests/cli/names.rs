use crate::support::*;

/// One night of models given as their settings, each with a throughput. Returns their verdicts.
fn night(project: &Project, day: u32, models: &[(&str, f64)]) -> Vec<String> {
    let lines: String = models.iter().map(|(model, _)| format!("  - {{ id: {model}, path: x }}\n")).collect();
    project.write("s.yaml", format!("{}models:\n{lines}", SUITE.split("models:").next().unwrap()));
    let ids = column(&project.plan_day(day, "")["cells"], "id");
    let results: Vec<_> = ids.iter().zip(models).map(|(id, (_, speed))| (id.as_str(), result(*speed))).collect();
    column(&project.night(day, &results)["cells"], "verdict")
}

#[test]
fn two_models_that_swap_ids_each_keep_their_own_baseline() {
    let project = Project::new();
    for day in 1..=6 {
        night(&project, day, &[("a", 300.0), ("b", 100.0)]);
    }
    assert_eq!(night(&project, 7, &[("t, formerly: a", 300.0), ("b", 100.0)]), ["ok", "ok"]);
    assert_eq!(night(&project, 8, &[("t", 300.0), ("a, formerly: b", 100.0)]), ["ok", "ok"]);
    assert_eq!(night(&project, 9, &[("b, formerly: t", 300.0), ("a", 100.0)]), ["ok", "ok"]);
    assert_eq!(
        column(&project.json("out/report.json")["cells"], "baseline").join("").matches(r#""results":8"#).count(),
        2
    );
}

#[test]
fn a_forgotten_formerly_is_pointed_out() {
    let project = Project::new();
    night(&project, 1, &[("old, name: Model", 100.0)]);
    assert_eq!(night(&project, 2, &[("new, name: Model", 50.0)]), ["new"]);
    has(project.read("out/report.json"), &["give it `formerly: old`"]);
    assert_eq!(night(&project, 3, &[("new, name: Model, formerly: old", 50.0)]), ["regressed"]);
    lacks(&project.json("out/report.json")["warnings"], &["formerly"]);
}

#[test]
fn two_ids_merged_into_one_keep_a_baseline() {
    let project = Project::new();
    for day in 1..=6 {
        night(&project, day, &[("a", 100.0), ("twin", 102.0)]);
    }
    night(&project, 7, &[("a, formerly: twin", 101.0)]);
    let judged = project.json("out/report.json")["cells"][0].take();
    assert_eq!((&judged["baseline"]["results"], &judged["comparisons"][0]["baseline"]), (&6.into(), &101.0.into()));
}
