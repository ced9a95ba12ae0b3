//! What `check` knows beyond a suite's syntax: dead configuration, and what each trigger would run.

use super::changes::idle_paths;
use super::expand::expand_selection;
use super::{Decision, Trigger, cautions, decide, matrix, summary, whole_plan};
use crate::series::RunInfo;
use crate::series::selector::Selection;
use crate::spec::events::{self, Input};
use crate::suite::{PullRequests, Schedule, Suite, rotation};
use crate::util::clock;
use crate::util::text::flexible::Labels;
use crate::util::text::format::{count, field, list};
use anyhow::Result;
use indexmap::IndexSet;

/// What `check` has to say of a suite.
#[derive(Default)]
pub struct Review {
    /// How many variants or plain jobs the suite has, in words.
    pub contents: String,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
    /// A trigger, and what it runs.
    pub triggers: Vec<(String, String)>,
}

fn manual(models: Option<&str>) -> Trigger {
    Trigger {
        event: events::MANUAL.into(),
        inputs: models.map(Input::models).into_iter().collect(),
        ..Default::default()
    }
}

fn describe(Decision { plan, reason, .. }: &Decision) -> String {
    if plan.jobs.is_empty() {
        return format!("nothing ({reason})");
    }
    let plain_jobs = plan.jobs.iter().filter(|job| job.cells.is_empty()).map(|job| &job.id);
    let models: IndexSet<_> = plan.cells.iter().map(|cell| &cell.series.model).chain(plain_jobs).collect();
    let group = plan.group.as_ref().map(|group| format!("{group}: ")).unwrap_or_default();
    let shards = if plan.jobs.len() > matrix::MAX_JOBS { ", needs --shard" } else { "" };
    format!("{group}{}{shards} ({})", summary::size(plan), list(models, 3))
}

fn size_of(suite: &Suite, selection: &Selection) -> Result<String> {
    let cells = expand_selection(suite, selection, None)?.cells;
    let models: IndexSet<_> = cells.iter().map(|cell| &cell.series.model).collect();
    Ok(format!("{} ({})", count(cells.len(), "cell"), list(models, 3)))
}

fn size_of_named(suite: &Suite, models: &Labels) -> Result<String> {
    size_of(suite, &suite.select(models)?)
}

pub fn review(suite: &Suite) -> Result<Review> {
    let contents = if suite.variants.is_empty() {
        count(suite.jobs.len(), "plain job")
    } else {
        count(suite.variants.len(), "variant")
    };
    let mut review = Review { contents, warnings: cautions::of_suite(suite), ..Default::default() };
    // A run by hand says so when it is planned. Nobody watches a night.
    let whole = whole_plan(suite)?;
    review.warnings.extend(cautions::long_queue(&whole).filter(|_| suite.schedule.is_some()));
    review.warnings.extend(idle_paths(suite));
    let now = clock::now()?;
    review.warnings.extend(cautions::ended_known_issues(suite, now));
    let mut dead = IndexSet::new();
    for variant in suite
        .variants
        .iter()
        .filter(|variant| variant.shapes.iter().all(|shape| variant.limits.refuses(shape).is_some()))
    {
        let why = variant
            .shapes
            .first()
            .and_then(|shape| variant.limits.refuses(shape))
            .unwrap_or("it has no workloads".into());
        review.errors.push(format!("{}: `{}` can never yield a cell: {why}", variant.place, variant.named.id()));
        dead.insert(variant.named.id());
    }
    let mut show = |name: String, trigger: Trigger| {
        decide(suite, &trigger).map(|decision| review.triggers.push((name, describe(&decision))))
    };
    show("by hand, nothing ticked".into(), manual(None))?;
    show("by hand, models=all".into(), manual(Some("all")))?;
    show("pull request".into(), Trigger { event: events::PULL_REQUEST.into(), ..Default::default() })?;
    let mut of_changes = Vec::new();
    for (label, models) in suite.pull_request.iter().flat_map(|rules| &rules.labels) {
        let runs = if PullRequests::is_for_changes(models) {
            "what the pull request changes".into()
        } else {
            size_of_named(suite, models)?
        };
        of_changes.push((format!("label {label}"), runs));
    }
    if let Some(rules) = &suite.push {
        let among = size_of_named(suite, &rules.models.clone().unwrap_or(Labels(vec!["all".into()])))?;
        of_changes.push((format!("push to {}", suite.main_branch), format!("what has changed, of {among}")));
    }
    let run = RunInfo { time: now, ..Default::default() };
    let scheduled = |cron| Trigger { event: events::SCHEDULE.into(), cron, run: run.clone(), ..Default::default() };
    let Some(schedule) = &suite.schedule else {
        show("schedule".into(), scheduled(None))?;
        review.triggers.extend(of_changes);
        return Ok(review);
    };
    review.triggers.extend(of_changes);
    let crons = rotation::crons(schedule);
    for day in Schedule::WEEK {
        let name = format!("{day} {} {}", schedule.at.format("%H:%M"), schedule.timezone);
        let runs = match schedule.nights.iter().zip(&crons).find(|(group, _)| group.days.contains(&day)) {
            Some((group, _)) if schedule.budget_gpu_hours.is_some() => {
                format!("up to {} GPU-hours of {}", field(schedule.budget_gpu_hours), size_of(suite, &group.members)?)
            }
            Some((_, cron)) => describe(&decide(suite, &scheduled(Some(cron.text.clone())))?),
            None => "nothing".into(),
        };
        review.triggers.push((name, runs));
    }
    for group in schedule.groups.iter().filter(|group| group.members.ids().iter().all(|id| dead.contains(id))) {
        let name = group.name.as_ref().map_or("the schedule".into(), |name| format!("group `{name}`"));
        review.errors.push(format!("{}: {name} can never yield a cell: none of its models does", suite.file));
    }
    let is_scheduled = |id: &String| schedule.groups.iter().any(|group| group.members.cells_of(id).is_some());
    let mut unscheduled: Vec<_> = suite.variants.iter().map(|variant| variant.named.id()).collect();
    unscheduled.retain(|id| !is_scheduled(id) && schedule.except.cells_of(id).is_none());
    if !unscheduled.is_empty() {
        review.warnings.push(format!(
            "{}: never scheduled: {}; if that is meant, list them under schedule.except",
            suite.file,
            list(unscheduled, 20)
        ));
    }
    Ok(review)
}
