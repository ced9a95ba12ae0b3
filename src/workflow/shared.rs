//! The two workflows that serve all of a repository's suites: one for experiments, and one for decisions.

use super::context::WorkflowContext;
use super::passthrough::literal;
use super::render::{Workflow, render};
use super::triggers::quoted;
use crate::suite::Suite;
use crate::suite::rotation::{self, Cron};
use anyhow::Result;
use chrono::Duration;
use indexmap::IndexSet;
use serde::Serialize;

pub const FILES: [&str; 2] = ["benchgrid-experiments.yml", "benchgrid-decisions.yml"];

/// A schedule's run starts late, and must have been quiet for a while before it is given up.
const SLACK: Duration = Duration::minutes(30);

/// A suite that has workflows in the repository.
pub struct Member {
    pub suite: Suite,
    pub context: WorkflowContext,
}

#[derive(Serialize)]
struct Experiments<'a> {
    /// As a YAML list.
    names: String,
    suites: Vec<&'a WorkflowContext>,
    /// Each suite's job, less its key.
    jobs: Vec<String>,
}

#[derive(Serialize)]
struct Decisions<'a> {
    /// As a YAML list.
    names: String,
    sites: Vec<Site<'a>>,
    deadlines: Vec<Deadline<'a>>,
    crons: IndexSet<Cron>,
    deadline_condition: Option<String>,
}

/// Where a suite's history is. Its runs from before a rename are under its former names.
#[derive(Serialize)]
struct Site<'a> {
    names: Vec<&'a String>,
    flags: &'a str,
    write_flags: &'a str,
}

#[derive(Serialize)]
struct Deadline<'a> {
    name: &'a str,
    runs_flags: &'a str,
    hours: String,
}

/// They run where the first suite that says how to install benchgrid does, and install it in that way.
pub fn for_members(members: &[Member]) -> Result<Vec<Workflow>> {
    let Some(lead) = members.iter().find(|member| member.suite.workflow.install.is_set()).or(members.first()) else {
        return Ok(Vec::new());
    };
    let mut workflows = Vec::new();
    let experiments = experiments(members)?;
    if !experiments.suites.is_empty() {
        workflows
            .push(Workflow { file: FILES[0].into(), text: render("experiments", &lead.context, Some(experiments))? });
    }
    let decisions = decisions(members);
    if !decisions.sites.is_empty() || !decisions.deadlines.is_empty() {
        workflows.push(Workflow { file: FILES[1].into(), text: render("decisions", &lead.context, Some(decisions))? });
    }
    Ok(workflows)
}

fn experiments(members: &[Member]) -> Result<Experiments<'_>> {
    let mut names = Vec::new();
    let mut suites = Vec::new();
    let mut jobs = Vec::new();
    for Member { suite, context } in members.iter().filter(|member| !member.suite.variants.is_empty()) {
        names.push(&suite.name);
        suites.push(context);
        jobs.push(render("experiment-job", context, Some(()))?);
    }
    Ok(Experiments { names: literal(&names), suites, jobs })
}

fn decisions(members: &[Member]) -> Decisions<'_> {
    let publishing = || members.iter().filter(|member| member.suite.publishes());
    let mut names: IndexSet<&String> = publishing().map(|member| &member.suite.name).collect();
    let mut sites = Vec::new();
    for Member { suite, context } in publishing() {
        let mut own = vec![&suite.name];
        own.extend(suite.former_names.iter().filter(|name| names.insert(name)));
        sites.push(Site { names: own, flags: &context.site_flags, write_flags: context.write_flags });
    }

    let mut deadlines = Vec::new();
    let mut crons = IndexSet::new();
    let mut repositories = IndexSet::new();
    let mut shortest: Option<f64> = None;
    for Member { suite, context } in members {
        let Some(hours) = suite.workflow.deadline_hours.map(|hours| hours.0) else { continue };
        deadlines.push(Deadline { name: &suite.name, runs_flags: &context.runs_flags, hours: hours.to_string() });
        repositories.insert(suite.schedule.as_ref().and_then(|schedule| schedule.repository.as_deref()));
        shortest = Some(hours.min(shortest.unwrap_or(hours)));
        let delay = Duration::minutes((hours % 24.0 * 60.0) as i64) + SLACK;
        crons.extend(suite.schedule.as_ref().map(|schedule| rotation::daily_cron_after(schedule, delay)));
    }
    // These find the other runs, which may start at any time, and the nights that were still busy at their deadline.
    if let Some(hours) = shortest {
        let text = format!("43 */{} * * *", ((hours / 2.0) as u32).clamp(1, 6));
        crons.insert(Cron { text, timezone: None, group: None });
    }
    let is_here = |name: Option<&str>| Some(format!("github.repository == {}", quoted(name?)));
    let tests: Option<Vec<String>> = repositories.into_iter().map(is_here).collect();
    Decisions {
        names: literal(&names),
        sites,
        deadlines,
        crons,
        deadline_condition: tests.map(|tests| tests.join(" || ")),
    }
}
