//! The flags that say what started a run. Inside Actions, `GITHUB_*` variables supply their defaults.

use crate::github::runner;
use crate::plan::{Subject, Trigger};
use crate::series::RunInfo;
use crate::spec::events::{self, Input};
use crate::util::clock;
use crate::util::machine::{self, variable};
use anyhow::Result;
use chrono::{DateTime, Datelike, SubsecRound, Utc};
use std::path::PathBuf;

/// The identity of a run.
#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "The run")]
pub struct RunFlags {
    /// The git ref, as refs/heads/NAME [default: GITHUB_REF, else the checkout's branch]
    #[arg(long = "ref", value_name = "REF")]
    git_ref: Option<String>,
    /// The present time [default: the clock]
    #[arg(long, value_name = "RFC3339", value_parser = parse_time)]
    now: Option<DateTime<Utc>>,
    /// [default: GITHUB_RUN_ID, else a unique local one]
    #[arg(long, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    run_id: Option<String>,
    /// [default: GITHUB_RUN_ATTEMPT, else 1]
    #[arg(long, value_name = "N")]
    pub attempt: Option<u32>,
    /// [default: GITHUB_SHA]
    #[arg(long, value_name = "SHA")]
    commit: Option<String>,
}

pub fn parse_time(text: &str) -> Result<DateTime<Utc>, &'static str> {
    let time = text.trim().parse::<DateTime<Utc>>().ok().filter(|time| (1970..=9999).contains(&time.year()));
    time.ok_or("expected a time with its zone, such as 2026-05-18T15:00:00Z")
}

impl RunFlags {
    /// The trigger, less any inputs.
    pub fn trigger(&self) -> Result<Trigger> {
        let clock = clock::now()?;
        let git_ref = self.git_ref.clone().or_else(|| variable("GITHUB_REF"));
        let checkout =
            (git_ref.is_none() && machine::is_in_a_checkout()).then(|| Subject::Checkout(machine::current_branch()));
        let given = runner::Given { id: self.run_id.clone(), attempt: self.attempt, commit: self.commit.clone() };
        Ok(Trigger {
            event: variable("GITHUB_EVENT_NAME").unwrap_or(events::MANUAL.into()),
            git_ref,
            subjects: Vec::from_iter(checkout),
            run: RunInfo { time: self.now.unwrap_or(clock.trunc_subsecs(0)), ..runner::run_info(given, clock) },
            ..Default::default()
        })
    }
}

/// What started a run, and its inputs.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "The trigger")]
pub struct TriggerFlags {
    /// An input of the form, such as models, param_lists, image, args, runner or a checkbox; repeatable
    #[arg(long = "input", value_name = "KEY=VALUE", value_parser = parse_input)]
    inputs: Vec<Input>,
    /// Such as schedule or pull_request [default: GITHUB_EVENT_NAME, else a manual run]
    #[arg(long, value_name = "NAME")]
    event: Option<String>,
    /// The event's JSON payload [default: GITHUB_EVENT_PATH]
    #[arg(long, value_name = "FILE")]
    event_path: Option<PathBuf>,
    /// Only the cells that are new or set up otherwise since this commit, and the models whose `paths` have changed
    #[arg(long, value_name = "REF")]
    changed_since: Option<String>,
    #[command(flatten)]
    pub run: RunFlags,
}

fn parse_input(text: &str) -> Result<Input, &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected KEY=VALUE, such as models=all")?;
    Ok(Input { name: name.trim().into(), value: value.into(), is_explicit: true })
}

/// Adds what the event's payload says, if there is one.
pub fn read_event(trigger: &mut Trigger, path: Option<PathBuf>) -> Result<()> {
    trigger.pull_request.base = variable("GITHUB_BASE_REF");
    if let Some(event) = runner::event(path)? {
        trigger.read_event(&event);
    }
    Ok(())
}

impl TriggerFlags {
    pub fn trigger(&self) -> Result<Trigger> {
        let mut trigger = self.run.trigger()?;
        trigger.event = self.event.clone().unwrap_or(trigger.event);
        read_event(&mut trigger, self.event_path.clone())?;
        trigger.run.commit = self.run.commit.clone().or(trigger.run.commit);
        trigger.changed_since.clone_from(&self.changed_since);
        trigger.inputs.extend(self.inputs.iter().cloned());
        Ok(trigger)
    }
}
