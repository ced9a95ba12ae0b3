//! `status` shows the findings that a report shows, and gates on the same words.

use crate::known_issues::{crash, park};
use crate::support::*;

const STATUS: &str = "status --site site --now 2026-01-11T00:00:00Z";

/// On 10 January, `a` is parked and failing, `b` has regressed, and `c` fails.
fn troubled() -> Project {
    let project = Project::new();
    for day in 1..=8 {
        project.night(day, &[A, B, C].map(|id| (id, result(100.0))));
    }
    park(&project, "until: 2026-02-01");
    for day in [9, 10] {
        project.night(day, &[(A, crash()), (B, result(70.0)), (C, crash())]);
    }
    project
}

#[test]
fn one_screen_has_the_worst_first_and_a_command_for_each() {
    let project = troubled();
    assert_eq!(
        project.ok(STATUS).out,
        "s: 3 cells on 2026-01-10: 2 failed, 1 regressed

failing    c: 0 of 40 requests completed, since 9 Jan
           benchgrid reproduce s.yaml --run 9 --cell c-128-16-4-0.8 --site site
regressed  b: throughput -30% (100 to 70), usual noise 0%, since 9 Jan
           benchgrid bisect s.yaml --cell b-128-16-4-0.8 --good c008 --bad c009 --out bisect
known      a: No room https://example.com/7 (quiet until 1 Feb 2026)
"
    );
    has(project.ok("status --site site --now 2026-01-20T00:00:00Z").out, &["overdue, with no run for 10 days"]);
    let status = project.ok(&format!("{STATUS} --json")).json();
    assert_eq!(column(&status["open_findings"], "id"), column(&project.json("out/report.json")["open_findings"], "id"));
    assert_eq!(column(&status["known_issues"], "reason"), ["No room"]);
    has(project.refuses("status --site site --suite t"), &["no suite `t`", "`s`"]);
}

#[test]
fn its_gates_see_decisions_and_spare_known_issues() {
    let project = troubled();
    has(project.exits(1, &format!("{STATUS} --fail-on failed")).err, &["1 cell (c-"]);
    project.ok(&format!("{STATUS} --fail-on missing,partial,suspect,stale,new"));
    project.exits(1, "status --site site --fail-on stale --now 2026-02-11T00:00:00Z");
    project.night(11, &[(A, crash()), (B, crash()), (C, result(100.0))]);
    has(project.exits(1, &format!("{STATUS} --fail-on regressed")).err, &["1 cell (b-"]);
    project.ok("accept b --suite s --reason intended --site site");
    project.ok(&format!("{STATUS} --fail-on regressed"));
    let with_checkpoints = project.ok(STATUS).out;
    project.remove("site/view");
    assert_eq!(project.ok(STATUS).out, with_checkpoints);
}

#[test]
fn many_findings_are_cut_to_a_screen() {
    let ids: Vec<String> = (0..12).map(|number| format!("m{number}")).collect();
    let models: String = ids.iter().map(|id| format!("  - {{ id: {id}, path: org/m }}\n")).collect();
    let project = Project::with_suite(&format!("{}models:\n{models}", SUITE.split("models:").next().unwrap()));
    let cells: Vec<String> = ids.iter().map(|id| format!("{id}-128-16-4-0.8")).collect();
    project.night(1, &Vec::from_iter(cells.iter().map(|id| (id.as_str(), crash()))));
    let screen = project.ok(STATUS).out;
    assert!(screen.lines().count() <= 24 && screen.ends_with("--all shows 4 more findings.\n"), "{screen}");
    assert_eq!(project.ok(&format!("{STATUS} --all")).out.matches("benchgrid reproduce").count(), 12);
}
