//! The present time, and days as people type them.

use anyhow::{Context, Result};
use chrono::{DateTime, Duration, NaiveDate, Utc};
use std::time::{SystemTime, UNIX_EPOCH};

/// Two machines' clocks may be this far apart before a run is said to be from the future.
const TOLERANCE: Duration = Duration::days(1);

pub fn now() -> Result<DateTime<Utc>> {
    let since = SystemTime::now().duration_since(UNIX_EPOCH).ok();
    let time = since.and_then(|since| DateTime::from_timestamp_micros(i64::try_from(since.as_micros()).ok()?));
    time.context("this machine's clock is set before 1970; set it right")
}

/// Whether a moment, in seconds since 1970, is well after `now`.
pub fn is_future(second: i64, now: DateTime<Utc>) -> bool {
    second > (now + TOLERANCE).timestamp()
}

/// A day with the year first. Any other order could be read in two ways.
pub fn parse_day(text: &str) -> Result<NaiveDate, String> {
    let year_first = text.trim().replace(['/', '.'], "-");
    let day = year_first.parse().ok().filter(|_| year_first.find('-') == Some(4));
    day.ok_or_else(|| "expected a date with the year first, such as 2026-03-09".into())
}
