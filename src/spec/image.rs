//! Where an image comes from: the one that the main branch pulls, and the build that other branches make.

use super::runs_on::RunsOn;
use crate::util::text::flexible::scalar_map;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One of a suite's images. The run's placeholders are still open in it.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct ImageSource {
    pub latest: String,
    pub pin: Option<bool>,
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

/// One `docker build`.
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

/// An image that a run builds, and how.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ImageBuild {
    pub image: String,
    pub build: Build,
}
