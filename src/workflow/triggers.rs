//! When a generated workflow starts, who may start it, and which of its runs wait for each other.

use super::passthrough::literal;
use crate::spec::events;
use crate::suite::{PullRequests, Suite};
use serde::Serialize;
use serde_json::{Value, json};

/// The `pull_request` trigger of a generated workflow.
#[derive(Serialize)]
pub struct PullRequest {
    branches: String,
    paths: Option<String>,
    /// An expression that holds when the event is the adding of a label that is none of the suite's.
    other_label: Option<String>,
    /// Whether a label asks for what the pull request changes.
    needs_commits: bool,
}

/// The `push` trigger of a generated workflow.
#[derive(Serialize)]
pub struct Push {
    branches: String,
    paths: Option<String>,
}

fn other_label(rules: &PullRequests) -> Option<String> {
    let differs = |label: &String| format!(" && github.event.label.name != '{}'", label.replace('\'', "''"));
    let expression =
        format!("(github.event.action == 'labeled'{})", rules.labels.keys().map(differs).collect::<String>());
    (!rules.labels.is_empty()).then_some(expression)
}

/// Pull requests start either the suite's own workflow or its comparison.
pub fn pull_request(suite: &Suite, is_compared: bool) -> Option<PullRequest> {
    let rules = suite.pull_request.as_ref().filter(|rules| rules.compare == is_compared)?;
    Some(PullRequest {
        branches: literal(
            &rules.branches.as_ref().map_or(std::slice::from_ref(&suite.main_branch), |labels| &labels.0),
        ),
        paths: rules.paths.as_ref().map(|paths| literal(&paths.0)),
        other_label: other_label(rules),
        needs_commits: rules.labels.values().any(PullRequests::is_for_changes),
    })
}

pub fn push(suite: &Suite) -> Option<Push> {
    let paths = suite.push.as_ref()?.paths.as_ref().map(|paths| literal(&paths.0));
    Some(Push { branches: literal(&[&suite.main_branch]), paths })
}

/// When the workflow is for this repository at all.
pub fn repository_conditions(suite: &Suite) -> Vec<String> {
    let limits = [
        (events::SCHEDULE, suite.schedule.as_ref().and_then(|schedule| schedule.repository.as_ref())),
        (events::PULL_REQUEST, suite.pull_request.as_ref().and_then(|rules| rules.repository.as_ref())),
        (events::PUSH, suite.push.as_ref().and_then(|rules| rules.repository.as_ref())),
    ];
    let condition = |(event, repository): (&str, Option<&String>)| {
        Some(format!("(github.event_name != '{event}' || github.repository == '{}')", repository?))
    };
    limits.into_iter().filter_map(condition).collect()
}

/// When it may plan. A fork can edit the suite, so the workflow itself keeps it out.
pub fn plan_conditions(suite: &Suite) -> Vec<String> {
    let on = &suite.workflow.on;
    let mut conditions = repository_conditions(suite);
    if suite.pull_request.as_ref().map_or(!on.is_empty(), |rules| !rules.forks) {
        conditions.push(
            "(!github.event.pull_request || github.event.pull_request.head.repo.full_name == github.repository)".into(),
        );
    }
    conditions.extend(suite.pull_request.as_ref().and_then(other_label).map(|expression| format!("!{expression}")));
    if on.contains_key("workflow_run") {
        conditions.push(
            "(github.event_name != 'workflow_run' || (github.event.workflow_run.conclusion == 'success' && \
             github.event.workflow_run.head_repository.full_name == github.repository))"
                .into(),
        );
    }
    conditions
}

/// A pull request's new run ends its old one, and pushes wait for each other. Every other run has a group to itself.
pub fn concurrency(suite: &Suite) -> Option<Value> {
    let mut groups = Vec::new();
    if let Some(PullRequest { other_label, .. }) = pull_request(suite, false) {
        groups.extend(other_label.map(|expression| format!("{expression} && format('run-{{0}}', github.run_id)")));
        groups.push("github.event.pull_request.number".into());
    }
    groups.extend(suite.push.as_ref().map(|_| "github.event_name == 'push' && 'push'".into()));
    let usual = json!({
        "group": format!("{}-${{{{ {} || github.run_id }}}}", suite.name, groups.join(" || ")),
        "cancel-in-progress": "${{ github.event_name == 'pull_request' }}",
    });
    suite.workflow.concurrency.clone().or((!groups.is_empty()).then_some(usual))
}
