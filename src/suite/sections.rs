//! Suite-wide sections that are used just as they are typed.

use super::scalars::{Number, Positive, Several};
use crate::spec::ChatFormat;
use crate::util::text::flexible::Labels;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a run by hand does.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Manual {
    /// What runs when nothing is selected. Default none.
    pub nothing_ticked: NothingTicked,
    /// Used when the input is empty, in place of the workloads.
    pub param_lists: Option<String>,
    /// Any other concurrency in `param_lists` is an error.
    pub allowed_concurrency: Option<Several<Positive>>,
    /// What fails the report, as for `report --fail-on`. Default: failed, missing and partial.
    pub fail_on: Option<Labels>,
    /// The same, off the main branch. Default: `fail_on`.
    pub fail_on_branches: Option<Labels>,
    /// The runners that the input `runner` offers, in place of the cells' own.
    pub runners: Option<Labels>,
    /// A run that is estimated at more is refused.
    pub max_gpu_hours: Option<Number>,
}

/// What a run by hand does when nothing is selected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NothingTicked {
    #[default]
    None,
    All,
}

/// How a suspect is run again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Confirm {
    #[default]
    Rerun,
    Paired,
}

/// What runs on pull requests.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PullRequests {
    /// Ids, patterns, tags or families, or `all`.
    pub models: Option<Labels>,
    /// What each of these labels adds: a selection, or `changed` for what the pull request changes.
    #[serde(default)]
    pub labels: IndexMap<String, Labels>,
    /// The branches that they must target. Default: the main branch.
    pub branches: Option<Labels>,
    /// Only when these paths change, in GitHub's syntax.
    pub paths: Option<Labels>,
    /// Compare with the merge base on one runner, and not with main's history.
    #[serde(default)]
    pub compare: bool,
    /// Also run on drafts.
    #[serde(default)]
    pub drafts: bool,
    /// Also run on pull requests from forks, whose code then runs on your runners.
    #[serde(default)]
    pub forks: bool,
    /// The generated workflow runs on pull requests only in this repository, as owner/name.
    pub repository: Option<String>,
    /// What fails the report, as for `report --fail-on`. Default: failed, missing, partial and regressed.
    pub fail_on: Option<Labels>,
}

impl PullRequests {
    pub fn is_for_changes(selection: &Labels) -> bool {
        selection.0 == ["changed"]
    }
}

/// What runs on a push to the main branch.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Pushes {
    /// Of these, what has changed since it was last measured. Default: all.
    pub models: Option<Labels>,
    /// Start only when these paths change, in GitHub's syntax.
    pub paths: Option<Labels>,
    /// The generated workflow runs on a push only in this repository, as owner/name.
    pub repository: Option<String>,
}

/// Where the main branch publishes its results.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Publishing {
    /// Whether the main branch publishes at all.
    pub enabled: bool,
    pub branch: String,
    pub dir: String,
    /// Write the history and data but not the page.
    pub data_only: bool,
    /// The dashboard's address, for links. Default: where GitHub Pages serves that folder.
    pub url: Option<String>,
    /// Keep an issue for each finding.
    pub issues: bool,
    /// Also keep the runs of these branches and tags, in GitHub's patterns, for `diff`. They move no baseline.
    pub releases: Option<Labels>,
    /// Post each run's news to a chat.
    pub notify: Option<Notify>,
}

/// Where the news of the main branch is posted.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Notify {
    /// The name of the repository's secret that holds the webhook's address.
    pub secret: String,
    pub format: ChatFormat,
}

impl Default for Publishing {
    fn default() -> Self {
        Self {
            enabled: true,
            branch: "gh-pages".into(),
            dir: "benchmark-dashboard".into(),
            url: None,
            data_only: false,
            issues: true,
            releases: None,
            notify: None,
        }
    }
}

/// An input of the suite's own, which fills the placeholder of its name.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OwnInput {
    /// A run that is given another value moves no baseline.
    #[schemars(with = "serde_json::Value")]
    pub default: String,
    pub description: Option<String>,
    /// The only values that it may have.
    #[serde(default)]
    #[schemars(with = "Vec<serde_json::Value>")]
    pub options: Vec<String>,
}
