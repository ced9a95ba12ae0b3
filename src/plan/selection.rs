//! Which variants and plain jobs a trigger asks for, and why.

use super::expand::{every_variant, param_sets};
use super::{Branch, Since, Trigger};
use crate::series::selector::Selection;
use crate::spec::events;
use crate::suite::inputs::Inputs;
use crate::suite::{NothingTicked, PullRequests, Pushes, Suite, rotation};
use crate::util::text::flexible::Labels;
use crate::util::text::format::list;
use crate::util::text::patterns::Patterns;
use anyhow::{Context, Result, anyhow, bail};
use indexmap::IndexMap;

/// What a trigger asks for.
#[derive(Debug, Default)]
pub struct Request {
    pub chosen: Selection,
    /// The sets that take the place of the workloads.
    pub param_lists: Option<String>,
    /// Further cells, of which only what has changed runs.
    pub if_changed: Option<(Selection, Since)>,
    pub group: Option<String>,
    pub reason: String,
    /// Whether the inputs decided, and not a rule of the suite.
    pub is_by_hand: bool,
}

fn nothing(reason: impl Into<String>) -> Request {
    Request { reason: reason.into(), ..Default::default() }
}

pub fn select(suite: &Suite, trigger: &Trigger, inputs: &Inputs) -> Result<Request> {
    if trigger.event == events::SCHEDULE {
        // GitHub runs a schedule only on the default branch.
        if let Some(git_ref) = trigger.git_ref.as_ref().filter(|_| trigger.branch(&suite.main_branch) == Branch::Other)
        {
            let file = &suite.file;
            let branch = git_ref.trim_start_matches("refs/heads/");
            bail!(
                "{file}: the schedule runs on `{branch}`, and only `{}` publishes; set `main_branch: {branch}`",
                suite.main_branch
            );
        }
        Ok(scheduled(suite, trigger))
    } else if trigger.is_pull_request() {
        pull_request(suite, trigger)
    } else if let Some(rules) = suite.push.as_ref().filter(|_| trigger.event == events::PUSH) {
        push(suite, rules, trigger)
    } else {
        by_hand(suite, trigger, inputs)
    }
}

fn scheduled(suite: &Suite, trigger: &Trigger) -> Request {
    let Some(schedule) = &suite.schedule else { return nothing("the suite has no schedule") };
    let now = trigger.run.time;
    let by_cron = trigger.cron.as_ref().and_then(|cron| Some((rotation::group_named_by(schedule, cron, now)?, cron)));
    let day = rotation::scheduled_day(schedule, now);
    let occurrence = format!("{day} {} {}", schedule.at.format("%H:%M"), schedule.timezone);
    let (group, reason) = match (by_cron, schedule.group_on(day)) {
        (Some((group, cron)), _) => (group, format!("scheduled by the cron {cron}")),
        (None, Some(group)) => (group, format!("scheduled for {occurrence}")),
        (None, None) => return nothing(format!("nothing is scheduled for {occurrence}")),
    };
    Request { chosen: group.members.clone(), group: group.name.clone(), reason, ..Default::default() }
}

