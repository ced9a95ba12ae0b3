//! Whether a run is the main branch's. Every command asks here, since only such a run publishes or moves a tag.

use super::Trigger;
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

/// How a run stands to the main branch.
#[derive(Debug, PartialEq)]
pub enum Branch {
    Main,
    /// Another branch, a tag or a pull request, which builds its own image.
    Other,
    /// Its ref is main's, and so is its image, but it is run for other code. The text says why.
    ForOtherCode(String),
}

impl Subject {
    /// These events have the default branch for their ref, and a called workflow gets its caller's event.
    pub fn of_event(event: &Json) -> Option<Self> {
        let run = event.get("workflow_run");
        let head = run.at("head_repository.full_name").text();
        let base = event.first(&["workflow_run.repository.full_name", "repository.full_name"]).text();
        let is_of_a_fork = head.is_some() && base.is_some() && head != base;
        let is_of_a_pull_request =
            run.get("event").text().is_some_and(|event| event.starts_with(Trigger::PULL_REQUEST));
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

impl Trigger {
    /// A tag called `main` is not the main branch, and nor is `pull_request_target`, whose ref says so.
    pub fn branch(&self, main_branch: &str) -> Branch {
        let is_other = |git_ref: &String| git_ref.strip_prefix("refs/heads/").unwrap_or(git_ref) != main_branch;
        if self.is_pull_request() || self.git_ref.as_ref().is_some_and(is_other) {
            return Branch::Other;
        }
        match self.subjects.iter().find_map(|subject| subject.other_than(main_branch)) {
            Some(why) => Branch::ForOtherCode(why),
            None => Branch::Main,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_for_other_code_is_not_mains() {
        for (payload, is_main) in [
            (r#"{"inputs": {}}"#, true),
            (r#"{"issue": {"number": 1}}"#, true),
            (r#"{"workflow_run": {"head_branch": "main", "event": "push"}}"#, true),
            (r#"{"pull_request": {"number": 7}}"#, false),
            (r#"{"issue": {"pull_request": {}}}"#, false),
            (r#"{"workflow_run": {"head_branch": "fix"}}"#, false),
            (r#"{"workflow_run": {"head_branch": null}}"#, false),
            (r#"{"workflow_run": {"head_branch": "main", "event": "pull_request"}}"#, false),
            (
                r#"{"workflow_run": {"head_branch": "main", "head_repository": {"full_name": "fork/r"}},
                    "repository": {"full_name": "org/r"}}"#,
                false,
            ),
        ] {
            let mut trigger =
                Trigger { event: Trigger::CALL.into(), git_ref: Some("refs/heads/main".into()), ..Default::default() };
            trigger.read_event(&crate::util::text::scanner::parse(payload).unwrap());
            assert_eq!(trigger.branch("main") == Branch::Main, is_main, "{payload}");
        }
    }
}
