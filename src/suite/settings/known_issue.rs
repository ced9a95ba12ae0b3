//! `known_issue`: a bug that stays quiet until a date.

use crate::series::KnownIssue;
use crate::suite::at::At;
use crate::util::text::escape::web_url;
use crate::util::text::format::clip;
use crate::util::{clock, limits};
use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

/// A known bug. Its reason and its link are published with the history.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KnownIssueKeys {
    reason: String,
    /// Where the bug is followed.
    link: Option<String>,
    /// The last quiet day in UTC, as 2026-03-09.
    until: String,
    /// Until then, run it only when a person asks for it.
    #[serde(default)]
    skip: bool,
}

impl KnownIssueKeys {
    pub fn resolve(&self, at: &At) -> Result<KnownIssue> {
        let reason = self.reason.split_whitespace().collect::<Vec<_>>().join(" ");
        if reason.is_empty() || reason.chars().count() > limits::KNOWN_ISSUE_CHARS {
            let found = clip(&reason, 40);
            let most = limits::KNOWN_ISSUE_CHARS;
            return Err(at.key("reason").error(format!("found `{found}`; expected the bug in 1 to {most} characters")));
        }
        let link = self.link.as_deref().map(str::trim);
        if let Some(link) = link.filter(|link| web_url(link).is_none()) {
            let expected = "a web address with no space, quote or bracket, such as https://example.com/bugs/7";
            return Err(at.key("link").error(format!("found `{}`; expected {expected}", clip(link, 200))));
        }
        let until = clock::parse_day(&self.until)
            .map_err(|expected| at.key("until").error(format!("found `{}`; {expected}", clip(&self.until, 40))))?;
        Ok(KnownIssue { reason, link: link.map(String::from), until, skip: self.skip })
    }
}
