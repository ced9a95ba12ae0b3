//! Everything that the templates need, worked out and made safe beforehand.

use crate::plan::inputs::{self, Checkbox, Covers};
use crate::plan::rotation::{self, Cron};
use crate::suite::settings::{Install, NothingTicked};
use crate::suite::{Labels, Suite};
use crate::text::format::{clip, count};
use crate::text::{self, yaml};
use anyhow::{Result, bail};
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::Value;

const MOST_INPUTS: usize = 25;
const ACTIONS: [(&str, &str); 3] = [
    ("checkout", "actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1"),
    ("upload-artifact", "actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0"),
    ("download-artifact", "actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1"),
];

#[derive(Serialize)]
pub struct WorkflowContext {
    name: String,
    /// The suite's path, as a shell word.
    suite: String,
    checkboxes: Vec<FormBox>,
    models_help: String,
    param_lists_help: Option<String>,
    image_input: Option<String>,
    pins_image: bool,
    crons: Vec<Cron>,
    /// Keeps forks from queueing jobs.
    plan_condition: String,
    pull_request: Option<PullRequest>,
    has_cells: bool,
    reruns: bool,
    publishes: bool,
    keeps_issues: bool,
    /// Flags that name the site, with a space before each.
    site_flags: String,
    write_flags: &'static str,
    dashboard_flag: String,
    branch: String,
    dir: String,
    max_parallel: Option<u32>,
    runner: String,
    build_runner: String,
    install: Install,
    actions: IndexMap<String, String>,
    /// The secrets that the container gets, and all that a job's steps use.
    container_secrets: Vec<String>,
    job_secrets: IndexSet<String>,
    before_checkout: String,
    before_build: String,
    after_build: String,
    before_job: String,
    after_job: String,
}

#[derive(Serialize)]
struct FormBox {
    input: String,
    label: String,
}

#[derive(Serialize)]
struct PullRequest {
    branches: String,
    paths: Option<String>,
    fail_on: String,
}

/// GitHub evaluates `${{ }}` wherever it stands, even in quotes.
pub fn without_expressions(text: &str) -> String {
    text.replace("${{", "$ {{")
}

fn list(labels: &[String]) -> String {
    yaml::inline(&labels.iter().map(|label| without_expressions(label)).collect())
}

fn runs_on(labels: Option<&Labels>) -> String {
    labels.map_or("ubuntu-latest".into(), |labels| {
        if labels.0.len() == 1 { text::escape::yaml(&without_expressions(&labels.0[0])) } else { list(&labels.0) }
    })
}

fn shell_word(what: &str, text: &str) -> Result<String> {
    if text.contains("${{") || text.contains(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}')) {
        bail!("{what} is `{text}`; expected no line break and no `${{{{`");
    }
    Ok(text::join_words([text]))
}

/// The models' checkboxes if they fit, and otherwise as many kinds of wider ones as do.
fn fitting_checkboxes(suite: &Suite, room: usize) -> Vec<FormBox> {
    let all = inputs::checkboxes(suite);
    let choices = [&[Covers::Model][..], &[Covers::Group, Covers::Family], &[Covers::Family], &[Covers::Group]];
    let chosen = |kinds: &[Covers]| all.iter().filter(|checkbox| kinds.contains(&checkbox.covers)).collect::<Vec<_>>();
    let fitting =
        choices.into_iter().map(chosen).find(|boxes| !boxes.is_empty() && boxes.len() <= room).unwrap_or_default();
    let form_box = |checkbox: &Checkbox| {
        let size = if checkbox.covers == Covers::Model {
            String::new()
        } else {
            format!(" ({}): {}", count(checkbox.members.len(), "model"), text::format::list(&checkbox.members, 3))
        };
        FormBox { input: checkbox.input.clone(), label: format!("{}{size}", checkbox.label) }
    };
    fitting.into_iter().map(form_box).collect()
}

fn actions(suite: &Suite) -> Result<IndexMap<String, String>> {
    let mut actions: IndexMap<String, String> =
        ACTIONS.map(|(name, pin)| (name.replace('-', "_"), pin.to_string())).into();
    for (name, reference) in &suite.workflow.actions {
        let Some(pin) = actions.get_mut(&name.replace('-', "_")) else {
            bail!("workflow.actions: unknown action `{name}`; {}", text::suggest(name, ACTIONS.map(|(name, _)| name)));
        };
        *pin = text::escape::yaml(&without_expressions(reference));
    }
    Ok(actions)
}

fn steps(key: &str, steps: &[IndexMap<String, Value>], condition: Option<&str>) -> Result<String> {
    let step = |(index, step): (usize, &IndexMap<String, Value>)| {
        if step.get("run").and_then(Value::as_str).is_some_and(|script| script.contains("${{")) {
            bail!(
                "workflow.steps.{key}[{index}]: `run` holds `${{{{ }}}}`, which is pasted into the script; pass the \
                 value through `env`"
            );
        }
        if step.contains_key("run") == step.contains_key("uses") {
            bail!("workflow.steps.{key}[{index}]: expected either `run` or `uses`");
        }
        let mut step: serde_json::Map<_, _> = step.clone().into_iter().collect();
        condition.into_iter().for_each(|condition| _ = step.entry("if").or_insert(condition.into()));
        Ok(yaml::block_item(&step, 6))
    };
    steps.iter().enumerate().map(step).collect()
}

