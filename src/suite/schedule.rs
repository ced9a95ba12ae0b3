//! The validated schedule of a suite.

use crate::series::selector::Selection;
use chrono::{NaiveTime, Weekday};
use chrono_tz::Tz;
use indexmap::IndexMap;

/// When a suite runs by itself.
#[derive(Debug)]
pub struct Schedule {
    pub at: NaiveTime,
    pub timezone: Tz,
    /// As they are written. Several may share a day.
    pub groups: Vec<Group>,
    /// What runs together. No two of these share a day.
    pub nights: Vec<Group>,
    /// What is left to runs by hand on purpose.
    pub except: Selection,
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
        self.nights.iter().find(|group| group.days.contains(&day))
    }

    /// Joins the groups that share a day.
    pub fn nights_of(groups: &[Group]) -> Vec<Group> {
        let mut nights: IndexMap<Vec<usize>, Group> = IndexMap::new();
        for day in Self::WEEK {
            let places: Vec<usize> = (0..groups.len()).filter(|place| groups[*place].days.contains(&day)).collect();
            if places.is_empty() {
                continue;
            }
            let mut members = Selection::default();
            let mut names = Vec::new();
            for place in &places {
                members.add(groups[*place].members.clone());
                names.extend(groups[*place].name.clone());
            }
            let name = (!names.is_empty()).then(|| names.join("+"));
            nights.entry(places).or_insert(Group { name, days: Vec::new(), members }).days.push(day);
        }
        nights.sort_keys();
        nights.into_values().collect()
    }
}
