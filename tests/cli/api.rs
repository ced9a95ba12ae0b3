use crate::formats::zip_of;
use crate::mock::{Mock, Reply, reply};
use crate::moves;
use crate::support::*;
use serde_json::{Value, json};

const TOKEN: &str = "ghs_never_shown";

/// A project that talks to the mock as to an Enterprise Server.
pub fn connected(mock: &Mock) -> Project {
    let mut project = Project::new();
    project.set("GITHUB_API_URL", format!("{}/api/v3", mock.url));
    project.set("GITHUB_REPOSITORY", "o/r");
    project.set("GITHUB_TOKEN", TOKEN);
    project
}

#[track_caller]
pub fn call(project: &Project, status: i32, line: &str) -> String {
    let output = project.exits(status, &format!("github {line}"));
    lacks(output.out + &output.err, &[TOKEN, "signature"]);
    output.err
}

fn number_after(line: &str, marker: &str) -> Option<u64> {
    line.split_once(marker)?.1.split(['/', '&', '?']).next()?.parse().ok()
}

#[test]
fn every_page_of_artifacts_is_downloaded_and_the_token_stays_home() {
    let blobs = Mock::start(|request, _| match number_after(&request.line, "/blob/").unwrap() {
        3 => Reply(200, vec![], b"{\"raw\": true}".to_vec()),
        id => Reply(200, vec![], zip_of(&[(&format!("id{id}.json"), b"{}")])),
    });
    let store = blobs.url.clone();
    let api = Mock::start(move |request, own| {
        if let Some(id) = number_after(&request.line, "/artifacts/") {
            return if id == 2 {
                reply(410, json!({"message": "Gone"}))
            } else {
                reply(302, Value::Null).header("location", format!("{store}/blob/{id}?signature=x"))
            };
        }
        let page = number_after(&request.line, "&page=").unwrap_or(0);
        let name = |id| match id {
            3 => "../raw.json".into(),
            0 | 249 => "twice".into(),
            _ => format!("result-{id}"),
        };
        let artifact = |id| json!({"id": id, "name": name(id), "expired": id == 1, "created_at": null, "digest": null});
        let page_reply = reply(
            200,
            json!({"artifacts": (0..250).rev().skip(page as usize * 100).take(100).map(artifact).collect::<Value>()}),
        );
        if page < 2 {
            page_reply.header(
                "link",
                format!(
                    "<{own}/x>; rel=\"prev\", <{own}/api/v3/repositories/1/list?per_page=100&page={}>; rel=\"next\"",
                    page + 1
                ),
            )
        } else {
            page_reply
        }
    });
    let project = connected(&api);
    has(
        call(&project, 0, "artifacts --run 5 --out got"),
        &["saved 247 artifacts", "2 expired", "result-2 has expired"],
    );
    let got = project.tree("got");
    assert!(got.len() == 247 && got["twice.zip"].contains("id249.json") && got["_.._raw.json"].contains("raw"));
    assert_eq!(
        api.asked("GET /api/v3/repos/o/r/actions/runs/5/artifacts?per_page=100")[0].headers["authorization"],
        format!("Bearer {TOKEN}")
    );
    assert!(blobs.asked("").iter().all(|request| !request.headers.contains_key("authorization")));
}

#[test]
fn both_rate_limits_are_waited_for_within_bounds() {
    let limited = |reset_in: i64| {
        reply(403, json!({"message": "API rate limit exceeded"}))
            .header("x-ratelimit-remaining", 0)
            .header("x-ratelimit-reset", chrono::Utc::now().timestamp() + reset_in)
    };
    let mut count = 0;
    let api = Mock::start(move |_, _| {
        count += 1;
        match count {
            1 => limited(0),
            2 => reply(429, json!({"message": "secondary rate limit"})).header("retry-after", 1),
            3 => reply(200, json!({"artifacts": []})),
            4 => limited(3000),
            5 => reply(403, json!({"message": "You have exceeded a secondary rate limit"})),
            _ => reply(500, json!({"message": format!("echo {TOKEN}")})),
        }
    });
    let project = connected(&api);
    has(call(&project, 0, "artifacts --run 5 --out got"), &["secondary rate limit; trying again in 1.0 s"]);
    has(call(&project, 2, "artifacts --run 5 --out got"), &["more than --max-wait"]);
    has(call(&project, 2, "artifacts --run 5 --out got --max-wait 59"), &["another 60 s"]);
    has(call(&project, 2, "artifacts --run 5 --out got"), &["500"]);
    assert_eq!(api.asked("").len(), 9);
}

