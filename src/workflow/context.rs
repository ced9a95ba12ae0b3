//! Everything that the templates need, worked out and made safe beforehand.

use super::form::Form;
use super::passthrough::{Defaults, entries, job_keys, literal, steps, without_expressions};
use super::triggers::{self, Conditions, PullRequest, Push};
use crate::spec::events;
use crate::suite::choices::input_name;
use crate::suite::rotation::{self, Cron};
use crate::suite::workflow::Access::{Read, Write};
use crate::suite::workflow::{Install, JobKeys};
use crate::suite::workflow_secrets::secrets_in;
use crate::suite::{Notify, Publishing, Suite};
use crate::util::text::{self, yaml};
use anyhow::{Result, bail};
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::{Map, Value, json};

const ACTIONS: [(&str, &str); 3] = [
    ("checkout", "actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1"),
    ("upload-artifact", "actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0"),
    ("download-artifact", "actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1"),
];

/// The report's outputs that own steps and a calling workflow get.
const COUNTS: [&str; 7] = ["passed", "partial", "failed", "missing", "regressed", "suspect", "improved"];
/// A login would fail for a fork or for Dependabot, and an experiment pushes nothing.
const HAS_SECRETS: &str = "${{ github.actor != 'dependabot[bot]' && \
    (!github.event.pull_request || github.event.pull_request.head.repo.full_name == github.repository) }}";
/// Long enough to re-run a job a week later. Each plan holds a copy of benchgrid.
const RETENTION_DAYS: u32 = 14;

/// The values that the workflow templates are filled with.
#[derive(Serialize)]
pub struct WorkflowContext {
    name: String,
    title: String,
    /// The suite's path, as a shell word.
    suite: String,
    /// The flags by which `benchgrid github` finds its runs.
    pub runs_flags: String,
    form: Form,
    crons: Vec<Cron>,
    pull_request: Option<PullRequest>,
    /// With `compare`, a pull request gets a comparison in place of a report.
    reports_on_pull_requests: bool,
    /// Whether the event can be `workflow_run`, its own or a caller's.
    may_follow_a_run: bool,
    push: Option<Push>,
    deadline_hours: Option<String>,
    /// The site's flags, where planning needs the history to keep a run within its cap.
    flags_for_estimates: String,
    main_branch: String,
    /// The same, as text in an expression.
    main_branch_literal: String,
    /// The suite's further triggers and top-level keys, as YAML.
    other_triggers: String,
    top_keys: String,
    conditions: Conditions,
    has_image: bool,
    has_several_images: bool,
    pins_image: bool,
    has_cells: bool,
    /// Whether any job is in the shards, and not among the `ordered`.
    has_shards: bool,
    ordered: Vec<OrderedJob>,
    moves_tags: bool,
    reruns: bool,
    profiles: bool,
    publishes: bool,
    keeps_issues: bool,
    notify: Option<Notify>,
    /// Flags that name the site, with a space before each.
    pub site_flags: String,
    pub write_flags: &'static str,
    dashboard_flag: String,
    max_parallel: Option<u32>,
    runner: String,
    build_runner: String,
    install: Install,
    actions: IndexMap<String, String>,
    checkout_inputs: String,
    /// The same, with every commit.
    full_checkout_inputs: String,
    retention_days: u32,
    /// Starts each artifact's name, since the suites that one workflow calls share their run.
    artifact_prefix: String,
    counts: [&'static str; 7],
    keys: IndexMap<&'static str, String>,
    steps: IndexMap<&'static str, Vec<String>>,
    secrets: Secrets,
}

/// A plain job that is a job of the workflow itself, so that GitHub orders it.
#[derive(Serialize)]
struct OrderedJob {
    id: String,
    key: String,
    needs: Vec<String>,
}

#[derive(Serialize)]
struct Secrets {
    container: Vec<String>,
    /// Those that a benchmark job uses, and that any job does.
    job: IndexSet<String>,
    all: IndexSet<String>,
}

fn shell_word(what: &str, text: &str) -> Result<String> {
    if text.contains("${{") || text.contains(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}')) {
        bail!("{what} is `{text}`; expected no line break and no `${{{{`");
    }
    Ok(text::join_words([text]))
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

fn ordered_jobs(suite: &Suite) -> Vec<OrderedJob> {
    let ordered = suite.ordered_jobs();
    // The number keeps apart two ids that GitHub would spell alike.
    let key = |id: &String| format!("job{}-{}", ordered.get_index_of(id).unwrap_or(0) + 1, input_name(id));
    let jobs = suite.jobs.iter().filter(|job| ordered.contains(&job.id));
    jobs.map(|job| OrderedJob { id: job.id.clone(), key: key(&job.id), needs: job.needs.iter().map(key).collect() })
        .collect()
}

fn reports_on_pull_requests(suite: &Suite) -> bool {
    suite.pull_request.as_ref().is_some_and(|rules| !rules.compare)
}

fn keys(suite: &Suite, keeps_issues: bool) -> IndexMap<&'static str, String> {
    let jobs = &suite.workflow.jobs;
    let reads = [("contents", Read), ("actions", Read)];
    let comments = Vec::from_iter(reports_on_pull_requests(suite).then_some(("pull-requests", Write)));
    let issues = Vec::from_iter(keeps_issues.then_some(("issues", Write)));
    let writes = [("contents", Write), ("actions", Read), ("pages", Write)];
    // Planning may first build benchgrid, and a step before it may wait for hours.
    let minutes_to_plan = if suite.workflow.steps.before_plan.is_empty() { 60 } else { 360 };
    let caller = JobKeys { permissions: jobs.run.permissions.clone(), ..Default::default() };
    IndexMap::from([
        ("plan", job_keys(&jobs.plan, &reads[..1], Some(minutes_to_plan))),
        ("build", job_keys(&jobs.build, &reads, Some(360))),
        ("caller", job_keys(&caller, &reads, None)),
        ("run", job_keys(&jobs.run, &reads, None)),
        ("suspects", job_keys(&JobKeys::default(), &reads, Some(60))),
        ("report", job_keys(&jobs.report, &[&reads[..], &comments].concat(), Some(120))),
        ("publish", job_keys(&jobs.publish, &[&writes[..], &issues].concat(), Some(120))),
    ])
}

