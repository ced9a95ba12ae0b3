//! Suite-wide sections that are used just as they are typed.

use super::RunsOn;
use super::scalars::{Labels, Positive, Several, scalar_map};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use super::raw::{FileGate, WavFormat};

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
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NothingTicked {
    #[default]
    None,
    All,
}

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
    pub models: Labels,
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

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ImageRules {
    /// The image that the main branch pulls.
    pub latest: String,
    /// The name of the input that gives another image. Default image.
    pub input: Option<String>,
    /// Honour that input on other branches too, and skip their build.
    #[serde(default)]
    pub allow_on_branches: bool,
    /// Let runs on a given image move baselines and findings.
    #[serde(default)]
    pub specified_moves_baseline: bool,
    /// Whether generated workflows resolve the tag to a digest. Default true.
    pub pin: Option<bool>,
    #[serde(default)]
    pub build: Build,
}

/// How other branches build their image.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Build {
    /// Default: the workflow's runner.
    pub runner: Option<RunsOn>,
    /// Where it is pushed. Default: the repository of `latest`.
    pub repository: Option<String>,
    /// Default Dockerfile.
    pub dockerfile: Option<String>,
    /// Default: the repository's root.
    pub context: Option<String>,
    pub target: Option<String>,
    /// Build arguments. Results record those whose names end in VERSION, REF or COMMIT.
    #[schemars(schema_with = "scalar_map")]
    pub args: IndexMap<String, String>,
    /// An image that is built first, and that `{base}` names in the build arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<BuildStep>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BuildStep {
    /// Default Dockerfile.
    pub dockerfile: Option<String>,
    /// Default: the repository's root.
    pub context: Option<String>,
    pub target: Option<String>,
    #[schemars(schema_with = "scalar_map")]
    pub args: IndexMap<String, String>,
}

impl Build {
    /// The step that gives the image itself.
    pub fn last_step(&self) -> BuildStep {
        let Self { dockerfile, context, target, args, .. } = self.clone();
        BuildStep { dockerfile, context, target, args }
    }
}

/// How the image is run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Container {
    /// docker or podman. Default: docker, or podman where only that is installed.
    pub engine: Option<String>,
    pub devices: Vec<String>,
    /// As `host path:container path`.
    pub mounts: Vec<String>,
    /// More arguments for `docker run`.
    pub options: Vec<String>,
    /// Variables that are passed on by name and never logged.
    pub secrets: Vec<String>,
    /// Folders in which a model is looked for before it is downloaded.
    pub model_dirs: Vec<String>,
}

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
