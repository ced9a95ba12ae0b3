//! What the coming nights will run, if each goes as planned.

use super::{Past, Trigger, decide};
use crate::series::RunInfo;
use crate::spec::{Plan, events};
use crate::suite::{Suite, rotation};
use anyhow::{Context, Result};
use chrono::{DateTime, Utc};

const NIGHTS: usize = 7;

pub fn coming_nights(suite: &Suite, now: DateTime<Utc>, mut past: Past) -> Result<Vec<Plan>> {
    let schedule = suite.schedule.as_ref().with_context(|| format!("{} has no `schedule` to preview", suite.file))?;
    let mut plans = Vec::new();
    for time in rotation::coming(schedule, now).take(NIGHTS) {
        let run = RunInfo { time, ..Default::default() };
        let trigger = Trigger { event: events::SCHEDULE.into(), past: Some(past.clone()), run, ..Default::default() };
        let plan = decide(suite, &trigger)?.plan;
        past.suppose(&plan);
        plans.push(plan);
    }
    Ok(plans)
}
