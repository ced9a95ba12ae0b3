//! Which group a scheduled run belongs to, however late it starts, and the crons that start it.

use super::{Group, Schedule};
use chrono::{DateTime, Datelike, Duration, NaiveDate, NaiveTime, Offset, TimeZone, Timelike, Utc, Weekday};
use chrono_tz::Tz;

/// The schedule's moment on a local date. A time that the clocks skip moves to the next one that exists.
fn occurrence(schedule: &Schedule, date: NaiveDate) -> Option<DateTime<Utc>> {
    let at = |minutes| {
        schedule
            .timezone
            .from_local_datetime(&date.and_time(schedule.at).checked_add_signed(Duration::minutes(minutes))?)
            .earliest()
    };
    (0..=24 * 60).find_map(at).map(|local| local.to_utc())
}

/// The occurrences within two days of a moment, oldest first, each with its local weekday.
fn occurrences_near(schedule: &Schedule, moment: DateTime<Utc>) -> impl Iterator<Item = (DateTime<Utc>, Weekday)> {
    let dates = (-2..=2).filter_map(move |days| moment.date_naive().checked_add_signed(Duration::days(days)));
    dates.filter_map(|date| Some((occurrence(schedule, date)?, date.weekday())))
}

/// The local weekday of the latest occurrence at or before `now`.
pub fn scheduled_day(schedule: &Schedule, now: DateTime<Utc>) -> Weekday {
    occurrences_near(schedule, now).filter(|(moment, _)| *moment <= now).last().map_or(now.weekday(), |(_, day)| day)
}

/// The schedule's runs after `now`, for a year.
pub fn coming(schedule: &Schedule, now: DateTime<Utc>) -> impl Iterator<Item = DateTime<Utc>> {
    let dates = (-1..=366).filter_map(move |days| now.date_naive().checked_add_signed(Duration::days(days)));
    let scheduled = dates.filter(|date| schedule.group_on(date.weekday()).is_some());
    scheduled.filter_map(|date| occurrence(schedule, date)).filter(move |moment| *moment > now)
}

/// The group that every firing of this cron belongs to, if there is one.
pub fn group_named_by<'a>(schedule: &'a Schedule, cron: &str, now: DateTime<Utc>) -> Option<&'a Group> {
    let (time, days) = parse_cron(cron)?;
    // The event does not say which zone the cron was in. One at the suite's own time of day is taken as local.
    let local_day = |day: Weekday| {
        if time == schedule.at {
            return Some(day);
        }
        let date = now.date_naive().checked_sub_signed(Duration::days(now.weekday().days_since(day).into()))?;
        let firing = date.and_time(time).and_utc();
        occurrences_near(schedule, firing).min_by_key(|(moment, _)| (*moment - firing).abs()).map(|(_, day)| day)
    };
    let mut groups = days.into_iter().map(|day| schedule.group_on(local_day(day)?));
    let first = groups.next()??;
    groups.all(|group| group.is_some_and(|group| std::ptr::eq(group, first))).then_some(first)
}

/// Reads a cron that fires at one time of day on some weekdays.
fn parse_cron(cron: &str) -> Option<(NaiveTime, Vec<Weekday>)> {
    let [minute, hour, "*", "*", weekdays] = cron.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    let number = |day: &str| {
        day.parse().ok().filter(|n| *n <= 7).or(day.parse::<Weekday>().ok().map(|d| d.num_days_from_sunday()))
    };
    let mut days = Vec::new();
    for part in weekdays.split(',') {
        let (range, step) = part.split_once('/').unwrap_or((part, "1"));
        let (first, last) = if range == "*" { ("0", "6") } else { range.split_once('-').unwrap_or((range, range)) };
        let numbers = (number(first)?..=number(last)?).step_by(step.parse().ok().filter(|step| *step > 0)?);
        days.extend(numbers.map(|number| Schedule::WEEK[(number as usize + 6) % 7]));
    }
    Some((NaiveTime::from_hms_opt(hour.parse().ok()?, minute.parse().ok()?, 0)?, days))
}