fn own_steps(suite: &Suite) -> Result<IndexMap<&'static str, Vec<String>>> {
    let report_env = |outputs: &str| {
        let counts = COUNTS.map(|name| (name.to_uppercase(), json!(format!("${{{{ {outputs}.outputs.{name} }}}}"))));
        [("REPORT_DIR".to_string(), json!("${{ runner.temp }}/report"))].into_iter().chain(counts).collect()
    };
    let always = || Defaults { condition: Some("always()"), ..Default::default() };
    let with_fields = |defaults: Defaults| Defaults { has_fields: true, ..defaults };
    let builds = suite.builds_on_branches();
    let none = Vec::new();
    let when = |condition| Defaults { condition: Some(condition), ..Default::default() };
    let own = &suite.workflow.steps;
    let places = [
        ("before_plan", &own.before_plan, Defaults::default()),
        ("before_checkout", &own.before_checkout, Defaults::default()),
        ("before_build", &own.before_build, Defaults::default()),
        ("after_build", &own.after_build, always()),
        ("before_job", &own.before_job, with_fields(Defaults::default())),
        ("after_job", &own.after_job, with_fields(always())),
        // An experiment builds its images where it measures.
        ("before_experiment", if builds { &own.before_build } else { &none }, when(HAS_SECRETS)),
        ("after_experiment", if builds { &own.after_build } else { &none }, always()),
        (
            "after_report",
            &own.after_report,
            Defaults { condition: Some("${{ !cancelled() }}"), env: report_env("steps.report"), has_fields: false },
        ),
        ("after_publish", &own.after_publish, Defaults { env: report_env("needs.report"), ..Default::default() }),
    ];
    places.into_iter().map(|(key, own, defaults)| Ok((key, steps(key, own, &defaults)?))).collect()
}

fn secrets(suite: &Suite) -> Secrets {
    let settings = &suite.workflow;
    let jobs = &suite.workflow.jobs;
    let own = &suite.workflow.steps;
    let mut job: IndexSet<String> = suite.secrets().iter().map(|name| name.to_uppercase()).collect();
    secrets_in(&json!([own.before_checkout, own.before_job, own.after_job, jobs.run, settings.checkout]), &mut job);
    let mut all = job.clone();
    secrets_in(
        &json!([own.before_plan, own.before_build, own.after_build, own.after_report, own.after_publish]),
        &mut all,
    );
    secrets_in(&json!([jobs.plan, jobs.build, jobs.report, jobs.publish]), &mut all);
    all.extend(suite.publish.notify.iter().map(|notify| notify.secret.to_uppercase()));
    for names in [&mut job, &mut all] {
        names.shift_remove("GITHUB_TOKEN");
    }
    Secrets { container: suite.secrets().into_iter().cloned().collect(), job, all }
}