/// Keeps comments or issues. The first new one is stored, and then answered with a 502.
pub fn thread_store(mut posts: Vec<Value>) -> Mock {
    let mut has_failed = false;
    Mock::start(move |request, _| match request.line.split_once(' ').unwrap() {
        ("GET", "/api/v3/user") => reply(403, json!({})),
        ("GET", path) => {
            let is_asked_for = |post: &&Value| (post["state"] == "closed") == path.contains("state=closed");
            reply(200, posts.iter().filter(is_asked_for).cloned().collect())
        }
        ("POST", _) => {
            posts.push(with(
                request.body.clone(),
                json!({
                    "id": posts.len(), "number": posts.len(), "user": {"login": "github-actions[bot]", "type": "Bot"},
                }),
            ));
            reply(if std::mem::replace(&mut has_failed, true) { 201 } else { 502 }, json!({}))
        }
        (_, path) => {
            let post = &mut posts[path.rsplit('/').next().unwrap().parse::<usize>().unwrap()];
            *post = with(post.take(), request.body.clone());
            reply(200, json!({}))
        }
    })
}

#[test]
fn one_comment_is_kept_even_across_a_502() {
    let impostor =
        json!({"id": 0, "body": "<!-- benchgrid report s -->", "user": {"login": "someone", "type": "User"}});
    let api = thread_store(vec![impostor, json!({"id": 1, "body": null, "user": null})]);
    let mut project = connected(&api);
    project.night(1, &[(A, result(9.0))]);
    project.write("event.json", r#"{"pull_request": {"number": 7}}"#);
    project.set("GITHUB_EVENT_PATH", "event.json");
    call(&project, 0, "comment out");
    project.write("out/summary.md", format!("### Rows\n{}", "| a row |\n".repeat(20_000)));
    call(&project, 0, "comment out");
    call(&project, 0, "comment out");
    assert_eq!([api.asked("POST /api/v3/repos/o/r/issues/7/comments").len(), api.asked("PATCH").len()], [1, 1]);
    let body = api.asked("PATCH /api/v3/repos/o/r/issues/comments/2")[0].body["body"].as_str().unwrap().to_string();
    assert!(body.len() <= 65_536 && body.contains("Cut to fit"));
}

#[test]
fn one_issue_follows_a_finding_from_start_to_recovery() {
    let api = thread_store(vec![
        json!({"number": 0, "pull_request": {}, "body": "<!-- benchgrid finding s x -->", "user": {"type": "Bot"}}),
    ]);
    let project = connected(&api);
    let mut day = 0;
    let mut night = |throughput: Option<f64>| {
        day += 1;
        project.night(day, throughput.map(|throughput| (A, result(throughput))).as_slice());
        call(&project, 0, "issues out")
            .lines()
            .last()
            .unwrap()
            .split(' ')
            .filter_map(|word| word.parse().ok())
            .collect::<Vec<u32>>()
    };
    let story = [Some(100.0), Some(80.0), Some(80.0), Some(79.0), None, Some(100.0), Some(100.0)].map(&mut night);
    assert_eq!(story, [[0, 0, 0], [0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 0], [0, 0, 0], [0, 0, 1]]);
    assert_eq!(api.asked("POST").len(), 1);
    assert_eq!(api.asked("PATCH /api/v3/repos/o/r/issues/1")[1].body["state"], "closed");
}

#[test]
fn a_read_only_token_is_a_warning() {
    let api = Mock::start(|request, _| {
        if request.line.starts_with("GET") {
            reply(200, json!([]))
        } else {
            reply(403, json!({"message": "Resource not accessible"}))
        }
    });
    let mut project = connected(&api);
    project.verdicts(1, &[100.0, 50.0, 50.0]);
    has(call(&project, 0, "comment out --pr 1"), &["warning", "pull-requests: write"]);
    has(call(&project, 0, "issues out"), &["warning", "issues: write"]);
    has(call(&project, 0, "pages"), &["warning", "Settings > Pages"]);
    assert_eq!(api.asked("POST /api/v3/repos/o/r/pages/builds").len(), 1);
    project.set("GITHUB_TOKEN", format!("{TOKEN}\nx"));
    has(call(&project, 2, "pages"), &["line break"]);
}

#[test]
fn a_silent_server_times_out() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let line =
        format!("artifacts --run 1 --out got --repo o/r --timeout 1 --api-url http://{}", silent.local_addr().unwrap());
    has(call(&Project::new(), 2, &line), &["no answer"]);
}

