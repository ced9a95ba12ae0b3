//! What a run is really of, where its ref does not tell.

use crate::spec::events;
use crate::util::text::json::Json;

/// What a run is really of, where its ref does not tell.
#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    /// Outside Actions: the branch that the folder is on. None for a detached commit.
    Checkout(Option<String>),
    /// Such as the target of a comment, or what the calling workflow runs for.
    PullRequest,
    /// The branch of the workflow run that started this one.
    EarlierRun(Option<String>),
}

impl Subject {
    /// These events have the default branch for their ref, and a called workflow gets its caller's event.
    pub fn of_event(event: &Json) -> Option<Self> {
        let run = event.get("workflow_run");
        let head = run.at("head_repository.full_name").text();
        let base = event.first(&["workflow_run.repository.full_name", "repository.full_name"]).text();
        let is_of_a_fork = head.is_some() && base.is_some() && head != base;
        let is_of_a_pull_request = run.get("event").text().is_some_and(|event| event.starts_with(events::PULL_REQUEST));
        let pull_request = event.first(&["pull_request", "issue.pull_request", "client_payload.pull_request"]);
        if !pull_request.is_null() || is_of_a_fork || is_of_a_pull_request {
            return Some(Self::PullRequest);
        }
        (!run.is_null()).then(|| Self::EarlierRun(run.get("head_branch").string()))
    }

    /// Why it is not the main branch, if it is not.
    pub fn other_than(&self, main_branch: &str) -> Option<String> {
        let (what, branch) = match self {
            Self::PullRequest => return Some("this run is for a pull request".into()),
            Self::Checkout(branch) => ("the checkout", branch),
            Self::EarlierRun(branch) => ("the run that started this one", branch),
        };
        let branch = branch.as_deref().unwrap_or("no branch");
        (branch != main_branch).then(|| format!("{what} is on {branch}, not {main_branch}"))
    }
}
