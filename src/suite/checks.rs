//! Checks the suite-wide sections.

use super::at::At;
use super::sections::PullRequests;
use super::{Suite, parse_param_lists, schedule_keys};
use crate::series::FailOn;
use crate::spec::{CELL_PLACEHOLDERS, JOB_PLACEHOLDERS, events};
use crate::util::text;
use crate::util::text::flexible::Labels;
use crate::util::text::patterns::Patterns;
use anyhow::Result;

/// The names in a form, and `base`, which a build fills.
const TAKEN_NAMES: [&str; 5] = ["models", "param_lists", "publish_to_dashboard", "called", "base"];

pub fn check_settings(suite: &Suite, at: &At) -> Result<()> {
    if let Some(rules) = &suite.pull_request {
        check_selections(suite, rules, &at.key("pull_request"))?;
        at.key("pull_request").repository(&rules.repository)?;
        if let Some(branches) = &rules.branches {
            Patterns::new(&branches.0).map_err(|error| at.key("pull_request.branches").error(error))?;
        }
        check_gates(&rules.fail_on, &at.key("pull_request.fail_on"))?;
    }
    if let Some(rules) = &suite.push {
        rules.models.iter().try_for_each(|models| schedule_keys::select(suite, models, &at.key("push")).map(drop))?;
        at.key("push").repository(&rules.repository)?;
        if suite.workflow.on.contains_key("push") {
            return Err(at.key("push").error("`workflow.on` has `push` too; keep one"));
        }
    }
    let containers = suite.variants.iter().map(|variant| &variant.settings.recipe.container);
    let is_wrong = |folder: &&String| !folder.starts_with('/') || folder.contains([':', ',']);
    if let Some(folder) = containers.filter_map(|container| container.checkout.as_ref()).find(is_wrong) {
        return Err(at
            .key("container.checkout")
            .error(format!("found `{folder}`; expected a folder such as /workspace")));
    }
    let runners = suite.manual.runners.as_ref().map(|runners| &runners.0);
    if runners.is_some_and(|labels| labels.is_empty() || labels.iter().any(|label| label.contains(['{', '\n']))) {
        return Err(at.key("manual.runners").error("expected the labels of one or more runners"));
    }
    at.key("manual.max_gpu_hours").hours(suite.manual.max_gpu_hours)?;
    at.key("workflow.deadline_hours").hours(suite.workflow.deadline_hours)?;
    if let Some(sets) = &suite.manual.param_lists {
        parse_param_lists(sets).map_err(|error| at.key("manual.param_lists").error(error))?;
    }
    check_gates(&suite.manual.fail_on, &at.key("manual.fail_on"))?;
    check_gates(&suite.manual.fail_on_branches, &at.key("manual.fail_on_branches"))?;
    check_inputs(suite, &at.key("inputs"))?;
    if let Some(days) = suite.workflow.retention_days.filter(|days| !(1..=400).contains(days)) {
        return Err(at.key("workflow.retention_days").error(format!("found {days}; expected days from 1 to 400")));
    }
    if suite.workflow.jobs.run.timeout_minutes.is_some() {
        return Err(at
            .key("workflow.jobs.run.timeout-minutes")
            .error("comes from the suite's `timeout_minutes`; set that"));
    }
    at.key("workflow").runner(&suite.workflow.runner)?;
    if suite.local_only && (suite.schedule.is_some() || suite.pull_request.is_some() || suite.push.is_some()) {
        return Err(at.key("local_only").error("a local suite cannot have a `schedule`, `push` or `pull_request`"));
    }
    if let Some(releases) = &suite.publish.releases {
        Patterns::new(&releases.0).map_err(|error| at.key("publish.releases").error(error))?;
    }
    if let Some(notify) = &suite.publish.notify {
        let at = at.key("publish.notify.secret");
        if at.variable(&notify.secret).is_err() {
            // It may be the address itself, which the line would show.
            anyhow::bail!(
                "{}: publish.notify.secret: expected the name of a secret, such as SLACK_WEBHOOK, and not its value",
                at.place()
            );
        }
        if !suite.publish.enabled {
            return Err(at.error("news comes from the site, and `publish.enabled` is false; remove one of them"));
        }
    }
    let install = &suite.workflow.install;
    let is_digest =
        install.sha256.as_ref().is_some_and(|hex| hex.len() == 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit()));
    if install.url.is_some() != is_digest {
        return Err(at.key("workflow.install").error("expected both `url` and a `sha256` of 64 hexadecimal digits"));
    }
    Ok(())
}

fn check_selections(suite: &Suite, rules: &PullRequests, at: &At) -> Result<()> {
    match &rules.models {
        Some(models) => _ = schedule_keys::select(suite, models, at)?,
        None if rules.labels.is_empty() => return Err(at.error("missing key `models`, or else `labels`")),
        None => {}
    }
    for (label, selection) in &rules.labels {
        let at = at.key("labels").key(label);
        if label.trim().is_empty() || label.contains("${{") || label.contains(char::is_control) {
            return Err(at.error(format!("found `{label}`; expected the name of a label")));
        }
        if !PullRequests::is_for_changes(selection)
            && suite.select(selection).map_err(|error| at.error(error))?.is_empty()
        {
            return Err(at.error("selects nothing, so it can never yield a cell"));
        }
    }
    Ok(())
}

fn check_gates(gates: &Option<Labels>, at: &At) -> Result<()> {
    for gate in gates.iter().flat_map(|gates| &gates.0).flat_map(|gates| gates.split(',')) {
        if FailOn::names().all(|known| known != gate) {
            return Err(at.error(format!("unknown value `{gate}`; {}", text::suggest(gate, FailOn::names()))));
        }
    }
    Ok(())
}

fn check_inputs(suite: &Suite, at: &At) -> Result<()> {
    for (name, input) in &suite.inputs {
        let at = at.key(name);
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_') {
            return Err(at.error(format!("found `{name}`; expected lower-case letters and `_`")));
        }
        if suite.variants.iter().any(|variant| variant.named.axes.contains_key(name)) {
            return Err(at.error(format!("`{name}` is also an axis; rename one")));
        }
        let taken = [&TAKEN_NAMES, CELL_PLACEHOLDERS, JOB_PLACEHOLDERS, &[suite.image_input.as_str()]].concat();
        // Only in a command does `{args}` mean anything else, and no input is filled there but a plain job's.
        let is_free = name == events::ARGS && suite.jobs.is_empty();
        if taken.contains(&name.as_str()) && !is_free {
            return Err(at.error(format!("`{name}` is one of benchgrid's own names; choose another")));
        }
        if let Some(refusal) = super::secret_input(name, &input.default) {
            // The line itself would show the secret.
            anyhow::bail!("{}: {refusal}", at.place());
        }
        if !input.options.is_empty() && !input.options.contains(&input.default) {
            return Err(at.key("default").error(format!("found `{}`; expected one of its `options`", input.default)));
        }
    }
    Ok(())
}
