//! How an image is run.

use super::Env;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::Path;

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
    /// Where the checkout is mounted. Commands start there, so they run its code and not the image's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkout: Option<String>,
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

    /// Whether what the hub's library downloads inside the container outlives it.
    pub fn mounts_hub_cache(&self, env: &Env) -> bool {
        let named_cache = env.get("HF_HUB_CACHE").or(env.get("HF_HOME"));
        let holds_cache = |folder: &str| match named_cache {
            Some(cache) => Path::new(cache).starts_with(folder),
            // The image may name a folder of its own, so the usual names count.
            None => folder.split(['/', '.', '-', '_']).any(|word| ["cache", "huggingface", "hf"].contains(&word)),
        };
        let mounts = self.mounts.iter().chain(&self.options);
        let parts_inside = mounts.flat_map(|mount| mount.split([':', ',', '=']).skip(1));
        parts_inside.filter(|part| part.starts_with('/')).any(holds_cache)
    }

    pub fn add(&mut self, more: &Self) {
        let Self { engine, devices, devices_file, mounts, checkout, options, secrets, model_dirs } = more.clone();
        self.engine = engine.or(self.engine.take());
        self.devices_file = devices_file.or(self.devices_file.take());
        self.checkout = checkout.or(self.checkout.take());
        self.devices.extend(devices);
        self.mounts.extend(mounts);
        self.options.extend(options);
        self.secrets.extend(secrets);
        self.model_dirs.extend(model_dirs);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cache_counts_only_where_a_mount_holds_it() {
        for (mount, home, expected) in [
            ("huggingface:/root/.cache/huggingface", None, true),
            ("/data/hub:/hf", None, true),
            ("/data/hub:/store", Some("/store/hub"), true),
            ("/data/cache:/store", None, false),
            ("/data/hub:/hf", Some("/tmp/elsewhere"), false),
            ("/models:/models", None, false),
        ] {
            let container = Container { mounts: vec![mount.into()], ..Default::default() };
            let env: Env = home.map(|home: &str| ("HF_HOME".to_string(), home.to_string())).into_iter().collect();
            assert_eq!(container.mounts_hub_cache(&env), expected, "{mount}");
        }
    }
}
