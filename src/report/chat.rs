//! A run's news as one message for a chat. Every name in it stays plain text.

use super::format::SavedNews;
use super::saved::SavedReport;
use crate::dashboard::links;
use crate::spec::ChatFormat;
use crate::util::text::escape::web_url;
use crate::util::text::format::{clip, list};
use crate::verdict::news::{News, NewsKind};
use serde_json::{Value, json};

const NAME_CHARS: usize = 100;
const SUMMARY_CHARS: usize = 300;
/// More would not be read in a chat.
const MOST_LINES: usize = 20;
/// Slack splits a longer text into several messages.
const SLACK_BYTES: usize = 4000;
/// Teams takes 28 KB, and counts two bytes for each character.
const TEAMS_BYTES: usize = 13_000;

struct Line {
    text: String,
    url: Option<String>,
}

/// A zero-width space keeps a name from mentioning anyone, in chats that look for `@channel` in plain text.
fn plain(text: &str, chars: usize) -> String {
    clip(text, chars).replace(char::is_control, " ").replace('@', "@\u{200b}")
}

fn word(kind: NewsKind) -> &'static str {
    match kind {
        NewsKind::Opened => "new",
        NewsKind::Worsened => "worse",
        NewsKind::Recovered => "recovered",
    }
}

/// A heading, the first `shown` pieces of news, and how many more there are.
fn lines(report: &SavedReport, news: &[News], shown: usize) -> Vec<Line> {
    let mut counts = Vec::new();
    for kind in [NewsKind::Opened, NewsKind::Worsened, NewsKind::Recovered] {
        if let count @ 1.. = news.iter().filter(|item| item.kind == kind).count() {
            counts.push(format!("{count} {}", word(kind)));
        }
    }
    let heading = format!("{}, run {}: {}", report.suite, report.run.id, list(counts, 3));
    let run_url = report.run.url.as_deref().and_then(web_url).map(String::from);
    let mut lines = vec![Line { text: plain(&heading, SUMMARY_CHARS), url: run_url }];
    let dashboard = report.dashboard_url.as_deref().and_then(web_url);
    for News { kind, finding } in news.iter().take(shown) {
        let name = plain(&finding.name, NAME_CHARS);
        let summary = plain(&finding.summary, SUMMARY_CHARS);
        let (text, fragment) = match kind {
            NewsKind::Recovered => {
                (format!("{name} has recovered (it was: {summary})"), links::chart_fragment(finding))
            }
            _ => (
                format!("{name} ({}, {}): {summary}", word(*kind), finding.label()),
                links::page_fragment(finding, &report.suite),
            ),
        };
        lines.push(Line { text: format!("• {text}"), url: dashboard.map(|page| format!("{page}{fragment}")) });
    }
    if news.len() > shown {
        lines.push(Line { text: format!("and {} more, in the run's report", news.len() - shown), url: None });
    }
    lines
}

/// Slack, and the chats that copy it, take `<` for the start of a mention or a link.
fn slack_text(lines: &[Line]) -> String {
    let join = |line: &Line| line.url.as_ref().map_or(line.text.clone(), |url| format!("{} {url}", line.text));
    let text = lines.iter().map(join).collect::<Vec<_>>().join("\n");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// A text run, unlike a text block, has no Markdown.
fn teams_card(lines: &[Line]) -> Value {
    let mut blocks = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let mut runs = vec![
            json!({"type": "TextRun", "text": line.text, "weight": if index == 0 { "Bolder" } else { "Default" }}),
        ];
        if let Some(url) = &line.url {
            runs.push(
                json!({"type": "TextRun", "text": " Open", "selectAction": {"type": "Action.OpenUrl", "url": url}}),
            );
        }
        blocks.push(json!({"type": "RichTextBlock", "inlines": runs}));
    }
    let card = json!({"type": "AdaptiveCard", "version": "1.2", "body": blocks, "msteams": {"width": "Full"}});
    json!({"type": "message", "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}]})
}

/// The body of the post, with as much of the news as the chat takes.
pub fn payload(format: ChatFormat, report: &SavedReport, news: &[News]) -> String {
    let mut shown = news.len().min(MOST_LINES);
    loop {
        let lines = lines(report, news, shown);
        let (body, limit) = match format {
            ChatFormat::Slack => {
                (json!({"text": slack_text(&lines), "mrkdwn": false, "unfurl_links": false}), SLACK_BYTES)
            }
            ChatFormat::Teams => (teams_card(&lines), TEAMS_BYTES),
            ChatFormat::Json => {
                let all: Vec<SavedNews> = news.iter().map(SavedNews::from).collect();
                let body = json!({
                    "version": 1, "suite": report.suite, "run": report.run, "dashboard_url": report.dashboard_url,
                    "text": slack_text(&lines), "news": all,
                });
                (body, usize::MAX)
            }
        };
        let body = body.to_string();
        if body.len() <= limit || shown == 0 {
            return body;
        }
        shown -= 1;
    }
}
