//! `client`: the program that sends the load and writes the result.

use super::presets::{self, PRESET_OR_KEYS};
use crate::spec::{ClientDefault, Process, Template};
use crate::suite::at::{At, Placeholders};
use crate::suite::scalars::{EnvKeys, Number, replace, set_variables};
use crate::util::text::flexible::{scalar_map, text_or_keys};
use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

/// `client` as it is typed, and as the levels so far have merged it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClientKeys {
    /// vllm, vllm-omni, atom, sglang, sglang-1, aiperf, guidellm, lm-eval or lm-eval-chat.
    pub preset: Option<String>,
    pub command: Option<Template>,
    /// A pattern for the result within `{output_dir}`, if the client does not write `{result_file}`.
    pub result: Option<String>,
    /// The role of `servers` that it talks to. Default: the one that no other names.
    pub target: Option<String>,
    /// Time limit of the client in one cell. Default: what is left of the job's.
    pub timeout_minutes: Option<Number>,
    /// Its own image, in place of the cell's. It is pinned like that one, and no branch builds it.
    pub image: Option<String>,
    /// Its own variables, which override the model's. Null clears one.
    #[serde(default)]
    #[schemars(schema_with = "scalar_map")]
    pub env: EnvKeys,
    /// Those of the preset whose command is in use.
    #[serde(skip)]
    pub defaults: Vec<ClientDefault>,
}

/// A ready-made client.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Preset {
    command: Template,
    result: Option<String>,
    #[serde(default)]
    defaults: Vec<ClientDefault>,
}

text_or_keys!(RawClient, ClientKeys, preset, PRESET_OR_KEYS);

impl ClientKeys {
    pub fn merge(&mut self, keys: &Self, names: Placeholders, at: &At) -> Result<()> {
        let Self { preset, command, result, target, timeout_minutes, image, env, defaults: _ } = keys.clone();
        at.command(&command, names.axes)?;
        at.key("image").image(&image, names)?;
        at.key("timeout_minutes").minutes(timeout_minutes)?;
        at.env(&env)?;
        if let Some(name) = &preset {
            let preset: Preset = presets::find("client", name, &["clients"]).map_err(|error| at.error(error))?;
            if self.command.as_ref().is_some_and(|command| *command != preset.command) {
                self.forget_program();
            }
            self.command = Some(preset.command);
            self.result = preset.result;
            self.defaults = preset.defaults;
        }
        if command.is_some() {
            self.defaults.clear();
        }
        // A command that names its result's file has no use for another command's pattern.
        if command.as_ref().is_some_and(|command| command.uses("result_file") || command.uses("cell_id")) {
            self.result = None;
        }
        replace(&mut self.command, command);
        replace(&mut self.result, result);
        replace(&mut self.target, target);
        replace(&mut self.image, image);
        replace(&mut self.timeout_minutes, timeout_minutes);
        self.env.extend(env);
        Ok(())
    }

    /// Drops what was meant for the program so far, since another takes its place.
    pub fn forget_program(&mut self) {
        self.result = None;
        self.image = None;
        self.env.clear();
    }

    /// The texts in which an axis fills its placeholder.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.command
            .iter_mut()
            .flat_map(Template::words_mut)
            .chain(self.env.values_mut().flatten())
            .chain(&mut self.image)
    }

    pub fn process(&self) -> Option<Process> {
        Some(Process {
            image: self.image.clone(),
            env: set_variables(&self.env),
            ..Process::client(self.command.clone()?)
        })
    }
}
