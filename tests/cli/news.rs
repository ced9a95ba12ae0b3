//! A chat hears of each thing once, and never learns more than the news.

use crate::known_issues::{crash, park};
use crate::mock::{Mock, Reply, reply};
use crate::support::*;
use serde_json::{Value, json};

const SECRET_PART: &str = "services/never_shown";

fn kinds(report: &Value) -> String {
    column(&report["news"], "kind").join("+")
}

#[test]
fn a_finding_is_news_when_it_opens_gets_much_worse_and_recovers() {
    let project = steady();
    let speeds = [80.0, 80.0, 80.0, 79.0, 80.0, 50.0, 50.0, 50.0, 100.0, 100.0, 100.0];
    let story: Vec<String> =
        (9..).zip(speeds).map(|(day, speed)| kinds(&project.night(day, &[(A, result(speed))]))).collect();
    assert_eq!(story, ["", "opened", "", "", "", "", "worsened", "", "", "recovered", ""]);
}

#[test]
fn a_later_attempt_tells_only_what_the_first_did_not() {
    let project = steady();
    project.night(9, &[(A, crash())]);
    assert_eq!(kinds(&project.night(10, &[(A, crash())])), "opened");
    assert_eq!(kinds(&project.report("results --plan plan.json --site site")), "opened", "the same attempt, again");
    assert_eq!(kinds(&project.night_with(10, &[(A, crash())], "--attempt 2", "")), "");
    assert_eq!(kinds(&project.night_with(10, &[(A, result(100.0))], "--attempt 3", "")), "recovered");
}

#[test]
fn what_ends_in_another_way_is_no_recovery_and_an_ended_known_issue_is_news() {
    let project = steady();
    let night = |day: u32| kinds(&project.night(day, &[(A, result(70.0))]));
    assert_eq!([9, 10].map(night), ["", "opened"]);
    park(&project, "until: 2026-01-12");
    assert_eq!([11, 12, 13].map(night), ["", "", "opened"]);
    project.write(
        "s.yaml",
        format!("{SUITE}thresholds: {{ output_throughput: off, total_throughput: off, mean_tpot_ms: off }}"),
    );
    assert_eq!(night(14), "");
    assert_eq!(project.json("out/report.json")["open_findings"], json!([]));
}

#[test]
fn a_run_that_is_not_published_makes_no_news() {
    let project = steady();
    project.night(9, &[(A, crash())]);
    for flags in ["--ref refs/heads/fix", "--input publish_to_dashboard=false"] {
        assert_eq!(kinds(&project.night_with(10, &[(A, crash())], flags, "")), "");
    }
}

/// A report in which so many models, each with a name that would mention everyone, have just regressed.
fn with_news(models: usize, chat: &Mock) -> Project {
    let line = |number| {
        format!("  - {{ id: m{number}, path: org/m, name: '<!channel> @here [a](b) {number} {}' }}\n", "é&".repeat(40))
    };
    let mut project = Project::with_suite(&format!(
        "{}models:\n{}",
        SUITE.split("models:").next().unwrap(),
        (0..models).map(line).collect::<String>()
    ));
    let ids: Vec<String> = (0..models).map(|number| format!("m{number}-128-16-4-0.8")).collect();
    for (day, speed) in (1..).zip([100.0, 100.0, 70.0, 70.0]) {
        let results: Vec<_> = ids.iter().map(|id| (id.as_str(), result(speed))).collect();
        project.night_with(day, &results, "", "--dashboard-url https://example.com/site/");
    }
    project.set("BENCHGRID_WEBHOOK", format!("{}/{SECRET_PART}", chat.url));
    project
}

#[test]
fn each_chat_gets_one_message_of_plain_text_within_its_limit() {
    let chat = Mock::start(|_, _| reply(200, Value::Null));
    let project = with_news(40, &chat);
    for format in ["slack", "teams", "json"] {
        project.ok(&format!("notify out --format {format}"));
    }
    let [slack, teams, plain] = <[_; 3]>::try_from(chat.asked("POST")).unwrap().map(|post| post.body);
    let text = slack["text"].as_str().unwrap();
    has(
        text,
        &[
            "s, run 4: 40 new",
            "&lt;!channel&gt;",
            "throughput -30%",
            "https://example.com/site/#view=finding",
            " more, in",
        ],
    );
    lacks(text, &["<", "@here"]);
    assert!(text.len() <= 4000 && slack["mrkdwn"] == false);
    let card = &teams["attachments"][0]["content"];
    assert_eq!(card["body"][1]["inlines"][0]["type"], "TextRun");
    has(card, &["<!channel>", " more, in"]);
    assert!(teams.to_string().len() <= 14_000 && card["msteams"]["entities"].is_null());
    assert_eq!(plain["news"], project.json("out/report.json")["news"]);

    project.night(5, &[]);
    has(project.ok("notify out --format slack").err, &["no news"]);
    assert_eq!(chat.asked("").len(), 3);
}

#[test]
fn a_busy_chat_is_tried_again_and_a_refusal_never_shows_the_address() {
    let text = |status: u16, text: String| Reply(status, Vec::new(), text.into());
    let mut count = 0;
    let chat = Mock::start(move |request, own| {
        count += 1;
        match count {
            1 => reply(429, Value::Null).header("retry-after", 0),
            2 => text(200, "Microsoft Teams endpoint returned HTTP error 429 with ContextId".into()),
            3 => text(202, String::new()),
            4 => text(404, "no_service".into()),
            5 => text(200, "Microsoft Teams endpoint returned HTTP error 413".into()),
            6 => reply(302, Value::Null).header("location", format!("{own}/elsewhere")),
            _ => text(400, format!("cannot {own} {}", request.line)),
        }
    });
    let mut project = with_news(1, &chat);
    project.ok("notify out --format teams");
    for expected in ["404 Not Found (no_service)", "413", "302", "400"] {
        let refusal = project.refuses("notify out --format slack");
        has(&refusal, &[expected]);
        lacks(refusal, &["never_shown", "127.0.0.1"]);
    }
    assert_eq!(chat.asked("").len(), 7);
    project.set("BENCHGRID_WEBHOOK", SECRET_PART);
    lacks(project.refuses("notify out --format slack"), &["never_shown"]);
    project.set("BENCHGRID_WEBHOOK", "");
    has(project.refuses("notify out --format slack"), &["BENCHGRID_WEBHOOK is empty"]);
}

#[test]
fn an_address_in_place_of_a_secrets_name_is_refused_and_not_shown() {
    let project = Project::with_suite(&format!(
        "{SUITE}publish: {{ notify: {{ format: slack, secret: 'https://a.example/{SECRET_PART}' }} }}"
    ));
    let refusal = project.refuses("check s.yaml");
    has(&refusal, &["s.yaml:8", "the name of a secret"]);
    lacks(refusal, &["never_shown"]);
}