#[test]
fn a_baseline_is_gathered_from_earlier_runs_on_main() {
    let earlier = Project::new();
    let record = |day, results: &[(&str, Value)]| {
        earlier.night(day, results);
        zip_of(&[("run.json", earlier.read("out/run.json").as_bytes())])
    };
    let zips = [
        record(1, &[]),
        record(2, &[(A, result(50.0)), (B, result(70.0)), (C, result(9.0))]),
        record(3, &[(A, result(100.0))]),
    ];
    let api = Mock::start(move |request, _| {
        match (number_after(&request.line, "/runs/"), number_after(&request.line, "/artifacts/")) {
            (Some(run), _) => reply(
                200,
                json!({"artifacts": [{"id": run, "name": "benchgrid-report"}, {"id": 99, "name": "traces"}]}),
            ),
            (_, Some(id)) => Reply(200, vec![], zips[id as usize - 1].clone()),
            _ => {
                let run = |id: u32| {
                    json!({
                        "id": id, "head_branch": "main", "status": "completed", "conclusion": "failure", "name": null,
                        "created_at": format!("2026-01-0{id}"),
                    })
                };
                let fork = with(run(4), json!({"head_repository": {"full_name": "fork/r"}}));
                reply(
                    200,
                    json!({
                        "workflow_runs": [run(1), run(3), fork, with(run(5), json!({"head_branch": null})), run(2)],
                    }),
                )
            }
        }
    });
    let project = connected(&api);
    project.plan_day(9, "");
    has(
        call(&project, 0, "baseline --workflow s.yml --plan plan.json --out base"),
        &["2 earlier runs; 0 cells without"],
    );
    project.results("results", &[(A, result(100.0)), (B, result(50.0))]);
    assert_eq!(
        column(&project.report("results --plan plan.json --baseline base --rule fixed")["cells"], "verdict"),
        ["ok", "regressed", "null"]
    );
}

#[test]
fn a_model_that_keeps_crashing_gets_an_issue_with_its_last_good_commit() {
    let api = thread_store(Vec::new());
    let project = connected(&api);
    project.night(1, &[(A, result(100.0))]);
    for day in [2, 3] {
        project.night(day, &[(A, json!({"completed": 0, "duration": 1}))]);
        call(&project, 0, "issues out");
    }
    let posts = api.asked("POST");
    assert_eq!((posts.len(), &posts[0].body["title"]), (1, &json!("Failure in s: a")));
    has(&posts[0].body["body"], &["0 of 40 requests completed", "last good: c001"]);
}

#[test]
fn issues_follow_the_site_and_a_closed_one_is_reopened() {
    let api = thread_store(Vec::new());
    let project = connected(&api);
    project.verdicts(1, &[100.0]);
    project.copy("out", "old");
    project.verdicts(2, &[50.0, 50.0]);
    has(call(&project, 0, "issues --suite s --site site"), &["0 opened"]);
    has(call(&project, 0, "issues out --site site"), &["1 opened"]);
    has(call(&project, 0, "issues old --site site"), &["0 opened, 0 updated, 0 closed"]);
    project.ok("exclude 3 --suite s --reason x --site site");
    has(call(&project, 0, "issues --suite s --site site"), &["1 closed"]);
    project.ok("exclude 3 --suite s --reason x --site site --undo");
    has(call(&project, 0, "issues out --site site"), &["0 opened, 1 updated"]);
    assert_eq!(api.asked("PATCH").last().unwrap().body["state"], "open");
}

#[test]
fn an_earlier_findings_issue_stays_closed_although_it_has_a_new_comment() {
    let project = Project::new();
    project.verdicts(1, &[100.0, 100.0, 50.0, 50.0]);
    let body = format!(
        "<!-- benchgrid finding s {} -->",
        project.json("out/report.json")["findings"][0]["key"].as_str().unwrap()
    );
    for (closed_at, expected) in [("2026-01-01T12:00:00Z", "1 opened"), ("2026-01-04T12:00:00Z", "1 updated")] {
        let issue =
            json!({"number": 0, "state": "closed", "closed_at": closed_at, "body": body, "user": {"type": "Bot"}});
        let api = thread_store(vec![issue]);
        let night = connected(&api);
        night.verdicts(1, &[100.0, 100.0, 50.0, 50.0]);
        has(call(&night, 0, "issues out --site site"), &[expected]);
    }
}

