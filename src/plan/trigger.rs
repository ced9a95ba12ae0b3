//! What started a run.

use super::{Narrowing, PastRuns, Subject};
use crate::series::RunInfo;
use crate::spec::events::{self, Input};
use crate::util::text::json::Json;

/// All that planning is told about why a run starts.
#[derive(Clone, Debug, Default)]
pub struct Trigger {
    pub event: String,
    /// The full ref, or a bare branch name. Where it is absent, the subjects decide.
    pub git_ref: Option<String>,
    pub subjects: Vec<Subject>,
    pub narrowing: Narrowing,
    /// Keep only what differs from this commit.
    pub changed_since: Option<String>,
    pub past: Option<PastRuns>,
    pub cron: Option<String>,
    /// For a push, what the branch was at.
    pub before: Option<String>,
    pub inputs: Vec<Input>,
    pub pull_request: PullRequest,
    pub run: RunInfo,
}

/// The pull request that a run is for.
#[derive(Clone, Debug, Default)]
pub struct PullRequest {
    pub number: Option<u32>,
    pub base: Option<String>,
    pub base_commit: Option<String>,
    pub labels: Vec<String>,
    /// The label whose adding is the event.
    pub new_label: Option<String>,
    pub is_draft: bool,
    pub is_closed: bool,
    pub is_fork: bool,
    /// Whether Dependabot caused the event. Its runs get none of the repository's secrets.
    pub is_by_dependabot: bool,
}

impl Trigger {
    /// Takes in the payload that GitHub leaves at `GITHUB_EVENT_PATH`.
    pub fn read_event(&mut self, event: &Json) {
        self.cron = event.get("schedule").string();
        self.before = event.get("before").string();
        let input = |(name, value): &(compact_str::CompactString, Json)| Input {
            name: name.to_string(),
            value: if value.is_null() { String::new() } else { value.describe() },
            is_explicit: false,
        };
        // A called workflow gets its caller's event.
        if self.event != events::CALL {
            self.inputs.extend(event.get("inputs").entries().iter().map(input));
        }
        self.subjects.extend(Subject::of_event(event));
        let pull = event.get("pull_request");
        let head = pull.at("head.repo.full_name").text();
        let base = event.first(&["pull_request.base.repo.full_name", "repository.full_name"]).text();
        self.pull_request = PullRequest {
            number: event.first(&["pull_request.number", "number"]).whole(),
            base: pull.at("base.ref").string().or(self.pull_request.base.take()),
            base_commit: pull.at("base.sha").string(),
            labels: pull.get("labels").items().iter().filter_map(|label| label.get("name").string()).collect(),
            new_label: event.at("label.name").string().filter(|_| event.get("action").text() == Some("labeled")),
            is_draft: pull.get("draft").flag().unwrap_or(false),
            is_closed: pull.get("state").text() == Some("closed") || event.get("action").text() == Some("closed"),
            // A fork that has been deleted leaves no head repository.
            is_fork: base.is_some() && head != base || head.is_none() && !pull.get("head").is_null(),
            is_by_dependabot: event.at("sender.login").text() == Some("dependabot[bot]"),
        };
        // GITHUB_SHA is then the default branch's tip, which may have moved since that run began.
        if let Some(commit) = event.at("workflow_run.head_sha").string() {
            self.run.commit = Some(commit);
        }
    }

    /// Whether the event is the push that makes its branch, which has no commit before it.
    pub fn creates_the_branch(&self) -> bool {
        self.before.as_ref().is_some_and(|commit| commit.bytes().all(|digit| digit == b'0'))
    }

    /// Whether another workflow has just made the image that is given, so that it counts on a tag or a branch too.
    pub fn follows_a_release(&self) -> bool {
        [events::CALL, "workflow_run", "release"].contains(&self.event.as_str())
    }

    pub fn is_pull_request(&self) -> bool {
        self.event.starts_with(events::PULL_REQUEST)
    }
}
