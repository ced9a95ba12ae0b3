//! What a suite says of its generated workflow. Most of it is GitHub's own syntax, and is passed through.

use super::scalars::Number;
use crate::spec::RunsOn;
use crate::util::text::flexible::{maybe_whole, scalar_map};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Settings of the generated workflow.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Workflow {
    /// The title that GitHub shows, and by which another workflow's `workflow_run` knows it. Default: the suite's name.
    pub name: Option<String>,
    /// The runner that plans, reports and publishes. Default ubuntu-latest.
    pub runner: Option<RunsOn>,
    pub install: Install,
    /// Replacements for `checkout`, `upload-artifact` and `download-artifact`, as `owner/name@commit`.
    pub actions: IndexMap<String, String>,
    /// More triggers, such as `workflow_call`, `workflow_run`, `release` or `push`.
    pub on: IndexMap<String, Value>,
    /// The inputs of a run that those start, such as `models` and `image`. A value may hold `${{ }}`.
    #[schemars(schema_with = "scalar_map")]
    pub with: IndexMap<String, String>,
    #[serde(rename = "run-name")]
    pub run_name: Option<String>,
    pub concurrency: Option<Value>,
    /// Inputs of the checkout action, such as `submodules`.
    pub checkout: IndexMap<String, Value>,
    /// How long plans and raw results are kept. Default 14.
    #[serde(default, deserialize_with = "maybe_whole")]
    pub retention_days: Option<u32>,
    /// After this long, a run that only waits for runners is given up, and its results are reported.
    pub deadline_hours: Option<Number>,
    pub jobs: Jobs,
    pub steps: Steps,
    /// The most inputs that the form may have. Default 25; older Enterprise Servers allow 10.
    #[serde(default, deserialize_with = "maybe_whole")]
    pub max_inputs: Option<u32>,
}

impl Workflow {
    pub fn runner(&self) -> RunsOn {
        self.runner.clone().unwrap_or(RunsOn::label("ubuntu-latest"))
    }
}

/// Keys for the generated jobs.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Jobs {
    pub plan: JobKeys,
    pub build: JobKeys,
    /// Each benchmark and each plain job.
    pub run: JobKeys,
    pub report: JobKeys,
    pub publish: JobKeys,
}

/// GitHub's own keys for one generated job.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct JobKeys {
    /// Added to those that the job needs.
    pub permissions: IndexMap<String, Access>,
    /// The job's time limit. That of `run` is the suite's own `timeout_minutes`.
    #[serde(rename = "timeout-minutes", deserialize_with = "maybe_whole")]
    pub timeout_minutes: Option<u32>,
    pub environment: Option<Value>,
    pub env: Option<IndexMap<String, Value>>,
    pub concurrency: Option<Value>,
    pub container: Option<Value>,
    pub services: Option<Value>,
}

/// The level of one permission.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    None,
    Read,
    Write,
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

impl Install {
    pub fn is_set(&self) -> bool {
        self.action.is_some() || self.url.is_some()
    }
}

/// Your own steps, in GitHub's syntax.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Steps {
    /// In the planning job, such as to wait for tonight's image.
    pub before_plan: Vec<Step>,
    /// First in the build job and in each benchmark job, such as to wipe what a container left in the workspace.
    pub before_checkout: Vec<Step>,
    pub before_build: Vec<Step>,
    /// These run even when the build fails, unless they have their own `if`.
    pub after_build: Vec<Step>,
    /// These and `after_job` get the job's fields, as BENCHGRID_MODEL_PATH and so on.
    pub before_job: Vec<Step>,
    /// These run even when the job fails, unless they have their own `if`.
    pub after_job: Vec<Step>,
    /// These run even when a gate has tripped. They get REPORT_DIR, and counts such as PASSED and REGRESSED.
    pub after_report: Vec<Step>,
    /// These get the same.
    pub after_publish: Vec<Step>,
}

/// One step, in GitHub's syntax.
pub type Step = IndexMap<String, Value>;

impl Steps {
    pub fn extend(&mut self, later: &Self) {
        let Self {
            before_plan,
            before_checkout,
            before_build,
            after_build,
            before_job,
            after_job,
            after_report,
            after_publish,
        } = later.clone();
        self.before_plan.extend(before_plan);
        self.before_checkout.extend(before_checkout);
        self.before_build.extend(before_build);
        self.after_build.extend(after_build);
        self.before_job.extend(before_job);
        self.after_job.extend(after_job);
        self.after_report.extend(after_report);
        self.after_publish.extend(after_publish);
    }
}