/// The cron expression that starts one group.
#[derive(Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub struct Cron {
    pub text: String,
    /// Set for a zone with daylight saving. Others are given in UTC, which every GitHub version reads.
    pub timezone: Option<&'static str>,
    pub group: Option<String>,
}

/// One cron for each kind of night, so that the cron's text alone tells what runs.
pub fn crons(schedule: &Schedule) -> Vec<Cron> {
    schedule.nights.iter().map(|night| cron(schedule.timezone, schedule.at, &night.days, night.name.clone())).collect()
}

/// A cron for each day, this long after the schedule's time.
pub fn daily_cron_after(schedule: &Schedule, delay: Duration) -> Cron {
    cron(schedule.timezone, schedule.at + delay, &Schedule::WEEK, None)
}

fn cron(zone: Tz, at: NaiveTime, days: &[Weekday], group: Option<String>) -> Cron {
    // A fixed year keeps generated workflows from changing with the date.
    let noon = |month| NaiveDate::from_ymd_opt(2027, month, 15)?.and_hms_opt(12, 0, 0);
    let offsets: Vec<i32> =
        (1..=12).filter_map(noon).map(|utc| zone.offset_from_utc_datetime(&utc).fix().local_minus_utc()).collect();
    let fixed_offset = offsets.first().filter(|first| offsets.iter().all(|offset| offset == *first));
    let (time, carried) = at.overflowing_sub_signed(Duration::seconds(fixed_offset.copied().unwrap_or(0).into()));
    let mut days: Vec<i64> =
        days.iter().map(|day| (i64::from(day.num_days_from_sunday()) - carried / 86_400).rem_euclid(7)).collect();
    days.sort_unstable();
    let days = if days.len() == 7 { "*".into() } else { days.iter().map(i64::to_string).collect::<Vec<_>>().join(",") };
    Cron {
        text: format!("{} {} * * {days}", time.minute(), time.hour()),
        timezone: fixed_offset.is_none().then(|| zone.name()),
        group,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn one_group_a_day(random: &mut fastrand::Rng) -> Schedule {
        let zones = [
            "America/New_York",
            "Europe/Berlin",
            "Australia/Lord_Howe",
            "Asia/Shanghai",
            "America/Santiago",
            "Pacific/Honolulu",
        ];
        let group = |day: Weekday| Group { name: Some(day.to_string()), days: vec![day], members: Default::default() };
        Schedule {
            at: NaiveTime::from_hms_opt(
                random.choice([0, 1, 2, 2, 3, 12, 23]).unwrap(),
                random.choice([0, 15, 30]).unwrap(),
                0,
            )
            .unwrap(),
            timezone: random.choice(zones).unwrap().parse().unwrap(),
            groups: Vec::new(),
            nights: Schedule::WEEK.map(group).into(),
            except: Default::default(),
            repository: None,
            budget_gpu_hours: None,
        }
    }

    #[test]
    fn no_delay_short_of_the_next_occurrence_changes_the_day() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..30 {
            let schedule = one_group_a_day(&mut random);
            for date in NaiveDate::from_ymd_opt(2026, 1, 1).unwrap().iter_days().take(365) {
                let start = occurrence(&schedule, date).unwrap();
                let gap = (occurrence(&schedule, date.succ_opt().unwrap()).unwrap() - start).num_seconds();
                assert!((23 * 3600..=25 * 3600).contains(&gap));
                for delay in [0, random.i64(0..gap), gap - 1] {
                    assert_eq!(
                        scheduled_day(&schedule, start + Duration::seconds(delay)),
                        date.weekday(),
                        "{schedule:?} {date} {delay}"
                    );
                }
            }
        }
    }

    #[test]
    fn a_generated_cron_names_its_group_at_any_time() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..200 {
            let schedule = one_group_a_day(&mut random);
            let now = DateTime::from_timestamp(random.i64(1_770_000_000..1_830_000_000), 0).unwrap();
            for cron in crons(&schedule) {
                assert_eq!(
                    group_named_by(&schedule, &cron.text, now).unwrap().name,
                    cron.group,
                    "{schedule:?} {cron:?}"
                );
            }
        }
    }
}
