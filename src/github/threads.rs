//! One comment on a pull request, and one issue for each finding. Each is found again by a hidden marker and its
//! author.

use super::api::Api;
use super::replies::{Post, User};
use crate::files;
use crate::report::saved::SavedReport;
use crate::report::{fit, markdown};
use crate::series::Verdict;
use crate::text::escape::{self, web_url};
use crate::text::format::{clip, list};
use crate::verdict::{Finding, FindingKind};
use anyhow::Result;
use serde_json::{Value, json};
use std::cell::OnceCell;

/// A bad image can regress every model at once, and GitHub limits how fast issues may be made.
const MOST_NEW_ISSUES: usize = 10;

pub struct Threads<'a> {
    api: &'a Api,
    login: OnceCell<Option<String>>,
}

impl<'a> Threads<'a> {
    pub fn new(api: &'a Api) -> Self {
        Self { api, login: OnceCell::new() }
    }

    /// Anyone can type the marker, so the author must be a bot or the token's own user.
    fn is_ours(&self, post: &Post, marker: &str) -> bool {
        let (Some(body), Some(User { login, kind })) = (&post.body, &post.user) else { return false };
        let own_login = || self.login.get_or_init(|| self.api.get::<User>("/user").ok()?.login);
        let is_bot = kind.as_deref() == Some("Bot") || login.as_ref().is_some_and(|login| login.ends_with("[bot]"));
        body.starts_with(marker) && (is_bot || (login.is_some() && login == own_login()))
    }

    /// Returns what was done.
    pub fn comment(&self, number: u32, report: &SavedReport, summary: &str) -> Result<&'static str> {
        let marker = format!("<!-- benchgrid report {} -->", files::safe_name(&report.suite));
        let rest_is = report
            .run
            .url
            .as_deref()
            .and_then(web_url)
            .map_or("the run's summary".into(), |url| format!("[the run's summary]({url})"));
        let body = json!({"body": format!("{marker}\n{}", fit::fit(summary, fit::BODY_BYTES, &rest_is))});
        let path = format!("issues/{number}/comments");
        let find = || Ok(self.api.all::<Post>(&path, &[])?.into_iter().find(|comment| self.is_ours(comment, &marker)));
        match find()? {
            Some(comment) if comment.body.as_deref() == body["body"].as_str() => Ok("the comment is up to date"),
            Some(comment) => {
                self.api.patch(&format!("issues/comments/{}", comment.id), &body).map(|()| "updated the comment")
            }
            None => {
                self.api.create(&path, Some(&body), || find().map(|found| found.is_some())).map(|()| "added a comment")
            }
        }
    }

    fn open_issues(&self, marker: &str) -> Result<Vec<Post>> {
        let issues: Vec<Post> = self.api.all("issues", &[("state", "open")])?;
        Ok(issues.into_iter().filter(|issue| issue.pull_request.is_none() && self.is_ours(issue, marker)).collect())
    }

    /// Makes the suite's open issues match its confirmed findings. Returns how many were opened, updated and closed.
    pub fn sync_issues(&self, report: &SavedReport, open: &[Finding]) -> Result<[usize; 3]> {
        let prefix = format!("<!-- benchgrid finding {} ", files::safe_name(&report.suite));
        let mut issues = self.open_issues(&prefix)?;
        let [mut opened, mut updated] = [0, 0];
        for finding in open.iter().filter(|finding| finding.verdict == Verdict::Regressed) {
            let kind = if finding.kind == FindingKind::Failure { "-failing" } else { "" };
            let marker = format!("{prefix}{}{kind} -->", files::safe_name(&finding.key));
            let content = issue(&marker, report, finding);
            match issues.iter().position(|issue| self.is_ours(issue, &marker)).map(|index| issues.remove(index)) {
                Some(issue) if issue.body.as_deref() == content["body"].as_str() => {}
                Some(issue) => {
                    self.api.patch(&format!("issues/{}", issue.number), &json!({"body": content["body"]}))?;
                    updated += 1;
                }
                None if opened == MOST_NEW_ISSUES => self
                    .api
                    .warn(&format!("no issue yet for {}: one run opens at most {MOST_NEW_ISSUES}", finding.name)),
                None => {
                    self.api.create("issues", Some(&content), || Ok(!self.open_issues(&marker)?.is_empty()))?;
                    opened += 1;
                }
            }
        }
        for issue in &issues {
            let ending = format!(
                "**Closed:** as of run {}, this has recovered or been accepted.",
                escape::markdown(&report.run.id)
            );
            let body = format!("{}\n\n{ending}", issue.body.as_deref().unwrap_or_default());
            self.api.patch(
                &format!("issues/{}", issue.number),
                &json!({"state": "closed", "state_reason": "completed", "body": body}),
            )?;
        }
        Ok([opened, updated, issues.len()])
    }
}

fn issue(marker: &str, report: &SavedReport, finding: &Finding) -> Value {
    let command = |verb: &str, subject: &str| {
        let words = ["benchgrid", verb, subject, "--suite", &report.suite, "--reason", "why", "--remote", "origin"];
        escape::code_block(&crate::text::join_words(words))
    };
    let (title, advice) = match finding.kind {
        FindingKind::Drop => (
            "Regression",
            format!(
                "This issue closes when the cells recover. If the new level is intended, run the workflow \
                 \"Accept a regression\", or:\n\n{}",
                command("accept", &finding.variant_id)
            ),
        ),
        FindingKind::Failure => (
            "Failure",
            format!(
                "This issue closes when the cells pass, or leave the suite. If a run itself was at fault, run the \
                 workflow \"Withdraw a run\", or:\n\n{}",
                command("exclude", &finding.onset.first_bad.run)
            ),
        ),
    };
    let body = format!(
        "{marker}\n{}\nCells: {}\n\n{advice}",
        markdown::finding(finding, report.dashboard_url.as_deref()),
        escape::markdown(&list(&finding.cells, 50)),
    );
    // A title is plain text, but a mention in it still notifies.
    let title = clip(&format!("{title} in {}: {}", report.suite, finding.name), 200)
        .replace(char::is_control, " ")
        .replace('@', "@\u{200b}");
    json!({
        "title": title,
        "body": fit::fit(&body, fit::BODY_BYTES, "the run's report"),
        "labels": ["performance", "regression"],
    })
}
