//! When a generated workflow starts, who may start it, and which of its runs wait for each other.

use super::passthrough::{literal, without_expressions};
use crate::spec::events;
use crate::suite::{PullRequests, Suite};
use serde::Serialize;
use serde_json::{Value, json};

/// The `pull_request` trigger of a generated workflow.
#[derive(Serialize)]
pub struct PullRequest {
    branches: String,
    paths: Option<String>,
    /// Whether a label asks for what the pull request changes.
    needs_commits: bool,
}

/// The `push` trigger of a generated workflow.
#[derive(Serialize)]
pub struct Push {
    branches: String,
    paths: Option<String>,
}

/// When the first jobs of a workflow run. Each is a list of expressions that must all hold.
#[derive(Serialize)]
pub struct Conditions {
    /// When the workflow is for this repository at all.
    repository: Vec<String>,
    plan: Vec<String>,
    /// Present if pull requests are compared with their merge base.
    comparison: Option<Vec<String>>,
    /// Present if labels start the workflow, since a label that is none of the suite's does so too.
    verdict: Option<Vec<String>>,
}

/// Text in one of GitHub's expressions.
pub fn quoted(text: &str) -> String {
    format!("'{}'", without_expressions(text).replace('\'', "''"))
}

/// A called workflow gets its caller's event, which is none of its own.
fn unless_called(suite: &Suite, expression: String) -> String {
    if suite.is_callable() { format!("(!inputs.called && {expression})") } else { format!("({expression})") }
}

/// An expression that holds when the event is the adding of a label that is none of the suite's.
fn other_label(suite: &Suite) -> Option<String> {
    let rules = suite.pull_request.as_ref().filter(|rules| !rules.labels.is_empty())?;
    let differs: String =
        rules.labels.keys().map(|label| format!(" && github.event.label.name != {}", quoted(label))).collect();
    Some(unless_called(suite, format!("github.event.action == 'labeled'{differs}")))
}

pub fn pull_request(suite: &Suite) -> Option<PullRequest> {
    let rules = suite.pull_request.as_ref()?;
    Some(PullRequest {
        branches: literal(
            &rules.branches.as_ref().map_or(std::slice::from_ref(&suite.main_branch), |labels| &labels.0),
        ),
        paths: rules.paths.as_ref().map(|paths| literal(&paths.0)),
        needs_commits: rules.labels.values().any(PullRequests::is_for_changes),
    })
}

pub fn push(suite: &Suite) -> Option<Push> {
    let paths = suite.push.as_ref()?.paths.as_ref().map(|paths| literal(&paths.0));
    Some(Push { branches: literal(&[&suite.main_branch]), paths })
}

fn repository_conditions(suite: &Suite) -> Vec<String> {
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

/// Who may start it. A fork can edit the suite, so the workflow itself keeps it out.
fn admission(suite: &Suite) -> Vec<String> {
    let on = &suite.workflow.on;
    let mut conditions = repository_conditions(suite);
    if suite.pull_request.as_ref().map_or(!on.is_empty(), |rules| !rules.forks) {
        conditions.push(
            "(!github.event.pull_request || github.event.pull_request.head.repo.full_name == github.repository)".into(),
        );
    }
    if on.contains_key("workflow_run") {
        conditions.push(
            "(github.event_name != 'workflow_run' || (github.event.workflow_run.conclusion == 'success' && \
             github.event.workflow_run.head_repository.full_name == github.repository))"
                .into(),
        );
    }
    conditions
}

pub fn conditions(suite: &Suite) -> Conditions {
    let with = |conditions: &[String], more: String| [conditions, &[more]].concat();
    let mut plan = admission(suite);
    let mut verdict = None;
    let mut comparison = None;
    if let Some(is_other_label) = other_label(suite) {
        verdict = Some(with(&plan, is_other_label.clone()));
        plan.push(format!("!{is_other_label}"));
    }
    if suite.pull_request.as_ref().is_some_and(|rules| rules.compare) {
        let is_compared = unless_called(suite, "github.event_name == 'pull_request'".into());
        comparison = Some(with(&plan, is_compared.clone()));
        plan.push(format!("!{is_compared}"));
    }
    Conditions { repository: repository_conditions(suite), plan, comparison, verdict }
}

/// A pull request's new run ends its old one, and pushes wait for each other. Every other run has a group to itself.
pub fn concurrency(suite: &Suite) -> Option<Value> {
    let mut groups = Vec::new();
    if suite.pull_request.is_some() {
        groups
            .extend(other_label(suite).map(|expression| format!("{expression} && format('run-{{0}}', github.run_id)")));
        groups.push("github.event.pull_request.number".into());
    }
    groups.extend(suite.push.as_ref().map(|_| "github.event_name == 'push' && 'push'".into()));
    let usual = json!({
        "group": format!("{}-${{{{ {} || github.run_id }}}}", suite.name, groups.join(" || ")),
        "cancel-in-progress": "${{ github.event_name == 'pull_request' }}",
    });
    suite.workflow.concurrency.clone().or((!groups.is_empty()).then_some(usual))
}
