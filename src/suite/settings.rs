//! Suite-wide sections that are used just as they are typed.

use super::scalars::{Labels, Positive, Several, maybe_whole, scalar_map};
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
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NothingTicked {
    #[default]
    None,
    All,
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
    pub runner: Option<Labels>,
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

/// Settings of the generated workflow.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Workflow {
    /// The runner that plans, reports and publishes. Default ubuntu-latest.
    pub runner: Option<Labels>,
    pub install: Install,
    /// Replacements for `checkout`, `upload-artifact` and `download-artifact`, as `owner/name@commit`.
    pub actions: IndexMap<String, String>,
    pub steps: Steps,
    /// The most inputs that the form may have. Default 25; older Enterprise Servers allow 10.
    #[serde(default, deserialize_with = "maybe_whole")]
    pub max_inputs: Option<u32>,
}

/// Where the planning job gets benchgrid. With none of these, it must be on the runner's PATH.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Install {
    /// benchgrid's own action, as `owner/name@commit`.
    pub action: Option<String>,
    /// The address of a release binary.
    pub url: Option<String>,
    /// That binary's SHA-256.
    pub sha256: Option<String>,
}

/// Your own steps, in GitHub's syntax.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Steps {
    /// First in the build job and in each benchmark job, such as to wipe what a container left in the workspace.
    pub before_checkout: Vec<Step>,
    pub before_build: Vec<Step>,
    /// These run even when the build fails, unless they have their own `if`.
    pub after_build: Vec<Step>,
    pub before_job: Vec<Step>,
    /// These run even when the job fails, unless they have their own `if`.
    pub after_job: Vec<Step>,
}

pub type Step = IndexMap<String, serde_json::Value>;

impl Steps {
    pub fn extend(&mut self, later: &Self) {
        let Self { before_checkout, before_build, after_build, before_job, after_job } = later.clone();
        self.before_checkout.extend(before_checkout);
        self.before_build.extend(before_build);
        self.after_build.extend(after_build);
        self.before_job.extend(before_job);
        self.after_job.extend(after_job);
    }
}
