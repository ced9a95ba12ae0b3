//! `schedule` as it is typed, and its checks.

use super::at::At;
use super::loaded::Suite;
use super::raw::RawSchedule;
use super::scalars::{Day, Several};
use super::schedule::{Group, Schedule};
use crate::series::selector::Selection;
use crate::util::text;
use crate::util::text::flexible::Labels;
use anyhow::Result;
use chrono::{NaiveTime, Weekday};
use chrono_tz::Tz;

pub(super) fn build(raw: &RawSchedule, suite: &Suite, at: &At) -> Result<Schedule> {
    let time = NaiveTime::parse_from_str(text::narrow(&raw.at).trim(), "%H:%M");
    let time =
        time.map_err(|_| at.key("at").error(format!("found `{}`; expected a time of day such as \"23:00\"", raw.at)))?;
    let zone = raw.timezone.as_deref().unwrap_or("UTC").trim();
    let zones = || chrono_tz::TZ_VARIANTS.iter().copied();
    let timezone = zones().find(|known| known.name().eq_ignore_ascii_case(zone)).ok_or_else(|| {
        at.key("timezone").error(format!("unknown time zone `{zone}`; {}", text::suggest(zone, zones().map(Tz::name))))
    })?;
    at.repository(&raw.repository)?;
    let except = match &raw.except {
        Some(selector) => suite.select(selector).map_err(|error| at.key("except").error(error))?,
        None => Selection::default(),
    };
    let group = |name: Option<&String>, days: Option<&Several<Day>>, models: Option<&Labels>, at: &At| {
        let listed = |day: &Weekday| days.is_none_or(|days| days.0.iter().any(|listed| listed.0 == *day));
        let mut members = select(suite, models.unwrap_or(&Labels(vec!["all".into()])), at)?;
        members.remove(except.clone());
        anyhow::Ok(Group { name: name.cloned(), days: Schedule::WEEK.into_iter().filter(listed).collect(), members })
    };
    let budget_gpu_hours = at.key("budget_gpu_hours").hours(raw.budget_gpu_hours)?;
    if budget_gpu_hours.is_some() && !raw.groups.is_empty() {
        return Err(at.error("has `groups` and also `budget_gpu_hours`, which takes their place; keep one"));
    }
    if budget_gpu_hours.is_some() && !suite.publish.enabled {
        return Err(at
            .key("budget_gpu_hours")
            .error("needs the history, to know what has waited; turn `publish.enabled` on"));
    }
    let mut groups = Vec::new();
    if raw.groups.is_empty() {
        groups.push(group(None, raw.days.as_ref(), raw.models.as_ref(), at)?);
    } else if raw.days.is_some() || raw.models.is_some() {
        return Err(at.error("has `groups` and also `days` or `models`; put those inside each group"));
    }
    for (name, raw_group) in &raw.groups {
        let at = at.key("groups").key(name);
        at.id(name)?;
        groups.push(group(Some(name), Some(&raw_group.days), Some(&raw_group.models), &at)?);
    }
    let nights = Schedule::nights_of(&groups);
    Ok(Schedule { at: time, timezone, budget_gpu_hours, groups, nights, except, repository: raw.repository.clone() })
}

/// Resolves the `models` key at `at`, which must select something.
pub(super) fn select(suite: &Suite, models: &Labels, at: &At) -> Result<Selection> {
    let members = suite.select(models).map_err(|error| at.key("models").error(error))?;
    if members.is_empty() {
        Err(at.key("models").error("selects nothing, so it can never yield a cell"))
    } else {
        Ok(members)
    }
}