fn secrets_in(text: &str) -> impl Iterator<Item = String> {
    let name = |rest: &str| rest.chars().take_while(|c| c.is_ascii_alphanumeric() || *c == '_').collect::<String>();
    text.split("secrets.").skip(1).map(name)
}

fn pull_request(suite: &Suite) -> Result<Option<PullRequest>> {
    let Some(rules) = &suite.pull_request else { return Ok(None) };
    let fail_on = rules.fail_on.as_ref().map_or("failed,missing,partial,regressed".into(), |gates| gates.0.join(","));
    Ok(Some(PullRequest {
        branches: list(rules.branches.as_ref().map_or(std::slice::from_ref(&suite.main_branch), |labels| &labels.0)),
        paths: rules.paths.as_ref().map(|paths| list(&paths.0)),
        fail_on,
    }))
}

fn plan_condition(suite: &Suite) -> String {
    let limits = [
        ("schedule", suite.schedule.as_ref().and_then(|schedule| schedule.repository.as_ref())),
        ("pull_request", suite.pull_request.as_ref().and_then(|rules| rules.repository.as_ref())),
    ];
    let limit = |(event, repository): (&str, Option<&String>)| {
        Some(format!("(github.event_name != '{event}' || github.repository == '{}')", repository?))
    };
    limits.into_iter().filter_map(limit).collect::<Vec<_>>().join(" && ")
}

impl WorkflowContext {
    pub fn new(suite: &Suite, path: &str) -> Result<Self> {
        let (settings, site) = (&suite.workflow, &suite.publish);
        let has_cells = !suite.variants.is_empty();
        let publishes = has_cells && site.enabled;
        let image_input = suite.image.as_ref().map(|_| suite.image_input().to_string());
        if let Some(name) = image_input.as_ref().filter(|name| inputs::input_name(name) != **name) {
            bail!("image.input is `{name}`; expected letters, digits, `-` and `_`, not starting with a digit");
        }
        let usual = suite.manual.param_lists.as_ref().map_or("the suite's workloads".into(), |sets| clip(sets, 80));
        let param_lists_help = suite
            .takes_param_lists()
            .then(|| format!("isl,osl,concurrency,ratio sets, separated by ; (empty: {usual})"));
        let other_inputs =
            1 + usize::from(param_lists_help.is_some()) + usize::from(image_input.is_some()) + usize::from(publishes);
        let room =
            settings.max_inputs.map_or(MOST_INPUTS, |most| MOST_INPUTS.min(most as usize)).saturating_sub(other_inputs);
        let all_by_default =
            if suite.manual.nothing_ticked == NothingTicked::All { " (nothing chosen: all)" } else { "" };
        let defaults = crate::suite::settings::Publishing::default();
        let mut site_flags = String::new();
        for (flag, value, usual) in [("branch", &site.branch, &defaults.branch), ("dir", &site.dir, &defaults.dir)] {
            site_flags.extend(
                (value != usual).then_some(format!(" --{flag} {}", shell_word(&format!("publish.{flag}"), value)?)),
            );
        }
        let (before_job, after_job) = (
            steps("before_job", &settings.steps.before_job, None)?,
            steps("after_job", &settings.steps.after_job, Some("always()"))?,
        );
        let before_checkout = steps("before_checkout", &settings.steps.before_checkout, None)?;
        let in_steps: Vec<_> =
            [&before_checkout, &before_job, &after_job].into_iter().flat_map(|steps| secrets_in(steps)).collect();
        let used = suite.container.secrets.iter().cloned().chain(in_steps);
        Ok(Self {
            name: suite.name.clone(),
            suite: shell_word("the suite's path", path)?,
            checkboxes: fitting_checkboxes(suite, room),
            models_help: format!("Ids, patterns, tags or groups, separated by commas, or all{all_by_default}"),
            pins_image: suite.image.as_ref().is_some_and(|image| image.pin != Some(false)),
            crons: suite.schedule.as_ref().map(rotation::crons).unwrap_or_default(),
            plan_condition: plan_condition(suite),
            pull_request: pull_request(suite)?,
            reruns: has_cells && suite.rerun_budget > 0,
            keeps_issues: publishes && site.issues,
            write_flags: if site.data_only { " --data-only" } else { "" },
            dashboard_flag: site
                .url
                .as_ref()
                .map(|url| shell_word("publish.url", url))
                .transpose()?
                .map(|url| format!(" --dashboard-url {url}"))
                .unwrap_or_default(),
            branch: site.branch.clone(),
            dir: site.dir.clone(),
            max_parallel: suite.max_parallel,
            runner: runs_on(settings.runner.as_ref()),
            build_runner: runs_on(
                suite.image.as_ref().and_then(|image| image.build.runner.as_ref()).or(settings.runner.as_ref()),
            ),
            install: settings.install.clone(),
            actions: actions(suite)?,
            container_secrets: suite.container.secrets.clone(),
            job_secrets: used.filter(|name| !name.is_empty() && !name.eq_ignore_ascii_case("GITHUB_TOKEN")).collect(),
            before_build: steps("before_build", &settings.steps.before_build, None)?,
            after_build: steps("after_build", &settings.steps.after_build, Some("always()"))?,
            before_checkout,
            before_job,
            after_job,
            param_lists_help,
            image_input,
            has_cells,
            publishes,
            site_flags,
        })
    }
}
