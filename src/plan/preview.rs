//! What the coming nights will run, if each goes as planned.

use super::{PastRuns, Trigger, decide, summary};
use crate::series::RunInfo;
use crate::spec::{Estimate, events};
use crate::suite::{Suite, rotation};
use crate::util::text::format::list;
use anyhow::{Context, Result};
use chrono::{DateTime, Utc};
use indexmap::IndexSet;

const NIGHTS: usize = 7;

pub fn coming_nights(suite: &Suite, now: DateTime<Utc>, mut past: PastRuns) -> Result<String> {
    let schedule = suite.schedule.as_ref().with_context(|| format!("{} has no `schedule` to preview", suite.file))?;
    let mut text = String::new();
    for time in rotation::coming(schedule, now).take(NIGHTS) {
        let run = RunInfo { time, ..Default::default() };
        let trigger = Trigger { event: events::SCHEDULE.into(), past: Some(past.clone()), run, ..Default::default() };
        let plan = decide(suite, &trigger)?.plan;
        past.assume_run(&plan);
        let night = time.with_timezone(&schedule.timezone).format("%a %Y-%m-%d %H:%M");
        let cost = plan.estimate.as_ref().map(Estimate::describe).unwrap_or_default();
        let variants: IndexSet<String> = plan.cells.iter().map(|cell| cell.series.variant_id()).collect();
        text += &format!("{night}: {}, {cost}\n  {}\n", summary::size(&plan), list(variants, 200));
    }
    Ok(text)
}
