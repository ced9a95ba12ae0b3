//! One issue for each confirmed finding.

use super::api::ApiError;
use super::issue_text::{IssueText, SINCE_MARKER, Standing};
use super::replies::Post;
use super::threads::Threads;
use crate::series::{FormerVariant, Verdict};
use crate::util::files;
use crate::util::text::escape;
use crate::util::text::format::list;
use crate::verdict::{Ended, Ending, Finding, FindingKind, Findings, KnownIssueStatus};
use anyhow::Result;
use chrono::SecondsFormat;
use serde_json::json;
use std::collections::HashSet;

/// A bad image can regress every model at once, and GitHub limits how fast issues may be made.
const MOST_NEW_ISSUES: usize = 10;
const MARKER_START: &str = "<!-- benchgrid finding ";
const NO_LONGER_SHOWN: &str =
    "the history no longer confirms this, since earlier results were withdrawn or added, or the rule has changed";

/// How many issues were opened, updated and closed.
#[derive(Default)]
pub struct Changed {
    pub opened: usize,
    pub updated: usize,
    pub closed: usize,
}

fn marker_prefix(suite: &str) -> String {
    format!("{MARKER_START}{} ", files::safe_name(suite))
}

fn start_of_marker(suite: &str, key: &str) -> String {
    format!("{}{}", marker_prefix(suite), files::safe_name(key))
}

