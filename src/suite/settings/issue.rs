//! `issue`: the labels and the assignees of a model's issues.

use crate::spec::IssueRoute;
use crate::suite::at::At;
use crate::util::text::flexible::Labels;
use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

/// GitHub's limits.
const LONGEST_LABEL: usize = 50;
const MOST_ASSIGNEES: usize = 10;

/// Both are added to the inherited ones. `[]` clears those.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IssueKeys {
    labels: Option<Labels>,
    /// GitHub's user names. It cannot assign a team.
    assignees: Option<Labels>,
}

fn add(names: &mut Vec<String>, more: &Option<Labels>, tidy: impl Fn(&str) -> Result<String>) -> Result<()> {
    let Some(Labels(more)) = more else { return Ok(()) };
    if more.is_empty() {
        names.clear();
    }
    for typed in more.iter().flat_map(|names| names.split(',')) {
        let name = tidy(typed.trim())?;
        if names.iter().all(|known| !known.eq_ignore_ascii_case(&name)) {
            names.push(name);
        }
    }
    Ok(())
}

impl IssueKeys {
    pub fn merge_into(&self, route: &mut IssueRoute, at: &At) -> Result<()> {
        add(&mut route.labels, &self.labels, |label| {
            if label.is_empty() || label.chars().count() > LONGEST_LABEL {
                return Err(at
                    .key("labels")
                    .error(format!("found `{label}`; expected 1 to {LONGEST_LABEL} characters")));
            }
            Ok(label.into())
        })?;
        add(&mut route.assignees, &self.assignees, |typed| {
            let login = typed.trim_start_matches('@');
            if login.is_empty() || !login.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
                return Err(at.key("assignees").error(format!("found `{typed}`; expected a user's name, and no team")));
            }
            Ok(login.into())
        })?;
        if route.assignees.len() > MOST_ASSIGNEES {
            let found = route.assignees.len();
            return Err(at.key("assignees").error(format!("makes {found} assignees; GitHub allows {MOST_ASSIGNEES}")));
        }
        Ok(())
    }
}