#[test]
fn an_old_run_overrules_neither_a_newer_comment_nor_a_newer_release() {
    let api = thread_store(Vec::new());
    let project = connected(&api);
    project.night(12, &[(A, result(9.0))]);
    call(&project, 0, "comment out --pr 1");
    project.night(9, &[(A, result(8.0))]);
    has(call(&project, 0, "comment out --pr 1"), &["of a newer run"]);

    let run = |id: u32, conclusion: &str| json!({"id": id, "head_branch": "main", "conclusion": conclusion});
    let api = Mock::start(move |_, _| reply(200, json!({"workflow_runs": [run(9, "failure"), run(7, "success")]})));
    let mut project = connected(&api);
    project.set("GITHUB_REF_NAME", "main");
    for (id, status) in [(8, 0), (6, 2)] {
        project.set("GITHUB_RUN_ID", id);
        call(&project, status, "newest --workflow release.yml");
    }
}

#[test]
fn pages_that_is_off_is_no_warning_and_gets_no_link_but_an_outage_is_one() {
    let api = Mock::start(|request, _| reply(if request.line.contains("/pages") { 404 } else { 200 }, json!([])));
    let project = connected(&api);
    lacks(call(&project, 0, "pages"), &["warning"]);
    project.verdicts(1, &[100.0, 50.0]);
    project.night_with(3, &[(A, result(50.0))], "", "--dashboard-url https://o.github.io/r/bench/");
    call(&project, 0, "issues out");
    lacks(&api.asked("POST /api/v3/repos/o/r/issues")[0].body, &["github.io"]);
    let api = Mock::start(|request, _| reply(if request.line.starts_with("POST") { 503 } else { 200 }, json!({})));
    has(call(&connected(&api), 0, "pages"), &["warning", "503"]);
}

#[test]
fn an_issue_is_closed_with_the_true_reason() {
    type Ending = fn(&Project);
    let endings: [(Ending, &str); 5] = [
        (|project| [9, 10].into_iter().for_each(|day| _ = moves::night(project, day, 100.0)), "this has recovered"),
        (
            |project| _ = project.ok("accept m --suite s --reason 'Safer' --site site"),
            "accepted, with the reason: Safer",
        ),
        (
            |project| _ = project.ok("exclude 8 --suite s --reason 'A fan' --site site"),
            "withdrawn, with the reason: A fan",
        ),
        (
            |project| {
                moves::rewrite(project, "name: s", &["other, path: org/other"]);
                moves::night(project, 9, 100.0);
            },
            "left the suite while this was open",
        ),
        (
            |project| {
                moves::rewrite(project, "name: s\ntp: 2", &["m, path: org/m"]);
                (9..15).for_each(|day| _ = moves::night(project, day, 100.0));
            },
            "no longer compared",
        ),
    ];
    for (end, reason) in endings {
        let api = thread_store(Vec::new());
        let project = connected(&api);
        moves::regress(&project);
        has(call(&project, 0, "issues out"), &["1 opened"]);
        end(&project);
        has(call(&project, 0, "issues --suite s --site site"), &["1 closed"]);
        has(&api.asked("PATCH").last().unwrap().body["body"], &[reason]);
    }
}

#[test]
fn an_issue_follows_its_model_to_another_suite_whichever_runs_first() {
    for old_suite_runs_first in [false, true] {
        let api = thread_store(Vec::new());
        let project = connected(&api);
        moves::regress(&project);
        call(&project, 0, "issues out");
        if old_suite_runs_first {
            moves::rewrite(&project, "name: s", &["other, path: org/other"]);
            moves::night(&project, 9, 100.0);
            has(call(&project, 0, "issues out"), &["1 closed"]);
        }
        moves::rewrite(&project, "name: t", &["n, path: org/m, formerly: s/m"]);
        moves::night(&project, 10, 70.0);
        has(call(&project, 0, "issues out"), &["0 opened, 1 updated"]);
        assert_eq!(api.asked("PATCH").last().unwrap().body["title"], "Regression in t: n");
        has(call(&project, 0, "issues --suite s --site site"), &["0 closed"]);
    }
}