/// The hidden line that starts a finding's issue, and then those that it had under its former names.
fn markers(suite: &str, key: &str, kind: FindingKind, formerly: &[FormerVariant]) -> Vec<String> {
    let ending = if kind == FindingKind::Drop { " -->".into() } else { format!("-{} -->", kind.word()) };
    let former = formerly.iter().map(|former| start_of_marker(&former.suite, &former.key));
    [start_of_marker(suite, key)].into_iter().chain(former).map(|start| start + &ending).collect()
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
        Ok(self.issues(&start_of_marker(suite, key), "open", &[])?.first().map(|issue| issue.number))
    }

    /// benchgrid's issues of this suite, and of those that its findings have come from.
    fn issues_of(&self, standing: &Standing, state: &str, filter: &[(&str, &str)]) -> Result<Vec<Post>> {
        let Findings { open, ended, .. } = &standing.findings;
        let former =
            open.iter().flat_map(|finding| &finding.formerly).chain(ended.iter().flat_map(|ended| &ended.formerly));
        let former: HashSet<String> = former.map(|former| start_of_marker(&former.suite, &former.key)).collect();
        let own = marker_prefix(&standing.suite);
        let mut issues = self.issues(MARKER_START, state, filter)?;
        issues.retain(|issue| self.is_ours(issue, &own) || former.iter().any(|marker| self.is_ours(issue, marker)));
        Ok(issues)
    }

    fn is_about(&self, issue: &Post, markers: &[String]) -> bool {
        markers.iter().any(|marker| self.is_ours(issue, marker))
    }

    /// Makes the suite's open issues match its confirmed findings.
    pub fn sync_issues(&self, standing: &Standing) -> Result<Changed> {
        let markers_of = |finding: &Finding| markers(&standing.suite, &finding.key, finding.kind, &finding.formerly);
        let mut open = self.issues_of(standing, "open", &[])?;
        let mut changed = Changed::default();
        // A variant's dormant cells share the issue of its others, which rank first.
        let mut subjects = HashSet::new();
        let is_wanted = |finding: &&Finding| {
            finding.verdict == Verdict::Regressed && subjects.insert((finding.key.clone(), finding.kind))
        };
        let confirmed: Vec<_> = standing.findings.open.iter().filter(is_wanted).collect();
        let mut lacking = Vec::new();
        for finding in &confirmed {
            let markers = markers_of(finding);
            let Some(place) = open.iter().position(|issue| self.is_about(issue, &markers)) else {
                lacking.push(finding);
                continue;
            };
            let content = IssueText::new(&markers[0], standing, finding);
            let issue = open.remove(place);
            let mut update = json!({"body": content.body});
            let has_moved = !self.is_ours(&issue, &markers[0]);
            if has_moved {
                update["title"] = content.title.into();
            }
            if standing.may_open && issue.body.as_deref() != Some(&content.body) {
                self.api.patch(&format!("issues/{}", issue.number), &update)?;
                changed.updated += 1;
            }
        }

        // `since` means updated, and so only narrows the list.
        let closed = match lacking.iter().map(|finding| finding.onset.first_bad.time).min() {
            Some(since) => {
                self.issues_of(standing, "closed", &[("since", &since.to_rfc3339_opts(SecondsFormat::Secs, true))])?
            }
            None => Vec::new(),
        };
        for finding in lacking {
            let markers = markers_of(finding);
            let content = IssueText::new(&markers[0], standing, finding);
            // An issue that was closed before its finding began is of an earlier one.
            let is_of_this = |issue: &&Post| issue.closed_at.is_none_or(|time| time >= finding.onset.first_bad.time);
            if let Some(issue) = closed.iter().filter(is_of_this).rfind(|issue| self.is_about(issue, &markers)) {
                let mut update = json!({"state": "open", "body": content.body});
                if !self.is_ours(issue, &markers[0]) {
                    update["title"] = content.title.into();
                }
                self.api.patch(&format!("issues/{}", issue.number), &update)?;
                changed.updated += 1;
            } else if changed.opened == MOST_NEW_ISSUES {
                self.api.warn(&format!("no issue yet for {}: one run opens at most {MOST_NEW_ISSUES}", finding.name));
            } else if standing.may_open {
                self.open_issue(&content, &markers[0])?;
                changed.opened += 1;
            }
        }

        for issue in &open {
            let is_of = |finding: &Finding| self.is_about(issue, &markers_of(finding));
            let ended = self.ending_of(issue, standing);
            let (is_completed, why) = if confirmed.iter().any(|finding| is_of(finding)) {
                // Two runs that overlap can each open one.
                (false, "an earlier issue follows this finding".into())
            } else if let Some(known) =
                standing.findings.known_issues.iter().find(|known| known.findings.iter().any(is_of))
            {
                if self.is_linked_by(issue, known) {
                    continue;
                }
                let link = known.issue.link.as_ref().map(|link| format!(" ({link})")).unwrap_or_default();
                let reason = &known.issue.reason;
                (
                    false,
                    format!(
                        "this is a known issue until {}, and opens again if it outlasts that: {reason}{link}",
                        known.issue.until
                    ),
                )
            } else if let Some(ending) = ended {
                (matches!(ending, Ending::Recovered | Ending::Accepted(_)), ending.to_string())
            } else if !self.is_ours(issue, &marker_prefix(&standing.suite)) {
                continue;
            } else {
                (false, NO_LONGER_SHOWN.into())
            };
            let body =
                format!("{}\n\n**Closed:** {}.", issue.body.as_deref().unwrap_or_default(), escape::markdown(&why));
            let reason = if is_completed { "completed" } else { "not_planned" };
            self.api.patch(
                &format!("issues/{}", issue.number),
                &json!({"state": "closed", "state_reason": reason, "body": body}),
            )?;
            changed.closed += 1;
        }
        Ok(changed)
    }

    /// An assignee who has left the repository must not cost the issue.
    fn open_issue(&self, content: &IssueText, marker: &str) -> Result<()> {
        let exists = || Ok(!self.issues(marker, "open", &[])?.is_empty());
        let unassigned = json!({"title": content.title, "body": content.body, "labels": content.labels});
        if !content.assignees.is_empty() {
            let mut assigned = unassigned.clone();
            assigned["assignees"] = json!(content.assignees);
            match self.api.create("issues", Some(&assigned), exists) {
                Err(error) if ApiError::has_status(&error, &[422]) => {
                    self.api.warn(&format!("cannot assign {}: {error:#}", list(&content.assignees, 10)))
                }
                outcome => return outcome,
            }
        }
        self.api.create("issues", Some(&unassigned), exists)
    }

    /// A team may follow the bug in this very issue, which must then stay open.
    fn is_linked_by(&self, issue: &Post, known: &KnownIssueStatus) -> bool {
        let ending = format!("/{}/issues/{}", self.api.repository(), issue.number).to_lowercase();
        let page = known.issue.link.as_ref().and_then(|link| link.split(['#', '?']).next());
        page.is_some_and(|page| page.trim_end_matches('/').to_lowercase().ends_with(&ending))
    }

    /// The last thing that ended an issue's finding, since that began.
    fn ending_of<'s>(&self, issue: &Post, standing: &'s Standing) -> Option<&'s Ending> {
        let second_line = issue.body.as_deref()?.lines().nth(1).unwrap_or_default();
        let since = second_line.strip_prefix(SINCE_MARKER).and_then(|rest| rest.split(' ').next()?.parse::<i64>().ok());
        let is_its = |ended: &&Ended| {
            let mut kinds = FindingKind::ALL.into_iter().filter(|kind| ended.kind.is_none_or(|own| own == *kind));
            Some(ended.second) >= since
                && kinds.any(|kind| self.is_about(issue, &markers(&standing.suite, &ended.key, kind, &ended.formerly)))
        };
        Some(&standing.findings.ended.iter().rfind(is_its)?.ending)
    }
}
