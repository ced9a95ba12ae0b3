//! The validated schedule of a suite.

use crate::series::selector::Selection;
use chrono::{NaiveTime, Weekday};
use chrono_tz::Tz;

/// When a suite runs by itself.
#[derive(Debug)]
pub struct Schedule {
    pub at: NaiveTime,
    pub timezone: Tz,
    pub groups: Vec<Group>,
    pub budget_gpu_hours: Option<f64>,
    pub repository: Option<String>,
}

/// What runs on some days of the week.
#[derive(Debug)]
pub struct Group {
    /// Absent when the schedule is not a rotation.
    pub name: Option<String>,
    pub days: Vec<Weekday>,
    pub members: Selection,
}

impl Schedule {
    pub const WEEK: [Weekday; 7] =
        [Weekday::Mon, Weekday::Tue, Weekday::Wed, Weekday::Thu, Weekday::Fri, Weekday::Sat, Weekday::Sun];

    pub fn group_on(&self, day: Weekday) -> Option<&Group> {
        self.groups.iter().find(|group| group.days.contains(&day))
    }
}
