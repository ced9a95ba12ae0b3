//! Which variants and plain jobs a trigger asks for, and why.

use super::expand::every_variant;
use super::{Branch, Since, Trigger};
use crate::spec::events;
use crate::suite::inputs::Inputs;
use crate::suite::{self, NothingTicked, PullRequests, Pushes, Suite, rotation};
use crate::util::text::flexible::Labels;
use crate::util::text::format::list;
use crate::util::text::patterns::Patterns;
use anyhow::{Result, anyhow, bail};
use indexmap::IndexMap;
use std::collections::BTreeSet;

#[derive(Debug, Default)]
pub struct Selection {
    pub ids: BTreeSet<String>,
    /// What `models` names that is no model, and so must be a cell's id, each with the error if it is not.
    pub cells: IndexMap<String, String>,
    /// Further variants, of which only what has changed runs.
    pub if_changed: Option<(BTreeSet<String>, Since)>,
    pub group: Option<String>,
    pub reason: String,
    /// Whether the inputs decided, and not a rule of the suite.
    pub is_by_hand: bool,
}

fn nothing(reason: impl Into<String>) -> Selection {
    Selection { reason: reason.into(), ..Default::default() }
}

pub fn select(suite: &Suite, trigger: &Trigger, inputs: &Inputs) -> Result<Selection> {
    if trigger.event == events::SCHEDULE {
        // GitHub runs a schedule only on the default branch.
        if let Some(git_ref) = trigger.git_ref.as_ref().filter(|_| trigger.branch(&suite.main_branch) == Branch::Other)
        {
            let (file, branch) = (&suite.file, git_ref.trim_start_matches("refs/heads/"));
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

fn scheduled(suite: &Suite, trigger: &Trigger) -> Selection {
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
    Selection { ids: group.members.clone(), group: group.name.clone(), reason, ..Default::default() }
}

fn pull_request(suite: &Suite, trigger: &Trigger) -> Result<Selection> {
    let Some(rules) = &suite.pull_request else { return Ok(nothing("the suite does not run on pull requests")) };
    let pull = &trigger.pull_request;
    let base = pull.base.as_ref().unwrap_or(&suite.main_branch);
    let branches = rules.branches.as_ref().map_or(std::slice::from_ref(&suite.main_branch), |labels| &labels.0);
    let rule_of = |label: &String| rules.labels.iter().find(|(name, _)| name.to_lowercase() == label.to_lowercase());
    Ok(if pull.is_closed {
        nothing("the pull request is closed")
    } else if pull.new_label.as_ref().is_some_and(|label| rule_of(label).is_none()) {
        nothing("the label is not among pull_request.labels")
    } else if pull.is_draft && !rules.drafts && pull.new_label.is_none() {
        nothing("the pull request is a draft")
    } else if pull.is_fork && !rules.forks {
        nothing("the pull request comes from a fork, and pull_request.forks is off")
    } else if !Patterns::new(branches).map_err(|error| anyhow!(error))?.matches(base) {
        nothing(format!("the pull request targets {base}, not {}", list(branches, 5)))
    } else {
        // Whoever labelled a fork has not seen the commits that came after.
        let standing = if pull.is_fork { &[] } else { pull.labels.as_slice() };
        let labels: IndexMap<_, _> = pull.new_label.iter().chain(standing).filter_map(rule_of).collect();
        let (mut selection, mut reasons) = (Selection::default(), Vec::new());
        if let Some(models) = &rules.models {
            selection.ids = named(suite, models)?;
            reasons.push(format!("pull requests run {}", list(&models.0, 10)));
        }
        for (label, models) in labels {
            if PullRequests::is_for_changes(models) {
                let since = Since::MergeBase { branch: base.clone(), otherwise: pull.base_commit.clone() };
                selection.if_changed = Some((every_variant(suite), since));
            } else {
                selection.ids.extend(named(suite, models)?);
            }
            reasons.push(format!("the label {label} runs {}", list(&models.0, 10)));
        }
        selection.reason =
            if reasons.is_empty() { "no label asks for a run of this commit".into() } else { reasons.join("; ") };
        selection
    })
}

fn named(suite: &Suite, models: &Labels) -> Result<BTreeSet<String>> {
    suite.select(&models.0.join(",")).map_err(|error| anyhow!(error))
}

/// GitHub drops all waiting runs but the newest, so a push answers for those before it too.
fn push(suite: &Suite, rules: &Pushes, trigger: &Trigger) -> Result<Selection> {
    if trigger.branch(&suite.main_branch) == Branch::Other {
        return Ok(nothing(format!("only a push to {} starts a run", suite.main_branch)));
    }
    let ids = rules.models.as_ref().map_or(Ok(every_variant(suite)), |models| named(suite, models))?;
    let since = Since::LastMeasured { otherwise: trigger.before.clone() };
    Ok(Selection { if_changed: Some((ids, since)), ..nothing("a push") })
}

fn by_hand(suite: &Suite, trigger: &Trigger, inputs: &Inputs) -> Result<Selection> {
    let select = |names: &str| suite.select(names).map_err(|error| anyhow!("{}: input `models`: {error}", suite.file));
    let mut ids: BTreeSet<String> = inputs.ticked.values().flatten().cloned().collect();
    let (mut reasons, mut cells) = (Vec::new(), IndexMap::new());
    if !ids.is_empty() {
        reasons.push(format!("ticked {}", list(inputs.ticked.keys(), 30)));
    }
    if let Some(models) = &inputs.models {
        for term in suite::terms(models) {
            match select(&term) {
                Ok(found) => ids.extend(found),
                Err(error) => _ = cells.insert(term.to_lowercase(), error.to_string()),
            }
        }
        reasons.push(format!("models is {}", crate::util::text::format::clip(models, 500)));
    }
    if reasons.is_empty() && trigger.changed_since.is_some() {
        ids = every_variant(suite);
        reasons.push("all models".into());
    }
    if reasons.is_empty() && !trigger.narrowing.is_empty() {
        ids = select("all")?;
        reasons.push("what --tag and --filter match".into());
    }
    if reasons.is_empty()
        && suite.manual.nothing_ticked == NothingTicked::All
        && [events::MANUAL, events::CALL].contains(&trigger.event.as_str())
    {
        ids = select("all")?;
        reasons.push("nothing was ticked, which this suite takes as all".into());
    }
    // Its caller would take a green run for a passed benchmark.
    if reasons.is_empty() && trigger.event == events::CALL {
        bail!("{}: the calling workflow names no `models`; expected ids, tags or all", suite.file);
    }
    let reason = if reasons.is_empty() { "nothing was ticked or named in models".into() } else { reasons.join("; ") };
    Ok(Selection { ids, cells, if_changed: None, group: None, reason, is_by_hand: true })
}
