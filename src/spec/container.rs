//! How an image is run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How the image is run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Container {
    /// docker, podman, or `none` to run the commands directly. Default: docker, or podman where only that is installed.
    pub engine: Option<String>,
    pub devices: Vec<String>,
    /// A file of arguments for `docker run` that give a pod its own GPUs. Where it exists, it replaces /dev/dri.
    pub devices_file: Option<String>,
    /// As `host path:container path`.
    pub mounts: Vec<String>,
    /// More arguments for `docker run`.
    pub options: Vec<String>,
    /// Variables that are passed on by name and never logged.
    pub secrets: Vec<String>,
    /// Folders in which a model is looked for before it is downloaded.
    pub model_dirs: Vec<String>,
}

impl Container {
    /// Whether the commands run directly, and an image only fills `{image}`.
    pub fn is_off(&self) -> bool {
        self.engine.as_ref().is_some_and(|engine| engine.eq_ignore_ascii_case("none"))
    }

    pub fn add(&mut self, more: &Self) {
        let Self { engine, devices, devices_file, mounts, options, secrets, model_dirs } = more.clone();
        self.engine = engine.or(self.engine.take());
        self.devices_file = devices_file.or(self.devices_file.take());
        self.devices.extend(devices);
        self.mounts.extend(mounts);
        self.options.extend(options);
        self.secrets.extend(secrets);
        self.model_dirs.extend(model_dirs);
    }
}
