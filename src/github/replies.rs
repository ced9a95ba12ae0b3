//! The parts of GitHub's replies that benchgrid reads. Whatever its OpenAPI lets be null is optional.

use chrono::{DateTime, Utc};
use serde::Deserialize;

/// An artifact of a workflow run.
#[derive(Deserialize)]
pub struct Artifact {
    pub id: u64,
    pub name: String,
    #[serde(default)]
    pub expired: bool,
    pub created_at: Option<String>,
}

/// One run of a workflow.
#[derive(Deserialize)]
pub struct WorkflowRun {
    pub id: u64,
    pub event: Option<String>,
    pub status: Option<String>,
    pub conclusion: Option<String>,
    pub head_branch: Option<String>,
    pub head_repository: Option<Repository>,
    /// Of its latest attempt.
    pub run_started_at: Option<DateTime<Utc>>,
    pub created_at: Option<String>,
    pub referenced_workflows: Option<Vec<CalledWorkflow>>,
}

impl WorkflowRun {
    pub fn is_finished(&self) -> bool {
        self.status.as_ref().is_none_or(|status| status == "completed")
    }
}

/// A workflow that a run calls.
#[derive(Deserialize)]
pub struct CalledWorkflow {
    /// As `owner/name/.github/workflows/file.yml@commit`.
    pub path: String,
}

/// One job of a workflow run.
#[derive(Deserialize)]
pub struct RunJob {
    pub name: String,
    pub status: Option<String>,
    pub conclusion: Option<String>,
    pub runner_name: Option<String>,
    pub created_at: Option<DateTime<Utc>>,
    pub completed_at: Option<DateTime<Utc>>,
}

/// A repository, by its full name.
#[derive(Deserialize)]
pub struct Repository {
    pub full_name: String,
}

/// An issue, or a comment.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Post {
    pub id: u64,
    pub number: u64,
    pub state: Option<String>,
    pub closed_at: Option<DateTime<Utc>>,
    pub body: Option<String>,
    pub user: Option<User>,
    /// Present where the issue is a pull request.
    pub pull_request: Option<serde::de::IgnoredAny>,
}

/// The author of an issue or a comment.
#[derive(Deserialize)]
pub struct User {
    pub login: Option<String>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
}
