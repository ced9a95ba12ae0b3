//! One issue for each confirmed finding.

use super::replies::Post;
use super::threads::Threads;
use crate::dashboard::links;
use crate::report::{fit, markdown};
use crate::series::Verdict;
use crate::util::files;
use crate::util::text::escape;
use crate::util::text::format::{clip, list};
use crate::verdict::{Finding, FindingKind};
use anyhow::Result;
use chrono::SecondsFormat;
use serde_json::{Value, json};
use std::collections::HashSet;

/// A bad image can regress every model at once, and GitHub limits how fast issues may be made.
const MOST_NEW_ISSUES: usize = 10;

/// What a suite's issues are to show.
pub struct Standing {
    pub suite: String,
    pub suite_file: Option<String>,
    pub findings: Vec<Finding>,
    pub dashboard_url: Option<String>,
    /// A suite may keep no issues, so only its own runs open one, and only they know all that one says.
    pub may_open: bool,
}

/// How many issues were opened, updated and closed.
#[derive(Default)]
pub struct Changed {
    pub opened: usize,
    pub updated: usize,
    pub closed: usize,
}

fn marker_prefix(suite: &str) -> String {
    format!("<!-- benchgrid finding {} ", files::safe_name(suite))
}

impl Threads<'_> {
    fn issues(&self, marker: &str, state: &str, filter: &[(&str, &str)]) -> Result<Vec<Post>> {
        let mut issues: Vec<Post> = self.api.all("issues", &[&[("state", state)], filter].concat())?;
        issues.retain(|issue| issue.state.as_deref().unwrap_or("open") == state);
        issues.retain(|issue| issue.pull_request.is_none() && self.is_ours(issue, marker));
        issues.sort_by_key(|issue| issue.number);
        Ok(issues)
    }

    /// The number of the open issue about a variant, by its key.
    pub fn issue_about(&self, suite: &str, key: &str) -> Result<Option<u64>> {
        Ok(self
            .issues(&format!("{}{}", marker_prefix(suite), files::safe_name(key)), "open", &[])?
            .first()
            .map(|issue| issue.number))
    }

    /// Makes the suite's open issues match its confirmed findings.
    pub fn sync_issues(&self, standing: &Standing) -> Result<Changed> {
        let prefix = marker_prefix(&standing.suite);
        let marker_of = |finding: &Finding| {
            let kind = if finding.kind == FindingKind::Drop { String::new() } else { format!("-{}", finding.label()) };
            format!("{prefix}{}{kind} -->", files::safe_name(&finding.key))
        };
        let mut open = self.issues(&prefix, "open", &[])?;
        let mut changed = Changed::default();
        // A variant's dormant cells share the issue of its others, which rank first.
        let mut markers = HashSet::new();
        let is_wanted =
            |finding: &&Finding| finding.verdict == Verdict::Regressed && markers.insert(marker_of(finding));
        let confirmed: Vec<_> = standing.findings.iter().filter(is_wanted).collect();
        let mut lacking = Vec::new();
        for finding in &confirmed {
            let marker = marker_of(finding);
            let Some(place) = open.iter().position(|issue| self.is_ours(issue, &marker)) else {
                lacking.push(finding);
                continue;
            };
            let content = issue(&marker, standing, finding);
            let issue = open.remove(place);
            if standing.may_open && issue.body.as_deref() != content["body"].as_str() {
                self.api.patch(&format!("issues/{}", issue.number), &json!({"body": content["body"]}))?;
                changed.updated += 1;
            }
        }

        // An issue that was closed before its finding began is of an earlier one.
        let closed = match lacking.iter().map(|finding| finding.onset.first_bad.time).min() {
            Some(since) => {
                self.issues(&prefix, "closed", &[("since", &since.to_rfc3339_opts(SecondsFormat::Secs, true))])?
            }
            None => Vec::new(),
        };
        for finding in lacking {
            let marker = marker_of(finding);
            let content = issue(&marker, standing, finding);
            if let Some(issue) = closed.iter().rfind(|issue| self.is_ours(issue, &marker)) {
                self.api
                    .patch(&format!("issues/{}", issue.number), &json!({"state": "open", "body": content["body"]}))?;
                changed.updated += 1;
            } else if changed.opened == MOST_NEW_ISSUES {
                self.api.warn(&format!("no issue yet for {}: one run opens at most {MOST_NEW_ISSUES}", finding.name));
            } else if standing.may_open {
                self.api.create("issues", Some(&content), || Ok(!self.issues(&marker, "open", &[])?.is_empty()))?;
                changed.opened += 1;
            }
        }

        for issue in &open {
            // Two runs that overlap can each open one.
            let (reason, ending) = if confirmed.iter().any(|finding| self.is_ours(issue, &marker_of(finding))) {
                ("not_planned", "an earlier issue follows this finding")
            } else {
                ("completed", "this has recovered, or been accepted or withdrawn")
            };
            let body = format!("{}\n\n**Closed:** {ending}.", issue.body.as_deref().unwrap_or_default());
            self.api.patch(
                &format!("issues/{}", issue.number),
                &json!({"state": "closed", "state_reason": reason, "body": body}),
            )?;
            changed.closed += 1;
        }
        Ok(changed)
    }
}

fn issue(marker: &str, standing: &Standing, finding: &Finding) -> Value {
    let block = |command: String| escape::code_block(&format!("{command} --remote origin"));
    let (title, closes_when, accept_if) = match finding.kind {
        FindingKind::Drop => ("Regression", "the cells recover", "the new level is intended"),
        FindingKind::LostMetric => ("Lost metric", "the cells report it again", "it is meant to be gone"),
        FindingKind::Overdue => ("Not running", "the cells run again", "they are meant to rest"),
        FindingKind::Failure => ("Failure", "the cells pass", "they are not to run for now"),
    };
    let mut advice = format!(
        "This issue closes when {closes_when}, or leave the suite. If {accept_if}, run the workflow \"Accept a \
         regression\" with `{}`, or:\n\n{}",
        finding.id(),
        block(links::accept_command(finding, &standing.suite)),
    );
    if let Some(command) = links::exclude_command(finding, &standing.suite) {
        advice += &format!(
            "\nIf the results themselves are wrong, run the workflow \"Withdraw a run\", or:\n\n{}",
            block(command)
        );
    }
    let body = format!(
        "{marker}\n{}\nCells: {}\n\n{advice}",
        markdown::finding(finding, standing.dashboard_url.as_deref(), standing.suite_file.as_deref()),
        escape::markdown(&list(finding.cell_ids(), 50)),
    );
    // A title is plain text, but a mention in it still notifies.
    let title = clip(&format!("{title} in {}: {}", standing.suite, finding.name), 200)
        .replace(char::is_control, " ")
        .replace('@', "@\u{200b}");
    json!({
        "title": title,
        "body": fit::fit(&body, fit::BODY_BYTES, "the run's report"),
        "labels": ["performance", "regression"],
    })
}
