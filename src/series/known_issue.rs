//! A bug that the team knows of, and does not want to hear of until a date.

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};

/// A suite's entry for a known bug of one variant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnownIssue {
    pub reason: String,
    pub link: Option<String>,
    /// The last quiet day, in UTC.
    pub until: NaiveDate,
    /// Until then, the variant runs only when a person asks for it.
    pub skip: bool,
}

impl KnownIssue {
    pub fn holds_at(&self, time: DateTime<Utc>) -> bool {
        time.date_naive() <= self.until
    }

    /// An entry stays the same one when it gets a later date or better words.
    pub fn is_same_bug(&self, other: &Self) -> bool {
        self.reason == other.reason || (self.link.is_some() && self.link == other.link)
    }
}