fn top_keys(suite: &Suite) -> String {
    let concurrency = triggers::concurrency(suite);
    entries(
        Map::from_iter([
            ("run-name".into(), json!(suite.workflow.run_name)),
            ("concurrency".into(), json!(concurrency)),
        ]),
        0,
    )
}

fn site_flags(site: &Publishing) -> Result<String> {
    let usual = Publishing::default();
    let mut flags = String::new();
    for (flag, value, usual) in [("branch", &site.branch, &usual.branch), ("dir", &site.dir, &usual.dir)] {
        if value != usual {
            flags += &format!(" --{flag} {}", shell_word(&format!("publish.{flag}"), value)?);
        }
    }
    Ok(flags)
}

impl WorkflowContext {
    pub fn new(suite: &Suite, path: &str) -> Result<Self> {
        let settings = &suite.workflow;
        let site = &suite.publish;
        let has_cells = !suite.variants.is_empty();
        let publishes = suite.publishes();
        let callers = if suite.is_callable() { " --callers" } else { "" };
        let runner = settings.runner();
        let other_triggers = settings.on.iter().filter(|(trigger, _)| *trigger != events::CALL);
        let or_empty = |keys: &Value| if keys.is_null() { json!({}) } else { keys.clone() };
        let mut checkout_inputs = Map::from_iter([("persist-credentials".into(), json!(false))]);
        checkout_inputs.extend(settings.checkout.clone());
        let mut full_checkout_inputs = checkout_inputs.clone();
        full_checkout_inputs.insert("fetch-depth".into(), json!(0));
        let ordered = ordered_jobs(suite);
        Ok(Self {
            name: suite.name.clone(),
            title: settings.name.clone().unwrap_or(suite.name.clone()),
            runs_flags: format!("--workflow {}.yml{callers}", suite.name),
            suite: shell_word("the suite's path", path)?,
            form: Form::of(suite)?,
            crons: suite.schedule.as_ref().map(rotation::crons).unwrap_or_default(),
            pull_request: triggers::pull_request(suite),
            reports_on_pull_requests: reports_on_pull_requests(suite),
            may_follow_a_run: suite.is_callable() || settings.on.contains_key("workflow_run"),
            main_branch: suite.main_branch.clone(),
            main_branch_literal: triggers::quoted(&suite.main_branch),
            profiles: publishes && suite.profile_budget > 0,
            other_triggers: entries(
                other_triggers.map(|(trigger, keys)| (trigger.clone(), or_empty(keys))).collect(),
                2,
            ),
            top_keys: top_keys(suite),
            conditions: triggers::conditions(suite),
            push: triggers::push(suite),
            flags_for_estimates: if publishes && suite.manual.max_gpu_hours.is_some() {
                format!(r#" --remote "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"{}"#, site_flags(site)?)
            } else {
                String::new()
            },
            deadline_hours: settings.deadline_hours.map(|hours| hours.0.to_string()),
            has_image: suite.images().next().is_some(),
            has_several_images: suite.has_several_images(),
            pins_image: suite.images().any(|image| image.pin != Some(false)),
            has_cells,
            has_shards: has_cells || ordered.len() < suite.jobs.len(),
            ordered,
            moves_tags: suite.jobs.iter().any(|job| !job.on_main.is_empty()),
            reruns: has_cells && suite.rerun_budget > 0,
            publishes,
            keeps_issues: publishes && site.issues,
            notify: site.notify.clone(),
            site_flags: site_flags(site)?,
            write_flags: if site.data_only { " --data-only" } else { "" },
            dashboard_flag: match &site.url {
                Some(url) => format!(" --dashboard-url {}", shell_word("publish.url", url)?),
                None => String::new(),
            },
            max_parallel: suite.max_parallel,
            build_runner: literal(
                suite.images().next().and_then(|image| image.build.runner.as_ref()).unwrap_or(&runner),
            ),
            runner: literal(&runner),
            install: settings.install.clone(),
            actions: actions(suite)?,
            checkout_inputs: yaml::inline(&checkout_inputs.into()),
            full_checkout_inputs: yaml::inline(&full_checkout_inputs.into()),
            retention_days: settings.retention_days.unwrap_or(RETENTION_DAYS),
            artifact_prefix: if suite.is_callable() { format!("{}.", suite.name) } else { String::new() },
            counts: COUNTS,
            keys: keys(suite, publishes && site.issues),
            steps: own_steps(suite)?,
            secrets: secrets(suite),
        })
    }
}