fn pull_request(suite: &Suite, trigger: &Trigger) -> Result<Request> {
    let Some(rules) = &suite.pull_request else { return Ok(nothing("the suite does not run on pull requests")) };
    let pull = &trigger.pull_request;
    let base = pull.base.as_ref().unwrap_or(&suite.main_branch);
    let branches = rules.branches.as_ref().map_or(std::slice::from_ref(&suite.main_branch), |labels| &labels.0);
    let rule_of = |label: &String| rules.labels.iter().find(|(name, _)| name.to_lowercase() == label.to_lowercase());
    let would_push_an_image = !rules.compare && suite.builds_on_branches();
    Ok(if pull.is_closed {
        nothing("the pull request is closed")
    } else if pull.new_label.as_ref().is_some_and(|label| rule_of(label).is_none()) {
        nothing("the label is not among pull_request.labels")
    } else if pull.is_draft && !rules.drafts && pull.new_label.is_none() {
        nothing("the pull request is a draft")
    } else if pull.is_fork && !rules.forks {
        nothing("the pull request comes from a fork, and pull_request.forks is off")
    } else if would_push_an_image && (pull.is_fork || pull.is_by_dependabot) {
        let whose = if pull.is_fork { "a fork" } else { "Dependabot" };
        nothing(format!(
            "a pull request of {whose} gets no secrets, so its image cannot be pushed; pull_request.compare pushes none"
        ))
    } else if !Patterns::new(branches).map_err(|error| anyhow!(error))?.matches(base) {
        nothing(format!("the pull request targets {base}, not {}", list(branches, 5)))
    } else {
        // Whoever labelled a fork has not seen the commits that came after.
        let standing = if pull.is_fork { &[] } else { pull.labels.as_slice() };
        let labels: IndexMap<_, _> = pull.new_label.iter().chain(standing).filter_map(rule_of).collect();
        let mut selection = Request::default();
        let mut reasons = Vec::new();
        if let Some(models) = &rules.models {
            selection.chosen = named(suite, models)?;
            reasons.push(format!("pull requests run {}", list(&models.0, 10)));
        }
        for (label, models) in labels {
            if PullRequests::is_for_changes(models) {
                let since = Since::MergeBase { branch: base.clone(), otherwise: pull.base_commit.clone() };
                selection.if_changed = Some((Selection::of(every_variant(suite)), since));
            } else {
                selection.chosen.add(named(suite, models)?);
            }
            reasons.push(format!("the label {label} runs {}", list(&models.0, 10)));
        }
        selection.reason =
            if reasons.is_empty() { "no label asks for a run of this commit".into() } else { reasons.join("; ") };
        selection
    })
}

fn named(suite: &Suite, models: &Labels) -> Result<Selection> {
    Ok(suite.select(models)?)
}

/// GitHub drops all waiting runs but the newest, so a push answers for those before it too.
fn push(suite: &Suite, rules: &Pushes, trigger: &Trigger) -> Result<Request> {
    if trigger.branch(&suite.main_branch) == Branch::Other {
        return Ok(nothing(format!("only a push to {} starts a run", suite.main_branch)));
    }
    let ids = rules.models.as_ref().map_or(Ok(Selection::of(every_variant(suite))), |models| named(suite, models))?;
    if trigger.creates_the_branch() {
        return Ok(Request { chosen: ids, ..nothing(format!("the first push to {}", suite.main_branch)) });
    }
    let since = Since::LastMeasured { otherwise: trigger.before.clone() };
    Ok(Request { if_changed: Some((ids, since)), ..nothing("a push") })
}

fn by_hand(suite: &Suite, trigger: &Trigger, inputs: &Inputs) -> Result<Request> {
    let by_default = suite.manual.param_lists.clone().filter(|_| trigger.changed_since.is_none());
    let param_lists = inputs.param_lists.clone().or(by_default).filter(|sets| !sets.eq_ignore_ascii_case("all"));
    let sets = param_sets(suite, param_lists.as_deref())?;
    let catalog = suite.catalog(sets.as_deref());
    let select = |selector: &str, chosen: Selection| {
        catalog.select(selector, chosen).with_context(|| format!("{}: input `models`", suite.file))
    };
    let mut chosen = Selection::default();
    for members in inputs.ticked.values() {
        chosen.add(members.clone());
    }
    let mut reasons = Vec::new();
    if !chosen.is_empty() {
        reasons.push(format!("ticked {}", list(inputs.ticked.keys(), 30)));
    }
    if let Some(models) = &inputs.models {
        chosen = select(models, chosen)?;
        reasons.push(format!("models is {}", crate::util::text::format::clip(models, 500)));
    }
    if reasons.is_empty() && trigger.changed_since.is_some() {
        chosen = Selection::of(every_variant(suite));
        reasons.push("all models".into());
    }
    if reasons.is_empty() && !trigger.narrowing.is_empty() {
        chosen = select("all", chosen)?;
        reasons.push("what --tag and --filter match".into());
    }
    if reasons.is_empty()
        && suite.manual.nothing_ticked == NothingTicked::All
        && [events::MANUAL, events::CALL].contains(&trigger.event.as_str())
    {
        chosen = select("all", chosen)?;
        reasons.push("nothing was ticked, which this suite takes as all".into());
    }
    // Its caller would take a green run for a passed benchmark.
    if reasons.is_empty() && trigger.event == events::CALL {
        bail!("{}: the calling workflow names no `models`; expected ids, tags or all", suite.file);
    }
    let reason = if reasons.is_empty() { "nothing was ticked or named in models".into() } else { reasons.join("; ") };
    Ok(Request { chosen, param_lists, if_changed: None, group: None, reason, is_by_hand: true })
}
