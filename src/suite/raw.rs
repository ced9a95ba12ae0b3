//! The suite file as typed. The doc comments here become the editor's help, through the JSON Schema.

use super::axes::{Condition, Matrix};
use super::scalars::{Count, Day, EnvKeys, Number, Percent, Positive, Several, Words};
use super::sections::{Confirm, Manual, OwnInput, Publishing, PullRequests, Pushes};
use super::settings::level::{Layer, levels};
use super::settings::workloads::RawWorkload;
use super::settings::{
    IssueKeys, KnownIssueKeys, Limits, RawClient, RawGates, RawImage, RawRole, RawServer, SlurmKeys,
};
use super::workflow::{Install, Steps, Workflow};
use crate::spec::{Container, OwnMetric, RunsOn, Template};
use crate::util::text::flexible::{Labels, maybe_whole, nullable, scalar_map, whole};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

levels! {
    /// A benchgrid suite.
    struct SuiteFile {
        /// The format's version: 1.
        #[serde(deserialize_with = "whole")]
        pub version: u32,
        /// Names the history and the workflow. Default: the file's name.
        pub name: Option<String>,
        /// The suite's earlier names. Their history and their open findings go on under this one.
        pub formerly: Option<Labels>,
        /// Files with shared settings, `families`, `models` and `workflow` keys, relative to this one.
        pub include: Option<Labels>,
        /// The label of what is measured, such as the engine. Default: the suite's name.
        pub backend: Option<String>,
        /// The branch whose runs make the history. Default main.
        pub main_branch: Option<String>,
        /// The most jobs that run at once.
        pub max_parallel: Option<Positive>,
        /// Never run on GitHub: `generate` writes no workflow.
        #[serde(default)]
        pub local_only: bool,
        /// Settings for each value of the axis `hardware`.
        #[serde(default)]
        pub hardware: IndexMap<String, AxisValue>,
        /// Settings for each value of the axis `backend`.
        #[serde(default)]
        pub backends: IndexMap<String, AxisValue>,
        /// Settings for some combinations of the axes. They are applied last, in order.
        #[serde(default)]
        pub overrides: Vec<Override>,
        /// Axes for all models. A model's own take the place of those of the same name.
        pub matrix: Option<Matrix>,
        /// Settings that models share.
        #[serde(default)]
        pub families: IndexMap<String, Family>,
        #[serde(default)]
        pub models: Vec<Model>,
        /// Plain jobs: commands with no workload.
        #[serde(default)]
        pub jobs: Vec<RawJob>,
        /// Inputs of the suite's own, for the form and for a calling workflow.
        #[serde(default)]
        pub inputs: IndexMap<String, OwnInput>,
        pub manual: Option<Manual>,
        pub schedule: Option<RawSchedule>,
        pub pull_request: Option<PullRequests>,
        pub push: Option<Pushes>,
        pub publish: Option<Publishing>,
        pub dashboard: Option<RawDashboard>,
        pub workflow: Option<Workflow>,
        /// The most suspect cells that are run again the same night. Default 3.
        #[serde(default, deserialize_with = "maybe_whole")]
        pub rerun_budget: Option<u32>,
        /// How a suspect is run again: `rerun` (the default), or `paired`, in turns with the last good image.
        #[serde(default)]
        pub confirm: Confirm,
        /// The most new regressions that get a profile the same night. Default 0.
        #[serde(default, deserialize_with = "maybe_whole")]
        pub profile_budget: Option<u32>,
        /// An older baseline is called stale, and fails `--fail-on acceptance`. Default 14.
        #[serde(default, deserialize_with = "maybe_whole")]
        pub max_baseline_age_days: Option<u32>,
    }

    /// A file that suites include. Its settings come before the suite's own.
    struct SharedFile {
        #[serde(deserialize_with = "whole")]
        pub version: u32,
        pub include: Option<Labels>,
        #[serde(default)]
        pub families: IndexMap<String, Family>,
        #[serde(default)]
        pub models: Vec<Model>,
        #[serde(default)]
        pub workflow: SharedWorkflow,
    }

    /// Settings that several models share.
    struct Family {}

    /// The settings of one kind of hardware, or of one backend.
    struct AxisValue {}

    struct Override {
        /// Axes, `model` or `variant`, each with a value, a pattern or a list. All must fit.
        #[serde(rename = "where")]
        pub condition: Condition,
        /// Earlier ids, whose history the one combination that fits continues.
        pub formerly: Option<Labels>,
    }

    struct Model {
        /// Names the checkbox and starts each cell id.
        pub id: String,
        /// The display name. Default: the id.
        pub name: Option<String>,
        /// Its name in github-action-benchmark's files, where that is not the display name.
        pub dashboard_name: Option<String>,
        /// The families to inherit from, in order.
        pub family: Option<Labels>,
        /// Earlier ids and display names, whose history this model continues. One in another suite is `suite/id`.
        pub formerly: Option<Labels>,
        /// Ways to serve the model. `{}` is the plain one.
        pub variants: Option<Vec<RawVariant>>,
        /// Axes that multiply the variants.
        pub matrix: Option<Matrix>,
    }

    struct RawVariant {
        /// Appended to the model's id, such as `-mtp3`.
        #[serde(default)]
        pub suffix: String,
        /// Appended to the display name. Default: the suffix in capitals.
        pub label: Option<String>,
        /// Its whole name in github-action-benchmark's files.
        pub dashboard_name: Option<String>,
        /// Earlier suffixes (starting with `-`), ids and display names.
        pub formerly: Option<Labels>,
        /// Axes that take the place of the model's of the same name.
        pub matrix: Option<Matrix>,
    }
}

/// What an included file may say of the workflow.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SharedWorkflow {
    pub install: Install,
    pub runner: Option<RunsOn>,
    pub actions: IndexMap<String, String>,
    pub steps: Steps,
}

/// A plain job: commands with no workload.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RawJob {
    pub id: String,
    pub name: Option<String>,
    /// The checkbox's name, or false for none. Default: the id.
    #[schemars(with = "Option<serde_json::Value>")]
    pub checkbox: Option<String>,
    /// Plain jobs above this one that must succeed first, if they are in the run.
    pub needs: Option<Labels>,
    /// Run in order, until one fails.
    pub commands: Vec<Template>,
    /// Run after those, on the main branch only.
    #[serde(default)]
    pub on_main: Vec<Template>,
    #[serde(default)]
    #[schemars(schema_with = "scalar_map")]
    pub env: IndexMap<String, String>,
    pub runner: Option<RunsOn>,
    pub timeout_minutes: Option<Number>,
    pub tags: Option<Labels>,
}

/// When the suite runs by itself, and what runs then.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RawSchedule {
    /// The time of day, as "23:00".
    pub at: String,
    /// An IANA name. Default UTC.
    pub timezone: Option<String>,
    /// Without groups: the days. Default: all.
    pub days: Option<Several<Day>>,
    /// Without groups: what runs. Default: all.
    pub models: Option<Labels>,
    /// In place of groups: each night takes what has waited longest, up to this many GPU-hours.
    pub budget_gpu_hours: Option<Number>,
    /// What only runs by hand, whatever `models` and the groups say.
    pub except: Option<Labels>,
    /// A rotation. A day runs all of its groups.
    #[serde(default)]
    pub groups: IndexMap<String, RawGroup>,
    /// The generated workflow runs on schedule only in this repository, as owner/name.
    pub repository: Option<String>,
}

/// What runs on some days of the week.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RawGroup {
    pub days: Several<Day>,
    /// Ids, patterns, tags or families, or `all`.
    pub models: Labels,
}

/// How the suite looks on the dashboard.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RawDashboard {
    pub title: Option<String>,
    /// A PNG, JPEG, WebP or SVG file, relative to the suite.
    pub logo: Option<String>,
    /// Degrees by which this backend shifts each model's colour.
    #[serde(deserialize_with = "whole")]
    pub hue_offset: i32,
}
